//===- Branches.cpp - Branches of several dialects ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

Value gpusafe::getBranchCondition(Operation *op) {
  return isa<LLVM::CondBrOp, cf::CondBranchOp, scf::IfOp,
             spirv::BranchConditionalOp>(op)
             ? op->getOperand(0)
             : nullptr;
}

Value gpusafe::getSwitchFlag(Operation *op) {
  return isa<LLVM::SwitchOp, cf::SwitchOp, scf::IndexSwitchOp>(op)
             ? op->getOperand(0)
             : nullptr;
}

bool gpusafe::executesRegionOnce(Operation *op) {
  return isa<ConvergentOp, memref::AllocaScopeOp, scf::ExecuteRegionOp,
             spirv::LoopOp, spirv::SelectionOp>(op);
}

bool gpusafe::returnsFromRegion(Operation *op) {
  return isa<spirv::ReturnOp, spirv::ReturnValueOp>(op) && op->getParentOp() &&
         executesRegionOnce(op->getParentOp());
}

bool gpusafe::isUnreachable(Operation *op) {
  return isa<LLVM::UnreachableOp, spirv::UnreachableOp, ub::UnreachableOp>(op);
}

Value gpusafe::getIncomingValue(BlockArgument argument, BlockOperand &edge) {
  auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
  return branch ? branch.getSuccessorOperands(
                      edge.getOperandNumber())[argument.getArgNumber()]
                : Value();
}

SwitchCaseMap::SwitchCaseMap(Operation *op) {
  // The default destination precedes the cases in `cf.switch`, `llvm.switch`
  // and `scf.index_switch`.
  if (auto structured = dyn_cast<scf::IndexSwitchOp>(op)) {
    for (int64_t flag : structured.getCases())
      cases.emplace_back(flag, cases.size() + 1);
  } else if (auto flags =
                 op->getAttrOfType<DenseIntElementsAttr>("case_values")) {
    for (const APInt &flag : flags.getValues<APInt>())
      cases.emplace_back(flag.getLimitedValue(), cases.size() + 1);
  }
  llvm::sort(cases);
}

unsigned SwitchCaseMap::lookup(uint64_t flag) const {
  const auto *found = llvm::lower_bound(cases, std::pair(flag, 0u));
  return found != cases.end() && found->first == flag ? found->second : 0;
}
