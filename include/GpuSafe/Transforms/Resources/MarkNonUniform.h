//===- MarkNonUniform.h - Nonuniform resource indices ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_RESOURCES_MARKNONUNIFORM_H
#define GPUSAFE_TRANSFORMS_RESOURCES_MARKNONUNIFORM_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Returns the `spirv.AccessChain` op `chain` and the ops that derive pointers
/// and images from it. These carry the `NonUniform` decoration of its index.
SmallVector<Operation *> getDerivedResourceOps(Operation *chain);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_RESOURCES_MARKNONUNIFORM_H
