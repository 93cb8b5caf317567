//===- Protect.cpp - The gpusafe-protect pass -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Makes convergence explicit, so that passes that do not know about it preserve
// the threads at each collective. The pass wraps each collective in an op with
// side effects, and inserts a reconvergence marker at each divergent join from
// which a collective is reachable:
//
//   scf.if %divergent { ... }            scf.if %divergent { ... }
//   gpu.barrier                    =>    gpusafe.reconverge
//                                        gpusafe.convergent workgroup all {
//                                          gpu.barrier
//                                        }
//
// The wrapper stops hoisting, sinking and merging. The marker stops jump
// threading and tail duplication across the join.

#include "GpuSafe/Analysis/ControlFlow/CollectiveReachability.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Atomics.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Remarks.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_PROTECT
#include "GpuSafe/Transforms/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numMarkersInserted, "protect",
                  "Number of reconvergence markers inserted");
GPUSAFE_STATISTIC(numCollectivesWrapped, "protect",
                  "Number of collectives and calls wrapped");

namespace {
struct ProtectPass : gpusafe::impl::ProtectBase<ProtectPass> {
  using Base::Base;
  void runOnOperation() override;
};

/// A join that needs a marker.
struct ReconvergencePoint {
  Operation *insertBefore;
  Location loc;
  /// The uniformity of the branches that lead to the join.
  Agreement uniformity;
  /// The widest scope of a collective that is reachable from the join.
  Scope scope;
};

/// Finds the joins that need a marker. It changes no IR.
class ReconvergencePointFinder {
public:
  ReconvergencePointFinder(UniformityAnalysis &analysis,
                           const CollectiveReachability &collectives)
      : analysis(analysis), collectives(collectives) {}

  /// Adds the joins between the blocks of `op`, and the join after `op`.
  void visit(Operation *op);

  SmallVector<ReconvergencePoint> points;

private:
  void visitRegion(Region &region);
  void addIfDivergent(std::optional<Scope> scope, Operation *insertBefore,
                      Location loc, function_ref<Agreement()> getUniformity);

  UniformityAnalysis &analysis;
  const CollectiveReachability &collectives;
};
} // namespace

/// Returns whether `op` is alone in a gpusafe.convergent. Other ops in the same
/// wrapper could still be reordered with it.
static bool isWrapped(Operation *op) {
  auto wrapper = dyn_cast_if_present<ConvergentOp>(op->getParentOp());
  return wrapper && wrapper.getOnlyOp() == op;
}

//===----------------------------------------------------------------------===//
// Reconvergence markers
//===----------------------------------------------------------------------===//

/// For each `break`, an exit from a cycle that an iteration can bypass, maps
/// the blocks of the cycle that dominate it to its target. Threading a jump
/// from such a block to the exit would move the preceding code out of the
/// cycle, where threads of different iterations may reconverge.
static DenseMap<Block *, Block *> mapBlocksToBreakTargets(Cfg &cfg) {
  DenseMap<Block *, Block *> breakTargets;
  for (unsigned exiting : llvm::seq(cfg.getNumNodes())) {
    const Cfg::Cycle *cycle = cfg.getCycle(exiting);
    if (!cycle)
      continue;
    const DominatorTree &dominators = cfg.getDominators();
    auto isBypassingLatch = [&](Block *predecessor) {
      unsigned node = cfg.getNode(predecessor);
      return node != noNode && cfg.contains(cycle, node) &&
             !dominators.dominates(exiting, node);
    };
    for (Block *target : cfg.getBlock(exiting)->getSuccessors()) {
      if (cfg.contains(cycle, cfg.getNode(target)) ||
          llvm::none_of(cfg.getBlock(cycle->header)->getPredecessors(),
                        isBypassingLatch))
        continue;
      for (unsigned node = exiting;
           node != cycle->header && cfg.contains(cycle, node);
           node = dominators.getIDom(node)) {
        bool isNew =
            breakTargets.try_emplace(cfg.getBlock(node), target).second;
        if (!isNew)
          break;
      }
    }
  }
  return breakTargets;
}

/// Adds a point before `insertBefore` if a collective of `scope` follows, and
/// its threads may arrive on different paths. `getUniformity` is expensive.
void ReconvergencePointFinder::addIfDivergent(
    std::optional<Scope> scope, Operation *insertBefore, Location loc,
    function_ref<Agreement()> getUniformity) {
  if (!scope || !insertBefore || isa<ReconvergeOp>(insertBefore) ||
      isConvergentMarker(insertBefore))
    return;
  Agreement uniformity = getUniformity();
  if (uniformity.level < getRequiredUniformity(*scope))
    points.push_back({insertBefore, loc, uniformity, *scope});
}

void ReconvergencePointFinder::visitRegion(Region &region) {
  if (!llvm::hasNItemsOrMore(region, 2))
    return;
  DenseMap<Block *, Block *> breakTargets;
  if (collectives.getScopeWithin(region.getParentOp()))
    breakTargets = mapBlocksToBreakTargets(
        analysis.getCallGraph().getSyncDependenceAnalysis(region));
  for (Block &block : llvm::drop_begin(region)) {
    auto getUniformity = [&] {
      Agreement atJoin = analysis.getArrival(&block);
      Block *breakTarget = breakTargets.lookup(&block);
      if (!breakTarget || block.getSinglePredecessor())
        return atJoin;
      Agreement atExit = analysis.getArrival(breakTarget);
      return atExit.level < atJoin.level ? atExit : atJoin;
    };
    // A landing pad must be the first op of its block.
    Operation *first = &block.front();
    Operation *insertBefore =
        isa<LLVM::LandingpadOp>(first) ? first->getNextNode() : first;
    addIfDivergent(collectives.getScopeReachableFrom(&block), insertBefore,
                   first->getLoc(), getUniformity);
  }
}

void ReconvergencePointFinder::visit(Operation *op) {
  for (Region &region : op->getRegions())
    visitRegion(region);
  // The returns of a callee join after the call, like the regions of an op.
  bool endsInJoin =
      analysis.getCallGraph().getCalleeInfo(op) ||
      (isa<RegionBranchOpInterface>(op) && !isa<ConvergentOp>(op));
  if (!endsInJoin)
    return;
  Operation *outermost = isWrapped(op) ? op->getParentOp() : op;
  addIfDivergent(collectives.getScopeReachableAfter(op),
                 outermost->getNextNode(), op->getLoc(),
                 [&] { return analysis.getControl(op); });
}

static void insertReconvergenceMarkers(ArrayRef<ReconvergencePoint> points) {
  // The expansion of one op may have many joins, which share one remark.
  DenseSet<Location> reportedLocations;
  for (const ReconvergencePoint &point : points) {
    OpBuilder builder(point.insertBefore);
    ReconvergeOp::create(builder, point.loc);
    ++numMarkersInserted;
    StringRef level = stringifyEnum(point.uniformity.level);
    GPUSAFE_DEBUG("protect")
        << "marker at " << point.loc << ": uniformity " << level
        << ", collective scope " << stringifyEnum(point.scope);
    if (!reportedLocations.insert(point.loc).second)
      continue;
    Value source = point.uniformity.source;
    remark::passed(point.loc, remark::RemarkOpts::name("pinned").category(
                                  ProtectPass::getArgumentName()))
        << remark::add("inserted 'gpusafe.reconverge' for a later {0} "
                       "collective",
                       stringifyEnum(point.scope))
        << remark::reason("the paths to this join depend on a value with "
                          "uniformity '{0}' from {1}",
                          level, source ? source.getLoc() : point.loc);
  }
}

//===----------------------------------------------------------------------===//
// Wrappers and attributes
//===----------------------------------------------------------------------===//

/// Upstream's conversions propagate the attribute to llvm.func and llvm.call.
static void setConvergentAttr(Operation *op) {
  op->setAttr("convergent", UnitAttr::get(op->getContext()));
}

static void markCallConvergent(Operation *call, DeviceCallGraph &callGraph) {
  if (isa<LLVM::CallOp>(call))
    setConvergentAttr(call);
  FunctionOpInterface callee = callGraph.resolveCallee(call);
  if (callee && !callee.getName().starts_with("llvm.") &&
      !isPureDeclaration(callee))
    setConvergentAttr(callee);
}

/// Returns the value that stands for `value` at `user`. If `value` is the
/// result of a collective that has since been wrapped, that is the wrapper's
/// result.
static Value getValueOutsideWrapper(Value value, Operation *user) {
  auto result = dyn_cast_if_present<OpResult>(value);
  if (!result || !isWrapped(result.getOwner()))
    return value;
  Operation *wrapper = result.getOwner()->getParentOp();
  if (wrapper->isAncestor(user))
    return value;
  return wrapper->getResult(result.getResultNumber());
}

static void wrapInConvergentOp(Operation *op, const Collective &collective) {
  GPUSAFE_DEBUG("protect") << "wrapping '" << op->getName() << "' at "
                           << op->getLoc();
  ++numCollectivesWrapped;
  OpBuilder builder(op);
  auto wrapper = ConvergentOp::create(
      builder, op->getLoc(), op->getResultTypes(), collective.scope,
      collective.participation, getValueOutsideWrapper(collective.members, op));
  op->replaceAllUsesWith(wrapper);
  Block *body = builder.createBlock(&wrapper.getRegion());
  op->moveBefore(body, body->end());
  YieldOp::create(builder, op->getLoc(), op->getResults());
}

void ProtectPass::runOnOperation() {
  // This is the first pass of each pipeline, so it precedes outlining.
  propagateReassociation(getOperation());
  UniformityAnalysis analysis(getOperation());
  CollectiveReachability collectives(analysis.getCallGraph());
  ReconvergencePointFinder finder(analysis, collectives);
  SmallVector<Operation *> collectiveOps;
  for (Operation *function : collectives.getDeviceFunctions()) {
    // Such a function may not contain ops of another dialect.
    if (function->getName().getStringRef() == "spirv.func")
      continue;
    function->walk([&](Operation *op) {
      finder.visit(op);
      if (!pinsOnly && collectives.getCollective(op) && !isa<ConvergentOp>(op))
        collectiveOps.push_back(op);
    });
    if (collectives.getScopeWithin(function) &&
        isa<FunctionOpInterface>(function))
      setConvergentAttr(function);
  }

  insertReconvergenceMarkers(finder.points);
  for (Operation *op : collectiveOps) {
    Collective collective = *collectives.getCollective(op);
    if (isa<CallOpInterface>(op))
      markCallConvergent(op, analysis.getCallGraph());
    if (!isWrapped(op) && !op->hasTrait<OpTrait::IsTerminator>())
      wrapInConvergentOp(op, collective);
  }
}
