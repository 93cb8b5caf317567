//===- FatPointers.cpp - Keeps the memory layout around fat pointers ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end replaces each buffer fat pointer in memory with an i160, whose
// size and alignment differ. This pass first turns such types into byte
// offsets, and accesses aggregates one member at a time:
//
//   %field = getelementptr { ptr addrspace(7), i32 }, ptr %p, i64 0, i32 1
//   ; becomes
//   %field = getelementptr i8, ptr %p, i64 32

#include "AMDGPUPasses.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/AMDGPUAddrSpace.h"

using namespace llvm;

namespace mlir::gpusafe::amdgpu {

static bool isFatPointerOrVector(llvm::Type *type) {
  return type->isPtrOrPtrVectorTy() &&
         type->getPointerAddressSpace() == AMDGPUAS::BUFFER_FAT_POINTER;
}

static bool containsFatPointer(llvm::Type *type) {
  return isFatPointerOrVector(type) ||
         any_of(type->subtypes(), containsFatPointer);
}

/// Whether `type` holds an array that has padding between its elements.
static bool containsPaddedArray(llvm::Type *type,
                                const llvm::DataLayout &layout) {
  return type->isAggregateType() &&
         any_of(type->subtypes(), [&](llvm::Type *member) {
           return containsPaddedArray(member, layout) ||
                  (type->isArrayTy() && layout.getTypeAllocSize(member) !=
                                            layout.getTypeStoreSize(member));
         });
}

// WORKAROUND(amdgpu-fat-pointer-stored-twice, llvm/llvm-project#216962): All
// stores of one fat pointer use the integer that was computed for the first,
// even in blocks that it does not dominate.
static llvm::Value *convertFatPointerForStore(IRBuilderBase &builder,
                                              llvm::Value *value) {
  if (!isFatPointerOrVector(value->getType()))
    return value;
  const llvm::DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  return builder.CreatePtrToInt(value, layout.getIntPtrType(value->getType()));
}

/// Called with the indices and the byte offset of a member of an aggregate.
using MemberCallback = function_ref<void(ArrayRef<unsigned>, uint64_t)>;

/// Calls `visitMember` for each member of `type` that is no aggregate. `type`
/// lies at `indices` and at the byte `offset` of the outermost aggregate.
static void forEachLeafMember(llvm::Type *type, const llvm::DataLayout &layout,
                              SmallVectorImpl<unsigned> &indices,
                              uint64_t offset, MemberCallback visitMember) {
  if (!type->isAggregateType())
    return visitMember(indices, offset);
  auto *structType = dyn_cast<llvm::StructType>(type);
  unsigned memberCount =
      structType ? structType->getNumElements() : type->getArrayNumElements();
  for (unsigned index : seq(memberCount)) {
    llvm::Type *member = ExtractValueInst::getIndexedType(type, index);
    uint64_t memberOffset =
        structType ? layout.getStructLayout(structType)
                         ->getElementOffset(index)
                         .getFixedValue()
                   : index * layout.getTypeAllocSize(member).getFixedValue();
    indices.push_back(index);
    forEachLeafMember(member, layout, indices, offset + memberOffset,
                      visitMember);
    indices.pop_back();
  }
}

/// Replaces `access`, a load or store of an aggregate, with one for each
/// member.
static void splitAggregateAccess(Instruction &access) {
  IRBuilder<> builder(&access);
  const llvm::DataLayout &layout = access.getDataLayout();
  auto *store = dyn_cast<StoreInst>(&access);
  llvm::Type *type = getLoadStoreType(&access);
  llvm::Value *base = getLoadStorePointerOperand(&access);
  llvm::Value *loaded = PoisonValue::get(type);
  auto accessMember = [&](ArrayRef<unsigned> indices, uint64_t offset) {
    llvm::Value *address = builder.CreatePtrAdd(
        base, ConstantInt::get(layout.getIndexType(base->getType()), offset));
    Align alignment = commonAlignment(getLoadStoreAlignment(&access), offset);
    if (store) {
      llvm::Value *member =
          builder.CreateExtractValue(store->getValueOperand(), indices);
      builder.CreateAlignedStore(convertFatPointerForStore(builder, member),
                                 address, alignment, access.isVolatile());
      return;
    }
    llvm::Value *member = builder.CreateAlignedLoad(
        ExtractValueInst::getIndexedType(type, indices), address, alignment,
        access.isVolatile());
    loaded = builder.CreateInsertValue(loaded, member, indices);
  };
  SmallVector<unsigned> indices;
  forEachLeafMember(type, layout, indices, /*offset=*/0, accessMember);
  if (!store)
    access.replaceAllUsesWith(loaded);
  access.eraseFromParent();
}

// WORKAROUND(amdgpu-buffer-array-stride, llvm/llvm-project#202530): Through a
// fat pointer, an array's elements are accessed without their padding.
static bool protectFatPointerAccess(Instruction &access) {
  llvm::Type *type = getLoadStoreType(&access);
  if (auto *store = dyn_cast<StoreInst>(&access);
      store && isFatPointerOrVector(type)) {
    IRBuilder<> builder(store);
    store->setOperand(
        0, convertFatPointerForStore(builder, store->getValueOperand()));
    return true;
  }
  if (!type->isAggregateType())
    return false;
  bool hasWrongStride =
      getLoadStoreAddressSpace(&access) == AMDGPUAS::BUFFER_FAT_POINTER &&
      containsPaddedArray(type, access.getDataLayout());
  if (!hasWrongStride && !containsFatPointer(type))
    return false;
  splitAggregateAccess(access);
  return true;
}

// WORKAROUND(amdgpu-fat-pointer-layout, llvm/llvm-project#218973): A type that
// holds a fat pointer gets the layout of one that holds an i160, but offsets
// that the optimiser has computed keep the old one.
bool ProtectFatPointersPass::rewrite(Instruction &instruction) {
  if (isa<LoadInst, StoreInst>(instruction))
    return protectFatPointerAccess(instruction);
  if (auto *slot = dyn_cast<AllocaInst>(&instruction);
      slot && containsFatPointer(slot->getAllocatedType())) {
    slot->setAllocatedType(llvm::ArrayType::get(
        llvm::Type::getInt8Ty(slot->getContext()),
        slot->getDataLayout().getTypeAllocSize(slot->getAllocatedType())));
    return true;
  }
  auto *address = dyn_cast<GetElementPtrInst>(&instruction);
  if (!address || !containsFatPointer(address->getSourceElementType()))
    return false;
  IRBuilder<> builder(address);
  llvm::Value *offset =
      emitGEPOffset(&builder, address->getDataLayout(), address);
  address->replaceAllUsesWith(builder.CreatePtrAdd(
      address->getPointerOperand(), offset, "", address->getNoWrapFlags()));
  address->eraseFromParent();
  return true;
}

} // namespace mlir::gpusafe::amdgpu
