//===- ShuffleDependence.cpp - Shuffles that read inactive lanes ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A shuffle is safe if the solver proves that no active lane uses a value from
// an inactive one. Otherwise it must be a step of a reduction or a scan:
//
//   %b = addi %a, shuffle_down(%a, 16)
//   %c = addi %b, shuffle_down(%b, 8)
//
// Inactive lanes then replace `%a` with the identity. They execute every step,
// because the partial results of active lanes pass through them.

#include "GpuSafe/Analysis/Uniformity/ShuffleReduction.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "PredicationPlan.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;
using gpu::ShuffleMode;

/// Returns whether, in a subgroup of `subgroupSize` lanes, an active lane may
/// use a result of `shuffle` whose source lane is inactive.
static bool mayReadInactiveLane(const PredicationPlanner &planner,
                                Operation *shuffle, unsigned subgroupSize) {
  LaneOpInfo info = planner.getLaneOpInfo(shuffle);
  TwoThreadEncoder encoder(planner.assumedUniformity, subgroupSize,
                           /*inSameSubgroup=*/true);
  LinearSolver &solver = encoder.solver;
  ThreadInstance &reader = encoder.first, &source = encoder.second;
  SolverExpr readerLane = encoder.getLaneId(reader);
  SolverExpr sourceLane = encoder.getLaneId(source);
  SolverExpr laneOperand = encoder.encodeInteger(info.lane.value, reader);
  SmallVector<Formula> conjuncts = {
      encoder.getPathCondition(shuffle, reader),
      encoder.getUseCondition(shuffle->getResult(0), reader)};

  // PTX divides a warp into segments. gpu.shuffle excludes the lanes at or
  // above its width.
  std::optional<int64_t> segmentSize = subgroupSize;
  if (info.segments) {
    // Bits 8 to 12 of the operand `c` are the segment mask.
    std::optional<int64_t> packed =
        encoder.encodeInteger(info.segments.value, reader).getConstant();
    segmentSize =
        packed ? std::optional(32 - (*packed >> 8 & 31)) : std::nullopt;
    std::optional<int64_t> constant = laneOperand.getConstant();
    if (!constant || uint64_t(*constant) >= 32)
      laneOperand = encoder.createFloorMod(laneOperand, 32);
  } else {
    SolverExpr width = encoder.encodeInteger(info.members.value, reader);
    conjuncts.append({solver.createLess(readerLane, width),
                      solver.createLess(sourceLane, width)});
  }
  ShuffleMode mode = getShuffleMode(shuffle, info);
  if (segmentSize && llvm::isPowerOf2_64(*segmentSize)) {
    SolverExpr segmentStart =
        readerLane - encoder.createFloorMod(readerLane, *segmentSize);
    if (mode == ShuffleMode::IDX && info.segments)
      laneOperand =
          segmentStart + encoder.createFloorMod(laneOperand, *segmentSize);
    if (mode != ShuffleMode::XOR)
      conjuncts.append(
          {solver.createLessEqual(segmentStart, sourceLane),
           solver.createLess(sourceLane, segmentStart + *segmentSize)});
  }

  if (mode == ShuffleMode::UP)
    conjuncts.push_back(
        solver.createEqual(sourceLane, readerLane - laneOperand));
  else if (mode == ShuffleMode::DOWN)
    conjuncts.push_back(
        solver.createEqual(sourceLane, readerLane + laneOperand));
  else if (mode == ShuffleMode::IDX && segmentSize)
    conjuncts.push_back(solver.createEqual(sourceLane, laneOperand));
  else if (mode == ShuffleMode::XOR && laneOperand.getConstant())
    conjuncts.push_back(solver.createEqual(
        sourceLane, encoder.createXor(readerLane, *laneOperand.getConstant())));
  // An opaque offset is assumed to be non-negative.
  if (mode != ShuffleMode::IDX)
    conjuncts.push_back(solver.createLessEqual(0, laneOperand));
  conjuncts.push_back(
      planner.getInactiveCondition(encoder, shuffle, source, &reader));
  return solver.maybeSatisfiable(conjuncts);
}

/// Tests each subgroup size with which `shuffle` may run.
static bool mayReadInactiveLane(const PredicationPlanner &planner,
                                Operation *shuffle) {
  if (!isa<gpu::ShuffleOp>(shuffle))
    return mayReadInactiveLane(planner, shuffle, 32);
  if (planner.subgroupSize)
    return mayReadInactiveLane(planner, shuffle, planner.subgroupSize);
  return mayReadInactiveLane(planner, shuffle, 32) ||
         mayReadInactiveLane(planner, shuffle, 64);
}

/// Returns the reduction step that `op` starts, if its operator has an
/// identity.
static std::optional<ShuffleReductionStep>
findStepWithIdentity(const PredicationPlanner &planner, Operation *op) {
  LaneOpInfo info = planner.getLaneOpInfo(op);
  if (info.kind != LaneOpKind::Shuffle || !hasRequiredParticipants(info) ||
      !info.value.value || isa<LLVM::InlineAsmOp>(op) ||
      getShuffleMode(op, info) == ShuffleMode::IDX)
    return std::nullopt;
  std::optional<ShuffleReductionStep> step =
      findShuffleReductionStep(op, info.value.value);
  if (!step || !step->combiner->getIdentity(step->input.getType()))
    return std::nullopt;
  return step;
}

std::optional<Combiner>
repairing::getShuffleCombiner(const PredicationPlanner &planner,
                              Operation *op) {
  std::optional<ShuffleReductionStep> step = findStepWithIdentity(planner, op);
  return step ? step->combiner : std::nullopt;
}

/// Returns the innermost divergent branch or loop around `op`, or null.
static Operation *getInnermostDivergentBranch(const PredicationPlan &plan,
                                              Operation *op) {
  do
    op = op->getParentOp();
  while (op && !plan.divergentBranches.contains(op));
  return op;
}

namespace {
using ShuffleStepMap = DenseMap<Value, ShuffleReductionStep>;

/// A last step and the steps that it depends on, all with the same operator and
/// in the same divergent branch.
class ShuffleChain {
public:
  ShuffleChain(PredicationPlanner &planner, const ShuffleStepMap &stepsByResult,
               const ShuffleReductionStep &lastStep);

  /// Returns whether the offsets are those of a reduction or a scan: distinct
  /// powers of two. A sum of neighbouring lanes is a stencil instead.
  bool hasReductionOffsets() const;
  /// Plans for inactive lanes to start from the identity and execute every
  /// step.
  LogicalResult addToPlan();

  llvm::SetVector<const ShuffleReductionStep *> steps;

private:
  /// Returns the step that defines `value` if it can be in the chain, or null.
  const ShuffleReductionStep *getStep(Value value) const;
  bool isLoopOverOffsets(const ShuffleReductionStep &step,
                         Operation *loop) const;
  bool carriesPartialResult(Value value) const;
  LogicalResult unpredicateWithAncestors(Operation *op, Operation *root);

  PredicationPlanner &planner;
  const ShuffleStepMap &stepsByResult;
  const ShuffleReductionStep &lastStep;
  /// The innermost op that makes lanes inactive.
  Operation *divergentBranch;
  /// The merges and bitcasts that carry partial results from step to step.
  llvm::SetVector<Value> forwardingValues;
  /// The operands through which the initial value of a lane enters the chain.
  SmallVector<OpOperand *> inputs;
};
} // namespace

const ShuffleReductionStep *ShuffleChain::getStep(Value value) const {
  auto entry = stepsByResult.find(value);
  if (entry == stepsByResult.end())
    return nullptr;
  const ShuffleReductionStep &step = entry->second;
  if (step.combiner->kind != lastStep.combiner->kind ||
      getInnermostDivergentBranch(planner.plan, step.shuffle) !=
          divergentBranch)
    return nullptr;
  return &step;
}

/// Returns whether `loop` is a uniform loop that computes the offset of `step`.
bool ShuffleChain::isLoopOverOffsets(const ShuffleReductionStep &step,
                                     Operation *loop) const {
  Value offset = planner.getLaneOpInfo(step.shuffle).lane.value;
  return getEnclosingSCFLoop(step.shuffle) == loop &&
         planner.plan.uniformLoops.contains(loop) &&
         loop->isAncestor(offset.getParentBlock()->getParentOp()) &&
         !planner.assumedUniformity.getState(offset).getConstant();
}

/// Returns whether the result of a step flows into `value` through merges.
bool ShuffleChain::carriesPartialResult(Value value) const {
  constexpr unsigned maxValues = 32;
  Operation *owner = getDefiningOrParentOp(value);
  bool isLoopCarried = isa<scf::ForOp, scf::WhileOp>(owner);
  llvm::SmallSetVector<Value, 8> worklist;
  worklist.insert(value);
  for (size_t i = 0; i < worklist.size() && i < maxValues; ++i) {
    Operation *op = getDefiningOrParentOp(worklist[i]);
    if (const ShuffleReductionStep *step = getStep(worklist[i])) {
      if (!isLoopCarried || isLoopOverOffsets(*step, owner))
        return true;
    } else if (divergentBranch->isProperAncestor(op) &&
               !planner.plan.divergentBranches.contains(op)) {
      for (OpOperand *incoming : getIncomingOperands(worklist[i]))
        worklist.insert(incoming->get());
    }
  }
  return false;
}

ShuffleChain::ShuffleChain(PredicationPlanner &planner,
                           const ShuffleStepMap &stepsByResult,
                           const ShuffleReductionStep &lastStep)
    : planner(planner), stepsByResult(stepsByResult), lastStep(lastStep),
      divergentBranch(
          getInnermostDivergentBranch(planner.plan, lastStep.shuffle)) {
  SmallVector<OpOperand *> worklist;
  auto addStep = [&](const ShuffleReductionStep *step) {
    if (!steps.insert(step))
      return;
    for (Operation *op : step->ops)
      for (OpOperand &operand : op->getOpOperands())
        if (operand.get() == step->input)
          worklist.push_back(&operand);
    worklist.push_back(&getShuffledOperand(step->shuffle));
  };
  addStep(&lastStep);
  while (!worklist.empty()) {
    OpOperand *use = worklist.pop_back_val();
    Value value = use->get();
    if (const ShuffleReductionStep *step = getStep(value)) {
      addStep(step);
    } else if (stripBitcasts(value) != value &&
               use->getOwner()->getBlock() == value.getParentBlock() &&
               value.hasOneUse()) {
      forwardingValues.insert(value);
      worklist.push_back(&value.getDefiningOp()->getOpOperand(0));
    } else if (!carriesPartialResult(value)) {
      inputs.push_back(use);
    } else if (forwardingValues.insert(value)) {
      worklist.append(getIncomingOperands(value));
    }
  }
}

/// Returns whether `value` is a shift, or a product or a quotient with 2.
static bool isShiftOrScaleByTwo(Value value) {
  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.opcode == Opcode::Shift)
    return true;
  if (scalarOp.opcode == Opcode::Add)
    return scalarOp.operands[0] == scalarOp.operands[1];
  Operation *op = value.getDefiningOp();
  return (scalarOp.opcode == Opcode::Mul ||
          isa_and_present<arith::DivSIOp, arith::DivUIOp, LLVM::SDivOp,
                          LLVM::UDivOp>(op)) &&
         llvm::any_of(op->getOperands(), [](Value operand) {
           return getIntConstant(operand) == 2;
         });
}

/// Returns whether each iteration of `loop` only halves or doubles `offset`.
static bool isHalvedOrDoubled(Value offset, Operation *loop) {
  constexpr unsigned maxValues = 32;
  bool isScaled = false;
  llvm::SmallSetVector<Value, 8> worklist;
  worklist.insert(offset);
  for (size_t i = 0; i < worklist.size(); ++i) {
    if (i == maxValues)
      return false;
    Value value = skipPoisonMerges(worklist[i]);
    if (!loop->isAncestor(getDefiningOrParentOp(value)) ||
        getIntConstant(value))
      continue;
    Operation *op = value.getDefiningOp();
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(value);
    if (isShiftOrScaleByTwo(value)) {
      isScaled = true;
    } else if (!incoming.empty()) {
      for (OpOperand *operand : incoming)
        worklist.insert(operand->get());
    } else if (op && op->getNumOperands() == 1) {
      worklist.insert(op->getOperand(0));
    } else if (!op || op->getNumOperands()) {
      return false;
    }
  }
  return isScaled;
}

bool ShuffleChain::hasReductionOffsets() const {
  constexpr InvariantIdMask warpLaneBits = 31;
  uint64_t usedOffsets = 0;
  unsigned loopCount = 0;
  ShuffleMode mode =
      getShuffleMode(lastStep.shuffle, planner.getLaneOpInfo(lastStep.shuffle));
  for (const ShuffleReductionStep *step : steps) {
    LaneOpInfo info = planner.getLaneOpInfo(step->shuffle);
    if (getShuffleMode(step->shuffle, info) != mode)
      return false;
    UniformityLatticeValue offsetState =
        planner.assumedUniformity.getState(info.lane.value);
    uint64_t offset = offsetState.getConstant().value_or(0);
    Operation *loop = getEnclosingSCFLoop(step->shuffle);
    if (isLoopOverOffsets(*step, loop) &&
        includesMask(offsetState.getInvariantMask(), warpLaneBits) &&
        isHalvedOrDoubled(info.lane.value, loop))
      ++loopCount;
    else if (!llvm::isPowerOf2_64(offset) || (usedOffsets & offset))
      return false;
    usedOffsets |= offset;
  }
  if (loopCount == 0)
    return steps.size() > 1;
  return loopCount == 1 &&
         llvm::any_of(forwardingValues, llvm::IsaPred<BlockArgument>);
}

/// Plans for inactive lanes to execute `op` and the ops around it, up to the
/// divergent branch. In a scan, a step is under a test of the lane ID.
LogicalResult ShuffleChain::unpredicateWithAncestors(Operation *op,
                                                     Operation *root) {
  PredicationPlan &plan = planner.plan;
  // The condition of a minimum or a maximum belongs to its step.
  if (isa<scf::IfOp, arith::SelectOp, LLVM::SelectOp>(op) &&
      !getStep(op->getResult(0))) {
    if (failed(planner.speculate(op->getOperand(0), root)))
      return failure();
  }
  plan.unpredicatedOps.insert(op);
  for (Operation *parent = op->getParentOp(); parent != divergentBranch;
       parent = parent->getParentOp()) {
    if (auto ifOp = dyn_cast<scf::IfOp>(parent)) {
      if (failed(planner.speculate(ifOp.getCondition(), root)))
        return failure();
      plan.unpredicatedOps.insert(parent);
    } else if (!plan.uniformLoops.contains(parent)) {
      return failure();
    }
  }
  return success();
}

LogicalResult ShuffleChain::addToPlan() {
  PredicationPlan &plan = planner.plan;
  Operation *root = planner.getRoot(lastStep.shuffle);
  Combiner combiner = *lastStep.combiner;
  SmallVector<Operation *> resultOps;
  for (const ShuffleReductionStep *step : steps) {
    // The identity must not be poison under the flags of any step.
    combiner.fastMath |= step->combiner->fastMath;
    plan.unpredicatedOps.insert_range(step->ops);
    for (OpOperand &operand : step->shuffle->getOpOperands())
      plan.inactiveLaneOperands.erase(&operand);
    Value offset = planner.getLaneOpInfo(step->shuffle).lane.value;
    if (failed(planner.speculate(offset, root)))
      return failure();
    if (!step->ops.empty())
      resultOps.push_back(step->ops.back());
  }
  for (Value value : forwardingValues)
    if (Operation *op = getDefiningOrParentOp(value);
        !isa<scf::ForOp, scf::WhileOp>(op))
      resultOps.push_back(op);
  for (Operation *op : resultOps)
    if (failed(unpredicateWithAncestors(op, root)))
      return failure();
  for (OpOperand *input : inputs) {
    if (isPoisonOrUndef(input->get()))
      continue;
    if (input->get().getType() != lastStep.input.getType())
      return failure();
    plan.inactiveLaneOperands[input] = combiner;
  }
  return success();
}

LogicalResult repairing::planShuffles(PredicationPlanner &planner,
                                      ArrayRef<Operation *> shuffles) {
  ShuffleStepMap stepsByResult;
  DenseMap<Operation *, Value> stepResults;
  for (Operation *shuffle : shuffles) {
    if (auto step = findStepWithIdentity(planner, shuffle)) {
      stepResults[shuffle] = step->result;
      stepsByResult.try_emplace(step->result, *step);
    }
  }

  // The reverse order finds the last step of each chain first.
  DenseSet<Operation *> visited;
  for (Operation *shuffle : llvm::reverse(shuffles)) {
    if (visited.contains(shuffle))
      continue;
    std::optional<ShuffleChain> chain;
    SmallVector<Operation *> members = {shuffle};
    if (Value result = stepResults.lookup(shuffle)) {
      chain.emplace(planner, stepsByResult, stepsByResult.at(result));
      members = llvm::map_to_vector(
          chain->steps,
          [](const ShuffleReductionStep *step) { return step->shuffle; });
    }
    visited.insert_range(members);
    auto *reader = llvm::find_if(members, [&](Operation *member) {
      return mayReadInactiveLane(planner, member);
    });
    if (reader == members.end())
      continue;
    if (chain && chain->hasReductionOffsets()) {
      if (succeeded(chain->addToPlan()))
        continue;
    }
    Operation *branch = getInnermostDivergentBranch(planner.plan, *reader);
    return planner.function.reportFailure(
        *reader,
        "this " + getQuotedName(*reader) +
            " may read an inactive lane, and is not part of a reduction with "
            "an identity",
        branch, "lanes become inactive at this " + getQuotedName(branch));
  }
  return success();
}
