//===- EncodeControlFlow.cpp - Path conditions of two threads -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Loops are not unrolled. An induction variable is its start plus a multiple of
// its step, and two threads in the same iteration share that multiple:
//
//   scf.for %i = %thread to %n step %c64 { gpu.barrier }
//
// Here `%i` is t0 + 64k and t1 + 64k, with k >= 0. The first thread executes
// the barrier if t0 + 64k < n.

#include "GpuSafe/Analysis/ControlFlow/Induction.h"
#include "GpuSafe/Analysis/ControlFlow/StructuredValueFlow.h"
#include "GpuSafe/Analysis/Symbolic/TwoThreadEncoder.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

TwoThreadEncoder::ThreadInstance &
TwoThreadEncoder::createInstanceInOtherIteration(const ThreadInstance &thread,
                                                 Operation *loop) {
  ThreadInstance &instance = otherInstances.emplace_back(thread.threadIndex);
  instance.iterationLabels = thread.iterationLabels;
  instance.iterationLabels[loop] = otherInstances.size();
  return instance;
}

/// Returns the value that each iteration of an scf.while adds to its
/// loop-carried `argument`, if that is the same in both threads and in all
/// iterations. Otherwise returns null.
Value TwoThreadEncoder::getUniformInvariantStep(BlockArgument argument) {
  constexpr unsigned maxValues = 16;
  Operation *loop = getDefiningOrParentOp(argument);
  std::optional<InductionDescriptor> induction =
      matchInduction(argument, skipPoisonMerges);
  if (!induction)
    return nullptr;
  Value step = induction->step;
  // Unoptimised code recomputes an invariant step inside the loop.
  SmallVector<Value> worklist = {step};
  for (size_t i = 0; i < worklist.size(); ++i) {
    if (!loop->isAncestor(worklist[i].getParentBlock()->getParentOp()))
      continue;
    Operation *op = worklist[i].getDefiningOp();
    if (!op || i >= maxValues || op->getNumRegions())
      return nullptr;
    // On AMD, the sizes of the launch are invariant loads.
    if (auto load = dyn_cast<LLVM::LoadOp>(op)) {
      if (!load.getInvariant())
        return nullptr;
    } else if (analysis.getCallGraph()
                   .getLaneOpInfo(op)
                   .value_or(LaneOpInfo())
                   .uniformity == Uniformity::Divergent) {
      return nullptr;
    }
    llvm::append_range(worklist, op->getOperands());
  }
  return isEqualInBothThreads(step) ? step : nullptr;
}

std::optional<SolverExpr>
TwoThreadEncoder::encodeInductionVariable(BlockArgument argument,
                                          ThreadInstance &thread) {
  auto getProgress = [&](bool isShared, bool isNonNegative) {
    return getOrCreateVariable(
        getValueKey(LoopProgress, argument, thread, isShared), isNonNegative);
  };
  Operation *op = getDefiningOrParentOp(argument);
  if (auto loop = dyn_cast<scf::ForOp>(op);
      loop && argument == loop.getInductionVar()) {
    SolverExpr start = encodeInteger(loop.getLowerBound(), thread);
    SolverExpr step = encodeInteger(loop.getStep(), thread);
    SolverExpr progress = getProgress(isEqualInBothThreads(loop.getStep()),
                                      /*isNonNegative=*/true);
    return start + progress * step.getConstant().value_or(1);
  }
  Value stepValue =
      isa<scf::WhileOp>(op) ? getUniformInvariantStep(argument) : nullptr;
  if (!stepValue)
    return std::nullopt;
  SolverExpr start =
      encodeInteger(op->getOperand(argument.getArgNumber()), thread);
  SolverExpr step = encodeInteger(stepValue, thread);
  if (std::optional<int64_t> constantStep = step.getConstant())
    return start + getProgress(/*isShared=*/true, /*isNonNegative=*/true) *
                       *constantStep;
  return start +
         getProgress(/*isShared=*/true, solver.isKnownNonNegative(step));
}

Formula TwoThreadEncoder::getEntryCondition(Operation *op,
                                            ThreadInstance &thread) {
  Operation *parent = op->getParentOp();
  bool isInFirstRegion = op->getParentRegion()->getRegionNumber() == 0;
  if (auto branch = dyn_cast<scf::IfOp>(parent)) {
    Formula condition = encodeCondition(branch.getCondition(), thread);
    return isInFirstRegion ? condition : solver.createNot(condition);
  }
  if (auto loop = dyn_cast<scf::ForOp>(parent)) {
    SolverExpr inductionVariable =
        encodeInteger(loop.getInductionVar(), thread);
    return solver.createLess(inductionVariable,
                             encodeInteger(loop.getUpperBound(), thread));
  }
  if (auto loop = dyn_cast<scf::WhileOp>(parent); loop && !isInFirstRegion)
    return encodeCondition(loop.getConditionOp().getCondition(), thread);
  return Formula::True;
}

Formula TwoThreadEncoder::getPathCondition(Operation *op,
                                           ThreadInstance &thread) {
  SmallVector<Formula> conjuncts;
  for (; !isa<FunctionOpInterface, gpu::LaunchOp>(op->getParentOp());
       op = op->getParentOp())
    conjuncts.push_back(getEntryCondition(op, thread));
  return solver.createAnd(conjuncts);
}

/// Returns a necessary condition for `exited` to have left `loop` in an earlier
/// iteration, in which `executing`, if it is not null, continued.
Formula TwoThreadEncoder::getEarlierExitCondition(scf::WhileOp loop,
                                                  ThreadInstance &exited,
                                                  ThreadInstance *executing) {
  Value condition = loop.getConditionOp().getCondition();
  ThreadInstance &atExit = createInstanceInOtherIteration(exited, loop);
  SmallVector<Formula> conjuncts = {
      solver.createNot(encodeCondition(condition, atExit))};
  if (executing) {
    ThreadInstance &continuing =
        createInstanceInOtherIteration(*executing, loop);
    continuing.iterationLabels[loop] = atExit.iterationLabels[loop];
    conjuncts.push_back(encodeCondition(condition, continuing));
  }
  // Each induction variable has advanced by at least one step since the exit.
  for (BlockArgument argument : loop.getBeforeArguments()) {
    if (!atExit.integerCache.contains(argument))
      continue;
    Value stepValue = getUniformInvariantStep(argument);
    if (!stepValue)
      continue;
    SolverExpr step = encodeInteger(stepValue, exited);
    SolverExpr afterExit = encodeInteger(argument, atExit) + step;
    SolverExpr current = encodeInteger(argument, exited);
    conjuncts.push_back(solver.createIfThenElse(
        solver.createLess(step, 0), solver.createLessEqual(current, afterExit),
        solver.createLessEqual(afterExit, current)));
  }
  return solver.createAnd(conjuncts);
}

Formula TwoThreadEncoder::getSkipCondition(Operation *op,
                                           ThreadInstance &skipping,
                                           ThreadInstance *executing) {
  Formula skipsNow = solver.createNot(getEntryCondition(op, skipping));
  auto loop = dyn_cast<scf::WhileOp>(op->getParentOp());
  if (!loop)
    return skipsNow;
  return solver.createOr(
      {skipsNow, getEarlierExitCondition(loop, skipping, executing)});
}

Formula TwoThreadEncoder::getUseCondition(Value value, ThreadInstance &thread,
                                          unsigned useDepth) {
  constexpr unsigned maxUses = 4, maxUseDepth = 3;
  if (llvm::hasNItemsOrMore(value.getUses(), maxUses + 1))
    return Formula::True;
  SmallVector<Formula> disjuncts;
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    SmallVector<Formula> conjuncts = {getPathCondition(user, thread)};
    Value result = user->getNumResults() == 1 ? user->getResult(0) : nullptr;
    Opcode opcode = result ? ScalarOp::match(result).opcode : Opcode::Unknown;
    if (opcode == Opcode::Select && use.getOperandNumber() != 0 &&
        user->getOperand(0).getType().isInteger(1)) {
      Formula condition = encodeCondition(user->getOperand(0), thread);
      conjuncts.push_back(use.getOperandNumber() == 1
                              ? condition
                              : solver.createNot(condition));
    } else if (opcode != Opcode::Unknown && useDepth < maxUseDepth) {
      conjuncts.push_back(getUseCondition(result, thread, useDepth + 1));
    }
    disjuncts.push_back(solver.createAnd(conjuncts));
  }
  return solver.createOr(disjuncts);
}
