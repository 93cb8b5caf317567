//===- LinearExpr.h - Linear integer expressions --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_ANALYSIS_SYMBOLIC_LINEAREXPR_H
#define GPUSAFE_ANALYSIS_SYMBOLIC_LINEAREXPR_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/raw_ostream.h"

#include <concepts>
#include <optional>

namespace mlir::gpusafe {

/// The expression `constant + sum(coefficient * variable)`.
///
/// If `VariableT` is an integer, as in a solver, the form is canonical: the
/// terms are sorted by variable, each variable occurs once, and no coefficient
/// is zero. If it is an IR value, the terms stay as they were added, because
/// code that is emitted from them must not depend on the order of pointers.
template <typename VariableT, typename CoefficientT = int64_t>
struct LinearExpr {
  struct Term {
    bool operator==(const Term &) const = default;
    bool operator<(const Term &other) const {
      return variable != other.variable ? variable < other.variable
                                        : coefficient < other.coefficient;
    }

    VariableT variable;
    CoefficientT coefficient;
  };

  LinearExpr(int64_t constant = 0) : constant(constant) {}

  /// Returns the expression `1 * variable`.
  static LinearExpr getVariable(VariableT variable) {
    LinearExpr expr;
    expr.addTerm(variable, CoefficientT(1));
    return expr;
  }

  /// Adds `coefficient * variable`.
  void addTerm(VariableT variable, const CoefficientT &coefficient) {
    if constexpr (std::integral<VariableT>) {
      Term *term = llvm::partition_point(
          terms, [&](const Term &other) { return other.variable < variable; });
      if (term == terms.end() || term->variable != variable)
        term = terms.insert(term, {variable, CoefficientT(0)});
      term->coefficient += coefficient;
      if (term->coefficient == 0)
        terms.erase(term);
    } else {
      terms.push_back({variable, coefficient});
    }
  }

  friend LinearExpr operator+(LinearExpr lhs, const LinearExpr &rhs) {
    lhs.constant += rhs.constant;
    for (const Term &term : rhs.terms)
      lhs.addTerm(term.variable, term.coefficient);
    return lhs;
  }
  friend LinearExpr operator-(const LinearExpr &lhs, const LinearExpr &rhs) {
    return lhs + rhs * -1;
  }
  LinearExpr operator*(int64_t factor) const {
    LinearExpr product = factor ? *this : LinearExpr();
    product.constant *= factor;
    for (Term &term : product.terms)
      term.coefficient *= factor;
    return product;
  }

  /// Compares the representations, not the values.
  bool operator==(const LinearExpr &) const = default;
  /// An arbitrary total order, for use as the key of a map.
  bool operator<(const LinearExpr &other) const
    requires std::integral<VariableT>
  {
    return constant != other.constant ? constant < other.constant
                                      : terms < other.terms;
  }

  /// Returns the value if there is no term and its magnitude is below 2^62, so
  /// that the caller can add two such values without overflow.
  std::optional<int64_t> getConstant() const
    requires(!std::unsigned_integral<CoefficientT>)
  {
    constexpr int64_t limit = INT64_MAX / 2;
    if (terms.empty() && constant > -limit && constant < limit)
      return int64_t(constant);
    return std::nullopt;
  }

  /// Returns the variable of each term.
  auto getVariables() const {
    return llvm::map_range(terms,
                           [](const Term &term) { return term.variable; });
  }

  /// Prints, for example, `3 + 2*x0 + -1*x4`.
  void print(llvm::raw_ostream &os) const {
    os << constant;
    for (const Term &term : terms) {
      os << " + " << term.coefficient << "*";
      if constexpr (std::integral<VariableT>)
        os << "x" << term.variable;
      else
        os << "(" << term.variable << ")";
    }
  }
  friend llvm::raw_ostream &operator<<(llvm::raw_ostream &os,
                                       const LinearExpr &expr) {
    expr.print(os);
    return os;
  }

  CoefficientT constant;
  SmallVector<Term, 2> terms;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_SYMBOLIC_LINEAREXPR_H
