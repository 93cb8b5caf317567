//===- InstCombineHazards.cpp - Hazards of InstCombine --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds, in one scan of a function, the operands through which InstCombine
// could reach one of its faulty folds. Each `visit` method shows its fold.

#include "Hazards.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using mlir::gpusafe::HazardList;

namespace {
class InstCombineHazardFinder : public InstVisitor<InstCombineHazardFinder> {
public:
  HazardList takeHazards() {
    if (extendsBFloat)
      hazards.append(bfloatHazards);
    return std::move(hazards);
  }

  void visitFPExtInst(FPExtInst &extension);
  void visitFPTruncInst(FPTruncInst &truncation);
  void visitUIToFPInst(UIToFPInst &conversion);
  void visitSIToFPInst(SIToFPInst &conversion);
  void visitSelectInst(SelectInst &select);
  void visitIntrinsicInst(IntrinsicInst &call);

private:
  void visitConversionToHalf(CastInst &conversion);
  void visitMaskedLoad(IntrinsicInst &load);
  void visitLdexp(IntrinsicInst &outer);
  void visitIntegerPower(IntrinsicInst &power);
  void visitFunnelShift(IntrinsicInst &shift);
  void visitProductReduction(IntrinsicInst &reduction);

  HazardList hazards;
  /// Operands that are hazards only if `extendsBFloat`.
  HazardList bfloatHazards;
  bool extendsBFloat = false;
};
} // namespace

void InstCombineHazardFinder::visitFPExtInst(FPExtInst &extension) {
  extendsBFloat |= extension.getSrcTy()->getScalarType()->isBFloatTy();
}

// WORKAROUND(instcombine-narrows-bf16-to-f16, unreported): InstCombine takes
// f16 for a superset of bf16, because it compares only their precisions.
//
//   fptrunc (fmul (fpext bfloat %a), (fpext bfloat %b)) to half
//
// becomes a product of two f16 values, each of which may overflow. A narrowed
// `frem` even gets a bitcast between the two types.
void InstCombineHazardFinder::visitFPTruncInst(FPTruncInst &truncation) {
  Use &operand = truncation.getOperandUse(0);
  auto *source = dyn_cast<Instruction>(operand);
  if (!source || isa<FPExtInst>(source))
    return;
  Type *resultType = truncation.getDestTy()->getScalarType();
  bool isRemainder = source->getOpcode() == Instruction::FRem;
  if (isRemainder && resultType->isBFloatTy())
    hazards.push_back(&operand);
  else if (isRemainder || resultType->isHalfTy())
    bfloatHazards.push_back(&operand);
}

// WORKAROUND(instcombine-inexact-integer-to-float, unreported): InstCombine
// takes a conversion for exact although it overflows f16, or reads a negative
// integer as unsigned.
//
//   fpext (uitofp (shl %byte, 12) to half) to float
//
// becomes one conversion to f32, which is finite.
void InstCombineHazardFinder::visitConversionToHalf(CastInst &conversion) {
  constexpr unsigned maxFiniteBits = 16;
  Value *source = conversion.getOperand(0);
  if (!conversion.getDestTy()->getScalarType()->isHalfTy() ||
      source->getType()->getScalarSizeInBits() <= maxFiniteBits ||
      !isa<Instruction>(source))
    return;
  const DataLayout &layout = conversion.getDataLayout();
  unsigned bitCount =
      isa<SIToFPInst>(conversion)
          ? ComputeMaxSignificantBits(source, layout)
          : computeKnownBits(source, layout).countMaxActiveBits();
  if (bitCount > maxFiniteBits)
    hazards.push_back(&conversion.getOperandUse(0));
}

void InstCombineHazardFinder::visitUIToFPInst(UIToFPInst &conversion) {
  if (isa<FPToSIInst>(conversion.getOperand(0)))
    hazards.push_back(&conversion.getOperandUse(0));
  else
    visitConversionToHalf(conversion);
}

void InstCombineHazardFinder::visitSIToFPInst(SIToFPInst &conversion) {
  visitConversionToHalf(conversion);
}

// WORKAROUND(instcombine-select-of-cast-zero, llvm/llvm-project#157254):
// InstCombine swaps the arms of a minimum or maximum that it moves before a
// cast, which changes the result for equal operands.
//
//   select (fcmp olt %x, 0.0), 0.0, (fpext %x)
//
// gives +0.0 for -0.0.
void InstCombineHazardFinder::visitSelectInst(SelectInst &select) {
  using namespace llvm::PatternMatch;
  auto *compare = dyn_cast<FCmpInst>(select.getCondition());
  if (!compare || compare->isEquality() ||
      !select.getType()->isFPOrFPVectorTy() || select.hasNoSignedZeros())
    return;
  Value *armIfEqual = select.getFalseValue();
  Value *otherArm = select.getTrueValue();
  if (compare->getPredicate() & CmpInst::FCMP_OEQ)
    std::swap(armIfEqual, otherArm);
  if (!isa<FPExtInst, FPTruncInst>(armIfEqual))
    return;
  // Without a constant operand, the fold needs to know that there is no NaN.
  if (match(otherArm, m_AnyZeroFP()) ||
      (isa<FPExtInst, FPTruncInst>(otherArm) &&
       (compare->hasNoNaNs() || select.hasNoNaNs())))
    hazards.push_back(&select.getOperandUse(0));
}

/// Returns whether `user` is in the block of `load`, a few instructions later,
/// with no write to memory between them.
static bool isReachedWithoutWrite(Instruction &load, Instruction &user) {
  constexpr unsigned maxDistance = 32;
  Instruction *current = load.getNextNode();
  for (unsigned distance = 0; current && distance < maxDistance; ++distance) {
    if (current == &user)
      return true;
    if (current->mayWriteToMemory())
      return false;
    current = current->getNextNode();
  }
  return false;
}

// WORKAROUND(masked-load-moves-past-store, llvm/llvm-project#216989):
// InstCombine merges `select(m, masked.load(p, m), x)` into one load at the
// position of the select, even if a store lies between the two.
void InstCombineHazardFinder::visitMaskedLoad(IntrinsicInst &load) {
  for (Use &use : load.uses()) {
    auto *user = cast<Instruction>(use.getUser());
    if (isa<FreezeInst, PHINode>(user))
      continue;
    if (!isa<SelectInst>(user) || !isReachedWithoutWrite(load, *user))
      hazards.push_back(&use);
  }
}

// WORKAROUND(instcombine-ldexp-chain, llvm/llvm-project#199274): InstCombine
// adds the exponents of `ldexp(ldexp(x, a), b)`, although the sum may overflow
// and a subnormal result is rounded twice.
void InstCombineHazardFinder::visitLdexp(IntrinsicInst &outer) {
  auto *inner = dyn_cast<IntrinsicInst>(outer.getArgOperand(0));
  if (inner && inner->getIntrinsicID() == Intrinsic::ldexp)
    hazards.push_back(&outer.getArgOperandUse(0));
}

// WORKAROUND(instcombine-powi-product, llvm/llvm-project#197172): Under
// `reassoc`, InstCombine adds the exponents of `powi(x, a) * powi(x, b)`,
// although the sum may overflow.
void InstCombineHazardFinder::visitIntegerPower(IntrinsicInst &power) {
  Value *exponent = power.getArgOperand(1);
  // Half of the bits leave room for the sum over a chain of products.
  if (ComputeMaxSignificantBits(exponent, power.getDataLayout()) <=
      exponent->getType()->getScalarSizeInBits() / 2)
    return;
  for (Use &use : power.uses()) {
    auto *user = dyn_cast<FPMathOperator>(use.getUser());
    if (isa_and_present<BinaryOperator>(user) && user->hasAllowReassoc())
      hazards.push_back(&use);
  }
}

// WORKAROUND(instcombine-odd-product-of-masks, llvm/llvm-project#199401):
// InstCombine gives the product of an odd number of sign-extended booleans the
// value 1 in place of -1.
void InstCombineHazardFinder::visitProductReduction(IntrinsicInst &reduction) {
  Use &vector = reduction.getArgOperandUse(0);
  auto *type = cast<VectorType>(vector->getType());
  if (!type->getElementCount().isKnownEven() && !isa<Constant>(vector))
    hazards.push_back(&vector);
}

// WORKAROUND(instcombine-rotate-comparison, llvm/llvm-project#223262):
// InstCombine compares two rotations by subtracting their amounts, which wraps
// at a power of two and not at the width.
void InstCombineHazardFinder::visitFunnelShift(IntrinsicInst &shift) {
  if (isPowerOf2_32(shift.getType()->getScalarSizeInBits()))
    return;
  for (Use &use : shift.uses())
    if (isa<ICmpInst>(use.getUser()) || isa<BinaryOperator>(use.getUser()))
      hazards.push_back(&use);
}

void InstCombineHazardFinder::visitIntrinsicInst(IntrinsicInst &call) {
  switch (call.getIntrinsicID()) {
  case Intrinsic::masked_load:
    return visitMaskedLoad(call);
  case Intrinsic::ldexp:
    return visitLdexp(call);
  case Intrinsic::powi:
    return visitIntegerPower(call);
  case Intrinsic::fshl:
  case Intrinsic::fshr:
    return visitFunnelShift(call);
  case Intrinsic::vector_reduce_mul:
    return visitProductReduction(call);
  default:
    return;
  }
}

HazardList mlir::gpusafe::findInstCombineHazards(Function &function) {
  InstCombineHazardFinder finder;
  finder.visit(function);
  return finder.takeHazards();
}
