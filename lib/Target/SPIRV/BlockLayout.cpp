//===- BlockLayout.cpp - Vulkan's rules for offsets and strides -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Follows "Offset and Stride Assignment" in the Vulkan specification, without
// the features scalarBlockLayout and uniformBufferStandardLayout.
//
//   <{ float, <3 x float> }>          valid: the vector ends at byte 16
//   <{ float, float, <3 x float> }>   invalid: the vector straddles byte 16

#include "BlockLayout.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/Sequence.h"

using namespace llvm;
using namespace gpusafe_spirv;

namespace {
class BlockLayoutChecker {
public:
  BlockLayoutChecker(const DataLayout &layout, bool isUniform)
      : layout(layout), minAggregateAlignment(isUniform ? 16 : 1) {}

  /// Returns whether a member of `type` is valid at `offset`.
  bool isValidAt(Type *type, uint64_t offset) const {
    if (type->isAggregateType() && offset % getBaseAlignment(type))
      return false;
    if (auto *array = dyn_cast<ArrayType>(type))
      return isValidArrayAt(array, offset);
    if (auto *structure = dyn_cast<StructType>(type))
      return isValidStructAt(structure, offset);
    if (!isNativeType(type) || type->isIntOrIntVectorTy(1))
      return false;
    uint64_t size = layout.getTypeStoreSize(type);
    return offset % (type->getScalarSizeInBits() / 8) == 0 &&
           offset % 16 + std::min<uint64_t>(size, 16) <= 16;
  }

private:
  uint64_t getBaseAlignment(Type *type) const {
    if (!type->isAggregateType())
      return PowerOf2Ceil(std::max<uint64_t>(layout.getTypeStoreSize(type), 1));
    uint64_t alignment = minAggregateAlignment;
    for (Type *member : type->subtypes())
      alignment = std::max(alignment, getBaseAlignment(member));
    return alignment;
  }

  bool isValidArrayAt(ArrayType *array, uint64_t offset) const {
    Type *element = array->getElementType();
    uint64_t stride = layout.getTypeAllocSize(element);
    if (!stride || stride % getBaseAlignment(array) ||
        stride != backEndLayout.getTypeSizeInBits(element) / 8)
      return false;
    // The rules depend only on the offset modulo 16.
    uint64_t period = 16 / MinAlign(stride, 16);
    return all_of(seq(period), [&](uint64_t index) {
      return isValidAt(element, offset + index * stride);
    });
  }

  bool isValidStructAt(StructType *structure, uint64_t offset) const {
    ArrayRef<TypeSize> offsets =
        layout.getStructLayout(structure)->getMemberOffsets();
    if (offsets != backEndLayout.getStructLayout(structure)->getMemberOffsets())
      return false;
    uint64_t nextValidOffset = 0;
    for (auto [member, memberOffset] : zip(structure->elements(), offsets)) {
      if (memberOffset < nextValidOffset ||
          !isValidAt(member, offset + memberOffset))
        return false;
      nextValidOffset = memberOffset + layout.getTypeStoreSize(member);
      if (member->isAggregateType())
        nextValidOffset = alignTo(nextValidOffset, getBaseAlignment(member));
    }
    return true;
  }

  const DataLayout &layout;
  // WORKAROUND(spirv-block-layout, unreported): The back end computes offsets
  // and strides with the default data layout, not the module's.
  DataLayout backEndLayout;
  uint64_t minAggregateAlignment;
};
} // namespace

static bool hasOnlyNativeMembers(Type *type) {
  if (type->isArrayTy() && !type->getArrayNumElements())
    return false;
  return type->isAggregateType()
             ? all_of(type->subtypes(), hasOnlyNativeMembers)
             : isNativeType(type);
}

bool gpusafe_spirv::isValidVariableType(Type *type, unsigned addressSpace,
                                        const DataLayout &layout) {
  if (!is_contained({StorageBufferSpace, UniformSpace, PushConstantSpace},
                    addressSpace))
    return hasOnlyNativeMembers(type);
  if (addressSpace == PushConstantSpace && !type->isStructTy())
    return false;
  return BlockLayoutChecker(layout, addressSpace == UniformSpace)
      .isValidAt(type, 0);
}
