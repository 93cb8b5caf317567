//===- GuardedProducts.cpp - Matches zero-guarded products ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Searches for a product under the root, and takes the legacy product of its
// factors as the replacement:
//
//   (a == 0 || b == 0) ? 0 : a * b        =>  gpusafe.mul_legacy a, b
//   (b == 0 ? 0 : a) * (a == 0 ? 0 : b)   =>  gpusafe.mul_legacy a, b, with nsz
//
// The replacement is accepted if it refines the root for every pair of classes
// of the factors, in every denormal mode that may apply.

#include "FPClassEvaluator.h"
#include "FoldMatchers.h"
#include "GpuSafe/IR/Denormals.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Debug.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using enum llvm::FPClassTest;
using llvm::DenormalMode;
using llvm::FPClassTest;

/// The number of ops through which the search follows a value.
static constexpr unsigned maxProductSearchDepth = 5;

/// The classes, with the most readable counterexamples first.
static constexpr std::pair<FPClassTest, StringLiteral> classNames[] = {
    {fcPosNormal, "positive"},
    {fcPosZero, "+0.0"},
    {fcPosInf, "+inf"},
    {fcQNan, "NaN"},
    {fcNegNormal, "negative"},
    {fcNegZero, "-0.0"},
    {fcNegInf, "-inf"},
    {fcPosSubnormal, "denormal"},
    {fcNegSubnormal, "a negative denormal"},
    {fcSNan, "a signalling NaN"},
    {fcNone, "poison"}};

namespace {
enum class Equivalence { Equal, EqualExceptZeroSign, Different };

class GuardedProductMatcher {
public:
  GuardedProductMatcher(ExprGraph &graph, Expr *root, Operation *contextOp)
      : graph(graph), root(root), contextOp(contextOp) {
    result.remarkName = "legacy-product";
  }
  FoldMatchResult run() {
    search(root, 0);
    return result;
  }

private:
  bool search(Expr *expr, unsigned depth);
  bool tryProduct(Expr *product);
  bool hasSharedNondeterminism(Expr *product);
  Expr *stripGuards(Expr *factor);
  bool mayTestForZero(Expr *expr, unsigned depth = 0);
  std::optional<ProductCandidate> getCandidate(Expr *product, Expr *addend,
                                               unsigned keptFactors);
  LogicalResult checkRefinement(const ProductCandidate &candidate,
                                llvm::FastMathFlags &flags);
  Equivalence compareForClasses(FPClassEvaluator &evaluator,
                                const ProductCandidate &candidate,
                                llvm::FastMathFlags &flags);
  Equivalence compareZeroProduct(const FPClassValue &source,
                                 const ProductCandidate &candidate);
  Expr *freezeSigns(Expr *factor, Expr *variable);
  void buildReplacement(const ProductCandidate &candidate,
                        llvm::FastMathFlags flags);

  ExprGraph &graph;
  Expr *root;
  Operation *contextOp;
  /// The negations and absolute values between the root and the product.
  SmallVector<Expr *> signOps;
  FoldMatchResult result;
};
} // namespace

/// Returns whether the user's result does not depend on the sign of a zero in
/// `use`, or has `nsz`.
static bool ignoresZeroSign(OpOperand &use) {
  if (use.getOwner()->getNumResults() != 1)
    return false;
  ScalarOp user = ScalarOp::match(use.getOwner()->getResult(0));
  switch (user.opcode) {
  case Opcode::FCmp:
  case Opcode::FAbs:
  case Opcode::FloatToInt:
    return true;
  case Opcode::FAdd:
    if (std::optional<APFloat> other =
            getFloatConstant(user.operands[1 - use.getOperandNumber()]))
      if (!other->isNegZero() && !other->isDenormal())
        return true;
    [[fallthrough]];
  case Opcode::FSub:
  case Opcode::FMul:
  case Opcode::Fma:
    return user.fastMath.noSignedZeros();
  default:
    return false;
  }
}

/// Returns the modes that may apply at `contextOp`, with each dynamic input
/// mode expanded to all static ones.
static SmallVector<DenormalEnvironment>
getDenormalEnvironments(Operation *contextOp) {
  auto expand = [&](Type type) -> SmallVector<DenormalMode> {
    DenormalMode mode = getDenormalMode(contextOp, type);
    if (mode.Input != DenormalMode::Dynamic)
      return {mode};
    return {{mode.Output, DenormalMode::IEEE},
            {mode.Output, DenormalMode::PreserveSign},
            {mode.Output, DenormalMode::PositiveZero}};
  };
  SmallVector<DenormalEnvironment> environments;
  for (DenormalMode f32 : expand(Float32Type::get(contextOp->getContext())))
    for (DenormalMode other : expand(Float64Type::get(contextOp->getContext())))
      environments.push_back({f32, other});
  return environments;
}

/// Compares `source` with the legacy op for a zero factor, which gives +0.0, or
/// +0.0 plus the addend.
Equivalence
GuardedProductMatcher::compareZeroProduct(const FPClassValue &source,
                                          const ProductCandidate &candidate) {
  FPClassTest zero = source.classes;
  if (candidate.addend) {
    FPClassTest addend = candidate.addend->classes;
    if (!isSubsetOf(addend, fcZero))
      zero = source.zeroPlusAddend;
    // The addend alone is the addend plus -0.0, unless a sum would flush it.
    if (!zero && source.equivalentExpr == candidate.addend &&
        preservesDenormals(contextOp, root->type))
      zero = fcNegZero;
    // The sign of the zero product matters only if the addend may be a zero.
    if (zero && !(addend & (fcZero | fcNegSubnormal)))
      return Equivalence::Equal;
  }
  if (!zero || !isSubsetOf(zero, fcZero))
    return Equivalence::Different;
  return zero == fcPosZero || source.hasFreeZeroSign
             ? Equivalence::Equal
             : Equivalence::EqualExceptZeroSign;
}

/// Compares the root with the legacy op for the classes of `evaluator`. Clears
/// each of `flags` that would give poison where the root has none.
Equivalence
GuardedProductMatcher::compareForClasses(FPClassEvaluator &evaluator,
                                         const ProductCandidate &candidate,
                                         llvm::FastMathFlags &flags) {
  FPClassValue factors[] = {evaluator.evaluate(candidate.factors[0]),
                            evaluator.evaluate(candidate.factors[1])};
  FPClassValue source = evaluator.evaluate(root);
  GPUSAFE_DEBUG("fold-proof") << "factors " << factors[0] << " and "
                              << factors[1] << ": source " << source;
  if (source.isPoison)
    return Equivalence::Equal;

  bool hasZeroFactor = false, mayBeZero = false, hasPoisonFactor = false;
  for (const FPClassValue &factor : factors) {
    FPClassTest classes = evaluator.applyInputMode(factor, candidate.product);
    hasPoisonFactor |= factor.isPoison;
    hasZeroFactor |= !factor.isPoison && isSubsetOf(classes, fcZero);
    mayBeZero |= !factor.isPoison && (classes & fcZero);
    if (factor.isPoison || (classes & fcNan))
      flags.setNoNaNs(false);
    if (factor.isPoison || (classes & fcInf))
      flags.setNoInfs(false);
  }
  if (hasZeroFactor)
    return compareZeroProduct(source, candidate);
  Expr *expected = signOps.empty() ? candidate.product : signOps.front();
  return !mayBeZero && !hasPoisonFactor && source.equivalentExpr == expected
             ? Equivalence::Equal
             : Equivalence::Different;
}

/// Returns whether `variable` can have `singleClass`. `fcNone` means poison.
static bool mayHaveClass(Expr *variable, FPClassTest singleClass) {
  if (singleClass == fcNone)
    return !variable->is(Opcode::Constant);
  return (variable->classes & singleClass) != fcNone;
}

/// Checks that the legacy form of `candidate` refines the root, and clears the
/// `flags` that it may not have. On failure, sets `result.failureReason`.
LogicalResult
GuardedProductMatcher::checkRefinement(const ProductCandidate &candidate,
                                       llvm::FastMathFlags &flags) {
  StringRef opName = candidate.addend ? FmaLegacyOp::getOperationName()
                                      : MulLegacyOp::getOperationName();
  bool isSquare = candidate.variables[0] == candidate.variables[1];
  std::optional<std::pair<StringRef, StringRef>> signCounterexample;
  for (DenormalEnvironment environment : getDenormalEnvironments(contextOp)) {
    for (auto [lhs, lhsName] : classNames) {
      for (auto [rhs, rhsName] : classNames) {
        if (!mayHaveClass(candidate.variables[0], lhs) ||
            !mayHaveClass(candidate.variables[1], rhs) ||
            (isSquare && lhs != rhs))
          continue;
        FPClassEvaluator evaluator(graph, candidate, environment, {lhs, rhs});
        Equivalence equivalence =
            compareForClasses(evaluator, candidate, flags);
        if (equivalence == Equivalence::EqualExceptZeroSign &&
            !signCounterexample)
          signCounterexample.emplace(lhsName, rhsName);
        if (equivalence != Equivalence::Different)
          continue;
        if (result.failureReason.empty())
          result.failureReason = llvm::formatv(
              "'{0}' may give a different result when the factors are {1} and "
              "{2}",
              opName, lhsName, rhsName);
        return failure();
      }
    }
  }
  if (!signCounterexample ||
      llvm::all_of(root->value.getUses(), ignoresZeroSign))
    return success();
  result.failureReason = llvm::formatv(
      "'{0}' may give a zero of the opposite sign when the factors are {1} and "
      "{2}; the fold needs 'nsz'",
      opName, signCounterexample->first, signCounterexample->second);
  return failure();
}

/// Returns `factor` with the sign operand of each copysign above `variable`
/// frozen, because the guard stopped poison from that operand.
Expr *GuardedProductMatcher::freezeSigns(Expr *factor, Expr *variable) {
  if (factor == variable)
    return factor;
  Expr *operand = FPClassEvaluator::getSignOpOperand(graph, factor);
  Expr *newOperand = freezeSigns(operand, variable);
  bool hasVariableSign = factor->is(Opcode::CopySign) &&
                         !graph.getOperand(factor, 1)->is(Opcode::Constant);
  if (!hasVariableSign && newOperand == operand)
    return factor;
  Expr *copy =
      graph.cloneWithOperand(factor, factor->is(Opcode::FSub), newOperand);
  if (hasVariableSign)
    copy->operands[1] = graph.create(Opcode::Freeze, copy->operands[1]);
  return copy;
}

void GuardedProductMatcher::buildReplacement(const ProductCandidate &candidate,
                                             llvm::FastMathFlags flags) {
  SmallVector<Expr *> operands;
  for (unsigned i : {0, 1})
    operands.push_back(
        freezeSigns(candidate.factors[i], candidate.variables[i]));
  for (Expr *op : llvm::reverse(signOps)) {
    operands[0] = graph.cloneWithOperand(op, 0, operands[0]);
    if (op->is(Opcode::FAbs))
      operands[1] = graph.cloneWithOperand(op, 0, operands[1]);
  }
  // Adding a zero to a legacy product changes nothing.
  if (candidate.addend && !isSubsetOf(candidate.addend->classes, fcZero))
    operands.push_back(candidate.addend);
  result.raised = graph.create(
      operands.size() == 3 ? Opcode::FmaLegacy : Opcode::MulLegacy, operands);
  result.raised->op.fastMath = flags;
  result.replacement = result.raised;
}

/// Returns `factor` without the selects between it and a constant zero.
Expr *GuardedProductMatcher::stripGuards(Expr *factor) {
  for (unsigned i = 0; i < maxProductSearchDepth && factor->is(Opcode::Select);
       ++i) {
    auto isZero = [&](unsigned arm) {
      return isSubsetOf(graph.getOperand(factor, arm)->classes, fcZero);
    };
    if (!isZero(1) && !isZero(2))
      break;
    factor = graph.getOperand(factor, isZero(1) ? 2 : 1);
  }
  return factor;
}

/// Returns whether `expr` may depend on the class of a float. This filter keeps
/// products under unrelated conditions from costing time and remarks.
bool GuardedProductMatcher::mayTestForZero(Expr *expr, unsigned depth) {
  if (expr->is(Opcode::FCmp) || expr->is(Opcode::IsFPClass) ||
      expr->is(Opcode::Bitcast))
    return true;
  if (depth == maxProductSearchDepth)
    return false;
  for (unsigned i = 0; i < expr->operands.size(); ++i) {
    Expr *operand = graph.getOperand(expr, i);
    if ((!operand->isFloat || operand->is(Opcode::Select)) &&
        mayTestForZero(operand, depth + 1))
      return true;
  }
  return false;
}

/// Returns whether `product` is nondeterministic, through `nsz` or optional
/// flushing, and stays for another user. The legacy op could then differ from
/// it.
bool GuardedProductMatcher::hasSharedNondeterminism(Expr *product) {
  if (!product->op.fastMath.noSignedZeros() &&
      getDenormalMode(contextOp, product->type).Output == DenormalMode::IEEE)
    return false;
  auto isShared = [](Expr *expr) {
    return llvm::count_if(expr->value.getUsers(), [](Operation *user) {
             return user->getNumResults() != 1 ||
                    ScalarOp::match(user->getResult(0)).opcode != Opcode::FCmp;
           }) > 1;
  };
  return isShared(product) || llvm::any_of(signOps, isShared);
}

/// Returns `factor` without the ops that change only its sign or its width.
static Expr *stripSignOps(ExprGraph &graph, Expr *factor) {
  for (unsigned depth = 0; depth < maxProductSearchDepth; ++depth) {
    Expr *operand = FPClassEvaluator::getSignOpOperand(graph, factor);
    if (!operand)
      break;
    factor = operand;
  }
  return factor;
}

/// A select in a factor may be a guard, or part of the factor. Returns the
/// candidate that keeps the selects of the factors in the set `keptFactors`,
/// unless it is redundant or cannot be built.
std::optional<ProductCandidate>
GuardedProductMatcher::getCandidate(Expr *product, Expr *addend,
                                    unsigned keptFactors) {
  ProductCandidate candidate = {product, {}, {}, addend};
  bool hasGuard = product != root;
  for (unsigned i : {0, 1}) {
    Expr *factor = graph.getOperand(product, i);
    Expr *unguarded = stripGuards(factor);
    if (keptFactors >> i & 1) {
      if (unguarded == factor)
        return std::nullopt;
    } else {
      hasGuard |= unguarded != factor;
      factor = unguarded;
    }
    if (!factor->value)
      return std::nullopt;
    candidate.factors[i] = factor;
    candidate.variables[i] = stripSignOps(graph, factor);
  }
  return hasGuard ? std::optional(candidate) : std::nullopt;
}

/// Returns whether a legacy form of `product` can replace the root.
bool GuardedProductMatcher::tryProduct(Expr *product) {
  Expr *addend =
      product->operands.size() == 3 ? graph.getOperand(product, 2) : nullptr;
  if ((addend && !signOps.empty()) || !mayTestForZero(root))
    return false;

  for (unsigned keptFactors = 0; keptFactors < 4; ++keptFactors) {
    std::optional<ProductCandidate> candidate =
        getCandidate(product, addend, keptFactors);
    if (!candidate)
      continue;
    llvm::FastMathFlags flags = product->op.fastMath;
    flags.setNoSignedZeros(root->op.fastMath.noSignedZeros());
    if (addend) {
      flags.setNoNaNs(false);
      flags.setNoInfs(false);
    }
    if (failed(checkRefinement(*candidate, flags)))
      continue;

    if (product != root && hasSharedNondeterminism(product)) {
      result.failureReason = llvm::formatv(
          "'{0}' has other users, which must observe the same sign of zero and "
          "the same flushing of denormals",
          product->getOpName());
      return false;
    }
    buildReplacement(*candidate, flags);
    return true;
  }
  return false;
}

/// Searches through selects, negations and absolute values for a product that
/// can replace the root. Returns whether it found one.
bool GuardedProductMatcher::search(Expr *expr, unsigned depth) {
  if (expr->is(Opcode::FMul) || expr->is(Opcode::Fma) ||
      expr->is(Opcode::MulLegacy) || expr->is(Opcode::FmaLegacy))
    return tryProduct(expr);
  if (depth == maxProductSearchDepth)
    return false;
  if (expr->is(Opcode::Select) && signOps.empty())
    return search(graph.getOperand(expr, 1), depth + 1) ||
           search(graph.getOperand(expr, 2), depth + 1);
  if (expr == root || !(expr->is(Opcode::FNeg) || expr->is(Opcode::FAbs)))
    return false;
  // A negation cannot move into a product whose denormals flush to +0.0.
  DenormalMode::DenormalModeKind output =
      getDenormalMode(contextOp, expr->type).Output;
  if (expr->is(Opcode::FNeg) && !root->op.fastMath.noSignedZeros() &&
      (output == DenormalMode::PositiveZero || output == DenormalMode::Dynamic))
    return false;
  signOps.push_back(expr);
  bool found = search(graph.getOperand(expr, 0), depth + 1);
  signOps.pop_back();
  return found;
}

FoldMatchResult gpusafe::matchGuardedProduct(ExprGraph &graph, Expr *root,
                                             Operation *contextOp) {
  auto type = dyn_cast<FloatType>(root->elementType);
  if (!type || !APFloat::semanticsHasZero(type.getFloatSemantics()))
    return {};
  return GuardedProductMatcher(graph, root, contextOp).run();
}
