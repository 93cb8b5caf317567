//===- Rounding.cpp - Results that are not rounded exactly ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Rounding.h describes the three classes of results.

#include "Rounding.h"
#include "../Machine/MemoryState.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

/// Returns the distance between the floats of `type` around `magnitude`.
static double getUlp(ScalarType type, double magnitude) {
  const llvm::fltSemantics &semantics = type.getSemantics();
  int exponent = std::max<int>(std::ilogb(magnitude),
                               APFloat::semanticsMinExponent(semantics));
  int precision = APFloat::semanticsPrecision(semantics);
  return std::ldexp(1.0, exponent + 1 - precision);
}

/// Returns the error of a library function's result. A comparison allows twice
/// the observed deviation, and OpenCL's largest bound is 16 ulps. A narrow
/// float is computed as an f32 and rounded once.
static unsigned getMaxErrorInUlps(ScalarType type) {
  return type.bits < 32 ? 1 : 8;
}

/// Adds `error` to the float `bits`, in the direction that the launch selects.
/// Equal errors may cancel, as in a quotient, so with an even seed a random
/// direction also depends on `thread`.
static uint64_t addRoundingError(Machine &machine, ScalarType type,
                                 uint64_t bits, double error,
                                 ThreadIndex thread = 0) {
  double value = toDouble(type, bits);
  if (!error || !std::isfinite(value) || !std::isfinite(error))
    return bits;
  machine.execution.hasUnspecifiedRounding = true;
  unsigned perturbation = machine.launch.perturbation;
  if (!perturbation)
    return bits;
  uint64_t key[] = {bits, perturbation, perturbation % 2 ? 0U : thread};
  bool isUpward =
      perturbation <= 2
          ? perturbation == 1
          : llvm::xxh3_64bits({reinterpret_cast<uint8_t *>(key), sizeof(key)}) &
                1;
  return fromDouble(type, isUpward ? value + error : value - error);
}

/// Returns whether an error of the float `reg` needs an instruction.
static bool modelsRoundingOf(Decoder &decoder, Reg reg) {
  return decoder.program.options.modelsRounding &&
         reg.type.kind == ScalarType::Float;
}

Reg interpreter::emitApproximate(Decoder &decoder, Reg exact) {
  // A compiler may fold an instruction with constant operands exactly.
  if (!modelsRoundingOf(decoder, exact) || decoder.getConstantBits(exact))
    return exact;
  return decoder.emitPerThread(
      exact.type, [=, op = decoder.op](Machine &machine, ThreadIndex thread) {
        TaggedValue result = machine[exact][thread];
        double value = toDouble(exact.type, result.bits);
        if (!value || !std::isfinite(value) ||
            !std::isfinite(toDouble(exact.type, result.bits + 1)))
          return result;
        if (!machine.execution.approximateOp)
          machine.execution.approximateOp = op;
        ++result.bits;
        if (machine.launch.perturbsApproximations)
          result.bits = addRoundingError(machine, exact.type, result.bits,
                                         getMaxErrorInUlps(exact.type) *
                                             getUlp(exact.type, value));
        return result;
      });
}

/// Returns `result` with an error of `numUlps` of the largest of its own
/// magnitude and those of `addends`.
static Reg emitRoundingError(Decoder &decoder, Reg result, unsigned numUlps,
                             ArrayRef<Reg> addends = {}) {
  return decoder.emitPerThread(
      result.type,
      [=, addends = Regs(addends)](Machine &machine, ThreadIndex thread) {
        TaggedValue value = machine[result][thread];
        double magnitude = std::abs(toDouble(result.type, value.bits));
        for (Reg addend : addends)
          magnitude = std::max(
              magnitude,
              std::abs(toDouble(addend.type, machine[addend][thread].bits)));
        if (magnitude && std::isfinite(magnitude))
          value.bits = addRoundingError(
              machine, result.type, value.bits,
              numUlps * getUlp(result.type, magnitude), thread);
        return value;
      });
}

Reg interpreter::emitUnspecifiedRounding(Decoder &decoder, Reg result) {
  if (!modelsRoundingOf(decoder, result))
    return result;
  return emitRoundingError(decoder, result, getMaxErrorInUlps(result.type));
}

/// Returns whether the specifications of the GPUs' math libraries give the
/// function `primitive` an error bound above zero.
static bool isInexactFunction(StringRef primitive) {
  static constexpr StringLiteral names[] = {
      "acos",  "acosh", "asin",  "asinh", "atan",   "atan2", "atanh",
      "cbrt",  "cos",   "cosh",  "cospi", "erf",    "erfc",  "exp",
      "exp10", "exp2",  "expm1", "hypot", "lgamma", "log",   "log10",
      "log1p", "log2",  "pow",   "powi",  "powr",   "rsqrt", "sin",
      "sinh",  "sinpi", "tan",   "tanh",  "tgamma"};
  return llvm::is_contained(names, primitive);
}

/// Returns whether `op` may be fused, reordered or approximated.
static bool allowsOtherEvaluation(Operation *op) {
  if (isa<LLVM::FMulAddOp>(op) || op->hasAttr("fpmath"))
    return true;
  if (auto flagged = dyn_cast<arith::ArithFastMathInterface>(op)) {
    using enum arith::FastMathFlags;
    arith::FastMathFlagsAttr flags = flagged.getFastMathFlagsAttr();
    return flags && bitEnumContainsAny(flags.getValue(),
                                       reassoc | arcp | contract | afn);
  }
  using enum LLVM::FastmathFlags;
  auto flagged = dyn_cast<LLVM::FastmathFlagsInterface>(op);
  return flagged && flagged.getFastmathAttr() &&
         bitEnumContainsAny(flagged.getFastmathAttr().getValue(),
                            reassoc | arcp | contract | afn);
}

Reg interpreter::emitPrimitiveRounding(Decoder &decoder, StringRef primitive,
                                       ArrayRef<Reg> operands, Reg result) {
  if (!modelsRoundingOf(decoder, result))
    return result;
  if (isInexactFunction(primitive))
    return emitUnspecifiedRounding(decoder, result);
  if (!allowsOtherEvaluation(decoder.op))
    return result;
  if (primitive == "fadd" || primitive == "fsub")
    return emitRoundingError(decoder, result, 1, operands);
  if (primitive == "fma")
    return emitRoundingError(decoder, result, 1, operands.back());
  if (llvm::is_contained({"fmul", "fdiv", "sqrt"}, primitive))
    return emitRoundingError(decoder, result, 2);
  return result;
}

/// Returns the value of the lowest set bit of the finite, nonzero `value`.
static double getLowestBit(double value) {
  int exponent = 0;
  auto significand =
      uint64_t(std::ldexp(std::abs(std::frexp(value, &exponent)), 53));
  return std::ldexp(1.0, exponent - 53 + llvm::countr_zero(significand));
}

uint64_t interpreter::perturbReduction(Machine &machine, StringRef primitive,
                                       ScalarType type,
                                       ArrayRef<uint64_t> operands,
                                       uint64_t total) {
  if (!machine.program.options.modelsRounding ||
      (primitive != "fadd" && primitive != "fmul"))
    return total;
  double sumOfMagnitudes = 0, lowestBit = INFINITY;
  for (uint64_t bits : operands) {
    double operand = toDouble(type, bits);
    if (!std::isfinite(operand))
      return total;
    sumOfMagnitudes += std::abs(operand);
    if (operand)
      lowestBit = std::min(lowestBit, getLowestBit(operand));
  }
  double magnitude =
      primitive == "fadd" ? sumOfMagnitudes : std::abs(toDouble(type, total));
  if (!magnitude || !std::isfinite(magnitude))
    return total;
  // A sum is exact in every order if all its partial sums are representable.
  double ulp = getUlp(type, magnitude);
  if (primitive == "fadd" && lowestBit >= ulp)
    return total;
  return addRoundingError(machine, type, total, (operands.size() - 1) * ulp);
}

uint64_t interpreter::perturbAtomicSum(Machine &machine,
                                       const TaggedValue &address,
                                       ScalarType type, uint64_t old,
                                       uint64_t addend, uint64_t total) {
  double oldValue = toDouble(type, old), addendValue = toDouble(type, addend);
  double magnitude = std::abs(oldValue) + std::abs(addendValue);
  if (!std::isfinite(magnitude))
    return total;
  Memory &memory = machine.memory;
  AtomicSumHistory &sum = memory.getObject(memory.getObjectIndex(address))
                              .shadow->atomicSums[address.bits];
  auto addOperand = [&](double operand) {
    sum.sumOfMagnitudes += std::abs(operand);
    if (operand)
      sum.lowestBit = std::min(sum.lowestBit, getLowestBit(operand));
  };
  if (!sum.count || sum.total != old) {
    sum = {.lowestBit = INFINITY};
    addOperand(oldValue);
  }
  addOperand(addendValue);
  ++sum.count;
  sum.maxMagnitude = std::max(sum.maxMagnitude, magnitude);
  sum.total = total;
  // Additions that were exact in this order may be inexact in another, as in
  // (1e8 - 1e8) + 1, so the first inexact one also receives their errors.
  if (sum.sumOfMagnitudes &&
      sum.lowestBit < getUlp(type, sum.sumOfMagnitudes)) {
    double error =
        (sum.count - sum.perturbedCount) * getUlp(type, sum.maxMagnitude);
    sum.total = addRoundingError(machine, type, total, error);
    sum.perturbedCount = sum.count;
  }
  return sum.total;
}
