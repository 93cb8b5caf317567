//===- LoadsToLDS.cpp - AMD's loads to workgroup memory -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each lane loads from its own address, and the subgroup writes consecutive
// slots of the local data share (LDS). The loads of a subgroup complete in
// order, and a wait names how many may remain:
//
//   global_load_lds a;  global_load_lds b;
//   s_waitcnt vmcnt(1); s_barrier;   // all subgroups may read a, but not b
//
// The back end inserts a wait before a subgroup's own access to a variable that
// it is loading, so such an access completes those loads. gfx1250's loads have
// an LDS address for each lane, a counter of their own, and no implicit wait.

#include "../Decode/MemoryAccesses.h"
#include "../Machine/AsyncAgents.h"
#include "Async.h"
#include "CopyGroups.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::interpreter;

namespace {
/// The hardware counter of a load: `vmcnt` or `asynccnt`.
enum class LDSCounter : uint8_t { VectorMemory, Async };

struct LDSLoad {
  Reg source, destination;
  uint64_t size;
  /// For a buffer load, the number of leading bytes that are in range.
  std::optional<Reg> sourceSize = {};
  LDSCounter counter = LDSCounter::VectorMemory;
};

/// The incomplete loads of each subgroup of a block.
class PendingLDSLoads : public BlockState {
public:
  void issue(Machine &machine, ThreadRange threads, const LDSLoad &load);
  void wait(Machine &machine, ThreadIndex thread, LDSCounter counter,
            uint64_t maxPending);
  bool isEmpty() const { return subgroups.empty(); }

private:
  /// Makes each access to `object` wait for its subgroup's loads to `object`.
  void watchObject(MemoryObject &object);

  struct SubgroupLoads {
    std::array<CopyQueue, 2> queues;
    uint64_t numIssued = 0;
    /// The value of `numIssued` after the last load to each object, unless an
    /// access has waited for that load.
    llvm::SmallDenseMap<const MemoryObject *, uint64_t, 2> lastLoads;
  };
  std::vector<SubgroupLoads> subgroups;
  /// The agent of each counter.
  std::array<AsyncAgent, 2> agents;
  SmallPtrSet<const MemoryObject *, 4> watchedObjects;
  bool isIssuing = false;
};
} // namespace

void PendingLDSLoads::watchObject(MemoryObject &object) {
  if (!watchedObjects.insert(&object).second)
    return;
  auto completeLoads = [this, &object](Machine &machine, ThreadIndex thread,
                                       AccessKind) {
    SubgroupLoads &loads = subgroups[thread / machine.subgroupSize];
    auto last = loads.lastLoads.find(&object);
    if (isIssuing || last == loads.lastLoads.end())
      return;
    wait(machine, thread, LDSCounter::VectorMemory,
         loads.numIssued - last->second);
    loads.lastLoads.erase(last);
  };
  Memory::watch({&object, 0}, object.size, completeLoads);
}

void PendingLDSLoads::issue(Machine &machine, ThreadRange threads,
                            const LDSLoad &load) {
  Memory &memory = machine.memory;
  if (subgroups.empty())
    for (AsyncAgent &agent : agents)
      agent = memory.createAgent(Proxy::Generic);
  AsyncAgent agent = agents[unsigned(load.counter)];
  subgroups.resize(llvm::divideCeil(machine.blockSize, machine.subgroupSize));
  llvm::SaveAndRestore issuing(isIssuing, true);
  bool hasSlots = load.counter == LDSCounter::VectorMemory;
  // A slot has at least 32 bits, and a 12-byte value is padded to 16.
  uint64_t slotBytes =
      hasSlots ? std::max<uint64_t>(4, llvm::PowerOf2Ceil(load.size))
               : load.size;
  for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads)) {
    // The hardware takes the base address from the first active lane.
    const TaggedValue &base = machine[load.destination][subgroup.threads[0]];
    for (ThreadIndex thread : subgroup.threads) {
      TaggedValue slot = hasSlots ? base : machine[load.destination][thread];
      slot.bits += hasSlots ? machine.getLane(thread) * slotBytes : 0;
      uint64_t sourceSize =
          load.sourceSize ? machine[*load.sourceSize][thread].bits : load.size;
      issueThreadCopy(machine, thread, agent, slot,
                      machine[load.source][thread], slotBytes, sourceSize,
                      /*alignment=*/1);
    }
    SubgroupLoads &loads =
        subgroups[subgroup.firstThread / machine.subgroupSize];
    CopyQueue &queue = loads.queues[unsigned(load.counter)];
    queue.addCopy(releaseAgent(machine, agent, subgroup.threads));
    queue.commit();
    loads.numIssued += hasSlots;
    if (!hasSlots || memory.getSpace(base) != MemorySpace::Workgroup)
      continue;
    MemoryObject &object = memory.getObject(memory.getObjectIndex(base));
    loads.lastLoads[&object] = loads.numIssued;
    watchObject(object);
  }
}

void PendingLDSLoads::wait(Machine &machine, ThreadIndex thread,
                           LDSCounter counter, uint64_t maxPending) {
  // The counters belong to the subgroup, so inactive lanes wait too.
  unsigned first = thread - machine.getLane(thread);
  ThreadList lanes(llvm::to_vector<64>(llvm::seq<ThreadIndex>(
      first, std::min(first + machine.subgroupSize, machine.blockSize))));
  CopyQueue &queue =
      subgroups[thread / machine.subgroupSize].queues[unsigned(counter)];
  // The data is in LDS now, so even a bare `s_barrier` passes it on.
  if (queue.wait(machine, lanes, maxPending))
    machine.memory.fence(lanes, MemoryOrder::Release, MemoryScope::Workgroup,
                         SpaceMask::Workgroup);
}

static void emitLDSLoad(Decoder &decoder, const LDSLoad &load) {
  if (load.counter == LDSCounter::VectorMemory &&
      !llvm::is_contained({1U, 2U, 4U, 12U, 16U}, load.size)) {
    decoder.reportUnsupported("a load to LDS whose size is not the constant "
                              "1, 2, 4, 12 or 16");
    return;
  }
  ++decoder.numEffects;
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    machine.getBlockState<PendingLDSLoads>().issue(machine, threads, load);
    machine.memory.profileAccess(threads, machine[load.source], load.size,
                                 AccessKind::Read);
    ++machine.numStateChanges;
  });
}

static void emitLDSCounterWait(Decoder &decoder, LDSCounter counter,
                               uint64_t maxPending) {
  decoder.emit([=](Machine &machine, ThreadRange threads) {
    auto &loads = machine.getBlockState<PendingLDSLoads>();
    if (loads.isEmpty())
      return;
    for (const ActiveSubgroup &subgroup : machine.getSubgroups(threads))
      loads.wait(machine, subgroup.firstThread, counter, maxPending);
  });
}

void interpreter::emitLDSLoadWait(Decoder &decoder) {
  emitLDSCounterWait(decoder, LDSCounter::VectorMemory, 0);
}

/// Returns the `vmcnt` field of the operand of `s_waitcnt` on `chip`.
static uint64_t getVectorMemoryCount(StringRef chip, uint64_t fields) {
  unsigned generation = llvm::AMDGPU::getIsaVersion(chip).Major;
  if (generation >= 11)
    return fields >> 10 & 63;
  return (fields & 15) | (fields >> 14 & 3) << 4;
}

/// Emits `load`, whose source is `offset` bytes into a buffer. Returns false if
/// the `resource` is unsupported.
static bool emitBufferLDSLoad(Decoder &decoder, LDSLoad load,
                              ArrayRef<Reg> resource, Reg offset,
                              Reg scalarOffset) {
  std::optional<std::pair<Reg, Reg>> range =
      emitBufferRange(decoder, resource, offset, scalarOffset, load.size);
  if (!range)
    return false;
  load.source = range->first;
  load.sourceSize = range->second;
  emitLDSLoad(decoder, load);
  return true;
}

/// Decodes the load `call`. Its immediate offset applies to both addresses.
static bool decodeLDSLoadCall(Decoder &decoder, const IntrinsicCall &call) {
  bool isBuffer = call.hasComponent("buffer");
  bool isAsync = call.hasComponent("async");
  Reg offset = call[isBuffer ? 5 : isAsync ? 2 : 3].as(i32);
  Reg distance = decoder.emitResize(offset, i64, /*isSigned=*/true);
  LDSLoad load = {{}, decoder.emitPointerAdd(call[1], distance), 0};
  if (isAsync) {
    load.counter = LDSCounter::Async;
    StringRef(call.name).rsplit(".b").second.getAsInteger(10, load.size);
    load.size /= 8;
  } else {
    load.size = decoder.getConstantBits(call[2]).value_or(0);
  }
  ArrayRef<Reg> source = call.arguments[0];
  if (isBuffer)
    return emitBufferLDSLoad(decoder, load, source,
                             decoder.emitPrimitive("add", {call[3], offset}),
                             call[4]);
  // A fat pointer is a buffer resource and an offset.
  if (source.size() == 4)
    return emitBufferLDSLoad(decoder, load, source.drop_back(),
                             decoder.emitPrimitive("add", {source[3], offset}),
                             decoder.getConstant(i32, 0));
  load.source = decoder.emitPointerAdd(call[0], distance);
  emitLDSLoad(decoder, load);
  return true;
}

OptionalRegs interpreter::decodeLDSLoadIntrinsic(Decoder &decoder,
                                                 const IntrinsicCall &call) {
  if (call.matches("amdgcn.load.to.lds", "amdgcn.global.load.lds",
                   "amdgcn.global.load.async.to.lds",
                   "amdgcn.raw.buffer.load.lds",
                   "amdgcn.raw.ptr.buffer.load.lds"))
    return decodeLDSLoadCall(decoder, call) ? OptionalRegs(Regs())
                                            : std::nullopt;
  if (!call.matches("amdgcn.s.waitcnt", "amdgcn.s.wait.loadcnt",
                    "amdgcn.s.wait.asynccnt"))
    return std::nullopt;
  uint64_t count = decoder.getConstantBits(call[0]).value_or(0);
  if (call.hasComponent("waitcnt"))
    count = getVectorMemoryCount(decoder.program.chip, count);
  emitLDSCounterWait(decoder,
                     call.hasComponent("asynccnt") ? LDSCounter::Async
                                                   : LDSCounter::VectorMemory,
                     count);
  return Regs();
}

bool interpreter::decodeLDSLoadOp(Decoder &decoder) {
  Operation *op = decoder.op;
  if (auto wait = dyn_cast<amdgpu::MemoryCounterWaitOp>(op)) {
    // Before gfx12, stores share the counter of loads.
    if (wait.getLoad() || wait.getStore())
      emitLDSCounterWait(decoder, LDSCounter::VectorMemory,
                         uint64_t(wait.getLoad().value_or(0)) +
                             wait.getStore().value_or(0));
    return true;
  }
  if (auto gather = dyn_cast<amdgpu::GatherToLDSOp>(op)) {
    Type type = gather.getTransferType();
    auto vector = dyn_cast<VectorType>(type);
    uint64_t bits =
        vector ? vector.getNumElements() * vector.getElementTypeBitWidth()
               : 8 * decoder.getLayout(type).size;
    emitLDSLoad(
        decoder,
        {emitElementAddress(decoder, gather.getSrc(),
                            decoder.getRegisters(gather.getSrcIndices())),
         emitElementAddress(decoder, gather.getDst(),
                            decoder.getRegisters(gather.getDstIndices())),
         bits / 8});
    return true;
  }
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("rocdl.") ||
      (!name.contains(".lds") && !name.starts_with("s.wait")))
    return false;
  // A ROCDL op maps to its intrinsic, whose immediates are the op's attributes.
  IntrinsicCall call =
      createIntrinsicCall(decoder, "amdgcn." + name, op->getOperands());
  for (StringRef key : {"size", "offset", "bitfield", "count"})
    if (auto number = op->getAttrOfType<IntegerAttr>(key))
      call.arguments.push_back(
          {decoder.getConstant(i32, number.getValue().getZExtValue())});
  return decodeLDSLoadIntrinsic(decoder, call).has_value();
}
