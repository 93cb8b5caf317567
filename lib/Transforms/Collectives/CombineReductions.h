//===- CombineReductions.h - The steps of the pass ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_COLLECTIVES_COMBINEREDUCTIONS_H
#define GPUSAFE_LIB_TRANSFORMS_COLLECTIVES_COMBINEREDUCTIONS_H

#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::reductions {

/// Unrolls each short loop with a constant trip count that has one of
/// `shuffles`.
void unrollShuffleLoops(KernelContext &context, LaneModel &laneModel,
                        ArrayRef<Operation *> shuffles);

/// Replaces the trees of shuffles that the target has faster instructions for.
void raiseShuffleTrees(KernelContext &context);

/// Moves independent gpu.all_reduce ops next to each other. The lowering gives
/// adjacent ones the same barriers.
void groupWorkgroupReductions(KernelContext &context);

} // namespace mlir::gpusafe::reductions

#endif // GPUSAFE_LIB_TRANSFORMS_COLLECTIVES_COMBINEREDUCTIONS_H
