//===- LatticeUtils.h - Helpers of the join and transfer functions --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_ANALYSIS_UNIFORMITY_LATTICEUTILS_H
#define GPUSAFE_LIB_ANALYSIS_UNIFORMITY_LATTICEUTILS_H

#include "GpuSafe/Analysis/Uniformity/LatticeValue.h"

namespace mlir::gpusafe::lattice {

/// Integers narrower than this overflow too often to assume that they do not.
constexpr unsigned minIndexWidth = 32;

inline uint64_t getLowBitMask(unsigned bitCount) {
  return llvm::maskTrailingOnes<uint64_t>(bitCount);
}

/// Returns whether `state`, of `width` bits, is non-negative in every thread.
inline bool isProvenNonNegative(const UniformityLatticeValue &state,
                                unsigned width) {
  if (!state.isKnown())
    return state.isNonNegative;
  uint64_t maxOffset = state.offsets.table ? state.offsets.table->maxValue : 0;
  return llvm::SaturatingAdd(state.offsets.constant, maxOffset) <=
         getLowBitMask(width - 1);
}

/// Returns the number of low bits of `state` that are zero in every thread.
inline unsigned countKnownTrailingZeros(const UniformityLatticeValue &state) {
  return std::min<unsigned>(
      {state.alignment, unsigned(llvm::countr_zero(state.offsets.constant)),
       state.offsets.table ? state.offsets.table->alignment
                           : UniformityLatticeValue::noBaseAlignment});
}

/// Returns `state` with `alignment`, in normal form: the base absorbs the bits
/// of the constant from `alignment` up, and vanishes if it has `width` zeros.
inline UniformityLatticeValue withAlignment(UniformityLatticeValue state,
                                            unsigned alignment,
                                            unsigned width) {
  assert(width >= 1 && width <= 64 && "expected a width of 1 to 64 bits");
  if (alignment >= width) {
    auto known =
        UniformityLatticeValue::getKnown(state.offsets, state.offsetSource);
    known.tableDepth = state.tableDepth;
    return known;
  }
  state.alignment = alignment;
  state.offsets.constant &= getLowBitMask(alignment);
  return state;
}

/// The integers `residue + k * modulus`. A modulus of 0 describes a constant.
struct Congruence {
  int64_t modulus, residue;
};

/// Returns the congruence class of `state` without its table.
inline Congruence getCongruence(const UniformityLatticeValue &state,
                                unsigned width) {
  if (!state.isKnown())
    return {state.modulus, state.residue};
  int64_t constant = llvm::SignExtend64(state.offsets.constant, width);
  return llvm::isInt<31>(constant) ? Congruence{0, constant} : Congruence{1, 0};
}

/// Sets the congruence class of `state`, or the trivial one if overflow is
/// likely to invalidate `congruence`.
inline void setCongruence(UniformityLatticeValue &state, Congruence congruence,
                          unsigned width) {
  // A larger factor is meant to overflow, as in a hash function.
  constexpr int64_t maxModulus = 1 << 20;
  auto [modulus, residue] = congruence;
  bool isReliable =
      width >= minIndexWidth && modulus > 0 && modulus <= maxModulus;
  state.modulus = isReliable ? modulus : 1;
  state.residue = isReliable ? llvm::mod(residue, modulus) : 0;
}

/// Returns the base of `state`.
inline UniformityLatticeValue withoutOffsets(UniformityLatticeValue state) {
  state.offsets = {};
  state.modulus = 1;
  state.residue = 0;
  return state;
}

/// Returns a value whose base depends on the bases of `lhs` and `rhs`. The
/// caller sets its offsets and its alignment.
inline UniformityLatticeValue combineBases(const UniformityLatticeValue &lhs,
                                           const UniformityLatticeValue &rhs) {
  UniformityLatticeValue state;
  state.addDependence(withoutOffsets(lhs));
  state.addDependence(withoutOffsets(rhs));
  state.offsetSource = lhs.offsets.table ? lhs.offsetSource : rhs.offsetSource;
  state.tableDepth = std::max(lhs.tableDepth, rhs.tableDepth);
  state.mayWrap = lhs.mayWrap || rhs.mayWrap;
  return state;
}

} // namespace mlir::gpusafe::lattice

#endif // GPUSAFE_LIB_ANALYSIS_UNIFORMITY_LATTICEUTILS_H
