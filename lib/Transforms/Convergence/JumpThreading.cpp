//===- JumpThreading.cpp - Finds and threads edges in a CFG ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "JumpThreading.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "GpuSafe/Transforms/Utils/SSAConstruction.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/IR/Instructions.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// This bounds the search through the ops of a condition, and the search back
/// through single predecessors.
static constexpr unsigned maxConditionDepth = 6;

/// Returns the condition if `block` ends in a two-way branch, or else null.
static Value getTerminatorCondition(Block *block) {
  if (block->empty() || !isa<cf::CondBranchOp, LLVM::CondBrOp>(block->back()))
    return nullptr;
  return block->back().getOperand(0);
}

static SuccessorOperands getEdgeOperands(Block *source,
                                         unsigned successorIndex) {
  return cast<BranchOpInterface>(source->back())
      .getSuccessorOperands(successorIndex);
}

namespace {
/// Folds integers to the constants that they have at the end of the blocks of a
/// `ThreadableEdge`, for the threads on that edge.
class EdgeEvaluator {
public:
  explicit EdgeEvaluator(const ThreadableEdge &edge);
  std::optional<APInt> evaluate(Value value, unsigned depth = 0);

private:
  void addBranchCondition(Block *source, unsigned successorIndex);

  llvm::SmallDenseMap<Value, bool> knownConditions;
  llvm::SmallDenseMap<Value, Value> incomingValues;
};
} // namespace

void EdgeEvaluator::addBranchCondition(Block *source, unsigned successorIndex) {
  if (Value condition = getTerminatorCondition(source))
    knownConditions.try_emplace(condition, successorIndex == 0);
}

EdgeEvaluator::EdgeEvaluator(const ThreadableEdge &edge) {
  Block *source = edge.source;
  unsigned successorIndex = edge.successorIndex;
  for (Block *block : edge.blocks) {
    if (block != edge.blocks.front())
      successorIndex = block->use_begin()->getOperandNumber();
    SuccessorOperands operands = getEdgeOperands(source, successorIndex);
    for (BlockArgument argument : block->getArguments())
      incomingValues[argument] = operands[argument.getArgNumber()];
    addBranchCondition(source, successorIndex);
    source = block;
  }
  // The branches on the only path to the source are known too.
  Block *block = edge.source;
  for (unsigned i = 0; i < maxConditionDepth && block->getSinglePredecessor();
       ++i) {
    BlockOperand &incomingEdge = *block->use_begin();
    block = incomingEdge.getOwner()->getBlock();
    addBranchCondition(block, incomingEdge.getOperandNumber());
  }
}

/// The result is valid only if no block of the edge is the entry of a cycle, so
/// that each value has one dynamic instance on the path.
std::optional<APInt> EdgeEvaluator::evaluate(Value value, unsigned depth) {
  if (!value || depth == maxConditionDepth ||
      !value.getType().isSignlessIntOrIndex())
    return std::nullopt;
  if (auto known = knownConditions.find(value); known != knownConditions.end())
    return APInt(1, known->second);
  if (auto incoming = incomingValues.find(value);
      incoming != incomingValues.end())
    return evaluate(incoming->second, depth + 1);
  ScalarOp op = ScalarOp::match(value);
  if (op.opcode == Opcode::Constant) {
    // A large `index` constant depends on the width of that type.
    std::optional<APInt> constant = getIntConstant(value);
    if (constant && value.getType().isIndex() && !constant->isIntN(31))
      return std::nullopt;
    return constant;
  }
  if (op.operands.size() != 2)
    return std::nullopt;

  std::optional<APInt> lhs = evaluate(op.operands[0], depth + 1);
  std::optional<APInt> rhs = evaluate(op.operands[1], depth + 1);
  for (const std::optional<APInt> &operand : {lhs, rhs})
    if (operand && ((op.opcode == Opcode::And && operand->isZero()) ||
                    (op.opcode == Opcode::Or && operand->isAllOnes())))
      return operand;
  if (!lhs || !rhs)
    return std::nullopt;
  switch (op.opcode) {
  case Opcode::ICmp:
    return APInt(1, llvm::ICmpInst::compare(*lhs, *rhs, op.predicate));
  case Opcode::And:
    return *lhs & *rhs;
  case Opcode::Or:
    return *lhs | *rhs;
  case Opcode::Xor:
    return *lhs ^ *rhs;
  default:
    return std::nullopt;
  }
}

/// Returns false if `block` has an op whose identity matters, or a token, which
/// cannot be a block argument.
static bool isDuplicable(Block *block) {
  return llvm::none_of(*block, [](Operation &op) {
    return isa<LLVM::AllocaOp, LLVM::BlockTagOp, LLVM::NoAliasScopeDeclOp>(
               op) ||
           llvm::any_of(op.getResultTypes(),
                        llvm::IsaPred<LLVM::LLVMTokenType>);
  });
}

/// Appends the edges that determine the terminator of `block` to `edges`.
static void collectEdgesThrough(Block *block,
                                SmallVectorImpl<ThreadableEdge> &edges) {
  Value condition = getTerminatorCondition(block);
  if (!condition || getIntConstant(condition))
    return;
  SmallVector<Block *, 2> blocks = {block};
  if (Block *predecessor = block->getSinglePredecessor())
    blocks.insert(blocks.begin(), predecessor);
  Block *join = blocks.front();
  if (join->getSinglePredecessor() || !llvm::all_of(blocks, isDuplicable))
    return;

  for (BlockOperand &use : join->getUses()) {
    ThreadableEdge edge = {use.getOwner()->getBlock(), use.getOperandNumber(),
                           blocks, 0};
    if (std::optional<APInt> known = EdgeEvaluator(edge).evaluate(condition)) {
      edge.takenSuccessorIndex = known->isZero() ? 1 : 0;
      edges.push_back(edge);
    }
  }
}

void gpusafe::collectThreadableEdges(Region &region,
                                     SmallVectorImpl<ThreadableEdge> &edges) {
  // Any block may need a new argument, so each branch must be able to pass one.
  bool hasOnlyKnownBranches = llvm::all_of(region, [](Block &block) {
    return block.hasNoSuccessors() ||
           isa<cf::BranchOp, cf::CondBranchOp, cf::SwitchOp, LLVM::BrOp,
               LLVM::CondBrOp, LLVM::SwitchOp>(block.back());
  });
  if (!hasOnlyKnownBranches)
    return;
  for (Block &block : region)
    collectEdgesThrough(&block, edges);
}

void gpusafe::threadEdge(const ThreadableEdge &edge) {
  assert(edge.source->getSuccessor(edge.successorIndex) ==
             edge.blocks.front() &&
         "the edge has already been threaded");
  OpBuilder builder(edge.source->getTerminator());
  IRMapping mapping;
  for (Block *block : llvm::reverse(edge.blocks)) {
    Block *clone = builder.createBlock(edge.source->getParent(),
                                       std::next(edge.source->getIterator()));
    mapping.map(block, clone);
    for (BlockArgument argument : block->getArguments())
      mapping.map(argument,
                  clone->addArgument(argument.getType(), argument.getLoc()));
  }
  SmallVector<Value> originals;
  for (Block *block : edge.blocks) {
    builder.setInsertionPointToEnd(mapping.lookup(block));
    llvm::append_range(originals, block->getArguments());
    for (Operation &op : *block) {
      llvm::append_range(originals, op.getResults());
      builder.clone(op, mapping);
    }
  }

  Block *lastClone = mapping.lookup(edge.blocks.back());
  Operation *branch = lastClone->getTerminator();
  ValueRange operands = getEdgeOperands(lastClone, edge.takenSuccessorIndex)
                            .getForwardedOperands();
  Block *destination = edge.getDestination();
  if (isa<LLVM::CondBrOp>(branch))
    LLVM::BrOp::create(builder, branch->getLoc(), operands, destination);
  else
    cf::BranchOp::create(builder, branch->getLoc(), destination, operands);
  branch->erase();
  edge.source->getTerminator()->setSuccessor(
      mapping.lookup(edge.blocks.front()), edge.successorIndex);

  for (Value original : originals)
    repairSSA(original, mapping.lookup(original));
}
