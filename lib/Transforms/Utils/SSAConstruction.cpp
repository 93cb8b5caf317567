//===- SSAConstruction.cpp - SSA form for one variable --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// On-demand SSA construction after Braun et al., "Simple and Efficient
// Construction of Static Single Assignment Form". Each block in which the
// variable is live gets a tentative phi. A phi is *trivial* if all its inputs
// other than itself are one value; it is replaced by that value. The remaining
// phis become block arguments. With x assigned %a in ^left and %b in ^right:
//
//   ^left:  cf.br ^join           ^left:  cf.br ^join(%a)
//   ^right: cf.br ^join    ==>    ^right: cf.br ^join(%b)
//   ^join:  use x                 ^join(%x): use %x

#include "GpuSafe/Transforms/Utils/SSAConstruction.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

#include <deque>

using namespace mlir;

namespace {
/// An assigned `value`, or the phi at the start of `block`.
struct ReachingDefinition {
  /// Follows the chain of replacements to its end, with path compression.
  ReachingDefinition *resolve() {
    ReachingDefinition *last = this;
    while (last->replacement)
      last = last->replacement;
    for (ReachingDefinition *current = this; current != last;)
      current = std::exchange(current->replacement, last);
    return last;
  }

  Value value;
  Block *block = nullptr;
  ReachingDefinition *replacement = nullptr;
  /// The inputs of a phi, in the order of the predecessors of `block`.
  SmallVector<ReachingDefinition *, 2> incoming = {};
  SmallVector<ReachingDefinition *, 2> users = {};
};
} // namespace

/// Replaces the trivial phis in `worklist`, transitively. A phi without any
/// input other than itself is replaced by `initial`.
static void removeTrivialPhis(SmallVector<ReachingDefinition *> worklist,
                              ReachingDefinition *initial) {
  while (!worklist.empty()) {
    ReachingDefinition *phi = worklist.pop_back_val();
    if (phi->replacement)
      continue;
    ReachingDefinition *uniqueSource = nullptr;
    bool isTrivial = true;
    for (ReachingDefinition *input : phi->incoming) {
      ReachingDefinition *source = input->resolve();
      if (source == phi || source == uniqueSource)
        continue;
      if (uniqueSource) {
        isTrivial = false;
        break;
      }
      uniqueSource = source;
    }
    if (!isTrivial)
      continue;
    phi->replacement = uniqueSource ? uniqueSource : initial;
    SmallVector<ReachingDefinition *, 2> &users = phi->replacement->users;
    // A user can become trivial only if it reads both phi and replacement, so
    // revisiting the shorter list of users suffices.
    if (phi->users.size() > users.size())
      std::swap(phi->users, users);
    llvm::append_range(worklist, phi->users);
    llvm::append_range(users, phi->users);
    if (phi->replacement->block)
      worklist.push_back(phi->replacement);
  }
}

void gpusafe::findReachingValues(const DenseMap<Block *, Value> &valueAtEnd,
                                 Value initial, ArrayRef<Block *> blocks,
                                 function_ref<void(size_t, Value)> callback) {
  std::deque<ReachingDefinition> definitions;
  DenseMap<Value, ReachingDefinition *> definitionByValue;
  DenseMap<Block *, ReachingDefinition *> phiByBlock;
  SmallVector<ReachingDefinition *> phis;
  auto getAssignment = [&](Value value) {
    ReachingDefinition *&entry = definitionByValue[value];
    if (!entry)
      entry = &definitions.emplace_back(ReachingDefinition{value});
    return entry;
  };
  auto getOrCreatePhi = [&](Block *block) {
    ReachingDefinition *&entry = phiByBlock[block];
    if (!entry) {
      entry = &definitions.emplace_back(ReachingDefinition{nullptr, block});
      phis.push_back(entry);
    }
    return entry;
  };
  llvm::for_each(blocks, getOrCreatePhi);
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds blocks.
  for (size_t i = 0; i < phis.size(); ++i) {
    for (Block *predecessor : phis[i]->block->getPredecessors()) {
      Value value = valueAtEnd.lookup(predecessor);
      ReachingDefinition *source =
          value ? getAssignment(value) : getOrCreatePhi(predecessor);
      phis[i]->incoming.push_back(source);
      source->users.push_back(phis[i]);
    }
  }
  removeTrivialPhis(phis, getAssignment(initial));

  llvm::erase_if(phis,
                 [](ReachingDefinition *phi) { return phi->replacement; });
  for (ReachingDefinition *phi : phis)
    phi->value = phi->block->addArgument(initial.getType(), initial.getLoc());
  // The callbacks run first, because appending an operand to a branch
  // invalidates pointers to its other operands.
  for (auto [index, block] : llvm::enumerate(blocks))
    callback(index, phiByBlock[block]->resolve()->value);
  for (ReachingDefinition *phi : phis)
    for (auto [edge, source] : llvm::zip(phi->block->getUses(), phi->incoming))
      cast<BranchOpInterface>(edge.getOwner())
          .getSuccessorOperands(edge.getOperandNumber())
          .append(source->resolve()->value);
}

void gpusafe::repairSSA(Value original, Value copy) {
  assert(original.getParentRegion() == copy.getParentRegion() &&
         original.getParentBlock() != copy.getParentBlock() &&
         "expected definitions in two blocks of one region");
  DenseMap<Block *, Value> valueAtEnd = {{original.getParentBlock(), original},
                                         {copy.getParentBlock(), copy}};
  SmallVector<OpOperand *> uses;
  SmallVector<Block *> blocks;
  for (OpOperand &use : llvm::make_early_inc_range(original.getUses())) {
    Block *block = original.getParentRegion()->findAncestorBlockInRegion(
        *use.getOwner()->getBlock());
    if (block == copy.getParentBlock()) {
      use.set(copy);
    } else if (block != original.getParentBlock()) {
      uses.push_back(&use);
      blocks.push_back(block);
    }
  }
  findReachingValues(
      valueAtEnd, original, blocks,
      [&](size_t index, Value value) { uses[index]->set(value); });
}
