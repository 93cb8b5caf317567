//===- OptimizedKernels.h - What the kernel passes record -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The kernel passes leave attributes for `--gpusafe-dispatch-variants`, which
// removes them. A manifest is read from them just before that.

#ifndef GPUSAFE_TRANSFORMS_LAUNCH_OPTIMIZEDKERNELS_H
#define GPUSAFE_TRANSFORMS_LAUNCH_OPTIMIZEDKERNELS_H

#include "GpuSafe/Models/LaunchVariant.h"

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// A unit attribute on each kernel that a kernel pass has changed.
constexpr StringLiteral optimizedAttrName = "gpusafe.optimized";

/// Returns whether `variant` is profitable, and some launch may satisfy it.
bool isUsableVariant(const LaunchVariant &variant);

/// Returns the kernel functions in `root` that have a body, in order.
SmallVector<Operation *> collectKernelFunctions(Operation *root);

/// Returns whether a function in `root` requests waves of 64, which then
/// applies to all the code that is compiled with it.
bool containsWave64Function(Operation *root);

/// Returns whether `root` contains a gpu.launch_func.
bool hasKernelLaunch(Operation *root);

/// Returns the distance in bytes between consecutive elements of type
/// `elementType` in a memref, if it is a scalar or a one-dimensional vector.
std::optional<unsigned> getElementStrideBytes(Type elementType,
                                              unsigned indexWidth);

/// Returns `indexBitwidth`, or the width of `index` at `op` if that is 0.
unsigned resolveIndexWidth(Operation *op, unsigned indexBitwidth);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_LAUNCH_OPTIMIZEDKERNELS_H
