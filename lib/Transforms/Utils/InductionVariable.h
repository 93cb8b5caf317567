//===- InductionVariable.h - The loop of an induction variable ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_INDUCTIONVARIABLE_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_INDUCTIONVARIABLE_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe {

/// Returns the scf.for whose induction variable is `value`, or null. Upstream's
/// `scf::getForInductionVarOwner` also returns the loop of an iter_arg.
inline scf::ForOp getLoopOfInductionVar(Value value) {
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : nullptr;
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_INDUCTIONVARIABLE_H
