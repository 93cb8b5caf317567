//===- LoopLegality.h - The phases that build a plan ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_LOOPLEGALITY_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_LOOPLEGALITY_H

#include "VectorizationPlan.h"

namespace mlir::gpusafe::vectorization {

/// Returns whether `type` is `index` or a signless integer of 1 to 64 bits.
bool isMachineInteger(Type type);

/// Returns whether an annotation tells LLVM how to transform `loop`.
bool hasLoopAnnotation(Operation *loop);
/// Returns the innermost scf.for and affine.for ops in `root`.
SmallVector<Operation *> collectInnermostLoops(Operation *root);

/// Adds the induction variable and the iter_args that are inductions to
/// `plan.addRecurrences`, and replaces each unchanging iter_arg with its start.
void collectInductions(VectorizationPlan &plan, bool acrossThreads);
/// Returns the add recurrence of `value`, given those of its operands.
std::optional<AddRecurrence> deriveAddRecurrence(const VectorizationPlan &plan,
                                                 Value value);
/// Fills in `plan.wrapCheckedExtensions`.
void collectWrapCheckedExtensions(VectorizationPlan &plan);

/// Fills in `plan.recurrences`, and adds their update conditions to the body.
LogicalResult matchRecurrences(VectorizationPlan &plan);

/// Fills in `plan.runtimeAliasChecks`.
LogicalResult checkMemoryDependences(VectorizationPlan &plan);
/// Returns whether `lhs` and `rhs` provably access the same element.
bool haveSameAddress(const MemoryAccess &lhs, const MemoryAccess &rhs);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_LOOPLEGALITY_H
