//===- CoarseningPlan.h - Chooses the thread layouts of a kernel ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGPLAN_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGPLAN_H

#include "RunAnalysis.h"

namespace mlir::gpusafe::coarsening {

/// Describes one coarsened variant.
struct CoarseningPlan {
  ThreadLayout layout;
  /// Whether, in a partial tile, an inactive lane repeats an active one instead
  /// of being masked. That keeps the branches out of the loops of the kernel.
  bool repeatsLanes = false;
  /// An entry is empty if the runs on its axis have one lane.
  std::array<RunInfo, 2> runs = {RunInfo(), RunInfo()};
  /// The host conditions under which the variant is correct and profitable.
  SmallVector<LaunchExpr> conditions = {};
};

struct CoarseningPlans {
  /// In the order of their precedence. The first may have vector accesses.
  SmallVector<CoarseningPlan, 2> plans;
  /// Whether the plans cover every launch of ordinary size.
  bool isExhaustive = false;
};

/// Emits a remark and fails if coarsening is not profitable.
FailureOr<CoarseningPlans> planCoarsening(const KernelContext &context,
                                          const KernelSummary &summary);

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGPLAN_H
