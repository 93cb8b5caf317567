//===- Fold.h - Guard folding outside a pass ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_FOLD_H
#define GPUSAFE_TRANSFORMS_FOLD_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

struct FoldSettings {
  /// If set, a fold must not lengthen the code for this target.
  const Target *target = nullptr;
  /// Whether LLVM's optimizer has already run. Use counts are then final, so a
  /// fold that saves a single instruction is profitable. No remarks are
  /// emitted, because such code has no source locations.
  bool afterOptimizer = false;
  /// Whether to only fuse legacy products with sums, and fold no guard.
  bool onlyContraction = false;
};

/// Applies `--gpusafe-fold` to the ops nested in `rootOp`, and returns whether
/// anything folded. The gpusafe and LLVM dialects must be loaded.
bool foldGuards(Operation *rootOp, const FoldSettings &settings);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_FOLD_H
