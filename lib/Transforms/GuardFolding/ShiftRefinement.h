//===- ShiftRefinement.h - Proves a shift fold for all amounts ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Guards and shift amounts are piecewise linear in one variable. The checker
// walks that variable's whole range, one piece at a time. On a piece every
// guard is constant, so both expressions reduce to terms that can be compared.
// For the source `n < 32 ? x << (n & 31) : 0` and the target `gpusafe.shli x,
// n`:
//
//   piece of n          source     target
//   [0, 31]             x << n     x << n
//   [32, 2^31 - 1]      0          0
//   [2^31, 2^32 - 1]    0          0
//   poison              poison     (anything)
//
// The evaluation itself finds where each piece ends, so the proof depends only
// on the amounts that a guard admits, and not on how it is written.

#ifndef GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_SHIFTREFINEMENT_H
#define GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_SHIFTREFINEMENT_H

#include "ExprGraph.h"

namespace mlir::gpusafe {

struct RefinementResult {
  enum Outcome {
    Refines,
    Differs,
    /// A guard depends on more than the variable, or a limit was reached.
    GuardUndecided,
  };

  Outcome outcome = Refines;
  /// For `Differs`, the first value of the variable at which they may differ.
  APInt counterexample;
  /// For `Refines`, the inputs whose poison reaches only the target.
  SmallVector<Expr *, 1> inputsToFreeze;
};

/// Decides whether `target` refines `source` for every value of `variable`,
/// with a 32-bit and with a 64-bit `index`. `opaqueInputs` are treated as
/// arbitrary values.
RefinementResult checkShiftRefinement(ExprGraph &graph, Expr *source,
                                      Expr *target, Expr *variable,
                                      ArrayRef<Expr *> opaqueInputs);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_SHIFTREFINEMENT_H
