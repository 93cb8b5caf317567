//===- GridScheduler.h - Schedules the blocks of a launch -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Clusters run one after another, and the blocks of a cluster run in rounds.
// When no resident thread makes progress, the scheduler tries these steps in
// order, until one of them changes something:
//
//   1. Complete an asynchronous operation.
//   2. Release threads from reconvergence points.
//   3. Make more clusters resident, because a spin loop may wait for them.
//   4. Report a deadlock.
//
// The last three need evidence that loops are spinning: the state of a block
// repeats while no memory changes, or, except for the report, many rounds pass.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_GRIDSCHEDULER_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_GRIDSCHEDULER_H

#include "Scheduler.h"

#include <chrono>

namespace mlir::gpusafe::interpreter {

class GridScheduler {
public:
  /// Returns a machine whose parameters and variables are initialized.
  using MachineFactory = function_ref<std::unique_ptr<Machine>()>;

  GridScheduler(const Program &program, const Launch &launch,
                Execution &execution, MachineFactory createMachine);
  GridScheduler(const GridScheduler &) = delete;
  GridScheduler &operator=(const GridScheduler &) = delete;

  /// Executes all blocks. Returns false if the launch ends early.
  bool run();

private:
  struct ResidentBlock {
    std::unique_ptr<Machine> machine;
    std::unique_ptr<Scheduler> scheduler;
    /// The state at the start of the current search for a repeated state.
    uint64_t stateHash = 0;
    /// Whether the block cannot leave its state unless memory changes.
    bool isStuck = false;
    /// The number of rounds in one cycle of a block that is stuck.
    uint64_t period = 0;
  };
  struct ResidentCluster {
    ~ResidentCluster() { destroyBlockStates(); }
    void destroyBlockStates();
    bool hasFinished() const;

    std::vector<ResidentBlock> blocks;
    std::vector<Machine *> machines;
  };

  std::unique_ptr<ResidentCluster> createCluster();
  void startCluster();
  bool startMoreClusters();
  uint64_t getMaxResidentClusters() const;
  bool runRound();
  void finishBlock(ResidentBlock &block);
  /// Returns whether `predicate` holds for a block that has not exited.
  bool anyRunningBlock(function_ref<bool(ResidentBlock &)> predicate);
  uint64_t countStateChanges() const;
  void resetStallCounts();
  bool areAllBlocksStuck();
  bool releaseThreads(uint64_t minAge);
  bool resolveStall();
  bool pollCallbacks();

  // Deadlock.cpp
  void reportDeadlock();

  const Program &program;
  const Launch &launch;
  Execution &execution;
  const MachineFactory createMachine;
  const std::function<bool()> shouldStop = [this] { return pollCallbacks(); };
  std::vector<std::unique_ptr<ResidentCluster>> resident, pool;
  /// The first block of the next cluster, unless all clusters have started.
  std::optional<Dim3> nextBlockId = Dim3{};
  uint64_t numFinishedBlocks = 0;
  /// The number of consecutive rounds in which each thread group waited or
  /// yielded, and of those in which no memory changed either.
  uint64_t numStalledRounds = 0, numIdleRounds = 0;
  /// Whether a spin loop of this launch has needed a release of threads.
  bool hasReleasedThreads = false;
  /// The result of `countStateChanges` at the last release.
  uint64_t numChangesAtRelease = 0;
  bool hasTrapped = false;
  uint64_t nextCallbackStep = 0;
  std::chrono::steady_clock::time_point nextCallbackTime;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_GRIDSCHEDULER_H
