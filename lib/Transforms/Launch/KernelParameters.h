//===- KernelParameters.h - The parameters of a kernel --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_KERNELPARAMETERS_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_KERNELPARAMETERS_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::gpusafe {

/// Returns the position of `value` among the parameters of `kernel`.
inline std::optional<unsigned> getParameterIndex(FunctionOpInterface kernel,
                                                 Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner() != &kernel.front() ||
      argument.getArgNumber() >= kernel.getNumArguments())
    return std::nullopt;
  return argument.getArgNumber();
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_KERNELPARAMETERS_H
