//===- ThreadJumps.cpp - The gpusafe-thread-jumps pass --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Convergence-aware jump threading. A threaded edge bypasses a join, so the
// threads on it no longer reconverge there. That is legal if no collective is
// reachable from the join, or if all threads of its scope arrive on the same
// edge:
//
//     cf.cond_br %c, ^join(%true), ^join(%false)
//   ^join(%flag: i1):
//     cf.cond_br %flag, ^a, ^b          // both reach a gpu.barrier
//
// These edges are threaded only if %c is uniform in the workgroup.

#include "GpuSafe/Analysis/ControlFlow/CollectiveReachability.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Passes.h"
#include "JumpThreading.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_THREADJUMPS
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numEdgesThreaded, "thread-jumps", "Number of edges threaded");
GPUSAFE_STATISTIC(numEdgesNotThreaded, "thread-jumps",
                  "Number of edges not threaded");

/// Threading one edge can expose another. Each round analyzes the module again.
static constexpr unsigned maxThreadingRounds = 4;

namespace {
struct ThreadJumpsPass : gpusafe::impl::ThreadJumpsBase<ThreadJumpsPass> {
  using Base::Base;
  void runOnOperation() override;

private:
  SmallVector<ThreadableEdge> selectEdges(ArrayRef<ThreadableEdge> candidates,
                                          bool trustDeclarations,
                                          bool isFirstRound);
};

/// Decides whether edges may be threaded. It is valid until the IR changes.
class ThreadingLegality {
public:
  /// With `reportsFailures`, each rejected edge gets a remark.
  ThreadingLegality(Operation *root, bool trustDeclarations,
                    bool reportsFailures)
      : analysis(root), collectives(analysis.getCallGraph(), trustDeclarations),
        reportsFailures(reportsFailures) {}

  /// Checks that the blocks of `edge` may be cloned.
  LogicalResult checkClonedOps(const ThreadableEdge &edge);
  /// Checks that threading `edge` preserves cycles and convergence. With
  /// `onlyUniform`, its conditions must be at least subgroup-uniform.
  LogicalResult checkControlFlow(const ThreadableEdge &edge, bool onlyUniform);
  LogicalResult checkCost(const ThreadableEdge &edge, unsigned budget);

private:
  LogicalResult checkExits(const ThreadableEdge &edge,
                           SyncDependenceAnalysis &cfg, Uniformity required);
  LogicalResult reportFailure(const ThreadableEdge &edge, const Twine &reason);

  UniformityAnalysis analysis;
  CollectiveReachability collectives;
  bool reportsFailures;
};
} // namespace

static remark::RemarkOpts getThreadingRemarkOptions() {
  return remark::RemarkOpts::name("jump").category(
      ThreadJumpsPass::getArgumentName());
}

LogicalResult ThreadingLegality::reportFailure(const ThreadableEdge &edge,
                                               const Twine &reason) {
  Operation *branch = edge.getKnownBranch();
  GPUSAFE_DEBUG("thread-jumps")
      << "not threading past " << branch->getLoc() << ": " << reason;
  if (reportsFailures) {
    ++numEdgesNotThreaded;
    remark::missed(branch->getLoc(), getThreadingRemarkOptions())
        << remark::reason("threading an edge past '{0}' {1}",
                          branch->getName().getStringRef(), reason.str());
  }
  return failure();
}

LogicalResult ThreadingLegality::checkClonedOps(const ThreadableEdge &edge) {
  for (Block *block : edge.blocks) {
    if (!block->getOps<ReconvergeOp>().empty())
      return reportFailure(edge, "would bypass a 'gpusafe.reconverge'");
    for (Operation &op : *block)
      if (collectives.getScopeWithin(&op))
        return reportFailure(edge, "would clone '" +
                                       op.getName().getStringRef() +
                                       "', which executes a collective");
  }
  return success();
}

LogicalResult ThreadingLegality::checkControlFlow(const ThreadableEdge &edge,
                                                  bool onlyUniform) {
  SyncDependenceAnalysis &cfg =
      analysis.getCallGraph().getSyncDependenceAnalysis(
          *edge.source->getParent());
  std::optional<Scope> scope =
      collectives.getScopeReachableFrom(edge.blocks.front());
  Uniformity required =
      onlyUniform ? Uniformity::Subgroup : Uniformity::Divergent;
  if (scope)
    required = getRequiredUniformity(*scope);

  for (Block *block : edge.blocks) {
    if (cfg.isCycleEntry(block) || cfg.isCycleEntry(edge.getDestination()))
      return reportFailure(edge, "would give a loop a second entry or latch");
    if (required == Uniformity::Divergent)
      continue;
    Uniformity arrival = analysis.getArrival(block).level;
    Uniformity control = analysis.getControl(block->getTerminator()).level;
    Uniformity actual = std::min(arrival, control);
    if (actual >= required)
      continue;
    std::string cause =
        scope ? ("a later " + stringifyEnum(*scope) + " collective").str()
              : "the option 'only-uniform'";
    return reportFailure(
        edge,
        llvm::formatv("would bypass a join whose conditions have "
                      "uniformity '{0}', but {1} requires '{2}'",
                      stringifyEnum(actual), cause, stringifyEnum(required)));
  }
  return scope ? checkExits(edge, cfg, required) : success();
}

/// Checks the exits of an edge from which a collective is reachable.
LogicalResult ThreadingLegality::checkExits(const ThreadableEdge &edge,
                                            SyncDependenceAnalysis &cfg,
                                            Uniformity required) {
  // Threads that exit a loop in different iterations may reconverge in any code
  // that moves to the exit path.
  Block *lastBlock = edge.blocks.back();
  for (Block *successor : lastBlock->getSuccessors())
    if (cfg.getOutermostExitedCycle(cfg.getNode(lastBlock),
                                    cfg.getNode(successor)) &&
        analysis.getArrival(successor).level < required)
      return reportFailure(
          edge, "could move a collective out of a loop with a divergent exit");

  // If the path to an early return gains a collective, the other threads are no
  // longer guaranteed to reconverge without waiting for that path.
  auto reachesNoCollective = [&](Block *successor) {
    return !collectives.getScopeReachableFrom(successor);
  };
  auto isDivergent = [&](Operation *branch) {
    return analysis.getControl(branch).level < required;
  };
  if (llvm::any_of(lastBlock->getSuccessors(), reachesNoCollective) &&
      llvm::any_of(cfg.getReturnSyncDependences(), isDivergent))
    return reportFailure(
        edge, "could move a collective onto the path to a divergent return");
  return success();
}

LogicalResult ThreadingLegality::checkCost(const ThreadableEdge &edge,
                                           unsigned budget) {
  unsigned opCount = 0;
  for (Block *block : edge.blocks)
    block->walk([&](Operation *op) {
      if (!op->hasTrait<OpTrait::ConstantLike>() &&
          !op->hasTrait<OpTrait::IsTerminator>())
        ++opCount;
    });
  if (opCount <= budget)
    return success();
  return reportFailure(
      edge,
      llvm::formatv("would clone {0} ops; the budget is {1}", opCount, budget));
}

/// Returns the candidates to thread. They are all selected before the first is
/// threaded, which changes neither the values nor the threads on another edge.
SmallVector<ThreadableEdge>
ThreadJumpsPass::selectEdges(ArrayRef<ThreadableEdge> candidates,
                             bool trustDeclarations, bool isFirstRound) {
  ThreadingLegality legality(getOperation(), trustDeclarations,
                             /*reportsFailures=*/isFirstRound);
  SmallVector<ThreadableEdge> selected;
  DenseSet<std::pair<Block *, unsigned>> redirectedEdges;
  for (const ThreadableEdge &edge : candidates) {
    if (failed(legality.checkClonedOps(edge)) ||
        failed(legality.checkControlFlow(edge, onlyUniform)) ||
        failed(legality.checkCost(edge, budget)))
      continue;
    // One edge may determine both the branch of its join and the next one.
    if (!redirectedEdges.insert({edge.source, edge.successorIndex}).second)
      continue;
    selected.push_back(edge);
    Operation *branch = edge.getKnownBranch();
    GPUSAFE_DEBUG("thread-jumps")
        << "threading past " << branch->getLoc() << " to successor "
        << edge.takenSuccessorIndex;
    remark::passed(branch->getLoc(), getThreadingRemarkOptions())
        << remark::add("threaded an edge past '{0}' to its successor #{1}",
                       branch->getName().getStringRef(),
                       edge.takenSuccessorIndex);
  }
  return selected;
}

/// Returns whether `root` marks a declaration as convergent, as LLVM IR does.
/// Its other declarations are then known not to be collectives.
static bool hasConvergentDeclaration(Operation *root) {
  return root
      ->walk<WalkOrder::PreOrder>([](LLVM::LLVMFuncOp function) {
        bool isConvergentDeclaration = function.isExternal() &&
                                       function.getConvergent() &&
                                       !function.getName().starts_with("llvm.");
        return isConvergentDeclaration ? WalkResult::interrupt()
                                       : WalkResult::skip();
      })
      .wasInterrupted();
}

void ThreadJumpsPass::runOnOperation() {
  Operation *root = getOperation();
  bool trustDeclarations = hasConvergentDeclaration(root);
  for (unsigned round = 0; round < maxThreadingRounds; ++round) {
    SmallVector<ThreadableEdge> candidates;
    root->walk(
        [&](Region *region) { collectThreadableEdges(*region, candidates); });
    if (candidates.empty())
      return;
    SmallVector<ThreadableEdge> edges =
        selectEdges(candidates, trustDeclarations, /*isFirstRound=*/round == 0);
    if (edges.empty())
      return;
    for (const ThreadableEdge &edge : edges)
      threadEdge(edge);
    numEdgesThreaded += edges.size();
    IRRewriter rewriter(&getContext());
    (void)eraseUnreachableBlocks(rewriter, root->getRegions());
  }
}
