//===- OpRanges.h - Rewrites of consecutive ops ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An *op range* is consecutive ops of one block, from a first to a last one.

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_OPRANGES_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_OPRANGES_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Moves the op range into the then region of an scf.if on `condition`, and a
/// copy of it into the else region. Returns the ops of the copy. A result that
/// has no use, such as that of an atomic, remains unused.
SmallVector<Operation *> versionOps(Operation *first, Operation *last,
                                    Value condition);

/// Calls `transform` on the op range with its affine ops lowered, and returns
/// its result, which says whether it changed the IR. If it did not, the affine
/// ops stay.
bool transformWithoutAffineOps(
    Operation *first, Operation *last,
    function_ref<bool(ArrayRef<Operation *>)> transform);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_OPRANGES_H
