//===- RemoveBarriers.cpp - Erases barriers that order nothing ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A barrier orders the accesses since the previous barriers before those up to
// the next ones, along every path, back edges included. It is erased if no such
// pair *conflicts*: different threads access one byte, and one of them writes.
//
//   memref.store %x, %shared[%thread]
//   gpu.barrier                             // erased
//   %y = memref.load %shared[%thread]
//
// An atomic, a volatile access or a fence may publish any access to another
// block, so it conflicts with every access.

#include "RemoveBarriers.h"
#include "../Utils/ElementAccess.h"
#include "../Utils/KernelPassDialects.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Support/Debug.h"
#include "ValueGraph.h"

#include "llvm/ADT/SmallSet.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_REMOVEBARRIERS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

namespace mlir::gpusafe::workgroup {
namespace {
class BarrierRemover {
public:
  explicit BarrierRemover(KernelContext &context);

  /// Returns whether `barrier` may order two accesses, unless `conditions` hold
  /// for the launch. If that is null, no conditions are allowed.
  bool isNeeded(Operation *barrier, SmallVectorImpl<LaunchExpr> *conditions);

  KernelAnalysis analysis;
  /// The barriers that count as erased.
  llvm::SetVector<Operation *> removedBarriers;

private:
  /// For each byte, the only thread that accesses it, or -1 for several.
  using Footprint = DenseMap<uint64_t, int>;

  SmallVector<MemoryAccess> collectAccesses(Operation *barrier, bool isAfter,
                                            size_t maxCount);
  bool hasConflict(ArrayRef<MemoryAccess> before, ArrayRef<MemoryAccess> after,
                   SmallVectorImpl<LaunchExpr> *conditions);
  bool mayConflict(const MemoryAccess &first, const MemoryAccess &second);
  const Footprint *getFootprint(Operation *op);
  bool differsInAllThreads(NodeId node);
  bool accessOwnElement(Operation *first, Operation *second);

  /// Only for a known block size.
  std::optional<ValueGraph> graph;
  /// The ops that may execute directly before an op, other than the one that
  /// precedes it in its block.
  DenseMap<Operation *, SmallVector<Operation *, 1>> previousOps;
  DenseMap<Operation *, std::unique_ptr<Footprint>> footprints;
};
} // namespace

BarrierRemover::BarrierRemover(KernelContext &context) : analysis(context) {
  if (std::optional<Dimensions> blockSize = context.getBlockSize())
    graph.emplace(analysis, *blockSize);
  context.getKernel().getFunctionBody().walk([&](Operation *op) {
    if (op->getNumRegions() || !op->getNextNode())
      forEachNextOp(op,
                    [&](Operation *next) { previousOps[next].push_back(op); });
  });
}

/// Returns the accesses from `barrier` to the next barriers, or back to the
/// previous ones. It stops at about `maxCount`.
SmallVector<MemoryAccess> BarrierRemover::collectAccesses(Operation *barrier,
                                                          bool isAfter,
                                                          size_t maxCount) {
  SmallVector<MemoryAccess> accesses;
  llvm::SetVector<Operation *> ops;
  ops.insert(barrier);
  for (size_t i = 0; i < ops.size() && accesses.size() < maxCount; ++i) {
    Operation *op = ops[i];
    if (op != barrier && isFullBarrier(op) && !removedBarriers.contains(op))
      continue;
    llvm::append_range(accesses, analysis.getAccesses(op));
    Operation *previous = op->getPrevNode();
    if (isAfter)
      forEachNextOp(op, [&](Operation *next) { ops.insert(next); });
    else if (previous && !previous->getNumRegions())
      ops.insert(previous);
    else
      ops.insert_range(previousOps.lookup(op));
  }
  return accesses;
}

/// Returns null unless the address of the access `op` has a table.
const BarrierRemover::Footprint *BarrierRemover::getFootprint(Operation *op) {
  auto [entry, isNew] = footprints.try_emplace(op);
  if (!isNew)
    return entry->second.get();
  std::optional<ThreadOffsets> addresses = graph->getAccessAddress(op);
  if (!addresses || !isExchangeableType(getAccessedValue(op).getType()))
    return nullptr;
  entry->second = std::make_unique<Footprint>();
  uint64_t byteCount =
      analysis.layout.getTypeSize(getAccessedValue(op).getType());
  ThreadSet threads = graph->getExecutingThreads(op);
  for (int thread : llvm::seq<int>(graph->getThreadCount())) {
    if (!threads[thread])
      continue;
    uint64_t offset =
        BufferAddress::decode(addresses->getValue(thread, 64)).offset;
    for (uint64_t byte : llvm::seq(offset, offset + byteCount))
      if (!entry->second->try_emplace(byte, thread).second)
        (*entry->second)[byte] = -1;
  }
  return entry->second.get();
}

/// Returns whether no two threads have the same value of `id`.
bool BarrierRemover::differsInAllThreads(NodeId id) {
  const GraphNode &node = (*graph)[id];
  if (node.table) {
    llvm::SmallSet<uint64_t, 1> values;
    return llvm::all_of(
        llvm::seq(graph->getThreadCount()), [&](unsigned thread) {
          return values.insert(*graph->getConstant({id, thread})).second;
        });
  }
  if (node.kind != GraphNode::Op)
    return false;
  Opcode opcode = ScalarOp::match(node.value).opcode;
  if (opcode == Opcode::CastSigned || opcode == Opcode::CastUnsigned)
    return graph->getTableWidth(node.type) >=
               graph->getTableWidth((*graph)[node.operands[0]].type) &&
           differsInAllThreads(node.operands[0]);
  if (opcode != Opcode::Add && opcode != Opcode::Sub && opcode != Opcode::Xor)
    return false;
  return llvm::any_of(std::array{0, 1}, [&](unsigned side) {
    return graph->isUniform(node.operands[side]) &&
           differsInAllThreads(node.operands[1 - side]);
  });
}

/// Returns whether both ops access one element of a memref in each thread,
/// which differs from that of any other thread.
bool BarrierRemover::accessOwnElement(Operation *first, Operation *second) {
  if (!isa<memref::LoadOp, memref::StoreOp>(first) ||
      !isa<memref::LoadOp, memref::StoreOp>(second))
    return false;
  OperandRange operands = getAddressOperands(first);
  // A value in the entry block is the same in each iteration of any loop.
  Block *entry = &analysis.context.getKernel().front();
  return llvm::equal(operands, getAddressOperands(second)) &&
         isa<BlockArgument>(operands[0]) &&
         cast<MemRefType>(operands[0].getType()).getLayout().isIdentity() &&
         llvm::all_of(operands,
                      [&](Value operand) {
                        return operand.getParentBlock() == entry;
                      }) &&
         llvm::any_of(operands.drop_front(), [&](Value index) {
           return differsInAllThreads(graph->getNode(index));
         });
}

bool BarrierRemover::mayConflict(const MemoryAccess &first,
                                 const MemoryAccess &second) {
  if (first.synchronizes || second.synchronizes)
    return true;
  if ((!first.writes && !second.writes) ||
      !analysis.aliases.mayAlias(first.location, second.location))
    return false;
  std::optional<unsigned> firstBuffer = analysis.findBufferOf(first);
  std::optional<unsigned> secondBuffer = analysis.findBufferOf(second);
  if (firstBuffer && secondBuffer && firstBuffer != secondBuffer)
    return analysis.getBuffer(*firstBuffer)
        .mayOverlap(analysis.getBuffer(*secondBuffer));
  if (!graph)
    return true;
  if (accessOwnElement(first.op, second.op))
    return false;
  if (!firstBuffer || !secondBuffer)
    return true;
  const Footprint *firstBytes = getFootprint(first.op);
  const Footprint *secondBytes = getFootprint(second.op);
  if (!firstBytes || !secondBytes)
    return true;
  return llvm::any_of(*firstBytes, [&](const auto &byteAndThread) {
    auto other = secondBytes->find(byteAndThread.first);
    return other != secondBytes->end() &&
           (other->second < 0 || other->second != byteAndThread.second);
  });
}

bool BarrierRemover::hasConflict(ArrayRef<MemoryAccess> before,
                                 ArrayRef<MemoryAccess> after,
                                 SmallVectorImpl<LaunchExpr> *conditions) {
  for (const MemoryAccess &first : before) {
    for (const MemoryAccess &second : after) {
      if (!mayConflict(first, second))
        continue;
      Value firstBase = first.location.base, secondBase = second.location.base;
      std::optional<LaunchExpr> condition;
      if (conditions && !first.synchronizes && !second.synchronizes &&
          firstBase != secondBase && isKernelArgument(firstBase) &&
          isKernelArgument(secondBase) && getPlainAccessBase(first.op) &&
          getPlainAccessBase(second.op))
        condition = analysis.context.getDisjointCondition(
            getPlainAccessBase(first.op), getPlainAccessBase(second.op));
      if (!condition) {
        GPUSAFE_DEBUG("workgroup-memory")
            << first.op->getLoc() << " may conflict with "
            << second.op->getLoc();
        return true;
      }
      conditions->push_back(*condition);
    }
  }
  return false;
}

bool BarrierRemover::isNeeded(Operation *barrier,
                              SmallVectorImpl<LaunchExpr> *conditions) {
  // Most barriers are needed for the accesses that are nearest to them.
  constexpr size_t nearAccessCount = 2, maxAccessCount = 128;
  for (size_t maxCount : {nearAccessCount, maxAccessCount}) {
    SmallVector<MemoryAccess> before =
        collectAccesses(barrier, /*isAfter=*/false, maxCount);
    if (before.empty())
      return false;
    SmallVector<MemoryAccess> after =
        collectAccesses(barrier, /*isAfter=*/true, maxCount);
    if (hasConflict(before, after, conditions))
      return true;
    if (after.empty() || std::max(before.size(), after.size()) < maxCount)
      return false;
  }
  return true;
}

void removeBarriers(KernelContext &context, bool mayRequireDisjointBuffers,
                    function_ref<void(Operation *)> onErase) {
  SmallVector<Operation *> barriers;
  context.getKernel()->walk([&](Operation *op) {
    if (isFullBarrier(op))
      barriers.push_back(op);
  });
  if (barriers.empty())
    return;

  // The first sweep needs no condition, so a barrier that stays anyway orders
  // the accesses to buffers that may overlap.
  BarrierRemover remover(context);
  SmallVector<LaunchExpr> conditions;
  for (bool allowsConditions : {false, true}) {
    if (allowsConditions && !(mayRequireDisjointBuffers && context.isVariant()))
      break;
    for (Operation *barrier : llvm::reverse(barriers)) {
      SmallVector<LaunchExpr> newConditions;
      if (remover.removedBarriers.contains(barrier) ||
          remover.isNeeded(barrier,
                           allowsConditions ? &newConditions : nullptr))
        continue;
      remover.removedBarriers.insert(barrier);
      llvm::append_range(conditions, newConditions);
    }
  }
  if (remover.removedBarriers.empty())
    return;
  if (Operation *op = remover.analysis.findPartialSynchronization()) {
    (void)context.reportFailure(
        op, "no barrier is removed: because of this op, threads may exit early "
            "or wait at different barriers");
    return;
  }
  for (const LaunchExpr &condition : conditions)
    if (!llvm::is_contained(context.getConditions(), condition))
      context.requireCondition(condition);
  for (Operation *barrier : remover.removedBarriers) {
    if (onErase)
      onErase(barrier);
    barrier->erase();
  }
}

namespace {
struct RemoveBarriersPass
    : gpusafe::impl::RemoveBarriersBase<RemoveBarriersPass> {
  void optimizeKernel(KernelContext &context) override {
    removeBarriers(
        context, /*mayRequireDisjointBuffers=*/true, [&](Operation *barrier) {
          context.reportSuccess(
              barrier, "removed a barrier that orders no two accesses");
        });
  }
};
} // namespace
} // namespace mlir::gpusafe::workgroup
