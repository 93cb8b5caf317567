//===- EncodeArithmetic.cpp - Integer ops as linear constraints -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An op that is not linear gets a fresh variable and constraints on it. For
// example, `q = a / 4` becomes `4q <= a < 4q + 4`, and `a % 4` is `a - 4q`.

#include "GpuSafe/Analysis/Symbolic/TwoThreadEncoder.h"

using namespace mlir;
using namespace mlir::gpusafe;

SolverExpr TwoThreadEncoder::createProduct(const SolverExpr &lhs,
                                           const SolverExpr &rhs) {
  if (std::optional<int64_t> factor = lhs.getConstant())
    return rhs * *factor;
  if (std::optional<int64_t> factor = rhs.getConstant())
    return lhs * *factor;
  return getOrCreateVariable(
      {Product, nullptr, std::min(lhs, rhs), std::max(lhs, rhs)},
      solver.isKnownNonNegative(lhs) && solver.isKnownNonNegative(rhs),
      [&](const SolverExpr &product) {
        return solver.createOr({solver.createLess(lhs, 0),
                                solver.createLess(rhs, 0),
                                solver.createLessEqual(0, product)});
      });
}

SolverExpr TwoThreadEncoder::createFloorDiv(const SolverExpr &dividend,
                                            int64_t divisor) {
  assert(divisor > 0 && "expected a positive divisor");
  if (std::optional<int64_t> constant = dividend.getConstant())
    return llvm::divideFloorSigned(*constant, divisor);
  if (divisor == 1)
    return dividend;
  return getOrCreateVariable(
      {Quotient, nullptr, dividend, divisor},
      solver.isKnownNonNegative(dividend), [&](const SolverExpr &quotient) {
        return solver.createAnd(
            {solver.createLessEqual(quotient * divisor, dividend),
             solver.createLess(dividend, (quotient + 1) * divisor)});
      });
}

SolverExpr TwoThreadEncoder::createFloorMod(const SolverExpr &dividend,
                                            int64_t divisor) {
  return dividend - createFloorDiv(dividend, divisor) * divisor;
}

SolverExpr TwoThreadEncoder::createMin(const SolverExpr &lhs,
                                       const SolverExpr &rhs) {
  return getOrCreateVariable(
      {Minimum, nullptr, std::min(lhs, rhs), std::max(lhs, rhs)},
      solver.isKnownNonNegative(lhs) && solver.isKnownNonNegative(rhs),
      [&](const SolverExpr &minimum) {
        return solver.createAnd(
            {solver.createLessEqual(minimum, lhs),
             solver.createLessEqual(minimum, rhs),
             solver.createOr({solver.createLessEqual(lhs, minimum),
                              solver.createLessEqual(rhs, minimum)})});
      });
}

/// Returns `operand & mask`. Each run of ones in `mask` is a difference of two
/// remainders: `a & 0b1100` is `a mod 16 - a mod 4`.
SolverExpr TwoThreadEncoder::createAnd(const SolverExpr &operand,
                                       int64_t mask) {
  SolverExpr result = mask < 0 ? operand : 0;
  for (unsigned bit : llvm::seq(1, 63)) {
    int sign = int(mask >> (bit - 1) & 1) - int(mask >> bit & 1);
    if (sign)
      result = result + createFloorMod(operand, int64_t(1) << bit) * sign;
  }
  return result;
}

SolverExpr TwoThreadEncoder::createXor(const SolverExpr &operand,
                                       int64_t mask) {
  return operand + mask - createAnd(operand, mask) * 2;
}

/// Returns the result of `op`, or nothing if no constraint on it is known.
std::optional<SolverExpr> TwoThreadEncoder::createIntOp(IntOp op,
                                                        const SolverExpr &lhs,
                                                        const SolverExpr &rhs) {
  using enum IntOp;
  std::optional<int64_t> constant = rhs.getConstant();
  if (!constant && lhs.getConstant() && (op == And || op == Or || op == Xor))
    return createIntOp(op, rhs, lhs);
  // Returns a value that equals `expected` if no operand is negative, and that
  // is unconstrained otherwise.
  auto createForNonNegative = [&](const SolverExpr &expected) {
    if (solver.isKnownNonNegative(lhs) && solver.isKnownNonNegative(rhs))
      return expected;
    return getOrCreateVariable(
        getIntOpKey(op, lhs, rhs), /*isNonNegative=*/false,
        [&](const SolverExpr &result) {
          return solver.createOr({solver.createLess(lhs, 0),
                                  solver.createLess(rhs, 0),
                                  solver.createEqual(result, expected)});
        });
  };
  constexpr uint64_t shiftAmountLimit = 48;
  bool isShiftAmount = constant && uint64_t(*constant) < shiftAmountLimit;
  switch (op) {
  case Add:
    return lhs + rhs;
  case Sub:
    return lhs - rhs;
  case Mul:
    return createProduct(lhs, rhs);
  case And:
    if (!constant)
      return std::nullopt;
    return createAnd(lhs, *constant);
  case Or:
    if (!constant)
      return std::nullopt;
    return lhs + rhs - createAnd(lhs, *constant);
  case Xor:
    if (!constant)
      return std::nullopt;
    return createXor(lhs, *constant);
  case Shl:
    if (!isShiftAmount)
      return std::nullopt;
    return lhs * (int64_t(1) << *constant);
  case AShr:
    if (!isShiftAmount)
      return std::nullopt;
    return createFloorDiv(lhs, int64_t(1) << *constant);
  case LShr: {
    if (!isShiftAmount || *constant == 0)
      return std::nullopt;
    SolverExpr result =
        createForNonNegative(createFloorDiv(lhs, int64_t(1) << *constant));
    solver.assume(solver.createLessEqual(0, result));
    return result;
  }
  case UDiv:
  case SDiv:
  case FloorDiv:
    if (constant > 0)
      return createForNonNegative(createFloorDiv(lhs, *constant));
    return std::nullopt;
  case URem:
  case SRem:
    if (constant > 0)
      return createForNonNegative(createFloorMod(lhs, *constant));
    // For lhs >= 0 and rhs > 0, the remainder is in [0, rhs), and it is either
    // lhs itself or at most lhs - rhs.
    return getOrCreateVariable(
        getIntOpKey(op, lhs, rhs), /*isNonNegative=*/false,
        [&](const SolverExpr &result) {
          return solver.createOr(
              {solver.createLess(lhs, 0), solver.createLessEqual(rhs, 0),
               solver.createAnd(
                   {solver.createLessEqual(0, result),
                    solver.createLess(result, rhs),
                    solver.createOr(
                        {solver.createEqual(result, lhs),
                         solver.createLessEqual(result, lhs - rhs)})})});
        });
  case SMin:
    return createMin(lhs, rhs);
  case SMax:
    return lhs + rhs - createMin(lhs, rhs);
  case UMin:
    return createForNonNegative(createMin(lhs, rhs));
  case UMax:
    return createForNonNegative(lhs + rhs - createMin(lhs, rhs));
  default:
    return std::nullopt;
  }
}
