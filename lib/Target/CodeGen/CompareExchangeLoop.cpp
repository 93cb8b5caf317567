//===- CompareExchangeLoop.cpp - Expands atomicrmw to cmpxchg -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "CompareExchangeLoop.h"
#include "LLVMPass.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

GPUSAFE_STATISTIC(numCompareExchangeLoops, "codegen",
                  "Number of atomics expanded to compare-exchange loops");

void mlir::gpusafe::expandToCompareExchangeLoop(
    AtomicRMWInst &update, const CompareExchangeLoopOptions &options) {
  assert((options.hasSeparateLatch || !options.exitsIfUnchanged) &&
         "the early exit must precede the cmpxchg");
  ++numCompareExchangeLoops;
  GPUSAFE_DEBUG("codegen") << "expanding to a compare-exchange loop:" << update;
  BasicBlock *entry = update.getParent();
  BasicBlock *header = entry->splitBasicBlock(&update, options.headerName);
  BasicBlock *latch =
      options.hasSeparateLatch ? header->splitBasicBlock(&update) : header;
  BasicBlock *exit = latch->splitBasicBlock(&update, options.exitName);
  llvm::Value *address = update.getPointerOperand();

  IRBuilder<> builder(entry->getTerminator());
  llvm::Type *bitsType = builder.getIntNTy(
      update.getDataLayout().getTypeSizeInBits(update.getType()));
  LoadInst *initial =
      builder.CreateAlignedLoad(bitsType, address, update.getAlign());
  if (options.initialOrdering != AtomicOrdering::NotAtomic)
    initial->setAtomic(options.initialOrdering, update.getSyncScopeID());

  builder.SetInsertPoint(header->getTerminator());
  PHINode *oldBits = builder.CreatePHI(bitsType, 2);
  llvm::Value *oldValue =
      builder.CreateBitOrPointerCast(oldBits, update.getType());
  llvm::Value *newValue = buildAtomicRMWValue(update.getOperation(), builder,
                                              oldValue, update.getValOperand());
  llvm::Value *newBits = builder.CreateBitOrPointerCast(newValue, bitsType);
  if (options.exitsIfUnchanged) {
    builder.CreateCondBr(builder.CreateICmpEQ(oldBits, newBits), exit, latch);
    header->back().eraseFromParent();
  }

  builder.SetInsertPoint(latch->getTerminator());
  AtomicCmpXchgInst *exchange = builder.CreateAtomicCmpXchg(
      address, oldBits, newBits, update.getAlign(), update.getOrdering(),
      options.failureOrdering, update.getSyncScopeID());
  exchange->setVolatile(options.isVolatile);
  oldBits->addIncoming(initial, entry);
  oldBits->addIncoming(builder.CreateExtractValue(exchange, 0), latch);
  builder.CreateCondBr(builder.CreateExtractValue(exchange, 1), exit, header);
  latch->back().eraseFromParent();
  replaceAndErase(update, oldValue);
}
