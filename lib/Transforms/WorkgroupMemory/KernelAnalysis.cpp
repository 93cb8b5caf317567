//===- KernelAnalysis.cpp - Where all threads of a block converge ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "KernelAnalysis.h"
#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::workgroup {

KernelAnalysis::KernelAnalysis(KernelContext &context)
    : context(context), callGraph(context.getKernel()),
      layout(DataLayout::closest(context.getKernel())) {}

bool KernelAnalysis::isReachedByAll(Block *block) {
  Operation *kernel = context.getKernel();
  if (block->isEntryBlock() && block->getParentOp() == kernel)
    return true;
  auto [entry, isNew] = reachedByAll.try_emplace(block, false);
  if (!isNew)
    return entry->second;
  for (Operation *parent = block->getParentOp(); parent != kernel;
       parent = parent->getParentOp())
    if (!isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::IndexSwitchOp,
             affine::AffineForOp, affine::AffineIfOp>(parent))
      return false;
  (void)callGraph.getDeviceFunctions();
  auto isUniformBranch = [&](Operation *branch) {
    return uniformity.getControl(branch).level >= Uniformity::Workgroup;
  };
  // The result omits the queried op, which is the latch of a one-block loop.
  Operation *first = &block->front();
  SmallVector<Operation *> branches = findControllingBranches(kernel, first);
  if (first->getNumSuccessors() > 1)
    branches.push_back(first);
  entry->second = llvm::all_of(branches, isUniformBranch);
  return entry->second;
}

bool KernelAnalysis::isUniform(Value value) {
  (void)callGraph.getDeviceFunctions();
  // Threads may leave a divergent loop with values of different iterations.
  return uniformity.get(value).level >= Uniformity::Workgroup &&
         isReachedByAll(value.getParentBlock());
}

/// Returns whether the function that `call` calls, or one of its transitive
/// callees, may end the thread or wait for other subgroups.
bool KernelAnalysis::mayExitOrWait(Operation *call,
                                   DenseSet<Operation *> &visitedCallees) {
  FunctionOpInterface callee = callGraph.resolveCallee(call);
  if (!callee || callee.isExternal()) {
    std::optional<LaneOpInfo> info = callGraph.getLaneOpInfo(call);
    return info &&
           (info->kind == LaneOpKind::Exit ||
            (info->kind == LaneOpKind::Unknown && isa<CallOpInterface>(call)) ||
            (info->collective && info->collective->scope != Scope::Subgroup));
  }
  if (!visitedCallees.insert(callee).second)
    return false;
  WalkResult result = callee.getFunctionBody().walk([&](Operation *op) {
    return mayExitOrWait(op, visitedCallees) ? WalkResult::interrupt()
                                             : WalkResult::advance();
  });
  return result.wasInterrupted();
}

Operation *KernelAnalysis::findPartialSynchronization() {
  Operation *partialOp = nullptr;
  DenseSet<Operation *> visitedCallees;
  context.getKernel().getFunctionBody().walk([&](Operation *op) {
    if (!isa<CallOpInterface>(op) && !callGraph.maySynchronize(op))
      return WalkResult::advance();
    std::optional<LaneOpInfo> info = callGraph.getLaneOpInfo(op);
    bool needsAllThreads = isBlockBarrier(op) || isa<gpu::AllReduceOp>(op) ||
                           (info && info->kind == LaneOpKind::Barrier &&
                            !info->members && op->getNumResults());
    if (needsAllThreads ? isReachedByAll(op->getBlock())
                        : !mayExitOrWait(op, visitedCallees))
      return WalkResult::advance();
    partialOp = op;
    return WalkResult::interrupt();
  });
  return partialOp;
}

} // namespace mlir::gpusafe::workgroup
