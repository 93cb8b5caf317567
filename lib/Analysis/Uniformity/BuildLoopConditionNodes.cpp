//===- BuildLoopConditionNodes.cpp - Cancellation in loop conditions ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In this loop every thread executes %n iterations, even if %start is
// divergent:
//
//   %end = arith.addi %start, %n : index
//   scf.for %i = %start to %end step %c1 { ... }
//
// The lattice shows that only if it has a table for %start. So the addends that
// the initial value of an induction variable shares with its bound are
// cancelled symbolically, which assumes that the sums do not overflow.

#include "DependenceGraph.h"
#include "GpuSafe/Analysis/ControlFlow/Induction.h"
#include "GpuSafe/Models/Branches.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::gpusafe;
using Node = DependenceGraph::Node;

/// Appends the addends of `root` to `terms`. It looks through sign extensions.
static void collectAddends(Value root, SmallVectorImpl<Value> &terms) {
  constexpr unsigned maxTerms = 16;
  SmallVector<Value> worklist = {root};
  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (terms.size() + worklist.size() < maxTerms && op &&
        isa<arith::AddIOp, index::AddOp, LLVM::AddOp, arith::ExtSIOp,
            arith::IndexCastOp, LLVM::SExtOp>(op) &&
        getTrackedBitWidth(op->getOperand(0).getType()) >= 32 &&
        getTrackedBitWidth(op->getOperand(0).getType()) <=
            getTrackedBitWidth(value.getType()))
      llvm::append_range(worklist, op->getOperands());
    else
      terms.push_back(value);
  }
}

/// Matches `value` if it is an induction variable of a loop that contains
/// `useBlock`.
static std::optional<InductionDescriptor>
matchEnclosingInduction(DeviceCallGraph &callGraph, Value value,
                        Block *useBlock) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return std::nullopt;
  Block *header = argument.getOwner();
  if (auto loop = dyn_cast<scf::ForOp>(header->getParentOp());
      loop && value == loop.getInductionVar())
    return matchInduction(argument);
  // These tests avoid building the CFG for most block arguments.
  if (header->isEntryBlock() || header->getParent() != useBlock->getParent() ||
      !llvm::hasNItems(header->getUses(), 2))
    return std::nullopt;
  SyncDependenceAnalysis &cfg =
      callGraph.getSyncDependenceAnalysis(*header->getParent());
  std::optional<InductionDescriptor> induction = matchInduction(argument, cfg);
  if (!induction ||
      !cfg.getTemporalDivergenceBranches(header, useBlock).empty())
    return std::nullopt;
  // A step that is defined inside the loop may have been divergent in an
  // earlier iteration.
  unsigned stepNode = cfg.getNode(induction->step.getParentBlock());
  if (stepNode != noNode &&
      cfg.getDominators().dominates(cfg.getNode(header), stepNode) &&
      !matchPattern(induction->step, m_Constant()))
    return std::nullopt;
  return induction;
}

/// Returns whether `value` is `base` plus an offset, or a signed maximum of two
/// such sums, and appends the offsets.
static bool collectOffsetsFrom(Value value, Value base, bool allowsMaximum,
                               SmallVectorImpl<Value> &offsets) {
  ScalarOp view = ScalarOp::match(value);
  if (view.opcode == Opcode::SMax && allowsMaximum)
    return llvm::all_of(view.operands, [&](Value operand) {
      return collectOffsetsFrom(operand, base, /*allowsMaximum=*/false,
                                offsets);
    });
  if (view.opcode != Opcode::Add || !llvm::is_contained(view.operands, base))
    return false;
  offsets.push_back(view.operands[view.operands[0] == base]);
  return true;
}

/// Returns `node`, the node of `view`, refined if that is a loop's guard or
/// trip count from which the start cancels: `start < start + n`, `end - start`
/// or `end + ~start`, where `end` is `max(start + n, start + 1)`. Nothing shows
/// that these sums do not overflow, so only the optimistic mode assumes that.
Node *DependenceGraph::cancelLoopStart(Node *node, const ScalarOp &view,
                                       Block *useBlock) {
  bool isGuard =
      view.opcode == Opcode::ICmp && llvm::CmpInst::isSigned(view.predicate);
  if (!assumptions->isOptimistic ||
      (!isGuard && view.opcode != Opcode::Sub && view.opcode != Opcode::Add))
    return node;
  for (unsigned side : {0, 1}) {
    Value start = view.operands[side];
    if (view.opcode == Opcode::Add) {
      ScalarOp complement = ScalarOp::match(start);
      if (complement.opcode != Opcode::Xor ||
          !getIntConstant(complement.operands[1]).value_or(APInt()).isAllOnes())
        continue;
      start = complement.operands[0];
    }
    SmallVector<Value> offsets;
    if (getTrackedBitWidth(start.getType()) < 32 ||
        !collectOffsetsFrom(view.operands[1 - side], start,
                            /*allowsMaximum=*/true, offsets))
      continue;
    NodeList inputs;
    for (Value offset : offsets)
      inputs.push_back(getUseNode(offset, useBlock));
    return createNode(Transfer::MostUniform,
                      {node, createNode(UniformityLatticeValue(), inputs)});
  }
  return node;
}

/// An unrolled loop may start where an optional loop for the remaining
/// iterations ends. If `start` is that end, returns the start of the remainder
/// loop, and appends to `inputs` what the distance between the two depends on.
/// Otherwise returns `start`.
Value DependenceGraph::skipRemainderLoop(Value start, NodeList &inputs) {
  auto phi = dyn_cast<BlockArgument>(start);
  if (!phi || phi.getOwner()->isEntryBlock() ||
      !llvm::hasNItems(phi.getOwner()->getUses(), 2))
    return start;
  Block *join = phi.getOwner();
  SyncDependenceAnalysis &cfg =
      callGraph.getSyncDependenceAnalysis(*join->getParent());
  SmallVector<Value, 2> incoming;
  SmallVector<SyncDependenceAnalysis::LabeledEdge, 2> edges;
  for (BlockOperand &edge : join->getUses()) {
    edges.emplace_back(cfg.getNode(edge.getOwner()->getBlock()), edges.size());
    incoming.push_back(getIncomingValue(phi, edge));
    if (!incoming.back() || edges.back().first == noNode)
      return start;
  }
  for (unsigned side : {0, 1}) {
    auto increment = incoming[side].getDefiningOp<LLVM::AddOp>();
    if (!increment || cfg.isCycleEntry(join))
      continue;
    std::optional<InductionDescriptor> induction = matchEnclosingInduction(
        callGraph, increment.getLhs(), increment->getBlock());
    if (!induction || induction->start != incoming[1 - side] ||
        induction->step != increment.getRhs())
      continue;
    inputs.push_back(getUseNode(induction->step, join));
    auto branchSets = llvm::to_vector(cfg.getTemporalDivergenceBranches(
        increment.getLhs().getParentBlock(), join));
    branchSets.push_back(cfg.getSyncDependences(cfg.getNode(join), edges));
    for (SyncDependenceAnalysis::Branches branches : branchSets)
      if (!branches.empty())
        inputs.push_back(getBranchSetNode(branches));
    return induction->start;
  }
  return start;
}

/// Returns `condition`, which compares `lhs` with `rhs` in `useBlock`, refined
/// by the addends that cancel.
Node *DependenceGraph::cancelCommonAddends(Node *condition, Value lhs,
                                           Value rhs, Block *useBlock) {
  if (Operation *bound = rhs.getDefiningOp();
      assumptions->isStrict ||
      (bound && bound->hasTrait<OpTrait::ConstantLike>()))
    return condition;
  std::array<SmallVector<Value>, 2> sides;
  collectAddends(lhs, sides[0]);
  collectAddends(rhs, sides[1]);
  for (unsigned side : {0, 1}) {
    for (auto [index, addend] : llvm::enumerate(sides[side])) {
      std::optional<InductionDescriptor> induction =
          matchEnclosingInduction(callGraph, addend, useBlock);
      if (!induction)
        continue;
      SmallVector<Value> terms, others = sides[1 - side];
      NodeList inputs;
      collectAddends(skipRemainderLoop(induction->start, inputs), terms);
      size_t startTermCount = terms.size();
      llvm::erase_if(terms, [&](Value term) {
        auto *match = llvm::find(others, term);
        if (match == others.end())
          return false;
        others.erase(match);
        return true;
      });
      if (terms.size() == startTermCount)
        continue;
      terms.append(others);
      terms.append(sides[side].begin(), sides[side].begin() + index);
      terms.append(sides[side].begin() + index + 1, sides[side].end());
      inputs.push_back(getUseNode(induction->step, useBlock));
      for (Value term : terms)
        inputs.push_back(getUseNode(term, useBlock));
      return createNode(
          Transfer::MostUniform,
          {condition, createNode(UniformityLatticeValue(), inputs)});
    }
  }
  return condition;
}
