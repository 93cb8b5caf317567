//===- Variants.cpp - Creation of launch variants -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Variants.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::gpusafe;

gpu::GPUFuncOp gpusafe::cloneAsVariant(gpu::GPUFuncOp source,
                                       StringRef kernelName,
                                       Block::iterator position,
                                       SymbolTableCollection &symbolTables,
                                       IRMapping &mapping) {
  SymbolTable &symbols = symbolTables.getSymbolTable(source->getParentOp());
  std::string name;
  for (unsigned number = 0; name.empty() || symbols.lookup(name); ++number)
    name = (kernelName + "_variant" + Twine(number)).str();
  auto copy = cast<gpu::GPUFuncOp>(source->clone(mapping));
  copy.setName(name);
  symbols.insert(copy, position);
  return copy;
}

void gpusafe::declareLaunchSizes(gpu::GPUFuncOp kernel, Dimensions block) {
  for (StringRef name :
       {"gpu.known_block_size", "gpu.known_grid_size", "nvvm.maxntid",
        "nvvm.reqntid", "nvvm.minctasm", "rocdl.reqd_work_group_size",
        "rocdl.flat_work_group_size", "rocdl.max_flat_work_group_size"})
    kernel->removeDiscardableAttr(name);
  kernel.removeKnownGridSizeAttr();
  kernel.setKnownBlockSize(
      SmallVector<int32_t, 3>(llvm::iterator_range(block)));
}

bool gpusafe::isGroupIndependentOp(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), isInWorkgroupMemory))
    return false;
  if (isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
          gpu::ReturnOp, memref::LoadOp, memref::StoreOp, memref::AllocaOp,
          vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
          vector::MaskedStoreOp, vector::GatherOp, vector::ScatterOp,
          vector::TransferReadOp, vector::TransferWriteOp, scf::IfOp,
          scf::ForOp, scf::WhileOp, scf::IndexSwitchOp, LLVM::GEPOp,
          LLVM::FreezeOp, LLVM::AssumeOp>(op))
    return true;
  // A thread can wait for another only through the result of an atomic.
  if (isa<memref::AtomicRMWOp>(op))
    return op->use_empty();
  if (isa<ConvergentOp, ReconvergeOp>(op) || LaneModel::hasLaneAttributes(op))
    return false;
  return llvm::is_contained({"arith", "complex", "gpusafe", "index", "math",
                             "memref", "scf", "ub", "vector"},
                            op->getName().getDialectNamespace()) &&
         !LaneModel::maySynchronize(op->getName()) && isMemoryEffectFree(op);
}

void gpusafe::guardRemainingOps(Operation *firstOp, Value condition) {
  Block *block = firstOp->getBlock();
  OpBuilder builder(firstOp);
  auto guard = scf::IfOp::create(builder, condition.getLoc(), condition);
  Block *body = guard.thenBlock();
  body->getOperations().splice(body->begin(), block->getOperations(),
                               firstOp->getIterator(),
                               block->getTerminator()->getIterator());
}

KernelLaunchMap
gpusafe::collectKernelLaunches(Operation *root,
                               SymbolTableCollection &symbolTables) {
  KernelLaunchMap launches;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
    if (launch && !launch.hasClusterSize())
      if (auto kernel = symbolTables.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
              launch, launch.getKernel()))
        launches[kernel].push_back(launch);
    return isa<gpu::GPUModuleOp>(op) ? WalkResult::skip()
                                     : WalkResult::advance();
  });
  return launches;
}
