//===- RaceDetection.cpp - The access history of an object ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// RaceDetection.h describes the data structure.

#include "RaceDetection.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

GPUSAFE_STATISTIC(numAccessRecords, "races",
                  "Number of access records allocated");

/// The log of an object is replayed when it holds this many reads, so that a
/// loop without a barrier needs bounded memory.
static constexpr size_t maxLoggedReads = 1 << 18;

void AccessHistory::Page::allocateRecords(Slot slot) {
  numAccessRecords += numGranules;
  records[slot] = std::make_unique<MemoryAccess[]>(numGranules);
}

void AccessHistory::Page::splitGranules(uint64_t boundaries) {
  unsigned newSizeLog2 = llvm::countr_zero(boundaries);
  if (newSizeLog2 >= granuleSizeLog2)
    return;
  unsigned shift = granuleSizeLog2 - newSizeLog2;
  granuleSizeLog2 = newSizeLog2;
  numGranules <<= shift;
  for (Slot slot : {LastWrite, PlainWrite, OtherWrite, LatestRead, OtherRead}) {
    std::unique_ptr<MemoryAccess[]> coarse = std::move(records[slot]);
    for (size_t index = 0; coarse && index < numGranules; ++index)
      getRecord(slot, index) = coarse[index >> shift];
  }
}

void AccessHistory::forEachGranuleInRange(
    uint64_t offset, uint64_t size, function_ref<void(Page &, size_t)> visit) {
  if (pages.empty()) {
    pages.resize(llvm::divideCeil(objectSize, pageSize));
    for (auto [index, page] : llvm::enumerate(pages))
      page.numGranules = llvm::divideCeil(
          std::min<uint64_t>(pageSize, objectSize - index * pageSize),
          1U << maxGranuleSizeLog2);
  }
  while (size) {
    Page &page = pages[offset / pageSize];
    uint64_t start = offset % pageSize;
    uint64_t count = std::min(size, pageSize - start);
    page.splitGranules(start | count);
    for (size_t index = start >> page.granuleSizeLog2;
         index < (start + count) >> page.granuleSizeLog2; ++index)
      visit(page, index);
    offset += count;
    size -= count;
  }
}

/// Checks the write `access` against the `PlainWrite` of a granule, and updates
/// that slot before `access` becomes the `LastWrite`.
void AccessHistory::updatePlainWrite(const HappensBefore &order,
                                     const MemoryAccess &access, Page &page,
                                     size_t index, bool isSilent,
                                     RaceCheckResult &result) {
  if (MemoryAccess *writes = page.records[PlainWrite].get()) {
    if (!isSilent)
      checkConflict(order, writes[index], access, result);
    if (access.scope == MemoryScope::Thread)
      writes[index] = {};
  }
  const MemoryAccess &last = page.records[LastWrite][index];
  if (access.scope != MemoryScope::Thread &&
      last.scope == MemoryScope::Thread &&
      last.block >= order.getBlock().firstConcurrentId)
    page.getRecord(PlainWrite, index) = last;
}

/// Checks the write `access` against the `OtherWrite` of a granule, and updates
/// that slot before `access` becomes the `LastWrite`.
void AccessHistory::updateOtherWrite(const HappensBefore &order,
                                     const MemoryAccess &access, Page &page,
                                     size_t index, bool isSilent,
                                     RaceCheckResult &result) {
  bool isReduction = access.has(MemoryAccess::Reduction);
  if (MemoryAccess *writes = page.records[OtherWrite].get()) {
    if (!isSilent)
      checkConflict(order, writes[index], access, result);
    // The thread that takes the last ticket of a counter may reset it.
    if (!isReduction)
      writes[index] = {};
  }
  const MemoryAccess &last = page.records[LastWrite][index];
  if (isReduction && last.scope != MemoryScope::Thread &&
      !last.has(MemoryAccess::Observed))
    keepConcurrentAccess(order, access, last, page, OtherWrite, index);
}

void AccessHistory::observeWrites(const MemoryAccess &read, uint64_t offset,
                                  uint64_t size) {
  forEachGranule(offset, size, [&](Page &page, size_t index) {
    if (!page.records[LastWrite])
      return;
    MemoryAccess &write = page.records[LastWrite][index];
    if (write.block != read.block || write.thread != read.thread)
      write.flags |= MemoryAccess::Observed;
    if (page.records[OtherWrite])
      page.records[OtherWrite][index] = {};
  });
}

void AccessHistory::forEachLastWrite(uint64_t offset, uint64_t size,
                                     function_ref<void(MemoryAccess &)> visit) {
  forEachGranule(offset, size, [&](Page &page, size_t index) {
    if (page.records[LastWrite])
      visit(page.records[LastWrite][index]);
  });
}

void AccessHistory::forEachAccess(
    function_ref<void(const MemoryAccess &)> visit) const {
  for (const Page &page : pages)
    for (const std::unique_ptr<MemoryAccess[]> &records : page.records)
      for (size_t index = 0; records && index < page.numGranules; ++index)
        visit(records[index]);
}

void AccessHistory::startBlock() {
  numWrittenBytes = 0;
  lastWriteTime = 0;
  log.clear();
  loggedOffsets.clear();
}

void AccessHistory::discardCompletedReads(const HappensBefore &order) {
  if (log.empty() || log.back().first.time >= order.getReadBarrierTime())
    return;
  log.clear();
  loggedOffsets.clear();
}

void AccessHistory::replayLog(const HappensBefore &order) {
  ArrayRef<uint32_t> offsets = loggedOffsets;
  RaceCheckResult ignored;
  for (const LoggedReads &reads : log) {
    MemoryAccess access = reads.first;
    for (uint32_t offset : offsets.take_front(reads.numThreads)) {
      recordRead(order, access, offset, reads.size, ignored);
      ++access.thread;
    }
    offsets = offsets.drop_front(reads.numThreads);
  }
  log.clear();
  loggedOffsets.clear();
}

void AccessHistory::prepareWrite(const HappensBefore &order,
                                 const MemoryAccess &access) {
  lastWriteTime = std::max(lastWriteTime,
                           access.has(MemoryAccess::Async) ? ~0U : access.time);
  discardCompletedReads(order);
  if (!log.empty())
    replayLog(order);
}

bool AccessHistory::logReads(const HappensBefore &order,
                             const MemoryAccess &first,
                             ArrayRef<uint32_t> offsets, unsigned size) {
  if (lastWriteTime >= order.getBarrierTime())
    return false;
  if (numWrittenBytes != objectSize) {
    bool isWritten = true;
    for (uint32_t offset : offsets)
      forEachGranule(offset, size, [&](Page &page, size_t index) {
        isWritten &= page.records[LastWrite] &&
                     page.records[LastWrite][index].block == first.block;
      });
    if (!isWritten)
      return false;
  }
  discardCompletedReads(order);
  if (loggedOffsets.size() > maxLoggedReads)
    replayLog(order);
  log.push_back({first, uint32_t(offsets.size()), size});
  llvm::append_range(loggedOffsets, offsets);
  return true;
}
