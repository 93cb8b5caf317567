//===- MemoryAccesses.cpp - Emits memory instructions ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "MemoryAccesses.h"
#include "../Machine/ThreadLoops.h"
#include "../Machine/UnwrittenReads.h"
#include "Rounding.h"
#include "VectorAccesses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The width of the widest load or store instruction.
static constexpr uint64_t maxInstructionBytes = 16;

Reg Decoder::emitPointerAdd(Reg address, Reg count, uint64_t stride) {
  if (getConstantBits(count) == 0)
    return address;
  Reg result = createRegister(address.type);
  emit([=](Machine &machine, ThreadRange threads) {
    const TaggedValue *addresses = machine[address], *counts = machine[count];
    TaggedValue *results = machine[result];
    unsigned shift = 64 - count.type.bits;
    uint64_t mask = address.type.getMask(), scale = stride;
    forEachThread(threads, [=](size_t t) {
      uint64_t steps = int64_t(counts[t].bits << shift) >> shift;
      results[t] = {(addresses[t].bits + steps * scale) & mask,
                    std::max(addresses[t].taint, counts[t].taint),
                    addresses[t].bits || addresses[t].provenance
                        ? addresses[t].provenance
                        : nullProvenance};
    });
  });
  annotate("ptradd", result, {address, count});
  return result;
}

TypeLayout interpreter::getVectorLayout(ScalarType type, unsigned count) {
  TypeLayout layout = TypeLayout::forScalar(type);
  for (unsigned i = 1; i < count; ++i) {
    layout.scalars.push_back(type);
    layout.offsets.push_back(i * layout.size);
  }
  layout.size *= count;
  return layout;
}

uint32_t interpreter::getStatedAlignment(Decoder &decoder) {
  auto alignment = decoder.op->getAttrOfType<IntegerAttr>("alignment");
  return alignment ? alignment.getValue().getLimitedValue(1U << 31) : 0;
}

void interpreter::emitAlignmentCheck(Decoder &decoder, Reg address,
                                     uint32_t alignment) {
  if (alignment <= 1)
    return;
  AccessKind kind =
      decoder.op->getNumResults() ? AccessKind::Read : AccessKind::Write;
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    for (ThreadIndex thread : threads)
      if (machine[address][thread].bits % alignment)
        machine.memory.resolve(thread, machine[address][thread], 0, 0, kind,
                               alignment);
  });
}

namespace {
/// The scalars of one access, which are consecutive in memory.
struct AccessShape {
  AccessShape(ArrayRef<Reg> regs, const TypeLayout &layout,
              AccessOptions options, uint64_t offset)
      : regs(regs), offsets(layout.offsets), options(options) {
    if (!options.alignment && llvm::has_single_bit(layout.alignment))
      this->options.alignment = layout.alignment;
    // Only the first scalar is at the address that must be aligned.
    if (!offsets.empty() && offsets.front())
      this->options.alignment = 1;
    for (uint64_t &scalarOffset : offsets)
      scalarOffset += offset;
  }
  AccessOptions getOptions(size_t index) const {
    AccessOptions scalarOptions = options;
    if (index)
      scalarOptions.alignment = 1;
    return scalarOptions;
  }
  /// Adds the access to the profile, in pieces that one instruction can access.
  void profile(Machine &machine, ThreadRange threads, Reg address,
               AccessKind kind) const {
    if (!machine.launch.recordProfile || regs.empty())
      return;
    uint64_t size =
        offsets.back() - offsets.front() + regs.back().type.getBytes();
    for (uint64_t start = 0; start < size; start += maxInstructionBytes)
      machine.memory.profileAccess(threads, machine[address],
                                   std::min(size - start, maxInstructionBytes),
                                   kind, offsets.front() + start);
  }

  Regs regs;
  SmallVector<uint64_t, 1> offsets;
  AccessOptions options;
};
} // namespace

/// Emits what `emitLoad` and `emitStore` need before a packed access, and
/// returns its address.
static Reg preparePackedAccess(Decoder &decoder, Reg address,
                               AccessOptions options, uint64_t offset) {
  Reg start = decoder.emitPointerAdd(address, decoder.getIndexConstant(offset));
  emitAlignmentCheck(decoder, start, options.alignment);
  return start;
}

Regs Decoder::emitLoad(Reg address, const TypeLayout &layout,
                       AccessOptions options, uint64_t offset) {
  if (!layout.packedRows.empty())
    return emitPackedLoad(
        *this, preparePackedAccess(*this, address, options, offset), layout);
  Regs results;
  for (ScalarType type : layout.scalars)
    results.push_back(createRegister(type));
  emit([address, shape = AccessShape(results, layout, options, offset)](
           Machine &machine, ThreadRange threads) {
    shape.profile(machine, threads, address, AccessKind::Read);
    for (auto [i, result] : llvm::enumerate(shape.regs))
      machine.memory.load(threads, machine[address], shape.offsets[i],
                          result.type, machine[result], shape.getOptions(i));
    if (shape.regs.size() > 1)
      clearPaddingTaints(machine, threads, shape.regs);
  });
  annotate("load", results, address);
  return results;
}

void Decoder::emitStore(Reg address, ArrayRef<Reg> value,
                        const TypeLayout &layout, AccessOptions options,
                        uint64_t offset) {
  if (!layout.packedRows.empty())
    return emitPackedStore(*this,
                           preparePackedAccess(*this, address, options, offset),
                           value, layout);
  ++numEffects;
  emit([address, shape = AccessShape(value.take_front(layout.offsets.size()),
                                     layout, options, offset)](
           Machine &machine, ThreadRange threads) {
    shape.profile(machine, threads, address, AccessKind::Write);
    for (auto [i, reg] : llvm::enumerate(shape.regs))
      machine.memory.store(threads, machine[address], shape.offsets[i],
                           reg.type, machine[reg], shape.getOptions(i));
  });
  annotate("store", {}, value);
}

/// Returns the shape of an atomic update with new registers like `operand`.
static AccessShape createUpdateShape(Decoder &decoder, ArrayRef<Reg> operand,
                                     AccessOptions options) {
  ++decoder.numEffects;
  Regs results;
  for (Reg reg : operand)
    results.push_back(decoder.createRegister(reg.type));
  return {results, getVectorLayout(operand.front().type, operand.size()),
          options, 0};
}

Regs Decoder::emitAtomicRMW(Reg address, StringRef name, ArrayRef<Reg> operand,
                            AccessOptions options) {
  const Primitive *primitive = findPrimitive(name);
  if (!primitive) {
    reportUnsupported("the atomic operation kind of '" + getDisplayName(op) +
                      "'");
    return Regs(operand);
  }
  AccessShape shape = createUpdateShape(*this, operand, options);
  ScalarType type = operand.front().type;
  // PTX's `atom.add.f32` flushes subnormals only in global memory.
  bool flushesInGlobal = op->hasAttr("gpusafe.flushes_denormals");
  bool isPerturbed = program.options.modelsRounding;
  emit([=, operand = Regs(operand), name = name.str()](Machine &machine,
                                                       ThreadRange threads) {
    shape.profile(machine, threads, address, AccessKind::Update);
    for (ThreadIndex t : threads) {
      const TaggedValue &target = machine[address][t];
      EvaluationContext context = {{}, type, type};
      if (flushesInGlobal &&
          machine.memory.getSpace(target) == MemorySpace::Global)
        context.flags = Modifiers::FlushDenormals;
      for (auto [i, result] : llvm::enumerate(shape.regs)) {
        const TaggedValue &value = machine[operand[i]][t];
        auto combine = [&](const TaggedValue &old) {
          TaggedValue total = primitive->evaluate(context, 0, old, value);
          if (isPerturbed && name == "fadd")
            total.bits = perturbAtomicSum(
                machine, {target.bits + shape.offsets[i], 0, target.provenance},
                type, old.bits, value.bits, total.bits);
          else if (isPerturbed)
            total.bits = perturbReduction(machine, name, type,
                                          {old.bits, value.bits}, total.bits);
          return std::optional(total);
        };
        machine[result][t] =
            machine.memory.update(t, target, shape.offsets[i], type.getBytes(),
                                  shape.getOptions(i), combine);
      }
    }
  });
  annotate("atomic", shape.regs, address);
  return shape.regs;
}

Regs interpreter::emitWideCompareAndSwap(Decoder &decoder, Reg address,
                                         ArrayRef<Reg> expected,
                                         ArrayRef<Reg> desired,
                                         AccessOptions options) {
  options.isCompareAndSwap = true;
  AccessShape shape = createUpdateShape(decoder, expected, options);
  unsigned size = expected.front().type.getBytes();
  decoder.emit([=, expected = Regs(expected), desired = Regs(desired)](
                   Machine &machine, ThreadRange threads) {
    shape.profile(machine, threads, address, AccessKind::Update);
    for (ThreadIndex t : threads) {
      const TaggedValue &target = machine[address][t];
      MemoryRange range = machine.memory.resolve(
          t, target, 0, size * expected.size(), AccessKind::Update);
      bool isEqual = bool(range);
      for (auto [i, reg] : llvm::enumerate(expected)) {
        machine.checkUse(t, machine[reg][t], "an atomic comparison");
        isEqual = isEqual && !std::memcmp(range.getBytes() + i * size,
                                          &machine[reg][t].bits, size);
      }
      for (auto [i, result] : llvm::enumerate(shape.regs)) {
        std::optional<TaggedValue> replacement;
        if (isEqual)
          replacement = machine[desired[i]][t];
        machine[result][t] = machine.memory.update(
            t, target, shape.offsets[i], size, shape.getOptions(i),
            [&](const TaggedValue &) { return replacement; });
      }
    }
  });
  decoder.annotate("compare_and_swap", shape.regs, address);
  return shape.regs;
}

Reg Decoder::emitCompareAndSwap(Reg address, Reg expected, Reg desired,
                                AccessOptions options) {
  return emitWideCompareAndSwap(*this, address, expected, desired, options)
      .front();
}

void Decoder::emitFence(MemoryOrder order, MemoryScope scope,
                        SpaceMask spaces) {
  emit([=](Machine &machine, ThreadRange threads) {
    machine.memory.fence(threads, order, scope, spaces);
  });
  annotate("fence", {});
}

namespace {
/// The source or the target of a copy or a fill.
struct BulkOperand {
  /// `index` is the position of `address` among the operands of the current op.
  BulkOperand(Decoder &decoder, Reg address, unsigned index, AccessKind kind)
      : address(address), kind(kind) {
    auto op = dyn_cast<ArgAndResultAttrsOpInterface>(decoder.op);
    ArrayAttr attributes = op ? op.getArgAttrsAttr() : nullptr;
    if (!attributes || index >= attributes.size() ||
        isa<CallOpInterface>(decoder.op))
      return;
    if (auto stated =
            cast<DictionaryAttr>(attributes[index])
                .getAs<IntegerAttr>(LLVM::LLVMDialect::getAlignAttrName()))
      alignment = stated.getValue().getLimitedValue(1U << 31);
  }

  /// Checks the alignment, and profiles the loads or stores into which a back
  /// end expands the operation.
  void check(Machine &machine, ThreadRange threads, Reg size) const {
    const TaggedValue *addresses = machine[address], *sizes = machine[size];
    for (ThreadIndex t : threads)
      if (alignment && addresses[t].bits % alignment && sizes[t].bits)
        machine.memory.resolve(t, addresses[t], 0, 0, kind, alignment);
    if (!machine.launch.recordProfile)
      return;
    uint64_t width = alignment ? std::min(alignment, maxInstructionBytes)
                               : maxInstructionBytes;
    ThreadList active(threads);
    // An invalid size must not make the loop below endless.
    llvm::erase_if(active, [&](ThreadIndex t) {
      return !machine.memory.getSpace(addresses[t]) ||
             sizes[t].bits >
                 machine.memory
                     .getObject(machine.memory.getObjectIndex(addresses[t]))
                     .size;
    });
    for (uint64_t offset = 0; !active.empty(); offset += width) {
      llvm::erase_if(active,
                     [&](ThreadIndex t) { return sizes[t].bits <= offset; });
      if (!active.empty())
        machine.memory.profileAccess(
            active, addresses,
            std::min(width, sizes[active.front()].bits - offset), kind, offset);
    }
  }

  Reg address;
  AccessKind kind;
  /// The stated alignment, or 0 for none.
  uint64_t alignment = 0;
};
} // namespace

void Decoder::emitMemmove(Reg to, Reg from, Reg size) {
  ++numEffects;
  BulkOperand target(*this, to, 0, AccessKind::Write);
  BulkOperand source(*this, from, 1, AccessKind::Read);
  emit([=](Machine &machine, ThreadRange threads) {
    source.check(machine, threads, size);
    target.check(machine, threads, size);
    for (ThreadIndex t : threads)
      if (machine.checkUse(t, machine[size][t], "the size of a copy"))
        machine.memory.copy(t, machine[to][t], machine[from][t],
                            machine[size][t].bits);
  });
}

void Decoder::emitMemset(Reg to, Reg byte, Reg size) {
  ++numEffects;
  BulkOperand target(*this, to, 0, AccessKind::Write);
  emit([=](Machine &machine, ThreadRange threads) {
    target.check(machine, threads, size);
    for (ThreadIndex t : threads)
      if (machine.checkUse(t, machine[size][t], "the size of a fill"))
        machine.memory.fill(t, machine[to][t], machine[byte][t],
                            machine[size][t].bits);
  });
}

Reg interpreter::emitAddressSpaceTest(Decoder &decoder, Reg address,
                                      MemorySpace space) {
  return decoder.emitPerThread(i1, [=](Machine &machine, ThreadIndex thread) {
    const TaggedValue &tagged = machine[address][thread];
    return TaggedValue{machine.memory.getSpace(tagged) == space, tagged.taint};
  });
}

Reg Decoder::emitPrivateAllocation(Reg size, bool isPoison, bool outlivesCall) {
  Reg result = createRegister(pointer);
  Taint taint = isPoison ? createTaint() : 0;
  outlivesCall |= isa<memref::AllocOp, memref::ReallocOp>(op);
  emit([=](Machine &machine, ThreadRange threads) {
    uint64_t maxSize = 0;
    for (ThreadIndex thread : threads)
      if (machine.checkUse(thread, machine[size][thread], "an allocation"))
        maxSize = std::max(maxSize, machine[size][thread].bits);
    if (maxSize > maxPrivateBytes)
      return machine.trap(threads, "stack overflow: '" +
                                       machine.getCurrentOpName() +
                                       "' allocates " + Twine(maxSize) +
                                       " bytes for each thread; the limit is " +
                                       Twine(maxPrivateBytes));
    TaggedValue address =
        machine.memory.allocatePrivate(threads, maxSize, taint, outlivesCall);
    for (ThreadIndex thread : threads)
      machine[result][thread] = address;
  });
  return result;
}
