//===- CompilePartition.cpp - The LLVM pipeline of one partition ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The pipeline is a list of stages. A stage is a list of named passes that
// starts with empty analysis caches. All passes of a stage run, so that each
// can report its errors, and the next stage runs only if none did.

#include "CompilePartition.h"
#include "../LLVMIR/MLIRRoundTrip.h"
#include "../Optimizer/ReconvergenceMarkers.h"
#include "../Optimizer/SeparateNestedLoops.h"
#include "../Optimizer/VersionAccumulators.h"
#include "GenericPasses.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Support/Debug.h"
#include "LLVMDiagnostics.h"
#include "LLVMPassRunner.h"
#include "PartitionSymbols.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ResetUseListOrderPass
    : RewritePass<llvm::Module, "gpusafe-reset-use-list-order"> {
  static void rewrite(llvm::Module &module) { resetUseListOrder(module); }
};

struct PipelineStage {
  StringLiteral name;
  void (*addPasses)(PassList &, CodeGenContext &);
};
} // namespace

/// A pass of this stage may add calls of the device libraries.
static void addPrepareStage(PassList &passes, CodeGenContext &context) {
  context.backEnd.addPreparationPasses(passes, context);
}

static void addLinkStage(PassList &passes, CodeGenContext &context) {
  if (context.partitionId)
    passes.addModulePass(RecordHostVisibleNamesPass(context.hostVisibleNames));
  passes.addModulePass(LinkDeviceLibrariesPass(context));
  context.backEnd.addLibraryPasses(passes, context);
  if (!context.target.triple.isAArch64())
    passes.addModulePass(CheckScalableVectorsPass(context));
}

static void addOptimizeStage(PassList &passes, CodeGenContext &context) {
  int level = llvm::to_underlying(context.machine->getOptLevel());
  passes.addLLVMPasses("default<O" + std::to_string(level) + ">");
  if (!context.partitionId)
    return;
  passes.addModulePass(InternalizeCopiesPass());
  passes.addModulePass(llvm::GlobalDCEPass());
}

static void addRoundTripStage(PassList &passes, CodeGenContext &context) {
  if (context.target.isGPU() && context.options.optLevel > 0)
    passes.addModulePass(FoldGuardSlicesPass(context));
}

static void addLegalizeStage(PassList &passes, CodeGenContext &context) {
  context.backEnd.addLegalizationPasses(passes, context);
}

static void addFinalizeStage(PassList &passes, CodeGenContext &context) {
  if (context.partitionId)
    passes.addModulePass(
        RenameLocalSymbolsPass(context.hostVisibleNames, context.partitionId));
  passes.addModulePass(ResetUseListOrderPass());
  if (context.options.format >= CodeFormat::Assembly)
    context.backEnd.addEmissionPasses(passes, context);
}

static constexpr PipelineStage pipelineStages[] = {
    {"gpusafe-prepare", addPrepareStage},
    {"gpusafe-link", addLinkStage},
    {"gpusafe-optimize", addOptimizeStage},
    {"gpusafe-mlir-round-trip", addRoundTripStage},
    {"gpusafe-legalize", addLegalizeStage},
    {"gpusafe-finalize", addFinalizeStage}};

/// Creates `context.machine` for `llvmModule`. Returns a runner for it with our
/// extensions of LLVM's default pipelines, or null after an error.
static std::unique_ptr<LLVMPassRunner>
createPassRunner(const llvm::Module &llvmModule, CodeGenContext &context) {
  context.backEnd.selectISAVersion(llvmModule, context);
  context.machine = context.backEnd.createTargetMachine(llvmModule, context);
  if (!context.machine)
    return nullptr;
  auto runner = std::make_unique<LLVMPassRunner>(
      context.machine.get(), context.options.instrumentation);
  context.backEnd.registerPassFilters(runner->getCallbacks());
  registerReconvergenceMarkerPasses(runner->getPassBuilder());
  registerNestedLoopPasses(runner->getPassBuilder(), context.backEnd);
  if (context.options.optimizeKernels && context.target.getInfo().isGPU())
    registerAccumulatorPromotion(runner->getPassBuilder());
  return runner;
}

static LogicalResult checkNoErrors(const llvm::LLVMContext &llvmContext,
                                   const CodeGenContext &context) {
  return failure(context.hasFailed ||
                 llvmContext.getDiagHandlerPtr()->HasErrors);
}

static LogicalResult runStage(const PipelineStage &stage,
                              std::unique_ptr<llvm::Module> &llvmModule,
                              LLVMPassRunner &runner, CodeGenContext &context) {
  GPUSAFE_DEBUG("codegen") << "running stage " << stage.name;
  // This step replaces the module, which a pass cannot do.
  if (stage.addPasses == addRoundTripStage && context.mayHaveHandles) {
    if (failed(lowerResourceHandles(llvmModule, context)))
      return failure();
    runner.instrumentStep("gpusafe-lower-resource-handles", *llvmModule);
  }
  runner.run(*llvmModule,
             [&](PassList &passes) { stage.addPasses(passes, context); });
  return checkNoErrors(llvmModule->getContext(), context);
}

static std::string printLLVMModule(const llvm::Module &llvmModule) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvmModule.print(stream, /*AAW=*/nullptr);
  return text;
}

static PartitionOutput emitOutput(std::unique_ptr<llvm::Module> &llvmModule,
                                  const CodeGenContext &context) {
  if (context.options.format >= CodeFormat::Assembly)
    return context.backEnd.emitCode(llvmModule, context);
  if (context.options.format == CodeFormat::LLVMText)
    return {printLLVMModule(*llvmModule)};
  PartitionOutput output;
  llvm::raw_string_ostream stream(output.bytes);
  llvm::WriteBitcodeToFile(*llvmModule, stream);
  return output;
}

static FailureOr<PartitionOutput>
translateAndCompile(CodeGenContext &context, llvm::LLVMContext &llvmContext,
                    const RoundTripMetadata &metadata) {
  const BackEnd &backEnd = context.backEnd;
  const CodeGenOptions &options = context.options;
  context.mayHaveHandles = backEnd.mayHaveResourceHandles(context);
  std::unique_ptr<llvm::Module> llvmModule =
      translateToLLVMIR(context.source, context.target, llvmContext, metadata);
  if (!llvmModule)
    return failure();
  if (options.instrumentation.printAfterAll)
    printIRAfter("gpusafe-translate-to-llvm-ir", *llvmModule);
  if (!backEnd.hasTargetMachine()) {
    if (options.format == CodeFormat::LLVMText)
      return emitOutput(llvmModule, context);
    return emitError(context.source->getLoc(), "the target ")
           << context.target.chip
           << " has no back end; use --emit llvm or --emit mlir";
  }

  std::unique_ptr<LLVMPassRunner> runner =
      createPassRunner(*llvmModule, context);
  if (!runner)
    return failure();
  for (const PipelineStage &stage : pipelineStages)
    if (failed(runStage(stage, llvmModule, *runner, context)))
      return failure();
  PartitionOutput output = emitOutput(llvmModule, context);
  if (failed(checkNoErrors(llvmContext, context)))
    return failure();
  return output;
}

FailureOr<PartitionOutput>
gpusafe::compilePartition(Operation *module, const CodeGenOptions &options,
                          llvm::LLVMContext &context,
                          const RoundTripMetadata &metadata,
                          size_t partitionId) {
  FailureOr<PartitionOutput> output;
  auto compile = [&]() -> LogicalResult {
    CodeGenContext codeGenContext(module, options, partitionId);
    output = translateAndCompile(codeGenContext, context, metadata);
    return output;
  };
  if (failed(runWithLLVMDiagnostics(module, context, compile)))
    return failure();
  return output;
}

/// Adds to `passes` the pass of the pipeline that is called `name`. Returns
/// whether there is one.
static bool addPassByName(StringRef name, llvm::ModulePassManager &passes,
                          llvm::PassBuilder &builder, CodeGenContext &context) {
  PassList selection(passes, builder, name);
  for (const PipelineStage &stage : pipelineStages)
    stage.addPasses(selection, context);
  // The optimiser adds these through its extension points.
  selection.addModulePass(HoistMarkersToCallersPass());
  selection.addFunctionPasses(
      RemoveRedundantMarkersPass(), VersionAccumulatorsPass(),
      SeparateNestedLoopsPass(context.backEnd, /*hasAllMarkers=*/true));
  return selection.hasSelectedPass();
}

static LogicalResult runNamedPasses(StringRef pipeline,
                                    std::unique_ptr<llvm::Module> &llvmModule,
                                    CodeGenContext &context) {
  std::unique_ptr<LLVMPassRunner> runner =
      createPassRunner(*llvmModule, context);
  if (!runner)
    return failure();
  for (const PipelineStage &stage : pipelineStages)
    if (stage.name == pipeline)
      return runStage(stage, llvmModule, *runner, context);

  // This makes the passes for a partition available too.
  context.partitionId = 1;
  llvm::PassBuilder &builder = runner->getPassBuilder();
  builder.registerPipelineParsingCallback(
      [&](StringRef name, llvm::ModulePassManager &passes,
          ArrayRef<llvm::PassBuilder::PipelineElement>) {
        return addPassByName(name, passes, builder, context);
      });
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline))
    return emitError(context.source->getLoc(), "invalid LLVM pipeline for ")
           << context.target.chip << " at -O" << context.options.optLevel
           << ": " << llvm::toString(std::move(error));
  runner->run(*llvmModule, passes);
  return checkNoErrors(llvmModule->getContext(), context);
}

/// Parses and verifies `input`. Returns null after an error at `loc`.
static std::unique_ptr<llvm::Module>
parseLLVMModule(llvm::MemoryBufferRef input, llvm::LLVMContext &llvmContext,
                Location loc) {
  llvm::SMDiagnostic parseError;
  std::unique_ptr<llvm::Module> llvmModule =
      llvm::parseIR(input, parseError, llvmContext);
  std::string message = parseError.getMessage().str();
  llvm::raw_string_ostream stream(message);
  if (llvmModule && !llvm::verifyModule(*llvmModule, &stream))
    return llvmModule;
  if (!llvmModule)
    stream << " on line " << parseError.getLineNo();
  emitError(loc, "invalid LLVM IR: ") << StringRef(message).rtrim();
  return nullptr;
}

FailureOr<std::string>
gpusafe::runLLVMPassPipeline(llvm::MemoryBufferRef input, StringRef pipeline,
                             const CodeGenOptions &options,
                             MLIRContext &context) {
  Location loc = FileLineColLoc::get(&context, input.getBufferIdentifier(),
                                     /*line=*/0, /*column=*/0);
  const Target &target = options.target;
  if (!BackEnd::get(target).hasTargetMachine())
    return emitError(loc, "the target ") << target.chip << " has no back end";
  // There is no MLIR source, so this empty module locates the diagnostics.
  OwningOpRef<ModuleOp> source = ModuleOp::create(loc);
  llvm::LLVMContext llvmContext;
  std::string text;
  auto compile = [&]() -> LogicalResult {
    std::unique_ptr<llvm::Module> llvmModule =
        parseLLVMModule(input, llvmContext, loc);
    if (!llvmModule)
      return failure();
    if (llvmModule->getTargetTriple().empty())
      llvmModule->setTargetTriple(target.triple);
    if (llvmModule->getTargetTriple().getArch() != target.triple.getArch())
      return emitError(loc, "the triple '")
             << llvmModule->getTargetTriple().str()
             << "' does not match the target " << target.chip;
    if (llvmModule->getDataLayoutStr().empty())
      llvmModule->setDataLayout(target.triple.computeDataLayout());
    CodeGenContext codeGenContext(*source, options, /*partitionId=*/0);
    codeGenContext.mayHaveHandles = target.isGPU() || target.isShader();
    if (failed(runNamedPasses(pipeline, llvmModule, codeGenContext)))
      return failure();
    text = printLLVMModule(*llvmModule);
    return success();
  };
  if (failed(runWithLLVMDiagnostics(*source, llvmContext, compile)))
    return failure();
  return text;
}
