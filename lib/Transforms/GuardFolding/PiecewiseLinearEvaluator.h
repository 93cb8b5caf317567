//===- PiecewiseLinearEvaluator.h - Symbolic evaluation of integers -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Evaluates integer expressions while one variable ranges over a *piece*, from
// `start` to `start + span`. The evaluator shortens the piece wherever a
// compare would change its result or a value would wrap, so every result holds
// on the whole final piece. For the variable `n`, starting at 0:
//
//   n & 31      is 0 + 1 * (n - start), and shortens the piece to [0, 31]
//   n < 8       is true, and shortens the piece to [0, 7]
//   x << n      is an uninterpreted term of the input `x`

#ifndef GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_PIECEWISELINEAREVALUATOR_H
#define GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_PIECEWISELINEAREVALUATOR_H

#include "ExprGraph.h"

namespace mlir::gpusafe {

/// The value of an expression on the current piece.
struct SymbolicValue {
  enum Kind {
    Poison,
    /// `base + slope * (variable - start)`, with a slope of -1, 0 or 1. It
    /// wraps neither as a signed nor as an unsigned integer.
    Linear,
    /// An input, or an uninterpreted op. Only the width of `base` is used.
    Term,
  };

  bool isConstant() const { return kind == Linear && slope == 0; }
  bool isZero() const { return isConstant() && base.isZero(); }
  bool isAllOnes() const { return isConstant() && base.isAllOnes(); }
  /// Compares the values, and ignores `poisonInputs`.
  bool operator==(const SymbolicValue &other) const;
  void print(llvm::raw_ostream &os) const;

  Kind kind = Poison;
  APInt base = APInt();
  int slope = 0;
  /// Terms are hash-consed, so equal terms have equal indices.
  unsigned termIndex = 0;
  /// The set of inputs that make this value poison if they are poison.
  uint64_t poisonInputs = 0;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const SymbolicValue &value) {
  value.print(os);
  return os;
}

class PiecewiseLinearEvaluator {
public:
  /// The role of an expression in a refinement. The evaluator may overlook
  /// poison in a source, which is conservative, but never in a target.
  enum Side { Source, Target };

  PiecewiseLinearEvaluator(ExprGraph &graph, Expr *variable,
                           ArrayRef<Expr *> opaqueInputs, unsigned indexWidth)
      : graph(graph), variable(variable), opaqueInputs(opaqueInputs),
        indexWidth(indexWidth) {}

  /// Starts a new piece. If `start` is empty, the variable is poison.
  void beginPiece(const std::optional<APInt> &start, const APInt &span);
  SymbolicValue evaluate(Expr *expr, Side side);

  const APInt &getSpan() const { return span; }
  /// Returns the inputs in the set `inputMask`.
  SmallVector<Expr *> getInputs(uint64_t inputMask) const;
  /// Returns whether the results on this piece are invalid, because the
  /// expressions are too large.
  bool isBudgetExhausted() const { return remainingVisits == 0; }
  /// Returns whether the condition of a select was not constant on this piece.
  bool hasUndecidedGuard() const { return undecidedGuard; }
  bool dependsOnIndexWidth() const { return usesIndexType; }

private:
  struct TermKey {
    Opcode opcode;
    /// A predicate, a shift kind, or an input's index.
    unsigned detail;
    unsigned width;
    SymbolicValue lhs, rhs;
  };

  SymbolicValue visit(Expr *expr);
  SymbolicValue visitSelect(Expr *expr);
  SymbolicValue visitCompare(Expr *expr);
  SymbolicValue visitMasking(Expr *expr);
  SymbolicValue visitShift(Expr *expr);

  SymbolicValue getInput(Expr *expr);
  SymbolicValue getLinear(const APInt &base, int slope);
  SymbolicValue getTerm(Opcode opcode, unsigned detail, unsigned width,
                        const SymbolicValue &lhs,
                        const SymbolicValue &rhs = {});
  const TermKey *matchTerm(const SymbolicValue &symbol, Opcode opcode) const;

  SymbolicValue evaluateCompare(llvm::CmpInst::Predicate predicate,
                                SymbolicValue lhs, SymbolicValue rhs);
  bool isBelow(const SymbolicValue &amount, unsigned bound);
  SymbolicValue evaluateCast(Opcode opcode, const SymbolicValue &value,
                             unsigned width);
  SymbolicValue evaluateBinary(Opcode opcode, SymbolicValue lhs,
                               SymbolicValue rhs);
  std::optional<SymbolicValue> simplifyWithConstant(Opcode opcode,
                                                    const SymbolicValue &lhs,
                                                    const APInt &rhs);
  SymbolicValue evaluateShift(ShiftKind kind, const SymbolicValue &value,
                              const SymbolicValue &amount);
  SymbolicValue evaluateClampedShift(ShiftKind kind, const SymbolicValue &value,
                                     SymbolicValue amount, unsigned width);
  std::optional<SymbolicValue>
  simplifyTruncatedShift(const SymbolicValue &value, unsigned width);

  unsigned getBitWidth(Expr *expr);
  void limitSpan(const APInt &maxSpan);
  void splitAtHighBitChange(const SymbolicValue &value, unsigned lowBits);

  ExprGraph &graph;
  Expr *variable;
  ArrayRef<Expr *> opaqueInputs;
  unsigned indexWidth;

  std::optional<APInt> start;
  APInt span;
  Side side = Source;
  SmallVector<TermKey> terms;
  SmallVector<Expr *> inputs;
  unsigned remainingVisits = 0;
  bool undecidedGuard = false;
  bool usesIndexType = false;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_PIECEWISELINEAREVALUATOR_H
