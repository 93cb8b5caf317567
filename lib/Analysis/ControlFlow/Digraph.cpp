//===- Digraph.cpp - Directed graphs and dominator trees ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Dominators are computed by the algorithm of Lengauer and Tarjan, with path
// compression but without balancing, in O(edges * log(nodes)) time.

#include "GpuSafe/Analysis/ControlFlow/Digraph.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/raw_ostream.h"

#include <numeric>

using namespace mlir;
using namespace mlir::gpusafe;

Digraph::Digraph(unsigned nodeCount, ArrayRef<Edge> edges) {
  for (AdjacencyLists *lists : {&successorLists, &predecessorLists}) {
    lists->starts.resize(nodeCount + 1);
    lists->nodes.resize_for_overwrite(edges.size());
  }
  // A counting sort: each start is first a length, then the end of its list,
  // and reaches the beginning as the list is filled backward.
  for (auto [from, to] : edges) {
    assert(from < nodeCount && to < nodeCount && "edge endpoint out of range");
    ++successorLists.starts[from];
    ++predecessorLists.starts[to];
  }
  for (AdjacencyLists *lists : {&successorLists, &predecessorLists})
    std::partial_sum(lists->starts.begin(), lists->starts.end(),
                     lists->starts.begin());
  for (auto [from, to] : llvm::reverse(edges)) {
    unsigned successorIndex = --successorLists.starts[from];
    successorLists.nodes[successorIndex] = to;
    unsigned predecessorIndex = --predecessorLists.starts[to];
    predecessorLists.nodes[predecessorIndex] = from;
  }
}

void Digraph::print(raw_ostream &os) const {
  os << '{';
  llvm::interleaveComma(llvm::seq(getNumNodes()), os, [&](unsigned node) {
    os << node << " -> [";
    llvm::interleaveComma(getSuccessors(node), os);
    os << ']';
  });
  os << '}';
}

raw_ostream &gpusafe::operator<<(raw_ostream &os, const Digraph &graph) {
  graph.print(os);
  return os;
}

namespace {
/// The link-eval forest of Lengauer and Tarjan. Every index is a preorder
/// number of the depth-first search.
struct LengauerTarjanForest {
  struct Node {
    /// Initially the parent in the search tree. Path compression moves it up.
    unsigned ancestor;
    unsigned semidominator;
    /// The node with the least semidominator on the path up to `ancestor`.
    unsigned label;
    unsigned dominator = 0;
    /// The linked list of the nodes whose semidominator is this node.
    unsigned bucket = noNode, nextInBucket = noNode;
  };

  /// Returns the node with the least semidominator on the path up from `node`,
  /// among the linked nodes: those greater than `lastUnlinked`.
  unsigned evaluate(unsigned node, unsigned lastUnlinked) {
    if (node <= lastUnlinked)
      return node;
    for (unsigned current = node; nodes[current].ancestor > lastUnlinked;
         current = nodes[current].ancestor)
      path.push_back(current);
    while (!path.empty()) {
      Node &lower = nodes[path.pop_back_val()];
      const Node &upper = nodes[lower.ancestor];
      if (nodes[upper.label].semidominator < nodes[lower.label].semidominator)
        lower.label = upper.label;
      lower.ancestor = upper.ancestor;
    }
    return nodes[node].label;
  }

  SmallVector<Node, 16> nodes;
  SmallVector<unsigned> path;
};
} // namespace

DominatorTree::DominatorTree(const Digraph &graph, unsigned root)
    : nodes(graph.getNumNodes()) {
  assert(root < nodes.size() && "root out of range");
  LengauerTarjanForest forest;
  forest.nodes.reserve(nodes.size());
  topDownOrder.reserve(nodes.size());

  // Number the nodes in depth-first preorder.
  SmallVector<unsigned, 16> preorderNumbers(nodes.size(), noNode);
  SmallVector<std::pair<unsigned, unsigned>, 16> stack = {{0, root}};
  stack.reserve(nodes.size());
  while (!stack.empty()) {
    auto [parentNumber, node] = stack.pop_back_val();
    if (preorderNumbers[node] != noNode)
      continue;
    unsigned number = topDownOrder.size();
    preorderNumbers[node] = number;
    topDownOrder.push_back(node);
    forest.nodes.push_back({parentNumber, number, number});
    for (unsigned successor : graph.getSuccessors(node))
      if (preorderNumbers[successor] == noNode)
        stack.emplace_back(number, successor);
  }

  // Compute the semidominators, and a relative dominator for each node.
  for (unsigned number :
       llvm::reverse(llvm::seq<unsigned>(forest.nodes.size()))) {
    LengauerTarjanForest::Node &node = forest.nodes[number];
    for (unsigned member = node.bucket; member != noNode;
         member = forest.nodes[member].nextInBucket) {
      unsigned label = forest.evaluate(member, number);
      forest.nodes[member].dominator =
          forest.nodes[label].semidominator < number ? label : number;
    }
    for (unsigned predecessor : graph.getPredecessors(topDownOrder[number])) {
      if (preorderNumbers[predecessor] == noNode)
        continue;
      unsigned label = forest.evaluate(preorderNumbers[predecessor], number);
      node.semidominator =
          std::min(node.semidominator, forest.nodes[label].semidominator);
    }
    node.nextInBucket = forest.nodes[node.semidominator].bucket;
    forest.nodes[node.semidominator].bucket = number;
  }

  // Turn the relative dominators into immediate dominators.
  for (unsigned number = 1; number < topDownOrder.size(); ++number) {
    LengauerTarjanForest::Node &node = forest.nodes[number];
    if (node.dominator != node.semidominator)
      node.dominator = forest.nodes[node.dominator].dominator;
    assert(node.dominator < number && "a dominator must precede its node");
    nodes[topDownOrder[number]].idom = topDownOrder[node.dominator];
  }
  numberSubtrees();
}

/// Computes the depth and the preorder range of each reachable node.
void DominatorTree::numberSubtrees() {
  for (unsigned node : topDownOrder)
    nodes[node].subtreeSize = 1;
  // This pass leaves each start relative to that of the immediate dominator.
  for (unsigned node : llvm::reverse(llvm::drop_begin(topDownOrder))) {
    Node &idom = nodes[nodes[node].idom];
    nodes[node].subtreeStart = idom.subtreeSize;
    idom.subtreeSize += nodes[node].subtreeSize;
  }
  nodes[topDownOrder.front()].subtreeStart = 0;
  for (unsigned node : llvm::drop_begin(topDownOrder)) {
    const Node &idom = nodes[nodes[node].idom];
    nodes[node].subtreeStart += idom.subtreeStart;
    nodes[node].depth = idom.depth + 1;
  }
}

void DominatorTree::print(raw_ostream &os) const {
  os << '{';
  llvm::interleaveComma(llvm::drop_begin(topDownOrder), os, [&](unsigned node) {
    os << "idom(" << node << ") = " << getIDom(node);
  });
  os << '}';
}

raw_ostream &gpusafe::operator<<(raw_ostream &os, const DominatorTree &tree) {
  tree.print(os);
  return os;
}
