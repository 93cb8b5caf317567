//===- MbarrierState.cpp - The mbarriers of a block -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The state of an mbarrier is kept outside its 8 bytes. The race detector sees
// its initialization as a store to those bytes, and every other access to them
// is a fault while the mbarrier is valid. The invalidation is no store, because
// `cuda::pipeline` orders it after only one lane of each subgroup.

#include "MbarrierState.h"
#include "GpuSafe/Support/Debug.h"
#include "OperandChecks.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static constexpr unsigned mbarrierBytes = 8;

std::string Mbarrier::getName() const {
  return llvm::formatv("the mbarrier at byte {0} of {1}", range.index,
                       range.object->name);
}

std::string Mbarrier::describePhase() const {
  SmallVector<std::string, 2> problems;
  if (pendingCount)
    problems.push_back(llvm::formatv("lacks {0} of {1} arrivals", pendingCount,
                                     expectedCount));
  if (pendingBytes > 0)
    problems.push_back(llvm::formatv("lacks {0} bytes", pendingBytes));
  if (pendingBytes < 0)
    problems.push_back(llvm::formatv(
        "has received {0} bytes more than it expects", -pendingBytes));
  if (problems.empty())
    problems.emplace_back("expects no arrivals");
  return llvm::formatv("phase {0} of {1}, which {2}", phase, getName(),
                       llvm::join(problems, " and "));
}

void Mbarrier::advanceIfComplete() {
  isUsed = true;
  if (pendingCount || pendingBytes)
    return;
  GPUSAFE_DEBUG("mbarrier") << getName() << " completes phase " << phase;
  ++phase;
  pendingCount = expectedCount;
  completed = released;
  isCompletionObserved = false;
}

bool Mbarrier::deliverSignals() {
  if (signals.empty())
    return false;
  for (uint64_t current = phase; phase == current && !signals.empty();) {
    QueuedSignal &signal = signals.front();
    if (!pendingCount && pendingBytes > 0 &&
        uint64_t(pendingBytes) < signal.bytes) {
      // A copy arrives in pieces, so a phase that expects too few bytes
      // completes before the copy does.
      signal.bytes -= pendingBytes;
      pendingBytes = 0;
    } else {
      pendingBytes -= signal.bytes;
      pendingCount -= signal.isArrival && pendingCount;
      released.merge(signal.completion);
      signals.pop_front();
    }
    advanceIfComplete();
  }
  return true;
}

Mbarrier *MbarrierTable::find(Machine &machine, const TaggedValue &address) {
  if (address.taint ||
      machine.memory.getSpace(address) != MemorySpace::Workgroup)
    return nullptr;
  MemoryObject &object =
      machine.memory.getObject(machine.memory.getObjectIndex(address));
  auto &mbarriers =
      object.owner->machine.getBlockState<MbarrierTable>().mbarriers;
  // Every block has its objects at the same local addresses.
  uint64_t local =
      machine.memory.mapToRank(0, {address.bits}, machine.clusterRank).bits;
  auto entry = mbarriers.find({&object, local - object.base});
  return entry == mbarriers.end() ? nullptr : &entry->second;
}

/// Checks that `address` can hold an mbarrier, and returns its bytes.
static MemoryRange resolveMbarrierBytes(Machine &machine, ThreadIndex thread,
                                        const TaggedValue &address,
                                        bool mayBeRemote) {
  if (!checkAddressSpace(machine, thread, address, MemorySpace::Workgroup))
    return {};
  MemoryRange range = machine.memory.resolve(thread, address, 0, mbarrierBytes,
                                             AccessKind::Write, mbarrierBytes);
  if (!range || mayBeRemote || range.object->owner == &machine.memory)
    return range;
  reportInvalidUse(machine, thread,
                   "requires an mbarrier of its own block, but gets one of "
                   "the block of rank " +
                       Twine(machine.memory.getRank(address)));
  return {};
}

Mbarrier *MbarrierTable::resolve(Machine &machine, ThreadIndex thread,
                                 const TaggedValue &address, bool mayBeRemote) {
  MemoryRange range =
      resolveMbarrierBytes(machine, thread, address, mayBeRemote);
  if (!range)
    return nullptr;
  Mbarrier *mbarrier = find(machine, address);
  if (!mbarrier)
    reportInvalidUse(machine, thread,
                     "uses byte " + Twine(range.index) + " of " +
                         range.object->name +
                         ", which holds no initialized mbarrier");
  return mbarrier;
}

/// Reports that the current op misuses the valid `mbarrier`. `action` is a
/// verb.
static void reportMissingInvalidation(Machine &machine, ThreadIndex thread,
                                      const Mbarrier &mbarrier,
                                      StringRef action) {
  Report *report =
      machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
        return llvm::formatv(
            "'{0}' {1} {2}, which no mbarrier.inval has invalidated",
            machine.getCurrentOpName(), action, mbarrier.getName());
      });
  if (report)
    report->notes.emplace_back(mbarrier.initialization->getLoc(),
                               "the mbarrier is initialized here");
}

void MbarrierTable::initialize(Machine &machine, ThreadIndex thread,
                               const TaggedValue &address, uint64_t count) {
  MemoryRange range =
      resolveMbarrierBytes(machine, thread, address, /*mayBeRemote=*/false);
  if (!range)
    return;
  if (count < 1 || count > maxMbarrierCount)
    reportInvalidUse(machine, thread,
                     "has the arrival count " + Twine(count) +
                         "; expected 1 to " + Twine(maxMbarrierCount));
  Mbarrier &mbarrier = machine.getBlockState<MbarrierTable>()
                           .mbarriers[{range.object, range.index}];
  // Many kernels let all threads initialize the same mbarrier, which is
  // harmless until one of them uses it.
  if (mbarrier.isUsed)
    reportMissingInvalidation(machine, thread, mbarrier, "reinitializes");
  Memory::watch(range, mbarrierBytes, nullptr);
  machine.memory.store(thread, address, 0, mbarrierBytes, {count});

  mbarrier = {};
  mbarrier.range = range;
  mbarrier.initialization = machine.program.instructions[machine.pc].op;
  mbarrier.expectedCount = count;
  mbarrier.pendingCount = count;
  Memory::watch(
      range, mbarrierBytes,
      [&mbarrier](Machine &accessor, ThreadIndex thread, AccessKind kind) {
        if (!mbarrier.isAccessExpected)
          reportMissingInvalidation(accessor, thread, mbarrier,
                                    kind == AccessKind::Read ? "reads"
                                                             : "overwrites");
      });
}

void MbarrierTable::invalidate(Machine &machine, ThreadIndex thread,
                               const TaggedValue &address) {
  Mbarrier *mbarrier = resolve(machine, thread, address, /*mayBeRemote=*/false);
  if (!mbarrier)
    return;
  for (const Mbarrier::QueuedSignal &signal : mbarrier->signals) {
    if (!signal.bytes)
      continue;
    Report *report = machine.reportFault(ReportKind::AsyncHazard, thread, [&] {
      return llvm::formatv("'{0}' invalidates {1}, which an incomplete copy "
                           "will signal",
                           machine.getCurrentOpName(), mbarrier->getName());
    });
    if (report)
      report->notes.emplace_back(signal.op->getLoc(), "the copy is here");
  }
  MemoryRange range = mbarrier->range;
  Memory::watch(range, mbarrierBytes, nullptr);
  machine.getBlockState<MbarrierTable>().mbarriers.erase(
      {range.object, range.index});
}

void MbarrierTable::finishBlock(Machine &machine) {
  for (Machine *block : machine.cluster)
    for (auto &[key, mbarrier] :
         block->getBlockState<MbarrierTable>().mbarriers)
      for (const Mbarrier::QueuedSignal &signal : mbarrier.signals)
        if (signal.readsWorkgroupMemory && signal.issuer == &machine)
          reportExitDuringCopy(machine, signal.thread, signal.op,
                               "a cluster barrier must follow the wait for "
                               "its mbarrier");
}
