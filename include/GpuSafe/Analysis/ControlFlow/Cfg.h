//===- Cfg.h - A region's control-flow graph and its cycles ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Numbers the reachable blocks of a region in depth-first preorder, and finds
// their cycles, as LLVM's cycle terminology defines them. The region
//
//   ^entry: cf.br ^outer
//   ^outer: cf.br ^inner
//   ^inner: cf.cond_br %p, ^inner, ^latch
//   ^latch: cf.cond_br %q, ^outer, ^exit
//   ^exit:  return
//
// has the nodes 0 to 4, a cycle {1, 2, 3} with the header 1, and a child cycle
// {2}.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_CFG_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_CFG_H

#include "GpuSafe/Analysis/ControlFlow/Digraph.h"

#include "mlir/IR/Region.h"

#include <optional>

namespace mlir::gpusafe {

/// The control-flow graph of a non-empty region. Node 0 is the entry block, and
/// the successors of a node are in the order of those of its terminator.
class Cfg : public Digraph {
public:
  /// A maximal strongly connected set of nodes. Its child cycles are the cycles
  /// that remain when its header is removed.
  struct Cycle {
    /// The first node of the cycle in preorder.
    unsigned header;
    const Cycle *parent = nullptr;
    /// Whether the cycle has an entry other than its header.
    bool isIrreducible = false;
    /// The range of `cycleNodes` that holds its nodes.
    unsigned start = 0, size = 0;
  };

  explicit Cfg(Region &region);
  Cfg(const Cfg &) = delete;

  /// Returns the node of `block`, or `noNode` if it is unreachable.
  unsigned getNode(Block *block) const {
    return blockToNode.lookup_or(block, noNode);
  }
  Block *getBlock(unsigned node) const { return blocks[node]; }
  Operation *getTerminator(unsigned node) const {
    return &blocks[node]->back();
  }
  /// Returns the dominator tree, which the first call computes.
  const DominatorTree &getDominators();

  bool hasIrreducibleCycle() const { return hasIrreducible; }
  /// Returns the innermost cycle that contains `node`, or null.
  const Cycle *getCycle(unsigned node) const {
    return cycles.empty() ? nullptr : innermostCycles[node];
  }
  bool contains(const Cycle *cycle, unsigned node) const {
    return cycleNodeIndices[node] - cycle->start < cycle->size;
  }
  /// Returns the outermost cycle that contains `inside` but not `outside`, or
  /// null.
  const Cycle *getOutermostExitedCycle(unsigned inside, unsigned outside) const;
  /// Returns the nodes of `cycle`, including those of its child cycles.
  ArrayRef<unsigned> getCycleNodes(const Cycle *cycle) const {
    return ArrayRef(cycleNodes).slice(cycle->start, cycle->size);
  }
  /// Returns exit edges of `cycle`, grouped by target. It has each target, but
  /// may have only two of the edges to one target: storing all would be
  /// quadratic in a nest that returns from each level.
  ArrayRef<Edge> getRepresentativeExitEdges(const Cycle *cycle);
  /// Returns all exit edges of `cycle`, grouped by target.
  SmallVector<Edge> getExitEdges(const Cycle *cycle);

  /// Prints the edges, and then the header and the nodes of each cycle.
  void print(raw_ostream &os) const;

private:
  void findCycles(ArrayRef<unsigned> subtreeEnds);
  void layOutCycles();

  SmallVector<Block *> blocks;
  DenseMap<Block *, unsigned> blockToNode;
  std::optional<DominatorTree> dominators;
  /// Each cycle precedes its parent.
  std::vector<Cycle> cycles;
  SmallVector<Cycle *> innermostCycles;
  /// A permutation of the nodes in which each cycle is contiguous, and its
  /// inverse.
  SmallVector<unsigned> cycleNodes, cycleNodeIndices;
  std::vector<SmallVector<Edge, 1>> representativeExitEdges;
  bool hasIrreducible = false;
};

raw_ostream &operator<<(raw_ostream &os, const Cfg &cfg);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_CFG_H
