//===- Conditions.cpp - Conjuncts and implication -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Syntactic reasoning about branch conditions, which relates the operand of a
// ballot to a later branch. For the premise `%i < 8 && %p`:
//
//   %i < 16       Yes: a range that contains the premise's
//   %i + %j < 8   Maybe: it shares the leaf %i with the premise
//   %j < 8        No

#include "Conditions.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/IR/OperationSupport.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::CmpInst;

/// Bounds the number of ops that one query visits.
constexpr unsigned maxConditionTerms = 32;

/// Returns the `i1` that `value` is an extension of, or null.
static Value getExtendedBool(Value value) {
  for (unsigned step = 0;
       step < maxConditionTerms && !value.getType().isInteger(1); ++step) {
    ScalarOp scalar = ScalarOp::match(value);
    if (scalar.opcode != Opcode::CastUnsigned &&
        scalar.opcode != Opcode::CastSigned)
      return nullptr;
    value = scalar.operands[0];
  }
  return value.getType().isInteger(1) ? value : nullptr;
}

/// Looks through negations, and through the extensions and comparisons with
/// zero that C uses for a Boolean in an `int`.
static ConditionLiteral canonicalizeLiteral(ConditionLiteral literal) {
  for (unsigned step = 0; step < maxConditionTerms; ++step) {
    literal.value = stripBitcasts(literal.value);
    if (!literal.value.getType().isInteger(1)) {
      Value boolean = getExtendedBool(literal.value);
      if (!boolean)
        break;
      literal.value = boolean;
    }
    ScalarOp scalar = ScalarOp::match(literal.value);
    std::optional<APInt> right = scalar.operands.size() == 2
                                     ? getIntConstant(scalar.operands[1])
                                     : std::nullopt;
    Value boolean =
        scalar.operands.empty() ? nullptr : getExtendedBool(scalar.operands[0]);
    if (!boolean)
      break;
    if (scalar.opcode == Opcode::Xor && right)
      literal = {boolean, literal.isTrue == right->isZero()};
    else if (scalar.opcode == Opcode::ICmp &&
             CmpInst::isEquality(scalar.predicate) && right && right->isZero())
      literal = {boolean,
                 literal.isTrue == (scalar.predicate == CmpInst::ICMP_NE)};
    else if (scalar.opcode == Opcode::CastUnsigned ||
             scalar.opcode == Opcode::CastSigned)
      literal.value = boolean;
    else
      break;
  }
  return literal;
}

SmallVector<ConditionLiteral, 2> gpusafe::getConjuncts(ConditionLiteral root,
                                                       bool splitDisjunctions) {
  SmallVector<ConditionLiteral, 2> conjuncts, worklist = {root};
  for (unsigned step = 0; !worklist.empty(); ++step) {
    ConditionLiteral literal = canonicalizeLiteral(worklist.pop_back_val());
    ScalarOp scalar =
        step < maxConditionTerms && literal.value.getType().isInteger(1)
            ? ScalarOp::match(literal.value)
            : ScalarOp();
    // LLVM writes `a && b` and `a || b` as selects.
    if (scalar.opcode == Opcode::Select) {
      std::optional<APInt> ifTrue = getIntConstant(scalar.operands[1]),
                           ifFalse = getIntConstant(scalar.operands[2]);
      if (ifFalse && ifFalse->isZero()) {
        scalar.opcode = Opcode::And;
      } else if (ifTrue && ifTrue->isOne()) {
        scalar.opcode = Opcode::Or;
        scalar.operands[1] = scalar.operands[2];
      }
    }
    if ((scalar.opcode == Opcode::And &&
         (literal.isTrue || splitDisjunctions)) ||
        (scalar.opcode == Opcode::Or && (!literal.isTrue || splitDisjunctions)))
      worklist.append({{scalar.operands[0], literal.isTrue},
                       {scalar.operands[1], literal.isTrue}});
    else
      conjuncts.push_back(literal);
  }
  return conjuncts;
}

std::optional<ConditionLiteral> gpusafe::getEdgeLiteral(BranchEdge edge) {
  Value condition = getBranchCondition(edge.branch);
  return condition ? std::optional(ConditionLiteral{condition, edge.index == 0})
                   : std::nullopt;
}

using EdgePath = ArrayRef<BlockOperand *>;

/// Phi-translates `value` backwards through `edges`, and removes those from the
/// path. Stops at the first edge whose destination dominates the definition of
/// `value`.
static void phiTranslate(Value &value, EdgePath &edges, Cfg &cfg) {
  for (; !edges.empty(); edges = edges.drop_front()) {
    Block *join = edges.front()->get();
    auto argument = dyn_cast<BlockArgument>(value);
    unsigned definingNode = cfg.getNode(value.getParentBlock());
    if (Value incoming = argument && argument.getOwner() == join
                             ? getIncomingValue(argument, *edges.front())
                             : nullptr)
      value = incoming;
    else if (definingNode != noNode &&
             cfg.getDominators().dominates(cfg.getNode(join), definingNode))
      return;
  }
}

/// Returns whether `first` equals `second` after phi translation through
/// `allEdges`. Equivalent loads give `Maybe`, because memory may change between
/// them.
static Implication checkEquivalence(Value first, Value second,
                                    EdgePath allEdges, Cfg &cfg) {
  Implication result = Implication::Yes;
  SmallVector<std::tuple<Value, Value, EdgePath>> worklist = {
      {first, second, allEdges}};
  for (unsigned step = 0; !worklist.empty(); ++step) {
    auto [lhs, rhs, edges] = worklist.pop_back_val();
    phiTranslate(rhs, edges, cfg);
    Operation *lhsOp = lhs.getDefiningOp();
    Operation *rhsOp = rhs.getDefiningOp();
    if (lhs == rhs && edges.empty())
      continue;
    if (step >= maxConditionTerms)
      return Implication::Maybe;
    auto ignoreOperands = [](Value, Value) { return success(); };
    if (!lhsOp || !rhsOp || lhsOp->getNumRegions() ||
        lhsOp->getNumResults() != 1 ||
        !OperationEquivalence::isEquivalentTo(
            lhsOp, rhsOp, ignoreOperands, nullptr,
            OperationEquivalence::IgnoreLocations |
                OperationEquivalence::IgnoreDiscardableAttrs))
      return Implication::No;
    if (!isMemoryEffectFree(lhsOp) && lhsOp->getNumOperands())
      result = Implication::Maybe;
    for (auto [lhsOperand, rhsOperand] :
         llvm::zip(lhsOp->getOperands(), rhsOp->getOperands()))
      worklist.emplace_back(lhsOperand, rhsOperand, edges);
  }
  return result;
}

static Implication checkLiteralImplication(ConditionLiteral premise,
                                           ConditionLiteral conclusion,
                                           EdgePath edges, Cfg &cfg) {
  ScalarOp premiseOp = ScalarOp::match(premise.value),
           conclusionOp = ScalarOp::match(conclusion.value);
  if (premiseOp.opcode != Opcode::ICmp || conclusionOp.opcode != Opcode::ICmp)
    return premise.isTrue == conclusion.isTrue
               ? checkEquivalence(premise.value, conclusion.value, edges, cfg)
               : Implication::No;
  CmpInst::Predicate known =
      premise.isTrue ? premiseOp.predicate
                     : CmpInst::getInversePredicate(premiseOp.predicate);
  CmpInst::Predicate expected =
      conclusion.isTrue ? conclusionOp.predicate
                        : CmpInst::getInversePredicate(conclusionOp.predicate);
  Implication best = Implication::No;
  for (unsigned side : {0, 1}) {
    Implication sameLhs = checkEquivalence(
        premiseOp.operands[0], conclusionOp.operands[side], edges, cfg);
    Implication sameRhs = checkEquivalence(
        premiseOp.operands[1], conclusionOp.operands[1 - side], edges, cfg);
    bool isImplied =
        llvm::ICmpInst::isImpliedByMatchingCmp(known, expected).value_or(false);
    std::optional<APInt> premiseBound = getIntConstant(premiseOp.operands[1]),
                         conclusionBound =
                             getIntConstant(conclusionOp.operands[1 - side]);
    if (sameLhs != Implication::No && premiseBound && conclusionBound &&
        premiseBound->getBitWidth() == conclusionBound->getBitWidth()) {
      using llvm::ConstantRange;
      ConstantRange difference =
          ConstantRange::makeExactICmpRegion(known, *premiseBound)
              .difference(ConstantRange::makeExactICmpRegion(expected,
                                                             *conclusionBound));
      // LLVM rewrites `x > 1` to `x != 1` where it knows the range of x, which
      // this analysis does not.
      if (difference.isEmptySet() ||
          (known == CmpInst::ICMP_NE && expected != CmpInst::ICMP_EQ))
        best = std::max(best,
                        difference.isEmptySet() ? sameLhs : Implication::Maybe);
    } else if (sameLhs != Implication::No && isImplied) {
      // Different bounds may still be ordered in a way that is not visible
      // here.
      best = std::max(best, sameRhs == Implication::No
                                ? Implication::Maybe
                                : std::min(sameLhs, sameRhs));
    }
    expected = CmpInst::getSwappedPredicate(expected);
  }
  return best;
}

/// Returns the values from which arithmetic ops compute `root`. Function
/// arguments are omitted, because unrelated conditions share them.
static SmallVector<std::pair<Value, EdgePath>>
getLeaves(Value root, EdgePath allEdges, Cfg &cfg) {
  SmallVector<std::pair<Value, EdgePath>> leaves, worklist = {{root, allEdges}};
  for (unsigned step = 0; step < maxConditionTerms && !worklist.empty();
       ++step) {
    auto [value, edges] = worklist.pop_back_val();
    phiTranslate(value, edges, cfg);
    value = stripBitcasts(value);
    ScalarOp scalar = ScalarOp::match(value);
    for (Value operand : scalar.operands)
      worklist.emplace_back(operand, edges);
    if (scalar.opcode == Opcode::Unknown &&
        !(isa<BlockArgument>(value) && value.getParentBlock()->isEntryBlock()))
      leaves.emplace_back(value, edges);
  }
  return leaves;
}

/// Returns whether `premise` and `conclusion` have a leaf in common, or one has
/// a Boolean phi, so that an implication cannot be ruled out.
static bool shareLeaves(Value premise, Value conclusion, EdgePath edges,
                        Cfg &cfg) {
  auto conclusionLeaves = getLeaves(conclusion, edges, cfg);
  auto isBoolBlockArgument = [](const auto &leaf) {
    return isa<BlockArgument>(leaf.first) && leaf.first.getType().isInteger(1);
  };
  return llvm::any_of(conclusionLeaves, isBoolBlockArgument) ||
         llvm::any_of(getLeaves(premise, {}, cfg), [&](const auto &leaf) {
           return isBoolBlockArgument(leaf) ||
                  llvm::any_of(conclusionLeaves, [&](const auto &other) {
                    return checkEquivalence(leaf.first, other.first,
                                            other.second,
                                            cfg) != Implication::No;
                  });
         });
}

Implication gpusafe::checkImplication(ConditionLiteral premise,
                                      ConditionLiteral conclusion,
                                      EdgePath edges, Cfg &cfg) {
  conclusion = canonicalizeLiteral(conclusion);
  phiTranslate(conclusion.value, edges, cfg);
  Implication result = Implication::Yes;
  for (ConditionLiteral conjunct : getConjuncts(conclusion)) {
    // The conjunct is true, or no thread reaches the use along this path.
    if (getIntConstant(conjunct.value))
      continue;
    Implication conjunctResult = Implication::No;
    bool isRefuted = false;
    for (ConditionLiteral known : getConjuncts(premise)) {
      conjunctResult = std::max(
          conjunctResult, checkLiteralImplication(known, conjunct, edges, cfg));
      isRefuted |=
          checkLiteralImplication(known, {conjunct.value, !conjunct.isTrue},
                                  edges, cfg) == Implication::Yes;
    }
    if (conjunctResult == Implication::No && !isRefuted &&
        shareLeaves(premise.value, conjunct.value, edges, cfg))
      conjunctResult = Implication::Maybe;
    result = std::min(result, conjunctResult);
  }
  return result;
}
