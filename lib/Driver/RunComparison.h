//===- RunComparison.h - Compares two versions ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_DRIVER_RUNCOMPARISON_H
#define GPUSAFE_LIB_DRIVER_RUNCOMPARISON_H

#include "RunVersion.h"

namespace mlir::gpusafe {

/// Compares the executions of `first` and `second`, which ran with `settings`
/// on `arguments`, and emits each difference as an error. Returns whether there
/// is one. It may run the versions again, and fails if such a run does.
FailureOr<bool> compareVersions(const RunVersion &first,
                                const RunVersion &second,
                                const RunOptions &options,
                                const interpreter::HostLaunch &settings,
                                ArrayRef<interpreter::Argument> arguments);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_RUNCOMPARISON_H
