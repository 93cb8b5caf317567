//===- LaneReads.h - Reads handles from one lane --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Builds the per-target ops that read a value from the first active lane, with
// which a handle becomes uniform.

#ifndef GPUSAFE_LIB_CONVERSION_RESOURCEHANDLES_LANEREADS_H
#define GPUSAFE_LIB_CONVERSION_RESOURCEHANDLES_LANEREADS_H

#include "../Common/LLVMEmitter.h"
#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Models/Target.h"

namespace mlir::gpusafe {

/// Returns the access that `op` makes through the kind of handle that `target`
/// has, if any.
std::optional<HandleAccess> getTargetHandleAccess(Operation *op,
                                                  const Target &target);

/// Returns whether `target` can read a value of the type of `value` from one
/// lane, as `createReadFirstLane` and a waterfall loop do.
bool supportsLaneRead(Value value, const Target &target);

/// Converts a buffer descriptor to `vector<4xi32>`, the only form in which the
/// back end reads one from a lane. Returns any other `value` unchanged.
Value descriptorToWords(LLVMEmitter &emitter, Value value);
/// Inverts `descriptorToWords`, given the original `type`.
Value wordsToDescriptor(LLVMEmitter &emitter, Value words, Type type);

/// Returns `value` of the first active lane, read in a `gpusafe.convergent`.
Value createReadFirstLane(LLVMEmitter &emitter, const Target &target,
                          Value value);

/// Returns whether `op` is, or wraps, a broadcast or a shuffle. It may be null.
bool isLaneRead(Operation *op, DeviceCallGraph &callGraph);

/// Returns whether the back end itself proves values in `region`
/// subgroup-uniform. ptxas does in a kernel with a required block size.
bool backendInfersUniformity(Region *region, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_RESOURCEHANDLES_LANEREADS_H
