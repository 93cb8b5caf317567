//===- Accesses.cpp - The accesses of one thread --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The general path of an access. It resolves the address, checks the access
// against the object's history, records the synchronization of an atomic
// access, and moves the bytes. GroupAccesses.cpp has the fast path.

#include "MemoryState.h"
#include "UnwrittenReads.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;
using llvm::formatv;

void interpreter::setMemoryTaint(MemoryRange range, uint64_t size,
                                 Taint taint) {
  std::vector<Taint> &taints = range.object->shadow->taints;
  if (taints.empty() && !taint)
    return;
  taints.resize(
      std::max<uint64_t>(range.object->storage.size(), range.object->size));
  std::fill_n(taints.begin() + range.index, size, taint);
}

/// Keeps the `taint` of `size` bytes that `thread` stores at `range`, or
/// reports it if that memory cannot hold it.
static void storeTaint(Machine &machine, ThreadIndex thread, MemoryRange range,
                       uint64_t size, Taint taint) {
  MemorySpace space = range.object->space;
  bool isKept = space == MemorySpace::Private ||
                (space == MemorySpace::Workgroup && isUnwrittenTaint(taint));
  if (!isKept)
    machine.checkUse(thread, {0, taint}, "a store");
  setMemoryTaint(range, size, isKept ? taint : 0);
}

/// Returns why nothing orders `access` after `conflict`, which is synchronous.
static StringRef getRaceExplanation(const HappensBefore &order,
                                    const MemoryAccess &access,
                                    const MemoryAccess &conflict) {
  if (std::min(access.scope, conflict.scope) != MemoryScope::Thread &&
      !access.has(MemoryAccess::VolatileWrite))
    return "the scope of one atomic access excludes the other thread";
  if (conflict.block != order.getBlock().id)
    return "no release and acquire of sufficient scope order the two";
  if (conflict.time < order.getReadBarrierTime())
    return "the barrier between the two does not order this memory space";
  return "no barrier orders the two";
}

void interpreter::reportRace(Memory &memory, const MemoryAccess &access,
                             MemoryRange range, const MemoryAccess &conflict) {
  Machine &machine = memory.machine;
  const HappensBefore &order = memory.state->getOrder(range.object->space);
  Operation *otherOp = machine.program.instructions[conflict.pc].op;
  bool isAsync = conflict.has(MemoryAccess::Async);
  auto getMessage = [&]() -> std::string {
    std::string start =
        formatv("'{0}' {1} byte {2} of {3}", machine.getCurrentOpName(),
                access.has(MemoryAccess::Write) ? "writes" : "reads",
                range.index, range.object->name);
    const char *otherKind =
        conflict.has(MemoryAccess::Write) ? "write" : "read";
    if (isAsync)
      return formatv("{0} before an asynchronous {1} by '{2}' is known to have "
                     "completed",
                     start, otherKind, getDisplayName(otherOp));
    return formatv("{0}, which races with a {1} by thread {2}{3}", start,
                   otherKind, conflict.thread,
                   conflict.block == order.getBlock().id ? ""
                                                         : " of another block");
  };
  Report *report =
      machine.reportFault(isAsync ? ReportKind::AsyncHazard : ReportKind::Race,
                          access.thread, getMessage);
  if (!report)
    return;
  report->notes.emplace_back(
      otherOp->getLoc(),
      isAsync ? formatv("thread {0} starts the asynchronous operation here, "
                        "and no wait for it orders the two",
                        conflict.thread)
                    .str()
              : formatv("the conflicting access is here, and {0}",
                        getRaceExplanation(order, access, conflict))
                    .str());
}

/// Calls the hook of each watch that overlaps `size` bytes at `range`.
static void notifyWatches(Machine &machine, ThreadIndex thread,
                          MemoryRange range, uint64_t size, AccessKind kind) {
  auto &watches = range.object->shadow->watches;
  // A hook may remove watches, so the hooks are collected first.
  SmallVector<AccessHook, 1> hooks;
  for (auto entry = watches.lower_bound(range.index + size);
       entry != watches.begin();) {
    --entry;
    if (entry->first + entry->second.size <= range.index)
      break;
    hooks.push_back(entry->second.hook);
  }
  for (const AccessHook &hook : hooks)
    hook(machine, thread, kind);
}

/// Records `access` to `size` bytes at `range`, and reports a race. Otherwise
/// returns whether the access reads unwritten workgroup memory.
static bool recordAccess(Memory &memory, const MemoryAccess &access,
                         MemoryRange range, uint64_t size, AccessKind kind,
                         bool isSilent) {
  MemoryObject &object = *range.object;
  ShadowMemory &shadow = *object.shadow;
  const HappensBefore &order = memory.state->getOrder(object.space);
  if (!shadow.watches.empty())
    notifyWatches(memory.machine, access.thread, range, size, kind);
  bool isWorkgroup = object.space == MemorySpace::Workgroup;
  shadow.hasRemoteAccess |= isWorkgroup && object.owner != &memory;

  RaceCheckResult result;
  if (kind == AccessKind::Read) {
    shadow.history.recordRead(order, access, range.index, size, result);
  } else {
    shadow.history.prepareWrite(order, access);
    shadow.history.recordWrite(order, access, range.index, size, isSilent,
                               result);
  }
  if (!result.conflict.block)
    return result.isUnwritten && isWorkgroup && kind != AccessKind::Write &&
           object.initialBytes.empty();
  reportRace(memory, access, range, result.conflict);
  return false;
}

void interpreter::checkAccess(Memory &memory, const MemoryAccess &access,
                              MemoryRange range, uint64_t size, AccessKind kind,
                              bool isSilent) {
  if (recordAccess(memory, access, range, size, kind, isSilent))
    reportUnwrittenRead(memory.machine, access.thread, range);
  if (kind != AccessKind::Read)
    setMemoryTaint(range, size, 0);
}

/// Returns whether the current op discards its result, if it has one.
static bool isResultDiscarded(const Machine &machine) {
  Operation *op = machine.program.instructions[machine.pc].op;
  // The import of PTX casts a result to the type of its register.
  if (op->hasOneUse() &&
      op->user_begin()->getName().getStringRef() == "llvm.bitcast")
    op = *op->user_begin();
  return op->use_empty();
}

/// Records an access by `thread` to `size` bytes at `range`, with its
/// synchronization and the additional `MemoryAccess` `flags`. Returns whether
/// it reads unwritten workgroup memory.
static bool recordThreadAccess(Memory &memory, ThreadIndex thread,
                               MemoryRange range, uint64_t size,
                               AccessKind kind, AccessOptions options,
                               bool isSilent = false, uint8_t flags = 0) {
  if (!isRaceChecked(memory.machine, *range.object))
    return false;
  HappensBefore &order = memory.state->getOrder(range.object->space);
  bool isAtomic = options.order != MemoryOrder::Plain;
  // A volatile read of workgroup memory that polls no flag is warp-synchronous
  // code, which needs a barrier.
  bool isWorkgroupVolatile = options.order == MemoryOrder::Volatile &&
                             range.object->space == MemorySpace::Workgroup;
  if (isWorkgroupVolatile && kind == AccessKind::Read)
    isAtomic = options.isCompared;
  flags |= (kind == AccessKind::Read ? 0 : MemoryAccess::Write) |
           (kind == AccessKind::Update ? MemoryAccess::Update : 0) |
           (options.isCollective ? MemoryAccess::Collective : 0) |
           (options.isCompareAndSwap ? MemoryAccess::CompareAndSwap : 0);
  if (isWorkgroupVolatile && kind == AccessKind::Write)
    flags |= MemoryAccess::VolatileWrite;
  MemoryAccess access = {order.getBlock().id,
                         order.getTime(),
                         memory.machine.pc,
                         thread,
                         flags,
                         isAtomic ? options.scope : MemoryScope::Thread};
  // An access that acquires is itself ordered after what it acquires, such as
  // the initialization of its location.
  if (isAtomic)
    for (HappensBefore &relation : memory.state->orders)
      relation.recordAtomicAccess(thread, range.getBytes(), kind, options);
  bool isUnwritten = recordAccess(memory, access, range, size, kind, isSilent);
  if (isAtomic && kind == AccessKind::Read)
    range.object->shadow->history.observeWrites(access, range.index, size);
  return isUnwritten;
}

/// Resolves an access with `options`.
static MemoryRange resolveAccess(Memory &memory, ThreadIndex thread,
                                 TaggedValue address, uint64_t offset,
                                 uint64_t size, AccessKind kind,
                                 AccessOptions options) {
  if (options.isGlobal && !address.provenance &&
      memory.getSpace({address.bits + offset}) == MemorySpace::Workgroup)
    address.provenance = nullProvenance;
  return memory.resolve(thread, address, offset, size, kind, options.alignment);
}

MemoryRange Memory::access(ThreadIndex thread, const TaggedValue &address,
                           uint64_t offset, uint64_t size, AccessKind kind,
                           AccessOptions options) {
  MemoryRange range =
      resolveAccess(*this, thread, address, offset, size, kind, options);
  if (!range)
    return range;
  if (recordThreadAccess(*this, thread, range, size, kind, options))
    reportUnwrittenRead(machine, thread, range);
  if (kind != AccessKind::Read) {
    ++machine.numStateChanges;
    setMemoryTaint(range, size, 0);
  }
  return range;
}

static TaggedValue readValue(MemoryRange range, unsigned size) {
  TaggedValue value;
  copyScalar(&value.bits, range.getBytes(), size);
  ArrayRef<Taint> taints = range.object->shadow->taints;
  if (taints.empty())
    return value;
  taints = taints.slice(range.index, size);
  value.taint = *llvm::max_element(taints);
  // A partly written value is accepted, as it is by `deferUnwrittenRead`.
  if (isUnwrittenTaint(value.taint) && llvm::is_contained(taints, Taint(0)))
    value.taint = 0;
  return value;
}

/// Writes `value` to `range`, and records that as an access of `kind`.
static void writeValue(Memory &memory, ThreadIndex thread, MemoryRange range,
                       unsigned size, const TaggedValue &value, AccessKind kind,
                       AccessOptions options) {
  storeTaint(memory.machine, thread, range, size, value.taint);
  uint64_t old = 0;
  copyScalar(&old, range.getBytes(), size);
  bool isSilent = old == (value.bits & ~uint64_t(0) >> (64 - 8 * size));
  memory.machine.numStateChanges += !isSilent;
  bool isReduction = kind == AccessKind::Update && !options.isCompareAndSwap &&
                     isResultDiscarded(memory.machine);
  if (recordThreadAccess(memory, thread, range, size, kind, options,
                         isSilent && kind == AccessKind::Write,
                         isReduction ? MemoryAccess::Reduction : 0))
    reportUnwrittenRead(memory.machine, thread, range);
  copyScalar(range.getBytes(), &value.bits, size);
}

TaggedValue Memory::load(ThreadIndex thread, const TaggedValue &address,
                         uint64_t offset, unsigned size,
                         AccessOptions options) {
  MemoryRange range =
      access(thread, address, offset, size, AccessKind::Read, options);
  if (!range)
    return {};
  TaggedValue value = readValue(range, size);
  if (options.order != MemoryOrder::Plain)
    machine.recordPoll(address.bits + offset, value.bits);
  return value;
}

TaggedValue interpreter::loadWithDeferredReport(Memory &memory,
                                                ThreadIndex thread,
                                                const TaggedValue &address,
                                                uint64_t offset, unsigned size,
                                                AccessOptions options) {
  if (options.order != MemoryOrder::Plain)
    return memory.load(thread, address, offset, size, options);
  MemoryRange range = resolveAccess(memory, thread, address, offset, size,
                                    AccessKind::Read, options);
  if (!range)
    return {};
  TaggedValue value = readValue(range, size);
  if (recordThreadAccess(memory, thread, range, size, AccessKind::Read,
                         options))
    value.taint = deferUnwrittenRead(memory.machine, thread, range, size);
  return value;
}

void Memory::store(ThreadIndex thread, const TaggedValue &address,
                   uint64_t offset, unsigned size, const TaggedValue &value,
                   AccessOptions options) {
  if (MemoryRange range = resolveAccess(*this, thread, address, offset, size,
                                        AccessKind::Write, options))
    writeValue(*this, thread, range, size, value, AccessKind::Write, options);
}

TaggedValue Memory::update(
    ThreadIndex thread, const TaggedValue &address, uint64_t offset,
    unsigned size, AccessOptions options,
    function_ref<std::optional<TaggedValue>(const TaggedValue &)> compute) {
  MemoryRange range = resolveAccess(*this, thread, address, offset, size,
                                    AccessKind::Update, options);
  if (!range)
    return {};
  TaggedValue old = readValue(range, size);
  machine.recordPoll(address.bits + offset, old.bits);
  // Without a new value, PTX's `atom.cas` writes the old one back.
  writeValue(*this, thread, range, size, compute(old).value_or(old),
             AccessKind::Update, options);
  return old;
}

void Memory::copy(ThreadIndex thread, const TaggedValue &to,
                  const TaggedValue &from, uint64_t size) {
  if (!size)
    return;
  MemoryRange source = resolve(thread, from, 0, size, AccessKind::Read);
  MemoryRange target = resolve(thread, to, 0, size, AccessKind::Write);
  if (!source || !target)
    return;
  bool isSilent = !std::memcmp(source.getBytes(), target.getBytes(), size);
  machine.numStateChanges += !isSilent;
  Taint sourceTaint = 0;
  if (recordThreadAccess(*this, thread, source, size, AccessKind::Read, {}))
    sourceTaint = deferUnwrittenRead(machine, thread, source, size);
  recordThreadAccess(*this, thread, target, size, AccessKind::Write, {},
                     isSilent);
  std::memmove(target.getBytes(), source.getBytes(), size);

  if (sourceTaint || source.object->shadow->taints.empty())
    return storeTaint(machine, thread, target, size, sourceTaint);
  SmallVector<Taint> taints(
      ArrayRef(source.object->shadow->taints).slice(source.index, size));
  for (auto [i, taint] : llvm::enumerate(taints))
    storeTaint(machine, thread, {target.object, target.index + i}, 1, taint);
}

void Memory::fill(ThreadIndex thread, const TaggedValue &to,
                  const TaggedValue &byte, uint64_t size) {
  MemoryRange range;
  if (size)
    range = resolve(thread, to, 0, size, AccessKind::Write);
  if (!range)
    return;
  storeTaint(machine, thread, range, size, byte.taint);
  MutableArrayRef<uint8_t> bytes(range.getBytes(), size);
  bool isSilent = uint64_t(llvm::count(bytes, uint8_t(byte.bits))) == size;
  machine.numStateChanges += !isSilent;
  recordThreadAccess(*this, thread, range, size, AccessKind::Write, {},
                     isSilent);
  llvm::fill(bytes, byte.bits);
}

std::string Memory::readString(ThreadIndex thread, const TaggedValue &address) {
  std::string text;
  while (true) {
    char next = load(thread, address, text.size(), 1).bits;
    if (!next)
      return text;
    text += next;
  }
}
