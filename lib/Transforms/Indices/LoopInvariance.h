//===- LoopInvariance.h - Where a loop-invariant value can go -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Treats the loops of structured ops and the reducible cycles of a CFG alike.
// A value is invariant in a loop if it is defined outside, or if cheap ops
// without effects compute it from such values.

#ifndef GPUSAFE_LIB_TRANSFORMS_INDICES_LOOPINVARIANCE_H
#define GPUSAFE_LIB_TRANSFORMS_INDICES_LOOPINVARIANCE_H

#include "GpuSafe/Analysis/ControlFlow/Cfg.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dominance.h"

namespace mlir::gpusafe::indices {

/// The CFG of each region must not change while this is in use.
class LoopInvariance {
public:
  struct HoistPoint {
    /// An op that runs before the loop. The loop need not follow.
    Operation *op = nullptr;
    /// How often the loops from there on run their bodies, if that is constant.
    std::optional<uint64_t> tripCount = 1;
  };

  /// Returns the point before the outermost loop around `user` in which `value`
  /// is invariant, as it is in each loop inside. Its op is null if none exists.
  HoistPoint findHoistPoint(Value value, Operation *user);
  /// Returns `value`, or a copy of it at the insertion point of `builder`,
  /// which is before the op of a hoist point for `value`.
  Value hoistValue(OpBuilder &builder, Value value);

private:
  bool isAvailableBefore(Value value, Operation *op, unsigned remainingDepth);

  DominanceInfo dominance;
  DenseMap<Region *, std::unique_ptr<Cfg>> cfgs;
};

} // namespace mlir::gpusafe::indices

#endif // GPUSAFE_LIB_TRANSFORMS_INDICES_LOOPINVARIANCE_H
