//===- Calls.cpp - Calls and returns --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A call frame is an entry on the reconvergence stack. Each function has a
// fixed range of registers, so only a recursive call saves and restores them.

#include "Scheduler.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

static constexpr unsigned maxCallDepth = 1000;

unsigned Scheduler::getCallDepth() const {
  return currentGroup->stackTop ? currentGroup->stackTop->callDepth : 0;
}

/// Copies the registers `from` to `to` in `threads`. Calls `beforeWrite` after
/// all reads and before any write.
static void copyRegisters(Machine &machine, ThreadRange threads,
                          ArrayRef<Reg> from, ArrayRef<Reg> to,
                          function_ref<void()> beforeWrite) {
  SmallVector<TaggedValue, 256> values;
  values.reserve(from.size() * threads.size());
  for (Reg reg : from)
    for (ThreadIndex thread : threads)
      values.push_back(machine[reg][thread]);
  beforeWrite();
  const TaggedValue *value = values.begin();
  for (Reg reg : to)
    for (ThreadIndex thread : threads)
      machine[reg][thread] = *value++;
}

void Scheduler::executeCall(ThreadGroup &group, const Call &call) {
  const Function &callee = program.functions[call.callee];
  bool isRecursive = false;
  for (ReconvergenceEntry *entry = group.stackTop; entry && !isRecursive;
       entry = entry->parent)
    isRecursive = entry->callSite && entry->pc == program.labels[callee.end];
  pushEntry(group, program.labels[callee.end]);
  ReconvergenceEntry &frame = *group.stackTop;
  frame.callSite = group.pc;
  ++frame.callDepth;
  if (frame.callDepth > maxCallDepth)
    return machine.trap(
        group.threads,
        "stack overflow: the call of '" + machine.getCurrentOpName() +
            "' exceeds the limit of " + Twine(maxCallDepth) + " nested calls");
  copyRegisters(machine, group.threads, call.arguments, callee.parameters, [&] {
    if (isRecursive)
      frame.savedRegisters.assign(machine[{callee.firstRegister, i64}],
                                  machine[{callee.endRegister, i64}]);
  });
  group.pc = program.labels[callee.entry];
}

bool Scheduler::executeReturn(ThreadGroup &group) {
  if (!group.stackTop) {
    exitThreads(group);
    return false;
  }
  ReconvergenceEntry &frame = *group.stackTop;
  assert(frame.callSite && "threads must reconverge before they return");
  const Call &call =
      program.calls[program.instructions[*frame.callSite].operand];
  const Function &callee = program.functions[call.callee];
  copyRegisters(machine, group.threads, callee.results, call.results, [&] {
    TaggedValue *registers = machine[{callee.firstRegister, i64}];
    for (size_t row = 0; row < frame.savedRegisters.size();
         row += machine.blockSize)
      for (ThreadIndex thread : group.threads)
        registers[row + thread] = frame.savedRegisters[row + thread];
  });
  group.pc = *frame.callSite + 1;
  popEntry(group);
  return true;
}
