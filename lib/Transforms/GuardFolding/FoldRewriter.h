//===- FoldRewriter.h - Materializes replacements in the IR ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Materializes the replacement expression of a matched guard, and erases the
// guard. An operand that is defined under the guard is speculated: it is cloned
// before the insertion point. For example,
//
//   %r = scf.if %inRange -> i32 {
//     %y = arith.xori %x, %mask : i32
//     %shifted = arith.shli %y, %n : i32
//     scf.yield %shifted : i32
//   } else {
//     scf.yield %c0 : i32
//   }
//
// becomes a clone of `%y` and one clamped shift of that clone by `%n`.

#ifndef GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FOLDREWRITER_H
#define GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FOLDREWRITER_H

#include "FoldMatchers.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::gpusafe {

/// Replaces roots, and removes the code that becomes dead. It destroys ops and
/// changes the CFG only in `finalize`, so that the caller's list of values and
/// the dominator trees stay valid until then.
class FoldRewriter {
public:
  FoldRewriter(MLIRContext *context, DominanceInfo &dominance)
      : rewriter(context), dominance(dominance) {}

  /// Checks that `match.replacement` can be built before `insertionPoint`. On
  /// failure, sets `match.failureReason`.
  LogicalResult checkMaterializable(FoldMatchResult &match,
                                    Operation *insertionPoint);
  /// Replaces `root` with `match.replacement`, and returns its gpusafe op.
  Operation *replace(Value root, const FoldMatchResult &match,
                     Operation *insertionPoint);
  /// Returns whether a replacement has removed `value`, which may be dangling.
  bool isErased(Value value) const { return erasedValues.contains(value); }
  /// Destroys the dead ops, and simplifies the diamonds in `rootOp` that no
  /// longer compute anything.
  void finalize(Operation *rootOp);

private:
  Value findUnhoistableValue(Value value, Operation *insertionPoint,
                             unsigned &remainingOps);
  Value hoist(Value value, Operation *insertionPoint, IRMapping &mapping);
  Value cloneOrigin(Expr *expr, SmallVector<Value> operands);
  Operation *createRaisedOp(Expr *expr, ValueRange operands);
  Value materialize(Expr *expr, Operation *insertionPoint, IRMapping &mapping);
  void detachDeadOp(Operation *op, SmallVectorImpl<Value> &worklist);
  void eraseDeadArgument(BlockArgument argument,
                         SmallVectorImpl<Value> &worklist);
  void eraseDeadCode(Value value);

  IRRewriter rewriter;
  DominanceInfo &dominance;
  /// The location and the gpusafe op of the current replacement.
  Location location = rewriter.getUnknownLoc();
  Operation *raisedOp = nullptr;
  DenseSet<Value> erasedValues;
  SmallVector<Operation *> detachedOps;
  /// The diamonds whose join has lost an argument.
  SmallVector<Diamond> simplifiedDiamonds;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FOLDREWRITER_H
