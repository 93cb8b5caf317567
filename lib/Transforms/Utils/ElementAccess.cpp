//===- ElementAccess.cpp - A common view of scalar memref accesses --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ElementAccess.h"

namespace mlir::gpusafe {

static bool isElementAccess(Operation *op) {
  return isa<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>(op);
}

OperandRange getAddressOperands(Operation *op) {
  assert(isElementAccess(op) && "expected an access to one element");
  // A store and an atomic have their value as operand 0.
  return op->getOperands().drop_front(!isa<memref::LoadOp>(op));
}

std::optional<ElementAccess> ElementAccess::match(Operation *op) {
  if (!isElementAccess(op))
    return std::nullopt;
  OperandRange address = gpusafe::getAddressOperands(op);
  return ElementAccess{op, address.front(), address.drop_front()};
}

OperandRange ElementAccess::getAddressOperands() const {
  return gpusafe::getAddressOperands(op);
}

void ElementAccess::setAddress(Value newMemRef, ValueRange newIndices) const {
  SmallVector<Value> operands = {newMemRef};
  llvm::append_range(operands, newIndices);
  OperandRange address = getAddressOperands();
  op->setOperands(address.getBeginOperandIndex(), address.size(), operands);
}

} // namespace mlir::gpusafe
