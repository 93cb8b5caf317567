//===- KeepLoadsCoherent.cpp - Volatile and atomic loads ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end takes every load from a constant, or from a kernel's `noalias
// readonly` parameter, for invariant, and selects `ld.global.nc` even if the
// load is volatile or atomic. That cache never sees another thread's store. So
// the object of such a load loses the property:
//
//   define ptx_kernel void @f(ptr noalias readonly %flag) {   ; drops readonly
//     %value = load volatile i32, ptr %flag

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

// WORKAROUND(nvptx-noncoherent-load, unreported): a volatile or atomic load of
// read-only memory becomes ld.global.nc.
bool nvptx::KeepLoadsCoherentPass::rewrite(Module &module) {
  bool changed = false;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      auto *copy = dyn_cast<MemTransferInst>(&instruction);
      if (load ? load->isSimple() : !copy || !copy->isVolatile())
        continue;
      changed = true;
      instruction.setMetadata(LLVMContext::MD_invariant_load, nullptr);
      for (Value *object : findBaseObjects(load ? load->getPointerOperand()
                                                : copy->getRawSource())) {
        if (auto *variable = dyn_cast<GlobalVariable>(object))
          variable->setConstant(false);
        auto *argument = dyn_cast<Argument>(object);
        if (argument && argument->hasNoAliasAttr() && !argument->hasByValAttr())
          argument->removeAttr(Attribute::ReadOnly);
      }
    }
  }
  return changed;
}
