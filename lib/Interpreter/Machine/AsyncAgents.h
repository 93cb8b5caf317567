//===- AsyncAgents.h - The order of asynchronous accesses -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The race detector treats an `AsyncAgent` as a block of its own, with its own
// logical time. No barrier includes the agent's accesses, so they are ordered
// only before the threads that acquire them, directly or transitively:
//
//   cp.async [a], [x], 16;   // recorded at time 0
//   cp.async.commit_group;   // releases the clock {agent: 1}
//   cp.async [b], [y], 16;   // recorded at time 1
//   cp.async.commit_group;   // releases the clock {agent: 2}
//   cp.async.wait_group 1;   // acquires {agent: 1}
//
// Each agent adds a leaf to the clocks. Operations that complete in order must
// therefore share an agent, or a loop of them takes quadratic time.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_ASYNCAGENTS_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_ASYNCAGENTS_H

#include "Memory.h"

namespace mlir::gpusafe::interpreter {

/// Returns the accesses that `issuers`, or all threads if it is empty, have
/// recorded for `agent` so far. Later accesses of `agent` get a later time, and
/// can race with these.
Clock releaseAgent(Machine &machine, AsyncAgent agent,
                   ThreadRange issuers = {});

/// Reports a hazard if `thread` is about to write `bytes` to `range`, and
/// `agent` has written other values there since its last release.
void checkOverlappingWrite(Machine &machine, AsyncAgent agent,
                           ThreadIndex thread, MemoryRange range,
                           ArrayRef<uint8_t> bytes);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_ASYNCAGENTS_H
