//===- NamedBarriers.h - The numbered barriers of a block -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Models PTX's `barrier.sync`, `barrier.arrive` and `barrier.red`, which count
// whole warps. A thread first waits for the other lanes of its warp. The warp
// then arrives, and the barrier completes when enough warps have arrived:
//
//   warp 0: bar.arrive 1, 64   // 32 of 64 threads; warp 0 continues
//   warp 1: bar.sync 1, 64     // 64 of 64 threads; warp 1 continues

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_NAMEDBARRIERS_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_NAMEDBARRIERS_H

#include "Machine.h"

#include <bitset>
#include <map>

namespace mlir::gpusafe::interpreter {

class NamedBarriers {
public:
  explicit NamedBarriers(Machine &machine) : machine(machine) {}
  void reset();

  /// Records that `threads` execute the barrier at `Machine::pc`.
  void arrive(const ParticipantSpec &participants, ThreadRange threads);
  /// Completes the barriers that lack only exited threads, and may ignore them.
  void update();
  bool isBlocked(ThreadIndex thread) const { return blocked[thread]; }
  /// Returns whether the exit of a thread could unblock another.
  bool awaitsExit() const;
  /// Returns a noun phrase for what the blocked `thread` waits for.
  std::string describeWait(ThreadIndex thread) const;

  /// Reports a warp of which only some lanes are at a barrier, and lets it
  /// arrive. Returns whether there was one.
  bool forcePartialWarp();
  /// Reports and completes a barrier that lacks threads without being part of a
  /// cyclic wait: its count exceeds the block size, or nothing else blocks a
  /// thread. `areOthersWaiting` indicates threads at other collectives. Returns
  /// whether there was one.
  bool forceIncompleteBarrier(bool areOthersWaiting);

private:
  /// The threads of one warp that are at one instruction.
  struct Arrival {
    const ParticipantSpec *participants;
    uint32_t pc;
    ThreadList threads;
  };
  /// A warp that waits for its other lanes.
  struct PartialWarp {
    ThreadIndex firstThread;
    uint64_t barrierId;
    SmallVector<Arrival, 1> arrivals = {};
    uint64_t lanes = 0;
  };
  struct Barrier {
    /// The thread count, or 0 for the whole block.
    uint64_t threadCount = 0;
    bool ignoresExitedThreads = true;
    /// The number of arrived warps times the warp size.
    uint64_t numArrived = 0;
    /// The arrivals that wait for the barrier to complete.
    std::vector<Arrival> waiters;
    /// The accesses that precede the other arrivals, if there are any.
    std::optional<Clock> released;
  };

  uint64_t getExitedLanes(ThreadIndex firstThread) const;
  uint64_t getMissingLanes(const PartialWarp &warp) const;
  uint64_t getRequiredCount(const Barrier &barrier) const;
  uint64_t readThreadCount(const Arrival &arrival, const Barrier &barrier);
  void arriveWarp(PartialWarp warp);
  void completeBarrier(uint64_t barrierId);
  Report *reportArrival(ReportKind kind, const Arrival &arrival,
                        const Twine &message);

  Machine &machine;
  std::vector<PartialWarp> partialWarps;
  std::map<uint64_t, Barrier> barriers;
  std::bitset<maxBlockSize> blocked;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_NAMEDBARRIERS_H
