//===- ComplexExpansion.cpp - Complex ops as ops on their parts -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each op of the complex dialect becomes arith and math ops on its parts, in
// f32 or a wider type:
//
//   %r = complex.conj %z : complex<f32>
//
// becomes
//
//   %a = complex.re %z : complex<f32>
//   %b = complex.im %z : complex<f32>
//   %n = arith.negf %b : f32
//   %r = complex.create %a, %n : complex<f32>

#include "ComplexFormulas.h"
#include "Expansions.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::arithmetic {

static ComplexTerm getComplexOperand(Expansion &expansion, unsigned index) {
  Value operand = expansion.op->getOperand(index);
  return {expansion.wrap(complex::ReOp::create(expansion, operand)),
          expansion.wrap(complex::ImOp::create(expansion, operand))};
}

/// Returns operand `index` with parts of at least `bitWidth` bits, 32 or 64.
static ComplexTerm getPromotedOperand(Expansion &expansion, unsigned index,
                                      unsigned bitWidth = 32) {
  ComplexTerm z = getComplexOperand(expansion, index);
  if (z.real.getBitWidth() >= bitWidth)
    return z;
  return z.convertTo(bitWidth == 32 ? expansion.getF32Type()
                                    : expansion.getF64Type());
}

/// These two round `result` to the type of the op.
static Replacement createResult(Expansion &expansion, Term result) {
  return {result.convertTo(expansion.getResultElementType()).getValue()};
}

static Replacement createResult(Expansion &expansion, ComplexTerm result) {
  auto type = cast<ComplexType>(expansion.op->getResult(0).getType());
  auto [real, imaginary] = result.convertTo(type.getElementType());
  return {complex::CreateOp::create(expansion, type, real.getValue(),
                                    imaginary.getValue())};
}

/// The real part is in the low bits, as it is in little-endian memory.
static Replacement expandComplexBitcast(Expansion &expansion) {
  Value operand = expansion.op->getOperand(0);
  Type resultType = expansion.op->getResult(0).getType();
  if (operand.getType() == resultType)
    return {operand};
  if (auto type = dyn_cast<ComplexType>(resultType)) {
    Type element = type.getElementType();
    unsigned bitWidth = element.getIntOrFloatBitWidth();
    Term bits = expansion.wrap(operand).getBits();
    return createResult(
        expansion,
        ComplexTerm{bits.resizeTo(bitWidth).castTo<arith::BitcastOp>(element),
                    (bits >> bitWidth)
                        .resizeTo(bitWidth)
                        .castTo<arith::BitcastOp>(element)});
  }
  auto [real, imaginary] = getComplexOperand(expansion, 0);
  unsigned bitWidth = real.getBitWidth();
  Term low = real.getBits().resizeTo(2 * bitWidth);
  Term high = imaginary.getBits().resizeTo(2 * bitWidth) << bitWidth;
  return {(low | high).castTo<arith::BitcastOp>(resultType).getValue()};
}

/// Returns whether `op` has only types that the expansions can compute with.
static bool hasExpandableParts(Operation *op) {
  auto isExpandable = [](Type type) {
    auto complex = dyn_cast<ComplexType>(type);
    if (!complex)
      return !type.isInteger() || type.isSignlessInteger();
    Type element = complex.getElementType();
    return isa<FloatType>(element) && !element.isTF32();
  };
  return llvm::all_of(op->getOperandTypes(), isExpandable) &&
         llvm::all_of(op->getResultTypes(), isExpandable);
}

// WORKAROUND(complex-naive-formulas, unreported): abs, mul and div overflow and
// underflow in their intermediate results, and most ops have no conversion.
Replacement expandComplexOp(Expansion &expansion) {
  using namespace complex;
  using enum arith::FastMathFlags;
  if (!hasExpandableParts(expansion.op))
    return {};
  arith::FastMathFlags flags = toArithFlags(getFastMath(expansion.op));
  auto apply = [&](auto function) {
    return [&expansion, function](Operation *) {
      return createResult(expansion,
                          function(getPromotedOperand(expansion, 0)));
    };
  };
  auto applyBinary = [&](auto function, unsigned bitWidth) {
    ComplexTerm left = getPromotedOperand(expansion, 0, bitWidth);
    ComplexTerm right = getPromotedOperand(expansion, 1, bitWidth);
    return createResult(expansion, function(left, right));
  };
  // Upstream's conversions of abs and div are the naive formulas.
  auto allowsNaiveFormula = [&](Operation *op) {
    auto type = cast<ComplexType>(op->getOperand(0).getType());
    return expansion.hasFlags(ninf | afn) &&
           !isSmallFloat(type.getElementType());
  };
  return TypeSwitch<Operation *, Replacement>(expansion.op)
      .Case([&](BitcastOp) { return expandComplexBitcast(expansion); })
      // LLVM's constants cannot hold a pair of small floats.
      .Case([&](ConstantOp op) -> Replacement {
        if (!isSmallFloat(op.getType().getElementType()))
          return {};
        auto createPart = [&](unsigned index) {
          return expansion.wrap(arith::ConstantOp::create(
              expansion, cast<TypedAttr>(op.getValue()[index])));
        };
        return createResult(expansion,
                            ComplexTerm{createPart(0), createPart(1)});
      })
      .Case<AddOp, SubOp>([&](Operation *op) {
        auto [a, b] = getComplexOperand(expansion, 0);
        auto [c, d] = getComplexOperand(expansion, 1);
        expansion.fastMath = flags;
        return createResult(expansion, isa<AddOp>(op)
                                           ? ComplexTerm{a + c, b + d}
                                           : ComplexTerm{a - c, b - d});
      })
      .Case<NegOp, ConjOp>([&](Operation *op) {
        auto [a, b] = getComplexOperand(expansion, 0);
        return createResult(expansion,
                            ComplexTerm{isa<NegOp>(op) ? -a : a, -b});
      })
      .Case<EqualOp, NotEqualOp>([&](Operation *op) -> Replacement {
        auto [a, b] = getComplexOperand(expansion, 0);
        auto [c, d] = getComplexOperand(expansion, 1);
        Term isEqual = (a == c) & (b == d);
        return {(isa<EqualOp>(op) ? isEqual : !isEqual).getValue()};
      })
      .Case([&](MulOp op) {
        // A product of two f16 or smaller values does not overflow f32.
        Type element = op.getType().getElementType();
        bool mayOverflow = !expansion.hasFlags(ninf) && !element.isF16() &&
                           !isSmallFloat(element);
        expansion.fastMath = mayOverflow ? flags & contract : flags;
        return applyBinary(mayOverflow ? multiply : multiplyUnscaled, 32);
      })
      .Case([&](DivOp op) {
        return allowsNaiveFormula(op) ? Replacement() : applyBinary(divide, 32);
      })
      .Case([&](AbsOp op) {
        return allowsNaiveFormula(op) ? Replacement() : apply(createAbs)(op);
      })
      .Case<AngleOp>(apply(createAngle))
      .Case<SignOp>(apply(createSign))
      .Case<SqrtOp>(apply(createSqrt))
      .Case<RsqrtOp>(apply(createRsqrt))
      .Case<ExpOp>(apply(createExp))
      .Case<Expm1Op>(apply(createExpm1))
      .Case<LogOp>(apply(createLog))
      .Case<Log1pOp>(apply(createLog1p))
      .Case<SinOp>(apply(createSin))
      .Case<CosOp>(apply(createCos))
      .Case<TanOp>(apply(createTan))
      .Case<TanhOp>(apply(createTanh))
      // These three magnify the errors of their first steps.
      .Case([&](PowOp) { return applyBinary(createPow, 64); })
      .Case([&](Atan2Op) { return applyBinary(createAtan2, 64); })
      .Case([&](PowiOp) {
        return createResult(expansion,
                            createPowi(getPromotedOperand(expansion, 0, 64),
                                       expansion.getOperand(1)));
      })
      .Default(Replacement());
}

} // namespace mlir::gpusafe::arithmetic
