//===- ControlFlowTest.cpp - Tests of Analysis/ControlFlow ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Compares dominators, cycles, sync dependence and control dependence with
// their definitions, which are evaluated by exhaustive search on small graphs.

#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"
#include "GpuSafe/Analysis/ControlFlow/SyncDependence.h"
#include "RandomGraph.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::unittest;
using LabeledEdge = SyncDependenceAnalysis::LabeledEdge;

/// A set of nodes, with one bit for each.
using NodeSet = uint64_t;

static NodeSet getSingleton(unsigned node) { return NodeSet(1) << node; }
static bool containsNode(NodeSet set, unsigned node) {
  return set & getSingleton(node);
}

/// Returns the nodes that a path of at least one edge reaches from `start`
/// without entering a node of `blocked`.
static NodeSet findReachable(const Digraph &graph, unsigned start,
                             NodeSet blocked) {
  NodeSet reached = 0;
  SmallVector<unsigned> worklist = {start};
  while (!worklist.empty()) {
    for (unsigned successor : graph.getSuccessors(worklist.pop_back_val())) {
      if (containsNode(reached | blocked, successor))
        continue;
      reached |= getSingleton(successor);
      worklist.push_back(successor);
    }
  }
  return reached;
}

/// Returns an op whose region has a block for each node of `graph`.
static OwningOpRef<Operation *> createRegionOp(const Digraph &graph) {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  OpBuilder builder(&context);
  OperationState function(builder.getUnknownLoc(), "test.function");
  Region *region = function.addRegion();
  SmallVector<Block *> blocks;
  for (unsigned node = 0; node < graph.getNumNodes(); ++node)
    blocks.push_back(&region->emplaceBlock());
  for (auto [node, block] : llvm::enumerate(blocks)) {
    builder.setInsertionPointToEnd(block);
    builder.create(OperationState(function.location, "test.collective"));
    OperationState branch(function.location, "test.branch");
    for (unsigned successor : graph.getSuccessors(node))
      branch.addSuccessors(blocks[successor]);
    builder.create(branch);
  }
  return Operation::create(function);
}

/// Returns the nodes of the reachable blocks that contain `ops`.
static NodeSet getNodesOf(const Cfg &cfg, ArrayRef<Operation *> ops) {
  NodeSet nodes = 0;
  for (Operation *op : ops)
    if (unsigned node = cfg.getNode(op->getBlock()); node != noNode)
      nodes |= getSingleton(node);
  return nodes;
}

//===----------------------------------------------------------------------===//
// Graphs and dominators
//===----------------------------------------------------------------------===//

GPUSAFE_TEST(Digraph, KeepsEdgeOrder) {
  Digraph graph(3, {{0, 2}, {1, 2}, {0, 1}, {0, 2}});
  GPUSAFE_EXPECT(llvm::equal(graph.getSuccessors(0), ArrayRef{2u, 1u, 2u}));
  GPUSAFE_EXPECT(llvm::equal(graph.getPredecessors(2), ArrayRef{0u, 1u, 0u}));
  std::string text;
  llvm::raw_string_ostream(text) << graph;
  GPUSAFE_EXPECT(text == "{0 -> [2, 1, 2], 1 -> [2], 2 -> []}") << text;
}

GPUSAFE_RANDOM_TEST(DominatorTree, MatchesDefinition, 500) {
  Digraph graph = generateGraph(random, 40, 3, random.drawFrom({0, 20, 100}));
  auto nodes = llvm::seq(graph.getNumNodes());
  unsigned root = random.drawBool(80) ? 0 : random.drawBelow(nodes.size());
  DominatorTree tree(graph, root);
  NodeSet reachable = findReachable(graph, root, 0) | getSingleton(root);

  // A node dominates the nodes that become unreachable without it.
  SmallVector<NodeSet> dominated;
  for (unsigned node : nodes) {
    NodeSet remaining =
        findReachable(graph, root, getSingleton(node)) | getSingleton(root);
    dominated.push_back(node == root ? reachable : reachable & ~remaining);
  }
  for (unsigned node : nodes) {
    unsigned expectedIDom = noNode, strictDominatorCount = 0;
    for (unsigned other : nodes) {
      bool expected = containsNode(dominated[other], node);
      GPUSAFE_EXPECT(tree.dominates(other, node) == expected)
          << other << " and " << node << " in " << graph << ", tree " << tree;
      if (!expected || other == node)
        continue;
      ++strictDominatorCount;
      if (expectedIDom == noNode ||
          containsNode(dominated[expectedIDom], other))
        expectedIDom = other;
    }
    GPUSAFE_EXPECT(tree.getIDom(node) == expectedIDom &&
                   tree.getDepth(node) == strictDominatorCount)
        << node << " in " << graph << ", tree " << tree;
  }

  NodeSet visited = 0;
  for (unsigned node : tree.getTopDownOrder()) {
    GPUSAFE_EXPECT(node == root || containsNode(visited, tree.getIDom(node)));
    visited |= getSingleton(node);
  }
  GPUSAFE_EXPECT(visited == reachable) << graph;
}

GPUSAFE_TEST(DominatorTree, HandlesLongPathWithoutRecursion) {
  constexpr unsigned nodeCount = 200'000;
  SmallVector<Digraph::Edge> edges = {{nodeCount - 1, 1}};
  for (unsigned node = 1; node < nodeCount; ++node)
    edges.emplace_back(node - 1, node);
  DominatorTree tree(Digraph(nodeCount, edges), 0);
  GPUSAFE_EXPECT(tree.getDepth(nodeCount - 1) == nodeCount - 1);
}

//===----------------------------------------------------------------------===//
// Cycles
//===----------------------------------------------------------------------===//

/// Returns the cycle that `header` heads, or the empty set: its strongly
/// connected component among the nodes that do not precede it in preorder.
static NodeSet findCycleByDefinition(const Cfg &cfg, unsigned header) {
  NodeSet earlier = getSingleton(header) - 1, cycle = 0;
  NodeSet reachable = findReachable(cfg, header, earlier);
  for (unsigned node : llvm::seq(cfg.getNumNodes()))
    if (containsNode(reachable, node) &&
        containsNode(findReachable(cfg, node, earlier), header))
      cycle |= getSingleton(node);
  return cycle;
}

static void checkCycle(Cfg &cfg, const Cfg::Cycle *cycle, NodeSet expected) {
  NodeSet listed = 0;
  for (unsigned node : cfg.getCycleNodes(cycle))
    listed |= getSingleton(node);
  GPUSAFE_EXPECT(listed == expected) << cycle->header << " in " << cfg;

  bool hasSecondEntry = false;
  SmallVector<Cfg::Edge> expectedExits;
  for (unsigned from : llvm::seq(cfg.getNumNodes())) {
    bool isInside = containsNode(expected, from);
    GPUSAFE_EXPECT(cfg.contains(cycle, from) == isInside) << cfg;
    for (unsigned to : cfg.getSuccessors(from)) {
      if (isInside && !containsNode(expected, to))
        expectedExits.emplace_back(from, to);
      hasSecondEntry |=
          !isInside && containsNode(expected, to) && to != cycle->header;
    }
  }
  GPUSAFE_EXPECT(cycle->isIrreducible == hasSecondEntry) << cfg;

  SmallVector<Cfg::Edge> exits = cfg.getExitEdges(cycle);
  llvm::sort(exits);
  llvm::sort(expectedExits);
  GPUSAFE_EXPECT(exits == expectedExits) << cycle->header << " in " << cfg;
  auto representedTargets =
      llvm::make_second_range(cfg.getRepresentativeExitEdges(cycle));
  for (Cfg::Edge exit : expectedExits)
    GPUSAFE_EXPECT(llvm::is_contained(representedTargets, exit.second)) << cfg;
}

GPUSAFE_RANDOM_TEST(Cfg, CyclesMatchDefinition, 500) {
  Digraph graph = generateGraph(random, 20, 3, random.drawFrom({10, 25, 60}));
  OwningOpRef<Operation *> op = createRegionOp(graph);
  Cfg cfg(op.get()->getRegion(0));
  GPUSAFE_EXPECT(int(cfg.getNumNodes()) ==
                 1 + std::popcount(findReachable(graph, 0, 0)));

  SmallVector<NodeSet> cycleOfHeader;
  bool hasIrreducibleCycle = false;
  for (unsigned node : llvm::seq(cfg.getNumNodes())) {
    cycleOfHeader.push_back(findCycleByDefinition(cfg, node));
    // Preorder lists the header of an outer cycle before that of an inner one.
    SmallVector<unsigned> expectedHeaders, headers;
    for (unsigned header : llvm::reverse(llvm::seq(node + 1)))
      if (containsNode(cycleOfHeader[header], node))
        expectedHeaders.push_back(header);
    for (auto *cycle = cfg.getCycle(node); cycle; cycle = cycle->parent)
      headers.push_back(cycle->header);
    GPUSAFE_EXPECT(headers == expectedHeaders) << node << " in " << cfg;
    if (cycleOfHeader[node] && headers == expectedHeaders) {
      checkCycle(cfg, cfg.getCycle(node), cycleOfHeader[node]);
      hasIrreducibleCycle |= cfg.getCycle(node)->isIrreducible;
    }
  }
  GPUSAFE_EXPECT(cfg.hasIrreducibleCycle() == hasIrreducibleCycle) << cfg;
}

//===----------------------------------------------------------------------===//
// Sync dependence
//===----------------------------------------------------------------------===//

namespace {
/// A path that ends in a labeled edge.
struct LabeledPath {
  /// The nodes after the first.
  NodeSet nodes;
  unsigned label;
};
} // namespace

/// Appends each extension of the path `visited`, which ends at `node`, that
/// repeats no node, avoids `blocked` and ends in one of `edges`.
static void enumeratePaths(const Cfg &cfg, unsigned node, NodeSet visited,
                           NodeSet blocked, ArrayRef<LabeledEdge> edges,
                           SmallVectorImpl<LabeledPath> &paths) {
  for (auto [source, label] : edges)
    if (source == node)
      paths.push_back({visited, label});
  for (unsigned successor : cfg.getSuccessors(node))
    if (!containsNode(visited | blocked, successor))
      enumeratePaths(cfg, successor, visited | getSingleton(successor), blocked,
                     edges, paths);
}

/// Returns the nodes with two disjoint paths that avoid `blocked` and end in
/// `edges` with different labels.
static NodeSet findDisjointPathSources(const Cfg &cfg, NodeSet blocked,
                                       ArrayRef<LabeledEdge> edges) {
  NodeSet sources = 0;
  for (unsigned node : llvm::seq(cfg.getNumNodes())) {
    SmallVector<LabeledPath> paths;
    enumeratePaths(cfg, node, 0, blocked | getSingleton(node), edges, paths);
    for (const LabeledPath &first : paths)
      for (const LabeledPath &second : paths)
        if (first.label != second.label && !(first.nodes & second.nodes))
          sources |= getSingleton(node);
  }
  return sources;
}

GPUSAFE_RANDOM_TEST(SyncDependence, JoinsMatchDisjointPaths, 2000) {
  Digraph graph = generateGraph(random, 11, 2, random.drawFrom({0, 15}));
  OwningOpRef<Operation *> op = createRegionOp(graph);
  SyncDependenceAnalysis cfg(op.get()->getRegion(0));
  if (cfg.hasIrreducibleCycle())
    return;
  for (unsigned join : llvm::seq(cfg.getNumNodes())) {
    // Threads that pass an enclosing header start a new iteration.
    NodeSet blocked = getSingleton(join);
    for (auto *cycle = cfg.getCycle(join); cycle; cycle = cycle->parent)
      blocked |= getSingleton(cycle->header);
    bool isHeader = cfg.isCycleEntry(cfg.getBlock(join));
    SmallVector<LabeledEdge> edges, forwardEdges, backEdges;
    for (unsigned from : cfg.getPredecessors(join)) {
      edges.emplace_back(from, random.drawBelow(3));
      bool isBackEdge = isHeader && cfg.contains(cfg.getCycle(join), from);
      (isBackEdge ? backEdges : forwardEdges).push_back(edges.back());
    }
    NodeSet expected = findDisjointPathSources(cfg, blocked, forwardEdges) |
                       findDisjointPathSources(cfg, blocked, backEdges);
    NodeSet actual = getNodesOf(cfg, cfg.getSyncDependences(join, edges));
    GPUSAFE_EXPECT(actual == expected)
        << "join " << join << " in " << cfg << ": node sets " << actual
        << " and " << expected;
  }
}

GPUSAFE_RANDOM_TEST(SyncDependence, CycleExitsMatchDisjointPaths, 2000) {
  Digraph graph = generateGraph(random, 11, 2, 20);
  OwningOpRef<Operation *> op = createRegionOp(graph);
  SyncDependenceAnalysis cfg(op.get()->getRegion(0));
  if (cfg.hasIrreducibleCycle())
    return;
  for (unsigned header : llvm::seq(cfg.getNumNodes())) {
    const Cfg::Cycle *cycle = cfg.getCycle(header);
    if (!cycle || cycle->header != header)
      continue;
    NodeSet inside = findCycleByDefinition(cfg, header);
    for (unsigned use : llvm::make_second_range(cfg.getExitEdges(cycle))) {
      SmallVector<LabeledEdge> edges;
      for (unsigned from : cfg.getCycleNodes(cycle)) {
        for (unsigned to : cfg.getSuccessors(from)) {
          bool onlyReturns = cfg.getSuccessors(to).empty() &&
                             cfg.getPredecessors(to).size() == 1;
          if (to == header)
            edges.emplace_back(from, 0);
          else if (!containsNode(inside, to) && (to == use || !onlyReturns))
            edges.emplace_back(from, 1);
        }
      }
      NodeSet expected =
          findDisjointPathSources(cfg, ~inside | getSingleton(header), edges);
      auto branchesPerCycle = cfg.getTemporalDivergenceBranches(
          cfg.getBlock(header), cfg.getBlock(use));
      GPUSAFE_EXPECT(getNodesOf(cfg, branchesPerCycle.front()) == expected)
          << "header " << header << ", use " << use << " in " << cfg;
    }
  }
}

GPUSAFE_RANDOM_TEST(SyncDependence, ReturnsMatchDisjointPaths, 500) {
  Digraph graph = generateGraph(random, 11, 2, 20);
  OwningOpRef<Operation *> op = createRegionOp(graph);
  SyncDependenceAnalysis cfg(op.get()->getRegion(0));
  SmallVector<LabeledEdge> returns;
  for (unsigned node : llvm::seq(cfg.getNumNodes()))
    if (cfg.getSuccessors(node).empty())
      returns.emplace_back(node, node);
  GPUSAFE_EXPECT(getNodesOf(cfg, cfg.getReturnSyncDependences()) ==
                 findDisjointPathSources(cfg, 0, returns))
      << cfg;
}

//===----------------------------------------------------------------------===//
// Control dependence
//===----------------------------------------------------------------------===//

GPUSAFE_RANDOM_TEST(ControlDependence, MatchesUpstreamPostDominance, 1000) {
  Digraph graph = generateGraph(random, 16, 3, random.drawFrom({0, 15, 50}));
  OwningOpRef<Operation *> op = createRegionOp(graph);
  Cfg cfg(op.get()->getRegion(0));
  PostDominanceInfo postDominance;
  // A block is control dependent on a branch if it post-dominates a successor
  // and does not strictly post-dominate the branch.
  auto isControlledBy = [&](Block *block, Block *branch) {
    return branch->getNumSuccessors() > 1 &&
           !postDominance.properlyPostDominates(block, branch) &&
           llvm::any_of(branch->getSuccessors(), [&](Block *successor) {
             return postDominance.postDominates(block, successor);
           });
  };

  Operation *collective =
      &cfg.getBlock(random.drawBelow(cfg.getNumNodes()))->front();
  SetVector<Operation *> closure;
  closure.insert(collective);
  for (size_t index = 0; index < closure.size(); ++index)
    for (unsigned node : llvm::seq(cfg.getNumNodes()))
      if (isControlledBy(closure[index]->getBlock(), cfg.getBlock(node)))
        closure.insert(cfg.getTerminator(node));

  SmallVector<Operation *> actual = findControllingBranches(*op, collective);
  GPUSAFE_EXPECT(actual.size() == closure.size() - 1 &&
                 getNodesOf(cfg, actual) ==
                     getNodesOf(cfg, closure.getArrayRef().drop_front()))
      << "node " << cfg.getNode(collective->getBlock()) << " in " << cfg;
}
