//===- AffineLowering.cpp - Lowers the affine dialect ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each affine expression becomes arith ops as it is written, without
// simplification. Sums and products wrap. The divisor of `mod`, `floordiv` and
// `ceildiv` is positive by definition, and every dividend is valid:
//
//   affine.apply affine_map<(d0) -> (d0 ceildiv 7)>(%a)
//
// becomes
//
//   %quotient = arith.divui (%a <= 0 ? -%a : %a - 1), 7
//   %result = %a <= 0 ? -%quotient : %quotient + 1

#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// Builds the value of affine expressions over one list of operands.
class AffineExprExpander {
public:
  AffineExprExpander(OpBuilder &builder, Location loc, ValueRange operands,
                     unsigned dimensionCount)
      : builder(builder), loc(loc), operands(operands),
        dimensionCount(dimensionCount) {}

  Value expandExpr(AffineExpr expr);

private:
  template <typename OpT, typename... Args>
  Value create(Args... args) {
    return OpT::create(builder, loc, args...);
  }
  Value createConstant(int64_t value) {
    return create<arith::ConstantIndexOp>(value);
  }
  Value createMod(Value dividend, Value divisor);
  Value createFloorDiv(Value dividend, Value divisor);
  Value createCeilDiv(Value dividend, Value divisor);

  OpBuilder &builder;
  Location loc;
  ValueRange operands;
  unsigned dimensionCount;
};
} // namespace

Value AffineExprExpander::createMod(Value dividend, Value divisor) {
  Value remainder = create<arith::RemSIOp>(dividend, divisor);
  Value isNegative = create<arith::CmpIOp>(arith::CmpIPredicate::slt, remainder,
                                           createConstant(0));
  Value corrected = create<arith::AddIOp>(remainder, divisor);
  return create<arith::SelectOp>(isNegative, corrected, remainder);
}

/// For a negative `dividend`, the result is `-1 - (-1 - dividend) / divisor`.
Value AffineExprExpander::createFloorDiv(Value dividend, Value divisor) {
  Value minusOne = createConstant(-1);
  Value isNegative = create<arith::CmpIOp>(arith::CmpIPredicate::slt, dividend,
                                           createConstant(0));
  auto complementIfNegative = [&](Value value) {
    Value complement = create<arith::SubIOp>(minusOne, value);
    return create<arith::SelectOp>(isNegative, complement, value);
  };
  return complementIfNegative(
      create<arith::DivSIOp>(complementIfNegative(dividend), divisor));
}

// WORKAROUND(affine-ceildiv-minimum, llvm/llvm-project#215696): upstream
// negates the dividend and divides it as signed, which is wrong for the
// minimum.
Value AffineExprExpander::createCeilDiv(Value dividend, Value divisor) {
  Value zero = createConstant(0);
  Value one = createConstant(1);
  Value isNonPositive =
      create<arith::CmpIOp>(arith::CmpIPredicate::sle, dividend, zero);
  Value negated = create<arith::SubIOp>(zero, dividend);
  Value decremented = create<arith::SubIOp>(dividend, one);
  Value magnitude =
      create<arith::SelectOp>(isNonPositive, negated, decremented);
  Value quotient = create<arith::DivUIOp>(magnitude, divisor);
  Value negatedQuotient = create<arith::SubIOp>(zero, quotient);
  Value incrementedQuotient = create<arith::AddIOp>(quotient, one);
  return create<arith::SelectOp>(isNonPositive, negatedQuotient,
                                 incrementedQuotient);
}

Value AffineExprExpander::expandExpr(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return createConstant(constant.getValue());
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return operands[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return operands[dimensionCount + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value lhs = expandExpr(binary.getLHS());
  Value rhs = expandExpr(binary.getRHS());
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return create<arith::AddIOp>(lhs, rhs);
  case AffineExprKind::Mul:
    // WORKAROUND(affine-product-overflow-flag, unreported): upstream marks the
    // product `nsw`, so that `d0 - d1`, which is `d0 + d1 * -1`, is poison for
    // the minimum `d1` even if the difference is representable.
    return create<arith::MulIOp>(lhs, rhs);
  case AffineExprKind::Mod:
    return createMod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return createFloorDiv(lhs, rhs);
  case AffineExprKind::CeilDiv:
    return createCeilDiv(lhs, rhs);
  default:
    llvm_unreachable("not a binary affine expression");
  }
}

/// Reports a constant divisor in the maps and sets of `op` that is not
/// positive.
static LogicalResult checkAffineDivisors(Operation *op) {
  auto checkDivisor = [&](AffineExpr expr) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    if (!binary || expr.getKind() == AffineExprKind::Add ||
        expr.getKind() == AffineExprKind::Mul)
      return WalkResult::advance();
    auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    if (!divisor || divisor.getValue() > 0)
      return WalkResult::advance();
    return WalkResult(op->emitOpError("has the divisor ")
                      << divisor.getValue() << "; expected a positive value");
  };
  for (NamedAttribute attribute : op->getAttrs()) {
    ArrayRef<AffineExpr> exprs;
    if (auto map = dyn_cast<AffineMapAttr>(attribute.getValue()))
      exprs = map.getValue().getResults();
    else if (auto set = dyn_cast<IntegerSetAttr>(attribute.getValue()))
      exprs = set.getValue().getConstraints();
    for (AffineExpr expr : exprs)
      if (expr.walk(checkDivisor).wasInterrupted())
        return failure();
  }
  return success();
}

static SmallVector<Value> expandMapResults(OpBuilder &builder, Location loc,
                                           AffineMap map, ValueRange operands) {
  AffineExprExpander expander(builder, loc, operands, map.getNumDims());
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
    return expander.expandExpr(expr);
  });
}

/// Combines the results of `map` with `CombineOp`, a minimum or a maximum.
template <typename CombineOp>
static Value reduceMapResults(OpBuilder &builder, Location loc, AffineMap map,
                              ValueRange operands) {
  SmallVector<Value> values = expandMapResults(builder, loc, map, operands);
  assert(!values.empty() && "the verifier requires a result");
  Value result = values.front();
  for (Value value : llvm::drop_begin(values))
    result = CombineOp::create(builder, loc, result, value);
  return result;
}

/// Moves the block of `source` to `destination`, and gives it an scf.yield.
static void moveAffineBody(RewriterBase &rewriter, Region &source,
                           Region &destination) {
  destination.takeBody(source);
  if (destination.empty())
    return;
  Operation *yield = destination.front().getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(yield, yield->getOperands());
}

static void lowerAffineFor(RewriterBase &rewriter, affine::AffineForOp op) {
  Location loc = op.getLoc();
  Value lowerBound = reduceMapResults<arith::MaxSIOp>(
      rewriter, loc, op.getLowerBoundMap(), op.getLowerBoundOperands());
  Value upperBound = reduceMapResults<arith::MinSIOp>(
      rewriter, loc, op.getUpperBoundMap(), op.getUpperBoundOperands());
  Value step = arith::ConstantIndexOp::create(rewriter, loc, op.getStepAsInt());
  auto loop = scf::ForOp::create(rewriter, loc, lowerBound, upperBound, step,
                                 op.getInits());
  moveAffineBody(rewriter, op.getRegion(), loop.getRegion());
  rewriter.replaceOp(op, loop);
}

static void lowerAffineIf(RewriterBase &rewriter, affine::AffineIfOp op) {
  Location loc = op.getLoc();
  IntegerSet set = op.getIntegerSet();
  AffineExprExpander expander(rewriter, loc, op.getOperands(),
                              set.getNumDims());
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  Value condition;
  for (auto [index, constraint] : llvm::enumerate(set.getConstraints())) {
    Value isSatisfied = arith::CmpIOp::create(
        rewriter, loc,
        set.isEq(index) ? arith::CmpIPredicate::eq : arith::CmpIPredicate::sge,
        expander.expandExpr(constraint), zero);
    condition =
        condition ? arith::AndIOp::create(rewriter, loc, condition, isSatisfied)
                  : isSatisfied;
  }
  if (!condition)
    condition = arith::ConstantIntOp::create(rewriter, loc, 1, /*width=*/1);
  auto branch =
      scf::IfOp::create(rewriter, loc, op.getResultTypes(), condition);
  moveAffineBody(rewriter, op.getThenRegion(), branch.getThenRegion());
  moveAffineBody(rewriter, op.getElseRegion(), branch.getElseRegion());
  rewriter.replaceOp(op, branch);
}

/// Casts between integer types of one width that differ in signedness.
static Value castSignedness(OpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, value.getLoc(), type,
                                            value)
      .getResult(0);
}

static Type getSignlessType(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer ? IntegerType::get(type.getContext(), integer.getWidth())
                 : type;
}

// WORKAROUND(affine-parallel-assign, llvm/llvm-project#186189): upstream
// crashes on the reduction `assign`, and builds invalid ops for the signed and
// unsigned types that the integer minima and maxima require.
static void lowerAffineParallel(RewriterBase &rewriter,
                                affine::AffineParallelOp op) {
  Location loc = op.getLoc();
  SmallVector<Value> lowerBounds, upperBounds, steps, identities;
  for (auto [index, step] : llvm::enumerate(op.getSteps())) {
    lowerBounds.push_back(reduceMapResults<arith::MaxSIOp>(
        rewriter, loc, op.getLowerBoundMap(index),
        op.getLowerBoundsOperands()));
    upperBounds.push_back(reduceMapResults<arith::MinSIOp>(
        rewriter, loc, op.getUpperBoundMap(index),
        op.getUpperBoundsOperands()));
    steps.push_back(arith::ConstantIndexOp::create(rewriter, loc, step));
  }
  auto kinds = llvm::map_to_vector(op.getReductions(), [](Attribute kind) {
    return cast<arith::AtomicRMWKindAttr>(kind).getValue();
  });
  for (auto [kind, type] : llvm::zip_equal(kinds, op.getResultTypes())) {
    Value identity = kind == arith::AtomicRMWKind::assign
                         ? ub::PoisonOp::create(rewriter, loc, type)
                         : arith::getIdentityValue(kind, getSignlessType(type),
                                                   rewriter, loc);
    identities.push_back(castSignedness(rewriter, identity, type));
  }

  Operation *yield = op.getBody()->getTerminator();
  auto accumulate = [&](ValueRange accumulators) {
    SmallVector<Value> results = yield->getOperands();
    for (auto [kind, accumulator, result] :
         llvm::zip_equal(kinds, accumulators, results)) {
      if (kind == arith::AtomicRMWKind::assign)
        continue;
      Type signless = getSignlessType(result.getType());
      Value lhs = castSignedness(rewriter, accumulator, signless);
      Value rhs = castSignedness(rewriter, result, signless);
      Value combined = arith::getReductionOp(kind, rewriter, loc, lhs, rhs);
      result = castSignedness(rewriter, combined, accumulator.getType());
    }
    return results;
  };
  replaceWithLoopNest(rewriter, op, lowerBounds, upperBounds, steps, identities,
                      accumulate);
}

LogicalResult gpusafe::lowerAffineOp(RewriterBase &rewriter, Operation *op) {
  using namespace affine;
  if (failed(checkAffineDivisors(op)))
    return failure();
  Location loc = op->getLoc();
  auto expandOperands = [&](auto user) {
    return expandMapResults(rewriter, loc, user.getAffineMap(),
                            user.getMapOperands());
  };
  TypeSwitch<Operation *>(op)
      .Case([&](AffineApplyOp apply) {
        rewriter.replaceOp(op, expandOperands(apply));
      })
      .Case([&](AffineMinOp minimum) {
        rewriter.replaceOp(
            op, reduceMapResults<arith::MinSIOp>(
                    rewriter, loc, minimum.getMap(), op->getOperands()));
      })
      .Case([&](AffineMaxOp maximum) {
        rewriter.replaceOp(
            op, reduceMapResults<arith::MaxSIOp>(
                    rewriter, loc, maximum.getMap(), op->getOperands()));
      })
      .Case([&](AffineLoadOp load) {
        rewriter.replaceOpWithNewOp<memref::LoadOp>(op, load.getMemRef(),
                                                    expandOperands(load));
      })
      .Case([&](AffineStoreOp store) {
        rewriter.replaceOpWithNewOp<memref::StoreOp>(
            op, store.getValue(), store.getMemRef(), expandOperands(store));
      })
      .Case([&](AffineVectorLoadOp load) {
        rewriter.replaceOpWithNewOp<vector::LoadOp>(
            op, load.getVectorType(), load.getMemRef(), expandOperands(load));
      })
      .Case([&](AffineVectorStoreOp store) {
        rewriter.replaceOpWithNewOp<vector::StoreOp>(
            op, store.getValue(), store.getMemRef(), expandOperands(store));
      })
      .Case([&](AffinePrefetchOp prefetch) {
        rewriter.replaceOpWithNewOp<memref::PrefetchOp>(
            op, prefetch.getMemref(), expandOperands(prefetch),
            prefetch.getIsWrite(), prefetch.getLocalityHint(),
            prefetch.getIsDataCache());
      })
      .Case([&](AffineForOp loop) { lowerAffineFor(rewriter, loop); })
      .Case([&](AffineIfOp branch) { lowerAffineIf(rewriter, branch); })
      .Case(
          [&](AffineParallelOp loop) { lowerAffineParallel(rewriter, loop); });
  return success();
}
