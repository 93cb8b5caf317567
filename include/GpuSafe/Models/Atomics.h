//===- Atomics.h - Atomics whose operands can be combined -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two relaxed atomics on one address may execute with nothing between them. So
// if their operator is associative and their results are unused, one atomic can
// replace them:
//
//   atomic_rmw addi %x, %m[%i]        %sum = arith.addi %x, %y
//   atomic_rmw addi %y, %m[%i]   =>   atomic_rmw addi %sum, %m[%i]

#ifndef GPUSAFE_MODELS_ATOMICS_H
#define GPUSAFE_MODELS_ATOMICS_H

#include "GpuSafe/Models/Reductions.h"

namespace mlir::gpusafe {

/// Returns whether `op`, or an op around it, has `gpusafe.reassociate`.
bool allowsReassociation(Operation *op);

/// Copies `gpusafe.reassociate` to each atomic in `root` from the ops around
/// it, which outlining, inlining and merging modules may remove.
void propagateReassociation(Operation *root);

/// Returns whether `instruction` is `atomicAdd` or a related function of CUDA.
/// These are relaxed, but clang 22 and earlier emit them as `seq_cst`.
bool isCudaAtomicFunction(const llvm::Instruction &instruction);
/// The unit attribute that the import of LLVM IR gives to such an instruction.
constexpr StringLiteral cudaAtomicAttrName = "gpusafe.cuda_builtin";

/// Returns whether `op` is a read-modify-write of the memref or LLVM dialect,
/// or NVVM's intrinsic for one, that is not volatile and orders no access.
bool isRelaxedAtomic(Operation *op);

/// A relaxed read-modify-write of a scalar with a commutative operator: a
/// memref.atomic_rmw, a memref.generic_atomic_rmw of one step, an
/// llvm.atomicrmw, or NVVM's intrinsic for one with a scope.
struct AtomicReduction {
  static std::optional<AtomicReduction> match(Operation *op);

  /// Returns why the operand must not be combined with another, for a remark.
  /// The result is empty if it may be.
  StringRef getCombiningFailure() const;
  bool isCombinable() const { return getCombiningFailure().empty(); }
  /// Returns whether `other` has the same operator, type, ordering and scope.
  bool hasSameOperation(const AtomicReduction &other) const;
  /// Returns whether `other` has the same `base` and equal `indices`.
  bool hasSameAddress(const AtomicReduction &other) const;

  /// Returns the memref or the pointer.
  Value getBase() const { return base->get(); }
  /// Returns the indices into the memref. A pointer has none.
  ValueRange getIndices() const;
  Value getOperand() const { return operand->get(); }
  Type getType() const { return getOperand().getType(); }

  /// Creates a copy of `op`, with its ordering and scope, and other operands.
  Operation *createCopy(OpBuilder &builder, Value newOperand, Value newBase,
                        ValueRange newIndices) const;

  Operation *op;
  /// Combines two operands, and has their identity. It is a sum for a
  /// subtraction too. It has no fast-math flags.
  Combiner combiner;
  OpOperand *base, *operand;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_ATOMICS_H
