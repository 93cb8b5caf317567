//===- PiecewiseLinearEvaluator.cpp - Symbolic evaluation -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "PiecewiseLinearEvaluator.h"

#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::CmpInst;

/// This bounds both the time and the recursion depth for one piece.
static constexpr unsigned maxVisitsPerPiece = 200;

static SymbolicValue getConstantSymbol(const APInt &value) {
  return {SymbolicValue::Linear, value, 0, 0, 0};
}

static SymbolicValue addPoisonInputs(SymbolicValue symbol, uint64_t inputs) {
  symbol.poisonInputs |= inputs;
  return symbol;
}

bool SymbolicValue::operator==(const SymbolicValue &other) const {
  return kind == other.kind && slope == other.slope &&
         termIndex == other.termIndex &&
         base.getBitWidth() == other.base.getBitWidth() && base == other.base;
}

void SymbolicValue::print(llvm::raw_ostream &os) const {
  if (kind == Poison)
    os << "poison";
  else if (kind == Term)
    os << "term #" << termIndex;
  else
    os << base << (slope == 0 ? "" : slope > 0 ? " + offset" : " - offset");
}

void PiecewiseLinearEvaluator::beginPiece(const std::optional<APInt> &newStart,
                                          const APInt &newSpan) {
  start = newStart;
  span = newSpan;
  terms.clear();
  inputs.clear();
  remainingVisits = maxVisitsPerPiece;
  undecidedGuard = false;
}

SymbolicValue PiecewiseLinearEvaluator::evaluate(Expr *expr, Side newSide) {
  side = newSide;
  return visit(expr);
}

SmallVector<Expr *>
PiecewiseLinearEvaluator::getInputs(uint64_t inputMask) const {
  SmallVector<Expr *> found;
  for (auto [index, expr] : llvm::enumerate(inputs))
    if (inputMask >> index & 1)
      found.push_back(expr);
  return found;
}

unsigned PiecewiseLinearEvaluator::getBitWidth(Expr *expr) {
  usesIndexType |= expr->elementType.isIndex();
  return getIntWidth(expr->elementType, indexWidth);
}

//===----------------------------------------------------------------------===//
// Symbolic values
//===----------------------------------------------------------------------===//

void PiecewiseLinearEvaluator::limitSpan(const APInt &maxSpan) {
  unsigned width = span.getBitWidth();
  if (maxSpan.getActiveBits() <= width)
    span = llvm::APIntOps::umin(span, maxSpan.zextOrTrunc(width));
}

/// Ends the piece before `value` first changes above its `lowBits` low bits.
void PiecewiseLinearEvaluator::splitAtHighBitChange(const SymbolicValue &value,
                                                    unsigned lowBits) {
  if (value.slope)
    limitSpan((value.slope > 0 ? ~value.base : value.base).getLoBits(lowBits));
}

SymbolicValue PiecewiseLinearEvaluator::getLinear(const APInt &base,
                                                  int slope) {
  assert(std::abs(slope) <= 1 && "expected a slope of -1, 0 or 1");
  SymbolicValue symbol = {SymbolicValue::Linear, base, slope, 0, 0};
  splitAtHighBitChange(symbol, base.getBitWidth() - 1);
  if (span.isZero())
    symbol.slope = 0;
  return symbol;
}

SymbolicValue PiecewiseLinearEvaluator::getTerm(Opcode opcode, unsigned detail,
                                                unsigned width,
                                                const SymbolicValue &lhs,
                                                const SymbolicValue &rhs) {
  bool isCommutative = opcode == Opcode::Add || opcode == Opcode::Mul ||
                       opcode == Opcode::And || opcode == Opcode::Or ||
                       opcode == Opcode::Xor;
  const auto *existing = llvm::find_if(terms, [&](const TermKey &key) {
    return key.opcode == opcode && key.detail == detail && key.width == width &&
           ((key.lhs == lhs && key.rhs == rhs) ||
            (isCommutative && key.lhs == rhs && key.rhs == lhs));
  });
  unsigned index = existing - terms.begin();
  SymbolicValue symbol = {SymbolicValue::Term, APInt::getZero(width), 0, index,
                          lhs.poisonInputs | rhs.poisonInputs};
  if (index == terms.size())
    terms.push_back({opcode, detail, width, lhs, rhs});
  return symbol;
}

const PiecewiseLinearEvaluator::TermKey *
PiecewiseLinearEvaluator::matchTerm(const SymbolicValue &symbol,
                                    Opcode opcode) const {
  if (symbol.kind != SymbolicValue::Term ||
      terms[symbol.termIndex].opcode != opcode)
    return nullptr;
  return &terms[symbol.termIndex];
}

SymbolicValue PiecewiseLinearEvaluator::getInput(Expr *expr) {
  unsigned index = llvm::find(inputs, expr) - inputs.begin();
  if (index == 64) {
    // `poisonInputs` has no bit for this input, so the evaluation fails.
    remainingVisits = 0;
    index = 0;
  } else if (index == inputs.size()) {
    inputs.push_back(expr);
  }
  return addPoisonInputs(getTerm(Opcode::Unknown, index, getBitWidth(expr), {}),
                         uint64_t(1) << index);
}

//===----------------------------------------------------------------------===//
// Operations, on operands that are not poison
//===----------------------------------------------------------------------===//

SymbolicValue PiecewiseLinearEvaluator::evaluateCompare(
    CmpInst::Predicate predicate, SymbolicValue lhs, SymbolicValue rhs) {
  if (lhs.isConstant()) {
    std::swap(lhs, rhs);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  if (lhs.kind == SymbolicValue::Linear && rhs.kind == SymbolicValue::Linear &&
      (rhs.slope == 0 || rhs.slope == lhs.slope)) {
    if (lhs.slope != rhs.slope) {
      APInt distance =
          lhs.slope > 0 ? rhs.base - lhs.base : lhs.base - rhs.base;
      limitSpan(distance.isZero() ? distance : distance - 1);
    }
    bool outcome = llvm::ICmpInst::compare(lhs.base, rhs.base, predicate);
    return addPoisonInputs(getConstantSymbol(APInt(1, outcome)),
                           lhs.poisonInputs | rhs.poisonInputs);
  }

  // Each test of the sign bit is canonicalized to `lhs < 0` or its negation.
  bool testsNegative = (predicate == CmpInst::ICMP_SLT && rhs.isZero()) ||
                       (predicate == CmpInst::ICMP_SLE && rhs.isAllOnes());
  bool testsNonNegative = (predicate == CmpInst::ICMP_SGE && rhs.isZero()) ||
                          (predicate == CmpInst::ICMP_SGT && rhs.isAllOnes());
  if (!testsNegative && !testsNonNegative)
    return getTerm(Opcode::ICmp, predicate, 1, lhs, rhs);
  SymbolicValue zero =
      getConstantSymbol(APInt::getZero(lhs.base.getBitWidth()));
  SymbolicValue sign = getTerm(Opcode::ICmp, CmpInst::ICMP_SLT, 1, lhs,
                               addPoisonInputs(zero, rhs.poisonInputs));
  return testsNegative ? sign
                       : evaluateBinary(Opcode::Xor, sign,
                                        getConstantSymbol(APInt(1, 1)));
}

/// Returns whether `amount` is less than `bound` on the piece, unsigned.
bool PiecewiseLinearEvaluator::isBelow(const SymbolicValue &amount,
                                       unsigned bound) {
  unsigned width = amount.base.getBitWidth();
  return !llvm::isUIntN(width, bound) ||
         evaluateCompare(CmpInst::ICMP_ULT, amount,
                         getConstantSymbol(APInt(width, bound)))
             .isAllOnes();
}

/// C promotes a narrow value to shift it, and truncates the result. That equals
/// a clamped shift of the narrow value, if the extension matches the shift
/// kind.
std::optional<SymbolicValue>
PiecewiseLinearEvaluator::simplifyTruncatedShift(const SymbolicValue &value,
                                                 unsigned width) {
  const TermKey *wide = matchTerm(value, Opcode::Shift);
  if (!wide)
    return std::nullopt;
  auto kind = ShiftKind(wide->detail);
  const TermKey *extension = matchTerm(
      wide->lhs, kind == ShiftKind::ArithmeticRight ? Opcode::CastSigned
                                                    : Opcode::CastUnsigned);
  if (!extension && kind == ShiftKind::Left)
    extension = matchTerm(wide->lhs, Opcode::CastSigned);
  if (!extension || extension->lhs.base.getBitWidth() != width ||
      width > value.base.getBitWidth())
    return std::nullopt;
  SymbolicValue narrow = evaluateClampedShift(
      kind, SymbolicValue(extension->lhs), SymbolicValue(wide->rhs), width);
  narrow.poisonInputs = value.poisonInputs;
  return narrow;
}

/// `amount` must be linear. Here `value` may be poison: a logical shift by an
/// out-of-range amount is 0 regardless.
SymbolicValue PiecewiseLinearEvaluator::evaluateClampedShift(
    ShiftKind kind, const SymbolicValue &value, SymbolicValue amount,
    unsigned width) {
  bool isArithmetic = kind == ShiftKind::ArithmeticRight;
  if (!isArithmetic && !isBelow(amount, width))
    return addPoisonInputs(getConstantSymbol(APInt::getZero(width)),
                           amount.poisonInputs);
  if (value.kind == SymbolicValue::Poison)
    return {};
  if (isArithmetic && !isBelow(amount, width - 1))
    amount = addPoisonInputs(getConstantSymbol(APInt(width, width - 1)),
                             amount.poisonInputs);
  return evaluateShift(kind, value,
                       evaluateCast(Opcode::CastUnsigned, amount, width));
}

SymbolicValue PiecewiseLinearEvaluator::evaluateCast(Opcode opcode,
                                                     const SymbolicValue &value,
                                                     unsigned width) {
  bool isSigned = opcode == Opcode::CastSigned;
  if (value.kind == SymbolicValue::Linear)
    return addPoisonInputs(getLinear(isSigned ? value.base.sextOrTrunc(width)
                                              : value.base.zextOrTrunc(width),
                                     value.slope),
                           value.poisonInputs);
  if (width == value.base.getBitWidth())
    return value;
  if (std::optional<SymbolicValue> narrow =
          simplifyTruncatedShift(value, width))
    return *narrow;
  // `sext(x < 0)` is an arithmetic shift of `x` by `width - 1`.
  const TermKey *signTest = matchTerm(value, Opcode::ICmp);
  if (isSigned && signTest && signTest->detail == CmpInst::ICMP_SLT &&
      signTest->rhs.isZero() && signTest->lhs.base.getBitWidth() == width) {
    SymbolicValue tested = signTest->lhs;
    tested.poisonInputs = value.poisonInputs;
    return evaluateShift(ShiftKind::ArithmeticRight, tested,
                         getConstantSymbol(APInt(width, width - 1)));
  }
  return getTerm(opcode, 0, width, value);
}

/// `amount` must have the width of `value`, and be less than that width.
SymbolicValue PiecewiseLinearEvaluator::evaluateShift(
    ShiftKind kind, const SymbolicValue &value, const SymbolicValue &amount) {
  uint64_t poisonInputs = value.poisonInputs | amount.poisonInputs;
  if (amount.isZero() || value.isZero() ||
      (kind == ShiftKind::ArithmeticRight && value.isAllOnes()))
    return addPoisonInputs(value, poisonInputs);
  if (value.kind == SymbolicValue::Linear && amount.isConstant() &&
      (kind != ShiftKind::Left || value.isConstant())) {
    splitAtHighBitChange(value, amount.base.getZExtValue());
    APInt result =
        semantics::ConstantAlgebra::shift(kind, value.base, amount.base);
    return addPoisonInputs(getConstantSymbol(result), poisonInputs);
  }
  return getTerm(Opcode::Shift, llvm::to_underlying(kind),
                 value.base.getBitWidth(), value, amount);
}

std::optional<SymbolicValue> PiecewiseLinearEvaluator::simplifyWithConstant(
    Opcode opcode, const SymbolicValue &lhs, const APInt &rhs) {
  if (rhs.isZero())
    return opcode == Opcode::And || opcode == Opcode::Mul
               ? getConstantSymbol(rhs)
               : lhs;
  if (rhs.isAllOnes() && (opcode == Opcode::And || opcode == Opcode::Or))
    return opcode == Opcode::And ? lhs : getConstantSymbol(rhs);
  if (opcode == Opcode::Mul && rhs.isOne())
    return lhs;
  if (lhs.kind != SymbolicValue::Linear)
    return std::nullopt;

  if (opcode == Opcode::And || opcode == Opcode::Xor) {
    bool isAnd = opcode == Opcode::And;
    APInt result = isAnd ? lhs.base & rhs : lhs.base ^ rhs;
    if (rhs.isMask()) {
      splitAtHighBitChange(lhs, rhs.countr_one());
      return getLinear(result, isAnd ? lhs.slope : -lhs.slope);
    }
    splitAtHighBitChange(lhs, rhs.countr_zero());
    return getLinear(result, isAnd ? 0 : lhs.slope);
  }
  if (!lhs.isConstant())
    return std::nullopt;
  return getConstantSymbol(opcode == Opcode::Or ? lhs.base | rhs
                                                : lhs.base * rhs);
}

/// Evaluates an Add, Sub, Mul, And, Or or Xor.
SymbolicValue PiecewiseLinearEvaluator::evaluateBinary(Opcode opcode,
                                                       SymbolicValue lhs,
                                                       SymbolicValue rhs) {
  uint64_t poisonInputs = lhs.poisonInputs | rhs.poisonInputs;
  unsigned width = lhs.base.getBitWidth();
  bool isSub = opcode == Opcode::Sub;
  if ((isSub || opcode == Opcode::Add) && lhs.kind == SymbolicValue::Linear &&
      rhs.kind == SymbolicValue::Linear) {
    int slope = lhs.slope + (isSub ? -rhs.slope : rhs.slope);
    if (std::abs(slope) > 1)
      return getTerm(opcode, 0, width, lhs, rhs);
    APInt base = isSub ? lhs.base - rhs.base : lhs.base + rhs.base;
    return addPoisonInputs(getLinear(base, slope), poisonInputs);
  }

  // `-zext(bit)` is `sext(bit)`, and `-(x >>u (width - 1))` is an arithmetic
  // shift.
  if (isSub && lhs.isZero()) {
    const TermKey *cast = matchTerm(rhs, Opcode::CastUnsigned);
    const TermKey *signBitShift = matchTerm(rhs, Opcode::Shift);
    std::optional<SymbolicValue> signMask;
    if (cast && cast->lhs.base.getBitWidth() == 1)
      signMask =
          evaluateCast(Opcode::CastSigned, SymbolicValue(cast->lhs), width);
    else if (signBitShift &&
             ShiftKind(signBitShift->detail) == ShiftKind::LogicalRight &&
             signBitShift->rhs.isConstant() &&
             signBitShift->rhs.base == width - 1)
      signMask = evaluateShift(ShiftKind::ArithmeticRight,
                               SymbolicValue(signBitShift->lhs),
                               SymbolicValue(signBitShift->rhs));
    if (signMask) {
      signMask->poisonInputs = poisonInputs;
      return *signMask;
    }
  }

  if (!isSub && lhs.isConstant())
    std::swap(lhs, rhs);
  if (rhs.isConstant())
    if (std::optional<SymbolicValue> result =
            simplifyWithConstant(opcode, lhs, rhs.base))
      return addPoisonInputs(*result, poisonInputs);
  return getTerm(opcode, 0, width, lhs, rhs);
}

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

SymbolicValue PiecewiseLinearEvaluator::visitSelect(Expr *expr) {
  SymbolicValue condition = visit(graph.getOperand(expr, 0));
  if (condition.kind == SymbolicValue::Poison)
    return condition;
  if (condition.isConstant())
    return addPoisonInputs(
        visit(graph.getOperand(expr, condition.isZero() ? 2 : 1)),
        condition.poisonInputs);

  // A select between -1 and 0 is a sign extension.
  unsigned ifTrue = 1, ifFalse = 2;
  uint64_t poisonInputs = condition.poisonInputs;
  const TermKey *negation = matchTerm(condition, Opcode::Xor);
  if (negation && negation->rhs.isAllOnes()) {
    condition = negation->lhs;
    condition.poisonInputs = poisonInputs;
    std::swap(ifTrue, ifFalse);
  }
  std::optional<APInt> ones = graph.getOperand(expr, ifTrue)->getIntConstant();
  std::optional<APInt> zero = graph.getOperand(expr, ifFalse)->getIntConstant();
  if (ones && ones->isAllOnes() && zero && zero->isZero())
    return evaluateCast(Opcode::CastSigned, condition, getBitWidth(expr));
  undecidedGuard = true;
  return getInput(expr);
}

SymbolicValue PiecewiseLinearEvaluator::visitCompare(Expr *expr) {
  Expr *lhs = graph.getOperand(expr, 0), *rhs = graph.getOperand(expr, 1);
  if (!lhs->elementType.isIntOrIndex())
    return getInput(expr);
  CmpInst::Predicate predicate = expr->op.predicate;
  if (CmpInst::isEquality(predicate) && lhs->getIntConstant())
    std::swap(lhs, rhs);
  SymbolicValue right = visit(rhs);

  // A test that the high bits are clear becomes one unsigned compare. Otherwise
  // it would need a piece for each value of those bits.
  bool isMask = lhs->is(Opcode::And);
  bool isShift = lhs->is(Opcode::Shift) && lhs->op.shiftKind != ShiftKind::Left;
  if ((isMask || isShift) && lhs != variable && right.isZero() &&
      CmpInst::isEquality(predicate)) {
    unsigned width = getBitWidth(lhs);
    unsigned constantIndex =
        isMask && graph.getOperand(lhs, 0)->getIntConstant() ? 0 : 1;
    if (std::optional<APInt> bits =
            graph.getOperand(lhs, constantIndex)->getIntConstant()) {
      APInt narrow = bits->zextOrTrunc(width);
      if (isMask ? narrow.isNegatedPowerOf2() : narrow.ult(width)) {
        right.base = isMask ? -narrow : APInt(width, 1).shl(narrow);
        predicate = predicate == CmpInst::ICMP_EQ ? CmpInst::ICMP_ULT
                                                  : CmpInst::ICMP_UGE;
        lhs = graph.getOperand(lhs, 1 - constantIndex);
      }
    }
  }
  SymbolicValue left = visit(lhs);
  if (left.kind == SymbolicValue::Poison || right.kind == SymbolicValue::Poison)
    return {};
  return evaluateCompare(predicate, left, right);
}

/// Evaluates an And, Or or Mul, for which one operand may be absorbing.
SymbolicValue PiecewiseLinearEvaluator::visitMasking(Expr *expr) {
  APInt initialSpan = span, commonSpan = span;
  SymbolicValue operands[2];
  for (unsigned i : {0, 1}) {
    span = initialSpan;
    operands[i] = visit(graph.getOperand(expr, i));
    const SymbolicValue &operand = operands[i];
    // An absorbed operand must not shorten the piece: a masked amount would do
    // so millions of times.
    if (side == Source &&
        (expr->is(Opcode::Or) ? operand.isAllOnes() : operand.isZero()))
      return operand;
    commonSpan = llvm::APIntOps::umin(commonSpan, span);
  }
  span = commonSpan;
  if (operands[0].kind == SymbolicValue::Poison ||
      operands[1].kind == SymbolicValue::Poison)
    return {};
  return evaluateBinary(expr->op.opcode, operands[0], operands[1]);
}

SymbolicValue PiecewiseLinearEvaluator::visitShift(Expr *expr) {
  ShiftKind kind = expr->op.shiftKind;
  unsigned width = getBitWidth(expr);
  SymbolicValue value = visit(graph.getOperand(expr, 0));
  if (side == Source && value.isZero())
    return value;
  SymbolicValue amount = visit(graph.getOperand(expr, 1));
  if (amount.kind == SymbolicValue::Poison)
    return {};
  if (amount.kind == SymbolicValue::Term)
    return getInput(expr);

  if (expr->is(Opcode::Shift) && !isBelow(amount, width))
    return {};
  return evaluateClampedShift(kind, value, amount, width);
}

SymbolicValue PiecewiseLinearEvaluator::visit(Expr *expr) {
  if (expr == variable) {
    usesIndexType |= expr->elementType.isIndex();
    return start ? getLinear(*start, 1) : SymbolicValue();
  }
  if (std::optional<APInt> value = expr->getIntConstant())
    return getConstantSymbol(value->zextOrTrunc(getBitWidth(expr)));
  if (remainingVisits > 0)
    --remainingVisits;
  if (remainingVisits == 0 || llvm::is_contained(opaqueInputs, expr))
    return getInput(expr);

  Opcode opcode = expr->op.opcode;
  switch (opcode) {
  case Opcode::Splat:
    return visit(graph.getOperand(expr, 0));
  case Opcode::Select:
    return visitSelect(expr);
  case Opcode::ICmp:
    return visitCompare(expr);
  case Opcode::And:
  case Opcode::Or:
  case Opcode::Mul:
    return visitMasking(expr);
  case Opcode::Shift:
  case Opcode::ClampedShift:
    return visitShift(expr);
  case Opcode::CastUnsigned:
  case Opcode::CastSigned: {
    SymbolicValue value = visit(graph.getOperand(expr, 0));
    return value.kind == SymbolicValue::Poison
               ? value
               : evaluateCast(opcode, value, getBitWidth(expr));
  }
  case Opcode::Add:
  case Opcode::Sub:
  case Opcode::Xor:
  case Opcode::UMin:
  case Opcode::UMax:
  case Opcode::SMin:
  case Opcode::SMax:
    break;
  default:
    return getInput(expr);
  }

  SymbolicValue lhs = visit(graph.getOperand(expr, 0));
  SymbolicValue rhs = visit(graph.getOperand(expr, 1));
  if (lhs.kind == SymbolicValue::Poison || rhs.kind == SymbolicValue::Poison)
    return {};
  if (expr->op.noUnsignedWrap &&
      evaluateCompare(CmpInst::ICMP_ULT, lhs, rhs).isAllOnes())
    return {};
  if (opcode == Opcode::Add || opcode == Opcode::Sub || opcode == Opcode::Xor)
    return evaluateBinary(opcode, lhs, rhs);

  bool isSigned = opcode == Opcode::SMin || opcode == Opcode::SMax;
  bool isMin = opcode == Opcode::UMin || opcode == Opcode::SMin;
  SymbolicValue isLess = evaluateCompare(
      isSigned ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT, lhs, rhs);
  if (!isLess.isConstant())
    return getTerm(opcode, 0, getBitWidth(expr), lhs, rhs);
  return addPoisonInputs(isLess.isAllOnes() == isMin ? lhs : rhs,
                         isLess.poisonInputs);
}
