//===- SimplifyTiles.h - Tile bounds to plain guards ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_SIMPLIFYTILES_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_SIMPLIFYTILES_H

#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::reblocking {

/// Replaces the clamped bounds that tiling leaves in a variant with comparisons
/// of global IDs. Returns whether it found such a bound.
bool simplifyTiles(KernelContext &context);

} // namespace mlir::gpusafe::reblocking

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_SIMPLIFYTILES_H
