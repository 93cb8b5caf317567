//===- RemoveRedundantSoftWQM.cpp - Removes redundant opaque copies -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The lowering of gpusafe.mul_legacy passes its result through an opaque copy
// (see OpaqueCopy.h), because instruction selection would move a negation into
// a factor and lose the sign of a zero. The register allocator cannot always
// coalesce that copy, so this pass removes it where no negation can reach it:
//
//   %product = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
//   %copy = call float @llvm.amdgcn.softwqm(float %product)    ; removed
//   %sum = fadd float %copy, %c

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/AMDGPUAddrSpace.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Matches the one-lane reduction with which the lowering hides a factor from
/// the optimiser.
static auto matchHiddenFactor() {
  return m_Intrinsic<Intrinsic::vector_reduce_fadd>(m_NegZeroFP(), m_Value());
}

static auto matchLoweredLegacyProduct() {
  return m_Intrinsic<Intrinsic::amdgcn_fmul_legacy>(matchHiddenFactor(),
                                                    matchHiddenFactor());
}

/// Returns whether instruction selection never moves a negation through `user`
/// into its operand. It does so for a sum only under `nsz`, and for a lowered
/// product only if that has no opaque copy, which needs the same proof. GVN has
/// already forwarded each store that a negated load could read.
static bool blocksNegation(User *user) {
  if (auto *sum = dyn_cast<BinaryOperator>(user))
    return sum->getOpcode() == Instruction::FAdd && !sum->hasNoSignedZeros();
  // The back end may still promote private memory to registers.
  if (auto *store = dyn_cast<StoreInst>(user))
    return store->getPointerAddressSpace() != AMDGPUAS::PRIVATE_ADDRESS;
  return isa<FCmpInst, ReturnInst>(user) ||
         match(user, matchLoweredLegacyProduct());
}

/// Returns whether `user` only copies f32 lanes of its operands.
static bool copiesFloatLanes(User *user) {
  if (isa<BitCastInst>(user))
    return user->getType()->getScalarType()->isFloatTy();
  return isLaneMove(user) || match(user, matchHiddenFactor());
}

bool RemoveRedundantSoftWQMPass::rewrite(Instruction &instruction) {
  auto mayNegate = [](User *user) {
    return !copiesFloatLanes(user) && !blocksNegation(user);
  };
  if (!match(&instruction, m_Intrinsic<Intrinsic::amdgcn_softwqm>(
                               matchLoweredLegacyProduct())) ||
      mayReachUser(instruction, copiesFloatLanes, mayNegate))
    return false;
  replaceAndErase(instruction, instruction.getOperand(0));
  return true;
}

} // namespace mlir::gpusafe::amdgpu
