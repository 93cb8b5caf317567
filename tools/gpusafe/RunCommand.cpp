//===- RunCommand.cpp - gpusafe run ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Command.h"
#include "GpuSafe/Driver/Run.h"
#include "GpuSafe/Interpreter/Npy.h"
#include "GpuSafe/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <chrono>

using namespace mlir;
using namespace mlir::gpusafe;
using interpreter::Argument;
using interpreter::Array;
namespace cl = llvm::cl;

namespace {
class RunCommand : public Command {
public:
  RunCommand()
      : Command("run",
                "Run a kernel or a host program on a reference GPU, on the CPU",
                OptionScope::Run) {}

private:
  int run(DriverOptions &options) override;
  llvm::Expected<std::vector<std::string>> getPositionals() const;

  Option<cl::list<std::string>> plainArguments{
      *this, cl::Positional, cl::desc("FILE ARG... (.npy files and numbers)")};
  /// `cl` takes a negative number for an unknown option, and puts it here.
  Option<cl::list<std::string>> dashPrefixedArguments{*this, cl::Sink,
                                                      cl::Hidden};
  Option<cl::opt<std::string>> outputDirectory{
      *this, "save", cl::value_desc("dir"),
      cl::desc("Write each buffer to dir/argN.npy")};
  Option<cl::opt<std::string>> otherVersionPath{
      *this, "against", cl::value_desc("file"),
      cl::desc("Compare with another version of the kernel")};
};

/// Prints a progress line on the terminal, once a run has taken a second.
struct ProgressPrinter {
  using Clock = std::chrono::steady_clock;

  void operator()(uint64_t finishedBlocks, uint64_t totalBlocks) {
    if (finishedBlocks == totalBlocks) {
      if (isShown)
        llvm::errs() << "\r\033[K";
      isShown = false;
      return;
    }
    Clock::time_point now = Clock::now();
    if (now < nextUpdate)
      return;
    nextUpdate = now + std::chrono::milliseconds(200);
    isShown = true;
    llvm::errs() << llvm::formatv("\r{0} of {1} blocks, {2:s}\033[K",
                                  finishedBlocks, totalBlocks, now - start);
  }

  Clock::time_point start = Clock::now();
  Clock::time_point nextUpdate = start + std::chrono::seconds(1);
  bool isShown = false;
};
} // namespace

/// Returns the input path and the kernel arguments, in command-line order.
llvm::Expected<std::vector<std::string>> RunCommand::getPositionals() const {
  std::map<unsigned, std::string> positionals;
  for (auto [index, text] : llvm::enumerate(plainArguments))
    positionals[plainArguments.getPosition(index)] = text;
  for (auto [index, text] : llvm::enumerate(dashPrefixedArguments)) {
    if (double number = 0; !llvm::to_float(text, number))
      return llvm::createStringError("unknown option '" + text +
                                     "'; see gpusafe run --help");
    positionals[dashPrefixedArguments.getPosition(index)] = text;
  }
  if (positionals.empty())
    return llvm::createStringError(
        "a file is needed, such as: gpusafe run FILE "
        "--grid 1 --block 32 data.npy");
  auto inOrder = llvm::make_second_range(positionals);
  return std::vector<std::string>(inOrder.begin(), inOrder.end());
}

/// Parses a Boolean or a number, or else reads the .npy file named `text`.
static llvm::Expected<Argument> parseKernelArgument(StringRef text) {
  if (text.equals_insensitive("true") || text.equals_insensitive("false"))
    return Argument(int64_t(text.equals_insensitive("true")));
  StringRef digits = text;
  bool isNegative = digits.consume_front("-");
  if (!isNegative)
    digits.consume_front("+");
  // A leading zero does not mean octal.
  unsigned radix = digits.consume_front_insensitive("0x") ? 16 : 10;
  APInt magnitude;
  if (!digits.getAsInteger(radix, magnitude) &&
      !(isNegative && magnitude.isZero())) {
    APInt value = magnitude.zext(magnitude.getBitWidth() + 1);
    if (isNegative)
      value.negate();
    return value.isSignedIntN(64)
               ? Argument(value.getSExtValue())
               : Argument(llvm::APSInt(value, /*isUnsigned=*/false));
  }
  if (double real = 0; !text.empty() && llvm::to_float(text, real))
    return Argument(real);

  bool isTable = text.consume_front("table:");
  std::optional<std::string> tensorMap;
  if (text.consume_front("tensormap:")) {
    if (!text.contains(':'))
      return llvm::createStringError(
          "a tensor map is written as tensormap:PARAMETERS:FILE.npy, not "
          "'tensormap:" +
          text + "'");
    tensorMap = text.split(':').first;
    text = text.split(':').second;
  }
  auto buffer = readInput(text, /*maxBytes=*/SIZE_MAX);
  if (!buffer && !text.ends_with(".npy")) {
    llvm::consumeError(buffer.takeError());
    return llvm::createStringError("the argument '" + text +
                                   "' is neither a number nor a .npy file");
  }
  if (!buffer)
    return buffer.takeError();
  llvm::Expected<Array> array = parseNpy((*buffer)->getBuffer());
  if (!array)
    return llvm::createStringError("cannot read '" + text +
                                   "': " + llvm::toString(array.takeError()));
  array->isTable = isTable;
  array->tensorMap = std::move(tensorMap);
  return Argument(std::move(*array));
}

static llvm::Error createOutputDirectory(StringRef path) {
  std::error_code error = llvm::sys::fs::create_directories(path);
  if (!error && !llvm::sys::fs::is_directory(path))
    error = std::make_error_code(std::errc::not_a_directory);
  if (error)
    return llvm::createStringError("cannot write to '" + path +
                                   "': " + error.message());
  return llvm::Error::success();
}

static llvm::Error saveBuffers(StringRef directory,
                               ArrayRef<Argument> arguments) {
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    const auto *array = std::get_if<Array>(&argument);
    if (!array)
      continue;
    std::string path = llvm::formatv("{0}/arg{1}.npy", directory, index);
    if (llvm::Error error = writeOutput(path, printNpy(*array)))
      return error;
  }
  return llvm::Error::success();
}

int RunCommand::run(DriverOptions &options) {
  llvm::Expected<std::vector<std::string>> positionals = getPositionals();
  if (!positionals)
    return reportCommandError(positionals.takeError());
  if (llvm::sys::Process::StandardErrIsDisplayed())
    options.run.progress = ProgressPrinter();
  InputFile file;
  std::optional<InputFile> otherFile;
  if (otherVersionPath.getNumOccurrences()) {
    otherFile.emplace();
    if (llvm::Error error = otherFile->open(otherVersionPath))
      return reportCommandError(std::move(error));
    options.run.against = {otherFile->sources, &otherFile->context};
  }
  if (llvm::Error error = file.open(positionals->front()))
    return reportCommandError(std::move(error));
  std::vector<Argument> arguments;
  for (StringRef text : llvm::drop_begin(*positionals)) {
    llvm::Expected<Argument> argument = parseKernelArgument(text);
    if (!argument)
      return reportCommandError(argument.takeError());
    arguments.push_back(std::move(*argument));
  }
  // An unusable directory must fail before a long run, not after it.
  if (!outputDirectory.empty())
    if (llvm::Error error = createOutputDirectory(outputDirectory))
      return reportCommandError(std::move(error));

  FailureOr<RunResult> result = gpusafe::run({file.sources, &file.context},
                                             options.run, std::move(arguments));
  if (failed(result))
    return badInputStatus;
  llvm::outs() << result->printed;
  if (!outputDirectory.empty())
    if (llvm::Error error = saveBuffers(outputDirectory, result->arguments))
      return reportCommandError(std::move(error));
  return result->hasErrors ? kernelErrorStatus : 0;
}

Command &gpusafe::getRunCommand() {
  static RunCommand command;
  return command;
}
