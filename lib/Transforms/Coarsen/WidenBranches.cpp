//===- WidenBranches.cpp - Emits blocks and branches for all lanes --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A branch that all lanes take together stays a branch. Any other is
// if-converted. If it is a bounds check, a test of the two ends of the tile
// first selects a copy without masks, which most tiles run:
//
//   scf.if (i < n) { body }   =>   scf.if (last i of the tile < n) { body }
//                                  else { body, under the mask i < n }
//
// All threads of a row of the tile take the same copy, so the requests of a
// subgroup are not split.

#include "CoarseningCosts.h"
#include "ExchangePlaceholder.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "ThreadWidener.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::coarsening {

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

/// Emits `ops`, which are computations and loads. Each load comes as early as
/// its operands allow, together with the others that are ready.
void ThreadWidener::widenStraightLine(SmallVector<Operation *> ops,
                                      const LaneMask &mask) {
  DenseSet<Operation *> pendingOps(llvm::from_range, ops);
  while (!ops.empty()) {
    SmallVector<Operation *> loads, laterOps;
    for (Operation *op : ops) {
      if (llvm::any_of(op->getOperands(), [&](Value operand) {
            return pendingOps.contains(operand.getDefiningOp());
          })) {
        laterOps.push_back(op);
      } else if (isa<memref::LoadOp>(op)) {
        loads.push_back(op);
      } else {
        widenComputation(op, mask);
        pendingOps.erase(op);
      }
    }
    widenLoads(loads, mask);
    for (Operation *load : loads)
      pendingOps.erase(load);
    ops = std::move(laterOps);
  }
}

LaneValuesList ThreadWidener::widenBlock(Block &block, const LaneMask &mask) {
  SmallVector<Operation *> straightLine;
  for (Operation &op : block) {
    if (isa<memref::LoadOp>(op) || isLaneComputation(&op)) {
      straightLine.push_back(&op);
      continue;
    }
    widenStraightLine(std::exchange(straightLine, {}), mask);
    builder.setLoc(op.getLoc());
    if (auto branch = dyn_cast<scf::IfOp>(op))
      widenIf(branch, mask);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      widenFor(loop, mask);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      widenWhile(loop, mask);
    else if (isa<memref::StoreOp>(op))
      widenStore(&op, mask);
    else if (isa<memref::AtomicRMWOp>(op))
      widenAtomic(&op, mask);
    else if (auto reduction = dyn_cast<gpu::AllReduceOp>(op))
      widenAllReduce(reduction);
    else if (isa<gpu::BarrierOp>(op))
      widenBarrier(&op);
    else if (isSubgroupCollective(&op))
      widenSubgroupCollective(&op, mask);
    else if (isExchange(&op))
      widenExchange(&op);
    else
      assert(&op == block.getTerminator() && "the op is not supported");
  }
  return getValuesList(block.getTerminator()->getOperands());
}

LaneValuesList ThreadWidener::widenRegion(Region &region,
                                          const LaneMask &mask) {
  return region.empty() ? LaneValuesList() : widenBlock(region.front(), mask);
}

/// Emits an scf.if that carries `results` for `lanes`. If `condition` is null,
/// only `emitThen` is called.
LaneValuesList ThreadWidener::emitBranch(Value condition, ValueRange results,
                                         LaneSet lanes, EmitLanesFn emitThen,
                                         EmitLanesFn emitElse) {
  if (!condition)
    return emitThen();
  if (std::optional<APInt> constant = getIntConstant(condition))
    return constant->isZero() ? emitElse() : emitThen();
  SmallVector<Value> packed = builder.createIf(
      condition, getCarriedTypes(results, lanes),
      [&] { return packCarried(results, emitThen(), lanes); },
      [&] { return packCarried(results, emitElse(), lanes); });
  return unpackCarried(results, packed, lanes);
}

//===----------------------------------------------------------------------===//
// If-conversion
//===----------------------------------------------------------------------===//

LaneMask ThreadWidener::restrictMask(const LaneMask &mask,
                                     const LaneValues &conditions,
                                     bool expected) {
  LaneMask result = mask;
  DenseMap<std::pair<Value, Value>, Value> conjunctions;
  for (unsigned lane : getLanes(mask.lanes)) {
    Value condition = conditions[lane];
    if (std::optional<APInt> constant = getIntConstant(condition)) {
      if (constant->isZero() == expected)
        result.lanes &= ~(LaneSet(1) << lane);
      continue;
    }
    Value &conjunction = conjunctions[{mask.conditions[lane], condition}];
    if (!conjunction) {
      if (!expected)
        condition = arith::XOrIOp::create(
            builder, condition, builder.createConstantLike(condition, 1));
      conjunction = builder.createLogicalAnd(mask.conditions[lane], condition);
    }
    result.conditions[lane] = conjunction;
  }
  return result;
}

/// Returns the lanes of `mask` for each of its distinct conditions.
static llvm::MapVector<Value, LaneSet> groupByCondition(const LaneMask &mask) {
  llvm::MapVector<Value, LaneSet> groups;
  for (unsigned lane : getLanes(mask.lanes))
    groups[mask.conditions[lane]] |= LaneSet(1) << lane;
  return groups;
}

/// Returns whether `block` costs less in every lane than a branch around it.
static bool isCheapToSpeculate(Block &block) {
  constexpr uint64_t maxInstructionCount = 2;
  return llvm::all_of(
             block.without_terminator(),
             [](Operation &op) { return isSpeculatableComputation(&op); }) &&
         estimateInstructionCount(block) <= maxInstructionCount;
}

/// Returns whether the lanes should execute `block` in lockstep. They gain if
/// it waits for a load, or has a loop or an atomic, which they may share. And a
/// lane that repeats another must not load what that one has stored.
static bool needsLockstep(Block &block) {
  bool hasLoad = false, hasStore = false, gains = false;
  block.walk([&](Operation *op) {
    hasStore |= isa<memref::StoreOp>(op);
    gains |= isa<LoopLikeOpInterface, memref::AtomicRMWOp>(op);
    if (!isa<memref::LoadOp>(op))
      return;
    hasLoad = true;
    gains |= llvm::any_of(op->getUsers(), [&](Operation *user) {
      return user != block.getTerminator();
    });
  });
  return gains || (hasLoad && hasStore);
}

/// Emits `block` for the lanes of `outerMask` that pass `predicate`. Returns
/// its yielded values there, and `otherwise` elsewhere.
LaneValuesList ThreadWidener::widenMaskedBlock(
    Block &block, ValueRange results, const LaneMask &outerMask,
    const LanePredicate &predicate, const LaneValuesList &otherwise) {
  const auto &[conditions, expected, isPrefix] = predicate;
  LaneMask mask = restrictMask(outerMask, conditions, expected);
  LaneValuesList merged = otherwise;
  auto getOtherwise = [&] { return otherwise; };
  auto merge = [&](const LaneValuesList &list, LaneSet lanes) {
    for (auto [mergedValues, values] : llvm::zip_equal(merged, list))
      for (unsigned lane : getLanes(lanes))
        mergedValues[lane] = values[lane];
  };
  auto emitWithSelects = [&](const LaneMask &blockMask) {
    LaneValuesList list = widenBlock(block, blockMask);
    for (auto [result, values, others] :
         llvm::zip_equal(results, list, otherwise))
      for (LaneSet group : partitionLanes(mask.lanes, getEqualShape(result))) {
        unsigned lane = getFirstLane(group);
        if (others[lane].getDefiningOp<ub::PoisonOp>() ||
            getIntConstant(conditions[lane]))
          continue;
        Value selected = arith::SelectOp::create(
            builder, conditions[lane], expected ? values[lane] : others[lane],
            expected ? others[lane] : values[lane]);
        unpackBundle(selected, {{group}}, values);
      }
    return list;
  };
  if (!mask.lanes)
    return merged;
  if (isCheapToSpeculate(block)) {
    merge(emitWithSelects(outerMask), mask.lanes);
    return merged;
  }

  // Lanes that share a result must be in one branch, which defines it for all.
  llvm::MapVector<Value, LaneSet> groups = groupByCondition(mask);
  bool splitsResult = llvm::any_of(results, [&](Value result) {
    return llvm::any_of(
        partitionLanes(mask.lanes, getEqualShape(result)), [&](LaneSet lanes) {
          return lanes & ~groups[mask.conditions[getFirstLane(lanes)]];
        });
  });
  if (groups.size() == 1 || (!splitsResult && !needsLockstep(block))) {
    // In the order of an unmasked copy, LLVM would merge the last loads of the
    // two, and then move a use of that load up, which delays all later loads.
    for (auto [isActive, lanes] : llvm::reverse(groups)) {
      auto emitGroup = [&] { return widenBlock(block, getFullMask(lanes)); };
      merge(emitBranch(isActive, results, lanes, emitGroup, getOtherwise),
            lanes);
    }
    return merged;
  }

  Value isAnyActive;
  unsigned firstLane = getFirstLane(mask.lanes);
  if (isPrefix && !outerMask.conditions[firstLane]) {
    isAnyActive = mask.conditions[firstLane];
    llvm::replace(mask.conditions, isAnyActive, Value());
  } else if (!groups.contains(nullptr)) {
    for (Value isActive : llvm::make_first_range(groups))
      isAnyActive = isAnyActive
                        ? arith::OrIOp::create(builder, isAnyActive, isActive)
                        : isActive;
  }
  merge(emitBranch(
            isAnyActive, results, mask.lanes,
            [&] { return emitWithSelects(mask); }, getOtherwise),
        mask.lanes);
  return merged;
}

/// Returns whether `condition` holds in lane 0 if it holds in any lane.
bool ThreadWidener::isPrefixCondition(Value condition, unsigned depth) const {
  using llvm::ICmpInst;
  auto isShared = [&](Value value) {
    return partitionLanes(getAllLanes(), getEqualShape(value)).size() == 1;
  };
  if (isShared(condition) || knownGuards.contains(condition))
    return true;
  ScalarOp op = ScalarOp::match(condition);
  if (op.opcode == Opcode::And)
    return depth && isPrefixCondition(op.operands[0], depth - 1) &&
           isPrefixCondition(op.operands[1], depth - 1);
  if (op.opcode != Opcode::ICmp || !isShared(op.operands[1]) ||
      !(ICmpInst::isLT(op.predicate) || ICmpInst::isLE(op.predicate)))
    return false;
  return summary.strides.cannotWrap(op.operands[0],
                                    ICmpInst::isSigned(op.predicate)) &&
         llvm::all_of(coarsenedAxes, [&](Axis axis) {
           LaneRelation relation = getRelation(op.operands[0], axis);
           return relation.groupSize == layout[axis].laneCount &&
                  relation.stride >= 0;
         });
}

LaneValuesList ThreadWidener::widenDivergentIf(scf::IfOp branch,
                                               const LaneMask &mask) {
  LaneValues conditions = getValues(branch.getCondition());
  LaneValuesList results;
  if (Block *elseBlock = branch.elseBlock()) {
    if (isCheapToSpeculate(*elseBlock)) {
      results = widenBlock(*elseBlock, mask);
    } else {
      for (Type type : branch.getResultTypes())
        results.emplace_back(
            laneCount,
            arith::ConstantOp::create(builder, builder.getZeroAttr(type)));
      results = widenMaskedBlock(*elseBlock, branch.getResults(), mask,
                                 {conditions, /*expected=*/false}, results);
    }
  }
  // The first of some lanes need not be the first in both axes.
  bool isPrefix =
      mask.lanes == getAllLanes() && isPrefixCondition(branch.getCondition());
  return widenMaskedBlock(*branch.thenBlock(), branch.getResults(), mask,
                          {conditions, /*expected=*/true, isPrefix}, results);
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

void ThreadWidener::widenIf(scf::IfOp branch, const LaneMask &mask) {
  ValueRange results = branch.getResults();
  auto emitThen = [&] { return widenRegion(branch.getThenRegion(), mask); };
  auto emitElse = [&] { return widenRegion(branch.getElseRegion(), mask); };
  SetVector<Value> conditions;
  for (unsigned lane : getLanes(mask.lanes))
    conditions.insert(getValues(branch.getCondition())[lane]);
  if (conditions.size() == 1)
    return setValues(results, emitBranch(conditions.front(), results,
                                         mask.lanes, emitThen, emitElse));

  // A guard has its work in one region, and most tiles execute that.
  bool expected =
      !branch.elseBlock() || estimateInstructionCount(*branch.thenBlock()) >=
                                 estimateInstructionCount(*branch.elseBlock());
  FailureOr<Value> isFull = failure();
  if (versionsBranches && groupByCondition(mask).size() == 1 &&
      llvm::none_of(conditions, getIntConstant) &&
      !isCheapToSpeculate(*branch.getBody(!expected)))
    isFull = emitTileTest(branch.getCondition(), expected, mask.lanes, AxisX);
  if (failed(isFull))
    return setValues(results, widenDivergentIf(branch, mask));

  auto emitMasked = [&] {
    llvm::SaveAndRestore guard(versionsBranches, false);
    return widenDivergentIf(branch, mask);
  };
  setValues(results, emitBranch(
                         *isFull, results, mask.lanes,
                         [&] { return expected ? emitThen() : emitElse(); },
                         emitMasked));
}

} // namespace mlir::gpusafe::coarsening
