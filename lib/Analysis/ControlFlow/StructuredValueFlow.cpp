//===- StructuredValueFlow.cpp - Merges of values in scf ops --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/ControlFlow/StructuredValueFlow.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::isPoisonOrUndef(Value value) {
  return isa_and_present<ub::PoisonOp, LLVM::PoisonOp, LLVM::UndefOp>(
      value.getDefiningOp());
}

Operation *gpusafe::getDefiningOrParentOp(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

Operation *gpusafe::getEnclosingSCFLoop(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isa<scf::ForOp, scf::WhileOp>(op));
  return op;
}

SmallVector<OpOperand *, 2> gpusafe::getIncomingOperands(Value value) {
  Operation *op = getDefiningOrParentOp(value);
  auto argument = dyn_cast<BlockArgument>(value);
  unsigned index = argument ? argument.getArgNumber()
                            : cast<OpResult>(value).getResultNumber();
  auto getTerminatorOperand = [&](unsigned regionNumber,
                                  unsigned operandNumber) {
    Operation &terminator = op->getRegion(regionNumber).front().back();
    return &terminator.getOpOperand(operandNumber);
  };
  if (isa<arith::SelectOp, LLVM::SelectOp>(op))
    return {&op->getOpOperand(1), &op->getOpOperand(2)};
  if (isa<scf::IfOp>(op))
    return {getTerminatorOperand(0, index), getTerminatorOperand(1, index)};
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && value != loop.getInductionVar()) {
    if (argument)
      index -= loop.getNumInductionVars();
    return {&loop.getInitArgsMutable()[index], getTerminatorOperand(0, index)};
  }
  if (!isa<scf::WhileOp>(op))
    return {};
  if (value.getParentRegion() == &op->getRegion(0))
    return {&op->getOpOperand(index), getTerminatorOperand(1, index)};
  // The first operand of scf.condition is not forwarded.
  return {getTerminatorOperand(0, index + 1)};
}

Value gpusafe::skipPoisonMerges(Value value) {
  constexpr unsigned maxSteps = 32;
  for (unsigned step = 0; step < maxSteps; ++step) {
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(value);
    // The value on a back edge belongs to the previous iteration.
    if (incoming.size() > 1 &&
        isa<scf::ForOp, scf::WhileOp>(getDefiningOrParentOp(value)))
      break;
    llvm::erase_if(incoming,
                   [](OpOperand *use) { return isPoisonOrUndef(use->get()); });
    if (incoming.size() != 1)
      break;
    value = incoming.front()->get();
  }
  return value;
}

MergeMap gpusafe::buildMergeMap(Region &region) {
  MergeMap merges;
  auto addMerges = [&](ValueRange values) {
    for (Value value : values)
      for (OpOperand *incoming : getIncomingOperands(value))
        merges[incoming].push_back(value);
  };
  region.walk([&](Block *block) {
    addMerges(block->getArguments());
    for (Operation &op : *block)
      addMerges(op.getResults());
  });
  return merges;
}
