//===- OpKinds.h - Barriers, branches and plain accesses ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Classifies single ops, whatever their dialect.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_OPKINDS_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_OPKINDS_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe::workgroup {

/// Returns whether `op` waits for all threads of the block, and has no result.
bool isBlockBarrier(Operation *op);
/// Returns whether `op` is a block barrier that orders all memory by itself.
/// AMD's `s_barrier` needs fences for that.
bool isFullBarrier(Operation *op);
/// Returns whether `op` only informs the optimizer or a debugger.
bool isAnnotation(Operation *op);
/// Returns whether `op` goes to successor 0 if operand 0 is true, and otherwise
/// to successor 1.
bool isConditionalBranch(Operation *op);

/// Returns the address operand if `op` is a scalar-indexed load or store that
/// is neither volatile nor atomic, and otherwise null.
Value getPlainAccessBase(Operation *op);
/// Returns the value that the plain load or store `op` transfers.
inline Value getAccessedValue(Operation *op) {
  return op->getNumResults() ? op->getResult(0) : op->getOperand(0);
}

/// Calls `callback` with each op that may execute directly after `op`. The ops
/// in the regions of `op` follow it.
void forEachNextOp(Operation *op, function_ref<void(Operation *)> callback);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_OPKINDS_H
