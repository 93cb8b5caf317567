//===- Fold.cpp - The gpusafe-fold pass -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Raises an op and the guard that defines its edge cases to one gpusafe op:
//
//   %inRange = arith.cmpi ult, %n, %c32 : i32
//   %shifted = arith.shli %x, %n : i32
//   %r = arith.select %inRange, %shifted, %c0 : i32
// becomes
//   %r = gpusafe.shli %x, %n : i32, i32
//
// For each value, operands first, the pass runs the matchers, checks that the
// replacement can be built and is profitable, and rewrites. The folds are not
// rewrite patterns, because they need dominance and may replace a block
// argument.

#include "FoldRewriter.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Remarks.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_FOLD
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numFolds, "fold", "Number of folds applied");
GPUSAFE_STATISTIC(numMissedFolds, "fold", "Number of candidates not folded");

namespace {
struct MissedFold {
  Value root;
  remark::RemarkOpts remarkOptions;
  std::string reason;
};

struct FoldPass : gpusafe::impl::FoldBase<FoldPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

/// Returns the values that a fold may replace, with operands before users.
static SmallVector<Value> collectRoots(Operation *rootOp,
                                       DominanceInfo &dominance) {
  SmallVector<Value> roots;
  auto addRoots = [&](ValueRange values) {
    for (Value value : values)
      if (getElementTypeOrSelf(value).isIntOrIndexOrFloat())
        roots.push_back(value);
  };
  // This skips unreachable blocks and graph regions, where a value may depend
  // on itself.
  rootOp->walk<WalkOrder::PostOrder, ForwardDominanceIterator<>>(
      [&](Operation *op) {
        if (op == rootOp)
          return;
        Block *block = op->getBlock();
        if (!dominance.hasSSADominance(block) &&
            !isa<ModuleOp>(block->getParentOp()))
          return;
        if (op == &block->front() && !block->isEntryBlock())
          addRoots(block->getArguments());
        addRoots(op->getResults());
      });
  return roots;
}

static remark::RemarkOpts getFoldRemarkOptions(const FoldMatchResult &match,
                                               Operation *insertionPoint) {
  auto function = insertionPoint->getParentOfType<FunctionOpInterface>();
  return remark::RemarkOpts::name(match.remarkName)
      .category(FoldPass::getArgumentName())
      .function(function ? function.getName() : StringRef());
}

/// Returns the result of the first matcher whose pattern `root` resembles.
static FoldMatchResult runMatchers(ExprGraph &graph, Expr *root,
                                   Operation *insertionPoint,
                                   const FoldSettings &settings) {
  if (!settings.onlyContraction) {
    if (FoldMatchResult match = matchGuardedShift(graph, root))
      return match;
    if (FoldMatchResult match =
            matchGuardedProduct(graph, root, insertionPoint))
      return match;
  }
  return matchContraction(graph, root);
}

/// Sets `match.failureReason` if the fold may lengthen the code.
static LogicalResult checkFoldCost(const FoldSettings &settings,
                                   ExprGraph &graph, Expr *root,
                                   FoldMatchResult &match) {
  if (!settings.target)
    return success();
  FoldCost cost = estimateFoldCost(settings, graph, root, match);
  GPUSAFE_DEBUG("fold") << "  removes " << cost.savedOpCount << " ops; needs "
                        << cost.requiredOpCount;
  if (cost.isProfitable())
    return success();
  match.failureReason = llvm::formatv(
      "'{0}' would replace {1} ops, but is profitable on {2} only from {3}",
      match.raised->getOpName(), cost.savedOpCount, settings.target->chip,
      cost.requiredOpCount);
  return failure();
}

bool gpusafe::foldGuards(Operation *rootOp, const FoldSettings &settings) {
  DominanceInfo dominance(rootOp);
  FoldRewriter rewriter(rootOp->getContext(), dominance);
  ExprGraph graph(dominance);
  SmallVector<MissedFold> missedFolds;
  bool changed = false;
  for (Value root : collectRoots(rootOp, dominance)) {
    if (rewriter.isErased(root) || root.use_empty())
      continue;
    graph.clear();
    Expr *rootExpr = graph.get(root);
    Operation *insertionPoint = root.getDefiningOp();
    if (!insertionPoint)
      insertionPoint = &root.getParentBlock()->front();
    FoldMatchResult match =
        runMatchers(graph, rootExpr, insertionPoint, settings);
    if (!match)
      continue;

    GPUSAFE_DEBUG("fold") << match.remarkName << " candidate at "
                          << root.getLoc();
    remark::RemarkOpts remarkOptions =
        getFoldRemarkOptions(match, insertionPoint);
    if (!match.replacement ||
        failed(rewriter.checkMaterializable(match, insertionPoint)) ||
        failed(checkFoldCost(settings, graph, rootExpr, match))) {
      GPUSAFE_DEBUG("fold") << "  not folded: " << match.failureReason;
      missedFolds.push_back({root, remarkOptions, match.failureReason});
      continue;
    }
    GPUSAFE_DEBUG("fold") << "  folded to " << *match.replacement;
    ++numFolds;
    changed = true;
    Operation *raisedOp = rewriter.replace(root, match, insertionPoint);
    if (!settings.afterOptimizer)
      remark::passed(raisedOp->getLoc(), remarkOptions)
          << remark::add("folded to {0}", raisedOp->getName().getStringRef());
  }

  for (const MissedFold &missed : missedFolds) {
    // An inner guard may since have folded as part of an outer one.
    if (rewriter.isErased(missed.root))
      continue;
    ++numMissedFolds;
    if (!settings.afterOptimizer && !settings.onlyContraction)
      remark::missed(missed.root.getLoc(), missed.remarkOptions)
          << remark::reason("{0}", missed.reason);
  }
  rewriter.finalize(rootOp);
  return changed;
}

void FoldPass::runOnOperation() {
  if (target.empty()) {
    foldGuards(getOperation(), {});
    return;
  }
  llvm::Expected<Target> parsedTarget = Target::parse(target);
  if (!parsedTarget) {
    emitError(getOperation()->getLoc(),
              llvm::toString(parsedTarget.takeError()));
    return signalPassFailure();
  }
  foldGuards(getOperation(), {.target = &*parsedTarget});
}
