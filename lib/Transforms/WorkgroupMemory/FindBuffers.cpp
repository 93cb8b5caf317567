//===- FindBuffers.cpp - The buffers in workgroup memory ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "KernelAnalysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe::workgroup {

bool Buffer::mayOverlap(const Buffer &other) const {
  auto endsBefore = [](const Buffer &lhs, const Buffer &rhs) {
    return lhs.byteCount &&
           lhs.offsetInAllocation + *lhs.byteCount <= rhs.offsetInAllocation;
  };
  return allocation == other.allocation && !endsBefore(*this, other) &&
         !endsBefore(other, *this);
}

/// Returns the key of `base` in `bufferIndices`.
static const void *getBufferKey(Value base) {
  if (auto addressOf = base.getDefiningOp<LLVM::AddressOfOp>())
    return addressOf.getGlobalNameAttr().getAsOpaquePointer();
  if (auto getGlobal = base.getDefiningOp<memref::GetGlobalOp>())
    return getGlobal.getNameAttr().getAsOpaquePointer();
  return base.getAsOpaquePointer();
}

std::optional<Buffer> KernelAnalysis::matchBuffer(Value base) {
  Buffer buffer = {base, std::nullopt, getBufferKey(base)};
  Operation *op = base.getDefiningOp();
  if (auto type = dyn_cast<MemRefType>(base.getType())) {
    if (!type.getLayout().isIdentity() ||
        !isa<IntegerType, IndexType, FloatType, VectorType>(
            type.getElementType()))
      return std::nullopt;
    if (type.hasStaticShape() && type.getNumElements() > 0)
      buffer.byteCount =
          type.getNumElements() * layout.getTypeSize(type.getElementType());
  }
  if (auto view = dyn_cast_if_present<memref::ViewOp>(op)) {
    std::optional<unsigned> source = findBuffer(view.getSource());
    std::optional<APInt> shift = getIntConstant(view.getByteShift());
    if (!source || !shift || !shift->isIntN(32))
      return std::nullopt;
    buffer.allocation = buffers[*source].allocation;
    buffer.offsetInAllocation =
        buffers[*source].offsetInAllocation + shift->getZExtValue();
    return buffer;
  }
  if (auto addressOf = dyn_cast_if_present<LLVM::AddressOfOp>(op)) {
    auto global = dyn_cast_if_present<LLVM::GlobalOp>(
        callGraph.lookupSymbol(op, addressOf.getGlobalNameAttr()));
    if (!global || !isSized(global.getType()))
      return std::nullopt;
    bool isDefinition = global.getValueOrNull() || global.getInitializerBlock();
    uint64_t byteCount = layout.getTypeSize(global.getType());
    if (byteCount &&
        (isDefinition || global.getLinkage() != LLVM::Linkage::External))
      buffer.byteCount = byteCount;
  } else if (isKernelArgument(base) ||
             isa_and_present<gpu::DynamicSharedMemoryOp>(op)) {
    buffer.byteCount = std::nullopt;
  } else if (op ? !isa<memref::GetGlobalOp>(op)
                : base.getParentBlock() != &context.getKernel().front()) {
    return std::nullopt;
  }
  if (!buffer.byteCount)
    buffer.allocation = nullptr;
  return buffer;
}

std::optional<unsigned> KernelAnalysis::findBuffer(Value base) {
  if (!isInWorkgroupMemory(base.getType()))
    return std::nullopt;
  const void *key = getBufferKey(base);
  if (auto entry = bufferIndices.find(key); entry != bufferIndices.end())
    return entry->second;
  std::optional<unsigned> index;
  if (std::optional<Buffer> buffer = matchBuffer(base)) {
    index = buffers.size();
    buffers.push_back(*buffer);
  }
  bufferIndices[key] = index;
  return index;
}

std::optional<unsigned>
KernelAnalysis::findBufferOf(const MemoryAccess &access) {
  constexpr unsigned maxSteps = 32;
  for (Value address :
       getViewChain(getPlainAccessBase(access.op), ViewKind::Any, maxSteps)) {
    if (std::optional<unsigned> buffer = findBuffer(address))
      return buffer;
    if (address.getDefiningOp<memref::ReinterpretCastOp>())
      break;
  }
  return std::nullopt;
}

} // namespace mlir::gpusafe::workgroup
