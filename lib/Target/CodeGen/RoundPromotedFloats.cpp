//===- RoundPromotedFloats.cpp - One rounding for f16 and bf16 ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A back end that lacks an f16 or bf16 operation computes it in f32, and rounds
// again. That is exact for +, -, *, / and sqrt, because f32 has more than twice
// the precision, but not for a fused multiply-add.
// This pass rounds the f32 result to odd (see ExpandIntegerConversions.cpp):
//
//   %result = fma bfloat %a, %b, %c
//     ->  %sum = fma float (fpext %a), (fpext %b), (fpext %c)
//         %error = a * b + c - %sum                  ; exact, by 2Sum
//         %result = fptrunc (%sum, made odd if %error is not 0) to bfloat

#include "GenericPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using mlir::gpusafe::hasSubtargetFeature;

/// Returns `nearest + error` rounded to odd, where `nearest` is that sum
/// rounded to the nearest f32. If `error` is NaN, the result is `nearest`.
static Value *roundSingleToOdd(IRBuilder<> &builder, Value *nearest,
                               Value *error) {
  Type *bitsType = nearest->getType()->getWithNewType(builder.getInt32Ty());
  Value *bits = builder.CreateBitCast(nearest, bitsType);
  Value *errorBits = builder.CreateBitCast(error, bitsType);
  // This is -1 if `nearest` was rounded away from zero.
  Value *step = builder.CreateAShr(builder.CreateXor(bits, errorBits), 31);
  Value *odd = builder.CreateOr(builder.CreateAdd(bits, step), 1);
  Value *isInexact =
      builder.CreateFCmpONE(error, ConstantFP::getZero(error->getType()));
  return builder.CreateBitCast(builder.CreateSelect(isInexact, odd, bits),
                               nearest->getType());
}

static Value *expandFusedMultiplyAdd(IntrinsicInst &call) {
  IRBuilder<> builder(&call);
  Type *singleType = call.getType()->getWithNewType(builder.getFloatTy());
  Value *lhs = builder.CreateFPExt(call.getArgOperand(0), singleType);
  Value *rhs = builder.CreateFPExt(call.getArgOperand(1), singleType);
  Value *addend = builder.CreateFPExt(call.getArgOperand(2), singleType);
  // 2Sum needs the product to be an f32. A product of bf16 values can leave the
  // range of f32, but never where the sum is an inexact tie.
  Value *sum = builder.CreateFMA(lhs, rhs, addend);
  Value *productPart = builder.CreateFSub(sum, addend);
  Value *addendPart = builder.CreateFSub(sum, productPart);
  Value *productError =
      builder.CreateFMA(lhs, rhs, builder.CreateFNeg(productPart));
  Value *addendError = builder.CreateFSub(addend, addendPart);
  Value *error = builder.CreateFAdd(productError, addendError);
  return builder.CreateFPTrunc(roundSingleToOdd(builder, sum, error),
                               call.getType());
}

// WORKAROUND(narrow-fma-double-rounding, unreported): A back end without an fma
// for f16 or bf16 uses that of f32, which rounds twice.
static bool isFmaPromotedToSingle(const TargetMachine &machine,
                                  IntrinsicInst &call, bool hasBFloatFma) {
  const Triple &triple = machine.getTargetTriple();
  Type *type = call.getType()->getScalarType();
  if (type->isBFloatTy())
    return !hasBFloatFma;
  // Every GPU has an f16 fma. The x86 back end uses f64, which is enough.
  return type->isHalfTy() && triple.isAArch64() &&
         !hasSubtargetFeature(machine, *call.getFunction(), "+fullfp16");
}

bool mlir::gpusafe::RoundPromotedFloatsPass::rewrite(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || call->getIntrinsicID() != Intrinsic::fma ||
      call->hasApproxFunc() || call->hasAllowReassoc() ||
      !isFmaPromotedToSingle(machine, *call, hasBFloatFma))
    return false;
  replaceAndErase(*call, expandFusedMultiplyAdd(*call));
  return true;
}
