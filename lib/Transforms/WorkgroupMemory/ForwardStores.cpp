//===- ForwardStores.cpp - Replaces all workgroup memory ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Forwards each store to workgroup memory to the loads that read it, across
// threads, so that the memory is no longer needed:
//
//   memref.store %x, %shared[%thread]
//   gpu.barrier                               =>  %y = exchange of %x
//   %y = memref.load %shared[%thread ^ 1]
//
// The ops of a block that all threads execute are visited in order. One that
// can be simulated is replaced as a whole. Any other stays, and either the
// loads in it move before it, or its own blocks are visited.

#include "ForwardStores.h"
#include "../Utils/ThreadIds.h"
#include "BlockSimulator.h"
#include "GpuSafe/Support/Debug.h"
#include "RemoveBarriers.h"
#include "SinkStores.h"
#include "ThreadEmitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Iterators.h"

namespace mlir::gpusafe::workgroup {
namespace {
/// The rewrite of one op of a block.
struct Replacement {
  Operation *op;
  /// The nodes below this one are emitted before `op`.
  NodeId nodeCount;
  /// The results of `op`, or of the loads in it, with their nodes.
  SmallVector<std::pair<Value, NodeId>> values;
  bool erasesOp = false, needsBarrier = false;
};

/// The rewrites of one block, which has a graph of its own.
struct BlockPlan {
  BlockPlan(KernelAnalysis &analysis, Dimensions blockSize)
      : graph(analysis, blockSize) {}

  ValueGraph graph;
  SmallVector<Replacement, 0> replacements;
  std::optional<ThreadEmitter> emitter;
};

/// What an op and the ops in it do.
struct OpSummary {
  SmallVector<Operation *> loads;
  bool hasOtherAccess = false, hasBarrier = false, isSupported = true;
};

class StoreForwarder {
public:
  using IsLegalExchangeFn = function_ref<bool(ArrayRef<ExchangeSource>)>;

  StoreForwarder(KernelContext &context, bool staysInSubgroup,
                 IsLegalExchangeFn isLegalExchange)
      : analysis(context), guards(analysis, *context.getBlockSize()),
        staysInSubgroup(staysInSubgroup), isLegalExchange(isLegalExchange) {}

  /// Decides how to remove each access. It does not change the IR.
  LogicalResult planKernel();
  void rewriteKernel(CreateExchangeFn create);

  Operation *failedOp = nullptr;
  std::string failureReason;
  Operation *firstReplacedOp = nullptr;
  /// Counts each iteration of a simulated loop.
  unsigned barrierCount = 0;

private:
  LogicalResult recordFailure(Operation *op, const Twine &reason);
  OpSummary summarize(Operation *root);
  LogicalResult planBlock(Block &block);
  LogicalResult planOp(Operation *op, BlockPlan &plan,
                       BlockSimulator &simulator);

  KernelAnalysis analysis;
  /// Evaluates the conditions around uses, apart from any simulation.
  ValueGraph guards;
  bool staysInSubgroup;
  IsLegalExchangeFn isLegalExchange;
  std::deque<BlockPlan> plans;
};
} // namespace

LogicalResult StoreForwarder::recordFailure(Operation *op,
                                            const Twine &reason) {
  failedOp = op;
  failureReason = reason.str();
  GPUSAFE_DEBUG("workgroup-memory")
      << op->getLoc() << ": stores are not forwarded: " << failureReason;
  return failure();
}

OpSummary StoreForwarder::summarize(Operation *root) {
  OpSummary summary;
  root->walk([&](Operation *op) {
    bool isSupported = BlockSimulator::isSupportedOp(analysis, op);
    summary.isSupported &= isSupported;
    summary.hasBarrier |= isBlockBarrier(op);
    if (llvm::none_of(analysis.getAccesses(op),
                      [&](const MemoryAccess &access) {
                        return analysis.mayAccessWorkgroupMemory(access);
                      }))
      return;
    if (isSupported && getPlainAccessBase(op) && op->getNumResults())
      summary.loads.push_back(op);
    else
      summary.hasOtherAccess = true;
  });
  return summary;
}

LogicalResult StoreForwarder::planOp(Operation *op, BlockPlan &plan,
                                     BlockSimulator &simulator) {
  OpSummary summary = summarize(op);
  if (summary.loads.empty() && !summary.hasOtherAccess)
    return success();
  ValueGraph &graph = plan.graph;
  if (!firstReplacedOp)
    firstReplacedOp = op;
  simulator.failedOp = op;
  simulator.failureReason =
      "this op may write workgroup memory, and has other effects too";
  if (summary.isSupported && succeeded(simulator.executeOp(op))) {
    Replacement replacement = {
        op, graph.getNodeCount(), {}, true, summary.hasBarrier};
    for (Value result : op->getResults())
      replacement.values.emplace_back(result, graph.lookup(result));
    plan.replacements.push_back(std::move(replacement));
    return success();
  }

  // A simulation that failed has bound values to those of one iteration.
  op->walk([&](Block *block) {
    for (Value argument : block->getArguments())
      graph.unbind(argument);
    for (Operation &nested : *block)
      for (Value result : nested.getResults())
        graph.unbind(result);
  });
  if (!summary.hasOtherAccess) {
    Replacement replacement = {op, 0, {}};
    for (Operation *load : summary.loads) {
      FailureOr<NodeId> node =
          simulator.speculateLoad(load, guards.getExecutingThreads(load));
      if (failed(node))
        return recordFailure(simulator.failedOp, simulator.failureReason);
      replacement.values.emplace_back(load->getResult(0), *node);
    }
    replacement.nodeCount = graph.getNodeCount();
    plan.replacements.push_back(std::move(replacement));
    return success();
  }

  if (!op->getNumRegions())
    return recordFailure(simulator.failedOp, simulator.failureReason);
  simulator.invalidateMemory();
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      if (!analysis.isReachedByAll(&block))
        return recordFailure(simulator.failedOp, simulator.failureReason);
      if (failed(planBlock(block)))
        return failure();
    }
  }
  return success();
}

LogicalResult StoreForwarder::planBlock(Block &block) {
  BlockPlan &plan = plans.emplace_back(analysis, guards.blockSize);
  bool isEntry = &block == &analysis.context.getKernel().front();
  BlockSimulator simulator(plan.graph, {.isMemoryUndefined = isEntry,
                                        .staysInSubgroup = staysInSubgroup});
  for (Operation &op : block) {
    if (failed(planOp(&op, plan, simulator)))
      return failure();
    barrierCount += isBlockBarrier(&op);
  }
  barrierCount += simulator.counts.barrierCount;
  if (plan.replacements.empty())
    return success();
  Operation *firstOp = plan.replacements.front().op;
  if (!analysis.isReachedByAll(&block))
    return recordFailure(firstOp, "only some threads may execute this op");

  // The graph has the uses by the simulated ops.
  DenseSet<Operation *> simulatedOps;
  for (const Replacement &replacement : plan.replacements)
    if (replacement.erasesOp)
      simulatedOps.insert(replacement.op);
  std::vector<ThreadSet> demand(plan.graph.getNodeCount());
  for (const Replacement &replacement : plan.replacements)
    for (auto [value, node] : replacement.values)
      for (OpOperand &use : value.getUses())
        if (!simulatedOps.contains(
                block.findAncestorOpInBlock(*use.getOwner())))
          demand[node] |= guards.getDemandingThreads(use);
  plan.emitter.emplace(plan.graph, std::move(demand));
  if (!plan.emitter->canEmit(isLegalExchange))
    return recordFailure(firstOp,
                         "a load reads a value that is stored in another block "
                         "or iteration, or that no shuffle can move");
  return success();
}

LogicalResult StoreForwarder::planKernel() {
  for (Block &block : analysis.context.getKernel().getFunctionBody())
    if (failed(planBlock(block)))
      return failure();
  if (Operation *op = analysis.findPartialSynchronization())
    return recordFailure(
        op, "threads may exit early, or wait at different barriers");
  return success();
}

/// Erases the addresses in workgroup memory that have no use.
static void eraseUnusedBuffers(FunctionOpInterface kernel) {
  kernel.getFunctionBody().walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (llvm::any_of(op->getResultTypes(), isInWorkgroupMemory) &&
            isOpTriviallyDead(op))
          op->erase();
      });
  auto function = dyn_cast<gpu::GPUFuncOp>(*kernel);
  if (!function ||
      !llvm::all_of(function.getWorkgroupAttributions(),
                    [](BlockArgument buffer) { return buffer.use_empty(); }))
    return;
  function.front().eraseArguments(function.getFirstWorkgroupAttributionIndex(),
                                  function.getNumWorkgroupAttributions());
  function->setAttr(function.getNumWorkgroupAttributionsAttrName(),
                    Builder(function).getI64IntegerAttr(0));
  function.removeWorkgroupAttribAttrsAttr();
}

void StoreForwarder::rewriteKernel(CreateExchangeFn create) {
  // A graph refers to the old values, so all of them stay until the end.
  SmallVector<std::pair<Value, Value>> newValues;
  llvm::SetVector<Operation *> deadOps;
  for (BlockPlan &plan : plans) {
    for (const Replacement &replacement : plan.replacements) {
      IntegerBuilder builder(replacement.op);
      plan.emitter->emitUpTo(builder, replacement.nodeCount, create);
      for (auto [value, node] : replacement.values) {
        newValues.emplace_back(
            value, plan.emitter->getValue(builder, node, value.getType()));
        deadOps.insert(value.getDefiningOp());
      }
      if (replacement.needsBarrier)
        gpu::BarrierOp::create(builder);
      if (replacement.erasesOp)
        deadOps.insert(replacement.op);
    }
  }
  // A new value may be an old value of an enclosing block.
  DenseMap<Value, Value> mapping(newValues.begin(), newValues.end());
  for (auto [oldValue, newValue] : newValues) {
    while (Value next = mapping.lookup(newValue))
      newValue = next;
    oldValue.replaceAllUsesWith(newValue);
  }
  for (Operation *op : deadOps)
    op->erase();
  eraseUnusedBuffers(analysis.context.getKernel());
}

/// Returns the exchange that every subgroup performs for `sources`, if no value
/// leaves its subgroup and the subgroups agree.
static std::optional<SmallVector<ExchangeSource>>
getLaneSources(ArrayRef<ExchangeSource> sources, unsigned laneCount) {
  SmallVector<ExchangeSource> laneSources(laneCount);
  for (auto [thread, source] : llvm::enumerate(sources)) {
    if (!source.isUsed())
      continue;
    ExchangeSource expected = {source.operand, source.thread % laneCount};
    ExchangeSource &entry = laneSources[thread % laneCount];
    if (source.thread / laneCount != thread / laneCount ||
        (entry.isUsed() && entry != expected))
      return std::nullopt;
    entry = expected;
  }
  return laneSources;
}

LogicalResult replaceWorkgroupMemoryWithShuffles(KernelContext &context) {
  std::optional<Dimensions> blockSize = context.getBlockSize();
  if (!blockSize)
    return failure();
  unsigned threadCount = (*blockSize)[0] * (*blockSize)[1] * (*blockSize)[2];
  unsigned laneCount = std::min(threadCount, context.getSubgroupSize());
  if (!llvm::isPowerOf2_32(laneCount) || threadCount % laneCount)
    return failure();
  if (context.isVariant())
    sinkWorkgroupStores(context.getKernel());

  // Workgroup memory loads up to four words at once, so it is the faster way to
  // move many values between two barriers, as in a matrix product.
  constexpr unsigned maxOperandsPerBarrier = 6;
  unsigned operandCount = 0;
  auto isLegalExchange = [&](ArrayRef<ExchangeSource> sources) {
    operandCount += llvm::max_element(sources)->operand + 1;
    return getLaneSources(sources, laneCount).has_value();
  };
  {
    StoreForwarder forwarder(context, /*staysInSubgroup=*/true,
                             isLegalExchange);
    if (failed(forwarder.planKernel()) || !forwarder.firstReplacedOp ||
        operandCount > maxOperandsPerBarrier * forwarder.barrierCount)
      return failure();
    context.reportSuccess(forwarder.firstReplacedOp,
                          "replaced all workgroup memory with shuffles, since "
                          "no value leaves its subgroup");
    forwarder.rewriteKernel([&](ImplicitLocOpBuilder &location,
                                ValueRange operands,
                                ArrayRef<ExchangeSource> sources) {
      IntegerBuilder builder(location.getLoc(), location);
      Value threadId = createLinearThreadId(builder, blockSize);
      Value laneId = builder.createURem(
          threadId, builder.createConstantLike(threadId, laneCount));
      return ExchangeBuilder(builder, laneId, laneCount)
          .createExchange(llvm::to_vector(operands),
                          *getLaneSources(sources, laneCount));
    });
  }
  removeBarriers(context, /*mayRequireDisjointBuffers=*/false);
  return success();
}

} // namespace mlir::gpusafe::workgroup

mlir::LogicalResult
mlir::gpusafe::replaceWorkgroupMemoryWithExchanges(KernelContext &context,
                                                   CreateExchangeFn create) {
  assert(context.getBlockSize() && "expected a known block size");
  workgroup::sinkWorkgroupStores(context.getKernel());
  {
    auto acceptExchange = [](ArrayRef<ExchangeSource>) { return true; };
    workgroup::StoreForwarder forwarder(context, /*staysInSubgroup=*/false,
                                        acceptExchange);
    if (failed(forwarder.planKernel()))
      return context.reportFailure(
          forwarder.failedOp, "cannot keep workgroup memory in registers: " +
                                  forwarder.failureReason);
    forwarder.rewriteKernel(create);
  }
  workgroup::removeBarriers(context, /*mayRequireDisjointBuffers=*/false);
  return success();
}
