//===- VectorLowering.h - Entry points ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The steps that rewrite the vector ops which upstream lowers incorrectly.

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_LOWERING_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_LOWERING_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::gpusafe {

/// Rewrites or reports the vector ops of `module` that upstream mishandles,
/// before any of upstream's patterns run.
LogicalResult prepareVectorOps(Operation *module, const Target &target);

/// Redirects the accesses through each vector.type_cast of `module` to its
/// source, and reports a remaining cast that changes the layout. Affine
/// accesses must have been lowered.
LogicalResult lowerVectorTypeCasts(Operation *module);

/// Whether the folder of `op`, an op of the vector dialect, keeps its value.
bool isVectorFoldSafe(Operation *op);

/// Adds rewrites that run together with upstream's last rewrites, which may
/// create vector ops.
void populateVectorRewrites(const Target &target, RewritePatternSet &patterns);

/// Adds the conversions to the LLVM dialect that take priority over upstream's.
void populateVectorConversions(const Target &target,
                               LLVMTypeConverter &converter,
                               RewritePatternSet &patterns);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_VECTOR_LOWERING_H
