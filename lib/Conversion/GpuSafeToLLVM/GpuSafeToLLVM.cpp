//===- GpuSafeToLLVM.cpp - Lowers the gpusafe dialect ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The body of the three `convert-gpusafe-to-*` passes. It replaces each gpusafe
// op with ops of the LLVM dialect, and leaves all other ops as they are:
//
//   gpusafe.reconverge
//   %r = gpusafe.shrsi %x, %n : i32, i32
//
// becomes
//
//   llvm.call @llvm.sideeffect() {convergent}
//   %clamped = llvm.intr.umin(%n, %c31)
//   %r = llvm.ashr %x, %clamped : i32
//
// Resource indices are handled first, because they depend on the uniformity
// assumptions that the lowering of the thread ops erases.

#include "../Common/TargetLoweringInfo.h"
#include "GpuSafe/Conversion/ResourceHandles/ResourceHandles.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafeLowering.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CONVERTTOLLVM
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

LogicalResult
gpusafe::convertGpuSafeOps(Operation *root, Vendor vendor,
                           const GpuSafeConversionOptions &options) {
  auto getIndexWidth = [&](Operation *op) -> unsigned {
    if (options.indexBitwidth)
      return options.indexBitwidth;
    return DataLayout::closest(op).getTypeSizeInBits(
        IndexType::get(op->getContext()));
  };
  const TargetInfo &targetInfo = TargetInfo::get(vendor, options.chip);
  const TargetLoweringInfo &loweringInfo = TargetLoweringInfo::get(targetInfo);
  LoweringPhase phase = options.deferTuning ? LoweringPhase::Deferred
                                            : LoweringPhase::BeforeOptimizer;
  bool usesStockCodeGen = targetInfo.isGPU() && !options.deferTuning;
  bool hasHostCode = targetInfo.isGPU() && containsHostCode(root);
  SmallVector<Operation *> containers = {root};
  if (hasHostCode)
    containers = findDeviceContainers(root);

  SmallVector<Target> targets;
  for (Operation *container : containers) {
    FailureOr<Target> target =
        resolveTarget(container, vendor, options.chip, options.features);
    if (failed(target))
      return failure();
    GPUSAFE_DEBUG("lowering")
        << container->getName() << " is lowered for " << target->chip;
    targets.push_back(*target);
    if (target->isGPU())
      scalarizeUniformIndices(container, *target, getIndexWidth(container));
    else
      insertShaderMarkers(container);
  }

  if (usesStockCodeGen)
    separateNestedLoops(root, loweringInfo);
  if (failed(lowerThreadOps(root, /*mayLoseTriple=*/usesStockCodeGen)))
    return failure();

  for (auto [container, target] : llvm::zip_equal(containers, targets)) {
    unsigned indexWidth = getIndexWidth(container);
    if (failed(lowerArithmetic(container, target, phase, indexWidth)))
      return failure();
    if (!usesStockCodeGen)
      continue;
    if (failed(scalarizeHandles(container, target)))
      return failure();
    loweringInfo.protectShiftGuards(container, indexWidth);
  }
  if (!hasHostCode)
    return success();
  // The ops that remain are the host's, whose CPU is unknown.
  return lowerArithmetic(root, Target(), phase, getIndexWidth(root));
}

namespace {
struct ConvertToLLVMPass : gpusafe::impl::ConvertToLLVMBase<ConvertToLLVMPass> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(convertGpuSafeOps(getOperation(), Vendor::CPU,
                                 {chip, features, indexBitwidth})))
      signalPassFailure();
  }
};
} // namespace
