//===- HappensBefore.h - The order of a block's accesses ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each resident block has one happens-before relation for workgroup memory and
// one for global memory, because a barrier or a fence may order only one of
// them. A block has a logical time, which each synchronization advances. An
// earlier access happens before a thread if
//
//   - its block ran in an earlier launch, or
//   - it is the thread's own, or precedes the block's last barrier, or
//   - the block's clock or the thread's clock includes it.
//
// The clocks are empty until threads synchronize through memory or in groups
// smaller than the block. A barrier moves the threads' clocks into the block's.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_HAPPENSBEFORE_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_HAPPENSBEFORE_H

#include "ClockTree.h"
#include "Memory.h"

namespace mlir::gpusafe::interpreter {

struct MemoryAccess {
  enum Flag : uint8_t {
    Write = 1,
    /// `block` is the ID of an `AsyncAgent`, and `thread` is the issuer.
    Async = 2,
    Collective = 4,
    CompareAndSwap = 8,
    /// An atomic load has read this atomic write.
    Observed = 16,
    /// A volatile write to workgroup memory. It is atomic, except towards
    /// another such write.
    VolatileWrite = 32,
    /// An atomic read-modify-write.
    Update = 64,
    /// An `Update` whose result is discarded, so it observes no earlier write.
    Reduction = 128,
  };
  bool has(Flag flag) const { return flags & flag; }
  bool isIncludedIn(const ClockTree &clock) const {
    return clock && time < getClockTime(clock, block, thread);
  }

  /// The ID of the block, which is unique on the device, or 0 for no access.
  uint32_t block = 0;
  uint32_t time = 0;
  uint32_t pc = 0;
  ThreadIndex thread = 0;
  uint8_t flags = 0;
  /// The scope of an atomic access, or `Thread` for a plain one.
  MemoryScope scope = MemoryScope::Thread;
};

/// The accesses that the atomic writes to one location have released.
struct ReleaseSequence {
  ClockTree clock;
  /// Whether a write released them through an earlier fence.
  bool usesFence = false;
};
/// The release sequences that one block, cluster or device can acquire, by the
/// host address of their location.
using ReleaseTable = DenseMap<const uint8_t *, ReleaseSequence>;

class HappensBefore {
public:
  /// The levels are the scopes `Workgroup`, `Cluster` and `Device`.
  static constexpr unsigned numLevels = 3;

  struct BlockIdentity {
    uint32_t id;
    /// Accesses with a lower block ID happen before all of this block's.
    uint32_t firstConcurrentId;
    /// The blocks of a cluster have consecutive IDs.
    uint32_t firstClusterId, clusterSize;
    unsigned numThreads, subgroupSize;
    /// The table of each level, or null if the level is irrelevant.
    std::array<ReleaseTable *, numLevels> releaseTables;
  };
  void reset(const BlockIdentity &identity);

  const BlockIdentity &getBlock() const { return block; }
  uint32_t getTime() const { return currentTime; }
  uint32_t getBarrierTime() const { return barrierTime; }
  uint32_t getReadBarrierTime() const { return readBarrierTime; }

  /// Returns whether `earlier` happens before every thread of the block,
  /// judging by the launch and the barriers alone.
  bool precedesBlock(const MemoryAccess &earlier) const {
    return earlier.block < block.firstConcurrentId ||
           (earlier.block == block.id && earlier.time < barrierTime);
  }
  bool precedes(const MemoryAccess &earlier, ThreadIndex thread) const {
    return precedesBlock(earlier) ||
           (earlier.block == block.id && earlier.thread == thread) ||
           earlier.isIncludedIn(blockClock) ||
           (hasThreadClocks && earlier.isIncludedIn(threadClocks[thread]));
  }
  /// Returns whether `earlier` and `later`, which conflict and of which the
  /// first does not precede the second, are a race.
  bool isRace(const MemoryAccess &earlier, const MemoryAccess &later) const;
  /// Returns the narrowest scope that contains `thread` and the thread that
  /// made `earlier`.
  MemoryScope getCommonScope(const MemoryAccess &earlier,
                             ThreadIndex thread) const;

  // If `isOrdering` is false, a barrier or a release covers only the accesses
  // before each thread's last release fence.
  void synchronizeAll(bool isOrdering);
  void synchronize(ThreadRange from, ThreadRange to, bool isOrdering);
  ClockTree release(ThreadRange threads, bool isOrdering);
  void acquire(ThreadRange threads, const ClockTree &clock);
  void recordCollective(ThreadRange threads);
  void recordFence(ThreadRange threads, MemoryOrder order, MemoryScope scope);
  /// Records the synchronization of an atomic or volatile access to `location`.
  void recordAtomicAccess(ThreadIndex thread, const uint8_t *location,
                          AccessKind kind, AccessOptions options);

  /// The writes that a proxy fence has made visible to the async proxy.
  ClockTree proxyClock;

private:
  /// What a thread's last release fence of one level covers: `clock`, its own
  /// accesses before `time`, and the block's before `barrierTime`.
  struct Fence {
    uint32_t time = 0, barrierTime = 0;
    ClockTree clock;
  };
  /// Calls `visit` for each relevant level that `scope` includes.
  void forEachLevel(MemoryScope scope,
                    function_ref<void(unsigned)> visit) const;
  ClockTree mergeThreadClocks(ThreadRange threads) const;
  /// Returns the reads that collectives with `threads` have completed.
  ClockTree getCompletedReads(ThreadRange threads) const;
  /// Returns whether `thread` has acquired the completion of `read`.
  bool isReadCompleted(const MemoryAccess &read, ThreadIndex thread) const;
  ClockTree getFencedAccesses(ThreadRange threads, unsigned level) const;
  void acquire(ThreadRange threads, const ClockTree &clock,
               ClockMerger &merger);
  void shareFences(ThreadRange from, ThreadRange to);

  BlockIdentity block = {};
  ThreadList allThreads;
  /// `readBarrierTime` also counts barriers that order no memory, since a read
  /// has completed by then.
  uint32_t currentTime = 1, barrierTime = 1, readBarrierTime = 1;
  /// The time of the last release fence, and of the last one whose scope is
  /// wider than the block.
  uint32_t lastFenceTime = 0, lastWideFenceTime = 0;
  ClockTree blockClock;
  bool hasThreadClocks = false;
  // These vectors are indexed by thread, and are empty until they are needed.
  std::vector<ClockTree> threadClocks;
  std::vector<uint32_t> collectiveTimes;
  std::array<std::vector<Fence>, numLevels> fences;
  /// What relaxed reads have observed, and the next acquire fence acquires.
  std::array<std::vector<ClockTree>, numLevels> observedClocks;
  /// The threads that spin on one lock all make the same merge.
  std::array<ClockMerger, numLevels> atomicMergers;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_HAPPENSBEFORE_H
