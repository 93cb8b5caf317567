//===- Induction.cpp - Induction variables --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/ControlFlow/Induction.h"
#include "GpuSafe/Analysis/ControlFlow/Cfg.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns `step` if `backedgeValue` is `phi + step`, and otherwise null.
static Value matchIncrement(BlockArgument phi, Value backedgeValue,
                            function_ref<Value(Value)> lookThrough = nullptr) {
  auto resolve = [&](Value value) {
    return lookThrough ? lookThrough(value) : value;
  };
  ScalarOp sum = ScalarOp::match(resolve(backedgeValue));
  if (sum.opcode != Opcode::Add)
    return nullptr;
  for (unsigned phiIndex : {0, 1})
    if (resolve(sum.operands[phiIndex]) == phi)
      return sum.operands[1 - phiIndex];
  return nullptr;
}

std::optional<InductionDescriptor>
gpusafe::matchInduction(BlockArgument phi,
                        function_ref<Value(Value)> lookThrough) {
  Operation *loop = phi.getOwner()->getParentOp();
  Value start, backedgeValue;
  if (auto forOp = dyn_cast<scf::ForOp>(loop)) {
    if (phi == forOp.getInductionVar())
      return InductionDescriptor{forOp.getLowerBound(), forOp.getStep()};
    start = forOp.getTiedLoopInit(phi)->get();
    backedgeValue = forOp.getTiedLoopYieldedValue(phi)->get();
  } else if (auto whileOp = dyn_cast<scf::WhileOp>(loop);
             whileOp && phi.getOwner() == whileOp.getBeforeBody()) {
    start = whileOp.getInits()[phi.getArgNumber()];
    backedgeValue = whileOp.getYieldOp().getOperand(phi.getArgNumber());
  } else {
    return std::nullopt;
  }
  if (Value step = matchIncrement(phi, backedgeValue, lookThrough))
    return InductionDescriptor{start, step};
  return std::nullopt;
}

std::optional<InductionDescriptor> gpusafe::matchInduction(BlockArgument phi,
                                                           Cfg &cfg) {
  Block *header = phi.getOwner();
  if (!llvm::hasNItems(header->getUses(), 2) || cfg.hasIrreducibleCycle())
    return std::nullopt;
  Value start, step;
  for (BlockOperand &edge : header->getUses()) {
    Value incoming = getIncomingValue(phi, edge);
    if (Value increment = incoming ? matchIncrement(phi, incoming) : nullptr) {
      step = increment;
      continue;
    }
    unsigned predecessor = cfg.getNode(edge.getOwner()->getBlock());
    if (predecessor != noNode &&
        !cfg.getDominators().dominates(cfg.getNode(header), predecessor))
      start = incoming;
  }
  if (!start || !step)
    return std::nullopt;
  return InductionDescriptor{start, step};
}
