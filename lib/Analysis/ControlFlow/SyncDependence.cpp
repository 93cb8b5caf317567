//===- SyncDependence.cpp - Sync dependence analysis ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Every query asks for the branches with disjoint paths to two edges with
// different labels. A backward search from the labeled edges builds a reverse
// graph with a node for each label and a root above those:
//
//      CFG                  Reverse graph
//
//     entry                     root
//     /   |                    /    \       (edges point down)
//  inner  |               label 0   label 1
//    1\   |0                  |       |
//      join                   |     inner
//                              \    /
//                              entry
//
// By Menger's theorem, a block has such paths exactly if no other block and no
// label dominates it there, so its immediate dominator is the root.

#include "GpuSafe/Analysis/ControlFlow/SyncDependence.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Support/Debug.h"

#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numSyncDependenceQueries, "control-flow",
                  "Number of sync dependence queries computed");

static bool
haveSameLabel(ArrayRef<SyncDependenceAnalysis::LabeledEdge> labeledEdges) {
  return llvm::all_equal(llvm::make_second_range(labeledEdges));
}

SyncDependenceAnalysis::Branches
SyncDependenceAnalysis::getOrCompute(QueryKind kind, unsigned node,
                                     uint64_t detail,
                                     function_ref<void(BranchList &)> compute) {
  std::pair key(uint64_t(kind) << 32 | node, detail);
  if (auto cached = queryCache.find(key); cached != queryCache.end())
    return cached->second;
  SmallVector<Operation *> branches;
  compute(branches);

  ++numSyncDependenceQueries;
  static constexpr StringLiteral kindNames[] = {"join", "exit of cycle",
                                                "return from entry"};
  auto getBranchNode = [&](Operation *branch) {
    return getNode(branch->getBlock());
  };
  GPUSAFE_DEBUG("control-flow")
      << kindNames[kind] << ' ' << node << " is sync dependent on "
      << llvm::interleaved_array(llvm::map_to_vector(branches, getBranchNode));

  Branches result =
      branches.empty() ? Branches() : Branches(branches).copy(allocator);
  queryCache[key] = result;
  return result;
}

/// Appends to `branches` the terminators with disjoint paths to two of
/// `labeledEdges` with different labels, in the subgraph that
/// `appendPredecessors` defines.
void SyncDependenceAnalysis::findBranchesWithDisjointPaths(
    ArrayRef<LabeledEdge> labeledEdges, PredecessorFn appendPredecessors,
    BranchList &branches) {
  if (haveSameLabel(labeledEdges))
    return;
  // The reverse graph numbers the root, then the labels, then the blocks.
  constexpr unsigned root = 0, firstLabel = 1;
  unsigned firstBlock =
      firstLabel + *llvm::max_element(llvm::make_second_range(labeledEdges)) +
      1;
  SmallVector<Edge, 16> edges;
  SmallVector<unsigned, 16> visitedNodes, predecessors;
  reverseGraphNodes.resize(getNumNodes(), noNode);
  auto visitNode = [&](unsigned node) {
    if (reverseGraphNodes[node] == noNode) {
      reverseGraphNodes[node] = firstBlock + visitedNodes.size();
      visitedNodes.push_back(node);
    }
    return reverseGraphNodes[node];
  };
  for (auto [from, label] : labeledEdges) {
    edges.emplace_back(root, firstLabel + label);
    edges.emplace_back(firstLabel + label, visitNode(from));
  }
  for (size_t index = 0; index < visitedNodes.size(); ++index) {
    predecessors.clear();
    appendPredecessors(visitedNodes[index], predecessors);
    for (unsigned predecessor : predecessors)
      edges.emplace_back(firstBlock + index, visitNode(predecessor));
  }

  DominatorTree tree(Digraph(firstBlock + visitedNodes.size(), edges), root);
  for (unsigned node : visitedNodes) {
    if (tree.getIDom(reverseGraphNodes[node]) == root)
      branches.push_back(getTerminator(node));
    reverseGraphNodes[node] = noNode;
  }
}

/// Fills `subtreeExitCounts`. An edge leaves the subtrees of a contiguous range
/// of its source's dominators, so it adds 1 at one end of the range and
/// subtracts 1 at the other, and a sum over each subtree gives the counts.
void SyncDependenceAnalysis::countSubtreeExits() {
  const DominatorTree &tree = getDominators();
  subtreeExitCounts.resize(getNumNodes());
  SmallVector<Edge, 64> treeEdges;
  for (unsigned child : llvm::drop_begin(tree.getTopDownOrder()))
    treeEdges.emplace_back(tree.getIDom(child), child);
  Digraph children(getNumNodes(), treeEdges);

  SmallVector<unsigned, 64> dominatorsByDepth, stack = {0};
  while (!stack.empty()) {
    unsigned from = stack.pop_back_val();
    dominatorsByDepth.resize(tree.getDepth(from));
    dominatorsByDepth.push_back(from);
    llvm::append_range(stack, children.getSuccessors(from));
    for (unsigned to : getSuccessors(from)) {
      // The depth of the nearest common dominator of `from` and `to`.
      unsigned commonDepth = tree.getDepth(to) - !tree.dominates(to, from);
      for (unsigned level : {0, 1}) {
        if (commonDepth + level + 1 < dominatorsByDepth.size()) {
          ++subtreeExitCounts[from][level];
          --subtreeExitCounts[dominatorsByDepth[commonDepth + level]][level];
        }
      }
    }
  }
  for (auto [parent, child] : llvm::reverse(treeEdges))
    for (unsigned level : {0, 1})
      subtreeExitCounts[parent][level] += subtreeExitCounts[child][level];
}

/// Returns whether every edge that leaves the dominator subtree of `node`'s
/// immediate dominator starts in the subtree of `node`. No branch between the
/// two then has disjoint paths to anything outside.
bool SyncDependenceAnalysis::isOnlyExitOfIDomSubtree(unsigned node) {
  if (subtreeExitCounts.empty())
    countSubtreeExits();
  unsigned idom = getDominators().getIDom(node);
  assert(idom != noNode && "the entry block has no immediate dominator");
  return subtreeExitCounts[idom][0] == subtreeExitCounts[node][1];
}

/// Appends the predecessors of `node`. For one in a loop that exits only to
/// `node` and does not contain `start`, appends the loop's entering nodes
/// instead. Skipping such loops keeps the cost of a deep nest linear.
void SyncDependenceAnalysis::appendPredecessorsSkippingLoops(
    unsigned node, unsigned start, SmallVectorImpl<unsigned> &predecessors) {
  for (unsigned from : getPredecessors(node)) {
    const Cycle *loop =
        hasIrreducibleCycle() ? nullptr : getOutermostExitedCycle(from, node);
    if (!loop || contains(loop, start) ||
        !llvm::all_of(getRepresentativeExitEdges(loop),
                      [&](Edge exit) { return exit.second == node; })) {
      predecessors.push_back(from);
      continue;
    }
    for (unsigned entering : getPredecessors(loop->header))
      if (!contains(loop, entering))
        predecessors.push_back(entering);
  }
}

/// Appends to `branches` those that select among `labeledEdges`, which enter
/// `join`.
void SyncDependenceAnalysis::findJoinBranches(
    unsigned join, ArrayRef<LabeledEdge> labeledEdges, BranchList &branches) {
  if (haveSameLabel(labeledEdges))
    return;
  // Most joins close a diamond or a triangle whose arms are single blocks.
  if (labeledEdges.size() == 2) {
    auto skipArm = [&](unsigned arm) {
      ArrayRef<unsigned> predecessors = getPredecessors(arm);
      bool isArm = arm != join && predecessors.size() == 1 &&
                   getSuccessors(arm).size() == 1;
      return isArm ? predecessors[0] : arm;
    };
    unsigned branch = skipArm(labeledEdges[0].first);
    if (branch == skipArm(labeledEdges[1].first) &&
        getSuccessors(branch).size() == 2) {
      branches.push_back(getTerminator(branch));
      return;
    }
  }

  // Paths start at the nearest common dominator of the edges, but may go around
  // any cycle that contains it and does not contain `join`.
  const DominatorTree &tree = getDominators();
  unsigned start = llvm::min_element(labeledEdges)->first;
  for (unsigned from : llvm::make_first_range(labeledEdges))
    while (!tree.dominates(start, from))
      start = tree.getIDom(start);
  const Cycle *exitedCycle = getOutermostExitedCycle(start, join);
  auto appendPredecessors = [&](unsigned node,
                                SmallVectorImpl<unsigned> &predecessors) {
    if (node == join)
      return;
    if (exitedCycle && contains(exitedCycle, node)) {
      llvm::copy_if(getPredecessors(node), std::back_inserter(predecessors),
                    [&](unsigned from) { return contains(exitedCycle, from); });
      return;
    }
    if (node == start)
      return;
    unsigned idom = tree.getIDom(node);
    if (idom != start && !hasIrreducibleCycle() &&
        getPredecessors(node).size() > 1 && getCycle(idom) == getCycle(node) &&
        isOnlyExitOfIDomSubtree(node))
      predecessors.push_back(idom);
    else
      appendPredecessorsSkippingLoops(node, start, predecessors);
  };
  findBranchesWithDisjointPaths(labeledEdges, appendPredecessors, branches);
}

const Cfg::Cycle *
SyncDependenceAnalysis::getIrreducibleCycle(unsigned node) const {
  if (!hasIrreducibleCycle())
    return nullptr;
  const Cycle *outermost = nullptr;
  for (unsigned from : getPredecessors(node))
    for (const Cycle *cycle = getCycle(node); cycle && !contains(cycle, from);
         cycle = cycle->parent)
      if (cycle->isIrreducible && (!outermost || cycle->size > outermost->size))
        outermost = cycle;
  return outermost;
}

bool SyncDependenceAnalysis::isCycleEntry(Block *block) const {
  unsigned node = getNode(block);
  const Cycle *cycle = node == noNode ? nullptr : getCycle(node);
  return cycle && (cycle->header == node || getIrreducibleCycle(node));
}

/// Appends every branch in `cycle`, and the branches that select its entry. An
/// irreducible cycle has no single header at which threads reconverge, so any
/// of those can make them execute different iterations together.
void SyncDependenceAnalysis::addIrreducibleCycleBranches(const Cycle *cycle,
                                                         BranchList &branches) {
  assert(cycle->isIrreducible && "expected an irreducible cycle");
  SmallVector<LabeledEdge> enteringEdges;
  for (unsigned node : getCycleNodes(cycle)) {
    if (getSuccessors(node).size() > 1)
      branches.push_back(getTerminator(node));
    for (unsigned from : getPredecessors(node))
      if (!contains(cycle, from))
        enteringEdges.emplace_back(from, enteringEdges.size());
  }
  findJoinBranches(cycle->header, enteringEdges, branches);
}

SyncDependenceAnalysis::Branches
SyncDependenceAnalysis::getSyncDependences(unsigned node,
                                           ArrayRef<LabeledEdge> labeledEdges) {
  if (haveSameLabel(labeledEdges))
    return {};
  assert(labeledEdges.size() == getPredecessors(node).size() &&
         "expected a label for each edge into the node");
  if (const Cycle *cycle = getIrreducibleCycle(node))
    return getOrCompute(CycleExit, cycle->header, noNode,
                        [&](BranchList &branches) {
                          addIrreducibleCycleBranches(cycle, branches);
                        });

  // Threads that execute one iteration together all came from outside the
  // cycle, or all from the previous iteration.
  const Cycle *cycle = getCycle(node);
  SmallVector<LabeledEdge, 4> forwardEdges, backEdges;
  // The labels are part of the cache key. If they do not fit, each edge
  // conservatively gets a label of its own.
  constexpr unsigned maxPackedLabels = 16;
  uint64_t packedLabels = 0;
  for (auto [index, edge] : llvm::enumerate(labeledEdges)) {
    bool isBackEdge =
        cycle && cycle->header == node && contains(cycle, edge.first);
    unsigned label =
        labeledEdges.size() <= maxPackedLabels ? edge.second : index;
    (isBackEdge ? backEdges : forwardEdges).emplace_back(edge.first, label);
    packedLabels = packedLabels * maxPackedLabels + label;
  }
  if (forwardEdges.size() < 2 && backEdges.size() < 2)
    return {};
  return getOrCompute(Join, node, packedLabels, [&](BranchList &branches) {
    findJoinBranches(node, forwardEdges, branches);
    findJoinBranches(node, backEdges, branches);
  });
}

SyncDependenceAnalysis::Branches
SyncDependenceAnalysis::getSyncDependences(Block *block) {
  SmallVector<LabeledEdge> labeledEdges;
  for (Block *predecessor : block->getPredecessors())
    if (unsigned from = getNode(predecessor); from != noNode)
      labeledEdges.emplace_back(from, labeledEdges.size());
  return getSyncDependences(getNode(block), labeledEdges);
}

/// Returns whether `node` has one predecessor and no successor. A cycle exit to
/// such a node matters only to the uses in that node.
static bool isTerminalExit(const Cfg &cfg, unsigned node) {
  return cfg.getSuccessors(node).empty() &&
         cfg.getPredecessors(node).size() == 1;
}

/// Appends to `branches` those that select between a back edge and an exit of
/// `cycle`. Of the terminal exits, only `terminalExit` counts.
void SyncDependenceAnalysis::findCycleExitBranches(const Cycle *cycle,
                                                   unsigned terminalExit,
                                                   BranchList &branches) {
  if (cycle->isIrreducible) {
    addIrreducibleCycleBranches(cycle, branches);
    return;
  }
  constexpr unsigned backEdgeLabel = 0, exitLabel = 1;
  SmallVector<LabeledEdge> labeledEdges;
  for (unsigned from : getPredecessors(cycle->header))
    if (contains(cycle, from))
      labeledEdges.emplace_back(from, backEdgeLabel);
  for (auto [from, to] : getExitEdges(cycle))
    if (!isTerminalExit(*this, to) || to == terminalExit)
      labeledEdges.emplace_back(from, exitLabel);

  // Most loops have one latch, and one exit from the latch or the header.
  if (labeledEdges.size() == 2 && labeledEdges[1].second == exitLabel) {
    unsigned latch = labeledEdges[0].first, exiting = labeledEdges[1].first;
    if (getCycle(exiting) == cycle &&
        (exiting == latch || exiting == cycle->header)) {
      branches.push_back(getTerminator(exiting));
      return;
    }
  }
  auto appendPredecessors = [&](unsigned node,
                                SmallVectorImpl<unsigned> &predecessors) {
    if (node != cycle->header)
      appendPredecessorsSkippingLoops(node, cycle->header, predecessors);
  };
  findBranchesWithDisjointPaths(labeledEdges, appendPredecessors, branches);
}

SmallVector<SyncDependenceAnalysis::Branches, 1>
SyncDependenceAnalysis::getTemporalDivergenceBranches(Block *from, Block *to) {
  SmallVector<Branches, 1> branchesPerCycle;
  unsigned inside = getNode(from);
  const Cycle *cycle = inside == noNode ? nullptr : getCycle(inside);
  unsigned outside = cycle ? getNode(to) : noNode;
  if (outside == noNode)
    return branchesPerCycle;
  unsigned terminalExit = isTerminalExit(*this, outside) ? outside : noNode;
  for (; cycle && !contains(cycle, outside); cycle = cycle->parent)
    branchesPerCycle.push_back(getOrCompute(
        CycleExit, cycle->header, terminalExit, [&](BranchList &branches) {
          findCycleExitBranches(cycle, terminalExit, branches);
        }));
  return branchesPerCycle;
}

ArrayRef<Block *> SyncDependenceAnalysis::getReturnBlocks() {
  if (!returnBlocks) {
    returnBlocks.emplace();
    for (unsigned node : llvm::seq(getNumNodes()))
      if (getSuccessors(node).empty() && !getBlock(node)->empty() &&
          !isUnreachable(getTerminator(node)))
        returnBlocks->push_back(getBlock(node));
  }
  return *returnBlocks;
}

SyncDependenceAnalysis::Branches
SyncDependenceAnalysis::getReturnSyncDependences() {
  return getOrCompute(Return, 0, 0, [&](BranchList &branches) {
    SmallVector<LabeledEdge> labeledEdges;
    for (Block *block : getReturnBlocks())
      labeledEdges.emplace_back(getNode(block), labeledEdges.size());
    auto appendPredecessors = [&](unsigned node,
                                  SmallVectorImpl<unsigned> &predecessors) {
      llvm::append_range(predecessors, getPredecessors(node));
    };
    findBranchesWithDisjointPaths(labeledEdges, appendPredecessors, branches);
  });
}
