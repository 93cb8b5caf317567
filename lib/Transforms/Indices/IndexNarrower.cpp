//===- IndexNarrower.cpp - Recomputes integers with 32 bits ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "IndexNarrower.h"
#include "ElementType.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::indices {

/// The low half of a value at the end of a longer chain may be a truncation.
static constexpr unsigned maxLowHalfDepth = 64;

bool isWideInteger(Value value) {
  Type type = value.getType();
  if (auto vectorType = dyn_cast<VectorType>(type))
    type = vectorType.getElementType();
  return type.isIndex() || type.isSignlessInteger(64);
}

void setNoWrapFlags(Value value, bool isUnsigned) {
  using Flags = arith::IntegerOverflowFlags;
  auto op = value.getDefiningOp<arith::ArithIntegerOverflowFlagsInterface>();
  op->setAttr(op.getIntegerOverflowAttrName(),
              arith::IntegerOverflowFlagsAttr::get(
                  value.getContext(),
                  isUnsigned ? Flags::nsw | Flags::nuw : Flags::nsw));
}

/// Returns whether `value` extends a type whose values all fit a signed i32.
static bool isNarrowExtension(Value value) {
  ScalarOp op = ScalarOp::match(value);
  if (op.opcode == Opcode::Splat)
    return isNarrowExtension(op.operands[0]);
  return op.opcode == Opcode::CastSigned &&
         getIntWidth(op.operands[0].getType(), /*indexWidth=*/64) <= 32;
}

bool IndexNarrower::isNarrowable(Value value) {
  return isNarrowExtension(value) || bounds.hasBounds(value);
}

Value IndexNarrower::narrowValue(Value value) {
  if (!isNarrowExtension(value))
    bounds.assumeBounds(value);
  return getLowHalf(value);
}

Value IndexNarrower::recomputeDivision(IntegerBuilder &builder,
                                       IntegerDivision division) {
  Value dividend = division.dividend, divisor = division.divisor;
  bool isUnsigned =
      bounds.isNonNegative(dividend) && bounds.isNonNegative(divisor);
  // A dividend with bounds is not -2^31, whose quotient by -1 would overflow.
  if (!isUnsigned && !(division.isSigned && bounds.hasBounds(dividend) &&
                       isNarrowable(divisor)))
    return nullptr;
  bounds.assumeBounds(dividend);
  if (isUnsigned)
    bounds.assumeBounds(divisor);
  division.isSigned = !isUnsigned;
  division.dividend = getLowHalf(dividend);
  division.divisor = narrowValue(divisor);
  return division.createOp(builder);
}

/// Returns the name of the arith op for the binary `op`, or an empty string.
static StringRef getArithOpName(const ScalarOp &op) {
  using namespace arith;
  switch (op.opcode) {
  case Opcode::Add:
    return AddIOp::getOperationName();
  case Opcode::Sub:
    return SubIOp::getOperationName();
  case Opcode::Mul:
    return MulIOp::getOperationName();
  case Opcode::And:
    return AndIOp::getOperationName();
  case Opcode::Or:
    return OrIOp::getOperationName();
  case Opcode::Xor:
    return XOrIOp::getOperationName();
  case Opcode::UMin:
    return MinUIOp::getOperationName();
  case Opcode::UMax:
    return MaxUIOp::getOperationName();
  case Opcode::SMin:
    return MinSIOp::getOperationName();
  case Opcode::SMax:
    return MaxSIOp::getOperationName();
  case Opcode::Shift:
    if (op.shiftKind == ShiftKind::Left)
      return arith::ShLIOp::getOperationName();
    return op.shiftKind == ShiftKind::LogicalRight
               ? arith::ShRUIOp::getOperationName()
               : arith::ShRSIOp::getOperationName();
  default:
    return {};
  }
}

Value IndexNarrower::recomputeArithmetic(IntegerBuilder &builder, Value value,
                                         const ScalarOp &op) {
  Value lhs = op.operands.front(), rhs = op.operands.back();
  if (op.opcode == Opcode::CastSigned || op.opcode == Opcode::CastUnsigned) {
    if (isWideInteger(lhs))
      return getLowHalf(lhs);
    return builder.createIntCast(
        lhs, replaceElementType(lhs.getType(), builder.getI32Type()),
        op.opcode == Opcode::CastSigned);
  }
  if (op.opcode == Opcode::Select) {
    if (Value selected = bounds.assumeSelectedOperand(op))
      return getLowHalf(selected);
    Value trueLow = getLowHalf(op.operands[1]);
    return builder.createSelect(lhs, trueLow, getLowHalf(rhs));
  }
  StringRef name = getArithOpName(op);
  if (name.empty())
    return nullptr;

  bool isShift = op.opcode == Opcode::Shift;
  bool isLeftShift = isShift && op.shiftKind == ShiftKind::Left;
  if (isShift) {
    std::optional<APInt> amount = getIntConstant(rhs);
    if (!amount || amount->uge(32) ||
        (!isLeftShift && !bounds.hasBounds(lhs)) ||
        (op.shiftKind == ShiftKind::LogicalRight && !bounds.isNonNegative(lhs)))
      return nullptr;
    if (!isLeftShift)
      bounds.assumeBounds(lhs);
  } else if (op.opcode >= Opcode::UMin) {
    // Sign extension preserves both the signed and the unsigned order.
    if (!isNarrowable(lhs) || !isNarrowable(rhs))
      return nullptr;
    narrowValue(lhs);
    narrowValue(rhs);
  }
  Value lhsLow = getLowHalf(lhs);
  Value rhsLow = getLowHalf(rhs);
  Value low = builder
                  .create(builder.getLoc(), builder.getStringAttr(name),
                          {lhsLow, rhsLow}, lhsLow.getType())
                  ->getResult(0);

  // The flags let LLVM move constants and loop increments out of an extension.
  std::array values = {value, lhs, rhs};
  if ((op.opcode <= Opcode::Mul || isLeftShift) &&
      llvm::all_of(values,
                   [&](Value each) { return bounds.hasBounds(each); })) {
    for (Value each : values)
      bounds.assumeBounds(each);
    setNoWrapFlags(low, llvm::all_of(values, [&](Value each) {
                     return bounds.isNonNegative(each);
                   }));
  }
  return low;
}

Value IndexNarrower::recomputeLowHalf(IntegerBuilder &builder, Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxLowHalfDepth)
    return nullptr;
  llvm::SaveAndRestore scope(depth, depth + 1);
  Type type = replaceElementType(value.getType(), builder.getI32Type());
  if (std::optional<APInt> constant = getIntConstant(value))
    return builder.createConstant(type, constant->getZExtValue());
  if (std::optional<IntegerDivision> division = IntegerDivision::match(op))
    return recomputeDivision(builder, *division);
  if (OperandRange sources = getElementSources(op); !sources.empty()) {
    SmallVector<Value> lows = llvm::map_to_vector(
        sources, [&](Value source) { return getLowHalf(source); });
    Operation *copy = builder.clone(*op);
    for (auto [index, low] : llvm::enumerate(lows))
      copy->setOperand(index, low);
    copy->getResult(0).setType(type);
    return copy->getResult(0);
  }
  ScalarOp arithmetic = ScalarOp::match(value);
  if (arithmetic.operands.empty())
    return nullptr;
  return recomputeArithmetic(builder, value, arithmetic);
}

Value IndexNarrower::getLowHalf(Value value) {
  assert(isWideInteger(value) && "expected a 64-bit integer");
  if (Value low = lowHalves.lookup(value))
    return low;
  IntegerBuilder builder(value.getLoc(), OpBuilder(value.getContext()));
  // A recomputed low half precedes the wide op, which its extension may
  // replace.
  if (Operation *op = value.getDefiningOp())
    builder.setInsertionPoint(op);
  Value low = recomputeLowHalf(builder, value);
  if (low) {
    recomputedValues.push_back(value);
  } else {
    builder.setInsertionPointAfterValue(value);
    low = builder.createIntCast(
        value, replaceElementType(value.getType(), builder.getI32Type()));
  }
  lowHalves[value] = low;
  return low;
}

bool IndexNarrower::isRecurrence(Value value) {
  if (isa<VectorType>(value.getType()) || depth == maxLowHalfDepth)
    return false;
  if (isa<BlockArgument>(value))
    return isa<LoopLikeOpInterface>(value.getParentBlock()->getParentOp());
  if (auto cached = recurrences.find(value); cached != recurrences.end())
    return cached->second;
  llvm::SaveAndRestore scope(depth, depth + 1);
  ScalarOp op = ScalarOp::match(value);
  bool isLinear =
      llvm::is_contained({Opcode::Add, Opcode::Sub, Opcode::Mul,
                          Opcode::CastSigned, Opcode::CastUnsigned},
                         op.opcode) ||
      (op.opcode == Opcode::Shift && op.shiftKind == ShiftKind::Left);
  bool result = isLinear && llvm::any_of(op.operands, [&](Value operand) {
                  return isRecurrence(operand);
                });
  recurrences[value] = result;
  return result;
}

void IndexNarrower::replaceWideValues() {
  // All queries precede the changes, which the analysis must not see.
  SmallVector<std::pair<Value, bool>> replaced;
  for (Value value : recomputedValues) {
    // Other ops may need a constant operand.
    if (getIntConstant(value) || isNarrowExtension(value) ||
        isRecurrence(value) || !bounds.hasBounds(value))
      continue;
    bounds.assumeBounds(value);
    replaced.emplace_back(value, !bounds.isNonNegative(value));
  }
  for (auto [value, isSigned] : replaced) {
    Value low = lowHalves.lookup(value);
    IntegerBuilder builder(value.getDefiningOp());
    value.replaceAllUsesWith(
        builder.createIntCast(low, value.getType(), isSigned));
  }
}

} // namespace mlir::gpusafe::indices
