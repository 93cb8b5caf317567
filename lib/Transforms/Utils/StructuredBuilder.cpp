//===- StructuredBuilder.cpp - Builds scf.if around existing ops ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Transforms/Utils/StructuredBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool isOutsideDefiningBlock(OpOperand &use) {
  return !use.get().getParentBlock()->findAncestorOpInBlock(*use.getOwner());
}

SmallVector<Value> gpusafe::getLiveOutValues(Block &block) {
  SmallVector<Value> values(block.getArguments());
  for (Operation &op : block)
    llvm::append_range(values, op.getResults());
  llvm::erase_if(values, [](Value value) {
    return llvm::none_of(value.getUses(), isOutsideDefiningBlock);
  });
  return values;
}

void gpusafe::replaceUsesOutsideBlock(Value value, Value replacement) {
  value.replaceUsesWithIf(replacement, isOutsideDefiningBlock);
}

Value StructuredBuilder::getPoison(Type type) {
  Value &poison = poisonValues[type];
  if (!poison) {
    OpBuilder builder = getEntryBuilder();
    poison = ub::PoisonOp::create(builder, function->getLoc(), type);
  }
  return poison;
}

Value StructuredBuilder::getBoolConstant(bool value) {
  Value &constant = boolConstants[value];
  if (!constant) {
    OpBuilder builder = getEntryBuilder();
    constant =
        arith::ConstantIntOp::create(builder, function->getLoc(), value, 1);
  }
  return constant;
}

Value StructuredBuilder::createSelect(OpBuilder &builder, Location loc,
                                      Value condition, Value trueValue,
                                      Value falseValue) {
  auto isConstant = [&](Value value, bool expected) {
    return value == getBoolConstant(expected);
  };
  if (trueValue == falseValue || isConstant(condition, true))
    return trueValue;
  if (isConstant(trueValue, true) && isConstant(falseValue, false))
    return condition;
  if (isConstant(trueValue, false) && isConstant(falseValue, true))
    return arith::XOrIOp::create(builder, loc, condition, falseValue);
  return arith::SelectOp::create(builder, loc, condition, trueValue,
                                 falseValue);
}

scf::IfOp
StructuredBuilder::createIf(OpBuilder &builder, Location loc, Value condition,
                            Block &thenBlock, Block &elseBlock,
                            ArrayRef<std::array<Value, 2>> mergedValues) {
  assert(!thenBlock.getParent() && !elseBlock.getParent() &&
         "expected detached blocks");
  std::array<Block *, 2> blocks = {&thenBlock, &elseBlock};
  std::array<SmallVector<Value>, 2> yieldedValues;
  for (auto [thenValue, elseValue] : mergedValues) {
    yieldedValues[0].push_back(thenValue);
    yieldedValues[1].push_back(elseValue);
  }
  SmallVector<Value> liveOutValues;
  for (unsigned index : {0, 1}) {
    for (Value value : getLiveOutValues(*blocks[index])) {
      liveOutValues.push_back(value);
      yieldedValues[index].push_back(value);
      yieldedValues[1 - index].push_back(getPoison(value.getType()));
    }
  }

  bool hasElse = !yieldedValues[1].empty() || !elseBlock.empty();
  auto ifOp =
      scf::IfOp::create(builder, loc, ValueRange(yieldedValues[0]).getTypes(),
                        condition, /*addThenBlock=*/true, hasElse);
  for (unsigned index : llvm::seq(hasElse ? 2u : 1u)) {
    Block &body = ifOp->getRegion(index).front();
    body.getOperations().splice(body.end(), blocks[index]->getOperations());
    auto bodyBuilder = OpBuilder::atBlockEnd(&body);
    scf::YieldOp::create(bodyBuilder, loc, yieldedValues[index]);
  }
  for (auto [value, result] : llvm::zip_equal(
           liveOutValues, ifOp.getResults().drop_front(mergedValues.size())))
    replaceUsesOutsideBlock(value, result);
  return ifOp;
}

void StructuredBuilder::finalize() {
  for (auto [type, poison] : poisonValues) {
    if (!type.isSignlessIntOrIndexOrFloat())
      continue;
    OpBuilder builder(poison.getDefiningOp());
    Value zero = arith::ConstantOp::create(builder, poison.getLoc(),
                                           builder.getZeroAttr(type));
    poison.replaceAllUsesWith(zero);
  }
  function->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa_and_present<arith::ArithDialect, ub::UBDialect>(op->getDialect()) &&
        op->getNumResults() && op->use_empty())
      op->erase();
  });
  poisonValues.clear();
  boolConstants = {};
}
