//===- LaunchConditions.h - The facts that one rewrite needs --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Collects the conditions on the arguments under which a rewrite is legal,
// before the rewrite is certain. The host of a variant, or else the kernel,
// then tests them together:
//
//   LaunchConditions conditions(context);
//   if (succeeded(conditions.addDisjoint(input, output)))
//     Value isLegal = conditions.check(loop);

#ifndef GPUSAFE_LIB_TRANSFORMS_LOOPS_LAUNCHCONDITIONS_H
#define GPUSAFE_LIB_TRANSFORMS_LOOPS_LAUNCHCONDITIONS_H

#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::loops {

class LaunchConditions {
public:
  explicit LaunchConditions(const KernelContext &context) : context(&context) {}

  void add(const LaunchExpr &condition);
  /// Adds that two addresses share no byte. Fails if that cannot be tested.
  LogicalResult addDisjoint(Value lhs, Value rhs);
  /// Also allows two memrefs in which equal indices select the same element, as
  /// in a launch whose output overwrites its input.
  LogicalResult addDisjointOrIdentical(Value lhs, Value rhs);

  /// Returns the number of conditions that `check` has yet to test.
  size_t getPendingCount() const { return conditions.size() - checkedCount; }
  /// Returns an i1 that holds if the pending conditions do, or null if no test
  /// is needed in the kernel of `checkingContext`. They are then assumed.
  Value check(KernelContext &checkingContext, ImplicitLocOpBuilder &builder);

private:
  LogicalResult addAliasCondition(Value lhs, Value rhs,
                                  const LaunchExpr &alternative);

  const KernelContext *context;
  SmallVector<LaunchExpr, 0> conditions;
  size_t checkedCount = 0;
};

} // namespace mlir::gpusafe::loops

#endif // GPUSAFE_LIB_TRANSFORMS_LOOPS_LAUNCHCONDITIONS_H
