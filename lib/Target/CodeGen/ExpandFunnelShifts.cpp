//===- ExpandFunnelShifts.cpp - Funnel shifts of odd, wide types ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A funnel shift reduces its amount modulo its width. The type legalizer emits
// that remainder after wide divisions have been expanded, so here it is made
// explicit:
//
//   llvm.fshl.i100(%high, %low, %n)
//     ->  %amount = %n modulo 100, computed in i32
//         (%high << %amount) | (%low >> 1 >> (99 - %amount))

#include "GenericPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

/// Returns `value` modulo `modulus`, with no division of more than 32 bits.
static Value *createSmallRemainder(IRBuilder<> &builder, Value *value,
                                   unsigned modulus) {
  Type *type = value->getType();
  Type *wordType = type->getWithNewBitWidth(32);
  // Each step appends as many bits as fit into a word beside the remainder.
  unsigned stepWidth = 32 - Log2_32_Ceil(modulus);
  Value *remainder = Constant::getNullValue(wordType);
  for (unsigned end = type->getScalarSizeInBits(); end > 0;) {
    unsigned count = std::min(end, stepWidth);
    end -= count;
    Value *bits = builder.CreateTrunc(builder.CreateLShr(value, end), wordType);
    bits = builder.CreateAnd(bits, maskTrailingOnes<uint32_t>(count));
    Value *dividend =
        builder.CreateOr(bits, builder.CreateShl(remainder, count));
    remainder =
        builder.CreateURem(dividend, ConstantInt::get(wordType, modulus));
  }
  return builder.CreateZExt(remainder, type);
}

// WORKAROUND(gpu-wide-funnel-shift, unreported): For a width above 64 that is
// no power of two, the remainder is a library call, on which a GPU's back end
// aborts.
bool mlir::gpusafe::ExpandFunnelShiftsPass::rewrite(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || (call->getIntrinsicID() != Intrinsic::fshl &&
                call->getIntrinsicID() != Intrinsic::fshr))
    return false;
  unsigned width = call->getType()->getScalarSizeInBits();
  if (width <= 64 || isPowerOf2_32(width) ||
      isa<ConstantInt>(call->getArgOperand(2)))
    return false;

  IRBuilder<> builder(call);
  llvm::Value *high = call->getArgOperand(0), *low = call->getArgOperand(1);
  llvm::Value *amount = createSmallRemainder(
      builder, builder.CreateFreeze(call->getArgOperand(2)), width);
  llvm::Value *complement =
      builder.CreateSub(ConstantInt::get(call->getType(), width - 1), amount);
  if (call->getIntrinsicID() == Intrinsic::fshl) {
    high = builder.CreateShl(high, amount);
    low = builder.CreateLShr(builder.CreateLShr(low, 1), complement);
  } else {
    high = builder.CreateShl(builder.CreateShl(high, 1), complement);
    low = builder.CreateLShr(low, amount);
  }
  replaceAndErase(*call, builder.CreateOr(high, low));
  return true;
}
