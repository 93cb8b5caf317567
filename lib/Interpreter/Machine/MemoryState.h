//===- MemoryState.h - The internal state of the memory -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Only the files that implement Memory.h, and the model of rounding, include
// this header.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_MEMORYSTATE_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_MEMORYSTATE_H

#include "Machine.h"
#include "RaceDetection.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::gpusafe::interpreter {

/// The float atomic additions to one location since its last other change.
struct AtomicSumHistory {
  /// The bits that the last addition stored.
  uint64_t total = 0;
  /// The number of additions, and of those whose error `total` includes.
  uint64_t count = 0, perturbedCount = 0;
  /// These describe the addends and the initial value.
  double sumOfMagnitudes = 0, lowestBit = 0;
  /// The largest sum of the magnitudes of one addition's two operands.
  double maxMagnitude = 0;
};

/// What the interpreter knows about an object besides its contents.
struct ShadowMemory {
  explicit ShadowMemory(uint64_t size) : history(size) {}

  AccessHistory history;
  struct Watch {
    uint64_t size;
    AccessHook hook;
  };
  /// The watched ranges of workgroup memory, by offset.
  std::map<uint64_t, Watch> watches;
  /// Whether another block of the cluster has accessed this workgroup object.
  bool hasRemoteAccess = false;
  /// The taint of each byte. This is empty until a tainted value is stored.
  /// Private memory holds any taint, and workgroup memory only unwritten ones.
  std::vector<Taint> taints;
  /// For private memory, the last pointer that was stored at each multiple of 4
  /// bytes. A load of the same bits recovers its provenance.
  std::vector<TaggedValue> pointers;
  /// The sums, by address. This is empty unless rounding is modelled.
  DenseMap<uint64_t, AtomicSumHistory> atomicSums;
};

struct DeviceMemory::State {
  /// Blocks and asynchronous agents take their IDs from one sequence.
  uint32_t nextId = 1;
  /// The first ID since the last `DeviceMemory::synchronize`.
  uint32_t firstConcurrentId = 1;
  ReleaseTable releaseTable;
  /// The index of each global and constant object, by the high bits of its
  /// address.
  std::vector<uint32_t> objectsByAddress = {0};
  /// The indices of destroyed workgroup and private objects.
  std::vector<uint32_t> freeIndices;
  /// The launch's reads of unwritten bytes, by op and host address. An
  /// unwritten taint is an index into this.
  llvm::MapVector<std::pair<Operation *, const uint8_t *>, MemoryRange>
      deferredReads;
};

struct Memory::State {
  /// Returns the relation for `space`, which is `Workgroup` or `Global`.
  HappensBefore &getOrder(MemorySpace space) {
    return orders[space == MemorySpace::Global];
  }

  std::unique_ptr<DeviceMemory> ownedDevice;
  /// The relations, in the order of `Clock::roots`.
  std::array<HappensBefore, 2> orders;
  /// The tables of each relation. A cluster uses those of its first block.
  std::array<ReleaseTable, 2> blockReleaseTables, clusterReleaseTables;
  SmallVector<Memory *, 1> cluster;
  bool hasExited = false;

  /// The indices of the workgroup and private objects.
  std::vector<uint32_t> localObjects;
  /// The nearest workgroup object to each unit of the address space.
  std::vector<uint32_t> workgroupObjectsByAddress;
  /// Maps the lowest address that is attributed to each private object to its
  /// index.
  std::map<uint64_t, uint32_t> privateObjectsByAddress = {{0, 0}};
  uint64_t nextPrivateAddress = 0;
  /// The private objects, which all blocks reuse. The key is the program
  /// counter, and the call depth or the number of the heap allocation.
  DenseMap<std::pair<uint32_t, unsigned>, uint32_t> privateObjects;
  unsigned numHeapAllocations = 0;
};

/// Returns whether the accesses of `machine` to `object` can race.
inline bool isRaceChecked(const Machine &machine, const MemoryObject &object) {
  return object.space == MemorySpace::Workgroup ||
         (object.space == MemorySpace::Global && !machine.program.isHost);
}

/// Copies `size` bytes. The common sizes are constants, so that their copies
/// compile to one instruction instead of a call.
inline void copyScalar(void *to, const void *from, unsigned size) {
  static_assert(llvm::endianness::native == llvm::endianness::little,
                "registers are copied to and from memory as they are");
  if (size == 4)
    std::memcpy(to, from, 4);
  else if (size == 8)
    std::memcpy(to, from, 8);
  else
    std::memcpy(to, from, size);
}

void setMemoryTaint(MemoryRange range, uint64_t size, Taint taint);

/// Loads as `Memory::load` does, but a plain read of unwritten bytes may taint
/// the result instead of being reported.
TaggedValue loadWithDeferredReport(Memory &memory, ThreadIndex thread,
                                   const TaggedValue &address, uint64_t offset,
                                   unsigned size, AccessOptions options);
/// Records `access` to `size` bytes at `range`, and reports a fault. A write
/// clears the taints of the bytes.
void checkAccess(Memory &memory, const MemoryAccess &access, MemoryRange range,
                 uint64_t size, AccessKind kind, bool isSilent);
/// Reports that `access` to `range` races with `conflict`.
void reportRace(Memory &memory, const MemoryAccess &access, MemoryRange range,
                const MemoryAccess &conflict);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_MEMORYSTATE_H
