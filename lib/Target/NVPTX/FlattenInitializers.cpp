//===- FlattenInitializers.cpp - Initializers as bytes --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end's printer of initializers omits the padding after a vector, an
// irregular integer or a pointer, gives each lane of a packed vector a byte,
// and has no syntax for several scalar types. Such a variable becomes its
// bytes, and the addresses between them:
//
//   @g = global [2 x i24] [i24 1, i24 2]
//     =>  @g = global <{ [8 x i8] }> <{ c"\01\00\00\00\02\00\00\00" }>, align 4

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Module.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

/// The size of every address that the printer writes in an aggregate.
static constexpr uint64_t printedAddressSize = 8;

namespace {
/// The memory image of a constant.
class InitializerImage {
public:
  InitializerImage(const DataLayout &layout, uint64_t size)
      : layout(layout), bytes(size) {}

  /// Returns false if `constant` has an address that PTX cannot express.
  bool write(Constant *constant, uint64_t bitOffset);
  Constant *getPackedStruct(LLVMContext &context) const;

private:
  const DataLayout &layout;
  SmallVector<uint8_t> bytes;
  /// Each address with its byte offset, in ascending order.
  SmallVector<std::pair<uint64_t, Constant *>> addresses;
};
} // namespace

bool InitializerImage::write(Constant *constant, uint64_t bitOffset) {
  if (isa<ConstantExpr>(constant))
    constant = ConstantFoldConstant(constant, layout);
  if (isa<UndefValue>(constant) || constant->isNullValue())
    return true;
  Type *type = constant->getType();
  if (type->isAggregateType() || type->isVectorTy()) {
    auto *structure = dyn_cast<StructType>(type);
    uint64_t stride =
        structure ? 0
        : type->isArrayTy()
            ? layout.getTypeAllocSizeInBits(type->getArrayElementType())
            : layout.getTypeSizeInBits(type->getScalarType());
    for (unsigned i = 0; Constant *member = constant->getAggregateElement(i);
         ++i) {
      uint64_t offset =
          structure
              ? layout.getStructLayout(structure)->getElementOffsetInBits(i)
              : i * stride;
      if (!write(member, bitOffset + offset))
        return false;
    }
    return !isa<ConstantExpr>(constant);
  }
  if (!isa<ConstantInt, ConstantFP>(constant)) {
    addresses.emplace_back(bitOffset / 8, constant);
    return layout.getTypeSizeInBits(type) == 8 * printedAddressSize &&
           (type->isPointerTy() || isa<PtrToIntOperator>(constant));
  }
  auto *number = dyn_cast<ConstantFP>(constant);
  APInt bits = number ? number->getValue().bitcastToAPInt()
                      : constant->getUniqueInteger();
  for (unsigned bit : seq(bits.getBitWidth()))
    bytes[(bitOffset + bit) / 8] |= bits[bit] << ((bitOffset + bit) % 8);
  return true;
}

Constant *InitializerImage::getPackedStruct(LLVMContext &context) const {
  SmallVector<Constant *> members;
  uint64_t position = 0;
  auto appendBytesUpTo = [&](uint64_t end) {
    if (end > position)
      members.push_back(ConstantDataArray::get(
          context, ArrayRef(bytes).slice(position, end - position)));
  };
  for (auto [offset, address] : addresses) {
    appendBytesUpTo(offset);
    members.push_back(address);
    position = offset + printedAddressSize;
  }
  appendBytesUpTo(bytes.size());
  return ConstantStruct::getAnon(context, members, /*Packed=*/true);
}

/// Returns whether the printer may misplace the bytes of, or after, a `type`
/// within an aggregate.
static bool isMisprintedMember(Type *type, const DataLayout &layout) {
  if (auto *structure = dyn_cast<StructType>(type))
    return layout.getStructLayout(structure)->getAlignment() >
               printedAddressSize &&
           layout.getStructLayout(structure)->hasPadding();
  if (type->isArrayTy())
    return false;
  Type *scalar = type->getScalarType();
  return nvptx::hasIrregularWidth(type, layout) ||
         layout.getTypeStoreSize(type) != layout.getTypeAllocSize(type) ||
         (scalar->isFloatingPointTy() && scalar->getScalarSizeInBits() > 64) ||
         (scalar->isPointerTy() &&
          layout.getTypeStoreSize(scalar) != printedAddressSize);
}

static bool isMisprinted(GlobalVariable &variable) {
  const DataLayout &layout = variable.getDataLayout();
  Type *type = variable.getValueType();
  if (!type->isSized() || type->isPointerTy() ||
      variable.getName().starts_with("llvm."))
    return false;
  Constant *value =
      variable.hasInitializer() ? variable.getInitializer() : nullptr;
  bool hasBytes = value && !isa<UndefValue>(value) && !value->isNullValue();
  auto isMisprintedType = [&](Type *member) {
    return isMisprintedMember(member, layout);
  };
  if (type->isAggregateType())
    return hasBytes && nvptx::containsType(type, isMisprintedType);
  // `true` is printed as -1, and an external i1 as a predicate.
  return isMisprintedType(type) || type->getScalarSizeInBits() > 64 ||
         (type->is16bitFPTy() && hasBytes) ||
         (type->isIntegerTy(1) && (hasBytes || !value));
}

// WORKAROUND(nvptx-initializer-layout, llvm/llvm-project#201246): initializers
// are printed without some of their padding, or with types that PTX lacks.
bool nvptx::FlattenInitializersPass::rewrite(Module &module) {
  const DataLayout &layout = module.getDataLayout();
  bool changed = false;
  for (GlobalVariable &variable : module.globals()) {
    if (!isMisprinted(variable))
      continue;
    changed = true;
    Type *type = variable.getValueType();
    Constant *value =
        variable.hasInitializer() ? variable.getInitializer() : nullptr;
    InitializerImage image(layout, layout.getTypeAllocSize(type));
    if (value && !image.write(value, /*bitOffset=*/0)) {
      diagnoseVariable(variable,
                       "the initializer of '" + variable.getName() +
                           "' has an address that is not a 64-bit pointer, "
                           "which PTX cannot express");
      continue;
    }
    variable.setAlignment(
        variable.getAlign().value_or(layout.getPrefTypeAlign(type)));
    Constant *flattened = image.getPackedStruct(module.getContext());
    variable.replaceInitializer(isa_and_present<UndefValue>(value)
                                    ? UndefValue::get(flattened->getType())
                                    : flattened);
    if (!value)
      variable.setInitializer(nullptr);
  }
  return changed;
}
