//===- LostUpdates.h - Checks volatile read-modify-writes -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_LOSTUPDATES_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_LOSTUPDATES_H

#include "Program.h"

namespace mlir::gpusafe::interpreter {

/// Checks the load of a volatile `*address += x` in global memory, before
/// `threads` execute it. Reports a race if two of them have one address, or if
/// the last store there is neither ordered before the load nor observed by an
/// earlier atomic or volatile read. `addresses` is indexed by thread.
void checkLostUpdates(Machine &machine, ThreadRange threads,
                      const TaggedValue *addresses, uint64_t offset,
                      unsigned size);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_LOSTUPDATES_H
