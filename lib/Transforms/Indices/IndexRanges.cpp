//===- IndexRanges.cpp - The transfer functions of IndexBounds ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each function returns a range for the exact, unwrapped result of an op, and
// lists the operands whose ranges it has used. `IndexBounds::getRange` discards
// a range that may not fit, so no wrapped value has one. A range says nothing
// about poison, or about the result of undefined behavior.

#include "../Utils/InductionVariable.h"
#include "IndexBounds.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::gpusafe::indices {

OperandRange getElementSources(Operation *op) {
  using namespace vector;
  if (isa<BroadcastOp, FromElementsOp, InsertStridedSliceOp, InterleaveOp,
          ExtractStridedSliceOp, ShapeCastOp, ShuffleOp, TransposeOp>(op))
    return op->getOperands();
  size_t count = isa<ExtractOp>(op) ? 1 : isa<InsertOp>(op) ? 2 : 0;
  return op->getOperands().take_front(count);
}

/// Returns the constant in each element of `value`, if it is from 1 to 2^31
/// - 1.
static std::optional<int64_t> getPositiveConstant(Value value) {
  std::optional<APInt> constant = getIntConstant(value);
  if (!constant || constant->isZero() || !constant->isIntN(31))
    return std::nullopt;
  return constant->getZExtValue();
}

/// Returns the dividend `x` if `value` is `x / d * d`, which lies between 0 and
/// an `x` that is not negative.
static Value matchRoundedDown(Value value) {
  ScalarOp product = ScalarOp::match(value);
  if (product.opcode != Opcode::Mul)
    return nullptr;
  for (unsigned index : {0, 1})
    if (auto division =
            IntegerDivision::match(product.operands[index].getDefiningOp());
        division && division->kind == IntegerDivision::Kind::Truncate &&
        division->divisor == product.operands[1 - index])
      return division->dividend;
  return nullptr;
}

IndexBounds::OptionalRange IndexBounds::joinRanges(ValueRange values) {
  Range joined;
  for (Value value : values) {
    OptionalRange range = getRange(value);
    if (!range)
      return std::nullopt;
    joined.below = joinBounds(joined.below, range->below);
    joined.above = joinBounds(joined.above, range->above);
    joined.dependencies.push_back(value);
  }
  return joined;
}

IndexBounds::OptionalRange
IndexBounds::findNonNegativeRange(ValueRange values) {
  OptionalRange smallest;
  for (Value value : values)
    if (OptionalRange range = joinRanges(value);
        range && range->isNonNegative() &&
        (!smallest ||
         estimateBound(range->above) < estimateBound(smallest->above)))
      smallest = range;
  return smallest;
}

/// The lowerings of `floordiv` and `mod` select on the sign of a value.
std::pair<Value, Value>
IndexBounds::matchSignSelection(const ScalarOp &select) {
  ScalarOp test = ScalarOp::match(select.operands[0]);
  bool testsNegative = test.predicate == llvm::CmpInst::ICMP_SLT;
  if (test.opcode != Opcode::ICmp ||
      (!testsNegative && test.predicate != llvm::CmpInst::ICMP_SGE) ||
      !matchPattern(test.operands[1], m_Zero()) ||
      !isNonNegative(test.operands[0]))
    return {};
  return {select.operands[testsNegative ? 2 : 1], test.operands[0]};
}

IndexBounds::OptionalRange IndexBounds::computeProductRange(Value lhs,
                                                            Value rhs) {
  OptionalRange left = getRange(lhs), right = getRange(rhs);
  if (!left || !right)
    return std::nullopt;
  auto joinProducts = [&](const Bound &forBelow, const Bound &forAbove) {
    Bound product = multiplyBounds(left->below, forBelow);
    return joinBounds(product, multiplyBounds(left->above, forAbove));
  };
  return Range{joinProducts(right->above, right->below),
               joinProducts(right->below, right->above),
               {lhs, rhs}};
}

/// The range holds for every direction of rounding.
IndexBounds::OptionalRange IndexBounds::computeQuotientRange(Value dividend,
                                                             int64_t divisor) {
  OptionalRange range = joinRanges(dividend);
  if (!range)
    return std::nullopt;
  for (Bound *bound : {&range->below, &range->above}) {
    bool isExact = llvm::all_of(bound->terms, [&](const Bound::Term &term) {
      return term.coefficient % divisor == 0;
    });
    if (!isExact) {
      *bound = getAtom(convertToExpr(*bound).divideCeil(divisor));
      continue;
    }
    bound->constant = llvm::divideCeilSigned(bound->constant, divisor);
    for (Bound::Term &term : bound->terms)
      term.coefficient /= divisor;
  }
  return range;
}

IndexBounds::OptionalRange
IndexBounds::computeDivisionRange(const IntegerDivision &division) {
  Value dividend = division.dividend, divisor = division.divisor;
  std::optional<int64_t> constant = getPositiveConstant(divisor);
  if (division.kind == IntegerDivision::Kind::Remainder) {
    if (!division.isSigned || isNonNegative(dividend)) {
      OptionalRange range = findNonNegativeRange({dividend, divisor});
      if (range && division.isSigned)
        range->dependencies.push_back(dividend);
      return range;
    }
    if (constant)
      return Range{*constant, *constant};
    return joinRanges(dividend);
  }
  if (!division.isSigned && !isNonNegative(dividend))
    return std::nullopt;
  if (constant)
    return computeQuotientRange(dividend, *constant);
  OptionalRange range = joinRanges(dividend);
  if (!range || !division.isSigned)
    return range;
  if (isNonNegative(divisor))
    range->dependencies.push_back(divisor);
  else
    range->below = range->above = joinBounds(range->below, range->above);
  return range;
}

IndexBounds::OptionalRange IndexBounds::computeCastRange(Value value,
                                                         const ScalarOp &op) {
  Value source = op.operands[0];
  unsigned sourceWidth = getIntWidth(source.getType(), context.getIndexWidth());
  bool isSigned = op.opcode == Opcode::CastSigned;
  if (sourceWidth < 32) {
    int64_t valueCount = int64_t(1) << sourceWidth;
    return isSigned ? Range{valueCount / 2, valueCount / 2}
                    : Range{0, valueCount - 1};
  }
  if (!isSigned &&
      sourceWidth < getIntWidth(value.getType(), context.getIndexWidth()))
    return findNonNegativeRange(source);
  return joinRanges(source);
}

IndexBounds::OptionalRange
IndexBounds::computeArithmeticRange(Value value, const ScalarOp &op) {
  if (Value dividend = matchRoundedDown(value))
    return findNonNegativeRange(dividend);
  Value lhs = op.operands.front(), rhs = op.operands.back();
  switch (op.opcode) {
  case Opcode::CastSigned:
  case Opcode::CastUnsigned:
    return computeCastRange(value, op);
  case Opcode::Select: {
    auto [selected, tested] = matchSignSelection(op);
    if (!selected)
      return joinRanges({op.operands[1], rhs});
    OptionalRange range = joinRanges(selected);
    if (range)
      range->dependencies.push_back(tested);
    return range;
  }
  case Opcode::Mul:
    return computeProductRange(lhs, rhs);
  case Opcode::And:
  case Opcode::UMin:
    if (OptionalRange range = findNonNegativeRange({lhs, rhs}))
      return range;
    return op.opcode == Opcode::UMin ? joinRanges({lhs, rhs}) : std::nullopt;
  case Opcode::UMax:
    return joinRanges({lhs, rhs});
  case Opcode::Shift: {
    std::optional<APInt> amount = getIntConstant(rhs);
    OptionalRange range = joinRanges(lhs);
    if (!range || !amount || amount->uge(31) ||
        (op.shiftKind == ShiftKind::LogicalRight && !range->isNonNegative()))
      return std::nullopt;
    int64_t factor = int64_t(1) << amount->getZExtValue();
    if (op.shiftKind != ShiftKind::Left)
      return computeQuotientRange(lhs, factor);
    return Range{range->below * factor, range->above * factor, {lhs}};
  }
  case Opcode::Sub:
    if (matchRoundedDown(rhs) == lhs)
      return findNonNegativeRange(lhs);
    break;
  case Opcode::Add:
  case Opcode::Or:
  case Opcode::Xor:
  case Opcode::SMin:
  case Opcode::SMax:
    break;
  default:
    return std::nullopt;
  }

  // The remaining ops need the ranges of both operands.
  OptionalRange left = getRange(lhs), right = getRange(rhs);
  if (!left || !right)
    return std::nullopt;
  auto selectSmaller = [&](const Bound &first, const Bound &second) {
    return estimateBound(first) <= estimateBound(second) ? first : second;
  };
  Range range = *joinRanges({lhs, rhs});
  if (op.opcode == Opcode::SMin) {
    range.above = selectSmaller(left->above, right->above);
  } else if (op.opcode == Opcode::SMax) {
    range.below = selectSmaller(left->below, right->below);
  } else if (op.opcode == Opcode::Sub) {
    bool isNatural = op.noUnsignedWrap && left->isNonNegative();
    range.below = isNatural ? Bound(0) : left->below + right->above;
    range.above = left->above + right->below;
  } else if (op.opcode == Opcode::Add || range.isNonNegative()) {
    range.below = left->below + right->below;
    range.above = left->above + right->above;
  } else {
    return std::nullopt;
  }
  return range;
}

IndexBounds::OptionalRange IndexBounds::computeIdRange(Operation *op) {
  auto getRangeBelow = [&](const LaunchExpr &count) {
    Bound bound = getAtom(count);
    if (bound.constant > 0 && count.getConstant())
      --bound.constant;
    return Range{0, bound};
  };
  const LaunchSizes &grid = context.getLaunchGrid();
  const LaunchSizes &block = context.getLaunchBlock();
  if (auto id = dyn_cast<gpu::ThreadIdOp>(op))
    return getRangeBelow(block[unsigned(id.getDimension())]);
  if (auto id = dyn_cast<gpu::BlockIdOp>(op))
    return getRangeBelow(grid[unsigned(id.getDimension())]);
  if (auto id = dyn_cast<gpu::GlobalIdOp>(op)) {
    auto axis = unsigned(id.getDimension());
    return Range{0, getAtom(grid[axis] * block[axis])};
  }
  if (isa<gpu::LaneIdOp, gpu::SubgroupIdOp, gpu::SubgroupSizeOp,
          gpu::NumSubgroupsOp>(op))
    return Range{0, maxBlockThreads};
  return std::nullopt;
}

/// Returns whether `expr` is negative in some ordinary launch.
static bool isLikelySigned(const LaunchExpr &expr) {
  using Kind = LaunchExpr::Kind;
  switch (expr.getKind()) {
  case Kind::Constant:
    return int64_t(*expr.getConstant()) < 0;
  case Kind::Value:
  case Kind::Sub:
  case Kind::Xor:
    return true;
  case Kind::And:
  case Kind::Min:
    return llvm::all_of(expr.getOperands(), isLikelySigned);
  default:
    return llvm::any_of(expr.getOperands(), isLikelySigned);
  }
}

/// Returns whether `value`, or a cast or a splat of it, is a divisor or a step.
static bool isLikelyPositive(Value value, unsigned remainingDepth = 3) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (std::optional<IntegerDivision> division = IntegerDivision::match(user))
      return division->divisor == value;
    if (auto loop = dyn_cast<scf::ForOp>(user))
      return loop.getStep() == value;
    return remainingDepth > 0 && user->getNumResults() == 1 &&
           llvm::is_contained(
               {Opcode::CastSigned, Opcode::CastUnsigned, Opcode::Splat},
               ScalarOp::match(user->getResult(0)).opcode) &&
           isLikelyPositive(user->getResult(0), remainingDepth - 1);
  });
}

IndexBounds::OptionalRange IndexBounds::computeLaunchValueRange(Value value) {
  // An i64 is as likely to be a seed or a mask as a size, and an i32 that is
  // computed in the kernel may wrap on purpose.
  if (!value.getType().isIndex() &&
      !(value.getType().isInteger(32) && isa<BlockArgument>(value)))
    return std::nullopt;
  std::optional<LaunchExpr> expr = context.matchLaunchExpr(value);
  if (!expr)
    return std::nullopt;
  if (!isLikelySigned(*expr) || isLikelyPositive(value))
    return Range{0, getAtom(*expr)};
  Bound magnitude = getAtom(
      LaunchExpr::get(LaunchExpr::Kind::Min, {*expr, LaunchExpr(0) - *expr}));
  return Range{magnitude, magnitude};
}

IndexBounds::OptionalRange IndexBounds::computeRange(Value value) {
  Type type = getElementTypeOrSelf(value);
  if (!type.isSignlessIntOrIndex() ||
      getIntWidth(type, context.getIndexWidth()) < 32)
    return std::nullopt;
  if (scf::ForOp loop = getLoopOfInductionVar(value)) {
    Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
    OptionalRange range = joinRanges({lower, upper});
    if (!range || (loop.getUnsignedCmp() && !range->isNonNegative()))
      return std::nullopt;
    range->below = getRange(lower)->below;
    range->above = getRange(upper)->above;
    return range;
  }
  Operation *op = value.getDefiningOp();
  if (!op)
    return std::nullopt;

  Range range;
  auto include = [&](const APInt &constant) {
    int64_t magnitude = constant.abs().getLimitedValue(int64_t(1) << 31);
    int64_t &bound =
        (constant.isNegative() ? range.below : range.above).constant;
    bound = std::max(bound, magnitude);
  };
  if (std::optional<APInt> constant = getIntConstant(value)) {
    include(*constant);
    return range;
  }
  if (DenseIntElementsAttr elements; matchPattern(op, m_Constant(&elements))) {
    llvm::for_each(elements, include);
    return range;
  }
  if (isa<ub::PoisonOp>(op))
    return range;
  if (auto step = dyn_cast<vector::StepOp>(op);
      step && !step.getType().isScalable())
    return Range{0, step.getType().getNumElements() - 1};
  if (OperandRange sources = getElementSources(op); !sources.empty())
    return joinRanges(sources);
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    return joinRanges({branch.thenYield().getOperand(index),
                       branch.elseYield().getOperand(index)});
  }
  if (std::optional<IntegerDivision> division = IntegerDivision::match(op))
    return computeDivisionRange(*division);
  ScalarOp arithmetic = ScalarOp::match(value);
  return arithmetic.operands.empty()
             ? computeIdRange(op)
             : computeArithmeticRange(value, arithmetic);
}

} // namespace mlir::gpusafe::indices
