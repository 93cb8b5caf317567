//===- CacheRows.cpp - Keeps short rows in registers ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A softmax reads each row in three loops. If a thread has only a few elements
// of the row, it can load them once, all at the same time, and keep them.
//
// The number of iterations must be a constant for that. A variant is therefore
// forked for two limits on the row's length, and stays behind them for longer
// rows. An original tests the smaller limit, and keeps its loops as a fallback.

#include "../Utils/KernelPassDialects.h"
#include "../Utils/OpRanges.h"
#include "../Utils/SimplifyKernel.h"
#include "LoopUtils.h"
#include "RowPlan.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CACHEROWS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

namespace {
struct CacheRowsPass : gpusafe::impl::CacheRowsBase<CacheRowsPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

/// With this limit, no induction value of an unrolled loop wraps in 32 bits.
static constexpr uint64_t maxRowStep = 1 << 16;

/// Returns the most iterations for which the registers and the code of `plan`
/// stay within their budgets.
static unsigned getIterationBudget(const KernelContext &context,
                                   const RowPlan &plan) {
  constexpr unsigned maxUnrolledOps = 1536;
  // A block of 1024 threads has only 64 registers for each.
  std::optional<Dimensions> block = context.getBlockSize();
  bool isSmallBlock = block && (*block)[0] * (*block)[1] * (*block)[2] <= 512;
  unsigned registerBudget = isSmallBlock ? 64 : 32;

  SetVector<Value> values = plan.cachedValues;
  values.insert_range(plan.hoistedLoads);
  unsigned registerCount = 0, opCount = 0;
  for (Value value : values)
    registerCount += getRegisterCount(value.getType());
  for (scf::ForOp loop : plan.loops)
    loop.walk([&](Operation *) { ++opCount; });
  return std::min(registerBudget / registerCount, maxUnrolledOps / opCount);
}

/// Returns the limits on the iterations that get a version each, smallest
/// first.
static SmallVector<unsigned, 2>
selectIterationCounts(const KernelContext &context, const RowPlan &plan) {
  unsigned budget = getIterationBudget(context, plan);
  std::optional<uint64_t> upperBound = plan.upperBound.getConstant();
  std::optional<uint64_t> step = plan.step.getConstant();
  if (step && (*step == 0 || *step > maxRowStep))
    return {};
  if (upperBound && step) {
    if (*upperBound == 0 || *upperBound > budget * *step)
      return {};
    return {unsigned(llvm::divideCeil(*upperBound, *step))};
  }
  // A subgroup has more iterations than a block for a row of the same length.
  unsigned shortCount = step && *step <= 64 && budget >= 8 ? 8 : 4;
  unsigned longCount = std::min(4 * shortCount, llvm::bit_floor(budget));
  if (budget < shortCount)
    return {};
  if (!context.isVariant() || longCount == shortCount)
    return {shortCount};
  return {shortCount, longCount};
}

/// Unrolls the loops of `plan`, which are in the kernel of `context`.
static void applyRowPlan(KernelContext &context, RowPlan plan,
                         unsigned iterationCount) {
  scf::ForOp firstLoop = plan.loops.front();
  context.reportSuccess(
      firstLoop, llvm::formatv("a row of up to {0} elements a thread stays in "
                               "registers for {1} loops",
                               iterationCount, plan.loops.size()));
  plan.conditions.add(plan.step.isAtMost(maxRowStep));
  plan.conditions.add(plan.upperBound.isAtMost(plan.step * iterationCount));
  ImplicitLocOpBuilder builder(firstLoop.getLoc(), firstLoop);
  if (Value isLegal = plan.conditions.check(context, builder))
    versionOps(firstLoop, plan.loops.back(), isLegal);
  unrollRowLoops(plan, iterationCount);
  if (context.isVariant())
    simplifyKernel(context.getKernel());
}

/// Returns whether it cached a row in the op range `ops`.
static bool cacheRow(KernelContext &context, ArrayRef<Operation *> ops) {
  std::optional<RowPlan> plan = buildRowPlan(context, ops);
  if (!plan)
    return false;
  SmallVector<unsigned, 2> counts = selectIterationCounts(context, *plan);
  if (counts.empty()) {
    (void)context.reportFailure(plan->loops.front(),
                                "the row is not cached: its unrolled loops "
                                "would need too many registers or ops");
    return false;
  }
  bool isStatic = plan->upperBound.getConstant() && plan->step.getConstant();
  if (!context.isVariant() || isStatic) {
    applyRowPlan(context, std::move(*plan), counts.front());
    return true;
  }
  for (unsigned iterationCount : counts) {
    IRMapping mapping;
    KernelContext fork = context.forkVariant(&mapping);
    applyRowPlan(fork, plan->remap(mapping), iterationCount);
  }
  return true;
}

void CacheRowsPass::optimizeKernel(KernelContext &context) {
  if (isa<LLVM::LLVMFuncOp>(context.getKernel()))
    return;
  // The first and the last strided loop of each block.
  llvm::MapVector<Block *, std::pair<Operation *, Operation *>> loopRanges;
  context.getKernel()->walk([&](LoopLikeOpInterface loop) {
    if (!isa<scf::ForOp, affine::AffineForOp>(loop) ||
        isOneInteger(loop.getLoopSteps()->front()))
      return;
    loopRanges.try_emplace(loop->getBlock(), loop, loop).first->second.second =
        loop;
  });
  // Only one row is cached, because each one multiplies the versions.
  for (auto [first, last] : llvm::make_second_range(loopRanges))
    if (first != last &&
        transformWithoutAffineOps(first, last, [&](ArrayRef<Operation *> ops) {
          return cacheRow(context, ops);
        }))
      return;
}
