//===- LegalizeAccesses.cpp - Loads and copies ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rewrites the loads and copies that the back end moves, drops or widens. For
// example, it replaces a load of 128 bytes or more and its store with a loop at
// the position of the store, whatever lies between them. A freeze hides the
// pair:
//
//   %row = load <32 x float>, ptr %p
//   %copy = freeze <32 x float> %row
//   call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
//   store <32 x float> %copy, ptr %q

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/LowerMemIntrinsics.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

/// The size in bytes from which the back end copies with a loop.
static constexpr uint64_t minLoopCopySize = 128;
/// The size in bytes of a thread's registers, which bounds a copy through them.
static constexpr uint64_t maxRegisterCopySize = 1024;

// WORKAROUND(nvptx-memmove-dropped, llvm/llvm-project#200469): a memmove
// between two address spaces is erased, unless it is short and constant.
static bool expandMemMoveAcrossSpaces(MemMoveInst &move) {
  auto *length = dyn_cast<ConstantInt>(move.getLength());
  if (length && length->getValue().ult(minLoopCopySize))
    return false;
  // The back end may yet infer different spaces for two generic pointers.
  if (move.getDestAddressSpace() == move.getSourceAddressSpace() &&
      move.getDestAddressSpace() != NVPTXAS::ADDRESS_SPACE_GENERIC)
    return false;
  IRBuilder<> builder(&move);
  Type *pointerType = builder.getPtrTy();
  Value *destination =
      builder.CreateAddrSpaceCast(move.getRawDest(), pointerType);
  Value *source = builder.CreateAddrSpaceCast(move.getRawSource(), pointerType);
  auto *comparable = cast<MemMoveInst>(builder.CreateMemMove(
      destination, move.getDestAlign(), source, move.getSourceAlign(),
      move.getLength(), move.isVolatile()));
  move.eraseFromParent();
  [[maybe_unused]] bool isExpanded = expandMemMoveAsLoop(
      comparable, TargetTransformInfo(comparable->getDataLayout()));
  assert(isExpanded && "pointers of one address space can be compared");
  comparable->eraseFromParent();
  return true;
}

/// Replaces `load` and `store`, its only user, with copies of `size` bytes.
static void copyThroughMemory(LoadInst &load, StoreInst &store, uint64_t size) {
  IRBuilder<> builder(&load);
  Value *source = load.getPointerOperand();
  Align alignment = load.getAlign();
  bool isAdjacent = load.getNextNode() == &store;
  if (!isAdjacent) {
    IRBuilder<> entry(&load.getFunction()->getEntryBlock().front());
    AllocaInst *temporary = entry.CreateAlloca(load.getType());
    builder.CreateMemCpy(temporary, temporary->getAlign(), source, alignment,
                         size, load.isVolatile());
    source = temporary;
    alignment = temporary->getAlign();
  }
  builder.SetInsertPoint(&store);
  CallInst *copy = builder.CreateMemTransferInst(
      isAdjacent ? Intrinsic::memmove : Intrinsic::memcpy,
      store.getPointerOperand(), store.getAlign(), source, alignment,
      builder.getInt64(size), load.isVolatile() || store.isVolatile());
  store.eraseFromParent();
  load.eraseFromParent();
  if (isAdjacent)
    expandMemMoveAcrossSpaces(*cast<MemMoveInst>(copy));
}

static bool containsSingleBit(Type *type) {
  return nvptx::containsType(type, [](Type *member) {
    return member->isIntOrIntVectorTy(1) &&
           member->getPrimitiveSizeInBits() == 1;
  });
}

// WORKAROUND(nvptx-i1-load-chain, unreported): nothing is ordered after a load
// of i1, and a volatile one without users is erased.
static void loadBitsAsBytes(LoadInst &load) {
  IRBuilder<> builder(&load);
  const DataLayout &layout = load.getDataLayout();
  auto createLoad = [&](auto &self, Type *type, uint64_t offset) -> Value * {
    bool hasBit = containsSingleBit(type);
    if (hasBit && type->isAggregateType()) {
      auto *structure = dyn_cast<StructType>(type);
      unsigned memberCount =
          structure ? structure->getNumElements() : type->getArrayNumElements();
      Value *result = PoisonValue::get(type);
      for (unsigned index : seq(memberCount)) {
        Type *member = ExtractValueInst::getIndexedType(type, index);
        uint64_t memberOffset =
            structure
                ? layout.getStructLayout(structure)->getElementOffset(index)
                : index * layout.getTypeAllocSize(member);
        result = builder.CreateInsertValue(
            result, self(self, member, offset + memberOffset), index);
      }
      return result;
    }
    Value *address = load.getPointerOperand();
    if (offset)
      address = builder.CreatePtrAdd(address, builder.getInt64(offset));
    LoadInst *part = builder.CreateAlignedLoad(
        hasBit ? builder.getInt8Ty() : type, address,
        commonAlignment(load.getAlign(), offset), load.isVolatile());
    part->copyMetadata(load,
                       {LLVMContext::MD_invariant_load,
                        LLVMContext::MD_alias_scope, LLVMContext::MD_noalias});
    if (!hasBit)
      return part;
    // As in stock, an extension needs no mask.
    bool isExtended = all_of(load.users(), IsaPred<ZExtInst>);
    return builder.CreateBitCast(
        builder.CreateTrunc(part, builder.getInt1Ty(), "", isExtended), type);
  };
  mlir::gpusafe::replaceAndErase(load,
                                 createLoad(createLoad, load.getType(), 0));
}

// WORKAROUND(nvptx-large-load-moved, llvm/llvm-project#201177): a large load
// and its store become a forward copy at the position of the store.
static bool legalizeLoad(LoadInst &load) {
  uint64_t size = load.getDataLayout().getTypeStoreSize(load.getType());
  auto *store =
      load.hasOneUse() ? dyn_cast<StoreInst>(load.user_back()) : nullptr;
  if (store && size > maxRegisterCopySize) {
    copyThroughMemory(load, *store, size);
    return true;
  }
  if (containsSingleBit(load.getType())) {
    loadBitsAsBytes(load);
    return true;
  }
  // The back end's own passes may yet fold a phi or a select.
  if (size < minLoopCopySize ||
      none_of(load.users(), IsaPred<StoreInst, PHINode, SelectInst>))
    return false;
  load.setMetadata(LLVMContext::MD_noundef, nullptr);
  mlir::gpusafe::freezeResult(load);
  return true;
}

// WORKAROUND(nvptx-masked-load, unreported): an aligned masked load with a
// constant mask becomes a whole load, and its pass-through value is dropped.
static bool scalarizeMaskedLoad(IntrinsicInst &load) {
  const DataLayout &layout = load.getDataLayout();
  Type *type = load.getType();
  Align alignment = load.getParamAlign(0).valueOrOne();
  uint64_t size = layout.getTypeStoreSize(type);
  // One aligned instruction may read the masked lanes, if any value will do.
  bool isOneInstruction = size == 4 || size == 8 || size == 16;
  if (alignment < size ||
      (isOneInstruction && isa<UndefValue>(load.getArgOperand(2))))
    return false;
  // The back end scalarises a load that is aligned only to its elements.
  uint64_t elementSize = layout.getTypeStoreSize(type->getScalarType());
  alignment =
      elementSize == size ? Align(1) : commonAlignment(alignment, elementSize);
  load.removeParamAttr(0, Attribute::Alignment);
  load.addParamAttr(0,
                    Attribute::getWithAlignment(load.getContext(), alignment));
  return true;
}

bool nvptx::LegalizeAccessesPass::rewrite(Function &function) {
  SmallVector<Instruction *> accesses;
  for (Instruction &instruction : instructions(function))
    if (isa<LoadInst, IntrinsicInst>(instruction))
      accesses.push_back(&instruction);
  bool changed = false;
  for (Instruction *access : accesses) {
    if (auto *load = dyn_cast<LoadInst>(access))
      changed |= legalizeLoad(*load);
    else if (auto *move = dyn_cast<MemMoveInst>(access))
      changed |= expandMemMoveAcrossSpaces(*move);
    else if (auto *call = cast<IntrinsicInst>(access);
             call->getIntrinsicID() == Intrinsic::masked_load)
      changed |= scalarizeMaskedLoad(*call);
  }
  return changed;
}
