//===- Serialize.h - Compiles gpu.module to gpu.binary --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_DRIVER_SERIALIZE_H
#define GPUSAFE_LIB_DRIVER_SERIALIZE_H

#include "GpuSafe/Driver/Pipelines.h"

namespace mlir::gpusafe {

/// Creates a pass that lowers each gpu.module with `lowering`, and replaces it
/// with a gpu.binary in `format`: llvm, isa, bin or fatbin.
std::unique_ptr<Pass> createSerializePass(StringRef format,
                                          const LoweringOptions &lowering);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_SERIALIZE_H
