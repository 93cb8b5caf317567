//===- VectorBuilder.cpp - Builder for vector loops -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "VectorBuilder.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

Value VectorBuilder::createStepVector(Type type, uint64_t first,
                                      uint64_t stride) {
  auto vectorType = cast<VectorType>(type);
  unsigned bitWidth = getIntWidth(type, IndexType::kInternalStorageBitWidth);
  SmallVector<APInt> elements;
  for (int64_t lane = 0; lane < vectorType.getNumElements(); ++lane)
    elements.push_back(APInt(64, first + lane * stride).trunc(bitWidth));
  return arith::ConstantOp::create(
      *this, DenseElementsAttr::get(vectorType, elements));
}

Value VectorBuilder::createSplat(Value scalar, unsigned laneCount) {
  return createOrFold<vector::BroadcastOp>(
      VectorType::get(laneCount, scalar.getType()), scalar);
}

Value VectorBuilder::createFreeze(Value value) {
  auto vectorType = dyn_cast<VectorType>(value.getType());
  if (!vectorType || !vectorType.getElementType().isIndex())
    return LLVM::FreezeOp::create(*this, value);
  // llvm.freeze does not accept `index` elements.
  Value integers =
      arith::IndexCastOp::create(*this, vectorType.clone(getI64Type()), value);
  return arith::IndexCastOp::create(*this, vectorType, createFreeze(integers));
}

Operation *VectorBuilder::createElementwiseOp(Operation *op,
                                              ValueRange operands) {
  auto vectorType = cast<VectorType>(operands.front().getType());
  Operation *vectorOp = cloneWithoutRegions(*op);
  vectorOp->setOperands(operands);
  for (Value result : vectorOp->getResults())
    result.setType(vectorType.clone(result.getType()));
  return vectorOp;
}

Value VectorBuilder::createSafeDivisor(Value mask, Value divisor) {
  return mask ? createSelect(mask, divisor, createConstantLike(divisor, 1))
              : divisor;
}

SmallVector<Value> VectorBuilder::createIf(Value condition,
                                           TypeRange resultTypes,
                                           RegionBuilderFn buildThen,
                                           RegionBuilderFn buildElse) {
  auto ifOp = scf::IfOp::create(*this, resultTypes, condition,
                                /*addThenBlock=*/true, /*addElseBlock=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(ifOp.thenBlock());
  scf::YieldOp::create(*this, buildThen());
  setInsertionPointToEnd(ifOp.elseBlock());
  scf::YieldOp::create(*this, buildElse());
  return ifOp.getResults();
}

SmallVector<Value> VectorBuilder::createFor(Value lowerBound, Value upperBound,
                                            Value step, ValueRange initArgs,
                                            LoopBodyBuilderFn buildBody) {
  auto loop =
      scf::ForOp::create(*this, lowerBound, upperBound, step, initArgs,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  disableLoopTransform(loop, LoopTransform::Unroll);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(
      *this, buildBody(loop.getInductionVar(), loop.getRegionIterArgs()));
  return loop.getResults();
}

static void setLoopAnnotation(Operation *loop,
                              LLVM::LoopVectorizeAttr vectorize,
                              LLVM::LoopUnrollAttr unroll) {
  loop->setDiscardableAttr("loop_annotation",
                           LLVM::LoopAnnotationAttr::get(
                               loop->getContext(), {}, vectorize, {}, unroll,
                               {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}));
}

void VectorBuilder::disableLoopTransform(Operation *loop,
                                         LoopTransform transform) {
  BoolAttr disable = getBoolAttr(true);
  LLVM::LoopVectorizeAttr vectorize;
  LLVM::LoopUnrollAttr unroll;
  if (transform == LoopTransform::Vectorize)
    vectorize =
        LLVM::LoopVectorizeAttr::get(context, disable, {}, {}, {}, {}, {}, {});
  else
    unroll =
        LLVM::LoopUnrollAttr::get(context, disable, {}, {}, {}, {}, {}, {});
  setLoopAnnotation(loop, vectorize, unroll);
}

void VectorBuilder::setUnrollCount(Operation *loop, unsigned count) {
  setLoopAnnotation(loop, {},
                    LLVM::LoopUnrollAttr::get(context, {},
                                              getI32IntegerAttr(count), {}, {},
                                              {}, {}, {}));
}

Value VectorBuilder::createUnitStrideView(Value memref) {
  // vector.load would fold a memref.cast away, and then fail to verify.
  auto metadata = memref::ExtractStridedMetadataOp::create(*this, memref);
  SmallVector<OpFoldResult> strides = metadata.getConstifiedMixedStrides();
  strides.back() = getIndexAttr(1);
  return memref::ReinterpretCastOp::create(
      *this, metadata.getBaseBuffer(), metadata.getConstifiedMixedOffset(),
      metadata.getConstifiedMixedSizes(), strides);
}

Value VectorBuilder::createElementAddress(Value memref, ValueRange indices,
                                          unsigned elementBytes) {
  auto metadata = memref::ExtractStridedMetadataOp::create(*this, memref);
  Value offset = metadata.getOffset();
  for (auto [index, stride] : llvm::zip_equal(indices, metadata.getStrides()))
    offset = createAdd(offset, createMul(index, stride));
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(*this, memref);
  return createAdd(base, createMul(offset, elementBytes));
}

Value VectorBuilder::createAreDisjoint(Value firstStart, Value firstSize,
                                       Value secondStart, Value secondSize) {
  // Comparing differences stays correct if `index` is narrower than an address.
  Value secondIsOutside = createCmp(
      CmpIPredicate::uge, createSub(secondStart, firstStart), firstSize);
  Value firstIsOutside = createCmp(
      CmpIPredicate::uge, createSub(firstStart, secondStart), secondSize);
  return createLogicalAnd(secondIsOutside, firstIsOutside);
}
