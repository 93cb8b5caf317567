//===- CollectiveScheduling.cpp - Waiting at collectives ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A thread group that reaches a collective without all the required
// participants waits, because the others may still arrive along another path. A
// partial collective is reported only when no thread group can run.

#include "Scheduler.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

const ParticipantSpec &
Scheduler::getParticipantSpec(const ThreadGroup &group) const {
  return program.participantSpecs[program.instructions[group.pc].operand];
}

/// Returns whether a collective is valid with any set of `participants`.
static bool isOptional(const ParticipantSpec &participants) {
  return participants.mayBePartial ||
         participants.participation == Participation::Active;
}

/// Returns the mask of the lanes that must participate together with `thread`.
static uint64_t getRequiredLanes(Machine &machine,
                                 const ParticipantSpec &participants,
                                 ThreadIndex thread) {
  if (participants.participation == Participation::All)
    return ~uint64_t(0);
  uint64_t members = machine[participants.members][thread].bits;
  if (participants.participation == Participation::Mask)
    return members;
  return machine.getLane(thread) < members
             ? llvm::maskTrailingOnes<uint64_t>(std::min<uint64_t>(members, 64))
             : 0;
}

/// Returns those of `threads` that require a participant that is not in
/// `present`. A lane past the end of the block is never required.
ThreadList Scheduler::findWaitingThreads(const ParticipantSpec &participants,
                                         ThreadRange threads,
                                         ThreadRange present) {
  ThreadList incomplete;
  if (participants.participation == Participation::Active ||
      present.size() == machine.blockSize)
    return incomplete;
  ThreadList presentOrExited;
  if (participants.ignoresExitedThreads && !exitedThreads.empty()) {
    presentOrExited = exitedThreads;
    mergeThreads(presentOrExited, present);
    present = presentOrExited;
  }
  auto countPresentThreads = [&](unsigned first, unsigned count) -> unsigned {
    return llvm::lower_bound(present, first + count) -
           llvm::lower_bound(present, first);
  };
  if (participants.scope != Scope::Subgroup) {
    unsigned span = machine.getScopeSize(participants.scope);
    std::optional<unsigned> instance;
    unsigned numPresent = 0;
    for (ThreadIndex thread : threads) {
      unsigned first = thread / span * span;
      if (instance != first)
        numPresent = countPresentThreads(first, span);
      instance = first;
      uint64_t required = participants.participation == Participation::Count
                              ? machine[participants.members][thread].bits
                              : std::min(span, machine.blockSize - first);
      if (numPresent < required)
        incomplete.push_back(thread);
    }
    return incomplete;
  }

  SmallVector<uint64_t, 32> absent(
      llvm::divideCeil(machine.blockSize, machine.subgroupSize));
  for (const ActiveSubgroup &subgroup : machine.getSubgroups(present))
    absent[subgroup.firstThread / machine.subgroupSize] =
        machine.getExistingLanes(subgroup.firstThread) & ~subgroup.lanes;
  for (ThreadIndex thread : threads)
    if (getRequiredLanes(machine, participants, thread) &
        absent[thread / machine.subgroupSize])
      incomplete.push_back(thread);
  return incomplete;
}

/// Executes the collective at which all of `groups` are, with the participants
/// `threads`, and advances each group past it.
void Scheduler::executeCollective(ArrayRef<ThreadGroup *> groups,
                                  ThreadRange threads) {
  machine.pc = groups[0]->pc;
  const Instruction &instruction = program.instructions[machine.pc];
  const ParticipantSpec &participants = getParticipantSpec(*groups[0]);
  if (participants.participation == Participation::Mask) {
    for (ThreadIndex thread : threads) {
      const TaggedValue &mask = machine[participants.members][thread];
      if (machine.checkUse(thread, mask, "a lane mask") &&
          !(mask.bits >> machine.getLane(thread) & 1))
        machine.reportFault(ReportKind::PartialCollective, thread, [&] {
          return formatv(
              "thread {0} executes '{1}' but is not in its mask, {2:x}", thread,
              getDisplayName(instruction.op), mask.bits);
        });
    }
  }
  if (machine.launch.recordTrace && participants.isTraced) {
    SubgroupSet unspecified;
    for (ThreadGroup *group : groups)
      forEachUnspecifiedSplit(
          *group, [&](const SubgroupSet &set) { unspecified |= set; });
    for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
      uint16_t subgroupIndex = subgroup.firstThread / machine.subgroupSize;
      machine.execution.trace.push_back(
          {instruction.op, subgroup.lanes, machine.getLinearBlockIndex(),
           subgroupIndex, !unspecified[subgroupIndex], participants.isComposite,
           participants.mayChangeParticipants});
    }
  }
  if (participants.scope == Scope::Subgroup && participants.isTraced)
    machine.memory.recordCollective(threads);
  if (ProfileCounters *counters = machine.getProfileCounters();
      counters && participants.isBarrier)
    counters->barriers += getSubgroupSet(threads).count();
  if (instruction.action)
    instruction.action(machine, threads);
  for (ThreadGroup *group : groups)
    ++group->pc;
}

/// Returns those of `threads` whose subgroup has been separated by
/// `releaseLanes`, and has lanes that may still reach `leader`.
ThreadList Scheduler::findSeparatedThreads(const ThreadGroup &leader,
                                           ThreadRange threads) const {
  SubgroupSet delayed;
  for (const ThreadGroup &group :
       llvm::concat<const ThreadGroup>(ready, sleeping, yielded))
    delayed |= getSubgroupSet(group.threads);
  for (const ReconvergenceEntry &entry : entryPool) {
    const ReconvergenceEntry *enclosing = leader.stackTop;
    while (enclosing && enclosing != &entry)
      enclosing = enclosing->parent;
    if (!enclosing)
      delayed |= getSubgroupSet(entry.arrived);
  }
  delayed &= separatedSubgroups;
  ThreadList separated;
  for (ThreadIndex thread : threads)
    if (delayed[thread / machine.subgroupSize])
      separated.push_back(thread);
  return separated;
}

bool Scheduler::arriveAtCollective(ThreadGroup &group) {
  const ParticipantSpec &participants = getParticipantSpec(group);
  if (participants.barrierId) {
    barriers.arrive(participants, group.threads);
    return sleepWhileBlocked(group);
  }
  // The lanes that have left a reconvergence point early wait for the others
  // here, so that the collective has the participants that the model specifies.
  bool mustWait =
      participants.participation == Participation::Active
          ? separatedSubgroups.any() &&
                (getSubgroupSet(group.threads) & separatedSubgroups).any()
          : !findWaitingThreads(participants, group.threads, group.threads)
                 .empty();
  if (mustWait) {
    if (isDebugging)
      printEvent("wait", group.threads, group.pc);
    insertGroup(waiting, std::move(group));
    return false;
  }
  executeCollective(&group, group.threads);
  return true;
}

void Scheduler::reportPartialCollective(const ThreadGroup &group,
                                        ThreadRange threads) {
  const ParticipantSpec &participants = getParticipantSpec(group);
  machine.pc = group.pc;
  Report *report = nullptr;
  for (ThreadIndex thread : threads)
    if (Report *first = machine.reportFault(ReportKind::PartialCollective,
                                            thread, [] { return ""; }))
      report = first;
  if (!report)
    return;

  std::string name = getDisplayName(report->op);
  uint64_t members = machine[participants.members][threads.front()].bits;
  if (participants.participation == Participation::Mask)
    report->message = formatv("only some threads of the mask {0:x} reach '{1}'",
                              members, name);
  else if (participants.participation == Participation::Count)
    report->message = formatv(
        "only some of the {0} required threads reach '{1}'", members, name);
  else
    report->message = formatv("only some threads of the {0} reach '{1}'",
                              stringifyScope(participants.scope), name);
  for (const ThreadGroup &other : waiting)
    if (other.threads.front() != threads.front() && report->notes.size() < 3 &&
        !llvm::is_contained(threads, other.threads.front()))
      report->notes.emplace_back(
          program.instructions[other.pc].op->getLoc(),
          formatv("threads {0} wait here{1}", formatThreadList(other.threads),
                  other.pc == group.pc ? ", in another call" : ""));
}

/// Returns whether `a` and `b` have the same program counter and call stack.
bool Scheduler::isSameCallContext(const ThreadGroup &a, const ThreadGroup &b) {
  auto getCallSites = [](const ThreadGroup &group) {
    SmallVector<uint32_t> calls;
    for (ReconvergenceEntry *entry = group.stackTop; entry;
         entry = entry->parent)
      if (entry->callSite)
        calls.push_back(*entry->callSite);
    return calls;
  };
  return a.pc == b.pc && getCallSites(a) == getCallSites(b);
}

/// Returns the waiting groups that execute their collective with `leader`.
Scheduler::WaitingCollective
Scheduler::findWaitingCollective(const ThreadGroup &leader) {
  const ParticipantSpec &participants = getParticipantSpec(leader);
  WaitingCollective collective;
  for (ThreadGroup &other : waiting) {
    if (participants.matchesAnyOp ? getParticipantSpec(other).matchesAnyOp
                                  : isSameCallContext(leader, other)) {
      collective.groups.push_back(&other);
      mergeThreads(collective.present, other.threads);
    }
  }
  if (participants.participation == Participation::Active)
    collective.incomplete = findSeparatedThreads(leader, collective.present);
  else
    for (ThreadGroup *group : collective.groups)
      mergeThreads(collective.incomplete,
                   findWaitingThreads(getParticipantSpec(*group),
                                      group->threads, collective.present));
  return collective;
}

/// Returns the threads of `collective` that must keep waiting. The others may
/// continue alone if a thread sleeps or spins, because it may wait for them.
ThreadList Scheduler::findDelayedThreads(const WaitingCollective &collective) {
  const ParticipantSpec &participants =
      getParticipantSpec(*collective.groups.front());
  if (collective.incomplete.empty() ||
      (participants.participation == Participation::Mask &&
       separatedSubgroups.any()))
    return collective.incomplete;
  if (sleeping.empty() && yielded.empty())
    return collective.present;
  SubgroupSet subgroups = getSubgroupSet(collective.incomplete);
  ThreadList delayed;
  for (ThreadIndex thread : collective.present)
    if (subgroups[thread / machine.subgroupSize])
      delayed.push_back(thread);
  return delayed;
}

/// Removes `threads` from `groups`, which are waiting, and returns them as new
/// groups.
std::vector<Scheduler::ThreadGroup>
Scheduler::takeWaitingThreads(ArrayRef<ThreadGroup *> groups,
                              ThreadRange threads) {
  std::vector<ThreadGroup> taken;
  for (ThreadGroup *group : groups) {
    ThreadList remaining = subtractThreads(group->threads, threads);
    if (remaining.size() < group->threads.size())
      taken.push_back({subtractThreads(group->threads, remaining), group->pc,
                       group->stackTop});
    group->threads = std::move(remaining);
  }
  llvm::erase_if(
      waiting, [](const ThreadGroup &group) { return group.threads.empty(); });
  return taken;
}

/// Executes `collective` in its threads other than `delayed`.
void Scheduler::resumeCollective(const WaitingCollective &collective,
                                 ThreadRange delayed) {
  ThreadList threads = subtractThreads(collective.present, delayed);
  std::vector<ThreadGroup> resumed =
      takeWaitingThreads(collective.groups, threads);
  if (getParticipantSpec(resumed.front()).matchesAnyOp) {
    for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads))
      machine.memory.synchronize(subgroup.threads, subgroup.threads);
    for (ThreadGroup &group : resumed)
      executeCollective(&group, group.threads);
  } else {
    executeCollective(llvm::to_vector(llvm::make_pointer_range(resumed)),
                      threads);
  }
  for (ThreadGroup &group : llvm::reverse(resumed))
    insertGroup(ready, std::move(group));
}

/// Executes the first waiting collective whose participants have all arrived,
/// or that `mayForce` accepts, in which case it reports missing participants.
/// Returns whether a collective was executed.
bool Scheduler::resumeWaiting(CollectiveFilter mayForce) {
  for (ThreadGroup &leader : waiting) {
    const ParticipantSpec &participants = getParticipantSpec(leader);
    WaitingCollective collective = findWaitingCollective(leader);
    bool isForced =
        !collective.incomplete.empty() && mayForce && mayForce(participants);
    ThreadList delayed =
        isForced ? ThreadList() : findDelayedThreads(collective);
    if (delayed.size() == collective.present.size())
      continue;

    if (isDebugging)
      printEvent(isForced ? "resume incomplete" : "resume",
                 subtractThreads(collective.present, delayed), leader.pc);
    ++machine.execution.numSteps;
    if (isForced && !isOptional(participants)) {
      // The groups of `matchesAnyOp` may be at different ops.
      ThreadGroup *first = *llvm::find_if(collective.groups, [&](auto *group) {
        return llvm::is_contained(group->threads, collective.incomplete[0]);
      });
      ThreadList threads = collective.incomplete;
      for (ThreadGroup *group : collective.groups)
        if (group->pc != first->pc)
          threads = subtractThreads(threads, group->threads);
      reportPartialCollective(*first, threads);
    }
    resumeCollective(collective, delayed);
    return true;
  }
  return !mayForce && resumeAcrossOps();
}

/// Returns the annotation of the collective of `group` if its other lanes may
/// be at different ops, or null.
const InstructionAnnotation *
Scheduler::getAnnotation(const ThreadGroup &group) const {
  auto entry = program.annotations.find(group.pc);
  return entry == program.annotations.end() ? nullptr : &entry->second;
}

/// Returns the waiting threads whose required lanes all wait with the same
/// mnemonic and mask. Returns none unless some such lanes are at different ops.
ThreadList Scheduler::findThreadsMatchedAcrossOps() {
  struct LaneSet {
    const ThreadGroup *firstGroup = nullptr;
    ThreadList threads;
    bool spansOps = false;
  };
  std::map<std::tuple<StringRef, unsigned, uint64_t>, LaneSet> laneSets;
  for (const ThreadGroup &group : waiting) {
    const InstructionAnnotation *annotation = getAnnotation(group);
    if (!annotation)
      continue;
    const TaggedValue *masks = machine[getParticipantSpec(group).members];
    for (ThreadIndex thread : group.threads) {
      LaneSet &set =
          laneSets[{annotation->mnemonic, thread / machine.subgroupSize,
                    masks[thread].bits}];
      if (!set.firstGroup)
        set.firstGroup = &group;
      set.spansOps =
          set.spansOps || (set.firstGroup != &group &&
                           !isSameCallContext(*set.firstGroup, group));
      set.threads.push_back(thread);
    }
  }
  ThreadList matched;
  bool spansOps = false;
  for (auto &[key, set] : laneSets) {
    // The first thread belongs to `firstGroup`, and has the mask of all.
    ThreadIndex first = set.threads.front();
    llvm::sort(set.threads);
    if (!findWaitingThreads(getParticipantSpec(*set.firstGroup), first,
                            set.threads)
             .empty())
      continue;
    mergeThreads(matched, set.threads);
    spansOps |= set.spansOps;
  }
  return spansOps ? matched : ThreadList();
}

/// Executes the collective of `group` together with those of `matched` that
/// have its mnemonic. Their operands are copied into its registers, which are
/// restored afterwards because they may be live in those threads.
void Scheduler::executeAcrossOps(ThreadGroup &group,
                                 ArrayRef<ThreadGroup> matched) {
  const InstructionAnnotation &annotation = *getAnnotation(group);
  Reg value = annotation.operands.front();
  Reg mask = getParticipantSpec(group).members;
  SmallVector<std::pair<TaggedValue *, TaggedValue>> savedValues;
  ThreadList threads;
  for (const ThreadGroup &other : matched) {
    const InstructionAnnotation &source = *getAnnotation(other);
    if (source.mnemonic != annotation.mnemonic)
      continue;
    mergeThreads(threads, other.threads);
    if (other.threads.front() == group.threads.front())
      continue;
    for (ThreadIndex thread : other.threads) {
      auto save = [&](Reg reg) {
        savedValues.emplace_back(machine[reg] + thread, machine[reg][thread]);
      };
      llvm::for_each(annotation.results, save);
      save(value);
      save(mask);
      TaggedValue otherMask =
          machine[getParticipantSpec(other).members][thread];
      machine[value][thread] = machine[source.operands.front()][thread];
      machine[mask][thread] = otherMask;
    }
  }
  executeCollective(&group, threads);
  for (auto [address, savedValue] : savedValues)
    *address = savedValue;
}

/// Executes the masked collectives whose lanes wait at different ops, as PTX
/// allows from sm_70. Returns whether there were any.
bool Scheduler::resumeAcrossOps() {
  if (waiting.size() < 2)
    return false;
  ThreadList threads = findThreadsMatchedAcrossOps();
  if (threads.empty())
    return false;
  const std::vector<ThreadGroup> matched = takeWaitingThreads(
      llvm::to_vector(llvm::make_pointer_range(waiting)), threads);
  ++machine.execution.numSteps;
  for (ThreadGroup group : llvm::reverse(matched)) {
    if (isDebugging)
      printEvent("resume", group.threads, group.pc);
    executeAcrossOps(group, matched);
    insertGroup(ready, std::move(group));
  }
  return true;
}

bool Scheduler::resumeOptionalCollective() { return resumeWaiting(isOptional); }
