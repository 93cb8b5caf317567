//===- SyncDependence.h - Sync dependence analysis ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the branches on which a join or a cycle exit is sync dependent: those
// that, if divergent, make threads arrive there by different edges or in
// different iterations.
//
//     cf.cond_br %p, ^inner, ^join(%a : i32)          entry
//   ^inner:                                           /   |
//     cf.cond_br %q, ^exit, ^join(%b : i32)       inner   |
//   ^exit:                                        /   \   |
//     return                                   exit    join
//   ^join(%result: i32):
//
// Here %result is sync dependent on the first branch, which has disjoint paths
// to both edges into ^join. It does not depend on the second: a thread that
// only exits does not delay the others. docs/uniformity.md has the algorithm.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_SYNCDEPENDENCE_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_SYNCDEPENDENCE_H

#include "GpuSafe/Analysis/ControlFlow/Cfg.h"

#include "llvm/Support/Allocator.h"

namespace mlir::gpusafe {

/// Answers sync dependence queries on one region's CFG, and caches the results.
/// It does not know which branches are divergent. It ignores unreachable
/// blocks.
class SyncDependenceAnalysis : public Cfg {
public:
  /// A list of terminators that lives as long as the analysis. Equal queries
  /// return the same storage, so its address identifies it.
  using Branches = ArrayRef<Operation *>;
  /// The source node of an edge, and a label. Edges with equal labels are
  /// indistinguishable, for example because they pass the same value. Labels
  /// are numbered in order of first appearance.
  using LabeledEdge = std::pair<unsigned, unsigned>;

  using Cfg::Cfg;

  /// Returns the branches that select the edge by which threads enter `block`.
  Branches getSyncDependences(Block *block);
  /// Returns the branches that select the label of the edge by which threads
  /// enter `node`. `labeledEdges` is in the order of the block's uses.
  Branches getSyncDependences(unsigned node,
                              ArrayRef<LabeledEdge> labeledEdges);
  /// Returns the branches that select the iteration in which threads that reach
  /// `to` last executed `from`. The result has a list for each cycle that
  /// contains `from` but not `to`, innermost first.
  SmallVector<Branches, 1> getTemporalDivergenceBranches(Block *from,
                                                         Block *to);
  /// Returns the blocks without successors, except those that end in an
  /// `unreachable` op.
  ArrayRef<Block *> getReturnBlocks();
  /// Returns the branches that select among the blocks of `getReturnBlocks`.
  Branches getReturnSyncDependences();

  /// Returns whether `block` is a cycle's header or an entry of an irreducible
  /// cycle.
  bool isCycleEntry(Block *block) const;

private:
  using BranchList = SmallVectorImpl<Operation *>;
  /// Appends the predecessors of a node in the subgraph that a query searches.
  using PredecessorFn =
      function_ref<void(unsigned, SmallVectorImpl<unsigned> &)>;

  void findBranchesWithDisjointPaths(ArrayRef<LabeledEdge> labeledEdges,
                                     PredecessorFn appendPredecessors,
                                     BranchList &branches);
  void findJoinBranches(unsigned join, ArrayRef<LabeledEdge> labeledEdges,
                        BranchList &branches);
  void findCycleExitBranches(const Cycle *cycle, unsigned terminalExit,
                             BranchList &branches);
  void appendPredecessorsSkippingLoops(unsigned node, unsigned start,
                                       SmallVectorImpl<unsigned> &predecessors);
  void countSubtreeExits();
  bool isOnlyExitOfIDomSubtree(unsigned node);
  /// Returns the outermost irreducible cycle that has `node` as an entry, or
  /// null.
  const Cycle *getIrreducibleCycle(unsigned node) const;
  void addIrreducibleCycleBranches(const Cycle *cycle, BranchList &branches);

  enum QueryKind { Join, CycleExit, Return };
  /// Returns the cached result of the query that `kind`, `node` and `detail`
  /// identify. Calls `compute` if there is none.
  Branches getOrCompute(QueryKind kind, unsigned node, uint64_t detail,
                        function_ref<void(BranchList &)> compute);

  llvm::BumpPtrAllocator allocator;
  DenseMap<std::pair<uint64_t, uint64_t>, Branches> queryCache;
  std::optional<SmallVector<Block *, 1>> returnBlocks;
  /// For each node, the number of edges from its dominator subtree that leave
  /// that subtree, and the number that leave the subtree of its immediate
  /// dominator.
  SmallVector<std::array<int, 2>> subtreeExitCounts;
  /// Each node's number in the reverse graph of the running query. All entries
  /// are `noNode` between queries.
  SmallVector<unsigned> reverseGraphNodes;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_SYNCDEPENDENCE_H
