//===- SubgroupBarrier.cpp - A barrier for one subgroup -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SubgroupBarrier.h"
#include "GpuSafe/Models/TargetInfo.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe {

void createSubgroupBarrier(ImplicitLocOpBuilder &builder,
                           const Target &target) {
  if (target.getInfo().hasMemberMasks()) {
    Value allLanes = arith::ConstantIntOp::create(builder, -1, 32);
    LLVM::CallIntrinsicOp::create(
        builder, builder.getStringAttr("llvm.nvvm.bar.warp.sync"), allLanes);
    return;
  }
  LLVM::FenceOp::create(builder, LLVM::AtomicOrdering::release, "wavefront");
  LLVM::CallIntrinsicOp::create(
      builder, builder.getStringAttr("llvm.amdgcn.wave.barrier"), ValueRange());
  LLVM::FenceOp::create(builder, LLVM::AtomicOrdering::acquire, "wavefront");
}

} // namespace mlir::gpusafe
