//===- TypeLayout.cpp - Register and memory layout of types ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "TypeLayout.h"
#include "../Matrix/Matrix.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Target.h"
#include "MemRefValue.h"

#include "mlir/Dialect/Async/IR/AsyncTypes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static constexpr uint64_t maxScalars = 1 << 12;

void TypeLayout::writeScalar(size_t index, uint64_t bits,
                             uint8_t *bytes) const {
  uint64_t position = 8 * offsets[index];
  const PackedRow *next = llvm::partition_point(packedRows, [&](PackedRow row) {
    return row.first + row.count <= index;
  });
  if (next != packedRows.end())
    for (size_t earlier = next->first; earlier < index; ++earlier)
      position += scalars[earlier].bits;
  for (unsigned bit = 0; bit < scalars[index].bits; ++bit, ++position)
    bytes[position / 8] |= (bits >> bit & 1) << position % 8;
}

TypeLayout TypeLayout::getUnpacked() const {
  if (packedRows.empty())
    return *this;
  TypeLayout unpacked;
  unpacked.scalars = scalars;
  for (ScalarType scalar : scalars) {
    unpacked.offsets.push_back(unpacked.size);
    unpacked.size += llvm::PowerOf2Ceil(scalar.getBytes());
  }
  return unpacked;
}

/// Returns whether `kernel`, which has no target triple, is NVIDIA's code.
static bool usesNVIDIAOps(Operation *kernel) {
  auto isNVIDIAOp = [](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    return dialect == "nvvm" || dialect == "nvgpu" || op->hasAttr("nvvm.kernel")
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return kernel->walk<WalkOrder::PreOrder>(isNVIDIAOp).wasInterrupted();
}

TypeLayoutCache::TypeLayoutCache(Operation *kernel) {
  bool hasShortClusterPointers = false;
  for (Operation *op = kernel; op; op = op->getParentOp()) {
    auto triple = op->getAttrOfType<StringAttr>("llvm.target_triple");
    auto layout = op->getAttrOfType<StringAttr>("llvm.data_layout");
    hasShortPointers |= (triple && triple.strref().starts_with("amdgcn")) ||
                        (layout && layout.strref().contains("p3:32"));
    hasShortClusterPointers |= layout && layout.strref().contains("p7:32");
  }
  // The address space of AMD's fat pointers is NVIDIA's `shared::cluster`.
  MLIRContext *context = kernel->getContext();
  llvm::Triple triple = getDeclaredTriple(kernel);
  if (context->getLoadedDialect<LLVM::LLVMDialect>() &&
      (triple.isGPU() ? triple.isNVPTX() : usesNVIDIAOps(kernel)))
    cache[LLVM::LLVMPointerType::get(context, fatPointerSpace)] =
        std::make_unique<TypeLayout>(TypeLayout::forScalar(
            hasShortClusterPointers ? ScalarType{ScalarType::Pointer, 32}
                                    : pointer));
}

const TypeLayout *TypeLayoutCache::get(Type type) {
  if (auto entry = cache.find(type); entry != cache.end())
    return entry->second.get();
  std::unique_ptr<TypeLayout> layout = computeLayout(type);
  const TypeLayout *result = layout.get();
  cache[type] = std::move(layout);
  return result;
}

/// Appends `count` copies of `part` to `aggregate`, `stride` bytes apart.
static void appendCopies(TypeLayout &aggregate, const TypeLayout &part,
                         uint64_t count, uint64_t stride) {
  aggregate.fitsRegisters &=
      part.fitsRegisters && count <= maxScalars &&
      aggregate.scalars.size() + count * part.scalars.size() <= maxScalars;
  if (!aggregate.fitsRegisters) {
    aggregate.scalars.clear();
    aggregate.offsets.clear();
    aggregate.packedRows.clear();
  }
  for (uint64_t i = 0; aggregate.fitsRegisters && i < count; ++i) {
    for (TypeLayout::PackedRow row : part.packedRows)
      aggregate.packedRows.push_back(
          {aggregate.scalars.size() + row.first, row.count});
    aggregate.scalars.append(part.scalars);
    for (uint64_t offset : part.offsets)
      aggregate.offsets.push_back(aggregate.size + i * stride + offset);
  }
  aggregate.size = llvm::SaturatingMultiplyAdd(count, stride, aggregate.size);
}

std::unique_ptr<TypeLayout> TypeLayoutCache::computeLayout(Type type) {
  auto layout = std::make_unique<TypeLayout>();
  auto addScalar = [&](ScalarType scalar) {
    layout->scalars.push_back(scalar);
    layout->offsets.push_back(layout->size);
    layout->size += scalar.getBytes();
  };
  auto alignToSize = [&] {
    layout->alignment = llvm::PowerOf2Ceil(std::max<uint64_t>(layout->size, 1));
    layout->size = layout->alignment;
    return std::move(layout);
  };

  if (type.isIntOrIndex()) {
    int bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    if (!bits || bits > 1024)
      return nullptr;
    for (; bits > 0; bits -= 64)
      addScalar(ScalarType::getInteger(std::min(bits, 64)));
    return alignToSize();
  }
  if (auto real = dyn_cast<FloatType>(type)) {
    if (real.getWidth() > 64)
      return nullptr;
    addScalar(ScalarType::getFloat(real.getFloatSemantics()));
    return alignToSize();
  }
  if (auto complex = dyn_cast<ComplexType>(type)) {
    const TypeLayout *part = get(complex.getElementType());
    if (!part)
      return nullptr;
    layout->alignment = part->alignment;
    appendCopies(*layout, *part, 2, part->size);
    return layout;
  }
  if (auto address = dyn_cast<LLVM::LLVMPointerType>(type)) {
    unsigned space = address.getAddressSpace();
    bool isShort = hasShortPointers && llvm::is_contained({2, 3, 5, 6}, space);
    addScalar(isShort ? ScalarType{ScalarType::Pointer, 32} : pointer);
    // A buffer resource also has a size and flags; a fat pointer adds an
    // offset.
    if (space == descriptorSpace || space == fatPointerSpace)
      for (unsigned i = 0; i < (space == descriptorSpace ? 2 : 3); ++i)
        addScalar(i32);
    return alignToSize();
  }
  if (auto memref = dyn_cast<MemRefType>(type)) {
    if (!memref.isStrided() || !get(memref.getElementType()))
      return nullptr;
    for (int64_t i = 0; i < 3 + 2 * memref.getRank(); ++i)
      addScalar(i < 2 ? pointer : i64);
    layout->alignment = 8;
    return layout;
  }
  if (auto memref = dyn_cast<UnrankedMemRefType>(type)) {
    if (!get(memref.getElementType()))
      return nullptr;
    for (unsigned i = 0; i < 4 + 2 * maxDynamicRank; ++i)
      addScalar(i == 1 || i == 2 ? pointer : i64);
    layout->alignment = 8;
    return layout;
  }
  if (isa<gpu::AsyncTokenType, gpu::SparseDnTensorHandleType,
          gpu::SparseSpMatHandleType, gpu::SparseSpGEMMOpHandleType,
          async::TokenType, async::GroupType, nvgpu::DeviceAsyncTokenType,
          nvgpu::MBarrierTokenType>(type)) {
    addScalar(i64);
    return alignToSize();
  }
  if (isa<nvgpu::MBarrierGroupType, nvgpu::TensorMapDescriptorType>(type)) {
    addScalar(pointer);
    return alignToSize();
  }
  if (std::optional<SmallVector<ScalarType>> scalars =
          getMatrixTypeScalars(type)) {
    llvm::for_each(*scalars, addScalar);
    layout->alignment = 8;
    layout->size = llvm::alignTo(layout->size, layout->alignment);
    return layout;
  }
  // The host executes an asynchronous region at once, so its value is ready.
  if (auto future = dyn_cast<async::ValueType>(type))
    return computeLayout(future.getValueType());
  if (auto vector = dyn_cast<VectorType>(type)) {
    const TypeLayout *element = get(vector.getElementType());
    if (!element || vector.isScalable())
      return nullptr;
    // As in the LLVM lowering, a vector is an array of rows, each padded to a
    // power of two.
    int64_t length = vector.getRank() ? vector.getShape().back() : 1;
    TypeLayout row;
    appendCopies(row, *element, length, element->size);
    Type elementType = vector.getElementType();
    if (elementType.isIntOrFloat() &&
        elementType.getIntOrFloatBitWidth() != 8 * element->size) {
      row.size =
          llvm::divideCeil(length * elementType.getIntOrFloatBitWidth(), 8);
      llvm::fill(row.offsets, 0);
      row.packedRows.push_back({0, row.scalars.size()});
    }
    layout->alignment = llvm::PowerOf2Ceil(row.size);
    appendCopies(*layout, row, vector.getNumElements() / length,
                 layout->alignment);
    return layout;
  }
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type)) {
    const TypeLayout *element = get(array.getElementType());
    if (!element)
      return nullptr;
    layout->alignment = element->alignment;
    appendCopies(*layout, *element, array.getNumElements(), element->size);
    return layout;
  }
  // The LLVM IR importer gives inline assembly without outputs a void result.
  if (isa<LLVM::LLVMVoidType>(type))
    return layout;
  auto structType = dyn_cast<LLVM::LLVMStructType>(type);
  if (!structType || structType.isOpaque())
    return nullptr;
  for (Type memberType : structType.getBody()) {
    const TypeLayout *member = get(memberType);
    if (!member)
      return nullptr;
    uint64_t alignment = structType.isPacked() ? 1 : member->alignment;
    layout->alignment = std::max(layout->alignment, alignment);
    layout->size = llvm::alignTo(layout->size, alignment);
    layout->memberOffsets.push_back(layout->size);
    appendCopies(*layout, *member, 1, member->size);
  }
  layout->size = llvm::alignTo(layout->size, layout->alignment);
  return layout;
}

MemorySpace interpreter::getSpace(unsigned addressSpace) {
  return addressSpace == workgroupAddressSpace ? MemorySpace::Workgroup
         : addressSpace == 5                   ? MemorySpace::Private
                                               : MemorySpace::Global;
}

MemorySpace interpreter::getSpace(Type type) {
  if (auto address = dyn_cast<LLVM::LLVMPointerType>(type))
    return getSpace(address.getAddressSpace());
  auto memref = dyn_cast<BaseMemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto number = dyn_cast_if_present<IntegerAttr>(space))
    return getSpace(number.getValue().getLimitedValue());
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  if (!named || named.getValue() == gpu::AddressSpace::Global)
    return MemorySpace::Global;
  return named.getValue() == gpu::AddressSpace::Workgroup
             ? MemorySpace::Workgroup
             : MemorySpace::Private;
}
