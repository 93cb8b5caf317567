//===- StridedLoops.cpp - Widens thread-strided loops that write ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Iterations that move to another thread lose their program order with the
// other accesses of their old thread:
//
//   memref.store %c0, %out[%tid]
//   scf.for %j = %tid to %n step %c256 { memref.store %x, %out[%j] }
//
// A workgroup restores that order with a barrier before or after the loop.
// Lanes have no portable barrier, so their loop must be disjoint from every
// access up to the nearest barriers. Within the loop, no two iterations may
// conflict, except through atomics that commute.

#include "../Utils/Describe.h"
#include "../Utils/ElementAccess.h"
#include "../Utils/PureOps.h"
#include "../Vectorize/GPUVectorizer.h"
#include "../Vectorize/LoopLegality.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Atomics.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "LoopUtils.h"
#include "LoopWidening.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;
using namespace mlir::gpusafe::vectorization;

/// Returns an op in `neighbors` whose order with an access of `body` may
/// matter, or null. If `conditions` is not null, it may exclude an overlap.
static Operation *findOrderedNeighbor(const AccessSummary &body,
                                      const AccessSummary &neighbors,
                                      LaunchConditions *conditions) {
  // An atomic may publish the loop's stores, or wait for what the loop reads.
  for (Operation *op : {neighbors.unknownOp, neighbors.atomic})
    if (op)
      return op;
  for (const AccessSummary::Access &neighbor : neighbors.accesses) {
    for (const AccessSummary::Access &access : body.accesses) {
      if (!access.isWrite && !neighbor.isWrite)
        continue;
      if (conditions ? failed(conditions->addDisjoint(access.address,
                                                      neighbor.address))
                     : !areProvablyDisjoint(access.address, neighbor.address))
        return neighbor.op;
    }
  }
  return nullptr;
}

/// Orders the accesses of `loop` with those in `direction`. Returns whether
/// that takes a barrier.
static FailureOr<bool> orderWithNeighbors(const KernelContext &context,
                                          Operation *loop,
                                          AccessSummary::Direction direction,
                                          ThreadGroup &group,
                                          LaunchConditions &conditions) {
  AccessSummary body, neighbors;
  body.addRegions(loop);
  neighbors.addOpsUpToBarrier(loop, context.getKernel(), direction);
  if (group.isWorkgroup)
    return findOrderedNeighbor(body, neighbors, nullptr) != nullptr;
  if (Operation *neighbor = findOrderedNeighbor(body, neighbors, &conditions))
    return group.reject("no barrier orders its accesses with " +
                        describeOp(neighbor));
  return false;
}

/// Checks an atomic of a loop against the loop's other accesses in `summary`.
static LogicalResult checkMovableAtomic(const VectorizationPlan &plan,
                                        const AccessSummary::Access &access,
                                        const AccessSummary &summary) {
  std::string name = describeOp(access.op);
  std::optional<AtomicReduction> atomic = AtomicReduction::match(access.op);
  if (!atomic)
    return plan.reject(name + " has no commutative operator");
  if (!atomic->isCombinable())
    return plan.reject(
        name + " cannot be reordered: " + atomic->getCombiningFailure());
  // Wider loads would spread the addresses of a subgroup over more sectors.
  if (!isInWorkgroupMemory(access.address.getType()))
    return plan.reject("its time is that of " + name +
                       ", which is not in workgroup memory");
  for (const AccessSummary::Access &other : summary.accesses) {
    std::optional<AtomicReduction> otherAtomic =
        AtomicReduction::match(other.op);
    if (!areProvablyDisjoint(access.address, other.address) &&
        !(otherAtomic && atomic->hasSameOperation(*otherAtomic)))
      return plan.reject(name + " does not commute with " +
                         describeOp(other.op));
  }
  return success();
}

/// Checks the ops that stay scalar, and the memory spaces of the others.
static LogicalResult checkMovableBody(const VectorizationPlan &plan) {
  AccessSummary summary;
  summary.addRegions(plan.loop);
  SliceAnalysis invariants(plan.loop);
  for (const AccessSummary::Access &access : summary.accesses) {
    bool isGlobal = isInGlobalMemory(access.address);
    const MemoryAccess *planned = plan.getAccess(access.op);
    bool isVector = planned && !planned->hasInvariantAddress;
    if (isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(access.op)) {
      if (failed(checkMovableAtomic(plan, access, summary)))
        return failure();
    } else if (!isGlobal &&
               (isVector || !isInWorkgroupMemory(access.address.getType()))) {
      return plan.reject(describeOp(access.op) +
                         " may not access global memory");
    } else if (!isVector &&
               (!isa<memref::LoadOp>(access.op) ||
                (isGlobal &&
                 !invariants.isComputable(getAddressOperands(access.op))))) {
      return plan.reject(describeOp(access.op) +
                         " is not an unconditional unit-stride access");
    }
  }
  WalkResult result = plan.getLoop().getBody()->walk([&](Operation *op) {
    if (isPureComputation(op) ||
        isa<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
            memref::GenericAtomicRMWOp, memref::AtomicYieldOp, scf::IfOp,
            scf::YieldOp>(op))
      return WalkResult::advance();
    (void)plan.reject(describeOp(op) + " may depend on its thread");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

/// Widens `loop` with `strategy`, if that is legal under `conditions` and those
/// that the body adds.
static LogicalResult widenWithStrategy(KernelContext &context, Operation *loop,
                                       ThreadGroup &group,
                                       LaneStrategy strategy,
                                       LaunchConditions conditions,
                                       GPULoopOptions options) {
  constexpr unsigned maxVectorIterationOps = 1024;
  VectorizationPlan plan(loop, context.getIndexWidth(), group.failureReason);
  if (failed(plan.build(/*acrossThreads=*/true, strategy)))
    return failure();
  if (strategy == LaneStrategy::Replicate)
    plan.filterAccesses([](const MemoryAccess &access) {
      return isInGlobalMemory(access.memref);
    });
  if (failed(checkMovableBody(plan)) || failed(checkGroupPlan(plan, group)) ||
      failed(checkVectorAccessOrder(plan, conditions)))
    return failure();
  if (plan.countLaneOps() * plan.getGPUVectorizationFactor() >
      maxVectorIterationOps)
    return plan.reject("its body is too large to gain from wider accesses");

  auto emitCondition = [&](VectorBuilder &builder) {
    return conditions.check(context, builder);
  };
  options.emitCondition = emitCondition;
  vectorizeForGPU(plan, group, options);
  context.reportSuccess(loop, "128-bit accesses, shared by the " +
                                  group.getScopeName());
  loop->erase();
  return success();
}

LogicalResult loops::widenStridedLoop(KernelContext &context, Operation *loop,
                                      ThreadGroup &group) {
  LaunchConditions conditions(context);
  FailureOr<bool> needsEntryBarrier = orderWithNeighbors(
      context, loop, AccessSummary::Direction::Before, group, conditions);
  FailureOr<bool> needsExitBarrier = orderWithNeighbors(
      context, loop, AccessSummary::Direction::After, group, conditions);
  if (failed(needsEntryBarrier) || failed(needsExitBarrier))
    return failure();
  GPULoopOptions options = {
      .hasDp4a = context.getTarget().getInfo().hasByteDotProduct(),
      .needsEntryBarrier = *needsEntryBarrier,
      .needsExitBarrier = *needsExitBarrier};
  // Vector ops give packed arithmetic on 16-bit floats, and only they can split
  // a reduction.
  if (succeeded(widenWithStrategy(context, loop, group, LaneStrategy::Widen,
                                  conditions, options)))
    return success();
  if (loop->getNumResults() != 0)
    return failure();
  return widenWithStrategy(context, loop, group, LaneStrategy::Replicate,
                           conditions, options);
}
