//===- IntegerTransferFunctions.h - Integer ops on lattice values ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_INTEGERTRANSFERFUNCTIONS_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_INTEGERTRANSFERFUNCTIONS_H

#include "GpuSafe/Analysis/Uniformity/LatticeValue.h"

namespace mlir::gpusafe {

/// The transfer functions of the integer ops of 1 to 64 bits.
class IntegerTransferFunctions {
public:
  /// Unless `isStrict`, the functions assume that no sum or product of 32 or
  /// more bits that computes an index overflows.
  IntegerTransferFunctions(ThreadTables &tables, bool isStrict)
      : tables(tables), isStrict(isStrict) {}

  /// Returns `lhs op rhs`, for operands of `width` bits. The result of a
  /// comparison has one bit.
  UniformityLatticeValue apply(IntOp op, UniformityLatticeValue lhs,
                               UniformityLatticeValue rhs, unsigned width);
  /// Truncates or extends `operand` from `fromWidth` to `toWidth` bits.
  UniformityLatticeValue cast(UniformityLatticeValue operand,
                              unsigned fromWidth, unsigned toWidth,
                              bool isSigned);
  UniformityLatticeValue select(const UniformityLatticeValue &condition,
                                const UniformityLatticeValue &trueValue,
                                const UniformityLatticeValue &falseValue,
                                unsigned width);

private:
  UniformityLatticeValue add(IntOp op, const UniformityLatticeValue &lhs,
                             const UniformityLatticeValue &rhs, unsigned width);
  UniformityLatticeValue multiply(UniformityLatticeValue lhs,
                                  UniformityLatticeValue rhs, unsigned width);
  UniformityLatticeValue applyBitwise(IntOp op, UniformityLatticeValue lhs,
                                      UniformityLatticeValue rhs,
                                      unsigned width);
  UniformityLatticeValue shiftRight(const UniformityLatticeValue &operand,
                                    unsigned amount, unsigned width);
  UniformityLatticeValue divide(IntOp op, const UniformityLatticeValue &lhs,
                                const UniformityLatticeValue &rhs,
                                unsigned width);
  UniformityLatticeValue compare(IntOp op, const UniformityLatticeValue &lhs,
                                 const UniformityLatticeValue &rhs,
                                 unsigned width);
  std::optional<ThreadOffsets>
  compareCongruences(const UniformityLatticeValue &lhs,
                     const UniformityLatticeValue &rhs, unsigned width);
  UniformityLatticeValue getHighBits(UniformityLatticeValue state,
                                     unsigned lowBitCount, unsigned width);
  ThreadOffsets getLowBits(const UniformityLatticeValue &state,
                           unsigned lowBitCount, unsigned width);
  bool mayOverflow(unsigned width) const;

  ThreadTables &tables;
  bool isStrict;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_INTEGERTRANSFERFUNCTIONS_H
