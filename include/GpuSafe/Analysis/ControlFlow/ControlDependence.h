//===- ControlDependence.h - Control dependence analysis ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A block is control dependent on an edge of a branch if taking that edge
// guarantees that the block executes, while another edge may avoid it.
//
//     cf.cond_br %p, ^then, ^join
//   ^then:
//     scf.if %q { gpu.barrier }
//     cf.br ^join
//   ^join:
//
// The block of the barrier depends on region 0 of the scf.if, and transitively
// on successor 0 of the cf.cond_br. ^join depends on nothing.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_CONTROLDEPENDENCE_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_CONTROLDEPENDENCE_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"

namespace mlir::gpusafe {

/// A successor of a terminator, or a region of a structured op.
struct BranchEdge {
  Operation *branch = nullptr;
  /// The number of the successor or of the region.
  unsigned index = 0;
};

/// A set of edges, stored as a node of a persistent leftist heap. It contains
/// `edge` and the edges of `left` and `right`. Sets share their subheaps, so
/// one edge may occur in several nodes.
struct ControlDependenceSet {
  /// Prints the edges of the set, without those of `branchDependences`.
  void print(raw_ostream &os) const;

  /// The branch is null in a node that only unites its children.
  BranchEdge edge;
  ControlDependenceSet *left = nullptr, *right = nullptr;
  /// The key of the max-heap: the depth of the branch's immediate
  /// post-dominator in the post-dominator tree.
  unsigned depth = 0;
  /// The length of the heap's right spine.
  unsigned rank = 1;
  /// The edges on which the block of the branch depends. `collectTransitive`
  /// sets it.
  ControlDependenceSet *branchDependences = nullptr;
  /// The index of this node in the result of `collectTransitive`.
  unsigned collectedIndex = noNode;
};

raw_ostream &operator<<(raw_ostream &os, const BranchEdge &edge);
raw_ostream &operator<<(raw_ostream &os, const ControlDependenceSet &set);

/// Computes control dependence for each region on demand.
class ControlDependenceAnalysis {
public:
  /// Computes classical control dependence for the code in `root`, from the
  /// post-dominators that upstream's `PostDominanceInfo` would give. It reads
  /// only the control flow, so the module may be partly converted.
  explicit ControlDependenceAnalysis(Operation *root) : root(root) {}

  /// Computes control dependence in `function` for the executions that do not
  /// trap, so that a failed assertion is not an exit. Each of
  /// `terminatingBlocks` contains an op of the kind `Trap` or `Exit`.
  /// `collectiveBlocks` contain the collectives that need all their threads,
  /// and must outlive the analysis.
  ControlDependenceAnalysis(
      DeviceCallGraph &callGraph, const FunctionInfo &function,
      ArrayRef<std::pair<Block *, LaneOpKind>> terminatingBlocks,
      ArrayRef<Block *> collectiveBlocks)
      : root(function.op), callGraph(&callGraph),
        terminatingBlocks(terminatingBlocks.begin(), terminatingBlocks.end()),
        collectiveBlocks(collectiveBlocks) {}

  /// Returns the edges on which `block` is directly control dependent, or null
  /// if there are none.
  ControlDependenceSet *getDependences(Block *block);
  /// Returns every heap node that `sets` reach through `left`, `right` and
  /// `branchDependences`, in breadth-first order. It may be called only once.
  SmallVector<ControlDependenceSet *>
  collectTransitive(ArrayRef<ControlDependenceSet *> sets);

private:
  struct RegionInfo {
    /// Null for a region of one block.
    const Cfg *cfg = nullptr;
    /// The dependences of each node of `cfg`, and last those of the virtual
    /// exit.
    SmallVector<ControlDependenceSet *, 1> sets;
  };

  bool ignoresTraps() const { return callGraph; }
  RegionInfo &getRegionInfo(Region *region);
  void computeRegion(Region &region, RegionInfo &info);
  Digraph buildReverseGraphWithoutTraps(const Cfg &cfg,
                                        BitVector &reachesReturn);
  ControlDependenceSet *mergeHeaps(ControlDependenceSet *lhs,
                                   ControlDependenceSet *rhs);

  Operation *root;
  /// Null for classical control dependence, whose CFGs are in `ownedCfgs`.
  DeviceCallGraph *callGraph = nullptr;
  SmallVector<std::unique_ptr<Cfg>, 0> ownedCfgs;
  llvm::SmallDenseMap<Block *, LaneOpKind> terminatingBlocks;
  ArrayRef<Block *> collectiveBlocks;
  llvm::BumpPtrAllocator allocator;
  llvm::SmallDenseMap<Region *, RegionInfo, 1> regions;
};

/// Returns the terminators and the structured ops in `root` on which `ops` are
/// transitively control dependent, except `ops` themselves.
SmallVector<Operation *> findControllingBranches(Operation *root,
                                                 ArrayRef<Operation *> ops);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_CONTROLDEPENDENCE_H
