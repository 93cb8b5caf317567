//===- SectionPlanner.cpp - A section's code for one block size -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SectionPlanner.h"
#include "../Utils/ThreadIds.h"
#include "GpuSafe/Support/Debug.h"
#include "ThreadEmitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe::workgroup {

std::nullopt_t SectionPlanner::recordFailure(Operation *op,
                                             const Twine &reason) {
  failedOp = op;
  failureReason = reason.str();
  GPUSAFE_DEBUG("workgroup-memory")
      << op->getLoc() << ": for " << graph.getThreadCount() << " threads, "
      << failureReason;
  return std::nullopt;
}

/// Lets the first subgroup load the values that other threads have in registers
/// and store just before `firstOp`, as in `shared[thread] = sum`.
LogicalResult SectionPlanner::recordEarlierStores(Operation *firstOp) {
  KernelAnalysis &analysis = graph.analysis;
  // More stores than this are a transposition, whose values nothing else uses.
  constexpr unsigned maxStoreCount = 4;
  unsigned storeCount = 0;
  DenseSet<uint64_t> storedBytes;
  for (Operation *op = firstOp->getPrevNode(); op && !op->getNumRegions();
       op = op->getPrevNode()) {
    if (llvm::none_of(
            analysis.getAccesses(op), [&](const MemoryAccess &access) {
              return access.writes && analysis.mayAccessWorkgroupMemory(access);
            }))
      continue;
    std::optional<ThreadOffsets> addresses = graph.getAccessAddress(op);
    if (!addresses || ++storeCount > maxStoreCount ||
        !isExchangeableType(getAccessedValue(op).getType()))
      break;
    FailureOr<NodeId> copy = simulator.recordEarlierStore(op);
    if (failed(copy))
      return failure();
    uint64_t byteCount =
        analysis.layout.getTypeSize(getAccessedValue(op).getType());
    bool isIntact = true;
    for (unsigned thread : llvm::seq(graph.getThreadCount()))
      for (uint64_t byte : llvm::seq(byteCount))
        isIntact &=
            storedBytes.insert(addresses->getValue(thread, 64) + byte).second;
    NodeId value = graph.getNode(getAccessedValue(op));
    if (isIntact && !graph[value].table && !graph.isUniform(value))
      graph.bind(getAccessedValue(op), *copy);
  }
  earlierCellCount = simulator.counts.cellCount;
  return success();
}

SectionPlanner::SectionPlanner(KernelAnalysis &analysis, Dimensions blockSize,
                               ArrayRef<SectionStep> steps,
                               bool splitsWideAccesses)
    : graph(analysis, blockSize), guards(analysis, blockSize),
      simulator(graph, {.splitsWideAccesses = splitsWideAccesses}),
      laneCount(std::min(graph.getThreadCount(),
                         analysis.context.getSubgroupSize())) {
  if (!llvm::isPowerOf2_32(laneCount)) {
    recordFailure(steps.front().op, "the block is a partial subgroup of " +
                                        Twine(laneCount) + " threads");
    return;
  }
  bool hasFailed = failed(recordEarlierStores(steps.front().op));
  for (const SectionStep &step : steps) {
    if (hasFailed ||
        failed(step.exit ? simulator.executeBranch(step.op, step.exit)
                         : simulator.executeOp(step.op))) {
      recordFailure(simulator.failedOp, simulator.failureReason);
      return;
    }
    countsAfterStep.push_back(simulator.counts);
  }
}

/// Returns the cells whose contents the first `stepCount` steps have changed.
CellContents SectionPlanner::getStoredCells(size_t stepCount) {
  std::map<uint64_t, ValueRef> contents;
  for (auto [address, ref] :
       ArrayRef(simulator.stores)
           .take_front(countsAfterStep[stepCount - 1].storeCount))
    contents[address] = ref;
  CellContents cells;
  for (auto [address, ref] : contents) {
    const GraphNode &node = graph[ref.node];
    if (node.kind != GraphNode::Memory ||
        BufferAddress{node.index, ref.index}.encode() != address)
      cells.emplace_back(address, ref);
  }
  return cells;
}

std::optional<SectionPlanner::LiveOut>
SectionPlanner::classifyLiveOut(const Section &section, Value value,
                                const CellContents &cells) {
  LiveOut liveOut = {LiveOut::Recomputed,
                     {graph.lookup(value), value.getType(), {}}};
  auto &[node, type, threads] = liveOut.output;
  for (OpOperand &use : value.getUses())
    if (!section.contains(use.getOwner()))
      threads |= guards.getDemandingThreads(use);
  std::vector<ThreadSet> demand(node + 1);
  demand[node] = threads;
  if (ThreadEmitter(graph, std::move(demand))
          .canEmit([](ArrayRef<ExchangeSource>) { return false; }))
    return liveOut;
  if (!isExchangeableType(type))
    return std::nullopt;
  liveOut.kind = LiveOut::FromFirstSubgroup;
  if ((threads >> laneCount).none())
    return liveOut;

  // A scan may keep each thread's sum both in a register and in a cell.
  liveOut.kind = LiveOut::Reloaded;
  auto getContents = [&](uint64_t address) -> std::optional<ValueRef> {
    if (!simulator.hasCell(address) || simulator.getCell(address).type != type)
      return std::nullopt;
    const auto *cell = llvm::partition_point(
        cells, [&](const auto &other) { return other.first < address; });
    if (cell != cells.end() && cell->first == address)
      return cell->second;
    auto [buffer, offset] = BufferAddress::decode(address);
    return ValueRef{graph.getMemoryNode(buffer), unsigned(offset)};
  };
  unsigned lastThread = graph.getThreadCount() - 1;
  for (auto [address, contents] : cells) {
    if (contents != graph.resolve(node, lastThread))
      continue;
    liveOut.byteStride = simulator.getCell(address).byteCount;
    liveOut.address = address - lastThread * liveOut.byteStride;
    if (llvm::all_of(llvm::seq(lastThread + 1), [&](unsigned thread) {
          return getContents(liveOut.address + thread * liveOut.byteStride) ==
                 graph.resolve(node, thread);
        }))
      return liveOut;
  }
  return std::nullopt;
}

/// Returns the value of each of `liveOuts`.
SmallVector<Value> SectionPlanner::buildCode(IntegerBuilder &builder,
                                             SubgroupProgram &program,
                                             ArrayRef<LiveOut> liveOuts,
                                             bool needsBarrier) {
  gpu::BarrierOp::create(builder);
  Value threadId = createLinearThreadId(builder, graph.blockSize);
  Value isFirstSubgroup =
      builder.createCmp(arith::CmpIPredicate::ult, threadId, laneCount);
  SmallVector<Value> placeholders;
  for (Value result : program.results)
    placeholders.push_back(createPlaceholder(builder, result.getType()));
  auto ifOp = scf::IfOp::create(builder, ValueRange(placeholders).getTypes(),
                                isFirstSubgroup, /*addThenBlock=*/true,
                                /*addElseBlock=*/true);
  Block *body = ifOp.thenBlock();
  body->getOperations().splice(body->end(), program.code->getOperations());
  builder.setInsertionPointToEnd(body);
  scf::YieldOp::create(builder, program.results);
  builder.setInsertionPointToEnd(ifOp.elseBlock());
  scf::YieldOp::create(builder, placeholders);
  builder.setInsertionPointAfter(ifOp);

  std::vector<ThreadSet> demand(graph.getNodeCount());
  bool hasReload = false;
  for (const LiveOut &liveOut : liveOuts) {
    hasReload |= liveOut.kind == LiveOut::Reloaded;
    if (liveOut.kind == LiveOut::Recomputed)
      demand[liveOut.output.node] |= liveOut.output.threads;
  }
  ThreadEmitter emitter(graph, std::move(demand));
  emitter.emitUpTo(builder, graph.getNodeCount(), /*create=*/nullptr);
  if (hasReload)
    gpu::BarrierOp::create(builder);

  SmallVector<Value> values;
  unsigned resultIndex = 0;
  for (const LiveOut &liveOut : liveOuts) {
    Type type = liveOut.output.type;
    if (liveOut.kind == LiveOut::Recomputed) {
      values.push_back(emitter.getValue(builder, liveOut.output.node, type));
    } else if (liveOut.kind == LiveOut::FromFirstSubgroup) {
      values.push_back(ifOp.getResult(resultIndex++));
    } else {
      auto [buffer, offset] = BufferAddress::decode(liveOut.address);
      Value index = builder.createAdd(threadId, offset / liveOut.byteStride);
      values.push_back(
          createCellAccess(builder, simulator, buffer, type, index));
    }
  }
  if (needsBarrier)
    gpu::BarrierOp::create(builder);
  return values;
}

std::optional<SectionPlan> SectionPlanner::planSection(const Section &section,
                                                       size_t stepCount) {
  if (stepCount > getSimulatedStepCount())
    return std::nullopt;

  const SimulationCounts &counts = countsAfterStep[stepCount - 1];
  if (counts.barrierCount < minSectionBarrierCount)
    return std::nullopt;
  Operation *firstOp = section.getFirstOp();
  for (unsigned buffer : simulator.getUsedBuffers()) {
    Operation *definition =
        graph.analysis.getBuffer(buffer).base.getDefiningOp();
    if (definition && !isa<SymbolUserOpInterface>(definition) &&
        !graph.analysis.dominance.properlyDominates(definition, firstOp))
      return recordFailure(definition,
                           "the buffer is defined after the first barrier");
  }

  CellContents cells = getStoredCells(stepCount);
  SmallVector<LiveOut> liveOuts;
  SmallVector<SubgroupOutput> outputs;
  for (Value value : section.getLiveOuts()) {
    std::optional<LiveOut> liveOut = classifyLiveOut(section, value, cells);
    if (!liveOut)
      return recordFailure(firstOp,
                           "threads outside the first subgroup need a value "
                           "that is not in workgroup memory");
    liveOuts.push_back(*liveOut);
    if (liveOut->kind == LiveOut::FromFirstSubgroup)
      outputs.push_back(liveOut->output);
  }

  ++emissionCount;
  LaterAccesses laterAccesses(guards, simulator, cells, section.getNextOp());
  BitVector isLive = laterAccesses.findLiveCells();
  CellContents liveCells;
  bool hasReload = false;
  for (auto [index, cell] : llvm::enumerate(cells)) {
    bool isReloaded = llvm::any_of(liveOuts, [&](const LiveOut &liveOut) {
      return cell.first - liveOut.address <
             uint64_t(liveOut.byteStride) * graph.getThreadCount();
    });
    hasReload |= isReloaded;
    if (isLive[index] || isReloaded)
      liveCells.push_back(cell);
  }
  std::optional<SubgroupProgram> program = emitSubgroupProgram(
      simulator, laneCount, outputs, liveCells, firstOp->getLoc());
  if (!program)
    return recordFailure(firstOp,
                         "the first subgroup would need too many registers, or "
                         "a register of another subgroup");

  // The unit of time is an instruction of a subgroup that runs alone, which is
  // about two cycles. The source waits for a load and a barrier in each step,
  // but its subgroups share four schedulers.
  constexpr unsigned stepLatency = 28, parallelIssueCount = 8;
  // Each subgroup executes the test of an unknown block size.
  constexpr unsigned sizeTestCost = 12;
  unsigned totalCost = program->cost;
  if (!graph.analysis.context.getBlockSize())
    totalCost += sizeTestCost * graph.getThreadCount() / laneCount;
  if (program->cost > stepLatency * counts.barrierCount +
                          counts.instructionCount / parallelIssueCount ||
      totalCost >= counts.instructionCount)
    return recordFailure(firstOp, "the block would need " + Twine(totalCost) +
                                      " instructions to save " +
                                      Twine(counts.barrierCount - 1) +
                                      " barriers");

  // The barrier before a reload orders the stores.
  if (hasReload)
    program->storingThreads.clear();
  bool needsBarrier = laterAccesses.needsBarrier(program->storingThreads);
  SectionPlan plan = {graph.blockSize,
                      std::make_unique<Block>(),
                      {},
                      counts.barrierCount,
                      1u + hasReload + needsBarrier,
                      counts.cellCount == earlierCellCount};
  IntegerBuilder builder(firstOp);
  builder.setInsertionPointToEnd(plan.code.get());
  plan.liveOuts = buildCode(builder, *program, liveOuts, needsBarrier);
  return plan;
}

} // namespace mlir::gpusafe::workgroup
