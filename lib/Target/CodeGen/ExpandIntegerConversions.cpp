//===- ExpandIntegerConversions.cpp - Between integers and floats ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A value that is rounded to nearest twice can land on a tie that it was not
// on: 0x1010001 becomes the f32 0x1010000, and then the bf16 0x1000000 in place
// of 0x1020000. *Rounding to odd* (truncate, and set the lowest kept bit if a
// dropped bit was set) never creates a tie, if it keeps at least two bits more
// than the final type. So:
//
//   sitofp i32 %x to bfloat
//     ->  fptrunc (sitofp (%x rounded to odd at 24 bits) to float) to bfloat
//
// An integer of more than 64 bits is rounded to odd in the same way, converted
// as an i64, and scaled. The opposite conversion shifts the significand.

#include "GenericPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

/// The widest integer that every back end converts with an instruction.
constexpr unsigned nativeConversionWidth = 64;
/// The widest integer that the runtime library of a CPU converts.
constexpr unsigned libraryConversionWidth = 128;
constexpr unsigned singlePrecision = 24;

namespace {
struct OddRoundedInteger {
  /// The rounded value, whose `droppedBitCount` low bits are zero.
  Value *value;
  Value *droppedBitCount;
};
} // namespace

/// Rounds `value` to odd, keeping `precision` bits apart from the sign.
static OddRoundedInteger roundIntegerToOdd(IRBuilder<> &builder, Value *value,
                                           bool isSigned, unsigned precision) {
  Type *type = value->getType();
  unsigned width = type->getScalarSizeInBits();
  assert(width > precision && "the value has no bit to drop");
  Value *magnitude = value;
  if (isSigned)
    magnitude = builder.CreateXor(value, builder.CreateAShr(value, width - 1));
  // This bit keeps `droppedBitCount` from being negative.
  magnitude =
      builder.CreateOr(magnitude, APInt::getOneBitSet(width, precision - 1));
  Value *leadingZeros = builder.CreateBinaryIntrinsic(
      Intrinsic::ctlz, magnitude, builder.getTrue());
  Value *droppedBitCount = builder.CreateSub(
      ConstantInt::get(type, width - precision), leadingZeros);
  Value *keptMask =
      builder.CreateShl(Constant::getAllOnesValue(type), droppedBitCount);
  Value *droppedMask = builder.CreateNot(keptMask);
  // The sum carries into the lowest kept bit if a dropped bit is set.
  Value *sticky =
      builder.CreateAdd(builder.CreateAnd(value, droppedMask), droppedMask);
  return {builder.CreateAnd(builder.CreateOr(value, sticky), keptMask),
          droppedBitCount};
}

/// Returns 2 to the power `exponent`, an unsigned integer that is clamped to
/// the largest exponent of `floatType`.
static Value *createPowerOfTwo(IRBuilder<> &builder, Value *exponent,
                               Type *floatType) {
  const fltSemantics &semantics = floatType->getScalarType()->getFltSemantics();
  Type *bitsType =
      exponent->getType()->getWithNewBitWidth(floatType->getScalarSizeInBits());
  Value *bias =
      ConstantInt::get(bitsType, APFloat::semanticsMaxExponent(semantics));
  Value *clamped = builder.CreateBinaryIntrinsic(
      Intrinsic::umin, builder.CreateTrunc(exponent, bitsType), bias);
  Value *bits = builder.CreateShl(builder.CreateAdd(clamped, bias),
                                  APFloat::semanticsPrecision(semantics) - 1);
  return builder.CreateBitCast(bits, floatType);
}

static Value *expandIntegerToFloat(CastInst &conversion) {
  IRBuilder<> builder(&conversion);
  bool isSigned = isa<SIToFPInst>(conversion);
  Type *integerType = conversion.getSrcTy();
  Type *resultType = conversion.getDestTy();
  bool isNarrowResult = resultType->getScalarSizeInBits() == 16;
  Type *floatType = isNarrowResult
                        ? resultType->getWithNewType(builder.getFloatTy())
                        : resultType;
  auto [rounded, droppedBitCount] = roundIntegerToOdd(
      builder, conversion.getOperand(0), isSigned,
      isNarrowResult ? singlePrecision : nativeConversionWidth - 1);

  if (integerType->getScalarSizeInBits() <= nativeConversionWidth)
    return builder.CreateFPTrunc(
        builder.CreateCast(conversion.getOpcode(), rounded, floatType),
        resultType);

  Value *significand = isSigned ? builder.CreateAShr(rounded, droppedBitCount)
                                : builder.CreateLShr(rounded, droppedBitCount);
  significand = builder.CreateTrunc(
      significand, integerType->getWithNewBitWidth(isNarrowResult ? 32 : 64));
  Value *converted = builder.CreateSIToFP(significand, floatType);
  Value *scale = createPowerOfTwo(builder, droppedBitCount, floatType);
  return builder.CreateFPTrunc(builder.CreateFMul(converted, scale),
                               resultType);
}

/// Truncates `value`, an f64, to `integerType`. The result may be poison if it
/// does not fit.
static Value *createWideTruncation(IRBuilder<> &builder, Value *value,
                                   Type *integerType) {
  constexpr unsigned fractionBitCount = 52;
  constexpr uint64_t implicitBit = uint64_t(1) << fractionBitCount;
  Type *bitsType = integerType->getWithNewBitWidth(64);
  Value *bits = builder.CreateBitCast(value, bitsType);
  Value *significand =
      builder.CreateOr(builder.CreateAnd(bits, implicitBit - 1), implicitBit);
  Value *exponent =
      builder.CreateAnd(builder.CreateLShr(bits, fractionBitCount), 0x7ff);
  // At this biased exponent, the significand is the value.
  Value *unitExponent = ConstantInt::get(bitsType, 1023 + fractionBitCount);
  Value *rightShift = builder.CreateBinaryIntrinsic(
      Intrinsic::umin,
      builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, unitExponent,
                                    exponent),
      ConstantInt::get(bitsType, 63));
  Value *leftShift = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat,
                                                   exponent, unitExponent);
  Value *magnitude = builder.CreateZExt(
      builder.CreateLShr(significand, rightShift), integerType);
  leftShift = builder.CreateZExt(leftShift, integerType);
  magnitude = builder.CreateShl(magnitude, leftShift);
  Value *sign = builder.CreateSExt(builder.CreateAShr(bits, 63), integerType);
  return builder.CreateSub(builder.CreateXor(magnitude, sign), sign);
}

/// Returns `result`, or what a saturating conversion gives where the f64
/// `value` is out of range or NaN.
static Value *saturateConversion(IRBuilder<> &builder, Value *value,
                                 Value *result, bool isSigned) {
  Type *type = result->getType();
  unsigned width = type->getScalarSizeInBits();
  auto selectIf = [&](CmpInst::Predicate predicate, const APFloat &bound,
                      const APInt &saturated) {
    Value *condition = builder.CreateFCmp(
        predicate, value, ConstantFP::get(value->getType(), bound));
    result = builder.CreateSelect(condition, ConstantInt::get(type, saturated),
                                  result);
  };
  APFloat zero(0.0);
  APFloat limit = scalbn(APFloat(1.0), isSigned ? width - 1 : width,
                         APFloat::rmNearestTiesToEven);
  if (isSigned) {
    selectIf(CmpInst::FCMP_OGE, limit, APInt::getSignedMaxValue(width));
    selectIf(CmpInst::FCMP_OLE, -limit, APInt::getSignedMinValue(width));
    selectIf(CmpInst::FCMP_UNO, zero, APInt::getZero(width));
  } else {
    selectIf(CmpInst::FCMP_OGE, limit, APInt::getMaxValue(width));
    selectIf(CmpInst::FCMP_ULE, zero, APInt::getZero(width));
  }
  return result;
}

static bool isSaturatingConversion(const Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && (call->getIntrinsicID() == Intrinsic::fptosi_sat ||
                  call->getIntrinsicID() == Intrinsic::fptoui_sat);
}

static Value *expandFloatToInteger(Instruction &conversion) {
  IRBuilder<> builder(&conversion);
  Value *source = conversion.getOperand(0);
  Value *value = builder.CreateFPExt(
      source, source->getType()->getWithNewType(builder.getDoubleTy()));
  Value *result = createWideTruncation(builder, value, conversion.getType());
  auto *call = dyn_cast<IntrinsicInst>(&conversion);
  if (!call)
    return result;
  return saturateConversion(builder, value, result,
                            call->getIntrinsicID() == Intrinsic::fptosi_sat);
}

// WORKAROUND(wide-integer-conversions, llvm/llvm-project#200291): The expansion
// of a conversion from a wide integer wraps where it should overflow, that from
// bf16 reads the wrong bits, and NVPTX has no expansion.
static bool isFaultyWideConversion(const TargetMachine &machine,
                                   Type *integerType, Type *floatType) {
  unsigned width = integerType->getScalarSizeInBits();
  if (width <= nativeConversionWidth || floatType->getScalarSizeInBits() > 64)
    return false;
  return width > libraryConversionWidth || machine.getTargetTriple().isGPU();
}

// WORKAROUND(integer-to-bf16-double-rounding, unreported): The back ends
// convert an integer to bf16 through f32 or f64, which rounds twice.
static bool isRoundedTwice(CastInst &conversion) {
  if (!conversion.getDestTy()->getScalarType()->isBFloatTy())
    return false;
  Value *source = conversion.getOperand(0);
  // AArch64 lacks the library call, even for an exact conversion.
  if (source->getType()->getScalarSizeInBits() > nativeConversionWidth)
    return true;
  const DataLayout &layout = conversion.getDataLayout();
  unsigned magnitudeBitCount =
      isa<SIToFPInst>(conversion)
          ? ComputeMaxSignificantBits(source, layout) - 1
          : computeKnownBits(source, layout).countMaxActiveBits();
  return magnitudeBitCount > singlePrecision;
}

// WORKAROUND(nvptx-float-to-i1, llvm/llvm-project#200718): A conversion to i1
// is selected as a test for zero.
// WORKAROUND(amdgpu-float-to-i1, unreported): It is selected as a test for
// equality with 1.0 or -1.0, which is false for 1.5.
static bool isFaultyBooleanConversion(const TargetMachine &machine,
                                      const Instruction &instruction) {
  const Triple &triple = machine.getTargetTriple();
  return instruction.getType()->isIntOrIntVectorTy(1) &&
         (triple.isNVPTX() || triple.isAMDGCN());
}

/// The result also saturates, and is false for a NaN.
static Value *expandFloatToBoolean(Instruction &conversion) {
  auto *call = dyn_cast<IntrinsicInst>(&conversion);
  IRBuilder<> builder(&conversion);
  Value *source = conversion.getOperand(0);
  if (call ? call->getIntrinsicID() == Intrinsic::fptosi_sat
           : isa<FPToSIInst>(conversion))
    return builder.CreateFCmpOLE(source,
                                 ConstantFP::get(source->getType(), -1));
  return builder.CreateFCmpOGE(source, ConstantFP::get(source->getType(), 1));
}

bool mlir::gpusafe::ExpandIntegerConversionsPass::rewrite(
    Instruction &instruction) {
  if (isa<SIToFPInst, UIToFPInst>(instruction)) {
    auto &conversion = cast<CastInst>(instruction);
    if (!isFaultyWideConversion(machine, conversion.getSrcTy(),
                                conversion.getDestTy()) &&
        (hasIntegerToBFloat || !isRoundedTwice(conversion)))
      return false;
    replaceAndErase(conversion, expandIntegerToFloat(conversion));
    return true;
  }
  if (!isa<FPToSIInst, FPToUIInst>(instruction) &&
      !isSaturatingConversion(instruction))
    return false;
  if (isFaultyBooleanConversion(machine, instruction)) {
    replaceAndErase(instruction, expandFloatToBoolean(instruction));
    return true;
  }
  if (!isFaultyWideConversion(machine, instruction.getType(),
                              instruction.getOperand(0)->getType()))
    return false;
  replaceAndErase(instruction, expandFloatToInteger(instruction));
  return true;
}
