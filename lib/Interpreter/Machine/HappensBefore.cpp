//===- HappensBefore.cpp - The order of a block's accesses ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Implements the release and acquire patterns of PTX's memory consistency
// model, with which AMDGPU's agrees on these points:
//
//   st data; fence.gpu; st.relaxed.gpu flag     // or st.release.gpu flag
//   ld.relaxed.gpu flag; fence.gpu; ld data     // or ld.acquire.gpu flag
//
// The write to `flag` adds a clock to the location's release sequence, in the
// table of each level that both it and the fence include. A read consults the
// levels of its own scope. docs/run/races.md lists the CUDA idioms that are
// accepted beyond the model.

#include "HappensBefore.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

/// A clock's entry for a block ID with this bit includes only that block's
/// reads.
static constexpr uint32_t completedReadsBit = 1U << 31;

static bool isAcquiring(MemoryOrder order) {
  return order == MemoryOrder::Acquire || order == MemoryOrder::AcquireRelease;
}

static bool isReleasing(MemoryOrder order) {
  return order == MemoryOrder::Release || order == MemoryOrder::AcquireRelease;
}

void HappensBefore::reset(const BlockIdentity &identity) {
  block = identity;
  if (allThreads.size() != block.numThreads)
    allThreads = llvm::to_vector<64>(llvm::seq<ThreadIndex>(block.numThreads));
  currentTime = barrierTime = readBarrierTime = 1;
  lastFenceTime = lastWideFenceTime = 0;
  blockClock = proxyClock = nullptr;
  hasThreadClocks = false;
  threadClocks.clear();
  collectiveTimes.clear();
  for (unsigned level = 0; level < numLevels; ++level) {
    fences[level].clear();
    observedClocks[level].clear();
  }
}

MemoryScope HappensBefore::getCommonScope(const MemoryAccess &earlier,
                                          ThreadIndex thread) const {
  if (earlier.block == block.id)
    return unsigned(earlier.thread ^ thread) < block.subgroupSize
               ? MemoryScope::Subgroup
               : MemoryScope::Workgroup;
  return earlier.block - block.firstClusterId < block.clusterSize
             ? MemoryScope::Cluster
             : MemoryScope::Device;
}

bool HappensBefore::isRace(const MemoryAccess &earlier,
                           const MemoryAccess &later) const {
  if (later.has(MemoryAccess::Async) && earlier.block == later.block &&
      earlier.time == later.time)
    return false;
  if (earlier.flags & later.flags & MemoryAccess::VolatileWrite)
    return !earlier.has(MemoryAccess::Observed);
  MemoryScope commonScope = getCommonScope(earlier, later.thread);
  if (std::min(earlier.scope, later.scope) >= commonScope)
    return false;
  if (earlier.has(MemoryAccess::Observed) && earlier.scope >= commonScope &&
      later.scope == MemoryScope::Thread)
    return false;
  auto isSwapAndRead = [](const MemoryAccess &swap, const MemoryAccess &read) {
    return swap.has(MemoryAccess::CompareAndSwap) && !read.flags &&
           read.scope == MemoryScope::Thread;
  };
  if (isSwapAndRead(earlier, later) || isSwapAndRead(later, earlier))
    return false;
  bool isSameSubgroup = commonScope == MemoryScope::Subgroup;
  if (isSameSubgroup &&
      (earlier.flags | later.flags) & MemoryAccess::Collective)
    return false;
  if (earlier.has(MemoryAccess::Write))
    return true;
  if (isReadCompleted(earlier, later.thread))
    return false;
  if (earlier.block != block.id)
    return true;
  // A read has completed once its thread has passed a barrier or a collective.
  if (earlier.time < readBarrierTime)
    return false;
  return !isSameSubgroup || collectiveTimes.empty() ||
         earlier.time >= std::min(collectiveTimes[earlier.thread],
                                  collectiveTimes[later.thread]);
}

bool HappensBefore::isReadCompleted(const MemoryAccess &read,
                                    ThreadIndex thread) const {
  MemoryAccess key = read;
  key.block |= completedReadsBit;
  // A collective read has the time of the collective that completes it.
  if (read.has(MemoryAccess::Collective))
    --key.time;
  return key.isIncludedIn(blockClock) ||
         (hasThreadClocks && key.isIncludedIn(threadClocks[thread]));
}

ClockTree HappensBefore::getCompletedReads(ThreadRange threads) const {
  if (collectiveTimes.empty())
    return nullptr;
  ThreadTimes times;
  bool hasReads = false;
  while (!threads.empty()) {
    unsigned first = threads.front() & ~(block.subgroupSize - 1);
    unsigned end = std::min(first + block.subgroupSize, block.numThreads);
    uint32_t lastTime = 0;
    while (!threads.empty() && threads.front() < end)
      lastTime = std::max(lastTime, collectiveTimes[threads.consume_front()]);
    if (lastTime <= barrierTime)
      continue;
    hasReads = true;
    times.extend(first, 0);
    for (unsigned thread = first; thread < end; ++thread)
      times.extend(thread + 1, std::min(lastTime, collectiveTimes[thread]));
  }
  if (!hasReads)
    return nullptr;
  times.extend(maxBlockSize, 0);
  return createClock(block.id | completedReadsBit, std::move(times));
}

void HappensBefore::forEachLevel(MemoryScope scope,
                                 function_ref<void(unsigned)> visit) const {
  if (scope == MemoryScope::Thread)
    return;
  // Subgroups have no tables, so their scope uses the block's.
  unsigned lastLevel = unsigned(std::max(scope, MemoryScope::Workgroup)) -
                       unsigned(MemoryScope::Workgroup);
  for (unsigned level = 0; level <= lastLevel; ++level)
    if (block.releaseTables[level])
      visit(level);
}

ClockTree HappensBefore::mergeThreadClocks(ThreadRange threads) const {
  if (!hasThreadClocks)
    return blockClock;
  ClockTree merged;
  const ClockNode *previous = nullptr;
  for (ThreadIndex thread : threads) {
    if (threadClocks[thread].get() != previous)
      merged = mergeClocks(merged, threadClocks[thread]);
    previous = threadClocks[thread].get();
  }
  return mergeClocks(blockClock, merged);
}

/// Returns the accesses that the last release fences of `threads` cover.
ClockTree HappensBefore::getFencedAccesses(ThreadRange threads,
                                           unsigned level) const {
  if (fences[level].empty())
    return nullptr;
  ClockTree merged;
  const ClockNode *previous = nullptr;
  uint32_t commonTime = 0;
  for (ThreadIndex thread : threads) {
    const Fence &fence = fences[level][thread];
    commonTime = std::max(commonTime, fence.barrierTime);
    if (fence.clock.get() != previous)
      merged = mergeClocks(merged, fence.clock);
    previous = fence.clock.get();
  }
  if (!commonTime)
    return merged;
  ThreadTimes times;
  for (ThreadIndex thread : threads) {
    times.extend(thread, commonTime);
    times.extend(thread + 1, std::max(commonTime, fences[level][thread].time));
  }
  times.extend(maxBlockSize, commonTime);
  return mergeClocks(merged, createClock(block.id, std::move(times)));
}

/// Lets the atomic writes of `to` release what the fences of `from` cover. In
/// CUDA, each thread commonly fences before a barrier, after which one thread
/// sets a flag.
void HappensBefore::shareFences(ThreadRange from, ThreadRange to) {
  if (lastWideFenceTime <= readBarrierTime)
    return;
  for (unsigned level = 1; level < numLevels; ++level) {
    ClockTree fenced = getFencedAccesses(from, level);
    if (!fenced)
      continue;
    ClockMerger merger;
    for (ThreadIndex thread : to) {
      ClockTree &clock = fences[level][thread].clock;
      clock = merger.merge(clock, fenced);
    }
  }
}

void HappensBefore::synchronizeAll(bool isOrdering) {
  shareFences(allThreads, allThreads);
  ++currentTime;
  if (isOrdering) {
    barrierTime = currentTime;
    blockClock = mergeThreadClocks(allThreads);
    threadClocks.clear();
    hasThreadClocks = false;
  } else if (lastFenceTime > readBarrierTime) {
    uint32_t firstTime = lastFenceTime;
    bool hasClock = false;
    for (const Fence &fence : fences[0]) {
      firstTime = std::min(firstTime, fence.time);
      hasClock |= fence.clock != nullptr;
    }
    barrierTime = std::max(barrierTime, firstTime);
    if (hasClock || firstTime != lastFenceTime)
      blockClock = mergeClocks(blockClock, getFencedAccesses(allThreads, 0));
  }
  readBarrierTime = currentTime;
}

void HappensBefore::synchronize(ThreadRange from, ThreadRange to,
                                bool isOrdering) {
  if (from.size() == block.numThreads && to.size() == block.numThreads)
    return synchronizeAll(isOrdering);
  shareFences(from, to);
  if (!isOrdering)
    recordCollective(from);
  acquire(to, release(from, isOrdering));
}

ClockTree HappensBefore::release(ThreadRange threads, bool isOrdering) {
  if (!isOrdering)
    return getFencedAccesses(threads, 0);
  ++currentTime;
  ClockTree clock = createClock(block.id, threads, currentTime, barrierTime);
  // `clock` already has the reads of a complete subgroup.
  bool isOneSubgroup =
      threads.size() == block.subgroupSize &&
      unsigned(threads.front() ^ threads.back()) < block.subgroupSize;
  if (!isOneSubgroup)
    clock = mergeClocks(clock, getCompletedReads(threads));
  return mergeClocks(mergeThreadClocks(threads), clock);
}

void HappensBefore::acquire(ThreadRange threads, const ClockTree &clock) {
  ClockMerger merger;
  acquire(threads, clock, merger);
}

void HappensBefore::acquire(ThreadRange threads, const ClockTree &clock,
                            ClockMerger &merger) {
  if (!clock)
    return;
  if (threads.size() == block.numThreads) {
    blockClock = mergeClocks(blockClock, clock);
    return;
  }
  threadClocks.resize(block.numThreads);
  hasThreadClocks = true;
  for (ThreadIndex thread : threads)
    threadClocks[thread] = merger.merge(threadClocks[thread], clock);
}

void HappensBefore::recordCollective(ThreadRange threads) {
  ++currentTime;
  collectiveTimes.resize(block.numThreads);
  for (ThreadIndex thread : threads)
    collectiveTimes[thread] = currentTime;
}

void HappensBefore::recordFence(ThreadRange threads, MemoryOrder order,
                                MemoryScope scope) {
  if (isAcquiring(order)) {
    forEachLevel(scope, [&](unsigned level) {
      if (observedClocks[level].empty())
        return;
      for (ThreadIndex thread : threads)
        acquire(thread, std::exchange(observedClocks[level][thread], nullptr));
    });
  }
  if (!isReleasing(order))
    return;
  ++currentTime;
  ClockMerger merger, readMerger;
  forEachLevel(scope, [&](unsigned level) {
    (level ? lastWideFenceTime : lastFenceTime) = currentTime;
    fences[level].resize(block.numThreads);
    ClockTree reads;
    unsigned subgroupEnd = 0;
    for (auto [index, thread] : llvm::enumerate(threads)) {
      if (thread >= subgroupEnd) {
        subgroupEnd = (thread | (block.subgroupSize - 1)) + 1;
        reads = getCompletedReads(threads.drop_front(index).take_while(
            [&](ThreadIndex other) { return other < subgroupEnd; }));
      }
      Fence &fence = fences[level][thread];
      fence.time = currentTime;
      fence.barrierTime = barrierTime;
      fence.clock = hasThreadClocks
                        ? merger.merge(blockClock, threadClocks[thread])
                        : blockClock;
      if (reads)
        fence.clock = readMerger.merge(fence.clock, reads);
    }
  });
}

void HappensBefore::recordAtomicAccess(ThreadIndex thread,
                                       const uint8_t *location, AccessKind kind,
                                       AccessOptions options) {
  bool isRelease = kind != AccessKind::Read && isReleasing(options.order);
  ClockTree released = isRelease ? release(thread, true) : nullptr;
  forEachLevel(options.scope, [&](unsigned level) {
    ReleaseTable &table = *block.releaseTables[level];
    // Only a read-modify-write continues a release sequence.
    if (kind == AccessKind::Write) {
      table.erase(location);
    } else if (auto entry = table.find(location); entry != table.end()) {
      // CUDA's idioms pair a fence in the writer with a volatile load or an
      // atomic function in the reader, and have no second fence.
      if (isAcquiring(options.order) ||
          options.order == MemoryOrder::Volatile ||
          (kind == AccessKind::Update && entry->second.usesFence)) {
        acquire(thread, entry->second.clock, atomicMergers[level]);
      } else {
        observedClocks[level].resize(block.numThreads);
        ClockTree &observed = observedClocks[level][thread];
        observed = mergeClocks(observed, entry->second.clock);
      }
    }
    if (kind == AccessKind::Read)
      return;
    ClockTree clock = isRelease ? released : getFencedAccesses(thread, level);
    if (!clock)
      return;
    ReleaseSequence &sequence = table[location];
    sequence.clock = mergeClocks(sequence.clock, clock);
    sequence.usesFence |= !isRelease;
  });
}
