//===- PTXOutput.h - Edits, merges and assembles PTX ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_NVPTX_PTXOUTPUT_H
#define GPUSAFE_LIB_TARGET_NVPTX_PTXOUTPUT_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Location.h"

namespace mlir::gpusafe::nvptx {

/// Removes `debug` from the `.target` directive of `ptx`.
void removeDebugTargetOption(std::string &ptx);

/// Concatenates the PTX of `partitions` under the header with the latest
/// version.
std::string mergePTX(ArrayRef<std::string> partitions);

/// Runs ptxas, and returns the cubin. Reports a failure at `loc`.
FailureOr<std::string> assemblePTX(StringRef ptx, const Target &target,
                                   unsigned optLevel, bool isRelocatable,
                                   Location loc);

/// Runs fatbinary, and returns a fatbin with `ptx` and `cubin`. Reports a
/// failure at `loc`.
FailureOr<std::string> bundleFatbin(StringRef ptx, StringRef cubin,
                                    const Target &target, Location loc);

} // namespace mlir::gpusafe::nvptx

#endif // GPUSAFE_LIB_TARGET_NVPTX_PTXOUTPUT_H
