//===- Elementwise.h - Operations on vector elements ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_ELEMENTWISE_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_ELEMENTWISE_H

#include "Intrinsics.h"

namespace mlir::gpusafe::interpreter {

/// Returns the name of the primitive that MLIR or LLVM calls `name`, or an
/// empty string if there is none.
StringRef getPrimitiveName(StringRef name, bool isFloat);
/// Returns the flags and the rounding mode of the current op.
Modifiers getModifiers(Decoder &decoder);

/// Emits `primitive` for each element of `operands`. An operand with one scalar
/// is broadcast.
Regs emitElementwise(Decoder &decoder, StringRef primitive,
                     ArrayRef<Regs> operands, ArrayRef<ScalarType> results,
                     Modifiers modifiers = {});
/// Emits the primitive `first` for the first half of the results of `call`, and
/// `second` for the second half.
Regs emitPrimitivePair(Decoder &decoder, const IntrinsicCall &call,
                       StringRef first, StringRef second);
/// Extracts `count` bits of `value`, starting at bit `start`.
Reg emitBitFieldExtract(Decoder &decoder, Reg value, Reg start, Reg count,
                        bool isSigned);

/// Returns whether `type` is an integer of over 64 bits, or a vector of them.
bool isWideInteger(Type type);
/// Emits `primitive` on the operands of the current op, where an operand or the
/// result `type` is a wide integer.
Regs emitWidePrimitive(Decoder &decoder, StringRef primitive, Type type);

/// Decodes the current op, which belongs to the complex dialect.
bool decodeComplex(Decoder &decoder);

/// Extracts the element at `index` from `regs`, in which each element has
/// `width` scalars. An out-of-range index yields poison.
Regs emitExtractElement(Decoder &decoder, ArrayRef<Reg> regs, size_t width,
                        Reg index);
Regs emitInsertElement(Decoder &decoder, ArrayRef<Reg> regs,
                       ArrayRef<Reg> element, Reg index);
/// Decodes the current op as a shuffle of its concatenated operands by `mask`.
bool decodeVectorShuffle(Decoder &decoder, ArrayRef<int64_t> mask);
Reg emitHorizontalReduction(Decoder &decoder, StringRef primitive,
                            ArrayRef<Reg> regs);

/// Returns the shape of `value`, which is empty for a scalar.
ArrayRef<int64_t> getShape(Value value);
using Coordinates = SmallVector<int64_t>;
/// Returns `element(position, linearIndex)` for each position in `shape`, in
/// row-major order.
Regs generateElements(ArrayRef<int64_t> shape,
                      function_ref<Reg(Coordinates, int64_t)> element);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_ELEMENTWISE_H
