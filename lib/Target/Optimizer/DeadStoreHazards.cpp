//===- DeadStoreHazards.cpp - Hazards of dead store elimination -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// DSE merges a constant store into a wider constant store before it, and erases
// it even if it is volatile or atomic:
//
//   store i64 0, ptr %p                      ; becomes store i64 1, ptr %p
//   store atomic i32 1, ptr %p monotonic     ; erased

#include "Hazards.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

// WORKAROUND(dse-merges-ordered-store, llvm/llvm-project#199728): DSE merges a
// volatile or atomic store of a constant into a plain store.
mlir::gpusafe::HazardList
mlir::gpusafe::findDeadStoreEliminationHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    if (store && !store->isSimple() &&
        isa<ConstantInt>(store->getValueOperand()))
      hazards.push_back(&store->getOperandUse(0));
  }
  return hazards;
}
