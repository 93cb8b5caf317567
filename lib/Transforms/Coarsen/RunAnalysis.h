//===- RunAnalysis.h - Which accesses of a run form a vector --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The first source thread of a run is a multiple of the run length. If some
// sizes are multiples too, more values are regular within a run than within a
// tile. With runs of 4, and under the host condition `n % 4 == 0`:
//
//   %i                           8  9 10 11     stride 1
//   arith.remui %i, %n           0  1  2  3     stride 1, with n = 8
//   arith.divui %i, %n           1  1  1  1     stride 0
//   arith.cmpi ult, %i, %n       0  0  0  0     stride 0
//
// The accesses of a run become one vector access if they are consecutive and
// aligned, and all or none of them execute.

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_RUNANALYSIS_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_RUNANALYSIS_H

#include "CoarseningLegality.h"

namespace mlir::gpusafe::coarsening {

/// A condition of the source, and the value that it has in most tiles.
struct TileGuard {
  Value condition;
  bool expected;
};

/// Returns whether `value` can be computed at the start of the kernel.
bool isAvailableAtEntry(Value value);

/// The results for the runs on one axis.
struct RunInfo {
  /// The strides within a run, where `StrideAnalysis` has none.
  DenseMap<Value, int64_t> strides;
  DenseSet<Operation *> vectorAccesses;
  /// The host conditions on sizes and strides, which many launches violate.
  SmallVector<LaunchExpr> sizeConditions;
  /// The host conditions on base addresses, which few launches violate.
  SmallVector<LaunchExpr> addressConditions;
  /// The bounds checks that may end within a run. The results hold in the tiles
  /// in which each has its expected value.
  SmallVector<TileGuard> tailGuards;
};

/// Proves that, in each run of `runLength` lanes on `axis`, each of `accesses`
/// is one vector or has one address. So the runs cost no more memory sectors
/// than the source's threads. Without `allowsTailGuards`, the bounds of all
/// guards become size conditions.
std::optional<RunInfo> analyzeRuns(const KernelContext &context,
                                   const KernelSummary &summary,
                                   ArrayRef<ElementAccess> accesses, Axis axis,
                                   unsigned runLength, bool allowsTailGuards);

/// Returns whether all or none of the threads of each subgroup execute `op`,
/// in any launch. The block must satisfy `hasOneRowOfSubgroups`.
bool isExecutedByFullSubgroups(const KernelContext &context,
                               const KernelSummary &summary, Operation *op);

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_RUNANALYSIS_H
