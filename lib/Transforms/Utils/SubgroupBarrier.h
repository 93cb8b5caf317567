//===- SubgroupBarrier.h - A barrier for one subgroup ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_SUBGROUPBARRIER_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_SUBGROUPBARRIER_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Builders.h"

namespace mlir::gpusafe {

/// Creates a barrier that orders the memory accesses of a full subgroup.
void createSubgroupBarrier(ImplicitLocOpBuilder &builder, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_SUBGROUPBARRIER_H
