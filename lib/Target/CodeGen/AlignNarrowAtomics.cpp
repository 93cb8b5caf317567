//===- AlignNarrowAtomics.cpp - States the alignment of narrow atomics ----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A back end expands an atomic update of 8 or 16 bits to a compare-and-swap
// loop on the enclosing word. If the address is provably that of the word, this
// pass says so, and the loop then needs no shift:
//
//   %p = getelementptr i16, ptr @aligned, i32 %even
//   atomicrmw umin ptr %p, i16 %x monotonic, align 2   ->   ..., align 4

#include "GenericPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

static constexpr unsigned wordAlignmentLog2 = 2;

/// Returns the known bits of `address` within its word. It looks through
/// address space casts, because the back end removes them before it expands
/// atomics.
static KnownBits computeWordOffsetBits(const Value *address,
                                       const DataLayout &layout,
                                       unsigned depth = 0) {
  auto computeLowBits = [&](const Value *value) {
    return computeKnownBits(value, layout).sextOrTrunc(wordAlignmentLog2);
  };
  KnownBits known = computeLowBits(address);
  if (known.isConstant() || depth == 2 * MaxAnalysisRecursionDepth)
    return known;
  if (const auto *cast = dyn_cast<AddrSpaceCastOperator>(address))
    return computeWordOffsetBits(cast->getPointerOperand(), layout, depth + 1);
  const auto *element = dyn_cast<GEPOperator>(address);
  unsigned width = layout.getIndexTypeSizeInBits(address->getType());
  SmallMapVector<Value *, APInt, 4> scales;
  APInt offset(width, 0);
  if (!element || !element->collectOffset(layout, width, scales, offset))
    return known;
  auto getLowBits = [](const APInt &constant) {
    return KnownBits::makeConstant(constant.trunc(wordAlignmentLog2));
  };
  known = KnownBits::add(
      computeWordOffsetBits(element->getPointerOperand(), layout, depth + 1),
      getLowBits(offset));
  for (const auto &[index, scale] : scales)
    known = KnownBits::add(
        known, KnownBits::mul(computeLowBits(index), getLowBits(scale)));
  return known;
}

// WORKAROUND(narrow-atomic-stale-value, unreported): AtomicExpand simplifies
// the shift of the loop's phi while the phi has only its first operand. If the
// amount is known to be zero, but is no constant, each retry uses the first
// loaded value.
bool mlir::gpusafe::AlignNarrowAtomicsPass::rewrite(Instruction &instruction) {
  auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  Align wordAlignment(1 << wordAlignmentLog2);
  if (!update || update->getAlign() >= wordAlignment ||
      !computeWordOffsetBits(update->getPointerOperand(),
                             update->getDataLayout())
           .isZero())
    return false;
  update->setAlignment(wordAlignment);
  return true;
}
