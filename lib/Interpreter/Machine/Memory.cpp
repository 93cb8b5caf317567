//===- Memory.cpp - Objects and their addresses ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Allocates objects and resolves addresses. An object has the same address in
// every address space:
//
//   from 0x400        the block's workgroup objects
//   (r + 1) << 26     the workgroup objects of the cluster's block of rank r
//   from 0x48000000   private objects
//   n << 40           the n-th global or constant object
//
// Workgroup and private pointers may have 32 bits, and a matrix descriptor
// keeps only 18. Gaps between objects let a pointer without provenance be
// attributed to its object even if it is out of bounds.

#include "MemoryState.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

static constexpr unsigned globalSlotShift = 40, rankShift = 26;
static constexpr uint64_t firstPrivateAddress = 0x48000000;
static constexpr uint64_t privateGap = 1 << 12;
/// Swizzles depend on the low 10 bits of a workgroup address.
static constexpr uint64_t workgroupAlignment = 1024;
/// The granularity at which workgroup addresses are attributed to objects.
static constexpr uint64_t workgroupUnit = workgroupAlignment / 2;

/// Returns 1 plus the rank that the workgroup `address` selects, or 0 for an
/// address in the block's own memory.
static uint64_t getRankField(uint64_t address) {
  return address < firstPrivateAddress ? address >> rankShift : 0;
}

static uint64_t removeRankField(uint64_t address) {
  return address - (getRankField(address) << rankShift);
}

MemoryObject::MemoryObject() = default;
MemoryObject::~MemoryObject() = default;

DeviceMemory::DeviceMemory() : state(std::make_unique<State>()) {
  while (objects.size() <= nullProvenance)
    createObject("", MemorySpace::Global, 0, 1, nullptr);
}

DeviceMemory::~DeviceMemory() = default;

uint32_t DeviceMemory::createObject(std::string name, MemorySpace space,
                                    uint64_t size, uint64_t numCopies,
                                    uint8_t *data) {
  auto object = std::make_unique<MemoryObject>();
  object->name = std::move(name);
  object->space = space;
  object->size = size;
  if (!data)
    object->storage.resize(size * numCopies);
  object->data = data ? data : object->storage.data();
  object->shadow = std::make_unique<ShadowMemory>(size);
  if (state->freeIndices.empty()) {
    objects.push_back(std::move(object));
    return objects.size() - 1;
  }
  uint32_t index = state->freeIndices.back();
  state->freeIndices.pop_back();
  objects[index] = std::move(object);
  return index;
}

TaggedValue DeviceMemory::allocate(std::string name, MemorySpace space,
                                   uint64_t size, uint8_t *data) {
  assert((space == MemorySpace::Global || space == MemorySpace::Constant) &&
         "other objects belong to a block");
  uint32_t index = createObject(std::move(name), space, size, 1, data);
  uint64_t slot = state->objectsByAddress.size();
  state->objectsByAddress.push_back(index);
  getObject(index).base = (2 * slot + 1) << (globalSlotShift - 1);
  return {getObject(index).base, 0, index};
}

void DeviceMemory::synchronize() {
  state->firstConcurrentId = state->nextId;
  state->releaseTable.clear();
  state->deferredReads.clear();
}

Memory::Memory(Machine &machine, DeviceMemory *device)
    : state(std::make_unique<State>()), machine(machine),
      device(device
                 ? *device
                 : *(state->ownedDevice = std::make_unique<DeviceMemory>())) {
  state->cluster = {this};
  state->nextPrivateAddress = firstPrivateAddress;
}

Memory::~Memory() {
  for (uint32_t index : state->localObjects) {
    device.objects[index].reset();
    device.state->freeIndices.push_back(index);
  }
}

TaggedValue Memory::allocate(std::string name, MemorySpace space, uint64_t size,
                             uint8_t *data) {
  bool isPrivate = space == MemorySpace::Private;
  if (!isPrivate && space != MemorySpace::Workgroup)
    return device.allocate(std::move(name), space, size, data);
  uint32_t index = device.createObject(std::move(name), space, size,
                                       isPrivate ? machine.blockSize : 1, data);
  state->localObjects.push_back(index);
  MemoryObject &object = getObject(index);
  object.owner = this;
  if (isPrivate) {
    uint64_t &next = state->nextPrivateAddress;
    state->privateObjectsByAddress[next] = index;
    object.base = next + privateGap;
    next = llvm::alignTo(object.base + size + privateGap, privateGap);
    return {object.base, 0, index};
  }
  // The object takes at least one unit on each side of it.
  std::vector<uint32_t> &units = state->workgroupObjectsByAddress;
  if (units.empty())
    units.push_back(0);
  object.base =
      llvm::alignTo((units.size() + 1) * workgroupUnit, workgroupAlignment);
  units.resize(llvm::divideCeil(object.base + size, workgroupUnit) + 1, index);
  return {object.base, 0, index};
}

TaggedValue Memory::allocatePrivate(ThreadRange threads, uint64_t size,
                                    Taint taint, bool outlivesCall) {
  assert((size <= maxPrivateBytes || machine.program.isHost) &&
         "the caller must check the size");
  unsigned instance =
      outlivesCall ? state->numHeapAllocations : machine.getCallDepth();
  if (outlivesCall)
    ++state->numHeapAllocations;
  uint32_t &objectIndex = state->privateObjects[{machine.pc, instance}];
  if (!objectIndex || getObject(objectIndex).size != size)
    objectIndex =
        allocate("a private variable", MemorySpace::Private, size).provenance;
  MemoryObject &object = getObject(objectIndex);
  if (taint || !object.shadow->taints.empty())
    for (ThreadIndex thread : threads)
      setMemoryTaint({&object, thread * size}, size, taint);
  return {object.base, 0, objectIndex};
}

static void addDeallocationNote(Report *report, const MemoryObject &object) {
  if (report)
    report->notes.emplace_back(object.deallocation->getLoc(),
                               "it is deallocated here");
}

void Memory::deallocate(ThreadIndex thread, const TaggedValue &address) {
  if (!machine.checkUse(thread, address, "a deallocation") || !address.bits ||
      address.provenance == invalidProvenance)
    return;
  MemoryObject &object = getObject(getObjectIndex(address));
  if (object.space != MemorySpace::Global || address.bits != object.base) {
    machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
      return formatv("'{0}' deallocates the address {1:x}, which is not the "
                     "start of an allocation",
                     machine.getCurrentOpName(), address.bits);
    });
    return;
  }
  if (object.deallocation) {
    Report *report =
        machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
          return formatv("double free of {0} by '{1}'", object.name,
                         machine.getCurrentOpName());
        });
    return addDeallocationNote(report, object);
  }
  object.deallocation = machine.program.instructions[machine.pc].op;
  object.size = 0;
  object.data = nullptr;
  object.storage = std::vector<uint8_t>();
  object.shadow = std::make_unique<ShadowMemory>(0);
}

void Memory::setCluster(ArrayRef<Memory *> blocks) {
  assert(llvm::is_contained(blocks, this) &&
         (blocks.size() + 1) << rankShift <= firstPrivateAddress &&
         "each rank must have an address window");
  state->cluster.assign(blocks.begin(), blocks.end());
}

void Memory::startBlock() {
  State &first = *state->cluster.front()->state;
  uint32_t id = device.state->nextId;
  ++device.state->nextId;
  uint32_t clusterSize = state->cluster.size();
  uint32_t firstClusterId =
      &first == state.get() ? id : first.orders[0].getBlock().id;
  for (auto [index, order] : llvm::enumerate(state->orders)) {
    // No block outside the cluster can access its workgroup memory.
    bool isGlobal = &order == &state->getOrder(MemorySpace::Global);
    state->blockReleaseTables[index].clear();
    state->clusterReleaseTables[index].clear();
    order.reset(
        {id,
         isGlobal ? device.state->firstConcurrentId : firstClusterId,
         firstClusterId,
         clusterSize,
         machine.blockSize,
         machine.subgroupSize,
         {&state->blockReleaseTables[index],
          clusterSize > 1 ? &first.clusterReleaseTables[index] : nullptr,
          isGlobal ? &device.state->releaseTable : nullptr}});
  }
  state->hasExited = false;
  state->numHeapAllocations = 0;
  for (uint32_t index : state->localObjects) {
    MemoryObject &object = getObject(index);
    if (object.space == MemorySpace::Workgroup) {
      object.shadow->history.startBlock();
      object.shadow->watches.clear();
      object.shadow->taints.clear();
      object.shadow->hasRemoteAccess = false;
      llvm::fill(object.storage, 0);
      llvm::copy(object.initialBytes, object.data);
      continue;
    }
    for (size_t t = 0; t < machine.blockSize && !object.initialBytes.empty();
         ++t)
      llvm::copy(object.initialBytes, object.data + t * object.size);
  }
}

void Memory::finishBlock() {
  state->hasExited = true;
  HappensBefore &order = state->getOrder(MemorySpace::Workgroup);
  const HappensBefore::BlockIdentity &block = order.getBlock();
  for (uint32_t index : state->localObjects) {
    MemoryObject &object = getObject(index);
    if (!object.shadow->hasRemoteAccess)
      continue;
    // In another schedule, this block exits before an access that is not
    // ordered before any of its threads.
    ClockTree known = order.release(
        llvm::to_vector(llvm::seq<ThreadIndex>(machine.blockSize)), true);
    object.shadow->history.forEachAccess([&](const MemoryAccess &access) {
      uint32_t rank = access.block - block.firstClusterId;
      if (rank >= block.clusterSize || access.block == block.id ||
          !access.has(MemoryAccess::Write) ||
          access.scope != MemoryScope::Thread || access.isIncludedIn(known))
        return;
      Operation *op = machine.program.instructions[access.pc].op;
      state->cluster[rank]->machine.reportFaultAt(
          ReportKind::Race, op, access.thread, [&] {
            return formatv("'{0}' writes {1} of block {2}, which races with "
                           "the exit of that block",
                           getDisplayName(op), object.name,
                           toString(machine.blockId));
          });
    });
  }
}

uint32_t Memory::findNearestObject(uint64_t address) const {
  if (uint64_t slot = address >> globalSlotShift) {
    ArrayRef<uint32_t> objects = device.state->objectsByAddress;
    return slot < objects.size() ? objects[slot] : 0;
  }
  if (address >= firstPrivateAddress)
    return std::prev(state->privateObjectsByAddress.upper_bound(address))
        ->second;
  uint64_t rankField = getRankField(address);
  if (rankField > state->cluster.size())
    return 0;
  const Memory *owner = rankField ? state->cluster[rankField - 1] : this;
  ArrayRef<uint32_t> units = owner->state->workgroupObjectsByAddress;
  if (units.empty())
    return 0;
  return units[std::min<uint64_t>(removeRankField(address) / workgroupUnit,
                                  units.size() - 1)];
}

std::optional<MemorySpace> Memory::getSpace(const TaggedValue &address) const {
  uint32_t object = getObjectIndex(address);
  if (object <= nullProvenance || object == invalidProvenance)
    return std::nullopt;
  return getObject(object).space;
}

TaggedValue Memory::mapToRank(ThreadIndex thread, const TaggedValue &address,
                              uint64_t rank) {
  if (address.taint || address.provenance == invalidProvenance)
    return address;
  if (rank >= state->cluster.size()) {
    machine.reportFault(ReportKind::OutOfBounds, thread, [&] {
      return formatv("'{0}' names the block of rank {1}, but the cluster has "
                     "{2} block{3}",
                     machine.getCurrentOpName(), rank, state->cluster.size(),
                     state->cluster.size() == 1 ? "" : "s");
    });
    return {address.bits, 0, invalidProvenance};
  }
  Memory *target = state->cluster[rank];
  TaggedValue mapped = {removeRankField(address.bits)};
  if (target != this)
    mapped.bits += (rank + 1) << rankShift;
  if (address.provenance && getSpace(address) == MemorySpace::Workgroup)
    mapped.provenance =
        target->findNearestObject(getObject(address.provenance).base);
  return mapped;
}

unsigned Memory::getRank(const TaggedValue &address) const {
  if (uint64_t rankField = getRankField(address.bits))
    return rankField - 1;
  return llvm::find(state->cluster, this) - state->cluster.begin();
}

/// Reports an access to `size` bytes at `start` that is not within `object`.
static void reportOutOfBounds(Machine &machine, ThreadIndex thread,
                              const MemoryObject &object, uint64_t start,
                              uint64_t size, StringRef accessName) {
  auto getMessage = [&]() -> std::string {
    if (object.deallocation)
      return formatv("use after free: {0} by '{1}' at offset {2} of {3}",
                     accessName, machine.getCurrentOpName(), int64_t(start),
                     object.name);
    if (!object.base)
      return formatv(
          "out-of-bounds {0} by '{1}' at address {2:x}, which is in no buffer",
          accessName, machine.getCurrentOpName(), start);
    return formatv("out-of-bounds {0} of {1} byte{2} by '{3}' at offset {4} of "
                   "{5}, which has {6} bytes",
                   accessName, size, size == 1 ? "" : "s",
                   machine.getCurrentOpName(), int64_t(start), object.name,
                   object.size);
  };
  Report *report =
      machine.reportFault(ReportKind::OutOfBounds, thread, getMessage);
  if (object.deallocation)
    addDeallocationNote(report, object);
}

MemoryRange Memory::resolve(ThreadIndex thread, const TaggedValue &address,
                            uint64_t offset, uint64_t size, AccessKind kind,
                            uint32_t alignment) {
  if (address.provenance == invalidProvenance ||
      !machine.checkUse(thread, address, "an address"))
    return {};
  uint64_t bits = address.bits + offset;
  MemoryObject &object = getObject(
      address.provenance ? address.provenance : findNearestObject(bits));
  bool isWorkgroup = object.space == MemorySpace::Workgroup;
  uint64_t start = (isWorkgroup ? removeRankField(bits) : bits) - object.base;
  const char *accessName = kind == AccessKind::Read ? "read" : "write";
  if (start > object.size || size > object.size - start) {
    reportOutOfBounds(machine, thread, object, start, size, accessName);
    return {};
  }
  if (kind != AccessKind::Read && object.space == MemorySpace::Constant) {
    machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
      return formatv("'{0}' writes to {1}, which is constant",
                     machine.getCurrentOpName(), object.name);
    });
    return {};
  }
  if (alignment > 1 && start & (alignment - 1)) {
    machine.reportFault(ReportKind::Misaligned, thread, [&] {
      return formatv("misaligned {0} by '{1}' at offset {2} of {3}; the "
                     "address must be a multiple of {4}",
                     accessName, machine.getCurrentOpName(), start, object.name,
                     alignment);
    });
  }
  if (isWorkgroup && object.owner->state->hasExited && object.owner != this) {
    machine.reportFault(ReportKind::UndefinedBehavior, thread, [&] {
      return formatv("'{0}' accesses {1} of block {2}, which has exited",
                     machine.getCurrentOpName(), object.name,
                     toString(object.owner->machine.blockId));
    });
  }
  if (object.space == MemorySpace::Private && object.owner == this)
    start += thread * object.size;
  return {&object, start};
}

void Memory::watch(MemoryRange range, uint64_t size, AccessHook hook) {
  auto &watches = range.object->shadow->watches;
  if (hook)
    watches[range.index] = {size, std::move(hook)};
  else
    watches.erase(range.index);
}
