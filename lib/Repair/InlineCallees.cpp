//===- InlineCallees.cpp - The inlining policy of repair ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Inlines the callees that predication must see: those with collectives or
// workgroup memory. Predicating a callee in place would need a mask parameter,
// and would change its other callers. Small callees are inlined too, because
// unoptimised code computes its indices in them.
//
//   scf.if %divergent {                   scf.if %divergent {
//     func.call @sync() : () -> ()  ==>     scf.execute_region { gpu.barrier }
//   }                                     }

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/IR/Denormals.h"
#include "GpuSafe/IR/GpuSafeOps.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/Inliner.h"
#include "RepairContext.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;

/// The size limits, in ops, of a small callee and of all code that is inlined
/// into one function.
constexpr unsigned maxSmallCalleeSize = 200, maxInlinedOps = 200'000;

/// Returns the function in `module` that `op` calls, unless the lane model
/// describes it as a library function.
static FunctionOpInterface getCallee(ModuleContext &module, Operation *op) {
  FunctionOpInterface callee = module.resolveCallee(op);
  return callee && module.op->isAncestor(callee) && !module.getLaneOp(op)
             ? callee
             : nullptr;
}

/// Returns whether `function` or a transitive callee has a collective with
/// required participants, or produces an address in workgroup memory.
static bool requiresInlining(ModuleContext &module, Operation *function) {
  DenseMap<Operation *, SmallVector<Operation *>> callers;
  SmallVector<Operation *> unscanned, required;
  auto visit = [&](Operation *callee) {
    auto [entry, isNew] = module.requiresInlining.try_emplace(callee, false);
    if (isNew)
      unscanned.push_back(callee);
    else if (entry->second)
      required.push_back(callee);
  };
  visit(function);
  while (!unscanned.empty()) {
    Operation *caller = unscanned.pop_back_val();
    caller->walk([&](Operation *op) {
      if (Operation *callee = getCallee(module, op)) {
        callers[callee].push_back(caller);
        visit(callee);
      } else if (hasRequiredParticipants(module.getLaneOp(op)) ||
                 llvm::any_of(op->getResultTypes(), isInWorkgroupMemory)) {
        required.push_back(caller);
      }
    });
  }
  while (!required.empty()) {
    Operation *callee = required.pop_back_val();
    module.requiresInlining[callee] = true;
    required.append(callers[callee]);
    callers.erase(callee);
  }
  return module.requiresInlining[function];
}

/// Returns whether `callee` behaves the same with the denormal modes of `call`,
/// which its body inherits when it is inlined.
static bool hasSameDenormalModes(Operation *call, FunctionOpInterface callee) {
  if (callee.isExternal())
    return true;
  Builder builder(call);
  Type types[] = {builder.getF32Type(), builder.getF64Type()};
  return llvm::all_of(types, [&](Type type) {
    llvm::DenormalMode mode = getDenormalMode(&callee.front().back(), type);
    return mode == llvm::DenormalMode::getDynamic() ||
           mode == getDenormalMode(call, type);
  });
}

/// Removes a `gpusafe.convergent` with `active` participation around `call`,
/// and moves `call` into a region that may have several blocks.
static void prepareCallSite(FunctionContext &function, Operation *call) {
  auto wrapper = dyn_cast<ConvergentOp>(call->getParentOp());
  bool isWrapped = wrapper && wrapper.getOnlyOp() == call &&
                   wrapper.getParticipation() == Participation::Active;
  if (isWrapped) {
    inlineSingleBlockRegion(wrapper, wrapper.getRegion());
    function.lostConvergentWrapper = true;
  }
  if (call->getParentOp() == function.op)
    return;
  IRRewriter rewriter(call->getContext());
  wrapInExecuteRegion(rewriter, call);
}

LogicalResult repairing::inlineCalls(FunctionContext &function) {
  ModuleContext &module = function.module;
  CallInliner inliner(function.op->getContext(), /*ignoreLegality=*/true);
  SmallVector<CallOpInterface> calls;
  // The inlining history, for detecting recursion. Each entry is an inlined
  // callee and the index of the entry whose body called it. `origins` has the
  // entry for each of `calls`.
  SmallVector<std::pair<Operation *, size_t>> history = {{function.op, 0}};
  SmallVector<size_t> origins;
  auto isRecursive = [&](Operation *callee, size_t origin) {
    while (origin && history[origin].first != callee)
      origin = history[origin].second;
    return history[origin].first == callee;
  };
  function.getBody().walk([&](CallOpInterface call) { calls.push_back(call); });
  unsigned numInlinedOps = 0;
  while (!calls.empty()) {
    origins.resize(calls.size(), history.size() - 1);
    CallOpInterface call = calls.pop_back_val();
    size_t origin = origins.pop_back_val();
    FunctionOpInterface callee = getCallee(module, call);
    if (!callee)
      continue;
    unsigned size = 0;
    callee->walk([&](Operation *) { ++size; });
    bool isRequired = requiresInlining(module, callee);
    if (!isRequired && size > maxSmallCalleeSize)
      continue;
    StringRef failureReason;
    if (isRecursive(callee, origin)) {
      failureReason = "it is recursive";
    } else if (numInlinedOps + size > maxInlinedOps) {
      failureReason = "it exceeds the inlining budget";
    } else if (!hasSameDenormalModes(call, callee)) {
      failureReason = "its denormal mode differs from the caller's";
    } else if (isInterposable(callee)) {
      failureReason = "it may be replaced at link time";
    } else if (!inliner.isSupported(call, callee)) {
      failureReason = "the inliner does not support this call";
    } else {
      prepareCallSite(function, call);
      if (failed(inliner.inlineCall(call, callee, &calls)))
        failureReason = "it has no body, or its results do not match the call";
    }
    if (!failureReason.empty()) {
      GPUSAFE_DEBUG("repair")
          << "cannot inline @" << callee.getName() << ": " << failureReason;
      if (isRequired)
        return function.reportFailure(
            call, "cannot inline @" + callee.getName() + ": " + failureReason);
      continue;
    }
    numInlinedOps += size;
    history.emplace_back(callee, origin);
    module.inlinedCallees.insert(callee);
  }
  return success();
}
