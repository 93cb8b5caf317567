//===- HostProgram.h - Runs a host function and its kernels ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A host program is a function that allocates, copies, prints and launches
// kernels. It executes as one thread, and each launch executes to completion:
//
//   Operation *main = findHostFunction(module, "", arguments.size());
//   FailureOr<HostProgram> program = HostProgram::decode(main);
//   FailureOr<Execution> result = program->run({}, std::move(arguments));

#ifndef GPUSAFE_INTERPRETER_HOSTPROGRAM_H
#define GPUSAFE_INTERPRETER_HOSTPROGRAM_H

#include "GpuSafe/Interpreter/Kernel.h"

namespace mlir::gpusafe::interpreter {

/// Returns the function of `root` to run as a program with `argumentCount`
/// arguments, or null if `name` and `argumentCount` describe the launch of one
/// kernel. `name` may be empty. This function emits no diagnostic.
Operation *findHostFunction(Operation *root, StringRef name,
                            size_t argumentCount);

struct HostLaunch {
  /// The settings of every launch. The launch op replaces the geometry, and
  /// `sharedBytes` if it has that operand.
  Launch launch;
  /// Overrides the subgroup size that each kernel declares.
  std::optional<unsigned> subgroupSize = {};
};

struct DecodedHostProgram;

class HostProgram {
public:
  /// Returns the code to execute in place of `kernel`, the callee of a
  /// gpu.launch_func. That code may take each memref as an expanded descriptor,
  /// or each memref as a bare pointer.
  using KernelResolver = function_ref<FailureOr<Kernel>(Operation *kernel)>;

  /// Decodes `function`, its transitive callees and the kernels that they
  /// launch. An unsupported op is an error. The IR must not change while the
  /// result is in use.
  static FailureOr<HostProgram> decode(Operation *function,
                                       const DecodeOptions &options = {},
                                       KernelResolver resolveKernel = {});

  /// Executes the program. The function's results follow its arguments in
  /// `Execution::arguments`. The other fields accumulate over all launches, and
  /// `Execution::trace` numbers the blocks of all launches consecutively.
  FailureOr<Execution> run(const HostLaunch &settings,
                           std::vector<Argument> arguments) const;

private:
  std::shared_ptr<const DecodedHostProgram> decoded;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_HOSTPROGRAM_H
