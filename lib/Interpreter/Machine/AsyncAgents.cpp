//===- AsyncAgents.cpp - The order of asynchronous accesses ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// AsyncAgents.h describes the model.

#include "AsyncAgents.h"
#include "MemoryState.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// The time advances at the first access after a release, so threads that
/// release one after another get equal times, which a clock stores as one run.
struct AgentTime {
  /// The time of the last access, and that of the last release.
  uint32_t current = 0, released = 0;
};

struct AgentTimeTable : BlockState {
  llvm::SmallDenseMap<uint32_t, AgentTime, 8> timesById;
};
} // namespace

static AgentTime &getAgentTime(Machine &machine, AsyncAgent agent) {
  return machine.getBlockState<AgentTimeTable>().timesById[agent.id];
}

AsyncAgent Memory::createAgent(Proxy proxy) {
  AsyncAgent agent = {device.state->nextId, proxy};
  ++device.state->nextId;
  return agent;
}

/// Reports a write by this block to `size` bytes at `range` that precedes
/// `thread`, but that no proxy fence has made visible to the async proxy.
static void checkProxyFence(Memory &memory, ThreadIndex thread,
                            MemoryRange range, uint64_t size) {
  Machine &machine = memory.machine;
  const HappensBefore &order = memory.state->getOrder(range.object->space);
  auto checkWrite = [&](const MemoryAccess &write) {
    if (write.block != order.getBlock().id ||
        write.isIncludedIn(order.proxyClock) || !order.precedes(write, thread))
      return;
    Report *report = machine.reportFault(ReportKind::AsyncHazard, thread, [&] {
      return llvm::formatv("'{0}' reads {1} through the async proxy, but no "
                           "proxy fence follows a write by thread {2}",
                           machine.getCurrentOpName(), range.object->name,
                           write.thread);
    });
    if (report)
      report->notes.emplace_back(
          machine.program.instructions[write.pc].op->getLoc(),
          "the write is here, and needs a later 'fence.proxy.async'");
  };
  range.object->shadow->history.forEachLastWrite(range.index, size, checkWrite);
}

void Memory::recordAsyncAccess(AsyncAgent agent, ThreadIndex thread,
                               MemoryRange range, uint64_t size,
                               AccessKind kind) {
  if (!range || !isRaceChecked(machine, *range.object))
    return;
  if (agent.proxy == Proxy::Async && kind == AccessKind::Read)
    checkProxyFence(*this, thread, range, size);
  AgentTime &time = getAgentTime(machine, agent);
  time.current = time.released;
  MemoryAccess access = {agent.id, time.current, machine.pc, thread,
                         MemoryAccess::Async};
  if (kind != AccessKind::Read)
    access.flags |= MemoryAccess::Write;
  if (kind == AccessKind::Update)
    access.scope = MemoryScope::Device;
  checkAccess(*this, access, range, size, kind, /*isSilent=*/false);
}

Clock interpreter::releaseAgent(Machine &machine, AsyncAgent agent,
                                ThreadRange issuers) {
  AgentTime &time = getAgentTime(machine, agent);
  time.released = time.current + 1;
  ClockTree clock = createClock(agent.id, issuers, time.released,
                                issuers.empty() ? time.released : 0);
  return {{clock, clock}};
}

void interpreter::checkOverlappingWrite(Machine &machine, AsyncAgent agent,
                                        ThreadIndex thread, MemoryRange range,
                                        ArrayRef<uint8_t> bytes) {
  uint32_t releaseTime = getAgentTime(machine, agent).released;
  auto findUnreleasedWrite = [&](uint64_t offset, uint64_t size) {
    std::optional<MemoryAccess> found;
    range.object->shadow->history.forEachLastWrite(
        range.index + offset, size, [&](const MemoryAccess &write) {
          if (write.block == agent.id && write.time == releaseTime)
            found = write;
        });
    return found;
  };
  // A query for one byte splits the granules, so the whole range comes first.
  if (!findUnreleasedWrite(0, bytes.size()))
    return;
  for (auto [offset, byte] : llvm::enumerate(bytes)) {
    if (byte == range.getBytes()[offset])
      continue;
    if (std::optional<MemoryAccess> write = findUnreleasedWrite(offset, 1))
      return reportRace(machine.memory,
                        {.thread = thread, .flags = MemoryAccess::Write},
                        {range.object, range.index + offset}, *write);
  }
}
