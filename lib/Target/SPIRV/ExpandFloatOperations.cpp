//===- ExpandFloatOperations.cpp - Float operations for Vulkan ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expands the float operations that the back end lacks, or maps to an
// instruction with a weaker definition. An operation keeps that instruction if
// its fast-math flags allow the difference.
//
//   %m = call float @llvm.minimum(float %a, float %b)
//     becomes
//   %m = select(isnan(%a) or isnan(%b), NaN,
//               select(%a == %b, bitwise or of both, minnum nsz(%a, %b)))

#include "SPIRVPasses.h"
#include "SoftFloat.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/PatternMatch.h"

#include <numbers>

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace gpusafe_spirv;

namespace {
class FloatExpander {
public:
  FloatExpander(IRBuilderBase &builder, Instruction &instruction)
      : builder(builder), instruction(instruction),
        flags(builder.getFastMathFlags()), left(instruction.getOperand(0)),
        type(left->getType()), width(type->getScalarSizeInBits()),
        bitsType(type->getWithNewType(builder.getIntNTy(width))) {}

  // WORKAROUND(spirv-inexact-operations, unreported): fdiv, frem, sqrt and fma
  // become instructions that Vulkan need not round correctly.
  Value *expand() {
    using enum SoftFloatOperation;
    switch (instruction.getOpcode()) {
    case Instruction::FDiv:
      return allowsApproximation() || flags.allowReciprocal()
                 ? nullptr
                 : computeExactly(Divide, {left, getRight()});
    case Instruction::FRem:
      return allowsApproximation()
                 ? nullptr
                 : computeExactly(Remainder, {left, getRight()});
    case Instruction::FPTrunc:
      // Drivers convert through float, which rounds twice.
      return width == 64 && instruction.getType()->getScalarType()->isHalfTy()
                 ? computeExactly(TruncateToHalf, left)
                 : nullptr;
    case Instruction::FPToSI:
    case Instruction::FPToUI:
      return expandConversionToBoolean();
    case Instruction::FCmp:
      return expandComparison(cast<FCmpInst>(instruction));
    default:
      auto *call = dyn_cast<IntrinsicInst>(&instruction);
      return call ? expandIntrinsic(call->getIntrinsicID()) : nullptr;
    }
  }

private:
  Value *getRight() const { return instruction.getOperand(1); }
  Value *getConstant(double number) const {
    return ConstantFP::get(type, number);
  }
  Value *getBits(Value *value) {
    return builder.CreateBitCast(value, bitsType);
  }
  Value *callUnary(Intrinsic::ID id, Value *operand) {
    return builder.CreateUnaryIntrinsic(id, operand);
  }
  Value *testNaN(Value *value) {
    return builder.CreateIntrinsic(CmpInst::makeCmpResultType(type),
                                   Intrinsic::spv_isnan, value);
  }

  bool allowsApproximation() const {
    return flags.approxFunc() ||
           (isa<FPMathOperator>(instruction) &&
            cast<FPMathOperator>(instruction).getFPAccuracy() >= 2.5f);
  }

  Value *computeExactly(SoftFloatOperation operation,
                        ArrayRef<Value *> operands) {
    return emitSoftFloat(builder, operation, instruction.getType(), operands);
  }

  Value *createPair(Value *first, Value *second) {
    Value *pair = PoisonValue::get(instruction.getType());
    return builder.CreateInsertValue(builder.CreateInsertValue(pair, first, 0),
                                     second, 1);
  }

  Value *expandConversionToBoolean() {
    if (!instruction.getType()->isIntOrIntVectorTy(1))
      return nullptr;
    return builder.CreateTrunc(
        builder.CreateFPToSI(left, bitsType->getWithNewBitWidth(32)),
        instruction.getType());
  }

  // WORKAROUND(spirv-ordered-comparison, unreported): fcmp ord and uno become
  // instructions that only OpenCL has.
  Value *expandComparison(FCmpInst &comparison) {
    switch (CmpInst::Predicate predicate = comparison.getPredicate()) {
    case CmpInst::FCMP_FALSE:
    case CmpInst::FCMP_TRUE:
      return ConstantInt::getBool(comparison.getType(),
                                  predicate == CmpInst::FCMP_TRUE);
    case CmpInst::FCMP_ORD:
      return builder.CreateNot(builder.CreateFCmpUNO(left, getRight()));
    case CmpInst::FCMP_UNO: {
      Value *isLeftNaN = testNaN(left);
      if (left == getRight() || match(getRight(), m_NonNaN()))
        return isLeftNaN;
      return builder.CreateOr(isLeftNaN, testNaN(getRight()));
    }
    default:
      return nullptr;
    }
  }

  // WORKAROUND(spirv-minimum-drops-nan, unreported): llvm.minimum and
  // llvm.maximum become NMin and NMax, which drop a NaN and do not order zeros.
  Value *expandExtremum(bool isMinimum, bool propagatesNaN) {
    Value *right = getRight();
    FastMathFlags withoutSignedZeros = flags;
    withoutSignedZeros.setNoSignedZeros();
    Value *result = builder.CreateBinaryIntrinsic(
        isMinimum ? Intrinsic::minnum : Intrinsic::maxnum, left, right,
        withoutSignedZeros);
    if (!flags.noSignedZeros() && !match(right, m_NonZeroNotDenormalFP())) {
      Value *leftBits = getBits(left), *rightBits = getBits(right);
      Value *merged = isMinimum ? builder.CreateOr(leftBits, rightBits)
                                : builder.CreateAnd(leftBits, rightBits);
      Value *magnitudes =
          builder.CreateShl(builder.CreateOr(leftBits, rightBits), 1);
      Value *areZeros = builder.CreateIsNull(magnitudes);
      result = builder.CreateSelect(
          areZeros, builder.CreateBitCast(merged, type), result);
    }
    if (!propagatesNaN || flags.noNaNs())
      return result;
    return builder.CreateSelect(builder.CreateFCmpUNO(left, right),
                                ConstantFP::getQNaN(type), result);
  }

  Value *expandCopySign() {
    Value *magnitude =
        builder.CreateAnd(getBits(left), APInt::getSignedMaxValue(width));
    Value *sign =
        builder.CreateAnd(getBits(getRight()), APInt::getSignMask(width));
    return builder.CreateBitCast(builder.CreateOr(magnitude, sign), type);
  }

  // WORKAROUND(spirv-round-ties, unreported): llvm.round becomes Round, which
  // may break a tie in either direction.
  Value *expandRound() {
    Value *integral = callUnary(Intrinsic::trunc, left);
    Value *fraction =
        callUnary(Intrinsic::fabs, builder.CreateFSub(left, integral));
    Value *step = builder.CreateCopySign(getConstant(1), left);
    Value *roundsAway = builder.CreateFCmpOGE(fraction, getConstant(0.5));
    return builder.CreateSelect(roundsAway, builder.CreateFAdd(integral, step),
                                integral);
  }

  Value *expandModf() {
    Value *integral = callUnary(Intrinsic::trunc, left);
    Value *difference = builder.CreateFSub(left, integral);
    // A device may flush a denormal difference.
    Value *magnitude = callUnary(Intrinsic::fabs, left);
    difference = builder.CreateSelect(
        builder.CreateFCmpOLT(magnitude, getConstant(1)), left, difference);
    Value *fraction = builder.CreateSelect(builder.createIsFPClass(left, fcInf),
                                           getConstant(0), difference);
    return createPair(builder.CreateCopySign(fraction, left), integral);
  }

  Value *expandClassTest(FPClassTest mask) {
    const fltSemantics &semantics = type->getScalarType()->getFltSemantics();
    APInt infinity = APFloat::getInf(semantics).bitcastToAPInt();
    APInt normal = APFloat::getSmallestNormalized(semantics).bitcastToAPInt();
    APInt quietNaN = APFloat::getQNaN(semantics).bitcastToAPInt();
    APInt sign = APInt::getSignMask(width), zero = APInt::getZero(width);
    Value *bits = getBits(left);
    Value *magnitude = builder.CreateAnd(bits, ~sign);
    struct {
      FPClassTest classes;
      APInt begin, end;
    } ranges[] = {
        {fcZero, zero, zero + 1},         {fcSubnormal, zero + 1, normal},
        {fcNormal, normal, infinity},     {fcInf, infinity, infinity + 1},
        {fcSNan, infinity + 1, quietNaN}, {fcQNan, quietNaN, sign}};
    Value *result = ConstantInt::getFalse(instruction.getType());
    for (const auto &[classes, begin, end] : ranges) {
      FPClassTest tested = mask & classes;
      if (!tested)
        continue;
      bool isOnlyNegative = tested != classes && (tested & fcNegative);
      Value *distance = builder.CreateSub(
          tested == classes ? magnitude : bits,
          ConstantInt::get(bitsType, isOnlyNegative ? begin | sign : begin));
      result = builder.CreateOr(
          builder.CreateICmpULT(distance,
                                ConstantInt::get(bitsType, end - begin)),
          result);
    }
    return result;
  }

  // WORKAROUND(spirv-saturating-conversion, unreported): A saturating
  // conversion gets a decoration that only OpenCL has.
  Value *expandSaturatingConversion(bool isSigned) {
    Type *resultType = instruction.getType();
    unsigned resultWidth = resultType->getScalarSizeInBits();
    Value *result = isSigned ? builder.CreateFPToSI(left, resultType)
                             : builder.CreateFPToUI(left, resultType);
    for (bool isUpper : {false, true}) {
      APSInt limit = isUpper ? APSInt::getMaxValue(resultWidth, !isSigned)
                             : APSInt::getMinValue(resultWidth, !isSigned);
      APFloat bound(type->getScalarType()->getFltSemantics());
      bound.convertFromAPInt(limit, isSigned, APFloat::rmTowardZero);
      Value *isOutside =
          builder.CreateFCmp(isUpper ? CmpInst::FCMP_OGT : CmpInst::FCMP_OLT,
                             left, ConstantFP::get(type, bound));
      result = builder.CreateSelect(
          isOutside, ConstantInt::get(resultType, limit), result);
    }
    return builder.CreateSelect(testNaN(left),
                                Constant::getNullValue(resultType), result);
  }

  /// GLSL defines Pow only for a positive, finite base.
  // WORKAROUND(spirv-pow-domain, unreported): llvm.pow becomes Pow, which is
  // undefined for a base of zero or less.
  Value *expandPower(Value *exponent, Value *isOddExponent) {
    Value *base = callUnary(Intrinsic::fabs, left);
    FastMathFlags approximate = flags;
    approximate.setApproxFunc();
    Value *result = builder.CreateBinaryIntrinsic(Intrinsic::pow, base,
                                                  exponent, approximate);
    Value *isLargeBase = builder.CreateFCmpOGT(base, getConstant(1));
    Value *isPositiveExponent = builder.CreateFCmpOGT(exponent, getConstant(0));
    Value *limit =
        builder.CreateSelect(builder.CreateXor(isLargeBase, isPositiveExponent),
                             getConstant(0), ConstantFP::getInfinity(type));
    Value *isLimit =
        builder.CreateOr({builder.createIsFPClass(left, fcZero | fcInf),
                          builder.createIsFPClass(exponent, fcInf)});
    result = builder.CreateSelect(isLimit, limit, result);
    result = builder.CreateSelect(builder.CreateFCmpOEQ(base, getConstant(1)),
                                  getConstant(1), result);
    Value *isNegated =
        builder.CreateAnd(builder.CreateIsNeg(getBits(left)), isOddExponent);
    result =
        builder.CreateSelect(isNegated, builder.CreateFNeg(result), result);
    Value *isFractional =
        builder.CreateFCmpUNE(callUnary(Intrinsic::trunc, exponent), exponent);
    Value *isNaN = builder.CreateOr(
        {builder.CreateFCmpUNO(left, exponent),
         builder.CreateAnd(
             isFractional,
             builder.createIsFPClass(left, fcNegNormal | fcNegSubnormal))});
    result = builder.CreateSelect(isNaN, ConstantFP::getQNaN(type), result);
    Value *isOne =
        builder.CreateOr({builder.CreateFCmpOEQ(left, getConstant(1)),
                          builder.createIsFPClass(exponent, fcZero)});
    return builder.CreateSelect(isOne, getConstant(1), result);
  }

  Value *testOdd(Value *value) {
    Value *half = builder.CreateFMul(value, getConstant(0.5));
    Value *fraction =
        builder.CreateFSub(half, callUnary(Intrinsic::trunc, half));
    return builder.CreateFCmpOEQ(callUnary(Intrinsic::fabs, fraction),
                                 getConstant(0.5));
  }

  /// Multiplies by repeated squaring. The order of the products is unspecified.
  Value *expandIntegerPower() {
    Value *exponent = getRight();
    Value *count = builder.CreateBinaryIntrinsic(Intrinsic::abs, exponent,
                                                 builder.getFalse());
    Value *result = getConstant(1), *square = left;
    for (unsigned bit : seq(exponent->getType()->getScalarSizeInBits())) {
      Value *isSet =
          builder.CreateTrunc(builder.CreateLShr(count, bit),
                              CmpInst::makeCmpResultType(count->getType()));
      result = builder.CreateSelect(isSet, builder.CreateFMul(result, square),
                                    result);
      square = builder.CreateFMul(square, square);
    }
    Value *reciprocal = builder.CreateFDiv(getConstant(1), result);
    return builder.CreateSelect(builder.CreateIsNeg(exponent), reciprocal,
                                result);
  }

  Value *expandScale() {
    Value *exponent = getRight();
    Type *exponentType = exponent->getType();
    if (exponentType->getScalarSizeInBits() > 32) {
      exponent = builder.CreateBinaryIntrinsic(
          Intrinsic::smin, exponent, ConstantInt::get(exponentType, INT32_MAX));
      exponent = builder.CreateBinaryIntrinsic(
          Intrinsic::smax, exponent,
          ConstantInt::getSigned(exponentType, INT32_MIN));
    }
    exponent = builder.CreateSExtOrTrunc(exponent,
                                         exponentType->getWithNewBitWidth(32));
    return computeExactly(SoftFloatOperation::Scale, {left, exponent});
  }

  Value *expandFrexp() {
    Value *fraction =
        emitSoftFloat(builder, SoftFloatOperation::Fraction, type, left);
    Value *exponent = emitSoftFloat(builder, SoftFloatOperation::Exponent,
                                    bitsType->getWithNewBitWidth(32), left);
    return createPair(
        fraction,
        builder.CreateSExtOrTrunc(
            exponent, instruction.getType()->getStructElementType(1)));
  }

  Value *expandIntrinsic(Intrinsic::ID id) {
    bool allowsUnfused = flags.allowContract() || flags.allowReassoc();
    switch (id) {
    case Intrinsic::sqrt:
      return allowsApproximation()
                 ? nullptr
                 : computeExactly(SoftFloatOperation::SquareRoot, left);
    case Intrinsic::fma:
      return allowsUnfused || flags.approxFunc()
                 ? nullptr
                 : computeExactly(
                       SoftFloatOperation::FusedMultiplyAdd,
                       {left, getRight(), instruction.getOperand(2)});
    case Intrinsic::fmuladd:
      // The back end would split it too, but without NoContraction.
      return flags.allowReassoc()
                 ? nullptr
                 : builder.CreateFAdd(builder.CreateFMul(left, getRight()),
                                      instruction.getOperand(2));
    case Intrinsic::minnum:
    case Intrinsic::maxnum:
      if (flags.noSignedZeros())
        return nullptr;
      [[fallthrough]];
    case Intrinsic::minimumnum:
    case Intrinsic::maximumnum:
      return expandExtremum(id == Intrinsic::minnum ||
                                id == Intrinsic::minimumnum,
                            /*propagatesNaN=*/false);
    case Intrinsic::minimum:
    case Intrinsic::maximum:
      return expandExtremum(id == Intrinsic::minimum, /*propagatesNaN=*/true);
    case Intrinsic::copysign:
      return expandCopySign();
    case Intrinsic::round:
      return expandRound();
    case Intrinsic::lround:
    case Intrinsic::llround:
      return builder.CreateFPToSI(expandRound(), instruction.getType());
    case Intrinsic::lrint:
    case Intrinsic::llrint:
      return builder.CreateFPToSI(callUnary(Intrinsic::roundeven, left),
                                  instruction.getType());
    case Intrinsic::modf:
      return expandModf();
    case Intrinsic::frexp:
      return expandFrexp();
    case Intrinsic::ldexp:
      return expandScale();
    case Intrinsic::is_fpclass:
      return expandClassTest(
          FPClassTest(cast<ConstantInt>(getRight())->getZExtValue()));
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
      return expandSaturatingConversion(id == Intrinsic::fptosi_sat);
    case Intrinsic::canonicalize:
      return builder.CreateSelect(testNaN(left), ConstantFP::getQNaN(type),
                                  left);
    case Intrinsic::pow:
      return flags.approxFunc() ? nullptr
                                : expandPower(getRight(), testOdd(getRight()));
    case Intrinsic::powi:
      return expandIntegerPower();
    case Intrinsic::exp10:
      return callUnary(
          Intrinsic::exp2,
          builder.CreateFMul(
              left, getConstant(std::numbers::ln10 / std::numbers::ln2)));
    // WORKAROUND(spirv-half-log10, unreported): The factor of a half log10 has
    // the encoding of a float.
    case Intrinsic::log10:
      return builder.CreateFMul(
          callUnary(Intrinsic::log2, left),
          getConstant(std::numbers::ln2 / std::numbers::ln10));
    case Intrinsic::sincos: {
      Value *sine = callUnary(Intrinsic::sin, left);
      return createPair(sine, callUnary(Intrinsic::cos, left));
    }
    // The back end compares with OpFOrdNotEqual, which is false for a NaN.
    case Intrinsic::spv_all:
    case Intrinsic::spv_any:
      return builder.CreateIntrinsic(
          instruction.getType(), id,
          builder.CreateFCmpUNE(left, getConstant(0)));
    default:
      return nullptr;
    }
  }

  IRBuilderBase &builder;
  Instruction &instruction;
  FastMathFlags flags;
  Value *left;
  /// The type of `left`.
  Type *type;
  unsigned width;
  Type *bitsType;
};
} // namespace

/// Returns the ordinary operation for `call`, if it rounds to nearest.
static Value *expandConstrained(IRBuilderBase &builder,
                                ConstrainedFPIntrinsic &call) {
  if (!is_contained({RoundingMode::NearestTiesToEven, RoundingMode::Dynamic},
                    call.getRoundingMode().value_or(RoundingMode::Dynamic)))
    return nullptr;
  SmallVector<Value *> operands(
      call.arg_begin(), call.arg_begin() + call.getNonMetadataArgCount());
  if (auto *comparison = dyn_cast<ConstrainedFPCmpIntrinsic>(&call))
    return builder.CreateFCmp(comparison->getPredicate(), operands[0],
                              operands[1]);
  unsigned opcode = 0;
  Intrinsic::ID id = Intrinsic::not_intrinsic;
  switch (call.getIntrinsicID()) {
#define INSTRUCTION(NAME, COUNT, ROUNDS, INTRINSIC)                            \
  case Intrinsic::INTRINSIC:                                                   \
    opcode = Instruction::NAME;                                                \
    break;
#define FUNCTION(NAME, COUNT, ROUNDS, INTRINSIC)                               \
  case Intrinsic::INTRINSIC:                                                   \
    id = Intrinsic::NAME;                                                      \
    break;
#define CMP_INSTRUCTION(...)
#include "llvm/IR/ConstrainedOps.def"
  default:
    return nullptr;
  }
  if (id)
    return builder.CreateIntrinsic(call.getType(), id, operands);
  if (Instruction::isCast(opcode))
    return builder.CreateCast(Instruction::CastOps(opcode), operands[0],
                              call.getType());
  return builder.CreateNAryOp(opcode, operands);
}

Value *gpusafe_spirv::expandFloatOperation(IRBuilderBase &builder,
                                           Instruction &instruction) {
  if (auto *constrained = dyn_cast<ConstrainedFPIntrinsic>(&instruction))
    return expandConstrained(builder, *constrained);
  if (!instruction.getNumOperands())
    return nullptr;
  Type *scalar = instruction.getOperand(0)->getType()->getScalarType();
  if (!scalar->isFloatingPointTy() || !isNativeType(scalar))
    return nullptr;
  return FloatExpander(builder, instruction).expand();
}
