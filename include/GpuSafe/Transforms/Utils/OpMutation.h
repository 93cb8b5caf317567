//===- OpMutation.h - Small changes to ops of any dialect -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_UTILS_OPMUTATION_H
#define GPUSAFE_TRANSFORMS_UTILS_OPMUTATION_H

#include "mlir/IR/Builders.h"

namespace mlir::gpusafe {

/// Splits the block of `op` before `op`, and returns the new block. Unlike
/// `Block::splitBlock`, it keeps each `llvm.alloca` of constant size in the
/// entry block, because a back end allocates any other on a dynamic stack.
Block *splitBlockBefore(Operation *op);

/// Removes from `op` the overflow, `exact`, `disjoint`, `nneg` and fast-math
/// flags, under which it could produce poison or lose the sign of a zero.
void dropPoisonAndFastMathFlags(Operation *op);

/// Makes `nuw` the only overflow flag of `op`, if it supports such flags.
void setNoUnsignedWrap(Operation *op);

/// Creates the floating-point negation of `value`, in the dialect and at the
/// location of `like`.
Value createNegation(OpBuilder &builder, Operation *like, Value value);

/// Sets `has_side_effects` on each `llvm.inline_asm` in `root` that may access
/// memory or has no result. LLVM keeps such assembly without the flag, but MLIR
/// treats it as pure and erases it if no result is used.
void markInlineAsmSideEffects(Operation *root);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_OPMUTATION_H
