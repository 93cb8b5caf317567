//===- ExpandPointerMasks.cpp - Replaces llvm.ptrmask ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Computes the masked address as an offset from the original one:
//
//   ptrmask(%p, %mask)
//     ->  getelementptr i8, %p, (%address & %mask) - %address

#include "GenericPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

// WORKAROUND(alias-analysis-ptrmask, llvm/llvm-project#197082): Basic alias
// analysis takes the result of `llvm.ptrmask` for its operand, and so compares
// the wrong offsets.
bool mlir::gpusafe::ExpandPointerMasksPass::rewrite(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || call->getIntrinsicID() != Intrinsic::ptrmask)
    return false;
  IRBuilder<> builder(call);
  llvm::Value *pointer = call->getArgOperand(0);
  llvm::Value *mask = call->getArgOperand(1);
  llvm::Value *address = builder.CreatePtrToInt(pointer, mask->getType());
  llvm::Value *offset =
      builder.CreateSub(builder.CreateAnd(address, mask), address);
  replaceAndErase(*call, builder.CreatePtrAdd(pointer, offset));
  return true;
}
