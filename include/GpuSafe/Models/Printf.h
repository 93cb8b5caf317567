//===- Printf.h - The parameters of a printf format -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_PRINTF_H
#define GPUSAFE_MODELS_PRINTF_H

#include "mlir/IR/Types.h"

namespace mlir::gpusafe {

/// How a format reads one argument.
struct PrintfParameter {
  /// Returns whether a narrower integer argument of `type` is sign-extended.
  bool extendsSign(Type type) const;

  /// 32 or 64.
  unsigned bitWidth;
  /// Whether the conversion is `d` or `i`, or the argument is that of a `*`.
  bool isSigned;
};

/// Returns one entry for each argument that `format` reads.
SmallVector<PrintfParameter> parsePrintfParameters(StringRef format);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_PRINTF_H
