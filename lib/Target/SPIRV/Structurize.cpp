//===- Structurize.cpp - Nested control flow for SPIR-V -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// LLVM's SPIR-V back end writes an invalid module, or aborts, for most code in
// which branches share a join: `a && b`, a `break`, an unrolled search. It is
// right if they nest, and each has a join of its own.

#include "../Optimizer/ValueBarriers.h"
#include "SPIRVPasses.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/FixIrreducible.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/UnifyFunctionExitNodes.h"
#include "llvm/Transforms/Utils/UnifyLoopExits.h"

using namespace llvm;
using namespace gpusafe_spirv;

/// A trap ends the thread like a return, so all paths can have one exit.
static void replaceUnreachableWithReturn(Function &function) {
  Type *type = function.getReturnType();
  for (BasicBlock &block : function)
    if (isa<UnreachableInst>(block.getTerminator()))
      ReplaceInstWithInst(
          block.getTerminator(),
          ReturnInst::Create(function.getContext(),
                             type->isVoidTy() ? nullptr
                                              : Constant::getNullValue(type)));
}

/// A block may head one construct, and end one.
static void separateConstructs(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    SplitBlock(loop->getHeader(), loop->getHeader()->getTerminator(),
               &dominators, &loops);
    if (BasicBlock *latch = loop->getLoopLatch())
      SplitBlock(latch, latch->getTerminator(), &dominators, &loops);
  }
  PostDominatorTree postDominators(function);
  for (DomTreeNode *node : to_vector(post_order(dominators.getRootNode()))) {
    BasicBlock *block = node->getBlock();
    Loop *loop = loops.getLoopFor(block);
    BasicBlock *join = postDominators[block]->getIDom()->getBlock();
    if (succ_size(block) < 2 || !join || (loop && loop->isLoopLatch(block)))
      continue;
    SmallSetVector<BasicBlock *, 2> arms;
    for (BasicBlock *arm : predecessors(join))
      if (dominators.dominates(block, arm) && !dominators.dominates(join, arm))
        arms.insert(arm);
    SplitBlockPredecessors(join, arms.getArrayRef(), ".join", &dominators,
                           &loops);
  }
}

// WORKAROUND(fix-irreducible-drops-phi-value, unreported): FixIrreducible loses
// a phi's value on an edge whose source also branches to the cycle's header.
static void splitIrreducibleEdges(Function &function) {
  DominatorTree dominators(function);
  ReversePostOrderTraversal<Function *> order(&function);
  if (containsIrreducibleCFG<BasicBlock *>(order, LoopInfo(dominators)))
    SplitAllCriticalEdges(function);
}

namespace {
struct SplitIrreducibleEdgesPass
    : RewritePass<Function, "gpusafe-spirv-split-irreducible-edges"> {
  static void rewrite(Function &function) { splitIrreducibleEdges(function); }
};
struct ReplaceUnreachableWithReturnPass
    : RewritePass<Function, "gpusafe-spirv-replace-unreachable-with-return"> {
  static void rewrite(Function &function) {
    replaceUnreachableWithReturn(function);
  }
};
struct SeparateConstructsPass
    : RewritePass<Function, "gpusafe-spirv-separate-constructs"> {
  static void rewrite(Function &function) { separateConstructs(function); }
};
/// Runs StructurizeCFG with the workarounds that it has in a back end.
struct GuardedStructurizePass
    : RewritePass<Module, "gpusafe-spirv-guarded-structurize"> {
  static void rewrite(Module &module) {
    std::unique_ptr<legacy::PassManager> passes =
        mlir::gpusafe::createCodeGenPassManager(/*printAfterAll=*/false);
    passes->add(createStructurizeCFGPass());
    passes->run(module);
  }
};
} // namespace

// WORKAROUND(spirv-shared-join, unreported): The back end's structurizer writes
// an invalid module, or aborts, when branches share a join.
void gpusafe_spirv::addStructurizationPasses(PassList &passes) {
  passes.addFunctionPasses(
      ExtendLoopsToTokenUsersPass(), ReplaceUnreachableWithReturnPass(),
      UnifyFunctionExitNodesPass(), SplitIrreducibleEdgesPass(),
      FixIrreduciblePass(), UnifyLoopExitsPass());
  passes.addModulePass(GuardedStructurizePass());
  passes.addFunctionPasses(LoopSimplifyPass(), SeparateConstructsPass());
}
