//===- OperandChecks.h - Checks of asynchronous operations ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_OPERANDCHECKS_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_OPERANDCHECKS_H

#include "../Decode/Decoder.h"

namespace mlir::gpusafe::interpreter {

/// Emits an instruction with side effects that calls `action` for each thread.
void emitForEachThread(Decoder &decoder,
                       std::function<void(Machine &, ThreadIndex)> action);

/// Reports undefined behaviour. `problem` continues a sentence that starts with
/// the name of the current op.
void reportInvalidUse(Machine &machine, ThreadIndex thread,
                      const Twine &problem);

/// Returns whether `address` is in `space`, and reports it otherwise. Constant
/// memory counts as global. An address in no object passes, because the bounds
/// check describes it better.
bool checkAddressSpace(Machine &machine, ThreadIndex thread,
                       const TaggedValue &address, MemorySpace space);

/// Returns the value of `reg` in `thread`. Reports a tainted value.
uint64_t readAsyncOperand(Machine &machine, ThreadIndex thread, Reg reg);

/// Reports that the block of `machine` exits while `copy`, which `thread`
/// issued, may read its workgroup memory. `remedy` names the missing wait.
void reportExitDuringCopy(Machine &machine, ThreadIndex thread, Operation *copy,
                          StringRef remedy);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_OPERANDCHECKS_H
