//===- PtxasReconvergence.h - CFG shapes that ptxas reconverges -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_NVPTX_PTXASRECONVERGENCE_H
#define GPUSAFE_LIB_TARGET_NVPTX_PTXASRECONVERGENCE_H

#include "NVPTXPasses.h"

namespace mlir::gpusafe::nvptx {

/// Appends convergent assembly to `block`, so that neither llc nor ptxas
/// removes it, and llc does not duplicate it.
void preserveBlock(llvm::BasicBlock &block);

/// Gives one exit block to each outermost loop of `function` at whose exits
/// ptxas may not reconverge. Returns whether `function` changed.
bool unifyCompetingLoopExits(llvm::Function &function, const BackEnd &backEnd);

} // namespace mlir::gpusafe::nvptx

#endif // GPUSAFE_LIB_TARGET_NVPTX_PTXASRECONVERGENCE_H
