//===- CheckFile.h - Runs the checker on a source file --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_DRIVER_CHECKFILE_H
#define GPUSAFE_DRIVER_CHECKFILE_H

#include "GpuSafe/Check/Check.h"

#include "llvm/Support/SourceMgr.h"

#include <memory>

namespace mlir::gpusafe {

/// Checks the main buffer of `sources`, in any format that `compile` accepts.
/// Fails only on invalid input: findings are not failures.
FailureOr<CheckResult>
checkFile(const std::shared_ptr<llvm::SourceMgr> &sources, MLIRContext &context,
          const CheckOptions &options);

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_CHECKFILE_H
