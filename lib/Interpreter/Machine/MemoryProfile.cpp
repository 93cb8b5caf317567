//===- MemoryProfile.cpp - The memory counters of the profile -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Counts each access of a subgroup as Nsight Compute does. If 32 lanes each
// read 4 bytes with a stride of 8 bytes, then in global memory that is one
// request for 8 sectors, and in workgroup memory it is one bank conflict,
// because each even bank holds two of the words.

#include "Machine.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

static constexpr uint64_t sectorSize = 32, numBanks = 32, bankWidth = 4;

/// Appends the index of each unit of `unitSize` bytes that `size` bytes at
/// `address` overlap.
static void appendUnits(SmallVectorImpl<uint64_t> &units, uint64_t address,
                        uint64_t size, uint64_t unitSize) {
  uint64_t count = llvm::divideCeil(address % unitSize + size, unitSize);
  for (uint64_t i = 0; i < count; ++i)
    units.push_back(address / unitSize + i);
}

static void removeDuplicates(SmallVectorImpl<uint64_t> &units) {
  llvm::sort(units);
  units.erase(llvm::unique(units), units.end());
}

/// Returns the passes over the banks that `words` need beyond the fewest that
/// so many words could need. Lanes that access the same word share a pass.
static uint64_t countBankConflicts(SmallVectorImpl<uint64_t> &words) {
  removeDuplicates(words);
  std::array<uint64_t, numBanks> wordsInBank = {};
  for (uint64_t word : words)
    ++wordsInBank[word % numBanks];
  return *llvm::max_element(wordsInBank) -
         llvm::divideCeil(words.size(), numBanks);
}

void Memory::profileAccess(ThreadRange threads, const TaggedValue *addresses,
                           uint64_t size, AccessKind kind, uint64_t offset) {
  ProfileCounters *counters = machine.getProfileCounters();
  if (!counters || !size || machine.program.isHost)
    return;
  // The banks serve 128 bytes at a time: 32 lanes of up to 4 bytes, 16 lanes of
  // 8 bytes, or 8 lanes of 16 bytes.
  uint64_t lanesPerPhase =
      numBanks * bankWidth /
      std::clamp<uint64_t>(llvm::PowerOf2Ceil(size), bankWidth, 16);
  for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
    SmallVector<uint64_t, 64> sectors;
    std::array<SmallVector<uint64_t, 32>, 8> wordsByPhase;
    for (ThreadIndex thread : subgroup.threads) {
      TaggedValue address = addresses[thread];
      address.bits += offset;
      std::optional<MemorySpace> space = getSpace(address);
      if (space == MemorySpace::Global)
        appendUnits(sectors, address.bits, size, sectorSize);
      else if (space == MemorySpace::Workgroup)
        appendUnits(wordsByPhase[machine.getLane(thread) / lanesPerPhase],
                    address.bits, size, bankWidth);
    }
    removeDuplicates(sectors);
    counters->globalRequests += !sectors.empty();
    counters->globalSectors += sectors.size();
    for (SmallVectorImpl<uint64_t> &words : wordsByPhase)
      if (!words.empty())
        counters->bankConflicts += countBankConflicts(words);
    if (kind == AccessKind::Update && !sectors.empty())
      ++counters->atomics;
  }
}
