//===- Semantics.h - Semantics of the arithmetic ops ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The semantics of each op is a template over an algebra of scalar operations.
// The folders instantiate it with `ConstantAlgebra`, and the portable lowering
// with an algebra that creates ops.

#ifndef GPUSAFE_IR_SEMANTICS_H
#define GPUSAFE_IR_SEMANTICS_H

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APInt.h"

#include <algorithm>

namespace mlir::gpusafe {

enum class ShiftKind { Left, LogicalRight, ArithmeticRight };

namespace semantics {

/// Returns `amount`, extended if it is too narrow to represent the width of
/// `value`.
template <typename Algebra, typename T>
T widenShiftAmount(Algebra &ops, const T &value, const T &amount) {
  bool fits = llvm::isUIntN(ops.width(amount), ops.width(value));
  return fits ? amount : ops.resize(amount, ops.width(value));
}

/// Returns whether `amount` is less than the width of `value`.
template <typename Algebra, typename T>
auto isInRange(Algebra &ops, const T &value, const T &amount) {
  T wide = widenShiftAmount(ops, value, amount);
  return ops.ult(wide, ops.integer(wide, ops.width(value)));
}

/// Returns `value` shifted by `amount`, which may exceed its width.
template <typename Algebra, typename T>
T shift(Algebra &ops, ShiftKind kind, const T &value, const T &amount) {
  unsigned width = ops.width(value);
  if (kind == ShiftKind::ArithmeticRight) {
    T wide = widenShiftAmount(ops, value, amount);
    T clamped = ops.umin(wide, ops.integer(wide, width - 1));
    return ops.shift(kind, value, ops.resize(clamped, width));
  }
  auto inRange = isInRange(ops, value, amount);
  T shifted = ops.shift(kind, value, ops.resize(amount, width));
  return ops.select(inRange, shifted, ops.integer(value, 0));
}

/// The factors `lhs` and `rhs` must not be poison, here and in the next two
/// functions.
template <typename Algebra, typename T>
auto areBothNonZero(Algebra &ops, const T &lhs, const T &rhs) {
  auto lhsNonZero = ops.isNonZero(lhs);
  return ops.bitAnd(lhsNonZero, ops.isNonZero(rhs));
}

template <typename Algebra, typename T>
T mulLegacy(Algebra &ops, const T &lhs, const T &rhs) {
  auto hasNonZeroFactors = areBothNonZero(ops, lhs, rhs);
  T product = ops.fmul(lhs, rhs);
  return ops.select(hasNonZeroFactors, product, ops.floatZero(lhs));
}

template <typename Algebra, typename T>
T fmaLegacy(Algebra &ops, const T &lhs, const T &rhs, const T &addend) {
  auto hasNonZeroFactors = areBothNonZero(ops, lhs, rhs);
  T zero = ops.floatZero(lhs);
  T left = ops.select(hasNonZeroFactors, lhs, zero);
  return ops.fma(left, ops.select(hasNonZeroFactors, rhs, zero), addend);
}

/// The algebra of constants. It preserves denormals.
struct ConstantAlgebra {
  using APFloat = llvm::APFloat;
  using APInt = llvm::APInt;

  template <typename T>
  static T select(bool condition, const T &ifTrue, const T &ifFalse) {
    return condition ? ifTrue : ifFalse;
  }
  static bool bitAnd(bool a, bool b) { return a && b; }

  static unsigned width(const APInt &a) { return a.getBitWidth(); }
  static APInt integer(const APInt &like, uint64_t value) {
    return APInt(width(like), value);
  }
  static APInt resize(const APInt &a, unsigned to) { return a.zextOrTrunc(to); }
  static bool ult(const APInt &a, const APInt &b) { return a.ult(b); }
  static APInt umin(const APInt &a, const APInt &b) { return a.ult(b) ? a : b; }
  static APInt shift(ShiftKind kind, const APInt &a, const APInt &amount) {
    if (kind == ShiftKind::Left)
      return a.shl(amount);
    return kind == ShiftKind::LogicalRight ? a.lshr(amount) : a.ashr(amount);
  }

  static bool isNonZero(const APFloat &a) { return !a.isZero(); }
  /// Returns +0.0. In a format without a zero, the result is never selected.
  static APFloat floatZero(const APFloat &like) {
    const llvm::fltSemantics &format = like.getSemantics();
    return APFloat::semanticsHasZero(format) ? APFloat::getZero(format) : like;
  }
  static APFloat fmul(const APFloat &a, const APFloat &b) { return a * b; }
  static APFloat fma(APFloat a, const APFloat &b, const APFloat &c) {
    a.fusedMultiplyAdd(b, c, APFloat::rmNearestTiesToEven);
    return a;
  }
};

} // namespace semantics
} // namespace mlir::gpusafe

#endif // GPUSAFE_IR_SEMANTICS_H
