//===- RunComparison.cpp - Compares two versions --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two things that the execution model leaves unspecified can explain differing
// values: the rounding of some results, and reconvergence. The comparison runs
// the versions again to test each explanation, and only if the values differ.

#include "RunComparison.h"
#include "GpuSafe/Interpreter/RoundingBounds.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The number of perturbed runs of a version: upward, downward, and with random
/// directions.
static constexpr unsigned maxPerturbedRuns = 6;

namespace {
struct VersionComparison {
  /// Returns the differences between two executions with `settings`.
  FailureOr<SmallVector<Difference>> findDifferences(const Execution &before,
                                                     const Execution &after);
  FailureOr<Execution> runAgain(const RunVersion &version,
                                const HostLaunch &changedSettings) const;
  void emitDifference(const Difference &difference) const;

  const RunVersion &first, &second;
  const RunOptions &options;
  HostLaunch settings;
  ArrayRef<Argument> arguments;

private:
  std::optional<Difference> compareTraces(const Execution &before,
                                          const Execution &after) const;
  std::optional<Difference> compareOutputs(const Execution &before,
                                           const Execution &after,
                                           const RoundingBounds &bounds) const;
};
} // namespace

FailureOr<Execution>
VersionComparison::runAgain(const RunVersion &version,
                            const HostLaunch &changedSettings) const {
  FailureOr<Execution> execution = version.run(changedSettings, arguments);
  if (failed(execution) || execution->wasCancelled)
    return failure();
  return execution;
}

/// Compares symmetrically: participants differ only if neither execution
/// refines the other.
std::optional<Difference>
VersionComparison::compareTraces(const Execution &before,
                                 const Execution &after) const {
  if (second.isOptimized)
    return std::nullopt;
  Execution filtered;
  filtered.geometry = after.geometry;
  filtered.trace = after.trace;
  // Lowering an access to a resource handle adds a waterfall loop, whose
  // collectives have no counterpart in the source.
  if (!after.trace.empty() && hasHandleAccess(*first.source.module))
    llvm::erase_if(filtered.trace, [](const CollectiveEvent &event) {
      StringRef name = getInstructionName(event.op);
      return name.contains(".ballot") || name.contains(".readlane") ||
             name.contains(".readfirstlane");
    });
  std::optional<Difference> difference = compareParticipants(before, filtered);
  if (difference && compareParticipants(filtered, before))
    return difference;
  return std::nullopt;
}

std::optional<Difference>
VersionComparison::compareOutputs(const Execution &before,
                                  const Execution &after,
                                  const RoundingBounds &bounds) const {
  if (auto difference =
          compareValues(before, after, options.tolerance, &bounds))
    return difference;
  // A tolerance cannot be applied to text.
  if (options.tolerance || !(options.againstCompiled || first.isProgram))
    return std::nullopt;
  return comparePrintedOutput(before, after, bounds);
}

FailureOr<SmallVector<Difference>>
VersionComparison::findDifferences(const Execution &before,
                                   const Execution &after) {
  SmallVector<Difference> differences;
  if (std::optional<Difference> participants = compareTraces(before, after))
    differences.push_back(*participants);
  RoundingBounds bounds;
  std::optional<Difference> values = compareOutputs(before, after, bounds);
  HostLaunch perturbed = settings;
  perturbed.launch.recordTrace = false;
  for (unsigned seed = 1; values && seed <= maxPerturbedRuns; ++seed) {
    perturbed.launch.perturbation = seed;
    for (auto [version, nominal] :
         {std::pair(&first, &before), std::pair(&second, &after)}) {
      // The compiler may replace an approximation by a more exact one.
      perturbed.launch.perturbsApproximations = options.againstCompiled &&
                                                version == &first &&
                                                nominal->approximateOp;
      if (!nominal->hasUnspecifiedRounding &&
          !perturbed.launch.perturbsApproximations)
        continue;
      GPUSAFE_DEBUG("driver")
          << "results differ; rerunning with perturbation " << seed;
      FailureOr<Execution> execution = runAgain(*version, perturbed);
      if (failed(execution))
        return failure();
      bounds.addPerturbedRun(*nominal, *execution);
    }
    values = compareOutputs(before, after, bounds);
  }
  if (values)
    differences.push_back(*values);
  return differences;
}

void VersionComparison::emitDifference(const Difference &difference) const {
  emitError((difference.before ? difference.before : first.op)->getLoc())
      << difference.message;
  // The second version may have its own context, so these cannot be notes.
  if (difference.after)
    emitRemark(difference.after->getLoc(),
               "the collective of the second version");
  Operation *firstOp = first.execution.approximateOp;
  Operation *secondOp = second.execution.approximateOp;
  if (difference.kind == Difference::Values && !firstOp != !secondOp)
    emitRemark((firstOp ? firstOp : secondOp)->getLoc())
        << "only the " << (firstOp ? "first" : "second")
        << " version executes an approximate instruction";
}

static bool hasUnspecifiedConvergence(const RunVersion &version) {
  return llvm::any_of(
      version.execution.trace,
      [](const CollectiveEvent &event) { return !event.isSpecified; });
}

FailureOr<bool> gpusafe::compareVersions(const RunVersion &first,
                                         const RunVersion &second,
                                         const RunOptions &options,
                                         const HostLaunch &settings,
                                         ArrayRef<Argument> arguments) {
  VersionComparison comparison = {first, second, options, settings, arguments};
  comparison.settings.launch.progressCallback = nullptr;
  comparison.settings.launch.recordProfile = false;
  FailureOr<SmallVector<Difference>> differences =
      comparison.findDifferences(first.execution, second.execution);
  if (failed(differences))
    return failure();
  if (differences->size() == 1 &&
      differences->front().kind == Difference::Values &&
      !settings.launch.meetEarly &&
      (hasUnspecifiedConvergence(first) || hasUnspecifiedConvergence(second))) {
    GPUSAFE_DEBUG("driver")
        << "results differ; rerunning with early reconvergence";
    comparison.settings.launch.meetEarly = true;
    FailureOr<Execution> before =
        comparison.runAgain(first, comparison.settings);
    FailureOr<Execution> after =
        comparison.runAgain(second, comparison.settings);
    if (failed(before) || failed(after))
      return failure();
    FailureOr<SmallVector<Difference>> remaining =
        comparison.findDifferences(*before, *after);
    if (failed(remaining))
      return failure();
    if (remaining->empty()) {
      emitWarning(first.op->getLoc()) << "the results depend on unspecified "
                                         "reconvergence; the two versions "
                                         "agree with --meet-early";
      return false;
    }
  }
  for (const Difference &difference : *differences)
    comparison.emitDifference(difference);
  return !differences->empty();
}
