//===- LoopLowering.cpp - Lowers loops and scf.index_switch ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A parallel loop becomes a nest of scf.for ops. An scf.for runs one iteration
// for each value `lb + k * step` below `ub`, even if the first value that is
// not below `ub` exceeds the type:
//
//   scf.for %i = 0 to 127 step 100 : i8    // 0 and 100, but not 200 = -56
//
// Upstream's lowering is used if that increment cannot wrap. Otherwise the
// latch decides whether to continue, by a comparison that is exact.

#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"
#include "IntegerRange.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Moves the ops of `block` other than its terminator to the insertion point,
/// with `arguments` for its arguments.
static void inlineBlockBody(RewriterBase &rewriter, Block &block,
                            ValueRange arguments) {
  rewriter.replaceAllUsesWith(block.getArguments(), arguments);
  rewriter.getInsertionBlock()->getOperations().splice(
      rewriter.getInsertionPoint(), block.getOperations(), block.begin(),
      std::prev(block.end()));
}

void gpusafe::replaceWithLoopNest(RewriterBase &rewriter, Operation *op,
                                  ValueRange lowerBounds,
                                  ValueRange upperBounds, ValueRange steps,
                                  ValueRange initialValues,
                                  AccumulateFn accumulate) {
  auto buildBody = [&](OpBuilder &, Location, ValueRange inductionVariables,
                       ValueRange accumulators) -> scf::ValueVector {
    inlineBlockBody(rewriter, op->getRegion(0).front(), inductionVariables);
    return accumulate(accumulators);
  };
  scf::LoopNest nest =
      scf::buildLoopNest(rewriter, op->getLoc(), lowerBounds, upperBounds,
                         steps, initialValues, buildBody);
  rewriter.replaceOp(op, nest.results);
}

void gpusafe::lowerParallelLoop(RewriterBase &rewriter, scf::ParallelOp op) {
  auto reduce = cast<scf::ReduceOp>(op.getBody()->getTerminator());
  auto accumulate = [&](ValueRange accumulators) {
    SmallVector<Value> results;
    for (auto [index, combiner] : llvm::enumerate(reduce.getReductions())) {
      inlineBlockBody(rewriter, combiner.front(),
                      {accumulators[index], reduce.getOperand(index)});
      results.push_back(combiner.front().getTerminator()->getOperand(0));
    }
    return results;
  };
  replaceWithLoopNest(rewriter, op, op.getLowerBound(), op.getUpperBound(),
                      op.getStep(), op.getInitVals(), accumulate);
}

LogicalResult gpusafe::lowerForallLoop(RewriterBase &rewriter,
                                       scf::ForallOp op) {
  if (!op.getOutputs().empty())
    return op.emitOpError("cannot be lowered with the tensors in "
                          "'shared_outs'; bufferize it first");
  SmallVector<Value> lowerBounds = op.getLowerBound(rewriter);
  SmallVector<Value> upperBounds = op.getUpperBound(rewriter);
  SmallVector<Value> steps = op.getStep(rewriter);
  replaceWithLoopNest(rewriter, op, lowerBounds, upperBounds, steps, {},
                      [](ValueRange) { return SmallVector<Value>(); });
  return success();
}

/// Returns whether each iteration of `op` accesses a memref at the induction
/// variable, which is then within the bounds of that memref.
static bool isInductionVariableInBounds(scf::ForOp op) {
  return op.getInductionVar().getType().isIndex() &&
         llvm::any_of(op.getInductionVar().getUses(), [&](OpOperand &use) {
           Operation *user = use.getOwner();
           bool isIndex =
               isa<memref::LoadOp>(user) ||
               (isa<memref::StoreOp>(user) && use.getOperandNumber());
           return isIndex && user->getBlock() == op.getBody();
         });
}

/// Returns whether the increment of the last iteration of `op` may wrap.
static bool mayIncrementWrap(scf::ForOp op, unsigned indexWidth) {
  llvm::ConstantRange step = computeIntegerRange(op.getStep(), indexWidth);
  llvm::ConstantRange upperBound =
      isInductionVariableInBounds(op)
          ? llvm::ConstantRange::getFull(maxMemRefSizeBits)
                .zextOrTrunc(indexWidth)
          : computeIntegerRange(op.getUpperBound(), indexWidth);
  // The increment is at most `ub - 1 + step`.
  bool overflows = false;
  if (op.getUnsignedCmp())
    (void)upperBound.getUnsignedMax().uadd_ov(step.getUnsignedMax() - 1,
                                              overflows);
  else
    (void)upperBound.getSignedMax().sadd_ov(step.getSignedMax() - 1, overflows);
  return overflows;
}

LoopExitTest gpusafe::selectLoopExitTest(scf::ForOp op) {
  if (matchPattern(op.getStep(), m_One()) || op->hasAttr(noWrapAttrName))
    return LoopExitTest::NextValue;
  unsigned indexWidth = DataLayout::closest(op).getTypeSizeInBits(
      IndexType::get(op.getContext()));
  if (!mayIncrementWrap(op, indexWidth))
    return LoopExitTest::NextValue;
  if (!op.getUnsignedCmp() &&
      computeIntegerRange(op.getLowerBound(), indexWidth).isAllNonNegative())
    return LoopExitTest::UnsignedNextValue;
  return LoopExitTest::RemainingDistance;
}

/// Returns whether the iteration after that of `current` runs. `next` is the
/// wrapping sum of `current` and the step.
static Value createContinueCondition(OpBuilder &builder, scf::ForOp op,
                                     Value current, Value next,
                                     LoopExitTest test) {
  Location loc = op.getLoc();
  // The sum of two non-negative values is exact as an unsigned value.
  if (test == LoopExitTest::UnsignedNextValue)
    return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ult, next,
                                 op.getUpperBound());
  // So is the difference, because `current` is below the upper bound.
  Value remaining =
      arith::SubIOp::create(builder, loc, op.getUpperBound(), current);
  return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ult,
                               op.getStep(), remaining);
}

/// With the exact test, LLVM can compute the trip count. It would then unroll
/// the loop at run time, which it does not do with upstream's test.
static void disableRuntimeUnrolling(cf::BranchOp latch) {
  MLIRContext *context = latch.getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, {}, {}, /*runtimeDisable=*/BoolAttr::get(context, true), {}, {},
      {}, {});
  latch->setDiscardableAttr(
      "loop_annotation",
      LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, unroll, {}, {}, {}, {},
                                    {}, {}, {}, {}, {}, {}, {}));
}

// WORKAROUND(scf-for-wrapping-increment, llvm/llvm-project#203713): upstream
// compares the induction variable after its increment has wrapped, and so
// continues past the upper bound.
void gpusafe::lowerWrappingLoop(RewriterBase &rewriter, scf::ForOp op,
                                LoopExitTest test) {
  assert(test != LoopExitTest::NextValue && "upstream lowers such a loop");
  // The blocks are those of upstream's lowering. The header has one more
  // argument, the condition.
  Location loc = op.getLoc();
  Block *preheader = op->getBlock();
  Block *exit = rewriter.splitBlock(preheader, op->getIterator());
  Block *header = &op.getRegion().front();
  Block *body = rewriter.splitBlock(header, header->begin());
  Operation *yield = op.getRegion().back().getTerminator();
  rewriter.inlineRegionBefore(op.getRegion(), exit);
  Value current = header->getArgument(0);
  SmallVector<Value> results(header->getArguments().drop_front());
  rewriter.setInsertionPointToEnd(header);
  cf::CondBranchOp::create(rewriter, loc,
                           header->addArgument(rewriter.getI1Type(), loc), body,
                           exit);
  auto branchToHeader = [&](Value value, ValueRange carried, Value condition) {
    SmallVector<Value> operands = {value};
    llvm::append_range(operands, carried);
    operands.push_back(condition);
    return cf::BranchOp::create(rewriter, loc, header, operands);
  };

  rewriter.setInsertionPointToEnd(preheader);
  Value isEntered =
      arith::CmpIOp::create(rewriter, loc,
                            op.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                : arith::CmpIPredicate::slt,
                            op.getLowerBound(), op.getUpperBound());
  branchToHeader(op.getLowerBound(), op.getInitArgs(), isEntered);

  rewriter.setInsertionPoint(yield);
  Value next = arith::AddIOp::create(rewriter, loc, current, op.getStep());
  Value continues = createContinueCondition(rewriter, op, current, next, test);
  cf::BranchOp latch = branchToHeader(next, yield->getOperands(), continues);
  disableRuntimeUnrolling(latch);
  // An annotation of `op` replaces that one.
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (isa<LLVM::LLVMDialect>(attribute.getValue().getDialect()))
      latch->setDiscardableAttr(attribute.getName(), attribute.getValue());
  rewriter.eraseOp(yield);
  rewriter.replaceOp(op, results);
}

// WORKAROUND(scf-index-switch-truncation, llvm/llvm-project#111589): upstream
// truncates the key and the case values to 32 bits.
LogicalResult gpusafe::lowerIndexSwitch(scf::IndexSwitchOp op,
                                        PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Block *entry = op->getBlock();
  Block *join = rewriter.splitBlock(entry, op->getIterator());
  for (Type type : op.getResultTypes())
    join->addArgument(type, loc);
  auto inlineCase = [&](Region &region) {
    Block *first = &region.front();
    Operation *yield = region.back().getTerminator();
    rewriter.setInsertionPoint(yield);
    rewriter.replaceOpWithNewOp<cf::BranchOp>(yield, join,
                                              yield->getOperands());
    rewriter.inlineRegionBefore(region, join);
    return first;
  };
  SmallVector<Block *> destinations =
      llvm::map_to_vector(op.getCaseRegions(), inlineCase);
  Block *defaultDestination = inlineCase(op.getDefaultRegion());

  rewriter.setInsertionPointToEnd(entry);
  Value key = arith::IndexCastOp::create(rewriter, loc, rewriter.getI64Type(),
                                         op.getArg());
  auto values = llvm::map_to_vector(op.getCases(), [](int64_t value) {
    return APInt(64, value, /*isSigned=*/true);
  });
  cf::SwitchOp::create(rewriter, loc, key, defaultDestination, ValueRange(),
                       values, destinations,
                       SmallVector<ValueRange>(destinations.size()));
  rewriter.replaceOp(op, join->getArguments());
  return success();
}
