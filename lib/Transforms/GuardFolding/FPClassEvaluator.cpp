//===- FPClassEvaluator.cpp - Abstract interpretation over FP classes -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "FPClassEvaluator.h"

using namespace mlir;
using namespace mlir::gpusafe;
using enum llvm::FPClassTest;
using llvm::CmpInst;
using llvm::DenormalMode;
using llvm::FPClassTest;

void FPClassValue::print(llvm::raw_ostream &os) const {
  if (isPoison)
    os << "poison";
  else if (knownBool)
    os << (*knownBool ? "true" : "false");
  else
    os << classes << (hasFreeZeroSign ? " nsz" : "");
}

static FPClassValue getPoisonClassValue() {
  FPClassValue state;
  state.isPoison = true;
  return state;
}

static FPClassValue getBoolClassValue(std::optional<bool> knownBool) {
  FPClassValue state;
  state.knownBool = knownBool;
  return state;
}

/// Returns whether `expr` is poison if `state` is its operand or its result.
static bool violatesFastMathFlags(Expr *expr, const FPClassValue &state) {
  return state.isPoison ||
         (expr->op.fastMath.noNaNs() && isSubsetOf(state.classes, fcNan)) ||
         (expr->op.fastMath.noInfs() && isSubsetOf(state.classes, fcInf));
}

/// Returns the zeros to which `mode` flushes the denormals in `classes`.
static FPClassTest getFlushedZeros(FPClassTest classes,
                                   DenormalMode::DenormalModeKind mode) {
  FPClassTest zeros = fcNone;
  if (mode == DenormalMode::IEEE)
    return zeros;
  if (classes & fcPosSubnormal)
    zeros |= fcPosZero;
  if (classes & fcNegSubnormal)
    zeros |= mode == DenormalMode::PreserveSign   ? fcNegZero
             : mode == DenormalMode::PositiveZero ? fcPosZero
                                                  : fcZero;
  return zeros;
}

static FPClassTest getAbsoluteClasses(FPClassTest classes) {
  return llvm::unknown_sign(classes) & (fcPositive | fcNan);
}

DenormalMode DenormalEnvironment::getMode(Expr *expr) const {
  return isa<Float32Type>(expr->elementType) ? f32 : other;
}

/// LLVM's modes require flushing for inputs, but only allow it for outputs.
FPClassTest FPClassEvaluator::applyInputMode(const FPClassValue &state,
                                             Expr *expr) const {
  FPClassTest zeros =
      getFlushedZeros(state.classes, environment.getMode(expr).Input);
  return zeros ? (state.classes & ~fcSubnormal) | zeros : state.classes;
}

FPClassTest FPClassEvaluator::applyOutputMode(FPClassTest result,
                                              Expr *expr) const {
  return result | getFlushedZeros(result, environment.getMode(expr).Output);
}

Expr *FPClassEvaluator::getSignOpOperand(ExprGraph &graph, Expr *expr) {
  if (expr->is(Opcode::FNeg) || expr->is(Opcode::FAbs) ||
      expr->is(Opcode::CopySign) || expr->is(Opcode::FExt) ||
      expr->is(Opcode::Splat))
    return graph.getOperand(expr, 0);
  if (!expr->is(Opcode::FSub))
    return nullptr;
  std::optional<APFloat> minuend =
      graph.getOperand(expr, 0)->getFloatConstant();
  return minuend && minuend->isZero() ? graph.getOperand(expr, 1) : nullptr;
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

FPClassValue FPClassEvaluator::visitSignOp(Expr *expr, Expr *operand) {
  FPClassValue state = evaluate(operand);
  if (violatesFastMathFlags(expr, state))
    return getPoisonClassValue();
  state.equivalentExpr = state.equivalentExpr == operand ? expr : nullptr;
  state.zeroPlusAddend = fcNone;
  switch (expr->op.opcode) {
  case Opcode::Splat:
    return state;
  case Opcode::FNeg:
    state.classes = llvm::fneg(state.classes);
    return state;
  case Opcode::FAbs:
    state.classes = getAbsoluteClasses(state.classes);
    break;
  case Opcode::CopySign:
    state.classes = llvm::unknown_sign(state.classes);
    break;
  case Opcode::FSub:
    state.classes = llvm::fneg(applyInputMode(state, expr));
    if (state.classes & fcNegZero)
      state.classes |= fcPosZero;
    state.classes = applyOutputMode(state.classes, expr);
    break;
  default:
    assert(expr->is(Opcode::FExt) && "expected a sign or width op");
    state.classes = applyInputMode(state, operand);
    if (state.classes & fcPosSubnormal)
      state.classes |= fcPosNormal;
    if (state.classes & fcNegSubnormal)
      state.classes |= fcNegNormal;
    state.classes = applyOutputMode(state.classes, expr);
  }
  if (state.classes & fcNan)
    state.classes |= fcQNan;
  state.hasFreeZeroSign = false;
  return state;
}

/// Orders the classes other than NaN by value. Both zeros have rank 0.
static int getClassRank(FPClassTest singleClass) {
  int magnitude = singleClass & fcZero        ? 0
                  : singleClass & fcSubnormal ? 1
                  : singleClass & fcNormal    ? 2
                                              : 3;
  return singleClass & fcNegative ? -magnitude : magnitude;
}

/// Calls `fn` with each pair of one class of `lhs` and one class of `rhs`.
template <typename Fn>
static void forEachClassPair(FPClassTest lhs, FPClassTest rhs, Fn fn) {
  for (unsigned a = lhs; a; a &= a - 1)
    for (unsigned b = rhs; b; b &= b - 1)
      fn(FPClassTest(a & -a), FPClassTest(b & -b));
}

FPClassValue FPClassEvaluator::visitMinimum(Expr *expr) {
  FPClassValue lhs = evaluate(graph.getOperand(expr, 0));
  FPClassValue rhs = evaluate(graph.getOperand(expr, 1));
  if (violatesFastMathFlags(expr, lhs) || violatesFastMathFlags(expr, rhs))
    return getPoisonClassValue();
  FPClassTest result = fcNone;
  forEachClassPair(lhs.classes, rhs.classes, [&](FPClassTest a, FPClassTest b) {
    FPClassTest combined = a | b;
    if (!(combined & fcNan)) {
      result |= getClassRank(a) == getClassRank(b)  ? combined
                : getClassRank(a) < getClassRank(b) ? a
                                                    : b;
      return;
    }
    if (!expr->is(Opcode::Minimum))
      result |= combined & ~fcNan;
    if (expr->is(Opcode::Minimum) || isSubsetOf(combined, fcNan) ||
        (expr->is(Opcode::MinNum) && (combined & fcSNan)))
      result |= fcNan;
  });
  FPClassValue state;
  state.classes = applyOutputMode(
      result | getFlushedZeros(result, environment.getMode(expr).Input), expr);
  return state;
}

FPClassValue FPClassEvaluator::visitProduct(Expr *expr) {
  FPClassValue lhs = evaluate(graph.getOperand(expr, 0));
  FPClassValue rhs = evaluate(graph.getOperand(expr, 1));
  FPClassTest a = applyInputMode(lhs, expr), b = applyInputMode(rhs, expr);
  bool isLegacy = expr->is(Opcode::MulLegacy) || expr->is(Opcode::FmaLegacy);
  bool hasZeroFactor = (!lhs.isPoison && isSubsetOf(a, fcZero)) ||
                       (!rhs.isPoison && isSubsetOf(b, fcZero));
  bool hasPoisonFlags =
      expr->op.fastMath.noNaNs() || expr->op.fastMath.noInfs();
  if ((!isLegacy || !hasZeroFactor || hasPoisonFlags) &&
      (violatesFastMathFlags(expr, lhs) || violatesFastMathFlags(expr, rhs)))
    return getPoisonClassValue();

  FPClassValue state;
  state.classes = fcNone;
  forEachClassPair(a, b, [&](FPClassTest x, FPClassTest y) {
    FPClassTest combined = x | y;
    bool isNegative = !(x & fcNegative) != !(y & fcNegative);
    FPClassTest sign = isNegative ? fcNegative : fcPositive;
    if (isLegacy && (hasZeroFactor || (combined & fcZero)))
      state.classes |= fcPosZero;
    else if ((combined & fcNan) || ((combined & fcZero) && (combined & fcInf)))
      state.classes |= fcQNan;
    else if (combined & (fcZero | fcInf))
      state.classes |= sign & (combined & fcZero ? fcZero : fcInf);
    else
      state.classes |= applyOutputMode(sign, expr);
  });
  state.hasFreeZeroSign = expr->op.fastMath.noSignedZeros();
  if (expr == candidate.product && lhs.equivalentExpr == candidate.factors[0] &&
      rhs.equivalentExpr == candidate.factors[1])
    state.equivalentExpr = expr;

  if (expr->operands.size() == 3) {
    Expr *addend = graph.getOperand(expr, 2);
    FPClassTest addendClasses = addend->classes;
    bool isZeroProduct = isSubsetOf(state.classes, fcZero);
    if (isZeroProduct && addend == candidate.addend)
      state.zeroPlusAddend = state.classes;
    if (isZeroProduct && addendClasses == fcPosZero)
      state.classes = fcPosZero;
    else if (!(isZeroProduct && addendClasses == fcNegZero) &&
             !isSubsetOf(state.classes, fcNan))
      state.classes = fcAllFlags;
  }
  return violatesFastMathFlags(expr, state) ? getPoisonClassValue() : state;
}

/// Recognizes the addend plus a constant zero. Any other sum is unknown.
FPClassValue FPClassEvaluator::visitSum(Expr *expr) {
  FPClassValue state;
  state.equivalentExpr = expr;
  state.hasFreeZeroSign = expr->op.fastMath.noSignedZeros();
  for (unsigned i : {0, 1}) {
    FPClassTest other = graph.getOperand(expr, 1 - i)->classes;
    if (graph.getOperand(expr, i) == candidate.addend &&
        isSubsetOf(other, fcZero))
      state.zeroPlusAddend = other;
  }
  return state;
}

FPClassValue FPClassEvaluator::visitFloat(Expr *expr) {
  if (Expr *operand = getSignOpOperand(graph, expr))
    return visitSignOp(expr, operand);
  switch (expr->op.opcode) {
  case Opcode::FMul:
  case Opcode::Fma:
  case Opcode::MulLegacy:
  case Opcode::FmaLegacy:
    return visitProduct(expr);
  case Opcode::FAdd:
    return visitSum(expr);
  case Opcode::MinNum:
  case Opcode::MinimumNum:
  case Opcode::Minimum:
    return visitMinimum(expr);
  default:
    FPClassValue state;
    state.classes = expr->classes;
    state.equivalentExpr = expr;
    return state;
  }
}

//===----------------------------------------------------------------------===//
// Conditions
//===----------------------------------------------------------------------===//

FPClassValue FPClassEvaluator::visitCompare(Expr *expr) {
  Expr *left = graph.getOperand(expr, 0);
  FPClassValue lhs = evaluate(left), rhs = evaluate(graph.getOperand(expr, 1));
  if (violatesFastMathFlags(expr, lhs) || violatesFastMathFlags(expr, rhs))
    return getPoisonClassValue();
  // An fcmp predicate is a bit set of four relations: unordered, less, greater
  // and equal. This collects the relations that are possible.
  unsigned relations = 0;
  forEachClassPair(applyInputMode(lhs, left), applyInputMode(rhs, left),
                   [&](FPClassTest a, FPClassTest b) {
                     if ((a | b) & fcNan)
                       relations |= CmpInst::FCMP_UNO;
                     else if (getClassRank(a) != getClassRank(b))
                       relations |= getClassRank(a) < getClassRank(b)
                                        ? CmpInst::FCMP_OLT
                                        : CmpInst::FCMP_OGT;
                     else
                       relations |= a & (fcZero | fcInf) ? CmpInst::FCMP_OEQ
                                                         : CmpInst::FCMP_ORD;
                   });
  unsigned satisfied = relations & expr->op.predicate;
  if (satisfied && satisfied != relations)
    return {};
  return getBoolClassValue(satisfied != 0);
}

static FPClassValue evaluateClassTest(const FPClassValue &state,
                                      FPClassTest set) {
  if (state.isPoison)
    return state;
  if (state.classes & set && state.classes & ~set)
    return {};
  return getBoolClassValue(isSubsetOf(state.classes, set));
}

/// Evaluates `(bits & ~signBit) == 0` and `bits << 1 == 0`, which test for a
/// zero without flushing denormals.
FPClassValue FPClassEvaluator::visitBitTest(Expr *expr) {
  auto splitConstant = [&](Expr *op) {
    unsigned constantIndex = graph.getOperand(op, 0)->getIntConstant() ? 0 : 1;
    return std::pair(graph.getOperand(op, 1 - constantIndex),
                     graph.getOperand(op, constantIndex)->getIntConstant());
  };
  auto [masked, zero] = splitConstant(expr);
  bool isShift =
      masked->is(Opcode::Shift) && masked->op.shiftKind == ShiftKind::Left;
  if (!CmpInst::isEquality(expr->op.predicate) || !zero || !zero->isZero() ||
      !(isShift || masked->is(Opcode::And)))
    return {};
  auto [bits, mask] = splitConstant(masked);
  if (!mask || !bits->is(Opcode::Bitcast) ||
      !(isShift ? mask->isOne() && bits == graph.getOperand(masked, 0)
                : mask->isMaxSignedValue()))
    return {};
  Expr *floatValue = graph.getOperand(bits, 0);
  Type type = floatValue->elementType;
  if (!isa<BFloat16Type, Float16Type, Float32Type, Float64Type>(type))
    return {};
  return evaluateClassTest(evaluate(floatValue),
                           expr->op.predicate == CmpInst::ICMP_EQ ? fcZero
                                                                  : ~fcZero);
}

FPClassValue FPClassEvaluator::visitCondition(Expr *expr) {
  if (std::optional<APInt> value = expr->getIntConstant())
    return getBoolClassValue(!value->isZero());
  switch (expr->op.opcode) {
  case Opcode::Splat:
    return evaluate(graph.getOperand(expr, 0));
  case Opcode::FCmp:
    return visitCompare(expr);
  case Opcode::ICmp:
    return visitBitTest(expr);
  case Opcode::IsFPClass:
    return evaluateClassTest(evaluate(graph.getOperand(expr, 0)),
                             expr->op.classes);
  case Opcode::And:
  case Opcode::Or:
  case Opcode::Xor:
    break;
  default:
    return {};
  }
  FPClassValue lhs = evaluate(graph.getOperand(expr, 0));
  FPClassValue rhs = evaluate(graph.getOperand(expr, 1));
  if (lhs.isPoison || rhs.isPoison)
    return getPoisonClassValue();
  bool isOr = expr->is(Opcode::Or), isXor = expr->is(Opcode::Xor);
  if (!isXor && (lhs.knownBool == isOr || rhs.knownBool == isOr))
    return getBoolClassValue(isOr);
  if (!lhs.knownBool || !rhs.knownBool)
    return {};
  return getBoolClassValue(isXor ? lhs.knownBool != rhs.knownBool : !isOr);
}

FPClassValue FPClassEvaluator::evaluate(Expr *expr) {
  for (unsigned i : {0, 1}) {
    if (expr == candidate.variables[i]) {
      FPClassValue state;
      state.isPoison = classes[i] == fcNone;
      state.classes = state.isPoison ? fcAllFlags : classes[i];
      state.equivalentExpr = expr;
      return state;
    }
  }
  if (remainingVisits == 0)
    return {};
  --remainingVisits;
  // The addend is opaque, unless it may depend on the class of a variable.
  if (expr == candidate.addend && !expr->is(Opcode::Constant) &&
      !llvm::is_contained(candidate.factors, expr) &&
      !getSignOpOperand(graph, expr)) {
    FPClassValue state;
    state.equivalentExpr = expr;
    return state;
  }
  if (!expr->is(Opcode::Select))
    return expr->isFloat ? visitFloat(expr) : visitCondition(expr);

  FPClassValue guard = evaluate(graph.getOperand(expr, 0));
  if (guard.isPoison || !guard.knownBool)
    return guard.isPoison ? guard : FPClassValue();
  FPClassValue state =
      evaluate(graph.getOperand(expr, *guard.knownBool ? 1 : 2));
  state.hasFreeZeroSign |= expr->op.fastMath.noSignedZeros();
  return violatesFastMathFlags(expr, state) ? getPoisonClassValue() : state;
}
