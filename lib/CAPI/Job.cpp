//===- Job.cpp - Compile, optimize, check and run in C --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe-c/Job.h"
#include "GpuSafe/Check/Report.h"
#include "GpuSafe/Driver/CheckFile.h"
#include "GpuSafe/Driver/Input.h"
#include "GpuSafe/Driver/Options.h"
#include "GpuSafe/Interpreter/Npy.h"
#include "GpuSafe/Support/CrashRecovery.h"
#include "GpuSafe/Support/Files.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "llvm/ADT/StringExtras.h"

#include <atomic>

using namespace mlir;
using namespace mlir::gpusafe;
using interpreter::Argument;

namespace {
struct NamedBuffer {
  std::string bytes, name;
};

struct JobResult {
  struct DiagnosticRecord {
    MlirDiagnosticSeverity severity;
    SourcePlace location;
    std::string message;
  };
  void recordDiagnostic(const Diagnostic &diagnostic);

  GpuSafeStatus status = GpuSafeStatusBadInput;
  std::string output, messages;
  std::vector<DiagnosticRecord> diagnostics;
  std::vector<Argument> arguments;
  /// The results of a host function, as .npy files.
  std::vector<std::string> returnedArrays;
};

struct Job {
  void execute(GpuSafeAction action);
  /// Returns the last argument if it is an array. Otherwise records an error
  /// that names `function`, and returns null.
  interpreter::Array *getLastArray(StringRef function);

  NamedBuffer source;
  std::optional<NamedBuffer> otherVersion;
  OptionValues optionValues;
  std::vector<Argument> arguments;
  /// Not empty if an argument is invalid. `execute` reports it.
  std::string argumentError;
  JobResult result;
  std::atomic<bool> isCancelled = false;

private:
  void runAction(GpuSafeAction action, const DriverOptions &options);
  void setError(GpuSafeStatus status, const std::string &message);
  void compile(const CompileOptions &options);
  void check(const CheckOptions &options);
  void run(RunOptions options);

  struct JobInput;
};

/// An input whose diagnostics are recorded in a `JobResult`.
struct Job::JobInput {
  JobInput(const NamedBuffer &buffer, JobResult &result)
      : messages(result.messages), input(messages) {
    input.sources->AddNewSourceBuffer(
        createInputBuffer(buffer.bytes, buffer.name), llvm::SMLoc());
    input.context.getDiagEngine().registerHandler([&](Diagnostic &diagnostic) {
      result.recordDiagnostic(diagnostic);
      for (const Diagnostic &note : diagnostic.getNotes())
        result.recordDiagnostic(note);
      // Failure passes the diagnostic on to the handler that prints it.
      return failure();
    });
  }

  llvm::raw_string_ostream messages;
  Input input;
};
} // namespace

DEFINE_C_API_PTR_METHODS(GpuSafeJob, Job)

void JobResult::recordDiagnostic(const Diagnostic &diagnostic) {
  // Indexed by `DiagnosticSeverity`.
  constexpr MlirDiagnosticSeverity severities[] = {
      MlirDiagnosticNote, MlirDiagnosticWarning, MlirDiagnosticError,
      MlirDiagnosticRemark};
  SourcePlace location;
  if (auto file = diagnostic.getLocation()->findInstanceOf<FileLineColRange>())
    location = {file.getFilename().str(), file.getStartLine(),
                file.getStartColumn()};
  diagnostics.push_back(
      {severities[int(diagnostic.getSeverity())], location, diagnostic.str()});
}

void Job::setError(GpuSafeStatus status, const std::string &message) {
  result.status = status;
  result.diagnostics.push_back({MlirDiagnosticError, {source.name}, message});
  result.messages += source.name + ": error: " + message + "\n";
}

void Job::compile(const CompileOptions &options) {
  JobInput jobInput(source, result);
  Input &input = jobInput.input;
  input.context.allowUnregisteredDialects(options.emit == EmitKind::Upstream);
  bool kernelHasErrors = false;
  FailureOr<std::string> code =
      gpusafe::compile(input.sources, input.context, options, &kernelHasErrors);
  if (succeeded(code)) {
    result.output = std::move(*code);
    result.status = GpuSafeStatusSuccess;
  } else if (kernelHasErrors) {
    result.status = GpuSafeStatusKernelError;
  }
}

void Job::check(const CheckOptions &options) {
  JobInput jobInput(source, result);
  Input &input = jobInput.input;
  input.context.allowUnregisteredDialects();
  FailureOr<CheckResult> checkResult =
      checkFile(input.sources, input.context, options);
  if (failed(checkResult))
    return;
  Report report;
  report.files.push_back({source.name, std::move(checkResult->kernels)});
  report.findings = std::move(checkResult->findings);
  llvm::raw_string_ostream stream(result.output);
  writeJSON(report, stream);
  result.status = failed(emitFindings(report.findings, &input.context))
                      ? GpuSafeStatusKernelError
                      : GpuSafeStatusSuccess;
}

void Job::run(RunOptions options) {
  JobInput first(source, result);
  std::optional<JobInput> second;
  if (otherVersion) {
    Input &input = second.emplace(*otherVersion, result).input;
    options.against = {input.sources, &input.context};
  }
  options.isCancelled = [&] { return isCancelled.load(); };
  FailureOr<RunResult> runResult = gpusafe::run(
      {first.input.sources, &first.input.context}, options, arguments);
  if (isCancelled.exchange(false))
    return setError(GpuSafeStatusCancelled, "the run was cancelled");
  if (failed(runResult))
    return;
  for (const Argument &returned :
       ArrayRef(runResult->arguments).drop_front(arguments.size()))
    result.returnedArrays.push_back(
        printNpy(std::get<interpreter::Array>(returned)));
  result.output = std::move(runResult->printed);
  result.arguments = std::move(runResult->arguments);
  result.status =
      runResult->hasErrors ? GpuSafeStatusKernelError : GpuSafeStatusSuccess;
}

void Job::runAction(GpuSafeAction action, const DriverOptions &options) {
  if (action == GpuSafeActionCheck)
    check(options.check);
  else if (action == GpuSafeActionRun)
    run(options.run);
  else
    compile(options.compile);
}

static OptionScope getOptionScope(GpuSafeAction action) {
  switch (action) {
  case GpuSafeActionCompile:
    return OptionScope::Compile;
  case GpuSafeActionOptimize:
    return OptionScope::Optimize;
  case GpuSafeActionCheck:
    return OptionScope::Check;
  case GpuSafeActionRun:
    return OptionScope::Run;
  }
  llvm_unreachable("invalid GpuSafeAction");
}

/// Removes "recover" from `values`, and returns its value. That option belongs
/// to the job, and not to the driver.
static llvm::Expected<bool> takeRecoverFlag(OptionValues &values) {
  auto entry = values.extract("recover");
  if (!entry)
    return false;
  StringRef text = entry.mapped();
  if (text != "true" && text != "false")
    return OptionText{entry.key(), text}.createError("true or false");
  return text == "true";
}

void Job::execute(GpuSafeAction action) {
  result = {};
  if (!argumentError.empty())
    return setError(GpuSafeStatusBadInput, argumentError);
  OptionValues values = optionValues;
  llvm::Expected<bool> recover = takeRecoverFlag(values);
  if (!recover)
    return setError(GpuSafeStatusBadInput, llvm::toString(recover.takeError()));
  llvm::Expected<DriverOptions> options =
      parseOptions(getOptionScope(action), values);
  if (!options)
    return setError(GpuSafeStatusBadInput, llvm::toString(options.takeError()));
  if (!*recover)
    return runAction(action, *options);
  if (llvm::Error error =
          runWithCrashRecovery([&] { runAction(action, *options); }))
    setError(GpuSafeStatusFatalError, llvm::toString(std::move(error)));
}

static_assert(int(OptionKind::Flag) == GpuSafeOptionKindFlag &&
              int(OptionKind::Path) == GpuSafeOptionKindPath);

intptr_t gpusafeActionGetNumOptions(GpuSafeAction action) {
  return getOptions(getOptionScope(action)).size();
}

GpuSafeOption gpusafeActionGetOption(GpuSafeAction action, intptr_t index) {
  const OptionInfo &option = *getOptions(getOptionScope(action))[index];
  return {wrap(option.name), wrap(option.help),
          GpuSafeOptionKind(option.parser.kind),
          intptr_t(option.parser.choices.size())};
}

MlirStringRef gpusafeActionGetOptionChoice(GpuSafeAction action,
                                           intptr_t optionIndex,
                                           intptr_t choiceIndex) {
  const OptionInfo &option = *getOptions(getOptionScope(action))[optionIndex];
  return wrap(option.parser.choices[choiceIndex].name);
}

GpuSafeJob gpusafeJobCreate(MlirStringRef source, MlirStringRef name) {
  GpuSafeJob job = wrap(new Job());
  gpusafeJobSetSource(job, source, name);
  return job;
}

GpuSafeJob gpusafeJobCreateFromOperation(MlirOperation op) {
  // Even invalid IR can be printed in generic form. A nested op needs a local
  // scope, because only a top-level op is printed with its alias definitions.
  OpPrintingFlags flags;
  flags.enableDebugInfo().printGenericOpForm().useLocalScope(
      unwrap(op)->getBlock() != nullptr);
  std::string printedIR;
  llvm::raw_string_ostream stream(printedIR);
  unwrap(op)->print(stream, flags);
  return gpusafeJobCreate(wrap(StringRef(printedIR)),
                          wrap(StringRef("<module>")));
}

void gpusafeJobDestroy(GpuSafeJob job) { delete unwrap(job); }

void gpusafeJobSetSource(GpuSafeJob job, MlirStringRef source,
                         MlirStringRef name) {
  unwrap(job)->source = {unwrap(source).str(), unwrap(name).str()};
}

void gpusafeJobSetOption(GpuSafeJob job, MlirStringRef name,
                         MlirStringRef value) {
  unwrap(job)->optionValues[unwrap(name).str()] = unwrap(value);
}

void gpusafeJobSetOtherVersion(GpuSafeJob job, MlirStringRef source,
                               MlirStringRef name) {
  unwrap(job)->otherVersion = {unwrap(source).str(), unwrap(name).str()};
}

void gpusafeJobAddInteger(GpuSafeJob job, int64_t value) {
  unwrap(job)->arguments.emplace_back(value);
}

void gpusafeJobAddWideInteger(GpuSafeJob job, intptr_t numWords,
                              const uint64_t *words) {
  APInt value(64 * numWords, ArrayRef(words, numWords));
  unwrap(job)->arguments.emplace_back(
      llvm::APSInt(value, /*isUnsigned=*/false));
}

void gpusafeJobAddFloat(GpuSafeJob job, double value) {
  unwrap(job)->arguments.emplace_back(value);
}

void gpusafeJobAddArray(GpuSafeJob job, MlirStringRef type, intptr_t rank,
                        const int64_t *shape, const void *data) {
  Job &self = *unwrap(job);
  interpreter::Array array;
  array.shape.assign(shape, shape + rank);
  llvm::Error error = parseNpyType(unwrap(type)).moveInto(array.type);
  if (!error &&
      llvm::any_of(array.shape, [](int64_t size) { return size < 0; }))
    error = llvm::createStringError("its shape has a negative extent");
  if (error) {
    self.argumentError = "invalid argument " +
                         std::to_string(self.arguments.size()) + ": " +
                         llvm::toString(std::move(error));
  } else {
    const auto *first = static_cast<const uint8_t *>(data);
    array.data.assign(
        first,
        first + llvm::product_of(array.shape, int64_t(array.type.bytes)));
  }
  self.arguments.emplace_back(std::move(array));
}

interpreter::Array *Job::getLastArray(StringRef function) {
  auto *array = arguments.empty()
                    ? nullptr
                    : std::get_if<interpreter::Array>(&arguments.back());
  if (!array)
    argumentError = (function + " needs an array as the last argument").str();
  return array;
}

void gpusafeJobMarkTable(GpuSafeJob job) {
  if (auto *array = unwrap(job)->getLastArray("gpusafeJobMarkTable"))
    array->isTable = true;
}

void gpusafeJobMarkTensorMap(GpuSafeJob job, MlirStringRef parameters) {
  if (auto *array = unwrap(job)->getLastArray("gpusafeJobMarkTensorMap"))
    array->tensorMap = unwrap(parameters).str();
}

GpuSafeStatus gpusafeJobExecute(GpuSafeJob job, GpuSafeAction action) {
  unwrap(job)->execute(action);
  return unwrap(job)->result.status;
}

void gpusafeJobCancel(GpuSafeJob job) { unwrap(job)->isCancelled = true; }

MlirStringRef gpusafeJobGetOutput(GpuSafeJob job) {
  return wrap(StringRef(unwrap(job)->result.output));
}

MlirStringRef gpusafeJobGetArray(GpuSafeJob job, intptr_t index) {
  ArrayRef<Argument> arguments = unwrap(job)->result.arguments;
  const auto *array = size_t(index) < arguments.size()
                          ? std::get_if<interpreter::Array>(&arguments[index])
                          : nullptr;
  return wrap(array ? llvm::toStringRef(array->data) : StringRef());
}

intptr_t gpusafeJobGetNumResults(GpuSafeJob job) {
  return unwrap(job)->result.returnedArrays.size();
}

MlirStringRef gpusafeJobGetResult(GpuSafeJob job, intptr_t index) {
  return wrap(StringRef(unwrap(job)->result.returnedArrays[index]));
}

MlirStringRef gpusafeJobGetMessages(GpuSafeJob job) {
  return wrap(StringRef(unwrap(job)->result.messages));
}

intptr_t gpusafeJobGetNumDiagnostics(GpuSafeJob job) {
  return unwrap(job)->result.diagnostics.size();
}

GpuSafeDiagnostic gpusafeJobGetDiagnostic(GpuSafeJob job, intptr_t index) {
  const auto &[severity, location, message] =
      unwrap(job)->result.diagnostics[index];
  return {severity, wrap(StringRef(location.file)), location.line,
          location.column, wrap(StringRef(message))};
}
