//===- Intrinsics.cpp - Avoids wrong handling of intrinsic calls ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The optimiser folds some AMDGPU intrinsics wrongly once it knows an operand,
// so that operand is hidden before it runs. The back end mishandles DPP moves
// and traps.
//
//   %opaque = call i32 @llvm.amdgcn.softwqm(i32 1)
//   %count = call i32 @llvm.amdgcn.wave.reduce.add(i32 %opaque, i32 0)

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

// WORKAROUND(amdgpu-legacy-product-sign, llvm/llvm-project#203567): A legacy
// product becomes an IEEE product once a factor is known to be finite, and a
// negation of it moves into a factor. Both lose the sign of a zero.
static bool protectLegacyProduct(IntrinsicInst &product) {
  // The lowering of `gpusafe.mul_legacy` has hidden its factors already.
  if (product.hasNoSignedZeros() ||
      match(product.getArgOperand(0),
            m_Intrinsic<Intrinsic::vector_reduce_fadd>(m_NegZeroFP())))
    return false;
  hideOperand(product.getArgOperandUse(0));
  hideOperand(product.getArgOperandUse(1));
  if (product.getIntrinsicID() == Intrinsic::amdgcn_fmul_legacy)
    hideResult(product);
  return true;
}

// WORKAROUND(amdgpu-median-of-nan, llvm/llvm-project#216970): The median with
// an infinity becomes a minimum or maximum of the other operands, although with
// a NaN it is the minimum of all three.
//
// WORKAROUND(amdgpu-negated-median, unreported): A negation of the median moves
// into its operands, so that with a NaN the result is the negated maximum.
static bool protectMedian(IntrinsicInst &median) {
  if (median.hasNoNaNs())
    return false;
  for (Use &operand : median.args())
    if (match(operand.get(), m_Inf()))
      hideOperand(operand);
  hideResult(median);
  return true;
}

bool ProtectIntrinsicOperandsPass::rewrite(Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return false;
  switch (call->getIntrinsicID()) {
  // WORKAROUND(amdgpu-wave-reduce-constant, llvm/llvm-project#193142): The sum
  // of a constant over a wave is folded to that constant.
  case Intrinsic::amdgcn_wave_reduce_add:
  case Intrinsic::amdgcn_wave_reduce_sub:
  case Intrinsic::amdgcn_wave_reduce_xor:
    hideOperand(call->getArgOperandUse(0));
    return true;
  case Intrinsic::amdgcn_fmul_legacy:
  case Intrinsic::amdgcn_fma_legacy:
    return protectLegacyProduct(*call);
  case Intrinsic::amdgcn_fmed3:
    return protectMedian(*call);
  default:
    return false;
  }
}

// WORKAROUND(amdgpu-dpp-register-tuple, llvm/llvm-project#217902): A DPP move
// is merged into one user and erased, although a register tuple still holds it.
static bool mayEnterRegisterTuple(llvm::Value &move) {
  llvm::Value *value = &move;
  while (value->hasOneUse() && isa<BitCastInst>(value->user_back()))
    value = value->user_back();
  bool isWide = value->getType()->getPrimitiveSizeInBits() > 32;
  if (isWide && !value->hasOneUse())
    return true;
  return any_of(value->users(), [&](User *user) {
    if (isa<BinaryOperator, CmpInst, SelectInst>(user))
      return false;
    return isWide || !value->hasOneUse() || isLaneMove(user) ||
           isa<ZExtInst, SExtInst>(user);
  });
}

// WORKAROUND(amdgpu-dpp-reversed-operands, llvm/llvm-project#216835): A DPP
// move is merged into v_subrev or a reversed shift, where the hardware permutes
// the other operand.
//
// WORKAROUND(amdgpu-dpp-wide-shift, llvm/llvm-project#222216): On gfx11 it is
// also merged into a 64-bit shift, which has no DPP form.
bool ProtectDPPPass::rewrite(Instruction &instruction) {
  auto *move = dyn_cast<IntrinsicInst>(&instruction);
  if (!move ||
      !is_contained({Intrinsic::amdgcn_update_dpp, Intrinsic::amdgcn_mov_dpp},
                    move->getIntrinsicID()))
    return false;
  // The back end drops the mask of a shift amount.
  auto isTransparent = [](User *user) {
    return isLaneMove(user) || isa<ZExtInst, SExtInst, TruncInst>(user) ||
           match(user, m_And(m_Value(), m_Constant()));
  };
  auto mayBeReversed = [](User *user) {
    auto *intrinsic = dyn_cast<BinaryOpIntrinsic>(user);
    return intrinsic
               ? intrinsic->getBinaryOp() == Instruction::Sub
               : match(user, m_Sub(m_Value(), m_Value())) ||
                     match(user, m_Shift(m_Value(), m_Unless(m_Constant())));
  };
  if (move->getType()->isPtrOrPtrVectorTy() ||
      (!mayEnterRegisterTuple(*move) &&
       !mayReachUser(*move, isTransparent, mayBeReversed)))
    return false;
  hideResult(*move);
  return true;
}

// WORKAROUND(amdgpu-trap-skips-blocks, llvm/llvm-project#208912): On gfx11,
// after a trap that ends a block without successors, the pseudo-instructions of
// all later blocks are left unexpanded.
bool ProtectTrapsPass::rewrite(Instruction &instruction) {
  if (!match(&instruction, m_Intrinsic<Intrinsic::trap>()))
    return false;
  // This emits no code, but is an instruction that follows the trap.
  IRBuilder<> builder(instruction.getNextNode());
  builder.CreateIntrinsic(Intrinsic::amdgcn_wave_barrier, {});
  return true;
}

} // namespace mlir::gpusafe::amdgpu
