//===- SubgroupBroadcast.cpp - Lowers gpu.subgroup_broadcast --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream lowers this op for AMD only, and only for whole words. On NVIDIA
// each word is a shuffle:
//
//   gpu.subgroup_broadcast %value, specific_lane %lane : i32
//
// becomes
//
//   nvvm.shfl.sync idx %members, %value, %lane, 31
//
// `activemask` names only the lanes that have already reconverged. So if every
// lane reaches the op, `%members` names all of them, and the shuffle waits for
// those that exist.

#include "../Common/TargetLoweringInfo.h"
#include "GPUCollectives.h"
#include "SubgroupUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns whether `transformWordsOfAnyType` takes values of `type`.
static bool canBroadcastType(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<FloatType>(complex.getElementType());
  auto vector = dyn_cast<VectorType>(type);
  if (vector && vector.isScalable())
    return false;
  Type element = vector ? vector.getElementType() : type;
  return element.isIndex() || canSplitIntoWords(element);
}

LogicalResult gpusafe::lowerBroadcast(gpu::SubgroupBroadcastOp op,
                                      const Target &target) {
  const GPULoweringInfo &loweringInfo = GPULoweringInfo::get(target);
  if (loweringInfo.hasBroadcastLowering(op.getSrc()))
    return success();
  if (!canBroadcastType(op.getType()))
    return op.emitOpError("cannot be lowered for the type ")
           << op.getType() << " on " << target.chip
           << "; expected a signless integer, index, float, complex or vector "
              "type";
  // No target has a wider index.
  LLVMEmitter emitter(op, /*indexWidth=*/64);
  op.replaceAllUsesWith(loweringInfo.emitBroadcast(emitter, op, target));
  op.erase();
  return success();
}
