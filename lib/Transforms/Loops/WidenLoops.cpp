//===- WidenLoops.cpp - Gives 128-bit accesses to loops -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Selects the innermost loops of a kernel that can gain from vector accesses:
//
//   scf.for %j = %tid to %n step %c256 { store }    // a strided loop
//   scf.for %k = %c0 to %n step %c1 { load }        // a sequential loop
//
// A strided loop that writes nothing, and feeds no atomic, is left to
// --gpusafe-fold-tails.

#include "../Utils/Describe.h"
#include "../Utils/ElementAccess.h"
#include "../Utils/KernelPassDialects.h"
#include "../Utils/SimplifyKernel.h"
#include "../Vectorize/LoopLegality.h"
#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "LoopUtils.h"
#include "LoopWidening.h"
#include "ValueNumbering.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_WIDENLOOPS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;
using namespace mlir::gpusafe::vectorization;

namespace {
struct WidenLoopsPass : gpusafe::impl::WidenLoopsBase<WidenLoopsPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

bool loops::isInGlobalMemory(Value memref) {
  Value object = getUnderlyingMemRef(memref);
  MemoryLocation::Space space = MemoryLocation::getSpace(object.getType());
  return space == MemoryLocation::Global ||
         (space == MemoryLocation::Unknown &&
          (isKernelArgument(object) ||
           object.getDefiningOp<memref::GetGlobalOp>()));
}

LogicalResult loops::checkVectorAccessOrder(const VectorizationPlan &plan,
                                            LaunchConditions &conditions) {
  // This bounds the pairs of accesses, which keeps the time linear.
  constexpr size_t maxAccessCount = 128;
  AccessSummary summary;
  summary.addRegions(plan.loop);
  if (summary.unknownOp)
    return plan.reject(describeOp(summary.unknownOp) + " has unknown effects");
  if (summary.accesses.size() > maxAccessCount)
    return plan.reject("it has more than " + Twine(maxAccessCount) +
                       " accesses");
  auto isVectorAccess = [&](Operation *op) {
    const MemoryAccess *access = plan.getAccess(op);
    return access && !access->hasInvariantAddress;
  };
  ValueNumbering numbering;
  for (auto [index, later] : llvm::enumerate(summary.accesses)) {
    for (const AccessSummary::Access &earlier :
         ArrayRef(summary.accesses).take_front(index)) {
      if ((!earlier.isWrite && !later.isWrite) ||
          (!isVectorAccess(earlier.op) && !isVectorAccess(later.op)))
        continue;
      // Two such accesses of one element are in one iteration, and stay in
      // their order.
      bool allowsIdentical =
          later.isWrite && isVectorAccess(earlier.op) &&
          isVectorAccess(later.op) &&
          numbering.areEquivalent(getAddressOperands(earlier.op).drop_front(),
                                  getAddressOperands(later.op).drop_front());
      if (allowsIdentical &&
          numbering.areEquivalent(earlier.address, later.address))
        continue;
      if (failed(allowsIdentical
                     ? conditions.addDisjointOrIdentical(earlier.address,
                                                         later.address)
                     : conditions.addDisjoint(earlier.address, later.address)))
        return plan.reject(describeOp(earlier.op) + " and " +
                           describeOp(later.op) + " may overlap");
    }
  }
  return success();
}

/// Returns whether a result of `loop` goes to an atomic, or to the freeze that
/// precedes a hoisted one.
static bool mayFeedAtomic(Operation *loop) {
  return llvm::any_of(loop->getUsers(),
                      llvm::IsaPred<memref::AtomicRMWOp, LLVM::FreezeOp>);
}

/// Returns whether `loop` has the annotation that coarsening gives it.
static bool hasUnrollCount(Operation *loop) {
  auto annotation =
      loop->getAttrOfType<LLVM::LoopAnnotationAttr>("loop_annotation");
  return annotation && annotation.getUnroll() &&
         annotation.getUnroll().getCount();
}

void WidenLoopsPass::optimizeKernel(KernelContext &context) {
  if (isa<LLVM::LLVMFuncOp>(context.getKernel()))
    return;
  auto reportMissed = [&](Operation *loop, const ThreadGroup &group) {
    (void)context.reportFailure(loop,
                                "loop not widened: " + group.failureReason);
  };
  // All groups are computed first, since a rewrite invalidates the analysis.
  SmallVector<std::pair<Operation *, ThreadGroup>, 0> stridedLoops;
  SmallVector<Operation *> sequentialLoops;
  std::optional<UniformityAnalysis> analysis;
  for (Operation *loop : collectInnermostLoops(context.getKernel())) {
    if (hasLoopAnnotation(loop) &&
        !(context.isVariant() && hasUnrollCount(loop)))
      continue;
    AccessSummary summary;
    summary.addRegions(loop);
    bool hasScalarGlobalAccess =
        llvm::any_of(summary.accesses, [](const AccessSummary::Access &access) {
          StringRef name = access.op->getName().getStringRef();
          return llvm::is_contained({"memref.load", "memref.store",
                                     "affine.load", "affine.store"},
                                    name) &&
                 isInGlobalMemory(access.address);
        });
    if (!hasScalarGlobalAccess || summary.barrier || summary.unknownOp)
      continue;
    if (isOneInteger(cast<LoopLikeOpInterface>(loop).getLoopSteps()->front())) {
      sequentialLoops.push_back(loop);
      continue;
    }
    if (!summary.hasWrite() && !mayFeedAtomic(loop))
      continue;
    if (!analysis)
      analysis.emplace(context.getKernel());
    ThreadGroup group;
    group.allowsWrites = true;
    if (succeeded(checkGroupLegality(loop, *analysis, context.getSubgroupSize(),
                                     group)))
      stridedLoops.emplace_back(loop, std::move(group));
    else
      reportMissed(loop, group);
  }
  analysis.reset();

  bool isChanged = false;
  for (auto &[loop, group] : stridedLoops) {
    if (succeeded(widenStridedLoop(context, loop, group)))
      isChanged = true;
    else
      reportMissed(loop, group);
  }
  for (Operation *loop : sequentialLoops)
    isChanged |= succeeded(widenSequentialLoop(context, loop));
  if (isChanged && context.isVariant())
    simplifyKernel(context.getKernel());
}
