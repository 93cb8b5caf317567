//===- LinearIndex.h - Indices as sums of multiples -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_LINEARINDEX_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_LINEARINDEX_H

#include "GpuSafe/Analysis/Symbolic/LinearExpr.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe::reblocking {

/// A sum modulo 2^64, in which each value occurs once.
using LinearIndex = LinearExpr<Value, uint64_t>;

/// Returns whether `op` adds, subtracts, multiplies by a constant, or truncates
/// an `index`. These commute with a reduction modulo the width of the result.
bool isLinearOp(Operation *op);

/// Expands `value` through a bounded number of linear ops.
LinearIndex expandLinearIndex(Value value);

uint64_t getCoefficient(const LinearIndex &index, Value variable);

/// Emits `index` in `type`, which no variable is narrower than.
Value emitLinearIndex(IntegerBuilder &builder, const LinearIndex &index,
                      Type type);

} // namespace mlir::gpusafe::reblocking

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_LINEARINDEX_H
