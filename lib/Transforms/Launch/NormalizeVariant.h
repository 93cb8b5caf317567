//===- NormalizeVariant.h - The initial form of a variant -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_NORMALIZEVARIANT_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_NORMALIZEVARIANT_H

#include "GpuSafe/Models/Launch.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

/// Returns an op of `kernel` that no variant may contain even after
/// normalization, or null. This is cheaper than `normalizeVariant`.
Operation *findOpaqueOp(gpu::GPUFuncOp kernel);

/// Gives `variant` one block of structured code, with no calls to definitions
/// and no affine ops. On failure it returns the op that prevents this, and the
/// variant must be erased.
Operation *normalizeVariant(gpu::GPUFuncOp variant,
                            SymbolTableCollection &symbolTables);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_NORMALIZEVARIANT_H
