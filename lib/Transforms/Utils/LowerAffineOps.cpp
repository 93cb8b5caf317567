//===- LowerAffineOps.cpp - Lowers nested affine ops ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// For transforms that work on arith and scf. It gives an affine op the value
// that the final lowering would: `affine.load %a[%i + 1]` becomes an
// `arith.addi` and a `memref.load`.

#include "GpuSafe/Transforms/Utils/LowerAffineOps.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "GpuSafe/Transforms/Utils/ConversionConfig.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"

using namespace mlir;

LogicalResult gpusafe::lowerAffineOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa_and_present<affine::AffineDialect>(op->getDialect()) &&
        !isa<affine::AffineYieldOp>(op))
      ops.push_back(op);
  });
  IRRewriter rewriter(root->getContext());
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    if (failed(lowerAffineOp(rewriter, op)))
      return failure();
  }
  return success();
}

LogicalResult gpusafe::lowerAllAffineOps(Operation *root) {
  if (failed(lowerAffineOps(root)))
    return failure();
  // That leaves affine.linearize_index and affine.delinearize_index.
  RewritePatternSet patterns(root->getContext());
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  populateAffineToStdConversionPatterns(patterns);
  ConversionTarget target(*root->getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *op) {
    return !isa_and_present<affine::AffineDialect>(op->getDialect());
  });
  return applyPartialConversion(root, target, std::move(patterns),
                                getNoFoldConversionConfig());
}
