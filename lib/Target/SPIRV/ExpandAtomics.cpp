//===- ExpandAtomics.cpp - Reduces atomics to those of core Vulkan --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Core Vulkan has atomics only for integers in shared memory. An atomic on a
// thread's own memory becomes an ordinary access, a float is accessed as an
// integer, and an operation without an instruction becomes a loop:
//
//   %old = atomicrmw fadd ptr %p, float %x monotonic
//     becomes
//   loop:
//     %bits = phi i32 [ %initial, %entry ], [ %found, %loop ]
//     %old = bitcast i32 %bits to float
//     ... cmpxchg ptr %p, i32 %bits, i32 bitcast(fadd(%old, %x))

#include "../CodeGen/CompareExchangeLoop.h"
#include "SPIRVPasses.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;
using namespace gpusafe_spirv;

static bool isThreadPrivate(Value *pointer) {
  return is_contained({FunctionSpace, PrivateSpace},
                      pointer->getType()->getPointerAddressSpace());
}

static Type *getBitsType(Instruction &access) {
  return Type::getIntNTy(
      access.getContext(),
      access.getDataLayout().getTypeSizeInBits(access.getAccessType()));
}

static void expandUpdate(AtomicRMWInst &update) {
  using enum AtomicRMWInst::BinOp;
  if (isThreadPrivate(update.getPointerOperand())) {
    lowerAtomicRMWInst(&update);
    return;
  }
  if (!is_contained({Xchg, Add, Sub, And, Or, Xor, Max, Min, UMax, UMin},
                    update.getOperation()))
    return mlir::gpusafe::expandToCompareExchangeLoop(
        update, {.headerName = "atomic.loop", .exitName = "atomic.exit"});
  if (!update.getType()->isFPOrFPVectorTy())
    return;
  IRBuilder<> builder(&update);
  Value *oldBits = builder.CreateAtomicRMW(
      Xchg, update.getPointerOperand(),
      builder.CreateBitCast(update.getValOperand(), getBitsType(update)),
      update.getAlign(), update.getOrdering(), update.getSyncScopeID());
  mlir::gpusafe::replaceAndErase(
      update, builder.CreateBitCast(oldBits, update.getType()));
}

static void expandLoad(LoadInst &load) {
  if (isThreadPrivate(load.getPointerOperand()))
    return load.setAtomic(AtomicOrdering::NotAtomic);
  if (!load.getType()->isFPOrFPVectorTy())
    return;
  IRBuilder<> builder(&load);
  LoadInst *bits = builder.CreateAlignedLoad(
      getBitsType(load), load.getPointerOperand(), load.getAlign());
  bits->setAtomic(load.getOrdering(), load.getSyncScopeID());
  mlir::gpusafe::replaceAndErase(load,
                                 builder.CreateBitCast(bits, load.getType()));
}

static void expandStore(StoreInst &store) {
  if (isThreadPrivate(store.getPointerOperand()))
    return store.setAtomic(AtomicOrdering::NotAtomic);
  if (store.getAccessType()->isFPOrFPVectorTy())
    store.setOperand(0, IRBuilder<>(&store).CreateBitCast(
                            store.getValueOperand(), getBitsType(store)));
}

void ExpandAtomicsPass::rewrite(Function &function) {
  for (Instruction *atomic : to_vector(make_pointer_range(make_filter_range(
           instructions(function), std::mem_fn(&Instruction::isAtomic))))) {
    if (auto *update = dyn_cast<AtomicRMWInst>(atomic))
      expandUpdate(*update);
    else if (auto *load = dyn_cast<LoadInst>(atomic))
      expandLoad(*load);
    else if (auto *store = dyn_cast<StoreInst>(atomic))
      expandStore(*store);
    else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(atomic);
             exchange && isThreadPrivate(exchange->getPointerOperand()))
      lowerAtomicCmpXchgInst(exchange);
  }
}
