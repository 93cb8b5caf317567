//===- Run.h - Runs a kernel or a program in the interpreter --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_DRIVER_RUN_H
#define GPUSAFE_DRIVER_RUN_H

#include "GpuSafe/Interpreter/Kernel.h"

#include "llvm/Support/SourceMgr.h"

namespace mlir::gpusafe {

/// A file to run. Its errors go to the diagnostic handlers of `context`, whose
/// registry must come from `registerAllDialects`.
struct RunInput {
  std::shared_ptr<llvm::SourceMgr> sources;
  MLIRContext *context;
};

struct RunOptions {
  /// The name of the kernel or the host function; may be empty if there is only
  /// one.
  std::string kernel;
  /// An unset field is taken from the IR. The default subgroup size is 32. A
  /// host function runs as a program only if `grid` and `block` are unset.
  interpreter::LaunchHints launch;
  uint64_t stepLimit = interpreter::Launch().stepLimit;
  /// See `Launch::meetEarly`.
  bool meetEarly = false;
  /// The kinds of report to suppress.
  SmallVector<interpreter::ReportKind> ignored;
  /// A second version of the kernel to compare with, and the tolerance for
  /// floats in that comparison.
  std::optional<RunInput> against;
  double tolerance = 0;
  /// Called periodically with the finished and the total number of blocks. The
  /// last call before any diagnostic has the two equal.
  std::function<void(uint64_t, uint64_t)> progress;
  /// See `DecodeOptions::target`.
  std::optional<Target> target;
  /// Whether the second version is the code that `compile` emits for `target`.
  bool againstCompiled = false;
  /// If not empty, the file that receives the profile of the last version.
  std::string profilePath;
  /// See `Launch::isCancelled`. A cancelled run fails without a diagnostic.
  std::function<bool()> isCancelled;
};

struct RunResult {
  /// The arguments after the run, followed by the results of a host function.
  std::vector<interpreter::Argument> arguments;
  /// The output of `printf` and of a host program's print functions.
  std::string printed;
  /// Whether a fault or a difference was emitted as an error.
  bool hasErrors = false;
};

/// Runs a kernel or a host function of the main buffer of `input`: MLIR text or
/// bytecode, LLVM text or bitcode, or PTX. Fails on invalid input; a fault in
/// the kernel sets `RunResult::hasErrors`.
FailureOr<RunResult> run(const RunInput &input, const RunOptions &options,
                         std::vector<interpreter::Argument> arguments);

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_RUN_H
