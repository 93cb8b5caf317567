//===- KeepHalfSubnormals.cpp - 16-bit floats where f32 flushes -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// If a function flushes f32 subnormals, the back end also gives `.ftz` to its
// f16 instructions, computes bf16 in flushing f32 instructions before sm_90,
// and emits `setp.ftz.bf16`, which PTX lacks. Those operations become
// intrinsics and wider comparisons that do not flush:
//
//   fadd half %a, %b  =>  call half @llvm.nvvm.fma.rn.f16(%a, 1.0, %b)

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static Value *createUnflushedFma(IRBuilderBase &builder,
                                 ArrayRef<Value *> operands) {
  Type *type = operands[0]->getType();
  bool isHalf = type->getScalarType()->isHalfTy();
  if (type->isVectorTy() && type->getPrimitiveSizeInBits() == 32)
    return builder.CreateIntrinsic(isHalf ? Intrinsic::nvvm_fma_rn_f16x2
                                          : Intrinsic::nvvm_fma_rn_bf16x2,
                                   operands);
  auto createLane = [&](ArrayRef<Value *> lane) -> Value * {
    return builder.CreateIntrinsic(isHalf ? Intrinsic::nvvm_fma_rn_f16
                                          : Intrinsic::nvvm_fma_rn_bf16,
                                   lane);
  };
  return nvptx::createForEachLane(builder, type, operands, createLane);
}

/// Extends `value` to a type in which it is normal, without flushing it, and so
/// that the back end cannot narrow the operation that uses it.
static Value *createUnflushedExtension(IRBuilderBase &builder, Value *value) {
  Type *type = value->getType();
  if (type->getScalarType()->isHalfTy()) {
    Type *wideType = type->getWithNewType(builder.getFloatTy());
    Value *bits = builder.CreateBitCast(builder.CreateFPExt(value, wideType),
                                        nvptx::getBitsType(wideType));
    return builder.CreateBitCast(nvptx::createOpaqueCopy(builder, bits),
                                 wideType);
  }
  // With the same fields, an f64 is the bf16 value times 2^-896.
  Type *wideType = type->getWithNewType(builder.getDoubleTy());
  Value *bits =
      builder.CreateSExt(builder.CreateBitCast(value, nvptx::getBitsType(type)),
                         nvptx::getBitsType(wideType));
  Value *isFinite =
      builder.CreateICmpNE(builder.CreateAnd(bits, 0x7f80),
                           ConstantInt::get(bits->getType(), 0x7f80));
  Value *sign = builder.CreateAnd(bits, uint64_t(1) << 63);
  Value *fields = builder.CreateShl(builder.CreateAnd(bits, 0x7fff), 45);
  fields = builder.CreateSelect(isFinite, fields,
                                builder.CreateOr(fields, uint64_t(7) << 60));
  Value *scaled =
      builder.CreateBitCast(builder.CreateOr(sign, fields), wideType);
  return builder.CreateFMul(scaled, ConstantFP::get(wideType, 0x1p896));
}

/// Returns the replacement of `instruction`, or null if it needs none.
static Value *createUnflushedOperation(Instruction &instruction, bool hasFma) {
  IRBuilder<> builder(&instruction);
  Value *left = instruction.getOperand(0), *right = instruction.getOperand(1);
  Type *type = left->getType();
  if (auto *comparison = dyn_cast<FCmpInst>(&instruction)) {
    left = createUnflushedExtension(builder, left);
    right = createUnflushedExtension(builder, right);
    return builder.CreateFCmp(comparison->getPredicate(), left, right);
  }
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  switch (call ? call->getIntrinsicID() : Intrinsic::not_intrinsic) {
  case Intrinsic::maximum:
  case Intrinsic::maximumnum:
  case Intrinsic::maxnum:
  case Intrinsic::minimum:
  case Intrinsic::minimumnum:
  case Intrinsic::minnum:
    if (!type->getScalarType()->isHalfTy())
      return nullptr;
    left = createUnflushedExtension(builder, left);
    right = createUnflushedExtension(builder, right);
    return builder.CreateFPTrunc(builder.CreateBinaryIntrinsic(
                                     call->getIntrinsicID(), left, right, call),
                                 type);
  case Intrinsic::fma:
  case Intrinsic::fmuladd:
    return hasFma ? createUnflushedFma(builder,
                                       {left, right, call->getArgOperand(2)})
                  : nullptr;
  default:
    break;
  }
  switch (hasFma ? instruction.getOpcode() : 0) {
  case Instruction::FAdd:
    return createUnflushedFma(builder, {right, ConstantFP::get(type, 1), left});
  case Instruction::FSub:
    return createUnflushedFma(builder,
                              {right, ConstantFP::get(type, -1), left});
  case Instruction::FMul:
    return createUnflushedFma(builder,
                              {left, right, ConstantFP::getNegativeZero(type)});
  default:
    return nullptr;
  }
}

// WORKAROUND(nvptx-half-flush, llvm/llvm-project#211128): the denormal mode of
// f32 is applied to f16 and bf16 instructions.
bool nvptx::KeepHalfSubnormalsPass::rewrite(Function &function) {
  if (!flushesSubnormals(function))
    return false;
  bool mayFlush = function.getDenormalMode(APFloat::IEEEhalf()).Output ==
                  DenormalMode::PreserveSign;
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    if (instruction.getNumOperands() < 2)
      continue;
    Type *type = instruction.getOperand(0)->getType()->getScalarType();
    if (!type->is16bitFPTy())
      continue;
    // From sm_90 on, only the comparison of bf16 has `.ftz`.
    bool isNativeBFloat = type->isBFloatTy() && smVersion >= 90;
    if (isNativeBFloat ? !isa<FCmpInst>(instruction) : mayFlush)
      continue;
    bool hasFma = type->isHalfTy() || smVersion >= 80;
    if (Value *replacement = createUnflushedOperation(instruction, hasFma)) {
      replaceAndErase(instruction, replacement);
      changed = true;
    }
  }
  return changed;
}
