//===- MemoryDependences.cpp - Dependences between accesses ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A vector iteration executes one access for all lanes before the next access.
// That reorders two accesses only if the later one in the body is between 1 and
// `vectorization factor - 1` elements ahead of the earlier one:
//
//   a[i] = a[i + 1]      distance -1: safe
//   a[i + 1] = a[i]      distance 1: loop-carried dependence
//   b[i] = a[i]          unknown distance: run-time alias check

#include "../Utils/Describe.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "LoopLegality.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

/// More checks would cost a short loop more than vectorization gains.
static constexpr size_t maxRuntimeAliasChecks = 32;
/// This bounds the number of pairs of accesses, which keeps the time linear.
static constexpr size_t maxStoresPerLoop = 32;

/// Returns by how many elements `later` is ahead of `earlier`, if both are in
/// the same innermost row of one memref.
static std::optional<int64_t> getDependenceDistance(const MemoryAccess &earlier,
                                                    const MemoryAccess &later) {
  if (earlier.memref != later.memref)
    return std::nullopt;
  int64_t distance = 0;
  for (auto [earlierIndex, laterIndex] :
       llvm::zip_equal(earlier.indices, later.indices)) {
    LinearExpr<Value, uint64_t> from = decomposeIndex(earlierIndex);
    LinearExpr<Value, uint64_t> to = decomposeIndex(laterIndex);
    // Only the last index may differ.
    if (distance != 0 || from.terms != to.terms)
      return std::nullopt;
    distance = int64_t(to.constant - from.constant);
  }
  return distance;
}

bool vectorization::haveSameAddress(const MemoryAccess &lhs,
                                    const MemoryAccess &rhs) {
  return getDependenceDistance(lhs, rhs) == 0;
}

/// Proves that two accesses to possibly overlapping objects are independent, or
/// adds a run-time check for them. At least one of them is a store.
static LogicalResult checkAccessPair(VectorizationPlan &plan,
                                     unsigned earlierIndex,
                                     unsigned laterIndex) {
  const MemoryAccess &earlier = plan.accesses[earlierIndex];
  const MemoryAccess &later = plan.accesses[laterIndex];
  assert((earlier.isStore() || later.isStore()) && "loads never conflict");
  if (std::optional<int64_t> distance = getDependenceDistance(earlier, later)) {
    if (!earlier.hasInvariantAddress &&
        (*distance <= 0 || *distance >= maxVectorizationFactor))
      return success();
    if (*distance == 0 || !earlier.hasInvariantAddress)
      return plan.reject(llvm::formatv(
          "{0} and {1} have a loop-carried dependence; their "
          "distance in elements is {2}",
          describeOp(earlier.op), describeOp(later.op), *distance));
  }
  if (earlier.getType().getMemorySpace() != later.getType().getMemorySpace())
    return plan.reject(
        llvm::formatv("{0} and {1} may alias, and their addresses cannot be "
                      "compared because their memory spaces differ",
                      describeOp(earlier.op), describeOp(later.op)));
  plan.runtimeAliasChecks.emplace_back(earlierIndex, laterIndex);
  if (plan.runtimeAliasChecks.size() > maxRuntimeAliasChecks)
    return plan.reject(llvm::formatv(
        "it needs more than {0} run-time alias checks", maxRuntimeAliasChecks));
  return success();
}

LogicalResult vectorization::checkMemoryDependences(VectorizationPlan &plan) {
  // The load and the store of a recurrence in memory move out of the loop.
  DenseSet<std::pair<Operation *, Operation *>> recurrenceAccessPairs;
  for (const RecurrenceDescriptor &recurrence : plan.recurrences)
    if (recurrence.phi && recurrence.storeIndex)
      recurrenceAccessPairs.insert({recurrence.phi.getDefiningOp(),
                                    plan.accesses[*recurrence.storeIndex].op});
  SmallVector<Value> objects =
      llvm::map_to_vector(plan.accesses, [](const MemoryAccess &access) {
        return getUnderlyingMemRef(access.memref);
      });
  // Such stores move after the loop, and keep their order.
  auto isInvariantStore = [](const MemoryAccess &access) {
    return access.isStore() && access.hasInvariantAddress;
  };

  SmallVector<unsigned> earlierStores, earlierAccesses;
  for (auto [laterIndex, later] : llvm::enumerate(plan.accesses)) {
    for (unsigned earlierIndex :
         later.isStore() ? earlierAccesses : earlierStores) {
      const MemoryAccess &earlier = plan.accesses[earlierIndex];
      if (recurrenceAccessPairs.contains({earlier.op, later.op}) ||
          (isInvariantStore(earlier) && isInvariantStore(later)) ||
          areDistinctObjects(objects[earlierIndex], objects[laterIndex]))
        continue;
      if (failed(checkAccessPair(plan, earlierIndex, laterIndex)))
        return failure();
    }
    earlierAccesses.push_back(laterIndex);
    if (later.isStore())
      earlierStores.push_back(laterIndex);
    if (earlierStores.size() > maxStoresPerLoop)
      return plan.reject(
          llvm::formatv("it has more than {0} stores", maxStoresPerLoop));
  }
  return success();
}
