//===- OperandChecks.cpp - Checks of asynchronous operations --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "OperandChecks.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

void interpreter::emitForEachThread(
    Decoder &decoder, std::function<void(Machine &, ThreadIndex)> action) {
  ++decoder.numEffects;
  decoder.emit(
      [action = std::move(action)](Machine &machine, ThreadRange threads) {
        for (ThreadIndex thread : threads)
          action(machine, thread);
      });
}

void interpreter::reportInvalidUse(Machine &machine, ThreadIndex thread,
                                   const Twine &problem) {
  machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
    return ("'" + machine.getCurrentOpName() + "' " + problem).str();
  });
}

bool interpreter::checkAddressSpace(Machine &machine, ThreadIndex thread,
                                    const TaggedValue &address,
                                    MemorySpace space) {
  std::optional<MemorySpace> actual = machine.memory.getSpace(address);
  if (address.taint || !actual || actual == space ||
      (actual == MemorySpace::Constant && space == MemorySpace::Global))
    return true;
  const MemoryObject &object =
      machine.memory.getObject(machine.memory.getObjectIndex(address));
  reportInvalidUse(machine, thread,
                   Twine("requires an address in ") +
                       (space == MemorySpace::Global ? "global" : "workgroup") +
                       " memory, but gets one in " + object.name);
  return false;
}

uint64_t interpreter::readAsyncOperand(Machine &machine, ThreadIndex thread,
                                       Reg reg) {
  const TaggedValue &value = machine[reg][thread];
  machine.checkUse(thread, value, "an operand");
  return value.bits & reg.type.getMask();
}

void interpreter::reportExitDuringCopy(Machine &machine, ThreadIndex thread,
                                       Operation *copy, StringRef remedy) {
  machine.reportFaultAt(ReportKind::AsyncHazard, copy, thread, [&] {
    return llvm::formatv("the block exits while '{0}' may still read its "
                         "workgroup memory; {1}",
                         getDisplayName(copy), remedy);
  });
}
