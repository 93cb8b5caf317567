//===- TensorMapOps.h - Creates, changes and reads tensor maps ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_TENSORMAPOPS_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_TENSORMAPOPS_H

#include "../Decode/Decoder.h"
#include "TensorMap.h"

namespace mlir::gpusafe::interpreter {

/// Decodes the current op, an `nvgpu.tma.create.descriptor`.
bool decodeTensorMapCreation(Decoder &decoder);
/// Decodes the current op, a call of the runtime function to which that op is
/// lowered.
bool decodeTensorMapEncodeCall(Decoder &decoder);

/// Emits a `tensormap.replace` of `field`, which has PTX's name. `ordinal` is
/// the dimension, for a field that has one value for each.
void emitTensorMapReplace(Decoder &decoder, Reg address, StringRef field,
                          std::optional<Reg> ordinal, Reg value);
/// Emits a `tensormap.cp_fenceproxy`.
void emitTensorMapPublish(Decoder &decoder, Reg destination, Reg source);
/// Emits the proxy fence that acquires the tensor map at `address`.
void emitTensorMapAcquire(Decoder &decoder, Reg address);

/// Reads the tensor map at `address`. If it is invalid, reports that and
/// terminates the block, as the hardware does.
std::optional<TensorMap> loadTensorMap(Machine &machine, ThreadIndex thread,
                                       const TaggedValue &address);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_TENSORMAPOPS_H
