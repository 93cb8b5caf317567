//===- PackBlocks.cpp - The gpusafe-pack-blocks pass ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A GPU starts blocks at a limited rate, and holds fewer blocks than subgroups.
// This pass gives each block several blocks of one subgroup:
//
//   blocks (n) of 32:          row = block.x
//   =>
//   blocks (n / 4) of 32x4:    row = 4 * block.x + thread.y; if (row < n) ...

#include "PackBlocks.h"
#include "../Utils/Describe.h"
#include "../Utils/KernelPassDialects.h"
#include "../Utils/SimplifyKernel.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "Variants.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PACKBLOCKS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct PackBlocksPass : gpusafe::impl::PackBlocksBase<PackBlocksPass> {
  void optimizeKernel(KernelContext &context) override { packBlocks(context); }
};

struct PackingPlan {
  /// The axis of the grid along which blocks are merged.
  unsigned gridAxis = 0;
  /// The number of blocks in a new one.
  unsigned blockCount = 4;
};
} // namespace

/// Returns whether `op` is a part of a barrier for one subgroup, which
/// coarsening leaves where two buffers may overlap.
static bool isSubgroupBarrierOp(Operation *op) {
  if (auto fence = dyn_cast<LLVM::FenceOp>(op))
    return fence.getSyncscope() == "wavefront";
  auto call = dyn_cast<LLVM::CallIntrinsicOp>(op);
  return call && (call.getIntrin() == "llvm.nvvm.bar.warp.sync" ||
                  call.getIntrin() == "llvm.amdgcn.wave.barrier");
}

/// Returns whether `op` means the same if its block gains other subgroups.
static bool isPackableOp(Operation *op) {
  if (auto reduction = dyn_cast<gpu::AllReduceOp>(op))
    return reduction.getOp().has_value();
  return isGroupIndependentOp(op) || isSubgroupBarrierOp(op) ||
         isa<gpu::ShuffleOp, gpu::SubgroupReduceOp, gpu::SubgroupBroadcastOp,
             gpu::LaneIdOp, gpu::SubgroupSizeOp>(op);
}

static FailureOr<PackingPlan> planPacking(KernelContext &context) {
  PackingPlan plan;
  Operation *unpackableOp = nullptr;
  context.getKernel().getFunctionBody().walk([&](Operation *op) {
    if (!isPackableOp(op))
      unpackableOp = op;
    // The rows of a two-dimensional grid usually outnumber its columns.
    if (auto id = dyn_cast<gpu::BlockIdOp>(op);
        id && id.getDimension() == gpu::Dimension::y &&
        context.getLaunchGrid()[1].getConstant().value_or(UINT64_MAX) >= 4)
      plan.gridAxis = 1;
    // A larger block combines more atomics.
    if (isa<memref::AtomicRMWOp>(op))
      plan.blockCount = 8;
  });
  if (unpackableOp)
    return context.reportFailure(unpackableOp,
                                 describeOp(unpackableOp) +
                                     " may depend on the block size");
  if (context.getLaunchGrid()[plan.gridAxis] == 1)
    return failure();
  return plan;
}

void gpusafe::packBlocks(KernelContext &context) {
  std::optional<Dimensions> block = context.getBlockSize();
  if (!context.isVariant() || !block ||
      llvm::product_of(*block) != context.getSubgroupSize() || (*block)[2] != 1)
    return;
  FailureOr<PackingPlan> plan = planPacking(context);
  if (failed(plan))
    return;

  // The last axis varies slowest, so each former block remains one subgroup.
  unsigned blockAxis = (*block)[1] == 1 ? 1 : 2;
  FunctionOpInterface kernel = context.getKernel();
  SmallVector<Operation *> oldOps;
  kernel.getFunctionBody().walk([&](Operation *op) { oldOps.push_back(op); });
  Operation *firstOp = &kernel.front().front();
  IntegerBuilder builder(firstOp);
  Value start = builder.createMul(
      gpu::BlockIdOp::create(builder, gpu::Dimension(plan->gridAxis)),
      plan->blockCount);
  Value blockId = builder.createAdd(
      start, gpu::ThreadIdOp::create(builder, gpu::Dimension(blockAxis)));
  LaunchSizes grid = context.getLaunchGrid();
  LaunchExpr &gridSize = grid[plan->gridAxis];
  Value inBounds = builder.createConstant(builder.getI1Type(), 1);
  if (gridSize.isMultipleOf(plan->blockCount) != 1)
    inBounds = builder.createCmp(
        arith::CmpIPredicate::ult, blockId,
        context.materializeExpr(builder, gridSize, blockId.getType()));
  guardRemainingOps(firstOp, inBounds);

  for (Operation *op : oldOps) {
    builder.setInsertionPoint(op);
    Value replacement;
    if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
      if (unsigned(id.getDimension()) == plan->gridAxis)
        replacement = blockId;
    } else if (auto id = dyn_cast<gpu::ThreadIdOp>(op)) {
      if (unsigned(id.getDimension()) == blockAxis)
        replacement = builder.createConstantLike(id, 0);
    } else if (isa<gpu::GridDimOp, gpu::BlockDimOp>(op)) {
      replacement = context.materializeExpr(
          builder, *context.matchLaunchExpr(op->getResult(0)),
          builder.getIndexType());
    } else if (auto reduction = dyn_cast<gpu::AllReduceOp>(op)) {
      // Every thread of the former block executes it, and so every lane.
      replacement = gpu::SubgroupReduceOp::create(
          builder, op->getLoc(), reduction.getValue(), *reduction.getOp(),
          reduction.getUniform());
    }
    if (replacement) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    }
  }
  simplifyKernel(kernel);
  gridSize = gridSize.divideCeil(plan->blockCount);
  (*block)[blockAxis] = plan->blockCount;
  context.setLaunch(grid, *block);
  context.reportSuccess(
      kernel, llvm::formatv("{0} blocks of one subgroup share a block",
                            plan->blockCount));
}
