//===- CheckRuntimeCalls.cpp - Operations that a GPU cannot do ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Arithmetic on `fp128`, `x86_fp80` and `ppc_fp128` becomes calls of a runtime
// library. A GPU has none, and its back end aborts. This runs after the
// optimiser, so it reports only what is left:
//
//   %sum = fadd fp128 %a, %b    ; an error
//   %copy = load fp128, ptr %p  ; moves bits, which is supported

#include "GenericPasses.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

/// Returns whether `instruction` needs the numeric value of a float.
static bool interpretsFloats(const Instruction &instruction,
                             bool hasX87SignOperations) {
  if (isa<BinaryOperator, FCmpInst, CastInst>(instruction))
    return !isa<BitCastInst>(instruction);
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return update->isFloatingPointOperation();
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if ((call || isa<UnaryOperator>(instruction)) &&
      instruction.getType()->getScalarType()->isX86_FP80Ty() &&
      !hasX87SignOperations)
    return true;
  return call && call->doesNotAccessMemory() &&
         !is_contained({Intrinsic::fabs, Intrinsic::copysign,
                        Intrinsic::is_fpclass, Intrinsic::is_constant},
                       call->getIntrinsicID());
}

static bool isExtendedFloat(Type *type) {
  return type->isFPOrFPVectorTy() && type->getScalarSizeInBits() > 64;
}

bool mlir::gpusafe::CheckRuntimeCallsPass::rewrite(Instruction &instruction) {
  if (hasReported || !interpretsFloats(instruction, hasX87SignOperations))
    return false;
  llvm::Type *type = instruction.getType();
  for (llvm::Value *operand : instruction.operands())
    if (isExtendedFloat(operand->getType()))
      type = operand->getType();
  if (!isExtendedFloat(type))
    return false;
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  StringRef name = call ? call->getCalledFunction()->getName()
                        : StringRef(instruction.getOpcodeName());
  instruction.getContext().emitError(
      &instruction, "'" + name + "' on a float of " +
                        Twine(type->getScalarSizeInBits()) +
                        " bits needs a runtime library, which a GPU lacks; "
                        "use f64");
  hasReported = true;
  return false;
}
