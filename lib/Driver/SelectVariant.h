//===- SelectVariant.h - The launch that the runtime would choose ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_DRIVER_SELECTVARIANT_H
#define GPUSAFE_LIB_DRIVER_SELECTVARIANT_H

#include "GpuSafe/Driver/Manifest.h"
#include "GpuSafe/Interpreter/Kernel.h"

namespace mlir::gpusafe {

/// Returns the index of the first variant of `kernel` whose conditions hold. If
/// there is one, `geometry` and `arguments` become those of its launch.
std::optional<size_t>
selectVariant(const Manifest::Kernel &kernel, interpreter::Geometry &geometry,
              std::vector<interpreter::Argument> &arguments);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_SELECTVARIANT_H
