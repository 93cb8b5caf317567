//===- LaterAccesses.cpp - The accesses that follow a section -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LaterAccesses.h"

namespace mlir::gpusafe::workgroup {

bool LaterAccesses::mayAccessBuffer(const MemoryAccess &access,
                                    unsigned buffer) {
  KernelAnalysis &analysis = guards.analysis;
  if (!analysis.mayAccessWorkgroupMemory(access))
    return false;
  std::optional<unsigned> accessed = analysis.findBufferOf(access);
  return !accessed || *accessed == buffer ||
         analysis.getBuffer(*accessed).mayOverlap(analysis.getBuffer(buffer));
}

void LaterAccesses::forEachAccessedCell(const MemoryAccess &access,
                                        CellCallback callback) {
  KernelAnalysis &analysis = guards.analysis;
  if (!analysis.mayAccessWorkgroupMemory(access))
    return;
  std::optional<unsigned> buffer = analysis.findBufferOf(access);
  std::optional<ThreadOffsets> addresses;
  if (buffer && isExchangeableType(getAccessedValue(access.op).getType()))
    addresses = guards.getAccessAddress(access.op);

  for (unsigned other : simulator.getUsedBuffers()) {
    if ((addresses && other == buffer) || !mayAccessBuffer(access, other))
      continue;
    for (auto [index, cell] : llvm::enumerate(cells))
      if (BufferAddress::decode(cell.first).buffer == other)
        callback(index, std::nullopt, /*coversCell=*/false);
  }
  if (!addresses)
    return;

  auto getEnd = [&](const std::pair<uint64_t, ValueRef> &cell) {
    return cell.first + simulator.getCell(cell.first).byteCount;
  };
  uint64_t byteCount =
      analysis.layout.getTypeSize(getAccessedValue(access.op).getType());
  ThreadSet threads = guards.getExecutingThreads(access.op);
  for (unsigned thread : llvm::seq(guards.getThreadCount())) {
    if (!threads[thread])
      continue;
    uint64_t begin = addresses->getValue(thread, 64), end = begin + byteCount;
    for (const auto *cell = llvm::partition_point(
             cells, [&](const auto &other) { return getEnd(other) <= begin; });
         cell != cells.end() && cell->first < end; ++cell)
      callback(cell - cells.begin(), thread,
               begin <= cell->first && getEnd(*cell) <= end);
  }
}

BitVector LaterAccesses::findLiveCells() {
  KernelAnalysis &analysis = guards.analysis;
  BitVector liveCells(cells.size());
  // The cells that have reached each op with the section's contents.
  DenseMap<Operation *, BitVector> reachingCells;
  SmallVector<std::pair<Operation *, BitVector>, 0> worklist;
  worklist.emplace_back(firstOp, BitVector(cells.size(), true));
  while (!worklist.empty()) {
    auto [op, pending] = worklist.pop_back_val();
    pending.reset(liveCells);
    pending.reset(reachingCells[op]);
    if (pending.none())
      continue;
    reachingCells[op] |= pending;
    for (const MemoryAccess &access : analysis.getAccesses(op)) {
      forEachAccessedCell(
          access, [&](unsigned cell, std::optional<unsigned>, bool coversCell) {
            if (access.reads && pending[cell])
              liveCells.set(cell);
            if (access.writes && coversCell &&
                analysis.isReachedByAll(op->getBlock()))
              pending.reset(cell);
          });
    }
    forEachNextOp(
        op, [&](Operation *next) { worklist.emplace_back(next, pending); });
  }
  return liveCells;
}

bool LaterAccesses::needsBarrier(
    const DenseMap<uint64_t, unsigned> &storingThreads) {
  llvm::SetVector<Operation *> ops;
  ops.insert(firstOp);
  bool hasConflict = false;
  for (size_t i = 0; i < ops.size() && !hasConflict; ++i) {
    if (isFullBarrier(ops[i]))
      continue;
    for (const MemoryAccess &access : guards.analysis.getAccesses(ops[i])) {
      hasConflict |=
          access.writes &&
          llvm::any_of(simulator.getUsedBuffers(), [&](unsigned buffer) {
            return mayAccessBuffer(access, buffer);
          });
      forEachAccessedCell(access, [&](unsigned cell,
                                      std::optional<unsigned> thread, bool) {
        auto entry = storingThreads.find(cells[cell].first);
        hasConflict |= entry != storingThreads.end() && entry->second != thread;
      });
    }
    forEachNextOp(ops[i], [&](Operation *next) { ops.insert(next); });
  }
  return hasConflict;
}

} // namespace mlir::gpusafe::workgroup
