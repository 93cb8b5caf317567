//===- Scheduler.h - Schedules thread groups ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A SIMT scheduler with a reconvergence stack. A thread group is a set of
// threads, from any subgroups of the block, that took the same path. A
// divergent branch splits the group, and pushes an entry for each point at
// which the parts must reconverge:
//
//   0: branch r0 -> 1, 3   // splits {0-3}, and pushes (pc 4, 4 pending)
//   1: ...                 // group {0-1}
//   2: jump 4              // {0-1} arrive and wait: 2 pending
//   3: jump 4              // {2-3} arrive: 0 pending
//   4: ...                 // group {0-3}
//
// The parts share the entries of their stacks. Within a function, the entries
// are sorted by program counter, so a jump pops those that it bypasses.
//
// A block runs in rounds, between which `GridScheduler` runs the other resident
// blocks. A round ends after a time slice, or when each group waits or has
// yielded. A group yields after a failed poll, because it may be spin-waiting.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_SCHEDULER_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_SCHEDULER_H

#include "NamedBarriers.h"

#include "llvm/ADT/DenseSet.h"

namespace mlir::gpusafe::interpreter {

/// A group of threads that cannot continue, for the report of a deadlock.
struct BlockedThreads {
  /// An earlier kind is more likely to be the cause of a deadlock.
  enum Kind { Event, Spin, Collective, Reconvergence };

  Kind kind;
  Operation *op;
  ThreadList threads;
  /// A noun phrase for what the threads wait for.
  std::string awaitedEvent;
};

class Scheduler {
public:
  /// `shouldStop` is called every few hundred steps.
  Scheduler(Machine &machine, function_ref<bool()> shouldStop);

  enum class RoundResult {
    /// All threads have exited, or the block has trapped.
    Finished,
    /// Each thread group waits or has yielded.
    Stalled,
    /// The time slice has ended.
    Preempted,
    /// The block exceeds the step limit, or `shouldStop` has returned true.
    Stopped
  };

  /// Starts the threads of `Machine::blockId`.
  void startBlock();
  /// Consecutive rounds with `recordsInstructions` prepare for
  /// `areSpinLoopsInvariant`.
  RoundResult runRound(bool recordsInstructions);

  unsigned getCallDepth() const;
  bool isSpecified() const;
  ThreadRange getExitedThreads() const { return exitedThreads; }

  // Waiting.cpp. The functions that return a bool, other than `isSpinning` and
  // `pollsMemory`, return whether they changed anything.
  /// Returns whether a group has yielded in the last round.
  bool isSpinning() const { return !yielded.empty(); }
  /// Returns whether a group has yielded after an atomic or volatile read.
  bool pollsMemory() const;
  /// Calls `WaitCondition::makeProgress` for one waiting thread.
  bool completeAwaitedOperation();
  /// Resumes each subgroup that waits at a reconvergence point only for other
  /// subgroups, if the branch diverged at least `minAge` rounds ago.
  bool releaseWholeSubgroups(uint64_t minAge = 0);
  /// Resumes all threads that wait at reconvergence points, if the chip
  /// schedules lanes independently or a collective waits for them to exit.
  /// `minAge` is as for `releaseWholeSubgroups`.
  bool releaseLanes(uint64_t minAge = 0);

  // CollectiveScheduling.cpp
  /// Executes a waiting collective that is valid without its missing
  /// participants, and returns whether there was one.
  bool resumeOptionalCollective();

  // Deadlock.cpp
  /// Returns a hash of the state of the threads that may be spinning.
  uint64_t hashState() const;
  /// Returns whether the IR shows that each yielded group is in a loop that
  /// only a change of memory can end.
  bool areSpinLoopsInvariant() const;
  SmallVector<BlockedThreads> getBlockedThreads();

private:
  /// A set of subgroups, sized for the smallest subgroup size.
  using SubgroupSet = std::bitset<maxBlockSize / 4>;

  struct ReconvergenceEntry {
    uint32_t pc;
    ReconvergenceEntry *parent;
    /// The number of threads that have neither arrived nor bypassed this entry.
    unsigned numPending;
    unsigned callDepth;
    /// The value of `numRounds` when the entry was pushed.
    uint64_t firstRound;
    ThreadList arrived;
    /// The branches that reconverge here, and the subgroups that each one
    /// split.
    SmallVector<std::pair<const ReconvergencePoint *, SubgroupSet>, 1> splits;
    /// For a call frame, at which no jump arrives: the program counter of the
    /// call, and the callee's saved registers if the call is recursive.
    std::optional<uint32_t> callSite;
    std::vector<TaggedValue> savedRegisters;
  };

  struct ThreadGroup {
    ThreadList threads;
    uint32_t pc = 0;
    ReconvergenceEntry *stackTop = nullptr;
  };

  /// Executes `group` until it stops being runnable, and then returns false, or
  /// until it branches after the step `endStep`.
  bool runGroup(ThreadGroup &group, uint64_t endStep);
  void recordInstruction(const ThreadGroup &group);
  void preempt(bool mayBeSpinning);
  void reportStepLimit();
  /// Appends `group` to `groups`, or merges it with a member that is at the
  /// same point, if that cannot change the participants of a collective.
  void insertGroup(std::vector<ThreadGroup> &groups, ThreadGroup &&group);
  SubgroupSet getSubgroupSet(ThreadRange threads) const;
  void exitThreads(ThreadGroup &group);
  // The `execute` functions that return a bool return whether `group` is still
  // runnable.
  bool executeJump(ThreadGroup &group, uint32_t target);
  bool executeBranch(ThreadGroup &group, const Branch &branch);
  void pushReconvergenceEntries(ThreadGroup &group, int reconvergenceIndex,
                                ArrayRef<ThreadList> parts);
  void executeCall(ThreadGroup &group, const Call &call);
  bool executeReturn(ThreadGroup &group);
  void pushEntry(ThreadGroup &group, uint32_t pc);
  void popEntry(ThreadGroup &group);
  void resumeIfComplete(ReconvergenceEntry *entry);
  // These functions print debug output. Callers test `isDebugging` first.
  void printEvent(StringRef event, ThreadRange threads, uint32_t pc) const;
  void printDivergence(uint32_t pc, ArrayRef<ThreadList> parts) const;
  /// Calls `visit` with the split subgroups of each pending branch whose
  /// unspecified ranges contain `group`.
  void
  forEachUnspecifiedSplit(const ThreadGroup &group,
                          function_ref<void(const SubgroupSet &)> visit) const;

  // CollectiveScheduling.cpp
  bool arriveAtCollective(ThreadGroup &group);
  const ParticipantSpec &getParticipantSpec(const ThreadGroup &group) const;
  ThreadList findWaitingThreads(const ParticipantSpec &participants,
                                ThreadRange threads, ThreadRange present);
  void executeCollective(ArrayRef<ThreadGroup *> groups, ThreadRange threads);
  static bool isSameCallContext(const ThreadGroup &a, const ThreadGroup &b);
  ThreadList findSeparatedThreads(const ThreadGroup &leader,
                                  ThreadRange threads) const;
  struct WaitingCollective {
    SmallVector<ThreadGroup *> groups;
    /// The threads of `groups`, and those of them that lack a participant.
    ThreadList present, incomplete;
  };
  WaitingCollective findWaitingCollective(const ThreadGroup &leader);
  ThreadList findDelayedThreads(const WaitingCollective &collective);
  std::vector<ThreadGroup> takeWaitingThreads(ArrayRef<ThreadGroup *> groups,
                                              ThreadRange threads);
  void resumeCollective(const WaitingCollective &collective,
                        ThreadRange delayed);
  using CollectiveFilter = function_ref<bool(const ParticipantSpec &)>;
  bool resumeWaiting(CollectiveFilter mayForce = {});
  const InstructionAnnotation *getAnnotation(const ThreadGroup &group) const;
  ThreadList findThreadsMatchedAcrossOps();
  void executeAcrossOps(ThreadGroup &group, ArrayRef<ThreadGroup> matched);
  bool resumeAcrossOps();
  void reportPartialCollective(const ThreadGroup &group, ThreadRange threads);

  // Waiting.cpp
  const WaitCondition *getWaitCondition(uint32_t pc) const;
  bool executeWait(ThreadGroup &group);
  bool isRepeatedPoll(const ThreadGroup &group);
  void yield(ThreadGroup &group);
  bool sleepWhileBlocked(ThreadGroup &group);
  ThreadList findSleepingThreads(const ThreadGroup &group);
  bool wakeSleepingThreads();
  bool awaitsExit() const;
  bool resumeBlockedThreads();

  Machine &machine;
  const Program &program;
  const bool tracksSplits;
  /// Caches the state of the debug channel, whose lookup is too slow to repeat
  /// at each branch.
  const bool isDebugging;
  const function_ref<bool()> shouldStop;
  const ThreadGroup *currentGroup = nullptr;
  /// The last group in `ready` runs next. Those in `waiting` are at a
  /// collective, those in `sleeping` are at a named barrier or a blocking wait,
  /// and those in `yielded` follow a failed poll.
  std::vector<ThreadGroup> ready, waiting, sleeping, yielded;
  std::deque<ReconvergenceEntry> entryPool;
  std::vector<ReconvergenceEntry *> freeEntries;
  ThreadList exitedThreads;
  NamedBarriers barriers;
  /// The subgroups of which `releaseLanes` has resumed a part.
  SubgroupSet separatedSubgroups;
  /// The hashes of the block's recent polls.
  DenseSet<uint64_t> recentPolls;
  /// The threads that have run in any round that started with a yielded group.
  std::bitset<maxBlockSize> spinningThreads;
  /// The instructions that the last rounds have executed, if they record them.
  std::optional<DenseSet<uint32_t>> executedInstructions;
  /// For each of those rounds, a hash of how many threads executed each one.
  SmallVector<uint64_t, 0> roundHashes;
  uint64_t numRounds = 0;
  /// The number of steps that the block has executed in earlier rounds.
  uint64_t numBlockSteps = 0;
  /// The first thread of the group that executed `Machine::pc`.
  ThreadIndex lastLeader = 0;
};

/// Returns the sorted `threads` without the sorted `excluded`.
ThreadList subtractThreads(ThreadRange threads, ThreadRange excluded);
/// Returns whether `op` was imported from inline assembly.
bool isImportedAssembly(const Program &program, Operation *op);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_SCHEDULER_H
