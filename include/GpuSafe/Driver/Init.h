//===- Init.h - Registration ----------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_DRIVER_INIT_H
#define GPUSAFE_DRIVER_INIT_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::gpusafe {

/// Registers the gpusafe dialect, every upstream dialect and extension, and the
/// translations to and from LLVM IR.
void registerAllDialects(DialectRegistry &registry);

/// Registers GpuSafe's passes and pipelines, and not upstream's. Calls after
/// the first have no effect.
void registerAllPasses();

/// Calls `registerAllDialects` and `registerAllPasses`.
void registerEverything(DialectRegistry &registry);

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_INIT_H
