//===- SimplifyUnlowerable.cpp - Removes ops with no lowering -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The stock pipelines canonicalize first, so they accept an op that has no
// lowering if it is dead or folds away:
//
//   %box = tensor.from_elements %x : tensor<1xi32>
//   %y = tensor.extract %box[%c0] : tensor<1xi32>   // is %x
//
// Canonicalization patterns are unproven. So they apply here only to such an op
// and to its users, in a function that would otherwise be an error.

#include "../Common/LoweringUnits.h"
#include "FoldPolicy.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "UpstreamLowering.h"
#include "Vector/VectorLowering.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_SIMPLIFYUNLOWERABLE
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numSimplifiedFunctions, "convert-upstream",
                  "Number of functions with an op that has no lowering");

static bool hasLowering(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  if (!vector || vector.getRank() == 0)
    return !isa<TensorType>(type);
  return !llvm::is_contained(vector.getScalableDims().drop_back(), true);
}

static bool hasLowering(const Dialect *dialect) {
  static constexpr StringLiteral names[] = {
      "affine", "amdgpu", "arith", "builtin", "cf",     "complex", "func",
      "gpu",    "index",  "llvm",  "math",    "memref", "nvvm",    "omp",
      "ptr",    "rocdl",  "scf",   "ub",      "vector"};
  return dialect && llvm::is_contained(names, dialect->getNamespace());
}

/// Whether `op` has a lowering, given that its dialect has one.
static bool isLowerableForm(Operation *op) {
  return !isSynchronousHostOp(op) &&
         llvm::all_of(op->getResultTypes(),
                      [](Type type) { return hasLowering(type); });
}

static bool hasLowering(Operation *op) {
  return hasLowering(op->getDialect()) && isLowerableForm(op);
}

static FrozenRewritePatternSet getCanonicalizers(MLIRContext *context) {
  RewritePatternSet patterns(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    name.getCanonicalizationPatterns(patterns, context);
  return patterns;
}

// WORKAROUND(unproven-canonicalization, llvm/llvm-project#90238): Some
// canonicalization patterns change a value.
static bool mayCanonicalize(Operation *op) {
  // These dialects' patterns rewrite arithmetic and loops, and not only the way
  // in which a value is stored.
  static constexpr StringLiteral excludedDialects[] = {
      "affine", "arith", "complex", "index", "math", "scf"};
  if (llvm::is_contained(excludedDialects, op->getName().getDialectNamespace()))
    return false;
  // The patterns of these ops reorder a broadcast's lanes, mishandle a mask or
  // change the order of a sum.
  if (isa<vector::ContractionOp, vector::MaskOp, vector::MultiDimReductionOp,
          vector::ReductionOp>(op) ||
      (isa<vector::ShapeCastOp>(op) &&
       op->getOperand(0).getDefiningOp<vector::BroadcastOp>()))
    return false;
  if (isa_and_present<vector::VectorDialect>(op->getDialect()) &&
      !isa<VectorTransferOpInterface>(op) && !isVectorFoldSafe(op))
    return false;
  return !hasLowering(op) || llvm::any_of(op->getOperands(), [](Value operand) {
    Operation *definition = operand.getDefiningOp();
    return definition && !hasLowering(definition);
  });
}

namespace {
struct UnlowerableOpPattern : RewritePattern {
  UnlowerableOpPattern(MLIRContext *context, PatternApplicator &canonicalizers)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context),
        canonicalizers(canonicalizers) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!mayCanonicalize(op))
      return failure();
    if (succeeded(applyFolder(op, rewriter)))
      return success();
    return canonicalizers.matchAndRewrite(op, rewriter);
  }

  PatternApplicator &canonicalizers;
};
} // namespace

static LogicalResult inlineConstantIf(scf::IfOp op, PatternRewriter &rewriter) {
  APInt condition;
  if (!matchPattern(op.getCondition(), m_ConstantInt(&condition)))
    return failure();
  Block *taken = condition.isOne() ? op.thenBlock() : op.elseBlock();
  if (!taken) {
    rewriter.eraseOp(op);
    return success();
  }
  Operation *yield = taken->getTerminator();
  rewriter.inlineBlockBefore(taken, op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

static LogicalResult resolveConstantBranch(cf::CondBranchOp op,
                                           PatternRewriter &rewriter) {
  APInt condition;
  if (!matchPattern(op.getCondition(), m_ConstantInt(&condition)))
    return failure();
  unsigned successorIndex = condition.isOne() ? 0 : 1;
  rewriter.replaceOpWithNewOp<cf::BranchOp>(
      op, op->getSuccessor(successorIndex),
      op.getSuccessorOperands(successorIndex).getForwardedOperands());
  return success();
}

static void simplifyUnlowerable(Operation *module) {
  MLIRContext *context = module->getContext();
  llvm::SmallDenseSet<OperationName, 32> lowerableNames;
  auto findUnlowerable = [&](Operation *op) {
    // The test of the dialect's name is the slow part, so its result is cached.
    bool isLowerable = lowerableNames.contains(op->getName())
                           ? isLowerableForm(op)
                           : hasLowering(op);
    if (isLowerable)
      lowerableNames.insert(op->getName());
    return WalkResult(success(isLowerable));
  };
  std::optional<FrozenRewritePatternSet> canonicalizers;
  for (auto function : module->getRegion(0).getOps<FunctionOpInterface>()) {
    if (!hasLowering(function->getDialect()) ||
        !function.walk(findUnlowerable).wasInterrupted())
      continue;
    GPUSAFE_DEBUG("convert-upstream")
        << "@" << function.getName()
        << " has an op with no lowering, and is simplified";
    ++numSimplifiedFunctions;
    if (!canonicalizers)
      canonicalizers = getCanonicalizers(context);
    PatternApplicator applicator(*canonicalizers);
    applicator.applyDefaultCostModel();
    RewritePatternSet patterns(context);
    patterns.add<UnlowerableOpPattern>(context, applicator);
    patterns.add(inlineConstantIf);
    patterns.add(resolveConstantBranch);
    cutAffineChains(function);
    applyRewrites(function, std::move(patterns));
  }
}

namespace {
struct SimplifyUnlowerablePass
    : LoweringUnitPass<
          gpusafe::impl::SimplifyUnlowerableBase<SimplifyUnlowerablePass>> {
  using LoweringUnitPass::LoweringUnitPass;
  LogicalResult runOnUnit(LoweringUnit &unit) override {
    // This and later rewrites erase the ops that have no effects and no uses.
    markInlineAsmSideEffects(unit.module);
    simplifyUnlowerable(unit.module);
    unit.recordInput();
    return success();
  }
};
} // namespace
