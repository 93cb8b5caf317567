//===- PromotePrivateMemory.h - Private memory as SSA values --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_PROMOTEPRIVATEMEMORY_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_PROMOTEPRIVATEMEMORY_H

#include "GpuSafe/Analysis/Memory/VariableAccesses.h"

namespace mlir::gpusafe {

/// Promotes the private variables of `function` whose addresses do not escape
/// to SSA values, and returns whether the IR changed. All blocks must be
/// reachable.
///
/// Upstream's mem2reg rejects casts, copied structs and arrays with run-time
/// indices. An analysis clone needs only dependences, so opaque casts represent
/// those.
bool promotePrivateMemory(Operation *function, const DataLayout &layout);

/// Replaces each aggregate load, store and memory copy of `variable`, whose
/// type is `type`, by scalar accesses. Returns whether there was any.
bool splitAggregates(const VariableUses &variable, Type type,
                     const DataLayout &layout);

/// Replaces a load from a select or phi of addresses by a select or phi of
/// loads, for the selects and phis that `address` flows into. Returns whether
/// there was any.
bool speculateLoads(Value address);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_PROMOTEPRIVATEMEMORY_H
