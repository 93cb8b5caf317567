//===- WorkgroupReduce.cpp - Expands gpu.all_reduce -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each subgroup reduces its lanes and stores the result in its own *slot* of
// workgroup memory. If the slots are few, each thread then combines them:
//
//   %total = gpu.all_reduce add %x uniform {} : (f32) -> f32
//
// becomes
//
//   if (lane == 0) slots[subgroup] = subgroup_reduce(%x)
//   gpu.barrier
//   %total = (slots[0] + slots[1]) + (slots[2] + slots[3])
//
// Otherwise the first subgroup reduces them into one more slot, which all
// threads read after a second barrier. Both forms combine in the same order,
// and adjacent reductions share their barriers. There is a barrier between any
// two conflicting accesses to a slot.
//
// WORKAROUND(gpu-all-reduce-races, unreported): upstream's expansion has two
// races. Several threads store different partial results to one word unless the
// number of subgroups is a power of two, and in a loop that word is reused
// while slower threads have yet to read it.

#include "../UpstreamToLLVM/Structured/StructuredOps.h"
#include "GPUCollectives.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/Reductions.h"
#include "GpuSafe/Support/Debug.h"
#include "SubgroupReduce.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numExpandedWorkgroupReductions, "collectives",
                  "Number of workgroup reductions expanded");

/// Gives lane 0 of a full subgroup the reduction of `value` over the first
/// `count` lanes. `count` is at most `maxCount`.
static Value emitReductionOfFirstLanes(LLVMEmitter &emitter,
                                       gpu::AllReduceOp op, Value value,
                                       Value lane, Value count,
                                       int32_t maxCount, const Target &target) {
  if (std::optional<Combiner> combiner = Combiner::fromReductionOp(op);
      combiner && combiner->getIdentity(op.getType())) {
    value = combiner->createMaskedOperand(emitter.builder, emitter.loc,
                                          emitter.ult(lane, count), value);
    return emitPaddedReduction(emitter, op, value, maxCount, target);
  }
  for (int32_t offset = 1; offset < maxCount; offset *= 2) {
    Value other = transformWords(emitter, value, [&](Value word) {
      return emitter.create<gpu::ShuffleOp>(
          word, offset, int32_t(target.subgroupSize), gpu::ShuffleMode::XOR);
    });
    Value source =
        emitter.create<LLVM::XOrOp>(lane, emitter.integer(lane, offset));
    Value combined = emitCombine(emitter, op, value, other);
    value = emitter.select(emitter.ult(source, count), combined, value);
  }
  return value;
}

namespace {
/// Adjacent reductions, of which none uses the result of another.
using AllReduceGroup = SmallVector<gpu::AllReduceOp, 2>;

/// Emits the results of a group before its last op.
class WorkgroupReductionEmitter {
public:
  WorkgroupReductionEmitter(const AllReduceGroup &group, const Target &target);

  /// `isReuseOrdered` tells that threads do not execute the group again without
  /// another barrier before that.
  SmallVector<Value> emitResults(SymbolTableCollection &symbols,
                                 bool isReuseOrdered);

private:
  void emitIf(Value condition, function_ref<void()> emitBody);
  Value toIndex(Value word) {
    return emitter.create<arith::IndexCastUIOp>(emitter.builder.getIndexType(),
                                                word);
  }
  Value emitLoad(Value slots, int32_t index) {
    return emitter.create<memref::LoadOp>(
        slots, emitter.create<arith::ConstantIndexOp>(index));
  }
  bool combinesInEachThread() const;
  Value emitTreeOfSlots(gpu::AllReduceOp op, Value slots);
  void emitReductionOfSlots(gpu::AllReduceOp op, Value slots);

  const AllReduceGroup &group;
  const Target &target;
  LLVMEmitter emitter;
  std::optional<uint64_t> declaredThreadCount;
  int32_t maxSubgroupCount;
  Value threadId, threadCount;
};
} // namespace

WorkgroupReductionEmitter::WorkgroupReductionEmitter(
    const AllReduceGroup &group, const Target &target)
    : group(group), target(target), emitter(group.back(), /*indexWidth=*/0),
      declaredThreadCount(getDeclaredThreadCount(group.back())) {
  // No NVIDIA or AMD chip has workgroups of more than 1024 threads.
  maxSubgroupCount = int32_t(llvm::divideCeil(
      std::clamp<uint64_t>(declaredThreadCount.value_or(1024), 1, 1024),
      target.subgroupSize));
}

void WorkgroupReductionEmitter::emitIf(Value condition,
                                       function_ref<void()> emitBody) {
  OpBuilder::InsertionGuard guard(emitter.builder);
  auto branch = scf::IfOp::create(emitter.builder, emitter.loc, condition);
  emitter.builder.setInsertionPointToStart(branch.thenBlock());
  emitBody();
}

/// Returns whether to combine the slots without a second barrier. If the only
/// use of a result is in a branch, LLVM moves that work into the branch.
bool WorkgroupReductionEmitter::combinesInEachThread() const {
  constexpr int32_t maxSlotsPerThread = 8;
  auto isUsedInOneBranch = [](gpu::AllReduceOp op) {
    return op->hasOneUse() && op->user_begin()->getBlock() != op->getBlock() &&
           isa<scf::IfOp>(op->user_begin()->getParentOp());
  };
  return declaredThreadCount && (maxSubgroupCount <= maxSlotsPerThread ||
                                 llvm::all_of(group, isUsedInOneBranch));
}

Value WorkgroupReductionEmitter::emitTreeOfSlots(gpu::AllReduceOp op,
                                                 Value slots) {
  SmallVector<Value> values;
  for (int32_t index : llvm::seq(maxSubgroupCount))
    values.push_back(emitLoad(slots, index));
  for (size_t offset = 1; offset < values.size(); offset *= 2)
    for (size_t index = 0; index + offset < values.size(); index += 2 * offset)
      values[index] =
          emitCombine(emitter, op, values[index], values[index + offset]);
  return values.front();
}

/// Emits the code with which the first subgroup fills the last slot.
void WorkgroupReductionEmitter::emitReductionOfSlots(gpu::AllReduceOp op,
                                                     Value slots) {
  OpBuilder &builder = emitter.builder;
  Location loc = emitter.loc;
  Value subgroupSize = emitter.integer(threadId, target.subgroupSize);
  Value one = emitter.integer(threadId, 1);
  Value lastSubgroup = emitter.create<arith::DivUIOp>(
      emitter.create<arith::SubIOp>(threadCount, one), subgroupSize);
  Value value = emitter.create<memref::LoadOp>(
      slots, toIndex(emitter.umin(threadId, lastSubgroup)));
  // The first subgroup is full if there is a second.
  auto ifMultipleSubgroups = scf::IfOp::create(
      builder, loc, op.getType(), emitter.ult(subgroupSize, threadCount),
      /*withElseRegion=*/true);
  builder.setInsertionPointToStart(ifMultipleSubgroups.elseBlock());
  scf::YieldOp::create(builder, loc, value);
  builder.setInsertionPointToStart(ifMultipleSubgroups.thenBlock());
  scf::YieldOp::create(builder, loc,
                       emitReductionOfFirstLanes(
                           emitter, op, value, threadId,
                           emitter.create<arith::AddIOp>(lastSubgroup, one),
                           maxSubgroupCount, target));
  builder.setInsertionPointAfter(ifMultipleSubgroups);
  emitIf(emitter.ult(threadId, one), [&] {
    memref::StoreOp::create(
        builder, loc, ifMultipleSubgroups.getResult(0), slots,
        emitter.create<arith::ConstantIndexOp>(maxSubgroupCount));
  });
}

SmallVector<Value>
WorkgroupReductionEmitter::emitResults(SymbolTableCollection &symbols,
                                       bool isReuseOrdered) {
  OpBuilder &builder = emitter.builder;
  SmallVector<Value> results;
  for (gpu::AllReduceOp op : group) {
    GPUSAFE_DEBUG("collectives")
        << op.getLoc() << ": gpu.all_reduce over at most " << maxSubgroupCount
        << " subgroups";
    ++numExpandedWorkgroupReductions;
    emitter.loc = op.getLoc();
    results.push_back(emitSubgroupReduction(emitter, op, target));
  }
  if (maxSubgroupCount == 1)
    return results;

  bool hasOneLevel = combinesInEachThread();
  SmallVector<Value> buffers;
  for (gpu::AllReduceOp op : group) {
    auto type = MemRefType::get(
        {maxSubgroupCount + (hasOneLevel ? 0 : 1)}, op.getType(), AffineMap(),
        builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
    // The alignment lets the back end merge the loads of adjacent slots.
    uint64_t alignment =
        std::max<uint64_t>(structured::getElementAlignment(type), 16);
    buffers.push_back(structured::createGlobalBuffer(builder, op, "reduction",
                                                     type, alignment, symbols));
  }
  std::tie(threadId, threadCount) = emitLinearThreadIdAndCount(emitter);
  Value subgroupSize = emitter.integer(threadId, target.subgroupSize);
  Value lane = emitter.create<arith::RemUIOp>(threadId, subgroupSize);
  emitIf(emitter.ult(lane, emitter.integer(lane, 1)), [&] {
    Value subgroup =
        toIndex(emitter.create<arith::DivUIOp>(threadId, subgroupSize));
    for (auto [partial, slots] : llvm::zip(results, buffers))
      memref::StoreOp::create(builder, emitter.loc, partial, slots, subgroup);
  });
  gpu::BarrierOp::create(builder, emitter.loc);
  if (!hasOneLevel) {
    emitIf(emitter.ult(threadId, subgroupSize), [&] {
      for (auto [op, slots] : llvm::zip(group, buffers))
        emitReductionOfSlots(op, slots);
    });
    gpu::BarrierOp::create(builder, emitter.loc);
  }
  for (auto [op, slots, result] : llvm::zip(group, buffers, results))
    result = hasOneLevel ? emitTreeOfSlots(op, slots)
                         : emitLoad(slots, maxSubgroupCount);
  if (hasOneLevel && !isReuseOrdered)
    gpu::BarrierOp::create(builder, emitter.loc);
  return results;
}

/// Returns whether a thread executes `op` at most once.
static bool isExecutedAtMostOnce(Operation *op) {
  for (; !isKernel(op); op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if ((!isKernel(parent) && !isa<scf::IfOp, scf::IndexSwitchOp>(parent)) ||
        op->getBlock()->isReachable(op->getBlock()))
      return false;
  }
  return true;
}

/// Returns whether `op` may share the barriers of `group`.
static bool extendsGroup(const AllReduceGroup &group, gpu::AllReduceOp op) {
  Operation *previous = op->getPrevNode();
  while (previous && isConvergentMarker(previous))
    previous = previous->getPrevNode();
  return previous == group.back() &&
         !llvm::is_contained(group, op.getValue().getDefiningOp());
}

void gpusafe::expandWorkgroupReductions(Operation *module,
                                        const Target &target) {
  SmallVector<AllReduceGroup> groups;
  // The number of groups and of barriers in each block.
  DenseMap<Block *, unsigned> barrierCounts;
  module->walk([&](Operation *op) {
    if (isa<gpu::BarrierOp>(op))
      ++barrierCounts[op->getBlock()];
    auto reduction = dyn_cast<gpu::AllReduceOp>(op);
    if (!reduction || !reduction.getUniform() ||
        !canReduceType(reduction.getType()))
      return;
    if (groups.empty() || !extendsGroup(groups.back(), reduction)) {
      groups.emplace_back();
      ++barrierCounts[op->getBlock()];
    }
    groups.back().push_back(reduction);
  });
  SymbolTableCollection symbols;
  for (const AllReduceGroup &group : groups) {
    Operation *last = group.back();
    bool isReuseOrdered =
        barrierCounts[last->getBlock()] > 1 || isExecutedAtMostOnce(last);
    SmallVector<Value> results = WorkgroupReductionEmitter(group, target)
                                     .emitResults(symbols, isReuseOrdered);
    for (auto [op, result] : llvm::zip(group, results)) {
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    }
  }
}
