//===- Section.cpp - Straight-line sequences of steps ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Section.h"
#include "GpuSafe/Transforms/Utils/OpMutation.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::gpusafe::workgroup {

void createBranchLike(OpBuilder &builder, Operation *model, Block *successor,
                      ValueRange operands) {
  if (isa<LLVM::LLVMDialect>(model->getDialect()))
    LLVM::BrOp::create(builder, model->getLoc(), operands, successor);
  else
    cf::BranchOp::create(builder, model->getLoc(), successor, operands);
}

std::optional<SectionStep>
SectionStep::match(Operation *op, PostDominanceInfo &postDominance) {
  if (op->getNextNode())
    return SectionStep{op};
  if (!op->getNumSuccessors())
    return std::nullopt;

  // The exit is the first post-dominator before which no other edge enters.
  constexpr size_t maxBlockCount = 64;
  Block *entry = op->getBlock();
  auto *treeNode = postDominance.getNode(entry);
  while (treeNode && (treeNode = treeNode->getIDom()) && treeNode->getBlock()) {
    Block *exit = treeNode->getBlock();
    llvm::SetVector<Block *> blocks;
    blocks.insert(entry);
    for (size_t i = 0; i < blocks.size(); ++i) {
      for (Block *successor : blocks[i]->getSuccessors()) {
        if (successor == entry || blocks.size() > maxBlockCount)
          return std::nullopt;
        if (successor != exit)
          blocks.insert(successor);
      }
    }
    auto isEnteredFromInside = [&](Block *block) {
      return llvm::all_of(block->getPredecessors(), [&](Block *predecessor) {
        return blocks.contains(predecessor);
      });
    };
    ArrayRef<Block *> innerBlocks = blocks.getArrayRef().drop_front();
    if (isEnteredFromInside(exit) &&
        llvm::all_of(innerBlocks, isEnteredFromInside))
      return SectionStep{op, exit, SmallVector<Block *, 0>(innerBlocks)};
  }
  return std::nullopt;
}

void SectionStep::forEachOp(function_ref<void(Operation *)> callback) const {
  op->walk(callback);
  for (Block *block : blocks)
    block->walk(callback);
}

Section::Section(ArrayRef<SectionStep> steps) : steps(steps) {
  SmallVector<Value> values;
  for (const SectionStep &step : steps) {
    step.forEachOp([&](Operation *op) {
      ops.insert(op);
      llvm::append_range(values, op->getResults());
    });
    for (Block *block : step.blocks)
      llvm::append_range(values, block->getArguments());
    if (step.exit)
      llvm::append_range(values, step.exit->getArguments());
  }
  for (Value value : values) {
    SmallVector<OpOperand *> uses;
    for (OpOperand &use : value.getUses())
      if (!contains(use.getOwner()))
        uses.push_back(&use);
    if (uses.empty())
      continue;
    liveOuts.push_back(value);
    liveOutUses.push_back(std::move(uses));
  }
}

void Section::replaceLiveOuts(ValueRange values) {
  for (auto [uses, value] : llvm::zip_equal(liveOutUses, values))
    for (OpOperand *use : uses)
      use->set(value);
}

static void insertCode(OpBuilder &builder, Block &code) {
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                             code.getOperations());
}

void Section::replaceWithIfs(ArrayRef<Replacement> replacements) {
  IntegerBuilder builder(getFirstOp());
  if (!replacements.front().condition) {
    insertCode(builder, *replacements.front().code);
    replaceLiveOuts(replacements.front().liveOuts);
    for (const SectionStep &step : llvm::reverse(steps))
      step.op->erase();
    return;
  }
  for (const Replacement &replacement : replacements) {
    auto ifOp = scf::IfOp::create(builder, ValueRange(liveOuts).getTypes(),
                                  replacement.condition, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
    if (&replacement == replacements.begin())
      replaceLiveOuts(ifOp.getResults());
    else
      scf::YieldOp::create(builder, ifOp.getResults());
    builder.setInsertionPointToEnd(ifOp.thenBlock());
    insertCode(builder, *replacement.code);
    scf::YieldOp::create(builder, replacement.liveOuts);
    builder.setInsertionPointToEnd(ifOp.elseBlock());
  }
  auto yield = scf::YieldOp::create(builder, liveOuts);
  for (const SectionStep &step : steps)
    step.op->moveBefore(yield);
}

void Section::replaceWithBranches(ArrayRef<Replacement> replacements) {
  IntegerBuilder builder(getFirstOp());
  Operation *model = llvm::find_if(steps, [](const SectionStep &step) {
                       return step.exit;
                     })->op;
  Operation *nextOp = getNextOp();
  Block *head = getFirstOp()->getBlock();
  Block *original = splitBlockBefore(getFirstOp());
  builder.setInsertionPointToEnd(nextOp->getBlock());
  Block *tail = nextOp->getBlock()->splitBlock(nextOp);
  createBranchLike(builder, model, tail, liveOuts);
  for (Value value : liveOuts)
    tail->addArgument(value.getType(), value.getLoc());
  replaceLiveOuts(tail->getArguments());

  builder.setInsertionPointToEnd(head);
  for (const Replacement &replacement : replacements) {
    Block *next = nullptr;
    if (Value condition = replacement.condition) {
      Block *test = builder.getBlock();
      Block *body = builder.createBlock(original);
      next = &replacement == &replacements.back()
                 ? original
                 : builder.createBlock(original);
      builder.setInsertionPointToEnd(test);
      if (isa<LLVM::LLVMDialect>(model->getDialect()))
        LLVM::CondBrOp::create(builder, condition, body, next);
      else
        cf::CondBranchOp::create(builder, condition, body, next);
      builder.setInsertionPointToEnd(body);
    }
    insertCode(builder, *replacement.code);
    createBranchLike(builder, model, tail, replacement.liveOuts);
    if (next)
      builder.setInsertionPointToEnd(next);
  }
  IRRewriter rewriter(builder);
  (void)eraseUnreachableBlocks(rewriter, *head->getParent());
}

void Section::replace(ArrayRef<Replacement> replacements) {
  assert((replacements.size() == 1 || replacements.back().condition) &&
         "a replacement without a condition must be the only one");
  if (llvm::any_of(steps, [](const SectionStep &step) { return step.exit; }))
    replaceWithBranches(replacements);
  else
    replaceWithIfs(replacements);
}

} // namespace mlir::gpusafe::workgroup
