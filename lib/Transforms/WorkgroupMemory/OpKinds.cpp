//===- OpKinds.cpp - Barriers, branches and plain accesses ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "OpKinds.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::workgroup {

bool isFullBarrier(Operation *op) {
  if (op->getNumResults() != 0 || op->getNumOperands() > 1)
    return false;
  StringRef name = getInstructionName(op);
  if (name == "llvm.nvvm.barrier.cta.sync.all" ||
      name == "llvm.nvvm.barrier.cta.sync.aligned.all" ||
      name == "nvvm.barrier")
    return op->getNumOperands() == 0 ||
           (op->getNumOperands() == 1 && getIntConstant(op->getOperand(0)));
  return name == "gpu.barrier" || name == "nvvm.barrier0" ||
         name == "rocdl.barrier";
}

bool isBlockBarrier(Operation *op) {
  if (op->getNumResults() != 0 || op->getNumOperands() > 1)
    return false;
  StringRef name = getInstructionName(op);
  return isFullBarrier(op) || name == "rocdl.s.barrier" ||
         name == "llvm.amdgcn.s.barrier" || name == "amdgpu.lds_barrier";
}

bool isAnnotation(Operation *op) {
  return isa<ReconvergeOp, LLVM::AssumeOp, LLVM::DbgValueOp, LLVM::DbgLabelOp,
             LLVM::NoAliasScopeDeclOp>(op);
}

bool isConditionalBranch(Operation *op) {
  return isa<cf::CondBranchOp, LLVM::CondBrOp>(op);
}

Value getPlainAccessBase(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<memref::LoadOp, memref::StoreOp, affine::AffineLoadOp,
            affine::AffineStoreOp>(
          [](auto access) -> Value { return access.getMemRef(); })
      .Case<LLVM::LoadOp, LLVM::StoreOp>([](auto access) {
        bool isPlain = !access.getVolatile_() &&
                       access.getOrdering() == LLVM::AtomicOrdering::not_atomic;
        return isPlain ? Value(access.getAddr()) : Value();
      })
      .Default([](Operation *) { return Value(); });
}

void forEachNextOp(Operation *op, function_ref<void(Operation *)> callback) {
  auto enterRegions = [&](Operation *parent) {
    for (Region &region : parent->getRegions())
      if (!region.empty() && !region.front().empty())
        callback(&region.front().front());
  };
  auto ifOp = dyn_cast<scf::IfOp>(op);
  enterRegions(op);
  if (ifOp && ifOp.elseBlock())
    return;
  // An op at the end of a block leaves it, and may leave the parent's too.
  while (!op->getNextNode()) {
    for (Block *successor : op->getSuccessors())
      callback(&successor->front());
    if (op->getNumSuccessors() || isa<FunctionOpInterface>(op->getParentOp()))
      return;
    op = op->getParentOp();
    if (!isa<scf::IfOp, scf::IndexSwitchOp, affine::AffineIfOp>(op))
      enterRegions(op);
  }
  callback(op->getNextNode());
}

} // namespace mlir::gpusafe::workgroup
