//===- SummaryAnalysis.h - Interprocedural summaries ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Computes a summary for each function, callees first. A collective that a
// parameter controls becomes a *requirement* on that parameter, which each call
// checks against its own argument:
//
//   func.func @syncIf(%c: i1) {     // requires %c to be workgroup-uniform
//     scf.if %c { gpu.barrier }
//   }
//   func.call @syncIf(%uniform)     // satisfies the requirement
//   func.call @syncIf(%divergent)   // a divergence candidate
//
// SiteCollection.cpp collects the sites and applies the summaries of callees.
// CandidateCollection.cpp finds the branches that control the sites.

#ifndef GPUSAFE_LIB_CHECK_SUMMARYANALYSIS_H
#define GPUSAFE_LIB_CHECK_SUMMARYANALYSIS_H

#include "DivergenceCandidate.h"

namespace mlir::gpusafe {

/// The properties of a function that its callers need.
struct FunctionSummary {
  void print(raw_ostream &os) const;

  /// A bounded sample of the sites of each scope and kind.
  SmallVector<CollectiveSite, 0> sites;
  /// The parameters that must be uniform, each with one candidate for each
  /// scope and kind of site that it controls.
  SmallVector<std::pair<unsigned, DivergenceCandidate>, 0>
      parameterRequirements;
  /// The candidates that diverge even with uniform arguments, nearest branch
  /// first.
  SmallVector<DivergenceCandidate, 0> candidates;
  uint64_t collectiveCount = 0;
  /// Whether the function or a callee has candidates or needs an analysis
  /// clone.
  bool isUnresolved = false;
  /// Whether an analysis clone may give a more precise result.
  bool needsAnalysisClone = false;
  /// Whether the function or a callee may exit the thread.
  bool mayExit = false;
  /// Whether it may do so in a callee or a nested region, where control
  /// dependence does not see the exit.
  bool hasNestedExit = false;
};

inline raw_ostream &operator<<(raw_ostream &os,
                               const FunctionSummary &summary) {
  summary.print(os);
  return os;
}

/// Computes and caches the summaries for one launch configuration.
class SummaryAnalysis {
public:
  SummaryAnalysis(DeviceCallGraph &callGraph,
                  const UniformityAssumptions &assumptions);

  const FunctionSummary &getSummary(const FunctionInfo &function);
  /// Returns whether the summaries so far could differ for another subgroup
  /// size.
  bool dependsOnSubgroupSize() const {
    return hasSubgroupSites || analysis.dependsOnSubgroupSize();
  }
  UniformityAnalysis &getAnalysis() { return analysis; }

private:
  struct FunctionScan;

  FunctionSummary summarize(const FunctionInfo &function);
  void addSites(const FunctionInfo &function, FunctionScan &scan);
  /// Adds a candidate for each of `values`, which are operands of `site` that
  /// decide whether it executes.
  void addOperandCandidates(const CollectiveSite &site, ValueRange values,
                            FunctionSummary &summary);
  bool isOnlyBarrierWithId(const FunctionInfo &function, Operation *op,
                           FunctionScan &scan);
  void addCall(Operation *call, const FunctionSummary &callee,
               FunctionScan &scan);
  void addControlDependences(const FunctionInfo &function, FunctionScan &scan);
  void addBranchCandidates(FunctionScan &scan, Scope scope);
  /// Requires the parameters on which `state`, the condition of `candidate`,
  /// depends to be uniform.
  void addParameterRequirements(const UniformityLatticeValue &state,
                                const DivergenceCandidate &candidate,
                                FunctionSummary &summary);
  bool mayResolveInClone(const FunctionInfo &function,
                         const DivergenceCandidate &candidate);
  std::optional<Scope> getIndirectScope();

  DeviceCallGraph &callGraph;
  LaunchConfig launch;
  UniformityAnalysis analysis;
  DenseMap<const FunctionInfo *, std::unique_ptr<FunctionSummary>> summaries;
  llvm::BumpPtrAllocator allocator;
  std::optional<std::optional<Scope>> indirectScope;
  bool hasSubgroupSites = false;
};

/// The temporary state while one function is summarised.
struct SummaryAnalysis::FunctionScan {
  FunctionSummary summary;
  SmallVector<CollectiveSite, 16> sites;
  SmallVector<std::pair<Block *, LaneOpKind>> exitBlocks;
  /// The control dependences of each of `sites`, and their transitive closure.
  SmallVector<ControlDependenceSet *, 16> siteDependences;
  SmallVector<ControlDependenceSet *> sets;
  /// The lattice value of the successor index for the edge of each of `sets`.
  SmallVector<UniformityLatticeValue, 0> edgeStates;
  /// The number of barriers with each ID. The last entry counts unknown IDs.
  SmallVector<unsigned, 0> barrierCounts;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CHECK_SUMMARYANALYSIS_H
