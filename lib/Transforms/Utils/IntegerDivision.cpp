//===- IntegerDivision.cpp - A common view of integer divisions -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "IntegerDivision.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::gpusafe {

static std::optional<IntegerDivision> matchDivisionOfAnyType(Operation *op) {
  using Kind = IntegerDivision::Kind;
  auto create = [&](Kind kind, bool isSigned) {
    return IntegerDivision{kind, isSigned, op->getOperand(0),
                           op->getOperand(1)};
  };
  if (isa<arith::DivUIOp, index::DivUOp, LLVM::UDivOp>(op))
    return create(Kind::Truncate, /*isSigned=*/false);
  if (isa<arith::DivSIOp, index::DivSOp, LLVM::SDivOp>(op))
    return create(Kind::Truncate, /*isSigned=*/true);
  if (isa<arith::RemUIOp, index::RemUOp, LLVM::URemOp>(op))
    return create(Kind::Remainder, /*isSigned=*/false);
  if (isa<arith::RemSIOp, index::RemSOp, LLVM::SRemOp>(op))
    return create(Kind::Remainder, /*isSigned=*/true);
  if (isa<arith::CeilDivUIOp, index::CeilDivUOp>(op))
    return create(Kind::Ceiling, /*isSigned=*/false);
  if (isa<arith::CeilDivSIOp, index::CeilDivSOp>(op))
    return create(Kind::Ceiling, /*isSigned=*/true);
  if (isa<arith::FloorDivSIOp, index::FloorDivSOp>(op))
    return create(Kind::Floor, /*isSigned=*/true);
  return std::nullopt;
}

std::optional<IntegerDivision> IntegerDivision::match(Operation *op) {
  std::optional<IntegerDivision> division =
      op ? matchDivisionOfAnyType(op) : std::nullopt;
  if (!division)
    return std::nullopt;
  Type type = op->getResult(0).getType();
  if (isa<VectorType>(type))
    type = getElementTypeOrSelf(type);
  return type.isSignlessIntOrIndex() ? division : std::nullopt;
}

Value IntegerDivision::createOp(IntegerBuilder &builder) const {
  if (!isSigned) {
    if (kind == Kind::Ceiling)
      return arith::CeilDivUIOp::create(builder, dividend, divisor);
    return kind == Kind::Remainder ? builder.createURem(dividend, divisor)
                                   : builder.createUDiv(dividend, divisor);
  }
  switch (kind) {
  case Kind::Truncate:
    return arith::DivSIOp::create(builder, dividend, divisor);
  case Kind::Floor:
    return arith::FloorDivSIOp::create(builder, dividend, divisor);
  case Kind::Ceiling:
    return arith::CeilDivSIOp::create(builder, dividend, divisor);
  case Kind::Remainder:
    return arith::RemSIOp::create(builder, dividend, divisor);
  }
  llvm_unreachable("invalid kind of division");
}

bool isIntegerDivision(Operation *op) {
  return matchDivisionOfAnyType(op).has_value();
}

bool isTrappingDivision(Operation *op) {
  if (!isIntegerDivision(op))
    return false;
  std::optional<APInt> divisor = getIntConstant(op->getOperand(1));
  return !divisor || divisor->isZero() || divisor->isAllOnes();
}

} // namespace mlir::gpusafe
