//===- FindAccesses.cpp - The memory that an op accesses ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "KernelAnalysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe::workgroup {

bool KernelAnalysis::isPureInstruction(Operation *op) {
  if (!isa<LLVM::InlineAsmOp, LLVM::CallIntrinsicOp, CallOpInterface>(op) ||
      op->getNumResults() != 1 || op->getNumOperands() == 0 ||
      llvm::any_of(op->getOperandTypes(), isAddressType) ||
      LaneModel::hasLaneAttributes(op))
    return false;
  // PTX's carry flag is state that a later statement may read.
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
      assembly &&
      (assembly.getHasSideEffects() || assembly.getAsmString().contains(".cc")))
    return false;
  if (FunctionOpInterface callee = callGraph.resolveCallee(op);
      callee &&
      !(callee.isExternal() && (callee.getName().starts_with("__nv_") ||
                                callee.getName().starts_with("__ocml_"))))
    return false;
  std::optional<LaneOpInfo> info = callGraph.getLaneOpInfo(op);
  return info && !info->collective && info->kind == LaneOpKind::None &&
         info->uniformity == Uniformity::Uniform;
}

/// Returns whether `op`, which `info` describes, is known to work on registers
/// only, whatever effects it declares.
static bool isRegisterOp(Operation *op, const std::optional<LaneOpInfo> &info) {
  if (isa<gpu::SubgroupReduceOp, gpu::AllReduceOp, memref::DeallocOp>(op))
    return true;
  if (llvm::any_of(op->getOperandTypes(), isAddressType))
    return false;

  using enum LaneOpKind;
  return info && ((info->kind >= ThreadId && info->kind <= LaunchPacket) ||
                  (info->kind >= Shuffle && info->kind <= Vote));
}

SmallVector<MemoryAccess, 1> KernelAnalysis::getAccesses(Operation *op) {
  bool isOpaque = isa<LLVM::InlineAsmOp, CallOpInterface>(op);
  if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
      isa<ConvergentOp, LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(op) ||
      (!isOpaque && !op->getNumRegions() && isMemoryEffectFree(op)) ||
      isAnnotation(op) || isFullBarrier(op))
    return {};
  if (!getPlainAccessBase(op) &&
      (isPureInstruction(op) || isRegisterOp(op, callGraph.getLaneOpInfo(op))))
    return {};

  SmallVector<MemoryAccess, 1> accesses;
  auto addAccess = [&](Value address, bool reads, bool writes,
                       bool synchronizes) {
    MemoryLocation location = aliases.getLocation(address);
    if (location.space != MemoryLocation::Private &&
        location.space != MemoryLocation::Constant)
      accesses.push_back({op, location, reads, writes, synchronizes});
  };
  if (Value base = getPlainAccessBase(op)) {
    addAccess(base, op->getNumResults(), !op->getNumResults(), false);
    return accesses;
  }
  if (isa<LLVM::LoadOp, LLVM::StoreOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp,
          memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op)) {
    for (Value operand : op->getOperands())
      if (isAddressType(operand.getType()))
        addAccess(operand, true, true, true);
    return accesses;
  }

  // The ops of the other dialects may be asynchronous, or order memory.
  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  if (!interface || isOpaque ||
      !llvm::is_contained({"affine", "memref", "vector", "llvm"},
                          op->getName().getDialectNamespace()))
    return {{op}};
  SmallVector<MemoryEffects::EffectInstance> effects;
  interface.getEffects(effects);
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (isa<MemoryEffects::Allocate>(effect.getEffect()))
      continue;
    Value address = effect.getValue();
    if (!address || !isAddressType(address.getType()))
      return {{op}};
    bool reads = isa<MemoryEffects::Read>(effect.getEffect());
    addAccess(address, reads, !reads, isa<LLVM::LLVMDialect>(op->getDialect()));
  }
  return accesses;
}

/// Returns whether an address whose origin is unknown may be in workgroup
/// memory.
bool KernelAnalysis::doesWorkgroupAddressEscape() {
  if (hasEscapingAddress)
    return *hasEscapingAddress;
  WalkResult result = context.getKernel()->walk([&](Operation *op) {
    FunctionOpInterface callee = callGraph.resolveCallee(op);
    if ((callee && !callee.isExternal()) ||
        (isa<LLVM::InlineAsmOp, CallOpInterface>(op) &&
         llvm::any_of(op->getResultTypes(), isAddressType)))
      return WalkResult::interrupt();
    for (Value operand : op->getOperands()) {
      if (!isAddressType(operand.getType()) ||
          aliases.getLocation(operand).space != MemoryLocation::Workgroup)
        continue;
      bool isView = op->getNumResults() == 1 &&
                    getViewSource(op->getResult(0), ViewKind::Any) == operand &&
                    aliases.getLocation(op->getResult(0)).space ==
                        MemoryLocation::Workgroup;
      if (!isView && !(getPlainAccessBase(op) == operand &&
                       getAccessedValue(op) != operand))
        return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  hasEscapingAddress = result.wasInterrupted();
  return *hasEscapingAddress;
}

bool KernelAnalysis::mayAccessWorkgroupMemory(const MemoryAccess &access) {
  Operation *op = access.op;
  if (access.location.space != MemoryLocation::Unknown)
    return access.location.space == MemoryLocation::Workgroup;
  if (isa<LLVM::FenceOp, gpu::PrintfOp>(op) || isBlockBarrier(op))
    return false;
  // Assembly and callees may name a global themselves.
  return isa<LLVM::InlineAsmOp, CallOpInterface>(op) ||
         doesWorkgroupAddressEscape();
}

} // namespace mlir::gpusafe::workgroup
