//===- WholeKernelFuzzer.h - Tests the kernel passes ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_WHOLEKERNELS_WHOLEKERNELFUZZER_H
#define GPUSAFE_TEST_JUDGE_WHOLEKERNELS_WHOLEKERNELFUZZER_H

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/Error.h"

namespace mlir::gpusafe::judge {

struct WholeKernelOptions {
  uint64_t firstSeed, seedCount;
  /// Whether the route `against-compiled` follows the route `passes`.
  bool compiles;
  /// If this is not empty, only the kernels that its last pass changes are run.
  /// Without `compiles`, the other optional passes are also omitted.
  ArrayRef<std::string> passes;
  /// Whether to print the kernel of `firstSeed` instead of testing kernels.
  /// Without `compiles`, its code after the passes is printed.
  bool printsKernel;
  /// Whether a printed kernel is also saved, as a failing one always is.
  bool savesKernel;
  std::string saveDirectory;
};

/// Tests or prints whole kernels. Returns whether there was a failure, or an
/// error for invalid options.
llvm::Expected<bool> fuzzWholeKernels(const WholeKernelOptions &options,
                                      const DialectRegistry &registry);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_WHOLEKERNELS_WHOLEKERNELFUZZER_H
