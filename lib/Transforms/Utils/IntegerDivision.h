//===- IntegerDivision.h - A common view of integer divisions -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `ScalarOp` covers only the ops that cannot trap. This view covers the
// quotients and remainders of the arith, index and LLVM dialects.

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_INTEGERDIVISION_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_INTEGERDIVISION_H

#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe {

struct IntegerDivision {
  /// The first three are quotients, and name the direction of their rounding.
  enum class Kind { Truncate, Floor, Ceiling, Remainder };

  /// Returns the view of `op`, which may be null, if it divides scalars or
  /// vectors.
  static std::optional<IntegerDivision> match(Operation *op);
  /// Creates the arith op that performs this division.
  Value createOp(IntegerBuilder &builder) const;

  Kind kind;
  bool isSigned;
  Value dividend, divisor;
};

/// Returns whether `op` is an integer quotient or remainder of any type.
bool isIntegerDivision(Operation *op);
/// Returns whether `op` is an integer division whose divisor may be 0 or -1.
bool isTrappingDivision(Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_INTEGERDIVISION_H
