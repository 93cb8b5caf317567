//===- ExpandUpstream.cpp - Rewrites within upstream's dialects -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expands the ops that have no conversion of their own into ops that have one:
// views, index delinearization and most n-D vector ops. For example,
//
//   %id = gpu.global_id x
//
// becomes `gpu.block_id * gpu.block_dim + gpu.thread_id`. Most of the patterns
// are upstream's. Its passes for them run the greedy driver at its default
// level, which merges blocks and with them collectives.

#include "../Common/LoweringUnits.h"
#include "FoldPolicy.h"
#include "GpuSafe/Transforms/Utils/VectorReductionIdentities.h"
#include "LowerControlFlow.h"
#include "UpstreamLowering.h"
#include "Vector/VectorLowering.h"

#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_EXPANDUPSTREAM
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

static void applyExpansionPatterns(Operation *module,
                                   RewritePatternSet &&patterns) {
  auto findVector = [](Operation *op) {
    return isa_and_present<vector::VectorDialect, memref::MemRefDialect>(
               op->getDialect()) &&
                   !isa<memref::LoadOp, memref::StoreOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  // Only the patterns on vectors and views can enable a rewrite of an op that
  // is not on the worklist. For any other module, a second iteration would find
  // nothing.
  if (module->walk(findVector).wasInterrupted())
    applyRewrites(module, std::move(patterns));
  else
    applyRewrites(module, std::move(patterns), /*maxIterations=*/1);
}

/// Expands the ops that become loops or affine arithmetic. Returns whether
/// `module` had any.
static bool expandToLoops(Operation *module, const Target &target) {
  auto needsLoops = [](Operation *op) {
    return isa<vector::PrintOp, ViewLikeOpInterface,
               affine::AffineDelinearizeIndexOp,
               affine::AffineLinearizeIndexOp>(op) &&
                   !isa<LLVM::LLVMDialect>(op->getDialect())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (!module->walk(needsLoops).wasInterrupted())
    return false;
  cutAffineChains(module);
  RewritePatternSet patterns(module->getContext());
  // Of the ops that these patterns match, only vector.print is left.
  populateVectorToSCFConversionPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  TargetLoweringInfo::get(target).populateViewPatterns(patterns);
  applyExpansionPatterns(module, std::move(patterns));
  return true;
}

/// Breaks down the vector ops that have no conversion of their own.
static void populateUpstreamVectorRewrites(RewritePatternSet &patterns) {
  using namespace vector;
  populateVectorToVectorCanonicalizationPatterns(patterns);
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorContractLoweringPatterns(patterns, VectorContractLowering::Dot);
  populateVectorFromElementsUnrollPatterns(patterns);
  populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorInterleaveLoweringPatterns(patterns);
  // 32-bit indices would wrap for a dimension of 2^31 or more.
  populateVectorMaskMaterializationPatterns(patterns,
                                            /*force32BitVectorIndices=*/false);
  populateVectorMaskOpLoweringPatterns(patterns);
  populateVectorMultiReductionLoweringPatterns(
      patterns, VectorMultiReductionLowering::InnerParallel);
  populateVectorRankReducingFMAPattern(patterns);
  populateVectorScanLoweringPatterns(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorStepLoweringPatterns(patterns);
  populateVectorToElementsUnrollPatterns(patterns);
  populateVectorTransposeLoweringPatterns(patterns,
                                          VectorTransposeLowering::EltWise);
}

namespace {
struct ExpandUpstreamPass
    : LoweringUnitPass<gpusafe::impl::ExpandUpstreamBase<ExpandUpstreamPass>> {
  using LoweringUnitPass::LoweringUnitPass;
  LogicalResult runOnUnit(LoweringUnit &unit) override;
};
} // namespace

LogicalResult ExpandUpstreamPass::runOnUnit(LoweringUnit &unit) {
  Operation *module = unit.module;
  const Target &target = unit.target;
  correctVectorReductions(module);
  if (!unit.mayHaveNewJoins &&
      BranchCounts::count(module) != unit.inputBranchCounts)
    unit.noteNewJoins("an expansion added branches");
  if (expandToLoops(module, target)) {
    unit.noteNewJoins("it has ops that may expand to loops");
    // That expansion creates affine ops.
    if (failed(lowerToSequentialOps(unit)))
      return failure();
  }
  if (failed(lowerVectorTypeCasts(module)))
    return failure();

  RewritePatternSet patterns(module->getContext());
  populateUpstreamVectorRewrites(patterns);
  populateVectorRewrites(target, patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  if (unit.isDevice()) {
    populateGpuGlobalIdPatterns(patterns);
    populateGpuShufflePatterns(patterns);
    GPULoweringInfo::get(target).populateRewritePatterns(target, patterns);
  }
  applyExpansionPatterns(module, std::move(patterns));
  // Scalable contractions have become reductions.
  correctVectorReductions(module);
  return success();
}
