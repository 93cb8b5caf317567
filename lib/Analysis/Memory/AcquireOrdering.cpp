//===- AcquireOrdering.cpp - Which loads follow an acquire ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Memory/AcquireOrdering.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

AcquireOrderingAnalysis::State AcquireOrderingAnalysis::getStateAfter(
    Operation *op, const LaneOpSummary &summary, State before) {
  switch (summary.kind) {
  case LaneOpKind::Unknown:
    return isPureDeclaration(callGraph.resolveCallee(op)) ||
                   isConvergentMarker(op)
               ? before
               : Acquired;
  case LaneOpKind::Atomic:
  case LaneOpKind::VolatileOrAtomicLoad:
    // A thread that ignores the result cannot depend on having synchronized.
    return op->getNumResults() && op->use_empty()
               ? before
               : std::max(before, summary.variant ? Acquired : AfterAtomicRead);
  case LaneOpKind::Fence:
    return before == NotAcquired ? NotAcquired : Acquired;
  case LaneOpKind::Barrier:
    if (summary.scope >= Scope::Workgroup &&
        summary.participation == Participation::All && !summary.hasPredicate)
      return NotAcquired;
    [[fallthrough]];
  default:
    return before;
  }
}

AcquireOrderingAnalysis::State
AcquireOrderingAnalysis::getStateAfter(Operation *op, State before) {
  // The fence that completes an acquire may be in the callee.
  if (FunctionInfo *callee = callGraph.getCalleeInfo(op))
    return acquiringFunctions.contains(&callee->getOriginal()) ||
                   before != NotAcquired
               ? Acquired
               : NotAcquired;
  return getStateAfter(
      op, callGraph.getLaneOpSummary(op).value_or(LaneOpSummary()), before);
}

/// Computes `acquiringFunctions` and `calledAfterAcquire`.
void AcquireOrderingAnalysis::analyzeCallGraph() {
  hasAnalyzedCallGraph = true;
  llvm::SetVector<const FunctionInfo *> functions;
  for (const FunctionInfo *function : callGraph.getDeviceFunctions())
    if (llvm::any_of(function->synchronizationOps, [&](const auto &entry) {
          return getStateAfter(entry.first, entry.second, NotAcquired) !=
                 NotAcquired;
        }))
      functions.insert(function);
  for (size_t i = 0; i < functions.size(); ++i)
    for (CallOpInterface call : functions[i]->knownCallers)
      if (const FunctionInfo *caller = callGraph.getFunctionInfo(call))
        functions.insert(caller);
  acquiringFunctions.insert_range(functions);
  for (size_t i = 0; i < functions.size(); ++i)
    for (auto [call, callee] : functions[i]->calls) {
      calledAfterAcquire.insert(callee);
      functions.insert(callee);
    }
}

AcquireOrderingAnalysis::FunctionResult
AcquireOrderingAnalysis::analyzeFunction(const FunctionInfo &function) {
  if (!hasAnalyzedCallGraph && (!function.calls.empty() || !function.isKernel))
    analyzeCallGraph();
  SmallVector<std::pair<Operation *, State>> worklist;
  DenseMap<Operation *, State> entryStates;
  auto joinState = [&](Operation *op, State state) {
    State &entryState = entryStates[op];
    if (entryState >= state)
      return;
    entryState = state;
    worklist.emplace_back(op, state);
  };
  auto enterRegions = [&](Operation *op, State state) {
    for (Region &region : op->getRegions())
      if (!region.empty() && !region.front().empty())
        joinState(&region.front().front(), state);
  };
  if (calledAfterAcquire.contains(&function.getOriginal()))
    enterRegions(function.op, Acquired);
  for (auto [op, summary] : function.synchronizationOps)
    if (getStateAfter(op, summary, NotAcquired) != NotAcquired)
      worklist.emplace_back(op, NotAcquired);
  for (auto [call, callee] : function.calls)
    if (acquiringFunctions.contains(&callee->getOriginal()))
      worklist.emplace_back(call, NotAcquired);

  FunctionResult result;
  while (!worklist.empty()) {
    auto [op, state] = worklist.pop_back_val();
    for (;; op = op->getNextNode()) {
      auto wrapper = dyn_cast<ConvergentOp>(op);
      Operation *inner =
          wrapper && wrapper.getOnlyOp() ? wrapper.getOnlyOp() : op;
      if (inner == op)
        enterRegions(op, state);
      if (state == Acquired && inner->getNumResults())
        result.opsAfterAcquire.insert(inner);
      if (callGraph.maySynchronize(inner) ||
          LaneModel::isVolatileOrAtomicLoad(inner))
        state = getStateAfter(inner, state);
      result.hasAcquire |= state == Acquired;
      if (state == NotAcquired || !op->getNextNode())
        break;
      // The next op may start a walk of its own. Joining there keeps the total
      // time linear.
      if (callGraph.maySynchronize(op->getNextNode()) ||
          LaneModel::isVolatileOrAtomicLoad(op->getNextNode())) {
        joinState(op->getNextNode(), state);
        state = NotAcquired;
        break;
      }
    }
    if (state == NotAcquired)
      continue;
    // `op` is the last op of its block.
    for (Block *successor : op->getSuccessors())
      joinState(&successor->front(), state);
    Operation *parent = op->getParentOp();
    if (op->getNumSuccessors() || parent == function.op)
      continue;
    if (isa<LoopLikeOpInterface>(parent))
      enterRegions(parent, state);
    joinState(parent->getNextNode() ? parent->getNextNode() : parent, state);
  }
  return result;
}

AcquireOrderingAnalysis::Ordering
AcquireOrderingAnalysis::getOrdering(Operation *load) {
  const FunctionInfo *function = callGraph.getFunctionInfo(load);
  if (!function)
    return AfterAcquire;
  auto entry = functionResults.find(function);
  if (entry == functionResults.end())
    entry =
        functionResults.try_emplace(function, analyzeFunction(*function)).first;
  const FunctionResult &result = entry->second;
  if (result.opsAfterAcquire.contains(load))
    return AfterAcquire;
  return result.hasAcquire ? AfterBarrier : NoAcquire;
}
