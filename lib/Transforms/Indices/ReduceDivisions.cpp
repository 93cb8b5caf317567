//===- ReduceDivisions.cpp - Divides by an invariant value ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// No GPU has an integer divider. A 32-bit division takes about 20 instructions,
// of which most compute a reciprocal of the divisor. This pass computes that
// once: on the host if the divisor of a variant is a launch expression, and
// otherwise, for 64 bits, before the loops in which it is invariant.
//
//   %column = arith.remui %i, %column_count : i32
//
// becomes, with two more parameters,
//
//   %column = %i - ((mulhi(%i, %multiplier) + %i) >> %shift) * %divisor
//
// A signed division divides the magnitudes, and then restores the signs.

#include "../Utils/KernelPassDialects.h"
#include "ElementType.h"
#include "IndexBounds.h"
#include "LoopInvariance.h"
#include "Reciprocal.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_REDUCEDIVISIONS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

namespace mlir::gpusafe::indices {

using arith::CmpIPredicate;

/// A reciprocal costs one division, and saves more than half of each.
static constexpr uint64_t minHoistedTripCount = 3;

namespace {
/// The operands of one division, extended to elements of 32 or 64 bits.
struct DivisionOperands {
  Value dividend, divisor;
  /// Whether each is signed, and may be negative.
  bool isDividendSigned, isDivisorSigned;
};

class DivisionReducer {
public:
  explicit DivisionReducer(KernelContext &context)
      : context(context), bounds(context) {}
  void run();

private:
  /// These return the replacement of `op`, or null if they do not apply.
  Value reduceDivision(Operation *op);
  Value reduceOnHost(Operation *op, const IntegerDivision &division,
                     Value divisor);
  Value reduceInLoop(Operation *op, const IntegerDivision &division,
                     Value divisor);

  DivisionOperands extendOperands(IntegerBuilder &builder,
                                  const IntegerDivision &division) const;
  unsigned getWidth(Value value) const {
    return getIntWidth(value.getType(), context.getIndexWidth());
  }

  KernelContext &context;
  IndexBounds bounds;
  LoopInvariance loops;
  /// For a hoist point and a divisor.
  DenseMap<std::pair<Operation *, Value>, Reciprocal> reciprocals;
  /// For a block, a dividend, a divisor and their signedness. LLVM would not
  /// merge two copies of the branch in a 64-bit division.
  DenseMap<std::tuple<Block *, Value, Value, unsigned>, QuotientAndRemainder>
      loopResults;
};

struct ReduceDivisionsPass
    : gpusafe::impl::ReduceDivisionsBase<ReduceDivisionsPass> {
  void optimizeKernel(KernelContext &context) override {
    DivisionReducer(context).run();
  }
};
} // namespace

static Value createIsNegative(IntegerBuilder &builder, Value value) {
  return builder.createCmp(CmpIPredicate::slt, value, uint64_t(0));
}

/// Negates `value` where `signSource` is negative, unless that is null.
static Value applySign(IntegerBuilder &builder, Value value, Value signSource) {
  if (!signSource)
    return value;
  Value negated =
      builder.createSub(builder.createConstantLike(value, 0), value);
  return builder.createSelect(createIsNegative(builder, signSource), negated,
                              value);
}

/// Returns a value that is negative where the exact quotient is, or null if it
/// never is.
static Value createQuotientSign(IntegerBuilder &builder,
                                const DivisionOperands &operands) {
  if (!operands.isDivisorSigned)
    return operands.isDividendSigned ? operands.dividend : nullptr;
  return arith::XOrIOp::create(builder, operands.dividend, operands.divisor);
}

/// Returns the results of a truncating division of `operands`.
/// `divideMagnitude` divides an unsigned value by the magnitude of the divisor.
static QuotientAndRemainder
divideWithSigns(IntegerBuilder &builder, const DivisionOperands &operands,
                function_ref<QuotientAndRemainder(Value)> divideMagnitude) {
  Value dividendSign = operands.isDividendSigned ? operands.dividend : nullptr;
  auto [quotient, remainder] =
      divideMagnitude(applySign(builder, operands.dividend, dividendSign));
  quotient =
      applySign(builder, quotient, createQuotientSign(builder, operands));
  return {quotient, applySign(builder, remainder, dividendSign)};
}

/// Returns the result of `division`, given those of a truncating one.
static Value selectResult(IntegerBuilder &builder,
                          const IntegerDivision &division,
                          const DivisionOperands &operands,
                          QuotientAndRemainder truncated) {
  using Kind = IntegerDivision::Kind;
  Value result = division.kind == Kind::Remainder ? truncated.remainder
                                                  : truncated.quotient;
  if (division.kind == Kind::Floor || division.kind == Kind::Ceiling) {
    bool isFloor = division.kind == Kind::Floor;
    Value sign = createQuotientSign(builder, operands);
    if (!sign)
      sign = builder.createConstantLike(result, 0);
    Value isInexact =
        builder.createCmp(CmpIPredicate::ne, truncated.remainder, uint64_t(0));
    Value roundsAway = builder.createCmp(
        isFloor ? CmpIPredicate::slt : CmpIPredicate::sge, sign, uint64_t(0));
    Value adjusted = builder.createAdd(result, isFloor ? UINT64_MAX : 1);
    result = builder.createSelect(
        builder.createLogicalAnd(isInexact, roundsAway), adjusted, result);
  }
  return builder.createIntCast(result, division.dividend.getType());
}

DivisionOperands
DivisionReducer::extendOperands(IntegerBuilder &builder,
                                const IntegerDivision &division) const {
  Type type = replaceElementType(
      division.dividend.getType(),
      builder.getIntegerType(getWidth(division.dividend) <= 32 ? 32 : 64));
  bool isSigned = division.isSigned;
  Value dividend = builder.createIntCast(division.dividend, type, isSigned);
  return {dividend, builder.createIntCast(division.divisor, type, isSigned),
          isSigned, isSigned};
}

Value DivisionReducer::reduceOnHost(Operation *op,
                                    const IntegerDivision &division,
                                    Value divisor) {
  std::optional<LaunchExpr> expr = context.matchLaunchExpr(divisor);
  if (!expr)
    return nullptr;
  IntegerBuilder builder(op);
  Value result = op->getResult(0);
  unsigned width = getWidth(divisor);
  Type type = builder.getIntegerType(width <= 32 ? 32 : 64);
  if (std::optional<LaunchExpr> resultExpr = context.matchLaunchExpr(result)) {
    context.reportSuccess(op, "the host computes this division");
    return builder.createIntCast(
        context.materializeExpr(builder, *resultExpr, type), result.getType());
  }

  DivisionOperands operands = extendOperands(builder, division);
  bool isDividendSmall = width < 32 || division.isSigned;
  if (bounds.isNonNegative(division.dividend)) {
    bounds.assumeBounds(division.dividend);
    operands.isDividendSigned = false;
    isDividendSmall = true;
    type = builder.getI32Type();
  }
  if (division.isSigned && bounds.isNonNegative(divisor)) {
    bounds.assumeBounds(divisor);
    operands.isDivisorSigned = false;
  }
  // The expression is shorter without the truncation that NarrowIndices adds.
  auto cast = divisor.getDefiningOp<arith::IndexCastUIOp>();
  if (cast && width >= 32 && bounds.isNonNegative(cast.getIn())) {
    bounds.assumeBounds(cast.getIn());
    expr = context.matchLaunchExpr(cast.getIn());
  } else if (operands.isDivisorSigned) {
    expr =
        LaunchExpr::get(LaunchExpr::Kind::Min, {*expr, LaunchExpr(0) - *expr});
  } else {
    expr = expr->zeroExtendFrom(width);
  }
  Value magnitude =
      applySign(builder, divisor, operands.isDivisorSigned ? divisor : nullptr);
  Reciprocal reciprocal = Reciprocal::createOnHost(
      context, builder, builder.createIntCast(magnitude, type), *expr,
      isDividendSmall);
  context.reportSuccess(
      op, "division replaced by a multiplier that the host computes");
  QuotientAndRemainder truncated =
      divideWithSigns(builder, operands, [&](Value dividend) {
        return reciprocal.divide(builder, dividend);
      });
  return selectResult(builder, division, operands, truncated);
}

/// Divides the 64-bit scalars `operands`, with `reciprocal` if both are less
/// than 2^32. LLVM bypasses a 64-bit division in the same way, but its branch
/// keeps the reciprocal in the loop. A 64-bit multiplier would cost a full
/// 64-bit division even for small operands.
static QuotientAndRemainder divideWideScalars(IntegerBuilder &builder,
                                              const DivisionOperands &operands,
                                              const Reciprocal &reciprocal) {
  Type type = operands.dividend.getType();
  Value allBits =
      arith::OrIOp::create(builder, operands.dividend, operands.divisor);
  // The source does not branch on a poison dividend.
  allBits = LLVM::FreezeOp::create(builder, allBits);
  Value isNarrow = builder.createCmp(CmpIPredicate::ule, allBits, UINT32_MAX);
  auto branch = scf::IfOp::create(builder, TypeRange{type, type}, isNarrow,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  QuotientAndRemainder narrow = reciprocal.divide(builder, operands.dividend);
  scf::YieldOp::create(builder, ValueRange{narrow.quotient, narrow.remainder});

  builder.setInsertionPointToStart(branch.elseBlock());
  Value divisor =
      applySign(builder, operands.divisor,
                operands.isDivisorSigned ? operands.divisor : nullptr);
  QuotientAndRemainder wide =
      divideWithSigns(builder, operands, [&](Value magnitude) {
        return QuotientAndRemainder{builder.createUDiv(magnitude, divisor),
                                    builder.createURem(magnitude, divisor)};
      });
  scf::YieldOp::create(builder, ValueRange{wide.quotient, wide.remainder});
  return {branch.getResult(0), branch.getResult(1)};
}

Value DivisionReducer::reduceInLoop(Operation *op,
                                    const IntegerDivision &division,
                                    Value divisor) {
  auto skip = [&](const Twine &reason) {
    (void)context.reportFailure(op, reason);
    return nullptr;
  };
  LoopInvariance::HoistPoint point = loops.findHoistPoint(divisor, op);
  if (!point.op)
    return skip("the divisor is neither invariant in a loop around the "
                "division nor a launch expression of a variant");
  if (loops.findHoistPoint(division.dividend, op).op)
    return skip("the whole division is loop-invariant");
  if (point.tripCount.value_or(minHoistedTripCount) < minHoistedTripCount)
    return skip("the loop has too few iterations to amortize a multiplier");
  if (getWidth(divisor) <= 32)
    return skip(
        "the back end hoists the reciprocal of a 32-bit divisor itself");
  if (isa<VectorType>(division.dividend.getType()))
    return skip("the dividend is a vector of 64-bit integers");

  Reciprocal &reciprocal = reciprocals[{point.op, divisor}];
  if (!reciprocal.divisor) {
    IntegerBuilder builder(point.op);
    Value low = loops.hoistValue(builder, divisor);
    low = builder.createIntCast(low, builder.getI32Type());
    // The source may never divide by this value, so it may be poison.
    low = LLVM::FreezeOp::create(builder, low);
    reciprocal = Reciprocal::createInKernel(builder, low);
  }
  context.reportSuccess(
      op, "division replaced by a multiplier that is computed before the loop");
  IntegerBuilder builder(op);
  DivisionOperands operands = extendOperands(builder, division);
  QuotientAndRemainder &truncated = loopResults[{
      op->getBlock(), division.dividend, division.divisor, division.isSigned}];
  if (!truncated.quotient)
    truncated = divideWideScalars(builder, operands, reciprocal);
  return selectResult(builder, division, operands, truncated);
}

/// Returns the scalar in each element of `value`, or null if it is not known.
static Value findUniformElement(Value value) {
  if (!isa<VectorType>(value.getType()))
    return value;
  ScalarOp op = ScalarOp::match(value);
  return op.opcode == Opcode::Splat ? op.operands[0] : nullptr;
}

/// Returns whether LLVM needs no division for `divisor`, which is then a
/// constant, or a power of two.
static bool isCheapDivisor(Value divisor, const KernelContext &context) {
  ScalarOp op = ScalarOp::match(divisor);
  if (op.opcode == Opcode::Shift && op.shiftKind == ShiftKind::Left)
    if (std::optional<APInt> shifted = getIntConstant(op.operands[0]))
      return shifted->isPowerOf2();
  std::optional<LaunchExpr> expr = context.matchLaunchExpr(divisor);
  return op.opcode == Opcode::Constant || (expr && expr->getConstant());
}

Value DivisionReducer::reduceDivision(Operation *op) {
  IntegerDivision division = *IntegerDivision::match(op);
  Value divisor = findUniformElement(division.divisor);
  if (!divisor || getWidth(divisor) < 8 || getWidth(divisor) > 64 ||
      isCheapDivisor(divisor, context))
    return nullptr;
  Value result =
      context.isVariant() ? reduceOnHost(op, division, divisor) : nullptr;
  return result ? result : reduceInLoop(op, division, divisor);
}

void DivisionReducer::run() {
  SmallVector<Operation *> divisions;
  context.getKernel()->walk([&](Operation *op) {
    if (IntegerDivision::match(op) && !op->use_empty())
      divisions.push_back(op);
  });
  // The analyses must see the source's divisions until the end.
  SmallVector<std::pair<Operation *, Value>> replacements;
  for (Operation *op : divisions)
    if (Value replacement = reduceDivision(op))
      replacements.emplace_back(op, replacement);
  bounds.requireAssumptions();
  for (auto [op, replacement] : replacements) {
    op->getResult(0).replaceAllUsesWith(replacement);
    op->erase();
  }
}

} // namespace mlir::gpusafe::indices
