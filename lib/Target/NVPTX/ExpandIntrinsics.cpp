//===- ExpandIntrinsics.cpp - Operations that cannot be selected ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expands the intrinsics on which the back end aborts, and `va_arg`, for
// which it reads a generic address as a local one:
//
//   call i64 @llvm.lrint.i64.f32(float %x)  =>  fptosi (llvm.rint %x) to i64

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static Value *createResultPair(IRBuilderBase &builder, Type *type, Value *first,
                               Value *second) {
  Value *pair = builder.CreateInsertValue(PoisonValue::get(type), first, 0);
  return builder.CreateInsertValue(pair, second, 1);
}

static Value *createModf(IRBuilderBase &builder, Type *resultType,
                         Value *input) {
  Type *type = input->getType();
  Value *integral = builder.CreateUnaryIntrinsic(Intrinsic::trunc, input);
  // The difference would be NaN for an infinity.
  Value *fraction = builder.CreateSelect(builder.CreateFCmpOEQ(input, integral),
                                         ConstantFP::getZero(type),
                                         builder.CreateFSub(input, integral));
  return createResultPair(builder, resultType,
                          builder.CreateCopySign(fraction, input), integral);
}

static Value *createFrexpThroughF32(IRBuilderBase &builder, Type *resultType,
                                    Value *input) {
  Type *wideType = input->getType()->getWithNewType(builder.getFloatTy());
  Value *pair = builder.CreateIntrinsic(
      Intrinsic::frexp, {wideType, resultType->getStructElementType(1)},
      builder.CreateFPExt(input, wideType));
  Value *fraction = builder.CreateFPTrunc(builder.CreateExtractValue(pair, 0),
                                          input->getType());
  return createResultPair(builder, resultType, fraction,
                          builder.CreateExtractValue(pair, 1));
}

// WORKAROUND(nvptx-unselected-intrinsics, unreported): several intrinsics have
// neither a pattern nor an expansion.
/// Returns the replacement of `call`, or null if it needs none.
static Value *createIntrinsicExpansion(IntrinsicInst &call) {
  if (call.arg_size() != 1)
    return nullptr;
  IRBuilder<> builder(&call);
  Value *input = call.getArgOperand(0);
  Type *type = input->getType();
  auto roundToInteger = [&](Intrinsic::ID rounding) {
    // An input out of range gives an unspecified value, and not poison.
    return builder.CreateFreeze(builder.CreateFPToSI(
        builder.CreateUnaryIntrinsic(rounding, input), call.getType()));
  };
  switch (call.getIntrinsicID()) {
  case Intrinsic::llrint:
  case Intrinsic::lrint:
    return roundToInteger(Intrinsic::rint);
  case Intrinsic::llround:
  case Intrinsic::lround:
    return roundToInteger(Intrinsic::round);
  case Intrinsic::modf:
    return createModf(builder, call.getType(), input);
  case Intrinsic::frexp:
    if (!type->getScalarType()->is16bitFPTy())
      return nullptr;
    return createFrexpThroughF32(builder, call.getType(), input);
  case Intrinsic::canonicalize: {
    if (!type->isVectorTy() && !type->isBFloatTy())
      return nullptr;
    // CheckRuntimeCallsPass has reported a float of more than 64 bits.
    if (type->getScalarSizeInBits() > 64)
      return nullptr;
    Value *one = nvptx::createOpaqueCopy(
        builder, builder.CreateBitCast(ConstantFP::get(type, 1),
                                       nvptx::getBitsType(type)));
    return builder.CreateFMul(input, builder.CreateBitCast(one, type));
  }
  case Intrinsic::bswap:
    // From sm_100 on, <2 x i32> is a legal type.
    if (!type->isVectorTy() || !type->isIntOrIntVectorTy(32))
      return nullptr;
    return nvptx::createForEachLane(
        builder, type, input, [&](ArrayRef<Value *> lane) {
          return nvptx::createOpaqueCopy(
              builder, builder.CreateUnaryIntrinsic(Intrinsic::bswap, lane[0]));
        });
  default:
    return nullptr;
  }
}

// WORKAROUND(nvptx-va-arg, unreported): va_arg loads from local memory, but the
// caller passes a generic address.
static Value *createVariadicArgumentLoad(VAArgInst &read) {
  IRBuilder<> builder(&read);
  const DataLayout &layout = read.getDataLayout();
  uint64_t alignment = layout.getABITypeAlign(read.getType()).value();
  Value *position =
      builder.CreateLoad(builder.getPtrTy(), read.getPointerOperand());
  Value *address = builder.CreatePtrToInt(position, builder.getInt64Ty());
  Value *padding = builder.CreateAnd(builder.CreateNeg(address), alignment - 1);
  position = builder.CreatePtrAdd(position, padding);
  Value *size = builder.getInt64(layout.getTypeAllocSize(read.getType()));
  builder.CreateStore(builder.CreatePtrAdd(position, size),
                      read.getPointerOperand());
  return builder.CreateLoad(read.getType(), position);
}

bool nvptx::ExpandIntrinsicsPass::rewrite(Function &function) {
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    Value *replacement = nullptr;
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
      replacement = createIntrinsicExpansion(*call);
    else if (auto *read = dyn_cast<VAArgInst>(&instruction))
      replacement = createVariadicArgumentLoad(*read);
    if (replacement) {
      replaceAndErase(instruction, replacement);
      changed = true;
    }
  }
  return changed;
}
