//===- CollectiveReachability.cpp - Reachability of collectives -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/ControlFlow/CollectiveReachability.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Raises `widest` to `other`, and returns whether it changed.
static bool widenScope(CollectiveReachability::WidestScope &widest,
                       CollectiveReachability::WidestScope other) {
  if (widest >= other)
    return false;
  widest = other;
  return true;
}

/// Records a collective of `scope` in `op`, in its ancestors, and transitively
/// in their callers.
void CollectiveReachability::recordCollective(Operation *op, Scope scope) {
  SmallVector<Operation *> worklist = {op};
  while (!worklist.empty()) {
    Operation *current = worklist.pop_back_val();
    if (!widenScope(scopeWithin[current], scope))
      continue;
    if (!isa<FunctionOpInterface, gpu::LaunchOp>(current))
      worklist.push_back(current->getParentOp());
    llvm::append_range(worklist, callGraph.getCallsTo(current));
  }
}

/// Computes the reachable scopes in `region`, given the scope `afterRegion`
/// that is reachable after it. Enqueues each callee whose continuation widens.
void CollectiveReachability::propagateBackward(Region &region,
                                               WidestScope afterRegion) {
  SmallVector<Block *> worklist;
  for (Block &block : region) {
    WidestScope &widest = scopeFrom[&block];
    if (block.hasNoSuccessors() && !(block.mightHaveTerminator() &&
                                     isa<LLVM::UnreachableOp>(block.back())))
      widenScope(widest, afterRegion);
    for (Operation &op : block)
      widenScope(widest, getScopeWithin(&op));
    worklist.push_back(&block);
  }
  while (!worklist.empty()) {
    Block *block = worklist.pop_back_val();
    WidestScope widest = getScopeReachableFrom(block);
    for (Block *predecessor : block->getPredecessors())
      if (widenScope(scopeFrom[predecessor], widest))
        worklist.push_back(predecessor);
  }

  for (Block &block : region) {
    WidestScope widest = block.hasNoSuccessors() ? afterRegion : WidestScope();
    for (Block *successor : block.getSuccessors())
      widenScope(widest, getScopeReachableFrom(successor));
    for (Operation &op : llvm::reverse(block)) {
      FunctionInfo *calleeInfo = callGraph.getCalleeInfo(&op);
      Operation *callee = calleeInfo ? calleeInfo->op : nullptr;
      if (callee && widenScope(scopeAfter[callee], widest))
        pendingFunctions.insert(callee);
      if (callee || op.getNumRegions()) {
        scopeAfter[&op] = widest;
        // Only in a loop can one region of an op execute after another.
        auto branch = dyn_cast<RegionBranchOpInterface>(op);
        bool mayRepeat = !branch || branch.hasLoop();
        for (Region &inner : op.getRegions())
          propagateBackward(inner, mayRepeat
                                       ? std::max(widest, getScopeWithin(&op))
                                       : widest);
      }
      widenScope(widest, getScopeWithin(&op));
    }
  }
}

CollectiveReachability::CollectiveReachability(DeviceCallGraph &callGraph,
                                               bool trustDeclarations)
    : callGraph(callGraph) {
  auto isTrusted = [&](Operation *op) {
    auto call = dyn_cast<LLVM::CallOp>(op);
    if (!trustDeclarations || !call || call.getConvergent())
      return false;
    auto callee = dyn_cast_if_present<LLVM::LLVMFuncOp>(
        callGraph.resolveCallee(op).getOperation());
    return callee && !callee.getConvergent() &&
           !callee.getName().starts_with("llvm.");
  };
  for (FunctionInfo *function : callGraph.getDeviceFunctions()) {
    deviceFunctions.insert(function->op);
    for (Operation *op : llvm::make_first_range(function->synchronizationOps)) {
      std::optional<LaneOpInfo> laneInfo = callGraph.getLaneOpInfo(op);
      if (laneInfo && laneInfo->collective && !isTrusted(op)) {
        directCollectives[op] = *laneInfo->collective;
        recordCollective(op, laneInfo->collective->scope);
      }
    }
  }
  if (directCollectives.empty())
    return;
  pendingFunctions = deviceFunctions;
  while (!pendingFunctions.empty()) {
    Operation *function = pendingFunctions.pop_back_val();
    propagateBackward(function->getRegion(0), getScopeReachableAfter(function));
  }
}

std::optional<Collective>
CollectiveReachability::getCollective(Operation *op) const {
  if (auto found = directCollectives.find(op); found != directCollectives.end())
    return found->second;
  if (WidestScope widest = getScopeWithin(op);
      widest && callGraph.getCalleeInfo(op))
    return Collective{*widest};
  return std::nullopt;
}

Operation *gpusafe::matchUnanimousVote(DeviceCallGraph &callGraph, Value value,
                                       uint64_t expected,
                                       unsigned subgroupSize) {
  Operation *op = stripBitcasts(value).getDefiningOp();
  if (expected == subgroupSize &&
      isa_and_present<LLVM::CtPopOp, math::CtPopOp>(op))
    op = stripBitcasts(op->getOperand(0)).getDefiningOp();
  else if (expected != llvm::maskTrailingOnes<uint64_t>(subgroupSize))
    return nullptr;
  LaneOpKind kind =
      op && callGraph.maySynchronize(op)
          ? callGraph.getLaneOpSummary(op).value_or(LaneOpSummary()).kind
          : LaneOpKind::None;
  return kind == LaneOpKind::Ballot || kind == LaneOpKind::Match ? op : nullptr;
}

Operation *gpusafe::matchUnanimousVote(DeviceCallGraph &callGraph,
                                       Value comparison,
                                       unsigned subgroupSize) {
  ScalarOp view = ScalarOp::match(comparison);
  std::optional<APInt> expected =
      view.opcode == Opcode::ICmp && llvm::CmpInst::isEquality(view.predicate)
          ? getIntConstant(view.operands[1])
          : std::nullopt;
  return expected
             ? matchUnanimousVote(callGraph, view.operands[0],
                                  expected->getLimitedValue(), subgroupSize)
             : nullptr;
}
