//===- Passes.h - Transformation passes -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_PASSES_H
#define GPUSAFE_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::gpusafe {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "GpuSafe/Transforms/Passes.h.inc"

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_PASSES_H
