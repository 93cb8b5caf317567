//===- UnrollShuffleLoops.cpp - Unrolls loops of shuffles -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A butterfly is often a loop over its offsets, which only unrolling reveals:
//
//   for (int offset = 16; offset > 0; offset /= 2)
//     x += __shfl_xor_sync(~0u, x, offset);
//
// The loop may be an scf.for, an scf.while, or a block that branches to itself.
// Its trip count is found by evaluating the constants that it carries.

#include "CombineReductions.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/IntegerBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// A loop that executes `header`, and then `latch` unless it exits.
struct ShuffleLoop {
  /// The structured op, or the terminator of `header`.
  Operation *op;
  Block *header, *latch;
  /// The first arguments of `header`.
  SmallVector<Value> initialValues;
};

class ShuffleLoopUnroller {
public:
  ShuffleLoopUnroller(KernelContext &context, LaneModel &laneModel,
                      const ShuffleLoop &loop)
      : context(context), laneModel(laneModel), loop(loop) {}

  /// Returns how often the header executes, if that is a small constant.
  std::optional<unsigned> computeTripCount();
  void unroll(unsigned tripCount);

private:
  std::optional<APInt> evaluate(Value value, unsigned depth = 6);
  void bindArguments(Block *block, ValueRange operands);
  /// Returns the operands that `header` passes on if the loop continues.
  ValueRange getContinueOperands() const;

  KernelContext &context;
  LaneModel &laneModel;
  ShuffleLoop loop;
  DenseMap<Value, std::optional<APInt>> arguments;
};
} // namespace

static constexpr unsigned maxShuffleTripCount = 7;

std::optional<APInt> ShuffleLoopUnroller::evaluate(Value value,
                                                   unsigned depth) {
  if (!value.getType().isSignlessIntOrIndex() || depth == 0)
    return std::nullopt;
  unsigned width = getIntWidth(value.getType(), context.getIndexWidth());
  if (std::optional<APInt> constant = getIntConstant(value))
    return constant->sextOrTrunc(width);
  Operation *op = value.getDefiningOp();
  if (!op)
    return arguments.lookup(value);
  if (op->getNumOperands() == 0) {
    std::optional<LaneOpSummary> summary = laneModel.getLaneOpSummary(op, {});
    if (summary && summary->kind == LaneOpKind::SubgroupSize)
      return APInt(width, context.getSubgroupSize());
    return std::nullopt;
  }
  std::optional<APInt> lhs = evaluate(op->getOperands().front(), depth - 1);
  std::optional<APInt> rhs =
      lhs ? evaluate(op->getOperands().back(), depth - 1) : std::nullopt;
  if (!rhs)
    return std::nullopt;
  if (isa<arith::DivUIOp, arith::DivSIOp, LLVM::UDivOp, LLVM::SDivOp>(op) &&
      lhs->isNonNegative() && rhs->isStrictlyPositive())
    return lhs->udiv(*rhs);
  ScalarOp scalarOp = ScalarOp::match(value);
  switch (scalarOp.opcode) {
  case Opcode::Add:
    return *lhs + *rhs;
  case Opcode::Sub:
    return *lhs - *rhs;
  case Opcode::Mul:
    return *lhs * *rhs;
  case Opcode::CastSigned:
    return lhs->sextOrTrunc(width);
  case Opcode::CastUnsigned:
    return lhs->zextOrTrunc(width);
  case Opcode::ICmp:
    return APInt(1, llvm::ICmpInst::compare(*lhs, *rhs, scalarOp.predicate));
  case Opcode::Shift:
    if (lhs->isNegative() || rhs->uge(width))
      return std::nullopt;
    return scalarOp.shiftKind == ShiftKind::Left ? lhs->shl(*rhs)
                                                 : lhs->lshr(*rhs);
  default:
    return std::nullopt;
  }
}

void ShuffleLoopUnroller::bindArguments(Block *block, ValueRange operands) {
  auto values = llvm::map_to_vector(
      operands, [&](Value operand) { return evaluate(operand); });
  for (auto [argument, value] : llvm::zip(block->getArguments(), values))
    arguments[argument] = value;
}

ValueRange ShuffleLoopUnroller::getContinueOperands() const {
  Operation *terminator = &loop.header->back();
  if (auto branch = dyn_cast<BranchOpInterface>(terminator))
    return branch
        .getSuccessorOperands(terminator->getSuccessor(0) != loop.header)
        .getForwardedOperands();
  return terminator->getOperands().drop_front(loop.latch ? 1 : 0);
}

std::optional<unsigned> ShuffleLoopUnroller::computeTripCount() {
  if (auto forOp = dyn_cast<scf::ForOp>(loop.op)) {
    std::optional<APInt> start = evaluate(forOp.getLowerBound());
    std::optional<APInt> end = evaluate(forOp.getUpperBound());
    std::optional<APInt> step = evaluate(forOp.getStep());
    // Within these bounds, signed and unsigned comparisons agree.
    auto isSmall = [](const std::optional<APInt> &bound) {
      return bound && bound->isNonNegative() && bound->ult(1024);
    };
    if (!isSmall(start) || !isSmall(end) || !isSmall(step) || step->isZero() ||
        end->ule(*start))
      return std::nullopt;
    uint64_t count =
        llvm::divideCeil((*end - *start).getZExtValue(), step->getZExtValue());
    return count <= maxShuffleTripCount ? std::optional<unsigned>(count)
                                        : std::nullopt;
  }
  Operation *terminator = &loop.header->back();
  bool continuesIf = loop.latch || terminator->getSuccessor(0) == loop.header;
  bindArguments(loop.header, loop.initialValues);
  for (unsigned count = 1; count <= maxShuffleTripCount; ++count) {
    std::optional<APInt> condition = evaluate(terminator->getOperand(0));
    if (!condition)
      return std::nullopt;
    if (condition->getBoolValue() != continuesIf)
      return count;
    bindArguments(loop.latch ? loop.latch : loop.header, getContinueOperands());
    if (loop.latch)
      bindArguments(loop.header, loop.latch->back().getOperands());
  }
  return std::nullopt;
}

void ShuffleLoopUnroller::unroll(unsigned tripCount) {
  bool isStructured = loop.op->getNumRegions() != 0;
  IntegerBuilder builder(isStructured ? loop.op : &loop.header->front());
  auto getBody = [](Block *block) {
    return llvm::to_vector(
        llvm::make_pointer_range(block->without_terminator()));
  };
  SmallVector<Operation *> headerOps = getBody(loop.header);
  IRMapping mapping;
  SmallVector<Value> values = loop.initialValues;
  arguments.clear();
  auto cloneBlock = [&](Block *block, ArrayRef<Operation *> ops,
                        ValueRange results) {
    for (auto [argument, value] : llvm::zip(block->getArguments(), values)) {
      std::optional<APInt> constant = evaluate(value);
      mapping.map(argument, constant && constant->getBitWidth() <= 64
                                ? builder.createConstantLike(
                                      value, constant->getSExtValue())
                                : value);
    }
    for (Operation *op : ops)
      builder.clone(*op, mapping);
    values = llvm::map_to_vector(
        results, [&](Value result) { return mapping.lookupOrDefault(result); });
  };

  auto forOp = dyn_cast<scf::ForOp>(loop.op);
  for (unsigned iteration : llvm::seq(tripCount)) {
    if (forOp)
      values.insert(
          values.begin(),
          builder.createAdd(forOp.getLowerBound(),
                            builder.createMul(forOp.getStep(), iteration)));
    cloneBlock(loop.header, headerOps, getContinueOperands());
    if (loop.latch && iteration + 1 < tripCount)
      cloneBlock(loop.latch, getBody(loop.latch),
                 loop.latch->back().getOperands());
  }
  if (isStructured) {
    loop.op->replaceAllUsesWith(values);
    return loop.op->erase();
  }

  // The later blocks use the values of the last iteration.
  unsigned exitIndex = loop.op->getSuccessor(0) == loop.header;
  builder.setInsertionPoint(loop.op);
  LLVM::BrOp::create(builder,
                     cast<BranchOpInterface>(loop.op)
                         .getSuccessorOperands(exitIndex)
                         .getForwardedOperands(),
                     loop.op->getSuccessor(exitIndex));
  loop.op->erase();
  for (Operation *op : llvm::reverse(headerOps)) {
    op->replaceAllUsesWith(mapping.lookup(op));
    op->erase();
  }
  for (BlockArgument argument : loop.header->getArguments())
    argument.replaceAllUsesWith(mapping.lookup(argument));
}

/// Returns the loop whose body is `block`.
static std::optional<ShuffleLoop> matchShuffleLoop(Block *block) {
  if (auto loop = dyn_cast<scf::ForOp>(block->getParentOp()))
    return ShuffleLoop{loop, block, nullptr, loop.getInitArgs()};
  if (auto loop = dyn_cast<scf::WhileOp>(block->getParentOp()))
    return ShuffleLoop{loop, loop.getBeforeBody(), loop.getAfterBody(),
                       loop.getInits()};
  auto terminator = dyn_cast<LLVM::CondBrOp>(block->back());
  if (!terminator || llvm::count(block->getSuccessors(), block) != 1 ||
      llvm::range_size(block->getUses()) != 2)
    return std::nullopt;
  for (BlockOperand &edge : block->getUses())
    if (auto entry = dyn_cast<BranchOpInterface>(edge.getOwner());
        entry && entry != terminator)
      return ShuffleLoop{terminator, block, nullptr,
                         entry.getSuccessorOperands(edge.getOperandNumber())
                             .getForwardedOperands()};
  return std::nullopt;
}

void reductions::unrollShuffleLoops(KernelContext &context,
                                    LaneModel &laneModel,
                                    ArrayRef<Operation *> shuffles) {
  constexpr size_t maxOpCount = 64;
  SetVector<Operation *> visited;
  SmallVector<ShuffleLoop> loops;
  for (Operation *shuffle : shuffles) {
    std::optional<ShuffleLoop> loop = matchShuffleLoop(shuffle->getBlock());
    // A loop in the body would be erased before its turn.
    auto isSmall = [](Block *block) {
      return !block || (block->getOperations().size() <= maxOpCount &&
                        llvm::none_of(*block, [](Operation &op) {
                          return op.getNumRegions() != 0;
                        }));
    };
    if (loop && isSmall(loop->header) && isSmall(loop->latch) &&
        visited.insert(loop->op))
      loops.push_back(*loop);
  }
  for (const ShuffleLoop &stale : loops) {
    // Unrolling an earlier loop may have replaced the initial values.
    ShuffleLoop loop = *matchShuffleLoop(stale.header);
    ShuffleLoopUnroller unroller(context, laneModel, loop);
    if (std::optional<unsigned> tripCount = unroller.computeTripCount()) {
      context.reportSuccess(loop.op, "unrolled a loop of shuffles");
      unroller.unroll(*tripCount);
    }
  }
}
