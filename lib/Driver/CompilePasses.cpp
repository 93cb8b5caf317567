//===- CompilePasses.cpp - The driver's own MLIR passes -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The steps of `gpusafe compile` that surround the outlining and lowering
// pipelines. They are passes, so that they can be printed, verified and run
// alone:
//
//   gpusafe-opt --gpusafe-merge-device-code=target=sm_90
//
// Within a compilation they share a `CompileState`, because the input's
// attributes extend the target that later passes lower for.

#include "CompilePasses.h"
#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Conversion/UpstreamToLLVM/TargetAttr.h"
#include "GpuSafe/Driver/Options.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Repair/Repair.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Support/FlatModule.h"
#include "GpuSafe/Target/CodeGen/DeviceModule.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numRetargetedFunctions, "driver",
                  "Number of functions retargeted to another chip");

CompileState::CompileState(const CompileOptions &options)
    : options(options), lowering(getLoweringOptions(options)) {
  codeGen.target = options.target;
  codeGen.target.addFeatures(options.features);
  codeGen.format = options.emit == EmitKind::LLVM       ? CodeFormat::LLVMText
                   : options.emit == EmitKind::Assembly ? CodeFormat::Assembly
                                                        : CodeFormat::Binary;
  codeGen.optLevel = options.optLevel;
  codeGen.optimizeKernels = options.optimizeKernels;
  codeGen.threads = options.threads;
  codeGen.ptxVersion = options.ptxVersion;
  codeGen.instrumentation = options.instrumentation;
  lowering.vendor = options.target.getVendor();
  lowering.chip = options.target.chip;
  lowering.keepUpstream = options.emit == EmitKind::Upstream;
  lowering.isOutlined = true;
  lowering.variants = VariantScope::None;
  lowering.ownCodegen = options.emit > EmitKind::MLIR;
}

void CompileState::updateLoweringTarget() {
  // An explicit PTX version overrides the one that the input requests.
  if (options.ptxVersion)
    codeGen.target.ptxVersion = options.ptxVersion;
  lowering.chip = codeGen.target.chip;
  lowering.features = codeGen.target.getFeatureString();
}

//===----------------------------------------------------------------------===//
// The steps
//===----------------------------------------------------------------------===//

static LogicalResult runVerifyTriple(ModuleOp module, CompileState &state) {
  return checkTriple(module, state.options.target);
}

/// Declares the block sizes of the options on the kernels that they name.
static LogicalResult runDeclareBlockSizes(ModuleOp module,
                                          CompileState &state) {
  const std::map<std::string, Dimensions> &sizes = state.options.blockSizes;
  std::map<std::string, Dimensions> unusedSizes = sizes;
  unusedSizes.erase("");
  for (Operation *kernel : collectKernelFunctions(module)) {
    std::string name = SymbolTable::getSymbolName(kernel).str();
    bool isNamed = sizes.contains(name);
    unusedSizes.erase(name);
    auto entry = sizes.find(isNamed ? name : "");
    LaunchConfig declared =
        getDeclaredLaunchConfig(kernel, /*exactSizesOnly=*/true);
    if (entry == sizes.end() || (declared.block && !isNamed))
      continue;
    const Dimensions &block = entry->second;
    if (declared.block.value_or(block) != block ||
        llvm::product_of(block) > declared.getThreadCount())
      return emitError(kernel->getLoc())
             << "--block-size gives '" << name << "' the size "
             << ArrayRef(block)
             << ", which contradicts the size or the limit that it declares";
    auto attribute = DenseI32ArrayAttr::get(
        module.getContext(), SmallVector<int32_t>(llvm::iterator_range(block)));
    if (auto function = dyn_cast<gpu::GPUFuncOp>(kernel))
      function.setKnownBlockSizeAttr(attribute);
    else if (state.options.target.triple.isNVPTX())
      kernel->setDiscardableAttr("nvvm.reqntid", attribute);
    else
      kernel->setAttr("reqd_work_group_size", attribute);
  }
  if (unusedSizes.empty())
    return success();
  return emitError(module.getLoc()) << "--block-size names the unknown kernel '"
                                    << unusedSizes.begin()->first << "'";
}

static CheckOptions getCheckOptions(const CompileState &state) {
  CheckOptions options;
  options.setTarget(state.codeGen.target);
  // The lowering annotates nonuniform resource indices itself.
  options.checksIndices = false;
  return options;
}

static LogicalResult runRepair(ModuleOp module, CompileState &state) {
  return repair(module, getCheckOptions(state));
}

static LogicalResult runCheck(ModuleOp module, CompileState &state) {
  CheckResult result = check(module, getCheckOptions(state));
  state.hasKernelErrors =
      failed(emitFindings(result.findings, module.getContext()));
  return failure(state.hasKernelErrors);
}

static LogicalResult runLimitBlockSizes(ModuleOp module, CompileState &) {
  limitBlockSizesToLaunches(module);
  return success();
}

/// Replaces the chip that a function declares with the target's. The PTX
/// version and the wave size that it was written for are added to the target.
/// For sm_90:
///
///   llvm.func @f() attributes {target_cpu = "sm_80",
///       target_features = #llvm.target_features<["+ptx80", "+sm_80"]>}
///   =>
///   llvm.func @f() attributes {target_cpu = "sm_90",
///       target_features = #llvm.target_features<["+ptx80"]>}
static LogicalResult runRetargetFunctions(ModuleOp module,
                                          CompileState &state) {
  Target &target = state.codeGen.target;
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    SmallVector<StringRef> keptFeatures;
    if (LLVM::TargetFeaturesAttr features = function.getTargetFeaturesAttr())
      for (StringAttr feature : features.getFeatures())
        if (feature.strref().starts_with("+ptx") ||
            feature.strref().starts_with("+wavefrontsize"))
          keptFeatures.push_back(feature);
    for (StringRef feature : keptFeatures) {
      if (feature == "+wavefrontsize32" && target.subgroupSize == 64)
        return function.emitError("function '")
               << function.getName() << "' requires wave size 32, but the "
               << "wave size for " << target.chip << " is 64";
      target.addFeatures(feature);
    }
    if (function.getTargetCpu().value_or(target.chip) == target.chip)
      continue;
    GPUSAFE_DEBUG("driver")
        << "retargeting @" << function.getName() << " from "
        << *function.getTargetCpu() << " to " << target.chip;
    ++numRetargetedFunctions;
    function.setTargetCpu(target.chip);
    // A CPU's features only add to the chip's; a GPU's describe the old chip.
    if (target.isGPU())
      function.setTargetFeaturesAttr(
          LLVM::TargetFeaturesAttr::get(module.getContext(), keptFeatures));
  }
  return success();
}

static LogicalResult runMergeDeviceCode(ModuleOp module, CompileState &state) {
  DenseSet<Operation *> outlinedModules;
  if (state.modulesBeforeOutlining)
    for (Operation *container : findDeviceContainers(module))
      if (!state.modulesBeforeOutlining->contains(container))
        outlinedModules.insert(container);
  auto lowerSeparately = [&](ModuleOp flatModule) {
    auto addRetargetPass = [&](OpPassManager &pm) {
      pm.addPass(createCompileStepPass(CompileStep::RetargetFunctions, state));
    };
    const InstrumentationOptions &instrumentation =
        state.options.instrumentation;
    if (failed(runPassPipeline(flatModule, instrumentation, addRetargetPass)))
      return failure();
    state.updateLoweringTarget();
    return runPassPipeline(flatModule, instrumentation, [&](OpPassManager &pm) {
      buildLoweringPipeline(pm, state.lowering);
    });
  };
  return mergeDeviceCode(module, state.codeGen, lowerSeparately,
                         outlinedModules);
}

static LogicalResult runStripRoundTripMetadata(ModuleOp module,
                                               CompileState &state) {
  if (!state.metadata)
    return success();
  return state.metadata->prepareMLIROutput(module);
}

/// Writes the chip and the features to each function definition, because the
/// triple does not determine the wave size. For gfx1100 with wave size 64:
///
///   llvm.func @f()
///   =>
///   llvm.func @f() attributes {target_cpu = "gfx1100",
///       target_features = #llvm.target_features<["+wavefrontsize64"]>}
static LogicalResult runSetWaveSize(ModuleOp module, CompileState &state) {
  const Target &target = state.codeGen.target;
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (function.isExternal())
      continue;
    function.setTargetCpu(target.chip);
    Target functionTarget = target;
    if (LLVM::TargetFeaturesAttr features = function.getTargetFeaturesAttr())
      functionTarget.addFeatures(features.getFeaturesString());
    if (!target.features.empty())
      function.setTargetFeaturesAttr(LLVM::TargetFeaturesAttr::get(
          module.getContext(), functionTarget.features));
  }
  return success();
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

namespace {
struct CompileStepInfo {
  StringLiteral name;
  StringLiteral argument;
  StringLiteral description;
  LogicalResult (*run)(ModuleOp, CompileState &);
};
} // namespace

/// Indexed by `CompileStep`.
static constexpr CompileStepInfo compileSteps[] = {
    {"VerifyTriple", "gpusafe-verify-triple",
     "Reject a module whose triple has another architecture than the target",
     runVerifyTriple},
    {"DeclareBlockSizes", "gpusafe-declare-block-sizes",
     "Declare the block sizes of `gpusafe compile --block-size`",
     runDeclareBlockSizes},
    {"RepairForTarget", "gpusafe-repair-for-target",
     "Repair as `gpusafe compile --repair` does, which protects later",
     runRepair},
    {"CheckForTarget", "gpusafe-check-for-target",
     "Check as `gpusafe compile` does, which ignores resource indices",
     runCheck},
    {"LimitBlockSizes", "gpusafe-limit-block-sizes",
     "Limit a kernel to 256 threads if all its launches are within that",
     runLimitBlockSizes},
    {"MergeDeviceCode", "gpusafe-merge-device-code",
     "Replace the module's contents with the merged code of its gpu.modules",
     runMergeDeviceCode},
    {"RetargetFunctions", "gpusafe-retarget-functions",
     "Replace the chip that each function declares with the target's",
     runRetargetFunctions},
    {"StripRoundTripMetadata", "gpusafe-strip-round-trip-metadata",
     "Remove the instruction numbers that importing LLVM IR has attached",
     runStripRoundTripMetadata},
    {"SetWaveSize", "gpusafe-set-wave-size",
     "Write the chip and the wave size to each function definition",
     runSetWaveSize},
};
static_assert(std::size(compileSteps) == size_t(CompileStep::SetWaveSize) + 1);

namespace {
/// Runs one step, on the state of a compilation or else on a state of its own
/// for the option `target`.
class CompileStepPass
    : public PassWrapper<CompileStepPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CompileStepPass)

  CompileStepPass(CompileStep step, CompileState *sharedState)
      : step(step), sharedState(sharedState) {}
  CompileStepPass(const CompileStepPass &other)
      : PassWrapper(other), step(other.step), sharedState(other.sharedState) {}

  StringRef getName() const override { return getInfo().name; }
  StringRef getArgument() const override { return getInfo().argument; }
  StringRef getDescription() const override { return getInfo().description; }
  void getDependentDialects(DialectRegistry &registry) const override;
  void runOnOperation() override;

private:
  const CompileStepInfo &getInfo() const { return compileSteps[size_t(step)]; }
  llvm::Expected<CompileState> createStandaloneState() const;

  CompileStep step;
  CompileState *sharedState;
  Option<std::string> target{*this, "target",
                             llvm::cl::desc("The chip or the CPU")};
};
} // namespace

llvm::Expected<CompileState> CompileStepPass::createStandaloneState() const {
  CompileOptions options;
  options.emit = EmitKind::MLIR;
  if (llvm::Error error = Target::parse(target).moveInto(options.target))
    return error;
  return CompileState(options);
}

void CompileStepPass::getDependentDialects(DialectRegistry &registry) const {
  OpPassManager pm;
  if (step == CompileStep::Repair) {
    pm.addPass(createRepairCollectives());
  } else if (step == CompileStep::Check) {
    pm.addPass(createCheckCollectives());
  } else if (step == CompileStep::MergeDeviceCode) {
    if (sharedState)
      buildLoweringPipeline(pm, sharedState->lowering);
    else if (auto state = llvm::expectedToOptional(createStandaloneState()))
      buildLoweringPipeline(pm, state->lowering);
  }
  pm.getDependentDialects(registry);
}

void CompileStepPass::runOnOperation() {
  ModuleOp module = getOperation();
  std::optional<CompileState> standaloneState;
  if (!sharedState) {
    if (llvm::Error error = createStandaloneState().moveInto(standaloneState)) {
      emitError(module.getLoc(), llvm::toString(std::move(error)));
      return signalPassFailure();
    }
  }
  CompileState &state = sharedState ? *sharedState : *standaloneState;
  if (failed(getInfo().run(module, state)))
    return signalPassFailure();
  // Outside the driver, the next pass or the printer expects valid IR.
  if (!sharedState)
    wrapFlatModule(module);
  if (step == CompileStep::VerifyTriple || step == CompileStep::Check)
    markAllAnalysesPreserved();
}

std::unique_ptr<Pass> gpusafe::createCompileStepPass(CompileStep step,
                                                     CompileState &state) {
  return std::make_unique<CompileStepPass>(step, &state);
}

void gpusafe::registerCompileStepPasses() {
  for (size_t index : llvm::seq(std::size(compileSteps)))
    registerPass([index] {
      return std::make_unique<CompileStepPass>(CompileStep(index), nullptr);
    });
}
