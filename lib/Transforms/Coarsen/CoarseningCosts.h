//===- CoarseningCosts.h - Estimates of time and registers ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGCOSTS_H
#define GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGCOSTS_H

#include "CoarseningLegality.h"

namespace mlir::gpusafe::coarsening {

/// Returns about how many instructions `block` has, with its nested regions.
uint64_t estimateInstructionCount(Block &block);

/// Returns the most bytes of registers that one lane on the x axis needs at
/// once. With `packsNarrowValues`, several values may share a register.
unsigned estimateLaneBytes(const KernelContext &context,
                           const StrideAnalysis &strides,
                           bool packsNarrowValues);

/// Returns the typical distance, in elements, between the addresses of `access`
/// in adjacent threads on `axis`.
uint64_t estimateAccessStride(const ElementAccess &access,
                              const StrideAnalysis &strides, Axis axis);

/// Returns about how many shuffles the exchanges of the kernel need in
/// `layout`, whose block is one subgroup.
unsigned estimateShuffleCount(const KernelContext &context,
                              const ThreadLayout &layout);

/// Returns whether `loop` has a constant trip count of at most `limit`.
bool hasShortTripCount(scf::ForOp loop, uint64_t limit);

/// Returns how often to unroll the coarsened `loop`, so that the loads of
/// several iterations are in flight together. 1 leaves the choice to LLVM.
unsigned selectUnrollCount(scf::ForOp loop);

} // namespace mlir::gpusafe::coarsening

#endif // GPUSAFE_LIB_TRANSFORMS_COARSEN_COARSENINGCOSTS_H
