//===- VectorCombineHazards.cpp - Hazards of VectorCombine ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// VectorCombine replaces the load of a vector, of which one element is read or
// replaced, with an access of that element, and a tree of shuffles with a
// reduction. The functions here find the cases in which that is wrong.

#include "../CodeGen/GenericPasses.h"
#include "Hazards.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;

// WORKAROUND(vector-combine-element-address, unreported): VectorCombine
// addresses an element with a sign-extended index, and with the stride of an
// array even if the vector is packed.
//
//   extractelement (load <3 x i24>, ptr %p), i32 %index
static bool hasFaultyElementAddress(Value *vector, Value *index) {
  auto *load = dyn_cast<LoadInst>(vector);
  auto *type = dyn_cast<FixedVectorType>(vector->getType());
  if (!load || !type)
    return false;
  return mlir::gpusafe::isPackedVector(type) ||
         !isIntN(index->getType()->getIntegerBitWidth(),
                 type->getNumElements() - 1);
}

// WORKAROUND(vector-combine-shuffle-reduction, llvm/llvm-project#200778):
// VectorCombine takes a tree of shuffles for a reduction although it uses an
// element twice, or mixes two operations.
//
//   extractelement (add %v, (shufflevector %v, poison, <1, poison, poison>)), 0
static bool isShuffleTreeRoot(ExtractElementInst &extract) {
  using namespace llvm::PatternMatch;
  auto *root = dyn_cast<Instruction>(extract.getVectorOperand());
  if (!root || !extract.getType()->isIntegerTy() ||
      !match(extract.getIndexOperand(), m_Zero()) ||
      !isa<BinaryOperator, MinMaxIntrinsic>(root))
    return false;
  Value *lhs = root->getOperand(0);
  Value *rhs = root->getOperand(1);
  return match(lhs, m_Shuffle(m_Specific(rhs), m_Poison())) ||
         match(rhs, m_Shuffle(m_Specific(lhs), m_Poison()));
}

static bool isVectorOperandHazard(Instruction &instruction) {
  if (auto *extract = dyn_cast<ExtractElementInst>(&instruction))
    return hasFaultyElementAddress(extract->getVectorOperand(),
                                   extract->getIndexOperand()) ||
           isShuffleTreeRoot(*extract);
  return isa<InsertElementInst>(instruction) &&
         hasFaultyElementAddress(instruction.getOperand(0),
                                 instruction.getOperand(2));
}

mlir::gpusafe::HazardList
mlir::gpusafe::findVectorCombineHazards(Function &function) {
  HazardList hazards;
  for (Instruction &instruction : instructions(function))
    if (isVectorOperandHazard(instruction))
      hazards.push_back(&instruction.getOperandUse(0));
  return hazards;
}
