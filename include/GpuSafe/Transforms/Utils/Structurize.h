//===- Structurize.h - Converts a reducible CFG to scf --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Structurization replaces the branches of a region with scf.if and scf.while.
// No block is duplicated, so all threads that reach a block in one iteration
// execute it together. A block that cannot be nested under its branch is
// guarded by an i1 flag instead.
//
//     cf.cond_br %a, ^x, ^y           %toY = scf.if %a -> i1 {
//   ^x:                                 "x"()
//     "x"()                             scf.yield %b : i1
//     cf.cond_br %b, ^y, ^z    =>     } else {
//   ^y:                                 scf.yield %true : i1
//     gpu.barrier                     }
//     cf.br ^z                        scf.if %toY { gpu.barrier }
//   ^z:                               return
//     return
//
// Upstream's lift-cf-to-scf is not used, because it moves the code before an
// early return to after the loop, past the barriers of the remaining threads.

#ifndef GPUSAFE_TRANSFORMS_UTILS_STRUCTURIZE_H
#define GPUSAFE_TRANSFORMS_UTILS_STRUCTURIZE_H

#include "GpuSafe/Transforms/Utils/StructuredBuilder.h"

namespace mlir::gpusafe {

/// How an op synchronizes threads, which determines the order of the blocks.
enum class SynchronizationKind {
  None,
  /// It may be a collective, but it does not wait for absent threads.
  NonBlocking,
  /// It waits for a scope, a mask or a count of threads.
  Blocking,
};

/// Rewrites `region`, which is within the function of `structuredBuilder`, into
/// a single block. If the CFG is irreducible, too deep or has an unknown
/// terminator, it calls `reportFailure` and fails; the region is then still
/// valid, but its switches may have been expanded.
LogicalResult structurizeRegion(
    Region &region, StructuredBuilder &structuredBuilder,
    function_ref<SynchronizationKind(Operation *)> getSynchronizationKind,
    function_ref<void(Operation *, const Twine &)> reportFailure);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_STRUCTURIZE_H
