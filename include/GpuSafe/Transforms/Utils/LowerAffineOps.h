//===- LowerAffineOps.h - Lowers nested affine ops ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_UTILS_LOWERAFFINEOPS_H
#define GPUSAFE_TRANSFORMS_UTILS_LOWERAFFINEOPS_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Applies `lowerAffineOp` to each affine op inside `root`.
LogicalResult lowerAffineOps(Operation *root);

/// Also lowers affine.linearize_index and affine.delinearize_index.
LogicalResult lowerAllAffineOps(Operation *root);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_LOWERAFFINEOPS_H
