//===- Launches.cpp - The sizes, data and addresses of a launch -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Generates the arguments of the host function that KernelInterface.cpp writes.
// Two buffers overlap at a distance that often leaves the kernel without a
// race: 0 as in an update in place, or the step of one of the kernel's loops.

#include "KernelInterface.h"

using namespace mlir;
using namespace mlir::gpusafe::judge;
using namespace mlir::gpusafe::interpreter;

namespace {
/// Where the elements of one buffer are in one launch.
struct BufferPlacement {
  SmallVector<int64_t, 4> sizes, strides;
  /// These two are numbers of elements.
  int64_t offset = 0, length = 1;
  /// The byte offset in the allocation.
  int64_t shift = 0;
  /// Whether the allocation is the common one.
  bool overlaps = false;
};

/// The distribution of the elements in one launch.
enum class DataMode { Random, Repetitive, NegativeZeros, NonFinite };
} // namespace

static int64_t getElementBytes(const Buffer &buffer) {
  return buffer.element.bitWidth / 8;
}

static bool hasNarrowAtomics(const Buffer &buffer) {
  return buffer.isAtomic() && buffer.element.bitWidth < 32;
}

static BufferPlacement generatePlacement(GeneratorState &state,
                                         const Buffer &buffer,
                                         ArrayRef<int64_t> extentValues,
                                         bool isPlain) {
  BufferPlacement placement;
  for (ExtentId extent : buffer.shape)
    placement.sizes.push_back(extentValues[extent]);
  bool hasGaps = !isPlain && buffer.layout != Buffer::Identity;
  int64_t stride = 1;
  if (hasGaps) {
    placement.offset = state.pickRandom({0, 0, 1, 3, 16, 32});
    if (buffer.layout == Buffer::Strided)
      stride = state.pickRandom({1, 1, 1, 2, buffer.isShared ? 0 : 4});
  }
  placement.strides.resize(buffer.shape.size());
  for (size_t axis = buffer.shape.size(); axis--;) {
    placement.strides[axis] = stride;
    placement.length += (placement.sizes[axis] - 1) * stride;
    stride *= placement.sizes[axis];
    if (hasGaps)
      stride = state.pickRandom<int64_t>(
          {stride, stride + 1, int64_t(llvm::alignTo(stride, 16))});
  }
  if (llvm::is_contained(placement.sizes, 0))
    placement.length = 0;
  // A reversed view starts at its last row.
  int64_t lastRow = placement.length && hasGaps
                        ? (placement.sizes[0] - 1) * placement.strides[0]
                        : 0;
  placement.length += placement.offset;
  if (buffer.layout == Buffer::Strided && lastRow &&
      state.withProbability(15)) {
    placement.offset += lastRow;
    placement.strides[0] = -placement.strides[0];
  }
  if (!isPlain && state.withProbability(12))
    placement.shift = getElementBytes(buffer) * state.pickRandom({1, 2, 3, 4});
  return placement;
}

/// Returns whether the results stay determined if `written` overlaps `other`,
/// unless the interpreter reports a race.
static bool mayOverlap(const Buffer &written, const Buffer &other) {
  for (const Buffer *buffer : {&written, &other})
    if (buffer->isReserved || hasNarrowAtomics(*buffer) ||
        buffer->contents != Buffer::Arbitrary)
      return false;
  // The payload of a NaN is unspecified, so no other type may observe it.
  bool hasSameType = written.element == other.element;
  if (!hasSameType && (written.element.isFloat() || other.element.isFloat()))
    return false;
  if (written.isAtomic() && other.isAtomic())
    return hasSameType && written.atomicKind == other.atomicKind;
  return written.isWritten;
}

/// Makes two of `buffers` overlap, if any may. Returns whether it has.
static bool generateOverlap(GeneratorState &state,
                            const std::deque<Buffer> &buffers,
                            MutableArrayRef<BufferPlacement> placements,
                            const WholeKernelLaunch &launch) {
  SmallVector<std::pair<size_t, size_t>> pairs;
  for (auto [i, written] : llvm::enumerate(buffers))
    for (auto [j, other] : llvm::enumerate(buffers))
      if (i != j && mayOverlap(written, other))
        pairs.emplace_back(i, j);
  if (pairs.empty())
    return false;
  auto [first, second] = pairs[state.getRandomBelow(pairs.size())];
  if (state.withProbability(50))
    std::swap(first, second);
  int64_t blockSize = launch.block[0];
  int64_t distance = state.pickRandom<int64_t>(
      {0, 0, 0, 0, 1, 4, blockSize, blockSize * launch.grid[0],
       std::max<int64_t>(placements[first].length - 1, 0)});
  placements[first].shift = 0;
  placements[second].shift =
      llvm::alignDown(distance * getElementBytes(buffers[first]),
                      getElementBytes(buffers[second]));
  placements[first].overlaps = placements[second].overlaps = true;
  return true;
}

static uint64_t generateElement(GeneratorState &state, const Buffer &buffer,
                                DataMode mode) {
  DataType type = buffer.element;
  if (buffer.contents == Buffer::Zeros)
    return 0;
  if (!type.isFloat())
    return mode == DataMode::Repetitive ? state.getRandomBelow(3)
                                        : state.random();
  double value = 0;
  if (mode == DataMode::NegativeZeros)
    value = -0.0;
  else if (buffer.contents == Buffer::SmallIntegers)
    value = type.bitWidth < 32 ? int(state.getRandomBelow(3)) - 1
                               : int(state.getRandomBelow(17)) - 8;
  else if (mode == DataMode::NonFinite && state.withProbability(1))
    value = state.pickRandom<double>({NAN, INFINITY, -INFINITY});
  else
    value = (int(state.getRandomBelow(4000000)) - 2000000) / 999983.0;
  if (type.bitWidth == 32)
    return std::bit_cast<uint32_t>(float(value));
  APFloat converted(value);
  bool isInexact = false;
  converted.convert(type.getSemantics(), APFloat::rmNearestTiesToEven,
                    &isInexact);
  return converted.bitcastToAPInt().getZExtValue();
}

static Array generateArray(GeneratorState &state, const Buffer &buffer,
                           int64_t length, DataMode mode) {
  unsigned byteCount = getElementBytes(buffer);
  ElementType::Kind kind = buffer.element.kind == DataType::IEEEFloat
                               ? ElementType::Float
                               : ElementType::Signed;
  Array array = {{kind, byteCount}, {length}, {}};
  array.data.resize(length * byteCount);
  for (int64_t index = 0; index < length; ++index) {
    uint64_t bits = generateElement(state, buffer, mode);
    std::memcpy(&array.data[index * byteCount], &bits, byteCount);
  }
  return array;
}

static DataMode generateDataMode(GeneratorState &state,
                                 const std::deque<Buffer> &buffers) {
  auto mode = DataMode(state.pickWeightedIndex({14, 3, 1, 2}));
  // An array of bf16 is compared as integers, whose NaNs would differ.
  bool hasBFloat = llvm::any_of(buffers, [](const Buffer &buffer) {
    return buffer.element.kind == DataType::BFloat;
  });
  return hasBFloat && mode == DataMode::NonFinite ? DataMode::Random : mode;
}

WholeKernelLaunch KernelInterface::generateLaunch(bool isPlain) {
  SmallVector<int64_t> values;
  for (const Extent &extent : extents)
    values.push_back(extent.compute(values));
  WholeKernelLaunch launch;
  for (size_t axis : llvm::seq(3)) {
    launch.grid[axis] = values[grid[axis]];
    launch.block[axis] = values[block[axis]];
  }
  SmallVector<BufferPlacement, 0> placements;
  for (const Buffer &buffer : buffers)
    placements.push_back(generatePlacement(state, buffer, values, isPlain));
  if (!isPlain && state.withProbability(50))
    launch.hasOverlap = generateOverlap(state, buffers, placements, launch);

  DataMode mode = generateDataMode(state, buffers);
  std::vector<Argument> &arguments = launch.programArguments;
  std::vector<Argument> kernelArguments;
  int64_t commonSize = 0;
  for (auto [buffer, placement] : llvm::zip_equal(buffers, placements)) {
    Array array = generateArray(state, buffer, placement.length, mode);
    int64_t end = placement.shift + array.data.size();
    // A back end may update the whole word around a narrow element.
    if (hasNarrowAtomics(buffer) && end % 4) {
      end = llvm::alignTo(end, 4);
      isPlain = false;
    }
    if (placement.overlaps)
      commonSize = std::max(commonSize, end);
    arguments.insert(arguments.end(), {array, int64_t(placement.overlaps),
                                       placement.shift, end});
    if (buffer.layout != Buffer::Identity) {
      arguments.emplace_back(placement.offset);
      llvm::append_range(arguments, placement.strides);
    }
    array.shape = placement.sizes;
    kernelArguments.emplace_back(std::move(array));
  }
  arguments.emplace_back(commonSize);
  for (auto [extent, value] : llvm::zip_equal(extents, values))
    if (!extent.constant)
      arguments.emplace_back(value);
  for (const Scalar &scalar : scalars) {
    if (scalar.values.empty())
      arguments.emplace_back(values[scalar.extent]);
    else
      arguments.push_back(
          scalar.values[state.getRandomBelow(scalar.values.size())]);
    kernelArguments.push_back(arguments.back());
  }
  if (isPlain && !llvm::is_contained(launch.grid, 0))
    launch.kernelArguments = std::move(kernelArguments);
  return launch;
}
