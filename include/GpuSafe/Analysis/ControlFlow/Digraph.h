//===- Digraph.h - Directed graphs and dominator trees --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM's dominator tree works only on the blocks of a whole region, and
// allocates each node. Sync dependence and control dependence need the
// dominators of many small derived graphs, so these classes use node numbers.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_DIGRAPH_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_DIGRAPH_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace mlir::gpusafe {

/// The number that stands for the absence of a node.
constexpr unsigned noNode = ~0u;

/// An immutable directed multigraph whose nodes are numbered from 0.
class Digraph {
public:
  /// A source and a target.
  using Edge = std::pair<unsigned, unsigned>;

  Digraph() = default;
  /// Each node's successors and predecessors keep the order of `edges`.
  Digraph(unsigned nodeCount, ArrayRef<Edge> edges);

  unsigned getNumNodes() const { return successorLists.starts.size() - 1; }
  ArrayRef<unsigned> getSuccessors(unsigned node) const {
    return successorLists[node];
  }
  ArrayRef<unsigned> getPredecessors(unsigned node) const {
    return predecessorLists[node];
  }

  /// Prints the successors of each node: "{0 -> [1, 2], 1 -> [2], 2 -> []}".
  void print(raw_ostream &os) const;

private:
  /// One list of nodes for each node, in compressed sparse row format.
  struct AdjacencyLists {
    ArrayRef<unsigned> operator[](unsigned node) const {
      return {nodes.data() + starts[node], nodes.data() + starts[node + 1]};
    }
    SmallVector<unsigned, 16> starts, nodes;
  };
  AdjacencyLists successorLists, predecessorLists;
};

/// The dominator tree of the nodes that are reachable from a root.
class DominatorTree {
public:
  DominatorTree(const Digraph &graph, unsigned root);

  /// Returns the immediate dominator of `node`, or `noNode` if `node` is the
  /// root or is unreachable.
  unsigned getIDom(unsigned node) const { return nodes[node].idom; }
  /// Returns the number of strict dominators of `node`.
  unsigned getDepth(unsigned node) const { return nodes[node].depth; }
  /// Returns whether `dominator` is `node` or dominates it. The result is false
  /// if either is unreachable.
  bool dominates(unsigned dominator, unsigned node) const {
    return nodes[node].subtreeStart - nodes[dominator].subtreeStart <
           nodes[dominator].subtreeSize;
  }
  /// Returns the reachable nodes, each after its immediate dominator.
  ArrayRef<unsigned> getTopDownOrder() const { return topDownOrder; }

  /// Prints the immediate dominator of each node: "{idom(1) = 0, idom(2) = 0}".
  void print(raw_ostream &os) const;

private:
  struct Node {
    unsigned idom = noNode, depth = 0;
    /// The range that the node's subtree occupies in a preorder of the tree.
    unsigned subtreeStart = noNode, subtreeSize = 0;
  };

  void numberSubtrees();

  SmallVector<Node, 16> nodes;
  SmallVector<unsigned, 16> topDownOrder;
};

raw_ostream &operator<<(raw_ostream &os, const Digraph &graph);
raw_ostream &operator<<(raw_ostream &os, const DominatorTree &tree);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_DIGRAPH_H
