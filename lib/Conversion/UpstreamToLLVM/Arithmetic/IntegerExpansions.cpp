//===- IntegerExpansions.cpp - Integer divisions and powers ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A division that rounds up or down is a truncating division and a correction,
// and negates neither operand. `index.ceildivs %n, %m` becomes
//
//   %q = index.divs %n, %m
//   %result = (%q * %m != %n && (%n ^ %m) >= 0) ? %q + 1 : %q

#include "Expansions.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::arithmetic {

static Term divideRounding(Term dividend, Term divisor, bool roundsUp) {
  Term quotient = dividend / divisor;
  Term isInexact = quotient * divisor != dividend;
  Term signs = dividend ^ divisor;
  Term isTruncatedWrongly = isInexact & (roundsUp ? signs >= 0 : signs < 0);
  return select(isTruncatedWrongly, quotient + (roundsUp ? 1 : -1), quotient);
}

/// Returns whether the block of `remainder` also has the signed quotient of its
/// operands, which makes their overflow undefined in any case.
static bool hasMatchingQuotient(Operation *remainder) {
  // The limit keeps the pass linear for a dividend with many users.
  constexpr unsigned maxUserCount = 16;
  unsigned userCount = 0;
  for (Operation *user : remainder->getOperand(0).getUsers()) {
    if (isa<arith::DivSIOp, index::DivSOp>(user) &&
        user->getBlock() == remainder->getBlock() &&
        llvm::equal(user->getOperands(), remainder->getOperands()))
      return true;
    if (++userCount == maxUserCount)
      break;
  }
  return false;
}

// WORKAROUND(arith-remsi-overflow, unreported): the remainder of INT_MIN by -1
// is 0 in arith, and becomes LLVM's `srem`, for which it is undefined.
static void guardSignedRemainder(Expansion &expansion) {
  Term divisor = expansion.getOperand(1);
  APInt constant;
  if ((matchPattern(divisor.getValue(), m_ConstantInt(&constant)) &&
       !constant.isAllOnes()) ||
      hasMatchingQuotient(expansion.op))
    return;
  // An i1 has no divisor 1, and all its remainders are 0.
  if (divisor.getBitWidth() == 1)
    expansion.op->setOperand(0, divisor.materialize(0).getValue());
  else
    expansion.op->setOperand(1, select(divisor == -1, 1, divisor).getValue());
}

/// A negative power truncates to 0, unless the base is 1 or -1.
static Term raiseInteger(Term base, Term exponent) {
  // For a base of 1 or -1, only the lowest bit of the exponent matters.
  Term isNegative = exponent < 0;
  Term power = createPowerLoop(
      {base}, select(isNegative, exponent & 1, exponent), {base.materialize(1)},
      [](const Terms &left, const Terms &right) {
        return Terms{left[0] * right[0]};
      })[0];
  return select(isNegative & (base != 1) & (base != -1), 0, power);
}

Replacement expandIntegerOp(Expansion &expansion) {
  auto divide = [&](bool roundsUp) -> Replacement {
    return {divideRounding(expansion.getOperand(0), expansion.getOperand(1),
                           roundsUp)
                .getValue()};
  };
  return TypeSwitch<Operation *, Replacement>(expansion.op)
      // WORKAROUND(index-rounding-division, llvm/llvm-project#215696): the
      // lowerings negate the dividend, which overflows at and next to INT_MIN.
      .Case([&](index::CeilDivSOp) { return divide(/*roundsUp=*/true); })
      .Case([&](index::FloorDivSOp) { return divide(/*roundsUp=*/false); })
      // WORKAROUND(arith-wide-floordivsi, unreported): the expansion's constant
      // -1 is zero-extended from 64 bits.
      .Case([&](arith::FloorDivSIOp) {
        return expansion.getOperand(0).getBitWidth() > 64
                   ? divide(/*roundsUp=*/false)
                   : Replacement();
      })
      .Case<arith::RemSIOp, index::RemSOp>([&](Operation *) {
        guardSignedRemainder(expansion);
        return Replacement();
      })
      // WORKAROUND(arith-addui-extended-index, llvm/llvm-project#84986): the
      // conversion leaves `index` in the intrinsic's result type.
      .Case([&](arith::AddUIExtendedOp) -> Replacement {
        if (!expansion.getResultElementType().isIndex())
          return {};
        Value left = expansion.op->getOperand(0);
        Value sum = (expansion.wrap(left) + expansion.getOperand(1)).getValue();
        return {sum, arith::CmpIOp::create(expansion, arith::CmpIPredicate::ult,
                                           sum, left)};
      })
      .Case([&](math::IPowIOp op) -> Replacement {
        if (isa<VectorType>(op.getType()))
          return {};
        return {raiseInteger(expansion.getOperand(0), expansion.getOperand(1))
                    .getValue()};
      })
      .Default(Replacement());
}

} // namespace mlir::gpusafe::arithmetic
