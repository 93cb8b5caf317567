//===- Cfg.cpp - A region's control-flow graph and its cycles -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/ControlFlow/Cfg.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/IR/Operation.h"

#include <algorithm>
#include <numeric>

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numCfgs, "control-flow", "Number of CFGs built");

Cfg::Cfg(Region &region) {
  assert(!region.empty() && "an empty region has no CFG");
  struct StackEntry {
    unsigned node;
    MutableArrayRef<BlockOperand> remainingEdges;
  };
  SmallVector<StackEntry, 32> stack;
  SmallVector<Edge, 64> edges;
  // One past the last descendant of each node, or `noNode` while the node is on
  // the stack.
  SmallVector<unsigned, 64> subtreeEnds;
  auto visitBlock = [&](Block *block) {
    auto [entry, isNew] = blockToNode.try_emplace(block, blocks.size());
    if (isNew) {
      blocks.push_back(block);
      subtreeEnds.push_back(noNode);
      stack.push_back({entry->second, {}});
      if (!block->empty())
        stack.back().remainingEdges = block->back().getBlockOperands();
    }
    return entry->second;
  };
  size_t blockCount = llvm::range_size(region);
  blockToNode.reserve(blockCount);
  blocks.reserve(blockCount);
  subtreeEnds.reserve(blockCount);
  stack.reserve(blockCount);
  edges.reserve(2 * blockCount);

  bool hasBackEdge = false;
  visitBlock(&region.front());
  while (!stack.empty()) {
    auto [node, remainingEdges] = stack.back();
    if (remainingEdges.empty()) {
      subtreeEnds[node] = blocks.size();
      stack.pop_back();
      continue;
    }
    stack.back().remainingEdges = remainingEdges.drop_front();
    size_t visitedCount = blocks.size();
    unsigned successor = visitBlock(remainingEdges.front().get());
    edges.emplace_back(node, successor);
    hasBackEdge |= successor < visitedCount && subtreeEnds[successor] == noNode;
  }
  static_cast<Digraph &>(*this) = Digraph(blocks.size(), edges);
  if (hasBackEdge) {
    findCycles(subtreeEnds);
    layOutCycles();
  }
  ++numCfgs;
  GPUSAFE_DEBUG("control-flow")
      << "CFG at " << region.getLoc() << ": " << *this;
}

/// Finds the cycles with Havlak's algorithm. It visits the headers in reverse
/// preorder, and collapses into each one the descendants that reach its back
/// edges.
void Cfg::findCycles(ArrayRef<unsigned> subtreeEnds) {
  auto isDescendant = [&](unsigned node, unsigned header) {
    return header <= node && node < subtreeEnds[header];
  };
  auto isHeader = [&](unsigned node) {
    return llvm::any_of(getPredecessors(node), [&](unsigned from) {
      return isDescendant(from, node);
    });
  };
  cycles.reserve(llvm::count_if(llvm::seq(getNumNodes()), isHeader));
  innermostCycles.resize(getNumNodes());

  // A union-find structure with path halving.
  SmallVector<unsigned, 64> collapsedInto(getNumNodes());
  std::iota(collapsedInto.begin(), collapsedInto.end(), 0);
  auto findRepresentative = [&](unsigned node) {
    while (collapsedInto[node] != node) {
      collapsedInto[node] = collapsedInto[collapsedInto[node]];
      node = collapsedInto[node];
    }
    return node;
  };
  // For each irreducible cycle's header, the sources of the edges that enter
  // the cycle elsewhere.
  DenseMap<unsigned, SmallVector<unsigned>> sideEntries;

  SmallVector<unsigned, 64> worklist;
  for (unsigned header : llvm::reverse(llvm::seq(getNumNodes()))) {
    for (unsigned from : getPredecessors(header))
      if (isDescendant(from, header))
        worklist.push_back(from);
    if (worklist.empty())
      continue;
    assert(cycles.size() < cycles.capacity() &&
           "growing `cycles` would invalidate the pointers into it");
    Cycle *cycle = &cycles.emplace_back(Cycle{header});
    innermostCycles[header] = cycle;
    while (!worklist.empty()) {
      unsigned from = worklist.pop_back_val();
      if (!isDescendant(from, header)) {
        cycle->isIrreducible = true;
        hasIrreducible = true;
        sideEntries[header].push_back(from);
        continue;
      }
      unsigned node = findRepresentative(from);
      if (node == header)
        continue;
      collapsedInto[node] = header;
      if (innermostCycles[node])
        innermostCycles[node]->parent = cycle;
      else
        innermostCycles[node] = cycle;
      llvm::append_range(worklist, getPredecessors(node));
      if (auto entries = sideEntries.find(node); entries != sideEntries.end()) {
        llvm::append_range(worklist, entries->second);
        sideEntries.erase(entries);
      }
    }
  }
}

/// Orders the nodes so that each cycle is contiguous, which makes `contains` a
/// range check.
void Cfg::layOutCycles() {
  for (Cycle *cycle : innermostCycles)
    if (cycle)
      ++cycle->size;
  auto getIndex = [&](const Cycle *cycle) { return cycle - cycles.data(); };
  for (Cycle &cycle : cycles)
    if (cycle.parent)
      cycles[getIndex(cycle.parent)].size += cycle.size;

  // The next free index in each cycle. The last entry is for the top level.
  SmallVector<unsigned> nextIndices(cycles.size() + 1);
  auto reserveRange = [&](const Cycle *cycle, unsigned count) {
    unsigned &next = cycle ? nextIndices[getIndex(cycle)] : nextIndices.back();
    unsigned start = next;
    next += count;
    return start;
  };
  for (Cycle &cycle : llvm::reverse(cycles)) {
    cycle.start = reserveRange(cycle.parent, cycle.size);
    nextIndices[getIndex(&cycle)] = cycle.start;
  }
  cycleNodes.resize(getNumNodes());
  cycleNodeIndices.resize(getNumNodes());
  for (unsigned node : llvm::seq(getNumNodes())) {
    cycleNodeIndices[node] = reserveRange(innermostCycles[node], 1);
    cycleNodes[cycleNodeIndices[node]] = node;
  }
  assert(nextIndices.back() == getNumNodes() &&
         "the top level must cover every node once");
}

const DominatorTree &Cfg::getDominators() {
  if (!dominators)
    dominators.emplace(*this, 0);
  return *dominators;
}

const Cfg::Cycle *Cfg::getOutermostExitedCycle(unsigned inside,
                                               unsigned outside) const {
  const Cycle *exitedCycle = nullptr;
  for (const Cycle *cycle = getCycle(inside);
       cycle && !contains(cycle, outside); cycle = cycle->parent)
    exitedCycle = cycle;
  return exitedCycle;
}

ArrayRef<Digraph::Edge> Cfg::getRepresentativeExitEdges(const Cycle *cycle) {
  if (!representativeExitEdges.empty())
    return representativeExitEdges[cycle - cycles.data()];
  representativeExitEdges.resize(cycles.size());
  for (unsigned to : llvm::seq(getNumNodes())) {
    for (unsigned from : getPredecessors(to)) {
      for (const Cycle *exited = innermostCycles[from];
           exited && !contains(exited, to); exited = exited->parent) {
        auto &edges = representativeExitEdges[exited - cycles.data()];
        // If this cycle has edges to `to` from two sources, so do its parents.
        if (edges.size() >= 2 && edges.end()[-2].second == to &&
            edges.end()[-2].first != edges.back().first)
          break;
        edges.emplace_back(from, to);
      }
    }
  }
  return representativeExitEdges[cycle - cycles.data()];
}

SmallVector<Digraph::Edge> Cfg::getExitEdges(const Cycle *cycle) {
  ArrayRef<Edge> representatives = getRepresentativeExitEdges(cycle);
  // An edge is omitted only if its target occurs twice.
  if (std::ranges::adjacent_find(representatives, {}, &Edge::second) ==
      representatives.end())
    return SmallVector<Edge>(representatives);
  SmallVector<Edge> exitEdges;
  for (auto [index, exit] : llvm::enumerate(representatives))
    if (index == 0 || representatives[index - 1].second != exit.second)
      for (unsigned from : getPredecessors(exit.second))
        if (contains(cycle, from))
          exitEdges.emplace_back(from, exit.second);
  return exitEdges;
}

void Cfg::print(raw_ostream &os) const {
  Digraph::print(os);
  for (const Cycle &cycle : llvm::reverse(cycles)) {
    os << (cycle.isIrreducible ? ", irreducible cycle " : ", cycle ")
       << cycle.header << ": [";
    SmallVector<unsigned> nodes(getCycleNodes(&cycle));
    llvm::sort(nodes);
    llvm::interleaveComma(nodes, os);
    os << ']';
  }
}

raw_ostream &gpusafe::operator<<(raw_ostream &os, const Cfg &cfg) {
  cfg.print(os);
  return os;
}
