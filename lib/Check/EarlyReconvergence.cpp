//===- EarlyReconvergence.cpp - Unspecified reconvergence -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The execution model guarantees reconvergence only at a post-dominator. Where
// paths join earlier, it is unspecified which threads execute an `active`
// collective together:
//
//     cf.cond_br %divergent, ^site, ^second
//   ^second:
//     cf.cond_br %c, ^site, ^end    // bypasses ^site
//   ^site:
//     gpu.subgroup_reduce add %x    // threads from both edges, or from each
//     cf.br ^end                    // separately

#include "EarlyReconvergence.h"
#include "GpuSafe/Models/Branches.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::edgeDominates(Cfg &cfg, BranchEdge edge, unsigned node) {
  const DominatorTree &tree = cfg.getDominators();
  unsigned target = cfg.getNode(edge.branch->getSuccessor(edge.index));
  return tree.dominates(target, node) &&
         llvm::count_if(cfg.getPredecessors(target), [&](unsigned predecessor) {
           return !tree.dominates(target, predecessor);
         }) == 1;
}

namespace {
/// The destinations of the paths from one block.
struct PathSummary {
  bool reachesSite = false;
  /// Whether a path avoids the site and continues to the next iteration or to a
  /// shared return block.
  bool bypassesSite = false;
};
} // namespace

/// Follows all paths from `start`, a successor of `branch` or an exit of its
/// cycle, up to `site`.
static PathSummary summarizePaths(Cfg &cfg, unsigned start, unsigned branch,
                                  unsigned site) {
  constexpr unsigned maxBlocks = 1024;
  PathSummary paths;
  llvm::SmallSetVector<unsigned, 16> visited;
  visited.insert(start);
  for (size_t i = 0; i < visited.size(); ++i) {
    unsigned node = visited[i];
    const Cfg::Cycle *cycle = cfg.getCycle(node);
    if (i == maxBlocks)
      return {true, true};
    if (node == site)
      paths.reachesSite = true;
    else if (cycle && cycle->header == node && cfg.contains(cycle, branch))
      paths.bypassesSite = true;
    else if (cfg.getSuccessors(node).empty())
      paths.bypassesSite |= cfg.getPredecessors(node).size() > 1 &&
                            !isUnreachable(cfg.getTerminator(node));
    else
      visited.insert_range(cfg.getSuccessors(node));
  }
  return paths;
}

bool gpusafe::mayReconvergeEarly(DeviceCallGraph &callGraph, BranchEdge edge,
                                 Operation *op) {
  Region *region = edge.branch->getParentRegion();
  Operation *ancestor = region->findAncestorOpInRegion(*op);
  if (!edge.branch->getNumSuccessors() || !ancestor)
    return false;
  Cfg &cfg = callGraph.getSyncDependenceAnalysis(*region);
  unsigned branch = cfg.getNode(edge.branch->getBlock()),
           site = cfg.getNode(ancestor->getBlock());
  if (cfg.getDominators().dominates(site, branch))
    return false;

  // Threads may exit a cycle in different iterations and still execute the site
  // together.
  if (const Cfg::Cycle *exitedCycle =
          cfg.getOutermostExitedCycle(branch, site)) {
    unsigned target = cfg.getNode(edge.branch->getSuccessor(edge.index));
    bool staysInCycle = llvm::any_of(
        cfg.getPredecessors(exitedCycle->header), [&](unsigned latch) {
          return cfg.contains(exitedCycle, latch) &&
                 (target == exitedCycle->header ||
                  edgeDominates(cfg, edge, latch));
        });
    return !staysInCycle &&
           llvm::any_of(cfg.getRepresentativeExitEdges(exitedCycle),
                        [&](Cfg::Edge exit) {
                          return summarizePaths(cfg, exit.second, branch, site)
                              .bypassesSite;
                        });
  }
  unsigned numReachingSuccessors = 0;
  bool canBypassSite = false;
  for (unsigned successor : cfg.getSuccessors(branch)) {
    PathSummary paths = summarizePaths(cfg, successor, branch, site);
    numReachingSuccessors += paths.reachesSite;
    canBypassSite |= paths.bypassesSite;
  }
  return numReachingSuccessors > 1 && canBypassSite;
}
