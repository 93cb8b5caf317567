//===- AnalysisClone.cpp - A normalised copy of a function ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Utils/AnalysisClone.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "PromotePrivateMemory.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Rewrite/FrozenRewritePatternSet.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numAnalysisClones, "analysis-clone",
                  "Number of analysis clones built");
GPUSAFE_STATISTIC(numCallsInlinedInClones, "analysis-clone",
                  "Number of calls inlined into analysis clones");

/// Inlining multiplies the size of unoptimised template code. These limits, in
/// ops, keep the work linear in the size of the input.
constexpr uint64_t maxInlinedCalleeSize = 1'000'000,
                   baseInliningBudget = 1'000'000, inliningBudgetPerOp = 32;

bool gpusafe::isRedundantWrapper(DeviceCallGraph &callGraph, Operation *op) {
  auto wrapper = dyn_cast<ConvergentOp>(op);
  Operation *inner = wrapper ? wrapper.getOnlyOp() : nullptr;
  if (!inner)
    return false;
  std::optional<LaneOpInfo> laneOp = callGraph.getLaneOpInfo(inner);
  if (!laneOp || !laneOp->collective)
    return wrapper.getParticipation() == Participation::Active &&
           callGraph.getCalleeInfo(inner);
  return laneOp->collective->scope == wrapper.getScope() &&
         laneOp->collective->participation == wrapper.getParticipation() &&
         laneOp->collective->members == wrapper.getMembers();
}

uint64_t AnalysisCloneBuilder::getInlinedSize(const FunctionInfo &root) {
  SmallVector<std::pair<const FunctionInfo *, unsigned>> stack;
  // A size of 0 marks a function that is on the stack.
  auto push = [&](const FunctionInfo *function) {
    if (auto [entry, isNew] = inlinedSizes.try_emplace(function, 0); isNew)
      stack.emplace_back(function, 0);
    else if (entry->second == 0)
      recursiveFunctions.insert(function);
  };
  push(&root);
  while (!stack.empty()) {
    auto [function, callIndex] = stack.back();
    if (callIndex < function->calls.size()) {
      ++stack.back().second;
      push(function->calls[callIndex].second);
      continue;
    }
    uint64_t size = function->opCount + 1;
    for (auto [call, callee] : function->calls)
      if (!recursiveFunctions.contains(callee))
        size = llvm::SaturatingAdd(size, inlinedSizes[callee]);
    inlinedSizes[function] = size;
    stack.pop_back();
  }
  return inlinedSizes[&root];
}

bool AnalysisCloneBuilder::shouldInline(Operation *call,
                                        const FunctionInfo &callee) {
  auto reject = [&](const Twine &reason) {
    GPUSAFE_DEBUG("analysis-clone")
        << "not inlining the call at " << call->getLoc() << ": " << reason;
    return false;
  };
  // The summary of such a function is as precise as its inlined body.
  if (callee.synchronizationOps.empty() && callee.calls.empty() &&
      !callee.hasAlloca &&
      llvm::all_of(call->getOperandTypes(), llvm::IsaPred<FloatType>) &&
      llvm::all_of(call->getResultTypes(), llvm::IsaPred<FloatType>))
    return reject("the callee is a floating-point leaf function");
  if (callee.returnsFromRegion)
    return reject("the callee returns from a nested region");
  if (isInterposable(callee.op))
    return reject("the callee is interposable");
  if (call->getNumSuccessors())
    return reject("the call is a terminator");
  if (cast<CallOpInterface>(call).getArgOperands().size() !=
      callee.getRegion().getNumArguments())
    return reject("the numbers of operands and block arguments differ");
  uint64_t size = getInlinedSize(callee);
  uint64_t budget =
      baseInliningBudget + inliningBudgetPerOp * callGraph.getScannedOpCount();
  if (size > maxInlinedCalleeSize || numInlinedOps + size > budget)
    return reject(Twine(size) + " ops exceed the inlining budget");
  if (recursiveFunctions.contains(&callee))
    return reject("the callee is recursive");
  numInlinedOps += callee.opCount;
  return true;
}

namespace {
/// Inlines calls and lowers structured control flow until `body` is one CFG.
/// Ops are visited last to first, so that splitting a block moves few ops.
class RegionFlattener : RewriterBase::Listener {
public:
  RegionFlattener(DeviceCallGraph &callGraph, Region &body)
      : callGraph(callGraph), body(body), rewriter(body.getContext()) {
    rewriter.setListener(this);
  }
  /// Records the callees and redundant wrappers among the copies that `mapping`
  /// has for the ops of `original`. The call graph does not know the copies.
  void mapOriginalOps(const FunctionInfo &original, const IRMapping &mapping);
  /// Returns whether `body` changed.
  bool run(function_ref<bool(Operation *, const FunctionInfo &)> shouldInline,
           const DataLayout &layout);

private:
  void notifyOperationInserted(Operation *op,
                               OpBuilder::InsertPoint previous) override {
    if (!previous.isSet() && op->getNumRegions())
      worklist.push_back(op);
  }
  void enqueue(Region &region);

  void inlineSingleExecutionRegion(Operation *op);
  void inlineCall(CallOpInterface call, const FunctionInfo &callee,
                  const DataLayout &layout);
  void lowerStructuredOp(Operation *op);

  DeviceCallGraph &callGraph;
  Region &body;
  PatternRewriter rewriter;
  SmallVector<Operation *> worklist;
  DenseMap<Operation *, const FunctionInfo *> callees;
  DenseSet<Operation *> redundantWrappers;
  std::optional<FrozenRewritePatternSet> patterns;
};
} // namespace

void RegionFlattener::mapOriginalOps(const FunctionInfo &original,
                                     const IRMapping &mapping) {
  for (auto [call, callee] : original.calls)
    if (!callGraph.getLaneOpSummary(call))
      callees[mapping.lookup(call)] = callee;
  for (Operation *op : llvm::make_first_range(original.synchronizationOps))
    if (isRedundantWrapper(callGraph, op))
      redundantWrappers.insert(mapping.lookup(op));
}

void RegionFlattener::enqueue(Region &region) {
  for (Operation &op : region.getOps())
    if (op.getNumRegions() || callees.contains(&op))
      worklist.push_back(&op);
}

/// Inlines the region of `op`. If `op` is a collective itself, an empty
/// `gpusafe.convergent` preserves its requirement.
void RegionFlattener::inlineSingleExecutionRegion(Operation *op) {
  auto wrapper = dyn_cast<ConvergentOp>(op);
  if (wrapper && !redundantWrappers.erase(op)) {
    OpBuilder builder(op);
    auto marker = ConvergentOp::create(
        builder, op->getLoc(), TypeRange(), wrapper.getScope(),
        wrapper.getParticipation(), wrapper.getMembers());
    builder.createBlock(&marker.getRegion());
    YieldOp::create(builder, op->getLoc(), ValueRange());
  }
  enqueue(op->getRegion(0));
  // Without a listener, a rewriter moves a block's ops in one splice.
  IRRewriter splicingRewriter(op->getContext());
  replaceOpWithRegion(splicingRewriter, op, op->getRegion(0));
}

void RegionFlattener::inlineCall(CallOpInterface call,
                                 const FunctionInfo &callee,
                                 const DataLayout &layout) {
  ++numCallsInlinedInClones;
  inlineCallForAnalysis(call, cast<FunctionOpInterface>(callee.op), layout,
                        [&](Region &copy, const IRMapping &mapping) {
                          mapOriginalOps(callee, mapping);
                          enqueue(copy);
                        });
}

void RegionFlattener::lowerStructuredOp(Operation *op) {
  if (!patterns) {
    MLIRContext *context = op->getContext();
    context->loadDialect<scf::SCFDialect>();
    RewritePatternSet set(context);
    populateAffineToStdConversionPatterns(set);
    populateSCFToControlFlowConversionPatterns(set);
    set.add(lowerIndexSwitch, /*benefit=*/2);
    patterns.emplace(std::move(set));
  }
  // Affine and parallel loops first lower to these ops, and their contents are
  // enqueued then.
  if (isa<scf::ForOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(op))
    for (Region &region : op->getRegions())
      enqueue(region);
  PatternApplicator applicator(*patterns);
  applicator.applyDefaultCostModel();
  rewriter.setInsertionPoint(op);
  (void)applicator.matchAndRewrite(op, rewriter);
}

/// Returns whether `op` is a parallel loop that is not mapped to threads, so
/// that each thread executes all its iterations.
static bool isSequentialParallelLoop(Operation *op) {
  return isa<affine::AffineParallelOp, scf::ForallOp, scf::ParallelOp>(op) &&
         !op->getAttr("mapping") &&
         !(isa<scf::ForallOp>(op) && op->getNumResults());
}

bool RegionFlattener::run(
    function_ref<bool(Operation *, const FunctionInfo &)> shouldInline,
    const DataLayout &layout) {
  bool hasChanged = false;
  enqueue(body);
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val();
    const FunctionInfo *callee = callees.lookup(op);
    callees.erase(op);
    if (op->getParentRegion() != &body)
      continue;
    if (callee && shouldInline(op, *callee))
      inlineCall(cast<CallOpInterface>(op), *callee, layout);
    else if (executesRegionOnce(op) && op->getRegion(0).getNumArguments() == 0)
      inlineSingleExecutionRegion(op);
    else if (isa<affine::AffineForOp, affine::AffineIfOp, scf::ForOp, scf::IfOp,
                 scf::IndexSwitchOp, scf::WhileOp>(op) ||
             isSequentialParallelLoop(op))
      lowerStructuredOp(op);
    else
      continue;
    hasChanged = true;
  }
  return hasChanged;
}

/// Returns false if `function` is an `llvm.func` without allocas and without
/// writable `byval` arguments.
static bool mayHavePrivateMemory(const FunctionInfo &function) {
  auto llvmFunction = dyn_cast<LLVM::LLVMFuncOp>(function.op);
  return function.hasAlloca || !llvmFunction ||
         llvm::any_of(
             llvm::seq(llvmFunction.getNumArguments()), [&](unsigned index) {
               return llvmFunction.getArgAttr(
                          index, LLVM::LLVMDialect::getByValAttrName()) &&
                      !llvmFunction.getArgAttr(
                          index, LLVM::LLVMDialect::getReadonlyAttrName());
             });
}

OwningOpRef<Operation *>
AnalysisCloneBuilder::createClone(const FunctionInfo &function) {
  if (function.calls.empty() && !function.regionOpCount &&
      !mayHavePrivateMemory(function))
    return nullptr;
  function.op->getContext()
      ->loadDialect<arith::ArithDialect, cf::ControlFlowDialect>();
  const DataLayout layout = DataLayout::closest(function.op);
  IRMapping mapping;
  OwningOpRef<Operation *> clone = function.op->clone(mapping);
  Region &region = clone->getRegion(0);
  RegionFlattener flattener(callGraph, region);
  flattener.mapOriginalOps(function, mapping);
  bool hasChanged = flattener.run(
      [&](Operation *call, const FunctionInfo &callee) {
        if (shouldInline(call, callee))
          return true;
        if (callee.hasAlloca)
          remainingCallees.insert(&callee);
        return false;
      },
      layout);
  IRRewriter rewriter(function.op->getContext());
  (void)eraseUnreachableBlocks(rewriter, region);
  hasChanged |= promotePrivateMemory(*clone, layout);
  hasChanged |= llvm::any_of(function.calls, [&](auto call) {
    return remainingCallees.contains(call.second);
  });
  if (!hasChanged)
    return nullptr;
  ++numAnalysisClones;
  GPUSAFE_DEBUG("analysis-clone")
      << "cloned '" << function.op->getName() << "' at "
      << function.op->getLoc() << " into " << region.getBlocks().size()
      << " blocks";
  return clone;
}

OwningOpRef<Operation *>
AnalysisCloneBuilder::build(const FunctionInfo &function) {
  OwningOpRef<Operation *> clone = createClone(function);
  // Cloning a callee may add further remaining callees.
  while (calleeClones.size() < remainingCallees.size()) {
    const FunctionInfo &callee = *remainingCallees[calleeClones.size()];
    calleeClones.push_back(createClone(callee));
    if (Operation *calleeClone = calleeClones.back().get())
      callGraph.addClone(calleeClone, callee, /*isAnalysisClone=*/true);
  }
  return clone;
}
