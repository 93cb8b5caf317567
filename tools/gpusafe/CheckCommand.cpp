//===- CheckCommand.cpp - gpusafe check -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Command.h"
#include "GpuSafe/Check/Report.h"
#include "GpuSafe/Driver/CheckFile.h"
#include "GpuSafe/Support/Files.h"

using namespace mlir;
using namespace mlir::gpusafe;
namespace cl = llvm::cl;

namespace {
enum class ReportFormat { Text, JSON, SARIF };

class CheckCommand : public Command {
public:
  CheckCommand()
      : Command("check", "Report collectives that only some threads reach",
                OptionScope::Check) {}

private:
  int run(DriverOptions &options) override;

  Option<cl::list<std::string>> inputPaths{*this, cl::Positional, cl::OneOrMore,
                                           cl::desc("FILE...")};
  Option<cl::opt<ReportFormat>> format{
      *this, "format", cl::desc("The output format"),
      cl::init(ReportFormat::Text),
      cl::values(
          clEnumValN(ReportFormat::Text, "text",
                     "Diagnostics on standard error (the default)"),
          clEnumValN(ReportFormat::JSON, "json", "JSON on standard output"),
          clEnumValN(ReportFormat::SARIF, "sarif",
                     "SARIF 2.1.0 on standard output"))};
  Option<cl::opt<bool>> warningsAreErrors{
      *this, "Werror", cl::desc("Make each warning an error")};
};
} // namespace

static FailureOr<CheckResult> checkPath(InputFile &file, StringRef path,
                                        const CheckOptions &options) {
  if (llvm::Error error = file.open(path)) {
    reportCommandError(std::move(error));
    return failure();
  }
  return checkFile(file.sources, file.context, options);
}

int CheckCommand::run(DriverOptions &options) {
  Report report;
  report.warningsAreErrors = warningsAreErrors;
  // One context prints all findings. It can reopen any file to quote a line,
  // but not standard input, so that input's context has priority.
  std::unique_ptr<InputFile> diagnosticInput;
  for (const std::string &path : inputPaths) {
    auto file = std::make_unique<InputFile>();
    FailureOr<CheckResult> result = checkPath(*file, path, options.check);
    if (failed(result)) {
      report.unread.push_back(path);
      continue;
    }
    report.files.push_back({path, std::move(result->kernels)});
    llvm::move(result->findings, std::back_inserter(report.findings));
    if (!diagnosticInput || path == "-")
      diagnosticInput = std::move(file);
  }
  mergeFindings(report.findings);

  std::string text;
  llvm::raw_string_ostream stream(text);
  if (format == ReportFormat::JSON)
    writeJSON(report, stream);
  else if (format == ReportFormat::SARIF)
    writeSARIF(report, stream);
  else if (diagnosticInput)
    (void)emitFindings(report.findings, &diagnosticInput->context,
                       warningsAreErrors);
  if (llvm::Error error = writeOutput("-", text))
    return reportCommandError(std::move(error));
  if (!report.unread.empty())
    return badInputStatus;
  auto isError = [&](const Finding &finding) {
    return finding.isError(warningsAreErrors);
  };
  return llvm::any_of(report.findings, isError) ? kernelErrorStatus : 0;
}

Command &gpusafe::getCheckCommand() {
  static CheckCommand command;
  return command;
}
