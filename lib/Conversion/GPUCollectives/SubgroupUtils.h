//===- SubgroupUtils.h - Builds subgroup operations -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The functions here that take a `target` require a GPU.

#ifndef GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_SUBGROUPUTILS_H
#define GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_SUBGROUPUTILS_H

#include "../Common/LLVMEmitter.h"
#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

/// Marks a gpu.subgroup_broadcast that every lane of the subgroup reaches, as
/// the attribute of this name marks a reduction.
constexpr StringLiteral uniformAttrName = "uniform";

/// Returns whether `transformWords` takes values of `type`: a signless integer,
/// a float, or a vector of those with one fixed dimension.
bool canSplitIntoWords(Type type);

/// Calls `transform` on each 32-bit word of `value`, and combines the results
/// into a value of the same type. The last word is padded with zeros.
Value transformWords(LLVMEmitter &emitter, Value value,
                     function_ref<Value(Value)> transform);

/// Extends `transformWords` to index, complex and n-D vector types.
Value transformWordsOfAnyType(LLVMEmitter &emitter, Value value,
                              function_ref<Value(Value)> transform);

/// Emits the linear ID of this thread in its workgroup, and the number of
/// threads in the workgroup. Both are i32.
std::pair<Value, Value> emitLinearThreadIdAndCount(LLVMEmitter &emitter);

/// Returns the number of threads in a workgroup, if the kernel around `op`
/// declares it.
std::optional<uint64_t> getDeclaredThreadCount(Operation *op);

/// Emits the ID of this thread in its subgroup, as an i32.
Value emitLaneId(LLVMEmitter &emitter);

/// Emits the ID of the lowest lane in `laneMask`, which must not be zero.
Value emitFirstLaneId(LLVMEmitter &emitter, Value laneMask);

/// Emits the mask of the active lanes. It has one bit for each lane.
Value emitActiveMask(LLVMEmitter &emitter, const Target &target);

/// Emits the mask of the lanes in `activeMask` whose `predicate` is true.
Value emitBallot(LLVMEmitter &emitter, const Target &target, Value activeMask,
                 Value predicate);

/// Emits the `value` of `lane`, which must be in `activeMask`. `value` must be
/// decomposable into words, or a pointer on a target with scalar registers.
Value emitReadLane(LLVMEmitter &emitter, const Target &target, Value activeMask,
                   Value value, Value lane);

/// Emits the `value` of the first active lane. It takes the types that
/// `emitReadLane` takes.
Value emitReadFirstLane(LLVMEmitter &emitter, const Target &target,
                        Value value);

/// Emits a loop that applies `step` to `initialState` until the first value of
/// the state, a mask of lanes, is zero. Returns the final state.
ValueRange emitLoopOverLanes(LLVMEmitter &emitter, ValueRange initialState,
                             function_ref<SmallVector<Value>(ValueRange)> step);

/// Returns `value` if it is an integer constant, and UINT64_MAX otherwise.
uint64_t getConstantOrMax(Value value);

/// Whether the width of `op` may differ from the subgroup size of `target`.
bool hasPartialWidth(gpu::ShuffleOp op, const Target &target);

/// Replaces the uses of the `valid` result of `op` with the result of
/// `compute`, which may itself use that result.
void replaceValidity(gpu::ShuffleOp op,
                     function_ref<Value(LLVMEmitter &)> compute);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_SUBGROUPUTILS_H
