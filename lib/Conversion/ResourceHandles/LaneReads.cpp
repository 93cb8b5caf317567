//===- LaneReads.cpp - Reads handles from one lane ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LaneReads.h"
#include "../GPUCollectives/SubgroupUtils.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Models/TargetInfo.h"

using namespace mlir;
using namespace mlir::gpusafe;

std::optional<HandleAccess>
gpusafe::getTargetHandleAccess(Operation *op, const Target &target) {
  std::optional<HandleAccess> access = getHandleAccess(op);
  bool hasTextures =
      target.getInfo().getResourceHandleKind() == ResourceHandleKind::Texture;
  return access && access->isTexture == hasTextures ? access : std::nullopt;
}

bool gpusafe::supportsLaneRead(Value value, const Target &target) {
  Type type = value.getType();
  if (auto vector = dyn_cast<VectorType>(type))
    return target.getInfo().hasScalarRegisters() &&
           vector.getElementType().isInteger(32) &&
           LLVMEmitter::isWordDecomposable(value);
  // Flat, global and constant pointers, and buffer descriptors.
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return target.getInfo().hasScalarRegisters() &&
           llvm::is_contained({0u, 1u, 4u, descriptorSpace},
                              pointer.getAddressSpace());
  return type.isSignlessInteger(16) || type.isSignlessInteger(32) ||
         type.isSignlessInteger(64);
}

Value gpusafe::descriptorToWords(LLVMEmitter &emitter, Value value) {
  if (!isPointerTo(value, descriptorSpace))
    return value;
  return emitter.bitcast(emitter.create<LLVM::PtrToIntOp>(
                             emitter.builder.getIntegerType(128), value),
                         VectorType::get(4, emitter.builder.getI32Type()));
}

Value gpusafe::wordsToDescriptor(LLVMEmitter &emitter, Value words, Type type) {
  if (words.getType() == type)
    return words;
  return emitter.create<LLVM::IntToPtrOp>(
      type, emitter.bitcast(words, emitter.builder.getIntegerType(128)));
}

Value gpusafe::createReadFirstLane(LLVMEmitter &emitter, const Target &target,
                                   Value value) {
  auto wrapper =
      ConvergentOp::create(emitter.builder, emitter.loc, value.getType(),
                           Scope::Subgroup, Participation::Active, Value());
  OpBuilder::InsertionGuard guard(emitter.builder);
  emitter.builder.createBlock(&wrapper.getRegion());
  Value words = descriptorToWords(emitter, value);
  Value uniformWords = emitReadFirstLane(emitter, target, words);
  YieldOp::create(emitter.builder, emitter.loc,
                  wordsToDescriptor(emitter, uniformWords, value.getType()));
  return wrapper.getResult(0);
}

bool gpusafe::isLaneRead(Operation *op, DeviceCallGraph &callGraph) {
  auto isBroadcastOrShuffle = [&](Operation &inner) {
    LaneOpKind kind =
        callGraph.getLaneOpSummary(&inner).value_or(LaneOpSummary()).kind;
    return kind == LaneOpKind::Broadcast || kind == LaneOpKind::Shuffle;
  };
  if (auto wrapper = dyn_cast_if_present<ConvergentOp>(op))
    return llvm::any_of(wrapper.getRegion().getOps(), isBroadcastOrShuffle);
  return op && isBroadcastOrShuffle(*op);
}

bool gpusafe::backendInfersUniformity(Region *region, const Target &target) {
  auto function = region->getParentOfType<FunctionOpInterface>();
  return target.getInfo().infersUniformityFromBlockSize() && function &&
         findFunctionAttribute(function, "nvvm.reqntid");
}
