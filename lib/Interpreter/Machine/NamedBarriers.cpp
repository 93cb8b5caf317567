//===- NamedBarriers.cpp - The numbered barriers of a block ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// NamedBarriers.h describes the model.

#include "NamedBarriers.h"
#include "Scheduler.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

static constexpr unsigned numNamedBarriers = 16;

void NamedBarriers::reset() {
  partialWarps.clear();
  barriers.clear();
  blocked.reset();
}

/// Records a fault of the threads of `arrival`. Returns the report if it is
/// new.
Report *NamedBarriers::reportArrival(ReportKind kind, const Arrival &arrival,
                                     const Twine &message) {
  Operation *op = machine.program.instructions[arrival.pc].op;
  Report *report = nullptr;
  for (ThreadIndex thread : arrival.threads)
    if (Report *first = machine.reportFaultAt(kind, op, thread,
                                              [&] { return message.str(); }))
      report = first;
  return report;
}

uint64_t NamedBarriers::getExitedLanes(ThreadIndex firstThread) const {
  ThreadRange exited = machine.scheduler->getExitedThreads();
  uint64_t lanes = 0;
  for (const ThreadIndex *thread = llvm::lower_bound(exited, firstThread);
       thread != exited.end() && *thread < firstThread + machine.subgroupSize;
       ++thread)
    lanes |= uint64_t(1) << machine.getLane(*thread);
  return lanes;
}

uint64_t NamedBarriers::getMissingLanes(const PartialWarp &warp) const {
  uint64_t missing = machine.getExistingLanes(warp.firstThread) & ~warp.lanes;
  if (missing && warp.arrivals.front().participants->ignoresExitedThreads)
    missing &= ~getExitedLanes(warp.firstThread);
  return missing;
}

uint64_t NamedBarriers::getRequiredCount(const Barrier &barrier) const {
  if (barrier.threadCount)
    return barrier.threadCount;
  uint64_t count = 0;
  for (unsigned first = 0; first < machine.blockSize;
       first += machine.subgroupSize)
    if (!barrier.ignoresExitedThreads ||
        getExitedLanes(first) != machine.getExistingLanes(first))
      count += machine.subgroupSize;
  return count;
}

void NamedBarriers::arrive(const ParticipantSpec &participants,
                           ThreadRange threads) {
  const TaggedValue *ids = machine[*participants.barrierId];
  for (ThreadIndex thread : threads) {
    machine.checkUse(thread, ids[thread], "a barrier ID");
    blocked.set(thread);
  }
  while (!threads.empty()) {
    ThreadIndex firstThread = threads[0] - machine.getLane(threads[0]);
    uint64_t id = ids[threads[0]].bits;
    Arrival arrival = {&participants, machine.pc, {}};
    llvm::append_range(arrival.threads, threads.take_while([&](ThreadIndex t) {
      return t < firstThread + machine.subgroupSize && ids[t].bits == id;
    }));
    threads = threads.drop_front(arrival.threads.size());
    if (id >= numNamedBarriers)
      reportArrival(ReportKind::UndefinedBehavior, arrival,
                    formatv("the barrier ID of '{0}' is {1}; expected 0 to {2}",
                            machine.getCurrentOpName(), id,
                            numNamedBarriers - 1));

    auto warp = llvm::find_if(partialWarps, [&](const PartialWarp &other) {
      const Arrival &first = other.arrivals.front();
      return other.firstThread == firstThread && other.barrierId == id &&
             (first.pc == machine.pc ||
              !(participants.isAligned || first.participants->isAligned));
    });
    if (warp == partialWarps.end())
      warp = partialWarps.insert(warp, {firstThread, id});
    for (ThreadIndex thread : arrival.threads)
      warp->lanes |= uint64_t(1) << machine.getLane(thread);
    warp->arrivals.push_back(std::move(arrival));
    if (getMissingLanes(*warp))
      continue;
    PartialWarp complete = std::move(*warp);
    partialWarps.erase(warp);
    arriveWarp(std::move(complete));
  }
}

/// Returns the thread count of `arrival` in whole warps, or 0 if it has none.
/// Reports a count that is invalid, or that differs from that of `barrier`.
uint64_t NamedBarriers::readThreadCount(const Arrival &arrival,
                                        const Barrier &barrier) {
  const ParticipantSpec &participants = *arrival.participants;
  auto reportCount = [&](uint64_t count, const Twine &expected) {
    Operation *op = machine.program.instructions[arrival.pc].op;
    reportArrival(ReportKind::UndefinedBehavior, arrival,
                  "the thread count of '" + getDisplayName(op) + "' is " +
                      Twine(count) + "; expected " + expected);
  };
  uint64_t count = 0;
  if (participants.participation == Participation::Count) {
    ThreadIndex leader = arrival.threads.front();
    count = machine[participants.members][leader].bits;
    if (count % machine.subgroupSize || (!count && participants.isArriveOnly))
      reportCount(count, "a positive multiple of the warp size, " +
                             Twine(machine.subgroupSize));
    count = llvm::alignTo(count, machine.subgroupSize);
  }
  uint64_t wholeBlock = llvm::alignTo(machine.blockSize, machine.subgroupSize);
  uint64_t actual = count ? count : wholeBlock;
  uint64_t earlier = barrier.threadCount ? barrier.threadCount : wholeBlock;
  if (barrier.numArrived && actual != earlier)
    reportCount(actual, Twine(earlier) +
                            ", with which other warps have arrived at this "
                            "barrier");
  return count;
}

void NamedBarriers::arriveWarp(PartialWarp warp) {
  Barrier &barrier = barriers[warp.barrierId];
  uint64_t count = readThreadCount(warp.arrivals.front(), barrier);
  if (!barrier.numArrived)
    barrier.threadCount = count;
  barrier.numArrived += machine.subgroupSize;
  for (Arrival &arrival : warp.arrivals) {
    barrier.ignoresExitedThreads &= arrival.participants->ignoresExitedThreads;
    if (!arrival.participants->isArriveOnly) {
      barrier.waiters.push_back(std::move(arrival));
      continue;
    }
    if (!barrier.released)
      barrier.released.emplace();
    barrier.released->merge(machine.memory.release(arrival.threads));
    for (ThreadIndex thread : arrival.threads)
      blocked.reset(thread);
  }
  if (barrier.numArrived >= getRequiredCount(barrier))
    completeBarrier(warp.barrierId);
}

void NamedBarriers::completeBarrier(uint64_t barrierId) {
  Barrier barrier = std::move(barriers.extract(barrierId).mapped());
  ThreadList threads;
  TaggedValue numTrue;
  for (const Arrival &arrival : barrier.waiters) {
    llvm::append_range(threads, arrival.threads);
    if (!arrival.participants->reduction)
      continue;
    const TaggedValue *votes =
        machine[arrival.participants->reduction->predicate];
    for (ThreadIndex thread : arrival.threads) {
      numTrue.bits += votes[thread].bits;
      numTrue.taint = std::max(numTrue.taint, votes[thread].taint);
    }
  }
  llvm::sort(threads);
  for (const Arrival &arrival : barrier.waiters) {
    const auto &reduction = arrival.participants->reduction;
    for (ThreadIndex thread : arrival.threads) {
      blocked.reset(thread);
      if (!reduction)
        continue;
      machine[reduction->numTrue][thread] = numTrue;
      machine[reduction->numArrived][thread] = {threads.size()};
    }
  }

  if (threads.empty())
    return;
  size_t numExited = machine.scheduler->getExitedThreads().size();
  if (threads.size() + (barrier.threadCount ? 0 : numExited) ==
      machine.blockSize)
    return machine.memory.synchronizeAll();
  machine.memory.synchronize(threads, threads);
  if (barrier.released)
    machine.memory.acquire(threads, *barrier.released);
}

void NamedBarriers::update() {
  for (size_t i = partialWarps.size(); i--;) {
    if (getMissingLanes(partialWarps[i]))
      continue;
    PartialWarp complete = std::move(partialWarps[i]);
    partialWarps.erase(partialWarps.begin() + i);
    arriveWarp(std::move(complete));
  }
  for (auto &[id, barrier] : llvm::make_early_inc_range(barriers))
    if (barrier.numArrived >= getRequiredCount(barrier))
      completeBarrier(id);
}

bool NamedBarriers::awaitsExit() const {
  return llvm::any_of(partialWarps, [](const PartialWarp &warp) {
    return warp.arrivals.front().participants->ignoresExitedThreads;
  });
}

std::string NamedBarriers::describeWait(ThreadIndex thread) const {
  for (const auto &[id, barrier] : barriers)
    for (const Arrival &arrival : barrier.waiters)
      if (llvm::is_contained(arrival.threads, thread))
        return formatv("barrier {0}, at which {1} of {2} threads have arrived",
                       id, barrier.numArrived, getRequiredCount(barrier));
  for (const PartialWarp &warp : partialWarps)
    for (const Arrival &arrival : warp.arrivals)
      if (llvm::is_contained(arrival.threads, thread))
        return formatv("the other lanes of their warp to reach barrier {0}",
                       warp.barrierId);
  llvm_unreachable("the thread must be blocked");
}

bool NamedBarriers::forcePartialWarp() {
  if (partialWarps.empty())
    return false;
  // All warps are reported first, so that one report lists all their threads.
  std::vector<PartialWarp> warps = std::exchange(partialWarps, {});
  for (const PartialWarp &warp : warps) {
    const Arrival &arrival = warp.arrivals.front();
    Operation *op = machine.program.instructions[arrival.pc].op;
    reportArrival(ReportKind::PartialCollective, arrival,
                  formatv("only some threads of warp {0} reach '{1}', but "
                          "barrier {2} counts whole warps",
                          warp.firstThread / machine.subgroupSize,
                          getDisplayName(op), warp.barrierId));
  }
  // Parts of one warp at different instructions arrive as one warp.
  for (PartialWarp &warp : warps) {
    if (warp.arrivals.empty())
      continue;
    for (PartialWarp &other : warps) {
      if (&other <= &warp || other.firstThread != warp.firstThread ||
          other.barrierId != warp.barrierId)
        continue;
      warp.arrivals.append(other.arrivals);
      other.arrivals.clear();
    }
    arriveWarp(std::move(warp));
  }
  return true;
}

bool NamedBarriers::forceIncompleteBarrier(bool areOthersWaiting) {
  auto hasWaiters = [](auto &entry) { return !entry.second.waiters.empty(); };
  bool isOnlyWait =
      !areOthersWaiting && llvm::count_if(barriers, hasWaiters) == 1;
  uint64_t wholeBlock = llvm::alignTo(machine.blockSize, machine.subgroupSize);
  auto incomplete = llvm::find_if(barriers, [&](auto &entry) {
    return hasWaiters(entry) &&
           (isOnlyWait || entry.second.threadCount > wholeBlock);
  });
  if (incomplete == barriers.end())
    return false;
  auto &[id, barrier] = *incomplete;
  for (const Arrival &arrival : barrier.waiters) {
    Operation *op = machine.program.instructions[arrival.pc].op;
    if (Report *report = reportArrival(
            ReportKind::PartialCollective, arrival,
            formatv("only some of the {0} required threads reach '{1}'",
                    getRequiredCount(barrier), getDisplayName(op))))
      report->notes.emplace_back(op->getLoc(),
                                 "this is a deadlock: they wait for " +
                                     describeWait(arrival.threads.front()));
  }
  completeBarrier(id);
  return true;
}
