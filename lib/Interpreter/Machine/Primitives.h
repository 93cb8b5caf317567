//===- Primitives.h - Scalar operations -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A primitive is a named scalar operation, defined once as a lambda on bit
// patterns. Ops, intrinsics, library calls and inline assembly all decode to
// primitives, which also implement reductions and atomics.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_PRIMITIVES_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_PRIMITIVES_H

#include "Machine.h"

namespace mlir::gpusafe::interpreter {

struct Modifiers {
  enum Flag : uint8_t {
    NoSignedWrap = 1,
    NoUnsignedWrap = 2,
    /// Also represents `disjoint`, `nneg`, `samesign` and `is_zero_poison`: the
    /// op-specific condition whose violation yields poison.
    Exact = 4,
    NoNaNs = 8,
    NoInfinities = 16,
    /// These flush subnormal operands and results of the respective type.
    FlushF32 = 32,
    FlushOthers = 64,
    FlushDenormals = FlushF32 | FlushOthers,
  };
  unsigned flags = 0;
  llvm::RoundingMode rounding = llvm::RoundingMode::NearestTiesToEven;
};

/// The types, flags and status of one evaluation of a primitive.
struct EvaluationContext : Modifiers {
  int64_t signExtend(uint64_t bits) const {
    return llvm::SignExtend64(bits, type.bits);
  }
  void poisonIf(Flag flag, bool condition) {
    isPoison |= (flags & flag) && condition;
  }

  /// The types of the first operand and of the result.
  ScalarType type, resultType;
  bool isPoison = false;
  /// The description of the undefined behaviour, if there is any.
  const char *fault = nullptr;
};

struct Primitive;

struct PrimitiveApplication {
  EvaluationContext context;
  Reg result;
  /// Unused entries repeat the first operand.
  std::array<Reg, 3> operands;
  Taint origin;
  const Primitive *primitive;
};

struct Primitive {
  /// Evaluates the primitive for one thread. A result that becomes poison gets
  /// the taint `origin`.
  TaggedValue evaluate(EvaluationContext context, Taint origin,
                       const TaggedValue &a, const TaggedValue &b,
                       const TaggedValue &c = {}) const;

  unsigned arity;
  bool returnsBool;
  uint64_t (*scalarFunction)(EvaluationContext &, uint64_t, uint64_t, uint64_t);
  void (*vectorFunction)(Machine &, const PrimitiveApplication &, ThreadRange);
};

/// Returns the primitive called `name`, or null.
const Primitive *findPrimitive(StringRef name);

/// Returns the scalar type as which elements of `type` are read: a float for a
/// complex number, and a byte for a type of over 64 bits.
ScalarType getScalarType(ElementType type);
/// Converts `bits` to a double, which is exact for every supported format.
double toDouble(ScalarType type, uint64_t bits);
/// Converts `value` to `type`, rounding to nearest with ties to even.
uint64_t fromDouble(ScalarType type, double value);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_PRIMITIVES_H
