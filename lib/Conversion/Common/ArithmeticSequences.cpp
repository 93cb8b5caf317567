//===- ArithmeticSequences.cpp - Selects a sequence -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ArithmeticSequences.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numPortableSequences, "lowering",
                  "Number of guarded ops lowered to portable code");
GPUSAFE_STATISTIC(numTargetSequences, "lowering",
                  "Number of guarded ops lowered to a target's sequence");

Value ArithmeticSequences::selectSequence(
    LLVMEmitter &emitter, Value targetResult, function_ref<Value()> emitGuard,
    function_ref<Value()> emitPortable) const {
  if (!targetResult) {
    GPUSAFE_DEBUG("lowering") << emitter.loc << ": portable code";
    ++numPortableSequences;
    return emitPortable();
  }
  GPUSAFE_DEBUG("lowering") << emitter.loc << ": sequence for " << target.chip;
  ++numTargetSequences;
  if (phase == LoweringPhase::AfterOptimizer)
    return targetResult;
  // LLVM resolves `is.constant`, and drops the other form, at every level.
  Value isGuardConstant = emitter.create<LLVM::IsConstantOp>(emitGuard());
  return emitter.select(isGuardConstant, emitPortable(), targetResult);
}
