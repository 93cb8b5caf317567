//===- CheckTranslatable.cpp - Ops that would crash the translation -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Some ops pass their verifier, and crash the translation to LLVM IR: a
// constant whose `dense_resource` was elided, and a matrix product with no
// intrinsic.

#include "UpstreamLowering.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::gpusafe;

template <typename OpT>
static bool hasScaledIntrinsic(OpT op) {
  NVVM::MMAShapeAttr shape = op.getShape();
  Type firstField = cast<LLVM::LLVMStructType>(op.getType()).getBody().front();
  auto lhsType = op.getMultiplicandAPtxType(),
       rhsType = op.getMultiplicandBPtxType();
  auto accumulatorType =
      NVVM::MmaOp::inferOperandMMAType(firstField, /*isAccumulator=*/true);
  return lhsType && rhsType && accumulatorType &&
         OpT::getIntrinsicID(shape.getM(), shape.getN(), shape.getK(), *lhsType,
                             *rhsType, *accumulatorType, op.getScaleVecSize(),
                             op.getBlockScaleFormat(), op.getKind());
}

/// The verifiers of these ops accept variants that LLVM does not have.
static bool lacksIntrinsic(Operation *op) {
  if (auto scaled = dyn_cast<NVVM::MmaBlockScaleOp>(op))
    return !hasScaledIntrinsic(scaled);
  if (auto scaled = dyn_cast<NVVM::MmaSpBlockScaleOp>(op))
    return !hasScaledIntrinsic(scaled);
  auto sparse = dyn_cast<NVVM::MmaSpOp>(op);
  if (!sparse)
    return false;
  NVVM::MMAShapeAttr shape = sparse.getShape();
  auto lhsType = sparse.getMultiplicandAPtxType(),
       rhsType = sparse.getMultiplicandBPtxType();
  return !lhsType || !rhsType ||
         !NVVM::MmaSpOp::getIntrinsicID(
             shape.getM(), shape.getN(), shape.getK(),
             sparse.getIntOverflowBehavior(), sparse.getOrderedMetadata(),
             sparse.getKind(), *lhsType, *rhsType, sparse.accumPtxType(),
             sparse.resultPtxType());
}

LogicalResult gpusafe::checkTranslatable(Operation *op) {
  if (auto constant = dyn_cast<LLVM::ConstantOp>(op))
    if (auto data = dyn_cast<DenseResourceElementsAttr>(constant.getValue());
        data && !data.getRawHandle().getBlob())
      return emitError(op->getLoc(), "the input does not hold the resource '")
             << data.getRawHandle().getKey() << "'";
  if (lacksIntrinsic(op))
    return op->emitOpError("has no instruction for this shape and these types");
  return success();
}
