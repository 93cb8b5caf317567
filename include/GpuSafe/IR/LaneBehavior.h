//===- LaneBehavior.h - Convergence and uniformity of an op ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_IR_LANEBEHAVIOR_H
#define GPUSAFE_IR_LANEBEHAVIOR_H

#include "mlir/IR/OpDefinition.h"

#include "GpuSafe/IR/GpuSafeEnums.h.inc"

#include <optional>

namespace mlir::gpusafe {

/// The threads that execute a collective: an op whose effect depends on which
/// threads execute it together.
struct Collective {
  Scope scope = Scope::Subgroup;
  Participation participation = Participation::Active;
  /// The lane mask for `Participation::Mask`, or the thread count for
  /// `Participation::Count`.
  Value members = nullptr;
};

/// Whether an op is a collective, and how uniform its results are. The default
/// is conservative for an op that is known not to be a collective.
struct LaneBehavior {
  std::optional<Collective> collective;
  /// The results are as uniform as the least of this level and the levels of
  /// `inputs`.
  Uniformity uniformity = Uniformity::Divergent;
  SmallVector<Value, 2> inputs;
};

/// Returns the lowest level that makes a value uniform in `scope`.
Uniformity getRequiredUniformity(Scope scope);
/// Returns the highest level that a value has if it is uniform in `scope`.
Uniformity getGuaranteedUniformity(Scope scope);

} // namespace mlir::gpusafe

#include "GpuSafe/IR/LaneBehavior.h.inc"

#endif // GPUSAFE_IR_LANEBEHAVIOR_H
