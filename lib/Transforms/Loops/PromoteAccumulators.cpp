//===- PromoteAccumulators.cpp - Keeps invariant elements in registers ----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Promotes each element in the outermost loop in which that is legal. LLVM
// cannot, because the buffers may overlap. Here a condition excludes that:
//
//   scf.for %k ... { out[i] = out[i] + a[k] }
// becomes
//   scf.if (a and out are disjoint) {
//     %sum = scf.for %k ... iter_args(%s = out[i]) { yield %s + a[k] }
//     out[i] = %sum
//   } else { the original loop }
//
// In a variant the host tests the condition, and only the first arm remains.

#include "../Utils/KernelPassDialects.h"
#include "../Utils/OpRanges.h"
#include "../Utils/SimplifyKernel.h"
#include "InvariantElements.h"
#include "LoopUtils.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PROMOTEACCUMULATORS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

namespace {
struct PromoteAccumulatorsPass
    : gpusafe::impl::PromoteAccumulatorsBase<PromoteAccumulatorsPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

/// Returns the loops inside `root` that no other loop inside it contains.
static SmallVector<Operation *> collectOutermostLoops(Operation *root) {
  SmallVector<Operation *> outermostLoops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == root || !isa<scf::ForOp, scf::WhileOp, affine::AffineForOp>(op))
      return WalkResult::advance();
    outermostLoops.push_back(op);
    return WalkResult::skip();
  });
  return outermostLoops;
}

/// Promotes elements in `loop` and in its inner loops, under the `conditions`
/// that hold there. Returns whether it changed the IR.
static bool promoteInLoopNest(KernelContext &context, Operation *loop,
                              LaunchConditions conditions, unsigned depth) {
  // Each level scans its whole nest, so this limit keeps the time linear.
  constexpr unsigned maxNestDepth = 12;
  if (depth > maxNestDepth)
    return false;
  bool isChanged = false;
  // A hoisted load may make an address invariant, as in `out[labels[i]]`.
  for (unsigned round = 0; round < 2; ++round) {
    SmallVector<InvariantElement, 0> elements =
        findPromotableElements(context, loop, conditions);
    if (elements.empty())
      break;
    size_t storedCount = llvm::count_if(
        elements, [](const auto &element) { return element.hasStore(); });
    context.reportSuccess(
        loop, llvm::formatv("accumulators in registers: {0}, hoisted loads: "
                            "{1}, alias checks: {2}",
                            storedCount, elements.size() - storedCount,
                            conditions.getPendingCount()));
    ImplicitLocOpBuilder builder(loop->getLoc(), loop);
    if (Value isLegal = conditions.check(context, builder))
      disableVectorization(versionOps(loop, loop, isLegal).front());
    for (const InvariantElement &element : elements)
      loop = promoteElement(loop, element);
    isChanged = true;
  }
  for (Operation *innerLoop : collectOutermostLoops(loop))
    isChanged |= promoteInLoopNest(context, innerLoop, conditions, depth + 1);
  return isChanged;
}

static bool containsScalarStore(Operation *root) {
  auto visit = [](Operation *op) {
    return isa<memref::StoreOp, affine::AffineStoreOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}

void PromoteAccumulatorsPass::optimizeKernel(KernelContext &context) {
  if (isa<LLVM::LLVMFuncOp>(context.getKernel()))
    return;
  bool isChanged = false;
  for (Operation *loop : collectOutermostLoops(context.getKernel())) {
    if (!containsScalarStore(loop))
      continue;
    // The lowered loop follows the computation of its bounds.
    isChanged |=
        transformWithoutAffineOps(loop, loop, [&](ArrayRef<Operation *> ops) {
          return promoteInLoopNest(context, ops.back(),
                                   LaunchConditions(context), /*depth=*/0);
        });
  }
  if (isChanged && context.isVariant())
    simplifyKernel(context.getKernel());
}
