//===- WidenTiles.cpp - Emits a kernel for full and partial tiles ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A tile is partial if some of its source threads are beyond the grid or fail a
// bounds check. The inactive lanes of a thread are then either masked, or given
// the position of an active lane. With 4 lanes and the check `i < 40`:
//
//   position of the lane   5    21    37    53
//   masked                 5    21    37     -
//   repeated               5    21    37     5

#include "../Utils/Conditions.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "ThreadWidener.h"

#include "llvm/IR/Instructions.h"

namespace mlir::gpusafe::coarsening {

using arith::CmpIPredicate;

Value ThreadWidener::emitTileOffset(Type type, int64_t stride, unsigned lane,
                                    Axis axis) {
  Value offset = builder.createConstant(type, 0);
  if (layout[axis].threadCount > 1) {
    Value thread = gpu::ThreadIdOp::create(builder, gpu::Dimension(axis));
    offset = builder.createMul(builder.createIntCast(thread, type),
                               stride * layout[axis].runLength);
  }
  return builder.createAdd(offset, stride * layout.getLaneOffset(lane, axis));
}

FailureOr<Value> ThreadWidener::emitTileTest(Value condition, bool expected,
                                             LaneSet lanes, Axis axis,
                                             unsigned depth) {
  using llvm::ICmpInst;
  if (!depth)
    return failure();
  auto getTileStride = [&](Value value) {
    return summary.strides.getTileStride(value, axis, layout[axis].isRetiled);
  };
  // A row is the lanes along `axis` that agree on the other axis.
  GroupShape rowShape = getEqualShape(condition);
  rowShape[axis] = layout[axis].laneCount;
  Value test;
  if (getTileStride(condition) == 0) {
    for (LaneSet row : partitionLanes(lanes, rowShape)) {
      Value value = getValues(condition)[getFirstLane(row)];
      value = builder.createCmp(CmpIPredicate::eq, value, expected);
      test = builder.createLogicalAnd(test, value);
    }
    return test;
  }

  ScalarOp op = ScalarOp::match(condition);
  auto isConstant = [&](unsigned index, bool value) {
    std::optional<APInt> constant = getIntConstant(op.operands[index]);
    return constant && constant->isZero() != value;
  };
  if (op.opcode == Opcode::Xor && isConstant(1, true))
    return emitTileTest(op.operands[0], !expected, lanes, axis, depth - 1);
  if (op.opcode == (expected ? Opcode::And : Opcode::Or) ||
      (op.opcode == Opcode::Select && isConstant(1 + expected, !expected))) {
    Value second = op.opcode == Opcode::Select && !expected ? op.operands[2]
                                                            : op.operands[1];
    FailureOr<Value> lhs =
        emitTileTest(op.operands[0], expected, lanes, axis, depth - 1);
    FailureOr<Value> rhs =
        emitTileTest(second, expected, lanes, axis, depth - 1);
    if (failed(lhs) || failed(rhs))
      return failure();
    return builder.createLogicalAnd(*lhs, *rhs);
  }

  if (op.opcode != Opcode::ICmp || ICmpInst::isEquality(op.predicate))
    return failure();
  Value sequence = op.operands[0];
  Value bound = op.operands[1];
  ICmpInst::Predicate predicate =
      expected ? op.predicate : ICmpInst::getInversePredicate(op.predicate);
  if (getTileStride(sequence) == 0) {
    std::swap(sequence, bound);
    predicate = ICmpInst::getSwappedPredicate(predicate);
  }
  Stride stride = getTileStride(sequence);
  if (!stride || getTileStride(bound) != 0)
    return failure();
  int64_t span = *stride * (layout[axis].getTileSize() - 1);
  Type type = sequence.getType();
  if (!llvm::isIntN(getIntWidth(type, source.getIndexWidth()), span))
    return failure();
  for (LaneSet row : partitionLanes(lanes, rowShape)) {
    unsigned lane = getFirstLane(row);
    Value offset = emitTileOffset(type, *stride, lane, axis);
    Value low = builder.createSub(getValues(sequence)[lane], offset);
    Value high = builder.createAdd(low, span);
    if (span < 0)
      std::swap(low, high);
    Value doesNotWrap = builder.createCmp(
        ICmpInst::isSigned(predicate) ? CmpIPredicate::sle : CmpIPredicate::ule,
        low, high);
    bool isUpperBound = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate);
    Value holds =
        builder.createCmp(convertToArithPredicate(predicate),
                          isUpperBound ? high : low, getValues(bound)[lane]);
    test = builder.createLogicalAnd(
        test, arith::AndIOp::create(builder, doesNotWrap, holds));
  }
  return test;
}

Value ThreadWidener::emitEntryTest(Axis axis,
                                   SmallVectorImpl<TileGuard> &guards) {
  isSpeculating = true;
  Value test;
  // Threads that run different bodies split their requests, so the test is the
  // same for the whole tile. But threads whose rows are one run just exit.
  bool isPerThread = axis == AxisY && layout[axis].isOneRun();
  if (layout[axis].isRetiled && isPerThread) {
    test = emitIsInGrid(axis).back();
  } else if (layout[axis].isRetiled) {
    Value tile = gpu::BlockIdOp::create(builder, gpu::Dimension(axis));
    Value fullTileCount = target.materializeExpr(builder,
                                                 source.getLaunchGrid()[axis] *
                                                     sourceBlock[axis] /
                                                     layout[axis].getTileSize(),
                                                 builder.getIndexType());
    test = builder.createCmp(CmpIPredicate::ult, tile, fullTileCount);
  }
  llvm::erase_if(guards, [&](const TileGuard &guard) {
    FailureOr<Value> holds =
        emitTileTest(guard.condition, guard.expected, getAllLanes(),
                     isPerThread ? AxisX : axis);
    if (succeeded(holds))
      test = builder.createLogicalAnd(test, *holds);
    return failed(holds);
  });
  return test;
}

SmallVector<LaneSet> ThreadWidener::getRunsAcrossAxis(Axis axis) const {
  GroupShape shape = {layout[AxisX].laneCount, layout[AxisY].laneCount};
  shape[axis] = layout[axis].runLength;
  return partitionLanes(getAllLanes(), shape);
}

LaneValues ThreadWidener::emitIsInGrid(Axis axis) {
  LaneValues isInGrid(laneCount,
                      builder.createConstant(builder.getI1Type(), 1));
  if (!layout[axis].isRetiled)
    return isInGrid;
  Value end = target.materializeExpr(
      builder, source.getLaunchGrid()[axis] * sourceBlock[axis],
      builder.getIndexType());
  for (LaneSet run : getRunsAcrossAxis(axis)) {
    Value position = emitPosition(getFirstLane(run), axis);
    Value test = builder.createCmp(CmpIPredicate::ult, position, end);
    unpackBundle(test, {{run}}, isInGrid);
  }
  return isInGrid;
}

void ThreadWidener::emitTile(ArrayRef<TileGuard> guards,
                             ArrayRef<Axis> maskedAxes, bool versionsBranches) {
  this->versionsBranches = versionsBranches;
  for (auto [condition, expected] : guards)
    knownGuards[condition] = expected;
  LaneMask mask = getFullMask(getAllLanes());
  for (Axis axis : maskedAxes)
    mask = restrictMask(mask, emitIsInGrid(axis), /*expected=*/true);
  // Lane 0 precedes the other lanes, so it is active if any is.
  Value isFirstActive = mask.conditions.front();
  llvm::replace(mask.conditions, isFirstActive, Value());
  emitIfActive(isFirstActive,
               [&] { widenBlock(source.getKernel().front(), mask); });
}

/// Emits the `positions` on `axis` for `conjuncts`, which are uniform in each
/// run and do not depend on the other axis. Returns whether a lane passes them.
Value ThreadWidener::emitRepeatedPositions(Axis axis, ArrayRef<Value> conjuncts,
                                           LaneValues &positions) {
  SmallVector<LaneSet> runs = getRunsAcrossAxis(axis);
  LaneValues isInGrid = emitIsInGrid(axis);
  SmallVector<Value> starts, areActive;
  Value activeStart, isAnyActive;
  for (LaneSet run : runs) {
    unsigned lane = getFirstLane(run);
    Value isActive = isInGrid[lane];
    for (Value conjunct : conjuncts)
      isActive = builder.createLogicalAnd(isActive, getValues(conjunct)[lane]);
    Value start = emitPosition(lane, axis);
    starts.push_back(start);
    areActive.push_back(isActive);
    activeStart = activeStart
                      ? builder.createSelect(isAnyActive, activeStart, start)
                      : start;
    isAnyActive = isAnyActive
                      ? arith::OrIOp::create(builder, isAnyActive, isActive)
                      : isActive;
  }
  positions.resize(laneCount);
  for (auto [run, start, isActive] : llvm::zip_equal(runs, starts, areActive)) {
    Value repeated = builder.createSelect(isActive, start, activeStart);
    for (unsigned lane : getLanes(run))
      positions[lane] = builder.createAdd(
          repeated, layout.getCoordinate(lane, axis) % layout[axis].runLength);
  }

  return isAnyActive;
}

void ThreadWidener::emitRepeatingTile(ArrayRef<Value> conjuncts) {
  // A conjunct that suits neither axis stays a mask.
  std::array<SmallVector<Value>, 2> conjunctsByAxis;
  for (Value conjunct : conjuncts) {
    GroupShape shape = getEqualShape(conjunct);
    for (auto [axis, other] : {std::pair(AxisX, AxisY), {AxisY, AxisX}})
      if (summary.strides.getStrides(conjunct, other).isInvariant() &&
          shape[axis] >= layout[axis].runLength) {
        conjunctsByAxis[axis].push_back(conjunct);
        break;
      }
  }

  // This widener evaluates the conjuncts, at the lanes' own positions.
  ThreadWidener kernelWidener = *this;

  isSpeculating = true;
  Value isAnyActive;
  for (Axis axis : coarsenedAxes) {
    Value isAxisActive = emitRepeatedPositions(
        axis, conjunctsByAxis[axis], kernelWidener.repeatedPositions[axis]);
    isAnyActive = builder.createLogicalAnd(isAnyActive, isAxisActive);

    for (Value conjunct : conjunctsByAxis[axis])
      kernelWidener.knownGuards[conjunct] = true;
  }
  emitIfActive(isAnyActive, [&] {
    kernelWidener.emitTile({}, {}, /*versionsBranches=*/false);
  });
}

} // namespace mlir::gpusafe::coarsening
