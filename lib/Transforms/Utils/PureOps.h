//===- PureOps.h - Which ops can be copied, merged or speculated ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's `isPure` does not answer these questions. It holds for
// collectives, whose results depend on the other active threads, and for ops
// such as llvm.urem, which are undefined for some operands.

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_PUREOPS_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_PUREOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Returns whether `op` has no region and no effect, and is not a collective.
bool isPureComputation(Operation *op);

/// Returns whether a copy of `op` elsewhere in the thread has the same results:
/// it is a pure computation, or it reads an ID or a size of the launch.
bool isRematerializable(Operation *op);

/// Returns whether the results of `op` depend only on its operands and on the
/// thread that executes it. Unlike `isRematerializable`, this accepts the
/// vector and ub dialects, and not the LLVM dialect or gpu.global_id.
bool isThreadLocalPureOp(Operation *op);

/// Returns whether the pure `op` may have undefined behavior where the source
/// does not execute it.
bool isUnsafeToSpeculate(Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_PUREOPS_H
