//===- StructuredOps.h - Ops with implicit loops or distribution ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_STRUCTUREDOPS_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_STRUCTUREDOPS_H

#include "Decoder.h"

namespace mlir::gpusafe::interpreter {

/// Emits the results of `map`. `operands` are its dimensions and its symbols.
Regs emitAffineMap(Decoder &decoder, AffineMap map, ArrayRef<Reg> operands);

/// Decodes the current op if it is a structured linalg op or a softmax on
/// memrefs.
bool decodeLinalg(Decoder &decoder);

/// Decodes the current op if it is a gpu.warp_execute_on_lane_0.
bool decodeWarpExecution(Decoder &decoder);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_STRUCTUREDOPS_H
