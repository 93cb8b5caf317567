//===- PackBlocks.h - Merges blocks of one subgroup -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_PACKBLOCKS_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_PACKBLOCKS_H

#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe {

/// Does what --gpusafe-pack-blocks does, for a pass that is about to add a
/// barrier, which would prevent that.
void packBlocks(KernelContext &context);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_PACKBLOCKS_H
