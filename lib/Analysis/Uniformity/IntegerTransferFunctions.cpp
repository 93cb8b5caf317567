//===- IntegerTransferFunctions.cpp - Integer ops on lattice values -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A base with alignment k leaves the low k bits of a value known in each
// thread. Most transfer functions split their operands there: they compute the
// low bits exactly, and take only an invariant mask from the high bits. With
// 256 threads:
//
//   %first = arith.muli %block_id, %c256 : i32    // base, alignment 8
//   %index = arith.addi %first, %tid : i32        // base + [0, 1, 2, ...]
//   %lane = arith.andi %index, %c31 : i32         // known: tid % 32
//   %warp = arith.shrui %index, %c5 : i32         // base + tid / 32

#include "GpuSafe/Analysis/Uniformity/IntegerTransferFunctions.h"
#include "LatticeUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::lattice;
using enum IntOp;

/// Returns the lattice value of an unknown function of `lhs` and `rhs`.
static UniformityLatticeValue
getArbitraryFunctionOf(const UniformityLatticeValue &lhs,
                       const UniformityLatticeValue &rhs) {
  UniformityLatticeValue state;
  state.addDependence(lhs);
  state.addDependence(rhs);
  return state;
}

bool IntegerTransferFunctions::mayOverflow(unsigned width) const {
  return isStrict || width < minIndexWidth;
}

/// Returns a base that depends on the bits of `state` from `lowBitCount` up.
/// `lowBitCount` must not exceed the alignment of `state`.
UniformityLatticeValue
IntegerTransferFunctions::getHighBits(UniformityLatticeValue state,
                                      unsigned lowBitCount, unsigned width) {
  assert(lowBitCount <= state.alignment && "the low bits must be known");
  UniformityLatticeValue high = withoutOffsets(state);
  high.addDependence(UniformityLatticeValue::getKnown(
      tables.apply(LShr, state.offsets, {lowBitCount}, width),
      state.offsetSource));
  return high;
}

/// Returns the low `lowBitCount` bits of `state`, which must be known.
ThreadOffsets
IntegerTransferFunctions::getLowBits(const UniformityLatticeValue &state,
                                     unsigned lowBitCount, unsigned width) {
  return lowBitCount ? tables.apply(And, state.offsets,
                                    {getLowBitMask(lowBitCount)}, width)
                     : ThreadOffsets();
}

UniformityLatticeValue
IntegerTransferFunctions::add(IntOp op, const UniformityLatticeValue &lhs,
                              const UniformityLatticeValue &rhs,
                              unsigned width) {
  UniformityLatticeValue sum = combineBases(lhs, rhs);
  sum.offsets = tables.apply(op, lhs.offsets, rhs.offsets, width);
  Congruence lhsCongruence = getCongruence(lhs, width),
             rhsCongruence = getCongruence(rhs, width);
  bool canOverflow = mayOverflow(width);
  setCongruence(
      sum,
      {canOverflow ? 1 : std::gcd(lhsCongruence.modulus, rhsCongruence.modulus),
       op == Add ? lhsCongruence.residue + rhsCongruence.residue
                 : lhsCongruence.residue - rhsCongruence.residue},
      width);
  auto isNegative = [&](const UniformityLatticeValue &state) {
    return state.isKnown() && !isProvenNonNegative(state, width);
  };
  sum.mayWrap = sum.offsets.table && (sum.mayWrap || op == Sub || canOverflow ||
                                      isNegative(lhs) || isNegative(rhs));
  sum.isNonNegative = op == Add && !canOverflow &&
                      isProvenNonNegative(lhs, width) &&
                      isProvenNonNegative(rhs, width);
  return withAlignment(sum, std::min(lhs.alignment, rhs.alignment), width);
}

UniformityLatticeValue
IntegerTransferFunctions::multiply(UniformityLatticeValue lhs,
                                   UniformityLatticeValue rhs, unsigned width) {
  if (lhs.getConstant())
    std::swap(lhs, rhs);
  bool isResultNonNegative = !mayOverflow(width) &&
                             isProvenNonNegative(lhs, width) &&
                             isProvenNonNegative(rhs, width);
  UniformityLatticeValue product = getArbitraryFunctionOf(lhs, rhs);
  unsigned trailingZeros =
      countKnownTrailingZeros(lhs) + countKnownTrailingZeros(rhs);
  if (std::optional<uint64_t> factor = rhs.getConstant()) {
    product = lhs;
    product.offsets = tables.apply(Mul, lhs.offsets, rhs.offsets, width);
    // A larger factor is meant to overflow, as in a hash function.
    constexpr uint64_t maxStride = 1 << 16;
    isResultNonNegative &= *factor <= maxStride;
    product.mayWrap |=
        product.offsets.table && (*factor > maxStride || mayOverflow(width));
    trailingZeros = lhs.alignment + countKnownTrailingZeros(rhs);
  }
  Congruence lhsCongruence = getCongruence(lhs, width),
             rhsCongruence = getCongruence(rhs, width);
  bool hasTables =
      rhs.offsets.table || (lhs.offsets.table && !rhs.getConstant());
  int64_t modulus =
      std::gcd(lhsCongruence.modulus * rhsCongruence.modulus,
               std::gcd(lhsCongruence.modulus * rhsCongruence.residue,
                        rhsCongruence.modulus * lhsCongruence.residue));
  setCongruence(product,
                {hasTables || mayOverflow(width) ? 1 : modulus,
                 lhsCongruence.residue * rhsCongruence.residue},
                width);
  product.isNonNegative = isResultNonNegative;
  return withAlignment(product, trailingZeros, width);
}

UniformityLatticeValue
IntegerTransferFunctions::applyBitwise(IntOp op, UniformityLatticeValue lhs,
                                       UniformityLatticeValue rhs,
                                       unsigned width) {
  if (lhs.isKnown())
    std::swap(lhs, rhs);
  if (rhs.getConstant() == (op == And ? getLowBitMask(width) : 0))
    return lhs;
  if (op == Or && rhs.getConstant() == getLowBitMask(width))
    return rhs;
  unsigned lowBitCount = std::min(lhs.alignment, rhs.alignment);
  UniformityLatticeValue rhsHighBits = getHighBits(rhs, lowBitCount, width);
  UniformityLatticeValue result =
      combineBases(getHighBits(lhs, lowBitCount, width), rhsHighBits);
  result.offsetSource = lhs.offsets.table ? lhs.offsetSource : rhs.offsetSource;
  result.offsets = tables.apply(op, getLowBits(lhs, lowBitCount, width),
                                getLowBits(rhs, lowBitCount, width), width);
  result.isNonNegative = isProvenNonNegative(lhs, width) &&
                         (op == And || isProvenNonNegative(rhs, width));
  if (op == And && rhs.isKnown()) {
    UniformityLatticeValue mask = UniformityLatticeValue::getKnown(tables.apply(
        And, rhs.offsets, {getLowBitMask(width) & ~getLowBitMask(lowBitCount)},
        width));
    lowBitCount = countKnownTrailingZeros(mask);
  }
  return withAlignment(result, lowBitCount, width);
}

/// Returns `operand` shifted right by `amount`. A logical and an arithmetic
/// shift differ only in bits that belong to the base of the result.
UniformityLatticeValue
IntegerTransferFunctions::shiftRight(const UniformityLatticeValue &operand,
                                     unsigned amount, unsigned width) {
  UniformityLatticeValue result = getHighBits(
      operand, operand.isKnown() ? amount : operand.alignment, width);
  result.mayWrap = false;
  if (operand.isKnown() || amount >= operand.alignment)
    return withAlignment(result, 0, width);
  result.offsets = tables.apply(
      LShr, getLowBits(operand, operand.alignment, width), {amount}, width);
  return withAlignment(result, operand.alignment - amount, width);
}

UniformityLatticeValue
IntegerTransferFunctions::divide(IntOp op, const UniformityLatticeValue &lhs,
                                 const UniformityLatticeValue &rhs,
                                 unsigned width) {
  bool isUnsigned = op == UDiv || op == URem;
  // Signed division rounds toward zero, so a negative multiple of the divisor
  // does not share its quotient with the values above it.
  bool roundsDown = isUnsigned || isProvenNonNegative(lhs, width) ||
                    (op == FloorDiv && isProvenNonNegative(rhs, width));
  if (!roundsDown || (op == FloorDiv && !isProvenNonNegative(rhs, width)))
    return getArbitraryFunctionOf(lhs, rhs);
  uint64_t divisor = rhs.getConstant().value_or(0);
  bool isShift = llvm::isPowerOf2_64(divisor) &&
                 (isUnsigned || isProvenNonNegative(rhs, width));
  if (op == URem || op == SRem)
    return isShift
               ? applyBitwise(And, lhs,
                              UniformityLatticeValue::getKnown({divisor - 1}),
                              width)
               : getArbitraryFunctionOf(lhs, rhs);
  UniformityLatticeValue quotient =
      shiftRight(lhs, std::min(countKnownTrailingZeros(rhs), width - 1), width);
  if (!isShift && divisor && lhs.modulus % divisor == 0 &&
      isProvenNonNegative(lhs, width)) {
    quotient = withoutOffsets(lhs);
    quotient.alignment = 0;
    quotient.addDependence(UniformityLatticeValue::getKnown(
        tables.apply(FloorDiv, {lhs.residue, lhs.offsets.table}, {divisor},
                     width),
        lhs.offsetSource));
  } else if (!isShift) {
    quotient = getArbitraryFunctionOf(quotient, rhs);
  }
  quotient.isNonNegative =
      isProvenNonNegative(lhs, width) && isProvenNonNegative(rhs, width);
  return quotient;
}

/// Returns whether a larger offset makes `state` larger, so that a comparison
/// may subtract its table from that of the other operand.
static bool isMonotonicInOffsets(const UniformityLatticeValue &state,
                                 bool isSigned, unsigned width) {
  if (state.isKnown())
    return isProvenNonNegative(state, width);
  return !state.offsets.table ||
         ((isSigned || !state.mayWrap) &&
          state.offsets.table->maxValue <= getLowBitMask(minIndexWidth - 2));
}

/// Returns the per-thread threshold with which `lhs < rhs` compares the
/// difference of the bases, if both are multiples of a modulus that is not a
/// power of two, as in a block of 96 threads.
std::optional<ThreadOffsets>
IntegerTransferFunctions::compareCongruences(const UniformityLatticeValue &lhs,
                                             const UniformityLatticeValue &rhs,
                                             unsigned width) {
  Congruence lhsCongruence = getCongruence(lhs, width),
             rhsCongruence = getCongruence(rhs, width);
  uint64_t modulus = std::gcd(lhsCongruence.modulus, rhsCongruence.modulus);
  if (llvm::isPowerOf2_64(modulus))
    return std::nullopt;
  ThreadOffsets limit = tables.apply(
      Sub, {uint64_t(rhsCongruence.residue - 1), rhs.offsets.table},
      {uint64_t(lhsCongruence.residue), lhs.offsets.table}, width);
  return tables.apply(FloorDiv, limit, {modulus}, width);
}

UniformityLatticeValue
IntegerTransferFunctions::compare(IntOp op, const UniformityLatticeValue &lhs,
                                  const UniformityLatticeValue &rhs,
                                  unsigned width) {
  if (op == SLess && rhs.getConstant() == 0 && isProvenNonNegative(lhs, width))
    return UniformityLatticeValue::getKnown({0});
  UniformityLatticeValue result =
      getArbitraryFunctionOf(withoutOffsets(lhs), withoutOffsets(rhs));
  if (lhs.offsets.table == rhs.offsets.table &&
      (op == Eq || !lhs.offsets.table))
    return result;
  Value source = lhs.offsets.table ? lhs.offsetSource : rhs.offsetSource;
  bool areMonotonic = op != Eq && !mayOverflow(width) &&
                      isMonotonicInOffsets(lhs, op == SLess, width) &&
                      isMonotonicInOffsets(rhs, op == SLess, width);
  if (std::optional<ThreadOffsets> limit =
          areMonotonic ? compareCongruences(lhs, rhs, width) : std::nullopt;
      limit && !limit->table)
    return result;
  unsigned lowBitCount = std::min(lhs.alignment, rhs.alignment);
  ThreadOffsets order =
      tables.apply(op == Eq ? Eq : ULess, getLowBits(lhs, lowBitCount, width),
                   getLowBits(rhs, lowBitCount, width), width);
  ThreadOffsets lhsHighBits =
                    tables.apply(LShr, lhs.offsets, {lowBitCount}, width),
                rhsHighBits =
                    tables.apply(LShr, rhs.offsets, {lowBitCount}, width);

  // `lhs < rhs` is `high(lhs) < high(rhs) + order`, so the result depends on
  // the tables only through one difference.
  bool hasOneTable = !lhs.offsets.table || !rhs.offsets.table;
  if (op != Eq && (hasOneTable ? (lhs.offsets.table ? lhs : rhs).isKnown()
                               : areMonotonic)) {
    ThreadOffsets limit =
        tables.apply(Add, rhsHighBits,
                     tables.cast(order, 1, width, /*isSigned=*/false), width);
    result.addDependence(UniformityLatticeValue::getKnown(
        tables.apply(Sub, limit, lhsHighBits, width), source));
    return result;
  }
  for (ThreadOffsets part : {lhsHighBits, rhsHighBits, order})
    result.addDependence(UniformityLatticeValue::getKnown(part, source));
  return result;
}

UniformityLatticeValue
IntegerTransferFunctions::apply(IntOp op, UniformityLatticeValue lhs,
                                UniformityLatticeValue rhs, unsigned width) {
  assert(width >= 1 && width <= 64 && "expected a width of 1 to 64 bits");
  for (UniformityLatticeValue *operand : {&lhs, &rhs})
    if (operand->tableDepth >= UniformityLatticeValue::maxTableDepth)
      *operand = operand->foldTableIntoBase();
  std::optional<uint64_t> amount = rhs.getConstant();
  UniformityLatticeValue result;
  if (lhs.isKnown() && rhs.isKnown()) {
    result = withAlignment(combineBases(lhs, rhs),
                           UniformityLatticeValue::noBaseAlignment, width);
    result.offsets = tables.apply(op, lhs.offsets, rhs.offsets, width);
  } else if (op == Add || op == Sub) {
    result = add(op, lhs, rhs, width);
  } else if (op == Mul) {
    result = multiply(lhs, rhs, width);
  } else if (op <= Xor) {
    result = applyBitwise(op, lhs, rhs, width);
  } else if (op <= AShr && (!amount || *amount >= width)) {
    result = withAlignment(
        getArbitraryFunctionOf(lhs, rhs),
        op == Shl ? std::min(countKnownTrailingZeros(lhs), width - 1) : 0,
        width);
  } else if (op == Shl) {
    result = multiply(
        lhs, UniformityLatticeValue::getKnown({uint64_t(1) << *amount}), width);
  } else if (op <= AShr) {
    result = shiftRight(lhs, *amount, width);
  } else if (op <= SRem) {
    result = divide(op, lhs, rhs, width);
  } else if (op <= SMax) {
    result = withAlignment(
        getArbitraryFunctionOf(lhs, rhs),
        std::min(countKnownTrailingZeros(lhs), countKnownTrailingZeros(rhs)),
        width);
    result.isNonNegative =
        isProvenNonNegative(lhs, width) && isProvenNonNegative(rhs, width);
  } else {
    result = compare(op, lhs, rhs, width);
  }
  const ThreadTable *table = result.offsets.table;
  result.tableDepth = table ? result.tableDepth + (table != lhs.offsets.table &&
                                                   table != rhs.offsets.table)
                            : 0;
  return result;
}

UniformityLatticeValue
IntegerTransferFunctions::cast(UniformityLatticeValue operand,
                               unsigned fromWidth, unsigned toWidth,
                               bool isSigned) {
  if (fromWidth == toWidth)
    return operand;
  UniformityLatticeValue result = operand;
  if (operand.isKnown() || toWidth < fromWidth) {
    result.offsets = tables.cast(operand.offsets, fromWidth, toWidth, isSigned);
    if (mayOverflow(toWidth)) {
      result.mayWrap = true;
      result.isNonNegative = false;
      setCongruence(result, {1, 0}, toWidth);
    }
    return withAlignment(result, operand.alignment, toWidth);
  }
  if (mayOverflow(fromWidth) || (!isSigned && operand.mayWrap)) {
    result = getHighBits(operand, operand.alignment, fromWidth);
    result.offsets =
        tables.cast(getLowBits(operand, operand.alignment, fromWidth),
                    fromWidth, toWidth, /*isSigned=*/false);
  } else {
    result.offsets.table = tables
                               .cast({0, operand.offsets.table}, fromWidth,
                                     toWidth, /*isSigned=*/true)
                               .table;
  }
  return result;
}

UniformityLatticeValue
IntegerTransferFunctions::select(const UniformityLatticeValue &condition,
                                 const UniformityLatticeValue &trueValue,
                                 const UniformityLatticeValue &falseValue,
                                 unsigned width) {
  if (std::optional<uint64_t> constant = condition.getConstant())
    return *constant ? trueValue : falseValue;
  if (condition.isKnown() && trueValue.isKnown() && falseValue.isKnown()) {
    UniformityLatticeValue difference =
        apply(And, apply(Xor, trueValue, falseValue, width),
              cast(condition, 1, width, /*isSigned=*/true), width);
    return apply(Xor, falseValue, difference, width);
  }
  UniformityLatticeValue result =
      UniformityLatticeValue::join(trueValue, falseValue, width);
  if (!result.isKnown())
    result.addDependence(condition);
  return result;
}
