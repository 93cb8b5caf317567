//===- FloatFunctions.cpp - Float functions of the math dialect -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expands the math ops that upstream lowers inaccurately, or for only some
// targets. For example,
//
//   %r = math.fpowi %x, %n : f32, i32
//
// is computed in f64, so that neither the squares nor the reciprocal add error:
//
//   %w = arith.extf %x : f32 to f64
//   %p = math.fpowi %w, %n fastmath<afn> : f64, i32
//   %r = arith.truncf %p : f64 to f32

#include "../../Common/LLVMEmitter.h"
#include "Expansions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::arithmetic {

/// Returns `exponent` as an i32 of the same sign and parity. An exponent that
/// is clamped takes every f32 but 1 and -1 out of range in either case.
static Term clampExponentToI32(Term exponent) {
  if (exponent.getBitWidth() > 32) {
    Term clamped = getMinimum(getMaximum(exponent, INT32_MIN), INT32_MAX);
    exponent = (clamped & -2) | (exponent & 1);
  }
  return exponent.resizeTo(32, /*isSigned=*/true);
}

/// Expands a power with a small constant `exponent`, at least -1, to products.
static Term expandConstantPower(Term base, int64_t exponent) {
  if (exponent <= 0)
    return exponent == 0 ? base.materialize(1) : base.materialize(1) / base;
  if (exponent == 1)
    return base;
  Term root = expandConstantPower(base, exponent / 2);
  return exponent % 2 ? root * root * base : root * root;
}

// WORKAROUND(math-fpowi, unreported): repeated squaring loses an ulp for each
// unit of the exponent and overflows before its reciprocal, and the libraries
// are called with exponents of any width as if they were i32.
static Replacement expandFPowI(Expansion &expansion, math::FPowIOp op) {
  if (isa<VectorType>(op.getType()))
    return {};
  Term base = expansion.getOperand(0), exponent = expansion.getOperand(1);
  Type element = op.getType();
  // Up to this power, the products are within 4 ulp.
  constexpr int64_t maxMultipliedExponent = 5;
  if (APInt constant; matchPattern(op.getRhs(), m_ConstantInt(&constant)) &&
                      constant.sge(-1) && constant.sle(maxMultipliedExponent)) {
    expansion.fastMath = op.getFastmath();
    return {expandConstantPower(base, constant.getSExtValue()).getValue()};
  }
  if (base.getBitWidth() < 32)
    return promoteFloats(expansion, expansion.getF32Type());
  bool usesUpstream = expansion.getLoweringInfo().hasAccuratePowi() ||
                      expansion.hasFlags(arith::FastMathFlags::afn);
  if (usesUpstream && op.getRhs().getType().isInteger(32))
    return {};
  if (exponent.getElementType().isIndex())
    exponent = exponent.resizeTo(64, /*isSigned=*/true);
  if (element.isF32() || (usesUpstream && exponent.getBitWidth() <= 32)) {
    if (!usesUpstream)
      base = base.convertTo(expansion.getF64Type());
    Value power = math::FPowIOp::create(
        expansion, base.getValue(), clampExponentToI32(exponent).getValue(),
        op.getFastmath() | arith::FastMathFlags::afn);
    return {expansion.wrap(power).convertTo(element).getValue()};
  }
  // The conversion of a wide exponent may round, so the sign is set apart.
  Term magnitude = getMagnitude(base).apply<math::PowFOp>(
      exponent.castTo<arith::SIToFPOp>(element));
  return {select((exponent & 1) != 0, copySign(magnitude, base), magnitude)
              .getValue()};
}

/// Kahan's formula, in which the logarithm cancels the error of `exp(x)`.
static Term createRealExpm1(Term x) {
  Term power = x.apply<math::ExpOp>();
  Term difference = power - 1;
  Term corrected = difference * (x / power.apply<math::LogOp>());
  return select(power == 1, x,
                select(getMagnitude(x) < 1, corrected, difference));
}

static Term isNormal(Term value) {
  APFloat smallest = APFloat::getSmallestNormalized(value.getSemantics());
  if (isSmallFloat(value.getElementType()))
    value = value.convertTo(value.getBuilder().getF32Type());
  return isFinite(value) & (getMagnitude(value) >= value.getConstant(smallest));
}

/// `expansion.op` is a function whose result has the sign of its operand.
static Term restoreSignOfZero(Expansion &expansion) {
  Operation *clone = expansion.clone(*expansion.op);
  auto function = cast<arith::ArithFastMathInterface>(clone);
  arith::FastMathFlags flags =
      function.getFastMathFlagsAttr().getValue() | arith::FastMathFlags::nsz;
  clone->setAttr(function.getFastMathAttrName(),
                 arith::FastMathFlagsAttr::get(clone->getContext(), flags));
  return copySign(expansion.wrap(clone->getResult(0)), expansion.getOperand(0));
}

Replacement expandFloatFunction(Expansion &expansion) {
  const Target &target = expansion.target;
  const TargetLoweringInfo &loweringInfo = expansion.getLoweringInfo();
  if (loweringInfo.losesSignOfZero(expansion.op) &&
      !expansion.hasFlags(arith::FastMathFlags::nsz))
    return {restoreSignOfZero(expansion).getValue()};
  Term value = expansion.getOperand(0);
  return TypeSwitch<Operation *, Replacement>(expansion.op)
      .Case([&](math::FPowIOp op) { return expandFPowI(expansion, op); })
      // WORKAROUND(rocdl-clampf-nan, unreported): math.clampf becomes AMD's
      // median instruction, which drops a NaN.
      .Case([&](math::ClampFOp op) -> Replacement {
        if (loweringInfo.hasMedianInstruction(op.getType()) &&
            expansion.hasFlags(arith::FastMathFlags::nnan))
          return {};
        Value raised = arith::MaximumFOp::create(expansion, op.getValue(),
                                                 op.getMin(), op.getFastmath());
        return {arith::MinimumFOp::create(expansion, raised, op.getMax(),
                                          op.getFastmath())};
      })
      .Case([&](math::IsInfOp) -> Replacement {
        return {isInfinite(value).getValue()};
      })
      .Case([&](math::IsNormalOp) -> Replacement {
        return {isNormal(value).getValue()};
      })
      .Case([&](math::SincosOp op) -> Replacement {
        Value angle = op.getOperand();
        if (loweringInfo.hasAccurateSincos() &&
            !isa<VectorType>(angle.getType()))
          return {};
        Value sine = math::SinOp::create(expansion, angle, op.getFastmath());
        return {sine, math::CosOp::create(expansion, angle, op.getFastmath())};
      })
      // A CPU divides by the root, which in 16 bits would round twice.
      .Case([&](math::RsqrtOp) {
        return !target.isGPU() && value.getBitWidth() == 16
                   ? promoteFloats(expansion, expansion.getF32Type())
                   : Replacement();
      })
      // Upstream calls libm only up to f64, and for a fixed number of elements.
      // A shader has no libm.
      .Case([&](math::ExpM1Op) -> Replacement {
        if (value.getBitWidth() <= 64 && !isScalable(value.getValue()) &&
            !target.isShader())
          return {};
        return {createRealExpm1(value).getValue()};
      })
      // WORKAROUND(math-libm-scalable-vector, unreported): the calls of libm
      // cover only the minimum number of elements of a scalable vector.
      .Case<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
            math::ErfOp, math::ErfcOp, math::Log1pOp>([&](Operation *op) {
        if (isScalable(value.getValue()) && !op->use_empty())
          expansion.emitUnsupportedError()
              << "libm has no function for the scalable type "
              << value.getValue().getType();
        return Replacement();
      })
      .Default(Replacement());
}

} // namespace mlir::gpusafe::arithmetic
