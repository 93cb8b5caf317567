//===- SiteCollection.cpp - The collectives of a function -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Collects the sites of a function: its own collectives, and those that the
// summaries of its callees list. Also adds the candidates that need no control
// dependence: divergent predicates, callees and call arguments. If @g has a
// barrier, this function has two sites, its own barrier and the one in @g:
//
//   func.func @f() {
//     gpu.barrier
//     func.call @g() : () -> ()

#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Addresses.h"
#include "GpuSafe/Transforms/Utils/AnalysisClone.h"
#include "ParticipantDivergence.h"
#include "SummaryAnalysis.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns the site for `op`, or std::nullopt if `op` is not a known
/// collective.
static std::optional<CollectiveSite>
getCollectiveSite(Operation *op, const LaneOpSummary &opSummary) {
  if (!opSummary.isCollective || opSummary.kind == LaneOpKind::Unknown ||
      opSummary.kind >= LaneOpKind::VolatileOrAtomicLoad)
    return std::nullopt;
  if (opSummary.kind == LaneOpKind::GridArrival)
    return CollectiveSite{op, nullptr, Scope::Grid,
                          CollectiveSite::GridArrival};
  if (opSummary.participation == Participation::All ||
      opSummary.participation == Participation::Active)
    return CollectiveSite{op, nullptr, opSummary.scope,
                          opSummary.participation == Participation::All
                              ? CollectiveSite::FullScope
                              : CollectiveSite::Active};
  return CollectiveSite{op, nullptr, Scope::Subgroup,
                        opSummary.scope == Scope::Subgroup
                            ? CollectiveSite::Masked
                            : CollectiveSite::Counted};
}

/// Returns the widest scope of a collective that an indirect call may lead to,
/// if there is any.
std::optional<Scope> SummaryAnalysis::getIndirectScope() {
  if (indirectScope)
    return *indirectScope;
  indirectScope.emplace();
  llvm::SetVector<const FunctionInfo *> targets;
  for (const FunctionInfo *function : callGraph.getDeviceFunctions())
    if (!function->isKernel && callGraph.isAddressTaken(*function))
      targets.insert(function);
  for (size_t i = 0; i < targets.size(); ++i) {
    targets.insert_range(llvm::make_second_range(targets[i]->calls));
    for (auto [op, opSummary] : targets[i]->synchronizationOps)
      if (std::optional<CollectiveSite> site = getCollectiveSite(op, opSummary);
          site && site->kind != CollectiveSite::Active)
        indirectScope = std::max(*indirectScope, std::optional(site->scope));
  }
  return *indirectScope;
}

void SummaryAnalysis::addParameterRequirements(
    const UniformityLatticeValue &state, const DivergenceCandidate &candidate,
    FunctionSummary &summary) {
  for (uint64_t remainingBits = state.parameterMask; remainingBits;
       remainingBits &= remainingBits - 1) {
    unsigned parameter = llvm::countr_zero(remainingBits);
    if (llvm::none_of(summary.parameterRequirements,
                      [&](const auto &requirement) {
                        return requirement.first == parameter &&
                               requirement.second.site.hasSameScopeAndKind(
                                   candidate.site);
                      }))
      summary.parameterRequirements.emplace_back(parameter, candidate);
  }
}

/// Applies `callee`, the summary of the function that `op` calls.
void SummaryAnalysis::addCall(Operation *op, const FunctionSummary &callee,
                              FunctionScan &scan) {
  FunctionSummary &summary = scan.summary;
  summary.collectiveCount =
      llvm::SaturatingAdd(summary.collectiveCount, callee.collectiveCount);
  summary.isUnresolved |= callee.isUnresolved;
  summary.needsAnalysisClone |= callee.isUnresolved;
  summary.mayExit |= callee.mayExit;
  summary.hasNestedExit |= callee.mayExit;
  // A call with collectives that never returns is a worker loop, not a failed
  // assertion, so it counts as an exit and not as a trap.
  if (callee.collectiveCount &&
      isa_and_present<LLVM::UnreachableOp>(getWrapperOrSelf(op)->getNextNode()))
    scan.exitBlocks.emplace_back(getWrapperOrSelf(op)->getBlock(),
                                 LaneOpKind::Exit);
  auto prependCall = [&](CollectiveSite site) {
    site.calls = new (allocator) CallChain{op, site.calls};
    return site;
  };
  llvm::append_range(scan.sites, llvm::map_range(callee.sites, prependCall));
  for (const auto &[parameter, calleeCandidate] :
       callee.parameterRequirements) {
    CollectiveSite site = prependCall(calleeCandidate.site);
    for (auto [index, argument] :
         llvm::enumerate(cast<CallOpInterface>(op).getArgOperands())) {
      if (UniformityLatticeValue::getParameterBit(index) !=
          UniformityLatticeValue::getParameterBit(parameter))
        continue;
      DivergenceCandidate candidate = {site, calleeCandidate.edge, argument};
      UniformityLatticeValue state =
          analysis.getState(argument, op->getBlock());
      if (includesMask(state.getInvariantMask(),
                       getRequiredInvariantMask(site.scope, launch)))
        addParameterRequirements(state, candidate, summary);
      else
        summary.candidates.push_back(candidate);
    }
  }
}

void SummaryAnalysis::addOperandCandidates(const CollectiveSite &site,
                                           ValueRange values,
                                           FunctionSummary &summary) {
  hasSubgroupSites |= site.scope == Scope::Subgroup;
  for (Value value : values) {
    DivergenceCandidate candidate = {site, {site.op}, value};
    addParameterRequirements(getConditionState(candidate, analysis), candidate,
                             summary);
    if (mayDivergeParticipants(candidate, analysis))
      summary.candidates.push_back(candidate);
  }
}

/// Returns whether `address` derives from the workspace in which CUDA's
/// `grid_group::sync` counts arrivals.
static bool isGridWorkspace(DeviceCallGraph &callGraph, Value address) {
  constexpr unsigned maxSteps = 32;
  SmallVector<Value> worklist = {address};
  for (size_t i = 0; i < worklist.size() && i < maxSteps; ++i) {
    Operation *op = stripBitcasts(worklist[i]).getDefiningOp();
    if (op && callGraph.getLaneOpSummary(op).value_or(LaneOpSummary()).kind ==
                  LaneOpKind::GridWorkspace)
      return true;
    if (op && !isa<LLVM::LoadOp>(op))
      llvm::append_range(worklist, op->getOperands());
  }
  return false;
}

/// Returns whether `op` is the only barrier with its ID in the kernel
/// `function`, so that no other barrier contributes to its count.
bool SummaryAnalysis::isOnlyBarrierWithId(const FunctionInfo &function,
                                          Operation *op, FunctionScan &scan) {
  static constexpr uint64_t unknownId = 16;
  LaneOpInfo laneOp = *callGraph.getLaneOpInfo(op);
  if (!function.isKernel || !function.calls.empty() ||
      laneOp.kind != LaneOpKind::Barrier || !laneOp.members)
    return false;
  auto getBarrierId = [](const LaneOpInfo &barrier) {
    return barrier.value
               ? std::min(barrier.value.getConstant().value_or(unknownId),
                          unknownId)
               : 0;
  };
  if (scan.barrierCounts.empty()) {
    scan.barrierCounts.resize(unknownId + 1);
    for (auto [other, opSummary] : function.synchronizationOps)
      if (opSummary.kind == LaneOpKind::Barrier &&
          opSummary.scope == Scope::Workgroup)
        ++scan.barrierCounts[getBarrierId(*callGraph.getLaneOpInfo(other))];
  }
  return scan.barrierCounts[getBarrierId(laneOp)] == 1 &&
         !scan.barrierCounts[unknownId];
}

/// Returns the function pointer that `op` calls, or null.
static Value getIndirectCallee(Operation *op, const LaneOpSummary &opSummary) {
  if (opSummary.kind != LaneOpKind::Unknown)
    return nullptr;
  auto call = dyn_cast<CallOpInterface>(op);
  return call ? dyn_cast<Value>(call.getCallableForCallee()) : nullptr;
}

/// Returns whether `op` is the atomic that `grid_group::sync` uses.
static bool mayBeGridArrival(Operation *op, const LaneOpSummary &opSummary) {
  if (opSummary.kind != LaneOpKind::Atomic || !op->getNumOperands())
    return false;
  if (auto atomic = dyn_cast<LLVM::AtomicRMWOp>(op))
    return atomic.getBinOp() == LLVM::AtomicBinOp::add &&
           atomic.getOrdering() == LLVM::AtomicOrdering::release &&
           atomic.getSyncscope() == "device";
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  return assembly &&
         assembly.getAsmString().starts_with("atom.add.release.gpu");
}

void SummaryAnalysis::addSites(const FunctionInfo &function,
                               FunctionScan &scan) {
  FunctionSummary &summary = scan.summary;
  summary.hasNestedExit = function.returnsFromRegion;
  for (auto [call, callee] : function.calls)
    if (!callGraph.getLaneOpSummary(call))
      addCall(call, *summaries[callee], scan);
  for (auto [op, opSummary] : function.synchronizationOps) {
    if (opSummary.kind == LaneOpKind::Trap ||
        opSummary.kind == LaneOpKind::Exit)
      scan.exitBlocks.emplace_back(getWrapperOrSelf(op)->getBlock(),
                                   opSummary.kind);
    if (opSummary.kind == LaneOpKind::Exit) {
      summary.mayExit = true;
      summary.hasNestedExit |=
          getWrapperOrSelf(op)->getParentOp() != function.op;
    }
    if (Value callee = getIndirectCallee(op, opSummary)) {
      if (std::optional<Scope> scope = getIndirectScope()) {
        scan.sites.push_back({op, nullptr, *scope, CollectiveSite::Indirect});
        addOperandCandidates(scan.sites.back(), callee, summary);
      }
    }
    if (mayBeGridArrival(op, opSummary)) {
      if (isGridWorkspace(callGraph, op->getOperand(0)))
        scan.sites.push_back(
            {op, nullptr, Scope::Grid, CollectiveSite::GridArrival});
      else
        summary.needsAnalysisClone |= function.hasAlloca && !function.original;
    }

    std::optional<CollectiveSite> site = getCollectiveSite(op, opSummary);
    if (!site || isRedundantWrapper(callGraph, op))
      continue;
    if (site->kind == CollectiveSite::Counted &&
        isOnlyBarrierWithId(function, op, scan))
      site = CollectiveSite{op, nullptr, Scope::Workgroup,
                            CollectiveSite::CountedUnique};
    scan.sites.push_back(*site);
    if (site->kind == CollectiveSite::Active)
      continue;
    summary.collectiveCount =
        llvm::SaturatingAdd(summary.collectiveCount, uint64_t(1));
    if (!opSummary.hasPredicate)
      continue;
    // Inline assembly may compute its predicate from any operand.
    Value predicate = callGraph.getLaneOpInfo(op)->predicate;
    if (predicate || site->kind != CollectiveSite::Masked)
      addOperandCandidates(
          *site, predicate ? ValueRange(predicate) : op->getOperands(),
          summary);
  }
}
