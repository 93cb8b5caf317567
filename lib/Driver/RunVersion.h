//===- RunVersion.h - One version of the code to run ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_DRIVER_RUNVERSION_H
#define GPUSAFE_LIB_DRIVER_RUNVERSION_H

#include "GpuSafe/Driver/Compile.h"
#include "GpuSafe/Driver/Run.h"
#include "GpuSafe/Interpreter/HostProgram.h"
#include "GpuSafe/Parser/Parser.h"

namespace mlir::gpusafe {

/// A kernel or a host program: its IR, its decoded form and its last execution.
struct RunVersion {
  LogicalResult parse(const RunInput &input);
  /// Decodes `op`, which is a host function if `isProgram` is set.
  LogicalResult decode(const interpreter::DecodeOptions &options);
  /// Compiles `original`, which was parsed from `input`, and
  /// decodes the final code. An error of the checker sets `kernelHasErrors`.
  LogicalResult decodeCompiled(const RunInput &input,
                               const RunVersion &original,
                               const CompileOptions &compileOptions,
                               const interpreter::DecodeOptions &options,
                               bool &kernelHasErrors);
  FailureOr<interpreter::Execution>
  run(const interpreter::HostLaunch &settings,
      std::vector<interpreter::Argument> arguments) const;

  ParsedInput source;
  /// For a compiled program, the host code with its launches outlined.
  OwningOpRef<ModuleOp> hostModule;
  Operation *op = nullptr;
  bool isProgram = false;
  interpreter::Kernel kernel;
  interpreter::HostProgram program;
  interpreter::Execution execution;
  /// Whether a kernel pass has changed this compiled version, so that its
  /// collectives no longer correspond to those of the source.
  bool isOptimized = false;

private:
  LogicalResult decodeCompiledKernel(const RunVersion &original,
                                     const Manifest &manifest,
                                     const interpreter::DecodeOptions &options);
  LogicalResult
  decodeCompiledProgram(const RunVersion &original, LaunchInterface &compiled,
                        const interpreter::DecodeOptions &options);

  /// For a compiled kernel, its description and the code of each variant.
  std::optional<Manifest::Kernel> manifestEntry;
  std::vector<interpreter::Kernel> variantKernels;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_DRIVER_RUNVERSION_H
