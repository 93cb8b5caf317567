//===- Command.h - The base class of the subcommands ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TOOLS_GPUSAFE_COMMAND_H
#define GPUSAFE_TOOLS_GPUSAFE_COMMAND_H

#include "GpuSafe/Driver/Input.h"
#include "GpuSafe/Driver/Options.h"

#include "llvm/Support/CommandLine.h"

namespace mlir::gpusafe {

/// A subcommand of `gpusafe`. Constructing one registers it, with a
/// command-line option for each row of the option table in its scope.
class Command : public llvm::cl::SubCommand {
public:
  Command(StringRef name, StringRef description, OptionScope scope);
  virtual ~Command() = default;

  static llvm::cl::OptionCategory &getCategory();

  /// Parses the values of the table's options, and calls `run`.
  int parseAndRun();

protected:
  /// An option of `command`. `Base` is a `cl::opt` or a `cl::list`.
  template <typename Base>
  struct Option : Base {
    template <typename... Modifiers>
    explicit Option(Command &command, const Modifiers &...modifiers)
        : Base(modifiers..., llvm::cl::sub(command),
               llvm::cl::cat(getCategory())) {}
  };

  /// Runs the command, and returns the exit status.
  virtual int run(DriverOptions &options) = 0;

private:
  /// A row of the option table on the command line.
  struct TableOption {
    const OptionInfo *info;
    std::shared_ptr<llvm::cl::Option> option;
    /// Returns the value of `option` in the syntax of `parseOptions`.
    std::function<std::string()> getText;
  };

  TableOption createFlag(const OptionInfo &info);
  TableOption createChoiceOption(const OptionInfo &info);
  TableOption createTextOption(const OptionInfo &info);

  OptionScope scope;
  std::vector<TableOption> tableOptions;
  /// Owns the names and the help of negated flags.
  llvm::BumpPtrAllocator allocator;
};

/// Each returns its command, which the first call constructs. They are not
/// globals, because `gpusafe-opt` may be in the same library.
Command &getCheckCommand();
Command &getCompileCommand();
Command &getRunCommand();

/// An input whose diagnostics go to standard error.
struct InputFile : Input {
  InputFile() : Input(llvm::errs()) {}

  /// Reads `path`, and attributes later crashes to it.
  llvm::Error open(StringRef path);
};

/// Prints `error`, unless it is success, and returns the exit status for it.
int reportCommandError(llvm::Error error);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TOOLS_GPUSAFE_COMMAND_H
