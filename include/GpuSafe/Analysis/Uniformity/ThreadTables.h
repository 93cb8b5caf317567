//===- ThreadTables.h - Per-thread tables of integers ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A function of the thread ID, such as `tid / 32`, is represented exactly by
// its value in each thread of a block. Tables are interned, and operations on
// them are cached, so comparing two tables is comparing two pointers.

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_THREADTABLES_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_THREADTABLES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/CachedHashString.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/Allocator.h"

#include <bitset>

namespace mlir::gpusafe {

/// The bits of a thread's ID on which a value does not depend. Bits 0 to 9 are
/// the linear index in the block, bit 10 stands for the block in its cluster,
/// and bit 11 for the cluster. For example, `tid / 32` in a block of 256
/// threads has the mask 0xf1f.
using InvariantIdMask = uint16_t;
constexpr InvariantIdMask workgroupInvariantMask = 0x3ff,
                          clusterInvariantMask = 0x7ff,
                          gridInvariantMask = 0xfff;
constexpr bool includesMask(InvariantIdMask invariantMask,
                            InvariantIdMask required) {
  return (invariantMask & required) == required;
}

/// A set of the threads of one block.
using ThreadSet = std::bitset<workgroupInvariantMask + 1>;

/// The binary integer operations. A shift by the width or more gives 0 or the
/// sign. Clients test ranges of these enumerators, so their order matters.
enum class IntOp : uint8_t {
  Add,
  Sub,
  Mul,
  And,
  Or,
  Xor,
  Shl,
  LShr,
  AShr,
  UDiv,
  SDiv,
  FloorDiv,
  URem,
  SRem,
  UMin,
  UMax,
  SMin,
  SMax,
  Eq,
  ULess,
  SLess,
};
StringRef stringifyIntOp(IntOp op);

/// An integer for each thread of a block. The first is zero, and at least one
/// is not.
struct ThreadTable {
  ArrayRef<uint64_t> values;
  InvariantIdMask invariantMask;
  /// The number of trailing zeros that all values have.
  uint8_t alignment;
  uint64_t maxValue;
};

/// The sum of `constant` and each thread's entry of `table`, which may be null.
struct ThreadOffsets {
  bool operator==(const ThreadOffsets &) const = default;
  /// Returns the sum for `thread`, truncated to `width` bits.
  uint64_t getValue(unsigned thread, unsigned width) const {
    return (constant + (table ? table->values[thread] : 0)) &
           llvm::maskTrailingOnes<uint64_t>(width);
  }
  InvariantIdMask getInvariantMask() const {
    return table ? table->invariantMask : gridInvariantMask;
  }

  /// Prints the constant, and the first entries and the mask of the table.
  void print(raw_ostream &os) const;

  uint64_t constant = 0;
  const ThreadTable *table = nullptr;
};

raw_ostream &operator<<(raw_ostream &os, const ThreadOffsets &offsets);

/// Creates and owns the tables for blocks of `threadCount` threads.
class ThreadTables {
public:
  explicit ThreadTables(unsigned threadCount) : threadCount(threadCount) {
    assert(threadCount >= 1 && threadCount <= workgroupInvariantMask + 1 &&
           "expected 1 to 1024 threads");
  }

  unsigned getThreadCount() const { return threadCount; }
  /// Returns the offsets that are `getThreadValue(thread)`, of `width` bits.
  template <typename ThreadValueFn>
  ThreadOffsets build(unsigned width, const ThreadValueFn &getThreadValue) {
    std::array<uint64_t, workgroupInvariantMask + 1> values;
    for (unsigned thread = 0; thread < threadCount; ++thread)
      values[thread] = getThreadValue(thread);
    return intern({values.data(), threadCount}, width);
  }
  /// Returns `lhs op rhs` in each thread. A comparison gives 0 or 1.
  ThreadOffsets apply(IntOp op, ThreadOffsets lhs, ThreadOffsets rhs,
                      unsigned width);
  ThreadOffsets cast(ThreadOffsets operand, unsigned fromWidth,
                     unsigned toWidth, bool isSigned);
  /// Returns `thread / divisor % modulus` in each thread.
  ThreadOffsets getThreadIndex(unsigned divisor, unsigned modulus,
                               unsigned width);
  /// Returns the threads in which `offsets`, of `width` bits, equal `value`.
  /// The next call invalidates the reference.
  const ThreadSet &getThreadsWithValue(ThreadOffsets offsets, unsigned width,
                                       uint64_t value);

private:
  /// An operation's code, and the table and the constant of each operand.
  using Key =
      std::tuple<unsigned, const void *, uint64_t, const void *, uint64_t>;
  template <typename ThreadValueFn>
  ThreadOffsets getOrBuild(const Key &key, unsigned width,
                           const ThreadValueFn &getThreadValue);
  ThreadOffsets intern(MutableArrayRef<uint64_t> values, unsigned width);

  unsigned threadCount;
  llvm::BumpPtrAllocator allocator;
  DenseMap<llvm::CachedHashStringRef, const ThreadTable *> tables;
  DenseMap<Key, ThreadOffsets> resultCache;
  DenseMap<Key, ThreadSet> threadSetCache;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_THREADTABLES_H
