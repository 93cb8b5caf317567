//===- FloatPrimitives.cpp - Floating-point primitives --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A sum, product, quotient or square root of narrower floats is computed as a
// double. A double has more than twice their precision, so the double rounding
// is innocuous.

#include "GpuSafe/IR/Semantics.h"
#include "PrimitiveTable.h"

#include "llvm/ADT/APSInt.h"

#include <bit>
#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using enum Modifiers::Flag;
using llvm::RoundingMode;
using U = uint64_t;

static APFloat toAPFloat(ScalarType type, U bits) {
  return APFloat(type.getSemantics(), APInt(type.bits, bits));
}

static U toBits(const APFloat &value) {
  return value.bitcastToAPInt().getZExtValue();
}

[[gnu::noinline]] static U
convertFloatBits(ScalarType from, U bits, ScalarType to,
                 RoundingMode rounding = RoundingMode::NearestTiesToEven) {
  APFloat value = toAPFloat(from, bits);
  // APFloat cannot convert a NaN or an infinity to a finite-only type.
  if (!value.isFinite() && !APFloat::semanticsHasNaN(to.getSemantics()))
    return toBits(APFloat::getLargest(to.getSemantics(), value.isNegative()));
  // APFloat converts the NaN of a type with no fraction bits to an infinity.
  if (value.isNaN() && APFloat::semanticsPrecision(from.getSemantics()) == 1)
    return toBits(APFloat::getQNaN(to.getSemantics()));
  bool isInexact = false;
  value.convert(to.getSemantics(), rounding, &isInexact);
  return toBits(value);
}

static U getSignBit(ScalarType type) { return U(1) << (type.bits - 1); }

/// Returns the number of fraction bits of f16, bf16, f32 or f64, or 0 for
/// another type.
static unsigned getFractionWidth(ScalarType type) {
  switch (type.format) {
  case APFloat::S_BFloat:
    return 7;
  case APFloat::S_IEEEhalf:
    return 10;
  case APFloat::S_IEEEsingle:
    return 23;
  case APFloat::S_IEEEdouble:
    return 52;
  default:
    return 0;
  }
}

/// Returns whether `bits` is a zero or a normal number of a type that
/// `getFractionWidth` knows. Such numbers need no slow `APFloat`.
static bool isZeroOrNormal(ScalarType type, U bits) {
  unsigned width = getFractionWidth(type);
  U magnitude = bits & (getSignBit(type) - 1), smallest = U(1) << width;
  return width && (!magnitude || (magnitude >= smallest &&
                                  magnitude < getSignBit(type) - smallest));
}

/// Returns the difference between the exponent biases of f64 and of `type`, in
/// the position of a double's exponent.
static U getBiasDifference(ScalarType type) {
  return (1024 - (U(1) << (type.bits - 2 - getFractionWidth(type)))) << 52;
}

double interpreter::toDouble(ScalarType type, U bits) {
  if (type.format == f32.format)
    return std::bit_cast<float>(uint32_t(bits));
  if (type.format == f64.format)
    return std::bit_cast<double>(bits);
  if (!isZeroOrNormal(type, bits))
    return std::bit_cast<double>(convertFloatBits(type, bits, f64));
  U magnitude = (bits & (getSignBit(type) - 1))
                << (52 - getFractionWidth(type));
  if (magnitude)
    magnitude += getBiasDifference(type);
  return std::bit_cast<double>(bits >> (type.bits - 1) << 63 | magnitude);
}

U interpreter::fromDouble(ScalarType type, double value) {
  if (type.format == f32.format)
    return std::bit_cast<uint32_t>(float(value));
  U bits = std::bit_cast<U>(value);
  if (type.format == f64.format)
    return bits;
  if (unsigned width = getFractionWidth(type)) {
    U sign = bits >> 63 << (type.bits - 1);
    if (value == 0)
      return sign;
    // A result that is too small wraps around, and so is out of range too.
    U magnitude = (bits & ~getSignBit(f64)) - getBiasDifference(type);
    unsigned shift = 52 - width;
    U truncated = magnitude >> shift;
    if (truncated && truncated < getSignBit(type) &&
        isZeroOrNormal(type, truncated))
      return sign |
             (magnitude + (U(1) << (shift - 1)) - 1 + (truncated & 1)) >> shift;
  }
  return convertFloatBits(f64, bits, type);
}

[[gnu::noinline]] static llvm::FPClassTest classifyFloat(ScalarType type,
                                                         U bits) {
  return toAPFloat(type, bits).classify();
}

/// Applies the fast-math and flush flags of `c` to the operand or result
/// `bits`.
static U applyFloatFlags(EvaluationContext &c, ScalarType type, U bits) {
  if (LLVM_LIKELY(!(c.flags & (NoNaNs | NoInfinities | FlushDenormals)) ||
                  isZeroOrNormal(type, bits)))
    return bits;
  llvm::FPClassTest floatClass = classifyFloat(type, bits);
  c.poisonIf(NoNaNs, floatClass & llvm::fcNan);
  c.poisonIf(NoInfinities, floatClass & llvm::fcInf);
  return c.flags & (type == f32 ? FlushF32 : FlushOthers) &&
                 floatClass & llvm::fcSubnormal
             ? bits & getSignBit(type)
             : bits;
}

static double readDouble(EvaluationContext &c, U bits) {
  return toDouble(c.type, applyFloatFlags(c, c.type, bits));
}
static U encodeResult(EvaluationContext &c, double value) {
  return applyFloatFlags(c, c.resultType, fromDouble(c.resultType, value));
}
static APFloat readAPFloat(EvaluationContext &c, U bits) {
  return toAPFloat(c.type, applyFloatFlags(c, c.type, bits));
}
static U encodeResult(EvaluationContext &c, const APFloat &value) {
  return applyFloatFlags(c, c.resultType, toBits(value));
}
static bool roundsToNearest(const EvaluationContext &c) {
  return c.rounding == RoundingMode::NearestTiesToEven;
}

template <typename F, auto exact>
static void addArithmetic(PrimitiveTable &table, StringRef name) {
  table.add<f32>(name, [](EvaluationContext &c, U a, U b) {
    if (roundsToNearest(c))
      return encodeResult(c, F()(readDouble(c, a), readDouble(c, b)));
    APFloat value = readAPFloat(c, a);
    (value.*exact)(readAPFloat(c, b), c.rounding);
    return encodeResult(c, value);
  });
}

template <typename F>
static void addMathFunction(PrimitiveTable &table, StringRef name, F) {
  if constexpr (std::is_invocable_v<F, double>)
    table.addOutOfLine(name, 1, [](EvaluationContext &c, U a, U, U) {
      return encodeResult(c, double(F()(readDouble(c, a))));
    });
  else
    table.addOutOfLine(name, 2, [](EvaluationContext &c, U a, U b, U) {
      return encodeResult(c, double(F()(readDouble(c, a), readDouble(c, b))));
    });
}

/// Returns the first `bits` binary digits of 2/pi, using Machin's formula.
static APInt getTwoOverPi(unsigned bits) {
  unsigned precision = bits + 64, width = 2 * precision;
  auto arccot = [&](uint64_t x) {
    APInt power = APInt::getOneBitSet(width, precision).udiv(x);
    APInt sum(width, 0);
    for (uint64_t n = 1; !power.isZero(); n += 2) {
      sum += n % 4 == 1 ? power.udiv(n) : -power.udiv(n);
      power = power.udiv(x * x);
    }
    return sum;
  };
  APInt pi = 16 * arccot(5) - 4 * arccot(239);
  return APInt::getOneBitSet(width, precision + bits + 1).udiv(pi).trunc(bits);
}

/// Computes GCN's `v_trig_preop_f64`: the 53 bits of 2/pi that `segment`
/// selects for the range reduction of `x`.
static U computeTrigPreop(EvaluationContext &c, U x, U segment, U) {
  constexpr int numDigits = 1201, segmentWidth = 53;
  static const APInt digits = getTwoOverPi(numDigits);
  int exponent = x >> 52 & 0x7ff;
  int firstDigit = (segment & 31) * segmentWidth + std::max(exponent - 1077, 0);
  U segmentBits = digits.shl(std::min(firstDigit, numDigits))
                      .lshr(numDigits - segmentWidth)
                      .getZExtValue();
  return encodeResult(
      c, std::ldexp(double(segmentBits),
                    (exponent >= 1968 ? 128 : 0) - segmentWidth - firstDigit));
}

static void addMathFunctions(PrimitiveTable &table) {
#define UNARY(name)                                                            \
  addMathFunction(table, #name, [](double x) { return std::name(x); });
#define BINARY(name)                                                           \
  addMathFunction(table, #name,                                                \
                  [](double x, double y) { return std::name(x, y); });
  // clang-format off
  UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh)
  UNARY(cbrt) UNARY(ceil) UNARY(cos) UNARY(cosh) UNARY(erf) UNARY(erfc)
  UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(floor) UNARY(lgamma) UNARY(log)
  UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(rint) UNARY(round)
  UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tgamma)
  BINARY(atan2) BINARY(fdim) BINARY(fmod) BINARY(hypot) BINARY(pow)
  BINARY(remainder)
  // clang-format on
#undef UNARY
#undef BINARY
                              using std::numbers::pi;
  addMathFunction(table, "ftrunc", [](double x) { return std::trunc(x); });
  addMathFunction(table, "modf.fraction", [](double x) {
    double integralPart = 0;
    return std::modf(x, &integralPart);
  });
  addMathFunction(table, "exp10", [](double x) { return std::pow(10, x); });
  addMathFunction(table, "rcp", [](double x) { return 1 / x; });
  addMathFunction(table, "rsqrt", [](double x) { return 1 / std::sqrt(x); });
  // The zeros of sinpi and cospi must be exact, although `pi` is rounded.
  addMathFunction(table, "sinpi", [](double x) {
    double reduced = std::remainder(x, 2);
    return reduced == std::trunc(reduced) ? std::copysign(0.0, x)
                                          : std::sin(pi * reduced);
  });
  addMathFunction(table, "cospi", [](double x) {
    return std::sin(pi * (0.5 - std::abs(std::remainder(x, 2))));
  });
  addMathFunction(table, "powr", [](double x, double y) {
    // The result is NaN wherever `exp(y * log(x))` is.
    double exponent = y * std::log(x);
    return std::isnan(exponent) ? exponent : std::pow(std::abs(x), y);
  });
  addMathFunction(table, "saturate",
                  [](double x) { return x > 0 ? std::min(x, 1.0) : 0; });
  table.addOutOfLine("roundto", 1, [](EvaluationContext &c, U a, U, U) {
    APFloat value = readAPFloat(c, a);
    value.roundToIntegral(c.rounding);
    return encodeResult(c, value);
  });
  // The result is below 1 even for a negative operand of tiny magnitude.
  table.addOutOfLine("fract", 1, [](EvaluationContext &c, U a, U, U) {
    double x = readDouble(c, a);
    U bits = encodeResult(c, x - std::floor(x));
    return bits - (bits == fromDouble(c.resultType, 1));
  });
  table.addOutOfLine("trig.preop", 2, computeTrigPreop);
  table.addOutOfLine("powi", 2, [](EvaluationContext &c, U a, U b, U) {
    // Converting `b` to a double may round it and change its parity.
    double base = readDouble(c, a);
    double magnitude = std::pow(std::abs(base), double(int64_t(b)));
    return encodeResult(c, b & 1 ? std::copysign(magnitude, base) : magnitude);
  });
  table.addOutOfLine("ldexp", 2, [](EvaluationContext &c, U a, U b, U) {
    return encodeResult(
        c,
        std::ldexp(readDouble(c, a), std::clamp<int64_t>(b, INT_MIN, INT_MAX)));
  });
  table.addOutOfLine("frexp.mantissa", 1, [](EvaluationContext &c, U a, U, U) {
    int exponent = 0;
    return encodeResult(c, std::frexp(readDouble(c, a), &exponent));
  });
  table.addOutOfLine(
      "frexp.exponent", 1, [](EvaluationContext &c, U a, U, U) -> U {
        int exponent = 0;
        return std::isfinite(std::frexp(readDouble(c, a), &exponent)) ? exponent
                                                                      : 0;
      });
}

/// Adds a minimum or a maximum. -0.0 is less than +0.0, as on both vendors'
/// hardware.
template <bool isMax, bool ignoresNaN>
static void addExtremum(PrimitiveTable &table, StringRef name) {
  table.add(name, [](EvaluationContext &c, U a, U b) {
    double x = readDouble(c, a), y = readDouble(c, b);
    if (std::isnan(x) || std::isnan(y))
      return encodeResult(c, ignoresNaN ? (std::isnan(x) ? y : x) : x + y);
    bool isLess = x < y || (x == y && std::signbit(x));
    return encodeResult(c, isLess == isMax ? y : x);
  });
}

template <bool isSigned>
static void addIntegerConversions(PrimitiveTable &table,
                                  const std::string &signPrefix) {
  table.add(signPrefix + "itofp", [](EvaluationContext &c, U a) {
    c.poisonIf(Exact, c.signExtend(a) < 0);
    if (roundsToNearest(c) && c.type.bits <= 32)
      return encodeResult(c, isSigned ? double(c.signExtend(a)) : double(a));
    APFloat value(c.resultType.getSemantics());
    value.convertFromAPInt(APInt(c.type.bits, a), isSigned, c.rounding);
    return encodeResult(c, value);
  });
  // APFloat saturates, and converts a NaN to 0.
  static constexpr auto truncate = [](EvaluationContext &c, U a) {
    llvm::APSInt value(c.resultType.bits, !isSigned);
    bool isExact = false;
    c.isPoison =
        readAPFloat(c, a).convertToInteger(value, RoundingMode::TowardZero,
                                           &isExact) == APFloat::opInvalidOp;
    return value.getZExtValue();
  };
  table.add("fpto" + signPrefix + "i", truncate);
  table.add("fpto" + signPrefix + "i.sat", [](EvaluationContext &c, U a) {
    U bits = truncate(c, a);
    c.isPoison = false;
    return bits;
  });
}

void interpreter::addFloatPrimitives(PrimitiveTable &table) {
  addArithmetic<std::plus<>, &APFloat::add>(table, "fadd");
  addArithmetic<std::minus<>, &APFloat::subtract>(table, "fsub");
  addArithmetic<std::multiplies<>, &APFloat::multiply>(table, "fmul");
  addArithmetic<std::divides<>, &APFloat::divide>(table, "fdiv");
  table.add<f32>("fma", [](EvaluationContext &c, U a, U b, U addend) {
    if (roundsToNearest(c) && c.type == f32)
      return encodeResult(c,
                          double(std::fmaf(readDouble(c, a), readDouble(c, b),
                                           readDouble(c, addend))));
    if (roundsToNearest(c) && c.type == f64)
      return encodeResult(c, std::fma(readDouble(c, a), readDouble(c, b),
                                      readDouble(c, addend)));
    APFloat value = readAPFloat(c, a);
    value.fusedMultiplyAdd(readAPFloat(c, b), readAPFloat(c, addend),
                           c.rounding);
    return encodeResult(c, value);
  });
  table.addOutOfLine("fmul.legacy", 2, [](EvaluationContext &c, U a, U b, U) {
    semantics::ConstantAlgebra ops;
    return encodeResult(
        c, semantics::mulLegacy(ops, readAPFloat(c, a), readAPFloat(c, b)));
  });
  table.addOutOfLine(
      "fma.legacy", 3, [](EvaluationContext &c, U a, U b, U addend) {
        semantics::ConstantAlgebra ops;
        return encodeResult(c, semantics::fmaLegacy(ops, readAPFloat(c, a),
                                                    readAPFloat(c, b),
                                                    readAPFloat(c, addend)));
      });
  addMathFunctions(table);
  addExtremum<false, true>(table, "minnum");
  addExtremum<true, true>(table, "maxnum");
  addExtremum<false, false>(table, "minimum");
  addExtremum<true, false>(table, "maximum");

  // These three operations only change the sign bit, and never flush.
  table.add("fneg", [](EvaluationContext &c, U a) {
    applyFloatFlags(c, c.type, a);
    return a ^ getSignBit(c.type);
  });
  table.add("fabs", [](EvaluationContext &c, U a) {
    applyFloatFlags(c, c.type, a);
    return a & ~getSignBit(c.type);
  });
  table.add("copysign", [](EvaluationContext &c, U a, U b) {
    applyFloatFlags(c, c.type, a);
    return (a & ~getSignBit(c.type)) | (b & getSignBit(c.type));
  });

  // The third operand is LLVM's predicate, which has one bit each for equal,
  // greater, less and unordered.
  table.add<f32>("fcmp",
                 [](EvaluationContext &c, U a, U b, U predicate) -> bool {
                   double x = readDouble(c, a), y = readDouble(c, b);
                   return predicate & (x == y ? 1 : x > y ? 2 : x < y ? 4 : 8);
                 });
  table.add("is.fpclass", [](EvaluationContext &c, U a, U classes) -> bool {
    return classifyFloat(c.type, a) & classes;
  });

  table.add("fconvert", [](EvaluationContext &c, U a) {
    if (roundsToNearest(c))
      return encodeResult(c, readDouble(c, a));
    return applyFloatFlags(c, c.resultType,
                           convertFloatBits(c.type,
                                            applyFloatFlags(c, c.type, a),
                                            c.resultType, c.rounding));
  });
  addIntegerConversions<true>(table, "s");
  addIntegerConversions<false>(table, "u");
}
