//===- TensorMapOps.cpp - Creates, changes and reads tensor maps ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A host program encodes a tensor map from a memref. A kernel builds one field
// by field, and must pass it through the tensor-map proxy before a copy:
//
//   tensormap.replace.tile.global_address [shared], pointer;
//   tensormap.cp_fenceproxy [global], [shared], 128;
//   fence.proxy.tensormap::generic.acquire.gpu [global], 128;

#include "TensorMapOps.h"
#include "../Decode/Collectives.h"
#include "../Decode/MemRefValue.h"
#include "OperandChecks.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// The tensor maps in global memory that a block has changed and not acquired,
/// each with the op that changed it.
struct UnacquiredTensorMaps : BlockState {
  std::map<uint64_t, Operation *> writers;
};
} // namespace

static void recordTensorMapChange(Machine &machine,
                                  const TaggedValue &address) {
  if (machine.memory.getSpace(address) == MemorySpace::Global)
    machine.getBlockState<UnacquiredTensorMaps>().writers[address.bits] =
        machine.program.instructions[machine.pc].op;
}

/// Returns whether `map` is valid. Otherwise traps; `verb` tells what the
/// current op does with `map`.
static bool checkTensorMap(Machine &machine, ThreadIndex thread,
                           const TensorMap &map, StringRef verb) {
  llvm::Error error = map.verify();
  if (!error)
    return true;
  machine.trap(thread, "'" + machine.getCurrentOpName() + "' " + verb +
                           " an invalid tensor map: " +
                           llvm::toString(std::move(error)));
  return false;
}

/// Completes `map` with `tensor` and `box`, which list the outermost dimension
/// first, and returns the address of a new object that holds it.
static TaggedValue allocateTensorMap(Machine &machine, ThreadIndex thread,
                                     TensorMap map, const MemRefValue &tensor,
                                     ArrayRef<int64_t> box) {
  size_t rank = tensor.sizes.size();
  if (rank != box.size() || rank < 1 || rank > TensorMap::maxRank ||
      tensor.strides.back() != 1) {
    machine.trap(thread,
                 llvm::formatv("'{0}' gets a memref of rank {1} and a box of "
                               "rank {2}; expected equal ranks from 1 to 5, "
                               "and an innermost stride of 1",
                               machine.getCurrentOpName(), rank, box.size()));
    return {};
  }
  map.address = tensor.getAddress().bits;
  map.rankMinusOne = rank - 1;
  map.elementStrides.fill(1);
  for (size_t i = 0; i < rank; ++i) {
    map.sizes[i] = std::min<uint64_t>(tensor.sizes[rank - 1 - i], UINT32_MAX);
    map.box[i] = std::min<uint64_t>(box[rank - 1 - i], UINT32_MAX);
    if (i)
      map.strides[i - 1] = tensor.strides[rank - 1 - i] * tensor.elementBytes;
  }
  if (!checkTensorMap(machine, thread, map, "creates"))
    return {};
  TaggedValue address =
      machine.memory.allocate("a tensor map", MemorySpace::Global, sizeof(map));
  std::memcpy(machine.memory.getObject(address.provenance).data, &map,
              sizeof(map));
  return address;
}

bool interpreter::decodeTensorMapCreation(Decoder &decoder) {
  auto op = cast<nvgpu::TmaCreateDescriptorOp>(decoder.op);
  nvgpu::TensorMapDescriptorType type = op.getTensorMap().getType();
  if (type.getInterleave() != nvgpu::TensorMapInterleaveKind::INTERLEAVE_NONE)
    return decoder.reportUnsupported("a tensor map with '" +
                                     stringifyEnum(type.getInterleave()) + "'");
  Type element = op.getTensor().getType().getElementType();
  unsigned bits = 8 * decoder.getLayout(element).size;
  const char *prefix = element.isBF16()                           ? "bf"
                       : isa<FloatType>(element) && bits > 8      ? "f"
                       : element.isUnsignedInteger() || bits < 32 ? "u"
                                                                  : "s";
  std::optional<uint8_t> elementType =
      TensorElementType::find(prefix + std::to_string(bits));
  if (!elementType)
    return decoder.reportUnsupported("a tensor map with elements of " +
                                     Twine(bits) + " bits");
  TensorMap map;
  map.elementType = *elementType;
  map.swizzle = uint8_t(type.getSwizzle());
  map.fillsWithNaN = type.getOob() == nvgpu::TensorMapOOBKind::OOB_NAN;
  MemRefOperand tensor(decoder, op.getTensor());
  Regs box = decoder.getRegisters(op.getBoxDimensions());
  ++decoder.numEffects;
  return decoder.bindResults(
      decoder.emitPerThread(pointer, [=](Machine &machine, ThreadIndex thread) {
        SmallVector<int64_t> sizes;
        for (Reg size : box)
          sizes.push_back(readAsyncOperand(machine, thread, size));
        return allocateTensorMap(machine, thread, map,
                                 tensor.read(machine, thread), sizes);
      }));
}

bool interpreter::decodeTensorMapEncodeCall(Decoder &decoder) {
  enum {
    Rank,
    Descriptor,
    DataType,
    Interleave,
    Swizzle,
    Promotion,
    Fill,
    Box
  };
  Regs operands = decoder.getRegisters(decoder.op->getOperands());
  if (operands.size() != Box + 1 || decoder.op->getNumResults() != 1)
    return false;
  std::optional<uint64_t> type = decoder.getConstantBits(operands[DataType]);
  // The driver numbers these three types differently from PTX.
  static constexpr StringRef reordered[] = {"f64", "bf16", "f32.ftz"};
  if (type >= 8U && type <= 10U)
    type = TensorElementType::find(reordered[*type - 8]);
  if (!type || *type >= TensorElementType::getAll().size() ||
      decoder.getConstantBits(operands[Interleave]) != 0U)
    return decoder.reportUnsupported(
        "a tensor map that is interleaved, or whose element type is not a "
        "constant from 0 to 12");
  ++decoder.numEffects;
  auto encode = [=](Machine &machine, ThreadIndex thread) {
    auto loadWord = [&](unsigned operand, uint64_t index) {
      return machine.memory.load(thread, machine[operands[operand]][thread],
                                 8 * index, 8);
    };
    TensorMap map;
    map.elementType = *type;
    map.swizzle = readAsyncOperand(machine, thread, operands[Swizzle]);
    map.fillsWithNaN = readAsyncOperand(machine, thread, operands[Fill]);
    // The runtime ignores the descriptor's offset.
    MemRefValue tensor = {loadWord(Descriptor, 1)};
    tensor.elementBytes = map.getElementType().bytes;
    uint64_t rank = std::min<uint64_t>(
        readAsyncOperand(machine, thread, operands[Rank]), maxDynamicRank);
    SmallVector<int64_t> box;
    for (uint64_t i = 0; i < rank; ++i) {
      tensor.sizes.push_back(loadWord(Descriptor, 3 + i).bits);
      tensor.strides.push_back(loadWord(Descriptor, 3 + rank + i).bits);
      box.push_back(loadWord(Box, i).bits);
    }
    return allocateTensorMap(machine, thread, map, tensor, box);
  };
  return decoder.bindResults(decoder.emitPerThread(pointer, encode));
}

void interpreter::emitTensorMapReplace(Decoder &decoder, Reg address,
                                       StringRef field,
                                       std::optional<Reg> ordinal, Reg value) {
  struct Layout {
    size_t offset = 0;
    unsigned bytes = 0, count = 1;
    /// For an enumeration, the bit mask of the supported values.
    uint32_t supportedValues = 0;
  };
  constexpr unsigned rank = TensorMap::maxRank;
  Layout layout =
      llvm::StringSwitch<Layout>(field)
          .Case("global_address", {offsetof(TensorMap, address), 8})
          .Case("global_stride", {offsetof(TensorMap, strides), 8, rank})
          .Case("global_dim", {offsetof(TensorMap, sizes), 4, rank})
          .Case("box_dim", {offsetof(TensorMap, box), 4, rank})
          .Case("element_stride",
                {offsetof(TensorMap, elementStrides), 4, rank})
          .Case("rank", {offsetof(TensorMap, rankMinusOne), 1})
          .Case("elemtype", {offsetof(TensorMap, elementType), 1, 1, 0x1fff})
          .Case("interleave_layout", {offsetof(TensorMap, interleave), 1, 1, 1})
          .Case("swizzle_mode", {offsetof(TensorMap, swizzle), 1, 1, 0b1111})
          .Case("swizzle_atomicity",
                {offsetof(TensorMap, swizzleAtomicity), 1, 1, 0b1011})
          .Case("fill_mode", {offsetof(TensorMap, fillsWithNaN), 1, 1, 0b11})
          .Default({});
  std::optional<uint64_t> index = 0;
  if (ordinal)
    index = decoder.getConstantBits(*ordinal);
  if (!layout.bytes || ordinal.has_value() != (layout.count > 1) || !index ||
      *index >= layout.count) {
    decoder.reportUnsupported("this ordinal of the tensor map field '" + field +
                              "'; a dimension is a constant from 0 to 4");
    return;
  }
  if (std::optional<uint64_t> number = decoder.getConstantBits(value);
      number && layout.supportedValues &&
      (*number >= 32 || !(layout.supportedValues >> *number & 1))) {
    decoder.reportUnsupported("the value " + Twine(*number) +
                              " of the tensor map field '" + field + "'");
    return;
  }
  emitForEachThread(decoder, [=](Machine &machine, ThreadIndex thread) {
    const TaggedValue &map = machine[address][thread];
    if (!machine.memory.resolve(thread, map, 0, sizeof(TensorMap),
                                AccessKind::Write, TensorMap::alignment))
      return;
    uint64_t bits = readAsyncOperand(machine, thread, value);
    machine.memory.store(thread, map, layout.offset + *index * layout.bytes,
                         layout.bytes, {bits});
    recordTensorMapChange(machine, map);
  });
}

void interpreter::emitTensorMapPublish(Decoder &decoder, Reg destination,
                                       Reg source) {
  ++decoder.numEffects;
  auto publish = [=](Machine &machine, ThreadRange threads) {
    for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
      // The lanes copy the map together, so any of them may have written it.
      ThreadIndex thread = subgroup.threads.front();
      machine.memory.synchronize(subgroup.threads, subgroup.threads);
      machine.memory.copy(thread, machine[destination][thread],
                          machine[source][thread], sizeof(TensorMap));
      machine.memory.synchronize(subgroup.threads, subgroup.threads);
      recordTensorMapChange(machine, machine[destination][thread]);
    }
  };
  emitCollective(decoder, {Scope::Subgroup, Participation::All}, publish);
}

void interpreter::emitTensorMapAcquire(Decoder &decoder, Reg address) {
  emitForEachThread(decoder, [=](Machine &machine, ThreadIndex thread) {
    machine.getBlockState<UnacquiredTensorMaps>().writers.erase(
        machine[address][thread].bits);
  });
}

std::optional<TensorMap>
interpreter::loadTensorMap(Machine &machine, ThreadIndex thread,
                           const TaggedValue &address) {
  // A by-value parameter is private memory here, and may hold a tensor map.
  if ((machine.memory.getSpace(address) != MemorySpace::Private &&
       !checkAddressSpace(machine, thread, address, MemorySpace::Global)) ||
      !machine.memory.resolve(thread, address, 0, sizeof(TensorMap),
                              AccessKind::Read, TensorMap::alignment)) {
    machine.isTrapped = true;
    return std::nullopt;
  }
  auto &writers = machine.getBlockState<UnacquiredTensorMaps>().writers;
  if (auto writer = writers.find(address.bits); writer != writers.end()) {
    Report *report = machine.reportFault(ReportKind::AsyncHazard, thread, [&] {
      return llvm::formatv("'{0}' uses a changed tensor map that no "
                           "fence.proxy.tensormap has acquired",
                           machine.getCurrentOpName());
    });
    if (report)
      report->notes.emplace_back(writer->second->getLoc(),
                                 "the tensor map is changed here");
  }
  std::array<uint64_t, sizeof(TensorMap) / 8> words;
  for (auto [i, word] : llvm::enumerate(words))
    word = machine.memory.load(thread, address, 8 * i, 8).bits;
  auto map = std::bit_cast<TensorMap>(words);
  if (!checkTensorMap(machine, thread, map, "uses"))
    return std::nullopt;
  return map;
}
