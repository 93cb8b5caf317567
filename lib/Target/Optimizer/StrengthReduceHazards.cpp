//===- StrengthReduceHazards.cpp - Hazards of strength reduction ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// StraightLineStrengthReduce computes one address from another, and takes any
// value whose SCEV equals their distance. That of an `or disjoint` is a sum:
//
//   %merged = or disjoint i64 %x, %y     ; speculated, so possibly poison
//   %first = getelementptr i64, ptr %p, i64 %start
//   %second = getelementptr i64, ptr %p, i64 (%start + %x + %y)
//
// Here `%second` becomes `%first` plus `%merged` elements.

#include "Hazards.h"

#include "llvm/Analysis/SimplifyQuery.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

/// Returns whether `instruction` is a scalar `or disjoint` whose operands may
/// have a bit in common in a valid program.
static bool isSpeculatedDisjointOr(Instruction &instruction) {
  auto *disjoint = dyn_cast<PossiblyDisjointInst>(&instruction);
  return disjoint && disjoint->isDisjoint() &&
         disjoint->getType()->isIntegerTy() &&
         !haveNoCommonBitsSet(disjoint->getOperand(0), disjoint->getOperand(1),
                              SimplifyQuery(disjoint->getDataLayout())) &&
         !programUndefinedIfPoison(disjoint);
}

// WORKAROUND(slsr-reuses-disjoint-or, unreported): A speculated
// `or disjoint` replaces a sum of operands that have a bit in common.
mlir::gpusafe::HazardList
mlir::gpusafe::findStrengthReduceHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function))
    if (isSpeculatedDisjointOr(instruction))
      append_range(hazards, make_pointer_range(instruction.uses()));
  return hazards;
}
