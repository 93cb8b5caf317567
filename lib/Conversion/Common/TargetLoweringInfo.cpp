//===- TargetLoweringInfo.cpp - Selects the target hooks ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "TargetLoweringInfo.h"
#include "../GpuSafeToNVVM/NVVMLoweringInfo.h"
#include "../GpuSafeToROCDL/ROCDLLoweringInfo.h"
#include "GpuSafe/Conversion/UpstreamToLLVM/TargetAttr.h"
#include "GpuSafe/IR/GpuSafeOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

const TargetLoweringInfo &
TargetLoweringInfo::get(const TargetInfo &targetInfo) {
  static const TargetLoweringInfo portable;
  static const NVVMLoweringInfo nvvm;
  static const ROCDLLoweringInfo rocdl;
  switch (targetInfo.getKind()) {
  case TargetKind::NVPTX:
    return nvvm;
  case TargetKind::AMDGPU:
    return rocdl;
  case TargetKind::CPU:
  case TargetKind::SPIRV:
  case TargetKind::DXIL:
    return portable;
  }
  llvm_unreachable("unknown target kind");
}

const GPULoweringInfo &GPULoweringInfo::get(const Target &target) {
  assert(target.isGPU() && "only a GPU has hooks for device code");
  return static_cast<const GPULoweringInfo &>(TargetLoweringInfo::get(target));
}

std::unique_ptr<Pass> TargetLoweringInfo::createGpuSafeConversionPass(
    const GpuSafeConversionOptions &options) const {
  return createConvertToLLVM(
      {options.chip, options.features, options.indexBitwidth});
}

std::unique_ptr<ArithmeticSequences>
TargetLoweringInfo::createArithmeticSequences(const Target &target,
                                              LoweringPhase phase) const {
  return std::make_unique<ArithmeticSequences>(target, phase);
}

void TargetLoweringInfo::emitLoopSeparator(LLVMEmitter &emitter) const {
  ReconvergeOp::create(emitter.builder, emitter.loc);
}

static const TargetLoweringInfo &getLoweringInfoOfVendor(Vendor vendor) {
  return TargetLoweringInfo::get(TargetInfo::get(vendor));
}

void gpusafe::addPreOutliningPasses(OpPassManager &pm, Vendor vendor) {
  getLoweringInfoOfVendor(vendor).addPreOutliningPasses(pm);
}

std::unique_ptr<Pass>
gpusafe::createGpuSafeConversionPass(Vendor vendor,
                                     const GpuSafeConversionOptions &options) {
  return getLoweringInfoOfVendor(vendor).createGpuSafeConversionPass(options);
}

void gpusafe::addStockCodeGenWorkarounds(OpPassManager &pm, Vendor vendor) {
  getLoweringInfoOfVendor(vendor).addStockCodeGenWorkarounds(pm);
}

Attribute gpusafe::createTargetAttr(gpu::GPUModuleOp module,
                                    const Target &target) {
  return GPULoweringInfo::get(target).createTargetAttr(module, target);
}
