//===- ShrinkGrid.h - Gives each block more updates -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A block that combines its atomics still executes one for each address. A
// variant with fewer blocks therefore executes fewer. If the kernel is one
// grid-stride loop, any grid computes the same. Otherwise each block runs
// several *source blocks*, which are the blocks of the caller's grid:
//
//   body(block_id, grid_dim)   =>   scf.for %b = block_id to %n step grid_dim {
//                                     body(%b, %n)
//                                   }

#ifndef GPUSAFE_LIB_TRANSFORMS_ATOMICS_SHRINKGRID_H
#define GPUSAFE_LIB_TRANSFORMS_ATOMICS_SHRINKGRID_H

#include "AtomicAnalysis.h"

namespace mlir::gpusafe::atomics {

/// A grid keeps this many threads, if its blocks have enough updates. They
/// saturate the memory of a large GPU if each has 32 bytes in flight.
constexpr uint64_t saturatingThreadCount = 1 << 16;

/// Reduces the x size of the grid of a variant, so that each block executes
/// several times `entryCount` of the atomics `updates`, if the launch has as
/// many. Returns an estimate of the updates of one row of the grid.
///
/// Fails, and changes nothing, if the blocks are not independent or do much
/// other work. Otherwise it invalidates `analysis`.
std::optional<LaunchExpr> shrinkGrid(KernelContext &context,
                                     AtomicAnalysis &analysis,
                                     ArrayRef<AtomicReduction> updates,
                                     const LaunchExpr &entryCount);

/// Returns whether `op` is the ID or the number of blocks on the x axis.
bool readsGridX(Operation *op);

} // namespace mlir::gpusafe::atomics

#endif // GPUSAFE_LIB_TRANSFORMS_ATOMICS_SHRINKGRID_H
