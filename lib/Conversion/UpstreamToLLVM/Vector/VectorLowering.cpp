//===- VectorLowering.cpp - Entry points ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "VectorLowering.h"
#include "VectorRewrites.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

static LogicalResult prepareVectorOp(Operation *op, const Target &target,
                                     RewriterBase &rewriter) {
  using namespace vector;
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](VectorTransferOpInterface transfer) {
        return lowerTransfer(transfer, rewriter);
      })
      .Case([&](ContractionOp contraction) {
        return lowerContraction(contraction, rewriter);
      })
      .Case([&](MultiDimReductionOp reduction) {
        return prepareMultiReduction(reduction, rewriter);
      })
      .Case([&](ScanOp scan) { return checkScan(scan); })
      .Case([&](PrintOp print) {
        return target.isGPU() ? lowerDevicePrint(print, rewriter) : success();
      })
      .Case([&](ShuffleOp shuffle) {
        prepareShuffle(shuffle);
        return success();
      })
      // The folder of vector.extract crashes on an empty permutation.
      .Case([&](TransposeOp transpose) {
        if (transpose.getPermutation().empty())
          rewriter.replaceOp(transpose, transpose.getVector());
        return success();
      })
      .Case([&](ExtractOp extract) {
        prepareExtract(extract, rewriter);
        return success();
      })
      .Default([&](Operation *other) {
        splitVectorAccess(other, rewriter);
        return success();
      });
}

LogicalResult gpusafe::prepareVectorOps(Operation *module,
                                        const Target &target) {
  SmallVector<vector::MaskOp> masks;
  SmallVector<Operation *> ops;
  module->walk([&](Operation *op) {
    if (auto mask = dyn_cast<vector::MaskOp>(op))
      masks.push_back(mask);
    else if (isa_and_present<vector::VectorDialect>(op->getDialect()) &&
             !isa<vector::YieldOp>(op))
      ops.push_back(op);
  });
  bool hasSmallFloats = llvm::any_of(ops, computesOnSmallFloats);
  IRRewriter rewriter(module->getContext());
  for (vector::MaskOp mask : masks) {
    rewriter.setInsertionPoint(mask);
    if (failed(removeMaskRegion(mask, rewriter)))
      return failure();
  }
  for (Operation *op : ops) {
    // An op that cannot be lowered is no error if it is dead.
    if (isOpTriviallyDead(op))
      continue;
    rewriter.setInsertionPoint(op);
    if (failed(prepareVectorOp(op, target, rewriter)))
      return failure();
  }
  if (hasSmallFloats)
    expandSmallFloatVectorOps(module);
  return success();
}

/// Affine accesses and type casts become these ops after `prepareVectorOps`.
template <typename OpT>
static LogicalResult splitLateAccess(OpT op, PatternRewriter &rewriter) {
  return success(splitVectorAccess(op, rewriter));
}

void gpusafe::populateVectorRewrites(const Target &target,
                                     RewritePatternSet &patterns) {
  populateDynamicRowIndexPatterns(patterns);
  patterns.add(splitLateAccess<vector::LoadOp>);
  patterns.add(splitLateAccess<vector::StoreOp>);
  populatePermutationPatterns(patterns);
  if (target.triple.isAArch64())
    populateElementAlignmentPatterns(patterns);
}

namespace {
// WORKAROUND(vector-fma-not-fused, unreported): vector.fma is defined as fused,
// and becomes llvm.fmuladd, which a back end may round twice.
struct FusedVectorFMAConversion : ConvertOpToLLVMPattern<vector::FMAOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(vector::FMAOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (op.getVectorType().getRank() > 1)
      return failure();
    rewriter.replaceOpWithNewOp<LLVM::FMAOp>(
        op, adaptor.getLhs(), adaptor.getRhs(), adaptor.getAcc());
    return success();
  }
};
} // namespace

void gpusafe::populateVectorConversions(const Target &target,
                                        LLVMTypeConverter &converter,
                                        RewritePatternSet &patterns) {
  patterns.add<FusedVectorFMAConversion>(converter, /*benefit=*/2);
}
