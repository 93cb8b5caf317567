//===- Pipelines.cpp - The lowering pipelines -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The order of the MLIR passes, for `gpusafe compile` and for the pipelines
// `gpusafe-lower-to-*`. For a GPU:
//
//   1. Protect collectives, and outline each gpu.launch.
//   2. Fold guards, vectorize loops, and optimize whole kernels.
//   3. Convert gpusafe ops, and then upstream's, to the LLVM dialect.
//   4. Thread jumps, where the target benefits.

#include "GpuSafe/Driver/Pipelines.h"
#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Conversion/Pipelines.h"
#include "GpuSafe/Driver/Options.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Transforms/Passes.h"
#include "Serialize.h"

#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

#include <deque>

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::cl::desc;
using llvm::cl::init;

void gpusafe::buildOutliningPipeline(OpPassManager &pm,
                                     const LoweringOptions &options) {
  if (options.protect)
    pm.addPass(createProtect());
  addPreOutliningPasses(pm, options.vendor);
  pm.addPass(createForwardClusterSizes());
  // A constant outside the launch would become a kernel argument.
  pm.addPass(createGpuLaunchSinkIndexComputationsPass());
  // Outlining does not descend into a nested module that has no name.
  pm.addNestedPass<ModuleOp>(createGpuKernelOutliningPass());
  pm.addPass(createGpuKernelOutliningPass());
}

static void buildShaderPipeline(OpPassManager &pm,
                                const LoweringOptions &options) {
  auto addAnnotationPasses = [&] {
    // For Vulkan, code generation infers the annotations after inlining, where
    // fewer indices need one.
    if (!options.ownCodegen || options.chip != "vulkan")
      pm.addPass(createMarkNonUniform());
    pm.addPass(createConvertToLLVM({options.chip, "", options.indexBitwidth}));
  };
  if (options.protect)
    pm.addPass(createProtect());
  addAnnotationPasses();
  if (options.keepUpstream)
    return;
  buildConvertUpstreamPipeline(
      pm, {Vendor::CPU, options.chip, "", options.indexBitwidth, false, false});
  // The handles that structured ops yielded are now block arguments.
  addAnnotationPasses();
}

static void addJumpThreadingPass(OpPassManager &pm,
                                 const LoweringOptions &options,
                                 const TargetInfo &targetInfo) {
  JumpThreading threading = options.threadJumps.value_or(
      targetInfo.benefitsFromJumpThreading() ? JumpThreading::Uniform
                                             : JumpThreading::None);
  if (threading == JumpThreading::None || options.optLevel == 0)
    return;
  ThreadJumpsOptions passOptions;
  passOptions.onlyUniform = threading == JumpThreading::Uniform;
  pm.addPass(createThreadJumps(passOptions));
}

void gpusafe::buildLoweringPipeline(OpPassManager &pm,
                                    const LoweringOptions &options) {
  Vendor vendor = options.vendor;
  const std::string &chip = options.chip;
  const std::string &features = options.features;
  const TargetInfo &targetInfo = TargetInfo::get(vendor, chip);
  if (targetInfo.isShader())
    return buildShaderPipeline(pm, options);
  if (options.keepUpstream) {
    if (targetInfo.isGPU() && options.protect)
      pm.addPass(createProtect());
  } else if (!targetInfo.isGPU()) {
    pm.addPass(createLowerLinalg());
  } else if (!options.isOutlined) {
    buildOutliningPipeline(pm, options);
  }
  if (!options.isOptimized) {
    buildOptimizationPipeline(pm, options);
    buildDispatchPipeline(pm, options);
  }
  pm.addPass(createGpuSafeConversionPass(
      vendor, {chip, features, options.indexBitwidth, options.ownCodegen}));
  if (options.keepUpstream)
    return;
  buildConvertUpstreamPipeline(pm,
                               {vendor, chip, features, options.indexBitwidth,
                                options.kernelBarePointers,
                                options.hostBarePointers, options.protect});
  // Our own code generation does these after LLVM's optimiser.
  if (!options.ownCodegen) {
    addStockCodeGenWorkarounds(pm, vendor);
    if (targetInfo.isGPU() && options.optLevel > 0)
      pm.addPass(createScalarizeHandles({vendor, chip, features}));
  }
  addJumpThreadingPass(pm, options, targetInfo);
}

namespace {
/// The options of every pipeline: the rows of the option table for
/// `OptionScope::Pipeline`, and those that only a pipeline has.
class PipelineFlags : public PassPipelineOptions<PipelineFlags> {
public:
  PipelineFlags();

  /// Returns the options that were given, for `vendor`.
  llvm::Expected<LoweringOptions> getLowering(Vendor vendor) const;

  /// Adds the passes of the pipeline to `pm`.
  void buildPipeline(OpPassManager &pm, const LoweringOptions &options) const {
    buildLoweringPipeline(pm, options);
  }

private:
  Option<std::string> chip{*this, "chip", desc("The chip or the CPU")};
  std::deque<Option<bool>> tableFlags;
  std::deque<Option<std::string>> tableOptions;
};

struct GPUPipelineFlags : PipelineFlags {
  void buildPipeline(OpPassManager &pm, LoweringOptions options,
                     StringRef defaultFormat = {}) const;

  Option<std::string> format{
      *this, "format",
      desc("Turn each gpu.module into a gpu.binary: llvm, isa, bin or fatbin")};
};

/// Also accepts the option names of upstream's `gpu-lower-to-nvvm-pipeline`.
struct NVVMPipelineFlags : GPUPipelineFlags {
  void buildPipeline(OpPassManager &pm, LoweringOptions options) const {
    if (options.chip.empty())
      options.chip = cubinChip;
    if (options.features.empty())
      options.features = cubinFeatures;
    GPUPipelineFlags::buildPipeline(pm, std::move(options), cubinFormat);
  }

  Option<std::string> cubinChip{*this, "cubin-chip", desc("Same as chip")};
  Option<std::string> cubinFeatures{*this, "cubin-features",
                                    desc("Same as features")};
  Option<std::string> cubinFormat{*this, "cubin-format",
                                  desc("Same as format")};
};
} // namespace

PipelineFlags::PipelineFlags() {
  for (const OptionInfo *option : getOptions(OptionScope::Pipeline)) {
    if (option->parser.kind == OptionKind::Flag)
      tableFlags.emplace_back(*this, option->name, desc(option->help));
    else
      tableOptions.emplace_back(*this, option->name, desc(option->help));
  }
}

llvm::Expected<LoweringOptions>
PipelineFlags::getLowering(Vendor vendor) const {
  OptionValues values;
  for (const Option<bool> &flag : tableFlags)
    if (flag.getNumOccurrences())
      values[flag.ArgStr.str()] = llvm::toStringRef(flag.getValue());
  for (const Option<std::string> &option : tableOptions)
    if (option.getNumOccurrences())
      values[option.ArgStr.str()] = option.getValue();
  llvm::Expected<DriverOptions> parsed =
      parseOptions(OptionScope::Pipeline, values);
  if (!parsed)
    return parsed.takeError();
  LoweringOptions options = getLoweringOptions(parsed->compile);
  options.vendor = vendor;
  options.chip = chip;
  return options;
}

void GPUPipelineFlags::buildPipeline(OpPassManager &pm, LoweringOptions options,
                                     StringRef defaultFormat) const {
  StringRef binaryFormat = format.empty() ? defaultFormat : StringRef(format);
  options.ownCodegen = !binaryFormat.empty();
  if (options.ownCodegen) {
    buildOutliningPipeline(pm, options);
    options.isOutlined = true;
    pm.addPass(createSerializePass(binaryFormat, options));
  }
  buildLoweringPipeline(pm, options);
}

/// Unlike `PassPipelineRegistration`, this can report an invalid option value.
template <typename Flags>
static void registerLoweringPipeline(StringRef argument, StringRef description,
                                     Vendor vendor) {
  auto build = [vendor](OpPassManager &pm, StringRef text,
                        function_ref<LogicalResult(const Twine &)> emitError) {
    Flags flags;
    if (failed(flags.parseFromString(text)))
      return failure();
    llvm::Expected<LoweringOptions> options = flags.getLowering(vendor);
    if (!options)
      return emitError(llvm::toString(options.takeError()));
    flags.buildPipeline(pm, *options);
    return success();
  };
  auto visitFlags =
      [](function_ref<void(const mlir::detail::PassOptions &)> callback) {
        callback(Flags());
      };
  registerPassPipeline(argument, description, build, visitFlags);
}

void gpusafe::registerPipelines() {
  registerLoweringPipeline<PipelineFlags>(
      "gpusafe-lower-to-llvm", "Fold, then lower to the LLVM dialect for a CPU",
      Vendor::CPU);
  registerLoweringPipeline<GPUPipelineFlags>(
      "gpusafe-lower-to-rocdl", "Fold, then lower to the ROCDL dialect",
      Vendor::AMD);
  registerLoweringPipeline<NVVMPipelineFlags>(
      "gpusafe-lower-to-nvvm", "Fold, then lower to the NVVM dialect",
      Vendor::NVIDIA);
}
