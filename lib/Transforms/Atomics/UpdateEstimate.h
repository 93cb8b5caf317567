//===- UpdateEstimate.h - Whether a table is profitable -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Filling and flushing a table is profitable only in a block that executes at
// least as many updates as the table has entries. A block estimates its updates
// from its last thread, which has the fewest in most kernels. For
//
//   scf.for %i = %globalId to %n step %threadsInGrid { atomic }
//
// it evaluates the bounds with the IDs of that thread, so the estimate is the
// same in all its threads. A wrong estimate costs only time.

#ifndef GPUSAFE_LIB_TRANSFORMS_ATOMICS_UPDATEESTIMATE_H
#define GPUSAFE_LIB_TRANSFORMS_ATOMICS_UPDATEESTIMATE_H

#include "AtomicAnalysis.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe::atomics {

/// Returns whether a block may execute `updateCount` of the atomics `updates`.
bool mayReachUpdateCount(AtomicAnalysis &analysis,
                         ArrayRef<AtomicReduction> updates,
                         uint64_t updateCount);

/// Creates an i1 that is uniform in the block: whether it probably executes
/// `updateCount`, an index, of the atomics `updates`. `builder` must be at the
/// start of the kernel.
Value createUpdateCountTest(IntegerBuilder &builder, KernelContext &context,
                            AtomicAnalysis &analysis,
                            ArrayRef<AtomicReduction> updates,
                            Value updateCount);

} // namespace mlir::gpusafe::atomics

#endif // GPUSAFE_LIB_TRANSFORMS_ATOMICS_UPDATEESTIMATE_H
