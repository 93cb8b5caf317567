//===- Launch.cpp - Executes a grid ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Allocates the variables of a launch, executes its blocks, and collects its
// profile.

#include "Machine/Launch.h"
#include "GpuSafe/Support/Debug.h"
#include "Machine/GridScheduler.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

GPUSAFE_STATISTIC(numExecutedSteps, "schedule", "Number of steps executed");

using RegisterValues = std::vector<std::pair<Reg, TaggedValue>>;

static bool belongsToDevice(const Variable &variable) {
  return variable.size && (variable.space == MemorySpace::Global ||
                           variable.space == MemorySpace::Constant);
}

/// Allocates the global and constant variables of `program` that `device` does
/// not have yet. Appends the addresses of all to `values`, and returns the new
/// ones.
static SmallVector<const Variable *>
allocateDeviceVariables(const Program &program, Device &device,
                        RegisterValues &values) {
  SmallVector<const Variable *> allocated;
  for (const Variable &variable : program.variables) {
    if (!belongsToDevice(variable))
      continue;
    TaggedValue address = device.globals.lookup(variable.global);
    if (!address.provenance) {
      address =
          device.memory.allocate(variable.name, variable.space, *variable.size);
      allocated.push_back(&variable);
    }
    if (variable.global)
      device.globals[variable.global] = address;
    values.emplace_back(variable.address, address);
  }
  return allocated;
}

static void initializeVariable(Machine &machine, const Variable &variable) {
  MemoryObject &object =
      machine.memory.getObject(machine[variable.address]->provenance);
  if (variable.space == MemorySpace::Workgroup)
    object.initialBytes = variable.initialBytes;
  llvm::copy(variable.initialBytes, object.data);
  for (auto [offset, reg] : variable.relocations) {
    uint64_t bits = 0;
    std::memcpy(&bits, object.data + offset, reg.type.getBytes());
    bits += machine[reg]->bits;
    std::memcpy(object.data + offset, &bits, reg.type.getBytes());
  }
}

/// Allocates the workgroup and private objects of one machine.
static void allocateBlockObjects(Machine &machine,
                                 const BoundArguments &arguments) {
  Memory &memory = machine.memory;
  for (const BoundArguments::LocalObject &object : arguments.localObjects) {
    TaggedValue address =
        memory.allocate(object.name, object.space, object.size);
    memory.getObject(address.provenance).initialBytes = object.initialBytes;
    for (Reg reg : object.addresses)
      machine.broadcast(reg, address);
  }
  for (const Variable &variable : machine.program.variables)
    if (variable.size && !belongsToDevice(variable))
      machine.broadcast(
          variable.address,
          memory.allocate(variable.name, variable.space, *variable.size));
  // All the variables without a size start at the dynamic workgroup memory.
  std::optional<TaggedValue> dynamic;
  for (const Variable &variable : machine.program.variables) {
    if (variable.size)
      continue;
    if (!dynamic)
      dynamic =
          memory.allocate(machine.launch.sharedBytes
                              ? "dynamic workgroup memory"
                              : "dynamic workgroup memory (see --shared-bytes)",
                          MemorySpace::Workgroup, machine.launch.sharedBytes);
    machine.broadcast(variable.address, *dynamic);
  }
  for (const Variable &variable : machine.program.variables)
    if (variable.size && !belongsToDevice(variable))
      initializeVariable(machine, variable);
}

/// Initializes the dispatch packet and the hidden kernel arguments. The layouts
/// are those of HSA, and of LLVM's AMDGPU guide for code object version 5.
static void initializeAMDImplicitArguments(const Program &program,
                                           const interpreter::Launch &launch,
                                           DeviceMemory &memory,
                                           RegisterValues &values) {
  using namespace llvm::support::endian;
  const auto &[grid, block, subgroupSize, cluster] = launch.geometry;
  auto allocate = [&](Reg address, const char *name, uint64_t size) {
    TaggedValue objectAddress =
        memory.allocate(name, MemorySpace::Constant, size);
    values.emplace_back(address, objectAddress);
    return memory.getObject(objectAddress.provenance).data;
  };
  auto isUsed = [&](size_t axis) { return grid[axis] > 1 || block[axis] > 1; };
  uint16_t numAxes = isUsed(2) ? 3 : isUsed(1) ? 2 : 1;
  if (std::optional<Reg> address = program.dispatchPacket) {
    uint8_t *packet = allocate(*address, "the dispatch packet", 64);
    write16le(packet + 2, numAxes);
    for (size_t axis = 0; axis < 3; ++axis) {
      write16le(packet + 4 + 2 * axis, block[axis]);
      write32le(packet + 12 + 4 * axis, grid[axis] * block[axis]);
    }
  }
  if (std::optional<Reg> address = program.hiddenArguments) {
    uint8_t *hidden = allocate(*address, "the hidden arguments", 256);
    write16le(hidden + 64, numAxes);
    write32le(hidden + 120, launch.sharedBytes);
    for (size_t axis = 0; axis < 3; ++axis) {
      write32le(hidden + 4 * axis, grid[axis]);
      write16le(hidden + 12 + 2 * axis, block[axis]);
    }
  }
}

/// Returns the number of source instructions that `op` represents.
static uint64_t getInstructionCount(const Program &program, Operation *op) {
  if (program.isPTX()) {
    auto count = op->getAttrOfType<IntegerAttr>(ptx::countAttrName);
    return count ? count.getInt() : 0;
  }
  // Inline assembly counts as one op.
  return !op->hasTrait<OpTrait::ConstantLike>() &&
         !isImportedAssembly(program, op);
}

/// Adds `counters`, which are indexed by program counter, to `profile`.
static void collectProfile(const Program &program,
                           ArrayRef<ProfileCounters> counters,
                           Profile &profile) {
  auto countOp = [&](uint32_t pc, Operation *op) {
    if (uint64_t count =
            counters[pc].instructions * getInstructionCount(program, op))
      profile[op].instructions += count;
  };
  for (auto [pc, op] : program.opStarts)
    countOp(pc, op);
  // `opStarts` has no terminators.
  DenseSet<Operation *> terminators;
  for (auto [pc, instruction] : llvm::enumerate(program.instructions)) {
    bool startsOp = instruction.op->hasTrait<OpTrait::IsTerminator>() &&
                    terminators.insert(instruction.op).second;
    if (startsOp)
      countOp(pc, instruction.op);
    ProfileCounters events = counters[pc];
    events.instructions = 0;
    if (events.globalRequests || events.bankConflicts || events.atomics ||
        events.barriers)
      profile[instruction.op] += events;
  }
  // The terminator of a function with one block has no instruction of its own.
  for (const Function &function : program.functions)
    if (Region &body = function.op->getRegion(0);
        body.hasOneBlock() && !terminators.contains(&body.front().back()))
      countOp(program.labels[function.end] - 1, &body.front().back());
}

bool interpreter::runLaunch(const Program &program, const Launch &launch,
                            Device &device, const BoundArguments &arguments,
                            Execution &execution, HostState *host) {
  RegisterValues values = arguments.values;
  SmallVector<const Variable *> uninitialized =
      allocateDeviceVariables(program, device, values);
  initializeAMDImplicitArguments(program, launch, device.memory, values);
  LaunchState state;
  if (launch.recordProfile)
    state.profile.resize(program.instructions.size());
  auto createMachine = [&] {
    auto machine = std::make_unique<Machine>(program, launch, execution, state,
                                             device.memory);
    machine->host = host;
    for (const auto &[reg, value] : values)
      machine->broadcast(reg, value);
    allocateBlockObjects(*machine, arguments);
    for (const Variable *variable : uninitialized)
      initializeVariable(*machine, *variable);
    uninitialized.clear();
    return machine;
  };

  uint64_t firstStep = execution.numSteps;
  device.memory.synchronize();
  bool isComplete =
      GridScheduler(program, launch, execution, createMachine).run();
  device.memory.synchronize();
  if (!program.isHost)
    numExecutedSteps += execution.numSteps - firstStep;
  if (launch.recordProfile && !program.isHost)
    collectProfile(program, state.profile, execution.profile);
  return isComplete;
}

FailureOr<Execution> Kernel::run(const Launch &launch,
                                 std::vector<Argument> arguments) const {
  assert(program && "the kernel must have been decoded");
  assert((!launch.observer || program->options.isObservable) &&
         "an observer requires a kernel that was decoded as observable");
  if (failed(verifyLaunch(*program, launch)))
    return failure();
  Execution execution;
  execution.geometry = launch.geometry;
  execution.arguments = std::move(arguments);
  Device device;
  FailureOr<BoundArguments> bound =
      bindArguments(*program, device.memory, execution.arguments);
  if (failed(bound))
    return failure();
  runLaunch(*program, launch, device, *bound, execution);
  return execution;
}
