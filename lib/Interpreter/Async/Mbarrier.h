//===- Mbarrier.h - NVIDIA's barriers in workgroup memory -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An mbarrier counts the arrivals and the bytes that its current phase lacks.
// When both counts are zero the phase completes, and a thread that observes
// this acquires everything that the arrivals and the copies have released:
//
//   mbarrier.init [b], 1;                // lacks 1 arrival
//   mbarrier.arrive.expect_tx [b], 512;  // lacks 512 bytes
//   cp.async.bulk [tile], [x], 512, [b]; // defers a signal of 512 bytes
//   mbarrier.try_wait.parity p, [b], 0;  // delivers it: phase 0 completes
//
// A deferred signal is delivered only when a thread waits for its mbarrier and
// no thread can run, so a copy completes as late as the program allows.

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_MBARRIER_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_MBARRIER_H

#include "../Decode/Decoder.h"

namespace mlir::gpusafe::interpreter {

void emitMbarrierInit(Decoder &decoder, Reg address, Reg count);
void emitMbarrierInvalidate(Decoder &decoder, Reg address);

struct MbarrierArrival {
  Reg address;
  /// The number of arrivals. The default is 1.
  std::optional<Reg> count = {};
  /// The operand of `.expect_tx`.
  std::optional<Reg> expectedBytes = {};
  bool isDrop = false, isNoComplete = false;
  bool isRelaxed = false, hasClusterScope = false;
};
/// Emits an arrival, and returns the opaque state that precedes it.
Reg emitMbarrierArrive(Decoder &decoder, const MbarrierArrival &arrival);
/// Emits `complete_tx` if `isCompletion` is set, and `expect_tx` otherwise.
void emitTransactionUpdate(Decoder &decoder, Reg address, Reg bytes,
                           bool isCompletion);
/// Emits the extraction of the pending arrival count from `state`.
Reg emitPendingCount(Decoder &decoder, Reg state);

struct MbarrierPhase {
  Reg address;
  /// The phase's parity if `isParity` is set, and an arrival's state otherwise.
  Reg value;
  bool isParity;
};
/// Emits a test of whether `phase` has completed, and returns its i1 result.
Reg emitMbarrierTest(Decoder &decoder, const MbarrierPhase &phase);
/// Emits an instruction that blocks until `phase` has completed.
void emitMbarrierWait(Decoder &decoder, const MbarrierPhase &phase);

/// What an asynchronous operation does to an mbarrier when it completes.
struct DeferredSignal {
  Clock completion;
  uint64_t bytes = 0;
  bool isArrival = false;
  /// Whether the pending count is raised at once, to offset the arrival.
  bool incrementsPendingCount = false;
  /// Whether the operation reads the workgroup memory of the issuing block.
  bool readsWorkgroupMemory = false;
};
/// Queues `signal`, of the current instruction, at the mbarrier at `address`.
void deferSignal(Machine &machine, ThreadIndex thread,
                 const TaggedValue &address, DeferredSignal signal);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_MBARRIER_H
