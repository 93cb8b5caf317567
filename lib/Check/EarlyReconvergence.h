//===- EarlyReconvergence.h - Unspecified reconvergence -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_EARLYRECONVERGENCE_H
#define GPUSAFE_LIB_CHECK_EARLYRECONVERGENCE_H

#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"

namespace mlir::gpusafe {

/// Returns whether threads that diverge at the branch of `edge` can reach `op`
/// by different paths, or in different iterations, before they must reconverge.
bool mayReconvergeEarly(DeviceCallGraph &callGraph, BranchEdge edge,
                        Operation *op);

/// Returns whether `edge` dominates `node`. Both are in `cfg`.
bool edgeDominates(Cfg &cfg, BranchEdge edge, unsigned node);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_EARLYRECONVERGENCE_H
