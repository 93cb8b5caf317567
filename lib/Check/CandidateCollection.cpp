//===- CandidateCollection.cpp - The branches that dependences sites
//----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Pairs each site with the divergent edges on which it is transitively
// control-dependent:
//
//   scf.if %divergent {    // a candidate for the barrier
//     scf.if %uniform {    // its direct control dependence
//       gpu.barrier
//     }
//   }
//
// Sites share their ControlDependenceSets, which form a graph. One search of
// that graph finds the nearest divergent edges for all sites.

#include "ParticipantDivergence.h"
#include "SummaryAnalysis.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Bounds the findings of one collective, which keeps the analysis of deeply
/// nested branches linear. A more distant branch is reported once the nearer
/// ones have been fixed.
constexpr unsigned maxCandidates = 16;

static std::array<ControlDependenceSet *, 3>
getSubsets(ControlDependenceSet *set) {
  return {set->left, set->right, set->branchDependences};
}

/// Traverses the sets that `start` leads to breadth-first, until `visit`
/// returns false. `markVisited` returns whether a set is new.
static void
traverseDependences(ControlDependenceSet *start,
                    function_ref<bool(ControlDependenceSet *)> markVisited,
                    function_ref<bool(ControlDependenceSet *)> visit) {
  SmallVector<ControlDependenceSet *, 16> queue;
  if (start && markVisited(start))
    queue.push_back(start);
  for (size_t i = 0; i < queue.size() && visit(queue[i]); ++i)
    for (ControlDependenceSet *subset : getSubsets(queue[i]))
      if (subset && markVisited(subset))
        queue.push_back(subset);
}

/// Returns, for each of `sets`, the indices of the nearest `divergentSets` that
/// it leads to, up to `maxCandidates`.
static std::vector<SmallVector<unsigned, 0>>
findNearestDivergentEdges(ArrayRef<ControlDependenceSet *> sets,
                          ArrayRef<unsigned> divergentSets) {
  SmallVector<Digraph::Edge> edges;
  for (ControlDependenceSet *set : sets)
    for (ControlDependenceSet *subset : getSubsets(set))
      if (subset)
        edges.emplace_back(subset->collectedIndex, set->collectedIndex);
  Digraph users(sets.size(), edges);
  std::vector<SmallVector<unsigned, 0>> nearestEdges(sets.size());
  // A multi-source breadth-first search visits the nearest first.
  SmallVector<Digraph::Edge> queue;
  auto enqueue = [&](unsigned set, unsigned divergentSet) {
    SmallVector<unsigned, 0> &list = nearestEdges[set];
    if (list.size() < maxCandidates &&
        !llvm::is_contained(list, divergentSet)) {
      list.push_back(divergentSet);
      queue.emplace_back(set, divergentSet);
    }
  };
  for (unsigned divergentSet : divergentSets)
    enqueue(divergentSet, divergentSet);
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds entries.
  for (size_t i = 0; i < queue.size(); ++i)
    for (unsigned user : users.getSuccessors(queue[i].first))
      enqueue(user, queue[i].second);
  return nearestEdges;
}

/// Adds the candidates and parameter requirements for the sites of `scope`.
void SummaryAnalysis::addBranchCandidates(FunctionScan &scan, Scope scope) {
  InvariantIdMask requiredMask = getRequiredInvariantMask(scope, launch);
  SmallVector<unsigned> divergentSets;
  bool hasParameters = false;
  for (auto [index, state] : llvm::enumerate(scan.edgeStates)) {
    if (!includesMask(state.getInvariantMask(), requiredMask))
      divergentSets.push_back(index);
    hasParameters |= state.parameterMask != 0;
  }
  if (divergentSets.empty() && !hasParameters)
    return;
  auto nearestEdges = findNearestDivergentEdges(scan.sets, divergentSets);
  std::array<BitVector, CollectiveSite::Indirect + 1> visitedByKind;
  for (auto [site, dependences] : llvm::zip(scan.sites, scan.siteDependences)) {
    if (site.scope != scope || !dependences)
      continue;
    if (hasParameters && site.kind != CollectiveSite::Active &&
        site.kind != CollectiveSite::GridArrival) {
      BitVector &visited = visitedByKind[site.kind];
      visited.resize(scan.sets.size());
      auto markVisited = [&](ControlDependenceSet *set) {
        if (visited[set->collectedIndex])
          return false;
        visited.set(set->collectedIndex);
        return true;
      };
      traverseDependences(
          dependences, markVisited, [&](ControlDependenceSet *set) {
            addParameterRequirements(scan.edgeStates[set->collectedIndex],
                                     {site, set->edge}, scan.summary);
            return true;
          });
    }

    // Several heap nodes may hold the same edge, which is analysed only once.
    llvm::SmallDenseSet<std::pair<Operation *, unsigned>> visitedEdges;
    llvm::SmallPtrSet<Operation *, 4> reportedBranches;
    auto addCandidate = [&](ControlDependenceSet *set) {
      if (includesMask(scan.edgeStates[set->collectedIndex].getInvariantMask(),
                       requiredMask) ||
          reportedBranches.contains(set->edge.branch))
        return;
      if (!visitedEdges.insert({set->edge.branch, set->edge.index}).second)
        return;
      DivergenceCandidate candidate = {site, set->edge};
      if (!mayDivergeParticipants(candidate, analysis))
        return;
      scan.summary.candidates.push_back(candidate);
      reportedBranches.insert(set->edge.branch);
    };
    ArrayRef<unsigned> nearest = nearestEdges[dependences->collectedIndex];
    for (unsigned index : nearest)
      addCandidate(scan.sets[index]);
    // The limit must not hide a finding, so search on until the first one.
    if (nearest.size() == maxCandidates && reportedBranches.empty() &&
        site.kind != CollectiveSite::Active) {
      DenseSet<ControlDependenceSet *> visited;
      traverseDependences(
          dependences,
          [&](ControlDependenceSet *set) { return visited.insert(set).second; },
          [&](ControlDependenceSet *set) {
            addCandidate(set);
            return reportedBranches.empty();
          });
    }
  }
}

void SummaryAnalysis::addControlDependences(const FunctionInfo &function,
                                            FunctionScan &scan) {
  SmallVector<Block *, 16> blocks;
  for (const CollectiveSite &site : scan.sites)
    if (site.kind != CollectiveSite::Active)
      blocks.push_back(site.getOpInFunction()->getBlock());
  ControlDependenceAnalysis controlDependence(callGraph, function,
                                              scan.exitBlocks, blocks);
  unsigned scopeMask = 0;
  Block *previousBlock = nullptr;
  for (const CollectiveSite &site : scan.sites) {
    Block *block = site.getOpInFunction()->getBlock();
    ControlDependenceSet *dependences =
        block == previousBlock ? scan.siteDependences.back()
                               : controlDependence.getDependences(block);
    previousBlock = block;
    scan.siteDependences.push_back(dependences);
    hasSubgroupSites |= site.scope == Scope::Subgroup ||
                        site.kind == CollectiveSite::CountedUnique;
    scopeMask |= unsigned(dependences != nullptr)
                 << llvm::to_underlying(site.scope);
  }
  scan.sets = controlDependence.collectTransitive(scan.siteDependences);
  scan.edgeStates.reserve(scan.sets.size());
  for (ControlDependenceSet *set : scan.sets)
    scan.edgeStates.push_back(
        set->edge.branch ? analysis.getSuccessorIndexState(set->edge.branch)
                         : UniformityLatticeValue());
  for (; scopeMask; scopeMask &= scopeMask - 1)
    addBranchCandidates(scan, Scope(llvm::countr_zero(scopeMask)));
}
