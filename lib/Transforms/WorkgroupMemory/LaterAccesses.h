//===- LaterAccesses.h - The accesses that follow a section ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decides which of the cells that a section stores to are *live*, that is, may
// be read before they are overwritten, and whether a barrier must follow it.
// After a tree whose only later access is `if (thread == 0) use(shared[0])`,
// cell 0 is live, and no barrier is needed if thread 0 stores it.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_LATERACCESSES_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_LATERACCESSES_H

#include "BlockSimulator.h"

namespace mlir::gpusafe::workgroup {

/// The encoded address and the contents of some cells, in ascending order.
using CellContents = SmallVector<std::pair<uint64_t, ValueRef>, 0>;

class LaterAccesses {
public:
  /// `guards` is a graph in which nothing is simulated. `cells` are cells of
  /// `simulator`, and `firstOp` is the op after the section.
  LaterAccesses(ValueGraph &guards, const BlockSimulator &simulator,
                const CellContents &cells, Operation *firstOp)
      : guards(guards), simulator(simulator), cells(cells), firstOp(firstOp) {}

  /// Returns the indices of the live `cells`.
  BitVector findLiveCells();
  /// Returns whether an access before the next barrier may conflict with the
  /// section, which loads any cells and stores those of `storingThreads`.
  bool needsBarrier(const DenseMap<uint64_t, unsigned> &storingThreads);

private:
  /// Receives the index of a cell, the thread that accesses it if that is
  /// known, and whether the access covers all of it.
  using CellCallback = function_ref<void(
      unsigned cell, std::optional<unsigned> thread, bool coversCell)>;
  void forEachAccessedCell(const MemoryAccess &access, CellCallback callback);
  bool mayAccessBuffer(const MemoryAccess &access, unsigned buffer);

  ValueGraph &guards;
  const BlockSimulator &simulator;
  const CellContents &cells;
  Operation *firstOp;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_LATERACCESSES_H
