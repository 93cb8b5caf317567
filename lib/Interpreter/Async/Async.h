//===- Async.h - Decodes asynchronous copies and mbarriers ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each spelling has a thin front end, which fills in a descriptor of
// CopyGroups.h, BulkCopies.h, Mbarrier.h or TensorMapOps.h:
//
//   nvgpu.device_async_copy                  AsyncOps.cpp
//   nvvm.cp.async.shared.global              AsyncOps.cpp
//   llvm.nvvm.cp.async.ca.shared.global.16   AsyncIntrinsics.cpp
//   cp.async.ca.shared.global                AsyncInstructions.cpp

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_ASYNC_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_ASYNC_H

#include "../Decode/Intrinsics.h"

namespace mlir::gpusafe::interpreter {

class PTXInstruction;

/// Decodes `decoder.op` if it is an asynchronous copy, a wait for one, or an op
/// on an mbarrier or a tensor map, in any vendor's dialect.
bool decodeAsyncOp(Decoder &decoder);
OptionalRegs decodeAsyncIntrinsic(Decoder &decoder, const IntrinsicCall &call);
bool decodeAsyncInstruction(PTXInstruction &instruction);

// LoadsToLDS.cpp
bool decodeLDSLoadOp(Decoder &decoder);
OptionalRegs decodeLDSLoadIntrinsic(Decoder &decoder,
                                    const IntrinsicCall &call);
/// Emits a wait for all of AMD's loads to workgroup memory. The back end
/// inserts one at each release fence.
void emitLDSLoadWait(Decoder &decoder);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_ASYNC_H
