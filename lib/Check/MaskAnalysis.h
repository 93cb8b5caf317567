//===- MaskAnalysis.h - Masks that derive from votes ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_MASKANALYSIS_H
#define GPUSAFE_LIB_CHECK_MASKANALYSIS_H

#include "Conditions.h"
#include "ParticipantDivergence.h"

namespace mlir::gpusafe {

/// Returns whether `literal`, a conjunct of the condition of `branchEdge`, may
/// be false in a lane of `mask` on a path to `use`. `divergesKnownMask` decides
/// that for a mask whose value in each thread is known. `branchEdge` and `use`
/// are in one CFG.
DivergenceResult
analyzeMaskDivergence(Value mask, Block *use, BranchEdge branchEdge,
                      std::optional<ConditionLiteral> literal,
                      UniformityAnalysis &analysis,
                      function_ref<bool(ThreadOffsets)> divergesKnownMask);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_MASKANALYSIS_H
