//===- IntegerPrimitives.cpp - Integer primitives -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/IR/Semantics.h"
#include "PrimitiveTable.h"

#include <bit>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using enum Modifiers::Flag;
using U = uint64_t;

const Primitive *interpreter::findPrimitive(StringRef name) {
  static const PrimitiveTable table = [] {
    PrimitiveTable table;
    addIntegerPrimitives(table);
    addFloatPrimitives(table);
    return table;
  }();
  auto entry = table.entries.find(name);
  return entry == table.entries.end() ? nullptr : &entry->second;
}

TaggedValue Primitive::evaluate(EvaluationContext context, Taint origin,
                                const TaggedValue &a, const TaggedValue &b,
                                const TaggedValue &c) const {
  U bits = scalarFunction(context, a.bits, b.bits, c.bits) &
           context.resultType.getMask();
  Taint taint = std::max({a.taint, b.taint, c.taint});
  return {bits, !taint && (context.isPoison || context.fault) ? origin : taint};
}

void PrimitiveTable::addOutOfLine(StringRef name, unsigned arity,
                                  U (*scalar)(EvaluationContext &, U, U, U)) {
  auto lanes = [](Machine &machine, const PrimitiveApplication &application,
                  ThreadRange threads) {
    for (ThreadIndex t : threads)
      machine[application.result][t] = application.primitive->evaluate(
          application.context, application.origin,
          machine[application.operands[0]][t],
          machine[application.operands[1]][t],
          machine[application.operands[2]][t]);
  };
  assert(!entries.contains(name) && "primitive names must be unique");
  entries[name] = {arity, /*returnsBool=*/false, scalar, lanes};
}

void PrimitiveTable::reportFault(Machine &machine, ThreadIndex thread,
                                 const char *fault, Taint divisor) {
  if (machine.checkUse(thread, {0, divisor}, "a divisor"))
    machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
      return std::string(fault) + " in '" + machine.getCurrentOpName() + "'";
    });
}

/// Returns whether `F`, applied to `a` and `b`, overflows the operand type.
template <typename F>
static bool overflows(const EvaluationContext &c, bool isSigned, U a, U b) {
  // Operands of up to 32 bits cannot overflow 64 bits, which are faster.
  if (c.type.bits <= 32) {
    U exact = isSigned ? F()(c.signExtend(a), c.signExtend(b)) : F()(a, b);
    return isSigned ? int64_t(exact) != c.signExtend(exact)
                    : exact > c.type.getMask();
  }
  if (!isSigned)
    return F()(__uint128_t(a), __uint128_t(b)) > c.type.getMask();
  __int128_t exact =
      F()(__int128_t(c.signExtend(a)), __int128_t(c.signExtend(b)));
  return exact != c.signExtend(U(exact));
}

template <typename F>
static void addWrappingOperation(PrimitiveTable &table,
                                 const std::string &name) {
  table.add<i32, i64>(
      name,
      [](EvaluationContext &c, U a, U b) -> U {
        if (c.flags) {
          c.poisonIf(NoSignedWrap, overflows<F>(c, true, a, b));
          c.poisonIf(NoUnsignedWrap, overflows<F>(c, false, a, b));
        }
        return F()(a, b);
      },
      std::is_same<F, std::multiplies<>>());
  table.add("s" + name + ".overflows", [](EvaluationContext &c, U a, U b) {
    return overflows<F>(c, true, a, b);
  });
  table.add("u" + name + ".overflows", [](EvaluationContext &c, U a, U b) {
    return overflows<F>(c, false, a, b);
  });
  table.add("s" + name + ".sat", [](EvaluationContext &c, U a, U b) -> U {
    return std::clamp<__int128_t>(
        F()(__int128_t(c.signExtend(a)), __int128_t(c.signExtend(b))),
        llvm::minIntN(c.type.bits), llvm::maxIntN(c.type.bits));
  });
}

/// Returns `b`, or records a fault and returns 1 if `b` is zero.
static U checkDivisor(EvaluationContext &c, U b) {
  if (!b)
    c.fault = "division by zero";
  return b ? b : 1;
}

static int64_t checkSignedDivisor(EvaluationContext &c, U a, U b) {
  if (c.signExtend(a) != llvm::minIntN(c.type.bits) || c.signExtend(b) != -1)
    return b ? c.signExtend(b) : checkDivisor(c, b);
  c.fault = "signed division overflow";
  return 1;
}

static void addDivisions(PrimitiveTable &table) {
  table.add("udiv", [](EvaluationContext &c, U a, U b) -> U {
    b = checkDivisor(c, b);
    c.poisonIf(Exact, a % b);
    return a / b;
  });
  table.add("sdiv", [](EvaluationContext &c, U a, U b) -> U {
    int64_t divisor = checkSignedDivisor(c, a, b);
    c.poisonIf(Exact, c.signExtend(a) % divisor);
    return c.signExtend(a) / divisor;
  });
  table.add("urem", [](EvaluationContext &c, U a, U b) -> U {
    return a % checkDivisor(c, b);
  });
  table.add("srem", [](EvaluationContext &c, U a, U b) -> U {
    return c.signExtend(a) % checkSignedDivisor(c, a, b);
  });
  // In arith and index, the remainder of INT_MIN by -1 is 0.
  table.add("srem.total", [](EvaluationContext &c, U a, U b) -> U {
    return c.signExtend(b) == -1
               ? 0
               : c.signExtend(a) % checkSignedDivisor(c, a, b);
  });
  table.add("ceildivu", [](EvaluationContext &c, U a, U b) -> U {
    return llvm::divideCeil(a, checkDivisor(c, b));
  });
  table.add("ceildivs", [](EvaluationContext &c, U a, U b) -> U {
    return llvm::divideCeilSigned(c.signExtend(a), checkSignedDivisor(c, a, b));
  });
  table.add("floordivs", [](EvaluationContext &c, U a, U b) -> U {
    return llvm::divideFloorSigned(c.signExtend(a),
                                   checkSignedDivisor(c, a, b));
  });
}

static U checkShiftAmount(EvaluationContext &c, U amount) {
  c.isPoison = amount >= c.type.bits;
  return c.isPoison ? 0 : amount;
}

template <ShiftKind kind>
static void addClampedShift(PrimitiveTable &table, StringRef name) {
  table.add(name, [](EvaluationContext &c, U a, U b) -> U {
    semantics::ConstantAlgebra ops;
    return semantics::shift(ops, kind, APInt(c.type.bits, a), APInt(64, b))
        .getZExtValue();
  });
}

static void addShifts(PrimitiveTable &table) {
  table.add<i32, i64>("shl", [](EvaluationContext &c, U a, U b) -> U {
    b = checkShiftAmount(c, b);
    c.poisonIf(NoUnsignedWrap, (a << b & c.type.getMask()) >> b != a);
    c.poisonIf(NoSignedWrap, c.signExtend(a << b) >> b != c.signExtend(a));
    return a << b;
  });
  table.add<i32, i64>("lshr", [](EvaluationContext &c, U a, U b) -> U {
    b = checkShiftAmount(c, b);
    c.poisonIf(Exact, a >> b << b != a);
    return a >> b;
  });
  table.add<i32, i64>("ashr", [](EvaluationContext &c, U a, U b) -> U {
    b = checkShiftAmount(c, b);
    c.poisonIf(Exact, a >> b << b != a);
    return c.signExtend(a) >> b;
  });
  addClampedShift<ShiftKind::Left>(table, "shl.clamp");
  addClampedShift<ShiftKind::LogicalRight>(table, "lshr.clamp");
  addClampedShift<ShiftKind::ArithmeticRight>(table, "ashr.clamp");
  table.add("fshl", [](EvaluationContext &c, U high, U low, U amount) -> U {
    amount %= c.type.bits;
    return amount ? high << amount | low >> (c.type.bits - amount) : high;
  });
  table.add("fshr", [](EvaluationContext &c, U high, U low, U amount) -> U {
    amount %= c.type.bits;
    return amount ? low >> amount | high << (c.type.bits - amount) : low;
  });
}

template <typename F>
static void addComparisons(PrimitiveTable &table, const std::string &name) {
  table.add<i32, i64>("u" + name, [](EvaluationContext &c, U a, U b) {
    c.poisonIf(Exact, c.signExtend(a ^ b) < 0);
    return F()(a, b);
  });
  table.add<i32, i64>("s" + name, [](EvaluationContext &c, U a, U b) {
    c.poisonIf(Exact, c.signExtend(a ^ b) < 0);
    return F()(c.signExtend(a), c.signExtend(b));
  });
}

static void addBitOperations(PrimitiveTable &table) {
  table.add<i32, i64>(
      "and", [](EvaluationContext &, U a, U b) { return a & b; },
      std::true_type());
  table.add<i32, i64>(
      "or",
      [](EvaluationContext &c, U a, U b) {
        c.poisonIf(Exact, a & b);
        return a | b;
      },
      std::true_type());
  table.add<i32, i64>("xor",
                      [](EvaluationContext &, U a, U b) { return a ^ b; });
  table.add("not", [](EvaluationContext &, U a) { return ~a; });
  table.add("ctpop",
            [](EvaluationContext &, U a) -> U { return std::popcount(a); });
  table.add("ctlz", [](EvaluationContext &c, U a) -> U {
    c.poisonIf(Exact, !a);
    return std::countl_zero(a) - (64 - c.type.bits);
  });
  table.add("cttz", [](EvaluationContext &c, U a) -> U {
    c.poisonIf(Exact, !a);
    return a ? std::countr_zero(a) : c.type.bits;
  });
  table.add("bitreverse", [](EvaluationContext &c, U a) {
    return llvm::reverseBits(a) >> (64 - c.type.bits);
  });
  table.add("bswap", [](EvaluationContext &c, U a) {
    return llvm::byteswap(a) >> (64 - c.type.bits);
  });
  // In PTX's `prmt`, each selector nibble selects a byte. Its top bit
  // replicates that byte's sign instead.
  table.add("prmt", [](EvaluationContext &, U low, U high, U selectors) {
    U result = 0;
    for (unsigned i = 0; i < 4; ++i) {
      U selector = selectors >> 4 * i;
      auto byte = int8_t((high << 32 | low) >> 8 * (selector & 7));
      result |= U(uint8_t(selector & 8 ? byte >> 7 : byte)) << 8 * i;
    }
    return result;
  });
  // In GCN's `v_perm_b32`, each selector byte selects a byte, a sign, zero or
  // 0xff.
  table.add("perm", [](EvaluationContext &, U high, U low, U selectors) {
    U result = 0, concatenated = high << 32 | low;
    for (unsigned i = 0; i < 4; ++i) {
      uint8_t selector = selectors >> 8 * i;
      U byte = selector < 8 ? concatenated >> 8 * selector
               : selector < 12
                   ? -(concatenated >> (16 * (selector - 8) + 15) & 1)
                   : -U(selector != 12);
      result |= (byte & 0xff) << 8 * i;
    }
    return result;
  });
}

void interpreter::addIntegerPrimitives(PrimitiveTable &table) {
  addWrappingOperation<std::plus<>>(table, "add");
  addWrappingOperation<std::minus<>>(table, "sub");
  addWrappingOperation<std::multiplies<>>(table, "mul");
  addDivisions(table);
  addShifts(table);
  addBitOperations(table);
  addComparisons<std::less<>>(table, "lt");
  addComparisons<std::less_equal<>>(table, "le");
  addComparisons<std::greater<>>(table, "gt");
  addComparisons<std::greater_equal<>>(table, "ge");
  table.add<i32, i64>("eq",
                      [](EvaluationContext &, U a, U b) { return a == b; });
  table.add<i32, i64>("ne",
                      [](EvaluationContext &, U a, U b) { return a != b; });
  table.add("ucmp", [](EvaluationContext &, U a, U b) -> U {
    return (a > b) - (a < b);
  });
  table.add("scmp", [](EvaluationContext &c, U a, U b) -> U {
    return (c.signExtend(a) > c.signExtend(b)) -
           (c.signExtend(a) < c.signExtend(b));
  });

  table.add("umin",
            [](EvaluationContext &, U a, U b) { return std::min(a, b); });
  table.add("umax",
            [](EvaluationContext &, U a, U b) { return std::max(a, b); });
  table.add("smin", [](EvaluationContext &c, U a, U b) {
    return c.signExtend(a) < c.signExtend(b) ? a : b;
  });
  table.add("smax", [](EvaluationContext &c, U a, U b) {
    return c.signExtend(a) > c.signExtend(b) ? a : b;
  });
  table.add("abs", [](EvaluationContext &c, U a) {
    c.poisonIf(Exact, c.signExtend(a) == llvm::minIntN(c.type.bits));
    return c.signExtend(a) < 0 ? -a : a;
  });
  table.add("uadd.sat", [](EvaluationContext &c, U a, U b) {
    return b > c.type.getMask() - a ? c.type.getMask() : a + b;
  });
  table.add("usub.sat",
            [](EvaluationContext &, U a, U b) { return a > b ? a - b : 0; });
  table.add("umulhi", [](EvaluationContext &c, U a, U b) -> U {
    return __uint128_t(a) * b >> c.type.bits;
  });
  table.add("smulhi", [](EvaluationContext &c, U a, U b) -> U {
    return __int128_t(c.signExtend(a)) * c.signExtend(b) >> c.type.bits;
  });
  table.add("ipowi", [](EvaluationContext &c, U base, U power) -> U {
    if (c.signExtend(power) < 0 && !base)
      c.fault = "zero to a negative power";
    if (c.signExtend(power) < 0 && base != 1 && c.signExtend(base) != -1)
      return 0;
    U result = 1;
    for (; power; power >>= 1) {
      result *= power & 1 ? base : 1;
      base *= base;
    }
    return result;
  });
  table.add<i32, i64>(
      "madd", [](EvaluationContext &, U a, U b, U c) { return a * b + c; });

  table.add<i32>("zext", [](EvaluationContext &c, U a) {
    c.poisonIf(Exact, c.signExtend(a) < 0);
    return a;
  });
  table.add<i32>(
      "sext", [](EvaluationContext &c, U a) -> U { return c.signExtend(a); });
  table.add<i64>("trunc", [](EvaluationContext &c, U a) {
    c.poisonIf(NoUnsignedWrap, a > c.resultType.getMask());
    c.poisonIf(NoSignedWrap, !llvm::isIntN(c.resultType.bits, c.signExtend(a)));
    return a;
  });

  // These operations exist only as atomics.
  table.add("xchg", [](EvaluationContext &, U, U b) { return b; });
  table.add("nand", [](EvaluationContext &, U a, U b) { return ~(a & b); });
  table.add("uinc.wrap",
            [](EvaluationContext &, U a, U b) { return a >= b ? 0 : a + 1; });
  table.add("udec.wrap", [](EvaluationContext &, U a, U b) {
    return !a || a > b ? b : a - 1;
  });
  table.add("usub.cond",
            [](EvaluationContext &, U a, U b) { return a >= b ? a - b : a; });
}
