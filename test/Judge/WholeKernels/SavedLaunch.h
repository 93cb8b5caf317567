//===- SavedLaunch.h - One launch as files and a command ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_WHOLEKERNELS_SAVEDLAUNCH_H
#define GPUSAFE_TEST_JUDGE_WHOLEKERNELS_SAVEDLAUNCH_H

#include "WholeKernel.h"

#include "llvm/Support/Error.h"

namespace mlir::gpusafe::judge {

/// One launch of a kernel, as `gpusafe run` takes it.
struct KernelInvocation {
  StringRef getSource() const {
    return isLLVM() ? kernel.llvmText : kernel.text;
  }
  StringRef getFileName() const {
    return isLLVM() ? "kernel.ll" : "kernel.mlir";
  }
  const std::vector<interpreter::Argument> &getArguments() const {
    return isProgram ? launch.programArguments : launch.kernelArguments;
  }
  bool isLLVM() const { return !isProgram && !kernel.llvmText.empty(); }

  const WholeKernel &kernel;
  const WholeKernelLaunch &launch;
  /// Whether the host function runs, and not the kernel alone.
  bool isProgram;
};

/// Writes the source and the arrays of `invocation` to `directory`, with a
/// script `run.sh` that compares the source with its compiled code.
llvm::Error saveInvocation(const KernelInvocation &invocation,
                           StringRef directory);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_WHOLEKERNELS_SAVEDLAUNCH_H
