//===- ParticipantDivergence.cpp - Divergence of participants -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decides whether a divergent edge separates threads that must execute a
// collective together. A branch may be divergent in the workgroup and still
// keep each group of participants together:
//
//   %low = arith.cmpi ult, %threadId, %c32
//   scf.if %low {
//     gpu.subgroup_reduce add %x uniform   // No: whole warps take the edge
//     gpu.barrier                          // Yes, with more than 32 threads
//   }
//
// The analysis first computes the threads that can reach the site, from the
// conditions that dominate it. It then compares the edge that each of them
// takes with those of its fellow participants: its scope, the lanes of its
// mask, or the threads that a barrier counts. Each conjunct of the condition is
// tested separately.

#include "ParticipantDivergence.h"
#include "EarlyReconvergence.h"
#include "GpuSafe/Analysis/ControlFlow/CollectiveReachability.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "MaskAnalysis.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
class ParticipantAnalysis {
public:
  ParticipantAnalysis(const DivergenceCandidate &candidate,
                      UniformityAnalysis &analysis)
      : candidate(candidate), analysis(analysis),
        launch(analysis.getAssumptions().launch),
        threadCount(launch.getThreadCount()),
        requiredMask(getRequiredInvariantMask(candidate.site.scope, launch)) {}
  DivergenceResult analyze();

  /// Whether a dominating condition may test that the whole subgroup is
  /// active, in a form that is not recognised. The result is then at most
  /// `Maybe`.
  bool mayHaveSubgroupGuard = false;

private:
  /// Returns whether the threads with the two given IDs take the same edge.
  using SameEdgePredicate = function_ref<bool(unsigned, unsigned)>;

  bool isVoteAfterCandidate(Operation *vote);
  bool mayTestActiveMask(BranchEdge branchEdge, Value condition);
  void restrictToEdge(BranchEdge branchEdge);
  void restrictToValue(const UniformityLatticeValue &state, unsigned width,
                       uint64_t expected);
  void computeReachingThreads();
  DivergenceResult analyzeConjunct(const UniformityLatticeValue &state,
                                   SameEdgePredicate takeSameEdge,
                                   std::optional<ConditionLiteral> literal);
  DivergenceResult analyzeMaskedSite(const UniformityLatticeValue &state,
                                     SameEdgePredicate takeSameEdge,
                                     std::optional<ConditionLiteral> literal);
  bool divergesGroup(InvariantIdMask group,
                     SameEdgePredicate takeSameEdge) const;
  bool divergesMask(ThreadOffsets mask, InvariantIdMask invariantMask,
                    SameEdgePredicate takeSameEdge) const;
  DivergenceResult analyzeLanesOutsideMask(ThreadOffsets mask);
  bool missesBarrierCount(SameEdgePredicate takeSameEdge);
  Block *getDestination(unsigned thread, Block *block);
  DivergenceResult
  analyzeDestinations(const UniformityLatticeValue &conditionState);

  const DivergenceCandidate &candidate;
  UniformityAnalysis &analysis;
  const LaunchConfig &launch;
  unsigned threadCount;
  InvariantIdMask requiredMask;
  /// The threads that may take the candidate's edge and reach the site.
  ThreadSet reachingThreads;
};
} // namespace

/// Removes the threads in which `state`, of `width` bits, is known to differ
/// from `expected` from `reachingThreads`.
void ParticipantAnalysis::restrictToValue(const UniformityLatticeValue &state,
                                          unsigned width, uint64_t expected) {
  if (state.isKnown() && state.getConstant() != expected)
    reachingThreads &= analysis.getAssumptions().tables.getThreadsWithValue(
        state.offsets, width, expected);
}

/// Returns whether the candidate's branch cannot execute between `vote` and the
/// site, which `vote` dominates. Returns false if `vote` is null.
bool ParticipantAnalysis::isVoteAfterCandidate(Operation *vote) {
  if (!vote || candidate.value)
    return false;
  DeviceCallGraph &callGraph = analysis.getCallGraph();
  Operation *branch = candidate.edge.branch;
  if (!branch->getNumSuccessors())
    return branch->isProperAncestor(vote);
  Region *region = branch->getParentRegion();
  Block *voteBlock = region->findAncestorBlockInRegion(*vote->getBlock());
  Cfg &cfg = callGraph.getSyncDependenceAnalysis(*region);
  return voteBlock && cfg.getNode(voteBlock) != noNode &&
         !cfg.getDominators().dominates(cfg.getNode(voteBlock),
                                        cfg.getNode(branch->getBlock()));
}

/// Returns whether `condition`, of `branchEdge`, depends only on an active mask
/// or a match result, but is not a recognised test for a full mask.
/// Unoptimised code keeps the size of a group in a bit field.
bool ParticipantAnalysis::mayTestActiveMask(BranchEdge branchEdge,
                                            Value condition) {
  constexpr unsigned maxValues = 48;
  llvm::SmallSetVector<Value, 16> dependences;
  dependences.insert(condition);
  bool mayTest = false;
  for (size_t i = 0; i < dependences.size() && i < maxValues; ++i) {
    Operation *op = dependences[i].getDefiningOp();
    std::optional<LaneOpInfo> laneOp =
        op ? analysis.getCallGraph().getLaneOpInfo(op) : std::nullopt;
    if (!laneOp)
      continue;
    if (laneOp->kind == LaneOpKind::Match ||
        (laneOp->kind == LaneOpKind::Ballot && !laneOp->value))
      mayTest |= (branchEdge.branch == candidate.edge.branch ||
                  isVoteAfterCandidate(op)) &&
                 !matchUnanimousVote(analysis.getCallGraph(), condition,
                                     launch.subgroupSize);
    else if (laneOp->kind != LaneOpKind::None)
      return false;
    else
      dependences.insert_range(op->getOperands());
  }
  return mayTest;
}

/// Removes the threads that cannot take `branchEdge` from `reachingThreads`. A
/// condition such as `__activemask() == ~0u` proves that the subgroup is
/// converged, which removes all threads.
void ParticipantAnalysis::restrictToEdge(BranchEdge branchEdge) {
  DeviceCallGraph &callGraph = analysis.getCallGraph();
  unsigned subgroupSize = launch.subgroupSize;
  bool isSubgroupConverged = false;
  if (std::optional<ConditionLiteral> edgeLiteral =
          getEdgeLiteral(branchEdge)) {
    for (ConditionLiteral conjunct : getConjuncts(*edgeLiteral)) {
      restrictToValue(analysis.getState(conjunct.value), 1, conjunct.isTrue);
      mayHaveSubgroupGuard |= candidate.site.scope == Scope::Subgroup &&
                              mayTestActiveMask(branchEdge, conjunct.value);
      isSubgroupConverged |=
          isVoteAfterCandidate(
              matchUnanimousVote(callGraph, conjunct.value, subgroupSize)) &&
          conjunct.isTrue == (ScalarOp::match(conjunct.value).predicate ==
                              llvm::CmpInst::ICMP_EQ);
    }
  } else if (Value flag = getSwitchFlag(branchEdge.branch)) {
    restrictToValue(analysis.getSuccessorIndexState(branchEdge.branch),
                    successorIndexWidth, branchEdge.index);
    // Edge 0 is the default case.
    for (uint64_t fullValue : {llvm::maskTrailingOnes<uint64_t>(subgroupSize),
                               uint64_t(subgroupSize)})
      if (Operation *vote =
              matchUnanimousVote(callGraph, flag, fullValue, subgroupSize))
        isSubgroupConverged |=
            branchEdge.index &&
            SwitchCaseMap(branchEdge.branch).lookup(fullValue) ==
                branchEdge.index &&
            (isVoteAfterCandidate(vote) ||
             (branchEdge.branch == candidate.edge.branch && !candidate.value));
  }
  if (isSubgroupConverged && candidate.site.scope == Scope::Subgroup)
    reachingThreads.reset();
}

/// Computes `reachingThreads` from the candidate's edge and the nearest edges
/// that dominate the site.
void ParticipantAnalysis::computeReachingThreads() {
  constexpr unsigned maxSteps = 48;
  assert(threadCount <= maxBlockThreads && "block is too large");
  reachingThreads.set();
  reachingThreads >>= maxBlockThreads - threadCount;
  if (!candidate.value)
    restrictToEdge(candidate.edge);
  DeviceCallGraph &callGraph = analysis.getCallGraph();
  Block *block = candidate.site.getOpInFunction()->getBlock();
  Operation *function = callGraph.getFunctionInfo(block->getParent())->op;
  for (unsigned step = 0; step < maxSteps && reachingThreads.any(); ++step) {
    if (block->isEntryBlock()) {
      Operation *parent = block->getParentOp();
      if (parent == function)
        return;
      restrictToEdge({parent, block->getParent()->getRegionNumber()});
      block = parent->getBlock();
      continue;
    }
    Cfg &cfg = callGraph.getSyncDependenceAnalysis(*block->getParent());
    unsigned node = cfg.getNode(block);
    if (node == noNode) {
      reachingThreads.reset();
      return;
    }
    block = cfg.getBlock(cfg.getDominators().getIDom(node));
    for (BlockOperand &edge : block->back().getBlockOperands())
      if (BranchEdge branchEdge = {edge.getOwner(), edge.getOperandNumber()};
          edge.get() == cfg.getBlock(node) &&
          edgeDominates(cfg, branchEdge, node))
        restrictToEdge(branchEdge);
  }
}

/// Returns whether a reaching thread diverges from another whose ID differs
/// from its own only in the bits `group`.
bool ParticipantAnalysis::divergesGroup(InvariantIdMask group,
                                        SameEdgePredicate takeSameEdge) const {
  unsigned size = (group & workgroupInvariantMask) + 1;
  for (unsigned thread = 0; thread < threadCount; ++thread) {
    if (!reachingThreads[thread])
      continue;
    unsigned first = thread / size * size,
             end = std::min(first + size, threadCount);
    for (unsigned other : llvm::seq(first, end))
      if (!takeSameEdge(thread, other))
        return true;
    thread = end - 1;
  }
  return false;
}

/// Returns the bits of the lane ID that differ among the lanes in the mask
/// `lanes`.
static InvariantIdMask getVaryingLaneBits(uint64_t lanes) {
  InvariantIdMask varyingBits = 0;
  for (unsigned bit = 1; bit < 64; bit *= 2) {
    uint64_t lanesWithBitClear = UINT64_MAX / ((uint64_t(1) << bit) + 1);
    if ((lanes & lanesWithBitClear) && (lanes & ~lanesWithBitClear))
      varyingBits |= bit;
  }
  return varyingBits;
}

/// Returns whether a reaching thread diverges from another lane of its `mask`.
/// `invariantMask` is that of the condition.
bool ParticipantAnalysis::divergesMask(ThreadOffsets mask,
                                       InvariantIdMask invariantMask,
                                       SameEdgePredicate takeSameEdge) const {
  if (!mask.table &&
      includesMask(invariantMask, getVaryingLaneBits(mask.constant)))
    return false;
  unsigned size = launch.subgroupSize;
  uint64_t previousLanes = 0;
  for (unsigned thread : llvm::seq(threadCount)) {
    uint64_t lanes = mask.getValue(thread, size);
    unsigned lane = thread & (size - 1);
    if (lane == 0)
      previousLanes = 0;
    if (!reachingThreads[thread] || !(lanes >> lane & 1) ||
        lanes == previousLanes)
      continue;
    previousLanes = lanes;
    if (includesMask(invariantMask, getVaryingLaneBits(lanes)))
      continue;
    for (; lanes; lanes &= lanes - 1)
      if (unsigned other = thread - lane + llvm::countr_zero(lanes);
          other < threadCount && !takeSameEdge(thread, other))
        return true;
  }
  return false;
}

/// Returns whether a lane reaches the site although it is not in its own
/// `mask`, which PTX leaves undefined.
DivergenceResult
ParticipantAnalysis::analyzeLanesOutsideMask(ThreadOffsets mask) {
  Operation *branch = candidate.edge.branch;
  Block *site = candidate.site.getOpInFunction()->getBlock();
  DivergenceResult result = DivergenceResult::No;
  for (unsigned thread : llvm::seq(threadCount)) {
    if (!reachingThreads[thread] ||
        mask.getValue(thread, 64) >> (thread & (launch.subgroupSize - 1)) & 1)
      continue;
    Block *destination = branch->getNumSuccessors()
                             ? branch->getSuccessor(candidate.edge.index)
                             : site;
    if (destination != site)
      destination = getDestination(thread, destination);
    if (destination == site)
      return DivergenceResult::Yes;
    Cfg &cfg = analysis.getCallGraph().getSyncDependenceAnalysis(
        *destination->getParent());
    unsigned node = cfg.getNode(site);
    if (node != noNode && edgeDominates(cfg, candidate.edge, node) &&
        edgeDominates(cfg, candidate.edge, cfg.getNode(destination)) &&
        cfg.getDominators().dominates(cfg.getNode(destination), node))
      result = DivergenceResult::Maybe;
  }
  return result;
}

/// Returns whether fewer threads than its count arrive at a `CountedUnique`
/// barrier. If exactly that many can reach it, all must take the same edge.
bool ParticipantAnalysis::missesBarrierCount(SameEdgePredicate takeSameEdge) {
  LaneOperand members =
      analysis.getCallGraph().getLaneOpInfo(candidate.site.op)->members;
  std::optional<uint64_t> count =
      members.value ? analysis.getState(members.value).getConstant()
                    : members.literal;
  uint64_t numArriving =
      llvm::alignTo(reachingThreads.count(), launch.subgroupSize);
  if (!count || numArriving != *count)
    return count && numArriving < *count;
  unsigned first = 0;
  while (!reachingThreads[first])
    ++first;
  return llvm::any_of(llvm::seq(threadCount), [&](unsigned thread) {
    return reachingThreads[thread] && !takeSameEdge(first, thread);
  });
}

/// Analyses the condition `state` of a `Masked` site. `literal` is that
/// condition, if it is a Boolean.
DivergenceResult ParticipantAnalysis::analyzeMaskedSite(
    const UniformityLatticeValue &state, SameEdgePredicate takeSameEdge,
    std::optional<ConditionLiteral> literal) {
  Operation *op = candidate.site.op;
  LaneOpInfo laneOp = *analysis.getCallGraph().getLaneOpInfo(op);
  Value members = laneOp.members.value;
  if (candidate.site.calls || !laneOp.members)
    return DivergenceResult::Maybe;
  UniformityLatticeValue membersState =
      members ? analysis.getState(members)
              : UniformityLatticeValue::getKnown({*laneOp.members.literal});
  auto toResult = [](bool diverges) {
    return diverges ? DivergenceResult::Yes : DivergenceResult::No;
  };

  if (laneOp.participation == Participation::Count) {
    if (std::optional<uint64_t> count = membersState.getConstant())
      return toResult(divergesMask(
          {llvm::maskTrailingOnes<uint64_t>(std::min<uint64_t>(*count, 64))},
          state.getInvariantMask(), takeSameEdge));
    // With a run-time count, only the guard `laneId < count` is recognised.
    ScalarOp compare = literal && literal->isTrue
                           ? ScalarOp::match(literal->value)
                           : ScalarOp();
    if (compare.opcode != Opcode::ICmp ||
        !llvm::ICmpInst::isLT(compare.predicate) ||
        stripCasts(compare.operands[1]) != stripCasts(members))
      return DivergenceResult::Maybe;
    UniformityLatticeValue index = analysis.getState(compare.operands[0]);
    bool isLaneId = index.isKnown() &&
                    llvm::all_of(llvm::seq(threadCount), [&](unsigned thread) {
                      return index.offsets.getValue(thread, 32) ==
                             thread % launch.subgroupSize;
                    });
    return isLaneId ? DivergenceResult::No : DivergenceResult::Maybe;
  }

  auto divergesKnownMask = [&](ThreadOffsets mask) {
    return divergesMask(mask, state.getInvariantMask(), takeSameEdge);
  };
  if (membersState.isKnown()) {
    if (divergesKnownMask(membersState.offsets))
      return DivergenceResult::Yes;
    return state.isKnown() ? analyzeLanesOutsideMask(membersState.offsets)
                           : DivergenceResult::No;
  }
  Operation *branch = candidate.edge.branch;
  Operation *siteOp = candidate.site.getOpInFunction();
  if (!branch->getNumSuccessors() ||
      branch->getParentRegion() != siteOp->getParentRegion())
    return DivergenceResult::Maybe;
  return analyzeMaskDivergence(members, siteOp->getBlock(), candidate.edge,
                               literal, analysis, divergesKnownMask);
}

/// Analyses one conjunct of the candidate's condition, whose lattice value is
/// `state`.
DivergenceResult
ParticipantAnalysis::analyzeConjunct(const UniformityLatticeValue &state,
                                     SameEdgePredicate takeSameEdge,
                                     std::optional<ConditionLiteral> literal) {
  if (includesMask(state.getInvariantMask(), requiredMask))
    return DivergenceResult::No;
  if (candidate.site.kind == CollectiveSite::Masked)
    return analyzeMaskedSite(state, takeSameEdge, literal);
  if (candidate.site.kind == CollectiveSite::CountedUnique &&
      missesBarrierCount(takeSameEdge))
    return DivergenceResult::Yes;
  InvariantIdMask group =
      candidate.site.kind == CollectiveSite::CountedUnique
          ? getRequiredInvariantMask(Scope::Subgroup, launch)
          : requiredMask;
  if (includesMask(state.baseInvariantMask, group) &&
      !divergesGroup(group, takeSameEdge))
    return DivergenceResult::No;
  return candidate.site.kind == CollectiveSite::Indirect
             ? DivergenceResult::Maybe
             : DivergenceResult::Yes;
}

/// Returns the block that `thread` reaches from `block` through branches with
/// known conditions. Stops at the site and at cycle entries.
Block *ParticipantAnalysis::getDestination(unsigned thread, Block *block) {
  constexpr unsigned maxSteps = 16;
  Block *site = candidate.site.getOpInFunction()->getBlock();
  SyncDependenceAnalysis &syncDependences =
      analysis.getCallGraph().getSyncDependenceAnalysis(*block->getParent());
  for (unsigned step = 0; step < maxSteps && block->getNumSuccessors();
       ++step) {
    UniformityLatticeValue successorState =
        block->getNumSuccessors() == 1
            ? UniformityLatticeValue::getKnown({0})
            : analysis.getSuccessorIndexState(&block->back());
    if (!successorState.isKnown())
      break;
    block = block->getSuccessor(
        successorState.offsets.getValue(thread, successorIndexWidth));
    if (block == site || block->getParent() != site->getParent() ||
        syncDependences.isCycleEntry(block))
      break;
  }
  return block;
}

/// Repeats the analysis, but treats threads as converged if they reach the same
/// block by different edges, as after jump threading or in `a || b`.
DivergenceResult ParticipantAnalysis::analyzeDestinations(
    const UniformityLatticeValue &conditionState) {
  Block *branch = candidate.edge.branch->getBlock();
  Block *site = candidate.site.getOpInFunction()->getBlock();
  Cfg &cfg =
      analysis.getCallGraph().getSyncDependenceAnalysis(*branch->getParent());
  unsigned node = cfg.getNode(site);
  // A thread may also reach the site from its immediate dominator without
  // executing the branch.
  Block *dominator = nullptr;
  if (node != noNode && node) {
    unsigned parent = cfg.getDominators().getIDom(node),
             branchNode = cfg.getNode(branch);
    if (cfg.getDominators().dominates(parent, branchNode) &&
        !cfg.getDominators().dominates(node, branchNode))
      dominator = cfg.getBlock(parent);
  }
  auto haveSameDestination = [&](unsigned lhs, unsigned rhs) {
    return conditionState.isEqualInThreads(lhs, rhs) ||
           getDestination(lhs, branch) == getDestination(rhs, branch) ||
           (dominator && getDestination(lhs, dominator) == site &&
            getDestination(rhs, dominator) == site);
  };
  return analyzeConjunct(conditionState, haveSameDestination, std::nullopt);
}

DivergenceResult ParticipantAnalysis::analyze() {
  UniformityLatticeValue conditionState =
      getConditionState(candidate, analysis);
  const CollectiveSite &site = candidate.site;
  if (includesMask(conditionState.getInvariantMask(), requiredMask))
    return DivergenceResult::No;
  if (site.kind == CollectiveSite::Active)
    return mayReconvergeEarly(analysis.getCallGraph(), candidate.edge,
                              site.getOpInFunction())
               ? DivergenceResult::Maybe
               : DivergenceResult::No;
  // The adjacent workgroup barrier is checked for the threads within a block.
  // Across blocks, only a dependence on the block ID is reported: values that
  // other blocks wrote before the previous grid barrier are usually uniform.
  if (site.kind == CollectiveSite::GridArrival &&
      (includesMask(conditionState.getInvariantMask(),
                    requiredMask & ~workgroupInvariantMask) ||
       !conditionState.dependsOnBlockId))
    return DivergenceResult::No;
  computeReachingThreads();
  if (reachingThreads.none())
    return DivergenceResult::No;

  auto analyzeCondition = [&](const UniformityLatticeValue &state,
                              std::optional<ConditionLiteral> literal) {
    return analyzeConjunct(
        state,
        [&](unsigned lhs, unsigned rhs) {
          return state.isEqualInThreads(lhs, rhs);
        },
        literal);
  };
  // An operand of inline assembly may or may not affect its predicate.
  if (candidate.value && !site.calls &&
      candidate.value !=
          analysis.getCallGraph().getLaneOpInfo(site.op)->predicate)
    return DivergenceResult::Maybe;
  if (candidate.value && site.calls)
    return analyzeCondition(conditionState, std::nullopt);
  std::optional<ConditionLiteral> edgeLiteral =
      candidate.value ? ConditionLiteral{candidate.value, true}
                      : getEdgeLiteral(candidate.edge);
  DivergenceResult result =
      edgeLiteral ? DivergenceResult::No
                  : analyzeCondition(conditionState, std::nullopt);
  if (edgeLiteral) {
    if (candidate.value)
      restrictToValue(conditionState, 1, 1);
    Block *branchBlock = candidate.edge.branch->getBlock();
    for (ConditionLiteral conjunct : getConjuncts(*edgeLiteral))
      result = std::max(
          result,
          analyzeCondition(analysis.getState(conjunct.value, branchBlock),
                           conjunct));
  }
  if (result == DivergenceResult::No ||
      analysis.getCallGraph().getFunctionInfo(candidate.edge.branch)->hasExit ||
      !conditionState.isKnown() || !candidate.edge.branch->getNumSuccessors())
    return result;
  return analyzeDestinations(conditionState) == DivergenceResult::No
             ? DivergenceResult::No
             : result;
}

DivergenceResult
gpusafe::analyzeParticipantDivergence(const DivergenceCandidate &candidate,
                                      UniformityAnalysis &analysis) {
  ParticipantAnalysis participants(candidate, analysis);
  DivergenceResult result = participants.analyze();
  return participants.mayHaveSubgroupGuard
             ? std::min(result, DivergenceResult::Maybe)
             : result;
}
