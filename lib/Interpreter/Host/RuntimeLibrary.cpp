//===- RuntimeLibrary.cpp - Decodes calls of MLIR's runtime libraries -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Implements the functions that mlir-runner provides to host code: the runner
// utilities, the C library's allocator, and the wrappers of the GPU runtimes.
// The output equals theirs, except for addresses:
//
//   Unranked Memref base@ = 0x… rank = 2 offset = 0 sizes = [2, 2] strides = …
//   [[1,   2],
//    [3,   4]]

#include "../Async/TensorMapOps.h"
#include "../Decode/Intrinsics.h"
#include "Host.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// The element type that the suffix of a function's name denotes.
struct RuntimeElement {
  unsigned getBytes() const { return scalar.getBytes() * (isComplex ? 2 : 1); }

  ScalarType scalar;
  bool isComplex = false;
  bool isUnsigned = false;
};

/// Reads a memref that is an operand of a call, in one of its conventions.
using MemRefReader = std::function<MemRefValue(Machine &)>;
} // namespace

static std::optional<RuntimeElement> parseElementSuffix(StringRef suffix) {
  return llvm::StringSwitch<std::optional<RuntimeElement>>(suffix)
      .Case("I8", RuntimeElement{i8})
      .Case("I16", RuntimeElement{i16})
      .Case("I32", RuntimeElement{i32})
      .Case("I64", RuntimeElement{i64})
      .Cases({"U64", "Ind"}, RuntimeElement{i64, false, true})
      .Case("F16", RuntimeElement{ScalarType::getFloat(APFloat::IEEEhalf())})
      .Case("BF16", RuntimeElement{ScalarType::getFloat(APFloat::BFloat())})
      .Case("F32", RuntimeElement{f32})
      .Case("F64", RuntimeElement{f64})
      .Case("C32", RuntimeElement{f32, true})
      .Case("C64", RuntimeElement{f64, true})
      .Default(std::nullopt);
}

/// Reads the descriptor at `address`, which has `rank` dimensions.
static MemRefValue loadDescriptor(Machine &machine, const TaggedValue &address,
                                  uint64_t rank, uint64_t elementBytes) {
  rank = std::min<uint64_t>(rank, maxDynamicRank);
  auto loadField = [&](uint64_t index) {
    return machine.memory.load(hostThread, address, 8 * index, 8);
  };
  MemRefValue memref = {loadField(1), int64_t(loadField(2).bits)};
  memref.elementBytes = elementBytes;
  for (uint64_t dimension : llvm::seq(rank)) {
    memref.sizes.push_back(loadField(3 + dimension).bits);
    memref.strides.push_back(loadField(3 + rank + dimension).bits);
  }
  return memref;
}

/// Consumes a memref from the front of `operands`, or returns null. After
/// lowering, an unranked memref is its rank and the address of its descriptor,
/// or the address of that pair.
static MemRefReader consumeMemRef(Decoder &decoder, ValueRange &operands,
                                  uint64_t elementBytes) {
  if (operands.empty())
    return nullptr;
  Value first = operands.front();
  operands = operands.drop_front();
  if (isa<BaseMemRefType>(first.getType())) {
    MemRefOperand memref(decoder, first);
    memref.elementBytes = elementBytes;
    return
        [memref](Machine &machine) { return memref.read(machine, hostThread); };
  }
  Regs pair = decoder.getRegisters(first);
  if (pair.size() == 1 && pair[0].type == pointer) {
    pair = decoder.emitLoad(pair[0], {{i64, pointer}, {0, 8}, 16, 8, {}});
  } else if (!operands.empty()) {
    pair.append(decoder.getRegisters(operands.front()));
    operands = operands.drop_front();
  }
  if (pair.size() != 2)
    return nullptr;
  return [pair, elementBytes](Machine &machine) {
    return loadDescriptor(machine, machine[pair[1]][hostThread],
                          machine[pair[0]][hostThread].bits, elementBytes);
  };
}

/// Prints `bits` as a C++ stream prints a value of the type `element`.
static void printRuntimeScalar(raw_ostream &stream, RuntimeElement element,
                               uint64_t bits) {
  if (element.scalar.kind == ScalarType::Float)
    stream << llvm::format("%g", toDouble(element.scalar, bits));
  else if (element.scalar == i8)
    stream << char(bits);
  else if (element.isUnsigned)
    stream << bits;
  else
    stream << llvm::SignExtend64(bits, element.scalar.bits);
}

/// Returns the one or two scalars of the element of `memref` at `position`, or
/// reports a fault and returns none.
static SmallVector<uint64_t, 2> loadRuntimeElement(Machine &machine,
                                                   const MemRefValue &memref,
                                                   ArrayRef<int64_t> position,
                                                   RuntimeElement element) {
  MemoryRange range = machine.memory.resolve(
      hostThread, memref.getAddress(memref.getDistance(position)), 0,
      element.getBytes(), AccessKind::Read);
  unsigned size = element.scalar.getBytes();
  SmallVector<uint64_t, 2> parts(range ? element.getBytes() / size : 0);
  for (auto [index, part] : llvm::enumerate(parts))
    std::memcpy(&part, range.getBytes() + index * size, size);
  return parts;
}

static void printMemRefElements(Machine &machine, raw_ostream &stream,
                                const MemRefValue &memref,
                                RuntimeElement element) {
  size_t rank = memref.sizes.size();
  // A memref of rank 0 prints like a list of one element.
  size_t depth = std::max<size_t>(rank, 1);
  stream << std::string(depth, '[');
  memref.forEachPosition(rank, [&](ArrayRef<int64_t> position) {
    // Each trailing zero of `position` starts a new list.
    size_t listCount = 0;
    while (listCount < rank && !position[rank - 1 - listCount])
      ++listCount;
    if (listCount < rank)
      stream << std::string(listCount, ']') << (listCount ? ", \n" : ", ")
             << std::string(rank - listCount, ' ')
             << std::string(listCount, '[');
    SmallVector<uint64_t, 2> parts =
        loadRuntimeElement(machine, memref, position, element);
    stream << (parts.size() > 1 ? "(" : "");
    llvm::interleave(
        parts, stream,
        [&](uint64_t bits) { printRuntimeScalar(stream, element, bits); }, ",");
    stream << (parts.size() > 1 ? ")" : "");
    return !parts.empty();
  });
  stream << std::string(depth, ']');
}

/// Returns an address for `base` that does not depend on the objects of
/// kernels, so that two versions of a program print the same text.
static uint64_t getPrintedAddress(Machine &machine, const TaggedValue &base) {
  uint32_t index = machine.memory.getObjectIndex(base);
  if (!index || index == invalidProvenance)
    return base.bits;
  auto &numbers = machine.host->printedObjects;
  uint64_t number =
      numbers.try_emplace(index, numbers.size() + 1).first->second;
  return number * maxGlobalBytes + base.bits -
         machine.memory.getObject(index).base;
}

/// Decodes the function "printMemref" + `suffix`, such as "ShapeF32" or
/// "2dF32".
static bool decodeMemRefPrint(Decoder &decoder, StringRef suffix,
                              ValueRange operands) {
  bool isShapeOnly = suffix.consume_front("Shape");
  unsigned rank = 0;
  bool isRanked = !suffix.consumeInteger(10, rank) && suffix.consume_front("d");
  std::optional<RuntimeElement> element = parseElementSuffix(suffix);
  if (!element)
    return false;
  MemRefReader readMemRef;
  if (isRanked && operands.size() == 1 &&
      !isa<BaseMemRefType>(operands[0].getType()))
    readMemRef = [rank, bytes = element->getBytes(),
                  address = decoder.getScalarRegister(operands[0])](
                     Machine &machine) {
      return loadDescriptor(machine, machine[address][hostThread], rank, bytes);
    };
  else
    readMemRef = consumeMemRef(decoder, operands, element->getBytes());
  if (!readMemRef)
    return false;
  decoder.emit([=](Machine &machine, ThreadRange) {
    MemRefValue memref = readMemRef(machine);
    llvm::raw_string_ostream stream(machine.execution.printedOutput);
    stream << llvm::formatv(
        "{0}Memref base@ = {1:x} rank = {2} offset = {3} "
        "sizes = [{4}] strides = [{5}]",
        isRanked ? "" : "Unranked ", getPrintedAddress(machine, memref.base),
        memref.sizes.size(), memref.offset, llvm::iterator_range(memref.sizes),
        llvm::iterator_range(memref.strides));
    if (!isShapeOnly) {
      stream << " data = \n";
      printMemRefElements(machine, stream, memref, *element);
    }
    stream << '\n';
  });
  return decoder.bindResults({});
}

/// Returns the number of differing elements, or -1 for different layouts.
static int64_t countMismatches(Machine &machine, const MemRefValue &actual,
                               const MemRefValue &expected,
                               RuntimeElement element) {
  if (actual.offset != expected.offset || actual.sizes != expected.sizes ||
      actual.strides != expected.strides)
    return -1;
  ScalarType type = element.scalar;
  auto isMatch = [&](uint64_t left, uint64_t right) {
    if (type.kind != ScalarType::Float || type.bits == 16)
      return left == right;
    double value = toDouble(type, left), reference = toDouble(type, right);
    if (element.isComplex)
      return value == reference;
    double tolerance = type == f32 ? 1e-6F : 1e-12;
    return std::isfinite(reference) &&
           std::abs(value - reference) <= tolerance * std::abs(reference);
  };
  int64_t count = 0;
  actual.forEachPosition(actual.sizes.size(), [&](ArrayRef<int64_t> position) {
    auto left = loadRuntimeElement(machine, actual, position, element);
    auto right = loadRuntimeElement(machine, expected, position, element);
    count += !llvm::equal(left, right, isMatch);
    return !left.empty() && !right.empty();
  });
  return count;
}

static bool decodeMemRefVerification(Decoder &decoder, RuntimeElement element,
                                     ValueRange operands) {
  MemRefReader readActual =
      consumeMemRef(decoder, operands, element.getBytes());
  MemRefReader readExpected =
      consumeMemRef(decoder, operands, element.getBytes());
  if (!readActual || !readExpected)
    return false;
  return decoder.bindResults(
      decoder.emitPerThread(i64, [=](Machine &machine, ThreadIndex) {
        MemRefValue actual = readActual(machine);
        return TaggedValue{uint64_t(
            countMismatches(machine, actual, readExpected(machine), element))};
      }));
}

/// Decodes the function "print" + `suffix`, for a scalar or for punctuation.
static bool decodeScalarPrint(Decoder &decoder, StringRef suffix,
                              const Regs &arguments) {
  StringRef format = llvm::StringSwitch<StringRef>(suffix)
                         .Case("Open", "( ")
                         .Case("Close", " )")
                         .Case("Comma", ", ")
                         .Case("Newline", "\n")
                         .Case("String", "%s")
                         .Case("I64", "%ld")
                         .Case("U64", "%lu")
                         .Cases({"F16", "BF16", "F32", "F64"}, "%g")
                         .Default("");
  if (format.empty() || arguments.size() != format.count('%'))
    return false;
  // The 16-bit floats are passed as integers.
  std::optional<RuntimeElement> element = parseElementSuffix(suffix);
  emitPrintf(decoder, format.str(), {},
             element && element->scalar.bits == 16
                 ? Regs{arguments[0].as(element->scalar)}
                 : arguments);
  return decoder.bindResults({});
}

/// Decodes the clocks and the random number generator.
static OptionalRegs decodeUtilityCall(Decoder &decoder, StringRef name,
                                      const Regs &arguments) {
  // The clock counts steps as nanoseconds, so that a run is reproducible.
  if (name == "nanoTime" || name == "rtclock") {
    ScalarType type = name == "rtclock" ? f64 : i64;
    return Regs{decoder.emitPerThread(type, [type](Machine &machine,
                                                   ThreadIndex) {
      uint64_t steps =
          machine.execution.numSteps + machine.host->kernelStepCount;
      return TaggedValue{type == f64 ? fromDouble(f64, steps * 1e-9) : steps};
    })};
  }
  if (name == "printFlops" || name == "rtdrand")
    return Regs();
  if (name == "rtsrand" && arguments.size() == 1)
    return Regs{decoder.emitPerThread(
        pointer, [seed = arguments[0]](Machine &machine, ThreadIndex thread) {
          auto &generators = machine.host->randomGenerators;
          generators.emplace_back(machine[seed][thread].bits);
          return TaggedValue{generators.size()};
        })};
  if (name != "rtrand" || arguments.size() != 2)
    return std::nullopt;
  return Regs{decoder.emitPerThread(
      i64, [arguments](Machine &machine, ThreadIndex thread) {
        uint64_t index = machine[arguments[0]][thread].bits - 1;
        if (index >= machine.host->randomGenerators.size()) {
          machine.trap(thread, "the generator of 'rtrand' is not a result of "
                               "'rtsrand'");
          return TaggedValue();
        }
        std::uniform_int_distribution<uint64_t> distribution(
            0, machine[arguments[1]][thread].bits);
        return TaggedValue{distribution(machine.host->randomGenerators[index])};
      })};
}

/// Decodes the allocators, and the wrappers of CUDA and HIP.
static OptionalRegs decodeMemoryCall(Decoder &decoder, StringRef name,
                                     const Regs &arguments) {
  auto isCall = [&](size_t argumentCount, ArrayRef<StringRef> names) {
    return arguments.size() == argumentCount && llvm::is_contained(names, name);
  };
  if (isCall(1, {"malloc", "mlirAlloc"}) || isCall(3, {"mgpuMemAlloc"}))
    return Regs{emitHostAllocation(decoder, arguments[0])};
  if (isCall(2, {"aligned_alloc", "mlirAlignedAlloc"}))
    return Regs{emitHostAllocation(decoder, arguments[1])};
  if (isCall(1, {"free", "mlirFree", "mlirAlignedFree"}) ||
      isCall(2, {"mgpuMemFree"})) {
    emitHostDeallocation(decoder, arguments[0]);
    return Regs();
  }
  if (isCall(4, {"mgpuMemcpy"})) {
    decoder.emitMemmove(arguments[0], arguments[1], arguments[2]);
    return Regs();
  }
  if (isCall(4, {"mgpuMemset16", "mgpuMemset32"})) {
    auto layout = TypeLayout::forScalar(arguments[1].type);
    return decoder.emitFor(
        decoder.getIndexConstant(0), arguments[2], decoder.getIndexConstant(1),
        {}, [&](Reg index, ArrayRef<Reg>) {
          decoder.emitStore(
              decoder.emitPointerAdd(arguments[0], index, layout.size),
              arguments[1], layout);
          return Regs();
        });
  }
  // A kernel accesses host memory at its own address.
  if (name.starts_with("mgpuMemGetDeviceMemRef"))
    return arguments;
  for (StringRef prefix :
       {"mgpuStream", "mgpuEvent", "mgpuMemHost", "mgpuSetDefaultDevice",
        "mgpuCreateSparse", "mgpuDestroySparse"})
    if (name.starts_with(prefix))
      return Regs{decoder.getIndexConstant(0)};
  return std::nullopt;
}

bool interpreter::decodeRuntimeCall(Decoder &decoder, StringRef name,
                                    ValueRange operands) {
  name.consume_front("_mlir_ciface_");
  if (name == "mgpuTensorMapEncodeTiledMemref")
    return decodeTensorMapEncodeCall(decoder);
  StringRef suffix = name;
  if (suffix.consume_front("printMemref")) {
    ++decoder.numEffects;
    return decodeMemRefPrint(decoder, suffix, operands);
  }
  if (suffix.consume_front("verifyMemRef")) {
    std::optional<RuntimeElement> element = parseElementSuffix(suffix);
    return element && decodeMemRefVerification(decoder, *element, operands);
  }
  Regs arguments = decoder.getRegisters(operands);
  if (suffix.consume_front("print") &&
      decodeScalarPrint(decoder, suffix, arguments))
    return true;
  OptionalRegs results = decodeUtilityCall(decoder, name, arguments);
  if (!results)
    results = decodeMemoryCall(decoder, name, arguments);
  return results && decoder.bindResults(*results);
}
