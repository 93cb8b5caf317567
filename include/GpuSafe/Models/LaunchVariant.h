//===- LaunchVariant.h - Faster entries of a kernel -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A launch variant is an optimized copy of a kernel. If the conditions of the
// variant hold for a launch of the kernel, the host may launch the variant
// instead, with the variant's grid and block size and with extra arguments. A
// gpu.func is a variant if it has the attribute `gpusafe.variant`. Of the
// variants of one kernel, the first in the module whose conditions hold is
// used.

#ifndef GPUSAFE_MODELS_LAUNCHVARIANT_H
#define GPUSAFE_MODELS_LAUNCHVARIANT_H

#include "GpuSafe/Models/LaunchExpr.h"

#include "mlir/IR/BuiltinAttributes.h"

#include <array>

namespace mlir::gpusafe {

using LaunchSizes = std::array<LaunchExpr, 3>;

struct LaunchVariant {
  static constexpr StringLiteral attrName = "gpusafe.variant";

  /// Reads the attribute of `function`. Fails if it is absent or malformed.
  static std::optional<LaunchVariant> read(Operation *function);
  void write(Operation *function) const;

  /// The original kernel, which is in the same symbol table.
  FlatSymbolRefAttr kernel;
  SmallVector<LaunchExpr> conditions;
  LaunchSizes grid, block;
  /// The values of the parameters that follow those of `kernel`.
  SmallVector<LaunchExpr> extraArguments;
  /// Whether a pass has made the variant faster than `kernel`.
  bool isProfitable = false;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_LAUNCHVARIANT_H
