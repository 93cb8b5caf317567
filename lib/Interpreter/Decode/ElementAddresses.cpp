//===- ElementAddresses.cpp - The addresses of memref elements ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// One instruction computes the address of `memref[indices]` and checks each
// index against its dimension:
//
//   address = base + (offset + i * stride0 + j * stride1) * elementSize
//
// A descriptor's fields are usually the same in all threads. Then they are read
// once, and one pass over the threads suffices.

#include "../Machine/ThreadLoops.h"
#include "MemoryAccesses.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// The registers that a launch sets to one value in all threads, and that no
/// instruction writes.
class LaunchConstants {
public:
  bool contains(Decoder &decoder, Reg reg);

private:
  DenseSet<uint32_t> registers;
  size_t numParameters = 0, numVariables = 0;
};

struct ElementAddress {
  /// Computes the addresses if the descriptor is uniform and there are `rank`
  /// indices. Returns false if a thread has a taint or an invalid index.
  template <size_t rank>
  bool computeUniform(Machine &machine, ThreadRange threads) const;
  void computeGeneral(Machine &machine, ThreadRange threads) const;

  MemRefRegisters view;
  Regs indices;
  unsigned numChecked;
  uint64_t elementSize;
  Reg result;
};
} // namespace

bool LaunchConstants::contains(Decoder &decoder, Reg reg) {
  const Program &program = decoder.program;
  // A recursive call would write the parameters of an ordinary function.
  bool isCallable = !isa<gpu::GPUFuncOp, gpu::LaunchOp>(program.kernel) &&
                    !program.kernel->hasAttr("gpu.kernel");
  for (; !isCallable && numParameters < program.parameters.size();
       ++numParameters)
    for (Reg parameter : program.parameters[numParameters].registers)
      registers.insert(parameter.index);
  for (; numVariables < program.variables.size(); ++numVariables)
    registers.insert(program.variables[numVariables].address.index);
  return decoder.getConstantBits(reg) || registers.contains(reg.index);
}

template <size_t rank>
bool ElementAddress::computeUniform(Machine &machine,
                                    ThreadRange threads) const {
  struct Dimension {
    const TaggedValue *indices;
    uint64_t byteStride, lastIndex;
  };
  std::array<Dimension, rank> dimensions;
  for (auto [axis, dimension] : llvm::enumerate(dimensions))
    dimension = {
        machine[indices[axis]], machine[view.strides[axis]]->bits * elementSize,
        axis < numChecked ? machine[view.sizes[axis]]->bits - 1 : INT64_MAX};
  const TaggedValue base = *machine[view.base];
  const uint64_t start = base.bits + machine[view.offset]->bits * elementSize;
  TaggedValue *results = machine[result];
  // An index is valid if neither it nor `lastIndex - index` is negative.
  uint64_t signs = 0;
  Taint taints = 0;
  forEachThread(threads, [&](size_t t) {
    uint64_t address = start;
#pragma GCC unroll 4
    for (const Dimension &dimension : dimensions) {
      const TaggedValue &index = dimension.indices[t];
      address += index.bits * dimension.byteStride;
      signs |= index.bits | (dimension.lastIndex - index.bits);
      taints |= index.taint;
    }
    results[t] = {address, 0, base.provenance};
  });
  return !taints && int64_t(signs) >= 0;
}

void ElementAddress::computeGeneral(Machine &machine,
                                    ThreadRange threads) const {
  TaggedValue *results = machine[result];
  const TaggedValue *bases = machine[view.base],
                    *offsets = machine[view.offset];
  for (ThreadIndex t : threads)
    results[t] = {bases[t].bits + offsets[t].bits * elementSize,
                  std::max(bases[t].taint, offsets[t].taint),
                  bases[t].provenance};
  for (auto [dimension, index] : llvm::enumerate(indices)) {
    const TaggedValue *positions = machine[index],
                      *sizes = machine[view.sizes[dimension]],
                      *strides = machine[view.strides[dimension]];
    bool isChecked = dimension < numChecked;
    for (ThreadIndex t : threads) {
      TaggedValue &address = results[t];
      address.bits += positions[t].bits * strides[t].bits * elementSize;
      address.taint = std::max(address.taint, positions[t].taint);
      if (LLVM_LIKELY(positions[t].bits < sizes[t].bits) || address.taint ||
          !isChecked)
        continue;
      address.provenance = invalidProvenance;
      machine.reportFault(ReportKind::OutOfBounds, t, [&] {
        return llvm::formatv(
            "'{4}' has the out-of-bounds index {0} in dimension {1} of {2}, "
            "whose size is {3}",
            int64_t(positions[t].bits), dimension,
            machine.memory.getObject(machine.memory.getObjectIndex(bases[t]))
                .name,
            sizes[t].bits, machine.getCurrentOpName());
      });
    }
  }
}

Reg interpreter::emitElementAddress(Decoder &decoder, Value memref,
                                    ArrayRef<Reg> indices,
                                    unsigned numChecked) {
  Regs descriptor = decoder.getRegisters(memref);
  uint64_t elementSize =
      decoder.getLayout(cast<MemRefType>(memref.getType()).getElementType())
          .size;
  ElementAddress address = {MemRefRegisters(descriptor), Regs(indices),
                            numChecked, elementSize,
                            decoder.createRegister(pointer)};
  bool isUniform = llvm::all_of(descriptor, [&](Reg reg) {
    return decoder.getState<LaunchConstants>().contains(decoder, reg);
  });
  size_t uniformRank = isUniform ? indices.size() : 0;
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    if ((uniformRank == 1 && address.computeUniform<1>(machine, threads)) ||
        (uniformRank == 2 && address.computeUniform<2>(machine, threads)) ||
        (uniformRank == 3 && address.computeUniform<3>(machine, threads)))
      return;
    address.computeGeneral(machine, threads);
  });
  decoder.annotate("element_address", address.result, indices);
  return address.result;
}

Regs interpreter::createMemRef(Decoder &decoder, MemRefType type, Reg base,
                               ArrayRef<Reg> dynamicSizes) {
  auto [strides, offset] = type.getStridesAndOffset();
  MemRefRegisters view(base, decoder.getIndexConstant(
                                 ShapedType::isDynamic(offset) ? 0 : offset));
  for (int64_t size : type.getShape())
    view.sizes.push_back(!ShapedType::isDynamic(size)
                             ? decoder.getIndexConstant(size)
                         : dynamicSizes.empty() ? decoder.getIndexConstant(0)
                                                : dynamicSizes.consume_front());
  view.strides.resize(strides.size());
  for (size_t i = strides.size(); i--;)
    view.strides[i] = !ShapedType::isDynamic(strides[i])
                          ? decoder.getIndexConstant(strides[i])
                      : i + 1 == strides.size()
                          ? decoder.getIndexConstant(1)
                          : decoder.emitPrimitive("mul", {view.strides[i + 1],
                                                          view.sizes[i + 1]});
  return view.flatten();
}
