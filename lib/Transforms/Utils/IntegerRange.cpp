//===- IntegerRange.cpp - Bounds of an integer value ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "IntegerRange.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "InductionVariable.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

llvm::ConstantRange gpusafe::computeIntegerRange(Value value,
                                                 unsigned indexWidth,
                                                 const IdBounds &bounds,
                                                 unsigned depth) {
  using Range = llvm::ConstantRange;
  unsigned width = getIntWidth(value.getType(), indexWidth);
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.sextOrTrunc(width);
  Range full = Range::getFull(width);
  if (!depth)
    return full;
  auto getOperandRange = [&](Value operand) {
    return computeIntegerRange(operand, indexWidth, bounds, depth - 1);
  };
  auto getRangeUpTo = [&](uint64_t maximum) {
    return Range(APInt(64, 0), APInt(64, maximum + 1)).zextOrTrunc(width);
  };
  if (scf::ForOp loop = getLoopOfInductionVar(value);
      loop && !loop.getUnsignedCmp())
    return Range::getNonEmpty(
        getOperandRange(loop.getLowerBound()).getSignedMin(),
        getOperandRange(loop.getUpperBound()).getSignedMax());
  Operation *op = value.getDefiningOp();
  if (!op)
    return full;
  auto combineWith = [&](Range (Range::*method)(const Range &) const) {
    return (getOperandRange(op->getOperand(0)).*
            method)(getOperandRange(op->getOperand(1)));
  };
  ScalarOp scalarOp = ScalarOp::match(value);
  switch (scalarOp.opcode) {
  case Opcode::CastSigned:
    return getOperandRange(op->getOperand(0)).sextOrTrunc(width);
  case Opcode::CastUnsigned:
    return getOperandRange(op->getOperand(0)).zextOrTrunc(width);
  case Opcode::Add:
    return combineWith(&Range::add);
  case Opcode::Sub:
    return combineWith(&Range::sub);
  case Opcode::Mul:
    return combineWith(&Range::multiply);
  case Opcode::And:
    return combineWith(&Range::binaryAnd);
  case Opcode::Or:
    return combineWith(&Range::binaryOr);
  case Opcode::UMin:
    return combineWith(&Range::umin);
  case Opcode::SMin:
    return combineWith(&Range::smin);
  case Opcode::SMax:
    return combineWith(&Range::smax);
  case Opcode::Select:
    return getOperandRange(op->getOperand(1))
        .unionWith(getOperandRange(op->getOperand(2)));
  case Opcode::Shift:
    if (scalarOp.shiftKind == ShiftKind::Left)
      return combineWith(&Range::shl);
    return combineWith(scalarOp.shiftKind == ShiftKind::LogicalRight
                           ? &Range::lshr
                           : &Range::ashr);
  default:
    break;
  }
  return TypeSwitch<Operation *, Range>(op)
      .Case([&](gpu::ThreadIdOp id) {
        return getRangeUpTo(bounds.maxThreadId[unsigned(id.getDimension())]);
      })
      .Case([&](gpu::BlockIdOp id) {
        return getRangeUpTo(bounds.maxBlockId[unsigned(id.getDimension())]);
      })
      .Case<gpu::BlockDimOp, gpu::LaneIdOp, gpu::SubgroupSizeOp>(
          [&](auto) { return getRangeUpTo(1024); })
      .Case([&](gpu::GridDimOp) { return getRangeUpTo(UINT32_MAX); })
      .Case([&](memref::DimOp) {
        return getRangeUpTo(llvm::maxUIntN(maxMemRefSizeBits));
      })
      .Case<arith::DivUIOp, LLVM::UDivOp>(
          [&](auto) { return combineWith(&Range::udiv); })
      .Case<arith::RemUIOp, LLVM::URemOp>(
          [&](auto) { return combineWith(&Range::urem); })
      .Case<arith::RemSIOp, LLVM::SRemOp>(
          [&](auto) { return combineWith(&Range::srem); })
      .Default([&](Operation *) { return full; });
}
