//===- CompileCommand.cpp - gpusafe compile -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Command.h"
#include "GpuSafe/Driver/Compile.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/Support/Process.h"

using namespace mlir;
using namespace mlir::gpusafe;
namespace cl = llvm::cl;

namespace {
class CompileCommand : public Command {
public:
  CompileCommand()
      : Command("compile", "Compile MLIR or LLVM IR for a target",
                OptionScope::Compile) {}

private:
  int run(DriverOptions &options) override;

  Option<cl::opt<std::string>> inputPath{*this, cl::Positional, cl::Required,
                                         cl::desc("FILE")};
  Option<cl::opt<std::string>> outputPath{
      *this, "o", cl::init("-"), cl::value_desc("file"),
      cl::desc("The output file; by default standard output")};
};
} // namespace

int CompileCommand::run(DriverOptions &options) {
  if (options.compile.emit == EmitKind::Binary && outputPath == "-" &&
      llvm::sys::Process::StandardOutIsDisplayed())
    return reportCommandError(llvm::createStringError(
        "standard output is a terminal, so --emit bin needs -o FILE"));
  if (options.compile.manifestPath == outputPath)
    return reportCommandError(llvm::createStringError(
        "--manifest and -o name the same output '" + outputPath + "'"));
  // A manifest must not be written for code that cannot be.
  if (!options.compile.manifestPath.empty())
    if (llvm::Error error = checkOutputPath(outputPath))
      return reportCommandError(std::move(error));
  InputFile file;
  if (llvm::Error error = file.open(inputPath))
    return reportCommandError(std::move(error));
  bool kernelHasErrors = false;
  FailureOr<std::string> code =
      compile(file.sources, file.context, options.compile, &kernelHasErrors);
  if (failed(code))
    return kernelHasErrors ? kernelErrorStatus : badInputStatus;
  return reportCommandError(writeOutput(outputPath, *code));
}

Command &gpusafe::getCompileCommand() {
  static CompileCommand command;
  return command;
}
