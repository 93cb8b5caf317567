//===- Reassociation.h - The attribute `gpusafe.reassociate` --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_REASSOCIATION_H
#define GPUSAFE_IR_REASSOCIATION_H

#include "llvm/ADT/StringRef.h"

namespace mlir::gpusafe {

/// A unit attribute on a float atomic, or on an op around it. It allows the
/// operands of several atomic sums or products to be combined with each other
/// before they are combined with memory, which changes the rounding.
constexpr llvm::StringLiteral reassociateAttrName = "gpusafe.reassociate";

} // namespace mlir::gpusafe

#endif // GPUSAFE_IR_REASSOCIATION_H
