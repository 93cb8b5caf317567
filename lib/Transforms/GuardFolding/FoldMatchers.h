//===- FoldMatchers.h - Matchers and cost model of the folds --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A matcher inspects the expression of one value, the *root*, and returns a
// replacement that it has proved to refine the root. It changes no IR:
// `FoldRewriter` does that.

#ifndef GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FOLDMATCHERS_H
#define GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FOLDMATCHERS_H

#include "ExprGraph.h"
#include "GpuSafe/Transforms/Fold.h"

#include <string>

namespace mlir::gpusafe {

/// A replacement, or the reason that a candidate fails. It has neither if the
/// root does not resemble the matcher's pattern.
struct FoldMatchResult {
  explicit operator bool() const {
    return replacement || !failureReason.empty();
  }

  StringRef remarkName;
  Expr *replacement = nullptr;
  /// The gpusafe op within `replacement`.
  Expr *raised = nullptr;
  std::string failureReason;
};

FoldMatchResult matchGuardedShift(ExprGraph &graph, Expr *root);
/// `contextOp` is an op at the position of `root`, which determines the
/// denormal mode.
FoldMatchResult matchGuardedProduct(ExprGraph &graph, Expr *root,
                                    Operation *contextOp);
FoldMatchResult matchContraction(ExprGraph &graph, Expr *root);

struct FoldCost {
  bool isProfitable() const { return savedOpCount >= requiredOpCount; }

  /// The ops that the fold removes, minus its clones of other ops.
  int savedOpCount;
  /// The minimum saving at which the fold does not lengthen the code.
  int requiredOpCount;
};

/// Estimates the cost of applying `match` to `root` on `settings.target`.
FoldCost estimateFoldCost(const FoldSettings &settings, ExprGraph &graph,
                          Expr *root, const FoldMatchResult &match);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FOLDMATCHERS_H
