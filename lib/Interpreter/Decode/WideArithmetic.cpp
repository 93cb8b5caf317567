//===- WideArithmetic.cpp - Integers of over 64 bits ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Wide integers are rare, so their operations use APInt for simplicity.
// Poison-generating flags are ignored.

#include "Elementwise.h"
#include "GpuSafe/IR/Semantics.h"
#include "Unsupported.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// One element of each operand. If the op has fewer than three operands, the
/// last one is repeated.
struct WideOperands {
  APInt a, b, c;
  /// The types of the first word of the first operand and of the result.
  ScalarType operandType, resultType;
  unsigned resultBitWidth;
};
} // namespace

/// Returns `std::nullopt` for poison. The caller resizes the result.
using WidePrimitive = std::optional<APInt> (*)(const WideOperands &);

template <ShiftKind kind, bool clamps>
static std::optional<APInt> shiftWide(const WideOperands &operands) {
  semantics::ConstantAlgebra ops;
  if (!clamps && operands.b.uge(operands.a.getBitWidth()))
    return std::nullopt;
  return semantics::shift(ops, kind, operands.a, operands.b);
}

template <bool isSigned>
static std::optional<APInt> convertWideToFloat(const WideOperands &operands) {
  APFloat value(operands.resultType.getSemantics());
  value.convertFromAPInt(operands.a, isSigned, APFloat::rmNearestTiesToEven);
  return value.bitcastToAPInt();
}

/// APFloat saturates a result that is out of range, and converts NaN to 0.
template <bool isSigned, bool saturates = false>
static std::optional<APInt> convertFloatToWide(const WideOperands &operands) {
  llvm::APSInt value(operands.resultBitWidth, !isSigned);
  bool isExact = false;
  if (APFloat(operands.operandType.getSemantics(), operands.a)
              .convertToInteger(value, APFloat::rmTowardZero, &isExact) ==
          APFloat::opInvalidOp &&
      !saturates)
    return std::nullopt;
  return value;
}

static std::optional<APInt> computeWidePower(const WideOperands &operands) {
  const APInt &base = operands.a, &exponent = operands.b;
  if (exponent.isNegative() && base.isZero())
    return std::nullopt;
  if (exponent.isNegative() && !base.abs().isOne())
    return APInt(1, 0);
  APInt power(base.getBitWidth(), 1);
  for (unsigned bit : llvm::reverse(llvm::seq(exponent.getActiveBits())))
    power = exponent[bit] ? power * power * base : power * power;
  return power;
}

template <APInt (APInt::*operation)(const APInt &, bool &) const>
static std::optional<APInt> testWideOverflow(const WideOperands &operands) {
  bool overflows = false;
  (void)(operands.a.*operation)(operands.b, overflows);
  return APInt(1, overflows);
}

static WidePrimitive findWidePrimitive(StringRef name) {
#define WIDE(name, result)                                                     \
  {                                                                            \
    name, [](const WideOperands &operands) -> std::optional<APInt> {           \
      [[maybe_unused]] const APInt &a = operands.a, &b = operands.b,           \
                                   &c = operands.c;                            \
      return result;                                                           \
    }                                                                          \
  }
#define DIVISION(name, result)                                                 \
  WIDE(name, b.isZero() ? std::nullopt : std::optional(result))
#define TEST(name) WIDE(#name, APInt(1, a.name(b)))
#define OVERFLOW_TEST(name)                                                    \
  {                                                                            \
    #name ".overflows", testWideOverflow<&APInt::name##_ov>                    \
  }
  using enum ShiftKind;
  using enum APInt::Rounding;
  namespace ops = llvm::APIntOps;
  // clang-format off
  static const llvm::StringMap<WidePrimitive> table = {
      WIDE("add", a + b), WIDE("sub", a - b), WIDE("mul", a * b),
      WIDE("and", a & b), WIDE("or", a | b), WIDE("xor", a ^ b),
      WIDE("zext", a), WIDE("sext", a), WIDE("trunc", a), WIDE("abs", a.abs()),
      WIDE("umin", ops::umin(a, b)), WIDE("umax", ops::umax(a, b)),
      WIDE("smin", ops::smin(a, b)), WIDE("smax", ops::smax(a, b)),
      WIDE("umulhi", ops::mulhu(a, b)), WIDE("smulhi", ops::mulhs(a, b)),
      WIDE("uadd.sat", a.uadd_sat(b)), WIDE("usub.sat", a.usub_sat(b)),
      WIDE("sadd.sat", a.sadd_sat(b)), WIDE("ssub.sat", a.ssub_sat(b)),
      WIDE("ucmp", APInt(2, a.ult(b) ? 3 : a != b)),
      WIDE("scmp", APInt(2, a.slt(b) ? 3 : a != b)),
      WIDE("ctpop", APInt(32, a.popcount())),
      WIDE("ctlz", APInt(32, a.countl_zero())),
      WIDE("cttz", APInt(32, a.countr_zero())),
      WIDE("bswap", a.byteSwap()), WIDE("bitreverse", a.reverseBits()),
      WIDE("fshl", ops::fshl(a, b, c)), WIDE("fshr", ops::fshr(a, b, c)),
      DIVISION("udiv", a.udiv(b)), DIVISION("sdiv", a.sdiv(b)),
      DIVISION("urem", a.urem(b)), DIVISION("srem", a.srem(b)),
      DIVISION("srem.total", a.srem(b)),
      DIVISION("ceildivu", ops::RoundingUDiv(a, b, UP)),
      DIVISION("ceildivs", ops::RoundingSDiv(a, b, UP)),
      DIVISION("floordivs", ops::RoundingSDiv(a, b, DOWN)),
      TEST(eq), TEST(ne), TEST(ult), TEST(ule), TEST(ugt), TEST(uge),
      TEST(slt), TEST(sle), TEST(sgt), TEST(sge),
      OVERFLOW_TEST(uadd), OVERFLOW_TEST(usub), OVERFLOW_TEST(umul),
      OVERFLOW_TEST(sadd), OVERFLOW_TEST(ssub), OVERFLOW_TEST(smul),
      {"ipowi", computeWidePower},
      {"sitofp", convertWideToFloat<true>},
      {"uitofp", convertWideToFloat<false>},
      {"fptosi", convertFloatToWide<true>},
      {"fptoui", convertFloatToWide<false>},
      {"fptosi.sat", convertFloatToWide<true, true>},
      {"fptoui.sat", convertFloatToWide<false, true>},
      {"shl", shiftWide<Left, false>}, {"shl.clamp", shiftWide<Left, true>},
      {"lshr", shiftWide<LogicalRight, false>},
      {"lshr.clamp", shiftWide<LogicalRight, true>},
      {"ashr", shiftWide<ArithmeticRight, false>},
      {"ashr.clamp", shiftWide<ArithmeticRight, true>}};
  // clang-format on
#undef OVERFLOW_TEST
#undef TEST
#undef DIVISION
#undef WIDE
  return table.lookup(name);
}

static unsigned countBits(ArrayRef<Reg> words) {
  return 64 * (words.size() - 1) + words.back().type.bits;
}

static APInt readWide(Machine &machine, ThreadIndex thread, ArrayRef<Reg> regs,
                      Taint &taint) {
  SmallVector<uint64_t, 2> words;
  for (Reg reg : regs) {
    words.push_back(machine[reg][thread].bits);
    taint = std::max(taint, machine[reg][thread].taint);
  }
  return APInt(countBits(regs), words);
}

Regs interpreter::emitWidePrimitive(Decoder &decoder, StringRef name,
                                    Type type) {
  Operation *op = decoder.op;
  Regs results = decoder.createRegisters(type);
  WidePrimitive compute = findWidePrimitive(name);
  if (!compute) {
    reportUnsupportedType(
        decoder, isWideInteger(type) ? type : op->getOperand(0).getType());
    return results;
  }
  auto vector = dyn_cast<VectorType>(type);
  size_t count = vector ? vector.getNumElements() : 1;
  std::array<Regs, 3> operands;
  for (auto [index, operand] : llvm::enumerate(operands))
    operand = decoder.getRegisters(
        op->getOperand(std::min<unsigned>(index, op->getNumOperands() - 1)));
  Taint origin = decoder.createTaint();
  bool isSigned = llvm::is_contained({"sext", "scmp", "ucmp"}, name);
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    for (size_t i = 0; i < count; ++i) {
      auto element = [&](ArrayRef<Reg> regs) {
        return regs.slice(regs.size() / count * i, regs.size() / count);
      };
      for (ThreadIndex thread : threads) {
        Taint taint = 0;
        auto read = [&](unsigned index) {
          return readWide(machine, thread, element(operands[index]), taint);
        };
        std::optional<APInt> result =
            compute({read(0), read(1), read(2), operands[0][0].type,
                     results[0].type, countBits(element(results))});
        unsigned bits = 64 * element(results).size();
        APInt wide = !result    ? APInt(bits, 0)
                     : isSigned ? result->sextOrTrunc(bits)
                                : result->zextOrTrunc(bits);
        for (auto [word, reg] : llvm::enumerate(element(results)))
          machine[reg][thread] = {wide.getRawData()[word] & reg.type.getMask(),
                                  taint || result ? taint : origin};
      }
    }
  });
  return results;
}
