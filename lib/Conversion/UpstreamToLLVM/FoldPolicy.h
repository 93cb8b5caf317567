//===- FoldPolicy.h - Which op folders may run ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// MLIR's rewrite drivers call the folder of every op that they visit, and some
// folders change a value. This one applies without any fast-math flag:
//
//   %difference = complex.sub %a, %b
//   %sum = complex.add %difference, %b   // folds to %a
//
// The lowering therefore turns the drivers' folding off, and runs only the
// folders that upstream's lowering patterns depend on. LLVM does the rest.

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_FOLDPOLICY_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_FOLDPOLICY_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::gpusafe {

/// Runs the folder of `op`, whatever the policy says of it.
LogicalResult applyFolder(Operation *op, PatternRewriter &rewriter);

/// Applies `patterns` and the permitted folders to the ops within `root`, for
/// at most `maxIterations` rounds. It erases dead ops, and merges no blocks,
/// since that would merge collectives.
void applyRewrites(Operation *root, RewritePatternSet &&patterns,
                   int64_t maxIterations = 10);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_FOLDPOLICY_H
