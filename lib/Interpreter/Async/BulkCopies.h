//===- BulkCopies.h - Bulk copies, tensor copies and async stores ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_ASYNC_BULKCOPIES_H
#define GPUSAFE_LIB_INTERPRETER_ASYNC_BULKCOPIES_H

#include "Transfer.h"

namespace mlir::gpusafe::interpreter {

/// A `cp.async.bulk` or `cp.reduce.async.bulk` of contiguous bytes. The
/// destination is in workgroup memory if there is an mbarrier, and in global
/// memory otherwise.
struct BulkCopy {
  Reg destination, source, size;
  MemorySpace sourceSpace;
  TransferCompletion completion = {};
  std::optional<TransferReduction> reduction = {};
  /// Selects the bytes to write in each 16-byte chunk.
  std::optional<Reg> byteMask = {};
  /// The numbers of leading and of trailing bytes that are not read.
  std::optional<std::pair<Reg, Reg>> ignoredBytes = {};
};
void emitBulkCopy(Decoder &decoder, const BulkCopy &copy);
/// Emits the checks of a `cp.async.bulk.prefetch`, which has no other effect.
void emitBulkPrefetch(Decoder &decoder, Reg source, Reg size);

/// Emits an `st.async` of `values`, or a `red.async` if there is a `reduction`.
void emitAsyncStore(Decoder &decoder, Reg destination, ArrayRef<Reg> values,
                    Reg mbarrier, std::optional<TransferReduction> reduction);
/// Emits an `st.bulk`, which writes `size` zeros.
void emitBulkZeroFill(Decoder &decoder, Reg destination, Reg size);

/// A copy between a tensor and a tile in workgroup memory. It is a load if
/// there is an mbarrier, and a store otherwise.
struct TensorCopy {
  /// `FourRows` is `.tile::gather4` or `.tile::scatter4`.
  enum class Mode : uint8_t { Tile, FourRows, Im2col };

  Reg tensorMap, tile;
  /// The coordinates, innermost first.
  Regs coordinates;
  TransferCompletion completion = {};
  Mode mode = Mode::Tile;
  Regs im2colOffsets = {};
  /// The name of PTX's reduction, such as "add", or an empty string.
  std::string reduction = {};
};
void emitTensorCopy(Decoder &decoder, const TensorCopy &copy);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_ASYNC_BULKCOPIES_H
