//===- Transfer.h - Moves the data of a bulk operation --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Bulk copies, tensor copies and asynchronous stores differ only in the bytes
// that they address. Each gathers pieces of its source into a buffer, and
// scatters pieces of that buffer to its destination. This load reads 2 rows of
// 32 bytes from a matrix with a pitch of 64, of which the second is out of
// bounds and keeps the buffer's fill:
//
//   source:      {memory 448, buffer 0, size 32}
//   destination: {memory 0, buffer 0, size 64}

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_TRANSFER_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_TRANSFER_H

#include "../Decode/Decoder.h"

namespace mlir::gpusafe::interpreter {

/// The bytes that a transfer reads or writes.
struct TransferEndpoint {
  struct Piece {
    uint64_t memoryOffset, bufferOffset, size;
  };
  /// Appends `piece`, as an extension of the last piece if they are adjacent.
  void addPiece(Piece piece);

  TaggedValue base;
  MemorySpace space = MemorySpace::Global;
  SmallVector<Piece, 1> pieces = {};
  /// The operands of `applySwizzle`.
  unsigned swizzleBytes = 0, atomBytes = 16;
};

/// An elementwise atomic operation that replaces the write of a transfer.
struct TransferReduction {
  /// Returns PTX's `operation`, such as "min", on `typeName`, such as "s32", or
  /// `std::nullopt` if there is no such reduction.
  static std::optional<TransferReduction> find(StringRef operation,
                                               StringRef typeName);

  const Primitive *primitive;
  ScalarType type;
};

/// The operands that tell how a transfer signals its completion. Without an
/// mbarrier, it joins the thread's open bulk group.
struct TransferCompletion {
  std::optional<Reg> mbarrier = {};
  /// The ranks of the blocks that each receive the data and the signal.
  std::optional<Reg> multicastMask = {};
};

struct Transfer {
  /// Moves the data, and arranges the `completion`, for one thread of the
  /// current instruction.
  void issue(Machine &machine, ThreadIndex thread,
             const TransferCompletion &completion);

  TransferEndpoint source = {}, destination = {};
  /// The number of bytes that the mbarrier receives, and that of the buffer.
  uint64_t size = 0;
  /// The initial contents of the buffer, which are padded with zeros.
  std::vector<uint8_t> buffer = {};
  /// Converts the buffer after the source has been read, if it is set.
  function_ref<void(MutableArrayRef<uint8_t>)> convert = {};
  std::optional<TransferReduction> reduction = {};
  Proxy proxy = Proxy::Async;
};

/// Returns whether `address` is a multiple of `alignment`, and reports it
/// otherwise. `role`, such as "source", names the operand.
bool checkTransferAlignment(Machine &machine, ThreadIndex thread,
                            const TaggedValue &address, uint64_t alignment,
                            StringRef role);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_TRANSFER_H
