//===- WorkgroupBuffers.cpp - The accesses to workgroup memory ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Follows each base address in workgroup memory through views and merges to its
// accesses, and expresses the address of each as linear subscripts:
//
//   %s = llvm.mlir.addressof @shared : !llvm.ptr<3>
//   %p = llvm.getelementptr %s[0, %t] : !llvm.array<64 x i32>
//   llvm.store %v, %p : i32            // writes 4 bytes from 4 * %t

#include "WorkgroupBuffers.h"
#include "GpuSafe/Models/Addresses.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

namespace {
class BufferCollector {
public:
  explicit BufferCollector(const PredicationPlanner &planner)
      : planner(planner), layout(DataLayout::closest(planner.function.op)) {}
  SmallVector<WorkgroupBuffer, 0> run();

private:
  void addIfBase(Value value);
  void collectAccesses(Value base, WorkgroupBuffer &buffer);
  void setPointerSubscript(BufferAccess &access, Value address, Type type);
  void setMemRefSubscripts(BufferAccess &access, Value memref,
                           ValueRange indices, Type type);
  BufferAccess getAccess(Operation *op);

  const PredicationPlanner &planner;
  const DataLayout layout;
  /// Keyed by the global op or else the base value. Dynamic memory has null.
  llvm::MapVector<const void *, WorkgroupBuffer> buffers;
  /// Each base address, with its key in `buffers`.
  SmallVector<std::pair<Value, const void *>> bases;
  /// The view ID of each base address: its global op, or else itself.
  DenseMap<Value, const void *> baseViewIds;
  DenseSet<std::pair<Value, WorkgroupBuffer *>> visited;
};
} // namespace

/// Describes an access to a value of `type` at the pointer `address`.
void BufferCollector::setPointerSubscript(BufferAccess &access, Value address,
                                          Type type) {
  if (!isSized(type))
    return;
  Subscript subscript;
  subscript.extent = layout.getTypeSize(type).getKnownMinValue();
  address = skipPoisonMerges(address);
  while (!baseViewIds.contains(address)) {
    Value source = getViewSource(address, ViewKind::PointerArithmetic);
    if (!source)
      return;
    if (auto gep = address.getDefiningOp<LLVM::GEPOp>()) {
      std::optional<LinearExpr<Value>> offset = getByteOffset(gep, layout);
      if (!offset)
        return;
      subscript.start = subscript.start + *offset;
    }
    address = skipPoisonMerges(source);
  }
  // Byte offsets within one buffer are all comparable, so they share an ID.
  access.viewId = this;
  access.subscripts = {subscript};
}

/// Describes an access to a value of `type` at `memref[indices]`.
void BufferCollector::setMemRefSubscripts(BufferAccess &access, Value memref,
                                          ValueRange indices, Type type) {
  auto vector = dyn_cast<VectorType>(type);
  bool spansElements =
      vector && vector != cast<MemRefType>(memref.getType()).getElementType();
  if (spansElements && (vector.getRank() != 1 || indices.empty()))
    return;
  memref = skipPoisonMerges(memref);
  access.viewId = baseViewIds.lookup_or(memref, memref.getAsOpaquePointer());
  for (Value index : indices)
    access.subscripts.push_back({LinearExpr<Value>::getVariable(index)});
  if (spansElements)
    access.subscripts.back().extent = vector.getNumElements();
}

BufferAccess BufferCollector::getAccess(Operation *op) {
  BufferAccess access = {op, /*reads=*/true, /*writes=*/true};
  if (isa<LLVM::LoadOp, memref::LoadOp, vector::LoadOp>(op)) {
    access.writes = false;
    access.value = op->getResult(0);
  } else if (isa<LLVM::StoreOp, memref::StoreOp, vector::StoreOp>(op)) {
    access.reads = false;
    access.value = op->getOperand(0);
  }
  TypeSwitch<Operation *>(op)
      .Case<LLVM::LoadOp, LLVM::StoreOp>([&](auto typedOp) {
        setPointerSubscript(access, typedOp.getAddr(), access.value.getType());
      })
      .Case<memref::LoadOp, memref::StoreOp>([&](auto typedOp) {
        setMemRefSubscripts(access, typedOp.getMemRef(), typedOp.getIndices(),
                            access.value.getType());
      })
      .Case<vector::LoadOp, vector::StoreOp>([&](auto typedOp) {
        setMemRefSubscripts(access, typedOp.getBase(), typedOp.getIndices(),
                            access.value.getType());
      })
      // An atomic update counts as a read, because it needs an initialized
      // element and does not initialize one.
      .Case([&](LLVM::AtomicRMWOp atomic) {
        access.writes = false;
        setPointerSubscript(access, atomic.getPtr(), atomic.getType());
      })
      .Case([&](memref::AtomicRMWOp atomic) {
        access.writes = false;
        setMemRefSubscripts(access, atomic.getMemref(), atomic.getIndices(),
                            atomic.getType());
      })
      .Default([&](Operation *) {
        LaneOpKind kind = planner.getLaneOpInfo(op).kind;
        auto effects = dyn_cast<MemoryEffectOpInterface>(op);
        if (kind == LaneOpKind::Atomic || kind == LaneOpKind::Load ||
            kind == LaneOpKind::VolatileOrAtomicLoad) {
          access.writes = false;
        } else if (effects &&
                   !planner.assumedUniformity.getCallGraph().resolveCallee(
                       op)) {
          access.reads = effects.hasEffect<MemoryEffects::Read>();
          access.writes = effects.hasEffect<MemoryEffects::Write>();
        }
      });
  return access;
}

/// Records `value` if it is an address in workgroup memory that is not derived
/// from another.
void BufferCollector::addIfBase(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isInWorkgroupMemory(value.getType()) ||
      !getIncomingOperands(value).empty() || isPoisonOrUndef(value) ||
      (op && isMemoryEffectFree(op) &&
       llvm::any_of(op->getOperandTypes(), isAddressType)))
    return;
  const void *key = value.getAsOpaquePointer();
  Operation *symbol = nullptr;
  if (isa_and_present<LLVM::AddressOfOp, memref::GetGlobalOp>(op)) {
    auto name = op->getAttrOfType<FlatSymbolRefAttr>(
        isa<LLVM::AddressOfOp>(op) ? "global_name" : "name");
    symbol = planner.assumedUniformity.getCallGraph().lookupSymbol(op, name);
    key = symbol;
  }
  baseViewIds[value] = key;
  auto global = dyn_cast_if_present<LLVM::GlobalOp>(symbol);
  uint64_t size = global && isSized(global.getType())
                      ? layout.getTypeSize(global.getType()).getKnownMinValue()
                      : 0;
  bool isDynamic = global && size == 0;
  if (isDynamic || isa_and_present<gpu::DynamicSharedMemoryOp>(op))
    key = nullptr;
  WorkgroupBuffer &buffer = buffers[key];
  buffer.isDynamic = isDynamic;
  if (size)
    buffer.sizeInBytes = size;
  bases.emplace_back(value, key);
}

/// Returns whether `use` stores an address, or converts it to a non-address.
static bool isEscapingUse(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<LLVM::PtrToIntOp, LLVM::InsertValueOp, LLVM::InsertElementOp,
             memref::ExtractAlignedPointerAsIndexOp>(user) ||
         (isa<LLVM::StoreOp, memref::StoreOp>(user) &&
          use.getOperandNumber() == 0);
}

void BufferCollector::collectAccesses(Value base, WorkgroupBuffer &buffer) {
  SmallVector<Value> worklist;
  auto enqueue = [&](Value address) {
    if (visited.insert({address, &buffer}).second)
      worklist.push_back(address);
  };
  enqueue(base);
  while (!worklist.empty()) {
    for (OpOperand &use : worklist.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      if (auto entry = planner.merges.find(&use);
          entry != planner.merges.end()) {
        llvm::for_each(entry->second, enqueue);
      } else if (isEscapingUse(use)) {
        buffer.escapingUser = user;
      } else if (!isMemoryEffectFree(user)) {
        buffer.accesses.push_back(getAccess(user));
      } else {
        for (Value result : user->getResults())
          if (isAddressType(result.getType()))
            enqueue(result);
      }
    }
  }
}

SmallVector<WorkgroupBuffer, 0> BufferCollector::run() {
  // A preorder walk that visits regions in their order after predication.
  DenseMap<Operation *, unsigned> executionOrder;
  SmallVector<Operation *> stack = {planner.function.op};
  while (!stack.empty()) {
    Operation *op = stack.pop_back_val();
    executionOrder.try_emplace(op, executionOrder.size());
    for (Value result : op->getResults())
      addIfBase(result);
    auto regions = getRegionsInExecutionOrder(planner.plan, op);
    for (Region *region : llvm::reverse(regions)) {
      for (Block &block : llvm::reverse(*region)) {
        for (Value argument : block.getArguments())
          addIfBase(argument);
        llvm::append_range(stack,
                           llvm::make_pointer_range(llvm::reverse(block)));
      }
    }
  }
  for (auto [base, key] : bases)
    collectAccesses(base, buffers[key]);
  SmallVector<WorkgroupBuffer, 0> result;
  for (WorkgroupBuffer &buffer : llvm::make_second_range(buffers)) {
    llvm::sort(buffer.accesses,
               [&](const BufferAccess &lhs, const BufferAccess &rhs) {
                 return executionOrder.at(lhs.op) < executionOrder.at(rhs.op);
               });
    result.push_back(std::move(buffer));
  }
  return result;
}

SmallVector<WorkgroupBuffer, 0>
repairing::collectWorkgroupBuffers(const PredicationPlanner &planner) {
  return BufferCollector(planner).run();
}
