//===- Check.h - The convergence checker ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds collectives that only some of their participating threads reach, and
// divergent resource indices in shaders. docs/checker.md defines the rules.

#ifndef GPUSAFE_CHECK_CHECK_H
#define GPUSAFE_CHECK_CHECK_H

#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Location.h"
#include "mlir/Pass/Pass.h"

#include <string>
#include <vector>

namespace mlir::gpusafe {

/// The ops of a finding. `collective` and `branch` may belong to an analysis
/// clone, which has the original locations and is valid only during the call of
/// the observer.
struct Cause {
  /// The kernel, or the function without callers, that was checked.
  Operation *root;
  Operation *collective, *branch;
  /// Whether `branch` may keep participants from `collective`. This is false
  /// for a finding that only reports an unknown mask, argument, callee or
  /// reconvergence point.
  bool mayExcludeThreads;
};

struct CheckOptions {
  /// The subgroup size of the target. If it is 0, the size comes from the IR,
  /// or else both 32 and 64 are checked.
  unsigned subgroupSize = 0;
  /// The block size of kernels that declare none.
  std::optional<Dimensions> blockSize;
  /// Called for each finding about a collective, before findings are merged.
  function_ref<void(const Cause &)> observer = nullptr;
  /// Whether the target is Vulkan or DirectX, if one is given.
  std::optional<bool> isShader = std::nullopt;
  /// As in `TargetInfo`. Repair reads it before it adds workgroup memory.
  bool restrictsWorkgroupMemoryToKernels = false;
  /// Whether to check resource indices. Clear it if they will be marked later.
  bool checksIndices = true;
  /// Overrides `LaunchConfig::hasHalfWavePermute`, if a target is given.
  std::optional<bool> hasHalves = std::nullopt;

  /// Sets the fields that depend on `target`.
  void setTarget(const Target &target);
};

/// A source location. Lines and columns start at 1; 0 is unknown.
struct SourcePlace {
  auto operator<=>(const SourcePlace &) const = default;

  std::string file;
  unsigned line = 0, column = 0;
};

/// A collective, and a divergent branch that controls it. For a resource index,
/// both locations are that of the resource lookup.
struct Finding {
  /// In order of decreasing severity. The first two are errors, and the others
  /// are warnings.
  enum Rule { DivergentCollective, NonUniformIndex, EarlyExit, Unproven };
  struct Note {
    enum Kind { Call, Branch, Source, Cure } kind;
    SourcePlace place;
    std::string message;
  };

  StringRef getRuleName() const { return getRuleName(rule); }
  static StringRef getRuleName(Rule rule);
  bool isError(bool warningsAreErrors = false) const {
    return warningsAreErrors || rule < EarlyExit;
  }

  Rule rule;
  std::string message;
  SourcePlace collective, branch;
  /// Distinguishes collectives that have no source location. It is 0 for all
  /// others.
  unsigned identity = 0;
  /// Whether the branch is the only exit condition of a loop.
  bool isLoop = false;
  /// The call stack of the collective, innermost first, then at most one note
  /// of each other kind.
  std::vector<Note> notes;
  /// The names of the kernels, or functions without callers, that have this
  /// finding.
  std::vector<std::string> kernels;
};

struct CheckResult {
  struct Kernel {
    std::string name;
    /// The number of collectives that require a whole scope, a mask or a count,
    /// including those in callees.
    uint64_t collectives;
  };

  std::vector<Kernel> kernels;
  /// One finding for each pair of a collective and a branch, sorted by
  /// location.
  std::vector<Finding> findings;
};

/// Checks the device code in `root`. The IR is not modified.
CheckResult check(Operation *root, const CheckOptions &options = {});

/// Converts the pass options `target` and `blockSize`, either of which may be
/// empty. Emits an error if one is invalid.
FailureOr<CheckOptions> parseCheckOptions(MLIRContext *context,
                                          StringRef target,
                                          ArrayRef<int64_t> blockSize);

/// Returns the location that a finding reports for `op`: its innermost inlined
/// frame in user code, if it has one.
Location getUserLocation(Operation *op);

/// Sorts `findings` by location, and keeps the most severe one for each pair of
/// a collective and a branch.
void mergeFindings(std::vector<Finding> &findings);

/// Emits each of `findings` as a diagnostic, and fails if any is an error.
LogicalResult emitFindings(ArrayRef<Finding> findings, MLIRContext *context,
                           bool warningsAreErrors = false);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "GpuSafe/Check/Passes.h.inc"

} // namespace mlir::gpusafe

#endif // GPUSAFE_CHECK_CHECK_H
