//===- SummaryAnalysis.cpp - Interprocedural summaries --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SummaryAnalysis.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Bounds the sites that one call adds, which keeps the analysis linear in the
/// size of the call graph.
constexpr unsigned maxSitesPerKind = 4;

void FunctionSummary::print(raw_ostream &os) const {
  os << "collectives=" << collectiveCount << " candidates=" << candidates.size()
     << " uniform-parameters=[";
  llvm::interleaveComma(llvm::make_first_range(parameterRequirements), os);
  os << ']';
  if (mayExit)
    os << " may-exit";
  if (needsAnalysisClone)
    os << " needs-clone";
}

SummaryAnalysis::SummaryAnalysis(DeviceCallGraph &callGraph,
                                 const UniformityAssumptions &assumptions)
    : callGraph(callGraph), launch(assumptions.launch),
      analysis(callGraph, assumptions) {}

/// Returns whether `candidate` involves a call, a structured op or private
/// memory, all of which an analysis clone eliminates.
bool SummaryAnalysis::mayResolveInClone(const FunctionInfo &function,
                                        const DivergenceCandidate &candidate) {
  if (function.regionOpCount > function.convergentOpCount ||
      candidate.site.calls ||
      candidate.site.getOpInFunction()->getParentOp() != function.op ||
      getConditionState(candidate, analysis).mayImproveAfterInlining)
    return true;
  if (candidate.site.kind != CollectiveSite::Masked)
    return false;
  Value members = callGraph.getLaneOpInfo(candidate.site.op)->members.value;
  return members && analysis.getState(members).mayImproveAfterInlining;
}

FunctionSummary SummaryAnalysis::summarize(const FunctionInfo &function) {
  FunctionScan scan;
  addSites(function, scan);
  if (!scan.sites.empty())
    addControlDependences(function, scan);
  FunctionSummary &summary = scan.summary;
  summary.needsAnalysisClone |=
      (summary.hasNestedExit && summary.collectiveCount) ||
      llvm::any_of(summary.candidates,
                   [&](const DivergenceCandidate &candidate) {
                     return mayResolveInClone(function, candidate);
                   });
  summary.isUnresolved |=
      !summary.candidates.empty() || summary.needsAnalysisClone;

  for (const CollectiveSite &site : scan.sites)
    if (llvm::count_if(summary.sites, [&](const CollectiveSite &other) {
          return site.hasSameScopeAndKind(other);
        }) < maxSitesPerKind)
      summary.sites.push_back(site);
  GPUSAFE_DEBUG("check") << "summary of '" << function.op->getName() << "' at "
                         << function.op->getLoc() << " for subgroup size "
                         << launch.subgroupSize << ": " << summary;
  return std::move(summary);
}

const FunctionSummary &SummaryAnalysis::getSummary(const FunctionInfo &root) {
  SmallVector<std::pair<const FunctionInfo *, unsigned>> stack;
  llvm::SetVector<const FunctionInfo *> finished;
  auto push = [&](const FunctionInfo *function) {
    callGraph.scan(*function);
    if (auto [entry, isNew] = summaries.try_emplace(function); isNew) {
      entry->second = std::make_unique<FunctionSummary>();
      stack.emplace_back(function, 0);
    }
  };
  // A recursive function is summarised before some of its callees, and so again
  // whenever one of their summaries grows.
  llvm::SetVector<const FunctionInfo *> stale;
  auto update = [&](const FunctionInfo *function) {
    FunctionSummary summary = summarize(*function);
    FunctionSummary &cached = *summaries[function];
    auto getSignature = [](const FunctionSummary &version) {
      return std::tuple(version.sites.size(),
                        version.parameterRequirements.size(),
                        version.isUnresolved, version.mayExit);
    };
    if (getSignature(summary) != getSignature(cached))
      for (CallOpInterface call : function->knownCallers)
        if (const FunctionInfo *caller = callGraph.getFunctionInfo(call);
            caller == function || finished.contains(caller))
          stale.insert(caller);
    cached = std::move(summary);
  };
  push(&root);
  while (!stack.empty()) {
    auto [function, callIndex] = stack.back();
    if (callIndex < function->calls.size()) {
      ++stack.back().second;
      push(function->calls[callIndex].second);
      continue;
    }
    stack.pop_back();
    update(function);
    finished.insert(function);
    while (!stale.empty())
      update(stale.pop_back_val());
  }
  return *summaries[&root];
}
