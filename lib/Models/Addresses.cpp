//===- Addresses.cpp - Casts and offsets ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::isSized(Type type) {
  llvm::SmallSetVector<Type, 8> types;
  types.insert(type);
  for (size_t i = 0; i < types.size(); ++i) {
    if (auto structType = dyn_cast<LLVM::LLVMStructType>(types[i]))
      types.insert_range(structType.getBody());
    else if (auto array = dyn_cast<LLVM::LLVMArrayType>(types[i]))
      types.insert(array.getElementType());
    else if (!isa<IntegerType, FloatType, LLVM::LLVMPointerType, VectorType>(
                 types[i]))
      return false;
  }
  return true;
}

/// Returns the distance in bytes between two elements of an array of `type`.
static uint64_t getAllocSize(Type type, const DataLayout &layout) {
  return llvm::alignTo(layout.getTypeSize(type).getKnownMinValue(),
                       layout.getTypeABIAlignment(type));
}

std::pair<int64_t, Type>
gpusafe::getMemberOffsetAndType(Type type, int64_t index,
                                const DataLayout &layout) {
  auto structType = dyn_cast<LLVM::LLVMStructType>(type);
  if (!structType) {
    auto array = dyn_cast<LLVM::LLVMArrayType>(type);
    Type element = array ? array.getElementType() : getElementTypeOrSelf(type);
    return {index * getAllocSize(element, layout), element};
  }
  uint64_t start = 0, end = 0;
  for (Type field : structType.getBody().take_front(index + 1)) {
    start = structType.isPacked()
                ? end
                : llvm::alignTo(end, layout.getTypeABIAlignment(field));
    end = start + getAllocSize(field, layout);
  }
  return {start, structType.getBody()[index]};
}

std::optional<int64_t> gpusafe::getConstantOffset(LLVM::GEPOp op,
                                                  const DataLayout &layout) {
  if (!isSized(op.getElemType()))
    return std::nullopt;
  uint64_t offset = 0;
  // The first index steps over whole elements, as an index into an array does.
  Type type;
  for (auto index : op.getIndices()) {
    auto value = dyn_cast<Value>(index);
    std::optional<APInt> constant =
        value ? getIntConstant(value) : cast<IntegerAttr>(index).getValue();
    if (!constant || constant->getSignificantBits() > 32)
      return std::nullopt;
    int64_t indexValue = constant->getSExtValue();
    if (!type) {
      type = op.getElemType();
      offset += indexValue * getAllocSize(type, layout);
      continue;
    }
    auto [memberOffset, memberType] =
        getMemberOffsetAndType(type, indexValue, layout);
    offset += memberOffset;
    type = memberType;
  }
  return offset;
}

Value gpusafe::lookThroughAggregates(Value value) {
  constexpr unsigned maxSteps = 64;
  auto extract = value.getDefiningOp<LLVM::ExtractValueOp>();
  Value aggregate = extract ? extract.getContainer() : nullptr;
  for (unsigned step = 0; extract && step < maxSteps; ++step) {
    auto insert = aggregate.getDefiningOp<LLVM::InsertValueOp>();
    if (insert && insert.getPosition() == extract.getPosition()) {
      value = insert.getValue();
      extract = value.getDefiningOp<LLVM::ExtractValueOp>();
      aggregate = extract ? extract.getContainer() : nullptr;
    } else if (insert &&
               insert.getPosition().front() != extract.getPosition().front()) {
      aggregate = insert.getContainer();
    } else {
      break;
    }
  }
  return value;
}

Value gpusafe::stripBitcasts(Value value) {
  // Unreachable code may contain a cycle of casts.
  constexpr unsigned maxSteps = 8;
  for (unsigned step = 0; step < maxSteps; ++step) {
    Operation *op = value.getDefiningOp();
    auto wrapper = dyn_cast_if_present<ConvergentOp>(op);
    if (wrapper && wrapper.getOnlyOp())
      value = wrapper.getRegion().front().back().getOperand(
          cast<OpResult>(value).getResultNumber());
    else if (isa_and_present<arith::BitcastOp, LLVM::BitcastOp, LLVM::FreezeOp>(
                 op))
      value = op->getOperand(0);
    else
      break;
  }
  return value;
}

Value gpusafe::stripCasts(Value value) {
  constexpr unsigned maxSteps = 8;
  for (unsigned step = 0; step < maxSteps; ++step) {
    value = stripBitcasts(value);
    ScalarOp scalarOp = ScalarOp::match(value);
    if (scalarOp.opcode != Opcode::CastSigned &&
        scalarOp.opcode != Opcode::CastUnsigned)
      break;
    value = scalarOp.operands[0];
  }
  return value;
}
