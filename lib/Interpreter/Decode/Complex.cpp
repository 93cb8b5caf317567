//===- Complex.cpp - Decodes the complex dialect --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A complex number occupies two registers. The host's library computes each
// function in `long double`, whose range contains the square of every double,
// and each component is then rounded.

#include "Elementwise.h"
#include "Rounding.h"
#include "Unsupported.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#include <complex>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

using HostComplex = std::complex<long double>;
using HostComplexFunction = HostComplex (*)(HostComplex, HostComplex);

/// Returns `(ac - bd, ad + bc)` with each step rounded to `T`, except for a
/// part that is then not finite.
template <typename T>
static HostComplex multiplyComplex(HostComplex left, HostComplex right) {
  auto addProducts = [](long double a, long double b, long double c,
                        long double d) -> long double {
    // `volatile` keeps the host's compiler from fusing a product and the sum.
    volatile T first = T(a) * T(b), second = T(c) * T(d);
    T sum = first + second;
    return std::isfinite(sum) ? sum : a * b + c * d;
  };
  return {addProducts(left.real(), right.real(), -left.imag(), right.imag()),
          addProducts(left.real(), right.imag(), left.imag(), right.real())};
}

static HostComplex computeComplexExpm1(HostComplex z, HostComplex) {
  HostComplex power = std::exp(z);
  if (!(std::abs(z.real()) < 1))
    return power - 1.0L;
  long double halfSine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * halfSine * halfSine,
          power.imag()};
}

static HostComplex computeComplexLog1p(HostComplex z, HostComplex) {
  HostComplex logarithm = std::log(z + 1.0L);
  if (std::abs(z) < 0.5)
    logarithm.real(std::log1p(2 * z.real() + std::norm(z)) / 2);
  return logarithm;
}

/// Raises `base` to the integer in the real part of `exponent`.
static HostComplex computeComplexPowi(HostComplex base, HostComplex exponent) {
  if (exponent.real() < 0)
    base = 1.0L / base;
  std::optional<HostComplex> power;
  for (auto bits = uint64_t(std::abs(exponent.real())); bits; bits >>= 1) {
    if (bits & 1)
      power = power ? *power * base : base;
    base *= base;
  }
  return power.value_or(1);
}

static HostComplex computeComplexAtan2(HostComplex y, HostComplex x) {
  HostComplex rotated(-y.imag(), y.real());
  HostComplex logarithm =
      std::log((x + rotated) / std::sqrt((x + rotated) * (x - rotated)));
  return {logarithm.imag(), -logarithm.real()};
}

static HostComplexFunction findComplexFunction(StringRef name,
                                               ScalarType type) {
#define FUNCTION(name, result)                                                 \
  Case(name, [](HostComplex a, HostComplex b) -> HostComplex { return result; })
  return llvm::StringSwitch<HostComplexFunction>(name)
      .FUNCTION("abs", std::abs(a))
      .FUNCTION("angle", std::arg(a))
      .FUNCTION("cos", std::cos(a))
      .FUNCTION("div", a / b)
      .FUNCTION("exp", std::exp(a))
      .FUNCTION("log", std::log(a))
      .FUNCTION("pow", b == 0.0L ? 1 : std::pow(a, b))
      .FUNCTION("rsqrt", a == 0.0L || std::isinf(std::abs(a))
                             ? 1.0L / std::sqrt(a)
                             : std::conj(std::sqrt(a)) / std::abs(a))
      .FUNCTION("sign", a == 0.0L ? a : a / std::abs(a))
      .FUNCTION("sin", std::sin(a))
      .FUNCTION("sqrt", std::sqrt(a))
      .FUNCTION("tan", std::tan(a))
      .FUNCTION("tanh", std::tanh(a))
      .Case("atan2", computeComplexAtan2)
      .Case("expm1", computeComplexExpm1)
      .Case("log1p", computeComplexLog1p)
      .Case("mul",
            type == f64 ? multiplyComplex<double> : multiplyComplex<float>)
      .Case("powi", computeComplexPowi)
      .Default(nullptr);
#undef FUNCTION
}

/// Decodes the current op as a library function. `operands` are the components
/// of one or two complex numbers, or of one followed by an integer.
static bool decodeComplexFunction(Decoder &decoder, const Regs &operands) {
  ScalarType type = operands.front().type;
  HostComplexFunction function =
      findComplexFunction(decoder.op->getName().stripDialect(), type);
  if (!function)
    return false;
  if (Type last = decoder.op->getOperands().back().getType();
      isWideInteger(last))
    return reportUnsupportedType(decoder, last);
  Regs results = decoder.createRegisters(decoder.op->getResultTypes());
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    for (ThreadIndex thread : threads) {
      std::array<long double, 4> parts = {};
      Taint taint = 0;
      for (auto [part, reg] : llvm::zip(parts, operands)) {
        const TaggedValue &tagged = machine[reg][thread];
        taint = std::max(taint, tagged.taint);
        if (reg.type.kind == ScalarType::Float)
          part = toDouble(reg.type, tagged.bits);
        else
          part = llvm::SignExtend64(tagged.bits, reg.type.bits);
      }
      HostComplex value = function({parts[0], parts[1]}, {parts[2], parts[3]});
      for (auto [reg, part] :
           llvm::zip(results, std::array{value.real(), value.imag()}))
        machine[reg][thread] = {fromDouble(type, double(part)), taint};
    }
  });
  if (!isa<complex::MulOp>(decoder.op))
    for (Reg &result : results)
      result = emitUnspecifiedRounding(decoder, result);
  return decoder.bindResults(results);
}

bool interpreter::decodeComplex(Decoder &decoder) {
  Operation *op = decoder.op;
  Regs parts = decoder.getRegisters(op->getOperands());
  auto applyToParts = [&](StringRef primitive) {
    Modifiers modifiers = getModifiers(decoder);
    Reg real =
        decoder.emitPrimitive(primitive, {parts[0], parts[2]}, modifiers);
    return decoder.bindResults(
        {real,
         decoder.emitPrimitive(primitive, {parts[1], parts[3]}, modifiers)});
  };
  auto compareParts = [&] {
    // The value 1 is LLVM's predicate `oeq`.
    Reg predicate = decoder.getIndexConstant(1);
    Reg real = decoder.emitPrimitive("fcmp", {parts[0], parts[2], predicate});
    return decoder.emitPrimitive(
        "and",
        {real, decoder.emitPrimitive("fcmp", {parts[1], parts[3], predicate})});
  };
  Type type = op->getResult(0).getType();
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](complex::ConstantOp constant) {
        return decoder.bindResults(
            decoder.getConstant(type, constant.getValue()));
      })
      .Case<complex::CreateOp, complex::ReOp>(
          [&](Operation *) { return decoder.bindResults(parts); })
      .Case([&](complex::ImOp) { return decoder.bindResults(parts[1]); })
      .Case([&](complex::BitcastOp) {
        return decoder.bindResults(
            decoder.emitBitcast(parts, decoder.getLayout(type).scalars));
      })
      .Case([&](complex::AddOp) { return applyToParts("fadd"); })
      .Case([&](complex::SubOp) { return applyToParts("fsub"); })
      .Case<complex::NegOp, complex::ConjOp>([&](Operation *) {
        Reg real = isa<complex::NegOp>(op)
                       ? decoder.emitPrimitive("fneg", parts[0])
                       : parts[0];
        return decoder.bindResults(
            {real, decoder.emitPrimitive("fneg", parts[1])});
      })
      .Case(
          [&](complex::EqualOp) { return decoder.bindResults(compareParts()); })
      .Case([&](complex::NotEqualOp) {
        return decoder.bindResults(
            decoder.emitPrimitive("not", compareParts()));
      })
      .Default(
          [&](Operation *) { return decodeComplexFunction(decoder, parts); });
}
