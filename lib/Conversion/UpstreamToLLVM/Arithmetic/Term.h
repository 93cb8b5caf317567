//===- Term.h - Formulas that build arith and math ops --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A `Term` is an SSA value with C++ operators. Each operator creates the arith
// op for the element type, and a literal operand becomes a constant of the
// other operand's type. For a `vector<4xf32>`, `x * 0.5` creates
//
//   %half = arith.constant dense<0.5> : vector<4xf32>
//   %result = arith.mulf %x, %half : vector<4xf32>

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_TERM_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_TERM_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::gpusafe::arithmetic {

class Term;

/// Creates ops at the position and the location of the op being expanded.
class TermBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Term wrap(Value value);

  /// The flags of the float sums, products, quotients and negations created.
  arith::FastMathFlags fastMath = arith::FastMathFlags::none;
};

/// The second operand of an operator: a value, or a literal.
struct TermOperand {
  TermOperand(const Term &term);
  TermOperand(double literal) : real(literal) {}
  template <std::integral T>
  TermOperand(T literal) : real(literal), integer(literal) {}

  Value value;
  double real = 0;
  std::optional<int64_t> integer;
};

/// A scalar or a vector. Integer comparisons are signed, and `>>` is logical.
/// Float comparisons are false for a NaN, except for `!=`.
class Term {
public:
  Term(TermBuilder &builder, Value value) : builder(&builder), value(value) {}

  Value getValue() const { return value; }
  TermBuilder &getBuilder() const { return *builder; }
  Type getElementType() const;
  unsigned getBitWidth() const;
  const llvm::fltSemantics &getSemantics() const;
  /// Returns the type of this term with `element` as its element type.
  Type getTypeWith(Type element) const;

  /// These return a constant of this term's type.
  Term getConstant(const APInt &constant) const;
  Term getConstant(const APFloat &constant) const;
  Term getInfinity() const;
  Term getNaN() const;
  Term getPowerOfTwo(int exponent) const;
  /// Returns `operand`, as a constant of this term's type if it is a literal.
  Term materialize(const TermOperand &operand) const;

  /// Creates `OpT` with this term and `others` as its operands.
  template <typename OpT, typename... Others>
  Term apply(const Others &...others) const {
    return {*builder, OpT::create(*builder, value, others.getValue()...)};
  }
  /// Creates the cast `OpT` to the element type `element`.
  template <typename OpT>
  Term castTo(Type element) const {
    return {*builder, OpT::create(*builder, TypeRange(getTypeWith(element)),
                                  ValueRange(value))};
  }
  /// Extends or truncates an integer to `bitWidth` bits.
  Term resizeTo(unsigned bitWidth, bool isSigned = false) const;
  /// Extends or rounds a float to the element type `element`.
  Term convertTo(Type element) const;
  /// Returns the bits of a float, as an integer.
  Term getBits() const;

  Term operator-() const;
  Term operator!() const;
  Term operator+(const TermOperand &other) const;
  Term operator-(const TermOperand &other) const;
  Term operator*(const TermOperand &other) const;
  Term operator/(const TermOperand &other) const;
  Term operator&(const TermOperand &other) const;
  Term operator|(const TermOperand &other) const;
  Term operator^(const TermOperand &other) const;
  Term operator<<(const TermOperand &other) const;
  Term operator>>(const TermOperand &other) const;
  Term operator==(const TermOperand &other) const;
  Term operator!=(const TermOperand &other) const;
  Term operator<(const TermOperand &other) const;
  Term operator>(const TermOperand &other) const;
  Term operator>=(const TermOperand &other) const;

private:
  template <typename IntegerOp, typename FloatOp>
  Term createArithmetic(const TermOperand &other) const;
  Term createComparison(arith::CmpIPredicate integer, arith::CmpFPredicate real,
                        const TermOperand &other) const;

  TermBuilder *builder;
  Value value;
};

/// One of `ifTrue` and `ifFalse` may be a literal.
Term select(Term condition, const TermOperand &ifTrue,
            const TermOperand &ifFalse);
/// These two are signed for integers, and ignore one NaN for floats.
Term getMinimum(Term left, const TermOperand &right);
Term getMaximum(Term left, const TermOperand &right);
Term getMagnitude(Term value);
Term copySign(Term magnitude, Term sign);
Term isNaN(Term value);
Term isInfinite(Term value);
Term isFinite(Term value);

using Terms = SmallVector<Term, 2>;

// These two create straight-line code in a region that must stay one block.

/// Creates an `scf.if` that yields `createIfTrue()` or else `ifFalse`.
Terms createConditional(Term condition, function_ref<Terms()> createIfTrue,
                        const Terms &ifFalse);

/// Creates a square-and-multiply loop that raises `base` to the unsigned scalar
/// `exponent`. `one` is the identity of `multiply`.
Terms createPowerLoop(
    const Terms &base, Term exponent, const Terms &one,
    function_ref<Terms(const Terms &, const Terms &)> multiply);

} // namespace mlir::gpusafe::arithmetic

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_ARITHMETIC_TERM_H
