//===- BlockSimulator.cpp - Runs a block on symbolic data -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The control flow of the simulation. Threads that diverge run one side after
// the other, and reconverge after the structured op or at the immediate
// post-dominator.

#include "BlockSimulator.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::workgroup {

/// These bound the compile time, the code size and the depth of the stack.
constexpr unsigned maxSimulatedOps = 2048, maxBranchDepth = 64;

/// Returns whether `op` is a fence that the barrier of a section includes.
static bool isBlockFence(Operation *op) {
  auto fence = dyn_cast<LLVM::FenceOp>(op);
  return fence && fence.getSyncscope() == "workgroup";
}

/// Returns whether `op` is CUDA's `__syncwarp()`.
static bool isFullSubgroupBarrier(Operation *op) {
  StringRef name = getInstructionName(op);
  if (name != "nvvm.bar.warp.sync" && name != "llvm.nvvm.bar.warp.sync")
    return false;
  std::optional<APInt> mask = getIntConstant(op->getOperand(0));
  return mask && mask->isAllOnes();
}

/// Returns the number of subgroups that have a thread in `threads`.
static unsigned countSubgroups(ValueGraph &graph, const ThreadSet &threads) {
  unsigned subgroupSize = graph.analysis.context.getSubgroupSize();
  ThreadSet subgroup = ~ThreadSet() >> (ThreadSet().size() - subgroupSize);
  unsigned count = 0;
  for (; (subgroup & graph.getAllThreads()).any(); subgroup <<= subgroupSize)
    count += (subgroup & threads).any();
  return count;
}

bool BlockSimulator::isSupportedOp(KernelAnalysis &analysis, Operation *op) {
  if (isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp,
          affine::AffineForOp, affine::AffineYieldOp, cf::BranchOp, LLVM::BrOp>(
          op) ||
      isConditionalBranch(op) || isAnnotation(op) || isBlockBarrier(op) ||
      isBlockFence(op) || isFullSubgroupBarrier(op) ||
      ValueGraph::isCandidateOp(analysis, op))
    return true;
  Value base = getPlainAccessBase(op);
  if (!base || !isExchangeableType(getAccessedValue(op).getType()))
    return false;
  MemoryLocation::Space space = analysis.aliases.getLocation(base).space;
  return space == MemoryLocation::Workgroup || space == MemoryLocation::Unknown;
}

LogicalResult BlockSimulator::recordFailure(Operation *op,
                                            const Twine &reason) {
  failedOp = op;
  failureReason = reason.str();
  return failure();
}

BlockSimulator::Nodes BlockSimulator::getNodes(ValueRange values) {
  return llvm::map_to_vector<2>(
      values, [&](Value value) { return graph.getNode(value); });
}

void BlockSimulator::bind(ValueRange values, ArrayRef<NodeId> nodes) {
  // Threads that have left a loop of a CFG keep their last iteration's values.
  bool keepsOldValues =
      llvm::any_of(sides, [](const BranchSide &side) { return side.isLoop; });
  for (auto [value, node] : llvm::zip_equal(values, nodes))
    graph.bind(value,
               keepsOldValues &&
                       value.isUsedOutsideOfBlock(value.getParentBlock())
                   ? graph.createMerge(activeThreads, node, graph.lookup(value))
                   : node);
}

/// Calls `executeSide` for each side of `condition` that a thread may take, and
/// merges the results.
FailureOr<BlockSimulator::Nodes> BlockSimulator::executeSides(
    NodeId condition, Block *block,
    function_ref<FailureOr<Nodes>(bool side)> executeSide) {
  const ThreadSet threads = activeThreads;
  std::array<ThreadSet, 2> known;
  for (bool side : {false, true}) {
    known[side] = graph.getThreadsWhere(condition, side) & threads;
    if (known[side] == threads)
      return executeSide(side);
  }
  ThreadSet unknown = threads & ~known[0] & ~known[1];
  std::array<Nodes, 2> results;
  for (bool side : {true, false}) {
    activeThreads = known[side] | unknown;
    sides.push_back({condition, side, unknown, block});
    FailureOr<Nodes> sideResults = executeSide(side);
    sides.pop_back();
    activeThreads = threads;
    if (failed(sideResults))
      return failure();
    results[side] = *sideResults;
  }
  Nodes merged;
  for (auto [ifFalse, ifTrue] : llvm::zip_equal(results[0], results[1])) {
    NodeId node = graph.createMerge(known[true], ifTrue, ifFalse);
    if (unknown.any()) {
      NodeId select = graph.createSelect(condition, ifTrue, ifFalse);
      node = unknown == threads ? select
                                : graph.createMerge(unknown, select, node);
    }
    merged.push_back(node);
  }
  return merged;
}

/// Executes `block` up to its terminator.
LogicalResult BlockSimulator::executeBody(Block &block,
                                          ArrayRef<NodeId> arguments) {
  if (++stepCount > maxSimulatedOps || sides.size() > maxBranchDepth)
    return recordFailure(&block.back(), "the code executes more than " +
                                            Twine(maxSimulatedOps) +
                                            " ops or " + Twine(maxBranchDepth) +
                                            " nested branches");
  bind(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    if (failed(executeOp(&op)))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// Control-flow graphs
//===----------------------------------------------------------------------===//

/// Executes from `successor` of `terminator` to the start of `end`, and returns
/// the arguments of `end`.
FailureOr<BlockSimulator::Nodes>
BlockSimulator::executeEdge(Operation *terminator, unsigned successor,
                            Nodes arguments, Block *end) {
  for (Block *block = terminator->getSuccessor(successor); block != end;) {
    for (BranchSide &side : sides) {
      if (!side.block || !graph.analysis.dominance.dominates(block, side.block))
        continue;
      if (side.speculatingThreads.any())
        return recordFailure(&side.block->back(),
                             "the trip count depends on data");
      side.isLoop = true;
    }
    if (failed(executeBody(*block, arguments)))
      return failure();
    FailureOr<Nodes> nextArguments = executeTerminator(&block->back(), block);
    if (failed(nextArguments))
      return failure();
    arguments = *nextArguments;
  }
  return arguments;
}

/// Executes until the active threads are converged again. Sets `next` to that
/// block, and returns its arguments.
FailureOr<BlockSimulator::Nodes>
BlockSimulator::executeTerminator(Operation *terminator, Block *&next) {
  if (!isSupportedOp(graph.analysis, terminator))
    return recordFailure(terminator, "the terminator is not a simple branch");
  SmallVector<Nodes, 2> arguments;
  for (unsigned successor : llvm::seq(terminator->getNumSuccessors()))
    arguments.push_back(getNodes(cast<BranchOpInterface>(terminator)
                                     .getSuccessorOperands(successor)
                                     .getForwardedOperands()));
  next = terminator->getSuccessor(0);
  if (arguments.size() == 1)
    return arguments[0];
  counts.instructionCount += countSubgroups(graph, activeThreads);
  NodeId condition = graph.getNode(terminator->getOperand(0));
  for (bool side : {true, false}) {
    next = terminator->getSuccessor(!side);
    if ((activeThreads & ~graph.getThreadsWhere(condition, side)).none())
      return arguments[!side];
  }
  Block *block = terminator->getBlock();
  Block *join =
      graph.analysis.postDominance.getNode(block)->getIDom()->getBlock();
  if (!join)
    return recordFailure(terminator,
                         "threads do not reconverge after this branch");
  next = join;
  return executeSides(condition, block, [&](bool side) {
    return executeEdge(terminator, !side, arguments[!side], join);
  });
}

LogicalResult BlockSimulator::executeBranch(Operation *terminator, Block *end) {
  Block *next = nullptr;
  FailureOr<Nodes> arguments = executeTerminator(terminator, next);
  while (succeeded(arguments) && next != end) {
    if (failed(executeBody(*next, *arguments)))
      return failure();
    arguments = executeTerminator(&next->back(), next);
  }
  if (failed(arguments))
    return failure();
  bind(end->getArguments(), *arguments);
  return success();
}

//===----------------------------------------------------------------------===//
// Structured ops
//===----------------------------------------------------------------------===//

/// Alternates `test`, which returns the condition to continue, and `iterate`.
/// Both update `state`, which after a false test starts with the results.
LogicalResult
BlockSimulator::executeLoop(Operation *loop, Nodes state,
                            function_ref<FailureOr<NodeId>(Nodes &)> test,
                            function_ref<LogicalResult(Nodes &)> iterate) {
  Nodes results(loop->getNumResults(), undefinedNode);
  {
    llvm::SaveAndRestore restoreThreads(activeThreads);
    do {
      FailureOr<NodeId> condition = test(state);
      if (failed(condition))
        return failure();
      ThreadSet exiting =
          graph.getThreadsWhere(*condition, false) & activeThreads;
      activeThreads &= ~exiting;
      if ((activeThreads & ~graph.getThreadsWhere(*condition, true)).any())
        return recordFailure(loop, "the trip count depends on data");
      for (auto [result, node] : llvm::zip(results, state))
        result = graph.createMerge(exiting, node, result);
      if (activeThreads.any() && failed(iterate(state)))
        return failure();
    } while (activeThreads.any());
  }
  bind(loop->getResults(), results);
  return success();
}

LogicalResult BlockSimulator::executeFor(Operation *loop, NodeId lowerBound,
                                         NodeId upperBound, NodeId step) {
  if (!graph[lowerBound].table || !graph[upperBound].table ||
      !graph[step].table)
    return recordFailure(loop, "the trip count depends on data");
  auto forOp = dyn_cast<scf::ForOp>(loop);
  unsigned width = graph.getTableWidth(graph[step].type);
  auto isLess = [&](NodeId lhs, NodeId rhs, unsigned thread) {
    APInt left(width, graph[lhs].table->getValue(thread, width));
    APInt right(width, graph[rhs].table->getValue(thread, width));
    return forOp && forOp.getUnsignedCmp() ? left.ult(right) : left.slt(right);
  };
  Type boolType = IntegerType::get(loop->getContext(), 1);
  NodeId falseNode = graph.createConstant(boolType, 0);
  NodeId trueNode = graph.createConstant(boolType, 1);
  NodeId counter = lowerBound, previous = undefinedNode;
  auto test = [&](Nodes &) -> FailureOr<NodeId> {
    // A counter that has wrapped is past the bound.
    ThreadSet continuing;
    for (unsigned thread : llvm::seq(graph.getThreadCount()))
      continuing[thread] =
          isLess(counter, upperBound, thread) &&
          (previous == undefinedNode || isLess(previous, counter, thread));
    return graph.createMerge(continuing, trueNode, falseNode);
  };
  Block &body = loop->getRegion(0).front();
  auto iterate = [&](Nodes &state) {
    state.insert(state.begin(), counter);
    if (failed(executeBody(body, state)))
      return failure();
    state = getNodes(body.back().getOperands());
    previous = std::exchange(counter, graph.createAdd(counter, step));
    return success();
  };
  return executeLoop(loop, getNodes(cast<LoopLikeOpInterface>(loop).getInits()),
                     test, iterate);
}

LogicalResult BlockSimulator::executeWhile(scf::WhileOp loop) {
  auto test = [&](Nodes &state) -> FailureOr<NodeId> {
    if (failed(executeBody(*loop.getBeforeBody(), state)))
      return failure();
    state = getNodes(loop.getConditionOp().getArgs());
    return graph.getNode(loop.getConditionOp().getCondition());
  };
  auto iterate = [&](Nodes &state) {
    if (failed(executeBody(*loop.getAfterBody(), state)))
      return failure();
    state = getNodes(loop.getYieldOp().getOperands());
    return success();
  };
  return executeLoop(loop, getNodes(loop.getInits()), test, iterate);
}

/// In lockstep a barrier has no effect, if all its threads are there.
LogicalResult BlockSimulator::executeBarrier(Operation *op) {
  bool waitsForBlock = isBlockBarrier(op);
  ThreadSet inactiveThreads = graph.getAllThreads() & ~activeThreads;
  bool isComplete = waitsForBlock
                        ? inactiveThreads.none()
                        : countSubgroups(graph, activeThreads) +
                                  countSubgroups(graph, inactiveThreads) ==
                              countSubgroups(graph, graph.getAllThreads());
  if (!isComplete || llvm::any_of(sides, [](const BranchSide &side) {
        return side.speculatingThreads.any();
      }))
    return recordFailure(op, "only some threads may execute this barrier");
  counts.barrierCount += waitsForBlock;
  return success();
}

LogicalResult BlockSimulator::executeOp(Operation *op) {
  if (isAnnotation(op) || isBlockFence(op))
    return success();
  ++stepCount;
  if (!op->hasTrait<OpTrait::ConstantLike>())
    counts.instructionCount += countSubgroups(graph, activeThreads);
  if (isBlockBarrier(op) || isFullSubgroupBarrier(op))
    return executeBarrier(op);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return executeWhile(loop);
  if (isa<scf::ForOp>(op)) {
    Nodes bounds = getNodes(op->getOperands().take_front(3));
    return executeFor(op, bounds[0], bounds[1], bounds[2]);
  }
  if (auto loop = dyn_cast<affine::AffineForOp>(op)) {
    if (!loop.hasConstantBounds())
      return recordFailure(op,
                           "the bounds of the affine loop are not constants");
    Nodes bounds;
    for (int64_t bound : {loop.getConstantLowerBound(),
                          loop.getConstantUpperBound(), loop.getStepAsInt()})
      bounds.push_back(
          graph.createConstant(IndexType::get(op->getContext()), bound));
    return executeFor(op, bounds[0], bounds[1], bounds[2]);
  }
  if (auto ifOp = dyn_cast<scf::IfOp>(op)) {
    FailureOr<Nodes> results =
        executeSides(graph.getNode(ifOp.getCondition()), nullptr,
                     [&](bool side) -> FailureOr<Nodes> {
                       Block *block =
                           side ? ifOp.thenBlock() : ifOp.elseBlock();
                       if (!block)
                         return Nodes();
                       if (failed(executeBody(*block, {})))
                         return failure();
                       return getNodes(block->back().getOperands());
                     });
    if (succeeded(results))
      bind(op->getResults(), *results);
    return results;
  }
  if (std::optional<NodeId> node = graph.createOp(op)) {
    bind(op->getResults(), *node);
    return success();
  }
  if (getPlainAccessBase(op) &&
      isExchangeableType(getAccessedValue(op).getType()))
    return executeAccess(op);
  return recordFailure(op, "another thread cannot execute '" +
                               op->getName().getStringRef() + "' in its place");
}

} // namespace mlir::gpusafe::workgroup
