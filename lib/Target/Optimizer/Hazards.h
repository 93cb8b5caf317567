//===- Hazards.h - Operands that a pass would miscompile ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *hazard* is an operand through which a pass of LLVM 22 could match a
// pattern that it rewrites wrongly. ValueBarriers.cpp hides each hazard while
// that pass runs. The pass may canonicalize the IR before it reaches the faulty
// rewrite, so a hazard is wider than the pattern itself.

#ifndef GPUSAFE_LIB_TARGET_OPTIMIZER_HAZARDS_H
#define GPUSAFE_LIB_TARGET_OPTIMIZER_HAZARDS_H

#include "llvm/ADT/SmallVector.h"

namespace llvm {
class BasicBlock;
class Function;
class Use;
} // namespace llvm

namespace mlir::gpusafe {

using HazardList = llvm::SmallVector<llvm::Use *>;

HazardList findInstCombineHazards(llvm::Function &function);
HazardList findVectorCombineHazards(llvm::Function &function);
HazardList findConstraintEliminationHazards(llvm::Function &function);
HazardList findMemCpyOptHazards(llvm::Function &function);
HazardList findAggressiveInstCombineHazards(llvm::Function &function);
HazardList findSimplifyCFGHazards(llvm::Function &function);
/// Returns the hazards of the loop whose header is `header`.
HazardList findLoopIdiomHazards(llvm::BasicBlock &header);
HazardList findDeadStoreEliminationHazards(llvm::Function &function);

// Passes of the back ends.
HazardList findAtomicExpandHazards(llvm::Function &function);
HazardList findAtomicOptimizerHazards(llvm::Function &function);
HazardList findPromoteAllocaHazards(llvm::Function &function);
HazardList findStrengthReduceHazards(llvm::Function &function);
HazardList findStructurizerHazards(llvm::Function &function);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_OPTIMIZER_HAZARDS_H
