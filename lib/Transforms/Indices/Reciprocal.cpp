//===- Reciprocal.cpp - Division by multiplication ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Reciprocal.h"
#include "ElementType.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe::indices {

/// Returns `scalar`, broadcast if `model` is a vector.
static Value createSplatLike(IntegerBuilder &builder, Value scalar,
                             Value model) {
  auto type = dyn_cast<VectorType>(model.getType());
  if (!type)
    return scalar;
  return vector::BroadcastOp::create(builder, type.clone(scalar.getType()),
                                     scalar);
}

Reciprocal Reciprocal::createOnHost(KernelContext &context,
                                    IntegerBuilder &builder, Value divisor,
                                    LaunchExpr expr, bool isDividendSmall) {
  using Kind = LaunchExpr::Kind;
  Type type = divisor.getType();
  unsigned width = type.getIntOrFloatBitWidth();
  if (width != 32 || !isDividendSmall) {
    LaunchExpr multiplier = LaunchExpr(llvm::maxUIntN(width)) / expr;
    return {divisor, context.materializeExpr(builder, multiplier, type)};
  }
  // From 2^31 on, each divisor gives the quotient 0. For a divisor of 0 the
  // results are arbitrary, and are not used.
  expr = LaunchExpr::get(Kind::Min, {expr, uint64_t(1) << 31});
  LaunchExpr shift = LaunchExpr::get(Kind::BitWidth, {expr - 1});
  // The truncation to 32 bits subtracts the 2^32 by which this exceeds `m`.
  LaunchExpr multiplier = (LaunchExpr(uint64_t(1) << 32) << shift) / expr + 1;
  Reciprocal reciprocal = {divisor};
  reciprocal.multiplier = context.materializeExpr(builder, multiplier, type);
  reciprocal.shift = context.materializeExpr(builder, shift, type);
  return reciprocal;
}

Reciprocal Reciprocal::createInKernel(IntegerBuilder &builder, Value divisor) {
  Value one = builder.createConstantLike(divisor, 1);
  Value nonZero = arith::MaxUIOp::create(builder, divisor, one);
  Value allOnes = builder.createConstantLike(divisor, UINT64_MAX);
  return {divisor, builder.createUDiv(allOnes, nonZero)};
}

QuotientAndRemainder Reciprocal::divide(IntegerBuilder &builder,
                                        Value dividend) const {
  Type type = replaceElementType(dividend.getType(), divisor.getType());
  if (type != dividend.getType()) {
    auto [quotient, remainder] =
        divide(builder, builder.createIntCast(dividend, type));
    return {builder.createIntCast(quotient, dividend.getType()),
            builder.createIntCast(remainder, dividend.getType())};
  }
  Value divisors = createSplatLike(builder, divisor, dividend);
  auto createRemainder = [&](Value quotient) {
    return builder.createSub(dividend, builder.createMul(quotient, divisors));
  };
  Value estimate =
      arith::MulUIExtendedOp::create(
          builder, dividend, createSplatLike(builder, multiplier, dividend))
          .getHigh();
  if (shift) {
    Value sum = builder.createAdd(estimate, dividend);
    Value quotient = arith::ShRUIOp::create(
        builder, sum, createSplatLike(builder, shift, dividend));
    return {quotient, createRemainder(quotient)};
  }
  Value excess = createRemainder(estimate);
  Value isTooSmall =
      builder.createCmp(arith::CmpIPredicate::uge, excess, divisors);
  Value quotient = builder.createAdd(
      estimate, builder.createIntCast(isTooSmall, dividend.getType()));
  // If the estimate is exact, this subtraction wraps to more than `excess`.
  Value reduced = builder.createSub(excess, divisors);
  return {quotient, arith::MinUIOp::create(builder, excess, reduced)};
}

} // namespace mlir::gpusafe::indices
