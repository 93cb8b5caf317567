//===- StructuredLowering.h - Entry points --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_STRUCTURED_LOWERING_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_STRUCTURED_LOWERING_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::gpusafe {

/// Rewrites or reports the affine, scf, memref and gpu ops of `module` that
/// upstream mishandles, before any of upstream's patterns run.
LogicalResult prepareStructuredOps(Operation *module, const Target &target);

/// Adds the conversions to the LLVM dialect that take priority over upstream's.
void populateStructuredConversions(const Target &target,
                                   LLVMTypeConverter &converter,
                                   RewritePatternSet &patterns);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_STRUCTURED_LOWERING_H
