//===- Memory.h - The memory of a device and of a block -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Memory is a set of disjoint objects. A pointer carries its provenance, the
// index of the object from which it was derived, and each access is checked
// against the bounds of that object. A pointer without provenance refers to the
// object that is nearest to its address.
//
// `DeviceMemory` owns the objects and outlives a launch. `Memory` is the view
// of one resident block: it checks and performs that block's accesses, and
// records the synchronization that orders them. A message is passed like this:
//
//   producer.memory.store(0, address, 0, 4, value);
//   Clock clock = producer.memory.release({0});
//   consumer.memory.acquire({5}, clock);
//   consumer.memory.load(5, address, 0, 4);   // does not race with the store

#ifndef GPUSAFE_LIB_INTERPRETER_MACHINE_MEMORY_H
#define GPUSAFE_LIB_INTERPRETER_MACHINE_MEMORY_H

#include "Program.h"

#include <deque>
#include <map>

namespace mlir::gpusafe::interpreter {

class Memory;
struct ClockNode;
struct ShadowMemory;

/// The provenance of a pointer whose fault has already been reported.
constexpr uint32_t invalidProvenance = ~uint32_t(0);
/// The provenance of a pointer that was derived from the null pointer.
constexpr uint32_t nullProvenance = 1;

/// The private limit is CUDA's stack size; the others are the interpreter's.
constexpr uint64_t maxPrivateBytes = 512 << 10, maxWorkgroupBytes = 16 << 20,
                   maxGlobalBytes = uint64_t(1) << 32;

/// The threads with which an atomic access or a fence can synchronize. The
/// system scope equals `Device`, because there is one device.
enum class MemoryScope : uint8_t {
  Thread,
  Subgroup,
  Workgroup,
  Cluster,
  Device
};

/// `AcquireRelease` also represents sequential consistency.
enum class MemoryOrder : uint8_t {
  Plain,
  Volatile,
  Relaxed,
  Acquire,
  Release,
  AcquireRelease
};

/// The memory spaces whose accesses a barrier or a fence orders.
enum class SpaceMask : uint8_t { None = 0, Workgroup = 1, Global = 2, All = 3 };

struct AccessOptions {
  MemoryOrder order = MemoryOrder::Plain;
  MemoryScope scope = MemoryScope::Device;
  /// The required alignment in bytes. For an access that `Decoder` emits, 0
  /// selects the natural alignment of the first scalar; elsewhere 0 means 1.
  uint32_t alignment = 0;
  /// Whether the address space is global. Then an address without provenance
  /// is never in workgroup memory, although a null pointer plus an offset may
  /// have the same bits.
  bool isGlobal = false;
  /// Whether the whole subgroup makes the access, which therefore races with no
  /// access of that subgroup.
  bool isCollective = false;
  /// Whether the result of a volatile read is compared, as a flag's is.
  bool isCompared = false;
  /// Whether an update is a compare-and-swap. It does not race with a plain
  /// read, because a loop around it usually starts with one.
  bool isCompareAndSwap = false;
};

/// `Update` is an atomic read-modify-write.
enum class AccessKind : uint8_t { Read, Write, Update };

/// An immutable set of accesses, possibly of several blocks, that a
/// synchronization object carries from a release to an acquire. The default
/// value is empty, and a copy takes constant time.
struct Clock {
  void merge(const Clock &other);

  /// The accesses to workgroup memory, and those to global memory.
  std::array<std::shared_ptr<const ClockNode>, 2> roots;
};

/// The path by which an access reaches memory, as PTX defines it.
enum class Proxy : uint8_t { Generic, Async };

/// One asynchronous operation. Its accesses are ordered after those of the
/// issuing thread, and before only those of threads that acquire its
/// completion.
struct AsyncAgent {
  uint32_t id = 0;
  Proxy proxy = Proxy::Generic;
};

/// Receives the machine and thread that access a watched range.
using AccessHook = std::function<void(Machine &, ThreadIndex, AccessKind)>;

struct MemoryObject {
  MemoryObject();
  ~MemoryObject();

  std::string name;
  MemorySpace space = MemorySpace::Global;
  uint64_t base = 0, size = 0;
  /// The contents. A private object has one copy for each thread, and all the
  /// copies have the same address.
  uint8_t *data = nullptr;
  std::vector<uint8_t> storage;
  /// The initial contents of a by-value argument in each thread, or of
  /// initialized workgroup memory in each block.
  ArrayRef<uint8_t> initialBytes;
  /// The block that owns a workgroup or private object.
  Memory *owner = nullptr;
  /// The op that deallocated the object, or null.
  Operation *deallocation = nullptr;
  std::unique_ptr<ShadowMemory> shadow;
};

/// A checked range of an object. `object` is null after a fault.
struct MemoryRange {
  explicit operator bool() const { return object; }
  uint8_t *getBytes() const { return object->data + index; }

  MemoryObject *object = nullptr;
  /// A byte offset into `object->data`.
  uint64_t index = 0;
};

/// The objects that all blocks and launches share.
class DeviceMemory {
public:
  DeviceMemory();
  ~DeviceMemory();

  /// Returns a pointer to a new global or constant object. Its contents are the
  /// caller's `data`, or zeros if `data` is null.
  TaggedValue allocate(std::string name, MemorySpace space, uint64_t size,
                       uint8_t *data = nullptr);
  MemoryObject &getObject(uint32_t index) { return *objects[index]; }
  /// Orders all earlier accesses before all later ones. This must be called
  /// before a launch starts its first block, and before the host continues.
  void synchronize();

  /// MemoryState.h defines this, for the implementation alone.
  struct State;
  const std::unique_ptr<State> state;

private:
  friend class Memory;
  uint32_t createObject(std::string name, MemorySpace space, uint64_t size,
                        uint64_t numCopies, uint8_t *data);

  /// Objects 0 and `nullProvenance` are empty, and represent the null pointer.
  std::vector<std::unique_ptr<MemoryObject>> objects;
};

class Memory {
public:
  /// Without a `device`, the memory creates one of its own.
  explicit Memory(Machine &machine, DeviceMemory *device = nullptr);
  ~Memory();

  // Memory.cpp
  /// Returns a pointer to a new object. Its contents are the caller's `data`,
  /// or zeros if `data` is null. A global or constant object belongs to the
  /// device. Workgroup objects are aligned to 1024 bytes and packed from
  /// address 1024, so blocks that allocate the same sizes get equal addresses.
  TaggedValue allocate(std::string name, MemorySpace space, uint64_t size,
                       uint8_t *data = nullptr);
  /// Returns a pointer to the private object of the current instruction and
  /// call depth, or to a new object if `outlivesCall` is set. Its bytes have
  /// `taint` until they are written.
  TaggedValue allocatePrivate(ThreadRange threads, uint64_t size, Taint taint,
                              bool outlivesCall);
  /// Frees the global object that starts at `address`, unless that is null.
  /// Reports a double free, and an address that starts no global object.
  void deallocate(ThreadIndex thread, const TaggedValue &address);

  /// Sets the blocks of this block's cluster, by rank. They must include it.
  void setCluster(ArrayRef<Memory *> blocks);
  /// Resets workgroup memory and by-value arguments for a new block. All the
  /// blocks of a cluster must start, in rank order, before any of them runs.
  void startBlock();
  /// Marks the block as exited. An access to its workgroup memory is a fault.
  void finishBlock();

  /// Returns the provenance of `address`, or the nearest object if it has none.
  /// Object 0 represents the null pointer.
  uint32_t getObjectIndex(const TaggedValue &address) const {
    return address.provenance ? address.provenance
                              : findNearestObject(address.bits);
  }
  MemoryObject &getObject(uint32_t index) const {
    return device.getObject(index);
  }
  std::optional<MemorySpace> getSpace(const TaggedValue &address) const;
  /// Returns the 32-bit address of the workgroup `address` in the block of
  /// `rank`. Reports a rank outside the cluster.
  TaggedValue mapToRank(ThreadIndex thread, const TaggedValue &address,
                        uint64_t rank);
  /// Returns the rank of the block that owns the workgroup `address`.
  unsigned getRank(const TaggedValue &address) const;

  /// Checks the bounds and `alignment` of `size` bytes at `address + offset`,
  /// and reports a fault. Records no access.
  MemoryRange resolve(ThreadIndex thread, const TaggedValue &address,
                      uint64_t offset, uint64_t size, AccessKind kind,
                      uint32_t alignment = 1);
  /// Calls `hook` for each later access that overlaps `size` bytes at the
  /// workgroup `range`, until its block ends. A null `hook` removes the watch.
  static void watch(MemoryRange range, uint64_t size, AccessHook hook);

  // Accesses.cpp
  /// Resolves and records an access to `size` bytes at `address + offset`, and
  /// reports each fault. The caller moves the bytes.
  MemoryRange access(ThreadIndex thread, const TaggedValue &address,
                     uint64_t offset, uint64_t size, AccessKind kind,
                     AccessOptions options = {});
  /// `load` and `store` access `size` bytes, at most 8, at `address + offset`.
  /// They report each fault, and a faulting load returns zero.
  TaggedValue load(ThreadIndex thread, const TaggedValue &address,
                   uint64_t offset, unsigned size, AccessOptions options = {});
  void store(ThreadIndex thread, const TaggedValue &address, uint64_t offset,
             unsigned size, const TaggedValue &value,
             AccessOptions options = {});
  /// Atomically replaces a value with the result of `compute`, if it has one.
  /// Returns the previous value.
  TaggedValue
  update(ThreadIndex thread, const TaggedValue &address, uint64_t offset,
         unsigned size, AccessOptions options,
         function_ref<std::optional<TaggedValue>(const TaggedValue &)> compute);
  void copy(ThreadIndex thread, const TaggedValue &to, const TaggedValue &from,
            uint64_t size);
  void fill(ThreadIndex thread, const TaggedValue &to, const TaggedValue &byte,
            uint64_t size);
  std::string readString(ThreadIndex thread, const TaggedValue &address);

  // GroupAccesses.cpp
  /// These overloads perform one access for each of `threads`. `addresses` and
  /// `values` are indexed by thread.
  void load(ThreadRange threads, const TaggedValue *addresses, uint64_t offset,
            ScalarType type, TaggedValue *values, AccessOptions options = {});
  void store(ThreadRange threads, const TaggedValue *addresses, uint64_t offset,
             ScalarType type, const TaggedValue *values,
             AccessOptions options = {});

  // MemoryProfile.cpp
  /// Adds one access of `size` bytes by each of `threads` to the profile, if it
  /// is enabled. The accesses that `Decoder` emits call this themselves.
  void profileAccess(ThreadRange threads, const TaggedValue *addresses,
                     uint64_t size, AccessKind kind, uint64_t offset = 0);

  // Synchronization.cpp. Outside `spaces`, a barrier or a release orders only
  // the accesses that precede a thread's last release fence.
  /// Records a barrier of the whole block.
  void synchronizeAll(SpaceMask spaces = SpaceMask::All);
  /// Orders the earlier accesses of `from` before the later accesses of `to`.
  void synchronize(ThreadRange from, ThreadRange to,
                   SpaceMask spaces = SpaceMask::All);
  /// Returns the accesses that happen before the current point of `threads`.
  Clock release(ThreadRange threads, SpaceMask spaces = SpaceMask::All);
  void acquire(ThreadRange threads, const Clock &clock);
  void fence(ThreadRange threads, MemoryOrder order, MemoryScope scope,
             SpaceMask spaces = SpaceMask::All);
  /// Records a subgroup collective. It need not make a write visible, but an
  /// earlier read has completed, so a later write in the subgroup cannot affect
  /// it. Reductions that shuffle and then store rely on this.
  void recordCollective(ThreadRange threads);

  AsyncAgent createAgent(Proxy proxy);
  /// Records, when `thread` issues it, an access by `agent` to `size` bytes at
  /// `range`. Reports a race, a read of unwritten memory, and a missing proxy
  /// fence. A later conflicting access that has not acquired the agent's
  /// completion is an `AsyncHazard`. The caller moves the bytes.
  void recordAsyncAccess(AsyncAgent agent, ThreadIndex thread,
                         MemoryRange range, uint64_t size, AccessKind kind);
  /// Makes the writes that happen before `threads` visible to the async proxy.
  void fenceProxy(ThreadRange threads, SpaceMask spaces = SpaceMask::All);

  /// MemoryState.h defines this, for the implementation alone.
  struct State;
  const std::unique_ptr<State> state;
  Machine &machine;
  DeviceMemory &device;

private:
  uint32_t findNearestObject(uint64_t address) const;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MACHINE_MEMORY_H
