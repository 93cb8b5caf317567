//===- BlockSchedule.h - Block order for structurization ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_BLOCKSCHEDULE_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_BLOCKSCHEDULE_H

#include "GpuSafe/Analysis/ControlFlow/Cfg.h"
#include "GpuSafe/Transforms/Utils/Structurize.h"

namespace mlir::gpusafe {

/// A topological order of a reducible CFG in which each loop is contiguous.
///
/// A barrier counts a thread that exits as arrived only once it has exited, so
/// the stores before an early return precede the next barrier of the other
/// threads. To preserve that, a block that leads to no blocking collective is
/// scheduled as early as possible, and inside the loop that it exits.
struct BlockSchedule {
  struct Entry {
    unsigned node;
    /// For a loop header, the index of the first entry after the loop, else 0.
    unsigned loopEnd = 0;
    /// The number of incoming edges, without back edges.
    unsigned forwardEdgeCount = 0;
  };

  BlockSchedule(
      Cfg &cfg,
      function_ref<SynchronizationKind(Operation *)> getSynchronizationKind);

  /// Prints the nodes in order, with each loop in parentheses.
  void print(llvm::raw_ostream &os) const;

  SmallVector<Entry> entries;
  unsigned maxLoopDepth = 0;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const BlockSchedule &schedule) {
  schedule.print(os);
  return os;
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_BLOCKSCHEDULE_H
