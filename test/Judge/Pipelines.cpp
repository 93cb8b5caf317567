//===- Pipelines.cpp - The pipelines under test ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Pipelines.h"
#include "Conversion/GPUCollectives/GPUCollectives.h"
#include "Generator/KernelGenerator.h"
#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Driver/Compile.h"
#include "GpuSafe/Parser/Parser.h"
#include "GpuSafe/Transforms/Passes.h"
#include "StockLLVM.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

namespace {
/// Calls `onStage` after each pass that changes `code`.
struct AfterEachPass : PassInstrumentation {
  AfterEachPass(ModuleOp code, StageCallback onStage)
      : code(code), onStage(onStage), lastFingerprint(code) {}
  void runAfterPass(Pass *pass, Operation *op) override {
    if (op != code)
      return;
    OperationFingerPrint fingerprint(code);
    if (fingerprint == lastFingerprint)
      return;
    lastFingerprint = fingerprint;
    onStage(pass->getArgument(), code);
  }
  ModuleOp code;
  StageCallback onStage;
  OperationFingerPrint lastFingerprint;
};
} // namespace

static LogicalResult runPipeline(ModuleOp code, const Twine &pipeline) {
  PassManager passes(code.getContext());
  passes.enableVerifier(false);
  return success(succeeded(parsePassPipeline(pipeline.str(), passes)) &&
                 succeeded(passes.run(code)));
}

/// Runs the pipeline of `--gpusafe-lower-to-nvvm` or `-rocdl` on `code`.
static LogicalResult runLowering(ModuleOp code,
                                 const PipelineContext &pipelineContext,
                                 unsigned optLevel,
                                 StageCallback onStage = nullptr) {
  LoweringOptions options;
  options.vendor = pipelineContext.target.getVendor();
  options.chip = pipelineContext.target.chip;
  options.protect = pipelineContext.options.protect;
  options.optLevel = optLevel;
  options.optimizeKernels = pipelineContext.options.optimizeKernels;
  PassManager passes(code.getContext());
  passes.enableVerifier(static_cast<bool>(onStage));
  if (onStage)
    passes.addInstrumentation(std::make_unique<AfterEachPass>(code, onStage));
  buildLoweringPipeline(passes, options);
  return passes.run(code);
}

static OwningOpRef<ModuleOp>
cloneSource(const PipelineContext &pipelineContext) {
  return ModuleOp(pipelineContext.source).clone();
}

static LogicalResult reportStage(const PipelineContext &pipelineContext,
                                 StringRef stage, OwningOpRef<ModuleOp> code) {
  if (code)
    pipelineContext.onStage(stage, *code);
  return success(static_cast<bool>(code));
}

static LogicalResult runEachPass(const PipelineContext &pipelineContext) {
  return runLowering(*cloneSource(pipelineContext), pipelineContext, 3,
                     pipelineContext.onStage);
}

static LogicalResult runJumpThreading(const PipelineContext &pipelineContext) {
  OwningOpRef<ModuleOp> code = cloneSource(pipelineContext);
  if (failed(runPipeline(*code, "convert-scf-to-cf,gpusafe-thread-jumps")))
    return failure();
  return reportStage(pipelineContext, "gpusafe-thread-jumps", std::move(code));
}

/// Runs `initialPasses` and upstream's conversions on a copy of the source.
/// GpuSafe lowers the reductions and shuffles that upstream lacks or
/// miscompiles, so that any mismatch is due to control flow. If `usePatterns`
/// is set, upstream's conversions also lower the GpuSafe ops.
static OwningOpRef<ModuleOp>
lowerWithStock(const PipelineContext &pipelineContext,
               const std::string &initialPasses, bool usePatterns = false) {
  OwningOpRef<ModuleOp> code = cloneSource(pipelineContext);
  const Target &target = pipelineContext.target;
  legalizeShuffles(*code, target);
  expandSubgroupReductions(*code, target);
  std::string conversions =
      target.triple.isAMDGCN()
          ? "gpu.module(convert-gpu-to-rocdl{runtime=HIP chipset=" +
                target.chip + "})"
          : "gpu.module(convert-gpu-to-nvvm)";
  if (!usePatterns)
    conversions.insert(0, target.triple.isAMDGCN()
                              ? "convert-gpusafe-to-rocdl,"
                              : "convert-gpusafe-to-nvvm,");
  if (failed(runPipeline(*code, initialPasses + "convert-scf-to-cf," +
                                    conversions +
                                    ",reconcile-unrealized-casts")))
    return nullptr;
  return code;
}

template <bool IsGpuSafe>
static LogicalResult runStockPasses(const PipelineContext &pipelineContext) {
  std::string initialPasses =
      IsGpuSafe && pipelineContext.options.protect ? "gpusafe-protect," : "";
  initialPasses += "inline,canonicalize{region-simplify=aggressive},cse,"
                   "loop-invariant-code-motion,control-flow-sink,";
  return reportStage(pipelineContext, "stock passes",
                     lowerWithStock(pipelineContext, initialPasses));
}

template <bool IsGpuSafe, bool HasTriple>
static LogicalResult runLoweringAndOpt(const PipelineContext &pipelineContext) {
  OwningOpRef<ModuleOp> code = IsGpuSafe ? cloneSource(pipelineContext)
                                         : lowerWithStock(pipelineContext, "");
  if (!code || (IsGpuSafe && failed(runLowering(*code, pipelineContext, 3))))
    return failure();
  return reportStage(pipelineContext, "opt -O3",
                     optimize(*code, pipelineContext.target, HasTriple));
}

static LogicalResult runPatternsAndOpt(const PipelineContext &pipelineContext) {
  OwningOpRef<ModuleOp> code =
      lowerWithStock(pipelineContext,
                     pipelineContext.options.protect ? "gpusafe-protect," : "",
                     /*usePatterns=*/true);
  if (!code)
    return failure();
  return reportStage(
      pipelineContext, "opt -O3",
      optimize(*code, pipelineContext.target, /*hasTriple=*/false));
}

static std::shared_ptr<llvm::SourceMgr> createSources(StringRef text,
                                                      StringRef name) {
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, name),
                              SMLoc());
  return sources;
}

static std::string printSource(const PipelineContext &pipelineContext) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  pipelineContext.source->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

static CompileOptions
getCompileOptions(const PipelineContext &pipelineContext) {
  CompileOptions options;
  options.target = pipelineContext.target;
  options.protect = pipelineContext.options.protect;
  options.optimizeKernels = pipelineContext.options.optimizeKernels;
  options.check = false;
  options.threads = 1;
  return options;
}

static LogicalResult compileText(const PipelineContext &pipelineContext,
                                 StringRef text,
                                 std::optional<JumpThreading> threading) {
  CompileOptions options = getCompileOptions(pipelineContext);
  options.emit = EmitKind::LLVM;
  options.threadJumps = threading;
  MLIRContext &context = *pipelineContext.source->getContext();
  FailureOr<std::string> compiled =
      compile(createSources(text, "kernels"), context, options);
  if (failed(compiled))
    return failure();
  return reportStage(pipelineContext, "gpusafe compile",
                     importText(*compiled, context));
}

template <bool ThreadsAll>
static LogicalResult compileMLIR(const PipelineContext &pipelineContext) {
  return compileText(pipelineContext, printSource(pipelineContext),
                     ThreadsAll ? std::optional(JumpThreading::All)
                                : std::nullopt);
}

/// Returns the PTX of `source`. GpuSafe only lowers it and links libdevice.
static FailureOr<std::string> compileWithoutWorkarounds(StringRef source,
                                                        CompileOptions options,
                                                        MLIRContext &context) {
  options.emit = EmitKind::MLIR;
  FailureOr<std::string> code =
      compile(createSources(source, "kernels"), context, options);
  if (failed(code))
    return failure();
  code = translateText(*code, context);
  if (failed(code))
    return failure();
  options.emit = EmitKind::LLVM;
  options.llvmPasses = "gpusafe-link";
  code = compile(createSources(*code, "kernels"), context, options);
  if (failed(code))
    return failure();
  return runOptAndLLC(*code, options.target, options.optLevel, context);
}

/// Compiles to PTX for a chip and at a level that the seed determines.
static LogicalResult compileToPTX(const PipelineContext &pipelineContext) {
  // The lengths are coprime, so that every pair occurs.
  static constexpr StringLiteral chips[] = {"sm_90", "sm_75",  "sm_120",
                                            "sm_80", "sm_100", "sm_86"};
  static constexpr unsigned optLevels[] = {3, 3, 0, 2, 3, 1, 3};
  uint64_t batchIndex = 2 * (pipelineContext.seed / numSeedsPerRange) +
                        pipelineContext.seed % numTargets / 2;
  CompileOptions options = getCompileOptions(pipelineContext);
  options.target =
      llvm::cantFail(Target::parse(chips[batchIndex % std::size(chips)]));
  options.optLevel = optLevels[batchIndex % std::size(optLevels)];
  bool hasWorkarounds = pipelineContext.options.hasWorkarounds;

  MLIRContext &context = *pipelineContext.source->getContext();
  std::string source = printSource(pipelineContext);
  FailureOr<std::string> code =
      hasWorkarounds
          ? compile(createSources(source, "kernels"), context, options)
          : compileWithoutWorkarounds(source, options, context);
  ParsedInput input;
  input.keepsMetadata = false;
  if (failed(code) ||
      failed(input.parse(createSources(*code, "kernels.ptx"), context)))
    return failure();
  std::string stage = (hasWorkarounds ? "gpusafe compile" : "opt and llc") +
                      (" for " + options.target.chip) + " at -O" +
                      std::to_string(options.optLevel);
  return reportStage(pipelineContext, stage, std::move(input.module));
}

/// Compiles unprotected, unoptimized LLVM IR.
static LogicalResult compileLLVM(const PipelineContext &pipelineContext) {
  OwningOpRef<ModuleOp> code = cloneSource(pipelineContext);
  PipelineContext unprotected = pipelineContext;
  unprotected.options.protect = false;
  if (failed(runLowering(*code, unprotected, 0)))
    return failure();
  return compileText(pipelineContext, exportText(*code, pipelineContext.target),
                     std::nullopt);
}

ArrayRef<Pipeline> judge::getPipelines() {
  static const Pipeline pipelines[] = {
      {"each-pass", true, runEachPass},
      {"thread-jumps", true, runJumpThreading},
      {"passes", true, runStockPasses<true>},
      {"opt", true, runLoweringAndOpt<true, true>},
      {"opt-no-triple", true, runLoweringAndOpt<true, false>},
      {"patterns", true, runPatternsAndOpt},
      {"compile", true, compileMLIR<false>},
      {"compile-threaded", true, compileMLIR<true>},
      {"compile-llvm", true, compileLLVM},
      {"ptx", true, compileToPTX, /*emitsPTX=*/true},
      {"stock-passes", false, runStockPasses<false>},
      {"stock-opt", false, runLoweringAndOpt<false, true>},
      {"stock-opt-no-triple", false, runLoweringAndOpt<false, false>}};
  return pipelines;
}
