//===- GpuSafeLowering.h - The steps of the gpusafe lowering --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The *thread ops* are gpusafe.convergent, gpusafe.reconverge,
// gpusafe.assume_uniform and gpusafe.nonuniform.

#ifndef GPUSAFE_LIB_CONVERSION_GPUSAFETOLLVM_GPUSAFELOWERING_H
#define GPUSAFE_LIB_CONVERSION_GPUSAFETOLLVM_GPUSAFELOWERING_H

#include "../Common/ArithmeticSequences.h"
#include "GpuSafe/Conversion/Pipelines.h"

#include "mlir/IR/PatternMatch.h"

namespace mlir::gpusafe {

class TargetLoweringInfo;

/// Lowers all the gpusafe ops in `root`. This is the body of the
/// `convert-gpusafe-to-*` pass for `vendor`.
LogicalResult convertGpuSafeOps(Operation *root, Vendor vendor,
                                const GpuSafeConversionOptions &options);

/// Replaces `op`, a clamped shift of scalars or vectors.
void lowerShift(Operation *op, const ArithmeticSequences &sequences,
                unsigned indexWidth);

/// Replaces `op`, a legacy product of scalars or vectors.
void lowerProduct(Operation *op, const ArithmeticSequences &sequences);

/// Emits the result of the legacy product `op` before it, and keeps `op`.
Value emitProduct(Operation *op, const ArithmeticSequences &sequences,
                  OpBuilder::Listener *listener);

/// Returns why the shift or product `op` cannot be lowered, or "" if it can.
StringRef getUnsupportedTypeReason(Operation *op);

/// Lowers the thread ops in `root`. `mayLoseTriple` means that LLVM may
/// optimise the result without knowing that it is for a GPU.
LogicalResult lowerThreadOps(Operation *root, bool mayLoseTriple);

SmallVector<Operation *> findThreadOps(Operation *root);

/// Inserts the convergent markers for `ops`, the thread ops of `function`, and
/// keeps those ops. It only adds LLVM ops and attributes, and reads the body of
/// no other function, so it can run during a dialect conversion.
LogicalResult insertConvergentMarkers(Operation *function,
                                      ArrayRef<Operation *> ops);

/// Replaces the thread op `op` with its operands or its region. Its convergent
/// markers must be in place.
void removeThreadOp(Operation *op, RewriterBase &rewriter);

/// Makes the condition of `branch` opaque to the optimiser.
void makeConditionOpaque(Operation *branch);

/// Keeps LLVM from moving any of `collectives`, which are `gpusafe.convergent`
/// ops, out of a loop by proving that an exit after it is always taken.
void makeLoopExitsOpaque(ArrayRef<Operation *> collectives);

/// Keeps stock tools from merging a loop in `root` with an enclosing loop,
/// where a collective could observe that. It may add thread ops.
void separateNestedLoops(Operation *root,
                         const TargetLoweringInfo &loweringInfo);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_GPUSAFETOLLVM_GPUSAFELOWERING_H
