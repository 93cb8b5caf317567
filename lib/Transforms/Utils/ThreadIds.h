//===- ThreadIds.h - Creates thread IDs and block sizes -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In each function, `block` is the size of a block if that is known.

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_THREADIDS_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_THREADIDS_H

#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe {

/// Creates the size of a block on `axis`, as an index.
Value createBlockDimension(IntegerBuilder &builder,
                           std::optional<Dimensions> block, unsigned axis);

/// Creates the linear ID of the thread in its block, as an i32.
Value createLinearThreadId(IntegerBuilder &builder,
                           std::optional<Dimensions> block);

/// Creates the number of threads in a block, as an i32.
Value createThreadCount(IntegerBuilder &builder,
                        std::optional<Dimensions> block);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_THREADIDS_H
