//===- DotProducts.cpp - Keeps v_dot4 to true dot products ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end turns a sum of two to four products of bytes into v_dot4. In a
// block with several products that it may take for those, this pass hides each
// product for which that would be wrong:
//
//   %product = mul i32 %byte0, %byte1
//   %opaque = call i32 @llvm.amdgcn.softwqm(i32 %product)
//   %low = and i32 %opaque, 15
//   %r = add i32 %low, %opaque
//
// WORKAROUND(amdgpu-dot4-matches-any-op, llvm/llvm-project#198412): Any op of
// two operands in the chain is taken for an addition.
//
// WORKAROUND(amdgpu-dot4-wide-factors, unreported): A factor is taken for a
// byte if its low byte can be traced and its second byte is zero or cannot be.

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Whether `factor` is a zero-extended or sign-extended byte syntactically.
static bool isExtendedByte(llvm::Value *factor) {
  unsigned width = factor->getType()->getScalarSizeInBits();
  llvm::Value *source = nullptr;
  if (width == 8)
    return true;
  if (match(factor, m_ZExtOrSExt(m_Value(source))))
    return source->getType()->getScalarSizeInBits() == 8;
  return match(factor, m_And(m_Value(), m_SpecificInt(255))) ||
         match(factor, m_Shr(m_Value(), m_SpecificInt(width - 8)));
}

/// Whether the back end may trace the low byte of `factor`, and not the next.
/// It traces all bytes of an argument or a load, and none of a sum.
static bool mayBeMatchedAsByte(llvm::Value *factor, unsigned depth = 0) {
  constexpr unsigned maxDepth = 6;
  auto *definition = dyn_cast<Instruction>(factor);
  if (isa<Constant>(factor))
    return false;
  if (factor->getType()->getScalarSizeInBits() < 16)
    return true;
  if (!definition)
    return false;
  const APInt *constant = nullptr;
  if (match(factor, m_And(m_Value(), m_APInt(constant))))
    return constant->countr_one() >= 8;
  if (match(factor, m_Shr(m_Value(), m_APInt(constant))))
    return constant->urem(8) == 0;
  if (match(factor, m_URem(m_Value(), m_Power2())) ||
      match(factor, m_UDiv(m_Value(), m_Power2())))
    return true;
  if (!isLaneMove(factor) && !isa<ZExtInst, SExtInst, TruncInst>(factor) &&
      !definition->isBitwiseLogicOp() && !match(factor, m_BSwap(m_Value())) &&
      !match(factor, m_FShl(m_Value(), m_Value(), m_Value())) &&
      !match(factor, m_FShr(m_Value(), m_Value(), m_Value())))
    return false;
  return depth == maxDepth ||
         any_of(definition->operands(), [&](llvm::Value *operand) {
           return mayBeMatchedAsByte(operand, depth + 1);
         });
}

static bool isAddition(User *user) {
  return match(user, m_AddLike(m_Value(), m_Value())) ||
         match(user, m_Intrinsic<Intrinsic::vector_reduce_add>());
}

/// Whether v_dot4 is right for every chain that holds `product`.
static bool isDotProductTerm(Instruction &product) {
  auto isTransparent = [](User *user) {
    return isLaneMove(user) || isa<ZExtInst, SExtInst, TruncInst>(user);
  };
  auto isOtherOperation = [&](User *user) {
    return !isAddition(user) && !isTransparent(user) &&
           isa<BinaryOperator, CallInst, CmpInst, SelectInst>(user);
  };
  return product.getType()->getScalarSizeInBits() <= 32 &&
         all_of(product.operands(), isExtendedByte) &&
         !mayReachUser(product, isTransparent, isOtherOperation);
}

bool ProtectDotProductsPass::rewrite(Function &function) {
  SmallVector<Instruction *> wrongTerms;
  for (BasicBlock &block : function) {
    SmallVector<Instruction *> terms;
    for (Instruction &product : block)
      if (product.getOpcode() == Instruction::Mul &&
          mayBeMatchedAsByte(product.getOperand(0)) &&
          mayBeMatchedAsByte(product.getOperand(1)))
        terms.push_back(&product);
    if (terms.size() == 1 && terms[0]->hasOneUse() &&
        !terms[0]->getType()->isVectorTy())
      continue;
    for (Instruction *product : terms)
      if (!isDotProductTerm(*product))
        wrongTerms.push_back(product);
  }
  for (Instruction *product : wrongTerms)
    hideResult(*product);
  return !wrongTerms.empty();
}

} // namespace mlir::gpusafe::amdgpu
