//===- TestCase.cpp - A kernel and its reference executions ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "TestCase.h"
#include "GpuSafe/Interpreter/ArgumentTypes.h"
#include "UniformityOracle.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;
using namespace mlir::gpusafe::judge;

static constexpr const char *unsupportedMessage =
    "the interpreter cannot decode or launch the kernel";

FailureOr<Kernel> TestCase::decodeKernel(ModuleOp code,
                                         bool isObservable) const {
  // `findKernel` would walk the whole batch for each of its kernels.
  auto deviceModules = code.getOps<gpu::GPUModuleOp>();
  Operation *symbolTable = code;
  if (!deviceModules.empty())
    symbolTable = *deviceModules.begin();
  Operation *kernel = SymbolTable::lookupSymbolIn(symbolTable, generated.name);
  if (!kernel)
    return failure();
  // Each number among the arguments is an i32, even if PTX uses it as a float.
  setSourceArgumentTypes(
      kernel, SmallVector<Type>(operandsIndex,
                                IntegerType::get(code.getContext(), 32)));
  return Kernel::decode(kernel, {.isObservable = isObservable});
}

FailureOr<Execution> TestCase::launchKernel(const FailureOr<Kernel> &kernel,
                                            size_t input, bool meetEarly,
                                            UniformityOracle *oracle) const {
  if (failed(kernel))
    return failure();
  interpreter::Launch launch;
  launch.geometry = generated.inputs[input].geometry;
  launch.meetEarly = meetEarly;
  launch.stepLimit = 1'000'000;
  launch.recordTrace = !oracle;
  if (oracle) {
    oracle->startLaunch(launch.geometry.subgroupSize);
    launch.observer = [=](const Observation &observation) {
      oracle->observe(observation);
    };
  }
  return kernel->run(launch, generated.inputs[input].arguments);
}

/// Returns whether the first report of `run` is a partial collective, or a
/// deadlock of named barriers. Later reports may be consequences of the first,
/// and are ignored.
static bool hasDivergentCollective(const Execution &run) {
  return !run.reports.empty() &&
         llvm::is_contained(
             {ReportKind::PartialCollective, ReportKind::Deadlock},
             run.reports.front().kind);
}

static bool isSpecified(const Execution &run) {
  return llvm::all_of(run.trace, std::mem_fn(&CollectiveEvent::isSpecified));
}

Failure TestCase::runSource(ModuleOp source) {
  FailureOr<Kernel> kernel = decodeKernel(source);
  for (size_t input : llvm::seq(generated.inputs.size())) {
    FailureOr<Execution> run = launchKernel(kernel, input, meetsEarly(input));
    if (failed(run))
      return unsupportedMessage;
    hasCleanLaunch |= run->reports.empty();
    if (run->reports.empty()) {
      if (isSpecified(*run))
        expected.emplace_back(input, std::move(*run));
    } else if (hasDivergentCollective(*run)) {
      divergenceReports.push_back(run->reports.front());
    } else if (run->reports.front().kind != ReportKind::InactiveLane) {
      return run->reports.front().message;
    }
  }
  return std::nullopt;
}

bool TestCase::isDefined() const { return !expected.empty(); }

static Failure compareExecutions(const Execution &before,
                                 const Execution &after, bool hasData,
                                 bool comparesParticipants) {
  // A back end may widen the load of an i48 to cover its padding.
  for (const Report &report : after.reports)
    if (!hasData || report.kind != ReportKind::UnwrittenRead)
      return report.message;
  if (comparesParticipants)
    if (std::optional<Difference> difference =
            compareParticipants(before, after))
      return difference->message;
  if (std::optional<Difference> difference = compareValues(before, after))
    return difference->message;
  return std::nullopt;
}

Failure TestCase::findMismatch(ModuleOp code, bool comparesParticipants,
                               bool *needsEarlyReconvergence) const {
  if (!isDefined())
    return std::nullopt;
  FailureOr<Kernel> kernel = decodeKernel(code);
  for (const auto &[input, before] : expected) {
    for (bool meetEarly : {false, true}) {
      FailureOr<Execution> after = launchKernel(kernel, input, meetEarly);
      if (failed(after))
        return unsupportedMessage;
      Failure mismatch =
          compareExecutions(before, *after, generated.inputs[input].hasData(),
                            comparesParticipants);
      if (!mismatch && isSpecified(*after))
        break;
      if (mismatch && (meetEarly || !needsEarlyReconvergence))
        return mismatch;
      if (mismatch)
        *needsEarlyReconvergence = true;
    }
  }
  return std::nullopt;
}

std::vector<Report> TestCase::findDivergence(ModuleOp code) const {
  std::vector<Report> reports;
  FailureOr<Kernel> kernel = decodeKernel(code);
  for (size_t input : llvm::seq(generated.inputs.size()))
    if (FailureOr<Execution> run =
            launchKernel(kernel, input, meetsEarly(input));
        succeeded(run) && hasDivergentCollective(*run))
      reports.push_back(run->reports.front());
  return reports;
}

Failure TestCase::checkUniformity(UniformityOracle &oracle,
                                  ModuleOp code) const {
  FailureOr<Kernel> kernel = decodeKernel(code, /*isObservable=*/true);
  for (size_t input : llvm::seq(generated.inputs.size())) {
    FailureOr<Execution> run =
        launchKernel(kernel, input, meetsEarly(input), &oracle);
    if (failed(run))
      return unsupportedMessage;
    if (run->reports.empty() && oracle.getViolation())
      return oracle.getViolation();
  }
  return std::nullopt;
}
