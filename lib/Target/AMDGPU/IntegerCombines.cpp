//===- IntegerCombines.cpp - Avoids wrong combines of integer ops ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each rule recognises the input of one wrong SelectionDAG combine, and puts an
// opaque copy into it. For the carry of a sum:
//
//   %product = mul i64 %a, %b
//   %opaque = call i64 @llvm.amdgcn.softwqm(i64 %product)
//   %sum = add i64 %opaque, %zero_extended
//   %carry = icmp ult i64 %sum, %opaque

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

static unsigned getActiveBitCount(llvm::Value *value,
                                  const Instruction &context) {
  return computeKnownBits(value, context.getDataLayout()).countMaxActiveBits();
}

/// Whether the back end may compute `instruction` with a carry that is used.
static bool hasObservedCarry(Instruction &instruction) {
  if (auto *intrinsic = dyn_cast<BinaryOpIntrinsic>(&instruction))
    return !intrinsic->isSigned() &&
           intrinsic->getBinaryOp() != Instruction::Mul;
  if (instruction.getOpcode() != Instruction::Add &&
      instruction.getOpcode() != Instruction::Sub)
    return false;
  return any_of(instruction.users(), [&](User *user) {
    auto *comparison = dyn_cast<ICmpInst>(user);
    if (!comparison)
      return false;
    llvm::Value *other =
        comparison->getOperand(comparison->getOperand(0) == &instruction);
    if (comparison->isEquality())
      return match(other, m_Zero()) &&
             match(&instruction, m_c_Add(m_Value(), m_One()));
    return comparison->isUnsigned() &&
           is_contained(instruction.operands(), other);
  });
}

/// Whether the top word of `value` may be the result of a 32-bit sum or
/// difference that is selected together with `user`.
static bool mayEndInWordSum(llvm::Value *value, const Instruction &user) {
  auto *definition = dyn_cast<Instruction>(value);
  if (!definition || isa<LoadInst, PHINode>(definition) ||
      match(definition, m_Intrinsic<Intrinsic::amdgcn_softwqm>()))
    return false;
  // CodeGenPrepare moves casts and vector lanes to their users.
  return definition->getParent() == user.getParent() ||
         !isa<BinaryOperator>(definition);
}

// WORKAROUND(amdgpu-carry-of-merged-sum, llvm/llvm-project#204362): The sum
// (x + y) + 0 + carry becomes x + y + carry, whose carry out also counts the
// overflow of x + y.
static bool protectCarry(Instruction &sum) {
  if (!hasObservedCarry(sum))
    return false;
  unsigned width = sum.getOperand(0)->getType()->getScalarSizeInBits();
  if (width < 32)
    return false;
  // The other operand must be a carry, or have a top word of zero.
  unsigned maxActiveBitCount = width == 32 ? 1 : alignTo(width, 32) - 32;
  for (unsigned index : {0, 1}) {
    llvm::Value *operand = sum.getOperand(index);
    llvm::Value *other = sum.getOperand(1 - index);
    if (!mayEndInWordSum(operand, sum) ||
        (width == 32 && isa<Constant>(other)) ||
        getActiveBitCount(other, sum) > maxActiveBitCount ||
        getActiveBitCount(operand, sum) <= maxActiveBitCount)
      continue;
    hideResult(*cast<Instruction>(operand));
    return true;
  }
  return false;
}

// WORKAROUND(amdgpu-mad-of-24-bit-factors, llvm/llvm-project#198729): The mask
// of a 24-bit factor is dropped, and then a 32-bit multiply-add is selected.
static bool protectWideProduct(Instruction &product) {
  if (product.getOpcode() != Instruction::Mul ||
      product.getType()->getScalarSizeInBits() <= 32)
    return false;
  unsigned bitCounts[2];
  for (unsigned index : {0, 1}) {
    bitCounts[index] = getActiveBitCount(product.getOperand(index), product);
    if (bitCounts[index] > 24)
      return false;
  }
  // The mask of a factor of at most 16 bits clears bits that are demanded.
  bool changed = false;
  for (Use &factor : product.operands()) {
    if (isa<Constant>(factor) || bitCounts[factor.getOperandNo()] <= 16)
      continue;
    IRBuilder<> builder(&product);
    llvm::Value *word =
        builder.CreateTrunc(factor, product.getType()->getWithNewBitWidth(32));
    word = createOpaqueCopy(builder, word);
    factor.set(builder.CreateZExt(word, product.getType()));
    changed = true;
  }
  return changed;
}

// WORKAROUND(amdgpu-narrow-leading-zeros, unreported): x == 0 ? -1 : ctlz(x)
// counts the zeros of 32 bits, even if x is narrower.
static bool protectLeadingZeroCount(Instruction &count) {
  if (!match(&count, m_Intrinsic<Intrinsic::ctlz>()) ||
      count.getType()->getScalarSizeInBits() >= 32)
    return false;
  // The back end turns `count | sext(condition)` into such a select.
  if (!mayReachUser(count, isLaneMove, [](User *user) {
        return isa<SelectInst>(user) || match(user, m_Or(m_Value(), m_Value()));
      }))
    return false;
  hideResult(count);
  return true;
}

// WORKAROUND(amdgpu-unsigned-bit-field, llvm/llvm-project#216310): An unsigned
// bit field at offset 0 is dropped if its source has enough sign bits.
//
// WORKAROUND(amdgpu-bit-field-width, llvm/llvm-project#182677): The sign bits
// of a signed bit field are computed from a width that is not taken modulo 32.
static bool protectBitField(Instruction &field) {
  const APInt *width = nullptr;
  if (match(&field, m_Intrinsic<Intrinsic::amdgcn_ubfe>(m_Value(), m_Constant(),
                                                        m_Constant()))) {
    hideOperand(field.getOperandUse(0));
    return true;
  }
  if (!match(&field, m_Intrinsic<Intrinsic::amdgcn_sbfe>(m_Value(), m_Value(),
                                                         m_APInt(width))) ||
      width->ult(32) || !field.getType()->isIntegerTy(32))
    return false;
  field.setOperand(2, ConstantInt::get(field.getType(), width->urem(32)));
  return true;
}

// WORKAROUND(amdgpu-vector-or-identity, unreported): <v[1], 0> | <0, v[0]>
// becomes v, as does such an `or` of any two lanes of v.
static bool protectVectorOr(Instruction &merge) {
  auto *type = dyn_cast<llvm::FixedVectorType>(merge.getType());
  if (!type || type->getScalarSizeInBits() != 32 ||
      !is_contained({Instruction::Or, Instruction::Add, Instruction::Xor},
                    merge.getOpcode()))
    return false;
  auto hasZeroLane = [&](llvm::Value *vector) {
    unsigned laneCount = type->getNumElements();
    return !isa<Constant>(vector) && any_of(seq(laneCount), [&](unsigned lane) {
      return computeKnownBits(vector, APInt::getOneBitSet(laneCount, lane),
                              merge.getDataLayout())
          .isZero();
    });
  };
  if (!all_of(merge.operands(), hasZeroLane))
    return false;
  hideOperand(merge.getOperandUse(0));
  return true;
}

/// Whether one aligned 32-bit word of `value` is known to be all ones.
static bool hasAllOnesWord(llvm::Value *value, const llvm::DataLayout &layout) {
  auto *type = dyn_cast<llvm::FixedVectorType>(value->getType());
  unsigned laneCount = type ? type->getNumElements() : 1;
  unsigned laneWidth = value->getType()->getScalarSizeInBits();
  unsigned lanesPerWord = std::max(32 / laneWidth, 1U);
  for (unsigned lane = 0; lane + lanesPerWord <= laneCount;
       lane += lanesPerWord) {
    APInt lanes = APInt::getBitsSet(laneCount, lane, lane + lanesPerWord);
    APInt ones = computeKnownBits(value, lanes, layout).One;
    if (ones.isAllOnes())
      return true;
    for (unsigned offset = 0; offset + 32 <= laneWidth; offset += 32)
      if (ones.extractBits(32, offset).isAllOnes())
        return true;
  }
  return false;
}

// WORKAROUND(amdgpu-or-with-all-ones-word, unreported): Once a wider `or` is
// split into words, SIFoldOperands folds x | -1 to x.
static bool protectWideOr(Instruction &merge) {
  llvm::Type *type = merge.getType();
  if (merge.getOpcode() != Instruction::Or || type->isIntOrIntVectorTy(1) ||
      type->getPrimitiveSizeInBits().getFixedValue() <= 32)
    return false;
  bool changed = false;
  for (Use &operand : merge.operands()) {
    // An `or` with a 64-bit constant is split and folded before selection.
    if ((isa<Constant>(operand) && type->isIntegerTy(64)) ||
        !hasAllOnesWord(operand, merge.getDataLayout()))
      continue;
    hideOperand(operand);
    changed = true;
  }
  return changed;
}

bool ProtectIntegerCombinesPass::rewrite(Instruction &instruction) {
  bool changed = protectCarry(instruction);
  changed |= protectWideProduct(instruction);
  changed |= protectLeadingZeroCount(instruction);
  changed |= protectBitField(instruction);
  changed |= protectVectorOr(instruction);
  changed |= protectWideOr(instruction);
  return changed;
}

} // namespace mlir::gpusafe::amdgpu
