//===- SectionFinder.cpp - Finds candidate sections to simulate -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SectionFinder.h"
#include "BlockSimulator.h"
#include "GpuSafe/Analysis/ControlFlow/Cfg.h"

namespace mlir::gpusafe::workgroup {

SmallVector<Operation *> SectionFinder::findFirstOps() {
  Operation *kernel = analysis.context.getKernel();
  llvm::SetVector<Operation *> firstOps;
  std::map<Region *, Cfg> cfgs;
  kernel->walk([&](Operation *barrier) {
    if (!isBlockBarrier(barrier) || visitedBarriers.contains(barrier))
      return;
    Operation *&loop = barrierLoops[barrier];
    SmallVector<Operation *> ops;
    for (Operation *op = barrier; op != kernel; op = op->getParentOp()) {
      ops.push_back(op);
      if (!loop && isa<LoopLikeOpInterface>(op))
        loop = op;
      Region *region = op->getParentRegion();
      if (region->hasOneBlock())
        continue;
      Cfg &cfg = cfgs.try_emplace(region, *region).first->second;
      unsigned node = cfg.getNode(op->getBlock());
      if (node == noNode)
        return;
      for (const Cfg::Cycle *cycle = cfg.getCycle(node); cycle;
           cycle = cycle->parent) {
        if (!loop)
          loop = cfg.getTerminator(cycle->header);
        // A rotated loop has a preheader, and a guard before that.
        auto *dominator =
            analysis.dominance.getNode(cfg.getBlock(cycle->header))->getIDom();
        for (unsigned count = 0; dominator && count < 2; ++count) {
          ops.push_back(&dominator->getBlock()->back());
          dominator = dominator->getIDom();
        }
      }
    }
    firstOps.insert_range(llvm::reverse(ops));
  });
  // The blocks of a CFG are in any order, but a dominator must come first.
  SmallVector<Operation *> result(firstOps.begin(), firstOps.end());
  auto getRank = [&](Operation *op) -> unsigned {
    Region &body = kernel->getRegion(0);
    if (body.hasOneBlock())
      return 0;
    Block *block = body.findAncestorBlockInRegion(*op->getBlock());
    return 2 * analysis.dominance.getNode(block)->getLevel() +
           (op == &block->back());
  };
  llvm::stable_sort(result, [&](Operation *lhs, Operation *rhs) {
    return getRank(lhs) < getRank(rhs);
  });
  return result;
}

std::optional<SectionCandidate>
SectionFinder::findCandidate(Operation *firstOp) {
  SectionCandidate candidate;
  unsigned barrierCount = 0;
  bool hasStore = false, hasLoad = false;
  for (Operation *op = firstOp;;) {
    std::optional<SectionStep> step =
        SectionStep::match(op, analysis.postDominance);
    if (!step)
      break;
    // A barrier in a loop within the step is enough by itself.
    unsigned newBarrierCount = 0;
    step->forEachOp([&](Operation *nested) {
      auto entry = barrierLoops.find(nested);
      if (entry == barrierLoops.end() || visitedBarriers.contains(nested))
        return;
      Operation *loop = entry->second;
      bool isRepeated =
          loop && (op->isAncestor(loop) ||
                   llvm::is_contained(step->blocks, loop->getBlock()));
      newBarrierCount +=
          isRepeated && nested != op ? minSectionBarrierCount : 1;
    });
    if (candidate.steps.empty() && !newBarrierCount)
      break;
    bool isSupported = true, stores = false, loads = false;
    step->forEachOp([&](Operation *nested) {
      isSupported =
          isSupported && BlockSimulator::isSupportedOp(analysis, nested);
      if (getPlainAccessBase(nested))
        (nested->getNumResults() ? loads : stores) = true;
    });
    if (!isSupported)
      break;
    barrierCount += newBarrierCount;
    hasStore |= stores;
    hasLoad |= loads;
    candidate.steps.push_back(*step);
    if (barrierCount >= minSectionBarrierCount && hasStore && hasLoad &&
        (newBarrierCount || stores || loads))
      candidate.stepCounts.push_back(candidate.steps.size());
    op = step->getNextOp();
  }
  if (candidate.stepCounts.empty())
    return std::nullopt;
  candidate.steps.truncate(candidate.stepCounts.back());
  return candidate;
}

void SectionFinder::markVisited(ArrayRef<SectionStep> steps) {
  for (const SectionStep &step : steps)
    step.forEachOp([&](Operation *op) {
      if (isBlockBarrier(op))
        visitedBarriers.insert(op);
    });
}

SmallVector<Block *> insertPreheaders(KernelContext &context) {
  Region &body = context.getKernel().getFunctionBody();
  if (body.hasOneBlock())
    return {};
  Cfg cfg(body);
  llvm::SmallSetVector<const Cfg::Cycle *, 4> cycles;
  for (Block &block : body)
    if (unsigned node = cfg.getNode(&block);
        node != noNode && cfg.getCycle(node) &&
        llvm::any_of(llvm::make_pointer_range(block), isBlockBarrier))
      cycles.insert(cfg.getCycle(node));

  KernelAnalysis analysis(context);
  SmallVector<std::pair<Block *, SmallVector<BlockOperand *>>> entries;
  for (const Cfg::Cycle *cycle : cycles) {
    Block *header = cfg.getBlock(cycle->header);
    SmallVector<BlockOperand *> edges;
    for (BlockOperand &edge : header->getUses()) {
      unsigned source = cfg.getNode(edge.getOwner()->getBlock());
      if (source == noNode || !cfg.contains(cycle, source))
        edges.push_back(&edge);
    }
    auto isSupportedBlock = [&](unsigned node) {
      return llvm::all_of(*cfg.getBlock(node), [&](Operation &op) {
        return BlockSimulator::isSupportedOp(analysis, &op);
      });
    };
    if ((edges.size() > 1 || edges[0]->getOwner()->getNumSuccessors() > 1) &&
        llvm::all_of(cfg.getCycleNodes(cycle), isSupportedBlock))
      entries.emplace_back(header, std::move(edges));
  }

  SmallVector<Block *> preheaders;
  for (auto &[header, edges] : entries) {
    OpBuilder builder(body.getContext());
    Block *preheader = builder.createBlock(header);
    for (BlockArgument argument : header->getArguments())
      preheader->addArgument(argument.getType(), argument.getLoc());
    for (BlockOperand *edge : edges)
      edge->set(preheader);
    createBranchLike(builder, &header->back(), header,
                     preheader->getArguments());
    preheaders.push_back(preheader);
  }
  return preheaders;
}

void erasePreheader(Block *preheader) {
  preheader->replaceAllUsesWith(preheader->getSuccessor(0));
  preheader->erase();
}

} // namespace mlir::gpusafe::workgroup
