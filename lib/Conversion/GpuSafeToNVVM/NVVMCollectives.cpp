//===- NVVMCollectives.cpp - Subgroup operations for NVIDIA ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each of these instructions takes a *member mask*, and waits for the lanes in
// it that exist. A lane that executes one must be in its own mask.
//
//   %active = llvm.call_intrinsic "llvm.nvvm.activemask"()
//   %r = nvvm.shfl.sync idx %active, %word, %lane, %c31

#include "../GPUCollectives/SubgroupUtils.h"
#include "GpuSafe/Models/SubgroupInstructions.h"
#include "NVVMLoweringInfo.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

static constexpr int32_t warpSize = 32;

Value NVVMLoweringInfo::emitActiveMask(LLVMEmitter &emitter,
                                       Type maskType) const {
  return emitter.create<LLVM::CallIntrinsicOp>(
      maskType, emitter.builder.getStringAttr("llvm.nvvm.activemask"),
      ValueRange());
}

Value NVVMLoweringInfo::emitBallot(LLVMEmitter &emitter, Value activeMask,
                                   Value predicate) const {
  return emitter.create<NVVM::VoteSyncOp>(
      activeMask.getType(), activeMask, predicate, NVVM::VoteSyncKind::ballot);
}

Value NVVMLoweringInfo::emitReadLane(LLVMEmitter &emitter, Value activeMask,
                                     Value value, Value lane) const {
  return emitter.mapWords(value, [&](Value word) {
    return emitter.create<NVVM::ShflOp>(word.getType(), activeMask, word, lane,
                                        emitter.integer(word, warpSize - 1),
                                        NVVM::ShflKind::idx, UnitAttr());
  });
}

Value NVVMLoweringInfo::emitReadFirstLane(LLVMEmitter &emitter,
                                          const Target &target,
                                          Value value) const {
  Value activeMask = gpusafe::emitActiveMask(emitter, target);
  return emitReadLane(emitter, activeMask, value,
                      emitFirstLaneId(emitter, activeMask));
}

std::pair<Value, Value>
NVVMLoweringInfo::emitClampedReadLane(LLVMEmitter &emitter, Value word,
                                      Value lane, Value lastLane) const {
  OpBuilder &builder = emitter.builder;
  Type resultType = LLVM::LLVMStructType::getLiteral(
      builder.getContext(), {word.getType(), builder.getI1Type()});
  Value allLanes = emitter.create<LLVM::ConstantOp>(builder.getI32Type(), -1);
  Value result =
      emitter.create<NVVM::ShflOp>(resultType, allLanes, word, lane, lastLane,
                                   NVVM::ShflKind::idx, builder.getUnitAttr());
  Value isInRange = emitter.create<LLVM::ExtractValueOp>(result, 1);
  return {emitter.create<LLVM::ExtractValueOp>(result, 0), isInRange};
}

/// From sm_80 on, `redux.sync` reduces a 32-bit integer.
Value NVVMLoweringInfo::emitReductionInstruction(
    LLVMEmitter &emitter, const Target &target, Operation *reduction,
    Value value, function_ref<Value()> emitMemberMask) const {
  using From = vector::CombiningKind;
  using To = NVVM::ReduxKind;
  static constexpr std::pair<From, To> kinds[] = {
      {From::ADD, To::ADD},    {From::AND, To::AND},   {From::MAXSI, To::MAX},
      {From::MAXUI, To::UMAX}, {From::MINSI, To::MIN}, {From::MINUI, To::UMIN},
      {From::OR, To::OR},      {From::XOR, To::XOR}};
  std::optional<Combiner> combiner = Combiner::fromReductionOp(reduction);
  if (!combiner ||
      !hasReduxInstruction(target, combiner->kind, value.getType()))
    return {};
  To kind =
      std::ranges::find(kinds, combiner->kind, &std::pair<From, To>::first)
          ->second;
  unsigned width = LLVMEmitter::width(value);
  bool isSigned = kind == To::MAX || kind == To::MIN;
  Value memberMask = emitMemberMask();
  Value words = emitter.resize(value, std::max(width, 32U), isSigned);
  Value reduced = emitter.mapWords(words, [&](Value word) {
    return emitter.create<NVVM::ReduxOp>(word.getType(), word, kind,
                                         memberMask);
  });
  return emitter.resize(reduced, width);
}

Value NVVMLoweringInfo::emitBroadcast(LLVMEmitter &emitter,
                                      gpu::SubgroupBroadcastOp op,
                                      const Target &target) const {
  bool isUniform = op->hasAttr(uniformAttrName);
  Value memberMask =
      isUniform
          ? emitter.create<LLVM::ConstantOp>(emitter.builder.getI32Type(), -1)
          : gpusafe::emitActiveMask(emitter, target);
  Value lane = op.getLane();
  if (!lane)
    lane = isUniform ? emitter.integer(memberMask, 0)
                     : emitFirstLaneId(emitter, memberMask);
  return transformWordsOfAnyType(emitter, op.getSrc(), [&](Value word) {
    return emitReadLane(emitter, memberMask, word, lane);
  });
}

static NVVM::ShflKind convertShuffleMode(gpu::ShuffleMode mode) {
  switch (mode) {
  case gpu::ShuffleMode::XOR:
    return NVVM::ShflKind::bfly;
  case gpu::ShuffleMode::UP:
    return NVVM::ShflKind::up;
  case gpu::ShuffleMode::DOWN:
    return NVVM::ShflKind::down;
  case gpu::ShuffleMode::IDX:
    return NVVM::ShflKind::idx;
  }
  llvm_unreachable("unknown shuffle mode");
}

/// PTX leaves `shfl.sync` undefined for a lane that is not in its member mask.
/// Upstream gives every lane the mask of the first `width`, although the others
/// may execute the op too. Here each other lane passes a mask of itself.
static void lowerPartialWidthShuffle(gpu::ShuffleOp op) {
  LLVMEmitter emitter(op, /*indexWidth=*/0);
  OpBuilder &builder = emitter.builder;
  Type i32 = builder.getI32Type();
  Value width = op.getWidth();
  auto createConstant = [&](int32_t value) {
    return emitter.integer(width, value);
  };
  Value lane = emitter.create<NVVM::LaneIdOp>(
      i32, builder.getAttr<LLVM::ConstantRangeAttr>(32, 0, warpSize));
  Value isWithinWidth = emitter.ult(lane, width);
  Value excludedLaneCount =
      emitter.create<LLVM::SubOp>(createConstant(warpSize), width);
  Value lowLanesMask = emitter.shift(ShiftKind::LogicalRight,
                                     createConstant(-1), excludedLaneCount);
  Value memberMask =
      emitter.select(isWithinWidth, lowLanesMask,
                     emitter.shift(ShiftKind::Left, createConstant(1), lane));
  // The clamp is the lowest source lane for `up`, and the highest otherwise.
  Value clamp = op.getMode() == gpu::ShuffleMode::UP
                    ? createConstant(0)
                    : emitter.create<LLVM::SubOp>(width, createConstant(1));

  Type pair = LLVM::LLVMStructType::getLiteral(op.getContext(),
                                               {i32, builder.getI1Type()});
  Value inRange;
  Value value = transformWords(emitter, op.getValue(), [&](Value word) {
    Value shuffled = emitter.create<NVVM::ShflOp>(
        pair, memberMask, word, op.getOffset(), clamp,
        convertShuffleMode(op.getMode()), builder.getUnitAttr());
    inRange = emitter.create<LLVM::ExtractValueOp>(shuffled, 1);
    return emitter.create<LLVM::ExtractValueOp>(shuffled, 0);
  });
  op->replaceAllUsesWith(
      ValueRange{value, emitter.bitAnd(isWithinWidth, inRange)});
  op.erase();
}

// WORKAROUND(gpu-shuffle-nvidia-lanes, unreported): upstream passes lanes past
// `width` a member mask without them, and five bits of the offset.
void NVVMLoweringInfo::legalizeShuffle(gpu::ShuffleOp op,
                                       const Target &target) const {
  // `shfl.sync` reads only five bits of the offset.
  if (getConstantOrMax(op.getOffset()) >= warpSize)
    replaceValidity(op, [&](LLVMEmitter &emitter) {
      Value limit = emitter.integer(op.getOffset(), warpSize);
      return emitter.bitAnd(op.getValid(), emitter.ult(op.getOffset(), limit));
    });
  if (hasPartialWidth(op, target))
    lowerPartialWidthShuffle(op);
}
