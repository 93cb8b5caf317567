//===- Options.h - The options of every front end -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each option of compile, check and run is one row of the table in Options.cpp.
// The command line, the pass pipelines, the C API and Python enumerate the rows
// of their scope, collect the values as text, and call `parseOptions`. The row
// "fold-tails" is spelled:
//
//   gpusafe compile --no-fold-tails
//   --gpusafe-lower-to-nvvm=fold-tails=false
//   gpusafeJobSetOption(job, "fold-tails", "false")
//   gpusafe.compile(source, target, fold_tails=False)

#ifndef GPUSAFE_DRIVER_OPTIONS_H
#define GPUSAFE_DRIVER_OPTIONS_H

#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Driver/Compile.h"
#include "GpuSafe/Driver/Run.h"

#include <map>

namespace mlir::gpusafe {

/// An entry point that takes options.
enum class OptionScope {
  Compile,
  /// `Compile` with `EmitKind::Upstream`, which C and Python offer.
  Optimize,
  Check,
  Run,
  /// The `gpusafe-lower-to-*` pass pipelines.
  Pipeline,
};

/// The syntax of an option's value.
enum class OptionKind {
  /// "true" or "false".
  Flag,
  Integer,
  Float,
  String,
  /// One to three comma-separated positive integers.
  Dimensions,
  /// The name of one `OptionChoice`.
  Choice,
  /// Any number of comma-separated names of `OptionChoice`s.
  ChoiceList,
  /// The path of a file.
  Path,
};

struct OptionChoice {
  StringRef name;
  StringRef help;
};

/// The result of parsing. A scope sets only the member that it uses;
/// `OptionScope::Pipeline` sets `compile`.
struct DriverOptions {
  CompileOptions compile;
  CheckOptions check;
  RunOptions run;
};

/// The unparsed value of an option.
struct OptionText {
  /// Returns an error that says that the option takes `expected`.
  llvm::Error createError(const Twine &expected) const;

  /// The option's name, as the front end spells it.
  std::string name;
  StringRef text;
};

/// Parses one option's value into its field of `DriverOptions`.
struct OptionParser {
  OptionKind kind;
  std::function<llvm::Error(const OptionText &, DriverOptions &)> parse;
  std::vector<OptionChoice> choices = {};
  /// For a flag, whether it is true unless it is given.
  bool isOnByDefault = false;
};

/// One row of the option table.
struct OptionInfo {
  StringRef name;
  SmallVector<OptionScope, 3> scopes;
  /// For a flag, an imperative phrase, which "Do not" can negate.
  StringRef help;
  OptionParser parser;
  /// The placeholder for the value in `--help`.
  StringRef valueName = {};
  /// If not empty, the command line has this prefix, as in `-O2`, and not
  /// `name`.
  StringRef commandLinePrefix = {};
  bool isRequired = false;
  /// Whether the option is for measurements and tests, and not in `--help`.
  bool isHidden = false;
  /// Whether the option takes several values, which `repeatedValueSeparator`
  /// separates in `OptionValues`.
  bool isRepeatable = false;
};

constexpr StringLiteral repeatedValueSeparator = ";";

/// Returns the options of `scope`, in the order of the table.
SmallVector<const OptionInfo *> getOptions(OptionScope scope);

/// The text of each option that was given, by `OptionInfo::name`.
using OptionValues = std::map<std::string, std::string, std::less<>>;

/// Parses `values`. Fails on an invalid value, a missing required option, or a
/// name that `scope` lacks. An error spells a name as the command line does if
/// `isCommandLine` is set.
llvm::Expected<DriverOptions> parseOptions(OptionScope scope,
                                           const OptionValues &values,
                                           bool isCommandLine = false);

/// Returns the default `LoweringOptions`, with the fields that `options` also
/// has copied from it. The target is not copied.
LoweringOptions getLoweringOptions(const CompileOptions &options);

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_OPTIONS_H
