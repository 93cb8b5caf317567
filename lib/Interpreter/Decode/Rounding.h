//===- Rounding.h - Results that are not rounded exactly ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A comparison of two versions distinguishes three classes of float results:
//
//   arith.divf %a, %b      // exact: both versions must have the same bits
//   div.approx.f32 d, a, b // approximate: differs from the exact operation
//   math.exp %a            // unspecified rounding: a small error is allowed
//
// An approximate instruction returns the exact result plus one ulp, so that it
// differs from the exact operation on every input. A result with unspecified
// rounding receives the error that `Launch::perturbation` selects, from which
// the comparison learns how far each output may deviate. The `emit` functions
// emit nothing unless `DecodeOptions::modelsRounding` is set.

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_ROUNDING_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_ROUNDING_H

#include "Decoder.h"

namespace mlir::gpusafe::interpreter {

/// Returns the result of an approximate hardware instruction whose correctly
/// rounded result is the float `exact`.
Reg emitApproximate(Decoder &decoder, Reg exact);

/// Returns `result` with unspecified rounding, as a library function or a
/// matrix instruction has. An integer is returned as it is.
Reg emitUnspecifiedRounding(Decoder &decoder, Reg result);

/// Returns `result`, which is `primitive` of `operands`, with unspecified
/// rounding if it is a library function, or if the fast-math flags of the
/// current op allow another evaluation.
Reg emitPrimitiveRounding(Decoder &decoder, StringRef primitive,
                          ArrayRef<Reg> operands, Reg result);

/// Returns the bits of `total`, which is the reduction of `operands` by
/// `primitive`, with the error that another order of the operands could cause.
/// Only "fadd" and "fmul" have one.
uint64_t perturbReduction(Machine &machine, StringRef primitive,
                          ScalarType type, ArrayRef<uint64_t> operands,
                          uint64_t total);

/// Returns the bits of `total`, which an atomic addition of `addend` to `old`
/// stores at `address`, with the error that another order or grouping of all
/// the additions there could cause.
uint64_t perturbAtomicSum(Machine &machine, const TaggedValue &address,
                          ScalarType type, uint64_t old, uint64_t addend,
                          uint64_t total);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_ROUNDING_H
