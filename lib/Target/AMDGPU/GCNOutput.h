//===- GCNOutput.h - Merges GCN assembly and links code objects -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_AMDGPU_GCNOUTPUT_H
#define GPUSAFE_LIB_TARGET_AMDGPU_GCNOUTPUT_H

#include "mlir/IR/Location.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::gpusafe::amdgpu {

/// Returns `assembly`, the output for `module`, with `partitionId` in the name
/// of each symbol that the back end made up: `.LBB0_1` becomes `.L2_BB0_1`.
std::string renamePrivateLabels(StringRef assembly, const llvm::Module &module,
                                size_t partitionId);

/// Concatenates the assembly of `partitions`. The result has one header, one
/// set of register maxima, and one metadata block with all kernels.
std::string mergeGCN(ArrayRef<std::string> partitions);

/// Runs ld.lld on `objects`, and returns the hsaco. Reports a failure at `loc`.
FailureOr<std::string> linkCodeObject(ArrayRef<std::string> objects,
                                      Location loc);

} // namespace mlir::gpusafe::amdgpu

#endif // GPUSAFE_LIB_TARGET_AMDGPU_GCNOUTPUT_H
