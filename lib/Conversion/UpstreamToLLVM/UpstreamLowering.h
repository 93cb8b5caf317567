//===- UpstreamLowering.h - Functions that the passes share ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_UPSTREAMLOWERING_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_UPSTREAMLOWERING_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Whether `op` manages GPU memory without a stream. Upstream lowers most of
/// these ops only in their asynchronous form.
bool isSynchronousHostOp(Operation *op);

/// Does to `root` what `--gpusafe-cut-affine-chains` does.
void cutAffineChains(Operation *root);

/// Reports `op`, a lowered op, if it would crash the translation to LLVM IR.
LogicalResult checkTranslatable(Operation *op);

/// Calls `finalizeOp` on each op of the converted `module`, and removes the
/// casts that cancel. Reports the first op that cannot be translated for
/// `target`. `finalizeOp` may erase an op that has no regions.
LogicalResult finalizeLowering(Operation *module, const Target &target,
                               function_ref<void(Operation *)> finalizeOp);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_UPSTREAMLOWERING_H
