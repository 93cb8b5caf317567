//===- GuardedShifts.cpp - Matches guarded shifts -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Searches for a variable shift under the root, and takes the same expression
// with a clamped shift and without its guards as the replacement:
//
//   n < 32 ? x << (n & 31) : 0               =>  gpusafe.shli x, n
//   n >= 32 ? x : x & ((1 << n) - 1)         =>  x & ((gpusafe.shli 1, n) - 1)
//
// The search is a heuristic that enumerates candidates. Correctness rests on
// `checkShiftRefinement` alone.

#include "FoldMatchers.h"
#include "ShiftRefinement.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// These limits bound the depth and the size of the search for one root.
static constexpr unsigned maxShiftSearchDepth = 6;
static constexpr unsigned maxShiftSearchVisits = 48;

namespace {
/// An edge from `expr` to one of its operands.
struct ExprEdge {
  Expr *expr;
  unsigned operandIndex;
};

class GuardedShiftMatcher {
public:
  GuardedShiftMatcher(ExprGraph &graph, Expr *root) : graph(graph), root(root) {
    result.remarkName = "clamped-shift";
  }
  FoldMatchResult run() {
    search(root);
    return result;
  }

private:
  bool search(Expr *expr);
  bool tryShift(Expr *shift);
  SmallVector<Expr *> getShiftedValues(Expr *shift, bool isClamped);
  bool tryAmount(Expr *shift, Expr *value, ArrayRef<ExprEdge> chain);
  bool tryReplacement(Expr *shift, Expr *value, Expr *amount, Expr *variable);
  SmallVector<ExprEdge> traceAmount(Expr *amount);
  Expr *cloneAmount(ArrayRef<ExprEdge> chain);
  bool isGuardMask(Expr *expr, unsigned depth = 0);
  bool isGuard(const ExprEdge &edge);

  ExprGraph &graph;
  Expr *root;
  /// The edges from the root to the current expression.
  SmallVector<ExprEdge> path;
  unsigned visitCount = 0;
  bool hasCounterexample = false;
  FoldMatchResult result;
};
} // namespace

static bool isShiftExpr(Expr *expr) {
  return expr->is(Opcode::Shift) || expr->is(Opcode::ClampedShift);
}

static bool isCastExpr(Expr *expr) {
  return expr->is(Opcode::CastUnsigned) || expr->is(Opcode::CastSigned) ||
         expr->is(Opcode::Splat);
}

static bool isMaskingExpr(Expr *expr) {
  return expr->is(Opcode::And) || expr->is(Opcode::Or) || expr->is(Opcode::Mul);
}

static bool isAdditiveExpr(Expr *expr) {
  return expr->is(Opcode::Add) || expr->is(Opcode::Sub) ||
         expr->is(Opcode::Xor);
}

static bool isClampExpr(Expr *expr) {
  return expr->is(Opcode::Select) || expr->is(Opcode::UMin) ||
         expr->is(Opcode::SMin) || expr->is(Opcode::UMax) ||
         expr->is(Opcode::SMax);
}

/// Returns whether `expr` resembles a condition that is extended to an integer.
bool GuardedShiftMatcher::isGuardMask(Expr *expr, unsigned depth) {
  auto isConstant = [&](unsigned i) {
    return graph.getOperand(expr, i)->getIntConstant().has_value();
  };
  if (depth == maxShiftSearchDepth)
    return false;
  if (expr->is(Opcode::Select))
    return isConstant(1) && isConstant(2);
  if (expr->is(Opcode::Shift))
    return expr->op.shiftKind == ShiftKind::ArithmeticRight && isConstant(1);
  if (isCastExpr(expr)) {
    Expr *source = graph.getOperand(expr, 0);
    return source->elementType.isInteger(1) || isGuardMask(source, depth + 1);
  }
  return isAdditiveExpr(expr) && (isConstant(0) || isConstant(1)) &&
         isGuardMask(graph.getOperand(expr, isConstant(0)), depth + 1);
}

/// Returns whether `edge` leads to the guarded operand of a select or a mask.
bool GuardedShiftMatcher::isGuard(const ExprEdge &edge) {
  return edge.expr->is(Opcode::Select) ||
         (isMaskingExpr(edge.expr) &&
          isGuardMask(graph.getOperand(edge.expr, 1 - edge.operandIndex)));
}

/// Returns the chain of casts and of ops with one constant operand that
/// computes `amount`, starting with `amount` itself.
SmallVector<ExprEdge> GuardedShiftMatcher::traceAmount(Expr *amount) {
  SmallVector<ExprEdge> chain = {{amount, 0}};
  while (chain.size() < maxShiftSearchDepth) {
    Expr *expr = chain.back().expr;
    unsigned next = 0;
    if (isAdditiveExpr(expr) || isClampExpr(expr) || expr->is(Opcode::And)) {
      unsigned first = expr->is(Opcode::Select);
      bool firstIsConstant =
          graph.getOperand(expr, first)->getIntConstant().has_value();
      next = first + firstIsConstant;
      if (firstIsConstant ==
          graph.getOperand(expr, first + 1)->getIntConstant().has_value())
        break;
    } else if (!isCastExpr(expr)) {
      break;
    }
    chain.back().operandIndex = next;
    chain.push_back({graph.getOperand(expr, next), 0});
  }
  return chain;
}

/// Clones `chain` on top of its last value, without flags, because the guard
/// may have stopped their poison. Returns null if an op to clone is a clamp.
Expr *GuardedShiftMatcher::cloneAmount(ArrayRef<ExprEdge> chain) {
  Expr *amount = chain.back().expr;
  for (const ExprEdge &edge : llvm::reverse(chain.drop_back())) {
    if (isClampExpr(edge.expr))
      return nullptr;
    amount = graph.cloneWithOperand(edge.expr, edge.operandIndex, amount);
  }
  return amount;
}

/// Builds `path` without its guards on top of a clamped shift of `value` by
/// `amount`. Returns whether that refines the root for all values of
/// `variable`.
bool GuardedShiftMatcher::tryReplacement(Expr *shift, Expr *value, Expr *amount,
                                         Expr *variable) {
  Expr *raised = graph.create(Opcode::ClampedShift, {value, amount});
  raised->op.shiftKind = shift->op.shiftKind;
  Expr *replacement = raised;
  SmallVector<Expr *> inputs = {value}, newExprs = {raised};
  // A shift of the narrow value needs no truncation.
  bool isNarrowed = value->type != shift->type;
  for (const ExprEdge &edge :
       llvm::reverse(ArrayRef(path).drop_back(isNarrowed))) {
    if (isGuard(edge))
      continue;
    replacement =
        graph.cloneWithOperand(edge.expr, edge.operandIndex, replacement);
    newExprs.push_back(replacement);
    if (!isCastExpr(edge.expr))
      inputs.push_back(graph.getOperand(edge.expr, 1 - edge.operandIndex));
  }

  RefinementResult refinement =
      checkShiftRefinement(graph, root, replacement, variable, inputs);
  if (refinement.outcome == RefinementResult::Refines) {
    result.replacement = replacement;
    result.raised = raised;
    for (Expr *node : newExprs)
      for (Expr *&operand : node->operands)
        if (llvm::is_contained(refinement.inputsToFreeze, operand))
          operand = graph.create(Opcode::Freeze, operand);
    return true;
  }
  // The last counterexample is the clearest: its variable is nearest to the
  // shift.
  if (refinement.outcome == RefinementResult::Differs) {
    hasCounterexample = true;
    result.failureReason = llvm::formatv(
        "'{0}' may give a different result when the amount is {1}",
        raised->getOpName(),
        llvm::toString(refinement.counterexample, 10, /*Signed=*/true));
  } else if (!hasCounterexample) {
    result.failureReason = llvm::formatv(
        "the guard of '{0}' is not a range test of the shift amount alone",
        shift->getOpName());
  }
  return false;
}

static bool hasClamp(ArrayRef<ExprEdge> chain) {
  return llvm::any_of(
      chain, [](const ExprEdge &edge) { return isClampExpr(edge.expr); });
}

/// Returns the candidates for the first operand of the clamped shift.
SmallVector<Expr *> GuardedShiftMatcher::getShiftedValues(Expr *shift,
                                                          bool isClamped) {
  Expr *value = graph.getOperand(shift, 0);
  SmallVector<Expr *> values;
  // For `trunc(ext(x) << n)`, shift `x` itself.
  if (!path.empty() && isCastExpr(value) && isCastExpr(path.back().expr) &&
      graph.getOperand(value, 0)->type == path.back().expr->type &&
      path.back().expr->type != shift->type)
    values.push_back(graph.getOperand(value, 0));
  // If the shift is the root, its guard must be in one of its operands.
  if (!path.empty() || isClamped)
    values.push_back(value);
  if (value->is(Opcode::Select))
    for (unsigned arm : {1, 2})
      if (graph.getOperand(value, 3 - arm)->getIntConstant())
        values.push_back(graph.getOperand(value, arm));
  return values;
}

/// Tries a clamped shift of `value` by the amount that `chain` computes.
bool GuardedShiftMatcher::tryAmount(Expr *shift, Expr *value,
                                    ArrayRef<ExprEdge> chain) {
  Expr *amount = cloneAmount(chain);
  if (!amount || !value->value ||
      isa<ShapedType>(amount->type) != isa<ShapedType>(shift->type))
    return false;
  Expr *variable = chain.back().expr;
  // `width - n` has a shorter lowering if it cannot wrap.
  if (!amount->value && amount->is(Opcode::Sub) &&
      chain.front().operandIndex == 1) {
    amount->op.noUnsignedWrap = true;
    if (tryReplacement(shift, value, amount, variable))
      return true;
    amount->op.noUnsignedWrap = false;
  }
  // An inner select of a diamond is neither a value nor a clone.
  if (!amount->value && !amount->origin)
    return false;
  return tryReplacement(shift, value, amount, variable);
}

/// Tries each shifted value with each contiguous part of the amount's chain.
bool GuardedShiftMatcher::tryShift(Expr *shift) {
  SmallVector<ExprEdge> chain = traceAmount(graph.getOperand(shift, 1));
  for (Expr *value : getShiftedValues(shift, hasClamp(chain))) {
    bool removesGuard = !path.empty() || value != graph.getOperand(shift, 0);
    // The deepest variable comes first, because it leaves the fewest ops.
    for (size_t end = chain.size(); end > 0; --end) {
      for (size_t begin : llvm::reverse(llvm::seq(end))) {
        if (!removesGuard && !hasClamp(ArrayRef(chain).take_front(begin)))
          continue;
        if (tryAmount(shift, value, ArrayRef(chain).slice(begin, end - begin)))
          return true;
      }
    }
  }
  return false;
}

/// Searches `expr` for a shift that can replace the root, and returns whether
/// it found one. The first edge from the root must be a guard.
bool GuardedShiftMatcher::search(Expr *expr) {
  if (path.size() == maxShiftSearchDepth || visitCount == maxShiftSearchVisits)
    return false;
  ++visitCount;
  SmallVector<unsigned, 2> operands;
  if (isShiftExpr(expr)) {
    if (!graph.getOperand(expr, 1)->getIntConstant())
      return tryShift(expr);
    if (expr->is(Opcode::Shift))
      operands = {0};
  } else if (expr->is(Opcode::Select)) {
    operands = {1, 2};
  } else if (isMaskingExpr(expr) || isAdditiveExpr(expr)) {
    operands = {0, 1};
  } else if (isCastExpr(expr) && !expr->is(Opcode::Splat)) {
    operands = {0};
  }
  for (unsigned operand : operands) {
    ExprEdge edge = {expr, operand};
    if (path.empty() && !isGuard(edge))
      continue;
    path.push_back(edge);
    bool found = search(graph.getOperand(expr, operand));
    path.pop_back();
    if (found)
      return true;
  }
  return false;
}

FoldMatchResult gpusafe::matchGuardedShift(ExprGraph &graph, Expr *root) {
  Type type = root->elementType;
  if (!type.isSignlessIntOrIndex())
    return {};
  return GuardedShiftMatcher(graph, root).run();
}
