//===- Machine.h - The execution state of a launch ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_MACHINE_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_MACHINE_H

#include "Memory.h"

namespace mlir::gpusafe::interpreter {

class HostState;
class Scheduler;

/// The active threads of one subgroup.
struct ActiveSubgroup {
  bool hasLane(uint64_t lane) const { return lane < 64 && lanes >> lane & 1; }

  /// The thread index of lane 0, which may be inactive.
  ThreadIndex firstThread;
  uint64_t lanes;
  ThreadRange threads;
};

/// The state that a feature keeps for one block, such as its pending copies.
struct BlockState {
  virtual ~BlockState() = default;
  /// Is called when no thread of any resident block can run. Completes as few
  /// asynchronous operations as possible, and returns whether there were any.
  virtual bool makeProgress(Machine &) { return false; }
  /// Is called after the last thread of the block has exited.
  virtual void finishBlock(Machine &) {}
};

/// The state that the machines of one launch share.
struct LaunchState {
  struct FaultRecord {
    size_t reportIndex;
    uint64_t firstStep, lastStep;
  };
  DenseMap<std::pair<Operation *, unsigned>, FaultRecord> faultRecords;
  /// The first value of each grid-scope `assume_uniform`, keyed by
  /// `Machine::pathHash` and by the program counter and register.
  DenseMap<std::pair<uint64_t, uint64_t>, uint64_t> gridUniformValues;
  /// The counters of each instruction, if `Launch::recordProfile` is set.
  std::vector<ProfileCounters> profile;
};

/// The registers and the memory on which instructions operate. A machine
/// executes one block at a time.
class Machine {
public:
  Machine(const Program &program, const Launch &launch, Execution &execution,
          LaunchState &launchState, DeviceMemory &device);

  TaggedValue *operator[](Reg reg) {
    return registerFile.data() + size_t(reg.index) * blockSize;
  }
  /// Sets `reg` to `value` in every thread.
  void broadcast(Reg reg, const TaggedValue &value);

  unsigned getLane(ThreadIndex thread) const {
    return thread & (subgroupSize - 1);
  }
  /// Returns the mask of the existing lanes of the subgroup that starts at
  /// thread `first`.
  uint64_t getExistingLanes(ThreadIndex first) const {
    return llvm::maskTrailingOnes<uint64_t>(
        std::min(subgroupSize, blockSize - first));
  }
  /// Returns the maximum number of a block's threads in one instance of
  /// `scope`.
  unsigned getScopeSize(Scope scope) const {
    return scope == Scope::Subgroup    ? subgroupSize
           : scope == Scope::Warpgroup ? 4 * subgroupSize
                                       : maxBlockSize;
  }
  SmallVector<ActiveSubgroup, 8> getSubgroups(ThreadRange threads) const;
  uint64_t getLinearBlockIndex() const;
  unsigned getCallDepth() const;
  /// Returns the display name of the op that is being executed.
  std::string getCurrentOpName() const;
  /// Returns whether the execution model specifies the current thread group.
  bool isSpecified() const;

  /// Records a fault of `thread` at the current op. If it is the first fault of
  /// its `kind` there, calls `message` for its text and returns the new report.
  /// Otherwise returns null.
  template <typename Message>
  Report *reportFault(ReportKind kind, ThreadIndex thread, Message message) {
    return reportFaultAt(kind, program.instructions[pc].op, thread, message);
  }
  /// Records a fault as `reportFault` does, but at `op`.
  template <typename Message>
  Report *reportFaultAt(ReportKind kind, Operation *op, ThreadIndex thread,
                        Message message) {
    Report *report = recordFault(kind, op, thread);
    if (report)
      report->message = message();
    return report;
  }
  /// Returns whether `value` is untainted. Otherwise reports that the taint
  /// reaches `useDescription`, such as "a store".
  bool checkUse(ThreadIndex thread, const TaggedValue &value,
                const char *useDescription) {
    if (value.taint)
      reportTaint(thread, value.taint, useDescription);
    return !value.taint;
  }
  /// Reports undefined behaviour in `threads`, and terminates the block.
  void trap(ThreadRange threads, const Twine &message);

  /// Returns this block's instance of `State`, a subclass of `BlockState`. It
  /// is created on first use, and lives until the block's cluster has finished.
  template <typename State>
  State &getBlockState() {
    static char key;
    for (auto &[stateKey, state] : blockStates)
      if (stateKey == &key)
        return static_cast<State &>(*state);
    return static_cast<State &>(
        *blockStates.emplace_back(&key, std::make_unique<State>()).second);
  }
  /// Records that the current instruction read `value` from `address` with an
  /// atomic or volatile access. A thread group that repeats its reads yields.
  void recordPoll(uint64_t address, uint64_t value) {
    pollHash = ((pollHash + address) * 0x9e3779b97f4a7c15 + value) << 1 | 1;
  }
  /// Returns the counters of the current instruction, or null unless
  /// `Launch::recordProfile` is set.
  ProfileCounters *getProfileCounters() {
    return launch.recordProfile ? &launchState.profile[pc] : nullptr;
  }

  const Program &program;
  const Launch &launch;
  Execution &execution;
  LaunchState &launchState;
  /// The number of threads in a block, and of lanes in a subgroup.
  const unsigned blockSize, subgroupSize;
  /// The three-dimensional ID of each thread.
  std::vector<Dim3> threadIds;
  Memory memory;
  Scheduler *scheduler = nullptr;
  /// The state of the host program, if this machine executes a host function.
  HostState *host = nullptr;
  Dim3 blockId = {};
  /// The machines of the blocks of this block's cluster, by rank.
  ArrayRef<Machine *> cluster;
  unsigned clusterRank = 0;
  /// Whether all the threads of the block have exited.
  bool hasExited = false;
  /// Increases whenever this block changes memory or other state that a loop
  /// could observe. A loop during which it is constant may be spinning.
  uint64_t numStateChanges = 0;
  /// A hash of the current instruction's `recordPoll` calls, or 0 for none.
  uint64_t pollHash = 0;
  SmallVector<std::pair<const void *, std::unique_ptr<BlockState>>, 4>
      blockStates;
  uint32_t pc = 0;
  bool isTrapped = false;
  /// A hash of the jumps that the block has executed.
  uint64_t pathHash = 0;
  /// The operands of a `gpu.all_reduce` while its region combines them.
  std::vector<TaggedValue> allReduceOperands;
  /// The arguments that each thread has appended to an unfinished AMD printf.
  DenseMap<unsigned, SmallVector<TaggedValue>> printfMessages;

private:
  Report *recordFault(ReportKind kind, Operation *op, ThreadIndex thread);
  void reportTaint(ThreadIndex thread, Taint taint, const char *useDescription);

  std::vector<TaggedValue> registerFile;
};

/// Merges `additional` into the sorted list `threads`.
void mergeThreads(ThreadList &threads, ThreadRange additional);

/// Formats `threads` as a list of ranges, such as "0-15, 32".
std::string formatThreadList(ThreadRange threads);
/// Formats the first `count` lanes of `laneMask`, such as "xxxx.... ..x.".
std::string formatLaneMask(uint64_t laneMask, unsigned count);
/// Formats `position`, such as "(1, 0, 0)".
std::string toString(const Dim3 &position);
/// Formats an integer as signed, and a float in its shortest round-trip form.
std::string toString(ScalarType type, uint64_t bits);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_MACHINE_H
