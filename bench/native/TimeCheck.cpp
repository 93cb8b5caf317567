//===- TimeCheck.cpp - Times the checker and its LLVM peer ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Prints one JSON object. Parsing is left out, and one thread runs.

#include "Heap.h"

#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Driver/Init.h"
#include "GpuSafe/Parser/Parser.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <ctime>

using namespace llvm;
namespace gpusafe = mlir::gpusafe;

static cl::opt<std::string> input(cl::Positional, cl::Required,
                                  cl::desc("FILE"));
static cl::opt<std::string>
    peerTriple("peer", cl::value_desc("triple"),
               cl::desc("Also time LLVM's UniformityInfo for this target"));
static cl::opt<unsigned> runs("runs", cl::init(7));

/// The least CPU time of several runs, which other processes disturb least.
static double measureSeconds(function_ref<void()> work) {
  double least = INFINITY;
  for (unsigned run = 0; run < runs; ++run) {
    std::clock_t start = std::clock();
    work();
    least = std::min(least, double(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

static Error measurePeer(MemoryBufferRef buffer, json::Object &result) {
  LLVMContext context;
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseIR(buffer, diagnostic, context);
  if (!module)
    return createStringError("--peer needs LLVM IR: " +
                             diagnostic.getMessage());
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  Triple triple(peerTriple.getValue());
  std::string message;
  const Target *target = TargetRegistry::lookupTarget(triple, message);
  if (!target)
    return createStringError(message);
  // Each function names its own CPU.
  std::unique_ptr<TargetMachine> machine(
      target->createTargetMachine(triple, "", "", {}, std::nullopt));

  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return CycleAnalysis(); });
  analyses.registerPass([&] { return machine->getTargetIRAnalysis(); });
  auto runAnalysis = [&](bool keepsTrees) {
    for (Function &function : *module) {
      if (function.isDeclaration())
        continue;
      UniformityInfoAnalysis().run(function, analyses);
      if (!keepsTrees)
        analyses.clear(function, function.getName());
    }
  };
  result["instructions"] = module->getInstructionCount();
  result["peer_with_trees_seconds"] =
      measureSeconds([&] { runAnalysis(false); });
  runAnalysis(true);
  result["peer_seconds"] = measureSeconds([&] { runAnalysis(true); });
  return Error::success();
}

static void measureChecker(mlir::Operation *root, json::Object &result) {
  gpusafe::CheckOptions options;
  result["findings"] = gpusafe::check(root, options).findings.size();
  auto work = [&] { (void)gpusafe::check(root, options); };
  result["seconds"] = measureSeconds(work);
  result["bytes"] = bench::measurePeakHeap(work);
}

static Error measure() {
  auto buffer = gpusafe::readInput(input);
  if (!buffer)
    return buffer.takeError();
  json::Object result;
  if (!peerTriple.empty())
    if (Error error = measurePeer(**buffer, result))
      return error;

  mlir::DialectRegistry registry;
  gpusafe::registerAllDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  auto sources = std::make_shared<SourceMgr>();
  sources->AddNewSourceBuffer(std::move(*buffer), SMLoc());
  gpusafe::ParsedInput source;
  source.keepsMetadata = false;
  if (failed(source.parse(sources, context)))
    return createStringError("cannot load " + input);
  measureChecker(*source.module, result);
  outs() << json::Value(std::move(result)) << '\n';
  return Error::success();
}

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv, "Times the checker on one module\n");
  return gpusafe::reportError("gpusafe-time-check", measure());
}
