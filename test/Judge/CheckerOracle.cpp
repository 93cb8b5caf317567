//===- CheckerOracle.cpp - Tests the checker's soundness ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Compares the checker's findings with the partial collectives that the
// interpreter reports. Each such collective must have a finding.

#include "DifferentialFuzzer.h"
#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

using FindingList = SmallVector<Finding, 0>;

static llvm::StringMap<FindingList> checkByKernel(ModuleOp code,
                                                  const TestCase &firstCase) {
  CheckOptions options;
  options.subgroupSize = getTarget(firstCase.generated.seed).subgroupSize;
  llvm::StringMap<FindingList> byKernel;
  for (const Finding &finding : check(code, options).findings)
    for (const std::string &kernel : finding.kernels)
      byKernel[kernel].push_back(finding);
  return byKernel;
}

/// Returns whether `report` is caused by an invalid operand rather than by
/// divergence. The checker does not promise to detect a mask that excludes the
/// executing lane, or a named barrier that too few whole subgroups reach.
static bool hasInvalidMaskOrCount(const interpreter::Report &report,
                                  unsigned subgroupSize) {
  StringRef message = report.message;
  if (message.contains("is not in its mask"))
    return true;
  return message.contains("required threads") &&
         report.threads.size() % subgroupSize == 0 &&
         llvm::all_of(llvm::enumerate(report.threads), [&](auto thread) {
           return thread.value() % subgroupSize ==
                  thread.index() % subgroupSize;
         });
}

void DifferentialFuzzer::matchFindings(
    const TestCase &testCase, ArrayRef<interpreter::Report> divergenceReports,
    ArrayRef<Finding> findings, StringRef pipelineName) {
  Failure missingFinding;
  bool hasInvalidOperand = false;
  for (const interpreter::Report &report : divergenceReports) {
    unsigned line = cast<FileLineColLoc>(report.op->getLoc()).getLine();
    // A warning counts as a finding.
    if (llvm::any_of(findings, [&](const Finding &finding) {
          return finding.collective.line == line;
        }))
      continue;
    if (hasInvalidMaskOrCount(report,
                              getTarget(testCase.generated.seed).subgroupSize))
      hasInvalidOperand = true;
    else
      missingFinding = llvm::formatv("at line {0}, {1}", line, report.message);
  }
  StringRef suffix = getPropertySuffix(pipelineName);
  recordResult(testCase, pipelineName, "diverges with no finding" + suffix,
               missingFinding);
  updateCounter("invalid mask or count with no finding" + suffix,
                hasInvalidOperand);
}

static std::string formatFindings(ArrayRef<Finding> findings) {
  std::string text;
  for (const Finding &finding : findings)
    text += llvm::formatv("[{0} at line {1}, branch at line {2}]",
                          finding.getRuleName(), finding.collective.line,
                          finding.branch.line);
  return text.empty() ? "no findings" : text;
}

static LogicalResult runProtect(ModuleOp code) {
  PassManager passes(code.getContext());
  passes.addPass(createProtect());
  return passes.run(code);
}

void DifferentialFuzzer::testChecker(ArrayRef<TestCase> testCases,
                                     ModuleOp source) {
  llvm::StringMap<FindingList> found = checkByKernel(source, testCases.front());
  OwningOpRef<ModuleOp> protectedModule = source.clone();
  if (failed(runProtect(*protectedModule)))
    return reportBatchFailure(testCases, noPipeline, "gpusafe-protect fails",
                              runProtect);
  llvm::StringMap<FindingList> protectedFindings =
      checkByKernel(*protectedModule, testCases.front());

  for (const TestCase &testCase : testCases) {
    const FindingList &findings = found[testCase.generated.name];
    std::string before = formatFindings(findings);
    std::string after =
        formatFindings(protectedFindings[testCase.generated.name]);
    recordResult(testCase, noPipeline, "protection changes the findings",
                 before == after ? Failure()
                                 : (Twine(before) + " becomes " + after).str());
    if (!testCase.divergenceReports.empty()) {
      matchFindings(testCase, testCase.divergenceReports, findings, noPipeline);
      continue;
    }
    // Three launches cannot prove that an error is a false positive, so these
    // counters are only informative.
    bool hasError = llvm::any_of(findings, [](const Finding &finding) {
      return finding.rule == Finding::DivergentCollective;
    });
    updateCounter("never diverges, gets an error", hasError);
    if (!testCase.generated.hasInjectedFaults)
      updateCounter("has no injected fault, never diverges, gets an error",
                    hasError);
  }
}

/// Declares the block size of `generated` in `code`, as a user would with
/// --block-size. Lowering for NVIDIA keeps only an upper bound.
static void declareBlockSize(const GeneratedKernel &generated, ModuleOp code) {
  if (!generated.hasKnownBlockSize ||
      !getTarget(generated.seed).triple.isNVPTX())
    return;
  SmallVector<int32_t> sizes(ArrayRef(generated.inputs.front().geometry.block));
  code.lookupSymbol(generated.name)
      ->setAttr(NVVM::NVVMDialect::getReqntidAttrName(),
                DenseI32ArrayAttr::get(code.getContext(), sizes));
}

void DifferentialFuzzer::testCheckerAfterOpt(ArrayRef<TestCase> testCases,
                                             ModuleOp code) {
  for (const TestCase &testCase : testCases)
    declareBlockSize(testCase.generated, code);
  llvm::StringMap<FindingList> found = checkByKernel(code, testCases.front());
  for (const TestCase &testCase : testCases)
    if (!testCase.divergenceReports.empty())
      if (auto divergenceReports = testCase.findDivergence(code);
          !divergenceReports.empty())
        matchFindings(testCase, divergenceReports,
                      found[testCase.generated.name], "opt");
}
