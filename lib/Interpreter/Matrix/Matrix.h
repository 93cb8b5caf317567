//===- Matrix.h - Entry points of the matrix instructions -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decodes the matrix instructions of NVIDIA and of the gpu dialect, in each of
// their spellings:
//
//   nvgpu.mma.sync, nvvm.mma.sync, gpu.subgroup_mma_compute   // ops
//   llvm.nvvm.mma.m16n8k16.row.col.f32.f32                    // intrinsics
//   mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32         // PTX

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_MATRIX_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_MATRIX_H

#include "../Decode/Intrinsics.h"

namespace mlir::gpusafe::interpreter {

class PTXInstruction;

/// Decodes the current op if it is a matrix op. Every op must pass through this
/// function first, because it also emits the check that an op does not use the
/// accumulator of an incomplete `wgmma`.
bool decodeMatrixOp(Decoder &decoder);
OptionalRegs decodeMatrixIntrinsic(Decoder &decoder, const IntrinsicCall &call);
bool decodeMatrixInstruction(PTXInstruction &instruction);

/// Returns the scalars that each thread holds for a value of `type`, or
/// `std::nullopt` if that is not a matrix type of the gpu or nvgpu dialect.
std::optional<SmallVector<ScalarType>> getMatrixTypeScalars(Type type);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_MATRIX_H
