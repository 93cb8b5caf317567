//===- Kernel.cpp - Decodes a kernel --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decodes a kernel or a host function, and its transitive callees, to a
// `Program`.

#include "Decode/Collectives.h"
#include "Decode/MemoryAccesses.h"
#include "Decode/Unsupported.h"
#include "GpuSafe/IR/Denormals.h"
#include "GpuSafe/Models/Launch.h"
#include "GpuSafe/Support/Debug.h"
#include "Host/Host.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

GPUSAFE_STATISTIC(numDecodedInstructions, "decode",
                  "Number of instructions decoded");

static void addParameter(Decoder &decoder, Value value, ArrayRef<Reg> regs) {
  TypeLayout layout = decoder.getLayout(value.getType()).getUnpacked();
  Parameter parameter = {value, Regs(regs), layout.offsets, layout.size,
                         getSpace(value.getType())};
  if (isa<LLVM::LLVMPointerType>(value.getType())) {
    parameter.size = 0;
    auto argument = dyn_cast<BlockArgument>(value);
    auto function = dyn_cast<FunctionOpInterface>(decoder.op);
    for (StringRef name : {"llvm.byval", "llvm.byref"}) {
      if (auto type = function ? function.getArgAttrOfType<TypeAttr>(
                                     argument.getArgNumber(), name)
                               : TypeAttr()) {
        parameter.size = decoder.getLayout(type.getValue()).size;
        parameter.space = MemorySpace::Private;
      }
    }
  }
  decoder.program.parameters.push_back(std::move(parameter));
}

/// Binds the workgroup and private memory of a gpu.func or a gpu.launch.
template <typename Op>
static void bindAttributions(Decoder &decoder, Op op) {
  auto bind = [&](ArrayRef<BlockArgument> arguments, MemorySpace space) {
    for (auto [i, argument] : llvm::enumerate(arguments)) {
      auto type = dyn_cast<MemRefType>(argument.getType());
      if (!type || !type.isStrided())
        reportUnsupportedType(decoder, argument.getType());
      else
        decoder.bindValues(argument,
                           allocateMemRef(decoder, type, space,
                                          "workgroup buffer " + Twine(i)));
    }
  };
  bind(op.getWorkgroupAttributions(), MemorySpace::Workgroup);
  bind(op.getPrivateAttributions(), MemorySpace::Private);
}

namespace {
/// The values that a gpu.launch captures from its host function.
struct LaunchCaptures {
  llvm::SetVector<Value> parameters;
  /// The pure ops that each thread recomputes.
  llvm::SetVector<Operation *> recomputedOps;
};
} // namespace

/// If no host code runs, the parameters are those of the host function, then
/// the captured values that cannot be recomputed. Otherwise the host passes all
/// but the constants and the addresses of globals.
static LaunchCaptures findLaunchCaptures(gpu::LaunchOp launch, CodeKind kind) {
  llvm::SetVector<Value> values;
  getUsedValuesDefinedAbove(launch.getBody(), values);
  LaunchCaptures captures;
  auto host = launch->getParentOfType<FunctionOpInterface>();
  if (host && kind == CodeKind::Kernel)
    captures.parameters.insert_range(host.getArguments());
  for (size_t i = 0; i < values.size(); ++i) {
    Operation *source = values[i].getDefiningOp();
    if (!source || source->getNumRegions() || !isMemoryEffectFree(source) ||
        (kind != CodeKind::Kernel && source->getNumOperands()))
      captures.parameters.insert(values[i]);
    else if (captures.recomputedOps.insert(source))
      values.insert_range(source->getOperands());
  }
  return captures;
}

SmallVector<Value> interpreter::getLaunchArguments(Operation *op) {
  if (auto launch = dyn_cast<gpu::LaunchOp>(op))
    return findLaunchCaptures(launch, CodeKind::LaunchedKernel)
        .parameters.takeVector();
  return cast<gpu::LaunchFuncOp>(op).getKernelOperands();
}

static void decodeLaunch(Decoder &decoder, gpu::LaunchOp launch,
                         CodeKind kind) {
  LaunchCaptures captures = findLaunchCaptures(launch, kind);
  for (Value value : captures.parameters) {
    Regs regs = decoder.createRegisters(value.getType());
    decoder.bindValues(value, regs);
    addParameter(decoder, value, regs);
  }
  for (Operation *source : topologicalSort(captures.recomputedOps))
    decoder.decode(source);
  auto bind = [&](gpu::KernelDim3 values, SpecialRegister specialRegister) {
    for (auto [axis, value] :
         llvm::enumerate(std::array{values.x, values.y, values.z}))
      decoder.bindValues(
          value, emitSpecialRegisterRead(decoder, specialRegister, axis));
  };
  bind(launch.getBlockIds(), SpecialRegister::BlockId);
  bind(launch.getThreadIds(), SpecialRegister::ThreadId);
  bind(launch.getGridSize(), SpecialRegister::GridSize);
  bind(launch.getBlockSize(), SpecialRegister::BlockSize);
  if (launch.hasClusterSize()) {
    bind(*launch.getClusterIds(), SpecialRegister::ClusterId);
    bind(*launch.getClusterSize(), SpecialRegister::ClusterSize);
  }
  bindAttributions(decoder, launch);
  if (!decoder.hasFailed)
    decoder.decode(launch.getBody());
}

static unsigned getFlushFlag(Operation *op, Type type, unsigned flag) {
  return getDenormalMode(&op->getRegion(0).front().front(), type) ==
                 llvm::DenormalMode::getPreserveSign()
             ? flag
             : 0;
}

static void decodeFunction(Decoder &decoder, size_t functionIndex,
                           CodeKind kind) {
  // The function is copied, because decoding a call may reallocate the vector.
  Function function = decoder.program.functions[functionIndex];
  Operation *op = function.op;
  decoder.op = op;
  decoder.flushFlags = getFlushFlag(op, Float32Type::get(op->getContext()),
                                    Modifiers::FlushF32) |
                       getFlushFlag(op, Float64Type::get(op->getContext()),
                                    Modifiers::FlushOthers);
  function.firstRegister = decoder.program.numRegisters;
  decoder.bindLabel(function.entry);
  if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
    decodeLaunch(decoder, launch, kind);
  } else {
    auto callable = cast<FunctionOpInterface>(op);
    for (Value argument : callable.getArguments().take_front(
             callable.getArgumentTypes().size())) {
      Regs regs = decoder.createRegisters(argument.getType());
      decoder.bindValues(argument, regs);
      function.parameters.append(regs);
      if (!functionIndex)
        addParameter(decoder, argument, regs);
    }
    if (auto kernel = dyn_cast<gpu::GPUFuncOp>(op))
      bindAttributions(decoder, kernel);
    if (!decoder.hasFailed)
      function.results = decoder.decode(op->getRegion(0));
    if (kind == CodeKind::Host && !functionIndex)
      emitHostResults(decoder, function.results);
  }
  decoder.emit(Instruction::Return, 0);
  decoder.bindLabel(function.end);
  function.endRegister = decoder.program.numRegisters;
  decoder.program.functions[functionIndex] = std::move(function);
}

LogicalResult interpreter::decodeProgram(Program &program, Operation *op,
                                         CodeKind kind,
                                         const DecodeOptions &options) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function ? function.isExternal() : !isa<gpu::LaunchOp>(op))
    return emitError(op->getLoc())
           << "cannot run '" << op->getName()
           << "': expected a function with a body or a 'gpu.launch'";
  program.isHost = kind == CodeKind::Host;
  program.kernel = op;
  program.taintOrigins = {op};
  program.hints = readLaunchHints(op);
  program.options = options;
  program.chip = getDeclaredChip(op);
  if (const std::optional<Target> &target = program.options.target) {
    // The IR's features select the wave size of the chip that it names.
    if (target->chip != program.chip)
      program.hints.subgroupSize = target->subgroupSize;
    program.chip = target->chip;
  }
  Decoder decoder(program);
  program.functions.push_back(
      {op, decoder.createLabel(), decoder.createLabel()});
  for (size_t i = 0; i < program.functions.size() && !decoder.hasFailed; ++i)
    decodeFunction(decoder, i, kind);
  if (decoder.hasFailed)
    return failure();
  if (program.requiredSubgroupSize.op)
    program.hints.subgroupSize = program.requiredSubgroupSize.size;
  // A 32-lane op shows that code without a chip was lowered for wave32.
  if (program.wave32OnlyOp && program.hints.subgroupSize > 32)
    program.hints.subgroupSize = 32;
  assertWellFormed(program);
  numDecodedInstructions += program.instructions.size();
  GPUSAFE_DEBUG("decode") << program;
  return success();
}

FailureOr<Kernel> Kernel::decode(Operation *op, const DecodeOptions &options) {
  auto program = std::make_shared<Program>();
  if (failed(decodeProgram(*program, op, CodeKind::Kernel, options)))
    return failure();
  Kernel kernel;
  kernel.program = std::move(program);
  return kernel;
}

const LaunchHints &Kernel::getHints() const { return program->hints; }
