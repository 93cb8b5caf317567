//===- ManifestBuilder.h - Describes the kernels of a module --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The kernels are described before their modules are merged, which may lower
// and rename them. A temporary attribute connects each to its final name.

#ifndef GPUSAFE_LIB_DRIVER_MANIFESTBUILDER_H
#define GPUSAFE_LIB_DRIVER_MANIFESTBUILDER_H

#include "GpuSafe/Driver/Manifest.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::gpusafe {

/// Describes the kernels and the usable variants in `module`. The parameters
/// take their names from `sources`.
std::vector<Manifest::Kernel> describeKernels(ModuleOp module,
                                              llvm::SourceMgr &sources,
                                              unsigned indexBitwidth);

/// Sets the names in `kernels` to those in the merged `module`, and removes the
/// attributes that `describeKernels` has left.
void resolveEntryNames(ModuleOp module, std::vector<Manifest::Kernel> &kernels);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_MANIFESTBUILDER_H
