//===- LoopIdiomHazards.cpp - Hazards of LoopIdiomRecognize ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LoopIdiomRecognize replaces a bitwise CRC with a table lookup. If the CRC
// shifts left, it takes the wrong bits for the index where the CRC has fewer
// than 8 bits, or the data has another width than the CRC:
//
//   %crc = phi i16 ...
//   %data = phi i8 ...
//   %crc.shifted = shl i16 %crc, 1
//   %data.shifted = shl i8 %data, 1

#include "Hazards.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;

// WORKAROUND(crc-table-index, llvm/llvm-project#213040): LoopIdiomRecognize
// misaligns the table index of a big-endian CRC that is narrower than a byte,
// or whose data has another width (llvm/llvm-project#207231).
mlir::gpusafe::HazardList
mlir::gpusafe::findLoopIdiomHazards(BasicBlock &header) {
  using namespace llvm::PatternMatch;
  HazardList shiftedValues;
  bool hasFaultyWidth = false;
  for (PHINode &phi : header.phis()) {
    for (Use &use : phi.uses()) {
      auto *user = cast<Instruction>(use.getUser());
      if (user->getParent() != &header ||
          !match(user, m_Shl(m_Specific(&phi), PatternMatch::m_One())))
        continue;
      shiftedValues.push_back(&use);
      hasFaultyWidth |= phi.getType()->getScalarSizeInBits() < 8 ||
                        phi.getType() != shiftedValues[0]->get()->getType();
    }
  }
  // A CRC selects between two values in each iteration.
  if (!hasFaultyWidth || none_of(header, IsaPred<SelectInst>))
    return {};
  return shiftedValues;
}
