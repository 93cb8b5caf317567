//===- TestCase.h - A kernel and its reference executions -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_TESTCASE_H
#define GPUSAFE_TEST_JUDGE_TESTCASE_H

#include "Generator/KernelGenerator.h"
#include "GpuSafe/Interpreter/Kernel.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::gpusafe::judge {

class UniformityOracle;

/// The message of a failure, or `std::nullopt` on success.
using Failure = std::optional<std::string>;

/// A generated kernel and the results of its launches. In each method, `code`
/// contains a version of that kernel.
class TestCase {
public:
  explicit TestCase(GeneratedKernel generated)
      : generated(std::move(generated)) {}

  /// Runs the launches of `source`, which may fault only at collectives.
  Failure runSource(ModuleOp source);
  /// Returns whether the execution model fully specifies some launch.
  bool isDefined() const;
  /// Returns the first mismatch between `code` and the source in those
  /// launches. Where `code` leaves reconvergence unspecified, it must match
  /// with and without early reconvergence. If `needsEarlyReconvergence` is not
  /// null, a mismatch of the latter kind only sets it.
  Failure findMismatch(ModuleOp code, bool comparesParticipants,
                       bool *needsEarlyReconvergence) const;
  /// Returns the first report of each launch that starts with a partial
  /// collective.
  std::vector<interpreter::Report> findDivergence(ModuleOp code) const;
  /// Returns the first violation of `oracle` in a launch without reports.
  Failure checkUniformity(UniformityOracle &oracle, ModuleOp code) const;

  GeneratedKernel generated;
  /// The result of `findDivergence` for the source.
  std::vector<interpreter::Report> divergenceReports;
  /// Whether some launch of the source has no report.
  bool hasCleanLaunch = false;

private:
  FailureOr<interpreter::Kernel> decodeKernel(ModuleOp code,
                                              bool isObservable = false) const;
  /// Returns the reconvergence policy for `input` where only one is tested. The
  /// inputs alternate.
  bool meetsEarly(size_t input) const {
    return (generated.seed / numTargets + input) % 2;
  }
  FailureOr<interpreter::Execution>
  launchKernel(const FailureOr<interpreter::Kernel> &kernel, size_t input,
               bool meetEarly, UniformityOracle *oracle = nullptr) const;

  /// The reference execution of each fully specified launch, by input index.
  SmallVector<std::pair<size_t, interpreter::Execution>, 0> expected;
};

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_TESTCASE_H
