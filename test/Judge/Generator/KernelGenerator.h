//===- KernelGenerator.h - Generates a kernel from a seed -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_GENERATOR_KERNELGENERATOR_H
#define GPUSAFE_TEST_JUDGE_GENERATOR_KERNELGENERATOR_H

#include "GpuSafe/Interpreter/Execution.h"
#include "GpuSafe/Models/Target.h"

namespace mlir::gpusafe::judge {

/// A kernel takes `(out, in, a, b, c)`. Each thread of the grid owns
/// `wordsPerThread` words of `out`, and one word of `in`. A kernel with typed
/// data also takes the byte buffers `operands` and `results`.
constexpr unsigned wordsPerThread = 16;

/// The indices of the arguments that follow `out` and `in`.
constexpr unsigned firstScalarIndex = 2, operandsIndex = 5, resultsIndex = 6;

struct LaunchInput {
  bool hasData() const { return arguments.size() > operandsIndex; }

  interpreter::Geometry geometry;
  std::vector<interpreter::Argument> arguments;
};

/// A terminating kernel and its launches. It may intentionally contain a
/// collective that only some threads reach.
struct GeneratedKernel {
  uint64_t seed;
  std::string name;
  /// The body of a gpu.module. Its symbol names are unique to `seed`.
  std::string text;
  std::vector<LaunchInput> inputs;
  /// Whether the generator injected a fault.
  bool hasInjectedFaults = false;
  /// Whether the kernel declares its block size, which all `inputs` then use.
  bool hasKnownBlockSize = false;
};

/// Seeds that are congruent modulo `numTargets` have the same target.
constexpr unsigned numTargets = 4;
const Target &getTarget(uint64_t seed);

/// Returns the symbol name of the kernel for `seed`.
std::string getKernelName(uint64_t seed);

/// Returns a launch with the arguments `out` and `in`, where `in` holds
/// `inputElements`. The caller appends the scalar arguments.
LaunchInput createLaunchInput(const interpreter::Geometry &geometry,
                              ArrayRef<int32_t> inputElements);

/// Appends `operands` and `results` to the arguments of each launch.
void addDataArguments(GeneratedKernel &kernel, ArrayRef<uint8_t> operands,
                      size_t numResultBytes);

/// Without `hasData`, the kernel has only control flow, collectives and small
/// values of type i32.
GeneratedKernel generateKernel(uint64_t seed, MLIRContext &context,
                               bool hasData);

/// Returns a kernel with one launch, which calls `numFunctions` public
/// functions that have no control flow.
GeneratedKernel generateStraightLineKernel(uint64_t seed,
                                           unsigned numFunctions);

/// Returns the text of one gpu.module that contains all of `kernels`.
std::string wrapInModule(ArrayRef<GeneratedKernel> kernels);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_GENERATOR_KERNELGENERATOR_H
