//===- FoldPolicy.cpp - Which op folders may run --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "FoldPolicy.h"
#include "Vector/VectorLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Whether `value` is an integer constant that has one meaning for every index
/// bit width. The folders compute `index` with 64 bits, and a target may have
/// 32.
static bool isWidthIndependentConstant(Value value) {
  Type elementType = getElementTypeOrSelf(value);
  if (elementType.isSignlessInteger())
    return matchPattern(value, m_Constant());
  APInt constant;
  return elementType.isIndex() &&
         matchPattern(value, m_ConstantInt(&constant)) && constant.isIntN(31);
}

/// Whether `op` computes one integer from integer constants. An intrinsic's
/// immediate operand and a vector's mask may be written that way.
static bool isIntegerConstantExpression(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0)
    return false;
  Type resultType = getElementTypeOrSelf(op->getResult(0));
  return resultType.isIntOrIndex() &&
         llvm::all_of(op->getOperands(), isWidthIndependentConstant);
}

// WORKAROUND(unproven-op-folders, llvm/llvm-project#221384): Some folders
// change the value of their op.
static bool isFoldPermitted(Operation *op) {
  Dialect *dialect = op->getDialect();
  if (isa_and_present<arith::ArithDialect>(dialect))
    return isIntegerConstantExpression(op);
  if (isa_and_present<vector::VectorDialect>(dialect))
    return isVectorFoldSafe(op);
  // The metadata's folder reads static sizes and strides from the type. LLVM
  // would see them only as fields of a descriptor.
  return isa<memref::ExtractStridedMetadataOp, UnrealizedConversionCastOp>(op);
}

LogicalResult gpusafe::applyFolder(Operation *op, PatternRewriter &rewriter) {
  SmallVector<Value> results;
  if (failed(rewriter.tryFold(op, results)))
    return failure();
  // An empty list means that the folder changed `op` in place.
  if (results.empty())
    rewriter.modifyOpInPlace(op, [] {});
  else
    rewriter.replaceOp(op, results);
  return success();
}

namespace {
struct PermittedFoldPattern : RewritePattern {
  /// The benefit puts a folder before every pattern, as the greedy driver does.
  explicit PermittedFoldPattern(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/10000, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return isFoldPermitted(op) ? applyFolder(op, rewriter) : failure();
  }
};
} // namespace

void gpusafe::applyRewrites(Operation *root, RewritePatternSet &&patterns,
                            int64_t maxIterations) {
  patterns.add<PermittedFoldPattern>(root->getContext());
  GreedyRewriteConfig config;
  config.enableFolding(false);
  config.setMaxIterations(maxIterations);
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal);
  (void)applyPatternsGreedily(root, std::move(patterns), config);
}
