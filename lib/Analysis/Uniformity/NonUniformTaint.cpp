//===- NonUniformTaint.cpp - Propagation of nonuniform annotations --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/NonUniformTaint.h"
#include "GpuSafe/Models/Resources.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

static Operation *getAddressedGlobal(DeviceCallGraph &callGraph,
                                     Operation *op) {
  auto address = dyn_cast_if_present<LLVM::AddressOfOp>(op);
  return address ? callGraph.lookupSymbol(op, address.getGlobalNameAttr())
                 : nullptr;
}

NonUniformTaintAnalysis::NonUniformTaintAnalysis(DeviceCallGraph &callGraph,
                                                 ArrayRef<Operation *> roots)
    : callGraph(callGraph) {
  for (Operation *root : roots) {
    root->walk([&](Operation *op) {
      if (isNonUniformAnnotation(op))
        taintedValues.insert(op->getResult(0));
      else if (FunctionInfo *callee = callGraph.getCalleeInfo(op))
        symbolUsers[callee->op].push_back(op);
      else if (Operation *global = getAddressedGlobal(callGraph, op))
        symbolUsers[global].push_back(op);
    });
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds values.
  for (size_t i = 0; i < taintedValues.size(); ++i)
    for (OpOperand &use : Value(taintedValues[i]).getUses())
      propagateThroughUse(use);
}

/// Taints the variable that `address` points into. A load is tainted by its
/// address, so this taints the base of the address and its aliases.
void NonUniformTaintAnalysis::taintVariable(Value address) {
  SmallVector<Value> worklist = {address};
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (!taintedVariables.insert(value).second)
      continue;
    taintedValues.insert(value);
    auto parameter = dyn_cast<BlockArgument>(value);
    if (auto view = value.getDefiningOp<ViewLikeOpInterface>()) {
      worklist.push_back(view.getViewSource());
    } else if (Operation *global =
                   getAddressedGlobal(callGraph, value.getDefiningOp())) {
      for (Operation *addressOf : symbolUsers.lookup(global))
        taintedValues.insert(addressOf->getResult(0));
      symbolUsers.erase(global);
    } else if (parameter && parameter.getOwner()->isEntryBlock()) {
      for (Operation *user :
           symbolUsers.lookup(parameter.getOwner()->getParentOp()))
        if (auto call = dyn_cast<CallOpInterface>(user))
          worklist.push_back(call.getArgOperands()[parameter.getArgNumber()]);
    }
  }
}

void NonUniformTaintAnalysis::propagateThroughRegions(
    OpOperand &use, RegionBranchOpInterface op) {
  auto [entry, isNew] = successorInputs.try_emplace(op);
  if (isNew)
    op.getSuccessorOperandInputMapping(entry->second);
  taintedValues.insert_range(entry->second.lookup(&use));
  // An induction variable depends on its lower bound and its step, but not on
  // its upper bound.
  auto loop = dyn_cast<LoopLikeOpInterface>(use.getOwner());
  if (!loop || entry->second.contains(&use))
    return;
  for (auto operands : {loop.getLoopLowerBounds(), loop.getLoopSteps()})
    if (!operands || llvm::is_contained(*operands, OpFoldResult(use.get())))
      taintedValues.insert_range(
          loop.getLoopInductionVars().value_or(SmallVector<Value>()));
}

void NonUniformTaintAnalysis::propagateThroughUse(OpOperand &use) {
  Operation *op = use.getOwner(), *parent = op->getParentOp();
  unsigned index = use.getOperandNumber();
  if (auto branch = dyn_cast<BranchOpInterface>(op)) {
    if (std::optional<BlockArgument> argument =
            branch.getSuccessorBlockArgument(index))
      taintedValues.insert(*argument);
  } else if (op->hasTrait<OpTrait::IsTerminator>() &&
             isa<FunctionOpInterface>(parent)) {
    for (Operation *call : symbolUsers.lookup(parent))
      if (isa<CallOpInterface>(call) && index < call->getNumResults())
        taintedValues.insert(call->getResult(index));
  } else if (op->hasTrait<OpTrait::IsTerminator>()) {
    if (auto regionBranch = dyn_cast<RegionBranchOpInterface>(parent))
      propagateThroughRegions(use, regionBranch);
    else
      taintedValues.insert_range(parent->getResults());
  } else if (auto regionBranch = dyn_cast<RegionBranchOpInterface>(op)) {
    propagateThroughRegions(use, regionBranch);
  } else if (FunctionInfo *callee = callGraph.getCalleeInfo(op);
             callee && index < callee->getRegion().getNumArguments()) {
    taintedValues.insert(callee->getRegion().getArgument(index));
  } else {
    taintedValues.insert_range(op->getResults());
    SmallVector<MemoryEffects::EffectInstance> effects;
    if (auto effectInterface = dyn_cast<MemoryEffectOpInterface>(op))
      effectInterface.getEffects(effects);
    for (const auto &effect : effects)
      if (Value address = effect.getValue();
          isa<MemoryEffects::Write>(effect.getEffect()) && address &&
          address != use.get())
        taintVariable(address);
  }
}
