//===- WidenComputations.cpp - Emits pure ops for all lanes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A computation runs in inactive lanes too, where its result is unspecified.
// The lanes of a group with a constant stride take the value of the first lane,
// which may be inactive, and add their offset. So that value must not be
// poison.

#include "../Utils/IntegerDivision.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "ThreadWidener.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::coarsening {

Value ThreadWidener::emitPosition(unsigned lane, Axis axis) {
  if (!repeatedPositions[axis].empty())
    return repeatedPositions[axis][lane];
  const AxisLayout &axisLayout = layout[axis];
  Value position = builder.createIndex(0);
  if (axisLayout.threadCount > 1) {
    Value thread = gpu::ThreadIdOp::create(builder, gpu::Dimension(axis));
    position = builder.createMul(thread, axisLayout.runLength);
  }
  if (axisLayout.isRetiled) {
    Value tile = gpu::BlockIdOp::create(builder, gpu::Dimension(axis));
    Value start = builder.createMul(tile, axisLayout.getTileSize());
    position = builder.createAdd(start, position);
  }
  return builder.createAdd(position, layout.getLaneOffset(lane, axis));
}

/// Returns the result of `op` if it is an ID or a size that the layout changes,
/// and otherwise null.
Value ThreadWidener::emitLaunchValue(Operation *op, unsigned lane) {
  unsigned dimension =
      TypeSwitch<Operation *, unsigned>(op)
          .Case<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp,
                gpu::GridDimOp>(
              [](auto id) { return unsigned(id.getDimension()); })
          .Default([](Operation *) { return coarsenedAxes.size(); });
  if (dimension > AxisY)
    return nullptr;
  auto axis = Axis(dimension);
  if (isa<gpu::BlockDimOp>(op))
    return builder.createIndex(sourceBlock[axis]);
  if (!layout[axis].isRetiled)
    return isa<gpu::ThreadIdOp>(op) ? emitPosition(lane, axis) : nullptr;
  if (isa<gpu::GridDimOp>(op))
    return target.materializeExpr(builder, source.getLaunchGrid()[axis],
                                  builder.getIndexType());
  Value position = emitPosition(lane, axis);
  Value blockSize = builder.createIndex(sourceBlock[axis]);
  return isa<gpu::ThreadIdOp>(op) ? builder.createURem(position, blockSize)
                                  : builder.createUDiv(position, blockSize);
}

/// Returns a constant if the emitted `comparison` has one result in all
/// threads, as `thread < 64` has in a lane, and otherwise its result.
Value ThreadWidener::foldComparison(arith::CmpIOp comparison) {
  Value result = comparison.getResult();
  if (!result.getType().isInteger(1))
    return result;
  IdBounds bounds;
  for (Axis axis : coarsenedAxes)
    bounds.maxThreadId[axis] = layout[axis].threadCount - 1;
  unsigned indexWidth = source.getIndexWidth();
  llvm::ConstantRange lhs =
      computeIntegerRange(comparison.getLhs(), indexWidth, bounds);
  llvm::ConstantRange rhs =
      computeIntegerRange(comparison.getRhs(), indexWidth, bounds);
  llvm::CmpInst::Predicate predicate = ScalarOp::match(result).predicate;
  if (lhs.icmp(predicate, rhs))
    return builder.createConstantLike(result, 1);
  if (lhs.icmp(llvm::CmpInst::getInversePredicate(predicate), rhs))
    return builder.createConstantLike(result, 0);
  return result;
}

/// Emits `op` for the first of `lanes`, and returns its results.
SmallVector<Value>
ThreadWidener::emitLaneOp(Operation *op, const LaneMask &mask, LaneSet lanes) {
  unsigned lane = getFirstLane(lanes);
  if (Value value = emitLaunchValue(op, lane))
    return {value};
  if (op->getNumResults() == 1)
    if (auto guard = knownGuards.find(op->getResult(0));
        guard != knownGuards.end())
      return {builder.createConstant(builder.getI1Type(), guard->second)};

  SmallVector<Value> operands = getLaneOperands(op->getOperands(), lane);
  if (isTrappingDivision(op)) {
    // A divisor that an active lane shares is not 0, and stays uniform for the
    // later passes. It may be -1, so a signed dividend must not be the minimum.
    auto findGroup = [&](ValueRange values) {
      for (LaneSet group : partitionLanes(mask.lanes, getEqualShape(values)))
        if (group & (LaneSet(1) << lane))
          return group;
      llvm_unreachable("the groups cover the lanes of the mask");
    };
    Value isDivisorUsed = emitAnyActive(mask, findGroup(op->getOperand(1)));
    operands[1] = builder.createSafeDivisor(isDivisorUsed, operands[1]);
    if (!isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp, index::DivUOp,
             index::RemUOp, index::CeilDivUOp>(op))
      if (Value isActive = emitAnyActive(mask, lanes)) {
        Value zero = builder.createConstantLike(operands[0], 0);
        operands[0] = builder.createSelect(isActive, operands[0], zero);
      }
  }
  Operation *copy = builder.cloneWithoutRegions(*op);
  copy->setOperands(operands);
  // The flags describe one lane, and the copy may stand for unequal lanes.
  bool hasEqualOperands =
      partitionLanes(lanes, getEqualShape(op->getOperands())).size() == 1;
  if (isSpeculating || !hasEqualOperands)
    dropPoisonAndFastMathFlags(copy);
  if (auto comparison = dyn_cast<arith::CmpIOp>(copy))
    return {foldComparison(comparison)};
  SmallVector<Value> folded;
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::SelectOp>(copy) &&
      copy->getResult(0).getType().isInteger(1) &&
      llvm::any_of(operands, getIntConstant) &&
      succeeded(builder.tryFold(copy, folded)) && !folded.empty())
    return folded;
  return copy->getResults();
}

/// Returns whether GPUs have an instruction for two lanes of `op`.
static bool hasPackedForm(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
             arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp,
             arith::MinimumFOp, arith::TruncFOp, math::FmaOp, math::AbsFOp>(
             op) &&
         isa<Float16Type, BFloat16Type>(op->getResult(0).getType()) &&
         op->getOperand(0).getType().getIntOrFloatBitWidth() <= 32 &&
         !op->getAttr("roundingmode");
}

void ThreadWidener::widenPackedOp(Operation *op, const LaneMask &mask) {
  LaneValues results(laneCount);
  for (const LaneBundle &bundle :
       getCarriedBundles(op->getResult(0), mask.lanes)) {
    Value result;
    if (bundle.elements.size() == 1) {
      result = emitLaneOp(op, mask, bundle.getAllLanes()).front();
    } else {
      SmallVector<Value> operands;
      for (Value operand : op->getOperands())
        operands.push_back(packBundle(getValues(operand), bundle));
      result = builder.createElementwiseOp(op, operands)->getResult(0);
    }
    unpackBundle(result, bundle, results);
  }
  setValues(op->getResults(), {results});
}

void ThreadWidener::widenComputation(Operation *op, const LaneMask &mask) {
  builder.setLoc(op->getLoc());
  if (hasPackedForm(op))
    return widenPackedOp(op, mask);

  std::array<LaneRelation, 2> relations;
  GroupShape shape = getEqualShape(op->getOperands());
  if (op->getNumResults() == 1)
    for (Axis axis : coarsenedAxes) {
      relations[axis] = getRelation(op->getResult(0), axis);
      shape[axis] = relations[axis].groupSize;
    }
  LaneValuesList results(op->getNumResults(), LaneValues(laneCount));
  for (LaneSet group : partitionLanes(mask.lanes, shape)) {
    SmallVector<Value> firstResults = emitLaneOp(op, mask, group);
    llvm::SmallDenseMap<int64_t, Value> valuesByOffset;
    for (unsigned lane : getLanes(group)) {
      int64_t offset = 0;
      for (Axis axis : coarsenedAxes)
        offset += relations[axis].stride *
                  (int64_t(layout.getLaneOffset(lane, axis)) -
                   layout.getLaneOffset(getFirstLane(group), axis));
      for (auto [values, first] : llvm::zip_equal(results, firstResults))
        values[lane] = first;
      if (!offset)
        continue;
      Value &value = valuesByOffset[offset];
      if (!value)
        value = builder.createAdd(firstResults.front(), offset);
      results.front()[lane] = value;
    }
  }
  setValues(op->getResults(), results);
}

} // namespace mlir::gpusafe::coarsening
