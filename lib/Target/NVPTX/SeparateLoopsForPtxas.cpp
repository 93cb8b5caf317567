//===- SeparateLoopsForPtxas.cpp - Keeps loops distinct in PTX ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A convergent marker emits no PTX, so ptxas can still merge the nested loops
// of Optimizer/SeparateNestedLoops.cpp. It deletes any dead instruction, but
// keeps `pmevent.mask 0`, which signals no event:
//
//   outer:
//     call void @llvm.nvvm.pm.event.mask(i16 0)    ; inserted
//     br label %inner

#include "../Optimizer/ReconvergenceMarkers.h"
#include "../Optimizer/SeparateNestedLoops.h"
#include "PtxasReconvergence.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static bool hasActiveThreadObserver(const BasicBlock &block,
                                    const mlir::gpusafe::BackEnd &backEnd) {
  return any_of(block, [&](const Instruction &instruction) {
    return isActiveThreadObserver(instruction, backEnd);
  });
}

/// Returns whether `block` has a convergent marker, and no observer of the
/// active threads that keeps llc from removing or duplicating the block.
static bool isRemovableMarkedBlock(const BasicBlock &block,
                                   const mlir::gpusafe::BackEnd &backEnd) {
  return any_of(block, mlir::gpusafe::isConvergentMarker) &&
         !hasActiveThreadObserver(block, backEnd);
}

// WORKAROUND(nvptx-empty-latch, unreported): llc duplicates an empty latch.
//
// Each predecessor of the latch then has a back edge of its own, and ptxas
// nests a loop for each.
static bool mayDuplicateLatch(const Loop &loop,
                              const mlir::gpusafe::BackEnd &backEnd) {
  BasicBlock *latch = loop.getLoopLatch();
  return latch && latch != loop.getHeader() &&
         latch->hasNPredecessorsOrMore(2) && latch->getSingleSuccessor() &&
         isRemovableMarkedBlock(*latch, backEnd) &&
         containsActiveThreadObserver(loop, backEnd);
}

// WORKAROUND(nvptx-irreducible-join, unreported): llc removes a block that has
// only a marker, even next to an entry of an irreducible cycle.
//
// A join, a loop exit or the header of an inner loop then becomes that entry,
// where threads need not reconverge.
static void collectMarkedBlocks(const Cycle &cycle,
                                const mlir::gpusafe::BackEnd &backEnd,
                                SetVector<BasicBlock *> &blocks) {
  if (cycle.isReducible()) {
    for (const Cycle *child : cycle.children())
      collectMarkedBlocks(*child, backEnd, blocks);
    return;
  }
  if (none_of(cycle.blocks(), [&](const BasicBlock *block) {
        return hasActiveThreadObserver(*block, backEnd);
      }))
    return;
  for (BasicBlock *block : cycle.blocks())
    if (isRemovableMarkedBlock(*block, backEnd))
      blocks.insert(block);
}

/// Returns whether `loop` calls a function that may read `activemask`.
static bool containsObservingCall(const Loop &loop,
                                  const mlir::gpusafe::BackEnd &backEnd) {
  auto isObservingCall = [&](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && !call->isInlineAsm() && !isa<IntrinsicInst>(call) &&
           isActiveThreadObserver(instruction, backEnd);
  };
  return any_of(loop.blocks(), [&](const BasicBlock *block) {
    return any_of(*block, isObservingCall);
  });
}

// WORKAROUND(ptxas-join-before-loop, unreported): ptxas may not reconverge at
// an empty join that leads into a loop, if only a callee reads `activemask`.
//
// The arms of the branch then run the whole loop separately.
static void collectJoinBeforeLoop(const Loop &loop,
                                  const mlir::gpusafe::BackEnd &backEnd,
                                  SetVector<BasicBlock *> &blocks) {
  BasicBlock *block = loop.getLoopPredecessor();
  while (block && block->getSingleSuccessor()) {
    if (any_of(*block, mlir::gpusafe::isConvergentMarker)) {
      if (containsObservingCall(loop, backEnd))
        blocks.insert(block);
      return;
    }
    block = block->getSinglePredecessor();
  }
}

void nvptx::preserveBlock(BasicBlock &block) {
  IRBuilder<> builder(block.getTerminator());
  auto *type = FunctionType::get(builder.getVoidTy(), /*isVarArg=*/false);
  CallInst *separator = builder.CreateCall(
      InlineAsm::get(type, "pmevent.mask 0;", "", /*hasSideEffects=*/true));
  separator->setConvergent();
}

bool nvptx::SeparateLoopsForPtxasPass::rewrite(Function &function) const {
  bool changed = unifyCompetingLoopExits(function, backEnd);

  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::CycleInfo cycles;
  cycles.compute(function);

  llvm::SetVector<BasicBlock *> preservedBlocks;
  for (llvm::Loop *loop : loops.getLoopsInPreorder()) {
    if (mayDuplicateLatch(*loop, backEnd))
      preservedBlocks.insert(loop->getLoopLatch());
    collectJoinBeforeLoop(*loop, backEnd, preservedBlocks);
  }
  for (const llvm::Cycle *cycle : cycles.toplevel_cycles())
    collectMarkedBlocks(*cycle, backEnd, preservedBlocks);
  for (BasicBlock *block : preservedBlocks)
    preserveBlock(*block);
  changed |= !preservedBlocks.empty();

  auto isKeptByPtxas = [&](const Instruction &instruction) {
    return instruction.isVolatile() ||
           (isActiveThreadObserver(instruction, backEnd) &&
            !instruction.use_empty());
  };
  SmallPtrSet<BasicBlock *, 4> separatedHeaders;
  for (llvm::Loop *inner : findUnseparatedLoops(function, loops, dominators,
                                                backEnd, isKeptByPtxas)) {
    BasicBlock *header = inner->getParentLoop()->getHeader();
    if (!separatedHeaders.insert(header).second)
      continue;
    IRBuilder<> builder(header, header->getFirstInsertionPt());
    builder.CreateIntrinsic(Intrinsic::nvvm_pm_event_mask, builder.getInt16(0));
    changed = true;
  }
  return changed;
}
