//===- ResourceHandles.h - Lowers resource handles ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Hardware reads a buffer descriptor or a texture handle once for a whole
// subgroup. Where a back end cannot prove a handle uniform, it wraps each
// access in a waterfall loop over the distinct handles of the active lanes. On
// GPUs, these functions remove or merge such loops. In shaders, they insert the
// intrinsic that requests one.

#ifndef GPUSAFE_CONVERSION_RESOURCEHANDLES_RESOURCEHANDLES_H
#define GPUSAFE_CONVERSION_RESOURCEHANDLES_RESOURCEHANDLES_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Builders.h"

namespace mlir::gpusafe {

/// Inserts the `nonuniformindex` intrinsic of Vulkan or DirectX directly before
/// each binding whose index depends on a nonuniform annotation, and removes all
/// other annotations.
void insertShaderMarkers(Operation *root);
/// Returns whether `root` creates an `llvm.spv` or `llvm.dx` handle.
bool hasShaderBinding(Operation *root);
/// Creates the `nonuniformindex` intrinsic for `index`, an operand of a
/// binding, and returns its result.
Value createShaderMarker(OpBuilder &builder, OpOperand &index);

/// Reads each subgroup-uniform index that selects a handle from the first
/// active lane. This runs before lowering, which drops the
/// `gpusafe.assume_uniform` ops and may drop the block size that prove the
/// index uniform. `indexWidth` is the number of bits of `index`.
void scalarizeUniformIndices(Operation *root, const Target &target,
                             unsigned indexWidth);

/// Returns whether `scalarizeHandles` may change `root`, now or after further
/// optimisation.
bool hasScalarizableHandles(Operation *root, const Target &target);

/// Reads each subgroup-uniform handle in `root` from one lane, and makes the
/// accesses through each divergent handle share a waterfall loop. `root` is in
/// the LLVM dialect. Returns whether it changed.
FailureOr<bool> scalarizeHandles(Operation *root, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_RESOURCEHANDLES_RESOURCEHANDLES_H
