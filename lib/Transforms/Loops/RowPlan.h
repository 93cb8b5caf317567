//===- RowPlan.h - Values that thread-strided loops share -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// *Row loops* are loops of one block that have the same bounds, and start at a
// thread's index. In iteration k of each, a thread has the same induction
// value, so a value that one of them loads or computes can serve a later one:
//
//   scf.for %j = %tid to %n step %c256 { %a = memref.load %x[%j] ... }
//   scf.for %j = %tid to %n step %c256 { %b = memref.load %x[%j] ... }
//
// Here %a is the *source* of %b, and is *cached*: once the loops are unrolled,
// it takes one register for each iteration.

#ifndef GPUSAFE_LIB_TRANSFORMS_LOOPS_ROWPLAN_H
#define GPUSAFE_LIB_TRANSFORMS_LOOPS_ROWPLAN_H

#include "LaunchConditions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::loops {

struct RowPlan {
  explicit RowPlan(const KernelContext &context) : conditions(context) {}

  /// Returns the plan with each value and op replaced by its copy.
  RowPlan remap(const IRMapping &mapping) const;

  SmallVector<scf::ForOp> loops;
  /// The lower bound is from 0 to this value.
  uint64_t maxLowerBound = 0;
  LaunchExpr upperBound, step;
  LaunchConditions conditions;

  /// The source of each load and each expensive op that is not repeated.
  llvm::MapVector<Value, Value> sources;
  /// The sources that a later loop uses.
  SetVector<Value> cachedValues;
  /// The loads that are issued, for all iterations, before their loop's body.
  SetVector<Value> hoistedLoads;
  /// The ops of the loops' bodies that are still needed.
  DenseSet<Operation *> liveOps;
};

/// Returns the plan for the first row loops among `ops`, which are consecutive
/// ops of one block. Fails if the loops share no load.
std::optional<RowPlan> buildRowPlan(const KernelContext &context,
                                    ArrayRef<Operation *> ops);

/// Replaces each loop of `plan` with `iterationCount` guarded copies of its
/// body. No thread may run more iterations than that.
void unrollRowLoops(const RowPlan &plan, unsigned iterationCount);

} // namespace mlir::gpusafe::loops

#endif // GPUSAFE_LIB_TRANSFORMS_LOOPS_ROWPLAN_H
