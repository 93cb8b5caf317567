//===- LoopUtils.h - Slices and attributes of loops -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The *slice* of a value in a loop is the ops of the loop that compute it.

#ifndef GPUSAFE_LIB_TRANSFORMS_LOOPS_LOOPUTILS_H
#define GPUSAFE_LIB_TRANSFORMS_LOOPS_LOOPUTILS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::gpusafe::loops {

/// Bounds the recursion over the operands of a value.
constexpr unsigned maxSliceDepth = 48;

/// Decides which values can be computed outside the body of one loop.
class SliceAnalysis {
public:
  /// A slice may use `input`, if it is not null, and values from above `loop`.
  /// With `mustBeSpeculatable`, no op of a slice may have undefined behavior.
  explicit SliceAnalysis(Operation *loop, Value input = nullptr,
                         bool mustBeSpeculatable = false)
      : loop(loop), input(input), mustBeSpeculatable(mustBeSpeculatable) {}

  bool isComputable(ValueRange values, unsigned depth = 0);

private:
  bool isComputableValue(Value value, unsigned depth);

  Operation *loop;
  Value input;
  bool mustBeSpeculatable;
  DenseMap<Value, bool> results;
};

/// Returns whether a region of `op` defines `value`.
inline bool isDefinedInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentBlock()->getParentOp());
}

/// Copies the part of the slices of `values` in `loop` that `mapping` lacks.
void cloneSlices(OpBuilder &builder, ValueRange values, Operation *loop,
                 IRMapping &mapping);

/// Returns the number of 32-bit registers that a value of `type` occupies.
unsigned getRegisterCount(Type type);

/// Makes later passes ignore each scf.for in `root`, unless it has an
/// annotation.
void disableVectorization(Operation *root);

} // namespace mlir::gpusafe::loops

#endif // GPUSAFE_LIB_TRANSFORMS_LOOPS_LOOPUTILS_H
