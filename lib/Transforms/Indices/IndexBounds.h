//===- IndexBounds.h - Integer ranges that the host can test --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Bounds each integer of a launch variant by a linear function of *atoms*,
// which are launch expressions. With blocks of 256 threads,
//
//   %i = %block_id * 256 + %thread_id       0 <= %i <= 256 * grid + 255
//   %left = %size - %i                      -(256 * grid + 255) <= %left <=
//   size
//
// The bounds of a value hold if no value that it is computed from wraps. That
// is so if each bound involved is at most 2^31 - 1, which the host can test.
//
// A launch that fails the test loses all optimizations of the variant, whereas
// a value without bounds only stays wide. So a value has bounds only if they
// fit for a large but ordinary launch. `%i * 2654435761` has none.

#ifndef GPUSAFE_LIB_TRANSFORMS_INDICES_INDEXBOUNDS_H
#define GPUSAFE_LIB_TRANSFORMS_INDICES_INDEXBOUNDS_H

#include "../Utils/IntegerDivision.h"
#include "GpuSafe/Analysis/Symbolic/LinearExpr.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::indices {

/// Returns the operands of the vector op `op` from which it copies the elements
/// of its result, or nothing if it is another kind of op.
OperandRange getElementSources(Operation *op);

/// The queries take an integer or a vector of integers with at least 32 bits.
/// The analysis caches values, so no op may be erased while it is in use.
class IndexBounds {
public:
  explicit IndexBounds(KernelContext &context) : context(context) {}

  /// Returns whether `value` can be assumed to lie within +-(2^31 - 1).
  bool hasBounds(Value value) { return getRange(value).has_value(); }
  /// Returns whether `value` can be assumed to lie from 0 to 2^31 - 1.
  bool isNonNegative(Value value);
  /// Returns the operand that `select` takes, if that follows from the sign of
  /// a value, and makes that assumption.
  Value assumeSelectedOperand(const ScalarOp &select);

  /// Makes the assumption for `value`, which must have bounds.
  void assumeBounds(Value value);
  /// Assumes that `lhs + rhs` is at most 2^31 - 1, or fails.
  LogicalResult assumeSumFits(Value lhs, Value rhs);
  /// Adds conditions to the variant that imply all assumptions.
  void requireAssumptions();

private:
  /// Its variables are indices into `atoms`. No coefficient is negative.
  using Bound = LinearExpr<unsigned>;

  struct Atom {
    LaunchExpr expr;
    /// Its value in a large but ordinary launch, and at least 1.
    int64_t estimate;
  };

  /// States that `-below <= value <= above`.
  struct Range {
    bool isNonNegative() const { return below == Bound(0); }

    Bound below, above;
    /// The values whose ranges must hold for this one to hold.
    SmallVector<Value, 2> dependencies = {};
  };
  using OptionalRange = std::optional<Range>;

  OptionalRange getRange(Value value);
  OptionalRange computeRange(Value value);
  OptionalRange computeArithmeticRange(Value value, const ScalarOp &op);
  OptionalRange computeCastRange(Value value, const ScalarOp &op);
  OptionalRange computeProductRange(Value lhs, Value rhs);
  OptionalRange computeQuotientRange(Value dividend, int64_t divisor);
  OptionalRange computeDivisionRange(const IntegerDivision &division);
  OptionalRange computeIdRange(Operation *op);
  OptionalRange computeLaunchValueRange(Value value);
  /// Returns a range that contains those of all `values`.
  OptionalRange joinRanges(ValueRange values);
  /// Returns the smallest range of the `values` that are not negative.
  OptionalRange findNonNegativeRange(ValueRange values);
  /// Returns the operand that `select` takes and the value whose sign shows it.
  std::pair<Value, Value> matchSignSelection(const ScalarOp &select);

  Bound getAtom(const LaunchExpr &expr);
  /// Returns the maximum of each coefficient.
  static Bound joinBounds(Bound lhs, const Bound &rhs);
  Bound multiplyBounds(const Bound &lhs, const Bound &rhs);
  int64_t estimateBound(const Bound &bound) const;
  /// Returns `bound`, or a value of at least 2^31 if it exceeds that.
  LaunchExpr convertToExpr(const Bound &bound) const;
  void assumeFits(const Bound &bound);

  KernelContext &context;
  SmallVector<Atom> atoms;
  DenseMap<Value, OptionalRange> ranges;
  unsigned depth = 0;
  DenseSet<Value> assumedValues;
  /// These must not exceed 2^31 - 1. No two have the same atoms.
  SmallVector<Bound> assumedBounds;
};

} // namespace mlir::gpusafe::indices

#endif // GPUSAFE_LIB_TRANSFORMS_INDICES_INDEXBOUNDS_H
