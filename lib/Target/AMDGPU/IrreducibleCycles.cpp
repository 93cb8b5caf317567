//===- IrreducibleCycles.cpp - Makes cycles reducible before the back end -===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The back end runs FixIrreducible, which is wrong for a block that branches to
// two entries of its cycle:
//
//   choice:
//     br i1 %odd, label %first_entry, label %second_entry
//
// This pass splits such edges and runs FixIrreducible at once, because
// CodeGenPrepare would merge the new blocks again.
//
// WORKAROUND(fix-irreducible-drops-phi-value, unreported): The value that such
// a block passes to a phi of one entry becomes poison.

#include "AMDGPUPasses.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/BreakCriticalEdges.h"
#include "llvm/Transforms/Utils/FixIrreducible.h"
#include "llvm/Transforms/Utils/LowerSwitch.h"

bool mlir::gpusafe::amdgpu::ProtectIrreducibleCyclesPass::rewrite(
    llvm::Function &function, llvm::FunctionAnalysisManager &analyses) {
  // An irreducible function has an entry block and two entries of a cycle.
  if (function.size() < 3)
    return false;
  llvm::ReversePostOrderTraversal<llvm::Function *> order(&function);
  if (!llvm::containsIrreducibleCFG<llvm::BasicBlock *>(
          order, analyses.getResult<llvm::LoopAnalysis>(function)))
    return false;
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::LowerSwitchPass());
  passes.addPass(llvm::BreakCriticalEdgesPass());
  passes.addPass(llvm::FixIrreduciblePass());
  passes.run(function, analyses);
  return true;
}
