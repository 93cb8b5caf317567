//===- Diagnostics.h - The messages of findings ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_DIAGNOSTICS_H
#define GPUSAFE_LIB_CHECK_DIAGNOSTICS_H

#include "Classification.h"
#include "GpuSafe/Check/Check.h"

namespace mlir::gpusafe {

/// Returns the finding for `candidate`. `callers` are the calls that lead from
/// the root to the candidate's function, innermost first.
Finding buildCollectiveFinding(DeviceCallGraph &callGraph,
                               const DivergenceCandidate &candidate,
                               const Classification &classification,
                               ArrayRef<Operation *> callers);

/// Returns the finding for the resource `lookup`, whose index `source` makes
/// divergent, or may make divergent unless `isDefinite`.
Finding buildIndexFinding(DeviceCallGraph &callGraph, Operation *lookup,
                          Value source, bool isDefinite);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_DIAGNOSTICS_H
