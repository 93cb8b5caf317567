//===- SoftFloat.h - Correctly rounded operations in integers -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_SPIRV_SOFTFLOAT_H
#define GPUSAFE_LIB_TARGET_SPIRV_SOFTFLOAT_H

#include "llvm/IR/IRBuilder.h"

namespace gpusafe_spirv {

enum class SoftFloatOperation {
  Divide,
  Remainder,
  SquareRoot,
  FusedMultiplyAdd,
  /// `ldexp`, with an i32 exponent.
  Scale,
  /// The fraction and the i32 exponent that `frexp` returns.
  Fraction,
  Exponent,
  /// `fptrunc` from double to half.
  TruncateToHalf,
};

/// Emits `operation` on scalars or vectors of half, float or double, as calls
/// of a function that is appended to the module on first use.
llvm::Value *emitSoftFloat(llvm::IRBuilderBase &builder,
                           SoftFloatOperation operation, llvm::Type *resultType,
                           llvm::ArrayRef<llvm::Value *> operands);

} // namespace gpusafe_spirv

#endif // GPUSAFE_LIB_TARGET_SPIRV_SOFTFLOAT_H
