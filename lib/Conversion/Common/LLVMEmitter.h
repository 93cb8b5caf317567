//===- LLVMEmitter.h - Scalar operations as LLVM ops ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_CONVERSION_COMMON_LLVMEMITTER_H
#define GPUSAFE_LIB_CONVERSION_COMMON_LLVMEMITTER_H

#include "GpuSafe/IR/Semantics.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "llvm/IR/FMF.h"

namespace mlir::gpusafe {

/// Creates LLVM dialect ops at one insertion point and location. It implements
/// the algebra of `Semantics.h`, whose operations are named after LLVM's
/// instructions. Unless stated otherwise, operands are scalars or 1-D vectors
/// of LLVM-compatible types.
class LLVMEmitter {
public:
  using Values = ArrayRef<Value>;

  /// Inserts before `insertionPoint`, with its location. `indexWidth` may be 0
  /// if no operand of `mapOnLLVMTypes` is an index.
  LLVMEmitter(Operation *insertionPoint, unsigned indexWidth)
      : builder(insertionPoint), loc(insertionPoint->getLoc()),
        indexWidth(indexWidth) {}

  template <typename OpT, typename... Args>
  Value create(Args &&...args) {
    return OpT::create(builder, loc, std::forward<Args>(args)...)->getResult(0);
  }

  /// Calls `body` on LLVM-compatible forms of `operands`, and converts its
  /// result to `type`. An index is cast to an integer, and an n-D vector is
  /// processed row by row.
  Value mapOnLLVMTypes(Values operands, Type type,
                       function_ref<Value(Values)> body);
  /// Calls `body` on each element of `operands`. The result has the first
  /// operand's type.
  Value mapElements(Values operands, function_ref<Value(Values)> body);
  /// Calls `body` on each 32-bit word of `value`, for which
  /// `isWordDecomposable` must hold.
  Value mapWords(Value value, function_ref<Value(Value)> body);
  /// Whether `value` is an LLVM-compatible number or fixed vector with fewer
  /// than 32 bits or a whole number of words.
  static bool isWordDecomposable(Value value);

  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// Returns `value` itself if it is a constant or frozen already.
  Value freeze(Value value);
  Value bitcast(Value value, Type type);
  /// Calls the intrinsic `name`. The result has the first operand's type.
  Value createIntrinsicCall(StringRef name, Values operands,
                            llvm::FastMathFlags flags = {});
  /// Creates inline assembly with no side effects. The result has the first
  /// operand's type.
  Value createInlineAsm(StringRef text, StringRef constraints, Values operands);

  /// Returns the bit width of an element of `value`.
  static unsigned width(Value value);
  /// Creates the constant `value` with the type of `like`.
  Value integer(Value like, int64_t value);
  /// Extends or truncates the elements of `value` to `bitWidth` bits.
  Value resize(Value value, unsigned bitWidth, bool isSigned = false);
  Value ult(Value lhs, Value rhs);
  Value umin(Value lhs, Value rhs) { return create<LLVM::UMinOp>(lhs, rhs); }
  Value bitAnd(Value lhs, Value rhs) { return create<LLVM::AndOp>(lhs, rhs); }
  Value bitNot(Value lhs) { return create<LLVM::XOrOp>(lhs, integer(lhs, -1)); }
  Value shift(ShiftKind kind, Value value, Value amount);

  Value floatZero(Value like, bool isNegative = false);
  Value isNonZero(Value value);
  Value fmul(Value lhs, Value rhs);
  Value fadd(Value lhs, Value rhs);
  Value fma(Value lhs, Value rhs, Value addend);

  OpBuilder builder;
  Location loc;
  unsigned indexWidth;
  /// The flags of `fmul`, `fadd` and `fma`.
  llvm::FastMathFlags fastMath;

private:
  Value createSplatConstant(Type type, TypedAttr element);
};

/// Returns `type` with `element` as its element type, or `element` for a
/// scalar.
Type cloneWithElementType(Type type, Type element);
bool isScalable(Value value);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_COMMON_LLVMEMITTER_H
