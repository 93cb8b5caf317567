//===- MemRefValue.h - Ranked and unranked memrefs at run time ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An unranked memref is its rank, followed by the registers of a memref of rank
// `maxDynamicRank` whose leading dimensions are the valid ones. An action reads
// either kind of memref like this:
//
//   MemRefOperand operand(decoder, op.getSource());
//   decoder.emit([operand](Machine &machine, ThreadRange threads) {
//     MemRefValue source = operand.read(machine, threads.front());
//   });

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_MEMREFVALUE_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_MEMREFVALUE_H

#include "Decoder.h"

namespace mlir::gpusafe::interpreter {

/// The highest rank of an unranked memref.
constexpr unsigned maxDynamicRank = 8;

/// The descriptor of a memref in one thread.
struct MemRefValue {
  /// Returns the address of the element that is `distance` elements after the
  /// first one.
  TaggedValue getAddress(int64_t distance = 0) const {
    return {base.bits + uint64_t(offset + distance) * elementBytes, base.taint,
            base.provenance};
  }
  /// Calls `visit` with the indices of each element of the first `rank`
  /// dimensions, in row-major order, until it returns false.
  void forEachPosition(size_t rank,
                       function_ref<bool(ArrayRef<int64_t>)> visit) const;
  /// Returns the distance in elements of `position`, which may omit trailing
  /// dimensions, from the first element.
  int64_t getDistance(ArrayRef<int64_t> position) const;

  TaggedValue base;
  /// The offset and the strides count elements.
  int64_t offset = 0;
  SmallVector<int64_t, 4> sizes = {}, strides = {};
  uint64_t elementBytes = 0;
};

/// The registers of a ranked or unranked memref.
class MemRefOperand {
public:
  MemRefOperand(Decoder &decoder, Type type, ArrayRef<Reg> regs);
  MemRefOperand(Decoder &decoder, Value memref)
      : MemRefOperand(decoder, memref.getType(), decoder.getRegisters(memref)) {
  }
  MemRefValue read(Machine &machine, ThreadIndex thread) const;

  Reg rank;
  MemRefRegisters view;
  uint64_t elementBytes;
};

/// Decodes the current op if it is a memref op with an unranked operand or
/// result.
bool decodeUnrankedMemRefOp(Decoder &decoder);

/// Emits a copy of the memref `source` to `target`, as one instruction.
void emitMemRefCopy(Decoder &decoder, Value source, Value target);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_MEMREFVALUE_H
