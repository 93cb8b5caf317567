//===- OpaqueLoopExits.cpp - Keeps collectives in their loops -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In `loop { if (c) { ballot; if (d) return; } }`, LLVM may prove that `d`
// holds. The ballot is then outside the loop, on its exit path, where threads
// from different iterations converge. No marker prevents that, so the condition
// `d` is made opaque to the optimiser:
//
//   %hidden = llvm.xor %d, %opaque_false
//   %opaque = "llvm.intr.annotation"(%hidden, ...)
//   cf.cond_br %opaque, ^exit, ^latch

#include "GpuSafe/Analysis/ControlFlow/Cfg.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafeLowering.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numOpaqueLoopExits, "lowering",
                  "Number of loop exits made opaque");

/// Returns a copy of `value` that no pass before instruction selection folds.
/// ScalarEvolution looks through it, but only to simplify the users of an
/// induction variable and the comparisons that exit a loop.
static Value createAnnotation(OpBuilder &builder, Location loc, Value value) {
  Value nullPointer = LLVM::ZeroOp::create(
      builder, loc, builder.getType<LLVM::LLVMPointerType>());
  Value line = LLVM::ConstantOp::create(builder, loc, builder.getI32Type(), 0);
  return LLVM::Annotation::create(builder, loc, value, nullPointer, nullPointer,
                                  line);
}

static bool hasCondition(Operation *branch) {
  return getBranchCondition(branch) || getSwitchFlag(branch);
}

void gpusafe::makeConditionOpaque(Operation *branch) {
  if (!hasCondition(branch))
    return;
  GPUSAFE_DEBUG("lowering") << branch->getLoc() << ": opaque loop exit";
  ++numOpaqueLoopExits;
  OpBuilder builder(branch);
  branch->setOperand(
      0, createAnnotation(builder, branch->getLoc(), branch->getOperand(0)));
}

/// Replaces the condition of `branch` by its xor with an opaque zero, so that
/// ScalarEvolution cannot relate it to an induction variable. Otherwise
/// IndVarSimplify would bypass the annotation of the condition. Instruction
/// selection folds the xor.
static void hideConditionFromScalarEvolution(Operation *branch) {
  OpBuilder builder(branch);
  Location loc = branch->getLoc();
  Value condition = branch->getOperand(0);
  // ScalarEvolution models an xor of i1 as a sum, but models no comparison.
  bool isBoolean = condition.getType().isInteger(1);
  Type zeroType = isBoolean ? builder.getI32Type() : condition.getType();
  Value zero = LLVM::ConstantOp::create(builder, loc, zeroType, 0);
  Value opaqueZero = createAnnotation(builder, loc, zero);
  if (isBoolean)
    opaqueZero = LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::ne,
                                      opaqueZero, zero);
  branch->setOperand(0,
                     LLVM::XOrOp::create(builder, loc, condition, opaqueZero));
}

/// For each cycle of `region` in which one of `blocks` runs conditionally,
/// makes the exits opaque that also run conditionally.
static void makeConditionalExitsOpaque(Region &region,
                                       ArrayRef<Block *> blocks) {
  Cfg cfg(region);
  llvm::SmallPtrSet<const Cfg::Cycle *, 4> visitedCycles;
  llvm::SetVector<Operation *> branches;
  for (Block *block : blocks) {
    unsigned node = cfg.getNode(block);
    for (const Cfg::Cycle *cycle = node == noNode ? nullptr
                                                  : cfg.getCycle(node);
         cycle && !visitedCycles.contains(cycle); cycle = cycle->parent) {
      // A block that dominates every latch can leave the cycle only if the
      // cycle itself is removed.
      auto isConditional = [&](unsigned cycleNode) {
        return llvm::any_of(
            cfg.getPredecessors(cycle->header), [&](unsigned latch) {
              return cfg.contains(cycle, latch) &&
                     !cfg.getDominators().dominates(cycleNode, latch);
            });
      };
      if (!isConditional(node))
        continue;
      visitedCycles.insert(cycle);
      for (auto [from, to] : cfg.getExitEdges(cycle))
        if (isConditional(from) && !isUnreachable(cfg.getTerminator(to)))
          branches.insert(cfg.getTerminator(from));
    }
  }
  for (Operation *branch : llvm::make_filter_range(branches, hasCondition)) {
    hideConditionFromScalarEvolution(branch);
    makeConditionOpaque(branch);
  }
}

// WORKAROUND(collective-leaves-loop, unreported): The optimiser moves a
// collective out of its loop if it proves that the exit after it is taken.
void gpusafe::makeLoopExitsOpaque(ArrayRef<Operation *> collectives) {
  llvm::MapVector<Region *, llvm::SetVector<Block *>> blocks;
  for (Operation *op : collectives)
    if (cast<ConvergentOp>(op).getParticipation() == Participation::Active)
      for (Block *block = op->getBlock();
           block && !block->getParentOp()->hasTrait<OpTrait::SymbolTable>();
           block = block->getParentOp()->getBlock())
        if (!block->getParent()->hasOneBlock())
          blocks[block->getParent()].insert(block);
  for (auto &[region, collectiveBlocks] : blocks)
    makeConditionalExitsOpaque(*region, collectiveBlocks.getArrayRef());
}
