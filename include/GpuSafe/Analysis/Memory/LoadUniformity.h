//===- LoadUniformity.h - Uniformity of loaded values ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Threads that load from one address get one value only if no write clobbers
// that address between their loads. This analysis proves that without assuming
// freedom from data races: the memory is constant, or the kernel never writes
// it, or it is workgroup memory and barriers separate the load from each write.
//
//   memref.store %v, %shared[%thread]
//   %a = memref.load %shared[%c0]     // divergent: races with the store
//   gpu.barrier
//   %b = memref.load %shared[%c0]     // uniform in the workgroup

#ifndef GPUSAFE_ANALYSIS_MEMORY_LOADUNIFORMITY_H
#define GPUSAFE_ANALYSIS_MEMORY_LOADUNIFORMITY_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/IR/LaneBehavior.h"

namespace mlir::gpusafe {

class LoadUniformityAnalysis {
public:
  explicit LoadUniformityAnalysis(DeviceCallGraph &callGraph)
      : callGraph(callGraph), aliasAnalysis(callGraph) {}

  /// Returns the uniformity that the results of `op` have if its operands are
  /// uniform. It is `Divergent` unless `op` is a non-volatile, non-atomic load.
  /// `info` is the classification of `op`.
  Uniformity getUniformity(Operation *op, const LaneOpInfo &info);
  /// Returns the space that `op` reads, if it is a non-volatile, non-atomic
  /// load. Memory that cannot change during the kernel is `Constant`.
  std::optional<MemoryLocation::Space> getLoadedSpace(Operation *op,
                                                      const LaneOpInfo &info);
  /// Returns whether `op` is an llvm.load of workgroup memory, possibly
  /// volatile or atomic, that barriers separate from every write. Each barrier
  /// is assumed to have the fences that it needs.
  bool isUnclobberedAssumingFences(Operation *op);

private:
  enum class Direction { Forward, Backward };

  std::optional<MemoryLocation> getLoadedLocation(Operation *op);
  bool readsUnmodifiedArgument(Operation *load, Value argument);
  bool isUnclobbered(Operation *load, const MemoryLocation &location);
  bool isWorkgroupBarrier(Operation *op);
  bool mayWrite(Operation *op, const MemoryLocation &location);
  bool mayWriteRecursively(Operation *op, const MemoryLocation &location);
  LogicalResult extendToBarriers(llvm::SetVector<Operation *> &ops,
                                 const MemoryLocation &location,
                                 Direction direction);

  DeviceCallGraph &callGraph;
  DeviceAliasAnalysis aliasAnalysis;
  /// Set during `isUnclobberedAssumingFences`.
  bool assumesFences = false;
  /// Whether a kernel may write to an alias class in a memory space.
  DenseMap<std::tuple<Operation *, const void *, unsigned>, bool> mayWriteCache;
  /// For each by-value argument, the loads of bytes that no op writes.
  DenseMap<Value, DenseSet<Operation *>> unmodifiedArgumentLoads;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_MEMORY_LOADUNIFORMITY_H
