//===- Reductions.cpp - Reduction operators and their identities ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Reductions.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::CmpInst;
using Kind = vector::CombiningKind;

/// Matches `lhs < rhs ? lhs : rhs`, with any relational predicate.
static std::optional<CombiningStep> matchMinMaxSelect(const ScalarOp &select) {
  ScalarOp compare = ScalarOp::match(select.operands[0]);
  if (compare.opcode != Opcode::ICmp && compare.opcode != Opcode::FCmp)
    return std::nullopt;
  Value lhs = select.operands[1], rhs = select.operands[2];
  CmpInst::Predicate predicate = compare.predicate;
  if (compare.operands[0] == rhs && compare.operands[1] == lhs)
    predicate = CmpInst::getSwappedPredicate(predicate);
  else if (compare.operands[0] != lhs || compare.operands[1] != rhs)
    return std::nullopt;

  llvm::FastMathFlags flags;
  if (compare.opcode == Opcode::FCmp) {
    // arith.select has no fast-math flags, so those of the compare count too.
    flags = compare.fastMath;
    flags |= select.fastMath;
    if (!flags.noNaNs() || !flags.noSignedZeros())
      return std::nullopt;
    predicate = CmpInst::getOrderedPredicate(predicate);
  }
  std::optional<Combiner> combiner = Combiner::fromPredicate(predicate);
  if (!combiner)
    return std::nullopt;
  return CombiningStep{{combiner->kind, flags}, lhs, rhs};
}

std::optional<CombiningStep> CombiningStep::match(Value value) {
  static constexpr std::pair<Opcode, Kind> kinds[] = {
      {Opcode::Add, Kind::ADD},         {Opcode::FAdd, Kind::ADD},
      {Opcode::Sub, Kind::ADD},         {Opcode::FSub, Kind::ADD},
      {Opcode::Mul, Kind::MUL},         {Opcode::FMul, Kind::MUL},
      {Opcode::And, Kind::AND},         {Opcode::Or, Kind::OR},
      {Opcode::Xor, Kind::XOR},         {Opcode::UMin, Kind::MINUI},
      {Opcode::UMax, Kind::MAXUI},      {Opcode::SMin, Kind::MINSI},
      {Opcode::SMax, Kind::MAXSI},      {Opcode::MinNum, Kind::MINNUMF},
      {Opcode::Minimum, Kind::MINIMUMF}};
  Operation *op = value.getDefiningOp();
  if (!op)
    return std::nullopt;
  if (isa<arith::MaxNumFOp, LLVM::MaxNumOp, arith::MaximumFOp, LLVM::MaximumOp>(
          op)) {
    Kind kind = isa<arith::MaxNumFOp, LLVM::MaxNumOp>(op) ? Kind::MAXNUMF
                                                          : Kind::MAXIMUMF;
    return CombiningStep{
        {kind, getFastMath(op)}, op->getOperand(0), op->getOperand(1)};
  }
  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.opcode == Opcode::Select)
    return matchMinMaxSelect(scalarOp);
  for (auto [opcode, kind] : kinds)
    if (opcode == scalarOp.opcode)
      return CombiningStep{{kind, scalarOp.fastMath},
                           scalarOp.operands[0],
                           scalarOp.operands[1],
                           opcode == Opcode::Sub || opcode == Opcode::FSub};
  return std::nullopt;
}

std::optional<Combiner> Combiner::fromReductionOp(Operation *op) {
  if (auto vectorReduction = dyn_cast<vector::ReductionOp>(op))
    return Combiner{vectorReduction.getKind(), getFastMath(op)};
  if (auto subgroup = dyn_cast<gpu::SubgroupReduceOp>(op))
    return Combiner{gpu::convertReductionKind(subgroup.getOp()), {}};
  auto workgroup = dyn_cast<gpu::AllReduceOp>(op);
  if (!workgroup)
    return std::nullopt;
  if (std::optional<gpu::AllReduceOperation> kind = workgroup.getOp())
    return Combiner{gpu::convertReductionKind(*kind), {}};

  Region &body = workgroup.getBody();
  if (!body.hasOneBlock() || !isa<gpu::YieldOp>(body.front().back()) ||
      !llvm::all_of(body.front().without_terminator(),
                    [](Operation &inner) { return isPure(&inner); }))
    return std::nullopt;
  auto step = CombiningStep::match(body.front().back().getOperand(0));
  if (!step || step->isSubtraction || step->lhs == step->rhs ||
      !llvm::is_contained(body.getArguments(), step->lhs) ||
      !llvm::is_contained(body.getArguments(), step->rhs))
    return std::nullopt;
  return step->combiner;
}

std::optional<Combiner> Combiner::fromPredicate(CmpInst::Predicate predicate) {
  static constexpr std::pair<CmpInst::Predicate, Kind> kinds[] = {
      {CmpInst::ICMP_SLT, Kind::MINSI},   {CmpInst::ICMP_SGT, Kind::MAXSI},
      {CmpInst::ICMP_ULT, Kind::MINUI},   {CmpInst::ICMP_UGT, Kind::MAXUI},
      {CmpInst::FCMP_OLT, Kind::MINNUMF}, {CmpInst::FCMP_OGT, Kind::MAXNUMF}};
  for (auto [strict, kind] : kinds)
    if (strict == CmpInst::getStrictPredicate(predicate))
      return Combiner{kind, {}};
  return std::nullopt;
}

bool Combiner::isIdempotent() const {
  return kind != Kind::ADD && kind != Kind::MUL && kind != Kind::XOR;
}

bool Combiner::isReassociable(Type type) const {
  return !isa<FloatType>(getElementTypeOrSelf(type)) ||
         (kind != Kind::ADD && kind != Kind::MUL) || fastMath.allowReassoc();
}

/// Upstream's identities are not exact: those for `maximumf` and `minimumf` are
/// finite, and that for a sum turns -0.0 into +0.0.
static TypedAttr getFloatIdentity(const Combiner &combiner, FloatType type) {
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  Kind kind = combiner.kind;
  if (!APFloat::semanticsHasZero(semantics) ||
      !APFloat::semanticsHasSignedRepr(semantics))
    return {};
  if (kind == Kind::ADD)
    return FloatAttr::get(type, APFloat::getZero(semantics, /*Negative=*/true));
  if (kind == Kind::MUL)
    return FloatAttr::get(type, APFloat::getOne(semantics));
  if ((kind == Kind::MINNUMF || kind == Kind::MAXNUMF) &&
      !combiner.fastMath.noNaNs() && APFloat::semanticsHasNaN(semantics))
    return FloatAttr::get(type, APFloat::getQNaN(semantics));
  bool isNegative = kind == Kind::MAXNUMF || kind == Kind::MAXIMUMF;
  bool hasInfinity =
      !combiner.fastMath.noInfs() && APFloat::semanticsHasInf(semantics);
  return FloatAttr::get(type, hasInfinity
                                  ? APFloat::getInf(semantics, isNegative)
                                  : APFloat::getLargest(semantics, isNegative));
}

TypedAttr Combiner::getIdentity(Type type) const {
  type = getElementTypeOrSelf(type);
  if (auto floatType = dyn_cast<FloatType>(type))
    return getFloatIdentity(*this, floatType);
  if (!type.isIntOrIndex())
    return {};
  unsigned width = getIntWidth(type, IndexType::kInternalStorageBitWidth);
  switch (kind) {
  case Kind::MUL:
    return IntegerAttr::get(type, APInt(width, 1));
  case Kind::AND:
  case Kind::MINUI:
    return IntegerAttr::get(type, APInt::getAllOnes(width));
  case Kind::MINSI:
  case Kind::MAXSI:
    // The width of `index` is not yet known.
    if (type.isIndex())
      return {};
    return IntegerAttr::get(type, kind == Kind::MINSI
                                      ? APInt::getSignedMaxValue(width)
                                      : APInt::getSignedMinValue(width));
  default:
    return IntegerAttr::get(type, APInt::getZero(width));
  }
}

Value Combiner::createIdentity(OpBuilder &builder, Location loc,
                               Type type) const {
  TypedAttr identity = getIdentity(type);
  assert(identity && "the operator has no identity for this type");
  if (auto shapedType = dyn_cast<ShapedType>(type))
    identity = DenseElementsAttr::get(shapedType, Attribute(identity));
  return arith::ConstantOp::create(builder, loc, identity);
}

Value Combiner::createCombineOp(OpBuilder &builder, Location loc, Value lhs,
                                Value rhs) const {
  return vector::makeArithReduction(
      builder, loc, kind, lhs, rhs,
      builder.getAttr<arith::FastMathFlagsAttr>(toArithFlags(fastMath)));
}

Value Combiner::createMaskedOperand(OpBuilder &builder, Location loc,
                                    Value isActive, Value value) const {
  Value identity = createIdentity(builder, loc, value.getType());
  return arith::SelectOp::create(builder, loc, isActive, value, identity);
}
