//===- LikelyBlockSizes.cpp - Guesses an unknown block size ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LikelyBlockSizes.h"

namespace mlir::gpusafe::workgroup {

/// Returns false if a thread of a block of `blockSize` would exceed a buffer in
/// the entry block, or in a block that starts one of `steps`.
static bool isPlausibleBlockSize(KernelAnalysis &analysis,
                                 ArrayRef<SectionStep> steps,
                                 Dimensions blockSize) {
  ValueGraph graph(analysis, blockSize);
  llvm::SmallSetVector<Block *, 8> blocks;
  blocks.insert(&analysis.context.getKernel().front());
  for (const SectionStep &step : steps)
    blocks.insert(step.op->getBlock());
  auto isOutOfBounds = [&](Operation &op) {
    std::optional<ThreadOffsets> addresses = graph.getAccessAddress(&op);
    std::optional<unsigned> buffer =
        addresses ? analysis.findBufferOf({&op}) : std::nullopt;
    if (!buffer || !analysis.getBuffer(*buffer).byteCount)
      return false;
    uint64_t lastAddress = addresses->getValue(graph.getThreadCount() - 1, 64);
    return BufferAddress::decode(lastAddress).offset >=
           *analysis.getBuffer(*buffer).byteCount;
  };
  return llvm::none_of(blocks, [&](Block *block) {
    return llvm::any_of(*block, isOutOfBounds);
  });
}

/// Returns whether an integer or an address in `steps` is computed from the y
/// coordinate of the thread.
static bool dependsOnSecondAxis(KernelAnalysis &analysis,
                                ArrayRef<SectionStep> steps) {
  llvm::SetVector<Operation *> ops;
  for (const SectionStep &step : steps)
    step.forEachOp([&](Operation *op) { ops.insert(op); });
  for (size_t i = 0; i < ops.size(); ++i) {
    Operation *op = ops[i];
    std::optional<LaneOpInfo> info = analysis.callGraph.getLaneOpInfo(op);
    if (info && info->kind == LaneOpKind::ThreadId && info->variant == 1)
      return true;
    for (Value operand : op->getOperands()) {
      Operation *definition = operand.getDefiningOp();
      if (definition && !getPlainAccessBase(definition) &&
          !isa<FloatType>(operand.getType()))
        ops.insert(definition);
    }
  }
  return false;
}

SmallVector<Dimensions> getLikelyBlockSizes(KernelAnalysis &analysis,
                                            ArrayRef<SectionStep> steps) {
  if (std::optional<Dimensions> blockSize = analysis.context.getBlockSize())
    return {*blockSize};
  LaunchConfig bounds = getDeclaredLaunchConfig(analysis.context.getKernel());
  if (bounds.block)
    return {*bounds.block};
  SmallVector<Dimensions> sizes = {
      {256, 1, 1}, {128, 1, 1}, {512, 1, 1}, {1024, 1, 1}, {64, 1, 1}};
  Dimensions largest = {bounds.maxThreads, 1, 1};
  // The rank of a thread in a cooperative group includes y, even in one row.
  if (dependsOnSecondAxis(analysis, steps))
    sizes = {{16, 16, 1}, {32, 8, 1}, {256, 1, 1}, {128, 1, 1}};
  else if (!llvm::is_contained(sizes, largest))
    sizes.insert(sizes.begin(), largest);
  llvm::erase_if(sizes, [&](Dimensions size) {
    return getThreadCount(size) > bounds.maxThreads ||
           !isPlausibleBlockSize(analysis, steps, size);
  });
  return sizes;
}

/// Code that does not adapt its steps to the block size is written for one
/// size. Of the plans with equal numbers of steps, this keeps the smallest that
/// initializes all the cells that it reads, and the largest that is in bounds.
/// If nothing is known about the initialization, it keeps the common sizes.
void removeUnlikelyPlans(SmallVectorImpl<SectionPlan> &plans) {
  bool isInitializationKnown = llvm::any_of(plans, [](const SectionPlan &plan) {
    return plan.readsOnlyEarlierStores;
  });
  SmallVector<bool> isLikely;
  for (const SectionPlan &plan : plans) {
    auto findSimilarPlan = [&](unsigned width) -> const SectionPlan * {
      for (const SectionPlan &other : plans)
        if (other.blockSize == Dimensions{width, 1, 1} &&
            other.oldBarrierCount == plan.oldBarrierCount)
          return &other;
      return nullptr;
    };
    const SectionPlan *smaller = findSimilarPlan(plan.blockSize[0] / 2);
    bool isCommon = plan.blockSize[0] == 128 || plan.blockSize[0] == 256;
    bool isSmallestInitialized = smaller && !smaller->readsOnlyEarlierStores &&
                                 plan.readsOnlyEarlierStores;
    // A series that goes on to the limit has met no bound of a buffer.
    bool isLargestInBounds = !findSimilarPlan(plan.blockSize[0] * 2) &&
                             !(smaller && plan.blockSize[0] == maxBlockThreads);
    isLikely.push_back(
        isLargestInBounds ||
        (isInitializationKnown ? isSmallestInitialized : isCommon));
  }
  isLikely.front() |= !llvm::is_contained(isLikely, true);
  for (size_t index : llvm::reverse(llvm::seq(plans.size())))
    if (!isLikely[index])
      plans.erase(plans.begin() + index);
}

} // namespace mlir::gpusafe::workgroup
