//===- GPUCollectives.h - Lowers the gpu dialect's collectives ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each `target` here must be a GPU.

#ifndef GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_GPUCOLLECTIVES_H
#define GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_GPUCOLLECTIVES_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

/// Adds `uniform` to each reduction and broadcast in `module` that all the
/// threads of its scope reach.
void markUniformCollectives(Operation *module);

/// Replaces `op`, unless upstream lowers it correctly for `target`.
LogicalResult lowerBroadcast(gpu::SubgroupBroadcastOp op, const Target &target);

/// Corrects or replaces each gpu.shuffle in `module` that upstream would lower
/// incorrectly.
void legalizeShuffles(Operation *module, const Target &target);

/// Expands each gpu.subgroup_reduce in `module` to exchanges among its active
/// lanes.
void expandSubgroupReductions(Operation *module, const Target &target);

/// Expands each uniform gpu.all_reduce in `module`.
void expandWorkgroupReductions(Operation *module, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_GPUCOLLECTIVES_GPUCOLLECTIVES_H
