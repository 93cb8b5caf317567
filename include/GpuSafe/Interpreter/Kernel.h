//===- Kernel.h - The reference interpreter -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The interpreter executes a kernel on the CPU under the execution model of
// docs/convergence.md. A kernel is decoded once and can be launched repeatedly:
//
//   FailureOr<Kernel> kernel = Kernel::decode(*findKernel(module));
//   Launch launch;
//   launch.geometry.block = {64, 1, 1};
//   FailureOr<Execution> result = kernel->run(launch, {array, int64_t(3)});
//
// A failure indicates invalid input, and has been reported to the context's
// diagnostic handlers. Faults of the kernel are returned in
// `Execution::reports`.

#ifndef GPUSAFE_INTERPRETER_KERNEL_H
#define GPUSAFE_INTERPRETER_KERNEL_H

#include "GpuSafe/Interpreter/Execution.h"
#include "GpuSafe/Models/Target.h"

#include <functional>
#include <memory>

namespace mlir::gpusafe::interpreter {

/// One dynamic instance of the definition of an op result or a block argument.
struct Observation {
  /// One scalar of `value` in one thread.
  struct ScalarValue {
    uint64_t bits;
    bool isPoison;
  };

  Value value;
  Dim3 block;
  /// The threads that execute this instance together, in ascending order. They
  /// may belong to several subgroups.
  ArrayRef<ThreadIndex> threads;
  /// Whether the execution model allows no other set of threads.
  bool isSpecified;
  /// The number of scalars in `value`, which exceeds one for an aggregate.
  unsigned numScalars;
  function_ref<ScalarValue(ThreadIndex thread, unsigned scalar)> readScalar;
};

struct Launch {
  Geometry geometry;
  /// The size of dynamic workgroup memory in bytes.
  uint64_t sharedBytes = 0;
  /// The maximum number of instructions that one block may execute.
  uint64_t stepLimit = 10'000'000;
  /// Whether to fill `Execution::trace`.
  bool recordTrace = false;
  /// Whether threads reconverge as early as possible where the execution model
  /// leaves reconvergence unspecified. By default they do not reconverge there.
  bool meetEarly = false;
  /// Receives each computed value. The kernel must be decoded as observable.
  std::function<void(const Observation &)> observer;
  /// Periodically receives the number of completed blocks.
  std::function<void(uint64_t)> progressCallback;
  /// Is polled several times a second. The run ends once it returns true.
  std::function<bool()> isCancelled;
  /// Whether to fill `Execution::profile`.
  bool recordProfile = false;
  /// Selects the error that each result with unspecified rounding receives: 0
  /// for none, 1 for upward, 2 for downward, and any other value as the seed of
  /// random directions. It requires `DecodeOptions::modelsRounding`.
  unsigned perturbation = 0;
  /// Whether `perturbation` also applies to approximate instructions.
  bool perturbsApproximations = false;
};

/// The launch configuration that the IR declares.
struct LaunchHints {
  std::optional<Dim3> grid, block;
  std::optional<unsigned> subgroupSize;
  std::optional<uint64_t> sharedBytes;
  std::optional<Dim3> cluster;
};

struct DecodeOptions {
  /// Enables `Launch::observer`.
  bool isObservable = false;
  /// The GPU to model. It overrides the chip that the IR names, and sets the
  /// subgroup size and the limits of a launch.
  std::optional<Target> target = {};
  /// Makes each approximate instruction differ from the exact operation, and
  /// enables `Launch::perturbation`. A comparison of two versions needs both.
  bool modelsRounding = false;
};

/// Returns the kernel called `name` in `root`, or the only kernel if `name` is
/// empty. The result is a function or a gpu.launch, which is named after its
/// host function.
FailureOr<Operation *> findKernel(Operation *root, StringRef name = {});

struct Program;

class Kernel {
public:
  /// Decodes `op`, which is a function or a gpu.launch, and its transitive
  /// callees. An unsupported op is an error. The arguments of a gpu.launch are
  /// those of its host function. The IR must not change while the result is in
  /// use.
  static FailureOr<Kernel> decode(Operation *op,
                                  const DecodeOptions &options = {});

  const LaunchHints &getHints() const;
  const Program &getProgram() const { return *program; }

  FailureOr<Execution> run(const Launch &launch,
                           std::vector<Argument> arguments) const;

private:
  std::shared_ptr<const Program> program;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_KERNEL_H
