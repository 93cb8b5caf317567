//===- SmallFloats.cpp - Vector arithmetic on floats that LLVM lacks ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM holds a float of 8 bits or fewer as an integer. The lowering of arith
// and math emulates arithmetic on it, so the vector ops that compute become ops
// of those dialects first:
//
//   %r = vector.reduction <add>, %v : vector<2xf8E5M2> into f8E5M2
//
// becomes
//
//   %lanes:2 = vector.to_elements %v : vector<2xf8E5M2>
//   %r = arith.addf %lanes#0, %lanes#1 : f8E5M2

#include "../FoldPolicy.h"
#include "VectorRewrites.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::computesOnSmallFloats(Operation *op) {
  using namespace vector;
  if (!isa<ContractionOp, FMAOp, MultiDimReductionOp, OuterProductOp,
           ReductionOp, ScanOp>(op))
    return false;
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  return type && type.getWidth() <= 8;
}

static LogicalResult unrollSmallFloatReduction(vector::ReductionOp op,
                                               PatternRewriter &rewriter) {
  if (!computesOnSmallFloats(op) || op.getSourceVectorType().isScalable())
    return failure();
  Combiner combiner = *Combiner::fromReductionOp(op);
  auto lanes =
      vector::ToElementsOp::create(rewriter, op.getLoc(), op.getVector());
  Value result = op.getAcc();
  for (Value lane : lanes.getElements())
    result = result
                 ? combiner.createCombineOp(rewriter, op.getLoc(), result, lane)
                 : lane;
  rewriter.replaceOp(op, result);
  return success();
}

static LogicalResult convertSmallFloatFMA(vector::FMAOp op,
                                          PatternRewriter &rewriter) {
  if (!computesOnSmallFloats(op))
    return failure();
  rewriter.replaceOpWithNewOp<math::FmaOp>(op, op.getLhs(), op.getRhs(),
                                           op.getAcc());
  return success();
}

void gpusafe::expandSmallFloatVectorOps(Operation *module) {
  RewritePatternSet patterns(module->getContext());
  vector::populateVectorMultiReductionLoweringPatterns(
      patterns, vector::VectorMultiReductionLowering::InnerParallel);
  vector::populateVectorOuterProductLoweringPatterns(patterns);
  vector::populateVectorScanLoweringPatterns(patterns);
  patterns.add(unrollSmallFloatReduction);
  patterns.add(convertSmallFloatFMA);
  applyRewrites(module, std::move(patterns));
}
