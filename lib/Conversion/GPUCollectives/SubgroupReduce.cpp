//===- SubgroupReduce.cpp - Expands gpu.subgroup_reduce -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *butterfly* combines the value of each lane with that of lane `id ^ 1`,
// then `id ^ 2` and so on. It needs every lane, but upstream's expansion uses
// one whichever lanes are active. Here
//
//   %sum = gpu.subgroup_reduce add %x : (f32) -> f32
//
// becomes
//
//   %sum = scf.if (active mask != all ones) {
//     scf.while ...      // adds the active lanes in ascending order
//   } else {
//     gpu.shuffle xor ...   // the butterfly
//   }
//
// so that all active lanes get the same bits. The branch is omitted for a
// `uniform` reduction if the subgroup is known to be full, or if the target's
// shuffle can skip the lanes that the launch did not create.

#include "SubgroupReduce.h"
#include "../Common/TargetLoweringInfo.h"
#include "GPUCollectives.h"
#include "GpuSafe/Models/Reductions.h"
#include "GpuSafe/Models/SubgroupInstructions.h"
#include "GpuSafe/Support/Debug.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numExpandedSubgroupReductions, "collectives",
                  "Number of subgroup reductions expanded");

bool gpusafe::canReduceType(Type type) {
  return canSplitIntoWords(type) && LLVM::isCompatibleType(type);
}

Value gpusafe::emitCombine(LLVMEmitter &emitter, Operation *op, Value lhs,
                           Value rhs) {
  if (std::optional<Combiner> combiner = Combiner::fromReductionOp(op))
    return combiner->createCombineOp(emitter.builder, emitter.loc, lhs, rhs);
  auto combinerRegion =
      scf::ExecuteRegionOp::create(emitter.builder, emitter.loc, lhs.getType());
  IRMapping mapping;
  mapping.map(op->getRegion(0).getArguments(), ArrayRef{lhs, rhs});
  op->getRegion(0).cloneInto(&combinerRegion.getRegion(), mapping);
  for (Block &block : combinerRegion.getRegion()) {
    if (auto yield = dyn_cast<gpu::YieldOp>(block.back())) {
      OpBuilder builder(yield);
      scf::YieldOp::create(builder, yield.getLoc(), yield.getValues());
      yield.erase();
    }
  }
  return combinerRegion.getResult(0);
}

/// A cluster is every `stride`th lane of an aligned run of `span` lanes.
static std::pair<uint64_t, uint64_t>
getClusterStrideAndSpan(Operation *op, const Target &target) {
  auto subgroup = dyn_cast<gpu::SubgroupReduceOp>(op);
  if (!subgroup || !subgroup.getClusterSize())
    return {1, target.subgroupSize};
  uint64_t stride = subgroup.getClusterStride();
  return {stride, stride * subgroup.getClusterSize().value_or(1)};
}

namespace {
/// Emits the reduction of the first operand of a gpu.subgroup_reduce or a
/// gpu.all_reduce within a subgroup.
class SubgroupReductionEmitter {
public:
  SubgroupReductionEmitter(LLVMEmitter &emitter, Operation *op,
                           const Target &target)
      : emitter(emitter), op(op), target(target), operand(op->getOperand(0)) {
    std::tie(stride, span) = getClusterStrideAndSpan(op, target);
    assert(canReduceType(operand.getType()) && span <= target.subgroupSize &&
           "the caller must check the type and the cluster size");
  }
  Value emitReduction();
  Value emitReductionOfFirstLanes(Value value, uint64_t laneCount);

private:
  Value createConstant(int64_t value, unsigned bitWidth = 32) {
    return emitter.create<LLVM::ConstantOp>(
        emitter.builder.getIntegerType(bitWidth), value);
  }
  /// Whether a mask can name all the lanes that exist, and so wait for them.
  bool usesMemberMask() const {
    return target.getInfo().hasMemberMasks() && op->hasAttr(uniformAttrName);
  }
  void printStrategy(StringRef strategy) const {
    GPUSAFE_DEBUG("collectives")
        << emitter.loc << ": " << op->getName() << " uses " << strategy;
  }
  Value emitLaneCount();
  Value emitMemberMask();
  Value emitReductionInstruction(bool isFull);
  Value emitButterfly();
  Value emitLoop(Value activeMask);
  Value emitClampedButterfly();

  LLVMEmitter &emitter;
  Operation *op;
  const Target &target;
  Value operand;
  uint64_t stride = 0, span = 0;
};
} // namespace

/// Emits the number of lanes that the launch gives this subgroup.
Value SubgroupReductionEmitter::emitLaneCount() {
  auto [threadId, threadCount] = emitLinearThreadIdAndCount(emitter);
  Value firstThreadId =
      emitter.bitAnd(threadId, createConstant(-int64_t(target.subgroupSize)));
  return emitter.umin(emitter.create<LLVM::SubOp>(threadCount, firstThreadId),
                      createConstant(target.subgroupSize));
}

/// Emits the mask of the lanes that take part. `activemask` has only those that
/// ptxas has reconverged. Every lane reaches a uniform reduction, so its mask
/// names all that exist, and the instruction waits for them.
Value SubgroupReductionEmitter::emitMemberMask() {
  if (!usesMemberMask())
    return emitActiveMask(emitter, target);
  Value missingLaneCount = emitter.create<LLVM::SubOp>(
      createConstant(target.subgroupSize), emitLaneCount());
  return emitter.shift(ShiftKind::LogicalRight, createConstant(-1),
                       missingLaneCount);
}

/// Returns null if the target has no instruction for this reduction.
Value SubgroupReductionEmitter::emitReductionInstruction(bool isFull) {
  if (stride != 1 || span != target.subgroupSize ||
      (!isFull && !target.getInfo().hasMemberMasks()))
    return {};
  return GPULoweringInfo::get(target).emitReductionInstruction(
      emitter, target, op, operand,
      [&] { return isFull ? createConstant(-1) : emitMemberMask(); });
}

Value SubgroupReductionEmitter::emitButterfly() {
  Value value = operand;
  for (uint64_t offset = stride; offset < span; offset *= 2)
    value = emitCombine(
        emitter, op, value, transformWords(emitter, value, [&](Value word) {
          return emitter.create<gpu::ShuffleOp>(word, int32_t(offset),
                                                int32_t(target.subgroupSize),
                                                gpu::ShuffleMode::XOR);
        }));
  return value;
}

Value SubgroupReductionEmitter::emitLoop(Value activeMask) {
  Value lane = emitLaneId(emitter);
  // The state is the mask of the unread lanes, the partial result, and whether
  // that result has a value yet.
  SmallVector<Value> initialState = {activeMask, operand, createConstant(0, 1)};
  auto step = [&](ValueRange state) -> SmallVector<Value> {
    Value source = emitFirstLaneId(emitter, state[0]);
    Value other = transformWords(emitter, operand, [&](Value word) {
      return emitReadLane(emitter, target, activeMask, word, source);
    });
    Value clusterDifference = emitter.bitAnd(
        emitter.create<LLVM::XOrOp>(source, lane),
        createConstant((target.subgroupSize - 1) & ~(span - stride)));
    Value isMember = emitter.ult(clusterDifference, createConstant(1));
    Value combined = emitter.select(
        state[2], emitCombine(emitter, op, state[1], other), other);
    Value remainingLanes = emitter.bitAnd(
        state[0],
        emitter.create<LLVM::SubOp>(state[0], emitter.integer(activeMask, 1)));
    return {remainingLanes, emitter.select(isMember, combined, state[1]),
            emitter.create<LLVM::OrOp>(state[2], isMember)};
  };
  return emitLoopOverLanes(emitter, initialState, step)[1];
}

/// After each step of a butterfly, all the lanes of an aligned group hold one
/// value. So a lane may read the first lane of the other group, which exists if
/// any lane of that group does. The shuffle's clamp tells whether it exists.
Value SubgroupReductionEmitter::emitClampedButterfly() {
  Value lane = emitLaneId(emitter), value = operand;
  Value lastLane =
      emitter.create<LLVM::SubOp>(emitLaneCount(), createConstant(1));
  const GPULoweringInfo &loweringInfo = GPULoweringInfo::get(target);
  for (uint64_t offset = stride; offset < span; offset *= 2) {
    Value source = emitter.bitAnd(
        emitter.create<LLVM::XOrOp>(lane, createConstant(int64_t(offset))),
        createConstant(~int64_t(offset - stride)));
    Value sourceExists;
    Value other = transformWords(emitter, value, [&](Value word) {
      auto [sourceWord, isInRange] =
          loweringInfo.emitClampedReadLane(emitter, word, source, lastLane);
      sourceExists = isInRange;
      return sourceWord;
    });
    value = emitter.select(sourceExists, emitCombine(emitter, op, value, other),
                           value);
  }
  return value;
}

Value SubgroupReductionEmitter::emitReduction() {
  std::optional<uint64_t> declaredThreadCount = getDeclaredThreadCount(op);
  bool isFull = op->hasAttr(uniformAttrName) &&
                (op->hasAttr(fullSubgroupAttrName) ||
                 (declaredThreadCount &&
                  *declaredThreadCount % target.subgroupSize == 0));
  if (Value reduced = emitReductionInstruction(isFull)) {
    printStrategy(target.getInfo().hasMemberMasks() ? "one instruction"
                                                    : "DPP");
    return reduced;
  }
  if (isFull) {
    printStrategy("a butterfly");
    return emitButterfly();
  }
  // After a branch, ptxas would test before the shuffles whether the lanes have
  // reconverged.
  if (usesMemberMask()) {
    printStrategy("a clamped butterfly");
    return emitClampedButterfly();
  }

  printStrategy("a butterfly or a loop, by the active mask");
  Value activeMask = emitActiveMask(emitter, target);
  Value isPartial = emitter.ult(activeMask, emitter.integer(activeMask, -1));
  auto branch = scf::IfOp::create(emitter.builder, emitter.loc,
                                  operand.getType(), isPartial,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(emitter.builder);
  emitter.builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(emitter.builder, emitter.loc, emitLoop(activeMask));
  emitter.builder.setInsertionPointToEnd(branch.elseBlock());
  Value reduced = emitReductionInstruction(/*isFull=*/true);
  scf::YieldOp::create(emitter.builder, emitter.loc,
                       reduced ? reduced : emitButterfly());
  return branch.getResult(0);
}

Value SubgroupReductionEmitter::emitReductionOfFirstLanes(Value value,
                                                          uint64_t laneCount) {
  operand = value;
  if (Value reduced = emitReductionInstruction(/*isFull=*/true))
    return reduced;
  span = laneCount;
  return emitButterfly();
}

Value gpusafe::emitPaddedReduction(LLVMEmitter &emitter, Operation *op,
                                   Value value, uint64_t laneCount,
                                   const Target &target) {
  return SubgroupReductionEmitter(emitter, op, target)
      .emitReductionOfFirstLanes(value, laneCount);
}

Value gpusafe::emitSubgroupReduction(LLVMEmitter &emitter, Operation *op,
                                     const Target &target) {
  return SubgroupReductionEmitter(emitter, op, target).emitReduction();
}

void gpusafe::expandSubgroupReductions(Operation *module,
                                       const Target &target) {
  module->walk([&](gpu::SubgroupReduceOp op) {
    if (!canReduceType(op.getType()) ||
        getClusterStrideAndSpan(op, target).second > target.subgroupSize) {
      GPUSAFE_DEBUG("collectives")
          << op.getLoc() << ": " << op->getName() << " of " << op.getType()
          << " is not expanded: unsupported type or cluster size";
      return;
    }
    ++numExpandedSubgroupReductions;
    LLVMEmitter emitter(op, /*indexWidth=*/0);
    op.replaceAllUsesWith(emitSubgroupReduction(emitter, op, target));
    op.erase();
  });
}
