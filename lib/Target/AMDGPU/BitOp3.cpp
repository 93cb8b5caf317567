//===- BitOp3.cpp - Keeps the matcher of v_bitop3 to trees ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// gfx950 computes any bitwise function of three values with one instruction and
// a truth table. The matcher is right for a tree of `and`, `or` and `xor`. This
// pass makes a leaf of each inner op that one expression reaches twice:
//
//   %union = or i32 %a, %b
//   %opaque = call i32 @llvm.amdgcn.softwqm(i32 %union)
//   %only_b = xor i32 %opaque, %a
//   %r = and i32 %only_b, %opaque
//
// WORKAROUND(amdgpu-bitop3-truth-table, llvm/llvm-project#198556): The matcher
// gives the source slot of an op to its operand while part of the truth table
// still refers to that op.

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Whether `value` may be an inner node of a bitwise expression, or a cast that
/// the back end moves out of one.
static bool isBitwiseNode(llvm::Value *value) {
  return match(value, m_BitwiseLogic(m_Value(), m_Value())) ||
         isLaneMove(value) || isa<ZExtInst, SExtInst, TruncInst>(value);
}

/// Whether two paths of bitwise nodes from `operation` may meet.
static bool hasReconvergentUses(Instruction &operation) {
  SmallPtrSet<User *, 8> reached;
  return mayReachUser(operation, isBitwiseNode, [&](User *user) {
    return isBitwiseNode(user) && !reached.insert(user).second;
  });
}

/// Whether `operation` may be y in (x & m) | (y & ~m). The back end rewrites
/// that to ((x ^ y) & m) ^ y, which uses y twice.
static bool mayBeMergedUnderMask(Instruction &operation) {
  return any_of(operation.users(), [&](User *user) {
    return match(user, m_c_And(m_Specific(&operation), m_Not(m_Value()))) &&
           any_of(user->users(), [&](User *merge) {
             return match(merge, m_c_BinOp(m_Specific(user),
                                           m_And(m_Value(), m_Value())));
           });
  });
}

bool ProtectBitOp3Pass::rewrite(Instruction &instruction) {
  if (!instruction.isBitwiseLogicOp() ||
      instruction.getType()->isIntOrIntVectorTy(1))
    return false;
  bool isShared =
      !instruction.hasOneUse() || isa<CastInst>(instruction.user_back());
  if (!(isShared && hasReconvergentUses(instruction)) &&
      !mayBeMergedUnderMask(instruction))
    return false;
  hideResult(instruction);
  return true;
}

} // namespace mlir::gpusafe::amdgpu
