//===- LinearSolver.cpp - Linear integer satisfiability -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The search is branch and bound over MLIR's incremental simplex. It solves the
// rational relaxation of the asserted inequalities, and then splits lazily: on
// a disjunction that the sample point violates, or else on a variable whose
// value is fractional.

#include "GpuSafe/Analysis/Symbolic/LinearSolver.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Analysis/Presburger/Simplex.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::DynamicAPInt;
using presburger::Fraction;

GPUSAFE_STATISTIC(numSolverSearches, "solver", "Number of simplex searches");
GPUSAFE_STATISTIC(numSolverLimitsExceeded, "solver",
                  "Number of queries that exceeded a limit");

// `Formula::False` is the empty disjunction, and `True` the empty conjunction.
LinearSolver::LinearSolver() : nodes{{Node::Or, 0, {}}, {Node::And, 0, {}}} {}

SolverExpr LinearSolver::createVariable(bool isNonNegative) {
  auto variable = SolverExpr::getVariable(isVariableNonNegative.size());
  // The flag is set last, or the assumption would fold to true.
  isVariableNonNegative.push_back(false);
  if (isNonNegative)
    assume(createLessEqual(0, variable));
  isVariableNonNegative.back() = isNonNegative;
  return variable;
}

bool LinearSolver::isKnownNonNegative(const SolverExpr &expr) const {
  return expr.constant >= 0 &&
         llvm::all_of(expr.terms, [&](const SolverExpr::Term &term) {
           return isVariableNonNegative[term.variable] && term.coefficient > 0;
         });
}

Formula LinearSolver::addNodePair(Node node, Node negation) {
  assert(nodes.size() % 2 == 0 && "a node must be adjacent to its negation");
  nodes.push_back(std::move(node));
  nodes.push_back(std::move(negation));
  return Formula(nodes.size() - 2);
}

Formula LinearSolver::createLessEqual(const SolverExpr &lhs,
                                      const SolverExpr &rhs) {
  SolverExpr difference = rhs - lhs;
  if (isKnownNonNegative(difference))
    return Formula::True;
  if (isKnownNonNegative(-1 - difference))
    return Formula::False;
  // Dividing by the GCD tightens the relaxation: 2x >= 1 becomes x >= 1.
  DynamicAPInt divisor(0);
  for (const SolverExpr::Term &term : difference.terms)
    divisor = gcd(divisor, abs(term.coefficient));
  assert(divisor > 0 && "a comparison of constants must have folded");
  for (SolverExpr::Term &term : difference.terms)
    term.coefficient /= divisor;
  difference.constant = floorDiv(difference.constant, divisor);
  return addNodePair({Node::NonNegative, difference, {}},
                     {Node::NonNegative, -1 - difference, {}});
}

Formula LinearSolver::createConnective(Node::Kind kind,
                                       ArrayRef<Formula> operands) {
  Formula identity = kind == Node::And ? Formula::True : Formula::False;
  if (llvm::is_contained(operands, createNot(identity)))
    return createNot(identity);
  Node node = {kind, 0, {}};
  Node negation = {kind == Node::And ? Node::Or : Node::And, 0, {}};
  for (Formula operand : operands) {
    assert(unsigned(operand) < nodes.size() && "formula of another solver");
    if (operand == identity)
      continue;
    node.operands.push_back(operand);
    negation.operands.push_back(createNot(operand));
  }
  if (node.operands.size() < 2)
    return node.operands.empty() ? identity : node.operands.front();
  return addNodePair(std::move(node), std::move(negation));
}

/// The state of one satisfiability query.
class LinearSolver::Search {
public:
  explicit Search(LinearSolver &solver)
      : nodes(solver.nodes), variableCount(solver.isVariableNonNegative.size()),
        simplex(variableCount) {}

  /// Asserts `formula`. A disjunction is only recorded, for `run` to split on.
  void addFormula(Formula formula);
  /// Returns whether the asserted formulas may be satisfiable.
  bool run();

private:
  void addInequality(const SolverExpr &nonNegative);
  /// Calls `addConstraint` and continues the search. Backtracks on failure.
  bool tryBranch(function_ref<void()> addConstraint);
  /// Returns the truth value of each node at `point`.
  BitVector evaluateNodes(ArrayRef<Fraction> point) const;

  ArrayRef<Node> nodes;
  unsigned variableCount;
  presburger::Simplex simplex;
  llvm::SetVector<Formula, SmallVector<Formula>, DenseSet<Formula>> asserted;
  /// This limit also bounds the depth of the recursion.
  unsigned remainingSteps = 400;
};

void LinearSolver::Search::addInequality(const SolverExpr &nonNegative) {
  SmallVector<DynamicAPInt> row(variableCount + 1);
  for (const auto &[variable, coefficient] : nonNegative.terms)
    row[variable] = coefficient;
  row.back() = nonNegative.constant;
  simplex.addInequality(row);
}

void LinearSolver::Search::addFormula(Formula formula) {
  size_t firstNew = asserted.size();
  asserted.insert(formula);
  for (size_t i = firstNew; i < asserted.size(); ++i) {
    const Node &node = nodes[unsigned(asserted[i])];
    if (node.kind == Node::And)
      asserted.insert_range(node.operands);
    else if (node.kind == Node::NonNegative)
      addInequality(node.expr);
  }
}

BitVector LinearSolver::Search::evaluateNodes(ArrayRef<Fraction> point) const {
  BitVector truthValues(nodes.size());
  auto isTrue = [&](Formula operand) {
    return truthValues.test(unsigned(operand));
  };
  for (auto [index, node] : llvm::enumerate(nodes)) {
    Fraction value(node.expr.constant, 1);
    for (const auto &[variable, coefficient] : node.expr.terms)
      value += point[variable] * Fraction(coefficient, 1);
    truthValues[index] =
        node.kind == Node::Or
            ? llvm::any_of(node.operands, isTrue)
            : value >= 0 && llvm::all_of(node.operands, isTrue);
  }
  return truthValues;
}

bool LinearSolver::Search::tryBranch(function_ref<void()> addConstraint) {
  unsigned snapshot = simplex.getSnapshot();
  size_t assertedCount = asserted.size();
  addConstraint();
  if (run())
    return true;
  simplex.rollback(snapshot);
  while (asserted.size() > assertedCount)
    asserted.pop_back();
  return false;
}

bool LinearSolver::Search::run() {
  auto point = simplex.getRationalSample();
  if (!point)
    return false;
  if (remainingSteps == 0) {
    ++numSolverLimitsExceeded;
    return true;
  }
  --remainingSteps;

  BitVector truthValues = evaluateNodes(*point);
  auto isAsserted = [&](Formula formula) { return asserted.contains(formula); };
  for (Formula formula : llvm::reverse(asserted)) {
    const Node &node = nodes[unsigned(formula)];
    if (node.kind != Node::Or || truthValues[unsigned(formula)] ||
        llvm::any_of(node.operands, isAsserted))
      continue;
    return llvm::any_of(node.operands, [&](Formula disjunct) {
      return tryBranch([&] { addFormula(disjunct); });
    });
  }
  for (auto [variable, value] : llvm::enumerate(*point)) {
    if (value.num % value.den == 0)
      continue;
    // Either variable <= floor(value) or variable >= ceil(value).
    auto excess = SolverExpr::getVariable(variable);
    excess.constant = -ceil(value);
    return tryBranch([&] { addInequality(-1 - excess); }) ||
           tryBranch([&] { addInequality(excess); });
  }
  return true;
}

bool LinearSolver::maybeSatisfiable(ArrayRef<Formula> conjuncts) {
  constexpr unsigned maxVariables = 200;
  Formula goal = createAnd(conjuncts);
  if (goal == Formula::False)
    return false;
  if (isVariableNonNegative.size() > maxVariables) {
    ++numSolverLimitsExceeded;
    GPUSAFE_DEBUG("solver")
        << isVariableNonNegative.size() << " variables exceed the limit of "
        << maxVariables;
    return true;
  }
  ++numSolverSearches;
  Search search(*this);
  for (Formula assumption : assumptions)
    search.addFormula(assumption);
  search.addFormula(goal);
  bool result = search.run();
  if (isDebugChannelEnabled("solver")) {
    DebugLine line("solver");
    line.getStream() << (result ? "maybe satisfiable:\n" : "unsatisfiable:\n");
    print(line.getStream(), goal);
  }
  return result;
}

void LinearSolver::print(llvm::raw_ostream &os, Formula goal) const {
  // The nodes form a DAG, whose expansion to a tree may be exponential.
  BitVector isUsed(nodes.size());
  auto markUsed = [&](ArrayRef<Formula> formulas) {
    for (Formula formula : formulas)
      isUsed.set(unsigned(formula));
  };
  markUsed(goal);
  markUsed(assumptions);
  for (size_t index : llvm::reverse(llvm::seq(nodes.size())))
    if (isUsed[index])
      markUsed(nodes[index].operands);

  auto printList = [&](ArrayRef<Formula> formulas) {
    llvm::interleaveComma(
        formulas, os, [&](Formula formula) { os << "f" << unsigned(formula); });
  };
  for (unsigned index : isUsed.set_bits()) {
    const Node &node = nodes[index];
    os << "  f" << index << ": ";
    if (node.kind == Node::NonNegative) {
      os << node.expr << " >= 0\n";
      continue;
    }
    os << (node.kind == Node::And ? "and(" : "or(");
    printList(node.operands);
    os << ")\n";
  }
  os << "  assumptions: ";
  printList(assumptions);
  os << "\n  goal: ";
  printList(goal);
}
