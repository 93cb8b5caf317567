//===- Dialect.h - The dialect, passes and analysis in C ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_C_DIALECT_H
#define GPUSAFE_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(GpuSafe, gpusafe);

/// Registers the gpusafe dialect, every upstream dialect, extension and LLVM
/// translation, and GpuSafe's passes. `mlirRegisterAllPasses` adds upstream's.
MLIR_CAPI_EXPORTED void gpusafeRegisterEverything(MlirDialectRegistry registry);

/// The widest scope within which a value is uniform.
typedef enum GpuSafeUniformity {
  GpuSafeUniformityDivergent,
  GpuSafeUniformitySubgroup,
  GpuSafeUniformityWorkgroup,
  GpuSafeUniformityCluster,
  GpuSafeUniformityUniform
} GpuSafeUniformity;

typedef struct GpuSafeUniformityAnalysis {
  void *ptr;
} GpuSafeUniformityAnalysis;

/// The caller owns the result, which is valid until the IR in `root` changes.
MLIR_CAPI_EXPORTED GpuSafeUniformityAnalysis
gpusafeUniformityAnalysisCreate(MlirOperation root);
MLIR_CAPI_EXPORTED void
gpusafeUniformityAnalysisDestroy(GpuSafeUniformityAnalysis analysis);

/// Returns the uniformity of `value` among the threads that execute its
/// definition together.
MLIR_CAPI_EXPORTED GpuSafeUniformity gpusafeUniformityAnalysisGet(
    GpuSafeUniformityAnalysis analysis, MlirValue value);
/// Returns the uniformity at `use`. Temporal divergence makes it lower than at
/// the definition if `use` is outside a loop with a divergent exit.
MLIR_CAPI_EXPORTED GpuSafeUniformity gpusafeUniformityAnalysisGetAtUse(
    GpuSafeUniformityAnalysis analysis, MlirOpOperand use);

#ifdef __cplusplus
}
#endif

#endif // GPUSAFE_C_DIALECT_H
