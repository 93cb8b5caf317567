//===- UniformBranches.cpp - Separates branch and select conditions -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Most chips compare floats and order 64-bit integers only in the vector ALU,
// even if they are uniform. A uniform branch and a uniform select each mask the
// result with EXEC, the select in order to set SCC. This pass gives the branch
// a comparison of its own:
//
//   %less = icmp slt i64 %a, %b
//   %minimum = select i1 %less, i64 %a, i64 %b
//   %opaque = call i64 @llvm.amdgcn.softwqm(i64 %a)
//   %separate = icmp slt i64 %opaque, %b
//   br i1 %separate, label %then, label %else
//
// WORKAROUND(amdgpu-branch-drops-scc, llvm/llvm-project#215745): The two masks
// are merged, and then removed as redundant for the branch, so that the select
// reads a stale SCC.

#include "AMDGPUPasses.h"
#include "OpaqueCopy.h"

#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir::gpusafe::amdgpu {

/// Whether `value` is a comparison that may need the vector ALU.
static bool isVectorALUComparison(llvm::Value *value) {
  if (auto *comparison = dyn_cast<ICmpInst>(value)) {
    llvm::Type *type = comparison->getOperand(0)->getType();
    return comparison->isRelational() &&
           (type->isPtrOrPtrVectorTy() || type->getScalarSizeInBits() > 32);
  }
  return isa<FCmpInst>(value) ||
         match(value, m_Intrinsic<Intrinsic::is_fpclass>());
}

/// Whether `condition` may become the condition of a select.
static bool mayControlSelect(llvm::Value &condition) {
  return mayReachUser(
      condition,
      [](User *user) {
        return isa<FreezeInst>(user) || match(user, m_Not(m_Value()));
      },
      [](User *user) {
        return isa<SelectInst, SExtInst, ZExtInst>(user) &&
               !user->getType()->isIntegerTy(1);
      });
}

/// Whether the back end may make one comparison of `comparison` and of that in
/// `other`, which selects by it. Both have the operand `shared`.
static bool mayShareComparison(Instruction &comparison, Instruction &other,
                               llvm::Value *shared) {
  auto getSecondOperand = [&](Instruction &instruction) {
    return instruction.getOperand(instruction.getOperand(0) == shared);
  };
  bool isSameBlock = other.getParent() == comparison.getParent();
  if (match(&other, m_Intrinsic<Intrinsic::abs>()))
    return isSameBlock && isa<Constant>(getSecondOperand(comparison));
  if (!isa<MinMaxIntrinsic, SaturatingInst>(other) &&
      !(isVectorALUComparison(&other) && mayControlSelect(other)))
    return false;
  // The back end may rewrite x < C to x <= C - 1.
  return getSecondOperand(other) == getSecondOperand(comparison) ||
         (isSameBlock && isa<Constant>(getSecondOperand(other)) &&
          isa<Constant>(getSecondOperand(comparison)));
}

static bool isSharedWithSelect(Instruction &comparison) {
  llvm::Value *shared =
      comparison.getOperand(isa<Constant>(comparison.getOperand(0)));
  return !isa<Constant>(shared) && any_of(shared->users(), [&](User *user) {
    return mayShareComparison(comparison, *cast<Instruction>(user), shared);
  });
}

/// Returns the instruction that computes the condition of `branch`, apart from
/// inversions, if that may be one vector comparison that a select shares.
static Instruction *findSharedCondition(BranchInst &branch) {
  llvm::Value *condition = branch.getCondition();
  // The depth is bounded because unreachable code can be its own operand.
  for (unsigned depth = 0; depth < 4; ++depth) {
    llvm::Value *operand = nullptr;
    if (match(condition,
              m_CombineOr(m_Freeze(m_Value(operand)), m_Not(m_Value(operand)))))
      condition = operand;
  }
  auto *definition = dyn_cast<Instruction>(condition);
  if (!definition || isa<PHINode>(definition))
    return nullptr;
  if (isVectorALUComparison(definition))
    return isSharedWithSelect(*definition) ? definition : nullptr;
  // The back end merges some pairs of comparisons, and moves an overflow check
  // or a truncation into a comparison.
  bool mayBecomeComparison = any_of(definition->operands(), [](Use &operand) {
    return isVectorALUComparison(operand) ||
           isa<WithOverflowInst>(operand.get());
  });
  return mayBecomeComparison && mayControlSelect(*definition) ? definition
                                                              : nullptr;
}

static void separateCondition(BranchInst &branch, Instruction &shared) {
  IRBuilder<> builder(&branch);
  if (&shared != branch.getCondition() || !isVectorALUComparison(&shared) ||
      shared.getOperand(0)->getType()->isPointerTy()) {
    llvm::Value *word =
        builder.CreateZExt(branch.getCondition(), builder.getInt32Ty());
    branch.setCondition(
        builder.CreateIsNotNull(createOpaqueCopy(builder, word)));
    return;
  }
  Instruction *separate = builder.Insert(shared.clone());
  hideOperand(separate->getOperandUse(isa<Constant>(shared.getOperand(0))));
  branch.setCondition(separate);
  if (shared.use_empty())
    shared.eraseFromParent();
}

bool ProtectUniformBranchesPass::rewrite(Function &function,
                                         FunctionAnalysisManager &analyses) {
  SmallVector<std::pair<BranchInst *, Instruction *>> branches;
  for (BasicBlock &block : function) {
    auto *branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch || branch->isUnconditional())
      continue;
    Instruction *shared = findSharedCondition(*branch);
    if (shared &&
        analyses.getResult<UniformityInfoAnalysis>(function).isUniform(shared))
      branches.emplace_back(branch, shared);
  }
  for (auto [branch, shared] : branches)
    separateCondition(*branch, *shared);
  return !branches.empty();
}

} // namespace mlir::gpusafe::amdgpu
