//===- Shuffles.cpp - Legalizes gpu.shuffle -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream lowers a shuffle of only some types. Any other is split into words:
//
//   %r, %valid = gpu.shuffle xor %x, %offset, %width : i48
//
// becomes two shuffles of i32, between an extension and a truncation. The
// target's `legalizeShuffle` then corrects each shuffle's `valid` and `width`.

#include "../Common/TargetLoweringInfo.h"
#include "GPUCollectives.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"
#include "SubgroupUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numSplitShuffles, "collectives",
                  "Number of shuffles split into words");

uint64_t gpusafe::getConstantOrMax(Value value) {
  std::optional<APInt> number = getIntConstant(value);
  return number ? number->getZExtValue() : UINT64_MAX;
}

void gpusafe::replaceValidity(gpu::ShuffleOp op,
                              function_ref<Value(LLVMEmitter &)> compute) {
  SmallVector<OpOperand *> uses(
      llvm::make_pointer_range(op.getValid().getUses()));
  if (uses.empty())
    return;
  LLVMEmitter emitter(op, /*indexWidth=*/0);
  emitter.builder.setInsertionPointAfter(op);
  Value valid = compute(emitter);
  for (OpOperand *use : uses)
    use->set(valid);
}

bool gpusafe::hasPartialWidth(gpu::ShuffleOp op, const Target &target) {
  return getIntConstant(op.getWidth()) != APInt(32, target.subgroupSize);
}

/// Returns whether upstream can lower a shuffle of `value` for `target`.
static bool hasShuffleLowering(Value value, const Target &target) {
  if (GPULoweringInfo::get(target).hasShuffleLowering(value))
    return true;
  return value.getType().isIntOrFloat() &&
         (LLVMEmitter::width(value) == 32 || LLVMEmitter::width(value) == 64);
}

/// Replaces `op` with one shuffle for each word, and appends those to `words`.
static void splitShuffle(gpu::ShuffleOp op,
                         SmallVectorImpl<gpu::ShuffleOp> &words) {
  GPUSAFE_DEBUG("collectives")
      << op.getLoc() << ": gpu.shuffle of " << op.getValue().getType()
      << " is split into words";
  ++numSplitShuffles;
  LLVMEmitter emitter(op, /*indexWidth=*/0);
  Value value = transformWords(emitter, op.getValue(), [&](Value word) {
    words.push_back(gpu::ShuffleOp::create(emitter.builder, emitter.loc, word,
                                           op.getOffset(), op.getWidth(),
                                           op.getMode()));
    return words.back().getShuffleResult();
  });
  op->replaceAllUsesWith(ValueRange{value, words.back().getValid()});
  op.erase();
}

void gpusafe::legalizeShuffles(Operation *module, const Target &target) {

  SmallVector<gpu::ShuffleOp> shuffles;
  module->walk([&](gpu::ShuffleOp op) {
    if (hasShuffleLowering(op.getValue(), target))
      shuffles.push_back(op);
    else if (canSplitIntoWords(op.getValue().getType()))
      splitShuffle(op, shuffles);
  });
  for (gpu::ShuffleOp op : shuffles)
    GPULoweringInfo::get(target).legalizeShuffle(op, target);
}
