//===- ExpandRemainders.cpp - Exact frem ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end computes `frem x, y` as `x - trunc(x / y) * y`, which is wrong
// as soon as the quotient is rounded: 1e10 and 3 give 256 in f32. Unless it has
// `afn`, an frem becomes a call of a function that divides the significands as
// integers, and so needs no device library:
//
//   remainder = significand(x);
//   for (distance = exponent(x) - exponent(y); ; distance -= step) {
//     step = min(distance, spare bits of an i64);
//     remainder = (remainder << step) % significand(y);
//     if (step == distance) return copysign(remainder * ulp(y), x);
//   }

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <cmath>

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static void buildRemainderBody(Function &function) {
  Type *type = function.getReturnType();
  Type *bitsType = nvptx::getBitsType(type);
  unsigned fractionWidth = type->getFPMantissaWidth() - 1;
  uint64_t signBit = uint64_t(1) << (type->getScalarSizeInBits() - 1);
  auto createBlock = [&](StringRef name) {
    return BasicBlock::Create(function.getContext(), name, &function);
  };
  BasicBlock *entry = createBlock("entry"), *special = createBlock("special"),
             *loop = createBlock("divide"), *exit = createBlock("scale");
  IRBuilder<> builder(entry);
  Type *i64 = builder.getInt64Ty();

  struct Parts {
    Value *bits, *magnitude, *exponent, *significand;
  };
  auto decompose = [&](Value *value) {
    Parts parts{};
    parts.bits =
        builder.CreateZExt(builder.CreateBitCast(value, bitsType), i64);
    parts.magnitude = builder.CreateAnd(parts.bits, signBit - 1);
    // A subnormal has the exponent of the smallest normal value.
    parts.exponent = builder.CreateBinaryIntrinsic(
        Intrinsic::umax, builder.CreateLShr(parts.magnitude, fractionWidth),
        builder.getInt64(1));
    Value *excess = builder.CreateSub(parts.exponent, builder.getInt64(1));
    parts.significand = builder.CreateSub(
        parts.magnitude, builder.CreateShl(excess, fractionWidth));
    return parts;
  };
  auto createFromBits = [&](Value *bits) {
    return builder.CreateBitCast(builder.CreateTrunc(bits, bitsType), type);
  };
  Parts dividend = decompose(function.getArg(0));
  Parts divisor = decompose(function.getArg(1));
  Value *infinity = builder.getInt64(signBit - (uint64_t(1) << fractionWidth));
  Value *isInvalid =
      builder.CreateOr({builder.CreateICmpUGE(dividend.magnitude, infinity),
                        builder.CreateICmpUGT(divisor.magnitude, infinity),
                        builder.CreateIsNull(divisor.magnitude)});
  Value *isSmaller =
      builder.CreateICmpULT(dividend.magnitude, divisor.magnitude);
  Value *firstDistance = builder.CreateSub(dividend.exponent, divisor.exponent);
  builder.CreateCondBr(builder.CreateOr(isInvalid, isSmaller), special, loop);

  builder.SetInsertPoint(special);
  builder.CreateRet(builder.CreateSelect(isInvalid, ConstantFP::getQNaN(type),
                                         function.getArg(0)));

  builder.SetInsertPoint(loop);
  PHINode *partial = builder.CreatePHI(i64, 2);
  PHINode *distance = builder.CreatePHI(i64, 2);
  Value *step = builder.CreateBinaryIntrinsic(
      Intrinsic::umin, distance, builder.getInt64(63 - fractionWidth));
  Value *remainder =
      builder.CreateURem(builder.CreateShl(partial, step), divisor.significand);
  Value *nextDistance = builder.CreateSub(distance, step);
  partial->addIncoming(dividend.significand, entry);
  partial->addIncoming(remainder, loop);
  distance->addIncoming(firstDistance, entry);
  distance->addIncoming(nextDistance, loop);
  builder.CreateCondBr(builder.CreateIsNull(nextDistance), exit, loop);

  // Both products are exact, because the result is representable.
  builder.SetInsertPoint(exit);
  Value *fraction = builder.CreateFMul(
      builder.CreateUIToFP(remainder, type),
      ConstantFP::get(type, std::ldexp(1.0, -int(fractionWidth))));
  Value *sign = builder.CreateAnd(dividend.bits, signBit);
  Value *scale = createFromBits(builder.CreateOr(
      sign, builder.CreateShl(divisor.exponent, fractionWidth)));
  builder.CreateRet(builder.CreateFMul(fraction, scale));
}

static Function *getRemainderFunction(Function &caller, Type *type) {
  Module &module = *caller.getParent();
  StringRef name =
      type->isFloatTy() ? "__gpusafe_frem_f32" : "__gpusafe_frem_f64";
  if (Function *existing = module.getFunction(name))
    return existing;
  Function *function = Function::Create(
      FunctionType::get(type, {type, type}, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, name, module);
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  for (StringRef attribute : {"target-cpu", "target-features"})
    if (caller.hasFnAttribute(attribute))
      function->addFnAttr(caller.getFnAttribute(attribute));
  buildRemainderBody(*function);
  return function;
}

// WORKAROUND(nvptx-frem, llvm/llvm-project#147125): frem is computed from a
// rounded quotient.
bool nvptx::ExpandRemaindersPass::rewrite(Module &module) {
  SmallVector<Instruction *> remainders;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (instruction.getOpcode() == Instruction::FRem &&
          !instruction.hasApproxFunc() &&
          instruction.getType()->getScalarSizeInBits() <= 64)
        remainders.push_back(&instruction);

  for (Instruction *remainder : remainders) {
    IRBuilder<> builder(remainder);
    Type *type = remainder->getType()->getScalarType();
    // A remainder of 16-bit values is exact in f32, and fits their type.
    Type *wideType = type->isDoubleTy() ? type : builder.getFloatTy();
    Function *callee =
        getRemainderFunction(*remainder->getFunction(), wideType);
    auto createCall = [&](ArrayRef<Value *> lane) {
      Value *dividend = builder.CreateFPExt(lane[0], wideType);
      Value *divisor = builder.CreateFPExt(lane[1], wideType);
      return builder.CreateFPTrunc(
          builder.CreateCall(callee, {dividend, divisor}), type);
    };
    replaceAndErase(*remainder, createForEachLane(builder, remainder->getType(),
                                                  {remainder->getOperand(0),
                                                   remainder->getOperand(1)},
                                                  createCall));
  }
  return !remainders.empty();
}
