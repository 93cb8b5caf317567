//===- FPClassEvaluator.h - Abstract interpretation over FP classes -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Evaluates a guarded product from only the class of each of its two variables:
// a zero, denormal, normal or infinity of either sign, a NaN, or poison. That
// decides every test for zero, however it is written. If `a` is -0.0 and `b` is
// +inf:
//
//   a == 0.0                  is true
//   a * b                     is a quiet NaN
//   a == 0.0 ? 0.0 : a * b    is +0.0

#ifndef GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FPCLASSEVALUATOR_H
#define GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FPCLASSEVALUATOR_H

#include "ExprGraph.h"

#include "llvm/ADT/FloatingPointMode.h"

namespace mlir::gpusafe {

inline bool isSubsetOf(llvm::FPClassTest classes, llvm::FPClassTest set) {
  return (classes & ~set) == llvm::fcNone;
}

/// The abstract value of a float or of a condition. The default is unknown.
struct FPClassValue {
  void print(llvm::raw_ostream &os) const;

  bool isPoison = false;
  /// The value of a condition, if it is known.
  std::optional<bool> knownBool;
  /// The possible classes of a float.
  llvm::FPClassTest classes = llvm::fcAllFlags;
  /// Whether `nsz` allows either sign if this value is a zero.
  bool hasFreeZeroSign = false;
  /// The expression that this value equals once guards are decided. A product
  /// equals itself only if it multiplies the expected factors.
  Expr *equivalentExpr = nullptr;
  /// If the value is the candidate's addend plus a zero, the classes of that
  /// zero.
  llvm::FPClassTest zeroPlusAddend = llvm::fcNone;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                     const FPClassValue &value) {
  value.print(os);
  return os;
}

/// The denormal modes of one evaluation. No input mode is dynamic.
struct DenormalEnvironment {
  /// Returns the mode for the element type of `expr`.
  llvm::DenormalMode getMode(Expr *expr) const;

  llvm::DenormalMode f32, other;
};

/// A product or an fma, and the operands for its legacy form.
struct ProductCandidate {
  Expr *product;
  Expr *factors[2];
  /// Each factor without the ops that change only its sign or width.
  Expr *variables[2];
  /// Null for a plain product.
  Expr *addend;
};

class FPClassEvaluator {
public:
  /// `classes` holds each variable's class, or `fcNone` for poison.
  FPClassEvaluator(ExprGraph &graph, const ProductCandidate &candidate,
                   DenormalEnvironment environment,
                   std::array<llvm::FPClassTest, 2> classes)
      : graph(graph), candidate(candidate), environment(environment),
        classes(classes) {}

  /// Evaluates `expr`. The result is exact about poison for a factor. Otherwise
  /// it may overlook poison, which is conservative for the source of a fold.
  FPClassValue evaluate(Expr *expr);

  /// Returns the classes of `state` after an op of the type of `expr` has
  /// flushed its denormal inputs.
  llvm::FPClassTest applyInputMode(const FPClassValue &state, Expr *expr) const;

  /// If `expr` changes only the sign or the width of an operand, returns that
  /// operand, and otherwise null. Unless `expr` flushes denormals, it is zero
  /// exactly if that operand is.
  static Expr *getSignOpOperand(ExprGraph &graph, Expr *expr);

private:
  FPClassValue visitFloat(Expr *expr);
  FPClassValue visitSignOp(Expr *expr, Expr *operand);
  FPClassValue visitMinimum(Expr *expr);
  FPClassValue visitProduct(Expr *expr);
  FPClassValue visitSum(Expr *expr);
  FPClassValue visitCondition(Expr *expr);
  FPClassValue visitCompare(Expr *expr);
  FPClassValue visitBitTest(Expr *expr);
  llvm::FPClassTest applyOutputMode(llvm::FPClassTest result, Expr *expr) const;

  ExprGraph &graph;
  const ProductCandidate &candidate;
  DenormalEnvironment environment;
  std::array<llvm::FPClassTest, 2> classes;
  /// This bounds both the time and the recursion depth.
  unsigned remainingVisits = 100;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_GUARDFOLDING_FPCLASSEVALUATOR_H
