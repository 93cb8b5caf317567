//===- UniformityLatticeTest.cpp - Tests of the uniformity lattice --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Evaluates random integer expressions twice: on lattice values, and with APInt
// in every thread of two clusters of two workgroups. Each lattice value must
// describe its concrete values.

#include "GpuSafe/Analysis/Uniformity/IntegerTransferFunctions.h"
#include "UnitTest.h"

#include "llvm/ADT/APInt.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::unittest;

namespace {
struct Expression {
  UniformityLatticeValue state;
  /// The concrete value in each thread of `ExpressionGenerator::threadIds`.
  SmallVector<APInt, 0> values;
  std::string text;
};

/// Generates expressions of one width.
class ExpressionGenerator {
public:
  ExpressionGenerator(RandomGenerator &random, bool isStrict);

  /// Returns an expression over earlier ones, or nothing if it would have
  /// undefined behavior or violate the assumptions of the non-strict mode.
  std::optional<Expression> generateExpression();
  /// Fails the test unless `state` describes the values of `expression`.
  bool checkSoundness(const UniformityLatticeValue &state,
                      const Expression &expression, unsigned valueWidth);
  /// Generates `count` expressions, and checks each.
  void growPool(unsigned count);
  const Expression &drawOperand() {
    return pool[random.drawBelow(pool.size())];
  }

  const unsigned width;

private:
  Expression generateConstant(uint64_t value);
  Expression generateLeaf();
  bool allowsUnsignedUse(const Expression &operand) const;
  std::optional<Expression> applyBinary(IntOp op, const Expression &lhs,
                                        const Expression &rhs);
  Expression applyCast(const Expression &operand, unsigned toWidth,
                       bool isSigned);
  Expression applySelect(const Expression &condition, const Expression &lhs,
                         const Expression &rhs);

  RandomGenerator &random;
  bool isStrict;
  ThreadTables tables;
  IntegerTransferFunctions transferFunctions;
  /// Each ID has the layout of an `InvariantIdMask`.
  SmallVector<unsigned> threadIds;
  SmallVector<Expression, 0> pool;
};
} // namespace

static std::optional<APInt> computeConcrete(IntOp op, const APInt &lhs,
                                            const APInt &rhs) {
  using enum IntOp;
  using namespace llvm::APIntOps;
  bool isSignedDivision = op == SDiv || op == SRem || op == FloorDiv;
  if ((isSignedDivision || op == UDiv || op == URem) && rhs.isZero())
    return std::nullopt;
  if (isSignedDivision && lhs.isMinSignedValue() && rhs.isAllOnes())
    return std::nullopt;
  switch (op) {
  case Add:
    return lhs + rhs;
  case Sub:
    return lhs - rhs;
  case Mul:
    return lhs * rhs;
  case And:
    return lhs & rhs;
  case Or:
    return lhs | rhs;
  case Xor:
    return lhs ^ rhs;
  case Shl:
    return lhs.shl(rhs);
  case LShr:
    return lhs.lshr(rhs);
  case AShr:
    return lhs.ashr(rhs);
  case UDiv:
    return lhs.udiv(rhs);
  case SDiv:
    return lhs.sdiv(rhs);
  case FloorDiv:
    return RoundingSDiv(lhs, rhs, APInt::Rounding::DOWN);
  case URem:
    return lhs.urem(rhs);
  case SRem:
    return lhs.srem(rhs);
  case UMin:
    return umin(lhs, rhs);
  case UMax:
    return umax(lhs, rhs);
  case SMin:
    return smin(lhs, rhs);
  case SMax:
    return smax(lhs, rhs);
  case Eq:
    return APInt(1, lhs == rhs);
  case ULess:
    return APInt(1, lhs.ult(rhs));
  case SLess:
    return APInt(1, lhs.slt(rhs));
  }
  llvm_unreachable("unknown IntOp");
}

ExpressionGenerator::ExpressionGenerator(RandomGenerator &random, bool isStrict)
    : width(random.drawFrom({8, 16, 32, 32, 64})), random(random),
      isStrict(isStrict), tables(random.drawFrom({8, 12, 16, 24})),
      transferFunctions(tables, isStrict) {
  for (unsigned workgroup = 0; workgroup < 4; ++workgroup)
    for (unsigned thread = 0; thread < tables.getThreadCount(); ++thread)
      threadIds.push_back(workgroup * (workgroupInvariantMask + 1) + thread);
  for (unsigned index = 0; index < 5; ++index)
    pool.push_back(generateLeaf());
}

Expression ExpressionGenerator::generateConstant(uint64_t value) {
  APInt constant = APInt(64, value).trunc(width);
  return {UniformityLatticeValue::getKnown({constant.getZExtValue()}),
          SmallVector<APInt, 0>(threadIds.size(), constant),
          std::to_string(int64_t(value))};
}

Expression ExpressionGenerator::generateLeaf() {
  Expression leaf;
  if (random.drawBool(40)) {
    unsigned divisor = random.drawFrom({1, 1, 2, 3, 4});
    unsigned modulus = random.drawFrom({2, 4, 1024, 1024});
    leaf.state = UniformityLatticeValue::getKnown(
        tables.getThreadIndex(divisor, modulus, width));
    for (unsigned id : threadIds)
      leaf.values.emplace_back(width, (id & workgroupInvariantMask) / divisor %
                                          modulus);
    leaf.text =
        "tid/" + std::to_string(divisor) + "%" + std::to_string(modulus);
    return leaf;
  }

  auto mask = random.drawFrom<InvariantIdMask>(
      {0, 3, workgroupInvariantMask, workgroupInvariantMask,
       clusterInvariantMask, gridInvariantMask});
  leaf.state = UniformityLatticeValue::getUnknown(mask, nullptr);
  leaf.state.isNonNegative = !isStrict && random.drawBool();
  // Small values make comparisons with the thread index go both ways.
  bool isSmall = !isStrict || random.drawBool();
  uint64_t salt = random.drawBits();
  for (unsigned id : threadIds) {
    uint64_t bits = RandomGenerator(salt + (id & ~mask)).drawBits();
    if (isSmall)
      bits = bits % 8 - (leaf.state.isNonNegative ? 0 : 4);
    leaf.values.push_back(APInt(64, bits).trunc(width));
  }
  leaf.text = (leaf.state.isNonNegative ? "size" : "data") +
              std::to_string(pool.size());
  return leaf;
}

/// Returns whether `operand` may be zero-extended or compared as unsigned.
/// Outside strict mode, the sums and products in such an operand are assumed
/// not to overflow as unsigned numbers either.
bool ExpressionGenerator::allowsUnsignedUse(const Expression &operand) const {
  unsigned operandWidth = operand.values[0].getBitWidth();
  if (isStrict || operandWidth < 32 || operand.state.isKnown())
    return true;
  for (auto [id, value] : llvm::zip_equal(threadIds, operand.values)) {
    APInt base = value - operand.state.offsets.getValue(
                             id & workgroupInvariantMask, operandWidth);
    bool sumOverflows = base.isNegative() != value.isNegative();
    bool productOverflows = value.isNegative() && operand.state.modulus > 1;
    if (productOverflows || (sumOverflows && !operand.state.mayWrap))
      return false;
  }
  return true;
}

std::optional<Expression>
ExpressionGenerator::applyBinary(IntOp op, const Expression &lhs,
                                 const Expression &rhs) {
  if (op == IntOp::ULess && !(allowsUnsignedUse(lhs) && allowsUnsignedUse(rhs)))
    return std::nullopt;
  Expression result;
  for (auto [lhsValue, rhsValue] : llvm::zip_equal(lhs.values, rhs.values)) {
    std::optional<APInt> value = computeConcrete(op, lhsValue, rhsValue);
    // Operands of 15 bits cannot overflow a sum or a product of 32 bits.
    bool mustNotOverflow = !isStrict && width >= 32;
    if (!value || (mustNotOverflow && (!value->isSignedIntN(15) ||
                                       (op == IntOp::Shl && rhsValue.ugt(15)))))
      return std::nullopt;
    result.values.push_back(*value);
  }
  result.state = transferFunctions.apply(op, lhs.state, rhs.state, width);
  result.text =
      (stringifyIntOp(op) + "(" + lhs.text + ", " + rhs.text + ")").str();
  return result;
}

Expression ExpressionGenerator::applyCast(const Expression &operand,
                                          unsigned toWidth, bool isSigned) {
  Expression result;
  result.state = transferFunctions.cast(
      operand.state, operand.values[0].getBitWidth(), toWidth, isSigned);
  for (const APInt &value : operand.values)
    result.values.push_back(isSigned ? value.sextOrTrunc(toWidth)
                                     : value.zextOrTrunc(toWidth));
  result.text = (isSigned ? "sext" : "zext") + std::to_string(toWidth) + "(" +
                operand.text + ")";
  return result;
}

Expression ExpressionGenerator::applySelect(const Expression &condition,
                                            const Expression &lhs,
                                            const Expression &rhs) {
  Expression result;
  result.state =
      transferFunctions.select(condition.state, lhs.state, rhs.state, width);
  for (auto [index, value] : llvm::enumerate(condition.values))
    result.values.push_back((value.isOne() ? lhs : rhs).values[index]);
  result.text =
      "(" + condition.text + " ? " + lhs.text + " : " + rhs.text + ")";
  return result;
}

std::optional<Expression> ExpressionGenerator::generateExpression() {
  const Expression &lhs = drawOperand();
  if (random.drawBool(10)) {
    unsigned otherWidth = random.drawFrom({8, 16, 32, 64});
    bool isSigned = random.drawBool() || !allowsUnsignedUse(lhs);
    Expression converted = applyCast(lhs, otherWidth, isSigned);
    if (!checkSoundness(converted.state, converted, otherWidth))
      return std::nullopt;
    return applyCast(converted, width,
                     random.drawBool() || !allowsUnsignedUse(converted));
  }

  // Sums and products build the aligned bases that the other ops split.
  auto op = random.drawBool()
                ? random.drawFrom({IntOp::Add, IntOp::Add, IntOp::Mul})
                : IntOp(random.drawBelow(unsigned(IntOp::SLess) + 1));
  Expression rhs = random.drawBool(op == IntOp::Mul ? 85 : 40)
                       ? generateConstant(random.drawFrom<int64_t>(
                             {0, 1, 2, 3, 4, 6, 7, 8, 12, 16, 24, 64, -1, -8}))
                       : drawOperand();
  std::optional<Expression> result = random.drawBool(80)
                                         ? applyBinary(op, lhs, rhs)
                                         : applyBinary(op, rhs, lhs);
  if (!result || op < IntOp::Eq)
    return result;
  if (!checkSoundness(result->state, *result, 1))
    return std::nullopt;
  if (random.drawBool(30))
    return applyCast(*result, width, random.drawBool());
  const Expression &trueValue = drawOperand();
  return applySelect(*result, trueValue, drawOperand());
}

bool ExpressionGenerator::checkSoundness(const UniformityLatticeValue &state,
                                         const Expression &expression,
                                         unsigned valueWidth) {
  // The first base seen in each group of threads that must share one.
  DenseMap<unsigned, uint64_t> baseOfGroup;
  for (auto [id, value] : llvm::zip_equal(threadIds, expression.values)) {
    unsigned thread = id & workgroupInvariantMask;
    APInt base = value - state.offsets.getValue(thread, valueWidth);
    APInt basePlusConstant = base + state.offsets.constant;
    uint64_t groupBase =
        baseOfGroup
            .try_emplace(id & ~state.baseInvariantMask, base.getZExtValue())
            .first->second;

    StringRef violation;
    if (!base.isZero() && base.countr_zero() < state.alignment)
      violation = "alignment";
    else if (base != groupBase)
      violation = "invariant mask";
    else if (state.isNonNegative && value.isNegative())
      violation = "sign";
    else if (llvm::mod(basePlusConstant.getSExtValue(), state.modulus) !=
             state.residue)
      violation = "congruence";
    GPUSAFE_EXPECT(violation.empty())
        << "wrong " << violation << " for " << expression.text << " : i"
        << valueWidth << " = " << value << " in thread ID " << id << " with "
        << tables.getThreadCount() << " threads: " << state;
    if (!violation.empty())
      return false;
  }
  return true;
}

void ExpressionGenerator::growPool(unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    std::optional<Expression> expression = generateExpression();
    if (expression && checkSoundness(expression->state, *expression, width))
      pool.push_back(std::move(*expression));
  }
}

GPUSAFE_RANDOM_TEST(Lattice, StrictTransferFunctionsAreSound, 400) {
  ExpressionGenerator(random, /*isStrict=*/true).growPool(60);
}

GPUSAFE_RANDOM_TEST(Lattice, TransferFunctionsAreSoundWithoutOverflow, 400) {
  ExpressionGenerator(random, /*isStrict=*/false).growPool(60);
}

GPUSAFE_RANDOM_TEST(Lattice, JoinLaws, 200) {
  ExpressionGenerator generator(random, /*isStrict=*/random.drawBool());
  generator.growPool(30);
  auto join = [&](const UniformityLatticeValue &lhs,
                  const UniformityLatticeValue &rhs) {
    return UniformityLatticeValue::join(lhs, rhs, generator.width);
  };
  for (unsigned round = 0; round < 20; ++round) {
    const Expression &first = generator.drawOperand();
    const Expression &second = generator.drawOperand();
    UniformityLatticeValue a = first.state, b = second.state;
    UniformityLatticeValue c = generator.drawOperand().state;
    UniformityLatticeValue joined = join(a, b);

    // The join is an upper bound of both operands.
    generator.checkSoundness(joined, first, generator.width);
    generator.checkSoundness(joined, second, generator.width);
    GPUSAFE_EXPECT(!join(a, a).differsFrom(a)) << a;
    GPUSAFE_EXPECT(!join(b, a).differsFrom(joined)) << a << " and " << b;
    // A merge node that has absorbed its inputs must stop changing.
    GPUSAFE_EXPECT(!join(joined, b).differsFrom(joined)) << a << " and " << b;
    GPUSAFE_EXPECT(!join(joined, c).differsFrom(join(a, join(b, c))))
        << a << ", " << b << " and " << c;
  }
}

// Soundness alone would accept transfer functions that know nothing.
GPUSAFE_TEST(Lattice, ProvesAlignedBoundsCheckSubgroupUniform) {
  using State = UniformityLatticeValue;
  ThreadTables tables(256);
  IntegerTransferFunctions functions(tables, /*isStrict=*/false);
  auto multiply = [&](InvariantIdMask mask, uint64_t factor) {
    return functions.apply(IntOp::Mul, State::getUnknown(mask, nullptr),
                           State::getKnown({factor}), 32);
  };
  State threadId = State::getKnown(tables.getThreadIndex(1, 256, 32));
  State index = functions.apply(
      IntOp::Add, multiply(workgroupInvariantMask, 256), threadId, 32);
  auto compareWithMultipleOf = [&](uint64_t factor) {
    return functions
        .apply(IntOp::SLess, index, multiply(gridInvariantMask, factor), 32)
        .getInvariantMask();
  };
  GPUSAFE_EXPECT(threadId.getInvariantMask() == 0xf00) << threadId;
  GPUSAFE_EXPECT(index.getInvariantMask() == 0x300) << index;
  GPUSAFE_EXPECT(compareWithMultipleOf(16) == 0x30f);
  GPUSAFE_EXPECT(compareWithMultipleOf(32) == 0x31f);
  GPUSAFE_EXPECT(compareWithMultipleOf(256) == workgroupInvariantMask);

  std::string text;
  llvm::raw_string_ostream(text) << index;
  GPUSAFE_EXPECT(text == "base(mask 0x3ff, alignment 8, 0 mod 256) + "
                         "[0, 1, 2, 3, ...](mask 0xf00)")
      << text;
}
