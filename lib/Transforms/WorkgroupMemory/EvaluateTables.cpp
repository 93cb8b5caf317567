//===- EvaluateTables.cpp - Integers and addresses in each thread ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Computes the table of an op from those of its operands. In a block of four
// threads, `shared[2 * thread + 1]` of f32 has the byte offsets 4, 12, 20, 28.
// Where the op gives poison, the table has the wrapped value, which refines it.

#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"
#include "ValueGraph.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe::workgroup {

std::optional<ThreadOffsets> ValueGraph::getTable(Value value) {
  return nodes[getNode(value)].table;
}

/// Returns the table of the integer `value`, extended to 64 bits with its sign.
std::optional<ThreadOffsets> ValueGraph::getSignedTable(Value value) {
  std::optional<ThreadOffsets> table = getTable(value);
  if (!table)
    return std::nullopt;
  return tables.cast(*table, getTableWidth(value.getType()), 64, true);
}

std::optional<ThreadOffsets> ValueGraph::evaluateIdOrSize(Operation *op) {
  unsigned width = getTableWidth(op->getResult(0).getType());
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return ThreadOffsets{
        blockSize[*matchBlockSizeLoad(analysis.callGraph, load)]};
  std::optional<LaneOpInfo> info = analysis.callGraph.getLaneOpInfo(op);
  if (!info || !width)
    return std::nullopt;
  unsigned subgroupSize = analysis.context.getSubgroupSize();
  if (info->kind == LaneOpKind::SubgroupSize)
    return ThreadOffsets{subgroupSize};
  if (info->kind == LaneOpKind::LaneId)
    return tables.getThreadIndex(1, subgroupSize, width);
  if (info->kind == LaneOpKind::LinearThreadId)
    return tables.getThreadIndex(1, getThreadCount(), width);
  unsigned axis = info->variant;
  if (axis >= anyDimension)
    return std::nullopt;
  if (info->kind == LaneOpKind::BlockSize)
    return ThreadOffsets{blockSize[axis]};
  if (info->kind != LaneOpKind::ThreadId)
    return std::nullopt;
  unsigned stride = 1;
  for (unsigned innerAxis : llvm::seq(axis))
    stride *= blockSize[innerAxis];
  return tables.getThreadIndex(stride, blockSize[axis], width);
}

std::optional<ThreadOffsets>
ValueGraph::evaluate(AffineExpr expr, unsigned dimCount, ValueRange operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return ThreadOffsets{uint64_t(constant.getValue())};
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return getSignedTable(operands[dim.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return getSignedTable(operands[dimCount + symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  auto lhs = evaluate(binary.getLHS(), dimCount, operands);
  auto rhs = evaluate(binary.getRHS(), dimCount, operands);
  if (!lhs || !rhs)
    return std::nullopt;
  auto apply = [&](IntOp op, ThreadOffsets first, ThreadOffsets second) {
    return tables.apply(op, first, second, 64);
  };
  if (expr.getKind() == AffineExprKind::Add)
    return apply(IntOp::Add, *lhs, *rhs);
  if (expr.getKind() == AffineExprKind::Mul)
    return apply(IntOp::Mul, *lhs, *rhs);
  if (rhs->table || int64_t(rhs->constant) <= 0)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::CeilDiv)
    lhs->constant += rhs->constant - 1;
  ThreadOffsets quotient = apply(IntOp::FloorDiv, *lhs, *rhs);
  if (expr.getKind() != AffineExprKind::Mod)
    return quotient;
  return apply(IntOp::Sub, *lhs, apply(IntOp::Mul, quotient, *rhs));
}

std::optional<ThreadOffsets> ValueGraph::evaluateInteger(Operation *op) {
  Value result = op->getResult(0);
  unsigned width = getTableWidth(result.getType());
  if (std::optional<APInt> constant = getIntConstant(result))
    return ThreadOffsets{constant->zextOrTrunc(width).getZExtValue()};
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    auto type = dyn_cast<MemRefType>(dim.getSource().getType());
    std::optional<int64_t> index = dim.getConstantIndex();
    if (!type || !index || *index < 0 || *index >= type.getRank() ||
        type.isDynamicDim(*index))
      return std::nullopt;
    return ThreadOffsets{uint64_t(type.getDimSize(*index))};
  }
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
    AffineMap map = apply.getAffineMap();
    auto table =
        evaluate(map.getResult(0), map.getNumDims(), op->getOperands());
    return table ? std::optional(tables.cast(*table, 64, width, false)) : table;
  }

  ScalarOp scalarOp = ScalarOp::match(result);
  std::optional<IntOp> intOp = getIntOp(scalarOp, op);
  SmallVector<Value, 3> operands = scalarOp.operands;
  if (scalarOp.opcode == Opcode::Unknown)
    operands.assign(op->operand_begin(), op->operand_end());
  SmallVector<ThreadOffsets, 3> inputs;
  for (Value operand : operands) {
    std::optional<ThreadOffsets> table = getTable(operand);
    if (!table || isAddressType(operand.getType()))
      return std::nullopt;
    inputs.push_back(*table);
  }
  if (inputs.empty())
    return std::nullopt;
  if (intOp)
    return tables.apply(*intOp, inputs[0], inputs[1], width);
  unsigned inputWidth = getTableWidth(operands[0].getType());
  switch (scalarOp.opcode) {
  case Opcode::Freeze:
    return inputs[0];
  case Opcode::CastSigned:
  case Opcode::CastUnsigned:
    return tables.cast(inputs[0], inputWidth, width,
                       scalarOp.opcode == Opcode::CastSigned);
  case Opcode::Select:
    return tables.build(width, [&](unsigned thread) {
      return inputs[inputs[0].getValue(thread, 1) ? 1 : 2].getValue(thread,
                                                                    width);
    });
  case Opcode::ICmp: {
    using llvm::CmpInst;
    CmpInst::Predicate predicate = scalarOp.predicate;
    bool isNegated = predicate == CmpInst::ICMP_NE ||
                     CmpInst::isNonStrictPredicate(predicate);
    if (isNegated)
      predicate = CmpInst::getInversePredicate(predicate);
    if (predicate == CmpInst::ICMP_UGT || predicate == CmpInst::ICMP_SGT)
      std::swap(inputs[0], inputs[1]);
    IntOp comparison = predicate == CmpInst::ICMP_EQ  ? IntOp::Eq
                       : CmpInst::isSigned(predicate) ? IntOp::SLess
                                                      : IntOp::ULess;
    return tables.apply(
        IntOp::Add, tables.apply(comparison, inputs[0], inputs[1], inputWidth),
        {isNegated}, 1);
  }
  default:
    return std::nullopt;
  }
}

/// Returns the address of the element of `memref` at the 64-bit `indices`.
std::optional<ThreadOffsets>
ValueGraph::getElementAddress(Value memref,
                              ArrayRef<std::optional<ThreadOffsets>> indices) {
  std::optional<ThreadOffsets> address = getTable(memref);
  auto type = dyn_cast<MemRefType>(memref.getType());
  SmallVector<int64_t> strides;
  int64_t offset;
  if (!address || !type || failed(type.getStridesAndOffset(strides, offset)))
    return std::nullopt;
  uint64_t elementBytes = analysis.layout.getTypeSize(type.getElementType());
  for (auto [index, stride] : llvm::zip_equal(indices, strides)) {
    if (!index || ShapedType::isDynamic(stride))
      return std::nullopt;
    ThreadOffsets byteOffset =
        tables.apply(IntOp::Mul, *index, {stride * elementBytes}, 64);
    address = tables.apply(IntOp::Add, *address, byteOffset, 64);
  }
  return address;
}

/// The table of a memref is the address of its first element.
std::optional<ThreadOffsets> ValueGraph::evaluateAddress(Operation *op) {
  Value result = op->getResult(0);
  if (std::optional<unsigned> buffer = analysis.findBuffer(result))
    return ThreadOffsets{BufferAddress{*buffer, 0}.encode()};
  if (auto subview = dyn_cast<memref::SubViewOp>(op)) {
    SmallVector<std::optional<ThreadOffsets>> offsets;
    for (OpFoldResult offset : subview.getMixedOffsets()) {
      std::optional<int64_t> constant = getConstantIntValue(offset);
      offsets.push_back(constant ? ThreadOffsets{uint64_t(*constant)}
                                 : getSignedTable(cast<Value>(offset)));
    }
    return getElementAddress(subview.getSource(), offsets);
  }
  if (auto gep = dyn_cast<LLVM::GEPOp>(op)) {
    std::optional<ThreadOffsets> address = getTable(gep.getBase());
    auto offset = address ? getByteOffset(gep, analysis.layout) : std::nullopt;
    if (!offset)
      return std::nullopt;
    address->constant += offset->constant;
    for (auto [index, byteCount] : offset->terms) {
      std::optional<ThreadOffsets> table = getSignedTable(index);
      if (!table)
        return std::nullopt;
      table = tables.apply(IntOp::Mul, *table, {uint64_t(byteCount)}, 64);
      address = tables.apply(IntOp::Add, *address, *table, 64);
    }
    return address;
  }
  if (isa<LLVM::AddrSpaceCastOp, memref::AssumeAlignmentOp, memref::CastOp,
          memref::CollapseShapeOp, memref::ExpandShapeOp, memref::TransposeOp>(
          op))
    return getTable(op->getOperand(0));
  return std::nullopt;
}

std::optional<ThreadOffsets> ValueGraph::getAccessAddress(Operation *op) {
  Value base = getPlainAccessBase(op);
  if (!base || !getTable(base))
    return std::nullopt;
  if (isa<LLVM::LLVMPointerType>(base.getType()))
    return getTable(base);
  // The indices follow the memref, which follows the value of a store.
  ValueRange operands = op->getOperands().drop_front(2 - op->getNumResults());
  SmallVector<std::optional<ThreadOffsets>> indices;
  if (auto mapAttr = op->getAttrOfType<AffineMapAttr>("map")) {
    AffineMap map = mapAttr.getValue();
    for (AffineExpr expr : map.getResults())
      indices.push_back(evaluate(expr, map.getNumDims(), operands));
  } else {
    for (Value index : operands)
      indices.push_back(getSignedTable(index));
  }
  return getElementAddress(base, indices);
}

} // namespace mlir::gpusafe::workgroup
