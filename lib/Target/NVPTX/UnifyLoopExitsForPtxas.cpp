//===- UnifyLoopExitsForPtxas.cpp - Gives a loop one exit in PTX ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// If the exits of a loop meet only at the end of the kernel, ptxas reconverges
// at one of them, which need not be the one that reads `activemask`. Threads
// that take another exit in different iterations then continue separately. So
// all exits go through one block, at which the loop's threads reconverge:
//
//   header: br i1 %failed, label %exit, label %latch   ; was label %report
//   latch:  br i1 %done, label %exit, label %header    ; was label %vote
//   exit:   %reports = phi i1 [true, %header], [false, %latch]
//           br i1 %reports, label %report, label %vote

#include "../Optimizer/ReconvergenceMarkers.h"
#include "../Optimizer/SeparateNestedLoops.h"
#include "PtxasReconvergence.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/DomTreeUpdater.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/ControlFlowUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

using ReachingBlockSet = df_iterator_default_set<const BasicBlock *>;

/// Returns the blocks from which an instruction that satisfies `predicate` is
/// reachable.
static ReachingBlockSet
collectBlocksReaching(const Function &function,
                      function_ref<bool(const Instruction &)> predicate) {
  ReachingBlockSet blocks;
  for (const BasicBlock &block : function)
    if (any_of(block, predicate))
      for (const BasicBlock *visited : inverse_depth_first_ext(&block, blocks))
        (void)visited;
  return blocks;
}

static bool isConvergentNonMarker(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->isConvergent() &&
         !mlir::gpusafe::isConvergentMarker(instruction);
}

namespace {
/// Finds the loops at whose exits ptxas may not reconverge.
class ExitClassifier {
public:
  ExitClassifier(const Function &function,
                 const mlir::gpusafe::BackEnd &backEnd)
      : reachesObserver(collectBlocksReaching(
            function,
            [&](const Instruction &instruction) {
              return isActiveThreadObserver(instruction, backEnd);
            })),
        reachesCollective(
            collectBlocksReaching(function, isConvergentNonMarker)),
        reachesWrite(collectBlocksReaching(
            function, std::mem_fn(&Instruction::mayWriteToMemory))) {}

  /// Returns whether one exit of `loop` leads to an observer of the active
  /// threads, and another to writes but to no collective.
  bool hasCompetingExits(const Loop &loop) const {
    SmallVector<BasicBlock *> exits;
    loop.getUniqueExitBlocks(exits);
    auto isObserved = [&](const BasicBlock *exit) {
      return reachesObserver.contains(exit);
    };
    auto isSideExit = [&](const BasicBlock *exit) {
      return reachesWrite.contains(exit) && !reachesCollective.contains(exit);
    };
    return any_of(exits, isObserved) && any_of(exits, isSideExit);
  }

private:
  ReachingBlockSet reachesObserver, reachesCollective, reachesWrite;
};
} // namespace

/// Redirects the exits of `loop` through one block. Returns false, and changes
/// nothing, if a terminator other than a branch exits the loop.
static bool unifyExits(Loop &loop, const LoopInfo &loops,
                       DominatorTree &dominators) {
  SmallVector<BasicBlock *> exitingBlocks;
  loop.getExitingBlocks(exitingBlocks);
  ControlFlowHub hub;
  for (BasicBlock *block : exitingBlocks) {
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch)
      return false;
    auto getExit = [&](unsigned index) {
      BasicBlock *successor = branch->getSuccessor(index);
      return loop.contains(successor) ? nullptr : successor;
    };
    hub.addBranch(block, getExit(0), getExit(1));
  }
  // The hub moves the phis of the exits, so only those may use loop values.
  formLCSSARecursively(loop, dominators, &loops, /*SE=*/nullptr);
  DomTreeUpdater updater(dominators, DomTreeUpdater::UpdateStrategy::Eager);
  SmallVector<BasicBlock *> guardBlocks;
  nvptx::preserveBlock(*hub.finalize(&updater, guardBlocks, "loop.exit").first);
  return true;
}

// WORKAROUND(ptxas-loop-exit, unreported): ptxas reconverges at only one of the
// exits of a loop, if they meet only at the end of the kernel.
bool nvptx::unifyCompetingLoopExits(Function &function,
                                    const BackEnd &backEnd) {
  // Without a marker, the threads leave each loop together or nothing can tell.
  if (none_of(instructions(function), mlir::gpusafe::isConvergentMarker))
    return false;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  // The classification precedes the rewrites, which add blocks.
  ExitClassifier classifier(function, backEnd);
  SmallVector<llvm::Loop *> candidates;
  for (llvm::Loop *loop : loops)
    if (classifier.hasCompetingExits(*loop))
      candidates.push_back(loop);
  bool changed = false;
  for (llvm::Loop *loop : candidates)
    changed |= unifyExits(*loop, loops, dominators);
  return changed;
}
