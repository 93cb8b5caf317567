//===- ArithmeticSequences.h - A target's instruction sequences -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The portable lowering of a clamped shift or a legacy product is a guard
// around the plain operation. A *sequence* computes the same value in fewer
// instructions on one target. docs/lowering.md lists them.

#ifndef GPUSAFE_LIB_CONVERSION_COMMON_ARITHMETICSEQUENCES_H
#define GPUSAFE_LIB_CONVERSION_COMMON_ARITHMETICSEQUENCES_H

#include "GpuSafe/Conversion/GpuSafeToLLVM/LowerArithmetic.h"
#include "LLVMEmitter.h"

namespace mlir::gpusafe {

/// The operands of a gpusafe.mul_legacy or gpusafe.fma_legacy. The factors are
/// frozen.
struct LegacyProduct {
  Value lhs, rhs;
  /// Null unless the product is fused.
  Value addend;
  bool noSignedZeros;
  bool keepsDenormals;
};

/// Each `emit` hook returns null if the portable code is as short. Operands are
/// scalars or 1-D vectors of a fixed size. A `value` whose poison the clamp may
/// hide is frozen.
class ArithmeticSequences {
public:
  ArithmeticSequences(Target target, LoweringPhase phase)
      : target(std::move(target)), phase(phase) {}
  virtual ~ArithmeticSequences() = default;

  /// Emits the clamped shift of `value` by `amount`.
  virtual Value emitShift(LLVMEmitter &emitter, ShiftKind kind, Value value,
                          Value amount) const {
    return {};
  }
  /// Emits a logical shift of `value` by `width - keptBitCount`, where
  /// `keptBitCount` is at most the width.
  virtual Value emitComplementaryShift(LLVMEmitter &emitter, ShiftKind kind,
                                       Value value, Value keptBitCount) const {
    return {};
  }
  /// Emits the low `count` bits of `value`, which is all ones for a plain mask.
  virtual Value emitLowBitsMask(LLVMEmitter &emitter, Value value,
                                Value count) const {
    return {};
  }
  virtual Value emitLegacyProduct(LLVMEmitter &emitter,
                                  const LegacyProduct &product) const {
    return {};
  }

  /// Returns `targetResult`, or the result of `emitPortable` if that is null.
  /// Before the optimiser it emits both, and selects the portable code if LLVM
  /// folds the result of `emitGuard` to a constant.
  Value selectSequence(LLVMEmitter &emitter, Value targetResult,
                       function_ref<Value()> emitGuard,
                       function_ref<Value()> emitPortable) const;

  Target target;
  LoweringPhase phase;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_COMMON_ARITHMETICSEQUENCES_H
