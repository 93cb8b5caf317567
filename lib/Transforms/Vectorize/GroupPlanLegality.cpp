//===- GroupPlanLegality.cpp - What may move between threads --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// GroupLegality proves that an iteration computes the same values in any thread
// of a group. This file checks the plan of such a loop: its accesses must
// become vector accesses, and its recurrences must be the group's reductions.

#include "../Utils/Describe.h"
#include "GPUVectorizer.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

static LogicalResult checkGroupAccesses(const VectorizationPlan &plan,
                                        const ThreadGroup &group) {
  for (const MemoryAccess &access : plan.accesses) {
    if (access.isStore() && (!group.allowsWrites || access.hasInvariantAddress))
      return plan.reject("redistributing its iterations would move " +
                         describeOp(access.op) + " to another thread");
    if (!access.hasInvariantAddress && plan.isPredicated(access.op))
      return plan.reject(describeOp(access.op) +
                         " is conditional, so it would stay scalar");
  }
  if (!plan.getNarrowestAccess())
    return plan.reject("it has no unit-stride load");
  return success();
}

/// Checks that the loop and `group` reduce each result with the same operator.
static LogicalResult checkGroupRecurrences(const VectorizationPlan &plan,
                                           const ThreadGroup &group) {
  assert(plan.recurrences.size() == group.combiners.size() &&
         "expected one recurrence for each result");
  for (auto [index, recurrence, combiner] :
       llvm::enumerate(plan.recurrences, group.combiners)) {
    if (recurrence.kind == RecurrenceDescriptor::Induction)
      return plan.reject(llvm::formatv(
          "iter_arg #{0} counts each thread's own iterations", index));
    if (combiner && (recurrence.kind != RecurrenceDescriptor::Reduction ||
                     recurrence.combiner.kind != combiner->kind))
      return plan.reject(
          llvm::formatv("result #{0} is reduced across threads with '{1}', "
                        "which is not its operator in the loop",
                        index, stringifyCombiningKind(combiner->kind)));
  }
  return success();
}

LogicalResult vectorization::checkGroupPlan(const VectorizationPlan &plan,
                                            const ThreadGroup &group) {
  if (failed(checkGroupAccesses(plan, group)) ||
      failed(checkGroupRecurrences(plan, group)))
    return failure();
  unsigned bitWidth =
      plan.getBitWidth(plan.getLoop().getInductionVar().getType());
  if (bitWidth < 16 || bitWidth > plan.indexWidth || plan.indexWidth < 32)
    return plan.reject(
        llvm::formatv("the induction variable has {0} bits; expected 16 to "
                      "index-bitwidth ({1}), with index-bitwidth at least 32",
                      bitWidth, plan.indexWidth));
  return success();
}
