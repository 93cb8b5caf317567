//===- LegalizeStackObjects.cpp - Allocas and byval parameters ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Protects the objects of a stack frame that the back end would merge, or leave
// in read-only memory. For example, it hoists every alloca of constant size to
// the entry block, so that all the nodes of this list have one address:
//
//   loop:
//     %previous = phi ptr [ null, %entry ], [ %node, %loop ]
//     %node = alloca ptr
//     store ptr %previous, ptr %node

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

/// Returns whether a later iteration of a cycle may use an earlier `object`.
static bool mayOutliveIteration(AllocaInst &object, CycleInfo &cycles) {
  const Cycle *cycle = cycles.getTopLevelParentCycle(object.getParent());
  if (!cycle)
    return false;
  SmallVector<Use *> uses = nvptx::findDerivedUses(&object);
  if (any_of(uses,
             [](Use *use) { return isa<LifetimeIntrinsic>(use->getUser()); }))
    return false;
  return any_of(uses, [&](Use *use) {
    auto *user = cast<Instruction>(use->getUser());
    if (nvptx::isStoredValue(*use)) {
      // The descriptor of an unranked memref is as short-lived as its object.
      auto *holder = dyn_cast<AllocaInst>(
          getUnderlyingObject(cast<StoreInst>(user)->getPointerOperand()));
      return !holder || holder == &object ||
             !cycle->contains(holder->getParent());
    }
    const Cycle *carrier = cycles.getCycle(user->getParent());
    return isa<PHINode>(user) && carrier &&
           carrier->isEntry(user->getParent()) &&
           carrier->contains(object.getParent());
  });
}

// WORKAROUND(nvptx-alloca-hoisting, unreported): an alloca in a loop is hoisted
// although the objects of several iterations are live.
static bool keepAllocasInCycles(Function &function) {
  SmallVector<AllocaInst *> objects;
  for (BasicBlock &block : drop_begin(function))
    for (Instruction &instruction : block)
      if (auto *object = dyn_cast<AllocaInst>(&instruction);
          object && isa<ConstantInt>(object->getArraySize()))
        objects.push_back(object);
  if (objects.empty())
    return false;
  CycleInfo cycles;
  cycles.compute(function);
  erase_if(objects, [&](AllocaInst *object) {
    return !mayOutliveIteration(*object, cycles);
  });
  for (AllocaInst *object : objects) {
    IRBuilder<> builder(object);
    object->setOperand(
        0, nvptx::createOpaqueCopy(builder, object->getArraySize()));
  }
  return !objects.empty();
}

// WORKAROUND(nvptx-local-alloca, llvm/llvm-project#204346): an alloca in the
// local address space gets its generic address.
static bool allocateInGenericSpace(Function &function) {
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto *object = dyn_cast<AllocaInst>(&instruction);
    if (!object || object->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_GENERIC)
      continue;
    if (object->getAddressSpace() != NVPTXAS::ADDRESS_SPACE_LOCAL) {
      function.getContext().emitError(
          object, "cannot allocate a stack object in address space " +
                      Twine(object->getAddressSpace()) + "; expected 0 or 5");
      continue;
    }
    changed = true;
    IRBuilder<> builder(object);
    AllocaInst *generic = builder.CreateAlloca(object->getAllocatedType(),
                                               NVPTXAS::ADDRESS_SPACE_GENERIC,
                                               object->getArraySize());
    generic->setAlignment(object->getAlign());
    for (User *user : make_early_inc_range(object->users())) {
      if (auto *marker = dyn_cast<LifetimeIntrinsic>(user)) {
        marker->setCalledFunction(Intrinsic::getOrInsertDeclaration(
            function.getParent(), marker->getIntrinsicID(),
            generic->getType()));
        marker->setArgOperand(0, generic);
      }
    }
    mlir::gpusafe::replaceAndErase(
        *object, builder.CreateAddrSpaceCast(generic, object->getType()));
  }
  return changed;
}

/// Returns whether the back end mishandles a kernel's byval `parameter`. It
/// overlooks the uses that it does not know, and takes each pointer in the
/// parameter for a global one even if the kernel has replaced it.
static bool needsByValCopy(Argument &parameter) {
  SmallVector<Use *> uses = nvptx::findDerivedUses(&parameter);
  // A call may need the address in the parameter space, as for a tensor map.
  if (parameter.hasAttribute("nvvm.grid_constant") &&
      any_of(uses, [](Use *use) {
        return isa<CallBase>(use->getUser()) &&
               !isa<MemIntrinsic>(use->getUser());
      }))
    return false;
  return any_of(uses, [](Use *use) {
    User *user = use->getUser();
    if (auto *store = dyn_cast<StoreInst>(user))
      return !nvptx::isStoredValue(*use) &&
             store->getValueOperand()->getType()->isPtrOrPtrVectorTy();
    return !isa<LoadInst, GetElementPtrInst, AddrSpaceCastInst, PtrToIntInst,
                PHINode, SelectInst, CallBase>(user);
  });
}

// WORKAROUND(nvptx-byval-use, unreported): a kernel's byval parameter is not
// copied for an atomic or a comparison, and the back end then crashes.
static void copyByValParameter(Argument &parameter) {
  Function &kernel = *parameter.getParent();
  IRBuilder<> builder(&kernel.getEntryBlock().front());
  Type *type = parameter.getParamByValType();
  AllocaInst *copy = builder.CreateAlloca(type);
  Align alignment = parameter.getParamAlign().value_or(
      kernel.getDataLayout().getABITypeAlign(type));
  copy->setAlignment(std::max(copy->getAlign(), alignment));
  parameter.replaceAllUsesWith(copy);
  builder.CreateMemCpy(copy, copy->getAlign(), &parameter, alignment,
                       kernel.getDataLayout().getTypeAllocSize(type));
}

bool nvptx::LegalizeStackObjectsPass::rewrite(Function &function) {
  bool changed = allocateInGenericSpace(function);
  changed |= keepAllocasInCycles(function);
  if (!function.hasKernelCallingConv())
    return changed;
  for (Argument &parameter : function.args()) {
    if (parameter.hasByValAttr() && needsByValCopy(parameter)) {
      copyByValParameter(parameter);
      changed = true;
    }
  }
  return changed;
}
