//===- MaskAnalysis.cpp - Masks that derive from votes --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The lanes in the result of a ballot were converged at the ballot. So only a
// branch between the ballot and the use of its mask can separate them, and only
// if the ballot's operand does not imply the branch's condition:
//
//     %mask = nvvm.vote.sync ballot %all, %p
//     cf.cond_br %p, ^then, ^end   // convergent; divergent for another %q
//   ^then:
//     nvvm.bar.warp.sync %mask
//
// The analysis searches backwards from the use, through bitwise ops and block
// arguments, to the votes that define the mask.

#include "MaskAnalysis.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct MaskAnalysis {
  /// A point in the CFG: in a block, or on an edge that leaves it.
  struct ProgramPoint {
    Block *block;
    BlockOperand *edge = nullptr;
  };

  DivergenceResult analyzeMask(Value mask, ProgramPoint use);
  DivergenceResult analyzeEarlierMask(Value mask);
  DivergenceResult analyzeVote(Value mask, const LaneOpInfo &vote,
                               bool isInverted);
  std::optional<DivergenceResult> analyzeKnownOrBitwiseMask(
      Value mask, function_ref<DivergenceResult(Value)> analyzeOperand);
  std::optional<DivergenceResult> analyzeLaneBitTest(Value mask,
                                                     bool isInverted);
  std::optional<LaneOpInfo> getVote(Value mask);
  DivergenceResult getWorstResult(BlockOperand &edge);
  bool isEdgeBetween(Block *definition, ProgramPoint use);
  bool entersReconvergedLoop(BlockOperand &edge);

  BranchEdge branchEdge;
  std::optional<ConditionLiteral> literal;
  UniformityAnalysis &analysis;
  function_ref<bool(ThreadOffsets)> divergesKnownMask;
  Cfg &cfg;
  /// The edges that the search has followed backwards since it passed
  /// `branchEdge`, for phi translation.
  SmallVector<BlockOperand *> edges = {};
  llvm::SmallDenseSet<Value> visitedArguments = {};
  /// The remaining number of values to visit, which also bounds the recursion.
  unsigned budget = 64;
};
} // namespace

/// Returns whether a thread can take `branchEdge` between the last execution of
/// `definition` and `use`.
bool MaskAnalysis::isEdgeBetween(Block *definition, ProgramPoint use) {
  constexpr unsigned maxBlocks = 1024;
  BlockOperand *expectedEdge =
      &branchEdge.branch->getBlockOperands()[branchEdge.index];
  llvm::SmallSetVector<Block *, 16> visited;
  visited.insert(use.block);
  for (size_t i = 0; i < visited.size() && i < maxBlocks; ++i) {
    if (visited[i] == definition)
      continue;
    if (visited[i] == expectedEdge->get())
      return true;
    visited.insert_range(visited[i]->getPredecessors());
  }
  return use.edge == expectedEdge || visited.size() >= maxBlocks;
}

/// Returns whether `edge` enters a loop that contains `branchEdge`, and all
/// threads reconverge after that loop before any enters it again. An edge from
/// an unreachable block counts too.
bool MaskAnalysis::entersReconvergedLoop(BlockOperand &edge) {
  unsigned header = cfg.getNode(edge.get()),
           from = cfg.getNode(edge.getOwner()->getBlock());
  const Cfg::Cycle *cycle = cfg.getCycle(header);
  if (from == noNode)
    return true;
  if (!cycle || cycle->header != header || cycle->isIrreducible ||
      cfg.contains(cycle, from) ||
      !cfg.contains(cycle, cfg.getNode(branchEdge.branch->getBlock())))
    return false;
  auto getJoin = [&](Cfg::Edge exit) {
    unsigned node = exit.second;
    while (cfg.getPredecessors(node).size() == 1 &&
           cfg.getSuccessors(node).size() == 1)
      node = cfg.getSuccessors(node).front();
    return node;
  };
  return !cycle->parent || llvm::all_equal(llvm::map_to_vector(
                               cfg.getRepresentativeExitEdges(cycle), getJoin));
}

/// Returns the ballot or match that defines `mask`, if any.
std::optional<LaneOpInfo> MaskAnalysis::getVote(Value mask) {
  Operation *op = mask.getDefiningOp();
  std::optional<LaneOpInfo> laneOp =
      op ? analysis.getCallGraph().getLaneOpInfo(op) : std::nullopt;
  return laneOp && (laneOp->kind == LaneOpKind::Ballot ||
                    laneOp->kind == LaneOpKind::Match)
             ? laneOp
             : std::nullopt;
}

/// Returns the worst result for a mask that a block argument takes along
/// `edge`. A branch on a vote may choose a constant mask only if the lanes
/// agree, as `binary_partition` does, and the analysis does not relate the two.
DivergenceResult MaskAnalysis::getWorstResult(BlockOperand &edge) {
  constexpr unsigned maxValues = 8;
  Operation *branch = edge.getOwner();
  if (Block *predecessor = branch->getBlock()->getSinglePredecessor();
      predecessor && branch->getNumSuccessors() == 1)
    branch = predecessor->getTerminator();
  Value condition = getBranchCondition(branch);
  if (!condition || branch == branchEdge.branch)
    return DivergenceResult::Yes;
  SmallVector<Value> dependences = {condition};
  for (size_t i = 0; i < dependences.size() && i < maxValues; ++i) {
    if (getVote(stripBitcasts(dependences[i])))
      return DivergenceResult::Maybe;
    llvm::append_range(dependences, ScalarOp::match(dependences[i]).operands);
  }
  return DivergenceResult::Yes;
}

/// Analyses a condition that depends on `mask` itself, such as `mask >> lane &
/// 1`. Returns std::nullopt for any other condition.
std::optional<DivergenceResult>
MaskAnalysis::analyzeLaneBitTest(Value mask, bool isInverted) {
  constexpr unsigned maxValues = 16;
  llvm::SmallSetVector<Value, maxValues> dependences;
  dependences.insert(literal->value);
  for (size_t i = 0; i < dependences.size() && i < maxValues; ++i)
    for (Value operand : ScalarOp::match(dependences[i]).operands)
      dependences.insert(stripBitcasts(operand));
  if (!dependences.contains(mask))
    return std::nullopt;

  // The condition must hold in each lane whose own bit is set, whatever the
  // other bits are.
  auto isLaneIdOrBit = [&](Value value, bool asBit) {
    UniformityLatticeValue state = analysis.getState(value);
    const UniformityAssumptions &assumptions = analysis.getAssumptions();
    return state.isKnown() &&
           llvm::all_of(
               llvm::seq(assumptions.tables.getThreadCount()),
               [&](unsigned thread) {
                 uint64_t lane = thread % assumptions.launch.subgroupSize;
                 return state.offsets.getValue(
                            thread, getTrackedBitWidth(value.getType())) ==
                        (asBit ? uint64_t(1) << lane : lane);
               });
  };
  ScalarOp condition = ScalarOp::match(literal->value);
  bool requiresSetBit =
      literal->isTrue == (condition.predicate != llvm::CmpInst::ICMP_EQ);
  if (condition.opcode == Opcode::ICmp &&
      llvm::CmpInst::isEquality(condition.predicate) &&
      getIntConstant(condition.operands[1]) == 0)
    condition = ScalarOp::match(condition.operands[0]);
  else if (condition.opcode != Opcode::CastUnsigned)
    return DivergenceResult::Maybe;
  bool testsLaneBit = false;
  if (condition.opcode == Opcode::CastUnsigned ||
      (condition.opcode == Opcode::And &&
       getIntConstant(condition.operands[1]) == 1)) {
    ScalarOp shift = ScalarOp::match(condition.operands[0]);
    testsLaneBit = shift.opcode == Opcode::Shift &&
                   shift.shiftKind != ShiftKind::Left &&
                   stripBitcasts(shift.operands[0]) == mask &&
                   isLaneIdOrBit(shift.operands[1], /*asBit=*/false);
  } else if (condition.opcode == Opcode::And) {
    for (unsigned side : {0, 1})
      testsLaneBit |=
          stripBitcasts(condition.operands[side]) == mask &&
          isLaneIdOrBit(condition.operands[1 - side], /*asBit=*/true);
  }
  return testsLaneBit && edges.empty() && requiresSetBit != isInverted
             ? DivergenceResult::No
             : DivergenceResult::Maybe;
}

/// Analyses `mask`, the result of a `vote` before `branchEdge`, or its
/// complement if `isInverted`.
DivergenceResult MaskAnalysis::analyzeVote(Value mask, const LaneOpInfo &vote,
                                           bool isInverted) {
  Value voteOperand = vote.value.value;
  if (!voteOperand)
    return vote.kind == LaneOpKind::Ballot && !vote.members && !isInverted
               ? DivergenceResult::Yes
               : DivergenceResult::Maybe;
  if (!literal)
    return DivergenceResult::Maybe;
  if (vote.kind == LaneOpKind::Match) {
    // All lanes of a match have the same key, and so compare it with a
    // warp-uniform value alike.
    constexpr InvariantIdMask warpLaneIdBits = 31;
    ScalarOp condition = ScalarOp::match(literal->value);
    bool testsKey =
        condition.opcode == Opcode::ICmp && edges.empty() && !isInverted &&
        condition.operands[0] == voteOperand &&
        includesMask(
            analysis.getState(condition.operands[1]).getInvariantMask(),
            warpLaneIdBits);
    return testsKey ? DivergenceResult::No : DivergenceResult::Maybe;
  }
  if (std::optional<DivergenceResult> result =
          analyzeLaneBitTest(mask, isInverted))
    return *result;
  Implication implication =
      checkImplication({voteOperand, !isInverted}, *literal, edges, cfg);
  UniformityLatticeValue voteState = analysis.getState(voteOperand);
  UniformityLatticeValue conditionState = analysis.getState(literal->value);
  if (implication != Implication::Yes && voteState.isKnown() &&
      conditionState.isKnown()) {
    const ThreadTable *table = voteState.offsets.table
                                   ? voteState.offsets.table
                                   : conditionState.offsets.table;
    bool holds = llvm::all_of(
        llvm::seq<unsigned>(table ? table->values.size() : 1),
        [&](unsigned thread) {
          return bool(voteState.offsets.getValue(
                     thread, getTrackedBitWidth(voteOperand.getType()))) ==
                     isInverted ||
                 bool(conditionState.offsets.getValue(thread, 1)) ==
                     literal->isTrue;
        });
    implication = holds ? Implication::Yes : Implication::No;
  }
  return implication == Implication::Yes  ? DivergenceResult::No
         : implication == Implication::No ? DivergenceResult::Yes
                                          : DivergenceResult::Maybe;
}

/// Analyses a `mask` that is known in each thread, or is a bitwise op or
/// select, whose operands `analyzeOperand` analyses. Returns std::nullopt for
/// any other mask.
std::optional<DivergenceResult> MaskAnalysis::analyzeKnownOrBitwiseMask(
    Value mask, function_ref<DivergenceResult(Value)> analyzeOperand) {
  if (UniformityLatticeValue state = analysis.getState(mask); state.isKnown())
    return divergesKnownMask(state.offsets) ? DivergenceResult::Yes
                                            : DivergenceResult::No;
  if (budget == 0)
    return DivergenceResult::Maybe;
  --budget;
  ScalarOp scalar = ScalarOp::match(mask);
  if (scalar.opcode != Opcode::And && scalar.opcode != Opcode::Or &&
      scalar.opcode != Opcode::Xor && scalar.opcode != Opcode::Select)
    return std::nullopt;
  DivergenceResult lhs = analyzeOperand(scalar.operands.end()[-2]);
  DivergenceResult rhs = analyzeOperand(scalar.operands.back());
  // The op may clear the lanes that diverge, so the result is never `Yes`.
  return std::min(scalar.opcode == Opcode::And ? std::min(lhs, rhs)
                                               : std::max(lhs, rhs),
                  DivergenceResult::Maybe);
}

/// Returns x if `mask` is `~x`, or null.
static Value getComplementOperand(Value mask) {
  ScalarOp scalar = ScalarOp::match(mask);
  bool isNot = scalar.opcode == Opcode::Xor &&
               getIntConstant(scalar.operands[1]).value_or(APInt()).isAllOnes();
  return isNot ? stripBitcasts(scalar.operands[0]) : nullptr;
}

/// Analyses a `mask` that is defined before `branchEdge` is taken.
DivergenceResult MaskAnalysis::analyzeEarlierMask(Value mask) {
  mask = stripBitcasts(mask);
  Value inverted = getComplementOperand(mask);
  if (std::optional<LaneOpInfo> vote = getVote(inverted ? inverted : mask))
    return analyzeVote(inverted ? inverted : mask, *vote, inverted != nullptr);
  if (auto result = analyzeKnownOrBitwiseMask(
          mask, [&](Value operand) { return analyzeEarlierMask(operand); }))
    return *result;
  auto argument = dyn_cast<BlockArgument>(mask);
  if (!argument || argument.getOwner()->isEntryBlock())
    return DivergenceResult::Maybe;
  DivergenceResult result = DivergenceResult::No;
  for (BlockOperand &edge : argument.getOwner()->getUses()) {
    Value incoming = getIncomingValue(argument, edge);
    edges.push_back(&edge);
    DivergenceResult incomingResult =
        incoming ? analyzeEarlierMask(incoming) : DivergenceResult::Maybe;
    result = std::max(result, std::min(incomingResult, getWorstResult(edge)));
    edges.pop_back();
  }
  return result;
}

/// Analyses a `mask` that may be defined before or after `branchEdge` on a path
/// to `use`.
DivergenceResult MaskAnalysis::analyzeMask(Value mask, ProgramPoint use) {
  mask = stripBitcasts(mask);
  Value inverted = getComplementOperand(mask);
  Value source = inverted ? inverted : mask;
  if (std::optional<LaneOpInfo> vote = getVote(source)) {
    if (isEdgeBetween(getWrapperOrSelf(source.getDefiningOp())->getBlock(),
                      use))
      return analyzeVote(source, *vote, inverted != nullptr);
    // The lanes of the complement were converged at the vote only if it had a
    // full mask.
    Value members = vote->members.value;
    bool hasFullMask =
        members ? analysis.getState(members).getConstant() == UINT32_MAX
                : vote->members.literal == UINT32_MAX;
    return !inverted || hasFullMask ? DivergenceResult::No
                                    : DivergenceResult::Maybe;
  }
  if (auto result = analyzeKnownOrBitwiseMask(
          mask, [&](Value operand) { return analyzeMask(operand, use); }))
    return *result;
  auto argument = dyn_cast<BlockArgument>(mask);
  if (!argument || argument.getOwner()->isEntryBlock() ||
      cfg.getNode(argument.getOwner()) == noNode)
    return DivergenceResult::Maybe;
  DivergenceResult result = isEdgeBetween(argument.getOwner(), use)
                                ? analyzeEarlierMask(mask)
                                : DivergenceResult::No;
  if (!visitedArguments.insert(mask).second)
    return result;
  for (BlockOperand &edge : argument.getOwner()->getUses()) {
    Value incoming = getIncomingValue(argument, edge);
    if (entersReconvergedLoop(edge))
      continue;
    DivergenceResult incomingResult =
        incoming ? analyzeMask(incoming, {edge.getOwner()->getBlock(), &edge})
                 : DivergenceResult::Maybe;
    result = std::max(result, std::min(incomingResult, getWorstResult(edge)));
  }
  return result;
}

DivergenceResult gpusafe::analyzeMaskDivergence(
    Value mask, Block *use, BranchEdge branchEdge,
    std::optional<ConditionLiteral> literal, UniformityAnalysis &analysis,
    function_ref<bool(ThreadOffsets)> divergesKnownMask) {
  Cfg &cfg =
      analysis.getCallGraph().getSyncDependenceAnalysis(*use->getParent());
  return MaskAnalysis{branchEdge, literal, analysis, divergesKnownMask, cfg}
      .analyzeMask(mask, {use});
}
