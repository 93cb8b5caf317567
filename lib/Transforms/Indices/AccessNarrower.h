//===- AccessNarrower.h - Gives accesses a 32-bit offset ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An access is in bounds, so its offset is small if its memref is, whatever its
// indices are computed from. The low half of the offset then determines it:
//
//   memref.load %x[%i, %j + 1] : memref<?x?xf32>
//
// becomes, under a condition on the span of `%x`,
//
//   %offset = %i32 * %stride32 + %j32 : i32
//   memref.load %flat[sext(%offset) + 1] : memref<?xf32>
//
// The constant stays outside the extension, and so becomes an immediate of the
// instruction.

#ifndef GPUSAFE_LIB_TRANSFORMS_INDICES_ACCESSNARROWER_H
#define GPUSAFE_LIB_TRANSFORMS_INDICES_ACCESSNARROWER_H

#include "IndexNarrower.h"

namespace mlir::gpusafe::indices {

class AccessNarrower {
public:
  AccessNarrower(KernelContext &context, IndexBounds &bounds,
                 IndexNarrower &narrower)
      : context(context), bounds(bounds), narrower(narrower) {}

  /// Rewrites `op` in place. Fails, and leaves it unchanged, unless it is an
  /// access whose memref can be assumed to be small.
  LogicalResult narrowAccess(Operation *op);

private:
  struct Access;
  /// A view of all elements of a memref, and the low halves of its strides.
  struct FlatMemRef {
    Value view;
    SmallVector<Value> strides;
  };

  static std::optional<Access> matchAccess(Operation *op);
  /// Returns a condition under which `memref` spans at most `maxElementCount`.
  std::optional<LaunchExpr> getSpanCondition(Value memref,
                                             uint64_t maxElementCount) const;
  const FlatMemRef &getFlatMemRef(Value memref);

  KernelContext &context;
  IndexBounds &bounds;
  IndexNarrower &narrower;
  DenseMap<Value, FlatMemRef> flatMemRefs;
};

} // namespace mlir::gpusafe::indices

#endif // GPUSAFE_LIB_TRANSFORMS_INDICES_ACCESSNARROWER_H
