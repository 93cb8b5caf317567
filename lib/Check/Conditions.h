//===- Conditions.h - Conjuncts and implication ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CHECK_CONDITIONS_H
#define GPUSAFE_LIB_CHECK_CONDITIONS_H

#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"

namespace mlir::gpusafe {

/// The proposition that the `i1` `value` equals `isTrue`.
struct ConditionLiteral {
  Value value;
  bool isTrue;
};

/// Returns literals whose conjunction is equivalent to `literal`. With
/// `splitDisjunctions`, returns all leaves of its tree of `and`s and `or`s
/// instead.
SmallVector<ConditionLiteral, 2> getConjuncts(ConditionLiteral literal,
                                              bool splitDisjunctions = false);

/// Returns the literal under which `edge` is taken, if its branch has a Boolean
/// condition.
std::optional<ConditionLiteral> getEdgeLiteral(BranchEdge edge);

enum class Implication { No, Maybe, Yes };

/// Returns whether `premise` implies `conclusion` in each thread, by comparing
/// their definitions. `edges` is the path in `cfg` from the conclusion back to
/// the premise.
Implication checkImplication(ConditionLiteral premise,
                             ConditionLiteral conclusion,
                             ArrayRef<BlockOperand *> edges, Cfg &cfg);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_CONDITIONS_H
