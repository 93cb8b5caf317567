//===- AcquireOrdering.h - Which loads follow an acquire ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A thread *acquires* at an atomic with acquire ordering, at a fence that
// follows an atomic or volatile read, and in unknown code. It may then observe
// writes that another thread does not, even in a program without data races. A
// workgroup barrier gives all threads of the workgroup the same view again.
//
//   %a = llvm.load %data                             // AfterBarrier
//   %flag = llvm.load %ready atomic acquire
//   %b = llvm.load %data                             // AfterAcquire
//   nvvm.barrier0
//   %c = llvm.load %data                             // AfterBarrier
//
// This is a forward dataflow analysis that starts only at the acquiring ops, so
// it visits no op of a function that has none.

#ifndef GPUSAFE_ANALYSIS_MEMORY_ACQUIREORDERING_H
#define GPUSAFE_ANALYSIS_MEMORY_ACQUIREORDERING_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"

namespace mlir::gpusafe {

class AcquireOrderingAnalysis {
public:
  enum Ordering {
    /// The function never acquires.
    NoAcquire,
    /// The function acquires, but each path from there to the load, if there is
    /// any, passes a workgroup barrier.
    AfterBarrier,
    /// Some path from an acquire reaches the load without a barrier.
    AfterAcquire,
  };

  explicit AcquireOrderingAnalysis(DeviceCallGraph &callGraph)
      : callGraph(callGraph) {}

  /// Returns how `load` is ordered relative to the acquires of its thread.
  Ordering getOrdering(Operation *load);

private:
  /// A totally ordered lattice, whose join is the maximum.
  enum State : uint8_t { NotAcquired, AfterAtomicRead, Acquired };
  struct FunctionResult {
    bool hasAcquire = false;
    DenseSet<Operation *> opsAfterAcquire;
  };

  /// The transfer function of `op`.
  State getStateAfter(Operation *op, State before);
  State getStateAfter(Operation *op, const LaneOpSummary &summary,
                      State before);
  void analyzeCallGraph();
  FunctionResult analyzeFunction(const FunctionInfo &function);

  DeviceCallGraph &callGraph;
  DenseMap<const FunctionInfo *, FunctionResult> functionResults;
  /// The functions that may acquire or read atomically, with their callers.
  DenseSet<const FunctionInfo *> acquiringFunctions;
  /// The functions that those call, directly or indirectly.
  DenseSet<const FunctionInfo *> calledAfterAcquire;
  bool hasAnalyzedCallGraph = false;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_MEMORY_ACQUIREORDERING_H
