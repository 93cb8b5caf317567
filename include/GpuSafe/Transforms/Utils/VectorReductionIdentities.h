//===- VectorReductionIdentities.h - Exact identities ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's lowering of a float vector reduction fills masked lanes with
// finite values, and starts a sum from +0.0. That loses the infinities and
// -0.0. This rewrite makes the exact identity explicit:
//
//   %r = vector.mask %m { vector.reduction <add>, %v }
// becomes
//   %masked = arith.select %m, %v, dense<-0.0>
//   %r = vector.reduction <add>, %masked, -0.0

#ifndef GPUSAFE_TRANSFORMS_UTILS_VECTORREDUCTIONIDENTITIES_H
#define GPUSAFE_TRANSFORMS_UTILS_VECTORREDUCTIONIDENTITIES_H

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::gpusafe {

/// Rewrites each float vector.reduction and vector.multi_reduction in `root`.
void correctVectorReductions(Operation *root);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_VECTORREDUCTIONIDENTITIES_H
