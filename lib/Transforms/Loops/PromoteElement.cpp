//===- PromoteElement.cpp - Replaces an element with a loop-carried value -===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The element is loaded before the loop and stored after it, but only if the
// source would have accessed it:
//
//   %start = scf.if %runs { memref.load %out[%i] } else { ub.poison }
//   %end = scf.for ... iter_args(%sum = %start) { ... }
//   scf.if %runs { memref.store %end, %out[%i] }
//
// If that cannot be decided before the loop, the loop also carries a *dirty
// flag*, which each store sets. It guards the final store. If no load before
// the loop is safe either, each load reads memory until the flag is set.

#include "../Utils/ElementAccess.h"
#include "../Vectorize/VectorBuilder.h"
#include "InvariantElements.h"
#include "LoopUtils.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::loops;

namespace {
class ElementPromoter {
public:
  ElementPromoter(Operation *loop, const InvariantElement &element)
      : loop(loop), element(element), builder(loop),
        type(cast<MemRefType>(
                 getAddressOperands(element.accesses[0]).front().getType())
                 .getElementType()) {}
  Operation *run();

private:
  /// The element's value, followed by the dirty flag if there is one.
  using State = SmallVector<Value>;

  Value emitAnchorCondition();
  Value emitInitialValue(Value condition);
  void emitFinalStore(Operation *store, Value value, Value condition);
  void rewriteLoad(Operation *load, const State &state);
  void rewriteBlock(Block &block, State state);
  Operation *rewriteRegionOp(Operation *op, State &state);

  Operation *loop;
  const InvariantElement &element;
  vectorization::VectorBuilder builder;
  Type type;
  /// The accesses, and the ops in the loop that contain one.
  SmallPtrSet<Operation *, 8> affectedOps;
  /// These are erased last, because the final store is a copy of one.
  SmallVector<Operation *> deadOps;
};
} // namespace

/// Emits whether the anchor block executes. Null stands for true.
Value ElementPromoter::emitAnchorCondition() {
  SmallVector<Block *> blocks;
  for (Block *block = element.anchorBlock; block != loop->getBlock();
       block = block->getParentOp()->getBlock())
    blocks.push_back(block);
  IRMapping mapping;
  auto materialize = [&](Value value) {
    cloneSlices(builder, value, loop, mapping);
    return mapping.lookupOrDefault(value);
  };
  // An inner condition may be poison where an outer one is false.
  Value allHold;
  for (Block *block : llvm::reverse(blocks)) {
    Value condition;
    if (auto forOp = dyn_cast<scf::ForOp>(block->getParentOp())) {
      Value lowerBound = materialize(forOp.getLowerBound());
      Value upperBound = materialize(forOp.getUpperBound());
      condition =
          builder.createCmp(forOp.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                   : arith::CmpIPredicate::slt,
                            lowerBound, upperBound);
    } else if (auto ifOp = dyn_cast<scf::IfOp>(block->getParentOp())) {
      condition = builder.createCmp(arith::CmpIPredicate::ne,
                                    materialize(ifOp.getCondition()),
                                    block == ifOp.thenBlock() ? 0 : 1);
    }
    if (condition && !matchPattern(condition, m_One()))
      allHold = builder.createLogicalAnd(allHold, condition);
  }
  return allHold;
}

Value ElementPromoter::emitInitialValue(Value condition) {
  auto createPoison = [&]() -> State {
    return {ub::PoisonOp::create(builder, type)};
  };
  Operation *first = element.accesses.front();
  bool isOverwrittenFirst =
      isa<memref::StoreOp>(first) && first->getBlock() == element.anchorBlock;
  if (!element.anchorBlock || !element.hasLoad() || isOverwrittenFirst)
    return createPoison().front();
  auto createLoad = [&]() -> State {
    Operation *load =
        *llvm::find_if(element.accesses, llvm::IsaPred<memref::LoadOp>);
    IRMapping mapping;
    cloneSlices(builder, load->getResults(), loop, mapping);
    return {mapping.lookup(load->getResult(0))};
  };
  if (!condition)
    return createLoad().front();
  return builder.createIf(condition, type, createLoad, createPoison).front();
}

void ElementPromoter::emitFinalStore(Operation *store, Value value,
                                     Value condition) {
  if (condition)
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, condition, /*withElseRegion=*/false)
            .thenBlock());
  IRMapping mapping;
  cloneSlices(builder, getAddressOperands(store), loop, mapping);
  builder.clone(*store, mapping)->setOperand(0, value);
}

void ElementPromoter::rewriteLoad(Operation *load, const State &state) {
  Value value = state.front();
  if (!element.anchorBlock) {
    builder.setInsertionPoint(load);
    auto useRegister = [&]() -> State { return {value}; };
    auto useMemory = [&]() -> State {
      return builder.clone(*load)->getResults();
    };
    value = builder.createIf(state.back(), type, useRegister, useMemory)[0];
  }
  load->getResult(0).replaceAllUsesWith(value);
}

/// Rewrites the accesses in `block`, and passes the state to its terminator.
void ElementPromoter::rewriteBlock(Block &block, State state) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!affectedOps.erase(&op))
      continue;
    if (op.getNumRegions()) {
      rewriteRegionOp(&op, state);
      continue;
    }
    deadOps.push_back(&op);
    if (isa<memref::LoadOp>(op)) {
      rewriteLoad(&op, state);
      continue;
    }
    state.front() = op.getOperand(0);
    builder.setInsertionPoint(&op);
    if (state.size() > 1)
      state.back() = builder.createConstant(builder.getI1Type(), 1);
  }
  Operation *terminator = block.getTerminator();
  terminator->insertOperands(terminator->getNumOperands(), state);
}

/// Replaces `op` with one that also returns `state`, and updates `state`.
Operation *ElementPromoter::rewriteRegionOp(Operation *op, State &state) {
  bool isLoop = !isa<scf::IfOp>(op);
  OperationState newState(op->getLoc(), op->getName(), op->getOperands(),
                          op->getResultTypes(),
                          op->getAttrDictionary().getValue());
  for (Value value : state)
    newState.addTypes(value.getType());
  if (isLoop)
    newState.addOperands(state);
  for (Region &region : op->getRegions()) {
    if (region.empty())
      scf::IfOp::ensureTerminator(region, builder, op->getLoc());
    State entryState = state;
    if (isLoop)
      for (Value &value : entryState)
        value = region.addArgument(value.getType(), op->getLoc());
    rewriteBlock(region.front(), entryState);
  }
  for (Region &region : op->getRegions())
    newState.addRegion()->takeBody(region);
  builder.setInsertionPoint(op);
  Operation *newOp = builder.create(newState);
  op->replaceAllUsesWith(newOp->getResults().drop_back(state.size()));
  op->erase();
  state = newOp->getResults().take_back(state.size());
  return newOp;
}

Operation *ElementPromoter::run() {
  Value condition = element.anchorBlock ? emitAnchorCondition() : nullptr;
  State state = {emitInitialValue(condition)};
  if (!element.hasStore()) {
    for (Operation *load : element.accesses) {
      rewriteLoad(load, state);
      load->erase();
    }
    return loop;
  }

  auto *anchorStore = llvm::find_if(element.accesses, [&](Operation *access) {
    return isa<memref::StoreOp>(access) &&
           access->getBlock() == element.anchorBlock;
  });
  bool needsDirtyFlag = anchorStore == element.accesses.end();
  if (needsDirtyFlag)
    state.push_back(builder.createConstant(builder.getI1Type(), 0));
  for (Operation *access : element.accesses)
    for (Operation *op = access; op != loop; op = op->getParentOp())
      affectedOps.insert(op);
  loop = rewriteRegionOp(loop, state);

  builder.setInsertionPointAfter(loop);
  emitFinalStore(
      *llvm::find_if(element.accesses, llvm::IsaPred<memref::StoreOp>),
      state.front(), needsDirtyFlag ? state.back() : condition);
  for (Operation *op : deadOps)
    op->erase();
  return loop;
}

Operation *loops::promoteElement(Operation *loop,
                                 const InvariantElement &element) {
  return ElementPromoter(loop, element).run();
}
