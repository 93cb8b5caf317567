//===- Divisions.cpp - Keeps divisions off wrong narrow expansions --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// AMDGPUCodeGenPrepare and instruction selection both divide in fewer bits if
// they can bound the two operands. Where that expansion is wrong, this pass
// hides the bound of the dividend:
//
//   %x = and i32 %a, 16777215
//   %y = and i32 %b, 16777215
//   %opaque = call i32 @llvm.amdgcn.softwqm(i32 %x)
//   %r = urem i32 %opaque, %y
//
// WORKAROUND(amdgpu-24-bit-remainder, llvm/llvm-project#201186): The expansion
// through f32 is used up to 24 bits, but can be off by one above 2^22.
//
// WORKAROUND(amdgpu-division-of-minimum, llvm/llvm-project#204469): A signed
// quotient is truncated to the n bits of the operands, although -2^(n-1) / -1
// needs one more.
//
// WORKAROUND(amdgpu-unsigned-division-sign-bits, llvm/llvm-project#196418):
// Instruction selection takes an unsigned operand with 9 leading ones for a
// 24-bit value.

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// The expansion through f32 is exact for magnitudes of this many bits.
constexpr unsigned exactMagnitudeWidth = 22;
/// The back end's limit is 24 bits. The margin is for facts that only it has,
/// such as the range of a thread ID.
constexpr unsigned maxNarrowedOperandWidth = 27;

static bool isSignedDivision(const BinaryOperator &division) {
  return division.getOpcode() == Instruction::SDiv ||
         division.getOpcode() == Instruction::SRem;
}

/// Whether the back end divides by multiplying or shifting.
static bool hasCheapDivisor(const BinaryOperator &division) {
  if (match(division.getOperand(1), m_Power2()))
    return true;
  return isa<Constant>(division.getOperand(1)) &&
         division.getType()->getScalarSizeInBits() <= 32 &&
         !division.getFunction()->hasMinSize();
}

/// Returns the bits that operand `index` needs, as a signed or unsigned value.
static unsigned getOperandWidth(const BinaryOperator &division,
                                unsigned index) {
  const llvm::DataLayout &layout = division.getDataLayout();
  llvm::Value *operand = division.getOperand(index);
  return isSignedDivision(division)
             ? ComputeMaxSignificantBits(operand, layout, nullptr, &division)
             : computeKnownBits(operand, layout, nullptr, &division)
                   .countMaxActiveBits();
}

/// Whether the low word of `operand` has many sign bits. A 64-bit division may
/// become an unsigned division of the low words.
static bool hasNarrowLowWord(llvm::Value *operand,
                             const llvm::DataLayout &layout) {
  llvm::Value *source = nullptr;
  if (match(operand,
            m_CombineOr(m_ZExt(m_Value(source)),
                        m_c_And(m_Value(source), m_SpecificInt(UINT32_MAX)))) &&
      source->getType()->getScalarSizeInBits() >= 32)
    operand = source;
  return ComputeMaxSignificantBits(operand, layout) <= maxNarrowedOperandWidth;
}

/// Whether `division` may divide a negative value by -1.
static bool mayNegateDividend(const BinaryOperator &division) {
  auto getKnownZeros = [&](unsigned index) {
    return computeKnownBits(division.getOperand(index),
                            division.getDataLayout())
        .Zero;
  };
  return isSignedDivision(division) && !getKnownZeros(0).isSignBitSet() &&
         getKnownZeros(1).isZero();
}

/// Returns the quotient of `division`, whose operands are signed 32-bit values
/// in a wider type, from their magnitudes.
static llvm::Value *createQuotientOfMagnitudes(IRBuilderBase &builder,
                                               BinaryOperator &division) {
  SmallVector<llvm::Value *, 2> words, magnitudes;
  for (llvm::Value *operand : division.operands()) {
    llvm::Value *word = builder.CreateTrunc(operand, builder.getInt32Ty());
    words.push_back(word);
    magnitudes.push_back(builder.CreateBinaryIntrinsic(Intrinsic::abs, word,
                                                       builder.getFalse()));
  }
  llvm::Value *quotient = builder.CreateUDiv(
      createOpaqueCopy(builder, magnitudes[0]), magnitudes[1]);
  quotient = builder.CreateZExt(quotient, division.getType());
  llvm::Value *sign =
      builder.CreateAShr(builder.CreateXor(words[0], words[1]), 31);
  sign = builder.CreateSExt(sign, division.getType());
  return builder.CreateSub(builder.CreateXor(quotient, sign), sign);
}

/// Returns `division` computed in i32, with a dividend of which the back end
/// knows only that it has `visibleWidth` bits.
static llvm::Value *createWordDivision(IRBuilderBase &builder,
                                       BinaryOperator &division,
                                       unsigned visibleWidth) {
  bool isSigned = isSignedDivision(division);
  assert((isSigned || visibleWidth == 32) && "expected a signed bound");
  llvm::Type *word = builder.getInt32Ty();
  llvm::Value *dividend =
      builder.CreateIntCast(division.getOperand(0), word, isSigned);
  llvm::Value *divisor =
      builder.CreateIntCast(division.getOperand(1), word, isSigned);
  dividend = createOpaqueCopy(builder, dividend);
  if (unsigned unusedWidth = 32 - visibleWidth)
    dividend = builder.CreateAShr(builder.CreateShl(dividend, unusedWidth),
                                  unusedWidth);
  llvm::Value *result =
      builder.CreateBinOp(division.getOpcode(), dividend, divisor);
  return builder.CreateIntCast(result, division.getType(), isSigned);
}

static bool protectScalarDivision(BinaryOperator &division, bool isOptimized) {
  if (hasCheapDivisor(division))
    return false;
  const llvm::DataLayout &layout = division.getDataLayout();
  unsigned typeWidth = division.getType()->getIntegerBitWidth();
  unsigned dividendWidth = getOperandWidth(division, 0);
  unsigned width = std::max(dividendWidth, getOperandWidth(division, 1));
  bool isSigned = isSignedDivision(division);
  bool mayOverflow =
      width <= 32 && dividendWidth < typeWidth && mayNegateDividend(division);
  bool mayLoseBit = mayOverflow && division.getOpcode() == Instruction::SDiv;
  // In unoptimised IR the back end can find bounds that are not visible here.
  bool mayBeInexact = width > exactMagnitudeWidth + isSigned &&
                      (!isOptimized || width <= maxNarrowedOperandWidth ||
                       all_of(division.operands(), [&](llvm::Value *operand) {
                         return hasNarrowLowWord(operand, layout);
                       }));
  if (!mayLoseBit && !mayBeInexact)
    return false;

  bool overflowsWord = mayOverflow && dividendWidth == 32;
  if (width > 32 || (overflowsWord && !mayLoseBit)) {
    hideOperand(division.getOperandUse(0));
    return true;
  }
  IRBuilder<> builder(&division);
  unsigned visibleWidth = width <= exactMagnitudeWidth ? width + 1 : 32;
  division.replaceAllUsesWith(
      overflowsWord ? createQuotientOfMagnitudes(builder, division)
                    : createWordDivision(builder, division, visibleWidth));
  division.eraseFromParent();
  return true;
}

/// The back end bounds each lane on its own, and has no vector division.
static void protectVectorDivision(BinaryOperator &division, bool isOptimized) {
  auto *type = cast<llvm::FixedVectorType>(division.getType());
  IRBuilder<> builder(&division);
  llvm::Value *result = PoisonValue::get(type);
  SmallVector<BinaryOperator *> lanes;
  for (unsigned index : seq(type->getNumElements())) {
    llvm::Value *dividend =
        builder.CreateExtractElement(division.getOperand(0), index);
    llvm::Value *divisor =
        builder.CreateExtractElement(division.getOperand(1), index);
    lanes.push_back(builder.Insert(BinaryOperator::CreateWithCopiedFlags(
        division.getOpcode(), dividend, divisor, &division)));
    result = builder.CreateInsertElement(result, lanes.back(), index);
  }
  division.replaceAllUsesWith(result);
  division.eraseFromParent();
  for (BinaryOperator *lane : lanes)
    protectScalarDivision(*lane, isOptimized);
}

bool ProtectDivisionsPass::rewrite(Instruction &instruction) const {
  // A wider division is expanded to a loop.
  if (!instruction.isIntDivRem() ||
      instruction.getType()->getScalarSizeInBits() > 64)
    return false;
  auto &division = cast<BinaryOperator>(instruction);
  if (!division.getType()->isVectorTy())
    return protectScalarDivision(division, isOptimized);
  if (hasCheapDivisor(division))
    return false;
  protectVectorDivision(division, isOptimized);
  return true;
}

} // namespace mlir::gpusafe::amdgpu
