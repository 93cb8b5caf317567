//===- AggressiveInstCombineHazards.cpp - Hazards of table lookups --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// AggressiveInstCombine replaces a de Bruijn table lookup with `llvm.cttz`, and
// selects the table's entry for zero in the type of the input:
//
//   %hash = mul i16 %lowest_bit, 2479
//   %index = lshr i16 %hash, 11
//   %address = getelementptr inbounds i32, ptr @table, i16 %index
//   %count = load i32, ptr %address          ; -1 for zero becomes 65535

#include "Hazards.h"

#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

/// Returns whether `index` is a multiplicative hash of fewer than `bitCount`
/// bits.
static bool isNarrowTableHash(Value *index, unsigned bitCount) {
  using namespace llvm::PatternMatch;
  Value *factor = nullptr;
  auto hash = m_LShr(m_Mul(m_Value(factor), m_ConstantInt()), m_ConstantInt());
  return match(index,
               m_CastOrSelf(m_CombineOr(hash, m_And(hash, m_ConstantInt())))) &&
         factor->getType()->getScalarSizeInBits() < bitCount;
}

// WORKAROUND(cttz-table-wide-entry, llvm/llvm-project#210890): The entry for
// zero of a table of trailing zero counts is truncated to the input's width.
mlir::gpusafe::HazardList
mlir::gpusafe::findAggressiveInstCombineHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function)) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load || !load->getType()->isIntegerTy())
      continue;
    auto *address = dyn_cast<GetElementPtrInst>(load->getPointerOperand());
    if (!address || !isa<GlobalVariable>(address->getPointerOperand()))
      continue;
    unsigned entryWidth = load->getType()->getIntegerBitWidth();
    if (any_of(address->indices(), [&](const Use &index) {
          return isNarrowTableHash(index, entryWidth);
        }))
      hazards.push_back(
          &load->getOperandUse(LoadInst::getPointerOperandIndex()));
  }
  return hazards;
}
