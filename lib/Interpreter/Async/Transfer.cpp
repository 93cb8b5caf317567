//===- Transfer.cpp - Moves the data of a bulk operation ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Transfer.h"
#include "../Machine/AsyncAgents.h"
#include "CopyGroups.h"
#include "Mbarrier.h"
#include "OperandChecks.h"
#include "Swizzle.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

void TransferEndpoint::addPiece(Piece piece) {
  if (!piece.size)
    return;
  if (!pieces.empty()) {
    Piece &last = pieces.back();
    if (last.memoryOffset + last.size == piece.memoryOffset &&
        last.bufferOffset + last.size == piece.bufferOffset) {
      last.size += piece.size;
      return;
    }
  }
  pieces.push_back(piece);
}

std::optional<TransferReduction> TransferReduction::find(StringRef operation,
                                                         StringRef typeName) {
  auto type = llvm::StringSwitch<std::optional<ScalarType>>(typeName)
                  .Cases({"b32", "u32", "s32"}, i32)
                  .Cases({"b64", "u64", "s64"}, i64)
                  .Case("f16", ScalarType::getFloat(APFloat::IEEEhalf()))
                  .Case("bf16", ScalarType::getFloat(APFloat::BFloat()))
                  .Case("f32", f32)
                  .Case("f64", f64)
                  .Default(std::nullopt);
  if (!type)
    return std::nullopt;
  bool isSigned = typeName.starts_with("s");
  StringRef name = type->kind == ScalarType::Float
                       ? llvm::StringSwitch<StringRef>(operation)
                             .Case("add", "fadd")
                             .Case("min", type->bits == 16 ? "minnum" : "")
                             .Case("max", type->bits == 16 ? "maxnum" : "")
                             .Default("")
                       : llvm::StringSwitch<StringRef>(operation)
                             .Cases({"add", "and", "or", "xor"}, operation)
                             .Case("min", isSigned ? "smin" : "umin")
                             .Case("max", isSigned ? "smax" : "umax")
                             .Case("inc", typeName == "u32" ? "uinc.wrap" : "")
                             .Case("dec", typeName == "u32" ? "udec.wrap" : "")
                             .Default("");
  if (name.empty())
    return std::nullopt;
  return TransferReduction{findPrimitive(name), *type};
}

bool interpreter::checkTransferAlignment(Machine &machine, ThreadIndex thread,
                                         const TaggedValue &address,
                                         uint64_t alignment, StringRef role) {
  if (address.taint || address.bits % alignment == 0)
    return true;
  machine.reportFault(ReportKind::Misaligned, thread, [&] {
    return llvm::formatv("the {0} of '{1}' must be aligned to {2} bytes, but "
                         "its address is {3} modulo {2}",
                         role, machine.getCurrentOpName(), alignment,
                         address.bits % alignment);
  });
  return false;
}

/// Receives contiguous bytes of memory, and their offset in the buffer.
using TransferVisitor =
    function_ref<void(MutableArrayRef<uint8_t>, uint64_t bufferOffset)>;

/// Records the accesses of `agent` to the pieces of `endpoint`, and calls
/// `visit` for their bytes. Stops at the first address fault.
static void accessEndpoint(Machine &machine, ThreadIndex thread,
                           const TransferEndpoint &endpoint, AsyncAgent agent,
                           AccessKind kind, TransferVisitor visit) {
  if (endpoint.pieces.empty() ||
      !checkAddressSpace(machine, thread, endpoint.base, endpoint.space))
    return;
  auto record = [&](uint64_t offset, uint64_t size) -> uint8_t * {
    MemoryRange range =
        machine.memory.resolve(thread, endpoint.base, offset, size, kind);
    if (!range)
      return nullptr;
    machine.memory.recordAsyncAccess(agent, thread, range, size, kind);
    return range.getBytes();
  };
  uint64_t base = endpoint.base.bits, span = endpoint.swizzleBytes;
  for (auto [offset, bufferOffset, size] : endpoint.pieces) {
    // A swizzle permutes whole spans in place, so they need only one record.
    uint8_t *whole = nullptr;
    if (!span || ((base + offset) | size) % span == 0) {
      whole = record(offset, size);
      if (!whole)
        return;
    }
    uint64_t step = span ? endpoint.atomBytes : size;
    for (uint64_t done = 0; done < size;) {
      uint64_t address = base + offset + done;
      uint64_t count =
          std::min(size - done, step - (span ? address % step : 0));
      uint64_t swizzled = applySwizzle(address, span, step) - base;
      uint8_t *bytes =
          whole ? whole + (swizzled - offset) : record(swizzled, count);
      if (!bytes)
        return;
      visit({bytes, count}, bufferOffset + done);
      done += count;
    }
  }
}

static void reduceElements(const TransferReduction &reduction,
                           MutableArrayRef<uint8_t> elements,
                           const uint8_t *operands) {
  unsigned size = reduction.type.getBytes();
  for (size_t offset = 0; offset + size <= elements.size(); offset += size) {
    TaggedValue element, operand;
    std::memcpy(&element.bits, &elements[offset], size);
    std::memcpy(&operand.bits, operands + offset, size);
    TaggedValue result = reduction.primitive->evaluate(
        {{}, reduction.type, reduction.type}, 0, element, operand);
    std::memcpy(&elements[offset], &result.bits, size);
  }
}

namespace {
/// The agents of the transfers that a block issues. Transfers that signal the
/// same mbarriers complete in order, as do the bulk groups of one thread.
class TransferAgents : public BlockState {
public:
  /// Returns the agent for the reads or the writes of `transfer`, which signals
  /// the address `mbarrier`, if there is one, in the blocks of `multicastMask`.
  static AsyncAgent getAgent(Machine &machine, const Transfer &transfer,
                             AccessKind kind, std::optional<uint64_t> mbarrier,
                             uint64_t multicastMask = 0) {
    auto [entry, isNew] =
        machine.getBlockState<TransferAgents>().agents.try_emplace(
            {kind, transfer.proxy, mbarrier, multicastMask});
    if (isNew)
      entry->second = machine.memory.createAgent(transfer.proxy);
    return entry->second;
  }

private:
  std::map<std::tuple<AccessKind, Proxy, std::optional<uint64_t>, uint64_t>,
           AsyncAgent>
      agents;
};
} // namespace

/// Writes the buffer of `transfer` to its destination.
static void writeDestination(Machine &machine, ThreadIndex thread,
                             const Transfer &transfer, AsyncAgent agent) {
  accessEndpoint(machine, thread, transfer.destination, agent,
                 transfer.reduction ? AccessKind::Update : AccessKind::Write,
                 [&](MutableArrayRef<uint8_t> bytes, uint64_t offset) {
                   const uint8_t *values = &transfer.buffer[offset];
                   if (transfer.reduction)
                     reduceElements(*transfer.reduction, bytes, values);
                   else
                     std::memcpy(bytes.data(), values, bytes.size());
                 });
}

void Transfer::issue(Machine &machine, ThreadIndex thread,
                     const TransferCompletion &completion) {
  assert(size <= maxWorkgroupBytes && "the caller must check the size");
  Memory &memory = machine.memory;
  ++machine.numStateChanges;
  buffer.resize(size);
  std::optional<uint64_t> mbarrierAddress;
  if (completion.mbarrier)
    mbarrierAddress = machine[*completion.mbarrier][thread].bits;
  uint64_t multicastMask = 0;
  if (completion.multicastMask)
    multicastMask =
        readAsyncOperand(machine, thread, *completion.multicastMask);
  AsyncAgent reader = TransferAgents::getAgent(machine, *this, AccessKind::Read,
                                               mbarrierAddress, multicastMask);
  accessEndpoint(machine, thread, source, reader, AccessKind::Read,
                 [&](MutableArrayRef<uint8_t> bytes, uint64_t offset) {
                   llvm::copy(bytes, &buffer[offset]);
                 });
  if (convert)
    convert(buffer);
  // An mbarrier receives the signals of all threads in order, whereas each
  // thread has its own bulk groups.
  ThreadRange issuers =
      completion.mbarrier ? ThreadRange() : ThreadRange(thread);
  Clock reads = releaseAgent(machine, reader, issuers);
  auto write = [&](std::optional<uint64_t> mbarrier) {
    AsyncAgent writer =
        TransferAgents::getAgent(machine, *this, AccessKind::Write, mbarrier);
    writeDestination(machine, thread, *this, writer);
    Clock accesses = releaseAgent(machine, writer, issuers);
    accesses.merge(reads);
    return accesses;
  };
  if (!completion.mbarrier)
    return addToBulkGroup(machine, thread, write(std::nullopt), reads);

  // The signal is sent after a fault too, or a deadlock would follow it.
  auto writeAndSignal = [&](const TaggedValue &mbarrier) {
    deferSignal(
        machine, thread, mbarrier,
        {.completion = write(mbarrier.bits),
         .bytes = size,
         .readsWorkgroupMemory = source.space == MemorySpace::Workgroup});
  };
  TaggedValue mbarrier = machine[*completion.mbarrier][thread];
  if (!completion.multicastMask) {
    if (memory.getSpace(mbarrier) == MemorySpace::Workgroup &&
        memory.getSpace(destination.base) == MemorySpace::Workgroup &&
        memory.getRank(mbarrier) != memory.getRank(destination.base))
      reportInvalidUse(machine, thread,
                       "has its destination in the block of rank " +
                           Twine(memory.getRank(destination.base)) +
                           ", but its mbarrier in the block of rank " +
                           Twine(memory.getRank(mbarrier)));
    return writeAndSignal(mbarrier);
  }
  TaggedValue base = destination.base;
  for (uint64_t mask = multicastMask; mask; mask &= mask - 1) {
    unsigned rank = llvm::countr_zero(mask);
    destination.base = memory.mapToRank(thread, base, rank);
    writeAndSignal(memory.mapToRank(thread, mbarrier, rank));
  }
}
