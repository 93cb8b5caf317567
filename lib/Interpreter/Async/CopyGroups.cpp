//===- CopyGroups.cpp - Copies that complete in commit groups -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "CopyGroups.h"
#include "../Machine/AsyncAgents.h"
#include "Mbarrier.h"
#include "OperandChecks.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

void CopyQueue::addCopy(const Clock &accesses, const Clock &reads) {
  issued.accesses.merge(accesses);
  issued.reads.merge(reads);
  ++issued.numCopies;
}

bool CopyQueue::wait(Machine &machine, ThreadRange threads, uint64_t maxPending,
                     bool isReadOnly) {
  if (groups.size() <= maxPending)
    return false;
  Prefix *last = groups.end() - maxPending - 1;
  machine.memory.acquire(threads, isReadOnly ? last->reads : last->accesses);
  numReadCopies = std::max(numReadCopies, last->numCopies);
  if (!isReadOnly)
    groups.erase(groups.begin(), last + 1);
  return true;
}

namespace {
/// The queues of each thread of a block.
class BlockCopyQueues : public BlockState {
public:
  /// Notes a `cp.async` of `threads`, and returns its agent.
  AsyncAgent beginThreadCopy(Machine &machine, ThreadRange threads);
  /// Returns a queue that includes all the copies that `thread` has issued.
  CopyQueue &getQueue(Machine &machine, ThreadIndex thread, CopyGroupKind kind);
  void finishBlock(Machine &machine) override;

  struct ThreadState {
    CopyQueue threadCopies, bulkCopies;
    /// Whether the thread has a `cp.async` that `threadCopies` lacks.
    bool hasNewCopies = false;
    Operation *lastBulkCopy = nullptr;
  };
  std::vector<ThreadState> threadStates;

private:
  /// The agent of every `cp.async` of the block.
  std::optional<AsyncAgent> agent;
};
} // namespace

static BlockCopyQueues &getCopyQueues(Machine &machine) {
  auto &queues = machine.getBlockState<BlockCopyQueues>();
  queues.threadStates.resize(machine.blockSize);
  return queues;
}

AsyncAgent BlockCopyQueues::beginThreadCopy(Machine &machine,
                                            ThreadRange threads) {
  if (!agent)
    agent = machine.memory.createAgent(Proxy::Generic);
  for (ThreadIndex thread : threads)
    threadStates[thread].hasNewCopies = true;
  return *agent;
}

CopyQueue &BlockCopyQueues::getQueue(Machine &machine, ThreadIndex thread,
                                     CopyGroupKind kind) {
  ThreadState &state = threadStates[thread];
  if (kind == CopyGroupKind::Bulk)
    return state.bulkCopies;
  if (state.hasNewCopies)
    state.threadCopies.addCopy(releaseAgent(machine, *agent, thread));
  state.hasNewCopies = false;
  return state.threadCopies;
}

void BlockCopyQueues::finishBlock(Machine &machine) {
  for (auto [thread, state] : llvm::enumerate(threadStates))
    if (state.bulkCopies.hasUnfinishedReads())
      reportExitDuringCopy(machine, thread, state.lastBulkCopy,
                           "the issuing thread must commit it and wait with "
                           "cp.async.bulk.wait_group");
}

void interpreter::issueThreadCopy(Machine &machine, ThreadIndex thread,
                                  AsyncAgent agent,
                                  const TaggedValue &destination,
                                  const TaggedValue &source, uint64_t size,
                                  uint64_t sourceSize, uint32_t alignment) {
  assert(sourceSize <= size && "the caller must check the source size");
  Memory &memory = machine.memory;
  // The source address is arbitrary if nothing is read.
  MemoryRange from;
  if (sourceSize &&
      checkAddressSpace(machine, thread, source, MemorySpace::Global))
    from = memory.resolve(thread, source, 0, sourceSize, AccessKind::Read,
                          alignment);
  if (from)
    memory.recordAsyncAccess(agent, thread, from, sourceSize, AccessKind::Read);
  if (!checkAddressSpace(machine, thread, destination, MemorySpace::Workgroup))
    return;
  MemoryRange to = memory.resolve(thread, destination, 0, size,
                                  AccessKind::Write, alignment);
  if (!to)
    return;
  SmallVector<uint8_t, 16> bytes(size);
  if (from)
    std::copy_n(from.getBytes(), sourceSize, bytes.begin());
  checkOverlappingWrite(machine, agent, thread, to, bytes);
  memory.recordAsyncAccess(agent, thread, to, size, AccessKind::Write);
  llvm::copy(bytes, to.getBytes());
}

void interpreter::emitThreadCopy(Decoder &decoder, const ThreadCopy &copy) {
  if (!llvm::is_contained({4U, 8U, 16U}, copy.size)) {
    decoder.reportUnsupported("an asynchronous copy of " + Twine(copy.size) +
                              " bytes; the size must be 4, 8 or 16");
    return;
  }
  ++decoder.numEffects;
  Reg sourceSize =
      copy.sourceSize.value_or(decoder.getConstant(i32, copy.size)).as(i32);
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    AsyncAgent agent = getCopyQueues(machine).beginThreadCopy(machine, threads);
    ThreadList readers;
    for (ThreadIndex thread : threads) {
      uint64_t numBytes = readAsyncOperand(machine, thread, sourceSize);
      if (numBytes > copy.size)
        reportInvalidUse(machine, thread,
                         "has the source size " + Twine(numBytes) +
                             ", which exceeds its copy size " +
                             Twine(copy.size));
      if (numBytes)
        readers.push_back(thread);
      issueThreadCopy(machine, thread, agent, machine[copy.destination][thread],
                      machine[copy.source][thread], copy.size,
                      std::min(numBytes, copy.size), copy.size);
    }
    machine.memory.profileAccess(readers, machine[copy.source], copy.size,
                                 AccessKind::Read);
    machine.memory.profileAccess(threads, machine[copy.destination], copy.size,
                                 AccessKind::Write);
    ++machine.numStateChanges;
  });
}

using CopyQueueAction =
    std::function<void(Machine &, ThreadIndex, CopyQueue &)>;

/// Emits an instruction that calls `action` with the queue of each thread.
static void emitQueueAction(Decoder &decoder, CopyGroupKind kind,
                            CopyQueueAction action) {
  ++decoder.numEffects;
  decoder.emit([kind, action = std::move(action)](Machine &machine,
                                                  ThreadRange threads) {
    BlockCopyQueues &queues = getCopyQueues(machine);
    for (ThreadIndex thread : threads)
      action(machine, thread, queues.getQueue(machine, thread, kind));
  });
}

void interpreter::emitCommitGroup(Decoder &decoder, CopyGroupKind kind) {
  emitQueueAction(decoder, kind, [](Machine &, ThreadIndex, CopyQueue &queue) {
    queue.commit();
  });
}

void interpreter::emitWaitGroup(Decoder &decoder, CopyGroupKind kind,
                                Reg maxPending, bool isReadOnly) {
  emitQueueAction(decoder, kind,
                  [=](Machine &machine, ThreadIndex thread, CopyQueue &queue) {
                    queue.wait(machine, thread,
                               machine[maxPending][thread].bits, isReadOnly);
                  });
}

void interpreter::emitWaitAll(Decoder &decoder) {
  emitCommitGroup(decoder, CopyGroupKind::Thread);
  emitWaitGroup(decoder, CopyGroupKind::Thread, decoder.getConstant(i32, 0));
}

void interpreter::emitCopyArrival(Decoder &decoder, Reg mbarrier,
                                  bool incrementsPendingCount) {
  emitQueueAction(decoder, CopyGroupKind::Thread,
                  [=](Machine &machine, ThreadIndex thread, CopyQueue &queue) {
                    deferSignal(
                        machine, thread, machine[mbarrier][thread],
                        {.completion = queue.getAllAccesses(),
                         .isArrival = true,
                         .incrementsPendingCount = incrementsPendingCount});
                  });
}

void interpreter::addToBulkGroup(Machine &machine, ThreadIndex thread,
                                 const Clock &accesses, const Clock &reads) {
  BlockCopyQueues::ThreadState &state =
      getCopyQueues(machine).threadStates[thread];
  state.bulkCopies.addCopy(accesses, reads);
  state.lastBulkCopy = machine.program.instructions[machine.pc].op;
}
