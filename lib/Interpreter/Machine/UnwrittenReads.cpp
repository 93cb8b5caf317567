//===- UnwrittenReads.cpp - Reads of unwritten workgroup memory -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// UnwrittenReads.h describes when a report is deferred.

#include "UnwrittenReads.h"
#include "MemoryState.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static Report *reportUnwrittenReadAt(Machine &machine, Operation *op,
                                     ThreadIndex thread, MemoryRange range) {
  return machine.reportFaultAt(ReportKind::UnwrittenRead, op, thread, [&] {
    return llvm::formatv(
        "'{0}' reads unwritten workgroup memory, at byte {1} of {2}",
        getDisplayName(op), range.index, range.object->name);
  });
}

void interpreter::reportUnwrittenRead(Machine &machine, ThreadIndex thread,
                                      MemoryRange range) {
  reportUnwrittenReadAt(machine, machine.program.instructions[machine.pc].op,
                        thread, range);
}

Taint interpreter::deferUnwrittenRead(Machine &machine, ThreadIndex thread,
                                      MemoryRange range, uint64_t size) {
  Operation *op = machine.program.instructions[machine.pc].op;
  if (op->getName().getDialectNamespace() != "llvm") {
    reportUnwrittenRead(machine, thread, range);
    return 0;
  }
  uint32_t firstId = machine.memory.state->getOrder(MemorySpace::Workgroup)
                         .getBlock()
                         .firstConcurrentId;
  bool hasWrittenByte = false;
  range.object->shadow->history.forEachLastWrite(
      range.index, size,
      [&](MemoryAccess &write) { hasWrittenByte |= write.block >= firstId; });
  if (hasWrittenByte)
    return 0;
  auto &reads = machine.memory.device.state->deferredReads;
  auto *entry = reads.insert({{op, range.getBytes()}, range}).first;
  return unwrittenBit | Taint(entry - reads.begin());
}

void interpreter::clearPaddingTaints(Machine &machine, ThreadRange threads,
                                     ArrayRef<Reg> results) {
  if (machine.memory.device.state->deferredReads.empty())
    return;
  for (ThreadIndex thread : threads) {
    auto isUnwritten = [&](Reg reg) {
      return isUnwrittenTaint(machine[reg][thread].taint);
    };
    if (llvm::all_of(results, isUnwritten))
      continue;
    for (Reg reg : results)
      if (reg.type.kind == ScalarType::Integer && isUnwritten(reg))
        machine[reg][thread].taint = 0;
  }
}

void interpreter::reportUnwrittenUse(Machine &machine, ThreadIndex thread,
                                     Taint taint, const char *useDescription) {
  auto &reads = machine.memory.device.state->deferredReads;
  assert(taint - unwrittenBit < reads.size() &&
         "a taint must not outlive its launch");
  const auto &[key, range] = reads.begin()[taint - unwrittenBit];
  if (Report *report = reportUnwrittenReadAt(machine, key.first, thread, range))
    report->notes.emplace_back(
        machine.program.instructions[machine.pc].op->getLoc(),
        llvm::formatv("the value reaches {0} in '{1}'", useDescription,
                      machine.getCurrentOpName())
            .str());
}
