//===- Check.cpp - The convergence checker --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Checks each *root*: a kernel, or a function without known callers.
//
//   %odd = arith.index_cast %threadId : index to i1
//   scf.if %odd {     // a divergent branch ...
//     gpu.barrier     // ... on which a collective is control-dependent
//   }
//
// - SummaryAnalysis collects the divergence candidates of the root and its
//   callees. Most kernels have none, and are finished in linear time.
// - If a call, a region or private memory may hide uniformity, the candidates
//   are collected again in an analysis clone, which is context-sensitive.
// - `classifyCandidates` evaluates each candidate for every possible launch.
// - Diagnostics.cpp turns each classified candidate into a finding.

#include "GpuSafe/Check/Check.h"
#include "Diagnostics.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/AnalysisClone.h"
#include "ParticipantDivergence.h"
#include "ResourceIndices.h"
#include "SourceLocations.h"
#include "SummaryAnalysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringSet.h"

#include <set>

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numCheckedRoots, "check",
                  "Number of kernels and uncalled functions checked");
GPUSAFE_STATISTIC(numRootsCheckedInClone, "check",
                  "Number of those checked again in an analysis clone");
GPUSAFE_STATISTIC(numFindings, "check", "Number of findings");

namespace {
/// The function summaries for each launch configuration.
using SummaryMap = std::map<LaunchConfig, SummaryAnalysis>;

class Checker {
public:
  Checker(Operation *root, const CheckOptions &options);
  CheckResult run();

private:
  SummaryAnalysis &getSummaries(SummaryMap &summaryMap,
                                const LaunchConfig &launch) {
    return summaryMap
        .try_emplace(launch, callGraph, context.getAssumptions(launch))
        .first->second;
  }
  SmallVector<LaunchConfig, 2> getLaunches(const FunctionInfo &root);
  void checkRoot(const FunctionInfo &root);
  void checkCollectives(const FunctionInfo &root, SummaryMap &summaryMap);
  void reportFindings(const FunctionInfo &function, const FunctionInfo &root,
                      SummaryMap &summaryMap, ArrayRef<LaunchConfig> launches);
  void addFinding(const FunctionInfo &root,
                  const DivergenceCandidate &candidate,
                  const Classification &classification,
                  ArrayRef<Operation *> callers);

  const CheckOptions &options;
  CheckContext context;
  DeviceCallGraph &callGraph = context.callGraph;
  SummaryMap moduleSummaries;
  AnalysisCloneBuilder cloneBuilder{callGraph};
  /// The block size of each launched kernel, if all its launches have the same
  /// constant one.
  DenseMap<Operation *, std::optional<Dimensions>> launchBlockSizes;
  /// The callees whose candidates have been classified, for each launch.
  std::set<std::pair<const FunctionInfo *, LaunchConfig>> reportedCallees;
  DenseMap<const FunctionInfo *, uint64_t> collectiveCounts;
  /// The `Finding::identity` of each collective without a location, by root.
  DenseMap<std::pair<const FunctionInfo *, Operation *>, unsigned> identities;
  /// The roots that have been checked, and the functions that they reach.
  DenseSet<const FunctionInfo *> checked, reachable;
  CheckResult result;
};
} // namespace

Checker::Checker(Operation *root, const CheckOptions &options)
    : options(options), context(root) {
  for (Operation *op : callGraph.getHostLaunches()) {
    auto launch = cast<gpu::LaunchFuncOp>(op);
    auto size =
        getConstantDimensions({launch.getBlockSizeX(), launch.getBlockSizeY(),
                               launch.getBlockSizeZ()});
    Operation *kernel = callGraph.lookupSymbol(op, launch.getKernel());
    auto entry = launchBlockSizes.try_emplace(kernel, size).first;
    if (entry->second != size)
      entry->second = std::nullopt;
  }
}

/// Returns one launch configuration for each subgroup size that `root` may
/// have.
SmallVector<LaunchConfig, 2> Checker::getLaunches(const FunctionInfo &root) {
  LaunchConfig launch =
      getDeclaredLaunchConfig(root.op, /*exactSizesOnly=*/true);
  if (!launch.block)
    launch.block = launchBlockSizes.lookup(root.op);
  if (!launch.block)
    launch.block = options.blockSize;
  if (!launch.block)
    launch.block = getDeclaredLaunchConfig(root.op).block;
  launch.hasHalfWavePermute =
      options.hasHalves.value_or(launch.hasHalfWavePermute);
  // On a chip with two subgroup sizes, a function may request the larger.
  if (options.subgroupSize)
    launch.subgroupSize =
        std::max(options.subgroupSize, requestsWave64(root.op) ? 64u : 0u);
  // An NVIDIA op implies warps of 32 lanes.
  if (!launch.subgroupSize &&
      llvm::any_of(
          llvm::make_first_range(root.synchronizationOps), [](Operation *op) {
            StringRef name = getInstructionName(op);
            return name.starts_with("nv") || name.starts_with("llvm.nvvm.");
          }))
    launch.subgroupSize = 32;
  if (launch.subgroupSize)
    return {launch};
  SmallVector<LaunchConfig, 2> launches(2, launch);
  launches[0].subgroupSize = 32;
  launches[1].subgroupSize = 64;
  return launches;
}

static std::string getKernelName(const FunctionInfo &function) {
  Operation *namedOp =
      isa<FunctionOpInterface>(function.op)
          ? function.op
          : function.op->getParentOfType<FunctionOpInterface>();
  return namedOp ? cast<FunctionOpInterface>(namedOp).getName().str()
                 : "gpu.launch";
}

void Checker::addFinding(const FunctionInfo &root,
                         const DivergenceCandidate &candidate,
                         const Classification &classification,
                         ArrayRef<Operation *> callers) {
  if (options.observer)
    options.observer({root.op, candidate.site.op, candidate.edge.branch,
                      classification.reason <= Classification::OpaqueValue});
  result.findings.push_back(
      buildCollectiveFinding(callGraph, candidate, classification, callers));
  result.findings.back().kernels = {getKernelName(root)};
  SmallVector<InlineFrame> frames;
  appendInlineFrames(candidate.site.op->getLoc(), frames);
  if (frames.empty())
    result.findings.back().identity =
        identities
            .try_emplace({&root, candidate.site.op}, identities.size() + 1)
            .first->second;
}

/// Classifies the candidates of `function` and its callees, and adds their
/// findings. `function` is `root` or its analysis clone.
void Checker::reportFindings(const FunctionInfo &function,
                             const FunctionInfo &root, SummaryMap &summaryMap,
                             ArrayRef<LaunchConfig> launches) {
  // Clang keeps the body of a device function after it has inlined all calls.
  // Only findings that do not depend on its arguments are meaningful.
  bool isDeadAfterInlining =
      !root.isKernel && !callGraph.getKernelFunctions().empty() &&
      isa<LLVM::LLVMFuncOp>(root.op) && !callGraph.isAddressTaken(root);
  for (const LaunchConfig &launch : launches) {
    SummaryAnalysis &summaries = getSummaries(summaryMap, launch);
    if (!isDeadAfterInlining)
      for (const auto &[parameter, candidate] :
           summaries.getSummary(function).parameterRequirements)
        addFinding(root, candidate,
                   {Classification::Argument,
                    function.getRegion().getArgument(parameter)},
                   {});

    // Traverse the unresolved callees breadth-first. The traversal tree gives
    // each candidate its call stack.
    struct CalleeVisit {
      const FunctionInfo *function;
      Operation *call;
      size_t callerIndex;
    };
    SmallVector<CalleeVisit> visits = {{&function, nullptr, 0}};
    SmallVector<DivergenceCandidate> candidates;
    SmallVector<size_t> visitIndices;
    for (size_t i = 0; i < visits.size(); ++i) {
      llvm::append_range(candidates,
                         summaries.getSummary(*visits[i].function).candidates);
      visitIndices.resize(candidates.size(), i);
      for (auto [call, callee] : visits[i].function->calls)
        if (!callGraph.getLaneOpSummary(call) &&
            summaries.getSummary(*callee).isUnresolved && callee != &function &&
            reportedCallees.emplace(callee, launch).second)
          visits.push_back({callee, call, i});
    }
    UniformityAnalysis &analysis = summaries.getAnalysis();
    auto classifications =
        classifyCandidates(candidates, context, analysis, launch, launches);
    for (auto [candidate, classification, visitIndex] :
         llvm::zip(candidates, classifications, visitIndices)) {
      if (!classification ||
          (isDeadAfterInlining &&
           (classification->reason > Classification::EarlyExit ||
            getConditionState(candidate, analysis).parameterMask)))
        continue;
      SmallVector<Operation *> callers;
      for (size_t index = visitIndex; index; index = visits[index].callerIndex)
        callers.push_back(visits[index].call);
      addFinding(root, candidate, *classification, callers);
    }
    if (!summaries.dependsOnSubgroupSize())
      break;
  }
}

void Checker::checkCollectives(const FunctionInfo &root,
                               SummaryMap &summaryMap) {
  SmallVector<LaunchConfig, 2> launches = getLaunches(root);
  bool needsClone = false;
  for (const LaunchConfig &launch : launches) {
    const FunctionSummary &summary =
        getSummaries(summaryMap, launch).getSummary(root);
    needsClone |= summary.needsAnalysisClone;
    collectiveCounts[&root] = summary.collectiveCount;
    if (!getSummaries(summaryMap, launch).dependsOnSubgroupSize())
      break;
  }
  OwningOpRef<Operation *> clone =
      needsClone ? cloneBuilder.build(root) : nullptr;
  if (!clone)
    return reportFindings(root, root, summaryMap, launches);
  GPUSAFE_DEBUG("check") << "checking @" << getKernelName(root)
                         << " again in an analysis clone";
  ++numRootsCheckedInClone;
  FunctionInfo &cloneInfo = callGraph.addClone(*clone, root);
  callGraph.scan(cloneInfo);
  {
    SummaryMap cloneSummaries;
    reportFindings(cloneInfo, root, cloneSummaries, launches);
  }
  callGraph.removeClone(cloneInfo);
}

void Checker::checkRoot(const FunctionInfo &root) {
  // Clang moves the body of an OpenCL kernel to a function with this prefix,
  // which is dead once it has been inlined.
  if (getKernelName(root).starts_with("__clang_ocl_kern_imp_"))
    return;
  GPUSAFE_DEBUG("check") << "checking @" << getKernelName(root);
  ++numCheckedRoots;
  if (options.checksIndices) {
    size_t firstFinding = result.findings.size();
    checkResourceIndices(root, context, cloneBuilder, options, result.findings);
    for (Finding &finding : llvm::drop_begin(result.findings, firstFinding))
      finding.kernels = {getKernelName(root)};
  }
  if (root.calls.empty()) {
    // No other root needs these analyses, so their memory is freed for reuse.
    SummaryMap localSummaries;
    checkCollectives(root, localSummaries);
    if (!reachable.contains(&root))
      callGraph.invalidateSyncDependenceAnalysis(root.getRegion());
  } else {
    checkCollectives(root, moduleSummaries);
  }
  checked.insert(&root);
  reachable.insert(&root);
  SmallVector<const FunctionInfo *> worklist = {&root};
  while (!worklist.empty())
    for (auto [call, callee] : worklist.pop_back_val()->calls)
      if (reachable.insert(callee).second)
        worklist.push_back(callee);
}

CheckResult Checker::run() {
  // A kernel without calls is checked directly after its scan, while its ops
  // are still in the CPU's cache.
  for (const FunctionInfo *kernel : callGraph.getKernelFunctions()) {
    callGraph.scan(*kernel);
    if (kernel->calls.empty() &&
        llvm::none_of(kernel->synchronizationOps, [](const auto &entry) {
          return entry.second.kind == LaneOpKind::Unknown &&
                 isa<CallOpInterface>(entry.first);
        }))
      checkRoot(*kernel);
  }
  for (const FunctionInfo *function : callGraph.getDeviceFunctions())
    if (function->isKernel ? !checked.contains(function)
                           : function->knownCallers.empty() ||
                                 callGraph.isAddressTaken(*function))
      checkRoot(*function);
  // The remaining functions are called only by each other, or by the host.
  for (const FunctionInfo *function : callGraph.getDeviceFunctions())
    if (!reachable.contains(function))
      checkRoot(*function);
  for (const FunctionInfo *function : callGraph.getDeviceFunctions())
    if (function->isKernel)
      result.kernels.push_back(
          {getKernelName(*function), collectiveCounts.lookup(function)});
  mergeFindings(result.findings);
  numFindings += result.findings.size();
  return std::move(result);
}

void CheckOptions::setTarget(const Target &target) {
  subgroupSize = target.subgroupSize;
  isShader = target.isShader();
  restrictsWorkgroupMemoryToKernels =
      target.getInfo().restrictsWorkgroupMemoryToKernels();
  hasHalves = hasHalfWavePermute(target.chip);
}

CheckResult gpusafe::check(Operation *root, const CheckOptions &options) {
  return Checker(root, options).run();
}

void gpusafe::mergeFindings(std::vector<Finding> &findings) {
  auto getLocationKey = [](const Finding &finding) {
    return std::tie(finding.collective, finding.identity, finding.branch);
  };
  auto order = llvm::to_vector(llvm::make_pointer_range(findings));
  // The address breaks ties, which makes the sort stable.
  llvm::sort(order, [&](Finding *lhs, Finding *rhs) {
    return std::tuple(getLocationKey(*lhs), lhs->rule, !lhs->isLoop, lhs) <
           std::tuple(getLocationKey(*rhs), rhs->rule, !rhs->isLoop, rhs);
  });
  std::vector<Finding> merged;
  llvm::StringSet<> kernels;
  for (Finding *finding : order) {
    std::vector<std::string> names = std::exchange(finding->kernels, {});
    if (merged.empty() ||
        getLocationKey(merged.back()) != getLocationKey(*finding)) {
      merged.push_back(std::move(*finding));
      kernels.clear();
    }
    for (std::string &name : names)
      if (kernels.insert(name).second)
        merged.back().kernels.push_back(std::move(name));
  }
  findings = std::move(merged);
}
