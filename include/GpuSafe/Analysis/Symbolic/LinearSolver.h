//===- LinearSolver.h - Linear integer satisfiability ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Decides whether a quantifier-free formula of linear integer arithmetic is
// satisfiable. The answer "no" is a proof; "maybe" is also returned when the
// search exceeds its limits.
//
//   LinearSolver solver;
//   SolverExpr x = solver.createVariable();
//   solver.assume(solver.createLess(0, x * 2));
//   solver.maybeSatisfiable({solver.createLess(x, 2)});  // true: x = 1
//   solver.maybeSatisfiable({solver.createLess(x, 1)});  // false

#ifndef GPUSAFE_ANALYSIS_SYMBOLIC_LINEARSOLVER_H
#define GPUSAFE_ANALYSIS_SYMBOLIC_LINEARSOLVER_H

#include "GpuSafe/Analysis/Symbolic/LinearExpr.h"

#include "llvm/ADT/DynamicAPInt.h"

#include <vector>

namespace mlir::gpusafe {

/// A linear expression over the variables of a `LinearSolver`. Its arithmetic
/// is that of the unbounded integers.
using SolverExpr = LinearExpr<unsigned, llvm::DynamicAPInt>;

/// A handle to a formula that a `LinearSolver` owns.
enum class Formula : unsigned { False, True };

class LinearSolver {
public:
  LinearSolver();

  /// Returns a new integer variable.
  SolverExpr createVariable(bool isNonNegative = false);
  /// Returns whether `expr` has a non-negative constant and only positive
  /// multiples of non-negative variables. This test does not search.
  bool isKnownNonNegative(const SolverExpr &expr) const;

  Formula createLessEqual(const SolverExpr &lhs, const SolverExpr &rhs);
  Formula createLess(const SolverExpr &lhs, const SolverExpr &rhs) {
    return createLessEqual(lhs + 1, rhs);
  }
  Formula createEqual(const SolverExpr &lhs, const SolverExpr &rhs) {
    return createAnd({createLessEqual(lhs, rhs), createLessEqual(rhs, lhs)});
  }
  Formula createAnd(ArrayRef<Formula> operands) {
    return createConnective(Node::And, operands);
  }
  Formula createOr(ArrayRef<Formula> operands) {
    return createConnective(Node::Or, operands);
  }
  Formula createNot(Formula formula) const {
    return Formula(unsigned(formula) ^ 1);
  }
  Formula createIfThenElse(Formula condition, Formula ifTrue, Formula ifFalse) {
    return createOr({createAnd({condition, ifTrue}),
                     createAnd({createNot(condition), ifFalse})});
  }

  /// Adds `assumption` to the constraints of every later query.
  void assume(Formula assumption) { assumptions.push_back(assumption); }
  /// Returns false only if no assignment of integers satisfies all of
  /// `conjuncts` and all assumptions.
  bool maybeSatisfiable(ArrayRef<Formula> conjuncts);

  /// Prints the assumptions and `goal`, after the subformulas that they use.
  void print(llvm::raw_ostream &os, Formula goal) const;

private:
  /// A formula in negation normal form. A node follows its operands in `nodes`,
  /// and the nodes 2i and 2i + 1 are each other's negation.
  struct Node {
    enum Kind { NonNegative, And, Or } kind;
    /// The left side of `expr >= 0`, for the kind `NonNegative`.
    SolverExpr expr;
    SmallVector<Formula, 2> operands;
  };
  class Search;

  Formula createConnective(Node::Kind kind, ArrayRef<Formula> operands);
  Formula addNodePair(Node node, Node negation);

  std::vector<Node> nodes;
  SmallVector<Formula> assumptions;
  /// Indexed by variable.
  SmallVector<bool> isVariableNonNegative;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_SYMBOLIC_LINEARSOLVER_H
