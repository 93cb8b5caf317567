//===- TensorCopies.cpp - Copies between a tensor and a tile --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A tensor copy is a list of rows along dimension 0. The mode determines the
// position of each row in the tensor; in workgroup memory the rows follow each
// other, and are then swizzled. A load fills the elements outside the tensor,
// and a store skips them. A box of 4x2 at (-1, 0) in a 3x1 tensor loads as:
//
//   fill, t[0,0], t[1,0], t[2,0],   fill, fill, fill, fill

#include "BulkCopies.h"
#include "OperandChecks.h"
#include "TensorMapOps.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// The coordinates of an element, innermost first.
using TensorPosition = std::array<int64_t, TensorMap::maxRank>;

namespace {
/// Builds and issues the transfer of one thread.
class TensorCopyIssuer {
public:
  TensorCopyIssuer(Machine &machine, ThreadIndex thread, const TensorCopy &copy,
                   const TensorMap &map);
  void issue();

private:
  /// Returns whether the operands suit the tensor map, and reports otherwise.
  bool checkOperands();
  uint64_t getRowCount() const;
  /// Advances `position` to the next row of a box that starts at `coordinates`.
  void advanceInBox(TensorPosition &position) const;
  /// Advances `position` to the next pixel of im2col's bounding box.
  void advanceInImage(TensorPosition &position) const;
  void addRow(const TensorPosition &position);

  Machine &machine;
  ThreadIndex thread;
  const TensorCopy &copy;
  const TensorMap &map;
  const bool isLoad;
  const uint64_t elementBytes, rowBytes;
  TensorPosition coordinates = {}, im2colOffsets = {};
  Transfer transfer;
  TransferEndpoint &tensor, &tile;
};
} // namespace

TensorCopyIssuer::TensorCopyIssuer(Machine &machine, ThreadIndex thread,
                                   const TensorCopy &copy, const TensorMap &map)
    : machine(machine), thread(thread), copy(copy), map(map),
      isLoad(copy.completion.mbarrier),
      elementBytes(map.getElementType().bytes),
      rowBytes(map.box[0] * elementBytes),
      tensor(isLoad ? transfer.source : transfer.destination),
      tile(isLoad ? transfer.destination : transfer.source) {
  for (auto [i, reg] : llvm::enumerate(copy.coordinates))
    coordinates[i] = int32_t(readAsyncOperand(machine, thread, reg));
  for (auto [i, reg] : llvm::enumerate(copy.im2colOffsets))
    im2colOffsets[i + 1] = readAsyncOperand(machine, thread, reg);
  tensor.base = {map.address};
  tile.base = machine[copy.tile][thread];
  tile.space = MemorySpace::Workgroup;
  tile.swizzleBytes = map.getSwizzleBytes();
  tile.atomBytes = map.swizzleAtomicity == 3 ? 64 : 16 << map.swizzleAtomicity;
}

bool TensorCopyIssuer::checkOperands() {
  auto reject = [&](const Twine &problem) {
    reportInvalidUse(machine, thread, problem);
    return false;
  };
  bool hasFourRows = copy.mode == TensorCopy::Mode::FourRows;
  size_t rank = hasFourRows ? 2 : copy.coordinates.size();
  if (rank != map.getRank())
    return reject("has rank " + Twine(rank) + ", but its tensor map has rank " +
                  Twine(map.getRank()));
  if ((copy.mode == TensorCopy::Mode::Im2col) != bool(map.isIm2col))
    return reject(map.isIm2col ? "is tiled, but its tensor map is for im2col"
                               : "is im2col, but its tensor map is tiled");
  if (hasFourRows && map.box[1] != 1)
    return reject("requires a box of 1 row, not " + Twine(map.box[1]));
  if (getRowCount() * rowBytes > maxWorkgroupBytes)
    return reject("has a box of " + Twine(getRowCount() * rowBytes) +
                  " bytes, more than any workgroup memory");
  if (int64_t lowest = *llvm::min_element(coordinates); !isLoad && lowest < 0)
    return reject("stores at the negative coordinate " + Twine(lowest));
  if (!copy.reduction.empty()) {
    StringRef typeName = map.getElementType().name;
    transfer.reduction = TransferReduction::find(
        copy.reduction, typeName.contains("f32") ? "f32" : typeName);
    if (!transfer.reduction)
      return reject("cannot apply '" + copy.reduction +
                    "' to the element type " + typeName);
  }
  if (coordinates[0] * elementBytes % 16) {
    machine.reportFault(ReportKind::Misaligned, thread, [&] {
      return llvm::formatv("the box of '{0}' must be aligned to 16 bytes, but "
                           "its innermost coordinate {1} is byte {2} of a row",
                           machine.getCurrentOpName(), coordinates[0],
                           coordinates[0] * int64_t(elementBytes));
    });
    return false;
  }
  return checkTransferAlignment(machine, thread, tile.base, 128,
                                isLoad ? "destination" : "source");
}

uint64_t TensorCopyIssuer::getRowCount() const {
  if (copy.mode != TensorCopy::Mode::Tile)
    return map.isIm2col ? map.box[1] : 4;
  uint64_t count = 1;
  for (unsigned i = 1; i < map.getRank(); ++i)
    count *= llvm::divideCeil(map.box[i], map.elementStrides[i]);
  return count;
}

void TensorCopyIssuer::advanceInBox(TensorPosition &position) const {
  for (unsigned i = 1; i < map.getRank(); ++i) {
    position[i] += map.elementStrides[i];
    if (position[i] < coordinates[i] + map.box[i])
      return;
    position[i] = coordinates[i];
  }
}

void TensorCopyIssuer::advanceInImage(TensorPosition &position) const {
  unsigned batch = map.getRank() - 1;
  for (unsigned i = 1; i < batch; ++i) {
    position[i] += map.elementStrides[i];
    if (position[i] - im2colOffsets[i] <
        int64_t(map.sizes[i]) + map.upperCorner[i - 1])
      return;
    position[i] = map.lowerCorner[i - 1] + im2colOffsets[i];
  }
  ++position[batch];
}

void TensorCopyIssuer::addRow(const TensorPosition &position) {
  // A row that is shorter than the swizzle span still occupies a whole span.
  uint64_t bufferOffset = transfer.size;
  uint64_t tileOffset =
      bufferOffset / rowBytes * std::max<uint64_t>(rowBytes, tile.swizzleBytes);
  transfer.size += rowBytes;
  if (isLoad)
    tile.addPiece({tileOffset, bufferOffset, rowBytes});

  int64_t first = std::max<int64_t>(position[0], 0);
  int64_t end = std::min<int64_t>(position[0] + map.box[0], map.sizes[0]);
  uint64_t tensorOffset = first * elementBytes;
  for (unsigned i = 1; i < map.getRank(); ++i) {
    if (position[i] < 0 || position[i] >= map.sizes[i])
      return;
    tensorOffset += position[i] * map.strides[i - 1];
  }
  if (first >= end)
    return;
  uint64_t skipped = (first - position[0]) * elementBytes;
  uint64_t size = (end - first) * elementBytes;
  tensor.addPiece({tensorOffset, bufferOffset + skipped, size});
  // A kernel need not have written the elements that a store skips.
  if (!isLoad)
    tile.addPiece({tileOffset + skipped, bufferOffset + skipped, size});
}

/// Rounds each f32 of `bytes` to the 10-bit mantissa of tf32.
static void roundToTensorFloat(MutableArrayRef<uint8_t> bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += 4) {
    uint32_t bits = llvm::support::endian::read32le(&bytes[offset]);
    if ((bits & 0x7fffffff) <= 0x7f800000)
      bits = (bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
    llvm::support::endian::write32le(&bytes[offset], bits);
  }
}

void TensorCopyIssuer::issue() {
  // The hardware terminates the kernel at an invalid tensor copy.
  if (!checkOperands()) {
    machine.isTrapped = true;
    return;
  }
  TensorPosition position = coordinates;
  for (auto [coordinate, offset] : llvm::zip_equal(position, im2colOffsets))
    coordinate += offset;
  for (uint64_t row = 0, count = getRowCount(); row < count; ++row) {
    if (copy.mode == TensorCopy::Mode::FourRows)
      position[1] = coordinates[1 + row];
    addRow(position);
    if (map.isIm2col)
      advanceInImage(position);
    else
      advanceInBox(position);
  }
  // The pattern 0x7ff7, repeated, is a NaN in each float type.
  for (uint64_t i = 0; map.fillsWithNaN && i < transfer.size; i += 2)
    transfer.buffer.insert(transfer.buffer.end(), {0xf7, 0x7f});
  if (isLoad && map.getElementType().name.starts_with("tf32"))
    transfer.convert = roundToTensorFloat;
  transfer.issue(machine, thread, copy.completion);
}

void interpreter::emitTensorCopy(Decoder &decoder, const TensorCopy &copy) {
  size_t rank = copy.coordinates.size();
  bool hasOffsets =
      copy.mode == TensorCopy::Mode::Im2col && copy.completion.mbarrier;
  if (rank < 1 || rank > TensorMap::maxRank ||
      (copy.mode == TensorCopy::Mode::FourRows && rank != 5) ||
      copy.im2colOffsets.size() != (hasOffsets ? rank - 2 : 0)) {
    decoder.reportUnsupported(
        "a tensor copy with " + Twine(rank) + " coordinates and " +
        Twine(copy.im2colOffsets.size()) + " im2col offsets in this mode");
    return;
  }
  emitForEachThread(decoder, [=](Machine &machine, ThreadIndex thread) {
    if (std::optional<TensorMap> map =
            loadTensorMap(machine, thread, machine[copy.tensorMap][thread]))
      TensorCopyIssuer(machine, thread, copy, *map).issue();
  });
}
