//===- Classification.cpp - The severity of a candidate -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Evaluates each candidate in concrete launches, both *optimistically*, where
// opaque values are uniform, and *conservatively*, where they are divergent.
// With an unknown block size, for a barrier under:
//
//   threadId % 2 == 0    optimistically divergent in all launches: Definite
//   threadId < 64        ... only in some launches: BlockSize
//   unknownCall() != 0   only conservatively divergent: OpaqueValue
//   threadId < 1024      never divergent: no finding
//
// Each launch needs a uniformity analysis of its own, so the smallest and the
// largest block, the *extremes*, are evaluated first. They decide most
// candidates.

#include "Classification.h"
#include "EarlyExit.h"
#include "GpuSafe/Support/Debug.h"
#include "ParticipantDivergence.h"

using namespace mlir;
using namespace mlir::gpusafe;

void Classification::print(raw_ostream &os) const {
  constexpr StringLiteral reasonNames[] = {"definite",
                                           "early-exit",
                                           "block-size",
                                           "subgroup-size",
                                           "opaque-value",
                                           "argument",
                                           "mask",
                                           "indirect-call",
                                           "early-reconvergence",
                                           "unaligned-barrier"};
  static_assert(std::size(reasonNames) == UnalignedBarrier + 1);
  os << reasonNames[reason];
  if (source)
    os << ", with its source at " << source.getLoc();
}

UniformityAssumptions CheckContext::getAssumptions(const LaunchConfig &launch,
                                                   bool isOptimistic) {
  unsigned threadCount = launch.getThreadCount();
  return {launch, tables.try_emplace(threadCount, threadCount).first->second,
          acquires, isOptimistic};
}

/// Expands each of `launches` that has no block size to all 1-D blocks of whole
/// subgroups. Returns the launches, extremes first, and the number of extremes.
static std::pair<SmallVector<LaunchConfig>, size_t>
enumerateConcreteLaunches(ArrayRef<LaunchConfig> launches) {
  SmallVector<LaunchConfig> extremes, others;
  for (const LaunchConfig &launch : launches) {
    if (launch.block) {
      extremes.push_back(launch);
      continue;
    }
    unsigned step = std::min(launch.subgroupSize, launch.maxThreads);
    for (unsigned threadCount = step; threadCount < launch.maxThreads + step;
         threadCount += step) {
      bool isExtreme = threadCount == step || threadCount >= launch.maxThreads;
      (isExtreme ? extremes : others)
          .push_back(
              {launch.subgroupSize,
               Dimensions{std::min(threadCount, launch.maxThreads), 1, 1},
               maxBlockThreads, launch.cluster});
    }
  }
  size_t numExtremes = extremes.size();
  extremes.append(others);
  return {extremes, numExtremes};
}

/// Returns the ID of `op` if it is an unaligned workgroup barrier with a
/// constant ID other than the default, 0.
static std::optional<uint64_t> getUnalignedBarrierId(DeviceCallGraph &callGraph,
                                                     Operation *op) {
  std::optional<LaneOpInfo> laneOp = callGraph.getLaneOpInfo(op);
  if (!laneOp || laneOp->kind != LaneOpKind::Barrier ||
      laneOp->variant != Unaligned ||
      laneOp->collective->scope != Scope::Workgroup)
    return std::nullopt;
  std::optional<uint64_t> barrierId = laneOp->value.getConstant();
  return barrierId == 0 ? std::nullopt : barrierId;
}

/// Returns a reason to report divergence between whole warps as unproven.
/// Warp-specialised kernels diverge on purpose: a table in memory may assign
/// each warp its role, and PTX lets warps synchronise at different unaligned
/// barriers with the same ID.
static std::optional<Classification::Reason>
findDowngradeReason(DeviceCallGraph &callGraph, const CollectiveSite &site,
                    const UniformityLatticeValue &conditionState,
                    const LaunchConfig &launch) {
  if (site.scope == Scope::Warpgroup &&
      !includesMask(conditionState.dataInvariantMask,
                    getRequiredInvariantMask(site.scope, launch)))
    return Classification::OpaqueValue;
  std::optional<uint64_t> barrierId = getUnalignedBarrierId(callGraph, site.op);
  if (barrierId &&
      llvm::any_of(llvm::make_first_range(
                       callGraph.getFunctionInfo(site.op)->synchronizationOps),
                   [&](Operation *other) {
                     return getWrapperOrSelf(other)->getBlock() !=
                                getWrapperOrSelf(site.op)->getBlock() &&
                            getUnalignedBarrierId(callGraph, other) ==
                                barrierId;
                   }))
    return Classification::UnalignedBarrier;
  return std::nullopt;
}

namespace {
/// The results so far for one candidate.
struct CandidateState {
  void evaluateOptimistic(UniformityAnalysis &analysis);
  void evaluateConservative(UniformityAnalysis &analysis);
  void refineReason(UniformityAnalysis &symbolicAnalysis,
                    const LaunchConfig &symbolicLaunch,
                    bool isSubgroupSizeKnown);
  /// Returns whether no further launch can change the classification.
  bool isDecided() const {
    return classification && classification->reason != Classification::Definite;
  }

  const DivergenceCandidate &candidate;
  /// The lattice value of the condition in the symbolic launch.
  UniformityLatticeValue conditionState;
  std::optional<Classification> classification = std::nullopt;
  bool isCorrectForSomeLaunch = false;
  /// The source of divergence, if the optimistic result was `Maybe` in some
  /// launch.
  std::optional<Value> inconclusiveSource = std::nullopt;
};
} // namespace

/// Evaluates the candidate in the launch of the optimistic `analysis`.
void CandidateState::evaluateOptimistic(UniformityAnalysis &analysis) {
  DivergenceResult result = analyzeParticipantDivergence(candidate, analysis);
  Value source = getConditionState(candidate, analysis).getDivergenceSource();
  isCorrectForSomeLaunch |= result != DivergenceResult::Yes;
  if (result == DivergenceResult::Maybe)
    inconclusiveSource = source;
  if (result == DivergenceResult::Yes && !classification)
    classification = {isEarlyExit(candidate, analysis)
                          ? Classification::EarlyExit
                          : Classification::Definite,
                      source};
  if (classification && !isDecided() && isCorrectForSomeLaunch)
    classification->reason = Classification::BlockSize;
}

/// Evaluates the candidate in the launch of the conservative `analysis`.
void CandidateState::evaluateConservative(UniformityAnalysis &analysis) {
  assert(!classification && "the candidate is already classified");
  if (inconclusiveSource)
    classification = {candidate.site.kind == CollectiveSite::Masked
                          ? Classification::Mask
                          : Classification::OpaqueValue,
                      *inconclusiveSource};
  else if (mayDivergeParticipants(candidate, analysis))
    classification = {
        Classification::OpaqueValue,
        getConditionState(candidate, analysis).getDivergenceSource()};
}

/// Adjusts the classification for what the concrete launches do not show.
void CandidateState::refineReason(UniformityAnalysis &symbolicAnalysis,
                                  const LaunchConfig &symbolicLaunch,
                                  bool isSubgroupSizeKnown) {
  const CollectiveSite &site = candidate.site;
  if (!classification) {
    // A kernel that reads its y or z index is meant for blocks with several
    // rows.
    if (!conditionState.dependsOnRowIndex ||
        !mayDivergeParticipants(candidate, symbolicAnalysis))
      return;
    classification = {isEarlyExit(candidate, symbolicAnalysis)
                          ? Classification::EarlyExit
                          : Classification::BlockSize,
                      conditionState.getDivergenceSource()};
  } else if (classification->reason == Classification::BlockSize &&
             !isSubgroupSizeKnown &&
             (symbolicLaunch.block || site.scope == Scope::Subgroup)) {
    classification->reason = Classification::SubgroupSize;
  }

  Classification::Reason &reason = classification->reason;
  InvariantIdMask laneIdBits = symbolicLaunch.subgroupSize - 1;
  // An unrecognised butterfly reduction would be uniform in the subgroup.
  if (reason == Classification::Definite &&
      conditionState.mayBeUnmatchedReduction &&
      includesMask(conditionState.getInvariantMask() | laneIdBits,
                   getRequiredInvariantMask(site.scope, symbolicLaunch)))
    reason = Classification::OpaqueValue;
  if ((reason == Classification::Definite ||
       reason == Classification::BlockSize) &&
      includesMask(conditionState.getInvariantMask(), laneIdBits))
    reason = findDowngradeReason(symbolicAnalysis.getCallGraph(), site,
                                 conditionState, symbolicLaunch)
                 .value_or(reason);
}

/// Evaluates the `states` for which `isPending` holds in each of `launches`.
static void
evaluateInLaunches(MutableArrayRef<CandidateState> states,
                   ArrayRef<LaunchConfig> launches, CheckContext &context,
                   bool isOptimistic,
                   function_ref<bool(const CandidateState &)> isPending) {
  for (const LaunchConfig &launch : launches) {
    std::optional<UniformityAnalysis> analysis;
    for (CandidateState &state : states) {
      if (!isPending(state))
        continue;
      if (!analysis)
        analysis.emplace(context.callGraph,
                         context.getAssumptions(launch, isOptimistic));
      if (isOptimistic)
        state.evaluateOptimistic(*analysis);
      else
        state.evaluateConservative(*analysis);
    }
  }
}

std::vector<std::optional<Classification>> gpusafe::classifyCandidates(
    ArrayRef<DivergenceCandidate> candidates, CheckContext &context,
    UniformityAnalysis &symbolicAnalysis, const LaunchConfig &symbolicLaunch,
    ArrayRef<LaunchConfig> launches) {
  if (candidates.empty())
    return {};
  std::vector<CandidateState> states;
  for (const DivergenceCandidate &candidate : candidates) {
    states.push_back(
        {candidate, getConditionState(candidate, symbolicAnalysis)});
    Value source = states.back().conditionState.getDivergenceSource();
    if (candidate.site.kind == CollectiveSite::Active)
      states.back().classification = {Classification::EarlyReconvergence,
                                      source};
    else if (candidate.site.kind == CollectiveSite::Indirect)
      states.back().classification = {Classification::IndirectCall, source};
  }

  auto [concreteLaunches, numExtremes] = enumerateConcreteLaunches(launches);
  auto extremes = ArrayRef(concreteLaunches).take_front(numExtremes);
  auto others = ArrayRef(concreteLaunches).drop_front(numExtremes);
  auto isUndecided = [](const CandidateState &state) {
    return !state.isDecided();
  };
  // Divergence in both extremes implies divergence in the blocks between them,
  // unless the condition reads the block size.
  auto needsAllSizes = [](const CandidateState &state) {
    return state.classification && !state.isDecided() &&
           state.conditionState.dependsOnBlockSize;
  };
  auto isUnclassified = [](const CandidateState &state) {
    return !state.classification;
  };
  evaluateInLaunches(states, extremes, context, /*isOptimistic=*/true,
                     isUndecided);
  evaluateInLaunches(states, others, context, /*isOptimistic=*/true,
                     needsAllSizes);
  evaluateInLaunches(states, extremes, context, /*isOptimistic=*/false,
                     isUnclassified);
  evaluateInLaunches(states, others, context, /*isOptimistic=*/true,
                     isUnclassified);
  evaluateInLaunches(states, others, context, /*isOptimistic=*/false,
                     isUnclassified);

  std::vector<std::optional<Classification>> classifications;
  for (CandidateState &state : states) {
    state.refineReason(symbolicAnalysis, symbolicLaunch,
                       /*isSubgroupSizeKnown=*/launches.size() == 1);
    if (state.classification)
      GPUSAFE_DEBUG("check")
          << state.candidate << ": " << *state.classification;
    else
      GPUSAFE_DEBUG("check")
          << state.candidate << ": convergent in all launches";
    classifications.push_back(state.classification);
  }
  return classifications;
}
