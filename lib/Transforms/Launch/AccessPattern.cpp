//===- AccessPattern.cpp - How an axis moves the accesses -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Estimates which axis gives coalesced accesses. In `c[i, j] += a[i, k] * b[k,
// j]`, a subgroup along `j` reads one element of `a` and consecutive elements
// of the others, while one along `i` touches a sector for each lane.

#include "IterationSpace.h"
#include "LinearIndex.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::reblocking;

/// The sectors of one request of 32 lanes with 4 bytes each.
static constexpr uint64_t broadcastSectors = 1, coalescedSectors = 4,
                          stridedSectors = 32;

/// Returns the values that are computed from `index`.
static DenseSet<Value> collectDependentValues(Value index) {
  DenseSet<Value> dependent = {index};
  SmallVector<Value> worklist = {index};
  auto add = [&](Value value) {
    if (dependent.insert(value).second)
      worklist.push_back(value);
  };
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      auto loop = dyn_cast<scf::ForOp>(use.getOwner());
      if (loop && &use == &loop.getLowerBoundMutable())
        add(loop.getInductionVar());
      llvm::for_each(use.getOwner()->getResults(), add);
    }
  }
  return dependent;
}

/// Returns whether `value` changes by little from one thread to the next.
static bool hasSmallStride(Value value, const DenseSet<Value> &dependent) {
  return llvm::all_of(expandLinearIndex(value).terms, [&](const auto &term) {
    return !dependent.contains(term.variable) ||
           (term.coefficient + 2 <= 4 &&
            !term.variable.template getDefiningOp<arith::MulIOp>());
  });
}

static uint64_t estimateSectors(MemRefType type, ValueRange indices,
                                const DenseSet<Value> &dependent) {
  uint64_t sectors = broadcastSectors;
  for (auto [dimension, index] : llvm::enumerate(indices)) {
    if (!dependent.contains(index))
      continue;
    int64_t stride =
        type.isStrided() ? type.getStridesAndOffset().first[dimension] : 1;
    bool isInnermost = ShapedType::isDynamic(stride)
                           ? dimension + 1 == indices.size()
                           : stride == 1;
    if (!isInnermost || !hasSmallStride(index, dependent))
      return stridedSectors;
    sectors = coalescedSectors;
  }
  return sectors;
}

AccessPattern reblocking::getAccessPattern(Operation *kernel,
                                           const Axis &axis) {
  DenseSet<Value> dependent = collectDependentValues(axis.index);
  AccessPattern pattern;
  auto addAccess = [&](auto access, uint64_t weight) {
    uint64_t sectors = estimateSectors(access.getMemref().getType(),
                                       access.getIndices(), dependent);
    // A loop is assumed to have 8 iterations.
    for (Operation *op = access; op != kernel; op = op->getParentOp())
      if (isa<LoopLikeOpInterface>(op))
        weight = std::min<uint64_t>(weight * 8, 1 << 20);
    pattern.cost += weight * sectors;
    pattern.hasStridedAccess |= sectors == stridedSectors;
  };
  // The cache merges the loads of neighbouring subgroups, but not their stores.
  kernel->walk([&](memref::LoadOp load) { addAccess(load, 4); });
  kernel->walk([&](memref::StoreOp store) { addAccess(store, 5); });
  kernel->walk([&](memref::AtomicRMWOp atomic) { addAccess(atomic, 5); });
  return pattern;
}
