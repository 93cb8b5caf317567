//===- BackwardSlice.h - Recomputes a value elsewhere ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_BACKWARDSLICE_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_BACKWARDSLICE_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::gpusafe {

/// Returns `value` at the insertion point of `builder`. Copies the ops that
/// compute it, operands first, except for the values that `mapping` has or that
/// satisfy `isAvailable`. Each copy is added to `mapping`, and is passed to
/// `updateCopy` if that is set. The caller must check that copying is legal.
Value cloneBackwardSlice(OpBuilder &builder, Value value, IRMapping &mapping,
                         function_ref<bool(Value)> isAvailable,
                         function_ref<void(Operation *)> updateCopy = nullptr);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_BACKWARDSLICE_H
