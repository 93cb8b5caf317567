//===- Launch.h - Executes a grid on a device -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_LAUNCH_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_LAUNCH_H

#include "Machine.h"

namespace mlir::gpusafe::interpreter {

/// The initial state of a kernel's parameters, which is equal in all blocks.
struct BoundArguments {
  /// A workgroup or private object, of which each block has an instance.
  struct LocalObject {
    /// The registers that receive the object's address.
    Regs addresses;
    std::string name;
    MemorySpace space;
    uint64_t size;
    ArrayRef<uint8_t> initialBytes = {};
  };

  std::vector<std::pair<Reg, TaggedValue>> values;
  std::vector<LocalObject> localObjects;
};

/// The state that outlives a launch.
struct Device {
  DeviceMemory memory;
  /// The address of each global in global or constant memory, by its op.
  DenseMap<Operation *, TaggedValue> globals;
};

/// Checks `arguments` against the kernel's parameters, and allocates their
/// global objects in `memory`.
FailureOr<BoundArguments> bindArguments(const Program &program,
                                        DeviceMemory &memory,
                                        MutableArrayRef<Argument> arguments);

/// Checks `launch` against the sizes that `program` declares, and against the
/// limits of the interpreter and of the target. An error is located at
/// `location`, or by default at the kernel.
LogicalResult verifyLaunch(const Program &program, const Launch &launch,
                           std::optional<Location> location = {});

/// Executes the verified `launch`, and appends its results to `execution`.
/// Returns false if a deadlock, the step limit or cancellation ended it early.
/// An instruction of a host program may call this function.
bool runLaunch(const Program &program, const Launch &launch, Device &device,
               const BoundArguments &arguments, Execution &execution,
               HostState *host = nullptr);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_LAUNCH_H
