//===- ExecutionModes.cpp - The execution modes that LLVM IR implies ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// By default Vulkan may assume that there is no NaN, infinity or signed zero,
// and may round towards zero. A width gets the mode that forbids each unless
// all its operations have the fast-math flags that allow it:
//
//   fadd nnan float %a, %b     SignedZeroInfNanPreserve 32, RoundingModeRTE 32
//   fadd fast half %c, %d      nothing for 16 bits

#include "Module.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace gpusafe_spirv;

static unsigned getFloatWidth(const Value *value) {
  Type *type = value->getType();
  return type->isFPOrFPVectorTy() ? type->getScalarSizeInBits() : 0;
}

/// Returns whether `function` names IEEE denormals for `width`. Most devices
/// cannot keep them, so LLVM's default does not count.
static bool requestsDenormals(const Function &function, unsigned width) {
  Attribute mode = function.getFnAttribute("denormal-fp-math-f32");
  if (width != 32 || !mode.isValid())
    mode = function.getFnAttribute("denormal-fp-math");
  return mode.isValid() && parseDenormalFPAttribute(mode.getValueAsString()) ==
                               DenormalMode::getIEEE();
}

static void addModesOf(const Instruction &instruction, ExecutionModes &modes) {
  bool isConversion =
      isa<CastInst>(instruction) && !isa<BitCastInst>(instruction);
  if (!isConversion &&
      !isa<BinaryOperator, UnaryOperator, FCmpInst, IntrinsicInst>(instruction))
    return;
  unsigned resultWidth = getFloatWidth(&instruction);
  unsigned widths = resultWidth;
  for (const Value *operand : instruction.operand_values())
    widths |= getFloatWidth(operand);
  FastMathFlags flags = isa<FPMathOperator>(instruction)
                            ? instruction.getFastMathFlags()
                            : FastMathFlags();
  bool hasOnlyOrdinaryValues =
      isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(instruction) ||
      (flags.noNaNs() && flags.noInfs() && flags.noSignedZeros());
  if (!hasOnlyOrdinaryValues)
    modes.signedZeroInfNanPreserve |= widths;
  if (!flags.allowReassoc() && !isa<UnaryOperator, FPExtInst>(instruction))
    modes.roundToNearestEven |= resultWidth;
  for (unsigned width : {16, 32, 64})
    if ((widths & width) &&
        requestsDenormals(*instruction.getFunction(), width))
      modes.denormPreserve |= width;
}

ExecutionModes ExecutionModes::extractFrom(Module &llvmModule) {
  ExecutionModes modes;
  constexpr StringLiteral reconvergenceAttribute =
      "enable-maximal-reconvergence";
  for (Function &function : llvmModule) {
    // WORKAROUND(spirv-extension-option, unreported): Only a process-wide
    // option lets the back end use an extension.
    modes.maximallyReconverges |=
        function.getFnAttribute(reconvergenceAttribute).getValueAsString() ==
        "true";
    function.removeFnAttr(reconvergenceAttribute);
    for (const Instruction &instruction : instructions(function))
      addModesOf(instruction, modes);
  }
  return modes;
}
