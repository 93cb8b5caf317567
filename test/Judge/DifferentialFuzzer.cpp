//===- DifferentialFuzzer.cpp - Tests batches of kernels ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DifferentialFuzzer.h"
#include "Reproducer.h"
#include "UniformityOracle.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

void DifferentialFuzzer::updateCounter(const Twine &property, bool condition) {
  Counter &counter = counters[property.str()];
  counter.numTrue += condition;
  ++counter.numTotal;
}

static OwningOpRef<ModuleOp> parseKernels(ArrayRef<GeneratedKernel> kernels,
                                          MLIRContext &context) {
  for (StringRef name : {"amdgpu", "dlti", "gpusafe", "nvvm", "rocdl", "scf"})
    context.getOrLoadDialect(name);
  return parseSourceString<ModuleOp>(wrapInModule(kernels), &context,
                                     "kernels");
}

static SmallVector<GeneratedKernel, 0>
getKernels(ArrayRef<TestCase> testCases) {
  return llvm::map_to_vector<0>(
      testCases, [](const TestCase &testCase) { return testCase.generated; });
}

void DifferentialFuzzer::reportFailure(const TestCase &testCase,
                                       StringRef pipelineName,
                                       const Twine &message) {
  ++numFailures;
  llvm::outs() << "seed " << testCase.generated.seed << ", pipeline "
               << pipelineName << ": " << message << '\n';
  llvm::Expected<std::string> path =
      saveReproducer(testCase.generated, failureDirectory);
  if (path)
    llvm::outs() << "  saved in " << *path << '\n';
  else
    llvm::outs() << "  not saved: " << llvm::toString(path.takeError()) << '\n';
  llvm::outs().flush();
}

void DifferentialFuzzer::reportBatchFailure(
    ArrayRef<TestCase> testCases, StringRef pipelineName, StringRef message,
    function_ref<LogicalResult(ModuleOp)> compile) {
  uint64_t numFailuresBefore = numFailures;
  for (const TestCase &testCase : testCases) {
    OwningOpRef<ModuleOp> code =
        parseKernels(testCase.generated, *batchContext);
    if (!code || failed(compile(*code)))
      reportFailure(testCase, pipelineName, message);
  }
  if (numFailures != numFailuresBefore)
    return;
  for (const TestCase &testCase : testCases)
    reportFailure(testCase, pipelineName,
                  message + ", but only in a batch of " +
                      Twine(testCases.size()) + " kernels");
}

void DifferentialFuzzer::recordResult(const TestCase &testCase,
                                      StringRef pipelineName,
                                      const Twine &property,
                                      const Failure &failure) {
  updateCounter(property, failure.has_value());
  if (failure)
    reportFailure(testCase, pipelineName, property + ": " + *failure);
}

void DifferentialFuzzer::printCounters() const {
  for (const auto &[property, counter] : counters)
    llvm::outs() << llvm::formatv("{0,-54} {1,6} of {2}\n", property,
                                  counter.numTrue, counter.numTotal);
}

/// Gives each op of `code` a distinct line number. Imported ops have no
/// locations, and findings are matched by line.
static void assignLineNumbers(ModuleOp code) {
  unsigned line = 0;
  auto file = StringAttr::get(code.getContext(), "optimised");
  code.walk<WalkOrder::PreOrder>(
      [&](Operation *op) { op->setLoc(FileLineColLoc::get(file, ++line, 1)); });
}

void DifferentialFuzzer::testPipeline(const Pipeline &pipeline,
                                      ArrayRef<TestCase> testCases,
                                      ModuleOp source) {
  llvm::PrettyStackTraceFormat stackTraceEntry("Running pipeline %s",
                                               pipeline.name.str().c_str());
  SmallVector<Failure> mismatches(testCases.size());
  auto onStage = [&](StringRef stage, ModuleOp code) {
    for (auto [testCase, mismatch] : llvm::zip(testCases, mismatches)) {
      if (mismatch || !testCase.isDefined())
        continue;
      // PTX cannot express a reconvergence marker, so ptxas decides there.
      bool needsEarlyReconvergence = false;
      if (Failure found = testCase.findMismatch(
              code, !options.optimizeKernels,
              pipeline.emitsPTX ? &needsEarlyReconvergence : nullptr))
        mismatch = ("after " + stage + ", " + *found).str();
      else if (pipeline.emitsPTX)
        updateCounter("relies on early reconvergence in PTX",
                      needsEarlyReconvergence);
    }
    // Users also check optimized LLVM IR, in which each idiom has another form.
    if (testsAnalyses && pipeline.name == "opt") {
      assignLineNumbers(code);
      testCheckerAfterOpt(testCases, code);
      testUniformityAnalysis(testCases, code, pipeline.name);
    }
  };
  uint64_t seed = testCases.front().generated.seed;
  if (failed(pipeline.run({source, seed, getTarget(seed), options, onStage}))) {
    uint64_t numFailuresBefore = numFailures;
    size_t middle = testCases.size() / 2;
    if (middle)
      for (ArrayRef<TestCase> half :
           {testCases.take_front(middle), testCases.drop_front(middle)})
        testPipeline(pipeline, half,
                     *parseKernels(getKernels(half), *batchContext));
    if (numFailures == numFailuresBefore)
      for (const TestCase &testCase : testCases)
        reportFailure(testCase, pipeline.name,
                      middle ? "compilation fails, but only in a batch of " +
                                   Twine(testCases.size()) + " kernels"
                             : Twine("compilation fails"));
    return;
  }
  for (auto [testCase, mismatch] : llvm::zip(testCases, mismatches)) {
    if (!testCase.isDefined())
      continue;
    if (pipeline.isGpuSafe)
      recordResult(testCase, pipeline.name, "changed by " + pipeline.name,
                   mismatch);
    else
      updateCounter("changed by " + pipeline.name, mismatch.has_value());
  }
}

void DifferentialFuzzer::testUniformityAnalysis(ArrayRef<TestCase> testCases,
                                                ModuleOp code,
                                                StringRef pipelineName) {
  UniformityOracle oracle(code);
  for (const TestCase &testCase : testCases)
    if (testCase.hasCleanLaunch)
      recordResult(testCase, pipelineName,
                   "unsound uniformity result" +
                       getPropertySuffix(pipelineName),
                   testCase.checkUniformity(oracle, code));
}

void DifferentialFuzzer::testBatch(ArrayRef<GeneratedKernel> kernels,
                                   MLIRContext &context,
                                   ArrayRef<const Pipeline *> pipelines) {
  assert(llvm::all_equal(llvm::map_range(kernels,
                                         [](const GeneratedKernel &kernel) {
                                           return kernel.seed % numTargets;
                                         })) &&
         "the kernels of a batch must have the same target");
  llvm::SaveAndRestore currentContext(batchContext, &context);
  std::string description = "Testing seeds";
  for (const GeneratedKernel &kernel : kernels)
    description += " " + std::to_string(kernel.seed);
  llvm::PrettyStackTraceString stackTraceEntry(description.c_str());

  std::vector<TestCase> testCases(kernels.begin(), kernels.end());
  OwningOpRef<ModuleOp> source = parseKernels(kernels, context);
  if (!source)
    return reportBatchFailure(testCases, noPipeline, "the source is invalid",
                              [](ModuleOp) { return success(); });

  for (TestCase &testCase : testCases) {
    if (Failure failure = testCase.runSource(*source))
      reportFailure(testCase, noPipeline, "the source faults: " + *failure);
    updateCounter("diverges at run time", !testCase.divergenceReports.empty());
    updateCounter("has a fully specified launch", testCase.isDefined());
  }
  for (const Pipeline *pipeline : pipelines)
    if (pipeline->supports(getTarget(kernels.front().seed)))
      testPipeline(*pipeline, testCases, *source);
  if (!testsAnalyses)
    return;
  testChecker(testCases, *source);
  testUniformityAnalysis(testCases, *source, noPipeline);
}

LogicalResult
DifferentialFuzzer::printKernel(const GeneratedKernel &generated,
                                MLIRContext &context,
                                ArrayRef<const Pipeline *> pipelines) const {
  const Target &target = getTarget(generated.seed);
  OwningOpRef<ModuleOp> source = parseKernels(generated, context);
  if (pipelines.empty() || !source) {
    llvm::outs() << formatKernel(generated);
    return success(static_cast<bool>(source));
  }
  auto onStage = [](StringRef stage, ModuleOp code) {
    llvm::outs() << "// ----- after " << stage << '\n' << code << '\n';
  };
  return success(llvm::all_of(pipelines, [&](const Pipeline *pipeline) {
    return !pipeline->supports(target) ||
           succeeded(pipeline->run(
               {*source, generated.seed, target, options, onStage}));
  }));
}
