//===- BackwardSlice.cpp - Recomputes a value elsewhere -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "BackwardSlice.h"

namespace mlir::gpusafe {

Value cloneBackwardSlice(OpBuilder &builder, Value value, IRMapping &mapping,
                         function_ref<bool(Value)> isAvailable,
                         function_ref<void(Operation *)> updateCopy) {
  if (mapping.contains(value) || isAvailable(value))
    return mapping.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  assert(op && "the slice uses a block argument that is not mapped");
  for (Value operand : op->getOperands())
    cloneBackwardSlice(builder, operand, mapping, isAvailable, updateCopy);
  Operation *copy = builder.clone(*op, mapping);
  if (updateCopy)
    updateCopy(copy);
  return mapping.lookup(value);
}

} // namespace mlir::gpusafe
