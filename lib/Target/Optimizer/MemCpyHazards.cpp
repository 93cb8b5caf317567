//===- MemCpyHazards.cpp - Hazards of MemCpyOpt ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// MemCpyOpt lets a call write to the destination of a later copy directly, and
// then sets the alignment of that destination to the source's, even if it was
// higher:
//
//   %result = alloca [32 x i8], align 16        ; becomes align 4
//   %temporary = alloca [32 x i8], align 4
//   call void @fill(ptr %temporary)
//   memcpy(ptr align 1 %result, ptr %temporary, 32)

#include "Hazards.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace {
/// A copy from one stack slot to another.
struct StackSlotCopy {
  Use *destination;
  Align statedAlignment;
  Align sourceAlignment;
};
} // namespace

static std::optional<StackSlotCopy> matchStackSlotCopy(Instruction &copy) {
  Use *destination = nullptr;
  Value *source = nullptr;
  Align statedAlignment;
  if (auto *call = dyn_cast<MemTransferInst>(&copy)) {
    destination = &call->getRawDestUse();
    source = call->getSource();
    statedAlignment = call->getDestAlign().valueOrOne();
  } else if (auto *store = dyn_cast<StoreInst>(&copy)) {
    auto *load = dyn_cast<LoadInst>(store->getValueOperand());
    if (!load)
      return std::nullopt;
    destination = &store->getOperandUse(StoreInst::getPointerOperandIndex());
    source = load->getPointerOperand()->stripPointerCasts();
    statedAlignment = std::min(store->getAlign(), load->getAlign());
  }
  auto *sourceSlot = dyn_cast_if_present<AllocaInst>(source);
  if (!sourceSlot || !isa<AllocaInst>(destination->get()->stripPointerCasts()))
    return std::nullopt;
  return StackSlotCopy{destination, statedAlignment, sourceSlot->getAlign()};
}

// WORKAROUND(memcpyopt-lowers-alignment, llvm/llvm-project#210667): MemCpyOpt
// lowers the alignment of a stack slot that other accesses rely on.
mlir::gpusafe::HazardList
mlir::gpusafe::findMemCpyOptHazards(Function &function) {
  SmallVector<StackSlotCopy> copies;
  // An upper bound on the alignment that the pass gives to any slot.
  Align maxAlignment;
  for (Instruction &instruction : instructions(function)) {
    if (auto *slot = dyn_cast<AllocaInst>(&instruction))
      maxAlignment = std::max(maxAlignment, slot->getAlign());
    else if (auto copy = matchStackSlotCopy(instruction))
      copies.push_back(*copy);
  }
  HazardList hazards;
  for (const StackSlotCopy &copy : copies)
    if (copy.statedAlignment < copy.sourceAlignment &&
        copy.sourceAlignment < maxAlignment)
      hazards.push_back(copy.destination);
  return hazards;
}
