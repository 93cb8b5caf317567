//===- AtomicRewrites.h - Accumulators in place of atomics ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A thread that delays the atomics on one address combines their operands in an
// *accumulator*, which starts as the identity of their operator:
//
//   scf.if %c {                       %sum = scf.if %c -> i32 {
//     atomic_rmw addi %v, %m[]   =>     scf.yield %v
//   }                                 } else { scf.yield %c0 }
//                                     scf.if (%sum != 0) {
//                                       atomic_rmw addi %sum, %m[]
//                                     }
//
// An update by the identity has no effect. Skipping it also skips the access,
// which may be out of bounds, if the source has executed no atomic.

#ifndef GPUSAFE_LIB_TRANSFORMS_ATOMICS_ATOMICREWRITES_H
#define GPUSAFE_LIB_TRANSFORMS_ATOMICS_ATOMICREWRITES_H

#include "AtomicAnalysis.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::gpusafe::atomics {

/// Returns whether an accumulator can pass through each op between `op` and
/// `scope`, which is the kernel or an op around `op`.
bool canAccumulateThrough(Operation *op, Operation *scope);

/// Gives `kernel` a single return, and returns it. Returns null if it has none.
Operation *unifyReturns(FunctionOpInterface kernel);

/// Returns the accumulator of `group` at the end of `scope`: the kernel, which
/// must have one return, or an op around the group. The ops between them are
/// replaced by ops with one more result, and `scope` is updated. The atomics of
/// `group` remain, for `createGuardedAtomic`, until the caller erases them.
Value accumulateOperands(const AtomicGroup &group, Operation *&scope);

/// Returns `value` at the end of `scope`, where `builder` must be. It clones
/// the ops that are not available there, and records them in `mapping`.
Value recomputeAfter(OpBuilder &builder, Value value, Operation *scope,
                     IRMapping &mapping);

/// Creates an scf.if with no else region, and moves `builder` into it.
void enterIf(IntegerBuilder &builder, Value condition);

/// Moves `builder` into a new scf.if that tests whether `operand` is not the
/// identity of `combiner`. Returns `operand`, frozen.
Value enterIfNotIdentity(IntegerBuilder &builder, const Combiner &combiner,
                         Value operand);

/// Creates a copy of `atomic` that updates by `operand`, unless that is the
/// identity. `builder` must be at the end of `scope`, where the address can be
/// recomputed.
void createGuardedAtomic(IntegerBuilder builder, const AtomicReduction &atomic,
                         Value operand, Operation *scope);

/// Keeps LLVM from unrolling `loop`, whose few iterations would not amortize
/// the division that computes their number.
void disableUnrolling(Operation *loop);

} // namespace mlir::gpusafe::atomics

#endif // GPUSAFE_LIB_TRANSFORMS_ATOMICS_ATOMICREWRITES_H
