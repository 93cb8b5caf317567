//===- StructuredValueFlow.h - Merges of values in scf ops ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Structured IR has no phi nodes. A *merge* plays their role: the result of a
// select or of an scf.if, or a loop-carried argument or result of an scf.for or
// an scf.while. Its *incoming operands* are those whose values it may take.
//
//   %r = scf.if %c -> i32 { scf.yield %a : i32 } else { scf.yield %b : i32 }
//
// Here `%r` is a merge, and its incoming operands are those of the two yields.
// Unlike RegionBranchOpInterface, these queries take constant time and return
// the operands in a fixed order.

#ifndef GPUSAFE_ANALYSIS_CONTROLFLOW_STRUCTUREDVALUEFLOW_H
#define GPUSAFE_ANALYSIS_CONTROLFLOW_STRUCTUREDVALUEFLOW_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Returns whether `value` is defined by a poison or undef op.
bool isPoisonOrUndef(Value value);

/// Returns the op that defines `value`, or the op whose region has `value` as a
/// block argument.
Operation *getDefiningOrParentOp(Value value);

/// Returns the nearest scf.for or scf.while around `op`, or null.
Operation *getEnclosingSCFLoop(Operation *op);

/// Returns the incoming operands of `value`, or none if it is not a merge. The
/// true value precedes the false value, and the initial value of a loop
/// precedes that of its back edge.
SmallVector<OpOperand *, 2> getIncomingOperands(Value value);

/// Looks through merges that have exactly one incoming value besides poison and
/// undef. It never crosses a back edge.
Value skipPoisonMerges(Value value);

/// The inverse of `getIncomingOperands`: the merges that an operand flows into.
using MergeMap = DenseMap<OpOperand *, SmallVector<Value, 1>>;
MergeMap buildMergeMap(Region &region);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_CONTROLFLOW_STRUCTUREDVALUEFLOW_H
