//===- SimulateMemory.cpp - The cells of a simulated block ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two accesses must cover the same bytes or none in common, so that each load
// reads whole stored values. Accesses under a condition on data are later
// executed without it, so their cells must be known to be within the buffer.

#include "BlockSimulator.h"

namespace mlir::gpusafe::workgroup {

constexpr unsigned maxCellBytes = 16;
/// No GPU has this much workgroup memory.
constexpr uint64_t maxBufferBytes = 1 << 20;

/// Returns whether a value of `stored` can be loaded as one of `loaded`.
static bool isReinterpretable(Type stored, Type loaded) {
  return stored == loaded ||
         (stored.isIntOrFloat() && loaded.isIntOrFloat() &&
          stored.getIntOrFloatBitWidth() == loaded.getIntOrFloatBitWidth());
}

/// Makes sure that the cell at `address` exists, and can hold `type`.
LogicalResult BlockSimulator::addCell(Type type, uint64_t address,
                                      unsigned byteCount) {
  if (auto entry = cells.find(address); entry != cells.end())
    return success(isReinterpretable(entry->second.type, type));
  // Cells are aligned to their sizes, so of two that overlap one contains the
  // other.
  for (unsigned size = 2 * byteCount; size <= maxCellBytes; size *= 2) {
    auto entry = cells.find(llvm::alignDown(address, size));
    if (entry != cells.end() &&
        entry->first + entry->second.byteCount > address)
      return failure();
  }
  for (unsigned offset : llvm::seq(1u, byteCount))
    if (cells.contains(address + offset))
      return failure();
  auto [buffer, offset] = BufferAddress::decode(address);
  ValueRef contents;
  if (!options.isMemoryUndefined)
    contents = {graph.getMemoryNode(buffer), unsigned(offset)};
  cells[address] = {type, byteCount, contents};
  ++counts.cellCount;
  BufferUsage &usage = usages.at(buffer);
  usage.cellsBegin = std::min(usage.cellsBegin, offset);
  usage.cellsEnd = std::max(usage.cellsEnd, offset + byteCount);
  return success();
}

/// Returns the type and the number of the cells that `op` accesses in a thread.
std::pair<Type, unsigned> BlockSimulator::getParts(Operation *op) const {
  Type type = getAccessedValue(op).getType();
  uint64_t bitCount = graph.analysis.layout.getTypeSizeInBits(type);
  if (!options.splitsWideAccesses || !isa<LLVM::LoadOp, LLVM::StoreOp>(op) ||
      (bitCount != 64 && bitCount != 128) ||
      (isa<VectorType>(type) &&
       !llvm::isPowerOf2_64(cast<VectorType>(type).getNumElements())))
    return {type, 1};
  return {IntegerType::get(op->getContext(), 32), bitCount / 32};
}

/// Returns the address of `part` of the access `op` in each of `threads`. If
/// `isSpeculative`, it removes those from `threads` that would be out of
/// bounds.
FailureOr<SmallVector<uint64_t, 0>>
BlockSimulator::findCells(Operation *op, Type type, unsigned part,
                          ThreadSet &threads, bool isSpeculative) {
  KernelAnalysis &analysis = graph.analysis;
  std::optional<ThreadOffsets> table = graph.getAccessAddress(op);
  if (!table)
    return recordFailure(
        op, "the address is not a function of the thread ID alone");
  uint64_t byteCount = analysis.layout.getTypeSize(type);
  if (!llvm::isPowerOf2_64(byteCount) || byteCount > maxCellBytes)
    return recordFailure(op, "the access has " + Twine(byteCount) + " bytes");
  auto alignment = op->getAttrOfType<IntegerAttr>("alignment");
  ThreadSet speculatingThreads;
  for (const BranchSide &side : sides)
    speculatingThreads |= side.speculatingThreads;

  SmallVector<uint64_t, 0> addresses(graph.getThreadCount());
  for (unsigned thread : llvm::seq(graph.getThreadCount())) {
    if (!threads[thread])
      continue;
    addresses[thread] = table->getValue(thread, 64) + part * byteCount;
    auto [index, offset] = BufferAddress::decode(addresses[thread]);
    bool isInBounds =
        offset < maxBufferBytes && index < analysis.getBufferCount() &&
        offset + byteCount <=
            analysis.getBuffer(index).byteCount.value_or(maxBufferBytes);
    if (!isInBounds && isSpeculative) {
      threads.reset(thread);
      continue;
    }
    if (!isInBounds) {
      isOutOfBounds = true;
      return recordFailure(op,
                           "thread " + Twine(thread) + " may be out of bounds");
    }

    const Buffer &buffer = analysis.getBuffer(index);
    if (!usages.contains(index)) {
      for (unsigned other : llvm::make_first_range(usages))
        if (buffer.mayOverlap(analysis.getBuffer(other)))
          return recordFailure(op, "two buffers may overlap");
      usages[index].validByteCount = buffer.byteCount.value_or(0);
    }
    BufferUsage &usage = usages[index];
    if (alignment && uint64_t(alignment.getInt()) < byteCount)
      usage.alignment = std::min<unsigned>(usage.alignment, alignment.getInt());
    if (offset + byteCount > usage.validByteCount && !isSpeculative) {
      if (speculatingThreads[thread])
        return recordFailure(op, "a conditional access may be out of bounds");
      usage.validByteCount = offset + byteCount;
    }
    if (offset % byteCount ||
        failed(addCell(type, addresses[thread], byteCount))) {
      hasPartialOverlap = true;
      return recordFailure(
          op, "the access is misaligned, or overlaps one of another type");
    }
  }
  return addresses;
}

/// Returns the contents of the cell of each of `threads`. With a `side`, the
/// result is only right where that side is not taken.
NodeId BlockSimulator::readCells(Type type, ArrayRef<uint64_t> addresses,
                                 const ThreadSet &threads,
                                 const BranchSide *side) {
  std::vector<ValueRef> sources(addresses.size());
  for (auto [thread, source] : llvm::enumerate(sources)) {
    if (!threads[thread])
      continue;
    source = cells.at(addresses[thread]).contents;
    // The other side of the same branch may have stored to the cell.
    const GraphNode &node = graph[source.node];
    if (side && node.kind == GraphNode::Select && source.index == thread &&
        node.operands[0] == side->condition)
      source = graph.resolve(node.operands[side->expected ? 2 : 1], thread);
  }
  return graph.createMerge(type, std::move(sources));
}

/// Returns the value that is at the address of the load or store `op`.
FailureOr<NodeId> BlockSimulator::readValue(Operation *op, ThreadSet threads,
                                            bool isSpeculative) {
  auto [type, partCount] = getParts(op);
  SmallVector<NodeId> parts;
  for (unsigned part : llvm::seq(partCount)) {
    auto addresses = findCells(op, type, part, threads, isSpeculative);
    if (failed(addresses))
      return failure();
    parts.push_back(readCells(type, *addresses, threads));
    if (!options.staysInSubgroup)
      continue;
    unsigned subgroupSize = graph.analysis.context.getSubgroupSize();
    for (auto [thread, ref] : llvm::enumerate(graph[parts.back()].sources))
      if (ref.index / subgroupSize != thread / subgroupSize &&
          !graph.isUniform(ref.node))
        return recordFailure(op, "the value comes from another subgroup");
  }
  return partCount == 1
             ? parts[0]
             : graph.createConcat(getAccessedValue(op).getType(), parts);
}

LogicalResult BlockSimulator::writeCells(Operation *op, Type type,
                                         unsigned part, NodeId value) {
  auto addresses =
      findCells(op, type, part, activeThreads, /*isSpeculative=*/false);
  if (failed(addresses))
    return failure();
  bool isConditional = false;
  for (const BranchSide &side : llvm::reverse(sides)) {
    ThreadSet threads = side.speculatingThreads & activeThreads;
    if (threads.none())
      continue;
    isConditional = true;
    NodeId old = readCells(type, *addresses, threads, &side);
    NodeId select = side.expected
                        ? graph.createSelect(side.condition, value, old)
                        : graph.createSelect(side.condition, old, value);
    value = graph.createMerge(threads, select, value);
  }
  DenseSet<uint64_t> storedAddresses;
  for (auto [thread, address] : llvm::enumerate(*addresses)) {
    if (!activeThreads[thread])
      continue;
    if (isConditional && !storedAddresses.insert(address).second)
      return recordFailure(op, "several threads may store to one element");
    ValueRef contents = graph.resolve(value, thread);
    cells[address].contents = contents;
    stores.emplace_back(address, contents);
  }
  counts.storeCount = stores.size();
  return success();
}

LogicalResult BlockSimulator::executeAccess(Operation *op) {
  if (op->getNumResults()) {
    FailureOr<NodeId> value =
        readValue(op, activeThreads, /*isSpeculative=*/false);
    if (succeeded(value))
      bind(op->getResults(), *value);
    return value;
  }
  auto [type, partCount] = getParts(op);
  NodeId value = graph.getNode(getAccessedValue(op));
  for (unsigned part : llvm::seq(partCount))
    if (failed(
            writeCells(op, type, part,
                       partCount == 1 ? value : graph.createWord(value, part))))
      return failure();
  return success();
}

FailureOr<NodeId> BlockSimulator::speculateLoad(Operation *load,
                                                const ThreadSet &threads) {
  return readValue(load, threads, /*isSpeculative=*/true);
}

FailureOr<NodeId> BlockSimulator::recordEarlierStore(Operation *store) {
  return readValue(store, activeThreads, /*isSpeculative=*/false);
}

void BlockSimulator::invalidateMemory() {
  cells.clear();
  options.isMemoryUndefined = false;
}

} // namespace mlir::gpusafe::workgroup
