//===- Waiting.cpp - Thread groups that wait for events -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A thread group sleeps at a blocking wait, and yields after a failed poll. The
// threads that would cause the event may be waiting for that group at a
// reconvergence point, which hardware does not require of them:
//
//   if (warp == 0) wait(flag);
//   if (warp == 1) signal(flag);   // warp 1 waits above, to reconverge
//
// The scheduler therefore releases threads from reconvergence points: whole
// subgroups first, and single lanes only if that does not suffice. A release
// is useless, and must not count as progress, if the branch reconverges in each
// iteration of the spin loop. The age of its entry identifies that case:
//
//   do { if (thread == 0) v = load(flag); } while (!barrier_or(v));

#include "GpuSafe/Models/Target.h"
#include "Scheduler.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The number of polls that a block remembers.
static constexpr unsigned maxRecentPolls = 4096;

const WaitCondition *Scheduler::getWaitCondition(uint32_t pc) const {
  const Instruction &instruction = program.instructions[pc];
  return instruction.kind == Instruction::Wait
             ? &program.waitConditions[instruction.operand]
             : nullptr;
}

bool Scheduler::executeWait(ThreadGroup &group) {
  const WaitCondition &condition = *getWaitCondition(group.pc);
  if (!condition.pollResult)
    return sleepWhileBlocked(group);
  TaggedValue *results = machine[*condition.pollResult];
  bool hasFailed = false;
  for (ThreadIndex thread : group.threads) {
    results[thread] = {condition.isSatisfied(machine, thread)};
    hasFailed |= !results[thread].bits;
  }
  ++group.pc;
  if (hasFailed)
    yield(group);
  return !hasFailed;
}

/// Returns whether `group` has already read the values that its last
/// instruction polled, at the same addresses.
bool Scheduler::isRepeatedPoll(const ThreadGroup &group) {
  uint64_t hash =
      llvm::hash_combine(machine.pollHash, group.pc, group.threads.front());
  machine.pollHash = 0;
  if (recentPolls.size() >= maxRecentPolls)
    recentPolls.clear();
  // `DenseSet` reserves the highest keys.
  return !recentPolls.insert(hash >> 1).second;
}

void Scheduler::yield(ThreadGroup &group) {
  if (isDebugging)
    printEvent("yield", group.threads, group.pc - 1);
  insertGroup(yielded, std::move(group));
}

bool Scheduler::pollsMemory() const {
  return llvm::any_of(yielded, [&](const ThreadGroup &group) {
    return !getWaitCondition(group.pc - 1);
  });
}

/// Returns the threads of `group` that cannot pass its named barrier or wait.
/// The lanes of a subgroup pass together.
ThreadList Scheduler::findSleepingThreads(const ThreadGroup &group) {
  machine.pc = group.pc;
  const WaitCondition *condition = getWaitCondition(group.pc);
  auto isBlocked = [&](ThreadIndex thread) {
    return condition ? !condition->isSatisfied(machine, thread)
                     : barriers.isBlocked(thread);
  };
  ThreadList threads;
  for (const ActiveSubgroup &subgroup : machine.getSubgroups(group.threads)) {
    if (separatedSubgroups[subgroup.firstThread / machine.subgroupSize])
      llvm::copy_if(subgroup.threads, std::back_inserter(threads), isBlocked);
    else if (llvm::any_of(subgroup.threads, isBlocked))
      llvm::append_range(threads, subgroup.threads);
  }
  return threads;
}

/// Moves the blocked threads of `group` to `sleeping`, and advances the others
/// past their instruction. Returns whether there are others.
bool Scheduler::sleepWhileBlocked(ThreadGroup &group) {
  ThreadList blockedThreads = findSleepingThreads(group);
  if (!blockedThreads.empty()) {
    group.threads = subtractThreads(group.threads, blockedThreads);
    insertGroup(sleeping,
                {std::move(blockedThreads), group.pc, group.stackTop});
  }
  if (group.threads.empty())
    return false;
  if (getWaitCondition(group.pc))
    ++group.pc;
  else
    executeCollective(&group, group.threads);
  return true;
}

bool Scheduler::wakeSleepingThreads() {
  bool hasWoken = false;
  for (ThreadGroup &group : std::exchange(sleeping, {})) {
    if (!sleepWhileBlocked(group))
      continue;
    if (isDebugging)
      printEvent("wake", group.threads, group.pc - 1);
    insertGroup(ready, std::move(group));
    hasWoken = true;
  }
  return hasWoken;
}

bool Scheduler::completeAwaitedOperation() {
  auto completeFor = [&](const ThreadGroup &group, uint32_t pc) {
    const WaitCondition *condition = getWaitCondition(pc);
    if (!condition || !condition->makeProgress)
      return false;
    machine.pc = pc;
    return llvm::any_of(group.threads, [&](ThreadIndex thread) {
      return !condition->isSatisfied(machine, thread) &&
             condition->makeProgress(machine, thread);
    });
  };
  for (const ThreadGroup &group : sleeping)
    if (completeFor(group, group.pc))
      return true;
  return llvm::any_of(yielded, [&](const ThreadGroup &group) {
    return completeFor(group, group.pc - 1);
  });
}

bool Scheduler::releaseWholeSubgroups(uint64_t minAge) {
  if (llvm::all_of(entryPool, [](const ReconvergenceEntry &entry) {
        return entry.arrived.empty();
      }))
    return false;
  DenseMap<ReconvergenceEntry *, SubgroupSet> busy;
  auto markBusy = [&](ThreadRange threads, ReconvergenceEntry *entry) {
    SubgroupSet subgroups = getSubgroupSet(threads);
    for (; entry && subgroups.any(); entry = entry->parent)
      busy[entry] |= subgroups;
  };
  for (const ThreadGroup &group :
       llvm::concat<ThreadGroup>(ready, waiting, sleeping, yielded))
    markBusy(group.threads, group.stackTop);
  for (ReconvergenceEntry &entry : entryPool)
    markBusy(entry.arrived, entry.parent);

  size_t numReadyBefore = ready.size();
  for (ReconvergenceEntry &entry : entryPool) {
    if (entry.arrived.empty() || numRounds - entry.firstRound < minAge)
      continue;
    SubgroupSet busySubgroups = busy.lookup(&entry);
    ThreadList blockedThreads, releasedThreads;
    for (ThreadIndex thread : entry.arrived)
      (busySubgroups[thread / machine.subgroupSize] ? blockedThreads
                                                    : releasedThreads)
          .push_back(thread);
    entry.arrived = std::move(blockedThreads);
    if (releasedThreads.empty())
      continue;
    if (isDebugging)
      printEvent("release", releasedThreads, entry.pc);
    ready.push_back({std::move(releasedThreads), entry.pc, entry.parent});
  }
  return ready.size() > numReadyBefore;
}

/// Returns whether one lane can run while the others of its subgroup spin, as
/// on NVIDIA's chips from sm_70. Code for no particular chip may rely on that,
/// unless its subgroup size exists only on AMD's.
static bool schedulesLanesIndependently(const Machine &machine) {
  StringRef chip = machine.program.chip;
  return chip.empty() ? machine.subgroupSize <= 32
                      : getNVIDIAComputeCapability(chip) >= 70;
}

/// Returns whether a collective would be complete if its missing participants
/// exited.
bool Scheduler::awaitsExit() const {
  return barriers.awaitsExit() ||
         llvm::any_of(waiting, [&](const ThreadGroup &group) {
           return getParticipantSpec(group).ignoresExitedThreads;
         });
}

bool Scheduler::releaseLanes(uint64_t minAge) {
  if (!schedulesLanesIndependently(machine) && !awaitsExit())
    return false;
  SubgroupSet before = separatedSubgroups;
  size_t numReadyBefore = ready.size();
  for (ReconvergenceEntry &entry : entryPool) {
    if (entry.arrived.empty() || numRounds - entry.firstRound < minAge)
      continue;
    if (isDebugging)
      printEvent("release", entry.arrived, entry.pc);
    separatedSubgroups |= getSubgroupSet(entry.arrived);
    ready.push_back({std::exchange(entry.arrived, {}), entry.pc, entry.parent});
  }
  // The lanes of a blocking wait may also wait for each other.
  for (const ThreadGroup &group : sleeping)
    if (getWaitCondition(group.pc))
      separatedSubgroups |= getSubgroupSet(group.threads);
  return ready.size() > numReadyBefore ||
         (separatedSubgroups != before && wakeSleepingThreads());
}

/// Makes progress when no thread group is ready. Returns false if that needs
/// another round, another block or an asynchronous operation, or is impossible.
bool Scheduler::resumeBlockedThreads() {
  if (wakeSleepingThreads() || resumeWaiting())
    return true;
  // A repeated read of memory is too weak a sign of spinning to split groups.
  bool awaitsEvent =
      !sleeping.empty() || llvm::any_of(yielded, [&](const ThreadGroup &group) {
        return getWaitCondition(group.pc - 1);
      });
  if ((awaitsEvent || (yielded.empty() && awaitsExit())) &&
      releaseWholeSubgroups())
    return true;
  if (isSpinning() || llvm::any_of(sleeping, [&](const ThreadGroup &group) {
        return getWaitCondition(group.pc);
      }))
    return false;

  // The threads wait only for each other, at collectives and named barriers.
  if ((awaitsExit() && releaseLanes()) || resumeOptionalCollective() ||
      barriers.forcePartialWarp())
    return true;
  if (resumeWaiting([&](const ParticipantSpec &participants) {
        return sleeping.empty() || participants.scope != Scope::Workgroup;
      }))
    return true;
  return barriers.forceIncompleteBarrier(/*areOthersWaiting=*/!waiting.empty());
}
