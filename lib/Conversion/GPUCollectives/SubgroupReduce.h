//===- SubgroupReduce.h - Reduces within a subgroup -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each `op` here is a gpu.subgroup_reduce or a gpu.all_reduce.

#ifndef GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_SUBGROUPREDUCE_H
#define GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_SUBGROUPREDUCE_H

#include "SubgroupUtils.h"

namespace mlir::gpusafe {

/// Returns whether a reduction of values of `type` can be expanded.
bool canReduceType(Type type);

/// Combines `lhs` and `rhs` with the operator or the region of `op`.
Value emitCombine(LLVMEmitter &emitter, Operation *op, Value lhs, Value rhs);

/// Reduces the operand of `op` over the active lanes. `canReduceType` must hold
/// for its type.
Value emitSubgroupReduction(LLVMEmitter &emitter, Operation *op,
                            const Target &target);

/// Gives lane 0 of a full subgroup the reduction of `value`, which must be the
/// identity of `op` in all but the first `laneCount` lanes.
Value emitPaddedReduction(LLVMEmitter &emitter, Operation *op, Value value,
                          uint64_t laneCount, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_SUBGROUPREDUCE_H
