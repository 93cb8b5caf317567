//===- SimplifyKernel.h - Safe cleanup of structured code -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's canonicalizer runs folders that change values, and its CSE merges
// collectives that have different participants. This cleanup does neither.

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_SIMPLIFYKERNEL_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_SIMPLIFYKERNEL_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Folds integer arithmetic and each scf.if with a constant condition, merges
/// equal ops that have no effect and do not depend on other threads, and erases
/// dead ones, in all regions of `root`.
void simplifyKernel(Operation *root);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_SIMPLIFYKERNEL_H
