//===- SectionFinder.h - Finds candidate sections to simulate -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decides from the kinds of the ops alone, and so rejects most code cheaply. A
// candidate starts at a barrier or at a loop that has one, and has loads,
// stores and several barriers.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTIONFINDER_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTIONFINDER_H

#include "Section.h"

namespace mlir::gpusafe::workgroup {

/// The steps from one op up to the first that cannot be simulated.
struct SectionCandidate {
  SmallVector<SectionStep> steps;
  /// The numbers of steps after which a section may usefully end.
  SmallVector<size_t> stepCounts;
};

class SectionFinder {
public:
  /// No candidate starts at one of `visitedBarriers`.
  SectionFinder(KernelAnalysis &analysis,
                DenseSet<Operation *> &visitedBarriers)
      : analysis(analysis), visitedBarriers(visitedBarriers) {}

  /// Returns the ops at which a section may start, dominators first.
  SmallVector<Operation *> findFirstOps();
  /// `firstOp` is a result of `findFirstOps`.
  std::optional<SectionCandidate> findCandidate(Operation *firstOp);
  void markVisited(ArrayRef<SectionStep> steps);

private:
  KernelAnalysis &analysis;
  DenseSet<Operation *> &visitedBarriers;
  /// The barriers that have not been visited, with their innermost loops: an
  /// op, or the terminator of a header. That is null outside any loop.
  DenseMap<Operation *, Operation *> barrierLoops;
};

/// Gives a preheader to each loop of the kernel's CFG that has a barrier and
/// may be simulated, so that a section can start there. Returns the new blocks.
SmallVector<Block *> insertPreheaders(KernelContext &context);
/// Undoes the insertion of `preheader`.
void erasePreheader(Block *preheader);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_SECTIONFINDER_H
