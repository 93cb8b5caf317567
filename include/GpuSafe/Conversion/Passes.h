//===- Passes.h - Conversion passes ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CONVERSION_PASSES_H
#define GPUSAFE_CONVERSION_PASSES_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Pass/Pass.h"

namespace mlir::gpusafe {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "GpuSafe/Conversion/Passes.h.inc"

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_PASSES_H
