//===- KernelPasses.h - Whole-kernel passes -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_KERNELPASSES_H
#define GPUSAFE_TRANSFORMS_KERNELPASSES_H

#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "GpuSafe/Transforms/KernelPasses.h.inc"

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_KERNELPASSES_H
