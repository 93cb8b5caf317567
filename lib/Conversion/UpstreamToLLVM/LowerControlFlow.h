//===- LowerControlFlow.h - Lowers affine and scf ops ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_LOWERCONTROLFLOW_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_LOWERCONTROLFLOW_H

#include "../Common/LoweringUnits.h"

namespace mlir::gpusafe {

/// Lowers the affine ops and the parallel loops of `unit` to sequential scf
/// ops.
LogicalResult lowerToSequentialOps(LoweringUnit &unit);

/// Lowers the sequential scf ops of `unit` to the cf dialect. Unless
/// `ignoresSingleBlock` is set, it skips those in a region that must remain one
/// block, and sets `unit.mayHaveStructuredOps` if there is such a region.
LogicalResult lowerToBranches(LoweringUnit &unit, bool ignoresSingleBlock);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_LOWERCONTROLFLOW_H
