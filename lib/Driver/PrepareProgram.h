//===- PrepareProgram.h - Applies the script that a program depends on ----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_DRIVER_PREPAREPROGRAM_H
#define GPUSAFE_LIB_DRIVER_PREPAREPROGRAM_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::gpusafe {

/// Applies the transform script `@__transform_main` in `module` if it changes
/// the meaning of the code, and then erases it. Other scripts stay unapplied.
LogicalResult applyRequiredTransforms(ModuleOp module);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_PREPAREPROGRAM_H
