//===- ReconvergenceMarkers.cpp - Removes redundant markers ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A marker blocks unrolling, if-conversion and the folding of calls. Threads
// need to reconverge only by the next collective, so a marker is redundant if
// another post-dominates it with no collective between them:
//
//   inner_join:
//     call void @llvm.sideeffect() convergent "gpusafe.pin"   ; erased
//     br label %outer_join
//   outer_join:
//     call void @llvm.sideeffect() convergent "gpusafe.pin"
//     %mask = call i32 @llvm.nvvm.activemask()

#include "ReconvergenceMarkers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using mlir::gpusafe::isConvergentMarker;
using mlir::gpusafe::isReconvergenceMarker;

GPUSAFE_STATISTIC(numRemovedMarkers, "markers",
                  "Number of redundant reconvergence markers removed");

/// A marker stays if its proof needs more blocks than this.
static constexpr unsigned maxMarkerSearchBlocks = 128;

bool mlir::gpusafe::isConvergentMarker(const Instruction &instruction) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && call->getIntrinsicID() == Intrinsic::sideeffect &&
         call->isConvergent();
}

bool mlir::gpusafe::isReconvergenceMarker(const Instruction &instruction) {
  return isConvergentMarker(instruction) &&
         cast<CallBase>(instruction).hasFnAttr(reconvergenceMarkerAttrName);
}

static bool isCollectiveCall(const Instruction &instruction) {
  auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->isConvergent() && !isReconvergenceMarker(instruction);
}

static SmallVector<Instruction *> getReconvergenceMarkers(Function &function) {
  return filter_to_vector(make_pointer_range(instructions(function)),
                          [](Instruction *instruction) {
                            return isReconvergenceMarker(*instruction);
                          });
}

/// Returns whether `range` has a convergent marker that no convergent call of a
/// function precedes. Inlining may turn such a call into any control flow.
static bool forcesReconvergence(iterator_range<BasicBlock::iterator> range) {
  for (Instruction &instruction : range) {
    if (isConvergentMarker(instruction))
      return true;
    if (isCollectiveCall(instruction) && !isa<IntrinsicInst>(instruction) &&
        !cast<CallBase>(instruction).isInlineAsm())
      return false;
  }
  return false;
}

static bool isInIrreducibleCycle(BasicBlock *block, const CycleInfo &cycles) {
  for (const Cycle *cycle = cycles.getCycle(block); cycle;
       cycle = cycle->getParentCycle())
    if (!cycle->isReducible())
      return true;
  return false;
}

/// Returns whether a block after `start` and before `end` may have a
/// collective. A null `end` stands for the function's exit.
static bool mayReachCollective(BasicBlock *start, BasicBlock *end) {
  SmallSetVector<BasicBlock *, 16> reachable(from_range, successors(start));
  for (size_t i = 0; i < reachable.size(); ++i) {
    if (reachable[i] == end)
      continue;
    if (i >= maxMarkerSearchBlocks || any_of(*reachable[i], isCollectiveCall))
      return true;
    reachable.insert_range(successors(reachable[i]));
  }
  return false;
}

/// Returns why `marker` must stay, or an empty string if it is redundant.
static StringRef findReasonToKeep(Instruction &marker,
                                  FunctionAnalysisManager &analyses) {
  BasicBlock *start = marker.getParent();
  auto following = make_range(std::next(marker.getIterator()), start->end());
  if (forcesReconvergence(following))
    return "";
  if (any_of(following, isCollectiveCall))
    return "a collective follows in its block";

  // Without the marker, its block could merge into an entry of the cycle, where
  // threads need not reconverge.
  Function &function = *marker.getFunction();
  if (isInIrreducibleCycle(start, analyses.getResult<CycleAnalysis>(function)))
    return "it is in an irreducible cycle";

  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &postDominators =
      analyses.getResult<PostDominatorTreeAnalysis>(function);
  // Find the nearest post-dominator with a marker, or else the virtual exit.
  DomTreeNode *node = postDominators[start]->getIDom();
  unsigned stepCount = 0;
  while (node->getBlock() && !forcesReconvergence(*node->getBlock())) {
    ++stepCount;
    if (stepCount == maxMarkerSearchBlocks)
      return "the search for the next marker reached its limit";
    node = node->getIDom();
  }
  BasicBlock *end = node->getBlock();
  if (!end && !function.hasKernelCallingConv())
    return "a caller may execute a collective after the return";
  // Without the marker, the loop could get several back edges.
  if (end && dominators.dominates(end, start))
    return "the next marker is reached through a back edge";
  if (mayReachCollective(start, end))
    return "a collective may precede the next marker";
  return "";
}

PreservedAnalyses mlir::gpusafe::RemoveRedundantMarkersPass::run(
    Function &function, FunctionAnalysisManager &analyses) {
  PreservedAnalyses preserved = PreservedAnalyses::all();
  for (Instruction *marker : getReconvergenceMarkers(function)) {
    StringRef reason = findReasonToKeep(*marker, analyses);
    if (!reason.empty()) {
      GPUSAFE_DEBUG("markers")
          << "keeping a marker in " << function.getName() << ": " << reason;
      continue;
    }
    GPUSAFE_DEBUG("markers") << "removing a marker in " << function.getName();
    ++numRemovedMarkers;
    marker->eraseFromParent();
    preserved = PreservedAnalyses::allInSet<CFGAnalyses>();
  }
  return preserved;
}

static SmallVector<CallInst *> getDirectCalls(Function &function) {
  SmallVector<CallInst *> calls;
  for (Use &use : function.uses())
    if (auto *call = dyn_cast<CallInst>(use.getUser());
        call && call->isCallee(&use))
      calls.push_back(call);
  return calls;
}

/// Returns the functions that may execute a collective. Clang makes every
/// function convergent, so a call of a definition counts by the callee's body.
static SetVector<Function *> findFunctionsWithCollectives(Module &module) {
  auto isOpaqueCollective = [](Instruction &instruction) {
    if (!isCollectiveCall(instruction))
      return false;
    Function *callee = cast<CallBase>(instruction).getCalledFunction();
    return !callee || callee->isDeclaration() || !isa<CallInst>(instruction);
  };
  SetVector<Function *> functions;
  for (Function &function : module)
    if (any_of(instructions(function), isOpaqueCollective))
      functions.insert(&function);
  for (size_t i = 0; i < functions.size(); ++i)
    for (CallInst *call : getDirectCalls(*functions[i]))
      functions.insert(call->getFunction());
  return functions;
}

/// Returns whether `function` is used, and only by calls that a marker can
/// follow.
static bool canMarkAllCallSites(Function &function) {
  SmallVector<CallInst *> calls = getDirectCalls(function);
  return !calls.empty() && function.hasNUses(calls.size()) &&
         none_of(calls, std::mem_fn(&CallInst::isMustTailCall));
}

bool mlir::gpusafe::HoistMarkersToCallersPass::rewrite(Module &module) {
  SetVector<Function *> functionsWithCollectives =
      findFunctionsWithCollectives(module);
  Instruction *prototype = nullptr;
  SetVector<Function *> markedFunctions;
  DenseSet<Function *> hoistableFunctions;
  for (Function &function : module) {
    if (functionsWithCollectives.contains(&function) ||
        !canMarkAllCallSites(function))
      continue;
    hoistableFunctions.insert(&function);
    SmallVector<Instruction *> markers = getReconvergenceMarkers(function);
    if (markers.empty())
      continue;
    markedFunctions.insert(&function);
    prototype = markers.front();
  }
  for (size_t i = 0; i < markedFunctions.size(); ++i) {
    for (CallInst *call : getDirectCalls(*markedFunctions[i])) {
      Instruction *marker = prototype->clone();
      marker->insertAfter(call);
      marker->setDebugLoc(call->getDebugLoc());
      if (hoistableFunctions.contains(call->getFunction()))
        markedFunctions.insert(call->getFunction());
    }
  }
  for (Function *function : markedFunctions) {
    GPUSAFE_DEBUG("markers")
        << "hoisting the markers of " << function->getName() << " to callers";
    for (Instruction *marker : getReconvergenceMarkers(*function))
      marker->eraseFromParent();
  }
  return !markedFunctions.empty();
}

void mlir::gpusafe::registerReconvergenceMarkerPasses(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(HoistMarkersToCallersPass());
      });
  // This extension point also runs after each round of inlining.
  builder.registerPeepholeEPCallback(
      [](FunctionPassManager &passes, OptimizationLevel) {
        passes.addPass(RemoveRedundantMarkersPass());
      });
}
