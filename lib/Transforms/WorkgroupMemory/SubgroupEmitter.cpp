//===- SubgroupEmitter.cpp - Emits a block's graph for one subgroup -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A slot is emitted when it is first needed, so a tree is traversed depth first
// and keeps few values live. A lane that has no thread in a slot computes an
// unused value, and its loads stay within the buffer.

#include "SubgroupEmitter.h"
#include "../Utils/SubgroupBarrier.h"
#include "../Utils/ThreadIds.h"
#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"
#include "ThreadEmitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::gpusafe::workgroup {
namespace {
/// How the threads that need a node are assigned to lanes.
enum class ThreadLayout {
  /// Lane `thread % laneCount`, which suits sequential addressing.
  Cyclic,
  /// Consecutive threads share a lane, which suits interleaved addressing.
  Blocked,
  /// As `Blocked`, but only the threads that need the node are counted, and
  /// they are spread over all lanes.
  Compact,
};

class SubgroupEmitter {
public:
  SubgroupEmitter(BlockSimulator &simulator, unsigned laneCount,
                  ThreadLayout layout, ArrayRef<ThreadSet> demand,
                  IntegerBuilder &builder, SubgroupProgram &program)
      : simulator(simulator), graph(simulator.graph), laneCount(laneCount),
        layout(layout), demand(demand), builder(builder), program(program),
        exchanges(builder, createLinearThreadId(builder, graph.blockSize),
                  laneCount) {}

  LogicalResult emit(ArrayRef<SubgroupOutput> outputs,
                     const CellContents &cells);

private:
  /// A position is `slot * laneCount + lane`.
  struct SlotAssignment {
    SmallVector<unsigned, 0> positionOfThread;
    /// -1 where there is no thread.
    SmallVector<int, 0> threadAtPosition;
  };
  /// One store by some lanes.
  struct LaneStore {
    unsigned buffer;
    Type type;
    SmallVector<ValueRef> contents;
    ExchangeBuilder::LaneTable indices;
    Value value = nullptr;
  };

  const SlotAssignment &getSlotAssignment(NodeId node);
  bool isInSlots(NodeId node);
  Value getSlot(NodeId node, unsigned slot);
  Value createTableValue(NodeId node, ArrayRef<ValueRef> refs);
  Value createIndex(unsigned buffer, Type type,
                    const ExchangeBuilder::LaneTable &indices);
  Value createLoad(NodeId node, ArrayRef<ValueRef> refs, Type type);
  Value createLaneValues(ArrayRef<ValueRef> refs, Type type);
  SmallVector<LaneStore, 0> assignStores(const CellContents &cells);

  BlockSimulator &simulator;
  ValueGraph &graph;
  unsigned laneCount;
  ThreadLayout layout;
  ArrayRef<ThreadSet> demand;
  IntegerBuilder &builder;
  SubgroupProgram &program;
  ExchangeBuilder exchanges;
  std::map<NodeId, SlotAssignment> slotAssignments;
  DenseMap<std::pair<NodeId, unsigned>, Value> slots;
  DenseMap<std::tuple<unsigned, Type, Value>, Value> loads;
  unsigned depth = 0;
};
} // namespace

/// Returns whether the threads that need `node` are in the first subgroup, and
/// have its value already.
static bool isOwnValue(const GraphNode &node, const ThreadSet &demand,
                       unsigned laneCount) {
  return node.isAvailable && (demand >> laneCount).none();
}

Value createCellAccess(IntegerBuilder &builder, const BlockSimulator &simulator,
                       unsigned buffer, Type type, Value index, Value stored) {
  KernelAnalysis &analysis = simulator.graph.analysis;
  Value base = analysis.getBuffer(buffer).base;
  // The first address of a global that was seen may not dominate this access.
  Operation *definition = base.getDefiningOp();
  if (isa_and_present<LLVM::AddressOfOp, memref::GetGlobalOp>(definition))
    base = builder.clone(*definition)->getResult(0);

  if (auto memrefType = dyn_cast<MemRefType>(base.getType())) {
    SmallVector<Value> indices(memrefType.getRank());
    for (int64_t dimension : llvm::reverse(llvm::seq(memrefType.getRank()))) {
      Value subscript = index;
      if (dimension > 0) {
        Value size =
            builder.createConstantLike(index, memrefType.getDimSize(dimension));
        subscript = builder.createURem(index, size);
        index = builder.createUDiv(index, size);
      }
      indices[dimension] =
          builder.createIntCast(subscript, builder.getIndexType());
    }
    if (!stored)
      return memref::LoadOp::create(builder, base, indices);
    memref::StoreOp::create(builder, stored, base, indices);
    return nullptr;
  }
  unsigned byteCount = analysis.layout.getTypeSize(type);
  unsigned alignment =
      std::min(byteCount, simulator.getUsage(buffer).alignment);
  Value address =
      LLVM::GEPOp::create(builder, base.getType(), type, base,
                          ValueRange{index}, LLVM::GEPNoWrapFlags::inbounds);
  if (!stored)
    return LLVM::LoadOp::create(builder, type, address, alignment);
  LLVM::StoreOp::create(builder, stored, address, alignment);
  return nullptr;
}

const SubgroupEmitter::SlotAssignment &
SubgroupEmitter::getSlotAssignment(NodeId node) {
  auto [entry, isNew] = slotAssignments.try_emplace(node);
  SlotAssignment &assignment = entry->second;
  if (!isNew)
    return assignment;
  unsigned threadCount = graph.getThreadCount();
  bool isCompact = layout == ThreadLayout::Compact;
  bool isCyclic = layout == ThreadLayout::Cyclic ||
                  isOwnValue(graph[node], demand[node], laneCount);
  unsigned itemCount = isCompact ? demand[node].count() : threadCount;
  unsigned slotCount = llvm::divideCeil(itemCount, laneCount);
  unsigned spread = std::max<unsigned>(1, laneCount / std::bit_ceil(itemCount));
  assignment.positionOfThread.resize(threadCount);
  assignment.threadAtPosition.resize(llvm::alignTo(threadCount, laneCount), -1);
  unsigned rank = 0;
  for (unsigned thread : llvm::seq(threadCount)) {
    if (!demand[node][thread])
      continue;
    unsigned item = isCompact ? rank++ : thread;
    unsigned position =
        isCyclic ? thread
                 : item % slotCount * laneCount + item / slotCount * spread;
    assignment.positionOfThread[thread] = position;
    assignment.threadAtPosition[position] = thread;
  }
  return assignment;
}

/// Returns whether `node` has slots. Any lane can produce any thread's
/// value of the other nodes.
bool SubgroupEmitter::isInSlots(NodeId node) {
  return graph[node].kind != GraphNode::Memory && !graph[node].table &&
         !graph.isUniform(node);
}

/// Returns null on failure, as the next four functions do.
Value SubgroupEmitter::getSlot(NodeId id, unsigned slot) {
  constexpr unsigned maxDepth = 256;
  if (Value value = slots.lookup({id, slot}))
    return value;
  const GraphNode &node = graph[id];
  bool isUniform = graph.isUniform(id);
  if (node.isAvailable &&
      (isUniform || isOwnValue(node, demand[id], laneCount)))
    return node.value;
  if (node.kind == GraphNode::Input || depth == maxDepth)
    return nullptr;
  llvm::SaveAndRestore nested(depth, depth + 1);
  SmallVector<Value> operands;
  for (auto [index, operand] : llvm::enumerate(node.operands)) {
    SmallVector<ValueRef, 0> refs(laneCount);
    for (auto [lane, ref] : llvm::enumerate(refs)) {
      int thread = isUniform
                       ? int(lane)
                       : getSlotAssignment(id)
                             .threadAtPosition[size_t(slot) * laneCount + lane];
      if (thread >= 0)
        ref = graph.resolve(operand, thread);
    }
    // The operand of a uniform op is the same in all lanes, also as a divisor.
    std::optional<ThreadOffsets> table = graph[operand].table;
    Type type = graph.getOperandType(id, index);
    operands.push_back(table && !table->table && !isAddressType(type)
                           ? builder.createConstant(type, table->constant)
                           : createLaneValues(refs, type));
    if (!operands.back())
      return nullptr;
  }
  Value value = createNodeOp(builder, node, operands);
  slots[{id, slot}] = value;
  return value;
}

/// Returns the entries of the table of `node` in the lanes that refer to it.
Value SubgroupEmitter::createTableValue(NodeId node, ArrayRef<ValueRef> refs) {
  Type type = graph[node].type;
  if (isAddressType(type))
    return nullptr;
  if (graph.isUniform(node))
    return builder.createConstant(type, graph[node].table->constant);
  ExchangeBuilder::LaneTable table(laneCount);
  std::array<uint64_t, 2> lanesByTruth = {};
  for (auto [lane, ref] : llvm::enumerate(refs)) {
    if (ref.node != node)
      continue;
    int64_t value =
        llvm::SignExtend64(*graph.getConstant(ref), graph.getTableWidth(type));
    if (!llvm::isInt<32>(value))
      return nullptr;
    table[lane] = value;
    lanesByTruth[value != 0] |= uint64_t(1) << lane;
  }
  if (type.isInteger(1))
    return exchanges.createLanePredicate(lanesByTruth[1], lanesByTruth[0]);
  return builder.createIntCast(
      exchanges.createLaneTable(table, INT32_MIN, INT32_MAX), type,
      /*isSigned=*/true);
}

/// Returns `indices` as an i32 that is among the cells of `buffer` in all
/// lanes, and counts the bank conflicts of an access to them.
Value SubgroupEmitter::createIndex(unsigned buffer, Type type,
                                   const ExchangeBuilder::LaneTable &indices) {
  constexpr unsigned bankCount = 32, bankBytes = 4;
  unsigned byteCount = graph.analysis.layout.getTypeSize(type);
  llvm::SmallDenseSet<unsigned, 64> words;
  std::array<unsigned, bankCount> wordsInBank = {};
  for (std::optional<int32_t> index : indices)
    if (index && words.insert(*index * byteCount / bankBytes).second)
      ++wordsInBank[*index * byteCount / bankBytes % bankCount];
  program.cost += *llvm::max_element(wordsInBank) / 2;
  const BufferUsage &usage = simulator.getUsage(buffer);
  return exchanges.createLaneTable(indices, usage.cellsBegin / byteCount,
                                   usage.cellsEnd / byteCount - 1);
}

/// Loads the cells of the `Memory` node `node` in the lanes that refer to it.
Value SubgroupEmitter::createLoad(NodeId node, ArrayRef<ValueRef> refs,
                                  Type type) {
  unsigned buffer = graph[node].index;
  ExchangeBuilder::LaneTable indices(laneCount);
  for (auto [index, ref] : llvm::zip_equal(indices, refs))
    if (ref.node == node)
      index = ref.index / graph.analysis.layout.getTypeSize(type);
  // A memref has only its element type, to which a load may have been cast.
  if (auto memrefType =
          dyn_cast<MemRefType>(graph.analysis.getBuffer(buffer).base.getType()))
    type = memrefType.getElementType();
  Value index = createIndex(buffer, type, indices);
  Value &load = loads[{buffer, type, index}];
  if (!load)
    load = createCellAccess(builder, simulator, buffer, type, index);
  return load;
}

/// Returns a value of `type` that is `refs[lane]` in each lane.
Value SubgroupEmitter::createLaneValues(ArrayRef<ValueRef> refs, Type type) {
  SmallVector<std::pair<NodeId, unsigned>> keys;
  SmallVector<Value> operands;
  SmallVector<ExchangeSource> sources(laneCount);
  bool movesValue = false;
  for (auto [lane, ref] : llvm::enumerate(refs)) {
    if (ref.node == undefinedNode)
      continue;
    unsigned position =
        isInSlots(ref.node)
            ? getSlotAssignment(ref.node).positionOfThread[ref.index]
            : lane;
    std::pair key(ref.node, position / laneCount);
    sources[lane] = {int(llvm::find(keys, key) - keys.begin()),
                     position % laneCount};
    movesValue |= position % laneCount != lane;
    if (llvm::is_contained(keys, key))
      continue;
    const GraphNode &node = graph[ref.node];
    Value operand = node.kind == GraphNode::Memory
                        ? createLoad(ref.node, refs, type)
                    : node.table ? createTableValue(ref.node, refs)
                                 : getSlot(ref.node, key.second);
    if (!operand)
      return nullptr;
    keys.push_back(key);
    operands.push_back(createBitcast(builder, operand, type));
  }
  if (operands.empty())
    return createPlaceholder(builder, type);
  if (movesValue && !isExchangeableType(type))
    return nullptr;
  return exchanges.createExchange(operands, sources);
}

/// Lets the lane that holds the contents of a cell store it. The cells of one
/// store come from one slot, so that it needs no select and no shuffle.
SmallVector<SubgroupEmitter::LaneStore, 0>
SubgroupEmitter::assignStores(const CellContents &cells) {
  SmallVector<LaneStore, 0> stores;
  DenseMap<std::tuple<unsigned, Type, NodeId, unsigned>, SmallVector<unsigned>>
      storesByOrigin;
  for (auto [address, contents] : cells) {
    const Cell &cell = simulator.getCell(address);
    auto [buffer, offset] = BufferAddress::decode(address);
    unsigned index = offset / cell.byteCount;
    unsigned position =
        isInSlots(contents.node)
            ? getSlotAssignment(contents.node).positionOfThread[contents.index]
            : index;
    unsigned lane = position % laneCount;
    SmallVector<unsigned> &candidates = storesByOrigin[{
        buffer, cell.type, contents.node, position / laneCount}];
    unsigned *store = llvm::find_if(candidates, [&](unsigned candidate) {
      return !stores[candidate].indices[lane];
    });
    if (store == candidates.end()) {
      store = &candidates.emplace_back(stores.size());
      stores.push_back({buffer, cell.type, SmallVector<ValueRef>(laneCount),
                        ExchangeBuilder::LaneTable(laneCount)});
    }
    stores[*store].contents[lane] = contents;
    stores[*store].indices[lane] = index;
    program.storingThreads[address] = lane;
  }
  return stores;
}

LogicalResult SubgroupEmitter::emit(ArrayRef<SubgroupOutput> outputs,
                                    const CellContents &cells) {
  for (const SubgroupOutput &output : outputs) {
    SmallVector<ValueRef> refs(laneCount);
    for (auto [lane, ref] : llvm::enumerate(refs))
      if (output.threads[lane])
        ref = graph.resolve(output.node, lane);
    program.results.push_back(createLaneValues(refs, output.type));
    if (!program.results.back())
      return failure();
  }
  SmallVector<LaneStore, 0> stores = assignStores(cells);
  for (LaneStore &store : stores) {
    store.value = createLaneValues(store.contents, store.type);
    if (!store.value)
      return failure();
  }
  // A lane may store to a cell that another has loaded.
  if (!stores.empty())
    createSubgroupBarrier(builder, graph.analysis.context.getTarget());
  for (const LaneStore &store : stores) {
    std::array<uint64_t, 2> lanesByActivity = {};
    for (auto [lane, index] : llvm::enumerate(store.indices))
      lanesByActivity[index.has_value()] |= uint64_t(1) << lane;
    Value index = createIndex(store.buffer, store.type, store.indices);
    OpBuilder::InsertionGuard guard(builder);
    if (lanesByActivity[0]) {
      Value isActive =
          exchanges.createLanePredicate(lanesByActivity[1], lanesByActivity[0]);
      builder.setInsertionPointToStart(
          scf::IfOp::create(builder, isActive).thenBlock());
    }
    createCellAccess(builder, simulator, store.buffer, store.type, index,
                     store.value);
  }
  return success();
}

/// Returns the issue slots of `op`. Address arithmetic mostly folds.
static unsigned getIssueCost(Operation *op) {
  constexpr unsigned expandedOpCost = 8;
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>() ||
      isa<LLVM::GEPOp, memref::GetGlobalOp, arith::IndexCastUIOp,
          arith::BitcastOp>(op))
    return 0;
  bool isExpanded =
      isa<arith::DivFOp, arith::RemFOp, LLVM::FDivOp, LLVM::FRemOp, LLVM::ExpOp,
          LLVM::LogOp, LLVM::PowOp, LLVM::SqrtOp, CallOpInterface>(op) ||
      op->getName().getDialectNamespace() == "math";
  return isExpanded ? expandedOpCost : 1;
}

std::optional<SubgroupProgram>
emitSubgroupProgram(BlockSimulator &simulator, unsigned laneCount,
                    ArrayRef<SubgroupOutput> outputs, const CellContents &cells,
                    Location loc) {
  // All contents are live at once, and the kernel's other threads get as many
  // registers as the first subgroup.
  constexpr unsigned maxBytesInLane = 64;
  ValueGraph &graph = simulator.graph;
  std::vector<ThreadSet> demand(graph.getNodeCount());
  unsigned storedByteCount = 0;
  for (auto [address, contents] : cells) {
    storedByteCount += std::max(4u, simulator.getCell(address).byteCount);
    if (graph[contents.node].kind != GraphNode::Memory)
      demand[contents.node].set(contents.index);
  }
  if (storedByteCount > maxBytesInLane * laneCount)
    return std::nullopt;
  for (const SubgroupOutput &output : outputs)
    demand[output.node] |= output.threads;
  graph.propagateDemand(demand, [&](NodeId node) {
    return graph[node].kind != GraphNode::Merge &&
           (graph[node].table ||
            isOwnValue(graph[node], demand[node], laneCount));
  });

  // ptxas interleaves independent shuffles, and gives each a register. Without
  // a declared block size, it does not even leave enough for the largest block.
  unsigned maxShuffledWords = graph.analysis.context.getBlockSize() ? 96 : 48;
  std::optional<SubgroupProgram> best;
  using enum ThreadLayout;
  for (ThreadLayout layout : {Cyclic, Blocked, Compact}) {
    SubgroupProgram program;
    IntegerBuilder builder(loc, OpBuilder(loc.getContext()));
    builder.setInsertionPointToEnd(program.code.get());
    SubgroupEmitter emitter(simulator, laneCount, layout, demand, builder,
                            program);
    if (failed(emitter.emit(outputs, cells)))
      continue;
    unsigned shuffledWordCount = 0;
    program.code->walk([&](Operation *op) {
      program.cost += getIssueCost(op);
      if (isa<gpu::ShuffleOp>(op))
        shuffledWordCount += llvm::divideCeil(
            graph.analysis.layout.getTypeSize(op->getResult(0).getType()), 4);
    });
    if (shuffledWordCount <= maxShuffledWords &&
        (!best || program.cost < best->cost))
      best = std::move(program);
  }
  return best;
}

} // namespace mlir::gpusafe::workgroup
