//===- FloatCombines.cpp - Avoids wrong combines of float ops -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each rule recognises the input of one combine that is wrong for some floats,
// and puts an opaque copy into it. For a comparison with a constant:
//
//   %opaque = call float @llvm.amdgcn.softwqm(float 3.5)
//   %differs = fcmp one float %x, %opaque
//   %r = select i1 %differs, float %y, float 3.5

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Whether the predicate of `comparison` is `one` or its inverse, or may become
/// so by merging with another comparison of the same operands.
static bool mayTestOrderedInequality(FCmpInst &comparison) {
  if (comparison.getPredicate() == FCmpInst::FCMP_ONE ||
      comparison.getPredicate() == FCmpInst::FCMP_UEQ)
    return true;
  auto hasSameOperands = [&](llvm::Value *value) {
    auto *other = dyn_cast<FCmpInst>(value);
    return other && other != &comparison &&
           std::is_permutation(other->op_begin(), other->op_end(),
                               comparison.op_begin());
  };
  return any_of(comparison.users(), [&](User *user) {
    return any_of(user->operands(), hasSameOperands);
  });
}

// WORKAROUND(amdgpu-select-ordered-not-equal, llvm/llvm-project#213029): To
// share a literal K, (x one K) ? y : K becomes (x one K) ? y : x, which is
// wrong for a NaN.
static bool protectComparison(Instruction &instruction) {
  auto *comparison = dyn_cast<FCmpInst>(&instruction);
  if (!comparison || comparison->hasNoNaNs() ||
      !mayTestOrderedInequality(*comparison))
    return false;
  for (Use &operand : comparison->operands()) {
    const APFloat *splat = nullptr;
    if (!isa<Constant>(operand) ||
        (match(operand.get(), m_APFloat(splat)) && !splat->isNormal()))
      continue;
    hideOperand(operand);
    return true;
  }
  return false;
}

static bool isMinimumOrMaximumNumber(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && is_contained({Intrinsic::minnum, Intrinsic::maxnum,
                               Intrinsic::minimumnum, Intrinsic::maximumnum},
                              call->getIntrinsicID());
}

/// Returns the register that `value` reads if its negations, absolute values
/// and lane selections all become operand modifiers.
static llvm::Value *stripOperandModifiers(llvm::Value *value) {
  llvm::Value *source = nullptr;
  while (match(value, m_FNeg(m_Value(source))) ||
         match(value, m_FAbs(m_Value(source))) ||
         match(value, m_FCanonicalize(m_Value(source))) ||
         match(value, m_Shuffle(m_Value(source), m_Value()))) {
    // Unreachable code can be its own operand.
    if (value == source)
      break;
    value = source;
  }
  return value;
}

// WORKAROUND(amdgpu-clamp-of-maximum, llvm/llvm-project#224517): The clamp of
// max(x, -x) or max(x, |x|) is taken for the clamp of x.
static bool protectMaximum(Instruction &maximum) {
  if (!isMinimumOrMaximumNumber(maximum) ||
      stripOperandModifiers(maximum.getOperand(0)) !=
          stripOperandModifiers(maximum.getOperand(1)))
    return false;
  hideResult(maximum);
  return true;
}

/// Whether `user` tests `value` for an infinity.
static bool isInfinityTest(User *user, llvm::Value *value) {
  return match(user,
               m_Select(m_SpecificFCmp(FCmpInst::FCMP_OEQ,
                                       m_FAbs(m_Specific(value)), m_Inf()),
                        m_Constant(), m_Value()));
}

// WORKAROUND(amdgpu-fract-of-infinity, unreported): minnum(x - floor(x), C)
// with C just under 1 becomes v_fract, which is NaN and not C for an infinity.
static bool protectFraction(Instruction &minimum) {
  llvm::Value *source = nullptr;
  if (!isMinimumOrMaximumNumber(minimum) || minimum.hasNoNaNs() ||
      !isa<Constant>(minimum.getOperand(1)) ||
      !match(minimum.getOperand(0),
             m_FSub(m_Value(source),
                    m_Intrinsic<Intrinsic::floor>(m_Deferred(source)))) ||
      isKnownNeverInfinity(source, minimum.getDataLayout()))
    return false;
  // The device library's fract selects another result for an infinity.
  constexpr unsigned maxDepth = 4;
  unsigned depth = 0;
  for (llvm::Value *result = &minimum; result->hasOneUse();) {
    User *user = result->user_back();
    if (isInfinityTest(user, source))
      return false;
    ++depth;
    if (!isa<SelectInst, BinaryOperator>(user) || depth == maxDepth)
      break;
    result = user;
  }
  hideOperand(minimum.getOperandUse(0));
  return true;
}

// WORKAROUND(amdgpu-dot2-flushes-denormals, llvm/llvm-project#205101): Under
// `contract`, two fmas of f16 lanes become v_dot2_f32_f16, which flushes
// denormals in every mode.
static bool protectHalfDotProduct(Instruction &product) {
  auto isExtendedLane = [](llvm::Value *factor) {
    llvm::Value *source = nullptr;
    if (match(factor, m_ExtractElt(m_FPExt(m_Value(source)), m_Value())))
      return source->getType()->getScalarType()->isHalfTy();
    return match(factor, m_FPExt(m_Value(source))) &&
           source->getType()->getScalarType()->isHalfTy() &&
           (source->getType()->isVectorTy() || isLaneMove(source));
  };
  bool isFused = match(&product, m_Intrinsic<Intrinsic::fma>()) ||
                 match(&product, m_Intrinsic<Intrinsic::fmuladd>());
  if ((!isFused && product.getOpcode() != Instruction::FMul) ||
      !product.getType()->getScalarType()->isFloatTy() ||
      !product.hasAllowContract() || !isExtendedLane(product.getOperand(0)) ||
      !isExtendedLane(product.getOperand(1)) ||
      product.getFunction()->getDenormalMode(APFloat::IEEEsingle()) ==
          DenormalMode::getPreserveSign())
    return false;
  // The fma stays fused without the flag, and takes f16 operands directly.
  if (isFused) {
    product.setHasAllowContract(false);
    return true;
  }
  SmallSetVector<User *, 2> users(from_range, product.users());
  for (User *user : users) {
    llvm::Value *addend = nullptr;
    auto *sum = cast<Instruction>(user);
    if (!match(sum, m_c_FAdd(m_Specific(&product), m_Value(addend))) ||
        !sum->hasAllowContract())
      continue;
    IRBuilder<> builder(sum);
    sum->replaceAllUsesWith(builder.CreateFMA(product.getOperand(0),
                                              product.getOperand(1), addend));
  }
  // Any other sum must not fuse either.
  product.setHasAllowContract(false);
  return true;
}

// WORKAROUND(amdgpu-reinterpreted-negation, unreported): A negation becomes a
// modifier of a packed op on lanes of another type. An integer op ignores it,
// and a float op negates other bits.
static bool protectReinterpretedNegation(Instruction &negation) {
  if (!match(&negation, m_FNeg(m_Value())))
    return false;
  auto hasOtherLanes = [&](User *user) {
    llvm::Type *lane = user->getType()->getScalarType();
    return isLaneMove(user) && user->getType()->isVectorTy() &&
           lane != negation.getType()->getScalarType() &&
           (lane->isIntegerTy(16) || lane->isFloatingPointTy());
  };
  auto isTransparent = [](User *user) {
    return isLaneMove(user) || isa<TruncInst>(user);
  };
  if (!mayReachUser(negation, isTransparent, hasOtherLanes))
    return false;
  hideResult(negation);
  return true;
}

// WORKAROUND(amdgpu-bf16-remainder, unreported): The back end expands `frem`
// of every type but bf16, for which it wants a library call. A remainder is
// exact, so it is the same in f32.
static bool widenBFloatRemainder(Instruction &remainder) {
  llvm::Type *type = remainder.getType();
  if (remainder.getOpcode() != Instruction::FRem ||
      !type->getScalarType()->isBFloatTy())
    return false;
  IRBuilder<> builder(&remainder);
  llvm::Type *wideType = type->getWithNewType(builder.getFloatTy());
  llvm::Value *dividend =
      builder.CreateFPExt(remainder.getOperand(0), wideType);
  llvm::Value *divisor = builder.CreateFPExt(remainder.getOperand(1), wideType);
  llvm::Value *wide = builder.CreateFRemFMF(dividend, divisor, &remainder);
  replaceAndErase(remainder, builder.CreateFPTrunc(wide, type));
  return true;
}

bool ProtectFloatCombinesPass::rewrite(Instruction &instruction) {
  if (!isa<FPMathOperator>(instruction))
    return false;
  return protectComparison(instruction) || protectMaximum(instruction) ||
         protectFraction(instruction) || protectHalfDotProduct(instruction) ||
         protectReinterpretedNegation(instruction) ||
         widenBFloatRemainder(instruction);
}

} // namespace mlir::gpusafe::amdgpu
