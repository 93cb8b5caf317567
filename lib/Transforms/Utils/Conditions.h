//===- Conditions.h - Conjunctions and comparisons ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_CONDITIONS_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_CONDITIONS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/IR/InstrTypes.h"

namespace mlir::gpusafe {

/// Returns the distinct operands of the nested conjunction `condition`.
SmallVector<Value> collectConjuncts(Value condition);

/// Converts the integer `predicate`, as a `ScalarOp` has it, for an arith.cmpi.
arith::CmpIPredicate
convertToArithPredicate(llvm::CmpInst::Predicate predicate);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_CONDITIONS_H
