//===- Reductions.h - Reduction operators and their identities ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Describes the operator of a reduction, over vector lanes or over threads. A
// masked lane or an inactive thread contributes the operator's identity:
//
//   add f32: -0.0     maximumf f32: -inf     minnumf f32: NaN     and i8: -1

#ifndef GPUSAFE_MODELS_REDUCTIONS_H
#define GPUSAFE_MODELS_REDUCTIONS_H

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/IR/FMF.h"
#include "llvm/IR/InstrTypes.h"

#include <optional>

namespace mlir::gpusafe {

/// A commutative reduction operator. Its methods accept scalars and vectors.
struct Combiner {
  /// Returns the operator of `op` if it is a gpu.subgroup_reduce, a
  /// vector.reduction, or a gpu.all_reduce whose body is empty or one step.
  static std::optional<Combiner> fromReductionOp(Operation *op);

  /// Returns the minimum or maximum that selects `a` if `a predicate b` holds.
  /// Fails for an equality, and for an unordered float `predicate`.
  static std::optional<Combiner>
  fromPredicate(llvm::CmpInst::Predicate predicate);

  /// Returns whether combining a value twice equals combining it once.
  bool isIdempotent() const;
  /// Returns whether operands of `type` may be combined in any order. A float
  /// sum or product requires `reassoc`.
  bool isReassociable(Type type) const;

  /// Returns the element of `type` that preserves every value, including -0.0
  /// and NaN, and that is not poison under `fastMath`. Returns null if there is
  /// none.
  TypedAttr getIdentity(Type type) const;
  /// Creates the identity as a constant of `type`, which must have one.
  Value createIdentity(OpBuilder &builder, Location loc, Type type) const;

  /// Creates the operator as an arith op with `fastMath` and no overflow flag.
  Value createCombineOp(OpBuilder &builder, Location loc, Value lhs,
                        Value rhs) const;

  /// Creates `isActive ? value : identity`.
  Value createMaskedOperand(OpBuilder &builder, Location loc, Value isActive,
                            Value value) const;

  vector::CombiningKind kind = vector::CombiningKind::ADD;
  llvm::FastMathFlags fastMath;
};

/// One application of a combiner: `lhs OP rhs`.
struct CombiningStep {
  /// Matches the definition of `value`: an arith, index or LLVM op, or a
  /// compare and select that is exactly a minimum or maximum. For floats, the
  /// latter requires `nnan` and `nsz`.
  static std::optional<CombiningStep> match(Value value);

  Combiner combiner;
  Value lhs, rhs;
  /// Set for `lhs - rhs`, which adds `-rhs`. Only `lhs` can be the accumulator.
  bool isSubtraction = false;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_REDUCTIONS_H
