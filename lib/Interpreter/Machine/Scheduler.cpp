//===- Scheduler.cpp - Schedules thread groups ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Scheduler.h describes the algorithm.

#include "Scheduler.h"
#include "GpuSafe/Support/Debug.h"
#include "ThreadLoops.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The length of a time slice. A thread group is preempted after it, because it
/// may be spin-waiting for another group.
static constexpr uint64_t stepsPerTimeSlice = 1 << 15;
/// The number of steps between calls of `Scheduler::shouldStop`.
static constexpr uint64_t stepsPerStopCheck = 256;

ThreadList interpreter::subtractThreads(ThreadRange threads,
                                        ThreadRange excluded) {
  ThreadList remaining;
  std::set_difference(threads.begin(), threads.end(), excluded.begin(),
                      excluded.end(), std::back_inserter(remaining));
  return remaining;
}

bool interpreter::isImportedAssembly(const Program &program, Operation *op) {
  // The function of an inline assembly is outside the kernel's module.
  while (op->getParentOp())
    op = op->getParentOp();
  return !op->isAncestor(program.kernel);
}

Scheduler::Scheduler(Machine &machine, function_ref<bool()> shouldStop)
    : machine(machine), program(machine.program),
      tracksSplits(machine.launch.recordTrace || machine.launch.observer),
      isDebugging(isDebugChannelEnabled("schedule")), shouldStop(shouldStop),
      barriers(machine) {
  machine.scheduler = this;
}

void Scheduler::printEvent(StringRef event, ThreadRange threads,
                           uint32_t pc) const {
  GPUSAFE_DEBUG("schedule")
      << "block " << toString(machine.blockId) << ", pc " << pc << ": " << event
      << " {" << formatThreadList(threads) << "}";
}

void Scheduler::printDivergence(uint32_t pc, ArrayRef<ThreadList> parts) const {
  std::string groups;
  for (const ThreadList &part : parts)
    if (!part.empty())
      groups += " {" + formatThreadList(part) + "}";
  GPUSAFE_DEBUG("schedule") << "block " << toString(machine.blockId) << ", pc "
                            << pc << ": diverge" << groups;
}

void Scheduler::startBlock() {
  machine.isTrapped = false;
  machine.hasExited = false;
  machine.pathHash = 0;
  machine.pollHash = 0;
  waiting.clear();
  sleeping.clear();
  yielded.clear();
  exitedThreads.clear();
  barriers.reset();
  separatedSubgroups.reset();
  recentPolls.clear();
  spinningThreads.reset();
  numBlockSteps = 0;
  freeEntries.clear();
  for (ReconvergenceEntry &entry : entryPool) {
    entry.arrived.clear();
    freeEntries.push_back(&entry);
  }
  ready = {{llvm::to_vector<64>(llvm::seq<ThreadIndex>(machine.blockSize)),
            program.labels[program.functions.front().entry]}};
}

Scheduler::RoundResult Scheduler::runRound(bool recordsInstructions) {
  uint64_t &steps = machine.execution.numSteps;
  const uint64_t firstStep = steps, numChanges = machine.numStateChanges;
  uint64_t remainingSteps = machine.launch.stepLimit -
                            std::min(machine.launch.stepLimit, numBlockSteps);
  // A block may execute exactly `stepLimit` steps.
  uint64_t endStep =
      steps + std::min(remainingSteps, stepsPerTimeSlice - 1) + 1;
  llvm::scope_exit countSteps([&] { numBlockSteps += steps - firstStep; });

  bool wasSpinning = isSpinning();
  ++numRounds;
  if (!recordsInstructions) {
    executedInstructions.reset();
    roundHashes.clear();
  } else {
    if (!executedInstructions)
      executedInstructions.emplace();
    roundHashes.push_back(0);
  }
  for (ThreadGroup &group : llvm::reverse(yielded))
    insertGroup(ready, std::move(group));
  yielded.clear();

  unsigned numGroupsRun = 0;
  while (!machine.isTrapped && (!ready.empty() || resumeBlockedThreads())) {
    if (steps - firstStep > remainingSteps && !ready.empty()) {
      reportStepLimit();
      return RoundResult::Stopped;
    }
    if (ready.empty())
      continue;
    if (steps >= endStep) {
      preempt(numGroupsRun == 1 || machine.numStateChanges == numChanges);
      return RoundResult::Preempted;
    }
    ThreadGroup group = std::move(ready.back());
    ready.pop_back();
    ++numGroupsRun;
    if (isDebugging)
      printEvent("run", group.threads, group.pc);
    if (wasSpinning)
      for (ThreadIndex thread : group.threads)
        spinningThreads.set(thread);
    bool isRunnable = true;
    while (isRunnable && steps < endStep) {
      isRunnable =
          runGroup(group, std::min(endStep, steps + stepsPerStopCheck));
      if (shouldStop())
        return RoundResult::Stopped;
    }
    if (isRunnable)
      ready.push_back(std::move(group));
  }
  if (!machine.isTrapped && exitedThreads.size() < machine.blockSize)
    return RoundResult::Stalled;
  assert((machine.isTrapped || freeEntries.size() == entryPool.size()) &&
         "each reconvergence entry must complete before the block ends");
  return RoundResult::Finished;
}

void Scheduler::reportStepLimit() {
  // The last instruction belongs to the next group, unless that has just been
  // resumed.
  const ThreadGroup &group = ready.back();
  if (group.threads.front() != lastLeader)
    machine.pc = group.pc;
  for (ThreadIndex thread : group.threads)
    machine.reportFault(ReportKind::StepLimit, thread, [&] {
      return llvm::formatv("the block exceeds the step limit of {0} at "
                           "'{1}'; a loop may not terminate",
                           machine.launch.stepLimit,
                           machine.getCurrentOpName());
    });
}

/// Moves the next group to the end of the queue. If it `mayBeSpinning` on a
/// plain load, also resumes the subgroups that wait for it to reconverge.
void Scheduler::preempt(bool mayBeSpinning) {
  if (isDebugging)
    printEvent("preempt", ready.back().threads, ready.back().pc);
  std::rotate(ready.begin(), ready.end() - 1, ready.end());
  if (!wakeSleepingThreads() && !resumeWaiting() && mayBeSpinning)
    releaseWholeSubgroups();
}

void Scheduler::recordInstruction(const ThreadGroup &group) {
  if (ProfileCounters *counters = machine.getProfileCounters())
    counters->instructions += getSubgroupSet(group.threads).count();
  if (!executedInstructions)
    return;
  executedInstructions->insert(group.pc);
  roundHashes.back() += llvm::hash_combine(group.pc) * group.threads.size();
}

bool Scheduler::runGroup(ThreadGroup &group, uint64_t endStep) {
  currentGroup = &group;
  lastLeader = group.threads.front();
  uint64_t &steps = machine.execution.numSteps;
  const bool isRecording = machine.launch.recordProfile || executedInstructions;
  for (bool isRunnable = true; isRunnable && !machine.isTrapped;) {
    machine.pc = group.pc;
    const Instruction &instruction = program.instructions[machine.pc];
    if (LLVM_UNLIKELY(isRecording))
      recordInstruction(group);
    switch (instruction.kind) {
    case Instruction::Compute:
      instruction.action(machine, group.threads);
      ++group.pc;
      ++steps;
      if (LLVM_UNLIKELY(machine.pollHash) && isRepeatedPoll(group)) {
        yield(group);
        return false;
      }
      continue;
    case Instruction::Jump:
      isRunnable = executeJump(group, program.labels[instruction.operand]);
      break;
    case Instruction::Branch:
      isRunnable = executeBranch(group, program.branches[instruction.operand]);
      break;
    case Instruction::Collective:
      isRunnable = arriveAtCollective(group);
      break;
    case Instruction::Wait:
      isRunnable = executeWait(group);
      break;
    case Instruction::Call:
      executeCall(group, program.calls[instruction.operand]);
      break;
    case Instruction::Return:
      isRunnable = executeReturn(group);
      break;
    case Instruction::Exit:
      exitThreads(group);
      isRunnable = false;
      break;
    }
    ++steps;
    if (steps >= endStep)
      return isRunnable;
  }
  return false;
}

void Scheduler::exitThreads(ThreadGroup &group) {
  while (group.stackTop)
    popEntry(group);
  mergeThreads(exitedThreads, group.threads);
  ++machine.numStateChanges;
  barriers.update();
}

Scheduler::SubgroupSet Scheduler::getSubgroupSet(ThreadRange threads) const {
  SubgroupSet subgroups;
  unsigned shift = llvm::countr_zero(machine.subgroupSize);
  for (ThreadIndex thread : threads)
    subgroups[thread >> shift] = true;
  return subgroups;
}

void Scheduler::insertGroup(std::vector<ThreadGroup> &groups,
                            ThreadGroup &&group) {
  for (ThreadGroup &other : groups) {
    if (other.pc != group.pc || other.stackTop != group.stackTop)
      continue;
    SubgroupSet shared =
        getSubgroupSet(group.threads) & getSubgroupSet(other.threads);
    if ((shared & ~separatedSubgroups).none())
      return mergeThreads(other.threads, group.threads);
  }
  groups.push_back(std::move(group));
}

void Scheduler::pushEntry(ThreadGroup &group, uint32_t pc) {
  if (freeEntries.empty())
    freeEntries.push_back(&entryPool.emplace_back());
  ReconvergenceEntry *entry = freeEntries.back();
  freeEntries.pop_back();
  entry->pc = pc;
  entry->parent = group.stackTop;
  entry->numPending = group.threads.size();
  entry->callDepth = group.stackTop ? group.stackTop->callDepth : 0;
  entry->firstRound = numRounds;
  entry->splits.clear();
  entry->callSite.reset();
  entry->savedRegisters.clear();
  group.stackTop = entry;
}

void Scheduler::resumeIfComplete(ReconvergenceEntry *entry) {
  if (entry->numPending)
    return;
  if (!entry->arrived.empty()) {
    if (isDebugging)
      printEvent("reconverge", entry->arrived, entry->pc);
    ready.push_back({std::move(entry->arrived), entry->pc, entry->parent});
  }
  entry->arrived.clear();
  freeEntries.push_back(entry);
}

void Scheduler::popEntry(ThreadGroup &group) {
  ReconvergenceEntry *entry = group.stackTop;
  assert(entry->numPending >= group.threads.size() &&
         "each thread must pop an entry only once");
  group.stackTop = entry->parent;
  entry->numPending -= group.threads.size();
  resumeIfComplete(entry);
}

bool Scheduler::executeJump(ThreadGroup &group, uint32_t target) {
  while (group.stackTop && group.stackTop->pc < target)
    popEntry(group);
  group.pc = target;
  machine.pathHash = (machine.pathHash + target + 1) * 0x9e3779b97f4a7c15;
  machine.pathHash ^= machine.pathHash >> 32;
  if (!group.stackTop || group.stackTop->pc != target)
    return true;
  mergeThreads(group.stackTop->arrived, group.threads);
  popEntry(group);
  return false;
}

bool Scheduler::executeBranch(ThreadGroup &group, const Branch &branch) {
  const TaggedValue *conditions = machine[branch.condition];
  auto getTargetIndex = [&](ThreadIndex thread) -> unsigned {
    for (auto [value, target] : branch.cases)
      if (conditions[thread].bits == value)
        return target;
    return 0;
  };
  uint64_t first = conditions[group.threads.front()].bits, divergentBits = 0;
  forEachThread(group.threads, [&](size_t thread) {
    divergentBits |=
        (conditions[thread].bits ^ first) | conditions[thread].taint;
  });
  unsigned firstTargetIndex = getTargetIndex(group.threads.front());
  SmallVector<ThreadList, 2> parts(divergentBits ? branch.targets.size() : 0);
  if (divergentBits) {
    for (ThreadIndex thread : group.threads) {
      machine.checkUse(thread, conditions[thread], "a branch");
      parts[getTargetIndex(thread)].push_back(thread);
    }
  }
  if (!divergentBits || parts[firstTargetIndex].size() == group.threads.size())
    return executeJump(group, program.labels[branch.targets[firstTargetIndex]]);

  if (isDebugging)
    printDivergence(group.pc, parts);
  pushReconvergenceEntries(group, branch.reconvergenceIndex, parts);
  for (size_t i = parts.size(); i--;) {
    ThreadGroup part = {std::move(parts[i]), group.pc, group.stackTop};
    if (part.threads.empty())
      continue;
    if (executeJump(part, program.labels[branch.targets[i]]))
      ready.push_back(std::move(part));
  }
  return false;
}

void Scheduler::pushReconvergenceEntries(ThreadGroup &group,
                                         int reconvergenceIndex,
                                         ArrayRef<ThreadList> parts) {
  SmallVector<uint32_t, 8> addresses;
  for (int i = reconvergenceIndex; i >= 0;
       i = program.reconvergencePoints[i].parentIndex) {
    addresses.push_back(program.labels[program.reconvergencePoints[i].label]);
    for (ReconvergencePoint::EarlyJoin earlyJoin :
         program.reconvergencePoints[i].earlyJoins)
      if (earlyJoin.hasMarker || machine.launch.meetEarly)
        addresses.push_back(program.labels[earlyJoin.label]);
  }
  // An enclosing branch has already pushed the entries at and after the top of
  // the stack.
  llvm::sort(addresses, std::greater<>());
  for (uint32_t address : addresses)
    if (!group.stackTop || address < group.stackTop->pc)
      pushEntry(group, address);
  if (!tracksSplits)
    return;

  SubgroupSet seen, divided;
  for (const ThreadList &part : parts) {
    SubgroupSet subgroups = getSubgroupSet(part);
    divided |= seen & subgroups;
    seen |= subgroups;
  }
  ReconvergenceEntry *entry = group.stackTop;
  for (int i = reconvergenceIndex; i >= 0;
       i = program.reconvergencePoints[i].parentIndex) {
    const ReconvergencePoint *point = &program.reconvergencePoints[i];
    if (point->unspecifiedRanges.empty())
      continue;
    while (entry->parent && entry->pc < program.labels[point->label])
      entry = entry->parent;
    auto *existing = llvm::find_if(
        entry->splits, [&](auto &split) { return split.first == point; });
    if (existing == entry->splits.end())
      entry->splits.emplace_back(point, divided);
    else
      existing->second |= divided;
  }
}

void Scheduler::forEachUnspecifiedSplit(
    const ThreadGroup &group,
    function_ref<void(const SubgroupSet &)> visit) const {
  uint32_t pc = group.pc;
  for (const ReconvergenceEntry *entry = group.stackTop; entry;
       entry = entry->parent) {
    for (const auto &[point, divided] : entry->splits)
      for (auto [begin, end] : point->unspecifiedRanges)
        if (program.labels[begin] <= pc && pc < program.labels[end])
          visit(divided);
    pc = entry->callSite.value_or(pc);
  }
}

bool Scheduler::isSpecified() const {
  bool isUnspecified = false;
  forEachUnspecifiedSplit(*currentGroup,
                          [&](const SubgroupSet &) { isUnspecified = true; });
  return !isUnspecified;
}
