//===- ResourceIndices.h - The nonuniform-index rule ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_RESOURCEINDICES_H
#define GPUSAFE_LIB_CHECK_RESOURCEINDICES_H

#include "Classification.h"
#include "GpuSafe/Check/Check.h"
#include "GpuSafe/Transforms/Utils/AnalysisClone.h"

namespace mlir::gpusafe {

/// Appends a finding to `findings` for each resource index of a shader that is
/// divergent within a subgroup and depends on no nonuniform annotation. `root`
/// is a kernel or a function without callers.
void checkResourceIndices(const FunctionInfo &root, CheckContext &context,
                          AnalysisCloneBuilder &cloneBuilder,
                          const CheckOptions &options,
                          std::vector<Finding> &findings);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_RESOURCEINDICES_H
