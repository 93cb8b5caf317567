//===- SeparateNestedLoops.cpp - Keeps nested loops from merging ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// If nothing lies between the headers of two nested loops, SimplifyCFG, llc and
// ptxas each merge them into one loop with two back edges. A thread that exits
// the inner loop then no longer waits for the others, which changes the active
// threads of a collective in the outer loop. A convergent marker prevents that:
//
//   outer:
//     call void @llvm.sideeffect() convergent    ; inserted
//     br label %inner
//   inner:
//     br i1 %divergent, label %inner, label %latch
//   latch:
//     %mask = call i32 @llvm.nvvm.activemask()
//     br i1 %again, label %outer, label %exit
//
// AMDGPU structurizes control flow before it drops the marker. ptxas needs
// NVPTX/SeparateLoopsForPtxas.cpp too.

#include "SeparateNestedLoops.h"
#include "../CodeGen/BackEnd.h"
#include "ReconvergenceMarkers.h"

#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

/// Returns whether `block` has a convergent marker.
static bool containsConvergentMarker(const BasicBlock &block) {
  return any_of(block, [](const Instruction &instruction) {
    return mlir::gpusafe::isConvergentMarker(instruction);
  });
}

bool mlir::gpusafe::isActiveThreadObserver(const Instruction &instruction,
                                           const BackEnd &backEnd) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->isConvergent() && !isConvergentMarker(instruction) &&
         backEnd.observesActiveThreads(*call);
}

bool mlir::gpusafe::containsActiveThreadObserver(const llvm::Loop &loop,
                                                 const BackEnd &backEnd) {
  return any_of(loop.blocks(), [&](const BasicBlock *block) {
    return any_of(*block, [&](const Instruction &instruction) {
      return isActiveThreadObserver(instruction, backEnd);
    });
  });
}

SmallVector<Loop *> mlir::gpusafe::findUnseparatedLoops(
    const Function &function, const llvm::LoopInfo &loops,
    const llvm::DominatorTree &dominators, const BackEnd &backEnd,
    function_ref<bool(const Instruction &)> isSeparator) {
  SmallVector<llvm::Loop *> unseparated;
  if (none_of(function, containsConvergentMarker))
    return unseparated;
  for (llvm::Loop *outer : loops.getLoopsInPreorder()) {
    if (outer->isInnermost() || !containsActiveThreadObserver(*outer, backEnd))
      continue;
    for (llvm::Loop *inner : *outer) {
      const DomTreeNode *node = dominators[inner->getHeader()]->getIDom();
      while (outer->contains(node->getBlock()) &&
             none_of(*node->getBlock(), isSeparator))
        node = node->getIDom();
      if (!outer->contains(node->getBlock()))
        unseparated.push_back(inner);
    }
  }
  return unseparated;
}

/// Returns whether `gpusafe-protect` found that `loop` has a divergent exit.
static bool hasMarkedExit(const Loop &loop) {
  SmallVector<BasicBlock *> exits;
  loop.getExitBlocks(exits);
  return any_of(make_pointee_range(exits), containsConvergentMarker);
}

// WORKAROUND(nested-loops-merge, unreported): SimplifyCFG, llc and ptxas merge
// two nested loops with nothing between their headers.
bool mlir::gpusafe::SeparateNestedLoopsPass::rewrite(
    Function &function, FunctionAnalysisManager &analyses) const {
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  // A reconvergence marker does not count, since it may be removed later.
  auto isSeparator = [](const Instruction &instruction) {
    return isConvergentMarker(instruction) &&
           !isReconvergenceMarker(instruction);
  };
  bool changed = false;
  for (llvm::Loop *inner : findUnseparatedLoops(function, loops, dominators,
                                                backEnd, isSeparator)) {
    if (hasAllMarkers && !hasMarkedExit(*inner))
      continue;
    changed = true;
    BasicBlock *preheader = inner->getLoopPreheader();
    if (!preheader)
      preheader = InsertPreheaderForLoop(inner, &dominators, &loops,
                                         /*MSSAU=*/nullptr,
                                         /*PreserveLCSSA=*/false);
    if (!preheader)
      continue;
    IRBuilder<> builder(preheader->getTerminator());
    builder.CreateIntrinsic(Intrinsic::sideeffect, {})->setConvergent();
  }
  return changed;
}

void mlir::gpusafe::registerNestedLoopPasses(PassBuilder &builder,
                                             const BackEnd &backEnd) {
  builder.registerPipelineStartEPCallback(
      [&backEnd](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(createModuleToFunctionPassAdaptor(
            SeparateNestedLoopsPass(backEnd, /*hasAllMarkers=*/true)));
      });
  // This runs after inlining, which creates loop nests, and before SimplifyCFG.
  builder.registerCGSCCOptimizerLateEPCallback(
      [&backEnd](CGSCCPassManager &passes, OptimizationLevel) {
        passes.addPass(createCGSCCToFunctionPassAdaptor(
            SeparateNestedLoopsPass(backEnd, /*hasAllMarkers=*/false)));
      });
}
