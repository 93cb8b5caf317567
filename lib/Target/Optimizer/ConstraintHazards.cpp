//===- ConstraintHazards.cpp - Hazards of ConstraintElimination -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// ConstraintElimination sums the constant terms of a comparison in an int64_t,
// and negates the sum without a test for overflow:
//
//   %a = add nsw i64 %x, -9223372036854775807
//   %b = add nsw i64 %a, -1
//   %isNegative = icmp sle i64 %b, 0        ; gives the fact `%x < 0`

#include "Hazards.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

// WORKAROUND(constraint-offset-overflow, llvm/llvm-project#218580):
// ConstraintElimination negates an offset of INT64_MIN.
mlir::gpusafe::HazardList
mlir::gpusafe::findConstraintEliminationHazards(Function &function) {
  // Only thousands of terms of this size could add up to INT64_MIN.
  constexpr unsigned maxTermWidth = 52;
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    if (instruction.getOpcode() != Instruction::Add &&
        instruction.getOpcode() != Instruction::Sub)
      continue;
    if (!instruction.hasNoSignedWrap() && !instruction.hasNoUnsignedWrap())
      continue;
    for (Use &operand : instruction.operands())
      if (auto *term = dyn_cast<ConstantInt>(operand);
          term && term->getValue().getSignificantBits() > maxTermWidth)
        hazards.push_back(&operand);
  }
  return hazards;
}
