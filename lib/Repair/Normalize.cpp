//===- Normalize.cpp - Converts a function to scf form --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The planner handles one form: a single block with scf.if, scf.for and
// scf.while, SSA values instead of allocas, and no affine op. For example:
//
//   %p = llvm.alloca ...                    %r = scf.if %c -> i32 {
//   llvm.store %a, %p                         gpu.barrier
//   llvm.cond_br %c, ^then, ^join             scf.yield %b : i32
// ^then:                               =>   } else {
//   gpu.barrier                               scf.yield %a : i32
//   llvm.store %b, %p                       }
//   llvm.br ^join
// ^join:
//   %r = llvm.load %p

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "GpuSafe/Transforms/Utils/LowerAffineOps.h"
#include "GpuSafe/Transforms/Utils/Structurize.h"
#include "RepairContext.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/Mem2Reg.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mlir/Transforms/SROA.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

/// Makes loads and stores use `alloca` directly. For AMD, clang accesses it
/// through a cast to a flat pointer, which blocks upstream's mem2reg.
static void bypassAddressSpaceCasts(LLVM::AllocaOp alloca) {
  for (Operation *user : llvm::to_vector(alloca->getUsers())) {
    if (!isa<LLVM::AddrSpaceCastOp>(user))
      continue;
    user->getResult(0).replaceUsesWithIf(alloca, [](OpOperand &use) {
      return isa<LLVM::LoadOp>(use.getOwner()) ||
             (isa<LLVM::StoreOp>(use.getOwner()) &&
              use.getOperandNumber() == 1);
    });
    if (user->use_empty())
      user->erase();
  }
}

/// Runs SROA and mem2reg to a fixed point. An alloca whose address is stored in
/// another becomes promotable once that one is promoted.
static void promoteAllocas(FunctionContext &function) {
  constexpr unsigned maxIterations = 16;
  Block &entry = function.getBody().front();
  const DataLayout layout = DataLayout::closest(function.op);
  DominanceInfo dominance;
  for (unsigned iteration = 0; iteration < maxIterations; ++iteration) {
    llvm::for_each(llvm::to_vector(entry.getOps<LLVM::AllocaOp>()),
                   bypassAddressSpaceCasts);
    OpBuilder builder(function.op->getContext());
    builder.setInsertionPointToStart(&entry);
    LogicalResult destructured = tryToDestructureMemorySlots(
        llvm::to_vector(entry.getOps<DestructurableAllocationOpInterface>()),
        builder, layout);
    builder.setInsertionPointToStart(&entry);
    LogicalResult promoted = tryToPromoteMemorySlots(
        llvm::to_vector(entry.getOps<PromotableAllocationOpInterface>()),
        builder, layout, dominance);
    if (failed(destructured) && failed(promoted))
      return;
  }
}

/// Replaces `switchOp` with nested scf.if ops, starting from its last case.
static void expandIndexSwitch(scf::IndexSwitchOp switchOp) {
  IntegerBuilder builder(switchOp);
  for (auto [caseValue, caseRegion] : llvm::reverse(
           llvm::zip(switchOp.getCases(), switchOp.getCaseRegions()))) {
    Region laterCases;
    laterCases.takeBody(switchOp.getDefaultRegion());
    builder.createBlock(&switchOp.getDefaultRegion());
    Value matches = builder.createCmp(arith::CmpIPredicate::eq,
                                      switchOp.getArg(), caseValue);
    auto ifOp =
        scf::IfOp::create(builder, switchOp.getResultTypes(), matches,
                          /*addThenBlock=*/false, /*addElseBlock=*/false);
    ifOp.getThenRegion().takeBody(caseRegion);
    ifOp.getElseRegion().takeBody(laterCases);
    scf::YieldOp::create(builder, ifOp.getResults());
  }
  inlineSingleBlockRegion(switchOp, switchOp.getDefaultRegion());
}

static LogicalResult structurize(FunctionContext &function, Region &region) {
  auto getSynchronizationKind = [&](Operation *op) {
    std::optional<LaneOpInfo> info = function.module.getLaneOp(op);
    if (hasRequiredParticipants(info))
      return SynchronizationKind::Blocking;
    return !info || info->collective ? SynchronizationKind::NonBlocking
                                     : SynchronizationKind::None;
  };
  auto reportFailure = [&](Operation *op, const Twine &reason) {
    (void)function.reportFailure(op, reason);
  };
  return structurizeRegion(region, function.structuredBuilder,
                           getSynchronizationKind, reportFailure);
}

/// Removes `wrapper` if it only restates the scope and the participants of the
/// one collective in it, so that `--gpusafe-protect` can recreate it.
static void removeRedundantWrapper(FunctionContext &function,
                                   ConvergentOp wrapper) {
  if (!wrapper.getOnlyOp())
    return;
  std::optional<LaneOpInfo> info =
      function.module.getLaneOp(wrapper.getOnlyOp());
  if (!hasRequiredParticipants(info) ||
      info->collective->scope != wrapper.getScope() ||
      info->collective->participation != wrapper.getParticipation())
    return;
  function.lostConvergentWrapper = true;
  inlineSingleBlockRegion(wrapper, wrapper.getRegion());
}

static bool containsBlockingCollective(ModuleContext &module, Operation *root) {
  WalkResult result = root->walk([&](Operation *op) {
    return hasRequiredParticipants(module.getLaneOp(op))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return result.wasInterrupted();
}

LogicalResult repairing::normalizeFunction(FunctionContext &function) {
  Operation *spirvOp = nullptr;
  function.op->walk([&](Operation *op) {
    // A debugger would show the values of inactive threads in these variables.
    if (isa<LLVM::DbgDeclareOp, LLVM::DbgValueOp>(op))
      op->erase();
    else if (op->getName().getDialectNamespace() == "spirv")
      spirvOp = op;
  });
  if (spirvOp)
    return function.reportFailure(spirvOp, "cannot predicate the SPIR-V op " +
                                               getQuotedName(spirvOp));
  // The result of an scf.if is not a valid affine dimension, so predication
  // could invalidate an affine op.
  if (failed(lowerAllAffineOps(function.op)))
    return function.reportFailure(function.op,
                                  "cannot lower the affine ops of this " +
                                      getQuotedName(function.op));

  IRRewriter rewriter(function.op->getContext());
  (void)eraseUnreachableBlocks(rewriter, function.getBody());
  promoteAllocas(function);
  SmallVector<Operation *> regionOps;
  function.getBody().walk([&](Operation *op) {
    if (isa<ConvergentOp, scf::ExecuteRegionOp, scf::IndexSwitchOp>(op))
      regionOps.push_back(op);
  });
  for (Operation *op : regionOps) {
    if (auto wrapper = dyn_cast<ConvergentOp>(op)) {
      removeRedundantWrapper(function, wrapper);
    } else if (auto switchOp = dyn_cast<scf::IndexSwitchOp>(op)) {
      if (containsBlockingCollective(function.module, op))
        expandIndexSwitch(switchOp);
    } else {
      Region &region = op->getRegion(0);
      if (failed(structurize(function, region)))
        return failure();
      // A region that always traps has no yield, and stays.
      if (isa<scf::YieldOp>(region.front().back()))
        inlineSingleBlockRegion(op, region);
    }
  }
  return structurize(function, function.getBody());
}
