//===- RoundingBounds.h - How far outputs may deviate ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A library function, or a reduction whose order is unspecified, has several
// valid results. Running a kernel again with an error in each such result
// (`Launch::perturbation`) shows which outputs depend on them, and how
// strongly. The other outputs keep a bound of zero.

#ifndef GPUSAFE_INTERPRETER_ROUNDINGBOUNDS_H
#define GPUSAFE_INTERPRETER_ROUNDINGBOUNDS_H

#include "GpuSafe/Interpreter/Execution.h"

#include "llvm/ADT/DenseSet.h"

namespace mlir::gpusafe::interpreter {

class RoundingBounds {
public:
  /// Widens the bounds to the differences between two runs of one version.
  void addPerturbedRun(const Execution &nominal, const Execution &perturbed);

  /// Returns the absolute difference that an array's scalar may have.
  double getBound(size_t argumentIndex, size_t scalarIndex) const;
  /// Returns whether a line of the printed output depends on the rounding.
  bool isInexactLine(size_t lineIndex) const {
    return inexactLines.contains(lineIndex);
  }

private:
  /// The largest observed deviation of each scalar of each argument. The entry
  /// of an argument that never deviated is empty.
  std::vector<std::vector<double>> deviations;
  DenseSet<size_t> inexactLines;
};

/// Returns the first line that only one execution printed, apart from the
/// inexact lines of `bounds`.
std::optional<Difference> comparePrintedOutput(const Execution &before,
                                               const Execution &after,
                                               const RoundingBounds &bounds);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_ROUNDINGBOUNDS_H
