//===- GridStrideLoop.h - A grid-stride loop as a serial loop -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The threads of a grid-stride loop together run each iteration once, so one
// thread can run all of them. `IterationSpace` then makes that loop an axis, if
// its iterations are independent:
//
//   blocks (g) of 256:   for i = global_id to n step 256 * g { body(i) }
//   =>
//   blocks (1) of 1:     for i = 0 to n { body(i) }

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_GRIDSTRIDELOOP_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_GRIDSTRIDELOOP_H

#include "GpuSafe/Transforms/KernelPass.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::reblocking {

/// Returns the loop that has all effects of the variant of `context`, starts at
/// the global ID of a one-dimensional block, and has no result. It may be null.
scf::ForOp findGridStrideLoop(const KernelContext &context);

/// Rewrites the variant of `context`, which has such a loop and no collective,
/// for one thread. After a failure the variant must be erased.
LogicalResult serializeGridStrideLoop(KernelContext &context);

} // namespace mlir::gpusafe::reblocking

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_GRIDSTRIDELOOP_H
