//===- SSAConstruction.h - SSA form for one variable ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_UTILS_SSACONSTRUCTION_H
#define GPUSAFE_TRANSFORMS_UTILS_SSACONSTRUCTION_H

#include "mlir/IR/Block.h"

namespace mlir::gpusafe {

/// Calls `callback(i, value)` with the value that a variable has at the start
/// of `blocks[i]`. `valueAtEnd` maps each block that assigns the variable to
/// its last assigned value, and `initial` is the value before any assignment.
///
/// Adds block arguments where different values meet; they are minimal if the
/// CFG is reducible. Every branch in the region must implement
/// BranchOpInterface.
void findReachingValues(const DenseMap<Block *, Value> &valueAtEnd,
                        Value initial, ArrayRef<Block *> blocks,
                        function_ref<void(size_t, Value)> callback);

/// Makes each use of `original` read whichever of `original` and `copy` was
/// executed last. The two are definitions of one variable in different blocks
/// of a region.
void repairSSA(Value original, Value copy);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_SSACONSTRUCTION_H
