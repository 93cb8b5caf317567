//===- LegalizeArithmetic.cpp - Miscompiled scalar operations -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rewrites the conversions that have a wrong selection pattern, and drops the
// flags from which the back end concludes too much:
//
//   sitofp i1 %x to bfloat  =>  select i1 %x, bfloat -1.0, bfloat 0.0
//   shl nsw i32 %x, 31      =>  shl i32 %x, 31

#include "NVPTXPasses.h"
#include "NVPTXUtils.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

// WORKAROUND(nvptx-shift-to-sign-bit, llvm/llvm-project#200924): the extension
// of `shl nsw x, width - 1` becomes a product with a negative factor.
static bool dropSignedWrapFlag(Instruction &instruction) {
  using namespace PatternMatch;
  unsigned width = instruction.getType()->getScalarSizeInBits();
  if (!instruction.hasNoSignedWrap() || (width != 16 && width != 32))
    return false;
  Value *right = instruction.getOperand(1);
  // The back end makes a shift of a product, and may find a constant amount.
  bool isSafe =
      instruction.getOpcode() == Instruction::Shl
          ? match(right, m_SpecificInt_ICMP(ICmpInst::ICMP_ULT,
                                            APInt(width, width - 1)))
          : !isa<Constant>(right) ||
                match(right, m_SpecificInt_ICMP(ICmpInst::ICMP_NE,
                                                APInt::getSignMask(width)));
  if (isSafe)
    return false;
  instruction.setHasNoSignedWrap(false);
  return true;
}

/// Returns an opaque copy of `value`, whose elements are over 64 bits wide.
static Value *createOpaqueMultiwordCopy(IRBuilder<> &builder, Value *value) {
  unsigned wordCount = divideCeil(value->getType()->getScalarSizeInBits(), 64);
  Type *paddedType = builder.getIntNTy(64 * wordCount);
  Type *wordsType = FixedVectorType::get(builder.getInt64Ty(), wordCount);
  return nvptx::createForEachLane(
      builder, value->getType(), value, [&](ArrayRef<Value *> lane) {
        Value *words = builder.CreateBitCast(
            builder.CreateZExt(lane[0], paddedType), wordsType);
        words = nvptx::createOpaqueCopy(builder, words);
        return builder.CreateTrunc(builder.CreateBitCast(words, paddedType),
                                   lane[0]->getType());
      });
}

// WORKAROUND(nvptx-multiword-shift, unreported): a shift of over 64 bits is
// expanded into word shifts by amounts out of range, and the users of the
// result are then folded as if those amounts were in range. If the amount
// becomes a constant after that expansion, those word shifts become undefined.
static bool hideMultiwordShift(Instruction &shift) {
  Use &amount = shift.getOperandUse(shift.isShift() ? 1 : 2);
  if (shift.getType()->getScalarSizeInBits() <= 64 || isa<Constant>(amount))
    return false;
  SmallVector<Use *> uses(make_pointer_range(shift.uses()));
  IRBuilder<> builder(&shift);
  amount.set(createOpaqueMultiwordCopy(builder, amount));
  builder.SetInsertPoint(shift.getNextNode());
  Value *copy = createOpaqueMultiwordCopy(builder, &shift);
  for (Use *use : uses)
    use->set(copy);
  return true;
}

// WORKAROUND(nvptx-i1-to-bf16, llvm/llvm-project#188118): from sm_90 on, the
// signed conversion of true to bf16 gives +1.
static bool selectInsteadOfConverting(Instruction &conversion) {
  Type *type = conversion.getType();
  if (!type->getScalarType()->isBFloatTy())
    return false;
  // The back end also finds the i1 behind an extension.
  Value *input = conversion.getOperand(0);
  while (isa<SExtInst>(input))
    input = cast<SExtInst>(input)->getOperand(0);
  if (!input->getType()->isIntOrIntVectorTy(1))
    return false;
  IRBuilder<> builder(&conversion);
  mlir::gpusafe::replaceAndErase(
      conversion, builder.CreateSelect(input, ConstantFP::get(type, -1),
                                       ConstantFP::getZero(type)));
  return true;
}

// WORKAROUND(nvptx-fma-flags, unreported): a contracted fma gets the `nnan` and
// `ninf` of its product, which say nothing of the addend.
static bool restrictProductFlags(Instruction &product) {
  if (!product.hasAllowContract() || !product.hasOneUse())
    return false;
  auto *sum = cast<Instruction>(product.user_back());
  if (!is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()) ||
      !sum->hasAllowContract())
    return false;
  FastMathFlags before = product.getFastMathFlags();
  product.setHasNoNaNs(product.hasNoNaNs() && sum->hasNoNaNs());
  product.setHasNoInfs(product.hasNoInfs() && sum->hasNoInfs());
  return product.getFastMathFlags() != before;
}

bool nvptx::LegalizeArithmeticPass::rewrite(Function &function) {
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    using namespace PatternMatch;
    if (instruction.isShift() ||
        match(&instruction, m_CombineOr(m_Intrinsic<Intrinsic::fshl>(),
                                        m_Intrinsic<Intrinsic::fshr>())))
      changed |= hideMultiwordShift(instruction);
    switch (instruction.getOpcode()) {
    case Instruction::Shl:
    case Instruction::Mul:
      changed |= dropSignedWrapFlag(instruction);
      break;
    case Instruction::SIToFP:
      changed |= selectInsteadOfConverting(instruction);
      break;
    case Instruction::FMul:
      changed |= restrictProductFlags(instruction);
      break;
    default:
      break;
    }
  }
  return changed;
}
