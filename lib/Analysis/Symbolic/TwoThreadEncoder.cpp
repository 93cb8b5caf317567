//===- TwoThreadEncoder.cpp - Encodes the values of two threads -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Symbolic/TwoThreadEncoder.h"
#include "GpuSafe/Analysis/ControlFlow/StructuredValueFlow.h"
#include "GpuSafe/Analysis/Uniformity/IntegerMatchers.h"
#include "GpuSafe/IR/GpuSafeOps.h"

#include "llvm/IR/Instructions.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::gpusafe;

static constexpr unsigned maxEncodingDepth = 16;

TwoThreadEncoder::TwoThreadEncoder(UniformityAnalysis &analysis,
                                   unsigned subgroupSize, bool inSameSubgroup)
    : analysis(analysis), launch(analysis.getAssumptions().launch),
      subgroupSize(subgroupSize),
      differingIdBits(inSameSubgroup ? subgroupSize - 1
                                     : workgroupInvariantMask) {
  if (launch.block)
    differingIdBits &= llvm::bit_ceil(launch.getThreadCount()) - 1;
  if (!inSameSubgroup)
    return;
  assert(subgroupSize && "two lanes require a known subgroup size");
  SolverExpr secondSubgroupId =
      createFloorDiv(getLinearThreadId(second), subgroupSize);
  SolverExpr firstSubgroupId =
      createFloorDiv(getLinearThreadId(first), subgroupSize);
  solver.assume(solver.createEqual(firstSubgroupId, secondSubgroupId));
  // As in the checker, a block of unknown size has rows of whole subgroups, so
  // two lanes of a subgroup have the same y and z.
  if (!launch.block)
    for (unsigned dimension : {1, 2})
      variables[{ThreadId, nullptr, dimension, second.threadIndex}] =
          getIdOrSize(ThreadId, dimension, first);
}

SolverExpr TwoThreadEncoder::getOrCreateVariable(
    const VariableKey &key, bool isNonNegative,
    function_ref<Formula(const SolverExpr &)> getConstraint) {
  auto [entry, isNew] = variables.try_emplace(key);
  if (!isNew)
    return entry->second;
  entry->second = solver.createVariable(isNonNegative);
  if (getConstraint)
    solver.assume(getConstraint(entry->second));
  return entry->second;
}

bool TwoThreadEncoder::isEqualInBothThreads(Value value) {
  return includesMask(analysis.getState(value).getInvariantMask(),
                      differingIdBits);
}

/// Returns the key of `value` in the current iteration of `thread`. With
/// `isShared`, both threads get the same key in the same iteration.
TwoThreadEncoder::VariableKey
TwoThreadEncoder::getValueKey(VariableKind kind, Value value,
                              ThreadInstance &thread, bool isShared) {
  unsigned label = 0;
  for (Operation *op = value.getParentBlock()->getParentOp(); op && !label;
       op = op->getParentOp())
    label = thread.iterationLabels.lookup(op);
  return {kind, value.getAsOpaquePointer(),
          isShared ? 0 : thread.threadIndex + 1, label};
}

/// Returns whether `value` is computed from non-negative leaves by ops that
/// preserve the sign, like a stride that a loop halves or doubles.
static bool hasOnlyNonNegativeLeaves(Value value, DeviceCallGraph &callGraph) {
  constexpr unsigned maxValues = 24;
  llvm::SmallSetVector<Value, 8> worklist;
  worklist.insert(value);
  for (size_t i = 0; i < worklist.size(); ++i) {
    Value current = worklist[i];
    unsigned width = getTrackedBitWidth(current.getType());
    if (i == maxValues || width < 2)
      return false;
    Operation *op = current.getDefiningOp();
    ScalarOp scalarOp = ScalarOp::match(current);
    std::optional<IntOp> intOp = op ? getIntOp(scalarOp, op) : std::nullopt;
    std::optional<APInt> constant = getIntConstant(current);
    auto load = current.getDefiningOp<LLVM::LoadOp>();
    if (isPoisonOrUndef(current) ||
        (load && matchBlockSizeLoad(callGraph, load)) ||
        (constant && !constant->isNegative()) ||
        (intOp == IntOp::LShr &&
         getIntConstant(op->getOperand(1)).value_or(APInt()) != 0))
      continue;
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(current);
    for (OpOperand *operand : incoming)
      worklist.insert(operand->get());
    bool preservesSign = (intOp && intOp != IntOp::Sub) ||
                         scalarOp.opcode == Opcode::CastSigned ||
                         scalarOp.opcode == Opcode::CastUnsigned;
    if (auto loop = scf::getForInductionVarOwner(current);
        loop && loop.getInductionVar() == current) {
      worklist.insert(loop.getLowerBound());
    } else if (preservesSign && width >= 32) {
      worklist.insert_range(op->getOperands());
    } else if (incoming.empty()) {
      LaneOpKind kind =
          op ? callGraph.getLaneOpInfo(op).value_or(LaneOpInfo()).kind
             : LaneOpKind::None;
      if (kind < LaneOpKind::ThreadId || kind > LaneOpKind::LaneId)
        return false;
    }
  }
  return true;
}

SolverExpr TwoThreadEncoder::getOpaqueVariable(Value value,
                                               ThreadInstance &thread) {
  return getOrCreateVariable(
      getValueKey(Opaque, value, thread, isEqualInBothThreads(value)),
      hasOnlyNonNegativeLeaves(value, analysis.getCallGraph()));
}

SolverExpr TwoThreadEncoder::getIdOrSize(VariableKind kind, unsigned dimension,
                                         ThreadInstance &thread) {
  assert(kind >= ThreadId && kind <= GridSize && "expected an ID or a size");
  if (kind == BlockSize && launch.block)
    return (*launch.block)[dimension];
  if (kind == ThreadId && launch.block && (*launch.block)[dimension] == 1)
    return 0;
  auto getUpperBound = [&](const SolverExpr &variable) {
    if (kind == ThreadId)
      return solver.createLess(variable,
                               getIdOrSize(BlockSize, dimension, thread));
    if (kind == BlockSize)
      return solver.createLessEqual(variable, launch.maxThreads);
    return Formula::True;
  };
  return getOrCreateVariable(
      {kind, nullptr, dimension, kind == ThreadId ? thread.threadIndex : 0},
      /*isNonNegative=*/true, getUpperBound);
}

SolverExpr TwoThreadEncoder::getLinearThreadId(ThreadInstance &thread) {
  SolverExpr x = getIdOrSize(ThreadId, 0, thread);
  if (!launch.block)
    return x;
  SolverExpr z = getIdOrSize(ThreadId, 2, thread);
  SolverExpr y = getIdOrSize(ThreadId, 1, thread);
  return x + (y + z * (*launch.block)[1]) * (*launch.block)[0];
}

SolverExpr TwoThreadEncoder::getLaneId(ThreadInstance &thread) {
  return createFloorMod(getLinearThreadId(thread), subgroupSize);
}

/// Encodes `value` if it is an ID or a size of the launch.
std::optional<SolverExpr>
TwoThreadEncoder::encodeIdOrSize(Value value, ThreadInstance &thread) {
  DeviceCallGraph &callGraph = analysis.getCallGraph();
  if (auto load = value.getDefiningOp<LLVM::LoadOp>())
    if (std::optional<unsigned> dimension = matchBlockSizeLoad(callGraph, load))
      return getIdOrSize(BlockSize, *dimension, thread);
  LaneOpInfo info;
  Operation *op = getDefiningOrParentOp(value);
  if (value.getDefiningOp())
    info = callGraph.getLaneOpInfo(op).value_or(LaneOpInfo());
  else if (isa<gpu::LaunchOp>(op))
    std::tie(info.kind, info.variant) =
        classifyLaunchArgument(cast<BlockArgument>(value));
  if (subgroupSize && info.kind == LaneOpKind::LaneId)
    return getLaneId(thread);
  if (subgroupSize && info.kind == LaneOpKind::SubgroupId)
    return createFloorDiv(getLinearThreadId(thread), subgroupSize);
  if (info.kind < LaneOpKind::ThreadId || info.kind > LaneOpKind::GridSize)
    return std::nullopt;

  std::optional<int64_t> dimension = info.variant;
  if (info.variant == anyDimension)
    dimension = info.value.value
                    ? encodeInteger(info.value.value, thread).getConstant()
                    : std::nullopt;
  if (!dimension || uint64_t(*dimension) >= anyDimension)
    return std::nullopt;
  switch (info.kind) {
  case LaneOpKind::GlobalId: {
    SolverExpr threadId = getIdOrSize(ThreadId, *dimension, thread);
    SolverExpr blockSize = getIdOrSize(BlockSize, *dimension, thread);
    SolverExpr blockId = getIdOrSize(BlockId, *dimension, thread);
    return createProduct(blockId, blockSize) + threadId;
  }
  case LaneOpKind::ThreadId:
    return getIdOrSize(ThreadId, *dimension, thread);
  case LaneOpKind::BlockId:
    return getIdOrSize(BlockId, *dimension, thread);
  case LaneOpKind::BlockSize:
    return getIdOrSize(BlockSize, *dimension, thread);
  default:
    return getIdOrSize(GridSize, *dimension, thread);
  }
}

SolverExpr TwoThreadEncoder::encodeIntegerUncached(Value value,
                                                   ThreadInstance &thread) {
  // As a signed number, a true i1 is -1.
  if (value.getType().isInteger(1)) {
    Formula isTrue = encodeCondition(value, thread);
    return getOrCreateVariable(
        getValueKey(Extension, value, thread, /*isShared=*/false),
        /*isNonNegative=*/false, [&](const SolverExpr &result) {
          return solver.createIfThenElse(isTrue, solver.createEqual(result, -1),
                                         solver.createEqual(result, 0));
        });
  }
  if (std::optional<APInt> constant = getIntConstant(value))
    return constant->trySExtValue() ? constant->getSExtValue()
                                    : getOpaqueVariable(value, thread);
  if (std::optional<SolverExpr> idOrSize = encodeIdOrSize(value, thread))
    return *idOrSize;
  Operation *op = value.getDefiningOp();
  if (!op) {
    std::optional<SolverExpr> induction =
        encodeInductionVariable(cast<BlockArgument>(value), thread);
    return induction ? *induction : getOpaqueVariable(value, thread);
  }

  ScalarOp scalarOp = ScalarOp::match(value);
  if (scalarOp.opcode == Opcode::Freeze ||
      isa<AssumeUniformOp, NonUniformOp>(op))
    return encodeInteger(op->getOperand(0), thread);
  if (scalarOp.opcode == Opcode::Select || isa<scf::IfOp>(op)) {
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(value);
    Formula condition = encodeCondition(op->getOperand(0), thread);
    SolverExpr trueValue = encodeInteger(incoming[0]->get(), thread);
    SolverExpr falseValue = encodeInteger(incoming[1]->get(), thread);
    return getOrCreateVariable(
        getValueKey(Opaque, value, thread, isEqualInBothThreads(value)),
        solver.isKnownNonNegative(trueValue) &&
            solver.isKnownNonNegative(falseValue),
        [&](const SolverExpr &result) {
          return solver.createIfThenElse(
              condition, solver.createEqual(result, trueValue),
              solver.createEqual(result, falseValue));
        });
  }
  // Arithmetic in a narrow type is too likely to overflow.
  unsigned width = getTrackedBitWidth(value.getType());
  if (width < 32)
    return getOpaqueVariable(value, thread);
  if (scalarOp.opcode == Opcode::CastSigned ||
      scalarOp.opcode == Opcode::CastUnsigned) {
    SolverExpr source = encodeInteger(scalarOp.operands[0], thread);
    unsigned sourceWidth = getTrackedBitWidth(scalarOp.operands[0].getType());
    if (scalarOp.opcode == Opcode::CastSigned || sourceWidth >= width ||
        sourceWidth > 32 || solver.isKnownNonNegative(source))
      return source;
    return getOrCreateVariable(
        {Extension, nullptr, source, sourceWidth}, /*isNonNegative=*/true,
        [&](const SolverExpr &result) {
          return solver.createIfThenElse(
              solver.createLess(source, 0),
              solver.createEqual(result, source + (int64_t(1) << sourceWidth)),
              solver.createEqual(result, source));
        });
  }
  if (std::optional<IntOp> intOp = getIntOp(scalarOp, op)) {
    SolverExpr lhs = encodeInteger(op->getOperand(0), thread);
    SolverExpr rhs = encodeInteger(op->getOperand(1), thread);
    if (std::optional<SolverExpr> result = createIntOp(*intOp, lhs, rhs))
      return *result;
    // An uninterpreted function would lose the fact that the result is uniform
    // although an operand is not.
    if (!isEqualInBothThreads(value) ||
        (isEqualInBothThreads(op->getOperand(0)) &&
         isEqualInBothThreads(op->getOperand(1))))
      return getOrCreateVariable(
          getIntOpKey(*intOp, lhs, rhs),
          hasOnlyNonNegativeLeaves(value, analysis.getCallGraph()));
  }
  return getOpaqueVariable(value, thread);
}

SolverExpr TwoThreadEncoder::encodeInteger(Value value,
                                           ThreadInstance &thread) {
  value = skipPoisonMerges(value);
  if (auto cached = thread.integerCache.find(value);
      cached != thread.integerCache.end())
    return cached->second;
  llvm::SaveAndRestore restoreDepth(recursionDepth, recursionDepth + 1);
  SolverExpr expr =
      recursionDepth < maxEncodingDepth && getTrackedBitWidth(value.getType())
          ? encodeIntegerUncached(value, thread)
          : getOpaqueVariable(value, thread);
  return thread.integerCache.try_emplace(value, expr).first->second;
}

SolverExpr TwoThreadEncoder::encodeLinearExpr(const LinearExpr<Value> &expr,
                                              ThreadInstance &thread) {
  SolverExpr result = expr.constant;
  for (auto [value, coefficient] : expr.terms)
    result = result + encodeInteger(value, thread) * coefficient;
  return result;
}

Formula TwoThreadEncoder::encodeConditionUncached(Value condition,
                                                  ThreadInstance &thread) {
  if (std::optional<APInt> constant = getIntConstant(condition))
    return constant->isZero() ? Formula::False : Formula::True;
  ScalarOp scalarOp = ScalarOp::match(condition);
  auto encodeOperand = [&](unsigned index) {
    return encodeCondition(scalarOp.operands[index], thread);
  };
  if (Operation *op = condition.getDefiningOp();
      scalarOp.opcode == Opcode::Select || isa_and_present<scf::IfOp>(op)) {
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(condition);
    Formula selector = encodeCondition(op->getOperand(0), thread);
    Formula ifTrue = encodeCondition(incoming[0]->get(), thread);
    Formula ifFalse = encodeCondition(incoming[1]->get(), thread);
    return solver.createIfThenElse(selector, ifTrue, ifFalse);
  }
  if (scalarOp.opcode == Opcode::Freeze)
    return encodeOperand(0);
  if (scalarOp.opcode == Opcode::And)
    return solver.createAnd({encodeOperand(0), encodeOperand(1)});
  if (scalarOp.opcode == Opcode::Or)
    return solver.createOr({encodeOperand(0), encodeOperand(1)});
  if (scalarOp.opcode == Opcode::Xor) {
    Formula lhs = encodeOperand(0);
    Formula rhs = encodeOperand(1);
    return solver.createIfThenElse(rhs, solver.createNot(lhs), lhs);
  }
  if (scalarOp.opcode != Opcode::ICmp)
    return solver.createLess(getOpaqueVariable(condition, thread), 0);

  // Every predicate is `==` or `<`, possibly swapped and possibly negated.
  using llvm::ICmpInst;
  ICmpInst::Predicate predicate = scalarOp.predicate;
  SolverExpr lhs = encodeInteger(scalarOp.operands[0], thread);
  SolverExpr rhs = encodeInteger(scalarOp.operands[1], thread);
  if (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate))
    std::swap(lhs, rhs);
  Formula comparison = ICmpInst::isEquality(predicate)
                           ? solver.createEqual(lhs, rhs)
                           : solver.createLess(lhs, rhs);
  // In unsigned order, the negative numbers follow the non-negative ones.
  if (ICmpInst::isUnsigned(predicate)) {
    Formula isLhsNonNegative = solver.createLessEqual(0, lhs);
    comparison = solver.createIfThenElse(
        solver.createLess(rhs, 0),
        solver.createOr({isLhsNonNegative, comparison}),
        solver.createAnd({isLhsNonNegative, comparison}));
  }
  bool isNegated = predicate == ICmpInst::ICMP_NE ||
                   ICmpInst::isNonStrictPredicate(predicate);
  return isNegated ? solver.createNot(comparison) : comparison;
}

Formula TwoThreadEncoder::encodeCondition(Value condition,
                                          ThreadInstance &thread) {
  condition = skipPoisonMerges(condition);
  if (auto cached = thread.conditionCache.find(condition);
      cached != thread.conditionCache.end())
    return cached->second;
  llvm::SaveAndRestore restoreDepth(recursionDepth, recursionDepth + 1);
  Formula formula =
      recursionDepth < maxEncodingDepth
          ? encodeConditionUncached(condition, thread)
          : solver.createLess(getOpaqueVariable(condition, thread), 0);
  return thread.conditionCache.try_emplace(condition, formula).first->second;
}
