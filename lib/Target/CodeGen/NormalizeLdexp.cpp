//===- NormalizeLdexp.cpp - Gives ldexp an i32 exponent -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Sign-extends a narrower exponent, and clamps a wider one, which saturates
// every float type long before the limits of i32:
//
//   ldexp(double %x, i8 -1)  ->  ldexp(double %x, i32 -1)

#include "GenericPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

// WORKAROUND(ldexp-exponent-width, llvm/llvm-project#199309): Constant folding
// and InstCombine truncate a wide exponent of ldexp, and InstCombine
// zero-extends a narrow one.
bool mlir::gpusafe::NormalizeLdexpPass::rewrite(Instruction &instruction) {
  constexpr unsigned normalWidth = 32;
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || call->getIntrinsicID() != Intrinsic::ldexp)
    return false;
  llvm::Value *exponent = call->getArgOperand(1);
  llvm::Type *type = exponent->getType();
  unsigned width = type->getScalarSizeInBits();
  if (width == normalWidth)
    return false;

  IRBuilder<> builder(call);
  if (width > normalWidth) {
    exponent = builder.CreateBinaryIntrinsic(
        Intrinsic::smin, exponent, ConstantInt::getSigned(type, INT32_MAX));
    exponent = builder.CreateBinaryIntrinsic(
        Intrinsic::smax, exponent, ConstantInt::getSigned(type, INT32_MIN));
  }
  exponent = builder.CreateSExtOrTrunc(exponent,
                                       type->getWithNewBitWidth(normalWidth));
  replaceAndErase(*call,
                  builder.CreateLdexp(call->getArgOperand(0), exponent, call));
  return true;
}
