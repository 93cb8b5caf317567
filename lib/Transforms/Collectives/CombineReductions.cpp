//===- CombineReductions.cpp - Speeds up reductions -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Raises trees of shuffles to reductions (ShuffleTrees.cpp), and lets
// independent gpu.all_reduce ops share their barriers:
//
//   %sum = gpu.all_reduce add %x           %xx = arith.mulf %x, %x
//   %mean = arith.divf %sum, %n            %sum = gpu.all_reduce add %x
//   %xx = arith.mulf %x, %x           =>   %squares = gpu.all_reduce add %xx
//   %squares = gpu.all_reduce add %xx      %mean = arith.divf %sum, %n
//
// A reduction orders the reads before it with the writes after it. So it may
// move down past reads, or up past writes.

#include "CombineReductions.h"
#include "../Utils/KernelPassDialects.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Lanes.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_COMBINEREDUCTIONS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// The effects of the ops between two reductions.
struct CrossedEffects {
  bool reads = false, writes = false;
  /// An op may synchronize threads, or write workgroup memory.
  bool communicates = false;
};
} // namespace

static void addCrossedEffects(Operation *root, SymbolTableCollection &symbols,
                              CrossedEffects &effects) {
  root->walk([&](Operation *op) {
    if (isa<ReconvergeOp>(op) ||
        op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
      return;
    std::optional<LaneBehavior> behavior = getLaneBehavior(op, symbols);
    auto interface = dyn_cast<MemoryEffectOpInterface>(op);
    effects.communicates |= !interface || (behavior && behavior->collective);
    SmallVector<MemoryEffects::EffectInstance> instances;
    if (interface)
      interface.getEffects(instances);
    for (const MemoryEffects::EffectInstance &instance : instances) {
      bool isRead = isa<MemoryEffects::Read>(instance.getEffect());
      (isRead ? effects.reads : effects.writes) = true;
      effects.communicates |=
          !instance.getValue() ||
          (!isRead && isInWorkgroupMemory(instance.getValue().getType()));
    }
  });
}

/// Calls `callback` for each op of the block of `op` whose result `op`, or an
/// op in its regions, uses.
static void forEachLocalDefinition(Operation *op,
                                   function_ref<void(Operation *)> callback) {
  op->walk([&](Operation *user) {
    for (Value operand : user->getOperands())
      if (Operation *definition = operand.getDefiningOp();
          definition && definition->getBlock() == op->getBlock())
        callback(definition);
  });
}

/// Makes `next` adjacent to `group`, the adjacent reductions before it. Returns
/// why that is not possible, or an empty string.
static StringRef joinReductionGroup(ArrayRef<Operation *> group,
                                    Operation *next,
                                    SymbolTableCollection &symbols) {
  auto between = llvm::to_vector(llvm::make_pointer_range(llvm::make_range(
      std::next(group.back()->getIterator()), next->getIterator())));
  CrossedEffects effects;
  SetVector<Operation *> dependents(llvm::from_range, group);
  auto addIfDependent = [&](Operation *op) {
    forEachLocalDefinition(op, [&](Operation *definition) {
      if (dependents.contains(definition))
        dependents.insert(op);
    });
  };
  for (Operation *op : between) {
    addCrossedEffects(op, symbols, effects);
    addIfDependent(op);
  }
  addIfDependent(next);
  if (dependents.contains(next))
    return "it depends on the result of the previous one";
  // A read that depends on the group would have to move below `next`.
  bool movesRead =
      !effects.writes &&
      !llvm::all_of(dependents.getArrayRef().drop_front(group.size()),
                    isMemoryEffectFree);
  if (effects.communicates || (effects.reads && effects.writes) || movesRead)
    return "it orders the memory accesses between it and the previous one";

  if (!effects.writes) {
    for (Operation *op : group)
      op->moveBefore(next);
    for (Operation *op :
         llvm::reverse(dependents.getArrayRef().drop_front(group.size())))
      op->moveAfter(next);
    return "";
  }
  DenseSet<Operation *> slice;
  auto addDefinitions = [&](Operation *op) {
    forEachLocalDefinition(op,
                           [&](Operation *source) { slice.insert(source); });
  };
  addDefinitions(next);
  for (Operation *op : llvm::reverse(between)) {
    if (slice.contains(op) && !isMemoryEffectFree(op))
      return "it orders the memory accesses between it and the previous one";
    if (slice.contains(op))
      addDefinitions(op);
  }
  for (Operation *op : between)
    if (slice.contains(op))
      op->moveBefore(group.front());
  next->moveAfter(group.back());
  return "";
}

void reductions::groupWorkgroupReductions(KernelContext &context) {
  // A block of one subgroup has no barriers.
  std::optional<Dimensions> size = context.getBlockSize();
  if (size && llvm::product_of(*size) <= context.getSubgroupSize())
    return;
  llvm::MapVector<Block *, SmallVector<Operation *>> reductionsByBlock;
  context.getKernel()->walk([&](gpu::AllReduceOp op) {
    reductionsByBlock[op->getBlock()].push_back(op);
  });
  for (auto &[block, ops] : reductionsByBlock) {
    // Each reduction of a group needs registers and workgroup memory.
    constexpr size_t maxGroupSize = 16;
    SmallVector<Operation *> group;
    for (Operation *op : ops) {
      if (group.size() == maxGroupSize)
        group.clear();
      if (!group.empty()) {
        StringRef failure =
            joinReductionGroup(group, op, context.getSymbolTables());
        if (failure.empty()) {
          context.reportSuccess(op, "reduction shares the barriers of the "
                                    "previous one");
        } else {
          (void)context.reportFailure(op, "reduction keeps its own barriers: " +
                                              failure);
          group.clear();
        }
      }
      group.push_back(op);
    }
  }
}

namespace {
struct CombineReductionsPass
    : gpusafe::impl::CombineReductionsBase<CombineReductionsPass> {
  void optimizeKernel(KernelContext &context) override {
    reductions::raiseShuffleTrees(context);
    reductions::groupWorkgroupReductions(context);
  }
};
} // namespace
