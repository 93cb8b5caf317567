//===- MemRefValue.cpp - Unranked memrefs and copies of memrefs -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A cast to an unranked memref pads the descriptor, and emits nothing:
//
//   memref<4xf32>   (base, base, offset, size, stride)
//   memref<*xf32>   (1, base, base, offset, size, 0, ..., stride, 0, ...)

#include "MemRefValue.h"
#include "Elementwise.h"
#include "MemoryAccesses.h"
#include "Unsupported.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

void MemRefValue::forEachPosition(
    size_t rank, function_ref<bool(ArrayRef<int64_t>)> visit) const {
  if (llvm::any_of(sizes, [](int64_t size) { return size <= 0; }))
    return;
  SmallVector<int64_t, 4> position(rank);
  while (visit(position)) {
    size_t dimension = rank;
    for (; dimension && position[dimension - 1] + 1 == sizes[dimension - 1];
         --dimension)
      position[dimension - 1] = 0;
    if (!dimension)
      return;
    ++position[dimension - 1];
  }
}

int64_t MemRefValue::getDistance(ArrayRef<int64_t> position) const {
  uint64_t distance = 0;
  for (auto [index, stride] : llvm::zip(position, strides))
    distance += uint64_t(index) * stride;
  return distance;
}

MemRefOperand::MemRefOperand(Decoder &decoder, Type type, ArrayRef<Reg> regs)
    : view(regs.drop_front(isa<UnrankedMemRefType>(type))),
      elementBytes(
          decoder.getLayout(cast<BaseMemRefType>(type).getElementType()).size) {
  rank = isa<UnrankedMemRefType>(type)
             ? regs.front()
             : decoder.getIndexConstant(view.sizes.size());
}

MemRefValue MemRefOperand::read(Machine &machine, ThreadIndex thread) const {
  MemRefValue value = {machine[view.base][thread]};
  value.elementBytes = elementBytes;
  // A tainted field makes every address tainted.
  auto readField = [&](Reg reg) {
    const TaggedValue &field = machine[reg][thread];
    value.base.taint = std::max(value.base.taint, field.taint);
    return int64_t(field.bits);
  };
  value.offset = readField(view.offset);
  for (size_t i :
       llvm::seq(std::min<size_t>(readField(rank), view.sizes.size()))) {
    value.sizes.push_back(readField(view.sizes[i]));
    value.strides.push_back(readField(view.strides[i]));
  }
  return value;
}

/// Copies the longest runs that are contiguous in both memrefs.
static void copyMemRefValue(Machine &machine, ThreadIndex thread,
                            const MemRefValue &source,
                            const MemRefValue &target) {
  if (!llvm::equal(source.sizes, target.sizes, std::less_equal<>())) {
    machine.reportFault(ReportKind::OutOfBounds, thread, [&] {
      return llvm::formatv(
                 "'{0}' copies the shape [{1}] to a memref of shape [{2}]",
                 machine.getCurrentOpName(), llvm::iterator_range(source.sizes),
                 llvm::iterator_range(target.sizes))
          .str();
    });
    return;
  }
  size_t rank = source.sizes.size();
  uint64_t runLength = 1;
  for (; rank && (source.sizes[rank - 1] == 1 ||
                  (uint64_t(source.strides[rank - 1]) == runLength &&
                   uint64_t(target.strides[rank - 1]) == runLength));
       --rank)
    runLength *= source.sizes[rank - 1];
  uint64_t runBytes = llvm::SaturatingMultiply(runLength, source.elementBytes);
  // The direction is chosen as in memmove, which is correct for overlapping
  // memrefs with equal strides.
  bool isBackwards = source.getAddress().bits < target.getAddress().bits;
  source.forEachPosition(rank, [&](ArrayRef<int64_t> iteration) {
    SmallVector<int64_t, 4> position(iteration);
    if (isBackwards)
      for (auto [index, size] : llvm::zip(position, source.sizes))
        index = size - 1 - index;
    TaggedValue from = source.getAddress(source.getDistance(position));
    TaggedValue to = target.getAddress(target.getDistance(position));
    // The first fault ends the copy, whose sizes may be arbitrary.
    if (!machine.memory.resolve(thread, from, 0, runBytes, AccessKind::Read) ||
        !machine.memory.resolve(thread, to, 0, runBytes, AccessKind::Write))
      return false;
    machine.memory.copy(thread, to, from, runBytes);
    return true;
  });
}

void interpreter::emitMemRefCopy(Decoder &decoder, Value source, Value target) {
  ++decoder.numEffects;
  MemRefOperand from(decoder, source), to(decoder, target);
  decoder.emit([from, to](Machine &machine, ThreadRange threads) {
    for (ThreadIndex thread : threads)
      copyMemRefValue(machine, thread, from.read(machine, thread),
                      to.read(machine, thread));
  });
}

static bool decodeUnrankedCast(Decoder &decoder, memref::CastOp op) {
  MemRefOperand source(decoder, op.getSource());
  auto ranked = dyn_cast<MemRefType>(op.getType());
  size_t rank = ranked ? ranked.getRank() : maxDynamicRank;
  if (std::max(rank, source.view.sizes.size()) > maxDynamicRank)
    return reportUnsupportedTypes(decoder, op.getSource().getType(),
                                  op.getType());
  source.view.sizes.resize(rank, decoder.getIndexConstant(0));
  source.view.strides.resize(rank, decoder.getIndexConstant(0));
  Regs regs = source.view.flatten();
  if (ranked)
    decoder.emitAssert(decoder.emitPrimitive("eq", source.rank, rank),
                       "the operand of 'memref.cast' does not have rank " +
                           Twine(rank));
  else
    regs.insert(regs.begin(), source.rank);
  return decoder.bindResults(regs);
}

static bool decodeUnrankedReshape(Decoder &decoder, memref::ReshapeOp op) {
  MemRefOperand source(decoder, op.getSource()), shape(decoder, op.getShape());
  auto ranked = dyn_cast<MemRefType>(op->getResult(0).getType());
  size_t capacity = ranked ? ranked.getRank() : maxDynamicRank;
  Reg rank = shape.view.sizes.front();
  decoder.emitAssert(decoder.emitPrimitive("ule", rank, capacity),
                     "the rank of the result of 'memref.reshape' exceeds " +
                         Twine(capacity));
  const TypeLayout &layout =
      decoder.getLayout(op.getShape().getType().getElementType());
  MemRefRegisters view(source.view.base, source.view.offset);
  view.sizes.resize(capacity);
  view.strides.resize(capacity);
  Reg one = decoder.getIndexConstant(1), stride = one;
  for (size_t i : llvm::reverse(llvm::seq(capacity))) {
    auto loadSize = [&] {
      Reg address = emitElementAddress(decoder, op.getShape(),
                                       decoder.getIndexConstant(i));
      return Regs{
          decoder.emitResize(decoder.emitLoad(address, layout).front(), i64)};
    };
    view.sizes[i] =
        decoder.emitIf(decoder.emitPrimitive("ugt", rank, i), loadSize, one)
            .front();
    view.strides[i] = stride;
    stride = decoder.emitPrimitive("mul", {stride, view.sizes[i]});
  }
  Regs regs = view.flatten();
  if (!ranked)
    regs.insert(regs.begin(), rank);
  return decoder.bindResults(regs);
}

bool interpreter::decodeUnrankedMemRefOp(Decoder &decoder) {
  using namespace memref;
  auto isUnranked = llvm::IsaPred<UnrankedMemRefType>;
  if (llvm::none_of(decoder.op->getOperandTypes(), isUnranked) &&
      llvm::none_of(decoder.op->getResultTypes(), isUnranked))
    return false;
  return TypeSwitch<Operation *, bool>(decoder.op)
      .Case([&](CastOp op) { return decodeUnrankedCast(decoder, op); })
      .Case([&](ReshapeOp op) { return decodeUnrankedReshape(decoder, op); })
      .Case([&](RankOp op) {
        return decoder.bindResults(MemRefOperand(decoder, op.getMemref()).rank);
      })
      .Case([&](DimOp op) {
        MemRefOperand source(decoder, op.getSource());
        Reg index = decoder.getScalarRegister(op.getIndex());
        Reg size = emitExtractElement(decoder, source.view.sizes, 1, index)[0];
        Reg isValid = decoder.emitPrimitive("ult", {index, source.rank});
        return decoder.bindResults(
            decoder.emitSelect(isValid, size, decoder.getPoison(i64)));
      })
      .Case([&](ReinterpretCastOp op) {
        MemRefRegisters view = MemRefOperand(decoder, op.getSource()).view;
        view.offset = getIndexRegisters(decoder, op.getMixedOffsets()).front();
        view.sizes = getIndexRegisters(decoder, op.getMixedSizes());
        view.strides = getIndexRegisters(decoder, op.getMixedStrides());
        return decoder.bindResults(view.flatten());
      })
      .Case([&](ExtractAlignedPointerAsIndexOp op) {
        return decoder.bindResults(
            MemRefOperand(decoder, op.getSource()).view.base);
      })
      .Default(false);
}
