//===- Reciprocal.h - Division by multiplication --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two formulas give `q = n / d` for unsigned integers of W bits and d > 0.
// `mulhi` is the high half of a product.
//
// The *shifted* one needs n <= 2^(W-1) and d <= 2^(W-1) (Granlund and
// Montgomery, "Division by invariant integers using multiplication", 1994):
//
//   s = ceil(log2(d))     m = floor(2^W * (2^s - d) / d) + 1
//   q = (mulhi(n, m) + n) >> s
//
// The *corrected* one holds for every n and d, and its multiplier takes only a
// division of W bits. Since n * m / 2^W > n / d - 1, the estimate `e` is q or
// q - 1:
//
//   m = floor((2^W - 1) / d)
//   e = mulhi(n, m)       q = e + (n - e * d >= d)

#ifndef GPUSAFE_LIB_TRANSFORMS_INDICES_RECIPROCAL_H
#define GPUSAFE_LIB_TRANSFORMS_INDICES_RECIPROCAL_H

#include "../Utils/IntegerDivision.h"
#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::indices {

struct QuotientAndRemainder {
  Value quotient, remainder;
};

/// The scalars that replace an unsigned divisor. If that is 0, computing them
/// is harmless.
struct Reciprocal {
  /// Takes the multiplier for `divisor` from the host, which knows it as
  /// `expr`. `divisor` is an i32 or an i64, and may be a truncation if
  /// `isDividendSmall`. That flag states that each dividend is less than 2^31,
  /// or that it and the divisor are at most 2^31.
  static Reciprocal createOnHost(KernelContext &context,
                                 IntegerBuilder &builder, Value divisor,
                                 LaunchExpr expr, bool isDividendSmall);
  /// Computes the values for `divisor`, which must not be poison.
  static Reciprocal createInKernel(IntegerBuilder &builder, Value divisor);

  /// Divides `dividend`, an unsigned scalar or vector. Its type may be wider
  /// than that of `divisor`, if its value fits that.
  QuotientAndRemainder divide(IntegerBuilder &builder, Value dividend) const;

  Value divisor;
  Value multiplier = nullptr;
  /// Null for the corrected formula.
  Value shift = nullptr;
};

} // namespace mlir::gpusafe::indices

#endif // GPUSAFE_LIB_TRANSFORMS_INDICES_RECIPROCAL_H
