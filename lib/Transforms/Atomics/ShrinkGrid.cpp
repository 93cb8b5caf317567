//===- ShrinkGrid.cpp - Gives each block more updates ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ShrinkGrid.h"
#include "AtomicRewrites.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

/// A block executes between these numbers of updates for each address that it
/// finally updates, or for each of its threads if those are more.
static constexpr uint64_t minUpdatesPerEntry = 4, maxUpdatesPerEntry = 64;

static LaunchExpr getMinimum(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Min, {lhs, rhs});
}

static LaunchExpr getMaximum(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Max, {lhs, rhs});
}

template <typename OpT>
static bool isOnAxisX(Operation *op) {
  auto query = dyn_cast_if_present<OpT>(op);
  return query && query.getDimension() == gpu::Dimension::x;
}

bool atomics::readsGridX(Operation *op) {
  return isOnAxisX<gpu::BlockIdOp>(op) || isOnAxisX<gpu::GridDimOp>(op) ||
         isOnAxisX<gpu::GlobalIdOp>(op);
}

/// Returns `value` without the casts that keep at least 32 bits.
static Value stripWideCasts(Value value) {
  for (ScalarOp op = ScalarOp::match(value);
       (op.opcode == Opcode::CastSigned || op.opcode == Opcode::CastUnsigned) &&
       getIntWidth(value.getType(), 64) >= 32;
       op = ScalarOp::match(value))
    value = op.operands.front();
  return value;
}

/// Returns whether `value` is a commutative `opcode` of two such operands.
static bool isBinaryOpOf(Value value, Opcode opcode,
                         function_ref<bool(Value)> isFirst,
                         function_ref<bool(Value)> isSecond) {
  ScalarOp op = ScalarOp::match(stripWideCasts(value));
  return op.opcode == opcode &&
         ((isFirst(op.operands[0]) && isSecond(op.operands[1])) ||
          (isFirst(op.operands[1]) && isSecond(op.operands[0])));
}

template <typename OpT>
static bool isQueryOnAxisX(Value value) {
  return isOnAxisX<OpT>(stripWideCasts(value).getDefiningOp());
}

/// Returns whether `loop` starts at the global ID x, and steps by the number of
/// threads on that axis, of which a block has `blockWidth`.
static bool isGridStrideLoop(scf::ForOp loop, unsigned blockWidth) {
  auto isBlockWidth = [&](Value value) {
    std::optional<APInt> constant = getIntConstant(stripWideCasts(value));
    return constant && *constant == blockWidth;
  };
  auto isBlockStart = [&](Value value) {
    return isBinaryOpOf(value, Opcode::Mul, isQueryOnAxisX<gpu::BlockIdOp>,
                        isBlockWidth);
  };
  return (isQueryOnAxisX<gpu::GlobalIdOp>(loop.getLowerBound()) ||
          isBinaryOpOf(loop.getLowerBound(), Opcode::Add, isBlockStart,
                       isQueryOnAxisX<gpu::ThreadIdOp>)) &&
         isBinaryOpOf(loop.getStep(), Opcode::Mul,
                      isQueryOnAxisX<gpu::GridDimOp>, isBlockWidth);
}

/// Returns the grid-stride loop that has all the effects of the kernel, if any
/// thread may execute any of its iterations.
static scf::ForOp findRedistributableLoop(KernelContext &context,
                                          AtomicAnalysis &analysis) {
  scf::ForOp loop;
  for (Operation &op : context.getKernel().front().without_terminator()) {
    if (isMemoryEffectFree(&op) || isa<memref::LoadOp>(op))
      continue;
    if (loop || !isa<scf::ForOp>(op))
      return nullptr;
    loop = cast<scf::ForOp>(op);
  }
  if (!loop || loop.getNumResults() ||
      !isGridStrideLoop(loop, context.getBlockSize()->front()))
    return nullptr;

  auto readsThreadIndex = [&](Operation *op) {
    LaneOpKind kind = analysis.getLaneOpKind(op);
    return readsGridX(op) || isOnAxisX<gpu::ThreadIdOp>(op) ||
           (kind >= LaneOpKind::LinearThreadId && kind < LaneOpKind::Load) ||
           kind == LaneOpKind::Unknown;
  };
  DeviceCallGraph &callGraph = analysis.getUniformity().getCallGraph();
  WalkResult result = loop.getBody()->walk([&](Operation *op) {
    std::optional<AtomicReduction> atomic = AtomicReduction::match(op);
    bool hasOnlyUnorderedEffects =
        atomic ? atomic->isCombinable()
               : isa<scf::IfOp, scf::ForOp>(op) || isMemoryEffectFree(op) ||
                     hasSingleEffect<MemoryEffects::Read>(op);
    bool usesThread = llvm::any_of(op->getOperands(), [&](Value operand) {
      return loop.isDefinedOutsideOfLoop(operand) &&
             analysis.dependsOn(operand, readsThreadIndex);
    });
    if (!hasOnlyUnorderedEffects || usesThread || readsThreadIndex(op) ||
        callGraph.getLaneOpSummary(op).value_or(LaneOpSummary()).isCollective)
      return WalkResult::interrupt();
    return WalkResult::advance();
  });
  if (result.wasInterrupted() ||
      analysis.dependsOn(loop.getUpperBound(), readsThreadIndex))
    return nullptr;
  // Iterations that one thread executed in order become concurrent, so atomics
  // with different operators must not share an address.
  ArrayRef<AtomicReduction> atomics = analysis.getAtomics();
  for (const AtomicReduction &atomic : atomics) {
    DelayLegality legality = analysis.checkDelay({atomic}, loop);
    if (!legality.failure.empty())
      return nullptr;
  }
  return loop;
}

/// Returns how often a thread may execute the ops of `block`, outside
/// `outerLoop`. Fails if that is not a constant.
static std::optional<uint64_t> getStaticExecutionCount(Block *block,
                                                       Operation *outerLoop) {
  uint64_t count = 1;
  for (Operation *op = block->getParentOp(); !isa<FunctionOpInterface>(op);
       op = op->getParentOp()) {
    if (op == outerLoop || !isa<LoopLikeOpInterface>(op))
      continue;
    auto loop = dyn_cast<scf::ForOp>(op);
    std::optional<APInt> tripCount =
        loop ? loop.getStaticTripCount() : std::nullopt;
    if (!tripCount)
      return std::nullopt;
    count = llvm::SaturatingMultiply(count, tripCount->getLimitedValue());
  }
  return count;
}

/// Returns whether a thread executes few ops apart from `outerLoop`, so that
/// the atomics, and not the number of threads, bound the time of the kernel.
static bool hasSmallOpCountPerThread(Operation *kernel, Operation *outerLoop) {
  constexpr uint64_t maxOpCount = 1500;
  uint64_t opCount = 0;
  kernel->getRegion(0).walk([&](Block *block) {
    uint64_t count =
        getStaticExecutionCount(block, outerLoop).value_or(maxOpCount);
    opCount += std::min(count, maxOpCount) * block->getOperations().size();
  });
  return opCount <= maxOpCount;
}

/// Returns the most of `updates` that one path executes, outside `outerLoop`.
static uint64_t countUpdatesPerThread(ArrayRef<AtomicReduction> updates,
                                      Operation *outerLoop) {
  DenseMap<Block *, uint64_t> counts;
  uint64_t maxCount = 1;
  for (const AtomicReduction &update : updates) {
    Block *block = update.op->getBlock();
    counts[block] += getStaticExecutionCount(block, outerLoop).value_or(1);
    maxCount = std::max(maxCount, counts[block]);
  }
  return maxCount;
}

/// Returns how many iterations of `loop` one 128-bit load can serve.
static uint64_t getIterationsPerWideLoad(scf::ForOp loop) {
  uint64_t count = 1;
  for (auto load : loop.getBody()->getOps<memref::LoadOp>())
    if (load.getType().isIntOrFloat())
      count = std::max<uint64_t>(
          count, 128 / std::max(load.getType().getIntOrFloatBitWidth(), 8U));
  return count;
}

/// Returns whether the body of the kernel can be that of a loop over the source
/// blocks.
static bool canLoopOverBlocks(KernelContext &context,
                              AtomicAnalysis &analysis) {
  // A subgroup may start the next block before the others have finished.
  if (!analysis.getEpilogueFailure().empty())
    return false;
  return !context.getKernel()
              ->walk([&](Operation *op) {
                return isa<memref::AllocaOp, LLVM::AllocaOp>(op)
                           ? WalkResult::interrupt()
                           : WalkResult::advance();
              })
              .wasInterrupted();
}

static void createLoopOverBlocks(KernelContext &context) {
  Block &body = context.getKernel().front();
  SmallVector<Operation *> queries;
  body.walk([&](Operation *op) {
    if (readsGridX(op))
      queries.push_back(op);
  });
  IntegerBuilder builder(&body.front());
  // The source grid has fewer than 2^31 blocks on this axis.
  Value sourceCount = builder.createIntCast(
      context.materializeExpr(builder, context.getLaunchGrid()[0],
                              builder.getI32Type()),
      builder.getIndexType());
  Value start = gpu::BlockIdOp::create(builder, gpu::Dimension::x);
  Value step = gpu::GridDimOp::create(builder, gpu::Dimension::x);
  auto loop = scf::ForOp::create(builder, start, sourceCount, step);
  disableUnrolling(loop);
  loop.getBody()->getOperations().splice(
      loop.getBody()->begin(), body.getOperations(),
      std::next(loop->getIterator()), body.back().getIterator());
  for (Operation *query : queries) {
    Value replacement =
        isa<gpu::GridDimOp>(query) ? sourceCount : loop.getInductionVar();
    if (isa<gpu::GlobalIdOp>(query)) {
      builder.setInsertionPoint(query);
      Value first =
          builder.createMul(replacement, context.getBlockSize()->front());
      replacement = builder.createAdd(
          first, gpu::ThreadIdOp::create(builder, gpu::Dimension::x));
    }
    query->getResult(0).replaceAllUsesWith(replacement);
    query->erase();
  }
}

/// Returns whether the kernel reads its grid only by the ops that
/// `createLoopOverBlocks` replaces, and has no clusters.
static bool hasReplaceableGridQueries(Operation *kernel,
                                      AtomicAnalysis &analysis) {
  if (getDeclaredLaunchConfig(kernel).cluster)
    return false;
  WalkResult result = kernel->getRegion(0).walk([&](Operation *op) {
    bool readsGrid =
        llvm::is_contained(
            {LaneOpKind::BlockId, LaneOpKind::GridSize, LaneOpKind::GlobalId},
            analysis.getLaneOpKind(op)) ||
        getInstructionName(op).contains("cluster");
    return readsGrid &&
                   !isa<gpu::BlockIdOp, gpu::GridDimOp, gpu::GlobalIdOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !result.wasInterrupted();
}

std::optional<LaunchExpr> atomics::shrinkGrid(KernelContext &context,
                                              AtomicAnalysis &analysis,
                                              ArrayRef<AtomicReduction> updates,
                                              const LaunchExpr &entryCount) {
  Operation *kernel = context.getKernel();
  std::optional<Dimensions> block = context.getBlockSize();
  if (!context.isVariant() || !block || !kernel->getRegion(0).hasOneBlock() ||
      !analysis.hasIndependentSubgroups() ||
      !hasReplaceableGridQueries(kernel, analysis))
    return std::nullopt;
  scf::ForOp loop = findRedistributableLoop(context, analysis);
  std::optional<LaunchExpr> loopEnd =
      loop ? context.matchLaunchExpr(loop.getUpperBound()) : std::nullopt;
  if (!loopEnd)
    loop = nullptr;
  if (!hasSmallOpCountPerThread(kernel, loop) ||
      (!loop && !canLoopOverBlocks(context, analysis)))
    return std::nullopt;

  LaunchSizes grid = context.getLaunchGrid();
  uint64_t threadCount = llvm::product_of(*block);
  uint64_t updatesPerThread = countUpdatesPerThread(updates, loop);
  // A source block executes this many updates, in one iteration of `loop`.
  uint64_t updatesPerBlock = updatesPerThread * threadCount;
  LaunchExpr sourceCount = grid[0];
  if (loop) {
    // A negative end counts as a large one, which keeps the grid.
    constexpr uint64_t maxEnd = uint64_t(1) << 48;
    sourceCount = getMinimum(*loopEnd, maxEnd).divideCeil(block->front());
    context.requireCondition(grid[0].isAtMost(INT32_MAX / block->front()));
    for (const AtomicReduction &atomic : analysis.getAtomics())
      context.requireCondition(analysis.checkDelay({atomic}, loop).condition);
  } else {
    context.requireCondition(grid[0].isAtMost(INT32_MAX));
    createLoopOverBlocks(context);
  }

  // The loop over source blocks has few iterations, so that the last blocks to
  // start finish soon after the others.
  constexpr uint64_t minMaxBlockFactor = 4;
  auto getBlockFactor = [&](uint64_t updatesPerEntry) {
    LaunchExpr entries =
        loop ? getMaximum(entryCount, threadCount) : entryCount;
    return (entries * updatesPerEntry).divideCeil(updatesPerBlock);
  };
  LaunchExpr maxFactor =
      getMaximum(getBlockFactor(maxUpdatesPerEntry), minMaxBlockFactor);
  LaunchExpr minFactor = getBlockFactor(minUpdatesPerEntry);
  if (loop)
    minFactor = getMaximum(minFactor, getIterationsPerWideLoad(loop));
  LaunchExpr saturatingCount =
      LaunchExpr(saturatingThreadCount / threadCount) / (grid[1] * grid[2]);
  LaunchExpr blockCount =
      getMaximum(sourceCount.divideCeil(maxFactor),
                 getMinimum(loop ? sourceCount / minFactor
                                 : sourceCount.divideCeil(minFactor),
                            saturatingCount));
  grid[0] = loop ? getMinimum(grid[0], getMaximum(blockCount, 1)) : blockCount;
  context.setLaunch(grid, *block);
  // The last source block may be nearly empty.
  return (getMaximum(sourceCount, 1) - 1) * updatesPerBlock;
}
