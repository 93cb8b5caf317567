//===- KernelPassRunner.h - Runs and observes the kernel passes -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELPASSRUNNER_H
#define GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELPASSRUNNER_H

#include "GpuSafe/Driver/Pipelines.h"
#include "GpuSafe/Interpreter/Execution.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::gpusafe::judge {

/// Returns the name of each optional pass of the kernel pipeline, in order and
/// without the prefix "gpusafe-".
SmallVector<std::string> getKernelPassNames(MLIRContext &context);

struct OptimizedKernel {
  /// This is null if a pass fails, or leaves invalid IR.
  OwningOpRef<ModuleOp> module;
  /// The optional passes that have changed a kernel, in order.
  SmallVector<std::string> firedPasses;
};

/// Runs the kernel pipeline on a copy of `source`. Of its optional passes, only
/// `enabledPasses` run.
OptimizedKernel runKernelPasses(ModuleOp source, const Target &target,
                                ArrayRef<std::string> enabledPasses);

/// Adds each pass to `passes` that has created an op in `profile`, which is of
/// a run of an `OptimizedKernel`.
void collectExecutedPasses(const interpreter::Profile &profile,
                           llvm::StringSet<> &passes);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_WHOLEKERNELS_KERNELPASSRUNNER_H
