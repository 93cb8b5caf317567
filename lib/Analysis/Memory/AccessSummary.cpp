//===- AccessSummary.cpp - The memory accesses of a set of ops ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Memory/AccessSummary.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Adds the effects of `op` itself. Fails if they are unknown.
LogicalResult AccessSummary::addEffects(Operation *op) {
  if (isa<gpu::AllReduceOp, gpu::BarrierOp>(op)) {
    barrier = barrier ? barrier : op;
    return success();
  }
  if (isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op)) {
    atomic = atomic ? atomic : op;
    accesses.push_back({op, op->getOperand(isa<memref::AtomicRMWOp>(op)),
                        /*isWrite=*/true});
    return success();
  }
  if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
      op->hasTrait<OpTrait::IsTerminator>() ||
      isa<AssumeUniformOp, ConvergentOp, ReconvergeOp, gpu::PrintfOp,
          gpu::ShuffleOp, gpu::SubgroupReduceOp>(op))
    return success();
  auto effectInterface = dyn_cast<MemoryEffectOpInterface>(op);
  if (!effectInterface)
    return failure();
  SmallVector<MemoryEffects::EffectInstance> effects;
  effectInterface.getEffects(effects);
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (isa<MemoryEffects::Allocate>(effect.getEffect()))
      continue;
    Value address = effect.getValue();
    if (!address || !isAddressType(address.getType()))
      return failure();
    accesses.push_back(
        {op, address, !isa<MemoryEffects::Read>(effect.getEffect())});
  }
  return success();
}

void AccessSummary::addOp(Operation *root) {
  if (unknownOp)
    return;
  root->walk([&](Operation *op) {
    ++scannedOpCount;
    if (!exceedsScanLimit() && succeeded(addEffects(op)))
      return WalkResult::advance();
    unknownOp = op;
    return WalkResult::interrupt();
  });
}

void AccessSummary::addRegions(Operation *parent) {
  for (Region &region : parent->getRegions()) {
    for (Operation &op : region.getOps()) {
      if (unknownOp)
        return;
      addOp(&op);
    }
  }
}

static bool isWorkgroupBarrier(Operation *op) {
  auto wrapper = dyn_cast<ConvergentOp>(op);
  return isa_and_present<gpu::BarrierOp>(wrapper ? wrapper.getOnlyOp() : op);
}

void AccessSummary::addOpsUpToBarrier(Operation *op, Operation *kernel,
                                      Direction direction) {
  bool isBefore = direction == Direction::Before;
  auto getNeighbor = [&](Operation *current) {
    return isBefore ? current->getPrevNode() : current->getNextNode();
  };
  for (; op != kernel; op = op->getParentOp()) {
    for (Operation *neighbor = getNeighbor(op); neighbor && !unknownOp;
         neighbor = getNeighbor(neighbor)) {
      if (isWorkgroupBarrier(neighbor))
        return;
      addOp(neighbor);
    }
    // Another iteration, or another block, may run any op of `parent`.
    Operation *parent = op->getParentOp();
    Block *block = op->getBlock();
    bool isConditional = isa<scf::IfOp>(parent) ||
                         parent->getName().getStringRef() == "affine.if";
    if ((isBefore ? !block->isEntryBlock() : block->getNumSuccessors() != 0) ||
        (parent != kernel && !isConditional))
      addRegions(parent);
  }
}

bool AccessSummary::hasWrite() const {
  return llvm::any_of(accesses,
                      [](const Access &access) { return access.isWrite; });
}

/// Returns the memory space of the underlying object `object`.
static MemoryLocation::Space getObjectSpace(Value object) {
  MemoryLocation::Space space = MemoryLocation::getSpace(object.getType());
  bool isGenericParameter = space == MemoryLocation::Unknown &&
                            isa<MemRefType>(object.getType()) &&
                            isKernelArgument(object);
  // Constant memory may be a view of global memory.
  return isGenericParameter || space == MemoryLocation::Constant
             ? MemoryLocation::Global
             : space;
}

bool gpusafe::areProvablyDisjoint(Value lhs, Value rhs) {
  lhs = getUnderlyingMemRef(lhs);
  rhs = getUnderlyingMemRef(rhs);
  MemoryLocation::Space lhsSpace = getObjectSpace(lhs);
  MemoryLocation::Space rhsSpace = getObjectSpace(rhs);
  return (lhsSpace != MemoryLocation::Unknown &&
          rhsSpace != MemoryLocation::Unknown && lhsSpace != rhsSpace) ||
         areDistinctObjects(lhs, rhs);
}
