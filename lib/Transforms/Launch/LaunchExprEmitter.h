//===- LaunchExprEmitter.h - Launch expressions as ops --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_LAUNCH_LAUNCHEXPREMITTER_H
#define GPUSAFE_LIB_TRANSFORMS_LAUNCH_LAUNCHEXPREMITTER_H

#include "GpuSafe/Models/LaunchExpr.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

namespace mlir::gpusafe {

/// Emits launch expressions as arithmetic on i64, in host or device code.
class LaunchExprEmitter {
public:
  /// Returns the value of the input `Grid` or `Block` for an axis.
  using GetSizeFn = std::function<Value(LaunchExpr::Kind, unsigned axis)>;

  /// `arguments` are those of the kernel.
  LaunchExprEmitter(IntegerBuilder &builder, ValueRange arguments,
                    unsigned indexWidth, GetSizeFn getSize)
      : builder(builder), arguments(arguments), indexWidth(indexWidth),
        getSize(std::move(getSize)) {}

  /// Emits `expr`, truncated to `type`.
  Value emitInteger(const LaunchExpr &expr, Type type);
  /// Emits an i1 that is true if none of `conditions` is 0.
  Value emitCondition(ArrayRef<LaunchExpr> conditions);

private:
  Value emitExpr(const LaunchExpr &expr);
  Value emitInput(const LaunchExpr &expr);
  Value emitOperator(LaunchExpr::Kind kind, Value lhs, Value rhs);

  IntegerBuilder &builder;
  SmallVector<Value> arguments;
  unsigned indexWidth;
  GetSizeFn getSize;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_LAUNCH_LAUNCHEXPREMITTER_H
