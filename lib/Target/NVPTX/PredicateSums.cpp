//===- PredicateSums.cpp - Forms predicated additions ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// InstCombine turns a conditional addition into the addition of a select, which
// takes two instructions. For vectors of i32 this pass undoes that, and ptxas
// then emits one predicated addition for each lane:
//
//   %term = select <4 x i1> %c, <4 x i32> %x, <4 x i32> zeroinitializer
//   %sum = add <4 x i32> %accumulator, %term
//     ->  %sum = select %c, (add %accumulator, %x), %accumulator

#include "NVPTXPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static bool predicateSum(Instruction &sum) {
  using namespace llvm::PatternMatch;
  Value *condition = nullptr;
  Value *term = nullptr;
  Value *accumulator = nullptr;
  Instruction *select = nullptr;
  auto selectPattern = m_Instruction(
      select,
      m_OneUse(m_Select(m_Value(condition), m_Value(term), m_ZeroInt())));
  if (!sum.getType()->isVectorTy() || !sum.getType()->isIntOrIntVectorTy(32) ||
      !match(&sum, m_c_Add(selectPattern, m_Value(accumulator))))
    return false;
  IRBuilder<> builder(&sum);
  Value *updated = builder.CreateAdd(accumulator, term);
  mlir::gpusafe::replaceAndErase(
      sum, builder.CreateSelect(condition, updated, accumulator));
  select->eraseFromParent();
  return true;
}

bool nvptx::PredicateSumsPass::rewrite(Function &function) {
  bool changed = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function)))
    changed |= predicateSum(instruction);
  return changed;
}
