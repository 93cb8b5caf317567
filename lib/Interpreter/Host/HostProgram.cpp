//===- HostProgram.cpp - Decodes and runs a host program ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Runs the host function as a grid of one thread, and converts its results to
// arrays: a returned `memref<2x?xf32>` becomes a dense float32[2, n].

#include "Host.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The ratio of the host's step limit to a block's. One step of a block does
/// the work of up to 1,024 threads.
static constexpr uint64_t hostStepLimitFactor = 1000;

/// Returns an array without data for values of `type`. As for an argument, the
/// dimensions of a vector become axes, and the last one includes its padding.
static Array createArrayOf(Decoder &decoder, Type type) {
  Type element = getElementTypeOrSelf(type);
  Array array;
  array.type.bytes = decoder.getLayout(element).size;
  if (isa<Float16Type, Float32Type, Float64Type>(element))
    array.type.kind = ElementType::Float;
  else if (element.isInteger(1))
    array.type.kind = ElementType::Bool;
  else if (element.isIntOrIndex() && array.type.bytes <= 8)
    array.type.kind = element.isUnsignedInteger() ? ElementType::Unsigned
                                                  : ElementType::Signed;
  else if (auto complex = dyn_cast<ComplexType>(element);
           complex && isa<Float32Type, Float64Type>(complex.getElementType()))
    array.type.kind = ElementType::Complex;
  if (auto vector = dyn_cast<VectorType>(type); vector && vector.getRank()) {
    llvm::append_range(array.shape, vector.getShape());
    array.shape.back() = llvm::PowerOf2Ceil(array.shape.back());
  }
  return array;
}

/// Returns a dense copy of `memref`, whose elements have the type and the shape
/// of `array`.
static Array copyToArray(Machine &machine, const MemRefValue &memref,
                         Array array) {
  array.shape.insert(array.shape.begin(), memref.sizes.begin(),
                     memref.sizes.end());
  bool isValid = true;
  memref.forEachPosition(memref.sizes.size(), [&](ArrayRef<int64_t> position) {
    MemoryRange element = machine.memory.resolve(
        hostThread, memref.getAddress(memref.getDistance(position)), 0,
        memref.elementBytes, AccessKind::Read);
    isValid = static_cast<bool>(element);
    if (isValid)
      llvm::append_range(array.data,
                         ArrayRef(element.getBytes(), memref.elementBytes));
    return isValid;
  });
  if (!isValid) {
    array.shape = {0};
    array.data.clear();
  }
  return array;
}

/// Prints a returned number as mlir-runner does.
static void printReturnedNumber(Machine &machine, Reg reg) {
  llvm::raw_string_ostream stream(machine.execution.printedOutput);
  uint64_t bits = machine[reg][hostThread].bits;
  if (reg.type.kind == ScalarType::Float)
    stream << toDouble(reg.type, bits) << '\n';
  else
    stream << toString(reg.type, bits) << '\n';
}

static void emitHostResult(Decoder &decoder, Type type, const Regs &regs) {
  std::function<Array(Machine &)> convert;
  if (auto memref = dyn_cast<BaseMemRefType>(type)) {
    convert = [operand = MemRefOperand(decoder, type, regs),
               element = createArrayOf(decoder, memref.getElementType())](
                  Machine &machine) {
      return copyToArray(machine, operand.read(machine, hostThread), element);
    };
  } else {
    convert = [regs, isNumber = type.isIntOrIndexOrFloat() && regs.size() == 1,
               layout = decoder.getLayout(type).getUnpacked(),
               empty = createArrayOf(decoder, type)](Machine &machine) {
      Array array = empty;
      array.data.resize(
          llvm::product_of(array.shape, int64_t(array.type.bytes)));
      std::vector<uint8_t> bytes(layout.size);
      for (auto [index, reg] : llvm::enumerate(regs)) {
        machine.checkUse(hostThread, machine[reg][hostThread], "a result");
        layout.writeScalar(index, machine[reg][hostThread].bits, bytes.data());
      }
      bytes.resize(array.data.size());
      array.data = std::move(bytes);
      if (isNumber)
        printReturnedNumber(machine, regs.front());
      return array;
    };
  }
  decoder.emit([convert](Machine &machine, ThreadRange) {
    // A recursive call of the host function returns to its caller instead.
    if (!machine.getCallDepth())
      machine.host->results.emplace_back(convert(machine));
  });
}

void interpreter::emitHostResults(Decoder &decoder, ArrayRef<Reg> regs) {
  for (Type type : cast<FunctionOpInterface>(decoder.op).getResultTypes()) {
    size_t count = decoder.getValueLayout(type).scalars.size();
    if (decoder.hasFailed || count > regs.size())
      return;
    emitHostResult(decoder, type, Regs(regs.take_front(count)));
    regs = regs.drop_front(count);
  }
}

FailureOr<HostProgram> HostProgram::decode(Operation *function,
                                           const DecodeOptions &options,
                                           KernelResolver resolveKernel) {
  auto decoded = std::make_shared<DecodedHostProgram>();
  if (failed(decodeProgram(decoded->host, function, CodeKind::Host, options)) ||
      failed(decodeLaunchedKernels(*decoded, resolveKernel)))
    return failure();
  HostProgram program;
  program.decoded = std::move(decoded);
  return program;
}

FailureOr<Execution> HostProgram::run(const HostLaunch &settings,
                                      std::vector<Argument> arguments) const {
  assert(decoded && "the program must have been decoded");
  Execution execution;
  execution.arguments = std::move(arguments);
  HostState host(*decoded, settings);
  FailureOr<BoundArguments> bound =
      bindArguments(decoded->host, host.device.memory, execution.arguments);
  if (failed(bound))
    return failure();

  interpreter::Launch launch;
  launch.stepLimit =
      llvm::SaturatingMultiply(settings.launch.stepLimit, hostStepLimitFactor);
  launch.isCancelled = settings.launch.isCancelled;
  launch.perturbation = settings.launch.perturbation;
  launch.perturbsApproximations = settings.launch.perturbsApproximations;
  runLaunch(decoded->host, launch, host.device, *bound, execution, &host);

  for (Report &report : execution.reports) {
    report.isOnHost = true;
    if (report.kind == ReportKind::StepLimit)
      report.message =
          llvm::formatv("host code exceeds the step limit of {0} "
                        "at '{1}'; a loop may not terminate",
                        launch.stepLimit, getDisplayName(report.op));
  }
  // Each kernel's report is placed after the host's that preceded it.
  for (auto &[key, entry] : llvm::reverse(host.kernelReports))
    execution.reports.insert(execution.reports.begin() + entry.hostReportCount,
                             std::move(entry.report));
  llvm::move(host.results, std::back_inserter(execution.arguments));
  execution.numSteps += host.kernelStepCount;
  execution.geometry = host.lastGeometry;
  execution.geometry.grid = {
      uint32_t(std::clamp<uint64_t>(host.blockCount, 1, UINT32_MAX)), 1, 1};
  return execution;
}
