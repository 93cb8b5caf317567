//===- OpRanges.cpp - Rewrites of consecutive ops -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "OpRanges.h"
#include "GpuSafe/Transforms/Utils/LowerAffineOps.h"
#include "PureOps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::gpusafe {

static SmallVector<Operation *> getOpRange(Operation *first, Operation *last) {
  SmallVector<Operation *> ops = {first};
  while (ops.back() != last)
    ops.push_back(ops.back()->getNextNode());
  return ops;
}

/// Returns the uses of the results of the op range `ops` that are outside it.
static SmallVector<OpOperand *> getEscapingUses(ArrayRef<Operation *> ops) {
  SmallPtrSet<Operation *, 16> members(llvm::from_range, ops);
  SmallVector<OpOperand *> uses;
  for (Operation *op : ops)
    for (OpOperand &use : op->getUses())
      if (!members.contains(
              op->getBlock()->findAncestorOpInBlock(*use.getOwner())))
        uses.push_back(&use);
  return uses;
}

/// Moves the pure ops that depend on no other op of the range before it. As the
/// results of an scf.if they would be opaque, and invalid as affine symbols.
static void hoistIndependentOps(Operation *first, Operation *last) {
  SmallPtrSet<Operation *, 16> remainingOps;
  for (Operation *op : getOpRange(first, last)) {
    bool isIndependent = llvm::none_of(op->getOperands(), [&](Value operand) {
      return remainingOps.contains(operand.getDefiningOp());
    });
    bool isPureOp = isRematerializable(op) ||
                    (op->getName().getDialectNamespace() == "affine" &&
                     op->getNumRegions() == 0 && isMemoryEffectFree(op));
    if (op != first && op != last && isIndependent && isPureOp)
      op->moveBefore(first);
    else
      remainingOps.insert(op);
  }
}

SmallVector<Operation *> versionOps(Operation *first, Operation *last,
                                    Value condition) {
  hoistIndependentOps(first, last);
  SmallVector<Operation *> ops = getOpRange(first, last);
  SmallVector<OpOperand *> uses = getEscapingUses(ops);
  SetVector<Value> escapingValues;
  for (OpOperand *use : uses)
    escapingValues.insert(use->get());

  ImplicitLocOpBuilder builder(first->getLoc(), first);
  ValueRange results = escapingValues.getArrayRef();
  auto ifOp = scf::IfOp::create(builder, results.getTypes(), condition,
                                /*addThenBlock=*/true, /*addElseBlock=*/true);
  builder.setInsertionPointToEnd(ifOp.thenBlock());
  auto yield = scf::YieldOp::create(builder, results);
  builder.setInsertionPointToEnd(ifOp.elseBlock());
  IRMapping copyMapping;
  SmallVector<Operation *> copies;
  for (Operation *op : ops) {
    op->moveBefore(yield);
    copies.push_back(builder.clone(*op, copyMapping));
  }
  scf::YieldOp::create(builder, llvm::map_to_vector(results, [&](Value value) {
                         return copyMapping.lookup(value);
                       }));

  IRMapping resultMapping;
  resultMapping.map(results, ifOp.getResults());
  for (OpOperand *use : uses)
    use->set(resultMapping.lookup(use->get()));
  return copies;
}

static bool containsAffineOp(Operation *root) {
  auto visit = [](Operation *op) {
    return op->getName().getDialectNamespace() == "affine"
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}

bool transformWithoutAffineOps(
    Operation *first, Operation *last,
    function_ref<bool(ArrayRef<Operation *>)> transform) {
  SmallVector<Operation *> ops = getOpRange(first, last);
  if (llvm::none_of(ops, containsAffineOp))
    return transform(ops);

  OpBuilder builder(first);
  auto scratchOp =
      scf::ExecuteRegionOp::create(builder, first->getLoc(), TypeRange());
  Block *block = builder.createBlock(&scratchOp.getRegion());
  IRMapping mapping;
  for (Operation *op : ops)
    builder.clone(*op, mapping);
  // The terminator tracks the replacement of each escaping value.
  SmallVector<OpOperand *> uses = getEscapingUses(ops);
  auto yield = scf::YieldOp::create(
      builder, first->getLoc(), llvm::map_to_vector(uses, [&](OpOperand *use) {
        return mapping.lookup(use->get());
      }));
  // A lowered value may be invalid as a dimension of a later affine op.
  bool feedsAffineOp = llvm::any_of(uses, [](OpOperand *use) {
    return use->get().getType().isIndex() &&
           use->getOwner()->getName().getDialectNamespace() == "affine";
  });
  bool isChanged = !feedsAffineOp && succeeded(lowerAllAffineOps(scratchOp)) &&
                   transform(getOpRange(&block->front(), yield->getPrevNode()));
  if (isChanged) {
    for (auto [use, value] : llvm::zip_equal(uses, yield.getOperands()))
      use->set(value);
    for (Operation *op : getOpRange(&block->front(), yield->getPrevNode()))
      op->moveBefore(scratchOp);
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }
  scratchOp.erase();
  return isChanged;
}

} // namespace mlir::gpusafe
