//===- Variants.h - Creation of launch variants ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_VARIANTS_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_VARIANTS_H

#include "GpuSafe/Models/Launch.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

/// Inserts a copy of `source` at `position`, under a new name that is derived
/// from `kernelName`.
gpu::GPUFuncOp cloneAsVariant(gpu::GPUFuncOp source, StringRef kernelName,
                              Block::iterator position,
                              SymbolTableCollection &symbolTables,
                              IRMapping &mapping);

/// Replaces all that `kernel` declares about its launch with the size `block`.
void declareLaunchSizes(gpu::GPUFuncOp kernel, Dimensions block);

/// Returns whether `op` has the same effect however threads are grouped into
/// blocks and subgroups, given the same IDs, and never waits for a thread.
bool isGroupIndependentOp(Operation *op);

/// Moves `firstOp` and the later ops of its block into an scf.if on
/// `condition`.
void guardRemainingOps(Operation *firstOp, Value condition);

using KernelLaunchMap =
    llvm::MapVector<Operation *, SmallVector<gpu::LaunchFuncOp, 1>>;

/// Returns the launches in `root` of each gpu.func. It omits a launch with
/// clusters, which no variant can replace.
KernelLaunchMap collectKernelLaunches(Operation *root,
                                      SymbolTableCollection &symbolTables);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_VARIANTS_H
