//===- MbarrierState.h - The mbarriers of a block -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_MBARRIERSTATE_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_MBARRIERSTATE_H

#include "Mbarrier.h"

namespace mlir::gpusafe::interpreter {

/// The limit of an mbarrier's arrival counts, and of its byte count.
constexpr int64_t maxMbarrierCount = (1 << 20) - 1;

struct Mbarrier {
  struct QueuedSignal : DeferredSignal {
    Machine *issuer;
    ThreadIndex thread;
    Operation *op;
  };

  /// Returns a noun phrase such as "the mbarrier at byte 8 of @barriers".
  std::string getName() const;
  /// Returns a noun phrase for the current phase and what it lacks.
  std::string describePhase() const;
  /// Starts the next phase if the current one lacks nothing.
  void advanceIfComplete();
  /// Delivers signals until the phase completes. Returns false if there are
  /// none.
  bool deliverSignals();

  MemoryRange range;
  Operation *initialization = nullptr;
  uint64_t phase = 0;
  /// The arrivals of each phase, and those that the current phase lacks.
  int64_t expectedCount = 0, pendingCount = 0;
  /// The expected bytes less the received bytes.
  int64_t pendingBytes = 0;
  /// What has been released so far, and up to the end of the previous phase.
  Clock released, completed;
  std::deque<QueuedSignal> signals;
  /// Whether a wait has observed the completion of the previous phase.
  bool isCompletionObserved = true;
  bool isUsed = false, hasDrops = false;
  /// Whether the current access to `range` is that of an mbarrier operation.
  bool isAccessExpected = false;
};

/// The valid mbarriers in the workgroup memory of one block.
class MbarrierTable : public BlockState {
public:
  /// Returns the mbarrier at `address` in any block of the cluster, or null.
  /// Reports nothing.
  static Mbarrier *find(Machine &machine, const TaggedValue &address);
  /// Returns the mbarrier at `address`, or reports why there is none. Unless
  /// `mayBeRemote` is set, it must belong to the block of `machine`.
  static Mbarrier *resolve(Machine &machine, ThreadIndex thread,
                           const TaggedValue &address, bool mayBeRemote);
  static void initialize(Machine &machine, ThreadIndex thread,
                         const TaggedValue &address, uint64_t count);
  static void invalidate(Machine &machine, ThreadIndex thread,
                         const TaggedValue &address);

  void finishBlock(Machine &machine) override;

private:
  std::map<std::pair<const MemoryObject *, uint64_t>, Mbarrier> mbarriers;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_MBARRIERSTATE_H
