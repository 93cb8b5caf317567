//===- ArrayArguments.cpp - Binds arrays to parameters --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Checks an array against the type of its parameter, and allocates its memory
// object. For example, float32[2, 3] binds to `memref<?x3xf32>` as a descriptor
// with the sizes (2, 3) and the strides (3, 1).

#include "ArgumentBinder.h"
#include "Async/TensorMap.h"
#include "Decode/Elementwise.h"
#include "Decode/MemRefValue.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns whether array elements of type `actual` can represent `expected`,
/// whose size is `bytes`. Signedness is ignored, because MLIR's integers are
/// signless. A float type that NumPy lacks accepts raw bytes or integers.
static bool isCompatibleElementType(ElementType actual, Type expected,
                                    uint64_t bytes) {
  if (actual.bytes != bytes)
    return false;
  if (actual.kind == ElementType::Complex)
    return isa<ComplexType>(expected);
  if (isa<ComplexType>(expected))
    return actual.kind == ElementType::Raw;
  if (expected.isF16() || expected.isF32() || expected.isF64())
    return actual.kind == ElementType::Float;
  return actual.kind != ElementType::Float;
}

LogicalResult ArgumentBinder::bindValue(const Parameter &parameter,
                                        const Array &array) {
  Type type = getElementTypeOrSelf(parameter.value.getType());
  if (parameter.registers.empty())
    return success();
  bool hasScalarElements = type.isIntOrIndexOrFloat() && !isWideInteger(type);
  uint64_t expectedBytes = parameter.size;
  if (hasScalarElements)
    expectedBytes =
        parameter.offsets.back() + parameter.registers.back().type.getBytes();
  if ((array.data.size() != expectedBytes &&
       array.data.size() != parameter.size) ||
      (hasScalarElements &&
       !isCompatibleElementType(array.type, type,
                                parameter.registers[0].type.getBytes())))
    return parameter.registers.size() == 1
               ? emitArgumentError() << "; expected a number"
               : emitArgumentError()
                     << ", which has " << expectedBytes << " bytes";
  for (auto [reg, offset] :
       llvm::zip_equal(parameter.registers, parameter.offsets)) {
    uint64_t bits = 0;
    std::memcpy(&bits, &array.data[offset], reg.type.getBytes());
    bindRegister(reg, {bits & reg.type.getMask()});
  }
  return success();
}

void ArgumentBinder::bindObject(ArrayRef<Reg> addresses, Array &array,
                                MemorySpace space) {
  if (space != MemorySpace::Global) {
    bound.localObjects.push_back(
        {Regs(addresses), getObjectName(), space, array.data.size()});
    if (space == MemorySpace::Private)
      bound.localObjects.back().initialBytes = array.data;
    return;
  }
  TaggedValue address = memory.allocate(getObjectName(), space,
                                        array.data.size(), array.data.data());
  for (Reg reg : addresses)
    bindRegister(reg, address);
}

/// Returns the address and the contents of a constant object with `bytes`.
std::pair<TaggedValue, uint8_t *>
ArgumentBinder::allocateCopy(ArrayRef<uint8_t> bytes) {
  TaggedValue address =
      memory.allocate(getObjectName(), MemorySpace::Constant, bytes.size());
  uint8_t *data = memory.getObject(address.provenance).data;
  llvm::copy(bytes, data);
  return {address, data};
}

/// Allocates a table that is indexed by the first `rank` axes of `array`. Each
/// row is a separate object, so that an access past its end is detected.
TaggedValue ArgumentBinder::allocateTable(Array &array, size_t rank,
                                          bool hasMemRefs) {
  ArrayRef<int64_t> shape(array.shape), inner = shape.drop_front(rank);
  uint64_t rows = llvm::product_of(shape.take_front(rank), uint64_t(1));
  uint64_t rowBytes = rows ? array.data.size() / rows : 0;
  std::string name = getObjectName();
  std::vector<uint64_t> words;
  for (uint64_t row = 0; row < rows; ++row) {
    uint64_t address =
        memory
            .allocate("row " + std::to_string(row) + " of " + name,
                      MemorySpace::Global, rowBytes,
                      array.data.data() + row * rowBytes)
            .bits;
    words.push_back(address);
    if (!hasMemRefs)
      continue;
    words.insert(words.end(), {address, 0});
    llvm::append_range(words, inner);
    for (size_t axis = 0; axis < inner.size(); ++axis)
      words.push_back(
          llvm::product_of(inner.drop_front(axis + 1), uint64_t(1)));
  }
  TaggedValue table =
      memory.allocate(name, MemorySpace::Global, 8 * words.size());
  llvm::copy(
      ArrayRef(reinterpret_cast<uint8_t *>(words.data()), 8 * words.size()),
      memory.getObject(table.provenance).data);
  return table;
}

LogicalResult ArgumentBinder::bindTensorMap(const Parameter &parameter,
                                            Array &array) {
  TaggedValue tensor = memory.allocate(getObjectName(), MemorySpace::Global,
                                       array.data.size(), array.data.data());
  llvm::Expected<Array> map =
      encodeTensorMapArgument(array, *array.tensorMap, tensor.bits);
  if (!map)
    return emitArgumentError() << ": " << llvm::toString(map.takeError());
  bool isAddress =
      isPointerParameter(parameter)
          ? !parameter.size || parameter.size == map->data.size()
          : acceptsAddress(parameter) ||
                isa<nvgpu::TensorMapDescriptorType>(parameter.value.getType());
  if (!isAddress && parameter.size == map->data.size() &&
      !isPointerParameter(parameter))
    return bindValue(parameter, *map);
  if (!isAddress)
    return emitArgumentError() << ", which cannot hold a tensor map";
  bindRegister(parameter.registers.front(), allocateCopy(map->data).first);
  return success();
}

LogicalResult ArgumentBinder::bindPointer(const Parameter &parameter) {
  auto *array = std::get_if<Array>(&arguments[argumentIndex]);
  const auto *bytes = std::get_if<int64_t>(&arguments[argumentIndex]);
  Reg address = parameter.registers.front();
  if (parameter.size && isPointerParameter(parameter))
    return bindPointee(parameter);
  if (array && array->isTable)
    bindRegister(address, allocateTable(*array, !array->shape.empty(),
                                        /*hasMemRefs=*/false));
  else if (array)
    bindObject(address, *array, parameter.space);
  else if (bytes && parameter.space == MemorySpace::Workgroup &&
           uint64_t(*bytes) <= maxWorkgroupBytes)
    // An OpenCL host passes only the size of a `local` argument.
    bound.localObjects.push_back(
        {{address}, getObjectName(), MemorySpace::Workgroup, uint64_t(*bytes)});
  else if (!bytes || *bytes)
    return emitArgumentError()
           << "; expected an array, or 0 for a null pointer";
  else
    bindRegister(address, {});
  // The second register of a buffer resource holds its size.
  if (array && parameter.registers.size() > 1)
    bindRegister(parameter.registers[1], {uint32_t(array->data.size())});
  return success();
}

/// Binds `array` to the memref descriptor `regs`. Axes of `array` beyond the
/// descriptor's rank index within an element.
void ArgumentBinder::bindDescriptor(ArrayRef<Reg> regs, Array &array,
                                    MemorySpace space) {
  MemRefRegisters view(regs);
  if (array.isTable) {
    TaggedValue table =
        allocateTable(array, view.sizes.size(), /*hasMemRefs=*/true);
    bindRegister(regs[0], table);
    bindRegister(view.base, table);
  } else {
    bindObject(regs.take_front(2), array, space);
  }
  bindRegister(view.offset, {});
  uint64_t stride = 1;
  for (size_t i = view.sizes.size(); i--; stride *= array.shape[i]) {
    bindRegister(view.sizes[i], {uint64_t(array.shape[i])});
    bindRegister(view.strides[i], {stride});
  }
}

LogicalResult ArgumentBinder::bindMemRef(const Parameter &parameter,
                                         MemRefType type, ArrayRef<Reg> regs,
                                         Array &array) {
  TypeLayoutCache layouts(program.kernel);
  Type element = getElementTypeOrSelf(type.getElementType());
  auto row = dyn_cast<MemRefType>(type.getElementType());
  if ((!element.isIntOrIndexOrFloat() && !isa<ComplexType>(element)) ||
      (row && (!row.getLayout().isIdentity() || isWideInteger(element))))
    return emitArgumentError() << ", whose elements an array cannot represent";
  if (array.isTable && !row)
    return emitArgumentError() << ", which is not a table of memrefs";
  array.isTable = static_cast<bool>(row);
  uint64_t size = layouts.get(element)->size;
  SmallVector<int64_t> shape(type.getShape());
  if (row)
    llvm::append_range(shape, row.getShape());
  if (auto vector = dyn_cast<VectorType>(type.getElementType());
      vector && vector.getRank()) {
    llvm::append_range(shape, vector.getShape());
    shape.back() = llvm::PowerOf2Ceil(shape.back());
  }
  // NumPy has no integers of over 64 bits, so the last axis holds their words.
  if (isWideInteger(element) && array.type.bytes <= size) {
    shape.push_back(size / array.type.bytes);
    size = array.type.bytes;
  }
  if (!isCompatibleElementType(array.type, element, size))
    return emitArgumentError() << ": the element types differ";
  if (shape.size() != array.shape.size() ||
      failed(verifyCompatibleShape(shape, array.shape))) {
    InFlightDiagnostic error = emitArgumentError() << "; expected the shape [";
    llvm::interleave(
        shape,
        [&](int64_t n) {
          if (ShapedType::isDynamic(n))
            error << "?";
          else
            error << n;
        },
        [&] { error << ", "; });
    return error << "]";
  }

  bindDescriptor(regs, array, parameter.space);
  auto [strides, offset] = type.getStridesAndOffset();
  bool hasMatchingLayout = ShapedType::isDynamic(offset) || !offset;
  ArrayRef<int64_t> sizes = ArrayRef(array.shape).take_front(strides.size());
  for (auto [i, stride] : llvm::enumerate(strides))
    hasMatchingLayout &=
        ShapedType::isDynamic(stride) || sizes[i] < 2 || array.data.empty() ||
        stride == llvm::product_of(sizes.drop_front(i + 1), int64_t(1));
  if (!hasMatchingLayout)
    return emitArgumentError()
           << ", whose layout is not row-major with offset 0";
  return success();
}

LogicalResult ArgumentBinder::bindUnrankedMemRef(const Parameter &parameter,
                                                 Array &array) {
  size_t rank = array.shape.size();
  if (rank > maxDynamicRank)
    return emitArgumentError() << ", whose rank is at most " << maxDynamicRank;
  bindRegister(parameter.registers.front(), {rank});
  MemRefRegisters view(ArrayRef(parameter.registers).drop_front());
  view.sizes.truncate(rank);
  view.strides.truncate(rank);
  Regs regs = view.flatten();
  regs.front() = parameter.registers[1];
  auto type = MemRefType::get(
      array.shape,
      cast<BaseMemRefType>(parameter.value.getType()).getElementType());
  return bindMemRef(parameter, type, regs, array);
}
