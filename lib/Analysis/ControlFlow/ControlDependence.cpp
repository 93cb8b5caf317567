//===- ControlDependence.cpp - Control dependence analysis ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The edge (A, B) controls each block from B up the post-dominator tree to, but
// excluding, ipdom(A). Explicit sets are quadratic in the depth of a loop nest,
// so they are stored as mergeable heaps, keyed by the depth of ipdom(A). A
// block's heap merges its incoming edges with the heaps of its children in the
// tree, from which the edges whose range ends at the block are popped.

#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace mlir::gpusafe;

raw_ostream &gpusafe::operator<<(raw_ostream &os, const BranchEdge &edge) {
  if (!edge.branch)
    return os << "no edge";
  return os << (edge.branch->getNumSuccessors() ? "successor " : "region ")
            << edge.index << " of " << edge.branch->getName() << " at "
            << edge.branch->getLoc();
}

void ControlDependenceSet::print(raw_ostream &os) const {
  SmallVector<BranchEdge> edges;
  SmallVector<const ControlDependenceSet *> worklist = {this};
  while (!worklist.empty()) {
    const ControlDependenceSet *set = worklist.pop_back_val();
    if (!set)
      continue;
    if (set->edge.branch)
      edges.push_back(set->edge);
    worklist.append({set->right, set->left});
  }
  os << '{';
  llvm::interleaveComma(edges, os);
  os << '}';
}

raw_ostream &gpusafe::operator<<(raw_ostream &os,
                                 const ControlDependenceSet &set) {
  set.print(os);
  return os;
}

/// Returns the union of two heaps, and changes neither. The recursion follows
/// right spines, whose length is logarithmic in a leftist heap.
ControlDependenceSet *
ControlDependenceAnalysis::mergeHeaps(ControlDependenceSet *lhs,
                                      ControlDependenceSet *rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  if (lhs->depth < rhs->depth)
    std::swap(lhs, rhs);
  auto *top = new (allocator) ControlDependenceSet(*lhs);
  top->right = mergeHeaps(lhs->right, rhs);
  if (!top->left || top->left->rank < top->right->rank)
    std::swap(top->left, top->right);
  top->rank = top->right ? top->right->rank + 1 : 1;
  return top;
}

/// Returns the reverse of `cfg`, the CFG of `region`, with a virtual exit as
/// its last node.
static Digraph buildReverseGraph(const Cfg &cfg, Region &region) {
  unsigned exit = cfg.getNumNodes();
  SmallVector<Digraph::Edge, 64> edges;
  bool hasCycle = false;
  for (unsigned node : llvm::seq(exit)) {
    hasCycle |= cfg.getCycle(node) != nullptr;
    if (cfg.getSuccessors(node).empty())
      edges.emplace_back(exit, node);
    for (unsigned successor : cfg.getSuccessors(node))
      edges.emplace_back(successor, node);
  }
  Digraph graph(exit + 1, edges);
  if (!hasCycle || DominatorTree(graph, exit).getTopDownOrder().size() > exit)
    return graph;

  // An infinite loop needs an arbitrary edge to the exit. Take those that
  // upstream chooses, so that the result agrees with what LLVM's passes see.
  PostDominanceInfo postDominance;
  for (Block *block : postDominance.getDomTree(&region).roots())
    if (unsigned node = cfg.getNode(block); node != noNode)
      edges.emplace_back(exit, node);
  return {exit + 1, edges};
}

/// Returns the reverse of `cfg` with a virtual exit as its last node, and
/// without the edges into code that can only trap. Sets `reachesReturn` for the
/// nodes outside such code.
Digraph ControlDependenceAnalysis::buildReverseGraphWithoutTraps(
    const Cfg &cfg, BitVector &reachesReturn) {
  unsigned exit = cfg.getNumNodes();
  SmallVector<Digraph::Edge, 64> edges;
  edges.reserve(size_t(2) * exit);
  SmallVector<unsigned, 32> returns, traps;
  BitVector isTerminating(exit), reachesTrap(exit);
  for (unsigned node : llvm::seq(exit)) {
    LaneOpKind kind = terminatingBlocks.lookup(cfg.getBlock(node));
    if (kind == LaneOpKind::None && !cfg.getSuccessors(node).empty())
      continue;
    isTerminating.set(node);
    edges.emplace_back(exit, node);
    bool isTrap = kind == LaneOpKind::Trap ||
                  (kind == LaneOpKind::None && !cfg.getBlock(node)->empty() &&
                   isUnreachable(cfg.getTerminator(node)));
    (isTrap ? traps : returns).push_back(node);
  }
  // Sets `marks` for the nodes that reach one in `worklist`, which it empties.
  auto markPredecessors = [&](BitVector &marks,
                              SmallVectorImpl<unsigned> &worklist) {
    for (unsigned node : worklist)
      marks.set(node);
    while (!worklist.empty()) {
      for (unsigned predecessor :
           cfg.getPredecessors(worklist.pop_back_val())) {
        if (isTerminating[predecessor] || marks[predecessor])
          continue;
        marks.set(predecessor);
        worklist.push_back(predecessor);
      }
    }
  };
  reachesReturn.resize(exit);
  markPredecessors(reachesReturn, returns);
  markPredecessors(reachesTrap, traps);

  // An infinite loop is treated as returning from its header. One that can trap
  // is part of an assertion's failure path, unless it contains a collective.
  Region *region = cfg.getBlock(0)->getParent();
  auto containsCollective = [&](const Cfg::Cycle *cycle) {
    return llvm::any_of(collectiveBlocks, [&](Block *block) {
      unsigned node = cfg.getNode(region->findAncestorBlockInRegion(*block));
      return node != noNode && cfg.contains(cycle, node);
    });
  };
  bool neverReturns = !reachesReturn[0];
  for (unsigned node : llvm::reverse(llvm::seq(exit))) {
    const Cfg::Cycle *cycle = cfg.getCycle(node);
    if (!cycle || cycle->parent || cycle->header != node ||
        reachesReturn[node] ||
        (reachesTrap[node] && !neverReturns && !containsCollective(cycle)))
      continue;
    edges.emplace_back(exit, node);
    returns.push_back(node);
    markPredecessors(reachesReturn, returns);
  }

  for (unsigned node : llvm::seq(exit))
    if (!isTerminating[node])
      for (unsigned successor : cfg.getSuccessors(node))
        if (reachesReturn[successor] || !reachesReturn[node])
          edges.emplace_back(successor, node);
  return {exit + 1, edges};
}

/// Computes the dependences of the blocks of `region` on its own terminators.
void ControlDependenceAnalysis::computeRegion(Region &region,
                                              RegionInfo &info) {
  if (ignoresTraps()) {
    info.cfg = &callGraph->getSyncDependenceAnalysis(region);
  } else {
    ownedCfgs.push_back(std::make_unique<Cfg>(region));
    info.cfg = ownedCfgs.back().get();
  }
  const Cfg &cfg = *info.cfg;
  unsigned exit = cfg.getNumNodes();
  BitVector reachesReturn;
  DominatorTree postDominators(
      ignoresTraps() ? buildReverseGraphWithoutTraps(cfg, reachesReturn)
                     : buildReverseGraph(cfg, region),
      exit);
  GPUSAFE_DEBUG("control-flow") << "post-dominators with the virtual exit "
                                << exit << ": " << postDominators;

  auto canControl = [&](unsigned from, unsigned to) {
    if (ignoresTraps())
      return reachesReturn[to] || !reachesReturn[from];
    return cfg.getSuccessors(from).size() > 1;
  };
  info.sets.resize(exit + 1);
  for (unsigned node : llvm::seq(exit)) {
    unsigned join = postDominators.getIDom(node);
    if (join == noNode || terminatingBlocks.contains(cfg.getBlock(node)))
      continue;
    for (auto [index, successor] : llvm::enumerate(cfg.getSuccessors(node))) {
      if (successor == join || !canControl(node, successor))
        continue;
      auto *singleton = new (allocator)
          ControlDependenceSet{{cfg.getTerminator(node), unsigned(index)}};
      singleton->depth = postDominators.getDepth(join);
      info.sets[successor] = mergeHeaps(info.sets[successor], singleton);
    }
  }
  for (unsigned node :
       llvm::reverse(llvm::drop_begin(postDominators.getTopDownOrder()))) {
    ControlDependenceSet *set = info.sets[node];
    unsigned parent = postDominators.getIDom(node);
    while (set && set->depth >= postDominators.getDepth(parent))
      set = mergeHeaps(set->left, set->right);
    info.sets[parent] = mergeHeaps(info.sets[parent], set);
  }
  assert(!info.sets[exit] && "the virtual exit post-dominates every branch");
}

ControlDependenceAnalysis::RegionInfo &
ControlDependenceAnalysis::getRegionInfo(Region *region) {
  if (auto cached = regions.find(region); cached != regions.end())
    return cached->second;
  RegionInfo info;
  if (region->hasOneBlock())
    info.sets = {nullptr};
  else
    computeRegion(*region, info);

  // Every block also depends on the entry into its region. Under a root that
  // holds whole functions, only structured ops are branches.
  Operation *parent = region->getParentOp();
  if (parent != root &&
      (ignoresTraps() || isa<RegionBranchOpInterface>(parent))) {
    auto *entry = new (allocator)
        ControlDependenceSet{{parent, region->getRegionNumber()}};
    for (ControlDependenceSet *&set : info.sets)
      set = set ? new (allocator) ControlDependenceSet{{}, set, entry} : entry;
  }
  return regions.try_emplace(region, std::move(info)).first->second;
}

ControlDependenceSet *ControlDependenceAnalysis::getDependences(Block *block) {
  RegionInfo &info = getRegionInfo(block->getParent());
  unsigned node = info.cfg ? info.cfg->getNode(block) : 0;
  if (node != noNode)
    return info.sets[node];
  // No execution reaches the block, but it still belongs to its region.
  return ignoresTraps() ? nullptr : info.sets.back();
}

SmallVector<ControlDependenceSet *>
ControlDependenceAnalysis::collectTransitive(
    ArrayRef<ControlDependenceSet *> sets) {
  SmallVector<ControlDependenceSet *> collected;
  auto collectSet = [&](ControlDependenceSet *set) {
    if (set && set->collectedIndex == noNode) {
      set->collectedIndex = collected.size();
      collected.push_back(set);
    }
  };
  llvm::for_each(sets, collectSet);
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to `collected`.
  for (size_t index = 0; index < collected.size(); ++index) {
    ControlDependenceSet *set = collected[index];
    collectSet(set->left);
    collectSet(set->right);
    Operation *branch = set->edge.branch;
    if (!branch)
      continue;
    set->branchDependences = getDependences(branch->getBlock());
    collectSet(set->branchDependences);
    // An unconditional edge only passes on the dependences of its source.
    if (ignoresTraps() &&
        (branch->getNumSuccessors() == 1 || executesRegionOnce(branch)))
      set->edge = {};
  }
  return collected;
}

SmallVector<Operation *>
gpusafe::findControllingBranches(Operation *root, ArrayRef<Operation *> ops) {
  ControlDependenceAnalysis analysis(root);
  SmallVector<ControlDependenceSet *> sets;
  for (Operation *op : ops) {
    ControlDependenceSet *set = analysis.getDependences(op->getBlock());
    if (!set)
      continue;
    GPUSAFE_DEBUG("control-flow") << op->getName() << " at " << op->getLoc()
                                  << " is control dependent on " << *set;
    sets.push_back(set);
  }
  SmallVector<Operation *> branches;
  DenseSet<Operation *> visited(llvm::from_range, ops);
  for (ControlDependenceSet *set : analysis.collectTransitive(sets))
    if (set->edge.branch && visited.insert(set->edge.branch).second)
      branches.push_back(set->edge.branch);
  return branches;
}
