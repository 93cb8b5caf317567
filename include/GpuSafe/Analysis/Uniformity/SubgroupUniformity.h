//===- SubgroupUniformity.h - Strict subgroup uniformity ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Proves that a value is uniform in a subgroup, soundly enough that a
// transformation may use one lane's value for all. It runs the uniformity
// analysis in strict mode, which tracks arithmetic on the thread IDs of a
// kernel with a declared block size, and checks function parameters at their
// calls. With a block of 256 threads and subgroups of 64:
//
//   %tid = gpu.thread_id x                    // Divergent
//   %wave = arith.divui %tid, %c64 : index    // Subgroup

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_SUBGROUPUNIFORMITY_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_SUBGROUPUNIFORMITY_H

#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"
#include "GpuSafe/Analysis/Uniformity.h"

#include <map>

namespace mlir::gpusafe {

class SubgroupUniformityAnalysis {
public:
  /// The results, from the most uniform to the least. `DependsOnCaller` means
  /// that the value depends on a parameter whose arguments are not all known.
  enum Result { Workgroup, Subgroup, DependsOnCaller, Divergent };

  SubgroupUniformityAnalysis(DeviceCallGraph &callGraph, unsigned subgroupSize)
      : callGraph(callGraph), acquires(callGraph), subgroupSize(subgroupSize) {}

  /// Returns the uniformity of a use of `value` in `useBlock`.
  Result getUniformity(Value value, Block *useBlock);
  /// Returns the subgroup size of the function that contains `block`.
  unsigned getSubgroupSize(Block *block);

private:
  using Parameter = std::pair<const FunctionInfo *, unsigned>;

  UniformityAnalysis &getAnalysis(const FunctionInfo *info);
  /// Returns the uniformity of the use if all parameters are uniform, and
  /// appends those that it depends on to `usedParameters`.
  Result getLocalUniformity(Value value, Block *useBlock,
                            SmallVectorImpl<Parameter> &usedParameters);
  /// Returns the least uniformity among the arguments that reach `parameter`.
  Result getParameterUniformity(Parameter parameter);

  DeviceCallGraph &callGraph;
  AcquireOrderingAnalysis acquires;
  unsigned subgroupSize;
  std::map<unsigned, ThreadTables> tables;
  std::map<LaunchConfig, UniformityAnalysis> analyses;
  DenseMap<const FunctionInfo *, UniformityAnalysis *> analysisOfFunction;
  DenseMap<Parameter, Result> parameterCache;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_SUBGROUPUNIFORMITY_H
