//===- ExpandMemoryIntrinsics.cpp - memcpy and memset as accesses ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A logical pointer cannot be copied through or filled by bytes. A short
// constant length gives one load and one store of a wide integer, which
// LegalizeMemory splits by the types of the variables. Any other gives a loop.
//
//   call void @llvm.memcpy(ptr %to, ptr %from, i32 12, i1 false)
//     becomes
//   %bits = load i96, ptr %from
//   store i96 %bits, ptr %to

#include "SPIRVPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numExpandedMemoryIntrinsics, "spirv",
                  "Number of memory intrinsics expanded");

/// The greatest length, in bytes, that is expanded without a loop.
constexpr uint64_t maxUnrolledLength = 128;

/// Copies or fills `byteCount` bytes at `offset`.
static void emitChunk(IRBuilderBase &builder, MemIntrinsic &call, Value *offset,
                      unsigned byteCount) {
  Type *type = builder.getIntNTy(8 * byteCount);
  Value *bits;
  if (auto *copy = dyn_cast<MemTransferInst>(&call)) {
    bits = builder.CreateAlignedLoad(
        type, builder.CreatePtrAdd(copy->getRawSource(), offset),
        commonAlignment(copy->getSourceAlign().valueOrOne(), byteCount),
        call.isVolatile());
  } else {
    Value *byte = cast<MemSetInst>(call).getValue();
    bits = builder.CreateMul(
        builder.CreateZExt(byte, type),
        builder.getInt(APInt::getSplat(8 * byteCount, APInt(8, 1))));
  }
  builder.CreateAlignedStore(
      bits, builder.CreatePtrAdd(call.getRawDest(), offset),
      commonAlignment(call.getDestAlign().valueOrOne(), byteCount),
      call.isVolatile());
}

static void emitLoop(IRBuilderBase &builder, MemIntrinsic &call) {
  KnownBits known = computeKnownBits(call.getLength(), call.getDataLayout());
  unsigned chunkShift = std::min(known.countMinTrailingZeros(), 2u);
  Value *length =
      builder.CreateZExtOrTrunc(call.getLength(), builder.getInt32Ty());
  Value *chunkCount = builder.CreateLShr(length, chunkShift);
  Instruction *guarded = SplitBlockAndInsertIfThen(
      builder.CreateIsNotNull(chunkCount), &call, /*Unreachable=*/false);
  auto [body, index] =
      SplitBlockAndInsertSimpleForLoop(chunkCount, guarded->getIterator());
  builder.SetInsertPoint(body);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  auto *move = dyn_cast<MemMoveInst>(&call);
  if (move && move->getDestAddressSpace() == move->getSourceAddressSpace()) {
    Value *isBackward =
        builder.CreateICmpUGT(move->getRawDest(), move->getRawSource());
    Value *reversed = builder.CreateAdd(chunkCount, builder.CreateNot(index));
    index = builder.CreateSelect(isBackward, reversed, index);
  }
  emitChunk(builder, call, builder.CreateShl(index, chunkShift),
            1 << chunkShift);
}

void ExpandMemoryIntrinsicsPass::rewrite(Function &function) {
  SmallVector<MemIntrinsic *> calls;
  for (Instruction &instruction : instructions(function))
    if (isa<MemTransferInst, MemSetInst>(instruction))
      calls.push_back(cast<MemIntrinsic>(&instruction));
  for (MemIntrinsic *call : calls) {
    ++numExpandedMemoryIntrinsics;
    GPUSAFE_DEBUG("spirv") << "expanding" << *call;
    IRBuilder<> builder(call);
    auto *length = dyn_cast<ConstantInt>(call->getLength());
    if (!length || length->getValue().ugt(maxUnrolledLength))
      emitLoop(builder, *call);
    else if (!length->isZero())
      emitChunk(builder, *call, builder.getInt32(0), length->getZExtValue());
    call->eraseFromParent();
  }
}
