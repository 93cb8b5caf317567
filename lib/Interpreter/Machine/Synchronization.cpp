//===- Synchronization.cpp - Barriers and fences --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Applies each synchronization to the block's two happens-before relations.

#include "MemoryState.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

/// Returns whether `spaces` has the space of the relation at `index`.
static bool hasRelation(SpaceMask spaces, size_t index) {
  return unsigned(spaces) >> index & 1;
}

void Clock::merge(const Clock &other) {
  for (auto [root, otherRoot] : llvm::zip_equal(roots, other.roots))
    root = mergeClocks(root, otherRoot);
}

void Memory::synchronizeAll(SpaceMask spaces) {
  for (auto [index, order] : llvm::enumerate(state->orders))
    order.synchronizeAll(hasRelation(spaces, index));
}

void Memory::synchronize(ThreadRange from, ThreadRange to, SpaceMask spaces) {
  for (auto [index, order] : llvm::enumerate(state->orders))
    order.synchronize(from, to, hasRelation(spaces, index));
}

Clock Memory::release(ThreadRange threads, SpaceMask spaces) {
  Clock clock;
  for (auto [index, order] : llvm::enumerate(state->orders))
    clock.roots[index] = order.release(threads, hasRelation(spaces, index));
  return clock;
}

void Memory::acquire(ThreadRange threads, const Clock &clock) {
  for (auto [order, root] : llvm::zip_equal(state->orders, clock.roots))
    order.acquire(threads, root);
}

void Memory::fence(ThreadRange threads, MemoryOrder memoryOrder,
                   MemoryScope scope, SpaceMask spaces) {
  for (auto [index, order] : llvm::enumerate(state->orders))
    if (hasRelation(spaces, index))
      order.recordFence(threads, memoryOrder, scope);
}

void Memory::recordCollective(ThreadRange threads) {
  for (HappensBefore &order : state->orders)
    order.recordCollective(threads);
}

void Memory::fenceProxy(ThreadRange threads, SpaceMask spaces) {
  for (auto [index, order] : llvm::enumerate(state->orders))
    if (hasRelation(spaces, index))
      order.proxyClock =
          mergeClocks(order.proxyClock, order.release(threads, true));
}
