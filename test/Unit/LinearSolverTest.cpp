//===- LinearSolverTest.cpp - The solver against enumeration --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Symbolic/LinearSolver.h"
#include "UnitTest.h"

#include <functional>

using namespace mlir;
using namespace mlir::gpusafe;
using unittest::RandomGenerator;

namespace {
constexpr unsigned variableCount = 3;
constexpr int64_t maxMagnitude = 4;
using Assignment = std::array<int64_t, variableCount>;

/// A solver's expression or formula, with an evaluator that does not use it.
template <typename SymbolicT, typename ValueT>
struct WithEvaluator {
  SymbolicT symbolic;
  std::function<ValueT(const Assignment &)> evaluate;
};
using TestExpr = WithEvaluator<SolverExpr, int64_t>;
using TestFormula = WithEvaluator<Formula, bool>;

/// Generates formulas over variables that are small enough to enumerate.
class FormulaGenerator {
public:
  explicit FormulaGenerator(RandomGenerator &random) : random(random) {
    for (int64_t &lowerBound : lowerBounds) {
      bool isNonNegative = random.drawBool();
      lowerBound = isNonNegative ? 0 : -maxMagnitude;
      variables.push_back(solver.createVariable(isNonNegative));
      solver.assume(solver.createLessEqual(-maxMagnitude, variables.back()));
      solver.assume(solver.createLessEqual(variables.back(), maxMagnitude));
    }
  }

  TestExpr generateExpr() {
    int64_t constant = drawSigned(8);
    SolverExpr expr = constant;
    Assignment coefficients = {};
    // A variable may recur, so that terms merge and cancel.
    for (unsigned count = random.drawBelow(4); count; --count) {
      unsigned index = random.drawBelow(variableCount);
      int64_t coefficient = drawSigned(3);
      expr = expr - variables[index] * coefficient;
      coefficients[index] -= coefficient;
    }
    return {expr, [=](const Assignment &values) {
              int64_t sum = constant;
              for (unsigned i = 0; i < variableCount; ++i)
                sum += coefficients[i] * values[i];
              return sum;
            }};
  }

  TestFormula generateComparison() {
    TestExpr lhs = generateExpr();
    TestExpr rhs = generateExpr();
    auto withPredicate = [&](Formula formula, auto predicate) {
      return TestFormula{formula, [=](const Assignment &values) {
                           return predicate(lhs.evaluate(values),
                                            rhs.evaluate(values));
                         }};
    };
    switch (random.drawBelow(3)) {
    case 0:
      return withPredicate(solver.createLess(lhs.symbolic, rhs.symbolic),
                           std::less());
    case 1:
      return withPredicate(solver.createLessEqual(lhs.symbolic, rhs.symbolic),
                           std::less_equal());
    default:
      return withPredicate(solver.createEqual(lhs.symbolic, rhs.symbolic),
                           std::equal_to());
    }
  }

  TestFormula generateFormula(unsigned depth) {
    if (depth == 0)
      return generateComparison();
    TestFormula lhs = generateFormula(depth - 1);
    TestFormula rhs = generateFormula(depth - 1);
    switch (random.drawBelow(4)) {
    case 0:
      return {solver.createAnd({lhs.symbolic, rhs.symbolic}),
              [=](const Assignment &values) {
                return lhs.evaluate(values) && rhs.evaluate(values);
              }};
    case 1:
      return {solver.createOr({lhs.symbolic, rhs.symbolic}),
              [=](const Assignment &values) {
                return lhs.evaluate(values) || rhs.evaluate(values);
              }};
    case 2:
      return {solver.createNot(lhs.symbolic),
              [=](const Assignment &values) { return !lhs.evaluate(values); }};
    default:
      TestFormula condition = generateComparison();
      return {solver.createIfThenElse(condition.symbolic, lhs.symbolic,
                                      rhs.symbolic),
              [=](const Assignment &values) {
                return condition.evaluate(values) ? lhs.evaluate(values)
                                                  : rhs.evaluate(values);
              }};
    }
  }

  /// Returns whether `predicate` holds for some assignment within the bounds.
  bool anyAssignment(function_ref<bool(const Assignment &)> predicate) const {
    for (int64_t x = lowerBounds[0]; x <= maxMagnitude; ++x)
      for (int64_t y = lowerBounds[1]; y <= maxMagnitude; ++y)
        for (int64_t z = lowerBounds[2]; z <= maxMagnitude; ++z)
          if (predicate({x, y, z}))
            return true;
    return false;
  }

  std::string printQuery(Formula goal) const {
    std::string text;
    llvm::raw_string_ostream os(text);
    solver.print(os, goal);
    return text;
  }

  LinearSolver solver;

private:
  int64_t drawSigned(unsigned magnitude) {
    return int64_t(random.drawBelow(2 * magnitude + 1)) - magnitude;
  }

  RandomGenerator &random;
  SmallVector<SolverExpr> variables;
  Assignment lowerBounds;
};
} // namespace

// These problems are within the limits of the search, so it must be exact. Each
// solver answers several queries, which must not affect each other.
GPUSAFE_RANDOM_TEST(LinearSolver, MatchesEnumeration, /*seedCount=*/300) {
  FormulaGenerator generator(random);
  TestFormula assumption = generator.generateFormula(1);
  generator.solver.assume(assumption.symbolic);
  for (unsigned depth : {0, 1, 2}) {
    TestFormula first = generator.generateFormula(depth);
    TestFormula second = generator.generateFormula(depth);
    bool expected = generator.anyAssignment([&](const Assignment &values) {
      return assumption.evaluate(values) && first.evaluate(values) &&
             second.evaluate(values);
    });
    Formula goal =
        generator.solver.createAnd({first.symbolic, second.symbolic});
    GPUSAFE_EXPECT(generator.solver.maybeSatisfiable(goal) == expected)
        << "expected " << expected << " for\n"
        << generator.printQuery(goal);
  }
}

GPUSAFE_RANDOM_TEST(LinearSolver, KnownNonNegativeIsSound, /*seedCount=*/300) {
  FormulaGenerator generator(random);
  TestExpr expr = generator.generateExpr();
  bool mayBeNegative = generator.anyAssignment(
      [&](const Assignment &values) { return expr.evaluate(values) < 0; });
  GPUSAFE_EXPECT(!mayBeNegative ||
                 !generator.solver.isKnownNonNegative(expr.symbolic))
      << expr.symbolic;
}

GPUSAFE_TEST(LinearSolver, RejectsRationalSolutions) {
  LinearSolver solver;
  SolverExpr x = solver.createVariable();
  SolverExpr y = solver.createVariable();
  GPUSAFE_EXPECT(
      !solver.maybeSatisfiable(solver.createEqual(x * 2, y * 2 + 1)));
  GPUSAFE_EXPECT(!solver.maybeSatisfiable(
      {solver.createEqual(x + y, 1), solver.createEqual(x, y)}));
}

// The relaxation is unbounded, so branch and bound would never terminate.
GPUSAFE_TEST(LinearSolver, AnswersMaybeAtStepLimit) {
  LinearSolver solver;
  SolverExpr x = solver.createVariable();
  SolverExpr y = solver.createVariable();
  SolverExpr z = solver.createVariable();
  GPUSAFE_EXPECT(solver.maybeSatisfiable(
      {solver.createEqual(x, y * 2), solver.createEqual(x, z * 2 + 1)}));
}

GPUSAFE_TEST(LinearSolver, CoefficientsDoNotOverflow) {
  constexpr int64_t factor = int64_t(1) << 40;
  LinearSolver solver;
  SolverExpr x = solver.createVariable();
  SolverExpr product = x * factor * factor;
  GPUSAFE_EXPECT(!solver.maybeSatisfiable(
      {solver.createLess(0, x), solver.createLessEqual(product, INT64_MAX)}));
  GPUSAFE_EXPECT(!(SolverExpr(factor) * factor).getConstant());
}

GPUSAFE_RANDOM_TEST(LinearExpr, HasCanonicalForm, /*seedCount=*/300) {
  FormulaGenerator generator(random);
  TestExpr lhs = generator.generateExpr();
  TestExpr rhs = generator.generateExpr();
  SolverExpr sum = lhs.symbolic + rhs.symbolic;
  GPUSAFE_EXPECT(sum == rhs.symbolic + lhs.symbolic) << sum;
  GPUSAFE_EXPECT(sum - rhs.symbolic == lhs.symbolic) << sum;
  GPUSAFE_EXPECT(sum + sum == sum * 2) << sum;
  GPUSAFE_EXPECT(!generator.anyAssignment([&](const Assignment &values) {
    llvm::DynamicAPInt actual = sum.constant;
    for (const auto &[variable, coefficient] : sum.terms)
      actual += coefficient * values[variable];
    return actual != lhs.evaluate(values) + rhs.evaluate(values);
  })) << sum;
}
