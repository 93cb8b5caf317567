//===- Induction.h - Induction variables ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Recognizes a block argument to which each iteration of a loop adds a step:
//
//   scf.for %i = %start to %end step %step
//   scf.for ... iter_args(%i = %start) { scf.yield (%i + %step) }
//   scf.while (%i = %start) { ... } do { scf.yield (%i + %step) }
//   cf.br ^header(%start) ... ^header(%i): ... cf.br ^header(%i + %step)
//
// The match is syntactic. The step may be defined in the loop, because each
// client has its own requirement on it: the vectorizer needs a value that is
// available before the loop, and the two-thread solver one that is uniform.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_INDUCTION_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_INDUCTION_H

#include "mlir/IR/Value.h"

#include <optional>

namespace mlir::gpusafe {

class Cfg;

/// A value that is `start` in the first iteration and increases by `step`.
struct InductionDescriptor {
  Value start;
  Value step;
};

/// Matches `phi` if it is the induction variable or an iter_arg of an scf.for,
/// or an argument of the first region of an scf.while. `lookThrough`, if set,
/// maps the back-edge value and its addends to equivalent values.
std::optional<InductionDescriptor>
matchInduction(BlockArgument phi,
               function_ref<Value(Value)> lookThrough = nullptr);

/// Matches `phi` if it is an argument of a loop header in `cfg` that has one
/// entry edge and one back edge. Fails if `cfg` is irreducible.
std::optional<InductionDescriptor> matchInduction(BlockArgument phi, Cfg &cfg);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_INDUCTION_H
