//===- GridScheduler.cpp - Schedules the blocks of a launch ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// GridScheduler.h describes the algorithm.

#include "GridScheduler.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

GPUSAFE_STATISTIC(numExecutedBlocks, "schedule", "Number of blocks executed");

/// The limits on the blocks that are resident together, and on their registers.
static constexpr uint64_t maxResidentBlocks = 4096,
                          maxResidentRegisterBytes = uint64_t(1) << 30;
/// The numbers of stalled rounds after which a loop that changes its state
/// counts as spinning: for a step that is cheap or has helped before, and for
/// any other.
static constexpr uint64_t shortStall = 16, longStall = 1024;
/// The number of idle rounds that are recorded for `areSpinLoopsInvariant`.
static constexpr uint64_t numRecordedRounds = 8;

/// Returns whether the idle round `roundNumber`, counted from 1, is among the
/// `numRecordedRounds` that end at `shortStall` or at a higher power of two.
static bool isRecordedRound(uint64_t roundNumber) {
  uint64_t lastRound = std::max(shortStall, llvm::bit_ceil(roundNumber));
  return lastRound - roundNumber < numRecordedRounds;
}

GridScheduler::GridScheduler(const Program &program, const Launch &launch,
                             Execution &execution, MachineFactory createMachine)
    : program(program), launch(launch), execution(execution),
      createMachine(createMachine) {}

void GridScheduler::ResidentCluster::destroyBlockStates() {
  for (Machine *machine : machines)
    machine->blockStates.clear();
}

bool GridScheduler::ResidentCluster::hasFinished() const {
  // A trap terminates the cluster, whose other blocks may depend on the block.
  return llvm::all_of(machines, [](Machine *m) { return m->hasExited; }) ||
         llvm::any_of(machines, [](Machine *m) { return m->isTrapped; });
}

std::unique_ptr<GridScheduler::ResidentCluster> GridScheduler::createCluster() {
  auto cluster = std::make_unique<ResidentCluster>();
  cluster->blocks.resize(llvm::product_of(launch.geometry.cluster));
  SmallVector<Memory *> memories;
  for (ResidentBlock &block : cluster->blocks) {
    block.machine = createMachine();
    block.scheduler = std::make_unique<Scheduler>(*block.machine, shouldStop);
    cluster->machines.push_back(block.machine.get());
    memories.push_back(&block.machine->memory);
  }
  for (auto [rank, machine] : llvm::enumerate(cluster->machines)) {
    machine->cluster = cluster->machines;
    machine->clusterRank = rank;
    machine->memory.setCluster(memories);
  }
  return cluster;
}

void GridScheduler::startCluster() {
  if (pool.empty())
    pool.push_back(createCluster());
  resident.push_back(std::move(pool.back()));
  pool.pop_back();

  const Dim3 &size = launch.geometry.cluster;
  Dim3 &first = *nextBlockId;
  for (ResidentBlock &block : resident.back()->blocks) {
    unsigned rank = block.machine->clusterRank;
    block.machine->blockId = {first[0] + rank % size[0],
                              first[1] + rank / size[0] % size[1],
                              first[2] + rank / size[0] / size[1]};
    block.machine->memory.startBlock();
    block.scheduler->startBlock();
    ++numExecutedBlocks;
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    first[axis] += size[axis];
    if (first[axis] < launch.geometry.grid[axis])
      return;
    first[axis] = 0;
  }
  nextBlockId.reset();
}

uint64_t GridScheduler::getMaxResidentClusters() const {
  uint64_t registerBytes = (program.numRegisters + uint64_t(1)) *
                           launch.geometry.getBlockSize() * sizeof(TaggedValue);
  return std::min(maxResidentBlocks, maxResidentRegisterBytes / registerBytes) /
         llvm::product_of(launch.geometry.cluster);
}

/// Doubles the number of resident clusters if a spin loop may wait for them.
/// Returns whether any has started.
bool GridScheduler::startMoreClusters() {
  size_t numResident = resident.size();
  uint64_t limit =
      std::min<uint64_t>(2 * numResident, getMaxResidentClusters());
  if (!nextBlockId || numResident >= limit ||
      !anyRunningBlock(
          [](ResidentBlock &block) { return block.scheduler->pollsMemory(); }))
    return false;
  while (nextBlockId && resident.size() < limit)
    startCluster();
  GPUSAFE_DEBUG("schedule") << resident.size() << " clusters are resident";
  return true;
}

bool GridScheduler::anyRunningBlock(
    function_ref<bool(ResidentBlock &)> predicate) {
  for (const std::unique_ptr<ResidentCluster> &cluster : resident)
    for (ResidentBlock &block : cluster->blocks)
      if (!block.machine->hasExited && predicate(block))
        return true;
  return false;
}

uint64_t GridScheduler::countStateChanges() const {
  uint64_t count = 0;
  for (const std::unique_ptr<ResidentCluster> &cluster : resident)
    for (const Machine *machine : cluster->machines)
      count += machine->numStateChanges;
  return count;
}

void GridScheduler::resetStallCounts() {
  numStalledRounds = 0;
  numIdleRounds = 0;
}

void GridScheduler::finishBlock(ResidentBlock &block) {
  Machine &machine = *block.machine;
  hasTrapped |= machine.isTrapped;
  // A state may create another one.
  for (size_t i = 0; i < machine.blockStates.size() && !machine.isTrapped; ++i)
    machine.blockStates[i].second->finishBlock(machine);
  machine.hasExited = true;
  machine.memory.finishBlock();
  ++numFinishedBlocks;
}

/// Runs one round of each resident block. Returns false if the launch must end.
bool GridScheduler::runRound() {
  using enum Scheduler::RoundResult;
  uint64_t numChanges = countStateChanges();
  bool hasProgressed = false;
  bool isStopped = anyRunningBlock([&](ResidentBlock &block) {
    if (llvm::any_of(block.machine->cluster,
                     [](Machine *machine) { return machine->isTrapped; }))
      return false;
    Scheduler::RoundResult result =
        block.scheduler->runRound(isRecordedRound(numIdleRounds + 1));
    if (result == Finished)
      finishBlock(block);
    hasProgressed |= result != Stalled;
    return result == Stopped;
  });
  ++numStalledRounds;
  numIdleRounds = countStateChanges() == numChanges ? numIdleRounds + 1 : 0;
  if (!hasProgressed)
    return true;
  resetStallCounts();
  for (std::unique_ptr<ResidentCluster> &cluster : resident) {
    if (!cluster->hasFinished())
      continue;
    for (ResidentBlock &block : cluster->blocks)
      if (!block.machine->hasExited)
        finishBlock(block);
    cluster->destroyBlockStates();
    pool.push_back(std::move(cluster));
  }
  llvm::erase(resident, nullptr);
  return !isStopped;
}

/// Returns whether no block can continue unless memory changes. This must be
/// called after each idle round. It uses Brent's cycle detection: the state
/// after 2^k idle rounds is compared with those that follow. Only about 2^(k/2)
/// of them are compared, so that a long finite loop stays fast.
bool GridScheduler::areAllBlocksStuck() {
  uint64_t windowStart = llvm::bit_floor(numIdleRounds);
  uint64_t windowLength = 4 << llvm::Log2_64(numIdleRounds) / 2;
  bool areAllStuck = true;
  anyRunningBlock([&](ResidentBlock &block) {
    Scheduler &scheduler = *block.scheduler;
    if (numIdleRounds == 1)
      block.isStuck = false;
    if (block.isStuck)
      return false;
    if (!scheduler.isSpinning()) {
      block.isStuck = true;
      block.period = 0;
    } else if (numIdleRounds == windowStart && windowStart > 1) {
      block.isStuck =
          numIdleRounds >= shortStall && scheduler.areSpinLoopsInvariant();
      block.period = 1;
      block.stateHash = scheduler.hashState();
    } else if (windowStart > 1 && numIdleRounds <= windowStart + windowLength) {
      block.isStuck = scheduler.hashState() == block.stateHash;
      block.period = numIdleRounds - windowStart;
    }
    areAllStuck &= block.isStuck;
    return false;
  });
  return areAllStuck;
}

/// Releases the threads that have waited to reconverge for `minAge` rounds or,
/// in a block that is stuck, for a whole cycle. Returns whether there were any.
bool GridScheduler::releaseThreads(uint64_t minAge) {
  bool hasReleased = false;
  anyRunningBlock([&](ResidentBlock &block) {
    // `isStuck` is up to date only from the second idle round.
    uint64_t age = numIdleRounds > 1 && block.isStuck ? block.period : minAge;
    hasReleased |= block.scheduler->releaseWholeSubgroups(age) ||
                   block.scheduler->releaseLanes(age);
    return false;
  });
  if (hasReleased) {
    hasReleasedThreads = true;
    numChangesAtRelease = countStateChanges();
  }
  return hasReleased;
}

/// Takes the first applicable step after a stalled round. Returns false for a
/// deadlock.
bool GridScheduler::resolveStall() {
  auto completeOperation = [](ResidentBlock &block) {
    return block.scheduler->completeAwaitedOperation();
  };
  auto completeAnyOperation = [](ResidentBlock &block) {
    return llvm::any_of(block.machine->cluster, [](Machine *machine) {
      return llvm::any_of(machine->blockStates, [&](auto &entry) {
        return entry.second->makeProgress(*machine);
      });
    });
  };
  // A release that has changed nothing is not repeated without evidence.
  auto releaseThreadsEarly = [&] {
    return hasReleasedThreads && countStateChanges() != numChangesAtRelease &&
           releaseThreads(numIdleRounds ? 0 : shortStall / 2);
  };
  auto resumeCollective = [](ResidentBlock &block) {
    return block.scheduler->resumeOptionalCollective();
  };

  // After the first idle round, the cheap steps cannot have become applicable.
  bool isShortStall = numIdleRounds == 1 ||
                      (!numIdleRounds && numStalledRounds % shortStall == 0);
  if (isShortStall &&
      (anyRunningBlock(completeOperation) ||
       anyRunningBlock(completeAnyOperation) || releaseThreadsEarly())) {
    resetStallCounts();
    return true;
  }
  bool isStuck = numIdleRounds && areAllBlocksStuck();
  if (!isStuck && numStalledRounds % longStall)
    return true;
  if (anyRunningBlock(completeOperation) ||
      releaseThreads(isStuck ? 0 : longStall / 2) || startMoreClusters() ||
      anyRunningBlock(resumeCollective)) {
    resetStallCounts();
    return true;
  }
  return !isStuck;
}

/// Calls the callbacks of the launch if they are due. Returns whether the
/// launch has been cancelled.
bool GridScheduler::pollCallbacks() {
  using namespace std::chrono;
  if (execution.numSteps < nextCallbackStep)
    return false;
  nextCallbackStep = execution.numSteps + 64;
  if (!launch.progressCallback && !launch.isCancelled)
    return false;
  steady_clock::time_point now = steady_clock::now();
  if (now < nextCallbackTime)
    return false;
  nextCallbackTime = now + milliseconds(10);
  if (launch.progressCallback)
    launch.progressCallback(numFinishedBlocks);
  execution.wasCancelled |= launch.isCancelled && launch.isCancelled();
  return execution.wasCancelled;
}

bool GridScheduler::run() {
  while (nextBlockId || !resident.empty()) {
    if (resident.empty())
      startCluster();
    if (!runRound())
      return false;
    if (!numStalledRounds || resolveStall())
      continue;
    // The threads probably wait for the block that trapped, which has a report.
    if (!hasTrapped)
      reportDeadlock();
    return false;
  }
  return true;
}
