//===- Machine.cpp - The execution state of a launch ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Machine.h"
#include "Scheduler.h"
#include "UnwrittenReads.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

void mlir::gpusafe::interpreter::mergeThreads(ThreadList &threads,
                                              ThreadRange additional) {
  ThreadList merged;
  merged.resize_for_overwrite(threads.size() + additional.size());
  std::merge(threads.begin(), threads.end(), additional.begin(),
             additional.end(), merged.begin());
  threads = std::move(merged);
}

Machine::Machine(const Program &program, const Launch &launch,
                 Execution &execution, LaunchState &launchState,
                 DeviceMemory &device)
    : program(program), launch(launch), execution(execution),
      launchState(launchState), blockSize(launch.geometry.getBlockSize()),
      subgroupSize(launch.geometry.subgroupSize), memory(*this, &device),
      registerFile(size_t(program.numRegisters) * blockSize) {
  assert(blockSize > 0 && blockSize <= maxBlockSize &&
         llvm::isPowerOf2_32(subgroupSize) &&
         "the launch must have been verified");
  const Dim3 &shape = launch.geometry.block;
  for (unsigned t = 0; t < blockSize; ++t)
    threadIds.push_back(
        {t % shape[0], t / shape[0] % shape[1], t / shape[0] / shape[1]});
  for (const auto &[index, value] : program.constants)
    broadcast({index, i64}, value);
}

void Machine::broadcast(Reg reg, const TaggedValue &value) {
  std::fill_n((*this)[reg], blockSize, value);
}

SmallVector<ActiveSubgroup, 8>
Machine::getSubgroups(ThreadRange threads) const {
  SmallVector<ActiveSubgroup, 8> subgroups;
  while (!threads.empty()) {
    ThreadIndex first = threads.front() - getLane(threads.front());
    uint64_t lanes = 0;
    size_t count = 0;
    for (; count < threads.size() && threads[count] < first + subgroupSize;
         ++count)
      lanes |= uint64_t(1) << (threads[count] - first);
    subgroups.push_back({first, lanes, threads.take_front(count)});
    threads = threads.drop_front(count);
  }
  return subgroups;
}

uint64_t Machine::getLinearBlockIndex() const {
  const Dim3 &grid = launch.geometry.grid;
  return blockId[0] + grid[0] * (blockId[1] + uint64_t(grid[1]) * blockId[2]);
}

unsigned Machine::getCallDepth() const { return scheduler->getCallDepth(); }

std::string Machine::getCurrentOpName() const {
  return getDisplayName(program.instructions[pc].op);
}

bool Machine::isSpecified() const { return scheduler->isSpecified(); }

Report *Machine::recordFault(ReportKind kind, Operation *op,
                             ThreadIndex thread) {
  uint64_t step = execution.numSteps;
  auto [entry, isNew] = launchState.faultRecords.try_emplace(
      {op, unsigned(kind)},
      LaunchState::FaultRecord{execution.reports.size(), step, step});
  if (isNew)
    return &execution.reports.emplace_back(
        Report{kind, op, {}, blockId, {thread}, {}, 1, launch.geometry});
  Report &report = execution.reports[entry->second.reportIndex];
  if (entry->second.firstStep == step) {
    auto *position = llvm::lower_bound(report.threads, thread);
    if (position == report.threads.end() || *position != thread)
      report.threads.insert(position, thread);
  }
  if (entry->second.lastStep != step)
    ++report.count;
  entry->second.lastStep = step;
  return nullptr;
}

void Machine::reportTaint(ThreadIndex thread, Taint taint,
                          const char *useDescription) {
  assert(taint && "the value must be tainted");
  if (isUnwrittenTaint(taint))
    return reportUnwrittenUse(*this, thread, taint, useDescription);
  Operation *origin = program.taintOrigins[taint & ~poisonBit];
  Operation *user = program.instructions[pc].op;
  auto describeUse = [&] {
    return std::string(useDescription) + " in '" + getDisplayName(user) + "'";
  };
  if (taint & poisonBit) {
    if (Report *report = recordFault(ReportKind::Poison, user, thread)) {
      report->message = "poison reaches " + describeUse();
      report->notes.emplace_back(origin->getLoc(),
                                 "the poison originates in '" +
                                     getDisplayName(origin) + "'");
    }
  } else if (Report *report =
                 recordFault(ReportKind::InactiveLane, origin, thread)) {
    report->message =
        "'" + getDisplayName(origin) + "' reads from an inactive lane";
    report->notes.emplace_back(user->getLoc(),
                               "the value reaches " + describeUse());
  }
}

void Machine::trap(ThreadRange threads, const Twine &message) {
  for (ThreadIndex thread : threads)
    reportFault(ReportKind::UndefinedBehavior, thread,
                [&] { return message.str(); });
  isTrapped = true;
}
