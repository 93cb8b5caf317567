//===- LoopInvariance.cpp - Where a loop-invariant value can go -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "LoopInvariance.h"
#include "../Utils/BackwardSlice.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace mlir::gpusafe::indices {

bool LoopInvariance::isAvailableBefore(Value value, Operation *op,
                                       unsigned remainingDepth) {
  if (dominance.properlyDominates(value, op))
    return true;
  Operation *definition = value.getDefiningOp();
  bool isCheap =
      ScalarOp::match(value).opcode != Opcode::Unknown ||
      (isa_and_present<memref::DimOp, gpu::BlockDimOp, gpu::GridDimOp>(
           definition) &&
       isPure(definition));
  return isCheap && remainingDepth > 0 &&
         llvm::all_of(definition->getOperands(), [&](Value operand) {
           return isAvailableBefore(operand, op, remainingDepth - 1);
         });
}

LoopInvariance::HoistPoint LoopInvariance::findHoistPoint(Value value,
                                                          Operation *user) {
  constexpr unsigned maxCopiedDepth = 4;
  HoistPoint point;
  for (Operation *op = user; !op->hasTrait<OpTrait::IsIsolatedFromAbove>();
       op = op->getParentOp()) {
    Region *region = op->getParentRegion();
    if (!region->hasOneBlock()) {
      std::unique_ptr<Cfg> &cfg = cfgs[region];
      if (!cfg)
        cfg = std::make_unique<Cfg>(*region);
      unsigned node = cfg->getNode(op->getBlock());
      if (node == noNode)
        return {};
      for (const Cfg::Cycle *cycle = cfg->getCycle(node); cycle;
           cycle = cycle->parent) {
        Block *header = cfg->getBlock(cycle->header);
        Operation *branch =
            &dominance.getNode(header)->getIDom()->getBlock()->back();
        if (cycle->isIrreducible ||
            !isAvailableBefore(value, branch, maxCopiedDepth))
          return point;
        point = {branch, std::nullopt};
      }
    }
    auto loop = dyn_cast<LoopLikeOpInterface>(op->getParentOp());
    if (!loop)
      continue;
    if (!isAvailableBefore(value, loop, maxCopiedDepth))
      return point;
    point.op = loop;
    std::optional<APInt> tripCount = loop.getStaticTripCount();
    if (point.tripCount && tripCount)
      point.tripCount = llvm::SaturatingMultiply(*point.tripCount,
                                                 tripCount->getLimitedValue());
    else
      point.tripCount = std::nullopt;
  }
  return point;
}

Value LoopInvariance::hoistValue(OpBuilder &builder, Value value) {
  IRMapping mapping;
  return cloneBackwardSlice(builder, value, mapping, [&](Value operand) {
    return dominance.properlyDominates(operand, &*builder.getInsertionPoint());
  });
}

} // namespace mlir::gpusafe::indices
