//===- PreventCombines.cpp - Hides patterns from the back end -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end combines some pairs of instructions incorrectly. Its patterns do
// not look through a `freeze`, which becomes an OpCopyObject:
//
//   %negative = fcmp olt float %product, 0.0
//   %result = select i1 freeze(%negative), float %minus, float %n

#include "SPIRVPasses.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace gpusafe_spirv;

GPUSAFE_STATISTIC(numPreventedCombines, "spirv",
                  "Number of combines prevented");

// WORKAROUND(spirv-face-forward, unreported): The FaceForward combine swaps the
// arms of the select, ignores NaN, and deletes other users of the product.
static bool selectsByProductSign(Instruction &instruction) {
  auto product = m_CombineOr(m_FMul(m_Value(), m_Value()),
                             m_Intrinsic<Intrinsic::spv_fdot>());
  auto signTest = m_CombineOr(m_FCmp(product, m_AnyZeroFP()),
                              m_FCmp(m_AnyZeroFP(), product));
  return instruction.getType()->isFPOrFPVectorTy() &&
         match(&instruction, m_Select(signTest, m_Value(), m_Value()));
}

// WORKAROUND(spirv-cast-pairs, unreported): The legalizer merges two integer
// casts into instructions whose operands have the wrong type.
static bool isCastOfCast(Instruction &instruction) {
  return isa<TruncInst, ZExtInst, SExtInst>(instruction) &&
         isa<TruncInst, ZExtInst, SExtInst>(instruction.getOperand(0));
}

void PreventCombinesPass::rewrite(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    if (!selectsByProductSign(instruction) && !isCastOfCast(instruction))
      continue;
    ++numPreventedCombines;
    GPUSAFE_DEBUG("spirv") << "freezing the first operand of" << instruction;
    IRBuilder<> builder(&instruction);
    instruction.setOperand(0, builder.CreateFreeze(instruction.getOperand(0)));
  }
}
