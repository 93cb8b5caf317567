//===- FloatConversions.cpp - Conversions between floats ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A conversion that LLVM lacks or gets wrong is computed on the bits: a
// truncation with a rounding mode, and a conversion to or from a float of 8
// bits or fewer. For example,
//
//   %r = arith.truncf %x toward_zero : f32 to f16
//
// becomes integer ops on the bits of `%x`, and an `arith.bitcast` to f16,
// unless the target has an instruction for it.

#include "Expansions.h"

#include "mlir/Conversion/ArithCommon/AttrToLLVMConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::arithmetic {

namespace {
/// The encoding of a float type.
struct FloatEncoding {
  explicit FloatEncoding(Type type) : FloatEncoding(cast<FloatType>(type)) {}
  explicit FloatEncoding(FloatType type)
      : semantics(type.getFloatSemantics()),
        bitWidth(type.getIntOrFloatBitWidth()),
        fractionBitCount(APFloat::semanticsPrecision(semantics) - 1),
        bias(1 - APFloat::semanticsMinExponent(semantics)),
        hasInfinity(APFloat::semanticsHasInf(semantics)),
        hasNaN(APFloat::semanticsHasNaN(semantics)),
        hasNegativeZero(!hasNaN || !getNaNBits().isSignMask()) {}

  APInt getLargestBits() const {
    return APFloat::getLargest(semantics).bitcastToAPInt();
  }
  APInt getNaNBits() const {
    return APFloat::getQNaN(semantics).bitcastToAPInt();
  }

  const llvm::fltSemantics &semantics;
  int bitWidth, fractionBitCount, bias;
  bool hasInfinity, hasNaN, hasNegativeZero;
};
} // namespace

/// Returns the exact f32 value of a float of at most 8 bits.
static Term decodeSmallFloat(Term value) {
  Type f32 = value.getBuilder().getF32Type();
  FloatEncoding source(value.getElementType()), result(f32);
  Term bits = value.getBits().resizeTo(32);
  if (isa<Float8E8M0FNUType>(value.getElementType())) {
    // It is only an exponent, and 2^-127 is subnormal in f32.
    Term power =
        (bits << result.fractionBitCount).castTo<arith::BitcastOp>(f32);
    power = select(bits == 0, power.getPowerOfTwo(-result.bias), power);
    return select(bits == 0xff, power.getNaN(), power);
  }
  int signBit = 1 << (source.bitWidth - 1);
  Term magnitude = bits & (signBit - 1);
  Term normal =
      ((magnitude << (result.fractionBitCount - source.fractionBitCount)) +
       ((result.bias - source.bias) << result.fractionBitCount))
          .castTo<arith::BitcastOp>(f32);
  Term subnormal =
      magnitude.castTo<arith::UIToFPOp>(f32) *
      normal.getPowerOfTwo(1 - source.bias - source.fractionBitCount);
  Term decoded =
      select(magnitude < (1 << source.fractionBitCount), subnormal, normal);
  uint64_t largest = source.getLargestBits().getZExtValue();
  if (source.hasNaN)
    decoded =
        select(source.hasNegativeZero ? magnitude > largest : bits == signBit,
               decoded.getNaN(), decoded);
  if (source.hasInfinity)
    decoded = select(magnitude == largest + 1, decoded.getInfinity(), decoded);
  return select(bits >= signBit, -decoded, decoded);
}

/// Returns whether `mode` rounds a value of the given sign away from zero, or
/// nothing for the two modes that round to nearest.
static std::optional<Term> roundsAwayFromZero(arith::RoundingMode mode,
                                              Term isNegative) {
  switch (mode) {
  case arith::RoundingMode::downward:
    return isNegative;
  case arith::RoundingMode::upward:
    return !isNegative;
  case arith::RoundingMode::toward_zero:
    return isNegative.materialize(0);
  case arith::RoundingMode::to_nearest_even:
  case arith::RoundingMode::to_nearest_away:
    return std::nullopt;
  }
  llvm_unreachable("unknown rounding mode");
}

/// Rounds `value` to the narrower type `element` with integer ops. Overflow
/// gives an infinity, or else a NaN, or else the largest value of the type.
static Term encodeFloat(Term value, Type element, arith::RoundingMode mode) {
  TermBuilder &builder = value.getBuilder();
  // The source needs an implicit integer bit, and no subnormal value that is
  // normal in the result.
  if (value.getBitWidth() < 32)
    value = value.convertTo(builder.getF32Type());
  else if (value.getElementType().isF80())
    value = value.convertTo(builder.getF128Type());
  FloatEncoding source(value.getElementType()), result(element);
  assert(source.bias >= result.bias && "the result has a wider range");
  Term bits = value.getBits();
  Term isNegative = bits < 0;
  Term magnitude =
      bits & bits.getConstant(APInt::getSignedMaxValue(source.bitWidth));
  Term exponent = getMaximum(magnitude >> source.fractionBitCount, 1) - 1;
  Term significand = magnitude - (exponent << source.fractionBitCount);

  // A subnormal result, with a negative `exponent` here, loses more bits.
  exponent = exponent - (source.bias - result.bias);
  Term shift = getMinimum(getMaximum(-exponent, 0) + (source.fractionBitCount -
                                                      result.fractionBitCount),
                          source.fractionBitCount + 2);
  Term unit = bits.materialize(1) << shift;
  std::optional<Term> isAway = roundsAwayFromZero(mode, isNegative);
  Term increment = isAway ? select(*isAway, unit - 1, 0) : unit >> 1;
  if (mode == arith::RoundingMode::to_nearest_even)
    increment = increment - 1 + ((significand >> shift) & 1);
  // The integer bit and the carry of the rounding add to the exponent field.
  Term rounded = (getMaximum(exponent, 0) << result.fractionBitCount) +
                 ((significand + increment) >> shift);

  // `rounded` has an implicit integer bit, also for f80.
  APInt largest = result.getLargestBits(), nan = result.getNaNBits();
  if (element.isF80()) {
    largest = largest.lshr(1);
    largest.setLowBits(result.fractionBitCount);
    nan = APInt::getLowBitsSet(80, 78);
  }
  Term finiteLimit = bits.getConstant(largest);
  Term overflow = bits.getConstant(result.hasInfinity ? largest + 1
                                   : result.hasNaN    ? nan
                                                      : largest);
  Term infinityBits =
      bits.getConstant(APFloat::getInf(source.semantics).bitcastToAPInt());
  if (isAway)
    overflow =
        select(*isAway | (magnitude == infinityBits), overflow, finiteLimit);
  rounded = select(rounded > finiteLimit, overflow, rounded);
  if (result.hasNaN)
    rounded = select(magnitude > infinityBits, bits.getConstant(nan), rounded);
  if (element.isF80()) {
    Term field = rounded >> result.fractionBitCount;
    rounded =
        rounded + ((field + getMinimum(field, 1)) << result.fractionBitCount);
  }
  if (!result.hasNegativeZero)
    isNegative = isNegative & (rounded != 0);
  rounded = rounded.resizeTo(result.bitWidth);
  Term signBit = rounded.getConstant(APInt::getSignMask(result.bitWidth));
  return (rounded | select(isNegative, signBit, 0))
      .castTo<arith::BitcastOp>(element);
}

// WORKAROUND(arith-truncf-rounding-mode, unreported): the mode becomes an
// argument of a constrained intrinsic, which only describes the environment.
static Replacement expandTruncF(Expansion &expansion, arith::TruncFOp op) {
  Term value = expansion.getOperand(0);
  Type element = expansion.getResultElementType();
  arith::RoundingMode mode =
      op.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even);
  if (isa<Float8E8M0FNUType>(element)) {
    expansion.emitUnsupportedError()
        << "upstream has no one rounding to " << element
        << "; compute its bits and use 'arith.bitcast'";
    return {};
  }
  if (element.isTF32() || value.getElementType().isTF32())
    return {};
  if (mode == arith::RoundingMode::to_nearest_even && !isSmallFloat(element)) {
    op.removeRoundingmodeAttr();
    return {};
  }
  const TargetLoweringInfo &loweringInfo = expansion.getLoweringInfo();
  auto vector = dyn_cast<VectorType>(op.getType());
  if (!loweringInfo.hasRoundingTruncation(
          expansion.target, value.getElementType(), element, mode) ||
      (vector && vector.isScalable()))
    return {encodeFloat(value, element, mode).getValue()};
  if (vector)
    return scalarizeVectors(expansion);
  return {loweringInfo.emitRoundingTruncation(expansion, op.getIn(), element,
                                              mode)};
}

/// Upstream's lowering of a rounding mode, which the input may hold already.
static Replacement
expandConstrainedTruncation(Expansion &expansion,
                            LLVM::ConstrainedFPTruncIntr op) {
  std::optional<arith::RoundingMode> mode;
  for (uint32_t number = 0; number <= arith::getMaxEnumValForRoundingMode();
       ++number)
    if (arith::convertArithRoundingModeToLLVM(arith::RoundingMode(number)) ==
        op.getRoundingmode())
      mode = arith::RoundingMode(number);
  // Integer ops raise no exception, and only a CPU has flags to observe one.
  if (!mode || mode == arith::RoundingMode::to_nearest_even ||
      (op.getFpExceptionBehavior() == LLVM::FPExceptionBehavior::Strict &&
       !expansion.target.isGPU()))
    return {};
  return {arith::TruncFOp::create(
      expansion, op.getType(), op.getOperand(),
      arith::RoundingModeAttr::get(op.getContext(), *mode),
      arith::FastMathFlagsAttr())};
}

/// Follows the definitions of `scaling_extf` and `scaling_truncf`.
static Replacement expandScaling(Expansion &expansion,
                                 arith::RoundingModeAttr mode) {
  Term value = expansion.getOperand(0), scale = expansion.getOperand(1);
  Type element = expansion.getResultElementType();
  bool isExtension = isa<arith::ScalingExtFOp>(expansion.op);
  Type scaledType = isExtension ? element : value.getElementType();
  if (!isa<Float8E8M0FNUType>(scale.getElementType()) ||
      isSmallFloat(scaledType)) {
    expansion.emitUnsupportedError()
        << "it scales in " << scaledType << " by " << scale.getElementType()
        << "; expected at least 16 bits, and 'f8E8M0FNU'";
    return {};
  }
  scale = scale.convertTo(scaledType);
  if (isExtension)
    return {(value.convertTo(element) * scale).getValue()};
  return {arith::TruncFOp::create(expansion, value.getTypeWith(element),
                                  (value / scale).getValue(), mode,
                                  arith::FastMathFlagsAttr())};
}

Replacement expandConversion(Expansion &expansion) {
  Term value = expansion.getOperand(0);
  return TypeSwitch<Operation *, Replacement>(expansion.op)
      .Case([&](arith::TruncFOp op) { return expandTruncF(expansion, op); })
      .Case([&](LLVM::ConstrainedFPTruncIntr op) {
        return expandConstrainedTruncation(expansion, op);
      })
      .Case([&](arith::ExtFOp) -> Replacement {
        if (!isSmallFloat(value.getElementType()))
          return {};
        return {decodeSmallFloat(value)
                    .convertTo(expansion.getResultElementType())
                    .getValue()};
      })
      .Case([&](arith::ScalingExtFOp) { return expandScaling(expansion, {}); })
      .Case([&](arith::ScalingTruncFOp op) {
        return expandScaling(expansion, op.getRoundingmodeAttr());
      })
      .Default(Replacement());
}

} // namespace mlir::gpusafe::arithmetic
