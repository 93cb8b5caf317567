//===- EarlyExit.h - Recognises bounds checks -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_EARLYEXIT_H
#define GPUSAFE_LIB_CHECK_EARLYEXIT_H

#include "DivergenceCandidate.h"

namespace mlir::gpusafe {

/// Returns whether `branch` is a structured loop, or the only branch that exits
/// its cycle other than to unreachable code.
bool isSoleExitingBranch(DeviceCallGraph &callGraph, Operation *branch);

/// Returns whether `candidate` compares a thread index with a uniform run-time
/// bound, and the threads that fail the comparison exit without further
/// effects.
bool isEarlyExit(const DivergenceCandidate &candidate,
                 UniformityAnalysis &analysis);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_EARLYEXIT_H
