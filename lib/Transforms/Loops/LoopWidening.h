//===- LoopWidening.h - The two kinds of loop that are widened ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LOOPS_LOOPWIDENING_H
#define GPUSAFE_LIB_TRANSFORMS_LOOPS_LOOPWIDENING_H

#include "../Vectorize/GroupLegality.h"
#include "../Vectorize/VectorizationPlan.h"
#include "LaunchConditions.h"

namespace mlir::gpusafe::loops {

/// Gives vector accesses to `loop`, which writes memory, by moving iterations
/// between the threads of `group`. On failure, `group` has the reason.
LogicalResult widenStridedLoop(KernelContext &context, Operation *loop,
                               vectorization::ThreadGroup &group);

/// Gives vector accesses to `loop`, whose step is 1. Emits its own remarks.
LogicalResult widenSequentialLoop(KernelContext &context, Operation *loop);

/// Checks that the unit-stride loads of `plan` may precede, and its unit-stride
/// stores may follow, all accesses of other iterations. Adds what that needs to
/// `conditions`.
LogicalResult
checkVectorAccessOrder(const vectorization::VectorizationPlan &plan,
                       LaunchConditions &conditions);

/// Returns whether `memref` is a view of a kernel's global memory.
bool isInGlobalMemory(Value memref);

} // namespace mlir::gpusafe::loops

#endif // GPUSAFE_LIB_TRANSFORMS_LOOPS_LOOPWIDENING_H
