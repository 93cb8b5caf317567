//===- IndexBounds.cpp - The bounds and their conditions ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// IndexRanges.cpp has the transfer functions.

#include "IndexBounds.h"
#include "GpuSafe/Support/Debug.h"

#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::indices {

/// The least value that no bound may have.
static constexpr int64_t boundLimit = int64_t(1) << 31;
/// A value at the end of a longer chain of ops may get no bounds.
static constexpr unsigned maxRangeDepth = 64;

/// Returns the value of `input` in a large but ordinary launch of `kernel`.
static uint64_t estimateInput(const LaunchExpr &input,
                              FunctionOpInterface kernel) {
  constexpr uint64_t elementCount = 1 << 26, rowLength = 1 << 14;
  uint64_t index = *input.getOperands().front().getConstant();
  switch (input.getKind()) {
  case LaunchExpr::Kind::Grid:
    return index == 0 ? 1 << 16 : 1 << 6;
  case LaunchExpr::Kind::Block:
    return index == 0 ? 256 : 4;
  case LaunchExpr::Kind::Size:
    return cast<MemRefType>(kernel.getArgument(index).getType()).getRank() > 1
               ? rowLength
               : elementCount;
  case LaunchExpr::Kind::Stride:
    return rowLength;
  case LaunchExpr::Kind::Address:
    return uint64_t(1) << 46;
  default:
    return elementCount;
  }
}

IndexBounds::Bound IndexBounds::getAtom(const LaunchExpr &expr) {
  uint64_t estimate = expr.evaluate([&](const LaunchExpr &input) {
    return estimateInput(input, context.getKernel());
  });
  if (expr.getConstant() || estimate >= uint64_t(boundLimit))
    return int64_t(std::min<uint64_t>(estimate, boundLimit));
  Atom *atom =
      llvm::find_if(atoms, [&](const Atom &atom) { return atom.expr == expr; });
  if (atom == atoms.end())
    atom = &atoms.emplace_back(Atom{expr, std::max<int64_t>(estimate, 1)});
  return Bound::getVariable(atom - atoms.begin());
}

int64_t IndexBounds::estimateBound(const Bound &bound) const {
  int64_t estimate = bound.constant;
  for (const Bound::Term &term : bound.terms)
    estimate += term.coefficient * atoms[term.variable].estimate;
  return estimate;
}

/// The coefficients of a bound sum to less than 2^31, as its estimate does, so
/// the result does not wrap.
LaunchExpr IndexBounds::convertToExpr(const Bound &bound) const {
  LaunchExpr sum = bound.constant;
  for (const Bound::Term &term : bound.terms)
    sum = LaunchExpr::get(LaunchExpr::Kind::Min,
                          {atoms[term.variable].expr, boundLimit}) *
              term.coefficient +
          sum;
  return sum;
}

/// A product of two atoms may wrap on the host, but only if one factor fails
/// its own condition.
IndexBounds::Bound IndexBounds::multiplyBounds(const Bound &lhs,
                                               const Bound &rhs) {
  if (lhs.terms.empty())
    return rhs * lhs.constant;
  if (rhs.terms.empty())
    return lhs * rhs.constant;
  return getAtom(convertToExpr(lhs) * convertToExpr(rhs));
}

IndexBounds::OptionalRange IndexBounds::getRange(Value value) {
  if (auto cached = ranges.find(value); cached != ranges.end())
    return cached->second;
  if (depth == maxRangeDepth)
    return std::nullopt;
  llvm::SaveAndRestore scope(depth, depth + 1);
  auto isLikelyToFit = [&](const OptionalRange &range) {
    return range && estimateBound(range->below) < boundLimit &&
           estimateBound(range->above) < boundLimit;
  };
  OptionalRange range = computeRange(value);
  if (!isLikelyToFit(range))
    range = computeLaunchValueRange(value);
  if (!isLikelyToFit(range))
    range = std::nullopt;
  ranges[value] = range;
  return range;
}

bool IndexBounds::isNonNegative(Value value) {
  OptionalRange range = getRange(value);
  return range && range->isNonNegative();
}

Value IndexBounds::assumeSelectedOperand(const ScalarOp &select) {
  auto [selected, tested] = matchSignSelection(select);
  if (selected)
    assumeBounds(tested);
  return selected;
}

/// Returns whether `lhs <= rhs` for all values of the atoms.
static bool isBoundAtMost(const LinearExpr<unsigned> &lhs,
                          const LinearExpr<unsigned> &rhs) {
  LinearExpr<unsigned> difference = rhs - lhs;
  return difference.constant >= 0 &&
         llvm::all_of(difference.terms,
                      [](const auto &term) { return term.coefficient > 0; });
}

void IndexBounds::assumeFits(const Bound &bound) {
  if (bound.terms.empty())
    return;
  for (Bound &assumed : assumedBounds) {
    if (llvm::equal(assumed.getVariables(), bound.getVariables())) {
      assumed = joinBounds(assumed, bound);
      return;
    }
  }
  assumedBounds.push_back(bound);
}

void IndexBounds::assumeBounds(Value value) {
  SmallVector<Value> worklist = {value};
  while (!worklist.empty()) {
    Value current = worklist.pop_back_val();
    if (!assumedValues.insert(current).second)
      continue;
    OptionalRange range = getRange(current);
    assert(range && "expected a value with bounds");
    assumeFits(range->below);
    assumeFits(range->above);
    llvm::append_range(worklist, range->dependencies);
  }
}

LogicalResult IndexBounds::assumeSumFits(Value lhs, Value rhs) {
  if (!hasBounds(lhs) || !hasBounds(rhs))
    return failure();
  Bound sum = getRange(lhs)->above;
  sum = sum + getRange(rhs)->above;
  if (estimateBound(sum) >= boundLimit)
    return failure();
  assumeBounds(lhs);
  assumeBounds(rhs);
  assumeFits(sum);
  return success();
}

/// Requires `expr <= limit`, unless the variant has a lower limit for `expr`.
static void requireAtMost(KernelContext &context, const LaunchExpr &expr,
                          uint64_t limit) {
  auto isStricter = [&](const LaunchExpr &condition) {
    ArrayRef<LaunchExpr> operands = condition.getOperands();
    return condition.getKind() == LaunchExpr::Kind::LessOrEqual &&
           operands[0] == expr &&
           operands[1].getConstant().value_or(UINT64_MAX) <= limit;
  };
  if (llvm::none_of(context.getConditions(), isStricter))
    context.requireCondition(expr.isAtMost(limit));
}

void IndexBounds::requireAssumptions() {
  for (const Bound &bound : assumedBounds) {
    auto impliesBound = [&](const Bound &other) {
      return &other != &bound && isBoundAtMost(bound, other);
    };
    if (llvm::any_of(assumedBounds, impliesBound))
      continue;
    GPUSAFE_DEBUG("indices") << "requiring that " << bound << " fits";
    const Bound::Term &term = bound.terms.front();
    if (bound.terms.size() == 1)
      requireAtMost(context, atoms[term.variable].expr,
                    (INT32_MAX - bound.constant) / term.coefficient);
    else
      requireAtMost(context, convertToExpr(bound), INT32_MAX);
  }
}

IndexBounds::Bound IndexBounds::joinBounds(Bound lhs, const Bound &rhs) {
  Bound excess = rhs - lhs;
  lhs.constant = std::max(lhs.constant, rhs.constant);
  for (const Bound::Term &term : excess.terms)
    if (term.coefficient > 0)
      lhs.addTerm(term.variable, term.coefficient);
  return lhs;
}

} // namespace mlir::gpusafe::indices
