//===- UpdateEstimate.cpp - Whether a table is profitable -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "UpdateEstimate.h"
#include "../Utils/PureOps.h"
#include "../Utils/ThreadIds.h"
#include "AtomicRewrites.h"
#include "GpuSafe/Analysis/ControlFlow/Induction.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

/// Returns the number of `updates` in each block, with the largest first.
static SmallVector<std::pair<Operation *, uint64_t>>
countUpdatesInBlocks(ArrayRef<AtomicReduction> updates) {
  llvm::MapVector<Block *, std::pair<Operation *, uint64_t>> counts;
  for (const AtomicReduction &update : updates)
    ++counts.try_emplace(update.op->getBlock(), update.op, 0)
          .first->second.second;
  auto sorted = llvm::to_vector(llvm::make_second_range(counts));
  llvm::stable_sort(sorted, [](const auto &lhs, const auto &rhs) {
    return lhs.second > rhs.second;
  });
  return sorted;
}

bool atomics::mayReachUpdateCount(AtomicAnalysis &analysis,
                                  ArrayRef<AtomicReduction> updates,
                                  uint64_t updateCount) {
  return llvm::any_of(countUpdatesInBlocks(updates), [&](auto entry) {
    auto [op, count] = entry;
    unsigned threadCount = analysis.getUniformity().estimateThreadCount(op);
    return threadCount > 1 &&
           (analysis.isInLoop(op) || count * threadCount >= updateCount);
  });
}

namespace {
/// A loop whose induction variable runs from `start` to before `end`.
struct CountedLoop {
  Value inductionVariable, start, end, step;
};

/// Evaluates integers as the last thread of the block does in the first
/// iteration of each loop.
class LastThreadEvaluator {
public:
  LastThreadEvaluator(IntegerBuilder &builder, KernelContext &context,
                      AtomicAnalysis &analysis)
      : builder(builder), context(context), analysis(analysis) {}

  /// Returns null if `value` cannot be computed at the start of the kernel.
  Value evaluate(Value value, unsigned depth = 16);
  /// Returns the counted loops around `op`, whose variables `evaluate` knows
  /// from then on.
  SmallVector<CountedLoop> enterLoops(Operation *op);

private:
  std::optional<CountedLoop> matchCountedCycle(const Cfg::Cycle *cycle);
  Value evaluateOp(OpResult result, unsigned depth);

  IntegerBuilder &builder;
  KernelContext &context;
  AtomicAnalysis &analysis;
  DenseMap<Value, Value> firstValues, results;
};
} // namespace

Value LastThreadEvaluator::evaluate(Value value, unsigned depth) {
  if (isKernelArgument(value))
    return value;
  if (depth == 0)
    return nullptr;
  if (Value start = firstValues.lookup(value))
    return evaluate(start, depth - 1);
  if (isa<BlockArgument>(value))
    return nullptr;
  if (!results.contains(value)) {
    Value result = evaluateOp(cast<OpResult>(value), depth);
    results[value] = result;
  }
  return results[value];
}

Value LastThreadEvaluator::evaluateOp(OpResult result, unsigned depth) {
  Operation *op = result.getOwner();
  DeviceCallGraph &callGraph = analysis.getUniformity().getCallGraph();
  LaneOpSummary summary =
      callGraph.getLaneOpSummary(op).value_or(LaneOpSummary());
  bool isThreadId = summary.kind == LaneOpKind::ThreadId;
  if ((isThreadId || isa<gpu::GlobalIdOp>(op)) &&
      summary.variant < anyDimension) {
    Value size =
        createBlockDimension(builder, context.getBlockSize(), summary.variant);
    if (!isThreadId) {
      Value blockId =
          gpu::BlockIdOp::create(builder, gpu::Dimension(summary.variant));
      size = builder.createMul(builder.createAdd(blockId, 1), size);
    }
    return builder.createIntCast(builder.createAdd(size, -1), result.getType());
  }
  // AMD's launch sizes are loads of constant memory.
  auto load = dyn_cast<LLVM::LoadOp>(op);
  bool isLaunchQuery =
      llvm::is_contained({LaneOpKind::BlockId, LaneOpKind::BlockSize,
                          LaneOpKind::GridSize, LaneOpKind::LaunchPacket},
                         summary.kind) ||
      (load && op->getBlock() == &context.getKernel().front() &&
       MemoryLocation::getSpace(load.getAddr().getType()) ==
           MemoryLocation::Constant);
  // A shift is poison for a large amount, which a guard may have excluded.
  ScalarOp scalarOp = ScalarOp::match(result);
  bool isTotal = scalarOp.opcode == Opcode::Shift
                     ? getIntConstant(scalarOp.operands[1]).has_value()
                     : scalarOp.opcode != Opcode::Freeze &&
                           scalarOp.opcode != Opcode::FloatToInt &&
                           !isa<LLVM::InlineAsmOp, LLVM::PoisonOp,
                                LLVM::UndefOp, ub::PoisonOp>(op) &&
                           isPure(op) && !isUnsafeToSpeculate(op);
  if (op->getNumRegions() || summary.isCollective ||
      (!isLaunchQuery && (summary.kind != LaneOpKind::None || !isTotal)))
    return nullptr;
  IRMapping mapping;
  for (Value operand : op->getOperands()) {
    Value evaluated = evaluate(operand, depth - 1);
    if (!evaluated)
      return nullptr;
    mapping.map(operand, evaluated);
  }
  Operation *copy = builder.clone(*op, mapping);
  dropPoisonAndFastMathFlags(copy);
  return copy->getResult(result.getResultNumber());
}

/// Matches a cycle that compares an induction variable, or its next value, with
/// a bound.
std::optional<CountedLoop>
LastThreadEvaluator::matchCountedCycle(const Cfg::Cycle *cycle) {
  Cfg &cfg = analysis.getUniformity().getCfg();
  for (BlockArgument phi : cfg.getBlock(cycle->header)->getArguments()) {
    std::optional<InductionDescriptor> induction = matchInduction(phi, cfg);
    if (!induction || !phi.getType().isInteger())
      continue;
    for (Cfg::Edge edge : cfg.getRepresentativeExitEdges(cycle)) {
      Operation *branch = cfg.getTerminator(edge.first);
      ScalarOp compare = branch->getNumOperands()
                             ? ScalarOp::match(branch->getOperand(0))
                             : ScalarOp();
      if (compare.opcode != Opcode::ICmp)
        continue;
      for (unsigned side : {0, 1}) {
        ScalarOp next = ScalarOp::match(stripCasts(compare.operands[side]));
        if (stripCasts(compare.operands[side]) == phi ||
            (next.opcode == Opcode::Add &&
             llvm::is_contained(next.operands, phi)))
          return CountedLoop{phi, induction->start, compare.operands[1 - side],
                             induction->step};
      }
    }
  }
  return std::nullopt;
}

SmallVector<CountedLoop> LastThreadEvaluator::enterLoops(Operation *op) {
  SmallVector<CountedLoop> loops;
  for (; op->getParentOp() != context.getKernel(); op = op->getParentOp())
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp()))
      loops.push_back({loop.getInductionVar(), loop.getLowerBound(),
                       loop.getUpperBound(), loop.getStep()});
  Cfg &cfg = analysis.getUniformity().getCfg();
  unsigned node = cfg.getNode(op->getBlock());
  for (const Cfg::Cycle *cycle = node == noNode ? nullptr : cfg.getCycle(node);
       cycle; cycle = cycle->parent)
    if (std::optional<CountedLoop> loop = matchCountedCycle(cycle))
      loops.push_back(*loop);
  for (const CountedLoop &loop : loops)
    firstValues[loop.inductionVariable] = loop.start;
  return loops;
}

Value atomics::createUpdateCountTest(IntegerBuilder &builder,
                                     KernelContext &context,
                                     AtomicAnalysis &analysis,
                                     ArrayRef<AtomicReduction> updates,
                                     Value updateCount) {
  using enum arith::CmpIPredicate;
  constexpr size_t maxBlockCount = 2;
  auto counts = countUpdatesInBlocks(updates);
  counts.truncate(std::min(counts.size(), maxBlockCount));
  LastThreadEvaluator evaluator(builder, context, analysis);
  Type i64 = builder.getI64Type();
  auto evaluateAsI64 = [&](Value value) {
    value = evaluator.evaluate(value);
    return value ? builder.createIntCast(value, i64, /*isSigned=*/true) : value;
  };
  Value threadCount = builder.createIntCast(
      createThreadCount(builder, context.getBlockSize()), i64);
  Value required = builder.createIntCast(updateCount, i64);
  Value isEnough;
  for (auto [op, count] : counts) {
    SmallVector<CountedLoop> loops = evaluator.enterLoops(op);
    Value isExecuted;
    for (auto [condition, expected] : analysis.getUniformity().getGuards(op))
      if (Value value = evaluator.evaluate(condition))
        isExecuted = builder.createLogicalAnd(
            isExecuted, expected ? value : builder.createCmp(eq, value, 0));

    // The test is `updates * trip count >= required`, without a division.
    Value updatesPerIteration = builder.createMul(threadCount, count);
    Value hasEnough = builder.createCmp(sge, updatesPerIteration, required);
    Value missing = builder.createSub(required, updatesPerIteration);
    for (const CountedLoop &loop : loops) {
      Value start = evaluateAsI64(loop.start);
      Value end = evaluateAsI64(loop.end);
      Value step = evaluateAsI64(loop.step);
      if (!start || !end || !step)
        continue;
      Value span = builder.createSub(end, start);
      isExecuted =
          builder.createLogicalAnd(isExecuted, builder.createCmp(sgt, span, 0));
      Value scaledSpan = builder.createMul(span, updatesPerIteration);
      Value isLong =
          builder.createCmp(sgt, scaledSpan, builder.createMul(missing, step));
      hasEnough = arith::OrIOp::create(builder, hasEnough, isLong);
    }
    Value test = builder.createLogicalAnd(isExecuted, hasEnough);
    isEnough = isEnough ? arith::OrIOp::create(builder, isEnough, test) : test;
  }
  return isEnough;
}
