//===- Unprotect.cpp - The gpusafe-unprotect pass -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The kernel passes match and create plain collectives. This pass removes the
// wrappers that --gpusafe-protect can derive again afterwards.

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Transforms/KernelPasses.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "GpuSafe/Transforms/Utils/AnalysisClone.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_UNPROTECT
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct UnprotectPass : gpusafe::impl::UnprotectBase<UnprotectPass> {
  void runOnOperation() override {
    SmallVector<ConvergentOp> wrappers;
    for (Operation *kernel : collectKernelFunctions(getOperation()))
      kernel->walk([&](ConvergentOp wrapper) { wrappers.push_back(wrapper); });
    if (wrappers.empty())
      return markAllAnalysesPreserved();
    DeviceCallGraph callGraph(getOperation());
    llvm::erase_if(wrappers, [&](ConvergentOp wrapper) {
      return !isRedundantWrapper(callGraph, wrapper) ||
             callGraph.getCalleeInfo(wrapper.getOnlyOp());
    });
    for (ConvergentOp wrapper : wrappers)
      inlineSingleBlockRegion(wrapper, wrapper.getRegion());
  }
};
} // namespace
