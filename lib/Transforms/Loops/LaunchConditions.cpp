//===- LaunchConditions.cpp - The facts that one rewrite needs ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LaunchConditions.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

/// More tests would cost each thread, or each launch, more than a rewrite
/// gains.
static constexpr size_t maxPendingConditions = 16;

void LaunchConditions::add(const LaunchExpr &condition) {
  if (!condition.getConstant().value_or(0) &&
      !llvm::is_contained(conditions, condition))
    conditions.push_back(condition);
}

LogicalResult
LaunchConditions::addAliasCondition(Value lhs, Value rhs,
                                    const LaunchExpr &alternative) {
  if (areProvablyDisjoint(lhs, rhs))
    return success();
  std::optional<LaunchExpr> isDisjoint =
      context->getDisjointCondition(lhs, rhs);
  if (!isDisjoint)
    return failure();
  if (!llvm::is_contained(conditions, *isDisjoint))
    add(*isDisjoint | alternative);
  return success(getPendingCount() <= maxPendingConditions);
}

LogicalResult LaunchConditions::addDisjoint(Value lhs, Value rhs) {
  return addAliasCondition(lhs, rhs, /*alternative=*/0);
}

LogicalResult LaunchConditions::addDisjointOrIdentical(Value lhs, Value rhs) {
  if (lhs == rhs)
    return success();
  std::optional<LaunchExpr> lhsAddress = context->getAddress(lhs);
  std::optional<LaunchExpr> rhsAddress = context->getAddress(rhs);
  if (!lhsAddress || !rhsAddress)
    return addDisjoint(lhs, rhs);
  auto lhsType = cast<MemRefType>(lhs.getType());
  auto rhsType = cast<MemRefType>(rhs.getType());
  // A narrow `index` holds only the low bits of an address.
  bool seesWholeAddress =
      context->isVariant() || context->getIndexWidth() == 64;
  if (lhsType.getRank() != rhsType.getRank() || !seesWholeAddress ||
      lhsType.getElementType() != rhsType.getElementType())
    return addDisjoint(lhs, rhs);
  LaunchExpr isIdentical = lhsAddress->isEqual(*rhsAddress);
  for (unsigned dimension : llvm::seq<unsigned>(lhsType.getRank()))
    isIdentical =
        isIdentical & context->getStride(lhs, dimension)
                          ->isEqual(*context->getStride(rhs, dimension));
  return addAliasCondition(lhs, rhs, isIdentical);
}

Value LaunchConditions::check(KernelContext &checkingContext,
                              ImplicitLocOpBuilder &builder) {
  Value allHold;
  for (const LaunchExpr &condition : llvm::drop_begin(conditions, checkedCount))
    if (Value holds = checkingContext.checkCondition(builder, condition))
      allHold =
          allHold ? arith::AndIOp::create(builder, allHold, holds) : holds;
  checkedCount = conditions.size();
  return allHold;
}
