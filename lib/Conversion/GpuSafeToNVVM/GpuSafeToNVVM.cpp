//===- GpuSafeToNVVM.cpp - The passes for NVIDIA --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `convert-gpusafe-to-nvvm` is the conversion in GpuSafeToLLVM.cpp, with the
// hooks of `NVVMLoweringInfo`.

#include "../GpuSafeToLLVM/GpuSafeLowering.h"
#include "NVVMLoweringInfo.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CONVERTTONVVM
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ConvertToNVVMPass : gpusafe::impl::ConvertToNVVMBase<ConvertToNVVMPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(convertGpuSafeOps(getOperation(), Vendor::NVIDIA,
                                 {chip, features, indexBitwidth, deferTuning})))
      signalPassFailure();
  }
};
} // namespace

std::unique_ptr<Pass> NVVMLoweringInfo::createGpuSafeConversionPass(
    const GpuSafeConversionOptions &options) const {
  return createConvertToNVVM({options.chip, options.features,
                              options.indexBitwidth, options.deferTuning});
}

void NVVMLoweringInfo::addPreOutliningPasses(OpPassManager &pm) const {
  pm.addPass(createLowerNVGPU());
}

void NVVMLoweringInfo::getDependentDialects(DialectRegistry &registry) const {
  registry.insert<NVVM::NVVMDialect>();
}
