//===- LaunchExprEmitter.cpp - Launch expressions as ops ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LaunchExprEmitter.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;

Value LaunchExprEmitter::emitInteger(const LaunchExpr &expr, Type type) {
  return builder.createIntCast(emitExpr(expr), type);
}

Value LaunchExprEmitter::emitCondition(ArrayRef<LaunchExpr> conditions) {
  Value all = builder.createConstant(builder.getI1Type(), 1);
  for (const LaunchExpr &condition : conditions) {
    Value holds =
        builder.createCmp(arith::CmpIPredicate::ne, emitExpr(condition), 0);
    all = builder.createOrFold<arith::AndIOp>(holds, all);
  }
  return all;
}

Value LaunchExprEmitter::emitExpr(const LaunchExpr &expr) {
  if (std::optional<uint64_t> constant = expr.getConstant())
    return builder.createConstant(builder.getI64Type(), *constant);
  if (expr.isInput())
    return emitInput(expr);
  ArrayRef<LaunchExpr> operands = expr.getOperands();
  Value lhs = emitExpr(operands.front());
  Value rhs = operands.size() > 1 ? emitExpr(operands[1]) : nullptr;
  return emitOperator(expr.getKind(), lhs, rhs);
}

Value LaunchExprEmitter::emitInput(const LaunchExpr &expr) {
  using Kind = LaunchExpr::Kind;
  auto extend = [&](Value value, bool isSigned) {
    return builder.createIntCast(value, builder.getI64Type(), isSigned);
  };
  Kind kind = expr.getKind();
  unsigned index = *expr.getOperands().front().getConstant();
  if (kind == Kind::Grid || kind == Kind::Block)
    return extend(getSize(kind, index), /*isSigned=*/false);
  Value argument = arguments[index];
  if (kind == Kind::Value)
    return extend(argument, /*isSigned=*/true);

  auto metadata = memref::ExtractStridedMetadataOp::create(builder, argument);
  if (kind != Kind::Address) {
    ValueRange values =
        kind == Kind::Size ? metadata.getSizes() : metadata.getStrides();
    return extend(values[*expr.getOperands()[1].getConstant()],
                  /*isSigned=*/true);
  }
  unsigned elementBytes =
      getElementStrideBytes(
          cast<MemRefType>(argument.getType()).getElementType(), indexWidth)
          .value_or(0);
  Value base =
      extend(memref::ExtractAlignedPointerAsIndexOp::create(builder, argument),
             /*isSigned=*/false);
  Value offset = extend(metadata.getOffset(), /*isSigned=*/true);
  return builder.createAdd(base, builder.createMul(offset, elementBytes));
}

Value LaunchExprEmitter::emitOperator(LaunchExpr::Kind kind, Value lhs,
                                      Value rhs) {
  using Kind = LaunchExpr::Kind;
  auto getDivisor = [&] {
    return builder.createOrFold<arith::MaxUIOp>(
        rhs, builder.createConstantLike(rhs, 1));
  };
  auto getShiftAmount = [&] {
    return builder.createOrFold<arith::AndIOp>(
        rhs, builder.createConstantLike(rhs, 63));
  };
  auto compare = [&](arith::CmpIPredicate predicate) {
    return builder.createIntCast(builder.createCmp(predicate, lhs, rhs),
                                 lhs.getType());
  };
  switch (kind) {
  case Kind::Add:
    return builder.createAdd(lhs, rhs);
  case Kind::Sub:
    return builder.createSub(lhs, rhs);
  case Kind::Mul:
    return builder.createMul(lhs, rhs);
  case Kind::Div:
    return builder.createUDiv(lhs, getDivisor());
  case Kind::Rem:
    return builder.createURem(lhs, getDivisor());
  case Kind::ShiftLeft:
    return arith::ShLIOp::create(builder, lhs, getShiftAmount());
  case Kind::ShiftRight:
    return arith::ShRUIOp::create(builder, lhs, getShiftAmount());
  case Kind::And:
    return arith::AndIOp::create(builder, lhs, rhs);
  case Kind::Or:
    return arith::OrIOp::create(builder, lhs, rhs);
  case Kind::Xor:
    return arith::XOrIOp::create(builder, lhs, rhs);
  case Kind::Min:
    return arith::MinUIOp::create(builder, lhs, rhs);
  case Kind::Max:
    return arith::MaxUIOp::create(builder, lhs, rhs);
  case Kind::Equal:
    return compare(arith::CmpIPredicate::eq);
  case Kind::LessOrEqual:
    return compare(arith::CmpIPredicate::ule);
  case Kind::BitWidth: {
    Value zeroCount = math::CountLeadingZerosOp::create(builder, lhs);
    return builder.createSub(builder.createConstantLike(lhs, 64), zeroCount);
  }
  default:
    llvm_unreachable("expected an operator");
  }
}
