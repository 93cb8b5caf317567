//===- Reblock.cpp - The gpusafe-reblock pass -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream maps the outermost loop to x, and often gives each block one thread.
// This pass recovers the loop nest, and maps it again with the contiguous axis
// on x:
//
//   blocks (m, n) of 1 thread:      out[block.x, block.y] = bias[block.y]
//   =>
//   blocks (n / 128, m / 2) of 128x2:   if (i < m && j < n) out[i, j] = bias[j]

#include "../Utils/Describe.h"
#include "../Utils/KernelPassDialects.h"
#include "../Utils/SimplifyKernel.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "GridStrideLoop.h"
#include "IterationSpace.h"
#include "SimplifyTiles.h"
#include "Variants.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_REBLOCK
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::reblocking;

namespace {
struct ReblockPass : gpusafe::impl::ReblockBase<ReblockPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

static constexpr unsigned reblockedThreadCount = 256;

/// Returns an op through which the threads of `kernel` may depend on their
/// grouping, or null.
static Operation *findGroupDependentOp(Operation *kernel) {
  Operation *found = nullptr;
  kernel->getRegion(0).walk([&](Operation *op) {
    if (!isGroupIndependentOp(op))
      found = op;
  });
  return found;
}

static bool hasLoop(Operation *kernel) {
  return kernel
      ->walk([](LoopLikeOpInterface) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Returns whether the present launch of `context` is about as good as any.
/// `axes` is sorted, with the best one first.
static bool isLaunchEfficient(const KernelContext &context,
                              ArrayRef<Axis> axes) {
  const Axis *lanes = llvm::find_if(axes, std::mem_fn(&Axis::spansLanes));
  if (lanes == axes.end())
    return false;
  AccessPattern best = getAccessPattern(context.getKernel(), axes.front());
  if (3 * getAccessPattern(context.getKernel(), *lanes).cost > 4 * best.cost)
    return false;
  std::optional<Dimensions> block = context.getBlockSize();
  if (block && ((*block)[0] < 16 ||
                llvm::product_of(*block) % context.getSubgroupSize() != 0))
    return false;
  // A stride that is known only at run time may be 1, as the author expected.
  if (best.hasStridedAccess)
    return true;
  // With one thread on y, no thread can share loads along that axis.
  return block &&
         llvm::all_of(
             axes,
             [](const Axis &axis) { return axis.launchAxis.has_value(); }) &&
         (axes.size() == 1 || (*block)[1] > 1 || !hasLoop(context.getKernel()));
}

static Dimensions selectBlockSize(const KernelContext &context,
                                  ArrayRef<Axis> axes) {
  bool isStrided =
      getAccessPattern(context.getKernel(), axes.front()).hasStridedAccess;
  bool hasLoops = hasLoop(context.getKernel());
  unsigned subgroupSize = context.getSubgroupSize();
  // Threads that each read their own row are few, and need many processors.
  if (axes.size() == 1)
    return {isStrided && hasLoops ? 64 : reblockedThreadCount, 1, 1};
  // A square block suits a transpose, and a wide one long rows.
  unsigned width = isStrided ? 16 : hasLoops ? subgroupSize : 128;
  if (std::optional<uint64_t> extent = axes.front().extent.getConstant())
    width = llvm::PowerOf2Ceil(std::clamp<uint64_t>(*extent, 1, width));
  return {width, reblockedThreadCount / width, 1};
}

/// Launches one thread for each point of `axes`, of which there are up to
/// three.
static void mapAxesToLaunch(KernelContext &context, ArrayRef<Axis> axes) {
  FunctionOpInterface kernel = context.getKernel();
  Dimensions block = selectBlockSize(context, axes);
  Block &body = kernel.front();
  Operation *firstOp = &body.front();
  IntegerBuilder builder(firstOp);
  LaunchSizes grid = {1, 1, 1};
  Value inBounds = builder.createConstant(builder.getI1Type(), 1);
  for (auto [position, axis] : llvm::enumerate(axes)) {
    auto dimension = gpu::Dimension(position);
    Value id = gpu::BlockIdOp::create(builder, dimension);
    if (block[position] > 1) {
      Value start = builder.createMul(id, block[position]);
      id =
          builder.createAdd(start, gpu::ThreadIdOp::create(builder, dimension));
    }
    Value index = axis.index;
    index.replaceAllUsesWith(id);
    // A grid must not be empty.
    grid[position] = LaunchExpr::get(
        LaunchExpr::Kind::Max, {axis.extent.divideCeil(block[position]), 1});
    if (grid[position] * block[position] == axis.extent)
      continue;
    Value extent = context.materializeExpr(builder, axis.extent, id.getType());
    inBounds = arith::AndIOp::create(
        builder, builder.createCmp(arith::CmpIPredicate::ult, id, extent),
        inBounds);
  }
  guardRemainingOps(firstOp, inBounds);
  kernel.walk(
      [](UnrealizedConversionCastOp placeholder) { placeholder.erase(); });
  simplifyKernel(kernel);
  context.setLaunch(grid, block);
  context.reportSuccess(kernel,
                        llvm::formatv("blocks of {0}x{1} threads over {2} axes",
                                      block[0], block[1], axes.size()));
}

/// Sorts `axes` so that the most nearly contiguous comes first.
static void sortAxes(Operation *kernel, MutableArrayRef<Axis> axes) {
  DenseMap<Value, std::pair<uint64_t, uint64_t>> keys;
  for (const Axis &axis : axes) {
    // Of two strided axes, the longer fills a block better.
    uint64_t extent = axis.extent.getConstant().value_or(UINT64_MAX);
    keys[axis.index] = {getAccessPattern(kernel, axis).cost, ~extent};
  }
  llvm::stable_sort(axes, [&](const Axis &lhs, const Axis &rhs) {
    return keys[lhs.index] < keys[rhs.index];
  });
}

/// Re-blocks the variant of `context` onto at most `maxAxisCount` axes, and
/// returns their number. If it returns 0, the variant must be erased. Unless
/// `isForced`, it does so for a launch that is already good.
static size_t reblockVariant(KernelContext &context, size_t maxAxisCount,
                             bool isForced) {
  IterationSpace space(context);
  space.absorbGuardsAndLoops();
  space.collapseAxes();
  SmallVector<Axis> &axes = space.axes;
  sortAxes(context.getKernel(), axes);
  if (axes.empty() || (!isForced && isLaunchEfficient(context, axes)))
    return 0;
  while (axes.size() > maxAxisCount)
    space.flattenAxes(axes.back(), axes[axes.size() - 2]);
  mapAxesToLaunch(context, axes);
  return axes.size();
}

/// If the variant of `context` is one grid-stride loop, adds a variant before
/// it with a thread for each iteration, and returns true.
static bool reblockGridStrideLoop(KernelContext &context) {
  if (!findGridStrideLoop(context))
    return false;
  KernelContext reblocked = context.forkVariant();
  if (succeeded(serializeGridStrideLoop(reblocked)) &&
      reblockVariant(reblocked, 3, /*isForced=*/true) != 0)
    return true;
  reblocked.eraseVariant();
  return false;
}

void ReblockPass::optimizeKernel(KernelContext &context) {
  if (!context.isVariant())
    return;
  FunctionOpInterface kernel = context.getKernel();
  bool isTiled = simplifyTiles(context);
  if (isTiled)
    context.reportSuccess(kernel, "tile bounds became guards on global IDs");
  std::optional<Dimensions> block = context.getBlockSize();
  bool isSmallerThanSubgroup =
      block && llvm::product_of(*block) < context.getSubgroupSize();
  if (Operation *op = findGroupDependentOp(kernel)) {
    if (isSmallerThanSubgroup)
      (void)context.reportFailure(op, describeOp(op) +
                                          " may depend on the block size");
    return;
  }

  if (reblockGridStrideLoop(context))
    return;

  // The passes for atomics rely on which updates share a block.
  auto findAtomic = [](memref::AtomicRMWOp) { return WalkResult::interrupt(); };
  if (block && !isSmallerThanSubgroup &&
      kernel.walk(findAtomic).wasInterrupted())
    return;

  KernelContext reblocked = context.forkVariant();
  size_t axisCount = reblockVariant(reblocked, 3, isTiled);
  if (axisCount == 0)
    return reblocked.eraseVariant();
  // The grid is much shorter on y and z than on x. A launch that exceeds them
  // must still not fall back to blocks of one thread.
  bool mayExceedGrid = llvm::any_of(
      llvm::drop_begin(reblocked.getLaunchGrid()), [](const LaunchExpr &size) {
        return size.getConstant().value_or(UINT64_MAX) > UINT16_MAX;
      });
  if (!isSmallerThanSubgroup || !mayExceedGrid ||
      reblockVariant(context, 1, /*isForced=*/true) == 0)
    context.eraseVariant();
}
