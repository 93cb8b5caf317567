//===- LaunchExpr.h - Integers that the host computes ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A launch expression is a function of the grid, the block size and the
// arguments of one launch, so the host can evaluate it before the kernel
// starts. The manifest stores it as nested lists:
//
//   LaunchExpr::getSize(0, 1) % 4   ->   ["rem", ["size", 0, 1], 4]
//
// Values are unsigned 64-bit integers, arithmetic wraps, and a condition is 0
// or 1. Every operator is total. docs/launching.md defines them for users.

#ifndef GPUSAFE_MODELS_LAUNCHEXPR_H
#define GPUSAFE_MODELS_LAUNCHEXPR_H

#include "mlir/IR/Attributes.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>
#include <optional>
#include <vector>

namespace llvm::json {
class Value;
} // namespace llvm::json

namespace mlir::gpusafe {

class LaunchExpr {
public:
  enum class Kind : uint8_t {
    Constant,
    // The inputs, whose operands are constants.
    Grid,
    Block,
    Value,
    Address,
    Size,
    Stride,
    // The binary operators.
    Add,
    Sub,
    Mul,
    /// A divisor of 0 counts as 1, here and in `Rem`.
    Div,
    Rem,
    /// The amount is taken modulo 64, here and in `ShiftRight`.
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Min,
    Max,
    Equal,
    LessOrEqual,
    /// The number of bits that its one operand needs; 0 for 0.
    BitWidth,
  };

  LaunchExpr(uint64_t constant = 0) : constant(constant) {}
  /// Creates an input or an operator, and folds constants and identities.
  static LaunchExpr get(Kind kind, ArrayRef<LaunchExpr> operands);

  /// The number of blocks and of threads in a block, as the caller gives them.
  static LaunchExpr getGrid(unsigned axis) { return get(Kind::Grid, {axis}); }
  static LaunchExpr getBlock(unsigned axis) { return get(Kind::Block, {axis}); }
  /// An integer argument, extended with its sign.
  static LaunchExpr getValue(unsigned parameter) {
    return get(Kind::Value, {parameter});
  }
  /// The byte address of the first element of a memref argument.
  static LaunchExpr getAddress(unsigned parameter) {
    return get(Kind::Address, {parameter});
  }
  /// A size or a stride of a memref argument, in elements.
  static LaunchExpr getSize(unsigned parameter, unsigned dimension) {
    return get(Kind::Size, {parameter, dimension});
  }
  static LaunchExpr getStride(unsigned parameter, unsigned dimension) {
    return get(Kind::Stride, {parameter, dimension});
  }

  Kind getKind() const { return kind; }
  bool isInput() const { return kind >= Kind::Grid && kind <= Kind::Stride; }
  ArrayRef<LaunchExpr> getOperands() const;
  std::optional<uint64_t> getConstant() const;
  /// Returns the number of nodes, with each use of a shared node counted.
  uint64_t getNodeCount() const { return nodeCount; }
  bool operator==(const LaunchExpr &other) const;

  LaunchExpr isEqual(const LaunchExpr &rhs) const {
    return get(Kind::Equal, {*this, rhs});
  }
  LaunchExpr isAtMost(const LaunchExpr &rhs) const {
    return get(Kind::LessOrEqual, {*this, rhs});
  }
  LaunchExpr isMultipleOf(const LaunchExpr &divisor) const;
  /// Divides and rounds up. `*this + divisor` must not wrap.
  LaunchExpr divideCeil(const LaunchExpr &divisor) const;
  /// Keeps the low `width` bits, and extends them.
  LaunchExpr zeroExtendFrom(unsigned width) const;
  LaunchExpr signExtendFrom(unsigned width) const;

  /// Returns the value, given that of each input.
  uint64_t evaluate(function_ref<uint64_t(const LaunchExpr &)> getInput) const;

  Attribute toAttribute(MLIRContext *context) const;
  /// Fails unless `attribute` has the form that `toAttribute` returns.
  static std::optional<LaunchExpr> fromAttribute(Attribute attribute);
  llvm::json::Value toJSON() const;

private:
  Kind kind = Kind::Constant;
  uint64_t constant = 0;
  uint64_t nodeCount = 1;
  std::shared_ptr<const std::vector<LaunchExpr>> operands;
};

LaunchExpr operator+(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator-(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator*(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator/(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator%(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator<<(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator>>(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator&(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator|(const LaunchExpr &lhs, const LaunchExpr &rhs);
LaunchExpr operator^(const LaunchExpr &lhs, const LaunchExpr &rhs);

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_LAUNCHEXPR_H
