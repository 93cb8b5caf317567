//===- ProtectMemoryOperands.cpp - Keeps machine accesses atomic ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// After instruction selection, only its memory operand says that an access is
// volatile or atomic:
//
//   GLOBAL_STORE_DWORD %address, %value :: (store release (s32) into %ir.p)
//
// Two machine passes ignore that. Just before each, the memory operands of such
// accesses are rewritten into an equivalent form that the pass handles.

#include "MachinePasses.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Metadata.h"

using namespace llvm;

// WORKAROUND(tail-merge-drops-ordering, llvm/llvm-project#199892): When two
// accesses of one address are merged, the ordering and scope of one are lost.
//
// The merged instruction keeps both memory operands if their alias metadata
// differs, and AMDGPU then gives it the stronger ordering and scope. So each
// atomic operand gets a `!tbaa.struct` node, which no machine pass interprets,
// that is unique to its orderings and scope.
static bool tagAtomicMemoryOperands(MachineInstr &instruction) {
  if (none_of(instruction.memoperands(),
              [](MachineMemOperand *operand) { return operand->isAtomic(); }))
    return false;
  MachineFunction &function = *instruction.getMF();
  LLVMContext &context = function.getFunction().getContext();
  SmallVector<MachineMemOperand *, 2> taggedOperands;
  for (MachineMemOperand *operand : instruction.memoperands()) {
    std::string tag = (Twine(toIRString(operand->getSuccessOrdering())) + " " +
                       toIRString(operand->getFailureOrdering()) + " " +
                       Twine(unsigned{operand->getSyncScopeID()}))
                          .str();
    AAMDNodes aliasInfo = operand->getAAInfo();
    aliasInfo.TBAAStruct = MDNode::get(context, MDString::get(context, tag));
    taggedOperands.push_back(function.getMachineMemOperand(
        operand->getPointerInfo(), operand->getFlags(),
        operand->getMemoryType(), operand->getBaseAlign(), aliasInfo,
        operand->getRanges(), operand->getSyncScopeID(),
        operand->getSuccessOrdering(), operand->getFailureOrdering()));
  }
  instruction.setMemRefs(function, taggedOperands);
  return true;
}

// WORKAROUND(x86-splits-ordered-copy, llvm/llvm-project#199698): A vector load
// and store after a narrower store are split, even if volatile or atomic.
//
// The pass skips an instruction that has two memory operands.
static bool duplicateOrderedMemoryOperand(MachineInstr &instruction) {
  constexpr uint64_t minVectorSize = 16;
  if (!instruction.hasOneMemOperand())
    return false;
  MachineMemOperand *operand = instruction.memoperands().front();
  if ((!operand->isVolatile() && !operand->isAtomic()) ||
      !operand->getSize().hasValue() ||
      operand->getSize().getValue().getKnownMinValue() < minVectorSize)
    return false;
  instruction.addMemOperand(*instruction.getMF(), operand);
  return true;
}

namespace {
/// Calls `rewrite`, which changes only memory operands, on each instruction.
class MemoryOperandPass : public MachineFunctionPass {
public:
  using Rewrite = bool (*)(MachineInstr &);

  explicit MemoryOperandPass(Rewrite rewrite)
      : MachineFunctionPass(id), rewrite(rewrite) {}

  StringRef getPassName() const override { return "Protect memory operands"; }
  bool runOnMachineFunction(MachineFunction &function) override {
    bool changed = false;
    for (MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block.instrs())
        changed |= rewrite(instruction);
    return changed;
  }
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

private:
  static inline char id = 0;
  Rewrite rewrite;
};
} // namespace

std::unique_ptr<llvm::Pass>
mlir::gpusafe::createMemoryOperandPass(StringRef passName) {
  if (passName == "Control Flow Optimizer")
    return std::make_unique<MemoryOperandPass>(tagAtomicMemoryOperands);
  if (passName == "X86 Avoid Store Forwarding Blocks")
    return std::make_unique<MemoryOperandPass>(duplicateOrderedMemoryOperand);
  return nullptr;
}
