//===- Host.h - The state and the decoders of host code -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A host function is decoded like a kernel, and executes as a block of one
// thread. Its allocations are global objects, and a launch op is an instruction
// that executes a whole grid on the same `DeviceMemory`.

#ifndef GPUSAFE_LIB_INTERPRETER_HOST_HOST_H
#define GPUSAFE_LIB_INTERPRETER_HOST_HOST_H

#include "../Decode/MemRefValue.h"
#include "../Machine/Launch.h"
#include "GpuSafe/Interpreter/HostProgram.h"

#include <random>

namespace mlir::gpusafe::interpreter {

struct MatrixHandle;

/// The index of the only thread of host code.
constexpr ThreadIndex hostThread = 0;

/// The code that a launch op executes, and the arguments that it passes.
struct LaunchedKernel {
  std::shared_ptr<const Program> kernel;
  /// For each register of the kernel's parameters, the index of its value among
  /// the registers of `getLaunchArguments`.
  SmallVector<unsigned> argumentIndices;
};

struct DecodedHostProgram {
  Program host;
  DenseMap<Operation *, LaunchedKernel> launchedKernels;
};

/// The mutable state of one run of a host program.
class HostState {
public:
  HostState(const DecodedHostProgram &program, const HostLaunch &settings)
      : program(program), settings(settings) {}

  const DecodedHostProgram &program;
  const HostLaunch &settings;
  Device device;
  uint64_t launchCount = 0, blockCount = 0;
  Geometry lastGeometry;
  struct KernelReport {
    Report report;
    /// The number of reports in host code that precede this one.
    size_t hostReportCount;
  };
  /// The reports of the kernels, with one for each op and kind.
  llvm::MapVector<std::pair<Operation *, unsigned>, KernelReport> kernelReports;
  /// The kernels' steps do not count towards the host's step limit.
  uint64_t kernelStepCount = 0;
  /// The results of the host function.
  std::vector<Argument> results;
  /// The last object of each `alloca`, by program counter and call depth.
  DenseMap<std::pair<uint32_t, unsigned>, TaggedValue> stackObjects;
  /// The number of each printed object, in the order of their first prints.
  DenseMap<uint32_t, uint64_t> printedObjects;
  /// The generators of `rtsrand`. A handle is an index plus 1.
  std::vector<std::mt19937> randomGenerators;
  /// The operands of the sparse ops. A handle is an index plus 1.
  std::vector<std::shared_ptr<MatrixHandle>> matrixHandles;
};

// Kernel.cpp
enum class CodeKind {
  /// A kernel whose arguments come from the user.
  Kernel,
  /// A kernel whose arguments come from a launch op.
  LaunchedKernel,
  Host,
};
/// Decodes `op`, a function or a gpu.launch, and its callees into `program`.
LogicalResult decodeProgram(Program &program, Operation *op, CodeKind kind,
                            const DecodeOptions &options);
/// Returns the values that `op`, a gpu.launch or a gpu.launch_func in a host
/// program, passes to its kernel.
SmallVector<Value> getLaunchArguments(Operation *op);

// HostOps.cpp
/// Decodes the current op if `decoder` decodes host code, in which the op has a
/// meaning of its own.
bool decodeHostOp(Decoder &decoder);
/// Emits the allocation of a zeroed global object of `size` bytes.
Reg emitHostAllocation(Decoder &decoder, Reg size, bool isOnStack = false);
void emitHostDeallocation(Decoder &decoder, Reg address);
/// Binds the results of the current op to `regs`, and to a token if it has one.
bool bindResultsAndToken(Decoder &decoder, Regs regs = {});

// KernelLaunches.cpp
bool decodeKernelLaunch(Decoder &decoder);
/// Decodes the kernel of each launch op in `program.host`.
LogicalResult decodeLaunchedKernels(DecodedHostProgram &program,
                                    HostProgram::KernelResolver resolveKernel);

// RuntimeLibrary.cpp
/// Decodes the current op, a call of the external function `name`, if that
/// belongs to MLIR's runtime libraries.
bool decodeRuntimeCall(Decoder &decoder, StringRef name, ValueRange operands);

// SparseOps.cpp
bool decodeSparseOp(Decoder &decoder);

// HostProgram.cpp
/// Emits the conversion to `HostState::results` of `regs`, which the host
/// function returns.
void emitHostResults(Decoder &decoder, ArrayRef<Reg> regs);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_HOST_HOST_H
