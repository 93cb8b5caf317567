//===- Main.cpp - gpusafe-judge -------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A differential fuzzer, which runs random kernels before and after compiling
// them. See docs/judge.md.

#include "DifferentialFuzzer.h"
#include "GpuSafe/Driver/Init.h"
#include "GpuSafe/Interpreter/Npy.h"
#include "GpuSafe/Support/Files.h"
#include "Reproducer.h"
#include "WholeKernels/WholeKernelFuzzer.h"

#include "mlir/InitAllPasses.h"
#include "llvm/Support/CommandLine.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;
namespace cl = llvm::cl;

static cl::OptionCategory category("Options");
static cl::opt<uint64_t> firstSeed("seed", cl::desc("The first seed"),
                                   cl::cat(category));
static cl::opt<uint64_t> numSeeds("count",
                                  cl::desc("The number of consecutive seeds"),
                                  cl::init(1), cl::cat(category));
static cl::list<std::string>
    pipelineNames("routes", cl::desc("Run only these pipelines, or `none`"),
                  cl::CommaSeparated, cl::cat(category));
static cl::opt<bool>
    noProtect("no-protect",
              cl::desc("Disable protection in GpuSafe's pipelines"),
              cl::cat(category));
static cl::opt<bool>
    noWorkarounds("no-workarounds",
                  cl::desc("Use stock opt and llc in the pipeline `ptx`"),
                  cl::cat(category));
static cl::opt<bool> optimizeKernels(
    "optimize-kernels",
    cl::desc("Run the kernel passes too, and do not compare participants"),
    cl::cat(category));
static cl::opt<bool>
    noAnalyses("no-analyses",
               cl::desc("Do not test the checker and the uniformity analysis"),
               cl::cat(category));
static cl::opt<bool> noData(
    "no-data",
    cl::desc("Generate only control flow, collectives and small i32 values"),
    cl::cat(category));
static cl::opt<unsigned> numStraightLineFunctions(
    "straight-line",
    cl::desc("Generate one kernel that calls N functions with no control flow"),
    cl::value_desc("N"), cl::cat(category));
static cl::opt<bool>
    wholeKernels("whole-kernels",
                 cl::desc("Generate kernels for the whole-kernel passes"),
                 cl::cat(category));
static cl::list<std::string>
    passNames("passes",
              cl::desc("With --whole-kernels, select the passes to test"),
              cl::CommaSeparated, cl::cat(category));
static cl::opt<bool> printOnly(
    "print",
    cl::desc("Print the kernel, or with --routes its code after each stage"),
    cl::cat(category));

static cl::opt<std::string> saveDirectory(
    "save",
    cl::desc("Save failing kernels in this directory; with --print, save the "
             "kernel and the buffers of its launches"),
    cl::value_desc("DIR"), cl::init("gpusafe-judge-failures"),
    cl::cat(category));
static cl::opt<std::string>
    inputPath("input",
              cl::desc("Use this saved kernel instead of generating kernels"),
              cl::value_desc("FILE"), cl::cat(category));

static llvm::Expected<SmallVector<const Pipeline *>> selectPipelines() {
  SmallVector<const Pipeline *> selected;
  std::string validNames;
  for (const Pipeline &pipeline : getPipelines()) {
    validNames += (pipeline.name + ", ").str();
    if (pipelineNames.empty()
            ? !printOnly
            : llvm::is_contained(pipelineNames, pipeline.name))
      selected.push_back(&pipeline);
  }
  if (selected.size() + llvm::count(pipelineNames, "none") <
      pipelineNames.size())
    return llvm::createStringError("--routes takes each of " + validNames +
                                   "or none, at most once");
  return selected;
}

/// Saves the reproducer of `generated` and the buffers of each of its launches.
static llvm::Error saveKernelAndBuffers(const GeneratedKernel &generated) {
  constexpr std::array argumentNames = {"out", "in",       "a",      "b",
                                        "c",   "operands", "results"};
  if (llvm::Error error = saveReproducer(generated, saveDirectory).takeError())
    return error;
  for (auto [inputIndex, input] : llvm::enumerate(generated.inputs))
    for (auto [name, argument] : llvm::zip(argumentNames, input.arguments))
      if (const auto *buffer = std::get_if<interpreter::Array>(&argument))
        if (llvm::Error error = writeOutput(
                llvm::formatv("{0}/{1}{2}.npy", saveDirectory.getValue(), name,
                              inputIndex)
                    .str(),
                printNpy(*buffer)))
          return error;
  return llvm::Error::success();
}

/// Generates and tests the kernels of the selected seeds, in batches that each
/// have one target. A batch amortizes the setup of a pipeline.
static void testSeeds(DifferentialFuzzer &fuzzer,
                      const DialectRegistry &registry,
                      ArrayRef<const Pipeline *> pipelines) {
  uint64_t endSeed = firstSeed + numSeeds;
  for (uint64_t begin = firstSeed, end = 0; begin < endSeed; begin = end) {
    end = std::min(endSeed, llvm::alignTo(begin + 1, numSeedsPerRange));
    for (uint64_t first = begin; first < std::min(end, begin + numTargets);
         ++first) {
      auto supportsTarget = [&](const Pipeline *pipeline) {
        return pipeline->supports(getTarget(first));
      };
      if (!pipelines.empty() && llvm::none_of(pipelines, supportsTarget))
        continue;
      // An MLIRContext never frees memory, so each batch has its own.
      MLIRContext context(registry, MLIRContext::Threading::DISABLED);
      std::vector<GeneratedKernel> kernels;
      for (uint64_t seed = first; seed < end; seed += numTargets)
        kernels.push_back(generateKernel(seed, context, !noData));
      fuzzer.testBatch(kernels, context, pipelines);
    }
  }
}

static llvm::Expected<GeneratedKernel> getSingleKernel(MLIRContext &context) {
  if (!inputPath.empty())
    return loadReproducer(inputPath);
  if (numStraightLineFunctions)
    return generateStraightLineKernel(firstSeed, numStraightLineFunctions);
  return generateKernel(firstSeed, context, !noData);
}

/// Runs the mode `--whole-kernels`, and returns whether there was a failure.
static llvm::Expected<bool> testWholeKernels(const DialectRegistry &registry) {
  for (StringRef name : pipelineNames)
    if (name != "passes" && name != "against-compiled")
      return llvm::createStringError(
          "with --whole-kernels, --routes takes passes or against-compiled");
  bool compiles = pipelineNames.empty() ||
                  llvm::is_contained(pipelineNames, "against-compiled");

  return fuzzWholeKernels({.firstSeed = firstSeed,
                           .seedCount = numSeeds,
                           .compiles = compiles,
                           .passes = passNames,
                           .printsKernel = printOnly,
                           .savesKernel = saveDirectory.getNumOccurrences() > 0,
                           .saveDirectory = saveDirectory},
                          registry);
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  if (!cl::ParseCommandLineOptions(
          argc, argv, "Differential fuzzer for GpuSafe\n", &llvm::errs()))
    return badInputStatus;
  DialectRegistry registry;
  gpusafe::registerAllDialects(registry);
  mlir::registerAllPasses();
  gpusafe::registerAllPasses();
  if (wholeKernels) {
    llvm::Expected<bool> hasFailures = testWholeKernels(registry);
    return hasFailures ? *hasFailures
                       : reportError("gpusafe-judge", hasFailures.takeError());
  }

  llvm::Expected<SmallVector<const Pipeline *>> pipelines = selectPipelines();
  if (!pipelines)
    return reportError("gpusafe-judge", pipelines.takeError());
  DifferentialFuzzer fuzzer({.protect = !noProtect,
                             .hasWorkarounds = !noWorkarounds,
                             .optimizeKernels = optimizeKernels},
                            !noAnalyses, saveDirectory);
  if (printOnly || !inputPath.empty() || numStraightLineFunctions) {
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    llvm::Expected<GeneratedKernel> kernel = getSingleKernel(context);
    if (!kernel)
      return reportError("gpusafe-judge", kernel.takeError());
    if (printOnly) {
      if (failed(fuzzer.printKernel(*kernel, context, *pipelines)))
        return 1;
      if (!saveDirectory.getNumOccurrences())
        return 0;
      return reportError("gpusafe-judge", saveKernelAndBuffers(*kernel));
    }
    fuzzer.testBatch(*kernel, context, *pipelines);
  } else {
    testSeeds(fuzzer, registry, *pipelines);
  }
  fuzzer.printCounters();
  return fuzzer.hasFailures();
}
