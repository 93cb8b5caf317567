//===- ExtendedLoops.cpp - Loops whose token is used after a break --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A call that uses a loop's convergence token runs with the threads of one
// iteration, even if its block is outside the natural loop:
//
//   header:
//     %token = call token @llvm.experimental.convergence.loop()
//     br i1 %done, label %break, label %header
//   break:
//     call i32 @llvm.spv.wave.reduce.sum(%x)
//         [ "convergencectrl"(token %token) ]

#include "SPIRVPasses.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace gpusafe_spirv;

/// Returns each user of a loop's token outside that loop, with the loop's
/// header.
static SmallVector<std::pair<Instruction *, BasicBlock *>>
findTokenUsersOutsideLoops(Function &function) {
  SmallVector<ConvergenceControlInst *> hearts;
  for (Instruction &instruction : instructions(function))
    if (auto *token = dyn_cast<ConvergenceControlInst>(&instruction);
        token && token->isLoop())
      hearts.push_back(token);
  if (hearts.empty())
    return {};
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallVector<std::pair<Instruction *, BasicBlock *>> users;
  for (ConvergenceControlInst *heart : hearts) {
    Loop *loop = loops.getLoopFor(heart->getParent());
    if (!loop || loop->getHeader() != heart->getParent())
      continue;
    for (User *user : heart->users())
      if (!loop->contains(cast<Instruction>(user)))
        users.emplace_back(cast<Instruction>(user), loop->getHeader());
  }
  return users;
}

// WORKAROUND(loop-deletion-drops-token, unreported): LoopDeletion deletes a
// loop without side effects although its token is used.
void KeepExtendedLoopsPass::rewrite(Function &function) {
  for (auto [user, header] : findTokenUsersOutsideLoops(function))
    IRBuilder<>(header->getTerminator())
        .CreateIntrinsic(Intrinsic::sideeffect, {});
}

/// A back edge that is never taken makes the user's block part of the natural
/// loop, so structurization keeps it inside the loop's construct.
void ExtendLoopsToTokenUsersPass::rewrite(Function &function) {
  for (auto [user, header] : findTokenUsersOutsideLoops(function)) {
    BasicBlock *block = user->getParent();
    BasicBlock *rest = block->splitBasicBlock(user->getNextNode());
    ReplaceInstWithInst(
        block->getTerminator(),
        BranchInst::Create(rest, header,
                           ConstantInt::getTrue(function.getContext())));
    for (PHINode &phi : header->phis())
      phi.addIncoming(PoisonValue::get(phi.getType()), block);
  }
}
