//===- ConvertUpstream.cpp - The lowering of upstream's dialects ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The order of the passes that lower every dialect but ours. Passes.td
// describes each of them.

#include "GpuSafe/Conversion/Pipelines.h"
#include "GpuSafe/Models/TargetInfo.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CONVERTUPSTREAM
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

void gpusafe::buildConvertUpstreamPipeline(
    OpPassManager &pm, const ConvertUpstreamOptions &options) {
  Vendor vendor = options.vendor;
  const std::string &chip = options.chip, &features = options.features;
  pm.addPass(createSimplifyUnlowerable({vendor, chip, features}));
  pm.addPass(createCheckLowerable({vendor, chip, features}));
  pm.addPass(createLegalizeUpstream({vendor, chip, features}));
  bool isGPU = TargetInfo::get(vendor).isGPU();
  if (isGPU)
    pm.addPass(createExpandCollectives({vendor, chip, features}));
  pm.addPass(createExpandUpstream({vendor, chip, features}));
  // This comes late because structured code is smaller, and so faster to walk.
  pm.addPass(createLowerToBranches({vendor, chip, features}));
  pm.addPass(createConvertUpstreamToLLVM(
      {vendor, chip, features, options.indexBitwidth,
       options.kernelBarePointers, options.hostBarePointers}));
  if (isGPU && options.protect)
    pm.addPass(createProtectNewJoins());
}

namespace {
struct ConvertUpstreamPass
    : gpusafe::impl::ConvertUpstreamBase<ConvertUpstreamPass> {
  using Base::Base;

  OpPassManager buildPipeline() const {
    OpPassManager pm(ModuleOp::getOperationName());
    buildConvertUpstreamPipeline(pm, {vendor, chip, features, indexBitwidth,
                                      kernelBarePointers, hostBarePointers,
                                      protect});
    return pm;
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    buildPipeline().getDependentDialects(registry);
  }
  void runOnOperation() override {
    OpPassManager pm = buildPipeline();
    if (failed(runPipeline(pm, getOperation())))
      signalPassFailure();
  }
};
} // namespace
