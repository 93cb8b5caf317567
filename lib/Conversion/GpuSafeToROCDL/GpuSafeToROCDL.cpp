//===- GpuSafeToROCDL.cpp - The passes for AMD ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `convert-gpusafe-to-rocdl` is the conversion in GpuSafeToLLVM.cpp, with the
// hooks of `ROCDLLoweringInfo`.

#include "../GpuSafeToLLVM/GpuSafeLowering.h"
#include "ROCDLLoweringInfo.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CONVERTTOROCDL
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ConvertToROCDLPass
    : gpusafe::impl::ConvertToROCDLBase<ConvertToROCDLPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(convertGpuSafeOps(getOperation(), Vendor::AMD,
                                 {chip, features, indexBitwidth, deferTuning})))
      signalPassFailure();
  }
};
} // namespace

std::unique_ptr<Pass> ROCDLLoweringInfo::createGpuSafeConversionPass(
    const GpuSafeConversionOptions &options) const {
  return createConvertToROCDL({options.chip, options.features,
                               options.indexBitwidth, options.deferTuning});
}

void ROCDLLoweringInfo::addStockCodeGenWorkarounds(OpPassManager &pm) const {
  pm.addPass(createProtectNarrowing());
}

void ROCDLLoweringInfo::getDependentDialects(DialectRegistry &registry) const {
  registry.insert<amdgpu::AMDGPUDialect, ROCDL::ROCDLDialect>();
}
