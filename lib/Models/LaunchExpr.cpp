//===- LaunchExpr.cpp - Integers that the host computes -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/LaunchExpr.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct LaunchOperatorInfo {
  StringLiteral name;
  unsigned operandCount;
};
} // namespace

/// Indexed by `LaunchExpr::Kind`.
static constexpr LaunchOperatorInfo launchOperators[] = {
    {"", 0},     {"grid", 1},     {"block", 1}, {"value", 1}, {"address", 1},
    {"size", 2}, {"stride", 2},   {"add", 2},   {"sub", 2},   {"mul", 2},
    {"div", 2},  {"rem", 2},      {"shl", 2},   {"shr", 2},   {"and", 2},
    {"or", 2},   {"xor", 2},      {"min", 2},   {"max", 2},   {"eq", 2},
    {"le", 2},   {"bit_width", 1}};
static_assert(std::size(launchOperators) ==
              size_t(LaunchExpr::Kind::BitWidth) + 1);

static uint64_t applyLaunchOperator(LaunchExpr::Kind kind, uint64_t lhs,
                                    uint64_t rhs) {
  using enum LaunchExpr::Kind;
  switch (kind) {
  case Add:
    return lhs + rhs;
  case Sub:
    return lhs - rhs;
  case Mul:
    return lhs * rhs;
  case Div:
    return lhs / std::max<uint64_t>(rhs, 1);
  case Rem:
    return lhs % std::max<uint64_t>(rhs, 1);
  case ShiftLeft:
    return lhs << (rhs % 64);
  case ShiftRight:
    return lhs >> (rhs % 64);
  case And:
    return lhs & rhs;
  case Or:
    return lhs | rhs;
  case Xor:
    return lhs ^ rhs;
  case Min:
    return std::min(lhs, rhs);
  case Max:
    return std::max(lhs, rhs);
  case Equal:
    return lhs == rhs;
  case LessOrEqual:
    return lhs <= rhs;
  case BitWidth:
    return llvm::bit_width(lhs);
  default:
    llvm_unreachable("expected an operator");
  }
}

/// Returns a simpler form of the operator `kind`, if its operands allow one.
static std::optional<LaunchExpr> foldLaunchOperator(LaunchExpr::Kind kind,
                                                    const LaunchExpr &lhs,
                                                    const LaunchExpr &rhs) {
  using enum LaunchExpr::Kind;
  std::optional<uint64_t> left = lhs.getConstant(), right = rhs.getConstant();
  if (left && right)
    return applyLaunchOperator(kind, *left, *right);
  auto isAnyOf = [&](std::initializer_list<LaunchExpr::Kind> kinds) {
    return llvm::is_contained(kinds, kind);
  };
  if (isAnyOf({Equal, LessOrEqual}) && lhs == rhs)
    return 1;
  if (left && isAnyOf({Add, Mul, And, Or, Xor, Min, Max}))
    return LaunchExpr::get(kind, {rhs, lhs});
  if (right == 0 && isAnyOf({Add, Sub, ShiftLeft, ShiftRight, Or, Xor, Max}))
    return lhs;
  if ((right == 1 && isAnyOf({Mul, Div})) ||
      (right == UINT64_MAX && isAnyOf({And, Min})))
    return lhs;
  if ((right == 0 && isAnyOf({Mul, And, Min})) || (right == 1 && kind == Rem))
    return 0;
  return std::nullopt;
}

LaunchExpr LaunchExpr::get(Kind kind, ArrayRef<LaunchExpr> operands) {
  assert(kind != Kind::Constant &&
         operands.size() == launchOperators[size_t(kind)].operandCount &&
         "expected an input or an operator, and its operands");
  LaunchExpr expr;
  expr.kind = kind;
  if (!expr.isInput())
    if (auto folded =
            foldLaunchOperator(kind, operands.front(), operands.back()))
      return *folded;
  expr.operands = std::make_shared<std::vector<LaunchExpr>>(operands.vec());
  for (const LaunchExpr &operand : operands)
    expr.nodeCount = llvm::SaturatingAdd(expr.nodeCount, operand.nodeCount);
  return expr;
}

ArrayRef<LaunchExpr> LaunchExpr::getOperands() const {
  return operands ? ArrayRef(*operands) : ArrayRef<LaunchExpr>();
}

std::optional<uint64_t> LaunchExpr::getConstant() const {
  return kind == Kind::Constant ? std::optional(constant) : std::nullopt;
}

bool LaunchExpr::operator==(const LaunchExpr &other) const {
  return kind == other.kind && constant == other.constant &&
         nodeCount == other.nodeCount &&
         (operands == other.operands || getOperands() == other.getOperands());
}

LaunchExpr LaunchExpr::isMultipleOf(const LaunchExpr &divisor) const {
  return (*this % divisor).isEqual(0);
}

LaunchExpr LaunchExpr::divideCeil(const LaunchExpr &divisor) const {
  return (*this + (divisor - 1)) / divisor;
}

LaunchExpr LaunchExpr::zeroExtendFrom(unsigned width) const {
  return *this & llvm::maskTrailingOnes<uint64_t>(width);
}

LaunchExpr LaunchExpr::signExtendFrom(unsigned width) const {
  if (width == 64)
    return *this;
  uint64_t signBit = uint64_t(1) << (width - 1);
  return (zeroExtendFrom(width) ^ signBit) - signBit;
}

uint64_t LaunchExpr::evaluate(
    function_ref<uint64_t(const LaunchExpr &)> getInput) const {
  if (kind == Kind::Constant)
    return constant;
  if (isInput())
    return getInput(*this);
  uint64_t lhs = operands->front().evaluate(getInput);
  uint64_t rhs = operands->size() > 1 ? operands->back().evaluate(getInput) : 0;
  return applyLaunchOperator(kind, lhs, rhs);
}

Attribute LaunchExpr::toAttribute(MLIRContext *context) const {
  Builder builder(context);
  if (kind == Kind::Constant)
    return builder.getI64IntegerAttr(static_cast<int64_t>(constant));
  SmallVector<Attribute, 3> elements = {
      builder.getStringAttr(launchOperators[size_t(kind)].name)};
  for (const LaunchExpr &operand : *operands)
    elements.push_back(operand.toAttribute(context));
  return builder.getArrayAttr(elements);
}

std::optional<LaunchExpr> LaunchExpr::fromAttribute(Attribute attribute) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(attribute))
    return integer.getValue().getLimitedValue();
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!array || array.size() < 2 || !isa<StringAttr>(array[0]))
    return std::nullopt;
  const auto *info = llvm::find_if(launchOperators, [&](const auto &candidate) {
    return candidate.name == cast<StringAttr>(array[0]).getValue() &&
           candidate.operandCount == array.size() - 1;
  });
  if (info == std::end(launchOperators))
    return std::nullopt;
  SmallVector<LaunchExpr, 2> operands;
  for (Attribute element : array.getValue().drop_front()) {
    std::optional<LaunchExpr> operand = fromAttribute(element);
    if (!operand)
      return std::nullopt;
    operands.push_back(*operand);
  }
  return get(Kind(info - launchOperators), operands);
}

llvm::json::Value LaunchExpr::toJSON() const {
  if (kind == Kind::Constant)
    return constant;
  llvm::json::Array elements{launchOperators[size_t(kind)].name};
  for (const LaunchExpr &operand : *operands)
    elements.push_back(operand.toJSON());
  return llvm::json::Value(std::move(elements));
}

LaunchExpr gpusafe::operator+(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Add, {lhs, rhs});
}
LaunchExpr gpusafe::operator-(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Sub, {lhs, rhs});
}
LaunchExpr gpusafe::operator*(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Mul, {lhs, rhs});
}
LaunchExpr gpusafe::operator/(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Div, {lhs, rhs});
}
LaunchExpr gpusafe::operator%(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Rem, {lhs, rhs});
}
LaunchExpr gpusafe::operator<<(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::ShiftLeft, {lhs, rhs});
}
LaunchExpr gpusafe::operator>>(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::ShiftRight, {lhs, rhs});
}
LaunchExpr gpusafe::operator&(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::And, {lhs, rhs});
}
LaunchExpr gpusafe::operator|(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Or, {lhs, rhs});
}
LaunchExpr gpusafe::operator^(const LaunchExpr &lhs, const LaunchExpr &rhs) {
  return LaunchExpr::get(LaunchExpr::Kind::Xor, {lhs, rhs});
}
