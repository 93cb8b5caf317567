//===- VectorAccesses.h - Loads and stores of vectors ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_VECTORACCESSES_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_VECTORACCESSES_H

#include "Intrinsics.h"

namespace mlir::gpusafe::interpreter {

/// Decodes the current op if it is a vector op that accesses memory.
/// `outerMask` and `passthru` are the operands of an enclosing vector.mask, or
/// null.
bool decodeVectorAccess(Decoder &decoder, Value outerMask = nullptr,
                        Value passthru = nullptr);

/// Decodes the current op as a vector.load of `memref` at `indices`, or as a
/// vector.store if `stored` is not null.
bool decodeUnmaskedVectorAccess(Decoder &decoder, Value memref,
                                ArrayRef<Reg> indices, Value stored = nullptr);

/// Decodes `call` if it is llvm.masked.expandload or compressstore.
OptionalRegs decodeCompressedAccess(Decoder &decoder,
                                    const IntrinsicCall &call);

/// `Decoder::emitLoad` and `Decoder::emitStore` for a `layout` with packed
/// rows.
Regs emitPackedLoad(Decoder &decoder, Reg address, const TypeLayout &layout);
void emitPackedStore(Decoder &decoder, Reg address, ArrayRef<Reg> value,
                     const TypeLayout &layout);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_VECTORACCESSES_H
