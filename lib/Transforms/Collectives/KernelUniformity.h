//===- KernelUniformity.h - Which threads execute an op -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Answers the questions that a pass asks before it adds or replaces a
// collective in one kernel. In a block of 128 threads,
//
//   %lane = arith.remui %tid, %c32 : index
//   %first = arith.cmpi eq, %lane, %c0 : index
//   scf.if %first { "op"() }
//
// the op has the guard %first, is not reached by all threads of a subgroup, and
// can execute only in the threads 0, 32, 64 and 96.

#ifndef GPUSAFE_LIB_TRANSFORMS_COLLECTIVES_KERNELUNIFORMITY_H
#define GPUSAFE_LIB_TRANSFORMS_COLLECTIVES_KERNELUNIFORMITY_H

#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Models/Reductions.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <deque>

namespace mlir::gpusafe {

/// An i1 that has the value `expected` whenever some op executes.
struct ExecutionGuard {
  Value condition;
  bool expected;
};

/// Returns the operator of gpu.all_reduce that is `combiner`.
gpu::AllReduceOperation getGpuReductionKind(const Combiner &combiner);

/// The results are valid until the kernel changes.
class KernelUniformity {
public:
  KernelUniformity(FunctionOpInterface kernel, unsigned subgroupSize);

  FunctionOpInterface getKernel() const { return kernel; }
  DeviceCallGraph &getCallGraph() { return callGraph; }
  Cfg &getCfg();
  /// Returns the declared number of threads in a block, or else a likely one.
  unsigned getLikelyThreadCount() const;

  /// Returns whether `value`, as `user` reads it, is proved to be at least as
  /// uniform as `level`.
  bool isUniform(Value value, Operation *user, Uniformity level);
  /// Returns whether each of `ops` is executed by all the threads of a group
  /// at `level`, or by none. It does not consider ops that end a thread.
  bool isReachedByAll(ArrayRef<Operation *> ops, Uniformity level);
  /// Returns whether a thread may end before the return of the kernel, by an op
  /// or in a callee.
  bool mayEndThread();
  /// Returns guards of `op`: the conditions of the branches that dominate it,
  /// split at conjunctions.
  SmallVector<ExecutionGuard> getGuards(Operation *op);

  /// Returns the integer `value` in each thread, if it is a function of the
  /// lane ID and of the thread IDs. If the kernel declares no block size, the
  /// threads are those of a one-dimensional block. `assumesWholeRows` is then
  /// set if the result needs an x size that is a multiple of the subgroup size.
  std::optional<ThreadOffsets> getThreadValues(Value value,
                                               bool &assumesWholeRows);
  /// Returns the threads, as `getThreadValues` numbers them, that no guard
  /// excludes from `op`.
  ThreadSet getPossibleThreads(Operation *op, bool &assumesWholeRows);
  /// Returns an estimate of the most threads of one block that execute `op`.
  unsigned estimateThreadCount(Operation *op);

private:
  /// Creates an analysis that assumes only the size `block`, if it is set.
  UniformityAnalysis &createAnalysis(std::optional<Dimensions> block);
  UniformityAnalysis &getAnalysis();
  /// Returns an analysis with the declared block size, or else with the largest
  /// one-dimensional block.
  UniformityAnalysis &getAnalysisWithBlockSize();
  bool isFunctionOfIds(Value value, bool &usesThreadId, unsigned &budget);

  FunctionOpInterface kernel;
  unsigned subgroupSize;
  std::optional<Dimensions> declaredBlock;
  DeviceCallGraph callGraph;
  AcquireOrderingAnalysis acquires;
  std::optional<Cfg> cfg;
  std::deque<ThreadTables> tables;
  std::deque<UniformityAnalysis> analyses;
  UniformityAnalysis *analysis = nullptr, *analysisWithBlockSize = nullptr;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_COLLECTIVES_KERNELUNIFORMITY_H
