//===- AtomicHazards.cpp - Hazards of passes that rewrite atomics ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the atomic accesses that a pass would replace with weaker or fewer
// ones:
//
//   %old = atomicrmw volatile or ptr %p, i32 0 monotonic   ; becomes a load

#include "Hazards.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using mlir::gpusafe::HazardList;

// WORKAROUND(simplifycfg-merges-atomic-stores, llvm/llvm-project#200327):
// SimplifyCFG merges two conditional unordered stores into a plain store.
HazardList mlir::gpusafe::findSimplifyCFGHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    if (store && store->getOrdering() == AtomicOrdering::Unordered)
      hazards.push_back(
          &store->getOperandUse(StoreInst::getPointerOperandIndex()));
  }
  return hazards;
}

/// Returns whether `value` is the identity of some integer `atomicrmw`.
static bool isAtomicUpdateIdentity(const Value *value) {
  auto *constant = dyn_cast<ConstantInt>(value);
  return constant && (constant->isZero() || constant->isMinusOne() ||
                      constant->isMinValue(/*IsSigned=*/true) ||
                      constant->isMaxValue(/*IsSigned=*/true));
}

// WORKAROUND(volatile-atomic-becomes-load, llvm/llvm-project#199587):
// AtomicExpand replaces an update that keeps the value with a load, even if it
// is volatile.
HazardList mlir::gpusafe::findAtomicExpandHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    auto *update = dyn_cast<AtomicRMWInst>(&instruction);
    if (update && update->isVolatile() &&
        isAtomicUpdateIdentity(update->getValOperand()))
      hazards.push_back(&update->getOperandUse(1));
  }
  return hazards;
}

// WORKAROUND(volatile-atomics-combined, llvm/llvm-project#223927): AMDGPU's
// atomic optimizer combines the volatile updates of a wave into one.
//
// The result of a barrier is divergent, and the pass needs a uniform address.
HazardList mlir::gpusafe::findAtomicOptimizerHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    auto *update = dyn_cast<AtomicRMWInst>(&instruction);
    if (update && update->isVolatile())
      hazards.push_back(
          &update->getOperandUse(AtomicRMWInst::getPointerOperandIndex()));
  }
  return hazards;
}
