//===- ShiftOps.cpp - Verifiers, folders and ranges of the shifts ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ConstantFolding.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/IR/Semantics.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/IR/ConstantRange.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::ConstantRange;

/// Returns the element width of `value`. As in arith, `index` has 64 bits.
static unsigned getStorageWidth(Value value) {
  return ConstantIntRanges::getStorageBitwidth(value.getType());
}

static LogicalResult verifyShift(Operation *op) {
  Type value = op->getOperand(0).getType();
  Type amount = op->getOperand(1).getType();
  if (isa<ShapedType>(value) != isa<ShapedType>(amount))
    return op->emitOpError("expects the value and the amount to have the same "
                           "shape, but got ")
           << value << " and " << amount;
  if (!getStorageWidth(op->getOperand(0)) ||
      !getStorageWidth(op->getOperand(1)))
    return op->emitOpError("expects operands of at least one bit, but got ")
           << value << " and " << amount;
  return success();
}

static OpFoldResult foldShift(ShiftKind kind, Operation *op,
                              ArrayRef<Attribute> constants) {
  Value value = op->getOperand(0);
  Attribute valueAttr = constants[0], amountAttr = constants[1];
  if (!hasExactTypes(op, constants))
    return {};
  if (isPoison(amountAttr))
    return amountAttr;
  if (matchPattern(amountAttr, m_Zero()) || matchPattern(valueAttr, m_Zero()))
    return value;

  APInt bits;
  if (kind == ShiftKind::ArithmeticRight) {
    if (isPoison(valueAttr) ||
        (matchPattern(valueAttr, m_ConstantInt(&bits)) && bits.isAllOnes()))
      return value;
  } else if (isPoison(valueAttr) ||
             (matchPattern(amountAttr, m_ConstantInt(&bits)) &&
              bits.uge(getStorageWidth(value)))) {
    return getZeroAttr(value.getType());
  }
  return foldElementwise<IntegerAttr>(
      constants, value.getType(), [&](ArrayRef<APInt> operands) {
        semantics::ConstantAlgebra ops;
        return std::optional(
            semantics::shift(ops, kind, operands[0], operands[1]));
      });
}

static ConstantIntRanges inferShiftRange(ShiftKind kind,
                                         ArrayRef<ConstantIntRanges> ranges) {
  const ConstantIntRanges &value = ranges[0], &amount = ranges[1];
  unsigned width = value.umin().getBitWidth();
  bool isArithmetic = kind == ShiftKind::ArithmeticRight;
  ConstantRange zero(APInt::getZero(width));
  if (!isArithmetic && amount.umin().uge(width))
    return ConstantIntRanges::constant(APInt::getZero(width));

  auto getClosedRange = [](const APInt &low, const APInt &high) {
    return ConstantRange::getNonEmpty(low, high + 1);
  };
  auto clamp = [&](const APInt &bound) {
    return APInt(width, bound.getLimitedValue(width - 1));
  };
  ConstantRange amounts =
      getClosedRange(clamp(amount.umin()), clamp(amount.umax()));
  auto shift = [&](const ConstantRange &values) {
    if (isArithmetic)
      return values.ashr(amounts);
    ConstantRange result =
        kind == ShiftKind::Left ? values.shl(amounts) : values.lshr(amounts);
    return amount.umax().uge(width) ? result.unionWith(zero) : result;
  };
  auto toIntRanges = [](const ConstantRange &range) {
    return ConstantIntRanges(range.getUnsignedMin(), range.getUnsignedMax(),
                             range.getSignedMin(), range.getSignedMax());
  };
  return toIntRanges(shift(getClosedRange(value.umin(), value.umax())))
      .intersection(
          toIntRanges(shift(getClosedRange(value.smin(), value.smax()))));
}

#define GPUSAFE_DEFINE_SHIFT(Op, kind)                                         \
  LogicalResult Op::verify() { return verifyShift(*this); }                    \
  OpFoldResult Op::fold(FoldAdaptor adaptor) {                                 \
    return foldShift(kind, *this, adaptor.getOperands());                      \
  }                                                                            \
  void Op::inferResultRanges(ArrayRef<ConstantIntRanges> ranges,               \
                             SetIntRangeFn setRange) {                         \
    setRange(getResult(), inferShiftRange(kind, ranges));                      \
  }

GPUSAFE_DEFINE_SHIFT(ShLIOp, ShiftKind::Left)
GPUSAFE_DEFINE_SHIFT(ShRUIOp, ShiftKind::LogicalRight)
GPUSAFE_DEFINE_SHIFT(ShRSIOp, ShiftKind::ArithmeticRight)
