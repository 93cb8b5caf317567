//===- FoldCostModel.cpp - Profitability of a fold on a target ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// If a target has no instruction for a gpusafe op, its lowering is a guard
// again. That may be longer than a source guard whose compare has other uses,
// or that is written more tightly. The model counts ops; `./dev bench` and the
// code-length tests compare its thresholds with machine code.
//
// The saving is the number of ops that die minus the number that are cloned:
//
//   %inRange = arith.cmpi ult, %n, %c32 : i32
//   %shifted = arith.shli %x, %n : i32
//   %r = arith.select %inRange, %shifted, %c0 : i32
//
// This saves 3 ops, or 2 if `%inRange` has another use. A target with a clamped
// shift instruction requires 1, and one with the portable lowering requires 4.

#include "FoldMatchers.h"
#include "GpuSafe/Models/TargetInfo.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns whether `expr` usually needs no instruction of its own.
static bool isFreeOp(Expr *expr) {
  return expr->is(Opcode::Constant) || expr->is(Opcode::Splat) ||
         expr->is(Opcode::Bitcast) || expr->is(Opcode::CastUnsigned) ||
         expr->is(Opcode::FAbs) || expr->is(Opcode::FNeg) ||
         expr->is(Opcode::Freeze);
}

/// Counts the new ops of `match` other than its gpusafe op, and adds the
/// existing expressions that it uses to `reusedExprs`.
static int countClonedOps(const FoldMatchResult &match,
                          DenseSet<Expr *> &reusedExprs) {
  int count = 0;
  SmallVector<Expr *> worklist = {match.replacement};
  while (!worklist.empty()) {
    Expr *expr = worklist.pop_back_val();
    if (expr->value) {
      reusedExprs.insert(expr);
      continue;
    }
    if (expr != match.raised && !isFreeOp(expr))
      ++count;
    llvm::append_range(worklist, expr->operands);
  }
  return count;
}

/// Counts the ops that die with `root`, given that `reusedExprs` stay.
static int countDeadOps(ExprGraph &graph, Expr *root,
                        const DenseSet<Expr *> &reusedExprs) {
  constexpr int maxVisits = 64;
  int count = 0;
  DenseMap<Expr *, unsigned> deadUseCounts;
  SmallVector<Expr *> worklist = {root};
  for (int visits = 0; !worklist.empty() && visits < maxVisits; ++visits) {
    Expr *expr = worklist.pop_back_val();
    if (!isFreeOp(expr))
      ++count;
    for (unsigned i = 0; i < expr->operands.size(); ++i) {
      Expr *operand = graph.getOperand(expr, i);
      unsigned &deadUseCount = deadUseCounts[operand];
      ++deadUseCount;
      if (operand->is(Opcode::Unknown) || reusedExprs.contains(operand))
        continue;
      if (operand->value ? operand->value.hasNUses(deadUseCount)
                         : deadUseCount == 1)
        worklist.push_back(operand);
    }
  }
  return count;
}

/// `guard` is the condition of the root if that is a select, and otherwise
/// null.
static int getMinShiftSavings(const TargetInfo &targetInfo, Expr *shift,
                              Expr *guard) {
  if (targetInfo.hasClampedShift())
    return 1;
  // The portable lowering emits the same guard, so the fold gains nothing.
  if (!targetInfo.hasShortClampedShiftSequence(shift->type) && guard &&
      guard->is(Opcode::ICmp) && llvm::CmpInst::isUnsigned(guard->op.predicate))
    return 4;
  return shift->op.shiftKind == ShiftKind::ArithmeticRight ? 2 : 3;
}

static int getMinProductSavings(const FoldSettings &settings, Expr *product) {
  const Target &target = *settings.target;
  const TargetInfo &targetInfo = target.getInfo();
  Type elementType = product->elementType;
  Expr *lhs = product->operands[0], *rhs = product->operands[1];
  llvm::FastMathFlags flags = product->op.fastMath;
  bool hasConstantFactor = lhs->getFloatConstant() || rhs->getFloatConstant();
  bool hasLegacyMul = targetInfo.hasLegacyMul(elementType);

  // A short sequence saves one instruction, but loses more if the optimizer
  // shares a compare of the guard. So it counts only after the optimizer.
  if (product->is(Opcode::FmaLegacy)) {
    if ((hasLegacyMul && target.hasLegacyFma) ||
        (hasConstantFactor && flags.noSignedZeros()))
      return 1;
    if (hasLegacyMul && flags.allowContract())
      return 3;
    bool hasShortSequence = settings.afterOptimizer && flags.noSignedZeros() &&
                            targetInfo.hasShortLegacyFmaSequence(product->type);
    return hasShortSequence ? 5 : 7;
  }
  bool hasFma = target.hasFma && (elementType.isF32() || elementType.isF64());
  if (hasLegacyMul || lhs == rhs ||
      (hasConstantFactor && (hasFma || flags.noSignedZeros())))
    return 1;
  bool hasShortSequence = settings.afterOptimizer &&
                          targetInfo.hasShortLegacyMulSequence(product->type);
  return hasShortSequence ? 5 : 6;
}

FoldCost gpusafe::estimateFoldCost(const FoldSettings &settings,
                                   ExprGraph &graph, Expr *root,
                                   const FoldMatchResult &match) {
  assert(settings.target && match.raised && "expected a target and a match");
  Expr *guard = root->is(Opcode::Select) ? graph.getOperand(root, 0) : nullptr;
  int requiredOpCount =
      match.raised->is(Opcode::ClampedShift)
          ? getMinShiftSavings(settings.target->getInfo(), match.raised, guard)
          : getMinProductSavings(settings, match.raised);
  DenseSet<Expr *> reusedExprs;
  int clonedOpCount = countClonedOps(match, reusedExprs);
  int deadOpCount = countDeadOps(graph, root, reusedExprs);
  return {deadOpCount - clonedOpCount, requiredOpCount};
}
