//===- KernelLaunches.cpp - Launches kernels from host code ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A launch op decodes to one instruction. It passes the registers of its
// arguments to the kernel's parameters, executes the grid, and adds the
// reports, the output and the counters to those of the program. A kernel that
// has been lowered takes the same registers as separate parameters:
//
//   args(%m : memref<?xf32>)   llvm.func @k(ptr, ptr, i64, i64, i64)

#include "GpuSafe/Support/Debug.h"
#include "Host.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

GPUSAFE_STATISTIC(numKernelLaunches, "schedule",
                  "Number of kernels launched by host code");

namespace {
/// The operands of a launch op.
struct LaunchRegisters {
  /// Each has three registers. `cluster` may have none.
  Regs grid, block, cluster;
  std::optional<Reg> sharedBytes;
  Regs arguments;
};
} // namespace

/// Returns the launch that `operands` describe, or reports an invalid one.
static std::optional<interpreter::Launch>
readLaunchOperands(Machine &machine, const LaunchRegisters &operands,
                   const LaunchHints &hints) {
  const HostLaunch &settings = machine.host->settings;
  interpreter::Launch launch = settings.launch;
  bool isValid = true;
  auto readSize = [&](Reg reg, StringRef description) -> uint32_t {
    const TaggedValue &size = machine[reg][hostThread];
    isValid &= machine.checkUse(hostThread, size, "the size of a launch");
    int64_t value = llvm::SignExtend64(size.bits, reg.type.bits);
    if (isValid && !llvm::isUInt<32>(value)) {
      machine.trap(hostThread, llvm::formatv("'{0}' has the invalid {1} {2}",
                                             machine.getCurrentOpName(),
                                             description, value));
      isValid = false;
    }
    return value;
  };
  Geometry &geometry = launch.geometry;
  geometry.cluster = hints.cluster.value_or(Dim3{1, 1, 1});
  for (unsigned axis : llvm::seq(3)) {
    geometry.grid[axis] = readSize(operands.grid[axis], "grid size");
    geometry.block[axis] = readSize(operands.block[axis], "block size");
    if (!operands.cluster.empty())
      geometry.cluster[axis] = readSize(operands.cluster[axis], "cluster size");
  }
  geometry.subgroupSize =
      settings.subgroupSize.value_or(hints.subgroupSize.value_or(32));
  if (operands.sharedBytes)
    launch.sharedBytes =
        readSize(*operands.sharedBytes, "size of dynamic workgroup memory");
  return isValid ? std::optional(std::move(launch)) : std::nullopt;
}

/// Returns whether `kernel` accepts `launch`. Otherwise reports the reason as a
/// fault of the program, because it may depend on the program's input.
static bool checkLaunch(Machine &machine, const Program &kernel,
                        const interpreter::Launch &launch) {
  ScopedDiagnosticHandler handler(
      kernel.kernel->getContext(), [&](Diagnostic &diagnostic) {
        machine.trap(hostThread, "invalid launch: " + diagnostic.str());
        return success();
      });
  return succeeded(verifyLaunch(kernel, launch));
}

static BoundArguments readLaunchArguments(Machine &machine,
                                          ArrayRef<Reg> arguments,
                                          const LaunchedKernel &launched) {
  BoundArguments bound;
  ArrayRef<unsigned> indices = launched.argumentIndices;
  for (const Parameter &parameter : launched.kernel->parameters) {
    for (Reg reg : parameter.registers) {
      TaggedValue value =
          machine[arguments[indices.consume_front()]][hostThread];
      // The origins of the host's taints are unknown to the kernel, which
      // attributes the poison to its first origin, itself.
      value.taint &= poisonBit;
      value.bits &= reg.type.getMask();
      bool isByValue = isa<LLVM::LLVMPointerType>(parameter.value.getType()) &&
                       parameter.size;
      MemoryRange pointee =
          isByValue ? machine.memory.resolve(hostThread, value, 0,
                                             parameter.size, AccessKind::Read)
                    : MemoryRange();
      if (pointee)
        bound.localObjects.push_back({{reg},
                                      "a by-value argument",
                                      MemorySpace::Private,
                                      parameter.size,
                                      {pointee.getBytes(), parameter.size}});
      else
        bound.values.emplace_back(reg, value);
    }
  }
  return bound;
}

/// Prints the lines that CUDA's runtime prints if `report` is a failed
/// `cf.assert`.
static void printFailedAssertion(const Report &report, raw_ostream &stream) {
  auto op = dyn_cast<cf::AssertOp>(report.op);
  if (!op || report.kind != ReportKind::UndefinedBehavior)
    return;
  Location location = op.getLoc();
  while (auto call = dyn_cast<CallSiteLoc>(location))
    location = call.getCallee();
  auto name = dyn_cast<NameLoc>(location);
  auto position = location->findInstanceOf<FileLineColLoc>();
  const Dim3 &size = report.geometry.block;
  for (ThreadIndex thread : report.threads)
    stream << llvm::formatv(
        "{0}:{1}: {2}: block: [{3:$[,]}], thread: [{4},{5},{6}] Assertion "
        "`{7}` failed.\n",
        position ? position.getFilename().strref() : "(unknown)",
        position ? position.getLine() : 0,
        name ? name.getName().strref() : "(unknown)",
        llvm::iterator_range(report.block), thread % size[0],
        thread / size[0] % size[1], thread / size[0] / size[1], op.getMsg());
}

/// Adds the results of the current launch to those of the program.
static void mergeLaunchResults(Machine &machine, Execution &launched) {
  HostState &host = *machine.host;
  Execution &total = machine.execution;
  llvm::raw_string_ostream output(total.printedOutput);
  output << launched.printedOutput;
  for (Report &report : launched.reports) {
    printFailedAssertion(report, output);
    report.notes.emplace_back(
        machine.program.instructions[machine.pc].op->getLoc(),
        llvm::formatv("in launch {0} of the program, with the grid size {1} "
                      "and the block size {2}",
                      host.launchCount, toString(launched.geometry.grid),
                      toString(launched.geometry.block)));
    auto [entry, isNew] = host.kernelReports.try_emplace(
        {report.op, unsigned(report.kind)},
        HostState::KernelReport{report, total.reports.size()});
    if (!isNew)
      entry->second.report.count += report.count;
  }
  for (CollectiveEvent event : launched.trace) {
    event.block += host.blockCount;
    total.trace.push_back(event);
  }
  for (const auto &[op, counters] : launched.profile)
    total.profile[op] += counters;
  total.wasCancelled |= launched.wasCancelled;
  total.hasUnspecifiedRounding |= launched.hasUnspecifiedRounding;
  if (!total.approximateOp)
    total.approximateOp = launched.approximateOp;
  host.blockCount += llvm::product_of(launched.geometry.grid, uint64_t(1));
  host.kernelStepCount += launched.numSteps;
  host.lastGeometry = launched.geometry;
}

static void executeKernelLaunch(Machine &machine, Operation *op,
                                const LaunchRegisters &operands) {
  HostState &host = *machine.host;
  const LaunchedKernel &launched = host.program.launchedKernels.at(op);
  const Program &kernel = *launched.kernel;
  ++host.launchCount;
  std::optional<interpreter::Launch> launch =
      readLaunchOperands(machine, operands, kernel.hints);
  // A grid that was computed from an empty memref has no blocks.
  if (!launch || llvm::is_contained(launch->geometry.grid, 0) ||
      !checkLaunch(machine, kernel, *launch))
    return;
  GPUSAFE_DEBUG("schedule")
      << "launch " << host.launchCount << " at " << op->getLoc() << ": grid "
      << toString(launch->geometry.grid) << ", block "
      << toString(launch->geometry.block);
  ++numKernelLaunches;
  Execution execution;
  execution.geometry = launch->geometry;
  BoundArguments arguments =
      readLaunchArguments(machine, operands.arguments, launched);
  bool isComplete =
      runLaunch(kernel, *launch, host.device, arguments, execution);
  mergeLaunchResults(machine, execution);
  ++machine.numStateChanges;
  // The host would wait forever for a kernel that does not finish.
  machine.isTrapped |= !isComplete;
}

bool interpreter::decodeKernelLaunch(Decoder &decoder) {
  auto getSizes = [&](gpu::KernelDim3 sizes) {
    return decoder.getRegisters({sizes.x, sizes.y, sizes.z});
  };
  LaunchRegisters operands;
  auto readOperands = [&](auto op) {
    operands.grid = getSizes(op.getGridSizeOperandValues());
    operands.block = getSizes(op.getBlockSizeOperandValues());
    if (op.hasClusterSize())
      operands.cluster = getSizes(
          {op.getClusterSizeX(), op.getClusterSizeY(), op.getClusterSizeZ()});
    if (Value size = op.getDynamicSharedMemorySize())
      operands.sharedBytes = decoder.getScalarRegister(size);
  };
  if (auto op = dyn_cast<gpu::LaunchOp>(decoder.op))
    readOperands(op);
  else
    readOperands(cast<gpu::LaunchFuncOp>(decoder.op));
  operands.arguments = decoder.getRegisters(getLaunchArguments(decoder.op));
  ++decoder.numEffects;
  decoder.emit([operands, op = decoder.op](Machine &machine, ThreadRange) {
    executeKernelLaunch(machine, op, operands);
  });
  return bindResultsAndToken(decoder);
}

/// Returns `LaunchedKernel::argumentIndices` for `op` and `kernel`.
static FailureOr<SmallVector<unsigned>>
matchLaunchArguments(Operation *op, const Program &kernel) {
  TypeLayoutCache layouts(op);
  SmallVector<unsigned> descriptors, barePointers;
  for (Value argument : getLaunchArguments(op)) {
    unsigned first = descriptors.size();
    unsigned end = first + layouts.get(argument.getType())->scalars.size();
    llvm::append_range(descriptors, llvm::seq(first, end));
    if (isa<MemRefType>(argument.getType()))
      barePointers.push_back(first + 1);
    else
      llvm::append_range(barePointers, llvm::seq(first, end));
  }
  size_t scalarCount = 0;
  for (const Parameter &parameter : kernel.parameters)
    scalarCount += parameter.registers.size();
  if (scalarCount == descriptors.size())
    return descriptors;
  if (scalarCount == barePointers.size())
    return barePointers;
  return emitError(op->getLoc())
         << "the arguments of '" << op->getName() << "' consist of "
         << descriptors.size() << " scalars, but the parameters of its kernel "
         << "consist of " << scalarCount;
}

/// Returns the code to execute for `op`, or null after an error.
static std::shared_ptr<const Program>
decodeLaunchedKernel(Operation *op, const DecodeOptions &options,
                     HostProgram::KernelResolver resolveKernel) {
  if (!resolveKernel) {
    auto program = std::make_shared<Program>();
    if (failed(decodeProgram(*program, op, CodeKind::LaunchedKernel, options)))
      return nullptr;
    return program;
  }
  FailureOr<Kernel> kernel = resolveKernel(op);
  if (failed(kernel))
    return nullptr;
  auto owner = std::make_shared<Kernel>(std::move(*kernel));
  return {owner, &owner->getProgram()};
}

LogicalResult
interpreter::decodeLaunchedKernels(DecodedHostProgram &program,
                                   HostProgram::KernelResolver resolveKernel) {
  SymbolTableCollection symbols;
  DenseMap<Operation *, std::shared_ptr<const Program>> kernels;
  for (const Instruction &instruction : program.host.instructions) {
    Operation *op = instruction.op, *callee = op;
    if (!isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op) ||
        program.launchedKernels.contains(op))
      continue;
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op)) {
      callee = symbols.lookupNearestSymbolFrom(op, launch.getKernel());
      if (!callee)
        return emitError(op->getLoc())
               << "the interpreter does not support a launch of "
               << launch.getKernel() << ", which is in a 'gpu.binary'";
    }
    std::shared_ptr<const Program> &kernel = kernels[callee];
    if (!kernel)
      kernel = decodeLaunchedKernel(callee, program.host.options,
                                    callee == op ? nullptr : resolveKernel);
    if (!kernel)
      return failure();
    FailureOr<SmallVector<unsigned>> indices =
        matchLaunchArguments(op, *kernel);
    if (failed(indices))
      return failure();
    program.launchedKernels[op] = {kernel, std::move(*indices)};
  }
  return success();
}
