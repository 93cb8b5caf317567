//===- VersionAccumulators.h - Accumulators of LLVM IR in registers -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_OPTIMIZER_VERSIONACCUMULATORS_H
#define GPUSAFE_LIB_TARGET_OPTIMIZER_VERSIONACCUMULATORS_H

#include "../CodeGen/LLVMPass.h"

namespace mlir::gpusafe {

/// Versions each innermost loop that stores to an invariant address, and keeps
/// that element in a register in the version that no other access overlaps.
struct VersionAccumulatorsPass
    : RewritePass<llvm::Function, "gpusafe-version-accumulators"> {
  static bool rewrite(llvm::Function &function,
                      llvm::FunctionAnalysisManager &analyses);
};

/// Adds that pass to the default pipelines of `builder`, from -O2.
void registerAccumulatorPromotion(llvm::PassBuilder &builder);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_OPTIMIZER_VERSIONACCUMULATORS_H
