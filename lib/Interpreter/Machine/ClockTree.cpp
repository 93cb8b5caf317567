//===- ClockTree.cpp - Persistent sparse vector clocks --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// ClockTree.h describes the data structure.

#include "ClockTree.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

GPUSAFE_STATISTIC(numClockMerges, "races", "Number of clock nodes merged");

struct interpreter::ClockNode {
  /// Returns whether `block` has the prefix of this branch.
  bool covers(uint32_t block) const {
    return (block ^ prefix) < 2 * uint64_t(branchBit);
  }

  /// The ID of a leaf's block. In a branch, only the bits above `branchBit`
  /// matter, and all the blocks below it share them.
  uint32_t prefix;
  /// The bit of a block ID that selects the child, or 0 for a leaf.
  uint32_t branchBit;
  std::array<ClockTree, 2> children;
  ThreadTimes times;
};

void ThreadTimes::extend(unsigned end, uint32_t time) {
  if (end <= (runs.empty() ? 0 : runs.back().end))
    return;
  if (!runs.empty() && runs.back().time == time)
    runs.back().end = end;
  else
    runs.push_back({end, time});
}

uint32_t ThreadTimes::getTime(ThreadIndex thread) const {
  const Run *run = llvm::partition_point(
      runs, [&](const Run &candidate) { return candidate.end <= thread; });
  return run == runs.end() ? 0 : run->time;
}

ThreadTimes ThreadTimes::getMaximum(const ThreadTimes &a,
                                    const ThreadTimes &b) {
  assert(a.runs.back().end == b.runs.back().end &&
         "both operands must cover the same threads");
  ThreadTimes result;
  const Run *left = a.runs.begin(), *right = b.runs.begin();
  while (left != a.runs.end()) {
    uint32_t end = std::min(left->end, right->end);
    result.extend(end, std::max(left->time, right->time));
    left += left->end == end;
    right += right->end == end;
  }
  return result;
}

ClockTree interpreter::createClock(uint32_t block, ThreadTimes times) {
  return std::make_shared<ClockNode>(ClockNode{block, 0, {}, std::move(times)});
}

ClockTree interpreter::createClock(uint32_t block, ThreadRange threads,
                                   uint32_t time, uint32_t otherTime) {
  ThreadTimes times;
  for (ThreadIndex thread : threads) {
    times.extend(thread, otherTime);
    times.extend(thread + 1, time);
  }
  times.extend(maxBlockSize, otherTime);
  return createClock(block, std::move(times));
}

/// Returns the operand that equals the result of a merge. If both do, the
/// choice does not depend on their order, so that equal clocks come to share
/// their nodes.
static ClockTree selectEqualClock(const ClockTree &a, bool equalsA,
                                  const ClockTree &b, bool equalsB) {
  return equalsA && (!equalsB || a < b) ? a : b;
}

ClockTree interpreter::mergeClocks(const ClockTree &a, const ClockTree &b) {
  if (!b || a == b)
    return a;
  if (!a)
    return b;
  if (a->branchBit < b->branchBit)
    return mergeClocks(b, a);
  ++numClockMerges;

  if (!a->branchBit && a->prefix == b->prefix) {
    ThreadTimes times = ThreadTimes::getMaximum(a->times, b->times);
    bool equalsA = times == a->times, equalsB = times == b->times;
    if (equalsA || equalsB)
      return selectEqualClock(a, equalsA, b, equalsB);
    return createClock(a->prefix, std::move(times));
  }

  uint32_t branchBit = a->branchBit;
  std::array<ClockTree, 2> children;
  if (!a->covers(b->prefix)) {
    branchBit = llvm::bit_floor(a->prefix ^ b->prefix);
    children = {a, b};
    if (a->prefix & branchBit)
      std::swap(children[0], children[1]);
  } else if (branchBit == b->branchBit) {
    for (unsigned side : {0, 1})
      children[side] = mergeClocks(a->children[side], b->children[side]);
  } else {
    bool side = b->prefix & branchBit;
    children[side] = mergeClocks(a->children[side], b);
    children[!side] = a->children[!side];
  }
  bool equalsA = children == a->children, equalsB = children == b->children;
  if (equalsA || equalsB)
    return selectEqualClock(a, equalsA, b, equalsB);
  return std::make_shared<ClockNode>(
      ClockNode{a->prefix, branchBit, std::move(children), {}});
}

uint32_t interpreter::getClockTime(const ClockTree &clock, uint32_t block,
                                   ThreadIndex thread) {
  const ClockNode *node = clock.get();
  while (node && node->branchBit)
    node = node->children[(block & node->branchBit) != 0].get();
  return node && node->prefix == block ? node->times.getTime(thread) : 0;
}
