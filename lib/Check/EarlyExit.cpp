//===- EarlyExit.cpp - Recognises bounds checks ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Recognises the guard at the start of a kernel whose last block is partial. It
// is reported as a warning, because the kernel is correct if %n is a multiple
// of the block size:
//
//     %outside = arith.cmpi uge, %globalId, %n
//     cf.cond_br %outside, ^exit, ^body
//   ^exit:
//     gpu.return
//   ^body:
//     gpu.barrier

#include "EarlyExit.h"
#include "Conditions.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::gpusafe;

bool gpusafe::isSoleExitingBranch(DeviceCallGraph &callGraph,
                                  Operation *branch) {
  if (!branch->getNumSuccessors())
    return isa<LoopLikeOpInterface>(branch);
  Cfg &cfg = callGraph.getSyncDependenceAnalysis(*branch->getParentRegion());
  unsigned node = cfg.getNode(branch->getBlock());
  const Cfg::Cycle *cycle = node == noNode ? nullptr : cfg.getCycle(node);
  if (!cycle || cfg.getRepresentativeExitEdges(cycle).empty())
    return false;
  return llvm::all_of(cfg.getRepresentativeExitEdges(cycle),
                      [&](Cfg::Edge exit) {
                        return exit.first == node ||
                               isUnreachable(cfg.getTerminator(exit.second));
                      });
}

static bool hasNoObservableEffect(DeviceCallGraph &callGraph, Operation &op) {
  if (isa<ReconvergeOp, AssumeUniformOp, LLVM::LifetimeEndOp, LLVM::AssumeOp>(
          op) ||
      isConvergentMarker(&op))
    return true;
  std::optional<LaneOpInfo> laneOp = callGraph.getLaneOpInfo(&op);
  if (!laneOp || laneOp->collective)
    return false;
  return laneOp->kind == LaneOpKind::Exit ||
         (op.hasTrait<OpTrait::IsTerminator>() && !isa<CallOpInterface>(op)) ||
         laneOp->uniformity != Uniformity::Divergent || isMemoryEffectFree(&op);
}

/// Returns whether every path from `start` exits without an observable effect.
static bool leadsOnlyToExit(DeviceCallGraph &callGraph, Block *start) {
  constexpr unsigned maxBlocks = 64;
  llvm::SmallSetVector<Block *, 8> blocks;
  blocks.insert(start);
  for (size_t i = 0; i < blocks.size(); ++i) {
    bool hasExited = false;
    for (Operation &op : *blocks[i]) {
      if (i == maxBlocks || !hasNoObservableEffect(callGraph, op))
        return false;
      hasExited = callGraph.maySynchronize(&op) &&
                  callGraph.getLaneOpInfo(&op)->kind == LaneOpKind::Exit;
      if (hasExited)
        break;
    }
    if (!hasExited)
      blocks.insert_range(blocks[i]->getSuccessors());
  }
  return true;
}

/// Returns whether each term of `condition` that is divergent in the bits
/// `requiredMask` is an inequality between a thread index and a uniform bound,
/// not both of them known.
static bool isBoundsCheck(Value condition, Block *useBlock,
                          UniformityAnalysis &analysis,
                          InvariantIdMask requiredMask) {
  constexpr unsigned maxTerms = 32;
  SmallVector<std::pair<Value, Block *>> worklist = {{condition, useBlock}};
  for (size_t i = 0; i < worklist.size(); ++i) {
    auto [term, block] = worklist[i];
    for (ConditionLiteral literal :
         getConjuncts({term, true}, /*splitDisjunctions=*/true)) {
      if (includesMask(
              analysis.getState(literal.value, block).getInvariantMask(),
              requiredMask))
        continue;
      // In unoptimised code, `a && b` is a Boolean block argument.
      if (auto argument = dyn_cast<BlockArgument>(literal.value)) {
        Block *join = argument.getOwner();
        SyncDependenceAnalysis &syncDependences =
            analysis.getCallGraph().getSyncDependenceAnalysis(
                *join->getParent());
        if (join->isEntryBlock() || syncDependences.isCycleEntry(join))
          return false;
        for (BlockOperand &edge : join->getUses())
          worklist.emplace_back(getIncomingValue(argument, edge), join);
        for (Operation *branch : syncDependences.getSyncDependences(join))
          worklist.emplace_back(getBranchCondition(branch), branch->getBlock());
        if (worklist.size() > maxTerms ||
            llvm::is_contained(llvm::make_first_range(worklist), nullptr))
          return false;
        continue;
      }
      ScalarOp compare = ScalarOp::match(literal.value);
      if (compare.opcode != Opcode::ICmp ||
          llvm::CmpInst::isEquality(compare.predicate))
        return false;
      UniformityLatticeValue index =
          analysis.getState(compare.operands[0], block);
      UniformityLatticeValue bound =
          analysis.getState(compare.operands[1], block);
      if (!includesMask(bound.getInvariantMask(), requiredMask))
        std::swap(index, bound);
      if (!includesMask(bound.getInvariantMask(), requiredMask) ||
          !includesMask(index.dataInvariantMask, requiredMask) ||
          (index.isKnown() && bound.isKnown()))
        return false;
    }
  }
  return true;
}

bool gpusafe::isEarlyExit(const DivergenceCandidate &candidate,
                          UniformityAnalysis &analysis) {
  DeviceCallGraph &callGraph = analysis.getCallGraph();
  Operation *branch = candidate.edge.branch;
  Value condition = getBranchCondition(branch);
  if (candidate.value || !condition || !branch->getNumSuccessors())
    return false;
  const FunctionInfo &function = *callGraph.getFunctionInfo(branch);
  return branch->getParentOp() == function.op &&
         (function.isKernel ||
          (function.knownCallers.empty() && !function.isAnalysisClone())) &&
         !isSoleExitingBranch(callGraph, branch) &&
         leadsOnlyToExit(callGraph,
                         branch->getSuccessor(1 - candidate.edge.index)) &&
         isBoundsCheck(
             condition, branch->getBlock(), analysis,
             getRequiredInvariantMask(candidate.site.scope,
                                      analysis.getAssumptions().launch));
}
