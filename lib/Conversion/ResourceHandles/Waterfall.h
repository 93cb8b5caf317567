//===- Waterfall.h - Shared waterfall loops -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_RESOURCEHANDLES_WATERFALL_H
#define GPUSAFE_LIB_CONVERSION_RESOURCEHANDLES_WATERFALL_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/Models/Resources.h"
#include "GpuSafe/Models/Target.h"

namespace mlir::gpusafe {

/// An access whose handle may differ between lanes.
struct DivergentAccess {
  Operation *getOp() const { return access.handle->getOwner(); }

  void print(raw_ostream &os) const;

  HandleAccess access;
  /// The ops that compute the handle from its components, definitions before
  /// uses.
  SmallVector<Operation *, 2> definingOps;
  /// The divergent components of the handle, by which the loop groups lanes.
  SmallVector<OpOperand *, 2> keys;
};

inline raw_ostream &operator<<(raw_ostream &os, const DivergentAccess &access) {
  access.print(os);
  return os;
}

using AccessGroup = SmallVector<const DivergentAccess *>;

/// Returns the groups of at least `minSize` accesses that can share a loop, and
/// makes the accesses of each group adjacent. `accesses` and the result are in
/// program order.
SmallVector<AccessGroup> groupAccesses(ArrayRef<DivergentAccess> accesses,
                                       unsigned minSize,
                                       DeviceCallGraph &callGraph);

/// Wraps the adjacent accesses of `group` in a loop that executes them once for
/// each distinct handle among the active lanes.
void emitWaterfall(const AccessGroup &group, const Target &target);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_RESOURCEHANDLES_WATERFALL_H
