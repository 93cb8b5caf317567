//===- CoarseningLegality.h - Whether threads can run in lockstep ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The threads of a grid are unordered between collectives, so lockstep is one
// of their legal schedules, whatever buffers overlap. It is illegal only if a
// thread may wait for another outside a collective. That takes an op which this
// file rejects, or a loop whose trip count depends on the result of an atomic.

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGLEGALITY_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGLEGALITY_H

#include "../Utils/ElementAccess.h"
#include "StrideAnalysis.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::coarsening {

/// Returns whether `op` has no effect, and gives a thread the same results
/// whichever other threads execute it.
bool isLaneComputation(Operation *op);
/// Returns whether `op` is a lane computation that is defined for any operands.
bool isSpeculatableComputation(Operation *op);

/// Returns whether `op` is a shuffle or a reduction within a subgroup.
bool isSubgroupCollective(Operation *op);
/// Returns whether the block is known to be one-dimensional, and to have no
/// partial subgroup.
bool hasOneRowOfSubgroups(const KernelContext &context);

/// What coarsening needs to know about a kernel for which it is legal.
struct KernelSummary {
  /// Emits a remark and fails if the x axis of `context` cannot be coarsened.
  static FailureOr<KernelSummary> analyze(const KernelContext &context);

  bool isStrided(scf::ForOp loop) const {
    return llvm::is_contained(stridedLoops, loop);
  }

  StrideAnalysis strides;
  SmallVector<ElementAccess> globalAccesses = {};
  SmallVector<ElementAccess> workgroupAccesses = {};
  /// The loops `for j = base + thread to n step c`, in which `c` is a constant
  /// that covers the block, and only the lower bound differs between threads.
  SmallVector<scf::ForOp> stridedLoops = {};
  /// Whether there is a barrier, a gpu.all_reduce or an exchange.
  bool hasBlockCollective = false;
  bool hasExchange = false;
  /// Whether each lane of a subgroup must be one subgroup of the source.
  bool hasSubgroupCollective = false;
  /// Whether the lanes of a thread can differ in their thread ID on each axis.
  std::array<bool, 2> canSplitBlock = {true, true};
  /// Whether they can also differ in their block ID.
  std::array<bool, 2> canRetile = {true, true};
};

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGLEGALITY_H
