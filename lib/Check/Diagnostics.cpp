//===- Diagnostics.cpp - The messages of findings -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A finding names the collective, the calls that lead to it, the branch, the
// source of divergence, and a fix.

#include "Diagnostics.h"
#include "EarlyExit.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/PTX/Import.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "SourceLocations.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Returns the source name of `symbol`, without parameter types.
static std::string getDemangledName(StringRef symbol) {
  std::string name;
  return symbol.starts_with("_Z") &&
                 llvm::nonMicrosoftDemangle(symbol, name, true,
                                            /*ParseParams=*/false)
             ? name
             : symbol.str();
}

static StringRef getCollectiveNoun(DeviceCallGraph &callGraph,
                                   const CollectiveSite &site) {
  if (site.kind == CollectiveSite::Indirect)
    return "call";
  if (site.kind == CollectiveSite::GridArrival)
    return "barrier";
  switch (callGraph.getLaneOpInfo(site.op)->kind) {
  case LaneOpKind::Barrier:
    return "barrier";
  case LaneOpKind::Shuffle:
  case LaneOpKind::Broadcast:
    return "shuffle";
  case LaneOpKind::Ballot:
  case LaneOpKind::Match:
  case LaneOpKind::Vote:
    return "vote";
  case LaneOpKind::Matrix:
    return "matrix operation";
  default:
    return getInstructionName(site.op).contains("redu") ? "reduction"
                                                        : "collective";
  }
}

static std::string getFindingMessage(const CollectiveSite &site, StringRef noun,
                                     Classification::Reason reason) {
  std::string participants =
      ("threads of the " + stringifyScope(site.scope)).str();
  if (site.kind == CollectiveSite::Masked)
    participants = "of the lanes that take part";
  else if (site.kind == CollectiveSite::CountedUnique)
    participants = "of the threads that take part";
  else if (site.scope == Scope::Subgroup)
    participants = "lanes of a subgroup";
  std::string subject = "only some " + participants;
  switch (reason) {
  case Classification::Definite:
    return llvm::formatv("{0} reach this {1}", subject, noun);
  case Classification::EarlyExit:
    return llvm::formatv(
        "threads that fail a bounds check exit before this {0}", noun);
  case Classification::BlockSize:
  case Classification::SubgroupSize:
    return llvm::formatv(
        "for some {2} sizes, {0} reach this {1}", subject, noun,
        reason == Classification::BlockSize ? "block" : "subgroup");
  case Classification::IndirectCall:
    return llvm::formatv(
        "{0} may reach this call, which may lead to a collective", subject);
  case Classification::EarlyReconvergence:
    return llvm::formatv(
        "it is unspecified which threads reconverge at this {0}", noun);
  default:
    return llvm::formatv("cannot prove that all {0} reach this {1}",
                         participants, noun);
  }
}

static std::string getSuggestion(const CollectiveSite &site, StringRef noun,
                                 Classification::Reason reason, bool isLoop) {
  switch (reason) {
  case Classification::Definite:
    if (isLoop)
      return "give the loop one trip count and mask its body, or compile with "
             "--repair";
    if (site.kind == CollectiveSite::Masked)
      return llvm::formatv("move the {0} out of the branch, or take its mask "
                           "from a ballot of the condition",
                           noun);
    return llvm::formatv(
        "move the {0} out of the branch, and guard only the work around it, "
        "or compile with --repair",
        noun);
  case Classification::EarlyExit:
    return llvm::formatv(
        "keep those threads running until after the {0} and guard their work, "
        "compile with --repair, or "
        "assert with gpusafe.assume_uniform that the condition is uniform",
        noun);
  case Classification::BlockSize:
    return "declare the block size, on the kernel or with --block-size";
  case Classification::SubgroupSize:
    return "declare the target, on the module or with --target";
  case Classification::Mask:
    return "pass a constant mask, or one from a ballot of the condition";
  case Classification::EarlyReconvergence:
    return llvm::formatv("let the paths reconverge first, and guard the {0} "
                         "with a single branch on a flag",
                         noun);
  case Classification::UnalignedBarrier:
    return "give the barrier a thread count, or make every path reach one with "
           "the same ID";
  default:
    return "if the condition is uniform, assert that with "
           "gpusafe.assume_uniform";
  }
}

static std::string describeDivergenceSource(DeviceCallGraph &callGraph,
                                            Value source) {
  Operation *op = source.getDefiningOp();
  Operation *owner = source.getParentBlock()->getParentOp();
  LaneOpInfo laneOp =
      op ? callGraph.getLaneOpInfo(op).value_or(LaneOpInfo()) : LaneOpInfo();
  if (auto argument = dyn_cast<BlockArgument>(source)) {
    if (!argument.getOwner()->isEntryBlock() ||
        !isa<FunctionOpInterface, gpu::LaunchOp>(owner))
      return "a block argument that the analysis does not model";
    if (isa<BaseMemRefType>(source.getType()))
      return "private memory";
    if (!isa<gpu::LaunchOp>(owner))
      return "an argument of a function whose callers are not known";
    std::tie(laneOp.kind, laneOp.variant) = classifyLaunchArgument(argument);
  }
  bool isGpuDialect = !op || isa_and_present<gpu::GPUDialect>(op->getDialect());
  FunctionOpInterface callee = op ? callGraph.resolveCallee(op) : nullptr;
  auto getIndexName = [&](StringRef mlirName, StringRef cudaName) {
    if (laneOp.variant < anyDimension)
      return (Twine(isGpuDialect ? mlirName : cudaName) +
              (isGpuDialect ? " " : ".") + Twine("xyz"[laneOp.variant]))
          .str();
    if (callee)
      return getDemangledName(callee.getName());
    return (op ? getInstructionName(op) : cudaName).str();
  };
  switch (laneOp.kind) {
  case LaneOpKind::ThreadId:
    return getIndexName("gpu.thread_id", "threadIdx");
  case LaneOpKind::GlobalId:
    return getIndexName("gpu.global_id", "get_global_id");
  case LaneOpKind::BlockId:
    return getIndexName("gpu.block_id", "blockIdx");
  case LaneOpKind::LaneId:
  case LaneOpKind::LaneMask:
  case LaneOpKind::CountLowerLanes:
    return "the lane ID";
  case LaneOpKind::SubgroupId:
    return "the subgroup ID";
  case LaneOpKind::VolatileOrAtomicLoad:
    return "a volatile or atomic load";
  case LaneOpKind::Atomic:
    return "the result of an atomic";
  case LaneOpKind::Shuffle:
    return "a shuffle";
  default:
    break;
  }
  if (!op)
    return "an argument of the launch";
  if (isa<CallOpInterface>(op))
    return callee ? "a call of " + getDemangledName(callee.getName())
                  : "an indirect call";
  auto mnemonic = op->getAttrOfType<StringAttr>(ptx::mnemonicAttrName);
  if (isa<LLVM::InlineAsmOp>(op) && !mnemonic)
    return "inline assembly";
  StringRef name = getInstructionName(op);
  if (name.ends_with("alloca"))
    return "private memory that escapes or is never written";
  if (name.ends_with("load"))
    return "a load whose result may differ between threads";
  return (mnemonic ? mnemonic.strref() : name).str();
}

/// Locates `finding` at the innermost user frame among `frames`, which are
/// those of `op`, and adds a note for each call that leads there.
static void setFindingLocation(Finding &finding, Operation *op,
                               ArrayRef<InlineFrame> frames) {
  size_t userFrame = findUserFrameIndex(frames);
  finding.collective = frames.empty() ? getEnclosingFileLocation(op)
                                      : frames[userFrame].location;
  constexpr size_t maxCalls = 12;
  for (size_t i = userFrame + 1; i < frames.size(); ++i)
    if (i - userFrame < maxCalls || i + 1 == frames.size())
      finding.notes.push_back({Finding::Note::Call, frames[i].location,
                               frames[i].callee.empty()
                                   ? "called from here"
                                   : "in the call of " +
                                         getDemangledName(frames[i].callee) +
                                         " here"});
}

static void addSourceNote(Finding &finding, DeviceCallGraph &callGraph,
                          Value source, StringRef subject) {
  if (!source)
    return;
  SmallVector<InlineFrame> frames;
  // The arguments of a `gpu.launch` lose their locations when it is printed.
  Operation *owner = source.getParentBlock()->getParentOp();
  bool isLaunchArgument = isa<gpu::LaunchOp>(owner) &&
                          isa<BlockArgument>(source) &&
                          source.getParentBlock()->isEntryBlock();
  appendInlineFrames(isLaunchArgument ? owner->getLoc() : source.getLoc(),
                     frames);
  finding.notes.push_back({Finding::Note::Source,
                           frames.empty()
                               ? finding.branch
                               : frames[findUserFrameIndex(frames)].location,
                           subject.str() + " comes from " +
                               describeDivergenceSource(callGraph, source)});
}

Finding gpusafe::buildIndexFinding(DeviceCallGraph &callGraph,
                                   Operation *lookup, Value source,
                                   bool isDefinite) {
  Finding finding;
  finding.rule = isDefinite ? Finding::NonUniformIndex : Finding::Unproven;
  finding.message = llvm::formatv("the index of this resource {0} between "
                                  "threads, and is not marked nonuniform",
                                  isDefinite ? "differs" : "may differ");
  setFindingLocation(finding, lookup, getInlineFrames(lookup));
  finding.branch = finding.collective;
  addSourceNote(finding, callGraph, source, "the index");
  finding.notes.push_back(
      {Finding::Note::Cure, finding.collective,
       "mark it with gpusafe.nonuniform or NonUniformResourceIndex, or run "
       "--gpusafe-mark-nonuniform"});
  return finding;
}

static Finding::Rule getFindingRule(Classification::Reason reason) {
  if (reason == Classification::Definite)
    return Finding::DivergentCollective;
  return reason == Classification::EarlyExit ? Finding::EarlyExit
                                             : Finding::Unproven;
}

static std::string getBranchMessage(const DivergenceCandidate &candidate,
                                    Classification::Reason reason,
                                    bool isLoop) {
  if (candidate.edge.branch == candidate.site.op)
    return candidate.site.kind == CollectiveSite::Indirect
               ? "threads may call different functions"
               : "its predicate differs between threads";
  // With `Mask`, only the mask is unknown.
  bool isDivergent =
      reason == Classification::Definite || reason == Classification::Mask;
  if (isLoop)
    return llvm::formatv(
        "this loop {0} a different number of times in each thread",
        isDivergent ? "runs" : "may run");
  return isDivergent ? "threads diverge at this branch"
                     : "threads may diverge at this branch";
}

Finding gpusafe::buildCollectiveFinding(DeviceCallGraph &callGraph,
                                        const DivergenceCandidate &candidate,
                                        const Classification &classification,
                                        ArrayRef<Operation *> callers) {
  const CollectiveSite &site = candidate.site;
  Operation *branch = candidate.edge.branch;
  StringRef noun = getCollectiveNoun(callGraph, site);
  Finding finding;
  finding.rule = getFindingRule(classification.reason);
  finding.message = getFindingMessage(site, noun, classification.reason);

  SmallVector<Operation *> calls;
  for (const CallChain *link = site.calls; link; link = link->inner)
    calls.push_back(link->call);
  std::reverse(calls.begin(), calls.end());
  llvm::append_range(calls, callers);
  SmallVector<InlineFrame> frames = getInlineFrames(site.op);
  for (Operation *call : calls)
    appendInlineFrames(getCallLocation(call, callGraph.resolveCallee(call)),
                       frames);
  setFindingLocation(finding, site.op, frames);

  frames = getInlineFrames(branch);
  finding.branch = frames.empty() ? getEnclosingFileLocation(branch)
                                  : frames[findUserFrameIndex(frames)].location;
  // If both are in one call of a library, the branch is reported inside the
  // library.
  if (finding.branch == finding.collective && !frames.empty())
    finding.branch = frames.front().location;
  bool isLoop = branch != site.op && isSoleExitingBranch(callGraph, branch);
  finding.isLoop = isLoop;
  finding.notes.push_back(
      {Finding::Note::Branch, finding.branch,
       getBranchMessage(candidate, classification.reason, isLoop)});
  addSourceNote(finding, callGraph, classification.source,
                isLoop ? "its trip count" : "its condition");
  finding.notes.push_back(
      {Finding::Note::Cure, finding.collective,
       getSuggestion(site, noun, classification.reason, isLoop)});
  return finding;
}
