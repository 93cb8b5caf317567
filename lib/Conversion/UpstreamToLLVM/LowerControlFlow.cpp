//===- LowerControlFlow.cpp - Lowers affine and scf ops -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Affine ops and parallel loops become sequential scf ops, and each of those
// becomes blocks and branches:
//
//   scf.if %condition { ... }   ->   cf.cond_br %condition, ^then, ^join
//
// Lowering an op splits its block, which moves every op after it. Upstream's
// pass starts from the first op, and so takes quadratic time. This applies the
// same patterns from the last op, and replaces those that are incorrect.

#include "LowerControlFlow.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "Structured/StructuredOps.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_LOWERTOBRANCHES
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numWrappingLoops, "convert-upstream",
                  "Number of loops whose increment may wrap");

LogicalResult gpusafe::lowerToSequentialOps(LoweringUnit &unit) {
  SmallVector<Operation *> ops;
  unit.module->walk([&](Operation *op) {
    if (isa<scf::ForallOp, scf::ParallelOp>(op) ||
        (isa_and_present<affine::AffineDialect>(op->getDialect()) &&
         !isa<affine::AffineYieldOp>(op)))
      ops.push_back(op);
  });
  if (!ops.empty())
    unit.noteNewJoins("it has affine ops or parallel loops");

  IRRewriter rewriter(unit.module->getContext());
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    LogicalResult result = success();
    if (auto parallel = dyn_cast<scf::ParallelOp>(op))
      lowerParallelLoop(rewriter, parallel);
    else if (auto forall = dyn_cast<scf::ForallOp>(op))
      result = lowerForallLoop(rewriter, forall);
    else
      result = lowerAffineOp(rewriter, op);
    if (failed(result))
      return failure();
  }
  return success();
}

/// Returns the induction variable of `op` if that is an scf.for over a narrow
/// signed integer whose increment does not wrap.
static BlockArgument getNoWrapInductionVariable(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || loop.getUnsignedCmp() || !op->hasAttr(noWrapAttrName) ||
      loop.getInductionVar().getType().isIndex())
    return nullptr;
  return cast<BlockArgument>(loop.getInductionVar());
}

/// Sets `nsw` on the increment of `variable`, whose loop has been lowered. LLVM
/// needs that to turn an address with its extension into a pointer increment.
static void markIncrementNoWrap(BlockArgument variable) {
  for (Block *predecessor : variable.getOwner()->getPredecessors()) {
    Value incoming = predecessor->back().getOperand(variable.getArgNumber());
    auto increment = incoming.getDefiningOp<arith::AddIOp>();
    if (increment && increment.getLhs() == variable)
      increment.setOverflowFlags(arith::IntegerOverflowFlags::nsw);
  }
}

LogicalResult gpusafe::lowerToBranches(LoweringUnit &unit,
                                       bool ignoresSingleBlock) {
  Operation *module = unit.module;
  unit.mayHaveStructuredOps = false;
  SmallVector<Operation *> worklist;
  auto addOutermost = [&](Operation *parent) {
    parent->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op == parent || !op->getNumRegions())
        return WalkResult::advance();
      if (isa<scf::ExecuteRegionOp, scf::ForOp, scf::IfOp, scf::IndexSwitchOp,
              scf::WhileOp>(op)) {
        worklist.push_back(op);
        return WalkResult::skip();
      }
      if (ignoresSingleBlock || !op->hasTrait<OpTrait::SingleBlock>() ||
          op->hasTrait<OpTrait::SymbolTable>())
        return WalkResult::advance();
      unit.mayHaveStructuredOps = true;
      return WalkResult::skip();
    });
  };
  addOutermost(module);
  if (worklist.empty())
    return success();

  DenseMap<Operation *, LoopExitTest> wrappingLoops;
  for (Operation *outermost : worklist)
    outermost->walk([&](scf::ForOp loop) {
      LoopExitTest test = selectLoopExitTest(loop);
      if (test == LoopExitTest::NextValue)
        return;
      GPUSAFE_DEBUG("convert-upstream")
          << loop.getLoc() << ": the increment of scf.for may wrap";
      ++numWrappingLoops;
      wrappingLoops[loop] = test;
    });

  RewritePatternSet patterns(module->getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  patterns.add(lowerIndexSwitch, structured::overridingBenefit);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(module->getContext());
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val();
    addOutermost(op);
    BlockArgument noWrapVariable = getNoWrapInductionVariable(op);
    if (auto entry = wrappingLoops.find(op); entry != wrappingLoops.end())
      lowerWrappingLoop(rewriter, cast<scf::ForOp>(op), entry->second);
    else if (failed(applicator.matchAndRewrite(op, rewriter)))
      return op->emitOpError("cannot be lowered to branches");
    if (noWrapVariable)
      markIncrementNoWrap(noWrapVariable);
  }
  return success();
}

namespace {
struct LowerToBranchesPass
    : LoweringUnitPass<
          gpusafe::impl::LowerToBranchesBase<LowerToBranchesPass>> {
  using LoweringUnitPass::LoweringUnitPass;
  LogicalResult runOnUnit(LoweringUnit &unit) override {
    structured::lowerAllocationScopes(unit.module, unit.target);
    return lowerToBranches(unit, /*ignoresSingleBlock=*/false);
  }
};
} // namespace
