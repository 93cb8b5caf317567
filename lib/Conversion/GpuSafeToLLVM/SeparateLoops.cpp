//===- SeparateLoops.cpp - Keeps nested loops apart -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM merges two nested loops that have nothing between their headers. Threads
// that leave the inner loop early then start the next outer iteration without
// waiting for the others, and a collective sees other threads. Our own code
// generation prevents that within the optimiser. For stock tools, this puts a
// *separator* before every loop that inlining may nest in another:
//
//   gpusafe.reconverge   // the separator, unless the target has its own
//   scf.while ...

#include "../Common/TargetLoweringInfo.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafeLowering.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numLoopSeparators, "lowering",
                  "Number of loop separators inserted");

/// Returns the ops that enter a loop of `function`. It is empty for a kernel
/// with one loop, which cannot become nested, unless the kernel has a call:
/// ptxas then needs the separator to reconverge before the loop.
static SetVector<Operation *> findLoopEntries(FunctionOpInterface function) {
  SetVector<Operation *> entries;
  size_t loopCount = 0;
  bool hasCall = false;
  DominanceInfo dominance;
  function->walk([&](Operation *op) {
    hasCall |= isa<CallOpInterface>(op);
    if (isa<LoopLikeOpInterface>(op)) {
      entries.insert(op);
      ++loopCount;
    }
    for (Region &region : op->getRegions()) {
      if (!llvm::hasNItemsOrMore(region, 2))
        continue;
      CFGLoopInfo loops(dominance.getDomTree(&region));
      for (CFGLoop *loop : loops.getLoopsInPreorder()) {
        ++loopCount;
        for (Block *predecessor : loop->getHeader()->getPredecessors())
          if (!loop->contains(predecessor))
            entries.insert(predecessor->getTerminator());
      }
    }
  });
  if (loopCount == 1 && !hasCall && isKernel(function))
    return {};
  return entries;
}

// WORKAROUND(nested-loops-merge, unreported): nested loops with nothing between
// their headers are merged, so threads no longer wait after the inner one.
void gpusafe::separateNestedLoops(Operation *root,
                                  const TargetLoweringInfo &loweringInfo) {
  if (!loweringInfo.mayObserveMergedLoops(root))
    return;
  root->walk([&](FunctionOpInterface function) {
    // Without a reconvergence marker, either the threads leave each loop
    // together or no collective can observe them.
    auto interrupt = [](ReconvergeOp) { return WalkResult::interrupt(); };
    if (!function->walk(interrupt).wasInterrupted())
      return;
    loweringInfo.preserveLatchJoins(function);
    for (Operation *entry : findLoopEntries(function)) {
      GPUSAFE_DEBUG("lowering") << entry->getLoc() << ": loop separator";
      ++numLoopSeparators;
      LLVMEmitter emitter(entry, /*indexWidth=*/0);
      loweringInfo.emitLoopSeparator(emitter);
    }
  });
}
