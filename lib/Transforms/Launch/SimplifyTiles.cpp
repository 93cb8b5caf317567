//===- SimplifyTiles.cpp - Tile bounds to plain guards --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Tiling clamps the last tile, and divides each tile among the threads:
//
//   tile = min(n - 32 * block, 32)
//   share = ceildiv(tile, 32)
//   for i in 0 .. max(0, min(tile - thread * share, share))
//
// The host checks that no tile is empty. Then `tile` is from 1 to 32, `share`
// is 1, and the loop is the guard `32 * block + thread < n`.

#include "SimplifyTiles.h"
#include "../Utils/SimplifyKernel.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "LinearIndex.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::reblocking;

namespace {
class TileSimplifier {
public:
  explicit TileSimplifier(KernelContext &context) : context(context) {}
  bool run();

private:
  /// Records the range of `value` if it is `n - size * block`, and requires
  /// that it is positive in every block.
  void assumeNonEmptyTiles(Value value);
  void inferRange(Operation *op);
  /// Returns the bounds of `value`, if they are far from overflowing.
  std::optional<std::pair<int64_t, int64_t>> getBounds(Value value) const;
  /// Emits `lhs < rhs`, both of which have bounds.
  Value emitIsLess(IntegerBuilder &builder, Value lhs, Value rhs,
                   unsigned depth = 0);
  void rewriteBound(Operation *op);

  KernelContext &context;
  DenseMap<Value, ConstantIntRanges> ranges;
  bool hasNewGuard = false;
};
} // namespace

static constexpr int64_t maxTiledExtent = INT32_MAX;
static constexpr uint64_t maxTileSize = 1 << 20;

static ConstantIntRanges getIndexRange(int64_t minimum, int64_t maximum) {
  return ConstantIntRanges::fromSigned(APInt(64, minimum, /*isSigned=*/true),
                                       APInt(64, maximum, /*isSigned=*/true));
}

void TileSimplifier::assumeNonEmptyTiles(Value value) {
  LinearIndex index = expandLinearIndex(value);
  LaunchExpr extent = index.constant;
  std::optional<LaunchExpr> lastTileStart;
  for (const auto &[variable, coefficient] : index.terms) {
    auto blockId = variable.getDefiningOp<gpu::BlockIdOp>();
    uint64_t tileSize = -coefficient;
    if (blockId && !lastTileStart && tileSize <= maxTileSize)
      lastTileStart =
          (context.getLaunchGrid()[unsigned(blockId.getDimension())] - 1) *
          tileSize;
    else if (std::optional<LaunchExpr> term = context.matchLaunchExpr(variable))
      extent = extent + *term * coefficient;
    else
      return;
  }
  if (!lastTileStart)
    return;
  LaunchExpr holds =
      (*lastTileStart + 1).isAtMost(extent) & extent.isAtMost(maxTiledExtent);
  if (holds == 0)
    return;
  context.requireCondition(holds);
  ranges.insert_or_assign(value, getIndexRange(1, maxTiledExtent));
}

void TileSimplifier::inferRange(Operation *op) {
  if (auto id = dyn_cast<gpu::ThreadIdOp>(op)) {
    std::optional<Dimensions> block = context.getBlockSize();
    int64_t size =
        block ? (*block)[unsigned(id.getDimension())] : maxBlockThreads;
    ranges.try_emplace(id, getIndexRange(0, size - 1));
    return;
  }
  if (!isa<arith::ConstantOp, arith::AddIOp, arith::SubIOp, arith::MulIOp,
           arith::DivUIOp, arith::MinSIOp, arith::MaxSIOp, arith::CmpIOp,
           arith::SelectOp>(op) ||
      !op->getResult(0).getType().isIntOrIndex())
    return;
  SmallVector<ConstantIntRanges> operands;
  for (Value operand : op->getOperands()) {
    auto entry = ranges.find(operand);
    operands.push_back(
        entry != ranges.end()
            ? entry->second
            : ConstantIntRanges::maxRange(
                  ConstantIntRanges::getStorageBitwidth(operand.getType())));
  }
  cast<InferIntRangeInterface>(op).inferResultRanges(
      operands, [&](Value result, const ConstantIntRanges &range) {
        ranges.try_emplace(result, range);
      });
}

std::optional<std::pair<int64_t, int64_t>>
TileSimplifier::getBounds(Value value) const {
  auto entry = ranges.find(value);
  if (!value.getType().isIndex() || entry == ranges.end() ||
      !entry->second.smin().isSignedIntN(48) ||
      !entry->second.smax().isSignedIntN(48))
    return std::nullopt;
  return {{entry->second.smin().getSExtValue(),
           entry->second.smax().getSExtValue()}};
}

Value TileSimplifier::emitIsLess(IntegerBuilder &builder, Value lhs, Value rhs,
                                 unsigned depth) {
  hasNewGuard = true;
  // Each new op gets a range, which the recursion may need.
  auto recordRange = [&](Value value) {
    inferRange(value.getDefiningOp());
    return value;
  };
  auto left = getBounds(lhs), right = getBounds(rhs);
  if (!left || !right || depth > 8)
    return builder.createCmp(arith::CmpIPredicate::slt, lhs, rhs);
  if (left->second < right->first || left->first >= right->second)
    return builder.createConstant(builder.getI1Type(),
                                  left->second < right->first);

  Operation *op = rhs.getDefiningOp();
  bool hasBoundedOperands =
      op && llvm::all_of(op->getOperands(), [&](Value operand) {
        return getBounds(operand).has_value();
      });
  if (hasBoundedOperands && isa<arith::MinSIOp, arith::MaxSIOp>(op)) {
    Value first = emitIsLess(builder, lhs, op->getOperand(0), depth + 1);
    Value second = emitIsLess(builder, lhs, op->getOperand(1), depth + 1);
    if (isa<arith::MinSIOp>(op))
      return arith::AndIOp::create(builder, first, second);
    return arith::OrIOp::create(builder, first, second);
  }
  if (hasBoundedOperands && isa<arith::AddIOp>(op))
    for (unsigned side : {0, 1})
      if (op->getOperand(side).getDefiningOp<arith::MinSIOp>())
        return emitIsLess(
            builder,
            recordRange(builder.createSub(lhs, op->getOperand(1 - side))),
            op->getOperand(side), depth + 1);

  // Moves the IDs to the left. Both sides stay small, so neither wraps.
  LinearIndex ids, extent = expandLinearIndex(builder.createSub(rhs, lhs));
  llvm::erase_if(extent.terms, [&](const LinearIndex::Term &term) {
    bool isId = isa_and_present<gpu::BlockIdOp, gpu::ThreadIdOp>(
                    term.variable.getDefiningOp()) &&
                -term.coefficient <= maxTileSize;
    if (isId)
      ids.addTerm(term.variable, -term.coefficient);
    return isId;
  });
  Value id = emitLinearIndex(builder, ids, lhs.getType());
  Value bound = emitLinearIndex(builder, extent, lhs.getType());
  return builder.createCmp(arith::CmpIPredicate::slt, id, bound);
}

/// Rewrites `op` if it has a constant result, compares with a minimum, or is a
/// loop of at most one iteration.
void TileSimplifier::rewriteBound(Operation *op) {
  IntegerBuilder builder(op);
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    auto left = getBounds(compare.getLhs()),
         right = getBounds(compare.getRhs());
    if (left && right && compare.getRhs().getDefiningOp<arith::MinSIOp>() &&
        (compare.getPredicate() == arith::CmpIPredicate::slt ||
         (compare.getPredicate() == arith::CmpIPredicate::ult &&
          left->first >= 0 && right->first >= 0)))
      compare.replaceAllUsesWith(
          emitIsLess(builder, compare.getLhs(), compare.getRhs()));
    return;
  }
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop) {
    auto bounds =
        op->getNumResults() == 1 ? getBounds(op->getResult(0)) : std::nullopt;
    if (!bounds || bounds->first != bounds->second ||
        isa<arith::ConstantOp>(op))
      return;
    Value constant =
        builder.createConstantLike(op->getResult(0), bounds->first);
    inferRange(constant.getDefiningOp());
    return op->getResult(0).replaceAllUsesWith(constant);
  }
  auto lower = getBounds(loop.getLowerBound());
  auto upper = getBounds(loop.getUpperBound());
  if (!lower || !upper || upper->second > lower->first + 1 ||
      loop.getUnsignedCmp())
    return;
  Value isEntered =
      emitIsLess(builder, loop.getLowerBound(), loop.getUpperBound());
  auto ifOp = scf::IfOp::create(builder, loop.getResultTypes(), isEntered,
                                /*addThenBlock=*/true,
                                /*addElseBlock=*/loop.getNumResults() != 0);
  SmallVector<Value> arguments = {loop.getLowerBound()};
  llvm::append_range(arguments, loop.getInitArgs());
  IRRewriter rewriter(builder);
  rewriter.mergeBlocks(loop.getBody(), ifOp.thenBlock(), arguments);
  if (loop.getNumResults()) {
    builder.setInsertionPointToEnd(ifOp.elseBlock());
    scf::YieldOp::create(builder, loop.getInitArgs());
  }
  rewriter.replaceOp(loop, ifOp);
}

bool TileSimplifier::run() {
  FunctionOpInterface kernel = context.getKernel();
  bool hasMinimum = false;
  kernel.walk([&](arith::MinSIOp minimum) {
    if (!minimum.getType().isIndex())
      return;
    hasMinimum = true;
    for (Value operand : minimum->getOperands())
      assumeNonEmptyTiles(operand);
  });
  if (!hasMinimum)
    return false;
  // The walk is in post-order, so a loop is rewritten after its body.
  kernel.walk([&](Operation *op) {
    inferRange(op);
    rewriteBound(op);
  });
  simplifyKernel(kernel);
  return hasNewGuard;
}

bool reblocking::simplifyTiles(KernelContext &context) {
  // The ranges are those of a 64-bit `index`.
  return context.getIndexWidth() == 64 && TileSimplifier(context).run();
}
