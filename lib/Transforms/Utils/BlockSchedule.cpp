//===- BlockSchedule.cpp - Block order for structurization ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// This is list scheduling with one pair of ready lists for each open loop. In
//
//   ^entry: cf.cond_br %done, ^exit, ^sync
//   ^sync:  gpu.barrier ...
//   ^exit:  memref.store ...; gpu.return
//
// ^exit is scheduled before ^sync, because it leads to no blocking collective.

#include "BlockSchedule.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// A loop whose blocks are being scheduled.
struct LoopInProgress {
  /// Null for the whole region.
  const Cfg::Cycle *cycle;
  /// The index of the entry of its header.
  unsigned start;
  bool hasBlockingOp;
  /// The nodes whose predecessors are all scheduled, indexed by whether they
  /// dominate a blocking collective.
  std::array<SmallVector<unsigned>, 2> readyLists = {};
};
} // namespace

BlockSchedule::BlockSchedule(
    Cfg &cfg,
    function_ref<SynchronizationKind(Operation *)> getSynchronizationKind) {
  const DominatorTree &dominators = cfg.getDominators();
  unsigned nodeCount = cfg.getNumNodes();
  BitVector hasBlockingOp(nodeCount);
  BitVector dominatesBlockingOp(nodeCount), dominatesCollective(nodeCount);
  SmallVector<unsigned> forwardEdgeCounts(nodeCount);
  for (unsigned node : llvm::reverse(dominators.getTopDownOrder())) {
    cfg.getBlock(node)->walk([&](Operation *op) {
      SynchronizationKind kind = getSynchronizationKind(op);
      if (kind == SynchronizationKind::Blocking) {
        hasBlockingOp.set(node);
        dominatesBlockingOp.set(node);
      }
      if (kind != SynchronizationKind::None)
        dominatesCollective.set(node);
    });
    for (BitVector *property : {&dominatesBlockingOp, &dominatesCollective})
      if (node && property->test(node))
        property->set(dominators.getIDom(node));
    for (unsigned successor : cfg.getSuccessors(node))
      if (!dominators.dominates(successor, node))
        ++forwardEdgeCounts[successor];
  }

  PostDominanceInfo postDominance;
  SmallVector<LoopInProgress> loopStack = {{nullptr, 0, false}};
  loopStack[0].readyLists[0] = {0};
  SmallVector<unsigned> pendingEdgeCounts = forwardEdgeCounts;
  SmallVector<unsigned> firstPredecessorIndices(nodeCount, noNode);
  // Returns whether `node`, which has just become ready, is scheduled within
  // `loop`. That includes an early exit that is reached only from the loop.
  auto belongsTo = [&](unsigned node, const LoopInProgress &loop) {
    if (!loop.cycle || cfg.contains(loop.cycle, node))
      return true;
    return loop.hasBlockingOp && !dominatesCollective[node] &&
           firstPredecessorIndices[node] >= loop.start &&
           !postDominance.postDominates(cfg.getBlock(node),
                                        cfg.getBlock(loop.cycle->header));
  };
  while (!loopStack.empty()) {
    auto &readyLists = loopStack.back().readyLists;
    auto &readyList = readyLists[0].empty() ? readyLists[1] : readyLists[0];
    if (readyList.empty()) {
      LoopInProgress finished = loopStack.pop_back_val();
      if (finished.cycle)
        entries[finished.start].loopEnd = entries.size();
      continue;
    }
    unsigned node = readyList.pop_back_val();
    unsigned index = entries.size();
    entries.push_back({node, 0, forwardEdgeCounts[node]});
    if (const Cfg::Cycle *cycle = cfg.getCycle(node);
        cycle && cycle->header == node) {
      bool isBlocking =
          llvm::any_of(cfg.getCycleNodes(cycle),
                       [&](unsigned member) { return hasBlockingOp[member]; });
      loopStack.push_back({cycle, index, isBlocking});
      maxLoopDepth = std::max<unsigned>(maxLoopDepth, loopStack.size() - 1);
    }
    // The ready lists are stacks. Pushing a join first makes the other
    // successor follow its branch directly.
    auto successors = llvm::to_vector(llvm::reverse(cfg.getSuccessors(node)));
    if (successors.size() == 2 &&
        forwardEdgeCounts[successors[0]] < forwardEdgeCounts[successors[1]])
      std::swap(successors[0], successors[1]);
    for (unsigned successor : successors) {
      if (dominators.dominates(successor, node))
        continue;
      firstPredecessorIndices[successor] =
          std::min(firstPredecessorIndices[successor], index);
      --pendingEdgeCounts[successor];
      if (pendingEdgeCounts[successor] != 0)
        continue;
      auto loop = llvm::find_if(llvm::reverse(loopStack),
                                [&](const LoopInProgress &candidate) {
                                  return belongsTo(successor, candidate);
                                });
      loop->readyLists[dominatesBlockingOp[successor]].push_back(successor);
    }
  }
  assert(entries.size() == nodeCount && "expected a reducible CFG");
}

void BlockSchedule::print(llvm::raw_ostream &os) const {
  SmallVector<unsigned> loopEnds;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    if (index)
      os << ' ';
    if (entry.loopEnd) {
      os << '(';
      loopEnds.push_back(entry.loopEnd);
    }
    os << entry.node;
    while (!loopEnds.empty() && loopEnds.back() == index + 1) {
      os << ')';
      loopEnds.pop_back();
    }
  }
}
