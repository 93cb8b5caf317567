//===- ShiftRefinement.cpp - Proves a shift fold for all amounts ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ShiftRefinement.h"
#include "GpuSafe/Support/Debug.h"
#include "PiecewiseLinearEvaluator.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// A range test has a few pieces. A periodic guard, such as a test of one bit,
/// has millions, and is rejected.
static constexpr unsigned maxPieces = 24;

/// Returns an unsigned upper bound of `variable`, from its defining op.
static APInt getVariableUpperBound(ExprGraph &graph, Expr *variable,
                                   unsigned indexWidth) {
  unsigned width = getIntWidth(variable->elementType, indexWidth);
  if (variable->is(Opcode::CastUnsigned)) {
    unsigned sourceWidth =
        getIntWidth(graph.getOperand(variable, 0)->type, indexWidth);
    return APInt::getLowBitsSet(width, std::min(sourceWidth, width));
  }
  if (variable->is(Opcode::And) || variable->is(Opcode::UMin))
    for (unsigned i : {0, 1})
      if (std::optional<APInt> bound =
              graph.getOperand(variable, i)->getIntConstant())
        return bound->zextOrTrunc(width);
  return APInt::getAllOnes(width);
}

/// Checks the piece that begins at `start`, or a poison variable if `start` is
/// empty. The evaluator may reduce `span`. Updates `result.inputsToFreeze`.
static LogicalResult checkPiece(PiecewiseLinearEvaluator &evaluator,
                                Expr *source, Expr *target,
                                const std::optional<APInt> &start,
                                const APInt &span, RefinementResult &result) {
  evaluator.beginPiece(start, span);
  SymbolicValue sourceValue =
      evaluator.evaluate(source, PiecewiseLinearEvaluator::Source);
  if (sourceValue.kind == SymbolicValue::Poison)
    return success();
  SymbolicValue targetValue =
      evaluator.evaluate(target, PiecewiseLinearEvaluator::Target);
  GPUSAFE_DEBUG("fold-proof")
      << "from " << start << ", span " << evaluator.getSpan() << ": source "
      << sourceValue << ", target " << targetValue;
  if (sourceValue != targetValue || evaluator.isBudgetExhausted())
    return failure();
  for (Expr *input : evaluator.getInputs(targetValue.poisonInputs &
                                         ~sourceValue.poisonInputs))
    if (!llvm::is_contained(result.inputsToFreeze, input))
      result.inputsToFreeze.push_back(input);
  return success();
}

/// Checks the values from 0 to `upperBound`, and poison. Updates `result`.
static void checkAllPieces(PiecewiseLinearEvaluator &evaluator, Expr *source,
                           Expr *target, const APInt &upperBound,
                           RefinementResult &result) {
  APInt zero = APInt::getZero(upperBound.getBitWidth());
  APInt start = zero;
  auto recordFailure = [&] {
    result.outcome =
        evaluator.isBudgetExhausted() || evaluator.hasUndecidedGuard()
            ? RefinementResult::GuardUndecided
            : RefinementResult::Differs;
    result.counterexample = start;
  };
  for (unsigned piece = 0; piece < maxPieces; ++piece) {
    LogicalResult status = checkPiece(evaluator, source, target, start,
                                      upperBound - start, result);
    // Two different linear functions can still be equal at `start` alone.
    if (failed(status))
      status = checkPiece(evaluator, source, target, start, zero, result);
    if (failed(status))
      return recordFailure();
    APInt end = start + evaluator.getSpan();
    if (end == upperBound) {
      if (failed(checkPiece(evaluator, source, target, std::nullopt, zero,
                            result)))
        recordFailure();
      return;
    }
    start = end + 1;
  }
  result.outcome = RefinementResult::GuardUndecided;
}

RefinementResult gpusafe::checkShiftRefinement(ExprGraph &graph, Expr *source,
                                               Expr *target, Expr *variable,
                                               ArrayRef<Expr *> opaqueInputs) {
  RefinementResult result;
  for (unsigned indexWidth : {64, 32}) {
    PiecewiseLinearEvaluator evaluator(graph, variable, opaqueInputs,
                                       indexWidth);
    checkAllPieces(evaluator, source, target,
                   getVariableUpperBound(graph, variable, indexWidth), result);
    if (result.outcome != RefinementResult::Refines ||
        !evaluator.dependsOnIndexWidth())
      break;
  }
  return result;
}
