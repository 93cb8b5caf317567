//===- Compile.cpp - Compiles a source file to code -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `compile` has four stages, each a pass pipeline that `--print-after-all`
// shows:
//
//   1. Repair and check the parsed module.
//   2. Outline launches, and merge all device code into one flat module.
//      For a manifest, the kernels are optimised before that merge.
//   3. Lower that module to the LLVM dialect.
//   4. Print it, or translate it to LLVM IR and generate code.
//
// A stage is built only after the previous one has run, because its passes
// depend on the target features and the shader stage that the input declares.

#include "GpuSafe/Driver/Compile.h"
#include "CompilePasses.h"
#include "GpuSafe/Conversion/UpstreamToLLVM/TargetAttr.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Parser/Parser.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Support/Files.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "ManifestBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/IR/Remarks.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace mlir::gpusafe;

static LogicalResult enableRemarks(MLIRContext &context) {
  remark::RemarkCategories categories;
  categories.passed = "gpusafe.*";
  categories.missed = "gpusafe.*";
  return remark::enableOptimizationRemarks(
      context, /*streamer=*/nullptr,
      std::make_unique<remark::RemarkEmittingPolicyAll>(), categories,
      /*printAsEmitRemarks=*/true);
}

/// Rejects the wrong triple, then repairs and checks `module` if requested.
static LogicalResult runChecks(ModuleOp module, CompileState &state) {
  const CompileOptions &options = state.options;
  const Target &target = options.target;
  auto buildPipeline = [&](OpPassManager &pm) {
    pm.addPass(createCompileStepPass(CompileStep::VerifyTriple, state));
    if (!options.blockSizes.empty() && target.isGPU())
      pm.addPass(createCompileStepPass(CompileStep::DeclareBlockSizes, state));
    if (options.repair && target.isGPU())
      pm.addPass(createCompileStepPass(CompileStep::Repair, state));
    if (options.check && (target.isGPU() || target.isShader()))
      pm.addPass(createCompileStepPass(CompileStep::Check, state));
  };
  return runPassPipeline(module, options.instrumentation, buildPipeline);
}

static bool usesConvergenceTokens(ModuleOp module) {
  auto findToken = [](Operation *op) {
    return llvm::any_of(op->getResultTypes(),
                        llvm::IsaPred<LLVM::LLVMTokenType>)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return module.walk(findToken).wasInterrupted();
}

/// Adapts `state` to the shader in `module`.
static LogicalResult configureForShader(ModuleOp module, CompileState &state) {
  state.codeGen.target.adoptShaderStage(getDeclaredTriple(module));
  if (!usesConvergenceTokens(module))
    return success();
  if (!state.lowering.ownCodegen)
    return emitError(
        module.getLoc(),
        "MLIR cannot hold this shader's convergence tokens; use --emit llvm");
  // Clang's tokens already control convergence, and LLVM forbids a function to
  // mix them with uncontrolled convergent calls, such as our markers.
  GPUSAFE_DEBUG("driver")
      << "not protecting: the shader has convergence tokens";
  state.lowering.protect = false;
  return success();
}

/// Outlines each gpu.launch.
static LogicalResult outlineKernels(ModuleOp module, CompileState &state) {
  SmallVector<Operation *> containers = findDeviceContainers(module);
  llvm::erase_if(containers, llvm::IsaPred<gpu::LaunchOp>);
  state.modulesBeforeOutlining.emplace(llvm::from_range, containers);
  auto buildPipeline = [&](OpPassManager &pm) {
    buildOutliningPipeline(pm, state.lowering);
    if (state.options.target.getInfo().hasBlockSizeRange())
      pm.addPass(createCompileStepPass(CompileStep::LimitBlockSizes, state));
  };
  return runPassPipeline(module, state.options.instrumentation, buildPipeline);
}

/// Optimizes `module` with launch variants, while it still has its host code,
/// and describes its kernels in `manifest`.
static LogicalResult optimizeWithVariants(ModuleOp module, CompileState &state,
                                          llvm::SourceMgr &sources,
                                          Manifest &manifest) {
  // One wave size applies to all the merged code.
  if (containsWave64Function(module))
    state.codeGen.target.addFeatures("+wavefrontsize64");
  state.updateLoweringTarget();
  LoweringOptions lowering = state.lowering;
  lowering.variants = VariantScope::All;
  state.lowering.isOptimized = true;
  auto runStage = [&](auto *buildStage) {
    return runPassPipeline(
        module, state.options.instrumentation,
        [&](OpPassManager &pm) { buildStage(pm, lowering); });
  };
  if (failed(runStage(buildOptimizationPipeline)))
    return failure();
  manifest = {lowering.chip, lowering.kernelBarePointers,
              describeKernels(module, sources, lowering.indexBitwidth)};
  return runStage(buildDispatchPipeline);
}

/// Leaves only device code in `module`, and fills `launchInterface` if that is
/// not null.
static LogicalResult extractDeviceCode(ModuleOp module, CompileState &state,
                                       llvm::SourceMgr &sources,
                                       LaunchInterface *launchInterface) {
  if (state.options.target.isGPU() && failed(outlineKernels(module, state)))
    return failure();
  if (launchInterface) {
    if (failed(optimizeWithVariants(module, state, sources,
                                    launchInterface->manifest)))
      return failure();
    if (hasKernelLaunch(module))
      launchInterface->hostModule = module.clone();
  }
  auto buildPipeline = [&](OpPassManager &pm) {
    pm.addPass(createCompileStepPass(CompileStep::MergeDeviceCode, state));
    pm.addPass(createCompileStepPass(CompileStep::RetargetFunctions, state));
  };
  if (failed(runPassPipeline(module, state.options.instrumentation,
                             buildPipeline)))
    return failure();
  if (launchInterface)
    resolveEntryNames(module, launchInterface->manifest.kernels);
  return success();
}

/// Rejects GPU code for a target that is not a GPU. The lowering of upstream
/// ops does that itself, but `EmitKind::Upstream` does not run it.
static LogicalResult rejectGPUCode(ModuleOp module, const Target &target) {
  if (target.isGPU() || findDeviceContainers(module).empty())
    return success();
  return emitError(module.getLoc(),
                   "the module holds GPU code, but the target ")
         << (target.isShader() ? "takes only LLVM-level shaders" : "is a CPU")
         << "; use an sm_* or gfx* target";
}

/// Lowers `module`, and returns its text.
static FailureOr<std::string> lowerToMLIRText(ModuleOp module,
                                              CompileState &state) {
  const InstrumentationOptions &instrumentation = state.options.instrumentation;
  auto buildLowering = [&](OpPassManager &pm) {
    buildLoweringPipeline(pm, state.lowering);
  };
  auto buildFinalization = [&](OpPassManager &pm) {
    pm.addPass(
        createCompileStepPass(CompileStep::StripRoundTripMetadata, state));
    if (!state.lowering.keepUpstream &&
        state.codeGen.target.getInfo().hasSelectableSubgroupSize())
      pm.addPass(createCompileStepPass(CompileStep::SetWaveSize, state));
  };
  if (failed(runPassPipeline(module, instrumentation, buildLowering)) ||
      failed(verify(module)) ||
      failed(runPassPipeline(module, instrumentation, buildFinalization)))
    return failure();
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream,
               OpPrintingFlags(state.options.printing).assumeVerified());
  stream << '\n';
  return text;
}

/// Lowers the flat `module`, and returns the output in the requested format.
static FailureOr<std::string> lowerAndEmit(ParsedInput &input,
                                           CompileState &state) {
  state.updateLoweringTarget();
  GPUSAFE_DEBUG("driver") << "lowering for " << state.lowering.chip
                          << " with features '" << state.lowering.features
                          << "' at level " << state.options.optLevel;
  if (!state.lowering.ownCodegen)
    return lowerToMLIRText(*input.module, state);
  auto buildLowering = [&](OpPassManager &pm) {
    buildLoweringPipeline(pm, state.lowering);
    if (state.options.emitsLineTables)
      pm.addPass(LLVM::createDIScopeForLLVMFuncOpPass());
  };
  return generateCode(*input.module, state.codeGen, buildLowering,
                      input.llvmContext, input.metadata);
}

/// Fails if a manifest cannot be written with `options`.
static llvm::Error checkManifestOptions(const CompileOptions &options) {
  if (!options.target.isGPU())
    return llvm::createStringError(
        "a manifest needs an sm_* or gfx* target, not " + options.target.chip);
  return checkOutputPath(options.manifestPath);
}

FailureOr<std::string>
gpusafe::compile(const std::shared_ptr<llvm::SourceMgr> &sources,
                 MLIRContext &context, const CompileOptions &options,
                 bool *kernelHasErrors, LaunchInterface *launchInterface) {
  assert(options.optLevel <= 3 && "expected an optimisation level of 0 to 3");
  auto emitUsageError = [&](llvm::Error error) -> LogicalResult {
    return emitError(UnknownLoc::get(&context),
                     llvm::toString(std::move(error)));
  };
  bool writesManifest = !options.manifestPath.empty();
  LaunchInterface ownLaunchInterface;
  if (writesManifest) {
    if (llvm::Error error = checkManifestOptions(options))
      return emitUsageError(std::move(error));
    if (!launchInterface)
      launchInterface = &ownLaunchInterface;
  }
  if (options.remarks && failed(enableRemarks(context)))
    return failure();
  // The dumps of concurrent passes or partitions would interleave.
  bool suspendsThreading = options.instrumentation.printAfterAll &&
                           context.isMultithreadingEnabled();
  if (suspendsThreading)
    context.disableMultithreading();
  llvm::scope_exit resumeThreading([&] {
    if (suspendsThreading)
      context.enableMultithreading();
  });

  CompileState state(options);
  if (!options.llvmPasses.empty())
    return runLLVMPassPipeline(
        *sources->getMemoryBuffer(sources->getMainFileID()), options.llvmPasses,
        state.codeGen, context);
  ParsedInput input;
  input.acceptsPTX = false;
  if (failed(input.parse(sources, context)))
    return failure();
  ModuleOp module = *input.module;
  state.metadata = &input.metadata;
  if (failed(runChecks(module, state))) {
    if (kernelHasErrors && state.hasKernelErrors)
      *kernelHasErrors = true;
    return failure();
  }
  if (options.target.isShader() && failed(configureForShader(module, state)))
    return failure();
  if (state.lowering.keepUpstream) {
    if (failed(rejectGPUCode(module, options.target)))
      return failure();
  } else if (failed(
                 extractDeviceCode(module, state, *sources, launchInterface))) {
    return failure();
  }

  FailureOr<std::string> code = lowerAndEmit(input, state);
  if (succeeded(code) && writesManifest)
    if (llvm::Error error = writeOutput(options.manifestPath,
                                        launchInterface->manifest.printJSON()))
      return emitUsageError(std::move(error));
  return code;
}
