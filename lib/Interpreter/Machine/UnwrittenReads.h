//===- UnwrittenReads.h - Reads of unwritten workgroup memory -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Compiled code reads unwritten bytes without depending on them: it copies a
// struct with its padding, and prefetches an element past the end of a tile.
//
//   ld.shared.u32 %key, [%end];       // taints %key
//   selp.u32 %next, %key, %other, %p; // drops the taint if %p is false
//   st.global.u32 [%out], %next;      // otherwise reports the load
//
// So a plain read in the LLVM dialect is reported only if none of its bytes is
// written, and only when its value is used. Other reads are reported at once.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_UNWRITTENREADS_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_UNWRITTENREADS_H

#include "Memory.h"

namespace mlir::gpusafe::interpreter {

/// A taint with this bit and without `poisonBit` is not an index into
/// `Program::taintOrigins`, but into the launch's deferred reads.
constexpr Taint unwrittenBit = poisonBit >> 1;

inline bool isUnwrittenTaint(Taint taint) {
  return taint >= unwrittenBit && taint < poisonBit;
}

/// Reports that the current op reads unwritten bytes at `range`.
void reportUnwrittenRead(Machine &machine, ThreadIndex thread,
                         MemoryRange range);
/// Handles a plain read of `size` bytes at `range`, of which at least one is
/// unwritten. Returns the taint of the value.
Taint deferUnwrittenRead(Machine &machine, ThreadIndex thread,
                         MemoryRange range, uint64_t size);
/// Clears the unwritten taints of the integers in `results`, the scalars of one
/// load, in each thread that has loaded a written scalar. They may be padding.
void clearPaddingTaints(Machine &machine, ThreadRange threads,
                        ArrayRef<Reg> results);
/// Reports the read that created `taint`, which reaches `useDescription`.
void reportUnwrittenUse(Machine &machine, ThreadIndex thread, Taint taint,
                        const char *useDescription);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_UNWRITTENREADS_H
