//===- VariableAccesses.cpp - The uses of a variable ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Memory/VariableAccesses.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;

static constexpr int64_t unboundedEnd = INT64_MAX;

namespace {
/// An address within a variable.
struct DerivedAddress {
  Value address;
  int64_t offset = 0;
  SmallVector<Value, 1> indices = {};
  /// The byte range of the enclosing array. C does not let an index leave it.
  int64_t start = 0, end = unboundedEnd;
};
} // namespace

/// Returns the result of `gep`, whose base is `derived`.
static DerivedAddress applyGEP(DerivedAddress derived, LLVM::GEPOp gep,
                               const DataLayout &layout) {
  derived.address = gep;
  auto array = dyn_cast<LLVM::LLVMArrayType>(gep.getElemType());
  if (array && isSized(array) && array.getNumElements() > 0 &&
      derived.indices.empty() && gep.getIndices().size() > 1 &&
      bitEnumContainsAll(gep.getNoWrapFlags(),
                         LLVM::GEPNoWrapFlags::inbounds)) {
    auto first = dyn_cast<IntegerAttr>(gep.getIndices()[0]);
    if (first && first.getValue().isZero()) {
      derived.start = derived.offset;
      derived.end =
          derived.offset + layout.getTypeSize(array).getKnownMinValue();
    }
  }
  if (std::optional<int64_t> offset = getConstantOffset(gep, layout))
    derived.offset += *offset;
  else
    llvm::append_range(derived.indices, gep.getDynamicIndices());
  return derived;
}

/// Returns the access of `op` to the element of a memref at `indices`.
static std::optional<VariableAccess> getElementAccess(Operation *op,
                                                      VariableAccess::Kind kind,
                                                      MemRefType type,
                                                      ValueRange indices) {
  int64_t linearIndex = 0;
  for (auto [index, size] : llvm::zip(indices, type.getShape())) {
    std::optional<APInt> constant = getIntConstant(index);
    if (!constant || !type.hasStaticShape() || !type.getLayout().isIdentity() ||
        constant->uge(size))
      return VariableAccess{op, kind, 0, unboundedEnd, indices};
    linearIndex = linearIndex * size + constant->getZExtValue();
  }
  return VariableAccess{op, kind, linearIndex, linearIndex + 1, {}};
}

/// Returns the access that `use` of `derived` makes, or nothing if it is not an
/// access of a known size.
static std::optional<VariableAccess>
getVariableAccess(OpOperand &use, const DerivedAddress &derived,
                  const DataLayout &layout) {
  Operation *op = use.getOwner();
  unsigned operandNumber = use.getOperandNumber();
  auto makeAccess =
      [&](VariableAccess::Kind kind,
          std::optional<uint64_t> size) -> std::optional<VariableAccess> {
    if (!size || *size > INT32_MAX)
      return std::nullopt;
    if (!derived.indices.empty())
      return VariableAccess{op, kind, derived.start, derived.end,
                            derived.indices};
    return VariableAccess{
        op, kind, derived.offset, derived.offset + int64_t(*size), {}};
  };
  auto getLength = [&]() -> std::optional<uint64_t> {
    std::optional<APInt> bytes = getIntConstant(op->getOperand(2));
    return bytes ? bytes->tryZExtValue() : std::nullopt;
  };
  if (isa<LLVM::LoadOp, LLVM::StoreOp>(op) &&
      !isSized((op->getNumResults() ? op->getResult(0) : op->getOperand(0))
                   .getType()))
    return std::nullopt;
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return makeAccess(VariableAccess::Read,
                      layout.getTypeSize(load.getType()).getKnownMinValue());
  if (isa<LLVM::StoreOp>(op) && operandNumber == 1)
    return makeAccess(
        VariableAccess::Write,
        layout.getTypeSize(op->getOperand(0).getType()).getKnownMinValue());
  if (isa<LLVM::MemcpyOp, LLVM::MemmoveOp>(op))
    return makeAccess(operandNumber ? VariableAccess::CopyFrom
                                    : VariableAccess::CopyTo,
                      getLength());
  if (isa<LLVM::MemsetOp>(op))
    return makeAccess(VariableAccess::Fill, getLength());
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return getElementAccess(op, VariableAccess::Read, load.getMemRefType(),
                            load.getIndices());
  if (auto store = dyn_cast<memref::StoreOp>(op); store && operandNumber == 1)
    return getElementAccess(op, VariableAccess::Write, store.getMemRefType(),
                            store.getIndices());
  return std::nullopt;
}

std::optional<VariableUses>
gpusafe::collectVariableUses(Value address, const DataLayout &layout) {
  VariableUses uses;
  SmallVector<DerivedAddress> worklist = {{address}};
  while (!worklist.empty()) {
    DerivedAddress derived = worklist.pop_back_val();
    for (OpOperand &use : derived.address.getUses()) {
      Operation *op = use.getOwner();
      if (op->getParentRegion() != address.getParentRegion())
        return std::nullopt;
      if (auto gep = dyn_cast<LLVM::GEPOp>(op)) {
        worklist.push_back(applyGEP(derived, gep, layout));
      } else if (isa<LLVM::AddrSpaceCastOp, LLVM::BitcastOp>(op)) {
        worklist.push_back(derived);
        worklist.back().address = op->getResult(0);
      } else if (std::optional<VariableAccess> access =
                     getVariableAccess(use, derived, layout)) {
        uses.accesses.push_back(std::move(*access));
        continue;
      } else if (!isa<LLVM::DbgDeclareOp, LLVM::DbgValueOp, LLVM::LifetimeEndOp,
                      LLVM::LifetimeStartOp>(op)) {
        return std::nullopt;
      }
      uses.auxiliaryOps.push_back(op);
    }
  }
  return uses;
}
