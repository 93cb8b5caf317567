//===- IntegerBuilder.cpp - Builder for integer arithmetic ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

template <typename OpTy, typename... Args>
Value IntegerBuilder::createOp(Args... args) {
  if (folding == Folding::Enabled)
    return createOrFold<OpTy>(args...);
  return OpTy::create(*this, args...);
}

Value IntegerBuilder::createConstant(Type type, uint64_t value) {
  assert(getElementTypeOrSelf(type).isIntOrIndex() &&
         "expected integer or index elements");
  APInt bits = APInt(64, value).sextOrTrunc(
      getIntWidth(type, IndexType::kInternalStorageBitWidth));
  if (auto vectorType = dyn_cast<VectorType>(type))
    return arith::ConstantOp::create(*this,
                                     DenseElementsAttr::get(vectorType, bits));
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

Value IntegerBuilder::createIntCast(Value value, Type type, bool isSigned) {
  if (value.getType() == type)
    return value;
  Type from = getElementTypeOrSelf(value), to = getElementTypeOrSelf(type);
  assert(from.isIntOrIndex() && to.isIntOrIndex() &&
         "expected integer or index elements");
  if (from.isIndex() || to.isIndex())
    return isSigned ? createOp<arith::IndexCastOp>(type, value)
                    : createOp<arith::IndexCastUIOp>(type, value);
  if (to.getIntOrFloatBitWidth() < from.getIntOrFloatBitWidth())
    return createOp<arith::TruncIOp>(type, value);
  return isSigned ? createOp<arith::ExtSIOp>(type, value)
                  : createOp<arith::ExtUIOp>(type, value);
}

Value IntegerBuilder::createAdd(Value lhs, Value rhs) {
  return createOp<arith::AddIOp>(lhs, rhs);
}

Value IntegerBuilder::createAdd(Value lhs, uint64_t rhs) {
  return rhs == 0 ? lhs : createAdd(lhs, createConstantLike(lhs, rhs));
}

Value IntegerBuilder::createSub(Value lhs, Value rhs) {
  return createOp<arith::SubIOp>(lhs, rhs);
}

Value IntegerBuilder::createMul(Value lhs, Value rhs) {
  return createOp<arith::MulIOp>(lhs, rhs);
}

Value IntegerBuilder::createMul(Value lhs, uint64_t rhs) {
  return rhs == 1 ? lhs : createMul(lhs, createConstantLike(lhs, rhs));
}

Value IntegerBuilder::createUDiv(Value lhs, Value rhs) {
  return createOp<arith::DivUIOp>(lhs, rhs);
}

Value IntegerBuilder::createURem(Value lhs, Value rhs) {
  return createOp<arith::RemUIOp>(lhs, rhs);
}

Value IntegerBuilder::createCmp(arith::CmpIPredicate predicate, Value lhs,
                                Value rhs) {
  return createOp<arith::CmpIOp>(predicate, lhs, rhs);
}

Value IntegerBuilder::createCmp(arith::CmpIPredicate predicate, Value lhs,
                                uint64_t rhs) {
  return createCmp(predicate, lhs, createConstantLike(lhs, rhs));
}

Value IntegerBuilder::createIsMultipleOf(Value value, uint64_t divisor) {
  assert(divisor != 0 && "division by zero");
  Value remainder = createURem(value, createConstantLike(value, divisor));
  return createCmp(arith::CmpIPredicate::eq, remainder, 0);
}

Value IntegerBuilder::createSelect(Value condition, Value trueValue,
                                   Value falseValue) {
  return createOp<arith::SelectOp>(condition, trueValue, falseValue);
}

Value IntegerBuilder::createLogicalAnd(Value lhs, Value rhs) {
  if (!lhs)
    return rhs;
  if (!rhs)
    return lhs;
  return createSelect(lhs, rhs, createConstantLike(lhs, 0));
}
