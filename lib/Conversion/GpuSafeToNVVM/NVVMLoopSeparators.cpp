//===- NVVMLoopSeparators.cpp - Loop separators for NVIDIA ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// ptxas merges nested loops too, and does not see a convergent marker. So the
// separator is a performance event with an empty mask, which ptxas keeps:
//
//   llvm.call_intrinsic "llvm.nvvm.pm.event.mask"(%c0)
//
// It is an instruction, and is used only if the code reads `activemask`. Every
// other collective names its threads. See SeparateLoops.cpp.

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "NVVMLoweringInfo.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool readsActiveMask(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin() == "llvm.nvvm.activemask";
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return assembly.getAsmString().contains("activemask");
  if (auto assembly = dyn_cast<NVVM::InlinePtxOp>(op))
    return assembly.getPtxCode().contains("activemask");
  if (auto reduction = dyn_cast<gpu::SubgroupReduceOp>(op))
    return !reduction.getUniform();
  return isa<gpu::SubgroupBroadcastOp>(op);
}

static bool containsActiveMaskRead(Operation *root) {
  auto visit = [](Operation *op) {
    return readsActiveMask(op) ? WalkResult::interrupt()
                               : WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}

bool NVVMLoweringInfo::mayObserveMergedLoops(Operation *root) const {
  return containsActiveMaskRead(root);
}

void NVVMLoweringInfo::emitLoopSeparator(LLVMEmitter &emitter) const {
  LLVM::CallIntrinsicOp::create(
      emitter.builder, emitter.loc,
      emitter.builder.getStringAttr("llvm.nvvm.pm.event.mask"),
      emitter.create<LLVM::ConstantOp>(emitter.builder.getI16Type(), 0));
}

/// Returns whether `join` may be all that is left of the latch of a loop, once
/// its function is inlined and optimised.
static bool mayBecomeEmptyLatch(ReconvergeOp join,
                                FunctionOpInterface function) {
  for (Operation *op = join->getNextNode(); op; op = op->getNextNode())
    if (isa<ReconvergeOp>(op) || containsActiveMaskRead(op))
      return false;
  if (!isKernel(function) || join->getParentOfType<LoopLikeOpInterface>())
    return true;
  for (Operation *op = join; op != function; op = op->getParentOp())
    if (op->getBlock()->isReachable(op->getBlock()))
      return true;
  return false;
}

// WORKAROUND(nvptx-empty-latch, unreported): llc gives each edge into an empty
// latch its own branch to the header, which ptxas takes for nested loops.
void NVVMLoweringInfo::preserveLatchJoins(FunctionOpInterface function) const {
  function->walk([&](ReconvergeOp join) {
    if (!mayBecomeEmptyLatch(join, function))
      return;
    // llc does not duplicate a block with `activemask`. ptxas deletes that
    // unused instruction, and keeps the event.
    LLVMEmitter emitter(join, /*indexWidth=*/0);
    LLVM::CallIntrinsicOp::create(
        emitter.builder, emitter.loc, emitter.builder.getI32Type(),
        emitter.builder.getStringAttr("llvm.nvvm.activemask"), ValueRange());
    emitLoopSeparator(emitter);
  });
}
