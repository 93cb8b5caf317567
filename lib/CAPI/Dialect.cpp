//===- Dialect.cpp - The dialect, passes and analysis in C ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe-c/Dialect.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Driver/Init.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "mlir/CAPI/Registration.h"

using namespace mlir;
using namespace mlir::gpusafe;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(GpuSafe, gpusafe, GpuSafeDialect)
DEFINE_C_API_PTR_METHODS(GpuSafeUniformityAnalysis, UniformityAnalysis)

static_assert(int(Uniformity::Uniform) == GpuSafeUniformityUniform);

void gpusafeRegisterEverything(MlirDialectRegistry registry) {
  registerEverything(*unwrap(registry));
}

GpuSafeUniformityAnalysis gpusafeUniformityAnalysisCreate(MlirOperation root) {
  return wrap(new UniformityAnalysis(unwrap(root)));
}

void gpusafeUniformityAnalysisDestroy(GpuSafeUniformityAnalysis analysis) {
  delete unwrap(analysis);
}

GpuSafeUniformity
gpusafeUniformityAnalysisGet(GpuSafeUniformityAnalysis analysis,
                             MlirValue value) {
  return GpuSafeUniformity(unwrap(analysis)->get(unwrap(value)).level);
}

GpuSafeUniformity
gpusafeUniformityAnalysisGetAtUse(GpuSafeUniformityAnalysis analysis,
                                  MlirOpOperand use) {
  return GpuSafeUniformity(unwrap(analysis)->get(*unwrap(use)).level);
}
