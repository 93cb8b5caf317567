//===- ProtectWideShifts.cpp - Keeps the guard of a shift -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// PTX's shifts clamp their amount, so the back end drops a guard of the amount.
// But the instruction reads only 32 bits of it. A freeze hides the shift from
// its guard:
//
//   %shifted = shl i64 %x, %n
//   %frozen = freeze i64 %shifted    ; inserted
//   %r = select i1 (icmp ult i64 %n, 64), i64 %frozen, i64 0
//
// This runs after the optimiser, so it also covers the shifts that LLVM creates
// and those of the device libraries.

#include "NVPTXPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;
namespace nvptx = mlir::gpusafe::nvptx;

/// Returns whether `user` guards `shift` by its own amount, and that fits 32
/// bits. Merging the two is then correct, and a freeze would cost a select.
static bool isNarrowGuard(User *user, Instruction &shift) {
  Value *tested = nullptr;
  auto test = m_ICmp(m_Value(tested), m_Constant());
  if (!match(user, m_c_Select(m_Specific(&shift), m_Zero())) ||
      !match(user->getOperand(0), test) ||
      !match(shift.getOperand(1), m_CombineOr(m_ZExtOrSelf(m_Specific(tested)),
                                              m_Trunc(m_Specific(tested)))))
    return false;
  return computeKnownBits(tested, shift.getDataLayout()).countMaxActiveBits() <=
         32;
}

/// Rewrites `(C << n) & x == 0` to `(x >> n) & C == 0`, and likewise for a
/// right shift. The back end has this combine, but a freeze would block it.
static bool moveShiftToTestedValue(Instruction &test) {
  CmpPredicate predicate;
  Instruction *masked = nullptr;
  Instruction *shift = nullptr;
  ConstantInt *bits = nullptr;
  Value *tested = nullptr;
  Value *amount = nullptr;
  auto shiftedMask = m_Instruction(
      shift, m_OneUse(m_LogicalShift(m_ConstantInt(bits), m_Value(amount))));
  auto maskedValue =
      m_Instruction(masked, m_OneUse(m_c_And(shiftedMask, m_Value(tested))));
  // The back end combines within a block, so a hoisted shift stays hoisted.
  if (!match(&test, m_ICmp(predicate, maskedValue, m_Zero())) ||
      !ICmpInst::isEquality(predicate) || isa<Constant>(tested) ||
      shift->getParent() != test.getParent())
    return false;
  IRBuilder<> builder(masked);
  Value *shiftedValue = shift->getOpcode() == Instruction::Shl
                            ? builder.CreateLShr(tested, amount)
                            : builder.CreateShl(tested, amount);
  masked->setOperand(0, shiftedValue);
  masked->setOperand(1, bits);
  test.dropPoisonGeneratingFlags();
  shift->eraseFromParent();
  return true;
}

/// Returns whether the back end may prove `amount` in range from its low word
/// alone. It then drops the freeze, or turns a funnel shift into a plain one.
static bool isMaskedInLowWordOnly(Value *amount, const DataLayout &layout) {
  unsigned width = amount->getType()->getScalarSizeInBits();
  for (unsigned depth = 0; depth < MaxAnalysisRecursionDepth; ++depth) {
    KnownBits known = computeKnownBits(amount, layout);
    if (known.countMaxActiveBits() > 32 &&
        !known.Zero.trunc(32).lshr(Log2_32(width)).isZero())
      return true;
    if (!isa<BinaryOperator, FreezeInst, SExtInst, TruncInst, ZExtInst>(amount))
      break;
    amount = cast<Instruction>(amount)->getOperand(0);
  }
  return false;
}

/// Passes the low word of each lane of `amount` through a `mov`.
static void hideShiftAmount(Use &amount) {
  IRBuilder<> builder(cast<Instruction>(amount.getUser()));
  auto hideLane = [&](Value *lane) {
    Value *word = builder.CreateZExtOrTrunc(lane, builder.getInt32Ty());
    return builder.CreateZExtOrTrunc(
        builder.CreateIntrinsic(Intrinsic::nvvm_move_i32, word),
        lane->getType());
  };
  auto *vectorType = dyn_cast<FixedVectorType>(amount->getType());
  if (!vectorType)
    return amount.set(hideLane(amount));
  Value *hidden = amount;
  for (unsigned index : seq(vectorType->getNumElements())) {
    Value *lane = hideLane(builder.CreateExtractElement(amount, index));
    hidden = builder.CreateInsertElement(hidden, lane, index);
  }
  amount.set(hidden);
}

// WORKAROUND(nvptx-wide-shift-guard, llvm/llvm-project#201165): the guard of a
// shift is dropped, although the clamping shift reads only 32 bits of its
// amount.
//
// Even an amount loaded as 32 bits can become the truncation of a wider one in
// instruction selection, so only a guard that `isNarrowGuard` matches is safe.
static bool protectShift(Instruction &shift, unsigned optLevel) {
  bool isFunnel = (match(&shift, m_FShl(m_Value(), m_Value(), m_Value())) ||
                   match(&shift, m_FShr(m_Value(), m_Value(), m_Value()))) &&
                  isPowerOf2_32(shift.getType()->getScalarSizeInBits());
  if ((!shift.isShift() && !isFunnel) || shift.getType()->isScalableTy())
    return false;
  Use &amount = shift.getOperandUse(isFunnel ? 2 : 1);
  if (isa<Constant>(amount))
    return false;
  bool hidesAmount = isMaskedInLowWordOnly(amount, shift.getDataLayout());
  if (hidesAmount)
    hideShiftAmount(amount);
  auto isSafeUser = [&](User *user) {
    return isa<FreezeInst>(user) ||
           (optLevel > 1 && isNarrowGuard(user, shift));
  };
  if (isFunnel || all_of(shift.users(), isSafeUser))
    return hidesAmount;
  mlir::gpusafe::freezeResult(shift);
  return true;
}

bool nvptx::ProtectWideShiftsPass::rewrite(Function &function) const {
  bool changed = false;
  if (optLevel > 0)
    for (Instruction &instruction : instructions(function))
      changed |= moveShiftToTestedValue(instruction);
  for (Instruction &instruction : make_early_inc_range(instructions(function)))
    changed |= protectShift(instruction, optLevel);
  return changed;
}
