//===- ControlFlowLowering.h - Lowerings of affine and scf ops ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// These replace upstream's patterns where those are wrong. A function that
// takes a rewriter and an op replaces the op, and expects the insertion point
// to be before it.

#ifndef GPUSAFE_TRANSFORMS_UTILS_CONTROLFLOWLOWERING_H
#define GPUSAFE_TRANSFORMS_UTILS_CONTROLFLOWLOWERING_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::gpusafe {

/// Lowers an op of the affine dialect to arith, scf, memref and vector ops. It
/// leaves affine.yield, which is replaced together with its parent, the DMA
/// ops, affine.delinearize_index and affine.linearize_index as they are.
/// Reports a constant divisor that is not positive.
LogicalResult lowerAffineOp(RewriterBase &rewriter, Operation *op);

/// Computes the accumulators of the next iteration from those of this one.
using AccumulateFn = function_ref<SmallVector<Value>(ValueRange accumulators)>;

/// Replaces the parallel loop `op` with a nest of scf.for ops around its body.
/// `accumulate` is called with the insertion point at the end of that body,
/// while the old terminator still exists.
void replaceWithLoopNest(RewriterBase &rewriter, Operation *op,
                         ValueRange lowerBounds, ValueRange upperBounds,
                         ValueRange steps, ValueRange initialValues,
                         AccumulateFn accumulate);

void lowerParallelLoop(RewriterBase &rewriter, scf::ParallelOp op);
LogicalResult lowerForallLoop(RewriterBase &rewriter, scf::ForallOp op);

/// Marks an scf.for whose creator knows that its increment does not wrap.
constexpr StringLiteral noWrapAttrName = "no_wrap";

/// The comparison that decides whether an scf.for runs another iteration.
enum class LoopExitTest {
  /// The increment cannot wrap, so upstream's lowering is correct.
  NextValue,
  /// The signed increment may wrap, but it is exact as an unsigned value.
  UnsignedNextValue,
  /// The step is compared with the distance to the upper bound.
  RemainingDistance,
};

/// Returns the cheapest exact test for `op`. It uses the bounds of the loops
/// around `op`, so it is most precise before those are lowered.
LoopExitTest selectLoopExitTest(scf::ForOp op);

/// Lowers `op` to the cf dialect. `test` must not be `NextValue`.
void lowerWrappingLoop(RewriterBase &rewriter, scf::ForOp op,
                       LoopExitTest test);

/// Lowers `op` to a cf.switch. It can be added to a set of patterns.
LogicalResult lowerIndexSwitch(scf::IndexSwitchOp op,
                               PatternRewriter &rewriter);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_CONTROLFLOWLOWERING_H
