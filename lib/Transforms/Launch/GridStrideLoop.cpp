//===- GridStrideLoop.cpp - A grid-stride loop as a serial loop -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GridStrideLoop.h"
#include "../Utils/SimplifyKernel.h"
#include "IterationSpace.h"
#include "LinearIndex.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe::reblocking {

/// Returns whether `value` is `blockSize * block_id + thread_id` on the x axis.
static bool isGlobalIdOnX(Value value, unsigned blockSize) {
  LinearIndex index = expandLinearIndex(value);
  bool hasBlockId = false, hasThreadId = false;
  for (auto [variable, coefficient] : index.terms) {
    if (auto id = variable.getDefiningOp<gpu::BlockIdOp>())
      hasBlockId |=
          id.getDimension() == gpu::Dimension::x && coefficient == blockSize;
    if (auto id = variable.getDefiningOp<gpu::ThreadIdOp>())
      hasThreadId |= id.getDimension() == gpu::Dimension::x && coefficient == 1;
  }
  return hasBlockId && hasThreadId && index.terms.size() == 2 &&
         index.constant == 0;
}

scf::ForOp findGridStrideLoop(const KernelContext &context) {
  std::optional<Dimensions> block = context.getBlockSize();
  if (!block || (*block)[1] * (*block)[2] != 1)
    return nullptr;
  auto loop = dyn_cast_if_present<scf::ForOp>(
      findOnlyOpWithEffect(context.getKernel()));
  if (!loop || loop.getNumResults() ||
      !isGlobalIdOnX(loop.getLowerBound(), (*block)[0]) ||
      !context.matchLaunchExpr(loop.getUpperBound()) ||
      !context.matchLaunchExpr(loop.getStep()))
    return nullptr;
  return loop;
}

/// Replaces `loop` with a loop over each `index` below its upper bound, which
/// is from 0 to INT32_MAX.
static void replaceWithSerialLoop(scf::ForOp loop) {
  IntegerBuilder builder(loop);
  Value end = builder.createIntCast(loop.getUpperBound(),
                                    builder.getIndexType(), /*isSigned=*/true);
  Value zero = builder.createConstantLike(end, 0);
  Value one = builder.createConstantLike(end, 1);
  auto serialLoop = scf::ForOp::create(builder, zero, end, one);
  Value index = serialLoop.getInductionVar();
  // The test for independent iterations does not look through casts.
  for (Operation *user : loop.getInductionVar().getUsers())
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(user) &&
        user->getResult(0).getType().isIndex())
      user->getResult(0).replaceAllUsesWith(index);
  builder.setInsertionPointToStart(serialLoop.getBody());
  Value induction =
      builder.createIntCast(index, loop.getInductionVar().getType());
  IRRewriter rewriter(loop);
  rewriter.eraseOp(loop.getBody()->getTerminator());
  rewriter.inlineBlockBefore(loop.getBody(),
                             serialLoop.getBody()->getTerminator(), induction);
  rewriter.eraseOp(loop);
}

LogicalResult serializeGridStrideLoop(KernelContext &context) {
  scf::ForOp loop = findGridStrideLoop(context);
  LaunchSizes grid = context.getLaunchGrid();
  LaunchExpr threadCount = grid[0] * (*context.getBlockSize())[0];
  LaunchExpr end = *context.matchLaunchExpr(loop.getUpperBound());
  LaunchExpr step = *context.matchLaunchExpr(loop.getStep());
  // No induction value then wraps in 32 bits, and `end` is not negative.
  LaunchExpr condition =
      step.isEqual(threadCount) & LaunchExpr(1).isAtMost(threadCount) &
      (grid[1] * grid[2]).isEqual(1) & end.isAtMost(INT32_MAX) &
      (end + threadCount).isAtMost(INT32_MAX);
  if (condition == 0)
    return failure();
  context.requireCondition(condition);
  replaceWithSerialLoop(loop);
  simplifyKernel(context.getKernel());
  WalkResult walk = context.getKernel().walk([](Operation *op) {
    return isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp,
               gpu::GridDimOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  context.setLaunch({1, 1, 1}, {1, 1, 1});
  return success();
}

} // namespace mlir::gpusafe::reblocking
