//===- DivergentBranches.h - Divergent control dependences ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Finds the divergent branches on which given ops are control dependent. For
// the store below, the result is the inner scf.if:
//
//   scf.if %uniform {
//     scf.if %isEvenThread { memref.store %x, %buffer[%i] : memref<?xf32> }
//   }

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_DIVERGENTBRANCHES_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_DIVERGENTBRANCHES_H

#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"

namespace mlir::gpusafe {

/// Returns the results of `findControllingBranches` at which the lanes of a
/// subgroup may take different edges.
SmallVector<Operation *>
findDivergentControllingBranches(Operation *root, ArrayRef<Operation *> ops);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_DIVERGENTBRANCHES_H
