//===- PromoteAllocaHazards.cpp - Hazards of AMDGPUPromoteAlloca ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// When the pass moves a stack slot to workgroup memory, it gives each invariant
// marker the start of the slot in place of its operand:
//
//   %element = getelementptr i32, ptr addrspace(5) %slot, i32 %index
//   %same = call ptr addrspace(5) @llvm.launder.invariant.group(%element)
//
// The pass does not move a slot whose address reaches a barrier.

#include "Hazards.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

// WORKAROUND(promote-alloca-invariant-marker, llvm/llvm-project#217029): An
// invariant marker of a promoted stack slot loses its offset.
mlir::gpusafe::HazardList
mlir::gpusafe::findPromoteAllocaHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    if (call &&
        (call->isLaunderOrStripInvariantGroup() ||
         is_contained({Intrinsic::invariant_start, Intrinsic::invariant_end},
                      call->getIntrinsicID())))
      hazards.push_back(&call->getArgOperandUse(call->arg_size() - 1));
  }
  return hazards;
}
