//===- TargetAttr.h - Attributes for code generation ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CONVERSION_UPSTREAMTOLLVM_TARGETATTR_H
#define GPUSAFE_CONVERSION_UPSTREAMTOLLVM_TARGETATTR_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe {

/// Returns the #nvvm.target or #rocdl.target of `module` once it is lowered for
/// the GPU `target`. The optimisation level, the flags and the `link` files of
/// the existing attribute are kept.
Attribute createTargetAttr(gpu::GPUModuleOp module, const Target &target);

/// Limits each kernel in `module` to the 256 threads of upstream's default on
/// AMD, if it declares no block size and all its launches have constant sizes
/// within that limit. The back end may then use more registers.
void limitBlockSizesToLaunches(ModuleOp module);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_UPSTREAMTOLLVM_TARGETATTR_H
