//===- Term.cpp - Formulas that build arith and math ops ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Term.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::gpusafe::arithmetic {

Term TermBuilder::wrap(Value value) { return {*this, value}; }

TermOperand::TermOperand(const Term &term) : value(term.getValue()) {}

Type Term::getElementType() const { return getElementTypeOrSelf(value); }

unsigned Term::getBitWidth() const {
  Type element = getElementType();
  return element.isIndex() ? IndexType::kInternalStorageBitWidth
                           : element.getIntOrFloatBitWidth();
}

const llvm::fltSemantics &Term::getSemantics() const {
  return cast<FloatType>(getElementType()).getFloatSemantics();
}

Type Term::getTypeWith(Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

static Term createSplatConstant(Term like, TypedAttr element) {
  TypedAttr constant = element;
  if (auto vector = dyn_cast<VectorType>(like.getValue().getType()))
    constant = DenseElementsAttr::get(vector, element);
  TermBuilder &builder = like.getBuilder();
  return builder.wrap(arith::ConstantOp::create(builder, constant));
}

Term Term::getConstant(const APInt &constant) const {
  return createSplatConstant(
      *this,
      IntegerAttr::get(getElementType(), constant.zextOrTrunc(getBitWidth())));
}

Term Term::getConstant(const APFloat &constant) const {
  APFloat converted = constant;
  bool losesInfo = false;
  converted.convert(getSemantics(), APFloat::rmNearestTiesToEven, &losesInfo);
  return createSplatConstant(*this,
                             FloatAttr::get(getElementType(), converted));
}

Term Term::getInfinity() const {
  return getConstant(APFloat::getInf(getSemantics()));
}

Term Term::getNaN() const {
  return getConstant(APFloat::getQNaN(getSemantics()));
}

Term Term::getPowerOfTwo(int exponent) const {
  return getConstant(scalbn(APFloat::getOne(getSemantics()), exponent,
                            APFloat::rmNearestTiesToEven));
}

Term Term::materialize(const TermOperand &operand) const {
  if (operand.value)
    return {*builder, operand.value};
  if (isa<FloatType>(getElementType()))
    return getConstant(APFloat(operand.real));
  assert(operand.integer && "an integer term needs an integer literal");
  return getConstant(APInt(64, *operand.integer, /*isSigned=*/true)
                         .sextOrTrunc(getBitWidth()));
}

Term Term::resizeTo(unsigned bitWidth, bool isSigned) const {
  Type element = builder->getIntegerType(bitWidth);
  if (getElementType().isIndex())
    return isSigned ? castTo<arith::IndexCastOp>(element)
                    : castTo<arith::IndexCastUIOp>(element);
  if (bitWidth == getBitWidth())
    return *this;
  if (bitWidth < getBitWidth())
    return castTo<arith::TruncIOp>(element);
  return isSigned ? castTo<arith::ExtSIOp>(element)
                  : castTo<arith::ExtUIOp>(element);
}

Term Term::convertTo(Type element) const {
  if (element == getElementType())
    return *this;
  assert(element.getIntOrFloatBitWidth() != getBitWidth() &&
         "arith has no conversion between floats of one width");
  return element.getIntOrFloatBitWidth() > getBitWidth()
             ? castTo<arith::ExtFOp>(element)
             : castTo<arith::TruncFOp>(element);
}

Term Term::getBits() const {
  return castTo<arith::BitcastOp>(builder->getIntegerType(getBitWidth()));
}

template <typename IntegerOp, typename FloatOp>
Term Term::createArithmetic(const TermOperand &other) const {
  Term right = materialize(other);
  if (!isa<FloatType>(getElementType()))
    return apply<IntegerOp>(right);
  return {*builder,
          FloatOp::create(*builder, value, right.value, builder->fastMath)};
}

Term Term::createComparison(arith::CmpIPredicate integer,
                            arith::CmpFPredicate real,
                            const TermOperand &other) const {
  Value right = materialize(other).value;
  if (isa<FloatType>(getElementType()))
    return {*builder, arith::CmpFOp::create(*builder, real, value, right)};
  return {*builder, arith::CmpIOp::create(*builder, integer, value, right)};
}

Term Term::operator-() const {
  if (!isa<FloatType>(getElementType()))
    return materialize(0) - *this;
  return {*builder, arith::NegFOp::create(*builder, value, builder->fastMath)};
}

Term Term::operator!() const { return *this ^ -1; }

Term Term::operator+(const TermOperand &other) const {
  return createArithmetic<arith::AddIOp, arith::AddFOp>(other);
}

Term Term::operator-(const TermOperand &other) const {
  return createArithmetic<arith::SubIOp, arith::SubFOp>(other);
}

Term Term::operator*(const TermOperand &other) const {
  return createArithmetic<arith::MulIOp, arith::MulFOp>(other);
}

Term Term::operator/(const TermOperand &other) const {
  return createArithmetic<arith::DivSIOp, arith::DivFOp>(other);
}

Term Term::operator&(const TermOperand &other) const {
  return apply<arith::AndIOp>(materialize(other));
}

Term Term::operator|(const TermOperand &other) const {
  return apply<arith::OrIOp>(materialize(other));
}

Term Term::operator^(const TermOperand &other) const {
  return apply<arith::XOrIOp>(materialize(other));
}

Term Term::operator<<(const TermOperand &other) const {
  return apply<arith::ShLIOp>(materialize(other));
}

Term Term::operator>>(const TermOperand &other) const {
  return apply<arith::ShRUIOp>(materialize(other));
}

Term Term::operator==(const TermOperand &other) const {
  return createComparison(arith::CmpIPredicate::eq, arith::CmpFPredicate::OEQ,
                          other);
}

Term Term::operator!=(const TermOperand &other) const {
  return createComparison(arith::CmpIPredicate::ne, arith::CmpFPredicate::UNE,
                          other);
}

Term Term::operator<(const TermOperand &other) const {
  return createComparison(arith::CmpIPredicate::slt, arith::CmpFPredicate::OLT,
                          other);
}

Term Term::operator>(const TermOperand &other) const {
  return createComparison(arith::CmpIPredicate::sgt, arith::CmpFPredicate::OGT,
                          other);
}

Term Term::operator>=(const TermOperand &other) const {
  return createComparison(arith::CmpIPredicate::sge, arith::CmpFPredicate::OGE,
                          other);
}

Term select(Term condition, const TermOperand &ifTrue,
            const TermOperand &ifFalse) {
  assert((ifTrue.value || ifFalse.value) && "two literals have no type");
  Term like =
      condition.getBuilder().wrap(ifTrue.value ? ifTrue.value : ifFalse.value);
  return condition.apply<arith::SelectOp>(like.materialize(ifTrue),
                                          like.materialize(ifFalse));
}

Term getMinimum(Term left, const TermOperand &right) {
  return isa<FloatType>(left.getElementType())
             ? left.apply<arith::MinNumFOp>(left.materialize(right))
             : left.apply<arith::MinSIOp>(left.materialize(right));
}

Term getMaximum(Term left, const TermOperand &right) {
  return isa<FloatType>(left.getElementType())
             ? left.apply<arith::MaxNumFOp>(left.materialize(right))
             : left.apply<arith::MaxSIOp>(left.materialize(right));
}

Term getMagnitude(Term value) {
  return isa<FloatType>(value.getElementType()) ? value.apply<math::AbsFOp>()
                                                : value.apply<math::AbsIOp>();
}

Term copySign(Term magnitude, Term sign) {
  return magnitude.apply<math::CopySignOp>(sign);
}

Term isNaN(Term value) {
  TermBuilder &builder = value.getBuilder();
  return builder.wrap(arith::CmpFOp::create(
      builder, arith::CmpFPredicate::UNO, value.getValue(), value.getValue()));
}

Term isInfinite(Term value) {
  Term magnitude = getMagnitude(value);
  return magnitude == value.getInfinity();
}

Term isFinite(Term value) {
  Term magnitude = getMagnitude(value);
  return magnitude < value.getInfinity();
}

static SmallVector<Value> unwrapTerms(ArrayRef<Term> terms) {
  return llvm::map_to_vector(terms, std::mem_fn(&Term::getValue));
}

static Terms wrapValues(TermBuilder &builder, ValueRange values) {
  return llvm::map_to_vector<2>(
      values, [&](Value value) { return builder.wrap(value); });
}

/// Returns whether the regions around the insertion point can have the blocks
/// that an op of the scf dialect becomes.
static bool canCreateBranches(TermBuilder &builder) {
  Operation *parent = builder.getInsertionBlock()->getParentOp();
  while (isa_and_present<scf::SCFDialect, affine::AffineDialect>(
      parent->getDialect()))
    parent = parent->getParentOp();
  return isa<FunctionOpInterface>(parent);
}

static Terms selectEach(Term condition, const Terms &ifTrue,
                        const Terms &ifFalse) {
  Terms results;
  for (auto [trueTerm, falseTerm] : llvm::zip_equal(ifTrue, ifFalse))
    results.push_back(select(condition, trueTerm, falseTerm));
  return results;
}

Terms createConditional(Term condition, function_ref<Terms()> createIfTrue,
                        const Terms &ifFalse) {
  TermBuilder &builder = condition.getBuilder();
  if (!canCreateBranches(builder))
    return selectEach(condition, createIfTrue(), ifFalse);
  SmallVector<Value> otherwise = unwrapTerms(ifFalse);
  auto branch =
      scf::IfOp::create(builder, ValueRange(otherwise).getTypes(),
                        condition.getValue(), /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, unwrapTerms(createIfTrue()));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, otherwise);
  return wrapValues(builder, branch.getResults());
}

Terms createPowerLoop(
    const Terms &base, Term exponent, const Terms &one,
    function_ref<Terms(const Terms &, const Terms &)> multiply) {
  TermBuilder &builder = exponent.getBuilder();
  auto createStep = [&](Terms &product, Terms &square, Term &bits) {
    Term isOdd = (bits & 1) != 0;
    product = selectEach(isOdd, multiply(product, square), product);
    square = multiply(square, square);
    // A shift of an i1 by 1 is poison.
    bits = bits.getBitWidth() == 1 ? bits.materialize(0) : bits >> 1;
  };
  if (!canCreateBranches(builder)) {
    Terms product = one, square = base;
    for (unsigned count = exponent.getBitWidth(); count != 0; --count)
      createStep(product, square, exponent);
    return product;
  }

  size_t partCount = base.size();
  // The loop carries the product, the current square and the remaining bits.
  auto pack = [](const Terms &product, const Terms &square, Term bits) {
    return unwrapTerms(llvm::to_vector(
        llvm::concat<const Term>(product, square, ArrayRef<Term>(bits))));
  };
  SmallVector<Value> initial = pack(one, base, exponent);
  SmallVector<Type> types(ValueRange(initial).getTypes());
  SmallVector<Location> locations(types.size(), builder.getLoc());
  auto loop = scf::WhileOp::create(builder, types, initial);
  OpBuilder::InsertionGuard guard(builder);

  ValueRange state =
      builder.createBlock(&loop.getBefore(), {}, types, locations)
          ->getArguments();
  scf::ConditionOp::create(builder,
                           (builder.wrap(state.back()) != 0).getValue(), state);

  state = builder.createBlock(&loop.getAfter(), {}, types, locations)
              ->getArguments();
  Terms product = wrapValues(builder, state.take_front(partCount));
  Terms square = wrapValues(builder, state.slice(partCount, partCount));
  Term bits = builder.wrap(state.back());
  createStep(product, square, bits);
  scf::YieldOp::create(builder, pack(product, square, bits));
  return wrapValues(builder, loop.getResults().take_front(partCount));
}

} // namespace mlir::gpusafe::arithmetic
