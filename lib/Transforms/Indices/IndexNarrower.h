//===- IndexNarrower.h - Recomputes integers with 32 bits -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The *low half* of a 64-bit value is its low 32 bits. That of a sum, a product
// or a bitwise op depends only on the low halves of its operands, so it needs
// no assumption. A comparison, a division or a right shift needs operands that
// equal the sign extensions of their low halves, which `IndexBounds` provides.

#ifndef GPUSAFE_LIB_TRANSFORMS_INDICES_INDEXNARROWER_H
#define GPUSAFE_LIB_TRANSFORMS_INDICES_INDEXNARROWER_H

#include "IndexBounds.h"

namespace mlir::gpusafe::indices {

/// Returns whether `value` is a 64-bit integer, an index, or a vector of them.
bool isWideInteger(Value value);

/// Sets `nsw` on the op that defines `value`, and `nuw` if `isUnsigned`.
void setNoWrapFlags(Value value, bool isUnsigned);

/// It erases no op, so the caller removes the dead ones afterwards.
class IndexNarrower {
public:
  explicit IndexNarrower(IndexBounds &bounds) : bounds(bounds) {}

  /// Returns the low half of `value`, which is available wherever `value` is.
  Value getLowHalf(Value value);
  /// Returns whether `value` is a scalar sum of multiples of a value that a
  /// loop carries. LLVM computes an address from it by incrementing a pointer,
  /// and shares that between unrolled iterations, but only if it stays wide.
  bool isRecurrence(Value value);

  /// Returns whether `value` can be assumed to be its extended low half.
  bool isNarrowable(Value value);
  /// Makes that assumption, and returns the low half.
  Value narrowValue(Value value);

  /// Replaces each wide result that has bounds and that is now computed with 32
  /// bits by the extension of its low half, unless it is a recurrence.
  void replaceWideValues();

private:
  /// These return null if the op that defines `value` needs its wide operands.
  Value recomputeLowHalf(IntegerBuilder &builder, Value value);
  Value recomputeArithmetic(IntegerBuilder &builder, Value value,
                            const ScalarOp &op);
  Value recomputeDivision(IntegerBuilder &builder, IntegerDivision division);

  IndexBounds &bounds;
  DenseMap<Value, Value> lowHalves;
  /// The keys of `lowHalves` whose low half does not use the wide value.
  SmallVector<Value> recomputedValues;
  DenseMap<Value, bool> recurrences;
  unsigned depth = 0;
};

} // namespace mlir::gpusafe::indices

#endif // GPUSAFE_LIB_TRANSFORMS_INDICES_INDEXNARROWER_H
