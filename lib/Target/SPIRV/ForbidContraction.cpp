//===- ForbidContraction.cpp - Float operations as they are written -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A Vulkan driver may fuse and reassociate any operation that lacks the
// decoration NoContraction. The back end drops that decoration, so each
// operation without the `reassoc` flag gets a placeholder, which
// PostProcess.cpp replaces:
//
//   %sum = fadd float %a, %b, !spirv.Decorations !{!{i32 19}}

#include "SPIRVPasses.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsSPIRV.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace gpusafe_spirv;

static bool isContractible(Instruction &instruction) {
  return isa<FPMathOperator>(instruction) &&
         (isa<BinaryOperator>(instruction) ||
          match(&instruction, m_Intrinsic<Intrinsic::fma>()) ||
          match(&instruction, m_Intrinsic<Intrinsic::spv_fdot>()));
}

// WORKAROUND(spirv-float-controls, unreported): The module lets the driver
// reassociate, and assume that there is no NaN, infinity or signed zero.
void ForbidContractionPass::rewrite(Function &function) {
  IRBuilder<> builder(function.getContext());
  MDNode *decoration = MDNode::get(
      function.getContext(),
      ConstantAsMetadata::get(builder.getInt32(noContractionPlaceholder)));
  for (Instruction &instruction : instructions(function)) {
    if (isContractible(instruction) && !instruction.hasAllowReassoc())
      instruction.setMetadata(
          "spirv.Decorations",
          MDNode::concatenate(instruction.getMetadata("spirv.Decorations"),
                              MDNode::get(function.getContext(), decoration)));
  }
}
