//===- KernelUniformity.cpp - Which threads execute an op -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "KernelUniformity.h"
#include "GpuSafe/Analysis/ControlFlow/ControlDependence.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;

gpu::AllReduceOperation gpusafe::getGpuReductionKind(const Combiner &combiner) {
  // The two enumerations have the same spellings.
  return *gpu::symbolizeAllReduceOperation(stringifyEnum(combiner.kind));
}

KernelUniformity::KernelUniformity(FunctionOpInterface kernel,
                                   unsigned subgroupSize)
    : kernel(kernel), subgroupSize(subgroupSize),
      declaredBlock(
          getDeclaredLaunchConfig(kernel, /*exactSizesOnly=*/true).block),
      callGraph(kernel), acquires(callGraph) {
  callGraph.scan(*callGraph.getFunctionInfo(&kernel.getFunctionBody()));
}

Cfg &KernelUniformity::getCfg() {
  if (!cfg)
    cfg.emplace(kernel.getFunctionBody());
  return *cfg;
}

unsigned KernelUniformity::getLikelyThreadCount() const {
  constexpr unsigned commonThreadCount = 256;
  return declaredBlock ? llvm::product_of(*declaredBlock) : commonThreadCount;
}

UniformityAnalysis &
KernelUniformity::createAnalysis(std::optional<Dimensions> block) {
  LaunchConfig launch;
  launch.block = block;
  launch.subgroupSize = subgroupSize;
  UniformityAssumptions assumptions = {
      launch, tables.emplace_back(launch.getThreadCount()), acquires};
  assumptions.isStrict = true;
  return analyses.emplace_back(callGraph, assumptions);
}

UniformityAnalysis &KernelUniformity::getAnalysis() {
  if (!analysis)
    analysis = &createAnalysis(declaredBlock);
  return *analysis;
}

UniformityAnalysis &KernelUniformity::getAnalysisWithBlockSize() {
  if (declaredBlock)
    return getAnalysis();
  if (!analysisWithBlockSize)
    analysisWithBlockSize = &createAnalysis(Dimensions{maxBlockThreads, 1, 1});
  return *analysisWithBlockSize;
}

bool KernelUniformity::isUniform(Value value, Operation *user,
                                 Uniformity level) {
  return includesMask(
      getAnalysis().getState(value, user->getBlock()).getInvariantMask(),
      getInvariantMask(level, subgroupSize));
}

bool KernelUniformity::isReachedByAll(ArrayRef<Operation *> ops,
                                      Uniformity level) {
  return llvm::all_of(
      findControllingBranches(kernel, ops), [&](Operation *branch) {
        return includesMask(
            getAnalysis().getSuccessorIndexState(branch).getInvariantMask(),
            getInvariantMask(level, subgroupSize));
      });
}

bool KernelUniformity::mayEndThread() {
  const FunctionInfo *info =
      callGraph.getFunctionInfo(&kernel.getFunctionBody());
  return info->hasExit || info->returnsFromRegion ||
         llvm::any_of(info->synchronizationOps, [](const auto &entry) {
           return entry.second.kind == LaneOpKind::Unknown;
         });
}

/// Appends `guard`, or the operands of the conjunction that it is.
static void appendExecutionGuard(SmallVectorImpl<ExecutionGuard> &guards,
                                 ExecutionGuard guard, unsigned depth = 4) {
  ScalarOp op = ScalarOp::match(guard.condition);
  SmallVector<Value, 2> operands;
  if (op.opcode == (guard.expected ? Opcode::And : Opcode::Or))
    operands.assign(op.operands);
  else if (op.opcode == Opcode::Select &&
           getIntConstant(op.operands[guard.expected ? 2 : 1]) ==
               APInt(1, !guard.expected))
    operands = {op.operands[0], op.operands[guard.expected ? 1 : 2]};
  if (operands.empty() || depth == 0)
    return guards.push_back(guard);
  for (Value operand : operands)
    appendExecutionGuard(guards, {operand, guard.expected}, depth - 1);
}

SmallVector<ExecutionGuard> KernelUniformity::getGuards(Operation *op) {
  SmallVector<ExecutionGuard> guards;
  for (; op->getParentOp() != kernel; op = op->getParentOp())
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp()))
      appendExecutionGuard(guards, {branch.getCondition(),
                                    op->getBlock() == branch.thenBlock()});
  for (unsigned node = getCfg().getNode(op->getBlock());
       node != noNode && node != 0;
       node = getCfg().getDominators().getIDom(node)) {
    Block *block = getCfg().getBlock(node);
    Block *predecessor = block->getSinglePredecessor();
    Operation *branch = predecessor ? &predecessor->back() : nullptr;
    if (branch && (isa<LLVM::CondBrOp>(branch) ||
                   branch->getName().getStringRef() == "cf.cond_br"))
      appendExecutionGuard(
          guards, {branch->getOperand(0), branch->getSuccessor(0) == block});
  }
  return guards;
}

/// Returns whether `value` is computed only from constants, the lane ID and the
/// thread ID x. `budget` bounds the number of visited values.
bool KernelUniformity::isFunctionOfIds(Value value, bool &usesThreadId,
                                       unsigned &budget) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() || budget == 0)
    return false;
  --budget;
  LaneOpSummary summary =
      callGraph.getLaneOpSummary(op).value_or(LaneOpSummary());
  if (summary.kind == LaneOpKind::ThreadId && summary.variant == 0) {
    usesThreadId = true;
    return true;
  }
  bool isLaneQuery =
      llvm::is_contained({LaneOpKind::LaneId, LaneOpKind::CountLowerLanes,
                          LaneOpKind::SubgroupSize},
                         summary.kind);
  if (!isLaneQuery &&
      (summary.kind != LaneOpKind::None || summary.isCollective))
    return false;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return isFunctionOfIds(operand, usesThreadId, budget);
  });
}

std::optional<ThreadOffsets>
KernelUniformity::getThreadValues(Value value, bool &assumesWholeRows) {
  bool usesThreadId = false;
  unsigned budget = 64;
  if (!declaredBlock && !isFunctionOfIds(value, usesThreadId, budget))
    return std::nullopt;
  UniformityLatticeValue state = getAnalysisWithBlockSize().getState(value);
  if (!state.isKnown())
    return std::nullopt;
  assumesWholeRows |= usesThreadId;
  return state.offsets;
}

ThreadSet KernelUniformity::getPossibleThreads(Operation *op,
                                               bool &assumesWholeRows) {
  unsigned threadCount =
      declaredBlock ? getLikelyThreadCount() : maxBlockThreads;
  ThreadSet threads = ~ThreadSet() >> (maxBlockThreads - threadCount);
  for (const ExecutionGuard &guard : getGuards(op))
    if (auto values = getThreadValues(guard.condition, assumesWholeRows))
      for (unsigned thread : llvm::seq(threadCount))
        if (values->getValue(thread, 1) != guard.expected)
          threads.reset(thread);
  return threads;
}

unsigned KernelUniformity::estimateThreadCount(Operation *op) {
  bool assumesWholeRows = false;
  unsigned count = getPossibleThreads(op, assumesWholeRows).count();
  // A test such as `global_id == n` holds in one group of equal IDs.
  for (const ExecutionGuard &guard : getGuards(op)) {
    ScalarOp compare = ScalarOp::match(guard.condition);
    if (compare.opcode != Opcode::ICmp ||
        compare.predicate !=
            (guard.expected ? llvm::CmpInst::ICMP_EQ : llvm::CmpInst::ICMP_NE))
      continue;
    UniformityAnalysis &sizedAnalysis = getAnalysisWithBlockSize();
    UniformityLatticeValue lhs = sizedAnalysis.getState(compare.operands[0]);
    UniformityLatticeValue rhs = sizedAnalysis.getState(compare.operands[1]);
    if (bool(lhs.offsets.table) == bool(rhs.offsets.table) ||
        !includesMask(lhs.baseInvariantMask & rhs.baseInvariantMask,
                      workgroupInvariantMask))
      continue;
    const ThreadTable *table =
        lhs.offsets.table ? lhs.offsets.table : rhs.offsets.table;
    count = std::min<unsigned>(count, llvm::count(table->values, 0));
  }
  return count;
}
