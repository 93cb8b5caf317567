//===- LostUpdates.cpp - Checks volatile read-modify-writes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A volatile load and a volatile store are each atomic, but their sequence is
// not, so two threads that execute `*counter += 1` may lose an increment. The
// load cannot just count as a plain read: a ticket lock is released with such
// an increment after its fence, which would race with the next holder's.

#include "LostUpdates.h"
#include "MemoryState.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static void reportLostUpdate(Machine &machine, ThreadIndex thread,
                             MemoryRange range, const MemoryAccess &conflict,
                             bool isSameBlock) {
  Report *report = machine.reportFault(ReportKind::Race, thread, [&] {
    return llvm::formatv(
        "'{0}' starts a non-atomic update of byte {1} of {2}, which races "
        "with a write by thread {3}{4}",
        machine.getCurrentOpName(), range.index, range.object->name,
        conflict.thread, isSameBlock ? "" : " of another block");
  });
  if (report)
    report->notes.emplace_back(
        machine.program.instructions[conflict.pc].op->getLoc(),
        "the conflicting access is here, and 'volatile' does not make a "
        "read-modify-write atomic");
}

void interpreter::checkLostUpdates(Machine &machine, ThreadRange threads,
                                   const TaggedValue *addresses,
                                   uint64_t offset, unsigned size) {
  Memory &memory = machine.memory;
  const HappensBefore &order = memory.state->getOrder(MemorySpace::Global);
  uint32_t blockId = order.getBlock().id;
  llvm::SmallDenseMap<const uint8_t *, ThreadIndex> updaters;
  for (ThreadIndex thread : threads) {
    if (memory.getSpace(addresses[thread]) != MemorySpace::Global)
      continue;
    MemoryRange range = memory.resolve(thread, addresses[thread], offset, size,
                                       AccessKind::Read);
    if (!range || !isRaceChecked(machine, *range.object))
      continue;
    auto [entry, isFirst] = updaters.try_emplace(range.getBytes(), thread);
    if (!isFirst) {
      reportLostUpdate(machine, thread, range,
                       {blockId, order.getTime(), machine.pc, entry->second},
                       /*isSameBlock=*/true);
      continue;
    }
    // The load itself reports a plain write. An atomic read-modify-write may be
    // a failed attempt to take the lock that this update releases.
    auto checkWrite = [&](const MemoryAccess &write) {
      if (order.precedes(write, thread) || write.scope == MemoryScope::Thread ||
          write.has(MemoryAccess::Observed) ||
          write.has(MemoryAccess::Update) || write.has(MemoryAccess::Async))
        return;
      reportLostUpdate(machine, thread, range, write, write.block == blockId);
    };
    range.object->shadow->history.forEachLastWrite(range.index, size,
                                                   checkWrite);
  }
}
