//===- PrivatizeAtomics.cpp - Delays and combines atomics -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Replaces atomics with updates of memory that fewer threads share. A block
// keeps a small array in workgroup memory (PrivateTables.h), and a thread keeps
// an element that a loop updates in a register:
//
//   scf.for ... {                     %sum = scf.for ... iter_args(%s = %c0) {
//     atomic_rmw addi %v, %m[]   =>     scf.yield (%s + %v)
//   }                                 }
//                                     atomic_rmw addi %sum, %m[]
//
// A variant first gets a smaller grid, so that each block has more to combine.

#include "../Launch/PackBlocks.h"
#include "../Utils/KernelPassDialects.h"
#include "../Utils/OpRanges.h"
#include "AtomicRewrites.h"
#include "PrivateTables.h"
#include "ShrinkGrid.h"
#include "UpdateEstimate.h"

#include "mlir/IR/Matchers.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PRIVATIZEATOMICS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

/// Returns whether the tables of `plan` remain legal in a loop over the source
/// blocks, in which each op follows each atomic.
static bool canShareTablesBetweenBlocks(AtomicAnalysis &analysis,
                                        const TablePlan &plan) {
  return llvm::all_of(plan.tables, [&](const PrivateTable &table) {
    return analysis.checkDelayPastAllOps(table.group).failure.empty() &&
           isKernelArgument(table.base) &&
           llvm::none_of(
               table.dimensions, [&](const TableDimension &dimension) {
                 return dimension.fixedIndex &&
                        analysis.dependsOn(dimension.fixedIndex, readsGridX);
               });
  });
}

/// Fails if a table is not profitable for the kernel of `context`.
static LogicalResult privatizeTables(KernelContext &context) {
  std::optional<AtomicAnalysis> analysis(context);
  TablePlan plan =
      planPrivateTables(context, *analysis, /*emitsRemarks=*/false);
  AtomicGroup updates = plan.getUpdates();
  LaunchExpr entryCount = plan.getEntryCount(context);
  std::optional<LaunchExpr> updateCount;
  if (context.isVariant() && canShareTablesBetweenBlocks(*analysis, plan))
    updateCount = shrinkGrid(context, *analysis, updates, entryCount);
  if (updateCount) {
    // Each row of the grid has a block, which may flush every entry.
    context.requireCondition((entryCount * 2).isAtMost(*updateCount));
    analysis.emplace(context);
    plan = planPrivateTables(context, *analysis, /*emitsRemarks=*/false);
    if (plan.tables.empty())
      return failure();
  } else if (!mayReachUpdateCount(*analysis, updates,
                                  entryCount.getConstant().value_or(0))) {
    return context.reportFailure(
        updates.front().op, "atomic not privatized: a block executes fewer "
                            "updates than its array has elements");
  }
  for (const PrivateTable &table : plan.tables)
    context.reportSuccess(table.group.front().op,
                          "privatized an array of at most " +
                              Twine(table.getCapacity()) +
                              " elements in workgroup memory");
  createPrivateTables(context, plan, updateCount ? nullptr : &*analysis);
  return success();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// Returns the loops around `atomic` in which its address is invariant, with
/// the outermost first. The kernel stands for the cycles of its CFG.
static SmallVector<Operation *>
findInvariantScopes(AtomicAnalysis &analysis, const AtomicReduction &atomic) {
  SmallVector<Operation *> scopes;
  Operation *op = atomic.op;
  while (!isa<FunctionOpInterface>(op)) {
    Operation *scope = op->getParentOp();
    if (!canAccumulateThrough(atomic.op, scope) ||
        !llvm::all_of(getAddressOperands(atomic), [&](Value operand) {
          return analysis.canRecomputeAfter(operand, scope);
        }))
      break;
    if (isa<FunctionOpInterface>(scope) ? analysis.isInLoop(op)
                                        : isa<LoopLikeOpInterface>(scope))
      scopes.insert(scopes.begin(), scope);
    op = scope;
  }
  return scopes;
}

/// Returns whether `group` may be hoisted out of `scope`.
static DelayLegality checkHoisting(KernelContext &context,
                                   AtomicAnalysis &analysis,
                                   const AtomicGroup &group, Operation *scope) {
  if (!group.front().isCombinable())
    return {group.front().getCombiningFailure()};
  DelayLegality legality = analysis.checkDelay(group, scope);
  if (!legality.failure.empty() || scope != context.getKernel())
    return legality;
  if (!context.isVariant() && !legality.condition.getConstant())
    return {"a later op may access the same address"};
  return {analysis.getEpilogueFailure(), legality.condition};
}

/// Hoists all the groups that can leave one loop. Returns false if there is no
/// such loop. `visited` has the atomics that need no further attempt.
static bool hoistFromOneLoop(KernelContext &context,
                             DenseSet<Operation *> &visited) {
  AtomicAnalysis analysis(context);
  llvm::MapVector<Operation *, SmallVector<AtomicGroup>> groupsByScope;
  for (const AtomicReduction &atomic : analysis.getAtomics()) {
    if (visited.contains(atomic.op))
      continue;
    StringRef failure;
    for (Operation *scope : findInvariantScopes(analysis, atomic)) {
      failure = checkHoisting(context, analysis, {atomic}, scope).failure;
      if (failure.empty()) {
        addToAddressGroup(groupsByScope[scope], atomic);
        break;
      }
    }
    if (!failure.empty()) {
      visited.insert(atomic.op);
      (void)context.reportFailure(
          atomic.op, "atomic not hoisted out of its loop: " + failure);
    }
  }
  if (groupsByScope.empty())
    return false;

  auto &[scope, groups] = groupsByScope.front();
  LaunchExpr condition = 1;
  for (const AtomicGroup &group : groups) {
    LaunchExpr own = analysis.checkDelay(group, scope).condition;
    if (!own.getConstant() && own != condition)
      condition = condition.getConstant() ? own : condition & own;
    context.reportSuccess(group.front().op,
                          "hoisted an atomic out of its loop");
  }
  IntegerBuilder builder(scope);
  if (scope == context.getKernel()) {
    builder.setInsertionPoint(unifyReturns(context.getKernel()));
    if (context.isVariant())
      context.requireCondition(condition);
  } else {
    if (Value isDisjoint = context.checkCondition(builder, condition))
      versionOps(scope, scope, isDisjoint).front()->walk([&](Operation *op) {
        if (AtomicReduction::match(op))
          visited.insert(op);
      });
    builder.setInsertionPointAfter(scope);
  }
  Operation *currentScope = scope;
  for (const AtomicGroup &group : groups) {
    Value total = accumulateOperands(group, currentScope);
    builder.setLoc(group.front().op->getLoc());
    createGuardedAtomic(builder, group.front(), total, currentScope);
    for (const AtomicReduction &atomic : group)
      atomic.op->erase();
  }
  return true;
}

/// Shrinks the grid of a variant if all its blocks update one address.
static LogicalResult shrinkGridForSharedAddress(KernelContext &context) {
  AtomicAnalysis analysis(context);
  AtomicGroup updates;
  for (const AtomicReduction &atomic : analysis.getAtomics())
    if (atomic.isCombinable() &&
        analysis.isAddressUniform(atomic, Uniformity::Uniform) &&
        canAccumulateThrough(atomic.op, context.getKernel()) &&
        llvm::all_of(getAddressOperands(atomic),
                     [&](Value operand) {
                       return isKernelArgument(operand) ||
                              matchPattern(operand, m_Constant());
                     }) &&
        analysis.checkDelayPastAllOps({atomic}).failure.empty())
      updates.push_back(atomic);
  return success(!updates.empty() &&
                 shrinkGrid(context, analysis, updates, /*entryCount=*/1));
}

static void hoistAtomics(KernelContext &context) {
  // Each round analyzes the kernel again.
  constexpr unsigned maxLoopCount = 16;
  DenseSet<Operation *> visited;
  for (unsigned round = 0; round < maxLoopCount; ++round)
    if (!hoistFromOneLoop(context, visited))
      return;
}

/// The grid of a small launch does not shrink. So a coarsened variant, whose
/// block is one subgroup, keeps a copy without the loop for such launches.
static void shrinkLargeGrids(KernelContext &context) {
  std::optional<Dimensions> block = context.getBlockSize();
  unsigned subgroupSize = context.getSubgroupSize();
  if (!block || llvm::product_of(*block) != subgroupSize)
    return (void)shrinkGridForSharedAddress(context);
  KernelContext fork = context.forkVariant();
  const LaunchSizes &grid = context.getLaunchGrid();
  fork.requireCondition(LaunchExpr(saturatingThreadCount / subgroupSize + 1)
                            .isAtMost(grid[0] * grid[1] * grid[2]));
  if (succeeded(shrinkGridForSharedAddress(fork)))
    hoistAtomics(fork);
  else
    fork.eraseVariant();
}

namespace {
struct PrivatizeAtomicsPass
    : gpusafe::impl::PrivatizeAtomicsBase<PrivatizeAtomicsPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

void PrivatizeAtomicsPass::optimizeKernel(KernelContext &context) {
  if (!hasAtomicReduction(context.getKernel()))
    return;
  if (context.isVariant() && hasTableCandidates(context))
    packBlocks(context);
  bool hasTables = false, isSizeDynamic = false;
  {
    AtomicAnalysis analysis(context);
    TablePlan plan =
        planPrivateTables(context, analysis, /*emitsRemarks=*/true);
    hasTables = !plan.tables.empty();
    isSizeDynamic = !plan.getEntryCount(context).getConstant();
  }
  if (hasTables && isSizeDynamic && context.isVariant()) {
    // Large arrays are common, so they keep a variant of their own.
    KernelContext fork = context.forkVariant();
    if (succeeded(privatizeTables(fork)))
      hoistAtomics(fork);
    else
      fork.eraseVariant();
    hasTables = false;
  }
  if ((!hasTables || failed(privatizeTables(context))) && context.isVariant())
    shrinkLargeGrids(context);
  hoistAtomics(context);
}
