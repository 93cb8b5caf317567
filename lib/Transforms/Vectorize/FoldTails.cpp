//===- FoldTails.cpp - The gpusafe-fold-tails pass ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Vectorizes innermost loops, and masks their last iterations instead of
// emitting a scalar remainder loop. For each loop:
//
//   1. GroupLegality, for device code only, finds the threads that may exchange
//      its iterations.
//   2. VectorizationPlan checks that its iterations can run as vector lanes.
//   3. CPUCostModel, for a CPU only, selects a configuration or rejects it.
//   4. CPUVectorizer or GPUVectorizer emits the loops, through LoopWidener.

#include "CPUVectorizer.h"
#include "GPUVectorizer.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "GpuSafe/Transforms/Passes.h"
#include "GpuSafe/Transforms/Utils/VectorReductionIdentities.h"
#include "LoopLegality.h"
#include "Remarks.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_FOLDTAILS
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::vectorization;

namespace {
struct FoldTailsPass : gpusafe::impl::FoldTailsBase<FoldTailsPass> {
  using Base::Base;
  void runOnOperation() override;

private:
  LogicalResult parseConfigOptions();
  LogicalResult parseTargetOptions();
  void vectorizeHostLoop(Operation *loop);
  LogicalResult vectorizeDeviceLoops(ArrayRef<Operation *> loops);

  /// Null if the options name neither a target nor a vendor.
  const TargetInfo *targetInfo = nullptr;
  std::optional<TailFoldingStyle> forcedStyle;
  CPUVectorInfo cpu;
};
} // namespace

LogicalResult FoldTailsPass::parseConfigOptions() {
  constexpr unsigned maxInterleaveCount = 16;
  auto reject = [&](StringRef option, const auto &value,
                    const Twine &expected) -> LogicalResult {
    return emitError(getOperation()->getLoc())
           << "option '" << option << "' is '" << value.getValue()
           << "'; expected " << expected;
  };
  forcedStyle = parseStyleName(shape);
  if (!forcedStyle && !shape.empty())
    return reject("shape", shape, "masked, loop, steps or overlap");
  if (!llvm::is_contained({"", "keep", "drop"}, latchSelect.getValue()))
    return reject("latch-select", latchSelect, "keep or drop");
  if (lanes == 1 || lanes > maxVectorizationFactor)
    return reject("lanes", lanes, "2 to " + Twine(maxVectorizationFactor));
  if (unroll > maxInterleaveCount)
    return reject("unroll", unroll, "at most " + Twine(maxInterleaveCount));
  if (indexBitwidth > 64)
    return reject("index-bitwidth", indexBitwidth, "at most 64");
  return success();
}

LogicalResult FoldTailsPass::parseTargetOptions() {
  Location loc = getOperation()->getLoc();
  if (!vendor.empty()) {
    auto parsedVendor = llvm::StringSwitch<std::optional<Vendor>>(vendor)
                            .Case("cpu", Vendor::CPU)
                            .Case("nvidia", Vendor::NVIDIA)
                            .Case("amd", Vendor::AMD)
                            .Default(std::nullopt);
    if (!parsedVendor)
      return emitError(loc) << "option 'vendor' is '" << vendor.getValue()
                            << "'; expected cpu, nvidia or amd";
    targetInfo = &TargetInfo::get(*parsedVendor);
  }
  if (target.empty())
    return success();
  llvm::Expected<Target> parsedTarget = Target::parse(target);
  if (!parsedTarget)
    return emitError(loc, llvm::toString(parsedTarget.takeError()));
  parsedTarget->addFeatures(features);
  targetInfo = &parsedTarget->getInfo();
  cpu = CPUVectorInfo::get(*parsedTarget);
  return success();
}

void FoldTailsPass::vectorizeHostLoop(Operation *loop) {
  std::string failureReason;
  VectorizationPlan plan(loop, resolveIndexWidth(loop, indexBitwidth),
                         failureReason);
  if (failed(plan.build(/*acrossThreads=*/false)) ||
      (targetInfo && !forcedStyle && failed(checkProfitability(plan, cpu))))
    return reportFailure(loop, failureReason);

  VectorizationConfig config = selectVectorizationConfig(plan, cpu);
  if (forcedStyle)
    config.style = *forcedStyle;
  if (lanes)
    config.vectorizationFactor = lanes;
  if (unroll)
    config.interleaveCount = unroll;
  if (!latchSelect.empty())
    config.keepsLatchSelect = latchSelect == "keep";
  vectorizeForCPU(plan, config);
  reportSuccess(loop, llvm::formatv("{0}, run-time alias checks: {1}", config,
                                    plan.runtimeAliasChecks.size()));
  loop->erase();
}

/// Fails only for an invalid target.
LogicalResult FoldTailsPass::vectorizeDeviceLoops(ArrayRef<Operation *> loops) {
  // All groups are computed first, since a rewrite invalidates the analysis.
  SmallVector<std::pair<Operation *, ThreadGroup>, 0> candidates;
  std::optional<UniformityAnalysis> analysis;
  for (Operation *loop : loops) {
    if (loop->getNumResults() == 0) {
      reportFailure(loop, "no result feeds a reduction across threads");
      continue;
    }
    unsigned subgroupSize = 0;
    if (targetInfo) {
      FailureOr<Target> loopTarget =
          resolveTarget(loop, targetInfo->getVendor(), target, features);
      if (failed(loopTarget))
        return failure();
      subgroupSize = loopTarget->subgroupSize;
    }
    if (!analysis)
      analysis.emplace(getOperation());
    ThreadGroup group;
    if (succeeded(checkGroupLegality(loop, *analysis, subgroupSize, group)))
      candidates.emplace_back(loop, std::move(group));
    else
      reportFailure(loop, group.failureReason);
  }
  analysis.reset();

  bool hasDp4a = targetInfo && targetInfo->hasByteDotProduct();
  for (auto &[loop, group] : candidates) {
    VectorizationPlan plan(loop, resolveIndexWidth(loop, indexBitwidth),
                           group.failureReason);
    if (failed(plan.build(/*acrossThreads=*/true)) ||
        failed(checkGroupPlan(plan, group))) {
      reportFailure(loop, group.failureReason);
      continue;
    }
    vectorizeForGPU(plan, group, {.hasDp4a = hasDp4a});
    reportSuccess(loop, "128-bit loads, shared by the " + group.getScopeName());
    loop->erase();
  }
  return success();
}

static bool isInKernelOrGPUModule(Operation *op) {
  for (; op; op = op->getParentOp())
    if (isa<gpu::GPUModuleOp>(op) || isKernel(op))
      return true;
  return false;
}

void FoldTailsPass::runOnOperation() {
  if (failed(parseConfigOptions()) || failed(parseTargetOptions()))
    return signalPassFailure();
  correctVectorReductions(getOperation());
  bool vectorizesDeviceCode = !targetInfo || targetInfo->isGPU();
  bool vectorizesHostCode = !targetInfo || !targetInfo->isGPU();
  SmallVector<Operation *> deviceLoops;
  for (Operation *loop : collectInnermostLoops(getOperation())) {
    if (hasLoopAnnotation(loop))
      continue;
    if (isInKernelOrGPUModule(loop)) {
      if (vectorizesDeviceCode)
        deviceLoops.push_back(loop);
    } else if (vectorizesHostCode) {
      vectorizeHostLoop(loop);
    } else {
      reportFailure(loop, "it is not in a kernel, and the target is a GPU");
    }
  }
  if (failed(vectorizeDeviceLoops(deviceLoops)))
    signalPassFailure();
}
