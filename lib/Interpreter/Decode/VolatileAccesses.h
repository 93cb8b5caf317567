//===- VolatileAccesses.h - Classifies volatile accesses ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Kernels use `volatile` and PTX's `.cg` both for flags, which are atomic in
// effect, and for data, which needs synchronization. These functions tell the
// two apart by the uses of the loaded value. In doubt, an access is a flag's.

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_VOLATILEACCESSES_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_VOLATILEACCESSES_H

#include "Decoder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe::interpreter {

/// Returns whether the current op, a volatile load or store, is a PTX access
/// with `.cg` that cannot be part of polling.
bool isCacheGlobalDataAccess(Decoder &decoder);
/// Returns whether `load` starts a volatile `*p += x` or `*p -= x`.
bool isVolatileAccumulation(LLVM::LoadOp load);
/// Returns whether `comparison` is the test of a volatile `if (*q > *p) *p =
/// *q`, a step of a reduction or a sort.
bool isVolatileMinMax(LLVM::ICmpOp comparison);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_VOLATILEACCESSES_H
