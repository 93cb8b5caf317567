//===- DifferentialFuzzer.h - Tests batches of kernels --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Compiles batches of kernels with each pipeline, and compares their executions
// with those of the source. docs/judge.md lists the properties.

#ifndef GPUSAFE_TEST_JUDGE_DIFFERENTIALFUZZER_H
#define GPUSAFE_TEST_JUDGE_DIFFERENTIALFUZZER_H

#include "GpuSafe/Check/Check.h"
#include "Pipelines.h"
#include "TestCase.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::gpusafe::judge {

class DifferentialFuzzer {
public:
  /// Each failing kernel is saved in `failureDirectory`. `testsAnalyses` adds
  /// the properties of the checker and of the uniformity analysis.
  DifferentialFuzzer(PipelineOptions options, bool testsAnalyses,
                     std::string failureDirectory)
      : options(options), testsAnalyses(testsAnalyses),
        failureDirectory(std::move(failureDirectory)) {}

  /// Tests `kernels`, which have the same target, and reports each failure.
  void testBatch(ArrayRef<GeneratedKernel> kernels, MLIRContext &context,
                 ArrayRef<const Pipeline *> pipelines);
  /// Prints `generated`, or its code after each stage of `pipelines` if there
  /// are any.
  LogicalResult printKernel(const GeneratedKernel &generated,
                            MLIRContext &context,
                            ArrayRef<const Pipeline *> pipelines) const;
  void printCounters() const;
  bool hasFailures() const { return numFailures; }

private:
  /// The pipeline name, as `--routes` spells it, for a test of the source.
  static constexpr StringLiteral noPipeline = "none";
  /// Returns the suffix that distinguishes the counters of `pipelineName`.
  static StringRef getPropertySuffix(StringRef pipelineName) {
    return pipelineName == noPipeline ? "" : " after opt";
  }

  struct Counter {
    uint64_t numTrue = 0, numTotal = 0;
  };

  void updateCounter(const Twine &property, bool condition);
  /// Prints `message` with the seed and `pipelineName`, and saves a reproducer.
  void reportFailure(const TestCase &testCase, StringRef pipelineName,
                     const Twine &message);
  /// Reports `message` for each of `testCases` on which `compile` fails alone,
  /// or for all of them if it fails only on the whole batch.
  void reportBatchFailure(ArrayRef<TestCase> testCases, StringRef pipelineName,
                          StringRef message,
                          function_ref<LogicalResult(ModuleOp)> compile);
  /// Counts `testCase` for `property`, and reports `failure` if it is set.
  void recordResult(const TestCase &testCase, StringRef pipelineName,
                    const Twine &property, const Failure &failure);

  /// If the pipeline fails, this tests the halves of `testCases`.
  void testPipeline(const Pipeline &pipeline, ArrayRef<TestCase> testCases,
                    ModuleOp source);
  void testUniformityAnalysis(ArrayRef<TestCase> testCases, ModuleOp code,
                              StringRef pipelineName);
  // CheckerOracle.cpp
  void matchFindings(const TestCase &testCase,
                     ArrayRef<interpreter::Report> divergenceReports,
                     ArrayRef<Finding> findings, StringRef pipelineName);
  void testChecker(ArrayRef<TestCase> testCases, ModuleOp source);
  void testCheckerAfterOpt(ArrayRef<TestCase> testCases, ModuleOp code);

  PipelineOptions options;
  bool testsAnalyses;
  std::string failureDirectory;
  /// The context of the current batch.
  MLIRContext *batchContext = nullptr;
  llvm::MapVector<std::string, Counter, llvm::StringMap<unsigned>> counters;
  uint64_t numFailures = 0;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_DIFFERENTIALFUZZER_H
