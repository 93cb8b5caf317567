//===- ROCDLCollectives.cpp - Subgroup operations for AMD -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The lanes of a wave run in lockstep under the execution mask, so these
// instructions take no mask:
//
//   %active = rocdl.ballot %true : i64
//   %r = rocdl.readlane %value, %lane

#include "../GPUCollectives/SubgroupUtils.h"
#include "GpuSafe/Support/Debug.h"
#include "ROCDLLoweringInfo.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;

Value ROCDLLoweringInfo::emitActiveMask(LLVMEmitter &emitter,
                                        Type maskType) const {
  return emitter.create<ROCDL::BallotOp>(
      maskType,
      emitter.create<LLVM::ConstantOp>(emitter.builder.getI1Type(), 1));
}

Value ROCDLLoweringInfo::emitBallot(LLVMEmitter &emitter, Value activeMask,
                                    Value predicate) const {
  return emitter.create<ROCDL::BallotOp>(activeMask.getType(), predicate);
}

Value ROCDLLoweringInfo::emitReadLane(LLVMEmitter &emitter, Value, Value value,
                                      Value lane) const {
  return emitter.create<ROCDL::ReadlaneOp>(value.getType(), value, lane);
}

Value ROCDLLoweringInfo::emitReadFirstLane(LLVMEmitter &emitter, const Target &,
                                           Value value) const {
  return emitter.create<ROCDL::ReadfirstlaneOp>(value.getType(), value);
}

bool ROCDLLoweringInfo::hasBroadcastLowering(Value value) const {
  Type type = value.getType();
  return type.isIndex() || isa<LLVM::LLVMPointerType>(type) ||
         LLVMEmitter::isWordDecomposable(value);
}

Value ROCDLLoweringInfo::emitBroadcast(LLVMEmitter &emitter,
                                       gpu::SubgroupBroadcastOp op,
                                       const Target &) const {
  return transformWordsOfAnyType(emitter, op.getSrc(), [&](Value word) {
    return emitter.create<gpu::SubgroupBroadcastOp>(
        word.getType(), word, op.getLane(), op.getBroadcastType());
  });
}

bool ROCDLLoweringInfo::hasShuffleLowering(Value value) const {
  return LLVMEmitter::isWordDecomposable(value) &&
         (!isa<VectorType>(value.getType()) ||
          LLVMEmitter::width(value) % 32 == 0);
}

/// Emits the ID of the lane that `lane` reads in `op`.
static Value emitSourceLane(LLVMEmitter &emitter, gpu::ShuffleOp op,
                            Value lane) {
  switch (op.getMode()) {
  case gpu::ShuffleMode::XOR:
    return emitter.create<LLVM::XOrOp>(lane, op.getOffset());
  case gpu::ShuffleMode::UP:
    return emitter.create<LLVM::SubOp>(lane, op.getOffset());
  case gpu::ShuffleMode::DOWN:
    return emitter.create<LLVM::AddOp>(lane, op.getOffset());
  case gpu::ShuffleMode::IDX:
    return op.getOffset();
  }
  llvm_unreachable("unknown shuffle mode");
}

/// Emits the `valid` result of `op` in `lane`, which reads the lane `source`.
static Value emitValidity(LLVMEmitter &emitter, gpu::ShuffleOp op, Value lane,
                          Value source) {
  Value isWithinWidth = emitter.ult(lane, op.getWidth());
  // An offset is unsigned, so a sum must not wrap.
  isWithinWidth = emitter.bitAnd(
      isWithinWidth, emitter.ult(op.getOffset(), emitter.integer(lane, 64)));
  return emitter.bitAnd(isWithinWidth, emitter.ult(source, op.getWidth()));
}

// WORKAROUND(gpu-shuffle-amd-validity, unreported): upstream computes `valid`
// and the last source lane incorrectly.
void ROCDLLoweringInfo::legalizeShuffle(gpu::ShuffleOp op,
                                        const Target &target) const {
  LLVMEmitter emitter(op, /*indexWidth=*/0);
  if (Value value = emitButterflyShuffle(emitter, op, target)) {
    op.getShuffleResult().replaceAllUsesWith(value);
    return op.erase();
  }
  unsigned subgroupSize = target.subgroupSize;
  // Upstream reports a source below lane 0 as valid, and so too the sources of
  // the lanes past `width`.
  if (hasPartialWidth(op, target) || op.getMode() == gpu::ShuffleMode::UP ||
      getConstantOrMax(op.getOffset()) >= subgroupSize)
    replaceValidity(op, [&](LLVMEmitter &emitter) {
      Value lane = emitLaneId(emitter);
      return emitValidity(emitter, op, lane, emitSourceLane(emitter, op, lane));
    });
  // Upstream finds the last source lane by masking with the width, so that must
  // be a power of two. Every valid source is within any larger width too.
  uint64_t width = getConstantOrMax(op.getWidth());
  if (llvm::isPowerOf2_64(width))
    return;
  op.getWidthMutable().set(emitter.integer(
      op.getWidth(), width < subgroupSize ? int64_t(llvm::PowerOf2Ceil(width))
                                          : subgroupSize));
}

/// Emits the `value` of the lane `source`, with one loop iteration for each
/// distinct source.
static Value emitSerializedShuffle(LLVMEmitter &emitter, const Target &target,
                                   Value value, Value source) {
  Value activeMask = emitActiveMask(emitter, target);
  // The state is the mask of the lanes that have no result yet, and the result.
  SmallVector<Value> initialState = {activeMask, value};
  auto step = [&](ValueRange state) -> SmallVector<Value> {
    Value currentSource = emitReadLane(emitter, target, activeMask, source,
                                       emitFirstLaneId(emitter, state[0]));
    Value other = transformWords(emitter, value, [&](Value word) {
      return emitReadLane(emitter, target, activeMask, word, currentSource);
    });
    Value readsCurrentSource = emitter.create<LLVM::ICmpOp>(
        LLVM::ICmpPredicate::eq, source, currentSource);
    Value remainingLanes = emitter.create<LLVM::XOrOp>(
        state[0], emitter.create<ROCDL::BallotOp>(activeMask.getType(),
                                                  readsCurrentSource));
    return {remainingLanes,
            emitter.select(readsCurrentSource, other, state[1])};
  };
  return emitLoopOverLanes(emitter, initialState, step)[1];
}

// WORKAROUND(gpu-shuffle-amd-half-wave, unreported): upstream uses
// `ds_bpermute_b32` for a wave of 64 on chips where it reaches only 32 lanes.
void ROCDLLoweringInfo::expandOutOfReachShuffles(Operation *module,
                                                 const Target &target) const {
  constexpr uint64_t halfWaveSize = 32;
  if (target.subgroupSize != 2 * halfWaveSize ||
      !hasHalfWavePermute(target.chip))
    return;
  bool hasPermlane64 = llvm::AMDGPU::getIsaVersion(target.chip).Major == 11;
  module->walk([&](gpu::ShuffleOp op) {
    uint64_t width = getConstantOrMax(op.getWidth());
    uint64_t xorMask = op.getMode() == gpu::ShuffleMode::XOR
                           ? getConstantOrMax(op.getOffset())
                           : UINT64_MAX;
    if (width <= halfWaveSize || xorMask < halfWaveSize ||
        !canSplitIntoWords(op.getValue().getType()))
      return;
    GPUSAFE_DEBUG("collectives")
        << op.getLoc() << ": gpu.shuffle may cross the halves of a wave on "
        << target.chip;
    LLVMEmitter emitter(op, /*indexWidth=*/0);
    Value lane = emitLaneId(emitter),
          source = emitSourceLane(emitter, op, lane);
    Value valid = emitValidity(emitter, op, lane, source);
    Value value;
    if (hasPermlane64 && xorMask == halfWaveSize && width == 2 * halfWaveSize)
      value = transformWords(emitter, op.getValue(), [&](Value word) {
        return emitter.createIntrinsicCall("llvm.amdgcn.permlane64", word);
      });
    else
      value = emitSerializedShuffle(
          emitter, target, op.getValue(),
          emitter.freeze(emitter.select(valid, source, lane)));
    op->replaceAllUsesWith(ValueRange{value, valid});
    op.erase();
  });
}
