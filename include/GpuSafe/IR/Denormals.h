//===- Denormals.h - A function's denormal mode ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_DENORMALS_H
#define GPUSAFE_IR_DENORMALS_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/FloatingPointMode.h"

namespace mlir::gpusafe {

/// Returns the denormal mode for `type`, or its element type, in the function
/// that contains `op`. It comes from `denormal_fp_math` and
/// `denormal_fp_math_f32`, or from LLVM's spellings in `passthrough`. An
/// invalid mode counts as dynamic.
llvm::DenormalMode getDenormalMode(Operation *op, Type type);

inline bool preservesDenormals(Operation *op, Type type) {
  return getDenormalMode(op, type) == llvm::DenormalMode::getIEEE();
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_IR_DENORMALS_H
