//===- CoarseningPlan.cpp - Chooses the thread layouts of a kernel --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The access pattern of a kernel selects a style, and the style a layout. For
// f32 and a subgroup of 32:
//
//   out[i] = a[i] + b[i]            Linear      32 threads x 8 lanes, runs of 4
//   c[i, j] += a[i, k] * b[k, j]    SharedTile  8x4 threads x 4x4 lanes
//   out[i, j] = in[j, i]            Transpose   8x4 threads x 4x4 lanes
//
// The first plan has runs as long as a 128-bit access. If that needs conditions
// on sizes, a second plan with runs of one lane takes the other launches.

#include "CoarseningPlan.h"
#include "../Utils/Describe.h"
#include "CoarseningCosts.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe::coarsening {

static constexpr unsigned vectorBytes = 16;
static constexpr unsigned preferredLaneCount = 8;
/// The lanes on each axis of a two-dimensional tile, and of a costly thread.
static constexpr unsigned reducedLaneCount = 4;
/// The source threads on the x axis of a square tile, and of a row of any
/// other.
static constexpr unsigned squareTileWidth = 32;
static constexpr unsigned minLinearTileWidth = 128;
/// With fewer rows, most lanes of a square tile would repeat others.
static constexpr unsigned minSquareTileRowCount = 16;
/// From this stride, in elements, each thread reads a sector of its own.
static constexpr uint64_t minUncoalescedStride = 8;
/// Two such blocks for each scheduler of a large GPU hide memory latency.
static constexpr uint64_t minSaturatingBlockCount = 2048;

namespace {
enum class LayoutStyle {
  /// The lanes share only their addressing.
  Linear,
  /// A loop loads a value that the lanes on the y axis share.
  SharedTile,
  /// One access is contiguous on the x axis, and another on the y axis.
  Transpose,
  /// The block becomes one subgroup, so that exchanges become shuffles.
  Exchange,
  /// Like `SharedTile`, for a load from workgroup memory.
  WorkgroupTile,
};

class CoarseningPlanner {
public:
  CoarseningPlanner(const KernelContext &context, const KernelSummary &summary)
      : context(context), summary(summary), block(*context.getBlockSize()),
        subgroupSize(context.getSubgroupSize()),
        instructionCount(
            estimateInstructionCount(context.getKernel().front())) {}

  FailureOr<CoarseningPlans> createPlans();

private:
  bool dependsOn(const ElementAccess &access, Axis axis) const;
  uint64_t getStride(const ElementAccess &access, Axis axis) const {
    return estimateAccessStride(access, summary.strides, axis);
  }
  bool isTransposed(const ElementAccess &access) const {
    return getStride(access, AxisX) >= minUncoalescedStride &&
           getStride(access, AxisY) == 1;
  }
  /// Returns the number of source threads on `axis`.
  LaunchExpr getGlobalSize(Axis axis) const {
    return context.getLaunchGrid()[axis] * block[axis];
  }
  LaunchExpr hasEnoughRows() const {
    return LaunchExpr(minSquareTileRowCount).isAtMost(getGlobalSize(AxisY));
  }
  /// Returns whether `op` is in a loop that each thread runs in full.
  bool isInSerialLoop(Operation *op) const;
  bool hasSharedLoad(ArrayRef<ElementAccess> accesses) const;
  LogicalResult selectStyle();
  FailureOr<LaunchExpr> getProfitCondition() const;

  unsigned getMaxLaneCount(unsigned runLength) const;
  AxisLayout createAxis(Axis axis, unsigned threadCount, unsigned laneCount,
                        unsigned runLength) const {
    return {threadCount, laneCount, runLength,
            threadCount * laneCount != block[axis]};
  }
  std::optional<ThreadLayout> splitBlock(unsigned laneCount,
                                         unsigned runLength) const;
  std::optional<ThreadLayout> selectLinearLayout(unsigned runLength) const;
  std::optional<ThreadLayout> selectTileLayout(unsigned runLength) const;
  std::optional<ThreadLayout> selectLayout(unsigned runLength) const;
  std::optional<CoarseningPlan> createVectorPlan(unsigned runLength) const;

  const KernelContext &context;
  const KernelSummary &summary;
  Dimensions block;
  unsigned subgroupSize;
  uint64_t instructionCount;
  LayoutStyle style = LayoutStyle::Linear;
};
} // namespace

//===----------------------------------------------------------------------===//
// Profitability
//===----------------------------------------------------------------------===//

bool CoarseningPlanner::dependsOn(const ElementAccess &access,
                                  Axis axis) const {
  return llvm::any_of(access.getAddressOperands(), [&](Value operand) {
    return !summary.strides.getStrides(operand, axis).isInvariant();
  });
}

bool CoarseningPlanner::isInSerialLoop(Operation *op) const {
  while ((op = op->getParentOp()) != context.getKernel()) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop ? !summary.isStrided(loop) : isa<scf::WhileOp>(op))
      return true;
  }
  return false;
}

bool CoarseningPlanner::hasSharedLoad(ArrayRef<ElementAccess> accesses) const {
  auto dependsOnY = [&](const ElementAccess &access) {
    return dependsOn(access, AxisY);
  };
  return llvm::any_of(accesses, dependsOnY) &&
         llvm::any_of(accesses, [&](const ElementAccess &access) {
           return access.isLoad() && isInSerialLoop(access.op) &&
                  dependsOn(access, AxisX) && !dependsOnY(access);
         });
}

LogicalResult CoarseningPlanner::selectStyle() {
  constexpr uint64_t maxLinearInstructionCount = 400;
  Operation *kernel = context.getKernel();
  ArrayRef<ElementAccess> accesses = summary.globalAccesses;
  if (llvm::none_of(accesses, [&](const ElementAccess &access) {
        return dependsOn(access, AxisX);
      }))
    return context.reportFailure(kernel, "no global access depends on an ID on "
                                         "the x axis");
  // With subgroup collectives, workgroup memory only holds their few results.
  if (!summary.workgroupAccesses.empty() && !summary.hasSubgroupCollective) {
    style = LayoutStyle::WorkgroupTile;
    if (hasSharedLoad(summary.workgroupAccesses))
      return success();
    return context.reportFailure(
        kernel, "its workgroup memory would stay, and lanes share no load");
  }

  bool canRetile = summary.canRetile[AxisX] && summary.canRetile[AxisY];
  if (canRetile && hasEnoughRows() != 0 && hasSharedLoad(accesses)) {
    style = LayoutStyle::SharedTile;
    return success();
  }
  for (const ElementAccess &access : accesses)
    if (isInSerialLoop(access.op) &&
        getStride(access, AxisX) >= minUncoalescedStride)
      return context.reportFailure(
          access.op, describeOp(access.op) + " is in a loop and not coalesced");
  if (!summary.hasBlockCollective &&
      instructionCount > maxLinearInstructionCount)
    return context.reportFailure(kernel, "its time is spent on arithmetic, "
                                         "which lanes do not share");
  if (summary.hasExchange)
    style = LayoutStyle::Exchange;
  else if (canRetile &&
           llvm::any_of(accesses, [&](const ElementAccess &access) {
             return isTransposed(access);
           }))
    style = LayoutStyle::Transpose;
  return success();
}

/// Returns the condition under which fewer threads leave enough parallelism.
FailureOr<LaunchExpr> CoarseningPlanner::getProfitCondition() const {
  constexpr uint64_t maxShortTripCount = 16;
  constexpr uint64_t maxInstructionsPerAccess = 16;
  constexpr int maxStridedLoopDepth = 2;
  if (style == LayoutStyle::SharedTile)
    return hasEnoughRows();
  // The body of a strided loop is emitted twice.
  for (scf::ForOp loop : summary.stridedLoops)
    if (llvm::count_if(summary.stridedLoops, [&](scf::ForOp outer) {
          return outer->isAncestor(loop);
        }) > maxStridedLoopDepth)
      return context.reportFailure(
          loop, describeOp(loop) + " is nested in too many strided loops");
  // One subgroup for each long row has more rows in the cache at once.
  DenseMap<Value, Operation *> readingLoops;
  for (const ElementAccess &access : summary.globalAccesses) {
    auto loop = access.op->getParentOfType<scf::ForOp>();
    if (access.isLoad() && summary.isStrided(loop) &&
        readingLoops.try_emplace(access.memref, loop).first->second != loop)
      return context.reportFailure(
          access.op, describeOp(access.op) + " reads a row for a second time");
  }

  LaunchExpr areLoopsShort = 1;
  for (scf::ForOp loop : summary.stridedLoops)
    if (std::optional<LaunchExpr> end =
            context.matchLaunchExpr(loop.getUpperBound()))
      areLoopsShort =
          areLoopsShort &
          end->isAtMost(maxShortTripCount *
                        getIntConstant(loop.getStep())->getZExtValue());
  if (style == LayoutStyle::Linear || style == LayoutStyle::Transpose)
    context.getKernel().walk([&](LoopLikeOpInterface loop) {
      auto forOp = dyn_cast<scf::ForOp>(*loop);
      if (forOp && (summary.isStrided(forOp) ||
                    hasShortTripCount(forOp, maxShortTripCount)))
        return;
      uint64_t accessCount = llvm::count_if(
          summary.globalAccesses, [&](const ElementAccess &access) {
            return loop->isAncestor(access.op) && dependsOn(access, AxisX);
          });
      if (estimateInstructionCount(loop.getLoopRegions().back()->front()) >
          maxInstructionsPerAccess * accessCount)
        areLoopsShort = 0;
    });
  if (areLoopsShort.getConstant() == 1)
    return areLoopsShort;
  // These lanes have no vector accesses, which a widened long loop has.
  if (summary.hasSubgroupCollective) {
    if (areLoopsShort.getConstant() != 0)
      return areLoopsShort;
    return context.reportFailure(
        context.getKernel(), "it has a long loop and a subgroup collective");
  }
  const LaunchSizes &grid = context.getLaunchGrid();
  LaunchExpr blockCount = grid[0] * grid[1] * grid[2];
  LaunchExpr condition =
      areLoopsShort | LaunchExpr(minSaturatingBlockCount).isAtMost(blockCount);
  if (condition.getConstant() == 0)
    return context.reportFailure(
        context.getKernel(), "it has a long loop, and too few blocks to merge");
  return condition;
}

//===----------------------------------------------------------------------===//
// Layouts
//===----------------------------------------------------------------------===//

unsigned CoarseningPlanner::getMaxLaneCount(unsigned runLength) const {
  constexpr uint64_t maxCoarsenedInstructionCount = 6000;
  // Each lane repeats a subgroup collective, which delays a small launch.
  unsigned maxLaneCount = summary.hasSubgroupCollective ? 16 : 32;
  constexpr unsigned preferredRegisterBytes = 100 * sizeof(uint32_t);
  constexpr unsigned maxRegisterBytes = 160 * sizeof(uint32_t);
  unsigned laneBytes =
      estimateLaneBytes(context, summary.strides, runLength > 1);
  // The first few lanes, and those of exchanges, justify a lower occupancy.
  unsigned laneCount = maxRegisterBytes / laneBytes;
  if (style != LayoutStyle::Exchange && laneCount > reducedLaneCount)
    laneCount = std::max(preferredRegisterBytes / laneBytes, reducedLaneCount);
  return std::min<uint64_t>({laneCount,
                             maxCoarsenedInstructionCount / instructionCount,
                             maxLaneCount});
}

/// Returns the layout whose tile is one source block, in full subgroups. With
/// runs of one lane, each lane of a subgroup is a subgroup of the source.
std::optional<ThreadLayout>
CoarseningPlanner::splitBlock(unsigned laneCount, unsigned runLength) const {
  if (block[0] * block[1] * block[2] % (laneCount * subgroupSize))
    return std::nullopt;
  unsigned lanesX = block[AxisX] % subgroupSize
                        ? 1
                        : std::gcd(laneCount, block[AxisX] / subgroupSize);
  lanesX = std::lcm(lanesX, runLength);
  unsigned lanesY = laneCount / lanesX;
  if (laneCount % lanesX || block[AxisX] % lanesX || block[AxisY] % lanesY ||
      (lanesY > 1 && !summary.canSplitBlock[AxisY]))
    return std::nullopt;
  return ThreadLayout{
      {createAxis(AxisX, block[AxisX] / lanesX, lanesX, runLength),
       createAxis(AxisY, block[AxisY] / lanesY, lanesY, 1)}};
}

std::optional<ThreadLayout>
CoarseningPlanner::selectLinearLayout(unsigned runLength) const {
  constexpr uint64_t maxLightInstructionCount = 64;
  unsigned maxLaneCount = getMaxLaneCount(runLength);
  if (maxLaneCount < std::max(runLength, 2U))
    return std::nullopt;
  // A small launch takes as long as one thread, so a costly one has few lanes.
  bool isExpensive =
      !summary.hasBlockCollective &&
      (instructionCount > maxLightInstructionCount ||
       llvm::any_of(summary.globalAccesses, [&](const ElementAccess &access) {
         return isInSerialLoop(access.op);
       }));
  unsigned laneCount = std::min(
      maxLaneCount,
      std::max(runLength, isExpensive ? reducedLaneCount : preferredLaneCount));
  // Lanes in a row share their address, and DRAM prefers long rows.
  if (block[AxisX] < minLinearTileWidth && block[AxisY] > 1 && block[2] == 1 &&
      summary.canRetile[AxisX] && summary.canRetile[AxisY] &&
      laneCount >= reducedLaneCount &&
      LaunchExpr(minLinearTileWidth).isAtMost(getGlobalSize(AxisX)) != 0) {
    unsigned lanesX = std::max(runLength, reducedLaneCount);
    unsigned threadsX = minLinearTileWidth / lanesX;
    return ThreadLayout{
        {createAxis(AxisX, threadsX, lanesX, runLength),
         createAxis(AxisY, subgroupSize / threadsX, laneCount / lanesX, 1)}};
  }
  std::optional<ThreadLayout> layout;
  for (unsigned count = laneCount; count >= 2 && !layout; --count)
    layout = splitBlock(count, runLength);
  unsigned minLaneCount =
      block[AxisY] == 1 ? std::max(std::bit_floor(laneCount), reducedLaneCount)
                        : reducedLaneCount;
  if ((layout && layout->getLaneCount() >= minLaneCount) ||
      !summary.canRetile[AxisX] ||
      subgroupSize * block[1] * block[2] > maxBlockThreads)
    return layout;
  return ThreadLayout{
      {createAxis(AxisX, subgroupSize, std::bit_floor(laneCount), runLength),
       createAxis(AxisY, block[AxisY], 1, 1)}};
}

std::optional<ThreadLayout>
CoarseningPlanner::selectTileLayout(unsigned runLength) const {
  bool isTranspose = style == LayoutStyle::Transpose;
  unsigned lanesY = std::bit_floor(std::min(
      getMaxLaneCount(runLength) / reducedLaneCount, reducedLaneCount));
  unsigned runLengthY = isTranspose ? runLength : 1;
  if (subgroupSize * block[2] > maxBlockThreads ||
      runLength > reducedLaneCount || lanesY < runLengthY ||
      block[AxisY] % runLengthY)
    return std::nullopt;
  // A tile is one subgroup, so that few of its lanes are beyond the edges.
  unsigned width = std::clamp<uint64_t>(
      std::bit_ceil(
          getGlobalSize(AxisX).getConstant().value_or(squareTileWidth)),
      reducedLaneCount, squareTileWidth);
  unsigned threadsX = width / reducedLaneCount;
  unsigned threadsY = subgroupSize / threadsX;
  return ThreadLayout{{createAxis(AxisX, threadsX, reducedLaneCount, runLength),
                       createAxis(AxisY, threadsY, lanesY, runLengthY)}};
}

std::optional<ThreadLayout>
CoarseningPlanner::selectLayout(unsigned runLength) const {
  if (block[AxisX] % runLength ||
      (summary.hasSubgroupCollective && runLength > 1))
    return std::nullopt;
  if (style == LayoutStyle::Linear)
    return selectLinearLayout(runLength);
  if (style == LayoutStyle::SharedTile || style == LayoutStyle::Transpose)
    return selectTileLayout(runLength);
  unsigned subgroupCount = block[0] * block[1] * block[2] / subgroupSize;
  unsigned laneCount =
      style == LayoutStyle::Exchange
          ? subgroupCount
          : std::min(std::bit_floor(subgroupCount / 2), reducedLaneCount);
  if (laneCount < 2 || laneCount > getMaxLaneCount(1))
    return std::nullopt;
  std::optional<ThreadLayout> layout = splitBlock(laneCount, 1);
  if (!layout || runLength == 1)
    return layout;
  // Longer runs have bank conflicts, and suit only exchanges of nearby threads.
  std::optional<ThreadLayout> runLayout = splitBlock(laneCount, runLength);
  if (style != LayoutStyle::Exchange || !runLayout ||
      3 * estimateShuffleCount(context, *runLayout) >
          2 * estimateShuffleCount(context, *layout))
    return std::nullopt;
  return runLayout;
}

std::optional<CoarseningPlan>
CoarseningPlanner::createVectorPlan(unsigned runLength) const {
  std::optional<ThreadLayout> layout = selectLayout(runLength);
  if (!layout)
    return std::nullopt;
  std::array<SmallVector<ElementAccess>, 2> accesses;
  for (const ElementAccess &access : summary.globalAccesses) {
    // A later pass moves a small table of atomics to workgroup memory.
    if (access.isAtomic() && access.getType().hasStaticShape() &&
        getStride(access, AxisX) == StrideAnalysis::largeStride)
      continue;
    bool isOnY = (*layout)[AxisY].runLength > 1 && isTransposed(access);
    accesses[isOnY ? AxisY : AxisX].push_back(access);
  }
  // The tail has runs of one lane, and must access memory as the source does.
  bool allowsTailGuards =
      (style == LayoutStyle::Linear || style == LayoutStyle::Exchange) &&
      block[1] * block[2] == 1 &&
      (*layout)[AxisX].threadCount % subgroupSize == 0;
  CoarseningPlan plan{*layout};
  for (Axis axis : coarsenedAxes) {
    if ((*layout)[axis].runLength == 1)
      continue;
    std::optional<RunInfo> runs = analyzeRuns(
        context, summary, accesses[axis], axis, runLength, allowsTailGuards);
    if (!runs)
      return std::nullopt;
    llvm::append_range(plan.conditions, runs->sizeConditions);
    llvm::append_range(plan.conditions, runs->addressConditions);
    plan.runs[axis] = std::move(*runs);
  }
  return plan;
}

FailureOr<CoarseningPlans> CoarseningPlanner::createPlans() {
  if (failed(selectStyle()))
    return failure();
  FailureOr<LaunchExpr> profitCondition = getProfitCondition();
  if (failed(profitCondition))
    return failure();

  unsigned elementBytes = 1;
  for (const ElementAccess &access : summary.globalAccesses)
    if (Type type = access.getType().getElementType();
        type.isIntOrFloat() &&
        (getStride(access, AxisX) == 1 || isTransposed(access)))
      elementBytes = std::max(elementBytes, type.getIntOrFloatBitWidth() / 8);
  std::optional<CoarseningPlan> vectorPlan;
  for (unsigned runLength = std::bit_floor(vectorBytes / elementBytes);
       runLength > 1 && !vectorPlan; runLength /= 2)
    vectorPlan = createVectorPlan(runLength);

  CoarseningPlans result;
  if (vectorPlan)
    result.plans.push_back(*vectorPlan);
  // Misaligned buffers are too rare to justify a variant of their own.
  if (!vectorPlan || llvm::any_of(vectorPlan->runs, [](const RunInfo &runs) {
        return !runs.sizeConditions.empty();
      }))
    if (std::optional<ThreadLayout> layout = selectLayout(1)) {
      result.plans.push_back({*layout});
      result.isExhaustive = profitCondition->getConstant() == 1;
    }
  if (result.plans.empty())
    return context.reportFailure(
        context.getKernel(),
        "no number of lanes fits both its registers and its block size");

  for (CoarseningPlan &plan : result.plans) {
    // A store that a lane repeats in lockstep has no further effect.
    plan.repeatsLanes =
        style == LayoutStyle::SharedTile &&
        llvm::none_of(summary.globalAccesses, [](const ElementAccess &access) {
          return access.isAtomic();
        });
    plan.conditions.push_back(*profitCondition);
    for (Axis axis : coarsenedAxes)
      if (std::optional<uint64_t> limit = summary.strides.getMaxGridSize(axis))
        plan.conditions.push_back(
            context.getLaunchGrid()[axis].isAtMost(*limit));
  }
  GPUSAFE_DEBUG("coarsen") << "about " << instructionCount
                           << " instructions, at most " << getMaxLaneCount(1)
                           << " lanes";
  return result;
}

FailureOr<CoarseningPlans> planCoarsening(const KernelContext &context,
                                          const KernelSummary &summary) {
  return CoarseningPlanner(context, summary).createPlans();
}

} // namespace mlir::gpusafe::coarsening
