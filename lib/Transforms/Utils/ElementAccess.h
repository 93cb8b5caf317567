//===- ElementAccess.h - A common view of scalar memref accesses ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_ELEMENTACCESS_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_ELEMENTACCESS_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe {

/// A memref.load, a memref.store or a memref.atomic_rmw.
struct ElementAccess {
  static std::optional<ElementAccess> match(Operation *op);

  bool isLoad() const { return isa<memref::LoadOp>(op); }
  bool isAtomic() const { return isa<memref::AtomicRMWOp>(op); }
  MemRefType getType() const { return cast<MemRefType>(memref.getType()); }
  /// Returns the memref and the indices.
  OperandRange getAddressOperands() const;
  /// Replaces the memref and the indices of `op`, which invalidates this view.
  void setAddress(Value newMemRef, ValueRange newIndices) const;

  Operation *op;
  Value memref;
  ValueRange indices;
};

/// Returns the memref and the indices of `op`, which is an `ElementAccess`.
OperandRange getAddressOperands(Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_ELEMENTACCESS_H
