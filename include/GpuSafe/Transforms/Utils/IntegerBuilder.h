//===- IntegerBuilder.h - Builder for integer arithmetic ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_UTILS_INTEGERBUILDER_H
#define GPUSAFE_TRANSFORMS_UTILS_INTEGERBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::gpusafe {

/// Builds `arith` ops on integers and `index`, and on vectors of them. The ops
/// have no overflow flags, so the arithmetic wraps. A `uint64_t` operand stands
/// for a constant of the other operand's type.
class IntegerBuilder : public ImplicitLocOpBuilder {
public:
  /// Whether each new op goes through its folder. Folders remove uses of
  /// `ub.poison`, so code that uses poison as a placeholder disables them.
  enum class Folding { Disabled, Enabled };

  /// Inserts before `op`, with its location.
  explicit IntegerBuilder(Operation *op, Folding folding = Folding::Disabled)
      : ImplicitLocOpBuilder(op->getLoc(), op), folding(folding) {}
  /// Inserts at the current insertion point of `builder`.
  IntegerBuilder(Location loc, const OpBuilder &builder,
                 Folding folding = Folding::Disabled)
      : ImplicitLocOpBuilder(loc, builder), folding(folding) {}

  /// Creates `value`, sign-extended or truncated to the elements of `type`.
  Value createConstant(Type type, uint64_t value);
  /// Creates `value` as a constant of the type of `model`.
  Value createConstantLike(Value model, uint64_t value) {
    return createConstant(model.getType(), value);
  }
  /// Truncates or extends `value` to `type`, which has its shape. Returns
  /// `value` if it already has that type.
  Value createIntCast(Value value, Type type, bool isSigned = false);

  Value createAdd(Value lhs, Value rhs);
  Value createAdd(Value lhs, uint64_t rhs);
  Value createSub(Value lhs, Value rhs);
  Value createMul(Value lhs, Value rhs);
  Value createMul(Value lhs, uint64_t rhs);
  Value createUDiv(Value lhs, Value rhs);
  Value createURem(Value lhs, Value rhs);
  Value createCmp(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value createCmp(arith::CmpIPredicate predicate, Value lhs, uint64_t rhs);
  /// Creates `value % divisor == 0`, unsigned.
  Value createIsMultipleOf(Value value, uint64_t divisor);
  Value createSelect(Value condition, Value trueValue, Value falseValue);
  /// Creates `lhs && rhs` as a select, so `rhs` may be poison where `lhs` is
  /// false. A null operand or result stands for true.
  Value createLogicalAnd(Value lhs, Value rhs);

private:
  template <typename OpTy, typename... Args>
  Value createOp(Args... args);

  Folding folding;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_INTEGERBUILDER_H
