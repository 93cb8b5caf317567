//===- MatchLaunchExpr.cpp - Values that the host can compute -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Translates a value of a kernel to a launch expression. Each intermediate
// result is extended to 64 bits with its sign, whatever the width of its type:
//
//   %n = memref.dim %x, %c0            ["size", 0, 0]
//   %half = arith.shrui %n, %c1        ["shr", ["size", 0, 0], 1]

#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/KernelPass.h"
#include "KernelParameters.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
using OptionalLaunchExpr = std::optional<LaunchExpr>;

class LaunchExprMatcher {
public:
  LaunchExprMatcher(const KernelContext &context, const LaunchVariant *variant)
      : context(context), variant(variant) {}

  OptionalLaunchExpr matchValue(Value value);

private:
  OptionalLaunchExpr matchParameter(BlockArgument argument) const;
  OptionalLaunchExpr matchLaunchInput(OpResult result) const;
  OptionalLaunchExpr matchArithmetic(Value value);
  unsigned getWidth(Value value) const {
    return getIntWidth(value.getType(), context.getIndexWidth());
  }

  const KernelContext &context;
  const LaunchVariant *variant;
  /// Bounds the time of one query, and the size of its result.
  unsigned remainingVisits = 48;
};
} // namespace

static constexpr uint64_t launchSignBit = uint64_t(1) << 63;
/// The host evaluates an expression on each launch.
static constexpr uint64_t maxMatchedNodeCount = 400;

OptionalLaunchExpr
LaunchExprMatcher::matchParameter(BlockArgument argument) const {
  FunctionOpInterface kernel = context.getKernel();
  std::optional<unsigned> index = getParameterIndex(kernel, argument);
  if (!index)
    return std::nullopt;
  size_t extraCount = variant ? variant->extraArguments.size() : 0;
  size_t originalCount = kernel.getNumArguments() - extraCount;
  if (*index < originalCount)
    return LaunchExpr::getValue(*index);
  return variant->extraArguments[*index - originalCount].signExtendFrom(
      getWidth(argument));
}

OptionalLaunchExpr LaunchExprMatcher::matchLaunchInput(OpResult result) const {
  Operation *op = result.getOwner();
  if (auto size = dyn_cast<gpu::GridDimOp>(op)) {
    auto axis = unsigned(size.getDimension());
    return variant ? variant->grid[axis] : LaunchExpr::getGrid(axis);
  }
  if (auto size = dyn_cast<gpu::BlockDimOp>(op)) {
    auto axis = unsigned(size.getDimension());
    return variant ? variant->block[axis] : LaunchExpr::getBlock(axis);
  }
  if (auto size = dyn_cast<memref::DimOp>(op))
    if (std::optional<int64_t> dimension = size.getConstantIndex())
      return context.getSize(size.getSource(), *dimension);
  if (auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(op)) {
    for (auto [dimension, size] : llvm::enumerate(metadata.getSizes()))
      if (size == result)
        return context.getSize(metadata.getSource(), dimension);
    for (auto [dimension, stride] : llvm::enumerate(metadata.getStrides()))
      if (stride == result)
        return context.getStride(metadata.getSource(), dimension);
  }
  return std::nullopt;
}

/// Returns 0 or 1. Sign extension preserves both orders.
static LaunchExpr compareLaunchExprs(llvm::CmpInst::Predicate predicate,
                                     LaunchExpr lhs, LaunchExpr rhs) {
  using llvm::ICmpInst;
  if (ICmpInst::isEquality(predicate))
    return lhs.isEqual(rhs) ^ uint64_t(predicate == ICmpInst::ICMP_NE);
  if (ICmpInst::isSigned(predicate)) {
    lhs = lhs ^ launchSignBit;
    rhs = rhs ^ launchSignBit;
  }
  if (ICmpInst::isGE(predicate) || ICmpInst::isLT(predicate))
    std::swap(lhs, rhs);
  return lhs.isAtMost(rhs) ^ uint64_t(ICmpInst::isStrictPredicate(predicate));
}

OptionalLaunchExpr LaunchExprMatcher::matchArithmetic(Value value) {
  using Kind = LaunchExpr::Kind;
  Operation *definition = value.getDefiningOp();
  ScalarOp op = ScalarOp::match(value);
  bool isDivision =
      isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(definition);
  if (isDivision)
    op.operands = definition->getOperands();
  SmallVector<LaunchExpr, 3> operands;
  for (Value operand : op.operands) {
    OptionalLaunchExpr expr = matchValue(operand);
    if (!expr)
      return std::nullopt;
    operands.push_back(*expr);
  }
  if (operands.empty())
    return std::nullopt;

  unsigned width = getWidth(value);
  const LaunchExpr &lhs = operands.front(), &rhs = operands.back();
  LaunchExpr unsignedLhs = lhs.zeroExtendFrom(getWidth(op.operands.front()));
  auto wrapToWidth = [&](const LaunchExpr &expr) {
    return expr.signExtendFrom(width);
  };
  auto applySigned = [&](Kind kind) {
    return LaunchExpr::get(kind, {lhs ^ launchSignBit, rhs ^ launchSignBit}) ^
           launchSignBit;
  };
  if (isDivision) {
    LaunchExpr divisor = rhs.zeroExtendFrom(width);
    LaunchExpr remainder = unsignedLhs % divisor;
    if (isa<arith::RemUIOp>(definition))
      return wrapToWidth(remainder);
    if (isa<arith::DivUIOp>(definition))
      return wrapToWidth(unsignedLhs / divisor);
    return wrapToWidth(unsignedLhs / divisor + (remainder.isEqual(0) ^ 1));
  }
  switch (op.opcode) {
  case Opcode::Add:
    return wrapToWidth(lhs + rhs);
  case Opcode::Sub:
    return wrapToWidth(lhs - rhs);
  case Opcode::Mul:
    return wrapToWidth(lhs * rhs);
  case Opcode::And:
    return lhs & rhs;
  case Opcode::Or:
    return lhs | rhs;
  case Opcode::Xor:
    return lhs ^ rhs;
  case Opcode::UMin:
    return LaunchExpr::get(Kind::Min, operands);
  case Opcode::UMax:
    return LaunchExpr::get(Kind::Max, operands);
  case Opcode::SMin:
    return applySigned(Kind::Min);
  case Opcode::SMax:
    return applySigned(Kind::Max);
  case Opcode::CastSigned:
    return width >= getWidth(op.operands.front()) ? lhs : wrapToWidth(lhs);
  case Opcode::CastUnsigned:
    return width > getWidth(op.operands.front()) ? unsignedLhs
                                                 : wrapToWidth(lhs);
  case Opcode::ICmp:
    return LaunchExpr(0) - compareLaunchExprs(op.predicate, lhs, rhs);
  case Opcode::Select:
    return rhs ^ ((operands[1] ^ rhs) & lhs);
  case Opcode::Shift:
    if (op.shiftKind == ShiftKind::Left)
      return wrapToWidth(lhs << rhs);
    if (isa<arith::ShRUIOp>(definition))
      return wrapToWidth(unsignedLhs >> rhs);
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

OptionalLaunchExpr LaunchExprMatcher::matchValue(Value value) {
  if (!value.getType().isSignlessIntOrIndex() || getWidth(value) > 64 ||
      getWidth(value) == 0 || remainingVisits == 0)
    return std::nullopt;
  --remainingVisits;
  if (std::optional<APInt> constant = getIntConstant(value))
    return LaunchExpr(constant->getSExtValue()).signExtendFrom(getWidth(value));
  if (auto argument = dyn_cast<BlockArgument>(value))
    return matchParameter(argument);
  OptionalLaunchExpr expr = matchLaunchInput(cast<OpResult>(value));
  if (!expr)
    expr = matchArithmetic(value);
  return expr && expr->getNodeCount() <= maxMatchedNodeCount ? expr
                                                             : std::nullopt;
}

OptionalLaunchExpr KernelContext::matchLaunchExpr(Value value) const {
  return LaunchExprMatcher(*this, variant ? &*variant : nullptr)
      .matchValue(value);
}
