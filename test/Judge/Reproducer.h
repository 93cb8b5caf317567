//===- Reproducer.h - Saves and loads generated kernels -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A reproducer is an MLIR file that holds a kernel, with its launches in
// trailing comments, so that it does not depend on the generator:
//
//   gpu.module @kernels {
//   ...
//   }
//   // sm_90: --grid 2 --block 64,1,1 --subgroup-size 32 out in 0 2 1
//   // seed: 12
//   // in: 5 0 7 ...
//
// A kernel with typed data has two more lines, which all launches share:
//
//   // operands: 00FF7F80...
//   // result bytes: 4160
//
// There is one launch line and one `in` line for each launch. The seed
// determines the target and the name of the kernel.

#ifndef GPUSAFE_TEST_JUDGE_REPRODUCER_H
#define GPUSAFE_TEST_JUDGE_REPRODUCER_H

#include "Generator/KernelGenerator.h"

#include "llvm/Support/Error.h"

namespace mlir::gpusafe::judge {

/// Returns the module of `kernel`, followed by its launch lines.
std::string formatKernel(const GeneratedKernel &kernel);

/// Writes the reproducer of `kernel` to `directory`, and returns its path.
llvm::Expected<std::string> saveReproducer(const GeneratedKernel &kernel,
                                           StringRef directory);

llvm::Expected<GeneratedKernel> loadReproducer(StringRef path);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_REPRODUCER_H
