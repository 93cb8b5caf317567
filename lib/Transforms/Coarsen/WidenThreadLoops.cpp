//===- WidenThreadLoops.cpp - Emits loops for all lanes -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A loop whose bounds all lanes share stays one loop, which carries the values
// of each lane. In a strided loop only the last iteration differs:
//
//   for j = thread to n step 256       for first = 0 to n - n % 256 step 256
//     body(j)                     =>     body(first + thread)
//                                      if thread < n % 256
//                                        body(n - n % 256 + thread)

#include "CoarseningCosts.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "ThreadWidener.h"

#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::coarsening {

using arith::CmpIPredicate;

/// Emits `loop` with other bounds, and returns its results.
LaneValuesList
ThreadWidener::emitFor(scf::ForOp loop, Value lowerBound, Value upperBound,
                       const LaneMask &mask,
                       function_ref<LaneValues(Value)> getInductionValues) {
  ValueRange carried = loop.getResults();
  Value step = getValues(loop.getStep())[getFirstLane(mask.lanes)];
  SmallVector<Value> initialValues =
      packCarried(carried, getValuesList(loop.getInitArgs()), mask.lanes);
  auto copy = scf::ForOp::create(
      builder, lowerBound, upperBound, step, initialValues,
      [](OpBuilder &, Location, Value, ValueRange) {}, loop.getUnsignedCmp());
  copy->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(copy.getBody());
    setValues(loop.getInductionVar(),
              {getInductionValues(copy.getInductionVar())});
    setValues(loop.getRegionIterArgs(),
              unpackCarried(carried, copy.getRegionIterArgs(), mask.lanes));
    LaneValuesList next = widenBlock(*loop.getBody(), mask);
    scf::YieldOp::create(builder, packCarried(carried, next, mask.lanes));
  }
  return unpackCarried(carried, copy.getResults(), mask.lanes);
}

void ThreadWidener::widenStridedFor(scf::ForOp loop, const LaneMask &mask) {
  Type type = loop.getInductionVar().getType();
  int64_t stride =
      *summary.strides.getStrides(loop.getLowerBound(), AxisX).thread;
  // The lanes on the y axis have the same induction value.
  SmallVector<LaneSet> columns =
      partitionLanes(mask.lanes, {1, layout[AxisY].laneCount});
  Value threadOffset = emitTileOffset(type, stride, /*lane=*/0, AxisX);
  auto getOffset = [&](LaneSet column) {
    return stride * layout.getLaneOffset(getFirstLane(column), AxisX);
  };
  auto getInductionValues = [&](Value first) {
    Value base = builder.createAdd(first, threadOffset);
    LaneValues values(laneCount);
    for (LaneSet column : columns)
      unpackBundle(builder.createAdd(base, getOffset(column)), {{column}},
                   values);
    return values;
  };

  // The step covers the tile, so a whole step below the bound is a full tile.
  unsigned firstLane = getFirstLane(mask.lanes);
  Value firstOffset = emitTileOffset(type, stride, firstLane, AxisX);
  Value start = builder.createSub(getValues(loop.getLowerBound())[firstLane],
                                  firstOffset);
  Value end = getValues(loop.getUpperBound())[firstLane];
  end = loop.getUnsignedCmp()
            ? Value(arith::MaxUIOp::create(builder, start, end))
            : Value(arith::MaxSIOp::create(builder, start, end));
  Value distance = builder.createSub(end, start);
  Value remainder =
      builder.createURem(distance, getValues(loop.getStep())[firstLane]);
  Value mainEnd = builder.createSub(end, remainder);
  LaneValuesList state =
      emitFor(loop, start, mainEnd, mask, getInductionValues);

  // A vector access in the loop implies that a run has one trip count.
  bool hasUniformRuns =
      llvm::any_of(plan.runs[AxisX].vectorAccesses,
                   [&](Operation *access) { return loop->isAncestor(access); });
  GroupShape shape = {hasUniformRuns ? layout[AxisX].runLength : 1,
                      layout[AxisY].laneCount};
  LaneValues isActive(laneCount);
  for (LaneSet group : partitionLanes(mask.lanes, shape)) {
    Value offset = builder.createAdd(threadOffset, getOffset(group));
    unpackBundle(builder.createCmp(CmpIPredicate::ult, offset, remainder),
                 {{group}}, isActive);
  }
  auto emitRemainder = [&] {
    llvm::SaveAndRestore guard(versionsBranches, false);
    setValues(loop.getInductionVar(), {getInductionValues(mainEnd)});
    setValues(loop.getRegionIterArgs(), state);
    return widenMaskedBlock(
        *loop.getBody(), loop.getResults(), mask,
        {isActive, /*expected=*/true, /*isPrefix=*/mask.lanes == getAllLanes()},
        state);
  };
  setValues(loop.getResults(),
            emitBranch(builder.createCmp(CmpIPredicate::ne, remainder, 0),
                       loop.getResults(), mask.lanes, emitRemainder,
                       [&] { return state; }));
}

void ThreadWidener::widenFor(scf::ForOp loop, const LaneMask &mask) {
  if (summary.isStrided(loop))
    return widenStridedFor(loop, mask);
  unsigned lane = getFirstLane(mask.lanes);
  Value lowerBound = getValues(loop.getLowerBound())[lane];
  Value upperBound = getValues(loop.getUpperBound())[lane];
  setValues(loop.getResults(),
            emitFor(loop, lowerBound, upperBound, mask, [&](Value induction) {
              return LaneValues(laneCount, induction);
            }));
}

void ThreadWidener::widenWhile(scf::WhileOp loop, const LaneMask &mask) {
  ValueRange beforeArguments = loop.getBeforeArguments();
  ValueRange results = loop.getResults();
  // The callbacks of scf.while get a builder that is `builder`.
  auto emitBefore = [&](OpBuilder &, Location, ValueRange packed) {
    setValues(beforeArguments,
              unpackCarried(beforeArguments, packed, mask.lanes));
    LaneValuesList operands = widenBlock(*loop.getBeforeBody(), mask);
    Value condition = operands.front()[getFirstLane(mask.lanes)];
    operands.erase(operands.begin());
    scf::ConditionOp::create(builder, condition,
                             packCarried(results, operands, mask.lanes));
  };
  auto emitAfter = [&](OpBuilder &, Location, ValueRange packed) {
    setValues(loop.getAfterArguments(),
              unpackCarried(results, packed, mask.lanes));
    LaneValuesList next = widenBlock(*loop.getAfterBody(), mask);
    scf::YieldOp::create(builder,
                         packCarried(beforeArguments, next, mask.lanes));
  };
  SmallVector<Value> initialValues =
      packCarried(beforeArguments, getValuesList(loop.getInits()), mask.lanes);
  auto copy =
      scf::WhileOp::create(builder, getCarriedTypes(results, mask.lanes),
                           initialValues, emitBefore, emitAfter);
  copy->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  setValues(results, unpackCarried(results, copy.getResults(), mask.lanes));
}

} // namespace mlir::gpusafe::coarsening
