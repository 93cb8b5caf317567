//===- ComplexFormulas.cpp - Complex functions on pairs of floats ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Scaling is by powers of two, which is exact. The modulus of `(a, b)` in f32:
//
//   scale = max(|a|, |b|) > 2^48 ? 2^-88 : max(|a|, |b|) < 2^-48 ? 2^88 : 1
//   sqrt((a * scale)^2 + (b * scale)^2) / scale

#include "ComplexFormulas.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

namespace mlir::gpusafe::arithmetic {

/// Returns the exponent of the first power of two that overflows: 128 for f32.
static int getOverflowExponent(Term like) {
  return APFloat::semanticsMaxExponent(like.getSemantics()) + 1;
}

static int getPrecision(Term like) {
  return APFloat::semanticsPrecision(like.getSemantics());
}

static Term getLargerMagnitude(ComplexTerm z) {
  return getMaximum(getMagnitude(z.real), getMagnitude(z.imaginary));
}

static Term hasInfinitePart(ComplexTerm z) {
  return isInfinite(z.real) | isInfinite(z.imaginary);
}

static Term hasFiniteParts(ComplexTerm z) {
  return isFinite(z.real) & isFinite(z.imaginary);
}

static Term isComplexZero(ComplexTerm z) {
  return (z.real == 0) & (z.imaginary == 0);
}

static ComplexTerm scaleParts(ComplexTerm z, Term factor) {
  return {z.real * factor, z.imaginary * factor};
}

static ComplexTerm selectParts(Term condition, ComplexTerm ifTrue,
                               ComplexTerm ifFalse) {
  return {select(condition, ifTrue.real, ifFalse.real),
          select(condition, ifTrue.imaginary, ifFalse.imaginary)};
}

static ComplexTerm getComplexOne(Term like) {
  return {like.materialize(1), like.materialize(0)};
}

/// Returns `left * right`, or a factor that is zero if the other is not finite.
static Term multiplyKeepingZero(Term left, Term right) {
  Term product = left * right;
  Term fallback = select(left == 0, left, select(right == 0, right, product));
  return select(isNaN(product), fallback, product);
}

namespace {
/// A power of two that depends on whether a magnitude is large or small.
struct RangeScale {
  /// Returns `ifLarge`, `ifSmall` or `otherwise`.
  Term choose(Term ifLarge, Term ifSmall, double otherwise) const {
    return select(isLarge, ifLarge, select(isSmall, ifSmall, otherwise));
  }
  /// Returns the scale to the power `numerator / denominator`.
  Term getPower(int numerator = 1, int denominator = 1) const {
    return choose(like.getPowerOfTwo(largeExponent * numerator / denominator),
                  like.getPowerOfTwo(smallExponent * numerator / denominator),
                  1);
  }

  Term like, isLarge, isSmall;
  int largeExponent, smallExponent;
};
} // namespace

/// Returns a scale after which the square of `magnitude` is a normal number.
static RangeScale getScaleForSquares(Term magnitude) {
  int limit = getOverflowExponent(magnitude) * 3 / 8;
  int exponent = getOverflowExponent(magnitude) * 11 / 16;
  return {magnitude, magnitude > magnitude.getPowerOfTwo(limit),
          magnitude < magnitude.getPowerOfTwo(-limit), -exponent, exponent};
}

/// Returns a scale with an even exponent, after which a sum of three values up
/// to `magnitude` is finite and a rounding error of it is a normal number.
static RangeScale getScaleForSums(Term magnitude) {
  int limit = getOverflowExponent(magnitude) - 2;
  int precision = getPrecision(magnitude);
  return {magnitude, magnitude > magnitude.getPowerOfTwo(limit),
          magnitude < magnitude.getPowerOfTwo(precision + 1 - limit), -2,
          2 * precision + 2};
}

ComplexTerm multiplyUnscaled(ComplexTerm left, ComplexTerm right) {
  auto [a, b] = left;
  auto [c, d] = right;
  return {a * c - b * d, a * d + b * c};
}

ComplexTerm multiply(ComplexTerm left, ComplexTerm right) {
  ComplexTerm product = multiplyUnscaled(left, right);
  auto createScaledProduct = [&] {
    int exponent = getOverflowExponent(left.real) / 2 + 1;
    Term down = left.real.getPowerOfTwo(-exponent);
    Term up = left.real.getPowerOfTwo(exponent);
    ComplexTerm scaledLeft = scaleParts(left, down);
    ComplexTerm scaled = multiplyUnscaled(scaledLeft, scaleParts(right, down));
    // A part that underflows in the scaling gives a NaN beside an infinity.
    auto choose = [&](Term unscaled, Term part) {
      return select(isFinite(unscaled) | isNaN(part), unscaled, part * up * up);
    };
    return Terms{choose(product.real, scaled.real),
                 choose(product.imaginary, scaled.imaginary)};
  };
  // The sum is not finite if either part is not.
  Terms parts =
      createConditional(!isFinite(product.real + product.imaginary),
                        createScaledProduct, {product.real, product.imaginary});
  return {parts[0], parts[1]};
}

/// Returns `dividend` times the conjugate of `divisor`.
static ComplexTerm multiplyByConjugate(ComplexTerm dividend,
                                       ComplexTerm divisor) {
  return multiplyUnscaled(dividend, {divisor.real, -divisor.imaginary});
}

/// Smith's division, with the corrections for underflow and the scaling of
/// Baudin and Smith, "A robust complex division in Scilab".
static ComplexTerm divideByRatio(ComplexTerm dividend, ComplexTerm divisor) {
  RangeScale dividendScale = getScaleForSums(getLargerMagnitude(dividend));
  RangeScale divisorScale = getScaleForSums(getLargerMagnitude(divisor));
  dividend = scaleParts(dividend, dividendScale.getPower());
  divisor = scaleParts(divisor, divisorScale.getPower());
  // Multiply both by -i if that makes the divisor's real part the larger.
  Term rotates = getMagnitude(divisor.real) < getMagnitude(divisor.imaginary);
  auto [a, b] =
      selectParts(rotates, {dividend.imaginary, -dividend.real}, dividend);
  auto [c, d] =
      selectParts(rotates, {divisor.imaginary, -divisor.real}, divisor);
  Term ratio = d / c;
  Term denominator = c + d * ratio;
  Term smallestNormal =
      c.getConstant(APFloat::getSmallestNormalized(c.getSemantics()));
  Term ratioUnderflows = (getMagnitude(ratio) < smallestNormal) & (d != 0);
  // Returns `(first + second * ratio) / denominator`.
  auto createPart = [&](Term first, Term second) {
    Term reordered = second / c * d;
    Term term = select(ratioUnderflows & isFinite(reordered), reordered,
                       second * ratio);
    return (first + term) / denominator;
  };
  Term factor = divisorScale.getPower() * dividendScale.getPower(-1);
  return scaleParts({createPart(a, b), createPart(b, -a)}, factor);
}

/// Returns `z` with each infinite part as 1 and each other as 0, of its sign.
static ComplexTerm getDirectionOfInfinity(ComplexTerm z) {
  auto convert = [](Term part) {
    return copySign(select(isInfinite(part), part.materialize(1), 0), part);
  };
  return {convert(z.real), convert(z.imaginary)};
}

/// Returns the quotient where an operand is infinite or `divisor` is zero, and
/// otherwise `quotient`.
static ComplexTerm divideSpecialValues(ComplexTerm dividend,
                                       ComplexTerm divisor,
                                       ComplexTerm quotient) {
  Term infinity = dividend.real.getInfinity();
  ComplexTerm overflow = scaleParts(
      multiplyByConjugate(getDirectionOfInfinity(dividend), divisor), infinity);
  quotient = selectParts(hasInfinitePart(dividend) & hasFiniteParts(divisor),
                         overflow, quotient);
  auto [real, imaginary] =
      multiplyByConjugate(dividend, getDirectionOfInfinity(divisor));
  Term zero = infinity.materialize(0);
  quotient =
      selectParts(hasFiniteParts(dividend) & hasInfinitePart(divisor),
                  {copySign(zero, real), copySign(zero, imaginary)}, quotient);
  return selectParts(isComplexZero(divisor),
                     scaleParts(dividend, copySign(infinity, divisor.real)),
                     quotient);
}

ComplexTerm divide(ComplexTerm dividend, ComplexTerm divisor) {
  auto createQuotient = [&]() -> ComplexTerm {
    Type element = dividend.real.getElementType();
    if (!element.isF32())
      return divideByRatio(dividend, divisor);
    // f64 holds every product of two f32 exactly.
    Type f64 = dividend.real.getBuilder().getF64Type();
    auto [c, d] = divisor.convertTo(f64);
    auto [real, imaginary] =
        multiplyByConjugate(dividend.convertTo(f64), {c, d});
    Term norm = c * c + d * d;
    return ComplexTerm{real / norm, imaginary / norm}.convertTo(element);
  };
  ComplexTerm quotient = createQuotient();
  auto createSpecialQuotient = [&] {
    auto [real, imaginary] = divideSpecialValues(dividend, divisor, quotient);
    return Terms{real, imaginary};
  };
  Terms parts = createConditional(
      isNaN(quotient.real) & isNaN(quotient.imaginary), createSpecialQuotient,
      {quotient.real, quotient.imaginary});
  return {parts[0], parts[1]};
}

Term createAbs(ComplexTerm z) {
  RangeScale scale = getScaleForSquares(getLargerMagnitude(z));
  auto [a, b] = scaleParts(z, scale.getPower());
  Term modulus = (a * a + b * b).apply<math::SqrtOp>() * scale.getPower(-1);
  return select(hasInfinitePart(z), a.getInfinity(), modulus);
}

Term createAngle(ComplexTerm z) {
  return z.imaginary.apply<math::Atan2Op>(z.real);
}

ComplexTerm createSign(ComplexTerm z) {
  ComplexTerm scaled =
      scaleParts(z, getScaleForSums(getLargerMagnitude(z)).getPower());
  Term modulus = createAbs(scaled);
  return selectParts(isComplexZero(z), z,
                     {scaled.real / modulus, scaled.imaginary / modulus});
}

ComplexTerm createSqrt(ComplexTerm z) {
  auto [a, b] = z;
  RangeScale scale = getScaleForSums(getLargerMagnitude(z));
  ComplexTerm scaled = scaleParts(z, scale.getPower());
  Term halfSum = (getMagnitude(scaled.real) + createAbs(scaled)) * 0.5;
  Term larger = halfSum.apply<math::SqrtOp>() * scale.getPower(-1, 2);
  Term smaller = select(larger == 0, 0, getMagnitude(b) / (larger + larger));
  Term isNegative = a < 0;
  ComplexTerm root = {select(isNegative, smaller, larger),
                      copySign(select(isNegative, larger, smaller), b)};
  return selectParts(isInfinite(b), {a.getInfinity(), b}, root);
}

ComplexTerm createRsqrt(ComplexTerm z) {
  ComplexTerm root = createSqrt(z);
  Term modulus = createAbs(root);
  ComplexTerm result = {root.real / modulus / modulus,
                        -root.imaginary / modulus / modulus};
  Term zero = modulus.materialize(0);
  result = selectParts(hasInfinitePart(z), {zero, copySign(zero, -z.imaginary)},
                       result);
  return {select(isComplexZero(z), zero.getInfinity(), result.real),
          result.imaginary};
}

/// Returns whether `exp(x)` is near overflow, or past it.
static Term isNearExpOverflow(Term x) {
  return x > (getOverflowExponent(x) - 1) * std::numbers::ln2;
}

/// Returns `z * first * rest^3`. This is `z * exp(x)` for the factors
/// `exp(x / 4)`, which stay finite as long as the result can.
static ComplexTerm scaleInSteps(ComplexTerm z, Term first, Term rest) {
  auto scale = [&](Term part) { return part * first * rest * rest * rest; };
  return {scale(z.real), scale(z.imaginary)};
}

ComplexTerm createExp(ComplexTerm z) {
  auto [a, b] = z;
  Term isLarge = isNearExpOverflow(a);
  Term factor = select(isLarge, a * 0.25, a).apply<math::ExpOp>();
  ComplexTerm result =
      scaleInSteps({b.apply<math::CosOp>(), b.apply<math::SinOp>()}, factor,
                   select(isLarge, factor, 1));
  // The factor is 0 or infinite here, and the angle is unknown.
  result = selectParts(isInfinite(a) & !isFinite(b),
                       {factor, select(a < 0, copySign(factor, b), a.getNaN())},
                       result);
  return {result.real, select(b == 0, b, result.imaginary)};
}

ComplexTerm createExpm1(ComplexTerm z) {
  auto [a, b] = z;
  ComplexTerm power = createExp(z);
  Term halfSine = (b * 0.5).apply<math::SinOp>();
  Term nearZero = a.apply<math::ExpM1Op>() * b.apply<math::CosOp>() -
                  halfSine * halfSine * 2;
  return {select(getMagnitude(a) < 1, nearZero, power.real - 1),
          power.imaginary};
}

ComplexTerm createLog(ComplexTerm z) {
  Term larger = getLargerMagnitude(z);
  RangeScale scale = getScaleForSums(larger);
  Term logOfScale = scale.choose(
      larger.materialize(scale.largeExponent * std::numbers::ln2),
      larger.materialize(scale.smallExponent * std::numbers::ln2), 0);
  Term general =
      createAbs(scaleParts(z, scale.getPower())).apply<math::LogOp>() -
      logOfScale;
  // Near the unit circle, the rounding of the modulus would be the whole
  // result.
  Term smaller = select(getMagnitude(z.real) == larger, z.imaginary, z.real);
  Term nearOne =
      ((larger - 1) * (larger + 1) + smaller * smaller).apply<math::Log1pOp>() *
      0.5;
  return {select((larger > 0.5) & (larger < 2), nearOne, general),
          createAngle(z)};
}

ComplexTerm createLog1p(ComplexTerm z) {
  auto [a, b] = z;
  ComplexTerm general = createLog({a + 1, b});
  Term nearZero = (a * (a + 2) + b * b).apply<math::Log1pOp>() * 0.5;
  return {select(getLargerMagnitude(z) < 0.5, nearZero, general.real),
          general.imaginary};
}

/// Returns `(even * cosh(x), odd * sinh(x))`, where `even` and `odd` are the
/// sine and the cosine of `angle` in some order.
static ComplexTerm multiplyByHyperbolics(Term even, Term odd, Term angle,
                                         Term x) {
  ComplexTerm moderate = {multiplyKeepingZero(even, x.apply<math::CoshOp>()),
                          multiplyKeepingZero(odd, x.apply<math::SinhOp>())};
  // Both functions are exp(|x|) / 2 in magnitude here.
  Term magnitude = getMagnitude(x);
  Term factor = (magnitude * 0.25).apply<math::ExpOp>();
  ComplexTerm parts = {even, select(x < 0, -odd, odd)};
  ComplexTerm large = scaleInSteps(parts, factor * 0.5, factor);
  large = {select(even == 0, even, large.real),
           select(odd == 0, parts.imaginary, large.imaginary)};
  ComplexTerm result =
      selectParts(isNearExpOverflow(magnitude), large, moderate);
  return selectParts(isInfinite(x) & !isFinite(angle), {magnitude, x}, result);
}

ComplexTerm createSin(ComplexTerm z) {
  auto [a, b] = z;
  ComplexTerm result = multiplyByHyperbolics(a.apply<math::SinOp>(),
                                             a.apply<math::CosOp>(), a, b);
  return {select(isFinite(a), result.real, a.getNaN()), result.imaginary};
}

ComplexTerm createCos(ComplexTerm z) {
  auto [a, b] = z;
  ComplexTerm result = multiplyByHyperbolics(a.apply<math::CosOp>(),
                                             -a.apply<math::SinOp>(), a, b);
  return {result.real,
          select(isFinite(a) | (b == 0), result.imaginary, a.getNaN())};
}

/// The formula of Kahan, "Branch cuts for complex elementary functions".
ComplexTerm createTanh(ComplexTerm z) {
  auto [a, b] = z;
  Term tangent = b.apply<math::TanOp>();
  Term secantSquare = tangent * tangent + 1;
  Term sinh = a.apply<math::SinhOp>();
  Term cosh = (sinh * sinh + 1).apply<math::SqrtOp>();
  Term denominator = secantSquare * sinh * sinh + 1;
  ComplexTerm moderate = {secantSquare * cosh * sinh / denominator,
                          tangent / denominator};
  // From this magnitude on, the real part rounds to 1 or -1.
  Term magnitude = getMagnitude(a);
  Term isLarge = magnitude > getPrecision(a) * std::numbers::ln2 / 2 + 1;
  Term decay = (-magnitude).apply<math::ExpOp>();
  Term one = copySign(a.materialize(1), a);
  ComplexTerm result =
      selectParts(isLarge & isFinite(b),
                  {one, tangent / secantSquare * 4 * decay * decay}, moderate);
  result = selectParts(isInfinite(a) & !isFinite(b), {one, copySign(decay, b)},
                       result);
  return {select(a == 0, a, result.real), select(b == 0, b, result.imaginary)};
}

ComplexTerm createTan(ComplexTerm z) {
  ComplexTerm rotated = createTanh({-z.imaginary, z.real});
  return {rotated.imaginary, -rotated.real};
}

ComplexTerm createPow(ComplexTerm base, ComplexTerm exponent) {
  auto [a, b] = createLog(base);
  auto [c, d] = exponent;
  return createExp({multiplyKeepingZero(a, c) - multiplyKeepingZero(b, d),
                    multiplyKeepingZero(a, d) + multiplyKeepingZero(b, c)});
}

ComplexTerm createPowi(ComplexTerm base, Term exponent) {
  ComplexTerm one = getComplexOne(base.real);
  // The reciprocal comes first, as the power could overflow.
  auto createReciprocal = [&] {
    auto [real, imaginary] = divide(one, base);
    return Terms{real, imaginary};
  };
  Terms factor = createConditional(exponent < 0, createReciprocal,
                                   {base.real, base.imaginary});
  auto multiplyParts = [](const Terms &left, const Terms &right) {
    // The identity keeps infinities and the signs of zeros.
    Term isOne = (left[0] == 1) & (left[1] == 0);
    ComplexTerm other = {right[0], right[1]};
    auto [real, imaginary] =
        selectParts(isOne, other, multiply({left[0], left[1]}, other));
    return Terms{real, imaginary};
  };
  Terms power = createPowerLoop(factor, getMagnitude(exponent),
                                {one.real, one.imaginary}, multiplyParts);
  return {power[0], power[1]};
}

/// `-i log((x + iy) / sqrt(x^2 + y^2))`, with `x^2 + y^2 = (x + iy)(x - iy)`.
ComplexTerm createAtan2(ComplexTerm y, ComplexTerm x) {
  Term magnitude = getMaximum(getLargerMagnitude(x), getLargerMagnitude(y));
  Term scale = getScaleForSquares(magnitude).getPower();
  auto [a, b] = scaleParts(x, scale);
  auto [c, d] = scaleParts(y, scale);
  ComplexTerm sum = {a - d, c + b};
  ComplexTerm root = createSqrt(multiplyUnscaled(sum, {a + d, b - c}));
  ComplexTerm logarithm = createLog(divide(sum, root));
  return {logarithm.imaginary, -logarithm.real};
}

} // namespace mlir::gpusafe::arithmetic
