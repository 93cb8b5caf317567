//===- WholeKernel.h - A random kernel for the kernel passes --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_WHOLEKERNELS_WHOLEKERNEL_H
#define GPUSAFE_TEST_JUDGE_WHOLEKERNELS_WHOLEKERNEL_H

#include "GpuSafe/Interpreter/Execution.h"

namespace mlir::gpusafe::judge {

/// The kernel of each seed has this name, and its host function is `main`.
constexpr StringLiteral wholeKernelName = "kernel";

struct WholeKernelLaunch {
  interpreter::Dim3 grid, block;
  /// The arguments of the host function, which may misalign the buffers, pad
  /// their rows, and make two of them overlap.
  std::vector<interpreter::Argument> programArguments;
  /// The arguments of the kernel alone. This is empty unless the grid has a
  /// block, and the buffers are aligned, contiguous and disjoint.
  std::vector<interpreter::Argument> kernelArguments;
  bool hasOverlap = false;
};

/// A kernel whose results are determined in each launch that has no race.
struct WholeKernel {
  uint64_t seed;
  /// A module with the kernel and its host function.
  std::string text;
  /// If the kernel has been lowered and optimized by LLVM, its LLVM IR.
  std::string llvmText;
  std::vector<WholeKernelLaunch> launches;
};

/// Fails with a diagnostic if the generator writes invalid IR.
FailureOr<WholeKernel> generateWholeKernel(uint64_t seed, MLIRContext &context);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_WHOLEKERNELS_WHOLEKERNEL_H
