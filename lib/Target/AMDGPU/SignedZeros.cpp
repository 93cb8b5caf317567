//===- SignedZeros.cpp - Keeps the sign of a zero result ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two selection patterns give a zero the wrong sign. This pass hides a
// difference from +0.0, and gives a product that is narrowed an opaque addend:
//
//   %zero = call float @llvm.amdgcn.softwqm(float -0.0)
//   %product = call float @llvm.fma(float %a, float %b, float %zero)
//   %half = fptrunc float %product to half

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

constexpr unsigned maxSignSearchDepth = 6;

/// Whether `value` is a constant with a lane that satisfies `predicate`, or
/// takes a lane from one.
static bool hasConstantLane(llvm::Value *value,
                            function_ref<bool(const APFloat &)> predicate,
                            unsigned depth = 0) {
  if (auto *constant = dyn_cast<Constant>(value)) {
    auto *type = dyn_cast<llvm::FixedVectorType>(value->getType());
    return any_of(seq(type ? type->getNumElements() : 1U), [&](unsigned lane) {
      auto *element = dyn_cast_if_present<ConstantFP>(
          type ? constant->getAggregateElement(lane) : constant);
      return element && predicate(element->getValueAPF());
    });
  }
  if (depth == maxSignSearchDepth ||
      !(isLaneMove(value) || isa<FPExtInst, FPTruncInst>(value)))
    return false;
  return any_of(cast<User>(value)->operands(), [&](llvm::Value *operand) {
    return hasConstantLane(operand, predicate, depth + 1);
  });
}

static bool hasPositiveZeroLane(llvm::Value *value) {
  return hasConstantLane(value, std::mem_fn(&APFloat::isPosZero));
}

/// Whether the back end may find the negation of `value` cheaper than `value`.
static bool mayBeCheaperNegated(llvm::Value *value, unsigned depth = 0) {
  auto *definition = dyn_cast<Instruction>(value);
  if (!definition)
    return hasConstantLane(value, std::mem_fn(&APFloat::isNegative));
  if (match(value, m_FNeg(m_Value())) ||
      match(value, m_Xor(m_Value(), m_Constant())) ||
      match(value, m_Or(m_Value(), m_Constant())) ||
      match(value, m_FSub(m_Constant(), m_Value())))
    return true;
  if (depth == maxSignSearchDepth || isa<LoadInst, PHINode>(value))
    return false;
  // A sum can be negated only if the sign of its zero does not matter.
  if (definition->getOpcode() == Instruction::FAdd ||
      definition->getOpcode() == Instruction::FSub)
    return definition->hasNoSignedZeros();
  return any_of(definition->operands(), [&](llvm::Value *operand) {
    return (isLaneMove(value) || operand->getType()->isFPOrFPVectorTy()) &&
           mayBeCheaperNegated(operand, depth + 1);
  });
}

/// Whether the back end may turn `instruction` into +0.0 - x.
static bool maySubtractFromZero(Instruction &instruction) {
  llvm::Value *left = nullptr, *right = nullptr, *addend = nullptr;
  auto isNegatingSum = [](llvm::Value *zero, llvm::Value *other) {
    return hasPositiveZeroLane(zero) && mayBeCheaperNegated(other);
  };
  if (match(&instruction, m_FAdd(m_Value(left), m_Value(right))))
    return isNegatingSum(left, right) || isNegatingSum(right, left);
  if (match(&instruction, m_FSub(m_Value(left), m_Value(right))))
    return hasPositiveZeroLane(left) ||
           (hasConstantLane(right, std::mem_fn(&APFloat::isNegZero)) &&
            mayBeCheaperNegated(left));
  if (match(&instruction,
            m_CombineOr(m_Intrinsic<Intrinsic::fma>(
                            m_Value(left), m_Value(right), m_Value(addend)),
                        m_Intrinsic<Intrinsic::fmuladd>(
                            m_Value(left), m_Value(right), m_Value(addend)))))
    return isNegatingSum(addend, left) || isNegatingSum(addend, right);
  return false;
}

// WORKAROUND(amdgpu-zero-minus-becomes-negation, unreported): +0.0 - x becomes
// a negated operand of its user, which is -0.0 for x = +0.0.
static bool protectDifference(Instruction &difference) {
  if (!maySubtractFromZero(difference) ||
      all_of(difference.users(), IsaPred<FCmpInst, ReturnInst>))
    return false;
  hideResult(difference);
  return true;
}

/// Whether a rounding to 16 bits may be selected together with `product`.
static bool mayBeRoundedToHalf(Instruction &product) {
  // A negation or an operation that the back end finds trivial does not
  // separate the two.
  auto isTransparent = [](User *user) {
    return isLaneMove(user) || isa<FPExtInst>(user) ||
           match(user, m_FNeg(m_Value())) ||
           match(user, m_BitwiseLogic(m_Value(), m_Constant())) ||
           match(user, m_c_FAdd(m_Value(), m_NegZeroFP())) ||
           match(user, m_FSub(m_Value(), m_PosZeroFP())) ||
           match(user, m_c_FMul(m_Value(), m_FPOne())) ||
           match(user, m_c_FMul(m_Value(), m_SpecificFP(-1.0))) ||
           match(user, m_FCanonicalize(m_Value()));
  };
  return mayReachUser(product, isTransparent, IsaPred<FPTruncInst>);
}

/// Whether the back end may compute `instruction` with a final product.
static bool mayEndInProduct(Instruction &instruction) {
  if (instruction.getOpcode() == Instruction::FDiv)
    return isa<Constant>(instruction.getOperand(1)) ||
           instruction.hasAllowReciprocal() || instruction.hasApproxFunc() ||
           instruction.hasMetadata(LLVMContext::MD_fpmath);
  return match(&instruction, m_Intrinsic<Intrinsic::fmuladd>(
                                 m_Value(), m_Value(), m_NegZeroFP()));
}

// WORKAROUND(amdgpu-narrowed-product, unreported): An f32 product that is
// rounded to 16 bits becomes v_fma_mixlo_f16 with an addend of +0.0.
static bool protectNarrowedProduct(Instruction &product) {
  llvm::Type *type = product.getType();
  // The optimiser turns an fma with a visible -0.0 back into a product.
  bool isProduct =
      product.getOpcode() == Instruction::FMul ||
      match(&product,
            m_Intrinsic<Intrinsic::fma>(m_Value(), m_Value(), m_NegZeroFP()));
  if (!type->getScalarType()->isFloatTy() ||
      !(isProduct || mayEndInProduct(product)) || !mayBeRoundedToHalf(product))
    return false;
  if (!isProduct) {
    hideResult(product);
    return true;
  }
  IRBuilder<> builder(&product);
  llvm::Value *zero = createOpaqueCopy(
      builder, ConstantFP::getNegativeZero(type->getScalarType()));
  if (auto *vector = dyn_cast<llvm::VectorType>(type))
    zero = builder.CreateVectorSplat(vector->getElementCount(), zero);
  llvm::Value *exact = builder.CreateFMA(product.getOperand(0),
                                         product.getOperand(1), zero, &product);
  // A sum that may fuse with the product keeps it.
  product.replaceUsesWithIf(exact, [](Use &use) {
    auto *user = cast<Instruction>(use.getUser());
    return user->getOpcode() != Instruction::FAdd || !user->hasAllowContract();
  });
  if (product.use_empty())
    product.eraseFromParent();
  return true;
}

bool ProtectSignedZerosPass::rewrite(Instruction &instruction) {
  if (!isa<FPMathOperator>(instruction) || instruction.hasNoSignedZeros())
    return false;
  return protectDifference(instruction) || protectNarrowedProduct(instruction);
}

} // namespace mlir::gpusafe::amdgpu
