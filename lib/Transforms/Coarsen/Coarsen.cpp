//===- Coarsen.cpp - Runs several threads of a variant in one -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The pass checks legality, plans one or two thread layouts, and emits a new
// variant for each from the unchanged source variant. A variant has a body for
// each kind of tile that can occur:
//
//   if (a row of the thread is beyond the grid or fails a bounds check)
//     the kernel under masks for both axes
//   else if (a column of the tile is)
//     the kernel under masks for the x axis
//   else
//     the kernel without those checks
//
// docs/kernels/coarsening.md describes the result.

#include "../Utils/Conditions.h"
#include "../Utils/KernelPassDialects.h"
#include "../Utils/SimplifyKernel.h"
#include "CoarseningCosts.h"
#include "ExchangePlaceholder.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "ThreadWidener.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_COARSEN
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

namespace mlir::gpusafe::coarsening {

/// Returns conditions that are available at the entry of `kernel`, and that a
/// thread must pass to have any effect.
static SmallVector<Value> findKernelGuards(FunctionOpInterface kernel) {
  Block &body = kernel.front();
  auto branch =
      dyn_cast_if_present<scf::IfOp>(body.getTerminator()->getPrevNode());
  if (branch && !branch.elseBlock() &&
      isAvailableAtEntry(branch.getCondition()) &&
      std::all_of(body.begin(), branch->getIterator(),
                  [](Operation &op) { return isLaneComputation(&op); }))
    return collectConjuncts(branch.getCondition());
  return {};
}

/// Replaces the body of `target`, a copy of `source` under `mapping`.
static void emitCoarsenedBody(const KernelContext &source,
                              const KernelSummary &summary,
                              const CoarseningPlan &plan, KernelContext &target,
                              const IRMapping &mapping) {
  Block &body = target.getKernel().front();
  while (Operation *op = body.getTerminator()->getPrevNode())
    op->erase();
  VectorBuilder builder(body.getTerminator());
  auto createWidener = [&](const CoarseningPlan &bodyPlan) {
    return ThreadWidener(source, summary, bodyPlan, target, mapping, builder);
  };
  // Leaves the builder in the region of the tiles that pass `test`.
  auto splitTiles = [&](Value test, function_ref<void()> emitOtherTiles) {
    if (!test)
      return;
    auto branch = scf::IfOp::create(builder, test, /*withElseRegion=*/true);
    builder.setInsertionPoint(branch.elseYield());
    emitOtherTiles();
    builder.setInsertionPoint(branch.thenYield());
  };

  SmallVector<Value> kernelGuards = findKernelGuards(source.getKernel());
  bool isRowOneRun = plan.layout[AxisX].isOneRun();
  // Repetition loses only the constant distances between the runs of a row.
  if (plan.repeatsLanes && isRowOneRun)
    return createWidener(plan).emitRepeatingTile(kernelGuards);

  ArrayRef<TileGuard> tailGuards = plan.runs[AxisX].tailGuards;
  SmallVector<TileGuard> columnGuards(tailGuards), rowGuards;
  for (Value guard : kernelGuards) {
    if (summary.strides.getTileStride(guard, AxisX,
                                      plan.layout[AxisX].isRetiled) == 0)
      rowGuards.push_back({guard, true});
    else if (tailGuards.empty() && !isRowOneRun)
      columnGuards.push_back({guard, true});
  }
  Value areRowsActive = createWidener(plan).emitEntryTest(AxisY, rowGuards);
  Value areColumnsActive;
  bool masksColumns = isRowOneRun && tailGuards.empty();
  if (!masksColumns)
    areColumnsActive = createWidener(plan).emitEntryTest(AxisX, columnGuards);
  assert(columnGuards.size() >= tailGuards.size() &&
         "each tail guard has a test");

  if (plan.repeatsLanes) {
    splitTiles(builder.createLogicalAnd(areRowsActive, areColumnsActive),
               [&] { createWidener(plan).emitRepeatingTile(kernelGuards); });
  } else {
    splitTiles(areRowsActive, [&] {
      // If the rows of a thread are inactive together, it has nothing to do.
      const AxisLayout &rows = plan.layout[AxisY];
      if (!rows.isOneRun() &&
          (rows.isRetiled ||
           llvm::any_of(rowGuards, [&](const TileGuard &guard) {
             return summary.strides.isVarying(guard.condition, AxisY);
           })))
        createWidener(plan).emitTile({}, coarsenedAxes,
                                     /*versionsBranches=*/false);
    });
    splitTiles(areColumnsActive, [&] {
      // Scalar accesses to parts of runs would touch each sector several times.
      CoarseningPlan tailPlan{plan.layout};
      tailPlan.layout[AxisX].runLength = 1;
      createWidener(tailGuards.empty() ? plan : tailPlan)
          .emitTile(rowGuards, AxisX, /*versionsBranches=*/false);
    });
  }
  llvm::append_range(columnGuards, rowGuards);
  SmallVector<Axis> maskedAxes(masksColumns, AxisX);
  createWidener(plan).emitTile(columnGuards, maskedAxes,
                               /*versionsBranches=*/true);
}

/// Moves each lane offset and comparison that only the regions of scf.if ops
/// use into those regions. A full tile then does not compute the lanes' masks.
static void sinkIntoBranches(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (!isa<arith::CmpIOp>(op) &&
        !(isa<arith::AddIOp>(op) && getIntConstant(op.getOperand(1))))
      continue;
    llvm::MapVector<Block *, SmallVector<OpOperand *>> usesByBlock;
    for (OpOperand &use : op.getUses()) {
      Block *useBlock = use.getOwner()->getBlock();
      while (useBlock != &block &&
             useBlock->getParentOp()->getBlock() != &block)
        useBlock = useBlock->getParentOp()->getBlock();
      usesByBlock[useBlock].push_back(&use);
    }
    if (!llvm::all_of(llvm::make_first_range(usesByBlock), [&](Block *nested) {
          return nested != &block && isa<scf::IfOp>(nested->getParentOp());
        }))
      continue;
    for (auto &[nested, uses] : usesByBlock) {
      Value copy = OpBuilder::atBlockBegin(nested).clone(op)->getResult(0);
      for (OpOperand *use : uses)
        use->set(copy);
    }
    op.erase();
  }
  for (Operation &op : block)
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        sinkIntoBranches(nested);
}

static std::string describeLayout(const ThreadLayout &layout) {
  const AxisLayout &x = layout[AxisX], &y = layout[AxisY];
  std::string text = llvm::formatv(
      "coarsened: each of {0}x{1} threads runs {2}x{3} source threads",
      x.threadCount, y.threadCount, x.laneCount, y.laneCount);
  if (x.runLength > 1)
    text +=
        llvm::formatv(", with vector accesses of {0} elements", x.runLength);
  return text;
}

/// Adds the variant that `plan` describes before `source`.
static void createCoarsenedVariant(KernelContext &source,
                                   const KernelSummary &summary,
                                   const CoarseningPlan &plan) {
  IRMapping mapping;
  KernelContext target = source.forkVariant(&mapping);
  for (const LaunchExpr &condition : plan.conditions)
    target.requireCondition(condition);
  LaunchSizes grid = source.getLaunchGrid();
  Dimensions block = *source.getBlockSize();
  for (Axis axis : coarsenedAxes) {
    const AxisLayout &axisLayout = plan.layout[axis];
    if (axisLayout.isRetiled) {
      LaunchExpr threadCount = grid[axis] * block[axis];
      // The position of each lane in the grid must fit in an index.
      if (source.getIndexWidth() < 64)
        target.requireCondition(
            threadCount.isAtMost(llvm::maxIntN(source.getIndexWidth())));
      grid[axis] = threadCount.divideCeil(axisLayout.getTileSize());
    }
    block[axis] = axisLayout.threadCount;
  }
  target.setLaunch(grid, block);

  emitCoarsenedBody(source, summary, plan, target, mapping);
  simplifyKernel(target.getKernel());
  sinkIntoBranches(target.getKernel().front());
  target.getKernel().walk([](scf::ForOp loop) {
    if (unsigned count = selectUnrollCount(loop);
        count > 1 && !loop->hasAttr("loop_annotation"))
      VectorBuilder(loop).setUnrollCount(loop, count);
  });
  target.reportSuccess(target.getKernel(), describeLayout(plan.layout));
}

/// Adds the coarsened variants of `source`. Returns whether they leave `source`
/// no launch.
static FailureOr<bool> coarsenVariant(KernelContext &source,
                                      const KernelSummary &summary) {
  FailureOr<CoarseningPlans> result = planCoarsening(source, summary);
  if (failed(result))
    return failure();
  for (const CoarseningPlan &plan : result->plans)
    createCoarsenedVariant(source, summary, plan);
  return result->isExhaustive;
}

/// Like `coarsenVariant`, after workgroup memory is replaced with exchanges.
static FailureOr<bool> coarsenWithExchanges(KernelContext &source) {
  Dimensions block = *source.getBlockSize();
  if (block[0] * block[1] * block[2] < 2 * source.getSubgroupSize())
    return failure();
  KernelContext copy = source.forkVariant();
  llvm::scope_exit eraseCopy([&] { copy.eraseVariant(); });
  if (failed(
          replaceWorkgroupMemoryWithExchanges(copy, createExchangePlaceholder)))
    return failure();
  FailureOr<KernelSummary> summary = KernelSummary::analyze(copy);
  if (failed(summary))
    return failure();
  return coarsenVariant(copy, *summary);
}

/// Returns whether the coarsened variants of `source` leave it no launch.
static bool coarsenKernel(KernelContext &source) {
  FailureOr<KernelSummary> summary = KernelSummary::analyze(source);
  if (failed(summary))
    return false;
  FailureOr<bool> isReplaced = failure();
  if (!summary->workgroupAccesses.empty())
    isReplaced = coarsenWithExchanges(source);
  if (failed(isReplaced))
    isReplaced = coarsenVariant(source, *summary);
  return isReplaced.value_or(false);
}

static bool isSubgroupId(Operation *op) {
  return isa<gpu::LaneIdOp, gpu::SubgroupIdOp, gpu::SubgroupSizeOp,
             gpu::NumSubgroupsOp>(op);
}

/// Computes the IDs and sizes of subgroups from the thread ID on the x axis.
static void expandSubgroupIds(KernelContext &context) {
  unsigned subgroupSize = context.getSubgroupSize();
  unsigned subgroupCount = (*context.getBlockSize())[AxisX] / subgroupSize;
  context.getKernel().walk([&](Operation *op) {
    if (!isSubgroupId(op))
      return;
    IntegerBuilder builder(op);
    Value result = builder.createConstantLike(
        op->getResult(0),
        isa<gpu::NumSubgroupsOp>(op) ? subgroupCount : subgroupSize);
    if (isa<gpu::LaneIdOp, gpu::SubgroupIdOp>(op)) {
      Value thread = gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
      result = isa<gpu::LaneIdOp>(op) ? builder.createURem(thread, result)
                                      : builder.createUDiv(thread, result);
    }
    op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  });
  simplifyKernel(context.getKernel());
}

/// Like `coarsenKernel`, for a kernel that may read the IDs of subgroups.
static bool coarsenWithSubgroupIds(KernelContext &source) {
  bool hasSubgroupId = false;
  source.getKernel().walk(
      [&](Operation *op) { hasSubgroupId |= isSubgroupId(op); });
  if (!hasSubgroupId || !hasOneRowOfSubgroups(source))
    return coarsenKernel(source);
  KernelContext copy = source.forkVariant();
  llvm::scope_exit eraseCopy([&] { copy.eraseVariant(); });
  expandSubgroupIds(copy);
  return coarsenKernel(copy);
}

namespace {
struct CoarsenPass : gpusafe::impl::CoarsenBase<CoarsenPass> {
  void optimizeKernel(KernelContext &context) override {
    if (context.isVariant() && coarsenWithSubgroupIds(context))
      context.eraseVariant();
  }
};
} // namespace

} // namespace mlir::gpusafe::coarsening
