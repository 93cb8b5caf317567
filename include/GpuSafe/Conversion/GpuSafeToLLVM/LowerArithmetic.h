//===- LowerArithmetic.h - Lowers shifts and legacy products --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CONVERSION_GPUSAFETOLLVM_LOWERARITHMETIC_H
#define GPUSAFE_CONVERSION_GPUSAFETOLLVM_LOWERARITHMETIC_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// When the lowering runs, relative to LLVM's optimiser. A target's sequence is
/// shorter than the portable code, but the optimiser cannot simplify it.
enum class LoweringPhase {
  /// The optimiser runs later, and nothing of ours follows it.
  BeforeOptimizer,
  /// The optimiser runs later, and the guards that it leaves are folded again.
  /// Only an op that the target has as one instruction gets a sequence.
  Deferred,
  /// Only code generation follows.
  AfterOptimizer,
};

/// Lowers the shifts and the legacy products in `root`.
LogicalResult lowerArithmetic(Operation *root, const Target &target,
                              LoweringPhase phase, unsigned indexWidth);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_GPUSAFETOLLVM_LOWERARITHMETIC_H
