//===- BulkCopies.cpp - Bulk copies and asynchronous stores ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each operation checks its operands, and describes its bytes as a `Transfer`.

#include "BulkCopies.h"
#include "OperandChecks.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The granularity of the addresses and of the size of a bulk copy.
static constexpr uint64_t bulkChunkBytes = 16;

/// Returns the operand `size`, and reports it unless it is a multiple of
/// `granularity`.
static uint64_t readBulkSize(Machine &machine, ThreadIndex thread, Reg size,
                             uint64_t granularity = bulkChunkBytes) {
  uint64_t bytes = readAsyncOperand(machine, thread, size);
  if (bytes % granularity)
    reportInvalidUse(machine, thread,
                     "has the size " + Twine(bytes) +
                         ", which is not a multiple of " + Twine(granularity));
  return bytes;
}

/// Returns the operand `count` of `.ignore_oob`, or 0 if it is invalid.
static uint64_t readIgnoredBytes(Machine &machine, ThreadIndex thread,
                                 Reg count) {
  uint64_t bytes = readAsyncOperand(machine, thread, count);
  if (bytes < bulkChunkBytes)
    return bytes;
  reportInvalidUse(machine, thread,
                   "ignores " + Twine(bytes) + " bytes; expected 0 to 15");
  return 0;
}

static void issueBulkCopy(Machine &machine, ThreadIndex thread,
                          const BulkCopy &copy) {
  uint64_t size = readBulkSize(machine, thread, copy.size.as(i32));
  if (size > maxWorkgroupBytes)
    return machine.trap(thread, "'" + machine.getCurrentOpName() + "' copies " +
                                    Twine(size) +
                                    " bytes, more than any workgroup memory");
  Transfer transfer = {
      .source = {machine[copy.source][thread], copy.sourceSpace},
      .destination = {machine[copy.destination][thread],
                      copy.completion.mbarrier ? MemorySpace::Workgroup
                                               : MemorySpace::Global},
      .size = size,
      .reduction = copy.reduction};
  checkTransferAlignment(machine, thread, transfer.source.base, bulkChunkBytes,
                         "source");
  checkTransferAlignment(machine, thread, transfer.destination.base,
                         bulkChunkBytes, "destination");

  uint64_t leading = 0, trailing = 0;
  if (copy.ignoredBytes) {
    leading = readIgnoredBytes(machine, thread, copy.ignoredBytes->first);
    trailing = readIgnoredBytes(machine, thread, copy.ignoredBytes->second);
  }
  if (leading + trailing < size)
    transfer.source.addPiece({leading, leading, size - leading - trailing});
  if (copy.byteMask) {
    uint64_t mask = readAsyncOperand(machine, thread, *copy.byteMask);
    for (uint64_t offset = 0; offset < size; ++offset)
      if (mask >> offset % bulkChunkBytes & 1)
        transfer.destination.addPiece({offset, offset, 1});
    transfer.source.pieces = transfer.destination.pieces;
  } else {
    transfer.destination.addPiece({0, 0, size});
  }
  transfer.issue(machine, thread, copy.completion);
}

void interpreter::emitBulkCopy(Decoder &decoder, const BulkCopy &copy) {
  emitForEachThread(decoder, [=](Machine &machine, ThreadIndex thread) {
    issueBulkCopy(machine, thread, copy);
  });
}

void interpreter::emitBulkPrefetch(Decoder &decoder, Reg source, Reg size) {
  emitForEachThread(decoder, [=](Machine &machine, ThreadIndex thread) {
    readBulkSize(machine, thread, size.as(i32));
    checkTransferAlignment(machine, thread, machine[source][thread],
                           bulkChunkBytes, "source");
  });
}

void interpreter::emitAsyncStore(Decoder &decoder, Reg destination,
                                 ArrayRef<Reg> values, Reg mbarrier,
                                 std::optional<TransferReduction> reduction) {
  emitForEachThread(decoder, [=, values = Regs(values)](Machine &machine,
                                                        ThreadIndex thread) {
    Transfer transfer = {
        .destination = {machine[destination][thread], MemorySpace::Workgroup},
        .reduction = reduction,
        .proxy = Proxy::Generic};
    for (Reg value : values) {
      uint64_t bits = readAsyncOperand(machine, thread, value);
      for (unsigned i = 0; i < value.type.getBytes(); ++i)
        transfer.buffer.push_back(bits >> 8 * i);
    }
    transfer.size = transfer.buffer.size();
    transfer.destination.addPiece({0, 0, transfer.size});
    checkTransferAlignment(machine, thread, transfer.destination.base,
                           transfer.size, "destination");
    transfer.issue(machine, thread, {mbarrier});
  });
}

void interpreter::emitBulkZeroFill(Decoder &decoder, Reg destination,
                                   Reg size) {
  emitForEachThread(decoder, [=](Machine &machine, ThreadIndex thread) {
    const TaggedValue &address = machine[destination][thread];
    uint64_t bytes = readBulkSize(machine, thread, size, /*granularity=*/8);
    if (checkAddressSpace(machine, thread, address, MemorySpace::Workgroup))
      machine.memory.fill(thread, address, {}, bytes);
  });
}
