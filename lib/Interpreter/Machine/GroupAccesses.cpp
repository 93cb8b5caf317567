//===- GroupAccesses.cpp - The loads and stores of a thread group ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Usually all the threads of a group make a plain, aligned access within one
// object. One pass over the addresses proves that and computes their offsets,
// after which the access needs no check but the one for races. Any other access
// takes the general path of Accesses.cpp for each thread.

#include "MemoryState.h"
#include "ThreadLoops.h"
#include "UnwrittenReads.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

namespace {
/// The accesses of a thread group to one object.
struct GroupAccess {
  /// Sets `object` and `offsets` for accesses of `size` bytes at `addresses`
  /// plus `offset`. Returns false if they need the general path.
  bool resolve(Memory &memory, ThreadRange threads,
               const TaggedValue *addresses, uint64_t offset, unsigned size,
               AccessOptions options);
  bool mayOverlapWatch(ThreadRange threads, unsigned size) const;

  MemoryObject *object;
  /// The byte offset in the object, by thread.
  std::array<uint32_t, maxBlockSize> offsets;
};
} // namespace

/// Returns the taint and the provenance of `value` as one word.
static uint64_t getTagWord(const TaggedValue &value) {
  return uint64_t(value.provenance) << 32 | value.taint;
}

bool GroupAccess::mayOverlapWatch(ThreadRange threads, unsigned size) const {
  const auto &watches = object->shadow->watches;
  if (watches.empty())
    return false;
  uint64_t begin = object->size, end = 0;
  for (ThreadIndex thread : threads) {
    begin = std::min<uint64_t>(begin, offsets[thread]);
    end = std::max(end, uint64_t(offsets[thread]) + size);
  }
  auto entry = watches.lower_bound(end);
  if (entry == watches.begin())
    return false;
  --entry;
  return entry->first + entry->second.size > begin;
}

bool GroupAccess::resolve(Memory &memory, ThreadRange threads,
                          const TaggedValue *addresses, uint64_t offset,
                          unsigned size, AccessOptions options) {
  const TaggedValue &first = addresses[threads.front()];
  if (options.order != MemoryOrder::Plain || options.isCollective ||
      !llvm::has_single_bit(size) || first.taint ||
      first.provenance == invalidProvenance)
    return false;
  object = &memory.getObject(
      memory.getObjectIndex({first.bits + offset, 0, first.provenance}));
  if (object->size < size || object->size > maxGlobalBytes ||
      (object->owner && (object->owner != &memory || options.isGlobal)) ||
      !object->shadow->taints.empty())
    return false;

  // `start` is in bounds if neither it nor `lastStart - start` is negative.
  uint64_t delta = offset - object->base, lastStart = object->size - size;
  uint64_t expectedTags = getTagWord(first);
  uint64_t startBits = 0, remainderBits = 0, tagDifferences = 0;
  uint32_t *starts = offsets.data();
  forEachThread(threads, [&](size_t thread) {
    uint64_t start = addresses[thread].bits + delta;
    startBits |= start;
    remainderBits |= lastStart - start;
    tagDifferences |= getTagWord(addresses[thread]) ^ expectedTags;
    starts[thread] = start;
  });
  return !tagDifferences && int64_t(startBits | remainderBits) >= 0 &&
         !(startBits & (std::max(options.alignment, 1U) - 1)) &&
         !mayOverlapWatch(threads, size);
}

/// Calls `visit` with a value of the unsigned integer type of `size` bytes.
template <typename Visitor>
static void dispatchOnSize(unsigned size, Visitor visit) {
  if (size == 4)
    return visit(uint32_t());
  if (size == 8)
    return visit(uint64_t());
  if (size == 2)
    return visit(uint16_t());
  visit(uint8_t());
}

/// Returns the distance between the copies of `object` of adjacent threads.
static uint64_t getThreadStride(const MemoryObject &object) {
  return object.space == MemorySpace::Private ? object.size : 0;
}

/// Records the reads of `group`, and taints the `values` that are unwritten.
static void recordGroupReads(Memory &memory, ThreadRange threads,
                             const GroupAccess &group, unsigned size,
                             TaggedValue *values) {
  MemoryObject &object = *group.object;
  AccessHistory &history = object.shadow->history;
  const HappensBefore &order = memory.state->getOrder(object.space);
  MemoryAccess access = {order.getBlock().id, order.getTime(),
                         memory.machine.pc, threads.front()};
  bool isWorkgroup = object.space == MemorySpace::Workgroup;
  if (isWorkgroup && order.getBlock().clusterSize == 1 &&
      isContiguous(threads) &&
      history.logReads(
          order, access,
          ArrayRef(group.offsets).slice(threads.front(), threads.size()), size))
    return;
  bool mustBeWritten = isWorkgroup && object.initialBytes.empty();
  for (ThreadIndex thread : threads) {
    access.thread = thread;
    uint32_t offset = group.offsets[thread];
    RaceCheckResult result;
    history.recordRead(order, access, offset, size, result);
    if (LLVM_UNLIKELY(result.conflict.block))
      reportRace(memory, access, {&object, offset}, result.conflict);
    else if (LLVM_UNLIKELY(mustBeWritten && result.isUnwritten))
      values[thread].taint =
          deferUnwrittenRead(memory.machine, thread, {&object, offset}, size);
  }
}

void Memory::load(ThreadRange threads, const TaggedValue *addresses,
                  uint64_t offset, ScalarType type, TaggedValue *values,
                  AccessOptions options) {
  unsigned size = type.getBytes();
  uint64_t mask = type.getMask();
  GroupAccess group;
  if (!group.resolve(*this, threads, addresses, offset, size, options)) {
    for (ThreadIndex t : threads) {
      values[t] =
          loadWithDeferredReport(*this, t, addresses[t], offset, size, options);
      values[t].bits &= mask;
    }
    return;
  }

  const uint8_t *data = group.object->data;
  const uint32_t *offsets = group.offsets.data();
  uint64_t stride = getThreadStride(*group.object);
  dispatchOnSize(size, [&]<typename Word>(Word) {
    auto read = [=](const uint8_t *bytes) {
      Word word;
      std::memcpy(&word, bytes, sizeof(Word));
      return TaggedValue{word & mask};
    };
    if (!stride)
      return forEachThread(
          threads, [=](size_t t) { values[t] = read(data + offsets[t]); });
    for (size_t t : threads)
      values[t] = read(data + offsets[t] + t * stride);
  });
  if (isRaceChecked(machine, *group.object))
    recordGroupReads(*this, threads, group, size, values);

  ArrayRef<TaggedValue> pointers = group.object->shadow->pointers;
  if (type.kind != ScalarType::Pointer || pointers.empty())
    return;
  for (size_t t : threads) {
    const TaggedValue &stored = pointers[(offsets[t] + t * stride) / 4];
    if (stored.bits == values[t].bits)
      values[t].provenance = stored.provenance;
  }
}

void Memory::store(ThreadRange threads, const TaggedValue *addresses,
                   uint64_t offset, ScalarType type, const TaggedValue *values,
                   AccessOptions options) {
  unsigned size = type.getBytes();
  Taint taints = 0;
  forEachThread(threads, [&](size_t t) { taints |= values[t].taint; });
  GroupAccess group;
  if (taints ||
      !group.resolve(*this, threads, addresses, offset, size, options) ||
      group.object->space == MemorySpace::Constant) {
    for (ThreadIndex t : threads)
      store(t, addresses[t], offset, size, values[t], options);
    return;
  }

  MemoryObject &object = *group.object;
  ShadowMemory &shadow = *object.shadow;
  uint64_t stride = getThreadStride(object);
  std::array<bool, maxBlockSize> isSilent;
  bool isAllSilent = true;
  dispatchOnSize(size, [&]<typename Word>(Word) {
    uint8_t *data = object.data;
    for (size_t t : threads) {
      uint8_t *bytes = data + group.offsets[t] + t * stride;
      Word old, word = values[t].bits;
      std::memcpy(&old, bytes, sizeof(Word));
      std::memcpy(bytes, &word, sizeof(Word));
      isSilent[t] = old == word;
      isAllSilent &= old == word;
    }
  });
  machine.numStateChanges += !isAllSilent;

  if (stride && type.kind == ScalarType::Pointer) {
    shadow.pointers.resize(llvm::divideCeil(stride * machine.blockSize, 4));
    for (size_t t : threads)
      shadow.pointers[(group.offsets[t] + t * stride) / 4] = values[t];
  }
  if (!isRaceChecked(machine, object))
    return;
  const HappensBefore &order = state->getOrder(object.space);
  MemoryAccess access = {order.getBlock().id, order.getTime(), machine.pc, 0,
                         MemoryAccess::Write};
  shadow.history.prepareWrite(order, access);
  for (ThreadIndex thread : threads) {
    access.thread = thread;
    uint32_t start = group.offsets[thread];
    RaceCheckResult result;
    shadow.history.recordWrite(order, access, start, size, isSilent[thread],
                               result);
    if (LLVM_UNLIKELY(result.conflict.block))
      reportRace(*this, access, {&object, start}, result.conflict);
  }
}
