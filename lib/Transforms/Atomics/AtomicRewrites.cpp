//===- AtomicRewrites.cpp - Accumulators in place of atomics --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "AtomicRewrites.h"
#include "../Utils/BackwardSlice.h"
#include "../Vectorize/VectorBuilder.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"
#include "GpuSafe/Transforms/Utils/SSAConstruction.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::atomics;

bool atomics::canAccumulateThrough(Operation *op, Operation *scope) {
  while (op != scope && !isa<FunctionOpInterface>(op->getParentOp())) {
    op = op->getParentOp();
    if (!isa<scf::IfOp, scf::IndexSwitchOp, scf::ForOp, scf::WhileOp,
             affine::AffineIfOp, affine::AffineForOp>(op))
      return false;
  }
  if (op == scope)
    return true;
  bool hasReturn = false;
  for (Block &block : scope->getRegion(0)) {
    if (block.getNumSuccessors() && !isa<BranchOpInterface>(block.back()))
      return false;
    hasReturn |= isa<gpu::ReturnOp, LLVM::ReturnOp>(block.back());
  }
  return hasReturn;
}

Operation *atomics::unifyReturns(FunctionOpInterface kernel) {
  SmallVector<Operation *> returns;
  for (Block &block : kernel.getFunctionBody())
    if (isa<gpu::ReturnOp, LLVM::ReturnOp>(block.back()))
      returns.push_back(&block.back());
  if (returns.size() <= 1)
    return returns.empty() ? nullptr : returns.front();
  Block &exit = kernel.getFunctionBody().emplaceBlock();
  Operation *result = OpBuilder::atBlockEnd(&exit).clone(*returns.front());
  for (Operation *op : returns) {
    OpBuilder builder(op);
    LLVM::BrOp::create(builder, op->getLoc(), &exit);
    op->erase();
  }
  return result;
}

namespace {
/// Constructs the SSA form of one accumulator.
class AccumulatorBuilder {
public:
  AccumulatorBuilder(const AtomicGroup &group, Operation *scope);

  /// Each of these returns the accumulator at the end of its first argument,
  /// given the value `accumulator` at its start.
  Value accumulateInBlock(Block &block, Value accumulator);
  Value accumulateInOp(Operation *op, Value accumulator);
  Value accumulateInKernel(FunctionOpInterface kernel);

  Value identity;

private:
  Combiner combiner;
  DenseMap<Operation *, OpOperand *> operands;
  /// The ops around an atomic of the group.
  DenseSet<Operation *> ancestors;
};
} // namespace

AccumulatorBuilder::AccumulatorBuilder(const AtomicGroup &group,
                                       Operation *scope)
    : combiner(group.front().combiner) {
  // The flag lets a later pass vectorize the loop of a float sum.
  combiner.fastMath.setAllowReassoc(
      !combiner.isReassociable(group.front().getType()));
  for (const AtomicReduction &atomic : group) {
    operands[atomic.op] = atomic.operand;
    for (Operation *op = atomic.op; op != scope; op = op->getParentOp())
      ancestors.insert(op->getParentOp());
  }
  // The set must hold no erased op, since a new op may get its address.
  ancestors.erase(scope);
  OpBuilder builder(scope);
  if (isa<FunctionOpInterface>(scope))
    builder.setInsertionPointToStart(&scope->getRegion(0).front());
  identity = combiner.createIdentity(builder, group.front().op->getLoc(),
                                     group.front().getType());
}

Value AccumulatorBuilder::accumulateInBlock(Block &block, Value accumulator) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (OpOperand *operand = operands.lookup(&op)) {
      OpBuilder builder(&op);
      accumulator = accumulator == identity
                        ? operand->get()
                        : combiner.createCombineOp(builder, op.getLoc(),
                                                   accumulator, operand->get());
    } else if (ancestors.erase(&op)) {
      accumulator = accumulateInOp(&op, accumulator);
    }
  }
  return accumulator;
}

/// Replaces `op` with an op that has its regions and one more result.
static Operation *appendResultType(Operation *op, Type type) {
  SmallVector<Type> types(op->getResultTypes());
  types.push_back(type);
  Operation *extended =
      Operation::create(op->getLoc(), op->getName(), types, op->getOperands(),
                        op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                        BlockRange(), op->getNumRegions());
  OpBuilder(op).insert(extended);
  for (auto [from, to] : llvm::zip(op->getRegions(), extended->getRegions()))
    to.takeBody(from);
  op->replaceAllUsesWith(extended->getResults().drop_back());
  op->erase();
  return extended;
}

Value AccumulatorBuilder::accumulateInOp(Operation *op, Value accumulator) {
  op = appendResultType(op, accumulator.getType());
  bool isLoop = isa<LoopLikeOpInterface>(op);
  if (auto loop = dyn_cast<affine::AffineForOp>(op))
    loop.getInitsMutable().append(accumulator);
  else if (isLoop)
    op->insertOperands(op->getNumOperands(), accumulator);
  for (Region &region : op->getRegions()) {
    if (region.empty())
      OpBuilder::atBlockEnd(&region.emplaceBlock())
          .create(op->getLoc(),
                  op->getRegion(0).front().back().getName().getIdentifier(),
                  {});
    Block &block = region.front();
    Value start = isLoop
                      ? block.addArgument(accumulator.getType(), op->getLoc())
                      : accumulator;
    Value end = accumulateInBlock(block, start);
    block.back().insertOperands(block.back().getNumOperands(), end);
  }
  return op->getResults().back();
}

Value AccumulatorBuilder::accumulateInKernel(FunctionOpInterface kernel) {
  Region &body = kernel.getFunctionBody();
  if (body.hasOneBlock())
    return accumulateInBlock(body.front(), identity);

  // A placeholder stands for the accumulator at the start of a block.
  DenseMap<Block *, Value> valueAtEnd;
  valueAtEnd[&body.front()] = accumulateInBlock(body.front(), identity);
  SmallVector<Block *> blocks;
  SmallVector<Operation *> placeholders;
  Block *exit = unifyReturns(kernel)->getBlock();
  for (Block &block : llvm::drop_begin(body)) {
    if (&block != exit && llvm::none_of(block, [&](Operation &op) {
          return operands.contains(&op) || ancestors.contains(&op);
        }))
      continue;
    OpBuilder builder = OpBuilder::atBlockBegin(&block);
    Operation *placeholder = UnrealizedConversionCastOp::create(
        builder, identity.getLoc(), identity.getType(), ValueRange());
    blocks.push_back(&block);
    placeholders.push_back(placeholder);
    valueAtEnd[&block] = accumulateInBlock(block, placeholder->getResult(0));
  }
  Value result = valueAtEnd[exit];
  SmallVector<Value> startValues(blocks.size());
  findReachingValues(valueAtEnd, identity, blocks,
                     [&](size_t i, Value value) { startValues[i] = value; });
  for (auto [placeholder, value] : llvm::zip(placeholders, startValues)) {
    if (result == placeholder->getResult(0))
      result = value;
    placeholder->getResult(0).replaceAllUsesWith(value);
    placeholder->erase();
  }
  return result;
}

Value atomics::accumulateOperands(const AtomicGroup &group, Operation *&scope) {
  AccumulatorBuilder builder(group, scope);
  if (auto kernel = dyn_cast<FunctionOpInterface>(scope))
    return builder.accumulateInKernel(kernel);
  Value result = builder.accumulateInOp(scope, builder.identity);
  scope = result.getDefiningOp();
  return result;
}

Value atomics::recomputeAfter(OpBuilder &builder, Value value, Operation *scope,
                              IRMapping &mapping) {
  auto isAvailable = [&](Value operand) {
    return isAvailableAfter(operand, scope);
  };
  // A copy may execute in a thread that did not execute the original op.
  return cloneBackwardSlice(builder, value, mapping, isAvailable,
                            dropPoisonAndFastMathFlags);
}

void atomics::enterIf(IntegerBuilder &builder, Value condition) {
  auto branch = scf::IfOp::create(builder, condition);
  builder.setInsertionPointToStart(branch.thenBlock());
}

Value atomics::enterIfNotIdentity(IntegerBuilder &builder,
                                  const Combiner &combiner, Value operand) {
  // The source may store poison, but does not branch on it.
  operand = LLVM::FreezeOp::create(builder, operand);
  TypedAttr identity = combiner.getIdentity(operand.getType());
  auto floatIdentity = dyn_cast<FloatAttr>(identity);
  // An op on the identity NaN may change its payload.
  if (floatIdentity && floatIdentity.getValue().isNaN()) {
    enterIf(builder, arith::CmpFOp::create(builder, arith::CmpFPredicate::ORD,
                                           operand, operand));
    return operand;
  }
  APInt identityBits = floatIdentity ? floatIdentity.getValue().bitcastToAPInt()
                                     : cast<IntegerAttr>(identity).getValue();
  Value bits = operand;
  if (floatIdentity)
    bits = arith::BitcastOp::create(
        builder, builder.getIntegerType(identityBits.getBitWidth()), operand);
  enterIf(builder, builder.createCmp(arith::CmpIPredicate::ne, bits,
                                     identityBits.getSExtValue()));
  return operand;
}

void atomics::createGuardedAtomic(IntegerBuilder builder,
                                  const AtomicReduction &atomic, Value operand,
                                  Operation *scope) {
  operand = enterIfNotIdentity(builder, atomic.combiner, operand);
  IRMapping mapping;
  SmallVector<Value> address;
  for (Value value : getAddressOperands(atomic))
    address.push_back(recomputeAfter(builder, value, scope, mapping));
  atomic.createCopy(builder, operand, address.front(),
                    ArrayRef(address).drop_front());
}

void atomics::disableUnrolling(Operation *loop) {
  using namespace vectorization;
  VectorBuilder(loop).disableLoopTransform(loop, LoopTransform::Unroll);
}
