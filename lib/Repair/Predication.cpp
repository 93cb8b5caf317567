//===- Predication.cpp - If-conversion around collectives -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Applies a `PredicationPlan`. An scf.if around a collective is flattened. Each
// run of ops between two unpredicated ops goes under one test of the predicate,
// and a loop runs until no thread is active in it:
//
//   scf.for %i = %lb to %ub step %c1 {   %n = <trip count, or 0 if inactive>
//     "work"(%i)                         %max = gpu.all_reduce maxui %n
//     gpu.barrier                        scf.for %k = %c0 to %max step %c1 {
//   }                               =>     %active = arith.cmpi ult, %k, %n
//                                          %i = arith.addi %lb, %k
//                                          scf.if %active { "work"(%i) }
//                                          gpu.barrier
//                                        }
//
// A collective with `active` participation stays within its run, where the
// active threads are exactly its original participants.

#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "VoteBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::repairing;
using arith::CmpIPredicate;

namespace {
/// The i1 values that describe a thread in one block.
struct BlockPredicates {
  /// The thread executes the block in the source.
  Value isActive;
  /// The thread would be active if no divergent branch excluded it. Only such a
  /// thread stores an identity.
  Value isEligible;
};

class PredicationRewriter {
public:
  PredicationRewriter(FunctionContext &function, const PredicationPlan &plan)
      : structuredBuilder(function.structuredBuilder), plan(plan),
        voteBuilder(function, plan), builder(function.op),
        trueValue(structuredBuilder.getBoolConstant(true)),
        falseValue(structuredBuilder.getBoolConstant(false)) {}

  /// Rewrites the branch or loop `op` so that all threads execute its regions.
  void predicateRegionOp(Operation *op, BlockPredicates predicates);

private:
  /// Makes `builder` insert before `op`, with the location of `op`.
  void setInsertionPointAndLoc(Operation *op) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
  }
  Value createSelect(Value condition, Value ifTrue, Value ifFalse) {
    return structuredBuilder.createSelect(builder, builder.getLoc(), condition,
                                          ifTrue, ifFalse);
  }
  /// Creates `lhs && rhs`. `rhs` may be poison where `lhs` is false.
  Value createLogicalAnd(Value lhs, Value rhs) {
    return createSelect(lhs, rhs, falseValue);
  }
  void guardOps(ArrayRef<Operation *> ops, Value condition);
  void replaceInactiveOperands(Operation *op, Value isActive);
  Value createBoundsCheck(Operation *store, const IdentityStore &identityStore);
  void createIdentityStore(Operation *store, Operation *insertionPoint,
                           BlockPredicates predicates);
  void predicateBlock(Block &block, BlockPredicates predicates);
  void predicateIf(scf::IfOp ifOp, BlockPredicates predicates);
  void predicateUniformLoop(Operation *loop, BlockPredicates predicates);
  void predicateFor(scf::ForOp loop, BlockPredicates predicates);
  void predicateWhile(scf::WhileOp loop, BlockPredicates predicates);

  StructuredBuilder &structuredBuilder;
  const PredicationPlan &plan;
  VoteBuilder voteBuilder;
  IntegerBuilder builder;
  Value trueValue, falseValue;
};
} // namespace

/// Moves `ops`, which are consecutive, into an scf.if on `condition`.
void PredicationRewriter::guardOps(ArrayRef<Operation *> ops, Value condition) {
  if (ops.empty())
    return;
  builder.setInsertionPointAfter(ops.back());
  Block thenBlock, elseBlock;
  for (Operation *op : ops)
    op->moveBefore(&thenBlock, thenBlock.end());
  structuredBuilder.createIf(builder, ops.front()->getLoc(), condition,
                             thenBlock, elseBlock);
}

/// Applies `plan.inactiveLaneOperands` to the operands of `op`.
void PredicationRewriter::replaceInactiveOperands(Operation *op,
                                                  Value isActive) {
  setInsertionPointAndLoc(op);
  for (OpOperand &operand : op->getOpOperands()) {
    auto entry = plan.inactiveLaneOperands.find(&operand);
    if (entry == plan.inactiveLaneOperands.end())
      continue;
    Value value = operand.get();
    if (std::optional<Combiner> combiner = entry->second) {
      operand.set(combiner->createMaskedOperand(builder, op->getLoc(), isActive,
                                                value));
      continue;
    }
    Value zero = arith::ConstantOp::create(
        builder, builder.getZeroAttr(value.getType()));
    operand.set(createSelect(isActive, value, zero));
  }
}

/// Creates the condition that `store` is within its buffer, which may have
/// elements only for the active threads.
Value PredicationRewriter::createBoundsCheck(
    Operation *store, const IdentityStore &identityStore) {
  Value isInBounds = trueValue;
  auto addCheck = [&](Value index, Value size) {
    isInBounds = createLogicalAnd(
        isInBounds, builder.createCmp(CmpIPredicate::ult, index, size));
  };
  if (auto memrefStore = dyn_cast<memref::StoreOp>(store)) {
    for (auto [dimension, index] : llvm::enumerate(memrefStore.getIndices()))
      addCheck(index, builder.createOrFold<memref::DimOp>(
                          memrefStore.getMemRef(), dimension));
    return isInBounds;
  }

  Type i64Type = builder.getI64Type();
  const Subscript &range = identityStore.byteRange;
  Value firstByte = builder.createConstant(i64Type, range.start.constant);
  for (auto [index, stride] : range.start.terms) {
    Value strideValue = builder.createConstant(i64Type, stride);
    Value wideIndex = builder.createIntCast(index, i64Type, /*isSigned=*/true);
    firstByte =
        builder.createAdd(firstByte, builder.createMul(wideIndex, strideValue));
  }
  Value size;
  if (identityStore.bufferSize) {
    size = builder.createConstant(i64Type, *identityStore.bufferSize);
  } else {
    auto dynamicSize = LLVM::CallIntrinsicOp::create(
        builder, builder.getI32Type(),
        builder.getStringAttr("llvm.nvvm.read.ptx.sreg.dynamic_smem_size"),
        ValueRange());
    size = builder.createIntCast(dynamicSize.getResult(0), i64Type);
  }
  addCheck(firstByte, size);
  addCheck(builder.createAdd(firstByte, range.extent - 1), size);
  return isInBounds;
}

/// Inserts before `insertionPoint` a copy of `store` in which the inactive
/// threads store the identity.
void PredicationRewriter::createIdentityStore(Operation *store,
                                              Operation *insertionPoint,
                                              BlockPredicates predicates) {
  const IdentityStore &identityStore = plan.identityStores.at(store);
  builder.setInsertionPoint(insertionPoint);
  builder.setLoc(store->getLoc());
  Value isInBounds = createBoundsCheck(store, identityStore);
  Value isInactive =
      createSelect(predicates.isActive, falseValue, predicates.isEligible);
  Value condition = createLogicalAnd(isInactive, isInBounds);
  Value identity = identityStore.combiner.createIdentity(
      builder, store->getLoc(), store->getOperand(0).getType());
  Operation *clone = builder.clone(*store);
  clone->setOperand(0, identity);
  guardOps(clone, condition);
}

void PredicationRewriter::predicateBlock(Block &block,
                                         BlockPredicates predicates) {
  // The current run of ops that only active threads execute.
  llvm::SetVector<Operation *> pendingOps;
  auto guardPendingOps = [&] {
    guardOps(pendingOps.takeVector(), predicates.isActive);
  };
  auto dependsOnPendingOps = [&](OpOperand &use) {
    return plan.inactiveLaneOperands.contains(&use) ||
           pendingOps.contains(use.get().getDefiningOp());
  };
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(block.without_terminator()))) {
    bool isCollective = plan.collectives.contains(op);
    bool isUnpredicated = plan.unpredicatedOps.contains(op);
    // A fence is part of the barrier next to it, so all threads execute it.
    bool isImmovable = isCollective || isa<LLVM::FenceOp>(op) ||
                       plan.enclosingOps.contains(op) ||
                       (op->getNumRegions() && isUnpredicated);
    if (!isImmovable && !isUnpredicated &&
        !op->hasTrait<OpTrait::ConstantLike>()) {
      pendingOps.insert(op);
      if (plan.identityStores.contains(op)) {
        Operation *nextOp = op->getNextNode();
        guardPendingOps();
        createIdentityStore(op, nextOp, predicates);
      }
      continue;
    }
    // A speculated op is hoisted above the run if it can be, to keep that
    // whole.
    if (isImmovable || llvm::any_of(op->getOpOperands(), dependsOnPendingOps))
      guardPendingOps();
    else if (!pendingOps.empty())
      op->moveBefore(pendingOps.front());
    replaceInactiveOperands(op, predicates.isActive);
    if (!isImmovable)
      dropPoisonAndFastMathFlags(op);
    else if (!isCollective && op->getNumRegions())
      predicateRegionOp(op, predicates);
  }
  guardPendingOps();
  replaceInactiveOperands(block.getTerminator(), predicates.isActive);
}

/// Moves both regions of `ifOp` before it, and replaces its results with
/// selects.
void PredicationRewriter::predicateIf(scf::IfOp ifOp,
                                      BlockPredicates predicates) {
  Value condition = ifOp.getCondition();
  for (Region *region : getRegionsInExecutionOrder(plan, ifOp)) {
    if (region->empty())
      continue;
    setInsertionPointAndLoc(ifOp);
    Value isTaken = region == &ifOp.getThenRegion()
                        ? condition
                        : createSelect(condition, falseValue, trueValue);
    BlockPredicates regionPredicates = predicates;
    regionPredicates.isActive = createLogicalAnd(predicates.isActive, isTaken);
    if (!plan.divergentBranches.contains(ifOp))
      regionPredicates.isEligible =
          createLogicalAnd(predicates.isEligible, isTaken);
    Block &body = region->front();
    predicateBlock(body, regionPredicates);
    ifOp->getBlock()->getOperations().splice(
        ifOp->getIterator(), body.getOperations(), body.begin(),
        body.getTerminator()->getIterator());
  }
  setInsertionPointAndLoc(ifOp);
  for (Value result : ifOp.getResults()) {
    SmallVector<OpOperand *, 2> incoming = getIncomingOperands(result);
    Value thenValue = incoming[0]->get(), elseValue = incoming[1]->get();
    if (isPoisonOrUndef(elseValue))
      result.replaceAllUsesWith(thenValue);
    else if (isPoisonOrUndef(thenValue))
      result.replaceAllUsesWith(elseValue);
    else
      result.replaceAllUsesWith(createSelect(condition, thenValue, elseValue));
  }
  ifOp.erase();
}

/// Keeps the bounds of `loop`. If no thread is active, the source never runs it
/// and it might not terminate, so it is skipped unless its bounds are constant.
void PredicationRewriter::predicateUniformLoop(Operation *loop,
                                               BlockPredicates predicates) {
  for (Region &region : loop->getRegions())
    predicateBlock(region.front(), predicates);
  if (isa<scf::ForOp>(loop) &&
      llvm::all_of(loop->getOperands().take_front(3), [](Value bound) {
        return matchPattern(bound, m_Constant());
      }))
    return;
  setInsertionPointAndLoc(loop);
  Value isAnyActive = voteBuilder.createAny(builder, plan.enclosingOps.at(loop),
                                            predicates.isActive);
  guardOps(loop, isAnyActive);
}

/// Makes `loop` count from 0 to the maximum trip count of any thread.
void PredicationRewriter::predicateFor(scf::ForOp loop,
                                       BlockPredicates predicates) {
  setInsertionPointAndLoc(loop);
  Value lowerBound = loop.getLowerBound(), upperBound = loop.getUpperBound();
  Type type = lowerBound.getType(), i64Type = builder.getI64Type();
  Value one = builder.createConstant(type, 1);
  Value isNonEmpty = builder.createCmp(
      loop.getUnsignedCmp() ? CmpIPredicate::ult : CmpIPredicate::slt,
      lowerBound, upperBound);
  Value entersLoop = createLogicalAnd(predicates.isActive, isNonEmpty);
  Value step = createSelect(entersLoop, loop.getStep(), one);
  // (upperBound - lowerBound - 1) / step + 1 cannot overflow.
  Value tripCount = builder.createSub(upperBound, lowerBound);
  tripCount = builder.createSub(tripCount, one);
  tripCount = builder.createUDiv(tripCount, step);
  tripCount = builder.createAdd(tripCount, one);
  Value zero = builder.createConstant(i64Type, 0);
  tripCount =
      createSelect(entersLoop, builder.createIntCast(tripCount, i64Type), zero);
  loop.setLowerBound(zero);
  loop.setUpperBound(voteBuilder.createUnsignedMax(
      builder, plan.enclosingOps.at(loop), tripCount));
  loop.setStep(builder.createConstant(i64Type, 1));
  loop.setUnsignedCmp(false);

  // These ops compute the predicate of the body, so they join it only after it
  // has been predicated.
  Block prologue;
  Value iteration = loop.getInductionVar();
  auto uses = llvm::to_vector(llvm::make_pointer_range(iteration.getUses()));
  iteration.setType(i64Type);
  builder.setInsertionPointToEnd(&prologue);
  predicates.isActive =
      builder.createCmp(CmpIPredicate::ult, iteration, tripCount);
  Value offset =
      builder.createMul(builder.createIntCast(iteration, type), step);
  Value inductionVariable = builder.createAdd(lowerBound, offset);
  for (OpOperand *use : uses)
    use->set(inductionVariable);
  Block &body = *loop.getBody();
  predicateBlock(body, predicates);
  body.getOperations().splice(body.begin(), prologue.getOperations());

  // A thread that has finished keeps its loop-carried values.
  builder.setInsertionPoint(body.getTerminator());
  builder.setLoc(loop.getLoc());
  for (auto [yielded, carried] : llvm::zip_equal(
           body.getTerminator()->getOpOperands(), loop.getRegionIterArgs()))
    yielded.set(createSelect(predicates.isActive, yielded.get(), carried));
}

/// Makes `loop` repeat while any thread is active. It also carries the
/// predicate and the results of the threads that have finished.
void PredicationRewriter::predicateWhile(scf::WhileOp loop,
                                         BlockPredicates predicates) {
  Location loc = loop.getLoc();
  Block &before = *loop.getBeforeBody(), &after = *loop.getAfterBody();
  Value isActiveBefore = before.addArgument(builder.getI1Type(), loc);
  Value isActiveAfter = after.addArgument(builder.getI1Type(), loc);
  predicateBlock(before, {isActiveBefore, predicates.isEligible});
  predicateBlock(after, {isActiveAfter, predicates.isEligible});

  SmallVector<Value> inits(loop.getInits());
  inits.push_back(predicates.isActive);
  scf::ConditionOp conditionOp = loop.getConditionOp();
  scf::YieldOp yield = loop.getYieldOp();
  yield.getResultsMutable().append(isActiveAfter);
  builder.setInsertionPoint(conditionOp);
  builder.setLoc(loc);
  for (auto [forwarded, result, afterArgument] :
       llvm::zip(conditionOp.getArgsMutable(), loop.getResults(),
                 after.getArguments())) {
    if (result.use_empty())
      continue;
    inits.push_back(structuredBuilder.getPoison(result.getType()));
    Value savedResult = before.addArgument(result.getType(), loc);
    forwarded.set(createSelect(isActiveBefore, forwarded.get(), savedResult));
    yield.getResultsMutable().append(afterArgument);
  }
  Value continues =
      createLogicalAnd(isActiveBefore, conditionOp.getCondition());
  conditionOp.getArgsMutable().append(continues);
  conditionOp.getConditionMutable().set(
      voteBuilder.createAny(builder, plan.enclosingOps.at(loop), continues));

  builder.setInsertionPoint(loop);
  auto newLoop = scf::WhileOp::create(builder, after.getArgumentTypes(), inits);
  newLoop.getBefore().takeBody(loop.getBefore());
  newLoop.getAfter().takeBody(loop.getAfter());
  loop.replaceAllUsesWith(newLoop.getResults().drop_back());
  loop.erase();
}

void PredicationRewriter::predicateRegionOp(Operation *op,
                                            BlockPredicates predicates) {
  if (auto ifOp = dyn_cast<scf::IfOp>(op))
    predicateIf(ifOp, predicates);
  else if (plan.uniformLoops.contains(op))
    predicateUniformLoop(op, predicates);
  else if (auto forOp = dyn_cast<scf::ForOp>(op))
    predicateFor(forOp, predicates);
  else
    predicateWhile(cast<scf::WhileOp>(op), predicates);
}

LogicalResult repairing::applyPredication(FunctionContext &function,
                                          const PredicationPlan &plan) {
  for (Operation *collective : plan.collectives) {
    Operation *loop = getEnclosingSCFLoop(collective);
    if (!plan.enclosingOps.contains(loop))
      continue;
    Scope scope = function.module.getLaneOp(collective)->collective->scope;
    if (scope != Scope::Subgroup && scope != Scope::Workgroup)
      return function.reportFailure(
          loop, "cannot compute a common trip count for this " +
                    getQuotedName(loop) + " at " + stringifyScope(scope) +
                    " scope; expected subgroup or workgroup scope");
  }
  PredicationRewriter rewriter(function, plan);
  Value trueValue = function.structuredBuilder.getBoolConstant(true);
  for (Operation *root : plan.roots)
    rewriter.predicateRegionOp(root, {trueValue, trueValue});
  return failure(function.hasFailed());
}
