//===- ThreadLayout.h - The source threads of a coarsened thread ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A coarsened thread executes several threads of the source, its *lanes*. A
// *run* is a group of lanes that are consecutive source threads, and a *tile*
// is all the source threads of one coarsened block. With 2 threads, 4 lanes and
// runs of 2, the tile is
//
//   source thread   0  1  2  3  4  5  6  7
//   thread          0  0  1  1  0  0  1  1
//   lane            0  1  0  1  2  3  2  3
//
// so the threads of a subgroup access adjacent runs together.

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_THREADLAYOUT_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_THREADLAYOUT_H

#include <array>

namespace mlir::gpusafe::coarsening {

/// The axes that can have several lanes. The z axis is left as it is.
enum Axis : unsigned { AxisX, AxisY };
constexpr std::array<Axis, 2> coarsenedAxes = {AxisX, AxisY};

struct AxisLayout {
  /// Returns the number of source threads in a tile.
  unsigned getTileSize() const { return threadCount * laneCount; }
  bool isOneRun() const { return runLength == laneCount; }
  /// Returns the position in the tile of `lane` of thread 0. Each further
  /// thread adds `runLength`.
  unsigned getLaneOffset(unsigned lane) const {
    return lane % runLength + threadCount * runLength * (lane / runLength);
  }

  unsigned threadCount = 1;
  unsigned laneCount = 1;
  /// A power of two that divides `laneCount` and the source's block size.
  unsigned runLength = 1;
  /// Whether a tile differs from a source block, so that the grid changes.
  bool isRetiled = false;
};

/// The lanes of a thread are numbered with x as the faster axis.
struct ThreadLayout {
  const AxisLayout &operator[](Axis axis) const { return axes[axis]; }
  AxisLayout &operator[](Axis axis) { return axes[axis]; }

  unsigned getLaneCount() const {
    return axes[AxisX].laneCount * axes[AxisY].laneCount;
  }
  unsigned getCoordinate(unsigned lane, Axis axis) const {
    unsigned rowLength = axes[AxisX].laneCount;
    return axis == AxisX ? lane % rowLength : lane / rowLength;
  }
  unsigned getLaneOffset(unsigned lane, Axis axis) const {
    return axes[axis].getLaneOffset(getCoordinate(lane, axis));
  }
  /// Returns the linear index in the tile of `lane` of the linear `thread`.
  unsigned getSourceThread(unsigned thread, unsigned lane) const {
    const auto &[columns, rows] = axes;
    unsigned x = thread % columns.threadCount * columns.runLength +
                 getLaneOffset(lane, AxisX);
    unsigned y =
        thread / columns.threadCount % rows.threadCount * rows.runLength +
        getLaneOffset(lane, AxisY);
    unsigned z = thread / columns.threadCount / rows.threadCount;
    return x + columns.getTileSize() * (y + rows.getTileSize() * z);
  }
  bool isRetiled() const {
    return axes[AxisX].isRetiled || axes[AxisY].isRetiled;
  }

  std::array<AxisLayout, 2> axes;
};

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_THREADLAYOUT_H
