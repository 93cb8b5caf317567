//===- Structurize.cpp - Converts a reducible CFG to scf ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Blocks are emitted in the order of a `BlockSchedule`. The state between two
// blocks is a list of pending edges, each with a flag that is true in the
// threads that take it.

#include "GpuSafe/Transforms/Utils/Structurize.h"
#include "BlockSchedule.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Beyond this depth, blocks are emitted in sequence, each under its flag.
static constexpr unsigned maxStructuredIfDepth = 48;
/// This bounds the recursion of the structurizer.
static constexpr unsigned maxStructuredLoopDepth = 128;

namespace {
/// The merged edges to a block that has not been emitted yet.
struct PendingEdge {
  /// The destination, or `noNode` for the exit of the region.
  unsigned node;
  /// True in the threads that go to `node`.
  Value flag;
  SmallVector<Value> arguments;
};
/// Each thread takes exactly one of these, or none if it has trapped.
using PendingEdges = SmallVector<PendingEdge, 2>;

/// One side of a conditional branch: its ops so far, and the edges out of them.
struct BranchArm {
  Block block;
  PendingEdges edges;
};

/// Each `emit` method appends to `target` the next entries of the schedule, up
/// to the index `limit` at most, and returns the edges that leave them.
/// `arguments` are the values of the arguments of the first block.
class Structurizer {
public:
  Structurizer(StructuredBuilder &structuredBuilder, Cfg &cfg,
               ArrayRef<BlockSchedule::Entry> schedule)
      : structuredBuilder(structuredBuilder), cfg(cfg), schedule(schedule),
        builder(structuredBuilder.getFunction()->getContext()) {}
  void run(Region &region);

private:
  PendingEdge createEdge(unsigned node, ValueRange arguments) {
    return {node, structuredBuilder.getBoolConstant(true),
            llvm::to_vector(arguments)};
  }
  PendingEdge takeEdge(PendingEdges &edges, unsigned node);
  PendingEdges emitDominatedBlocks(Block &target, ValueRange arguments,
                                   unsigned limit, bool isLoopBody = false);
  PendingEdges emitBlock(Block &target, ValueRange arguments, unsigned limit);
  PendingEdges emitLoop(Block &target, ValueRange arguments);
  PendingEdges mergeArms(Block &target, Location loc, Value condition,
                         std::array<BranchArm, 2> &arms);
  Location getLoopExitLocation() const;

  StructuredBuilder &structuredBuilder;
  Cfg &cfg;
  ArrayRef<BlockSchedule::Entry> schedule;
  OpBuilder builder;
  /// The index in `schedule` of the next block to emit.
  unsigned nextIndex = 0;
  unsigned nestingDepth = 0;
  /// A detached exit terminator, which will end the single block.
  Operation *exitTerminator = nullptr;
};
} // namespace

static void moveOpsToEnd(Block &source, Block &target) {
  target.getOperations().splice(target.end(), source.getOperations());
}

/// Returns the edge to `node`, or null.
static PendingEdge *findPendingEdge(PendingEdges &edges, unsigned node) {
  PendingEdge *edge = llvm::find_if(
      edges, [&](const PendingEdge &edge) { return edge.node == node; });
  return edge == edges.end() ? nullptr : edge;
}

/// Removes the edge to `node` from `edges` and returns it.
PendingEdge Structurizer::takeEdge(PendingEdges &edges, unsigned node) {
  PendingEdge *edge = findPendingEdge(edges, node);
  assert(edge && "the schedule must be a topological order");
  PendingEdge taken = std::move(*edge);
  edges.erase(edge);
  // The remaining flags are only read by threads that did not take this edge.
  if (edges.size() == 1)
    edges[0].flag = structuredBuilder.getBoolConstant(true);
  return taken;
}

/// Appends to `target` an scf.if of `arms`, and returns their merged edges.
PendingEdges Structurizer::mergeArms(Block &target, Location loc,
                                     Value condition,
                                     std::array<BranchArm, 2> &arms) {
  builder.setInsertionPointToEnd(&target);
  Value trueValue = structuredBuilder.getBoolConstant(true);
  Value falseValue = structuredBuilder.getBoolConstant(false);
  // If one arm traps, as after a failed assertion, the other needs no nesting.
  for (unsigned index : {0, 1}) {
    BranchArm &trapping = arms[index], &continuing = arms[1 - index];
    if (!trapping.edges.empty() || continuing.edges.empty())
      continue;
    Value traps = index == 0
                      ? condition
                      : structuredBuilder.createSelect(builder, loc, condition,
                                                       falseValue, trueValue);
    Block emptyBlock;
    structuredBuilder.createIf(builder, loc, traps, trapping.block, emptyBlock);
    moveOpsToEnd(continuing.block, target);
    return continuing.edges;
  }

  PendingEdges edges = arms[0].edges;
  for (PendingEdge &edge : arms[1].edges)
    if (!findPendingEdge(edges, edge.node))
      edges.push_back(edge);
  SmallVector<std::array<Value, 2>> yieldedPairs;
  SmallVector<Value *> resultReferences;
  // Sets `result` to the merge of `values`, now or once the scf.if exists. A
  // value is null for an arm whose threads never read `result`.
  auto mergeValues = [&](Value &result, std::array<Value, 2> values) {
    auto isDefinedInArm = [&](unsigned index) {
      return values[index] &&
             values[index].getParentBlock() == &arms[index].block;
    };
    if (!isDefinedInArm(0) && !isDefinedInArm(1)) {
      if (values[0] && values[1])
        result = structuredBuilder.createSelect(builder, loc, condition,
                                                values[0], values[1]);
      return;
    }
    for (Value &value : values)
      if (!value)
        value = structuredBuilder.getPoison(result.getType());
    yieldedPairs.push_back(values);
    resultReferences.push_back(&result);
  };
  for (PendingEdge &edge : edges) {
    PendingEdge *thenEdge = findPendingEdge(arms[0].edges, edge.node);
    PendingEdge *elseEdge = findPendingEdge(arms[1].edges, edge.node);
    if (edges.size() > 1)
      mergeValues(edge.flag, {thenEdge ? thenEdge->flag : falseValue,
                              elseEdge ? elseEdge->flag : falseValue});
    for (auto [index, argument] : llvm::enumerate(edge.arguments))
      mergeValues(argument, {thenEdge ? thenEdge->arguments[index] : Value(),
                             elseEdge ? elseEdge->arguments[index] : Value()});
  }
  if (arms[0].block.empty() && arms[1].block.empty())
    return edges;
  scf::IfOp ifOp = structuredBuilder.createIf(
      builder, loc, condition, arms[0].block, arms[1].block, yieldedPairs);
  for (auto [reference, result] :
       llvm::zip_first(resultReferences, ifOp.getResults()))
    *reference = result;
  return edges;
}

/// Emits the next block, and nests under its branch each successor that has no
/// other predecessor.
PendingEdges Structurizer::emitBlock(Block &target, ValueRange arguments,
                                     unsigned limit) {
  unsigned node = schedule[nextIndex].node;
  ++nextIndex;
  Block *block = cfg.getBlock(node);
  OwningOpRef<Operation *> terminator = &block->back();
  terminator->remove();
  // The entry block is the final target, so it keeps its ops and arguments.
  if (node != 0) {
    for (auto [argument, value] : llvm::zip(block->getArguments(), arguments))
      argument.replaceAllUsesWith(value);
    moveOpsToEnd(*block, target);
  }
  ArrayRef<unsigned> successors = cfg.getSuccessors(node);
  if (successors.empty()) {
    PendingEdges edges;
    if (!isUnreachable(*terminator))
      edges.push_back(createEdge(noNode, terminator->getOperands()));
    // A return takes precedence over `unreachable`, which is then erased.
    if (!exitTerminator || (isUnreachable(exitTerminator) && !edges.empty())) {
      terminator->setOperands({});
      OwningOpRef<Operation *> replaced = exitTerminator;
      exitTerminator = terminator.release();
    }
    return edges;
  }

  assert(successors.size() <= 2 && "switches must have been expanded");
  std::array<BranchArm, 2> arms;
  auto branch = cast<BranchOpInterface>(*terminator);
  for (auto [index, successor] : llvm::enumerate(successors))
    arms[index].edges = {createEdge(
        successor, branch.getSuccessorOperands(index).getForwardedOperands())};
  if (successors.size() == 1)
    return arms[0].edges;
  Value condition = getBranchCondition(*terminator);
  Location loc = terminator->getLoc();
  // Erase the branch now, or its operands would count as live-out.
  terminator = nullptr;
  while (nestingDepth < maxStructuredIfDepth && nextIndex < limit &&
         schedule[nextIndex].forwardEdgeCount == 1 &&
         llvm::is_contained(successors, schedule[nextIndex].node)) {
    BranchArm &arm = arms[successors[1] == schedule[nextIndex].node];
    arm.edges = emitDominatedBlocks(arm.block, arm.edges[0].arguments, limit);
  }
  return mergeArms(target, loc, condition, arms);
}

/// Returns the location of the first exiting branch of the next loop, or of the
/// terminator of its header if it has no exit.
Location Structurizer::getLoopExitLocation() const {
  const BlockSchedule::Entry &header = schedule[nextIndex];
  const Cfg::Cycle *cycle = cfg.getCycle(header.node);
  auto isInLoop = [&](unsigned node) { return cfg.contains(cycle, node); };
  for (const BlockSchedule::Entry &entry :
       schedule.slice(nextIndex, header.loopEnd - nextIndex))
    if (isInLoop(entry.node) &&
        !llvm::all_of(cfg.getSuccessors(entry.node), isInLoop))
      return cfg.getTerminator(entry.node)->getLoc();
  return cfg.getTerminator(header.node)->getLoc();
}

/// Emits the next loop as an scf.while whose "before" region is the whole body.
/// The condition is the flag of the back edge. The loop forwards the arguments
/// of that edge, then the values of the exit edges, then the live-out values.
PendingEdges Structurizer::emitLoop(Block &target, ValueRange arguments) {
  const BlockSchedule::Entry &header = schedule[nextIndex];
  Location loc = getLoopExitLocation();
  auto *body = new Block;
  for (Value argument : arguments)
    body->addArgument(argument.getType(), loc);
  PendingEdges edges = emitDominatedBlocks(*body, body->getArguments(),
                                           header.loopEnd, /*isLoopBody=*/true);
  PendingEdge backEdge = takeEdge(edges, header.node);

  SmallVector<Value> liveOutValues = getLiveOutValues(*body);
  SmallVector<Value *> resultReferences;
  for (PendingEdge &edge : edges) {
    resultReferences.push_back(&edge.flag);
    llvm::append_range(resultReferences,
                       llvm::make_pointer_range(edge.arguments));
  }
  llvm::erase_if(resultReferences, [&](Value *reference) {
    return reference->getParentBlock() != body;
  });
  SmallVector<Value> forwardedValues = backEdge.arguments;
  llvm::append_range(forwardedValues,
                     llvm::make_pointee_range(resultReferences));
  llvm::append_range(forwardedValues, liveOutValues);

  builder.setInsertionPointToEnd(&target);
  TypeRange types = ValueRange(forwardedValues).getTypes();
  auto loop = scf::WhileOp::create(builder, loc, types, arguments);
  loop.getBefore().push_back(body);
  builder.setInsertionPointToEnd(body);
  scf::ConditionOp::create(builder, loc, backEdge.flag, forwardedValues);
  Block *after = builder.createBlock(&loop.getAfter(), {}, types,
                                     SmallVector<Location>(types.size(), loc));
  scf::YieldOp::create(builder, loc,
                       after->getArguments().take_front(arguments.size()));
  for (auto [reference, result] : llvm::zip_first(
           resultReferences, loop.getResults().drop_front(arguments.size())))
    *reference = result;
  for (auto [value, result] : llvm::zip_equal(
           liveOutValues, loop.getResults().take_back(liveOutValues.size())))
    replaceUsesOutsideBlock(value, result);
  return edges;
}

/// Emits the next block and the following blocks that it dominates. With
/// `isLoopBody`, the first block is the header of a loop that already exists.
PendingEdges Structurizer::emitDominatedBlocks(Block &target,
                                               ValueRange arguments,
                                               unsigned limit,
                                               bool isLoopBody) {
  llvm::SaveAndRestore restoreDepth(nestingDepth, nestingDepth + 1);
  unsigned dominator = schedule[nextIndex].node;
  auto emitBlockOrLoop = [&](ValueRange blockArguments) {
    return schedule[nextIndex].loopEnd
               ? emitLoop(target, blockArguments)
               : emitBlock(target, blockArguments, limit);
  };
  PendingEdges edges = isLoopBody ? emitBlock(target, arguments, limit)
                                  : emitBlockOrLoop(arguments);
  while (nextIndex < limit &&
         cfg.getDominators().dominates(dominator, schedule[nextIndex].node)) {
    const BlockSchedule::Entry &entry = schedule[nextIndex];
    PendingEdge edge = takeEdge(edges, entry.node);
    if (edges.empty()) {
      edges = emitBlockOrLoop(edge.arguments);
      continue;
    }
    unsigned armLimit = nestingDepth < maxStructuredIfDepth
                            ? limit
                            : std::max(entry.loopEnd, nextIndex + 1);
    std::array<BranchArm, 2> arms;
    arms[0].edges =
        emitDominatedBlocks(arms[0].block, edge.arguments, armLimit);
    arms[1].edges = std::move(edges);
    edges = mergeArms(target, edge.flag.getLoc(), edge.flag, arms);
  }
  return edges;
}

void Structurizer::run(Region &region) {
  Block &entry = region.front();
  PendingEdges edges = emitDominatedBlocks(entry, {}, schedule.size());
  assert(nextIndex == schedule.size() && edges.size() <= 1 &&
         "only the edge to the exit may remain");
  builder.setInsertionPointToEnd(&entry);
  if (!edges.empty())
    exitTerminator->setOperands(edges[0].arguments);
  if (exitTerminator)
    builder.insert(exitTerminator);
  else
    LLVM::UnreachableOp::create(builder,
                                structuredBuilder.getFunction()->getLoc());
  while (!region.hasOneBlock())
    region.back().erase();
}

/// Replaces a cf.switch or an llvm.switch with a chain of conditional branches.
static void expandSwitchToBranches(BranchOpInterface switchOp) {
  OpBuilder builder(switchOp);
  Location loc = switchOp.getLoc();
  Value selector = getSwitchFlag(switchOp);
  auto getArguments = [&](unsigned index) {
    return switchOp.getSuccessorOperands(index).getForwardedOperands();
  };
  auto caseValues =
      switchOp->getAttrOfType<DenseIntElementsAttr>("case_values");
  // Successor 0 is the default destination.
  for (unsigned index : llvm::seq(1u, switchOp->getNumSuccessors())) {
    Value caseValue =
        arith::ConstantIntOp::create(builder, loc, selector.getType(),
                                     caseValues.getValues<APInt>()[index - 1]);
    Value matches = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::eq, selector, caseValue);
    auto *nextCase = new Block;
    nextCase->insertAfter(builder.getInsertionBlock());
    cf::CondBranchOp::create(builder, loc, matches,
                             switchOp->getSuccessor(index), getArguments(index),
                             nextCase, ValueRange());
    builder.setInsertionPointToEnd(nextCase);
  }
  cf::BranchOp::create(builder, loc, switchOp->getSuccessor(0),
                       getArguments(0));
  switchOp.erase();
}

LogicalResult gpusafe::structurizeRegion(
    Region &region, StructuredBuilder &structuredBuilder,
    function_ref<SynchronizationKind(Operation *)> getSynchronizationKind,
    function_ref<void(Operation *, const Twine &)> reportFailure) {
  IRRewriter rewriter(region.getContext());
  (void)eraseUnreachableBlocks(rewriter, region);
  Operation *firstExit = nullptr;
  for (Block &block : region) {
    Operation *terminator = &block.back();
    if (isa<cf::SwitchOp, LLVM::SwitchOp>(terminator)) {
      expandSwitchToBranches(cast<BranchOpInterface>(terminator));
      continue;
    }
    if (isa<cf::BranchOp, cf::CondBranchOp, LLVM::BrOp, LLVM::CondBrOp>(
            terminator) ||
        isUnreachable(terminator))
      continue;
    // All exits merge into one, so they must be the same kind of op.
    if (!firstExit)
      firstExit = terminator;
    if (terminator->getNumSuccessors() ||
        terminator->getName() != firstExit->getName()) {
      reportFailure(terminator, "cannot structurize the terminator '" +
                                    terminator->getName().getStringRef() + "'");
      return failure();
    }
  }
  Cfg cfg(region);
  for (unsigned node : llvm::seq(cfg.getNumNodes())) {
    if (cfg.getCycle(node) && cfg.getCycle(node)->isIrreducible) {
      reportFailure(cfg.getTerminator(node),
                    "cannot structurize an irreducible cycle: this loop has "
                    "more than one entry");
      return failure();
    }
  }
  BlockSchedule schedule(cfg, getSynchronizationKind);
  GPUSAFE_DEBUG("structurize") << "block schedule: " << schedule;
  if (schedule.maxLoopDepth > maxStructuredLoopDepth) {
    reportFailure(structuredBuilder.getFunction(),
                  "cannot structurize loops at depth " +
                      Twine(schedule.maxLoopDepth) + "; the limit is " +
                      Twine(maxStructuredLoopDepth));
    return failure();
  }
  Structurizer(structuredBuilder, cfg, schedule.entries).run(region);
  return success();
}
