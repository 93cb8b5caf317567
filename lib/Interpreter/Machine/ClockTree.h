//===- ClockTree.h - Persistent sparse vector clocks ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A clock maps each thread of each block to a time, and includes the accesses
// that the thread made before that time. It is an immutable Patricia tree
// (Okasaki and Gill, "Fast Mergeable Integer Maps") over the blocks that it
// knows. A leaf holds one block's times, run-length encoded:
//
//   block 7: threads 0-30 at time 4, thread 31 at 9, all others at 4
//
// A merge shares every subtree that it does not change, and skips the subtrees
// that its operands share. So when n blocks each extend the clock of one atomic
// counter, each step costs O(log n).

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_CLOCKTREE_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_CLOCKTREE_H

#include "Program.h"

namespace mlir::gpusafe::interpreter {

struct ClockNode;
/// Null is the empty clock.
using ClockTree = std::shared_ptr<const ClockNode>;

/// The time of each thread of one block.
class ThreadTimes {
public:
  /// Gives `time` to the threads below `end` that have no time yet.
  void extend(unsigned end, uint32_t time);
  /// Returns the time of `thread`, or 0 if it has none.
  uint32_t getTime(ThreadIndex thread) const;
  static ThreadTimes getMaximum(const ThreadTimes &a, const ThreadTimes &b);
  bool operator==(const ThreadTimes &) const = default;

private:
  struct Run {
    bool operator==(const Run &) const = default;
    uint32_t end, time;
  };
  SmallVector<Run, 3> runs;
};

/// Returns a clock of the block with ID `block`. `times` must cover
/// `maxBlockSize` threads.
ClockTree createClock(uint32_t block, ThreadTimes times);
/// Returns a clock of `block` in which `threads` have `time`, and the other
/// threads have `otherTime`.
ClockTree createClock(uint32_t block, ThreadRange threads, uint32_t time,
                      uint32_t otherTime);
/// Returns the pointwise maximum of `a` and `b`.
ClockTree mergeClocks(const ClockTree &a, const ClockTree &b);
uint32_t getClockTime(const ClockTree &clock, uint32_t block,
                      ThreadIndex thread);

/// Merges clocks. Neighbouring threads usually have the same clocks, so the
/// last result is reused.
class ClockMerger {
public:
  const ClockTree &merge(const ClockTree &a, const ClockTree &b) {
    if (a != lastA || b != lastB) {
      lastA = a;
      lastB = b;
      result = mergeClocks(lastA, lastB);
    }
    return result;
  }

private:
  ClockTree lastA, lastB, result;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_CLOCKTREE_H
