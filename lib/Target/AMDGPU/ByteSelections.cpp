//===- ByteSelections.cpp - Keeps sign bytes in v_perm and SDWA -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// v_perm and SDWA operands select bytes of a register. Both matchers mistake
// the bytes that an arithmetic shift fills with the sign, so these passes hide
// the shift where those bytes matter:
//
//   %high = ashr i32 %a, 24
//   %opaque = call i32 @llvm.amdgcn.softwqm(i32 %high)
//   %r = or i32 %opaque, %b

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Returns the number of high bits that `instruction` fills with a sign, if it
/// may be selected as an arithmetic shift by whole bytes. Otherwise returns 0.
static unsigned getSignFillWidth(Instruction &instruction) {
  unsigned width = instruction.getType()->getScalarSizeInBits();
  const APInt *amount = nullptr;
  Constant *amounts = nullptr;
  llvm::Value *source = nullptr;
  // This is split into a copy and a shift by 31.
  if (width == 64 && match(&instruction, m_AShr(m_Value(), m_SpecificInt(32))))
    return 0;
  if (match(&instruction, m_AShr(m_Value(), m_APInt(amount))))
    return amount->urem(8) == 0 ? amount->getLimitedValue(width) : 0;
  if (match(&instruction, m_AShr(m_Value(), m_Constant(amounts))))
    return width;
  // The extension of the high part of a value is such a shift.
  if (match(&instruction, m_SExt(m_Value(source))) &&
      source->getType()->getScalarSizeInBits() % 8 == 0 &&
      (isLaneMove(source) || isa<TruncInst>(source) ||
       match(source, m_Shr(m_Value(), m_Constant()))))
    return width - source->getType()->getScalarSizeInBits();
  return 0;
}

/// Whether `user` may become the root of a byte permutation.
static bool mayMergeBytes(Instruction &user) {
  // The matcher cannot trace the bytes of a constant.
  if (isa<BinaryOperator>(user) &&
      any_of(user.operand_values(), IsaPred<Constant>))
    return false;
  if (user.getOpcode() == Instruction::Add ||
      user.getOpcode() == Instruction::Xor)
    return haveNoCommonBitsSet(user.getOperand(0), user.getOperand(1),
                               user.getDataLayout());
  return user.getOpcode() == Instruction::Or ||
         match(&user, m_FShl(m_Value(), m_Value(), m_Value())) ||
         match(&user, m_FShr(m_Value(), m_Value(), m_Value())) ||
         (isa<InsertElementInst, ShuffleVectorInst>(user) &&
          user.getType()->getScalarSizeInBits() < 32);
}

/// Returns the bits of `user` that are copies of the bits `mask` of its first
/// operand, if it is a mask, a shift or a cast.
static APInt propagateBitMask(Instruction &user, const APInt &mask) {
  unsigned width = user.getType()->getScalarSizeInBits();
  const APInt *constant = nullptr;
  if (match(&user, m_c_And(m_Value(), m_APInt(constant))))
    return mask & *constant;
  if (match(&user, m_Shl(m_Value(), m_APInt(constant))))
    return mask.shl(*constant);
  if (match(&user, m_Shr(m_Value(), m_APInt(constant))))
    return mask.lshr(*constant);
  if (isa<ZExtInst, SExtInst, TruncInst>(user))
    return mask.zextOrTrunc(width);
  if (isLaneMove(&user) && width == mask.getBitWidth())
    return mask;
  if (isLaneMove(&user) || match(&user, m_BSwap(m_Value())) ||
      match(&user, m_And(m_Value(), m_Constant())))
    return APInt::getAllOnes(width);
  return APInt::getZero(width);
}

/// Whether one of the bits `mask` of `value` may reach a byte permutation.
static bool mayReachPermutation(llvm::Value &value, const APInt &mask,
                                unsigned depth = 0) {
  constexpr unsigned maxDepth = 8;
  if (mask.isZero() || depth == maxDepth)
    return false;
  return any_of(value.users(), [&](User *each) {
    auto &user = *cast<Instruction>(each);
    return mayMergeBytes(user) ||
           mayReachPermutation(user, propagateBitMask(user, mask), depth + 1);
  });
}

// WORKAROUND(amdgpu-perm-sign-bytes, llvm/llvm-project#198708): The matcher of
// v_perm takes the sign bytes of an arithmetic shift for zeros, or for bytes of
// its operand.
static bool mayPermuteSignBytes(Instruction &instruction) {
  unsigned fillWidth = getSignFillWidth(instruction);
  unsigned width = instruction.getType()->getScalarSizeInBits();
  return fillWidth && mayReachPermutation(
                          instruction, APInt::getHighBitsSet(width, fillWidth));
}

/// Whether some bits of the integer `value` may be reinterpreted as a float.
static bool mayReachFloat(llvm::Value &value) {
  return mayReachUser(
      value,
      [](User *user) { return isLaneMove(user) || isa<TruncInst>(user); },
      [](User *user) {
        return isa<BitCastInst>(user) && user->getType()->isFPOrFPVectorTy();
      });
}

// WORKAROUND(amdgpu-packed-middle-word, unreported): Bits 16 to 47 of a value
// become the operand of a packed f32 op that selects bits 32 to 63.
static bool maySelectMiddleWord(Instruction &instruction) {
  return instruction.getType()->getScalarSizeInBits() > 32 &&
         match(&instruction,
               m_Shr(m_Value(), m_CheckedInt([](const APInt &amount) {
                       return amount.urem(32) == 16;
                     }))) &&
         mayReachFloat(instruction);
}

bool ProtectByteSelectionsPass::rewrite(Instruction &instruction) {
  if (!mayPermuteSignBytes(instruction) && !maySelectMiddleWord(instruction))
    return false;
  hideResult(instruction);
  return true;
}

// WORKAROUND(amdgpu-ashr-pk-high-half, unreported): Two shifts that are
// saturated to bytes and packed into an i32 become v_ashr_pk, which writes only
// 16 bits.
bool ProtectSaturatedShiftsPass::rewrite(Instruction &instruction) {
  if (instruction.getOpcode() != Instruction::AShr ||
      !instruction.getType()->isIntOrIntVectorTy(32))
    return false;
  auto isByteBound = [](llvm::Value *value) {
    return match(value, m_CheckedInt([](const APInt &bound) {
                   return bound == 127 || bound == 255;
                 }));
  };
  auto isClamp = [](User *user) {
    return isLaneMove(user) || isa<MinMaxIntrinsic, SelectInst>(user);
  };
  if (!mayReachUser(instruction, isClamp, [&](User *user) {
        return isClamp(user) && any_of(user->operands(), isByteBound);
      }))
    return false;
  hideResult(instruction);
  return true;
}

/// Whether `user` may rely on the high half of a 16-bit operand's register.
static bool mayReadHighHalf(User *user) {
  if (isa<ICmpInst, SExtInst, SIToFPInst, StoreInst, TruncInst>(user))
    return false;
  return !match(user, m_Mul(m_Value(), m_Value())) &&
         !match(user, m_Sub(m_Value(), m_Value())) &&
         !match(user, m_Add(m_Value(), m_Value()));
}

// WORKAROUND(amdgpu-sdwa-sign-extension, llvm/llvm-project#198491): A 16-bit
// arithmetic shift by 8 becomes an SDWA operand that fills all 32 bits with the
// sign, after the zero extension of its result has been dropped.
static bool maySignExtendHighHalf(Instruction &instruction) {
  return instruction.getType()->getScalarSizeInBits() == 16 &&
         getSignFillWidth(instruction) &&
         mayReachUser(instruction, IsaPred<ExtractElementInst>,
                      mayReadHighHalf);
}

// WORKAROUND(amdgpu-sdwa-float-operand, unreported): A sign extension becomes
// an SDWA operand of a float op, which can only extend with zeros.
static bool mayExtendFloatOperand(Instruction &instruction) {
  if (!getSignFillWidth(instruction) &&
      !(isa<SExtInst>(instruction) &&
        instruction.getOperand(0)->getType()->getScalarSizeInBits() >= 8))
    return false;
  return mayReachFloat(instruction);
}

// WORKAROUND(amdgpu-sdwa-or-of-comparison, llvm/llvm-project#217084): The SDWA
// peephole crashes on the `or` of an SDWA comparison and another SDWA result.
static bool mayMergeComparisonMask(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || !is_contained({Intrinsic::amdgcn_ballot, Intrinsic::amdgcn_fcmp,
                              Intrinsic::amdgcn_icmp},
                             call->getIntrinsicID()))
    return false;
  return mayReachUser(
      instruction, IsaPred<ZExtInst, TruncInst>,
      [](User *user) { return match(user, m_c_Or(m_Value(), m_BinOp())); });
}

bool ProtectSDWAPass::rewrite(Instruction &instruction) {
  if (!maySignExtendHighHalf(instruction) &&
      !mayExtendFloatOperand(instruction) &&
      !mayMergeComparisonMask(instruction))
    return false;
  hideResult(instruction);
  return true;
}

} // namespace mlir::gpusafe::amdgpu
