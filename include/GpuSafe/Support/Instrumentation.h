//===- Instrumentation.h - Printing and verification of passes ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_SUPPORT_INSTRUMENTATION_H
#define GPUSAFE_SUPPORT_INSTRUMENTATION_H

#include "mlir/Support/LLVM.h"

namespace mlir {
class Operation;
class OpPassManager;
} // namespace mlir

namespace mlir::gpusafe {

/// Returns whether the environment variable GPUSAFE_VERIFY_EACH is 1.
bool isVerifyEachSetInEnvironment();

/// What to do after each pass, in MLIR's and in LLVM's pass manager.
struct InstrumentationOptions {
  /// Print the IR to standard error.
  bool printAfterAll = false;
  /// Run the verifier, and fail if the IR is invalid.
  bool verifyEach = isVerifyEachSetInEnvironment();
};

/// Runs on `module` the passes that `buildPipeline` adds.
LogicalResult
runPassPipeline(Operation *module, const InstrumentationOptions &options,
                function_ref<void(OpPassManager &)> buildPipeline);

} // namespace mlir::gpusafe

#endif // GPUSAFE_SUPPORT_INSTRUMENTATION_H
