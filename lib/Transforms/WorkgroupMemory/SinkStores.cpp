//===- SinkStores.cpp - Separates guarded stores from loads ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SinkStores.h"
#include "../Utils/PureOps.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Transforms/Utils/StructuredBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::workgroup {

static void sinkStoresOfIf(scf::IfOp ifOp, StructuredBuilder &structured) {
  auto isWorkgroupStore = [](Operation &op) {
    auto store = dyn_cast<memref::StoreOp>(op);
    return store && isInWorkgroupMemory(store.getMemRefType());
  };
  bool hasStore = false, hasLoad = false, hasOtherEffect = false;
  ifOp->walk([&](Operation *op) {
    auto load = dyn_cast<memref::LoadOp>(op);
    if (isWorkgroupStore(*op) && op->getParentOp() == ifOp)
      hasStore = true;
    else if (load && isKernelArgument(getUnderlyingMemRef(load.getMemRef())) &&
             !isInWorkgroupMemory(load.getMemRefType()))
      hasLoad = true;
    else if (!isa<scf::IfOp, scf::ForOp>(op) && !isMemoryEffectFree(op))
      hasOtherEffect = true;
  });
  if (!hasStore || !hasLoad || hasOtherEffect || ifOp.getNumResults())
    return;

  // An index stays a function of the thread ID if it is computed outside.
  std::array<Block, 2> loadBlocks, storeBlocks;
  for (auto [region, loadBlock, storeBlock] :
       llvm::zip(ifOp->getRegions(), loadBlocks, storeBlocks)) {
    if (region.empty())
      continue;
    for (Operation &op :
         llvm::make_early_inc_range(region.front().without_terminator())) {
      bool isInvariant =
          isMemoryEffectFree(&op) && !isUnsafeToSpeculate(&op) &&
          llvm::none_of(op.getOperands(),
                        [&](Value operand) {
                          return operand.getParentBlock() == &loadBlock;
                        }) &&
          isa<arith::ArithDialect>(op.getDialect());
      Block &block = isWorkgroupStore(op) ? storeBlock : loadBlock;
      if (isInvariant)
        op.moveBefore(ifOp);
      else
        op.moveBefore(&block, block.end());
    }
  }
  OpBuilder builder(ifOp);
  Location loc = ifOp.getLoc();
  scf::IfOp stores = structured.createIf(builder, loc, ifOp.getCondition(),
                                         storeBlocks[0], storeBlocks[1]);
  builder.setInsertionPoint(stores);
  structured.createIf(builder, loc, ifOp.getCondition(), loadBlocks[0],
                      loadBlocks[1]);
  ifOp.erase();
}

void sinkWorkgroupStores(FunctionOpInterface kernel) {
  SmallVector<scf::IfOp> ifOps;
  kernel->walk([&](scf::IfOp ifOp) { ifOps.push_back(ifOp); });
  StructuredBuilder structured(kernel);
  for (scf::IfOp ifOp : ifOps)
    sinkStoresOfIf(ifOp, structured);
  structured.finalize();
}

} // namespace mlir::gpusafe::workgroup
