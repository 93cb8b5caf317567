//===- RaceDetection.h - The access history of an object ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each granule of a workgroup or global object records its last write and two
// reads, and each new access is checked against them. The records are allocated
// for one page and one slot at a time, so their size follows the bytes that are
// touched. They are never reset, because the ID of an earlier block shows that
// a record is obsolete.
//
// Kernels typically write a tile of workgroup memory, pass a barrier, read the
// tile many times, and pass another barrier. Such reads are only appended to a
// log. The next barrier discards the log, and an earlier write replays it.

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_RACEDETECTION_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_RACEDETECTION_H

#include "HappensBefore.h"

namespace mlir::gpusafe::interpreter {

struct RaceCheckResult {
  /// An access that races with the new one, if its `block` is not 0.
  MemoryAccess conflict;
  /// Whether a byte has no write by a concurrent block.
  bool isUnwritten = false;
};

class AccessHistory {
public:
  explicit AccessHistory(uint64_t size) : objectSize(size) {}

  // These functions record `access` to `size` bytes at `offset`, and check it.
  void recordRead(const HappensBefore &order, const MemoryAccess &access,
                  uint64_t offset, uint64_t size, RaceCheckResult &result) {
    forEachGranule(offset, size,
                   [&] [[gnu::always_inline]] (Page & page, size_t index) {
                     recordGranuleRead(order, access, page, index, result);
                   });
  }
  /// `prepareWrite` must be called first. A silent store, which changes no
  /// byte, does not race with an earlier write.
  void recordWrite(const HappensBefore &order, const MemoryAccess &access,
                   uint64_t offset, uint64_t size, bool isSilent,
                   RaceCheckResult &result) {
    forEachGranule(
        offset, size, [&] [[gnu::always_inline]] (Page & page, size_t index) {
          recordGranuleWrite(order, access, page, index, isSilent, result);
        });
  }
  /// Prepares for writes with the block and time of `access`.
  void prepareWrite(const HappensBefore &order, const MemoryAccess &access);
  /// Calls `visit` with the last write to each granule of a range.
  void forEachLastWrite(uint64_t offset, uint64_t size,
                        function_ref<void(MemoryAccess &)> visit);
  /// Records that the atomic `read` has observed the writes to a range. PTX's
  /// observation order puts them before what follows the read.
  void observeWrites(const MemoryAccess &read, uint64_t offset, uint64_t size);
  void forEachAccess(function_ref<void(const MemoryAccess &)> visit) const;

  /// Logs the reads of `size` bytes at `offsets` by consecutive threads from
  /// `first.thread`, unless one of them might be a fault. Returns whether they
  /// were logged. Only the block of `order` may access the object.
  bool logReads(const HappensBefore &order, const MemoryAccess &first,
                ArrayRef<uint32_t> offsets, unsigned size);
  /// Marks all bytes as unwritten, for a new block.
  void startBlock();

private:
  static constexpr unsigned pageSize = 1024, maxGranuleSizeLog2 = 4;
  /// `OtherRead` is an earlier read that does not happen before `LatestRead`.
  /// `PlainWrite` is the last plain write if atomic ones have followed it,
  /// because it races with atomic accesses that they do not race with.
  /// `OtherWrite` is an earlier atomic write that does not happen before
  /// `LastWrite`, and that only reductions have followed.
  enum Slot : uint8_t {
    LastWrite,
    PlainWrite,
    OtherWrite,
    LatestRead,
    OtherRead,
    NumSlots
  };

  struct Page {
    MemoryAccess &getRecord(Slot slot, size_t index) {
      if (LLVM_UNLIKELY(!records[slot]))
        allocateRecords(slot);
      return records[slot][index];
    }
    void allocateRecords(Slot slot);
    /// Halves the granules until `boundaries` is a multiple of their size.
    void splitGranules(uint64_t boundaries);

    std::array<std::unique_ptr<MemoryAccess[]>, NumSlots> records;
    uint16_t numGranules = 0;
    uint8_t granuleSizeLog2 = maxGranuleSizeLog2;
  };

  struct LoggedReads {
    MemoryAccess first;
    uint32_t numThreads, size;
  };

  template <typename Visitor>
  LLVM_ATTRIBUTE_ALWAYS_INLINE void
  forEachGranule(uint64_t offset, uint64_t size, Visitor visit) {
    if (LLVM_LIKELY(!pages.empty())) {
      Page &page = pages[offset / pageSize];
      if (LLVM_LIKELY(size == 1U << page.granuleSizeLog2 &&
                      !(offset & (size - 1))))
        return visit(page, offset % pageSize >> page.granuleSizeLog2);
    }
    forEachGranuleInRange(offset, size, visit);
  }
  void forEachGranuleInRange(uint64_t offset, uint64_t size,
                             function_ref<void(Page &, size_t)> visit);
  static void updatePlainWrite(const HappensBefore &order,
                               const MemoryAccess &access, Page &page,
                               size_t index, bool isSilent,
                               RaceCheckResult &result);
  static void updateOtherWrite(const HappensBefore &order,
                               const MemoryAccess &access, Page &page,
                               size_t index, bool isSilent,
                               RaceCheckResult &result);
  void replayLog(const HappensBefore &order);
  void discardCompletedReads(const HappensBefore &order);

  static void checkConflict(const HappensBefore &order,
                            const MemoryAccess &earlier,
                            const MemoryAccess &access,
                            RaceCheckResult &result) {
    if (LLVM_UNLIKELY(!order.precedes(earlier, access.thread)) &&
        order.isRace(earlier, access))
      result.conflict = earlier;
  }

  /// Returns a measure of how unlikely it is that a later access is ordered
  /// after `earlier` just because it is ordered after `latest`.
  static uint32_t getDistance(const MemoryAccess &earlier,
                              const MemoryAccess &latest) {
    return (earlier.scope == MemoryScope::Thread ? 2 * maxBlockSize : 0) +
           (earlier.block == latest.block ? earlier.thread ^ latest.thread
                                          : maxBlockSize);
  }

  /// Keeps in `slot` the one of its record and `replaced` that is more likely
  /// to race with a successor of `access`.
  LLVM_ATTRIBUTE_ALWAYS_INLINE static void
  keepConcurrentAccess(const HappensBefore &order, const MemoryAccess &access,
                       const MemoryAccess &replaced, Page &page, Slot slot,
                       size_t index) {
    if (order.precedes(replaced, access.thread))
      return;
    MemoryAccess &other = page.getRecord(slot, index);
    if (order.precedes(other, access.thread) ||
        getDistance(replaced, access) > getDistance(other, access))
      other = replaced;
  }

  LLVM_ATTRIBUTE_ALWAYS_INLINE static void
  recordGranuleRead(const HappensBefore &order, const MemoryAccess &access,
                    Page &page, size_t index, RaceCheckResult &result) {
    if (const MemoryAccess *writes = page.records[LastWrite].get()) {
      result.isUnwritten |=
          writes[index].block < order.getBlock().firstConcurrentId;
      checkConflict(order, writes[index], access, result);
      if (LLVM_UNLIKELY(page.records[PlainWrite]))
        checkConflict(order, page.records[PlainWrite][index], access, result);
      if (LLVM_UNLIKELY(page.records[OtherWrite]))
        checkConflict(order, page.records[OtherWrite][index], access, result);
    } else {
      result.isUnwritten = true;
    }
    MemoryAccess &latest = page.getRecord(LatestRead, index);
    keepConcurrentAccess(order, access, latest, page, OtherRead, index);
    latest = access;
  }

  LLVM_ATTRIBUTE_ALWAYS_INLINE void
  recordGranuleWrite(const HappensBefore &order, const MemoryAccess &access,
                     Page &page, size_t index, bool isSilent,
                     RaceCheckResult &result) {
    MemoryAccess &write = page.getRecord(LastWrite, index);
    if (write.block < order.getBlock().firstConcurrentId) {
      result.isUnwritten = true;
      numWrittenBytes += 1U << page.granuleSizeLog2;
    } else if (!isSilent || write.has(MemoryAccess::Async)) {
      checkConflict(order, write, access, result);
    }
    if (LLVM_UNLIKELY(access.scope != MemoryScope::Thread ||
                      page.records[PlainWrite] || page.records[OtherWrite])) {
      updatePlainWrite(order, access, page, index, isSilent, result);
      updateOtherWrite(order, access, page, index, isSilent, result);
    }
    for (Slot slot : {LatestRead, OtherRead})
      if (const MemoryAccess *reads = page.records[slot].get())
        checkConflict(order, reads[index], access, result);
    write = access;
  }

  uint64_t objectSize;
  std::vector<Page> pages;

  // The remaining members matter only for workgroup memory.
  uint64_t numWrittenBytes = 0;
  /// The time of the block's last write, or the maximum after an asynchronous
  /// one, which no barrier completes.
  uint32_t lastWriteTime = 0;
  std::vector<LoggedReads> log;
  std::vector<uint32_t> loggedOffsets;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_RACEDETECTION_H
