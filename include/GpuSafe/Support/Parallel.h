//===- Parallel.h - Jobs on several threads -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_SUPPORT_PARALLEL_H
#define GPUSAFE_SUPPORT_PARALLEL_H

#include "mlir/IR/Location.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::gpusafe {

/// Calls `job` with each index below `jobCount`, on up to `maxThreadCount`
/// threads, or on one for each core if that is 0. The diagnostics are those of
/// a serial run that stops at the first failure; a crash is reported at `loc`.
/// The run is serial within another job, or if the context has threading off.
///
/// `job` must not load a dialect: see `loadDependentDialects`.
LogicalResult runInParallel(size_t jobCount, unsigned maxThreadCount,
                            Location loc,
                            function_ref<LogicalResult(size_t)> job);

/// Loads the dialects that running `pm` would load.
void loadDependentDialects(const OpPassManager &pm, MLIRContext &context);

} // namespace mlir::gpusafe

#endif // GPUSAFE_SUPPORT_PARALLEL_H
