//===- LatticeValue.h - The lattice of the uniformity analysis ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_LATTICEVALUE_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_LATTICEVALUE_H

#include "GpuSafe/Analysis/Uniformity/ThreadTables.h"

#include "mlir/IR/Value.h"

namespace mlir::gpusafe {

/// Describes how a value varies between threads, as `base + offsets[thread]`.
/// The offsets are known. The base is unknown, apart from the properties below.
/// A value that is not an integer has only a base. With 256 threads:
///
///   Value                            Base mask  Alignment  Offsets
///   threadIdx.x                      (no base)             0, 1, 2, ...
///   blockIdx.x * 256                 0x3ff      8          0
///   blockIdx.x * 256 + threadIdx.x   0x3ff      8          0, 1, 2, ...
///   (the previous row) / 32          0x3ff      3          32 times 0, ...
///
/// The last value has the invariant mask 0x31f, so it is uniform in a subgroup
/// of 32 lanes. The default value is an unknown that is uniform in the grid.
struct UniformityLatticeValue {
  /// The alignment of a value without a base.
  static constexpr uint8_t noBaseAlignment = 64;
  /// Bounds `tableDepth`, and so the memory that a long chain of ops takes.
  static constexpr uint8_t maxTableDepth = 24;

  /// Returns the bit of `parameterMask` for the parameter `index`.
  static uint64_t getParameterBit(unsigned index) {
    return uint64_t(1) << std::min(index, 63u);
  }
  /// Returns a value that equals `offsets`, with the divergence source
  /// `source`.
  static UniformityLatticeValue getKnown(ThreadOffsets offsets,
                                         Value source = nullptr) {
    UniformityLatticeValue state;
    state.offsets = offsets;
    state.alignment = noBaseAlignment;
    state.offsetSource = source;
    return state;
  }
  /// Returns a value of which only `invariantMask` is known.
  static UniformityLatticeValue getUnknown(InvariantIdMask invariantMask,
                                           Value source) {
    UniformityLatticeValue state;
    state.baseInvariantMask = invariantMask;
    state.dataInvariantMask = invariantMask;
    state.baseSource = source;
    return state;
  }
  /// Returns an upper bound of two values of `width` bits. It describes a value
  /// that is `lhs` in all threads or `rhs` in all threads; a caller adds the
  /// dependence on whatever selects between them. For example, the join of
  /// `tid` and `tid + 256` is `tid` plus a uniform base with alignment 8.
  static UniformityLatticeValue
  join(UniformityLatticeValue lhs, UniformityLatticeValue rhs, unsigned width);

  /// Returns whether the value has no base, and so is known in every thread.
  bool isKnown() const { return alignment == noBaseAlignment; }
  std::optional<uint64_t> getConstant() const {
    return isKnown() && !offsets.table ? std::optional(offsets.constant)
                                       : std::nullopt;
  }
  /// Returns the bits of the thread ID on which the whole value does not
  /// depend.
  InvariantIdMask getInvariantMask() const {
    return baseInvariantMask & offsets.getInvariantMask();
  }
  /// Returns the source of the dependence on the lowest bit that the invariant
  /// mask lacks, or null if the value is uniform in the grid.
  Value getDivergenceSource() const;
  /// Returns whether the value is equal in two converged threads of one
  /// workgroup.
  bool isEqualInThreads(unsigned firstThread, unsigned secondThread) const {
    return includesMask(baseInvariantMask, firstThread ^ secondThread) &&
           offsets.getValue(firstThread, 64) ==
               offsets.getValue(secondThread, 64);
  }
  /// Makes the base a function of `input` too.
  void addDependence(const UniformityLatticeValue &input);
  /// Returns an upper bound of this value whose base includes the table.
  UniformityLatticeValue foldTableIntoBase() const;
  /// Returns whether `other` differs in more than the divergence sources and
  /// the table depth.
  bool differsFrom(const UniformityLatticeValue &other) const;

  /// Prints the value, for example as
  /// "base(mask 0x3ff, alignment 8) + [0, 1, 2, 3, ...](mask 0xf00)".
  void print(raw_ostream &os) const;

  ThreadOffsets offsets;
  /// The function parameters on which the base depends, which the other fields
  /// treat as uniform. Bit 63 also stands for all later parameters.
  uint64_t parameterMask = 0;
  /// The divergence sources of the base and of the table.
  Value baseSource = nullptr, offsetSource = nullptr;
  /// The base plus `offsets.constant` is congruent to `residue` modulo
  /// `modulus`, which need not be a power of two. Unused if `isKnown()`.
  uint32_t modulus = 1, residue = 0;
  /// The bits of the thread ID on which the base does not depend.
  InvariantIdMask baseInvariantMask = gridInvariantMask;
  /// The mask that the base would have if thread and block IDs were uniform. It
  /// separates divergence that comes from data from that which comes from IDs.
  InvariantIdMask dataInvariantMask = gridInvariantMask;
  /// The number of trailing zeros of the base.
  uint8_t alignment = 0;
  /// The length of the chain of operations that each made a new table.
  uint8_t tableDepth = 0;
  /// Whether the whole value is non-negative as a signed integer. Only
  /// functions of IDs and sizes have this property, because arithmetic on data
  /// may overflow. Unused if `isKnown()`.
  bool isNonNegative = false;
  /// Whether adding the offsets may wrap intentionally, so that their order
  /// says nothing about the order of the values.
  bool mayWrap = false;
  /// Whether the value depends on the y or z index, or on the size, of a block
  /// whose size is unknown.
  bool dependsOnRowIndex = false, dependsOnBlockSize = false;
  bool dependsOnBlockId = false;
  bool dependsOnButterflyShuffle = false;
  /// Whether the result of a butterfly shuffle was combined with another
  /// divergent value, as in a reduction that the analysis does not recognize.
  bool mayBeUnmatchedReduction = false;
  /// Whether the value depends on private memory or on the summary of a callee,
  /// so that inlining and promoting allocas may prove more.
  bool mayImproveAfterInlining = false;
};

raw_ostream &operator<<(raw_ostream &os, const UniformityLatticeValue &state);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_LATTICEVALUE_H
