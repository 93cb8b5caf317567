//===- RegisterValues.cpp - SSA construction for PTX registers ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// RegisterValues.h describes the algorithm.

#include "RegisterValues.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::gpusafe::ptx;

unsigned RegisterValues::createRegister(Value initial) {
  registers.push_back({initial});
  return registers.size() - 1;
}

Value RegisterValues::read(unsigned index, Block *block) {
  Register &reg = registers[index];
  if (!reg.definitions.empty() && reg.definitions.back().first == block)
    return reg.definitions.back().second;
  if (block->isEntryBlock())
    return reg.initial;
  if (reg.reads.empty() || reg.reads.back().first != block)
    reg.reads.emplace_back(
        block,
        placeholders.addArgument(reg.initial.getType(), reg.initial.getLoc()));
  return reg.reads.back().second;
}

void RegisterValues::write(unsigned index, Block *block, Value value) {
  assert(value.getType() == getType(index) && "a register has one type");
  auto &definitions = registers[index].definitions;
  if (definitions.empty() || definitions.back().first != block)
    definitions.emplace_back(block, value);
  else
    definitions.back().second = value;
}

namespace {
/// Finds the reaching definitions of one register at a time.
class DefinitionFinder {
public:
  DefinitionFinder(Region &region, int64_t budget);
  /// Sets the entry of `replacements` for each placeholder of `reg`.
  void resolveReads(const RegisterValues::Register &reg,
                    MutableArrayRef<Value> replacements);
  /// Passes the values for the new block arguments along the edges.
  void addBranchOperands();
  bool isOverBudget() const { return budget < 0; }

private:
  /// A block that writes the register, or at which its values may merge.
  struct Site {
    DominanceInfoNode *node;
    Value definition;
    bool isMerge = false;
    Value argument = {};
    /// The closest site that strictly dominates this one.
    Site *parent = nullptr;
  };

  void collectSites(const RegisterValues::Register &reg);
  Site *findDominatingSite(Block *block);
  Value getArgument(Site &site);
  Value getValueAtEnd(Site *site);

  DominanceInfo dominance;
  llvm::DominatorTreeBase<Block, false> &tree;
  DenseMap<Block *, SmallVector<Block *, 1>> frontiers;
  llvm::MapVector<BlockOperand *, SmallVector<Value, 2>> edgeOperands;

  /// The remaining number of frontier entries, sites and branch operands.
  int64_t budget;

  Value initial;
  /// The sites of the current register, in preorder of the dominator tree.
  SmallVector<Site> sites;
  /// The sites whose new argument has no incoming values yet.
  SmallVector<Site *> incompleteSites;
};
} // namespace

DefinitionFinder::DefinitionFinder(Region &region, int64_t budget)
    : tree(dominance.getDomTree(&region)), budget(budget) {
  tree.updateDFSNumbers();
  for (Block &join : llvm::drop_begin(region)) {
    DominanceInfoNode *dominator = tree.getNode(&join)->getIDom();
    for (Block *predecessor : join.getPredecessors()) {
      for (DominanceInfoNode *node = tree.getNode(predecessor);
           node != dominator; node = node->getIDom()) {
        auto &frontier = frontiers[node->getBlock()];
        if (!frontier.empty() && frontier.back() == &join)
          break;
        frontier.push_back(&join);
        --this->budget;
      }
    }
    if (isOverBudget())
      return;
  }
}

void DefinitionFinder::collectSites(const RegisterValues::Register &reg) {
  sites.clear();
  llvm::SmallDenseMap<Block *, unsigned, 8> indices;
  for (auto [block, value] : reg.definitions) {
    if (!block->getParent())
      continue;
    indices[block] = sites.size();
    sites.push_back({tree.getNode(block), value});
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to `sites`.
  for (size_t i = 0; i < sites.size(); ++i) {
    auto frontier = frontiers.find(sites[i].node->getBlock());
    if (frontier == frontiers.end())
      continue;
    budget -= frontier->second.size();
    for (Block *join : frontier->second) {
      auto [entry, isNew] = indices.try_emplace(join, sites.size());
      if (isNew)
        sites.push_back({tree.getNode(join), {}});
      sites[entry->second].isMerge = true;
    }
  }
  llvm::sort(sites, [](const Site &lhs, const Site &rhs) {
    return lhs.node->getDFSNumIn() < rhs.node->getDFSNumIn();
  });
  Site *previous = nullptr;
  for (Site &site : sites) {
    while (previous &&
           previous->node->getDFSNumOut() < site.node->getDFSNumIn())
      previous = previous->parent;
    site.parent = previous;
    previous = &site;
  }
}

/// Returns the closest site that dominates `block`, or null.
DefinitionFinder::Site *DefinitionFinder::findDominatingSite(Block *block) {
  unsigned number = tree.getNode(block)->getDFSNumIn();
  Site *next = llvm::partition_point(sites, [&](const Site &site) {
    return site.node->getDFSNumIn() <= number;
  });
  Site *site = next == sites.begin() ? nullptr : next - 1;
  while (site && site->node->getDFSNumOut() < number)
    site = site->parent;
  return site;
}

Value DefinitionFinder::getArgument(Site &site) {
  if (!site.argument) {
    Block *block = site.node->getBlock();
    site.argument =
        block->addArgument(initial.getType(), block->front().getLoc());
    incompleteSites.push_back(&site);
  }
  return site.argument;
}

Value DefinitionFinder::getValueAtEnd(Site *site) {
  if (!site)
    return initial;
  return site->definition ? site->definition : getArgument(*site);
}

void DefinitionFinder::resolveReads(const RegisterValues::Register &reg,
                                    MutableArrayRef<Value> replacements) {
  initial = reg.initial;
  collectSites(reg);
  for (auto [block, placeholder] : reg.reads) {
    if (!block->getParent())
      continue;
    Site *site = findDominatingSite(block);
    Value &replacement = replacements[placeholder.getArgNumber()];
    if (!site || site->node->getBlock() != block)
      replacement = getValueAtEnd(site);
    else if (site->isMerge)
      replacement = getArgument(*site);
    else
      replacement = getValueAtEnd(site->parent);
  }
  while (!incompleteSites.empty()) {
    Block *join = incompleteSites.pop_back_val()->node->getBlock();
    for (BlockOperand &edge : join->getUses()) {
      Site *source = findDominatingSite(edge.getOwner()->getBlock());
      Value incoming = getValueAtEnd(source);
      edgeOperands[&edge].push_back(incoming);
      --budget;
    }
  }
}

void DefinitionFinder::addBranchOperands() {
  for (auto &[edge, values] : edgeOperands)
    cast<BranchOpInterface>(edge->getOwner())
        .getSuccessorOperands(edge->getOperandNumber())
        .append(values);
}

LogicalResult RegisterValues::finalize(Region &region) {
  // An unreachable block is detached first, and erased only on return, so that
  // the recorded pointers to it stay valid.
  llvm::df_iterator_default_set<Block *> reachable;
  for (Block *block : llvm::depth_first_ext(&region.front(), reachable))
    (void)block;
  SmallVector<std::unique_ptr<Block>> unreachable;
  for (Block &block : llvm::make_early_inc_range(region)) {
    if (reachable.contains(&block))
      continue;
    block.dropAllReferences();
    unreachable.emplace_back(region.getBlocks().remove(block));
  }
  if (region.hasOneBlock())
    return success();

  SmallVector<Value> replacements(placeholders.getNumArguments());
  constexpr int64_t baseBudget = 1 << 20, budgetPerItem = 64;
  DefinitionFinder finder(
      region, baseBudget + budgetPerItem *
                               int64_t(reachable.size() + replacements.size()));
  for (const Register &reg : registers)
    if (!reg.reads.empty() && !finder.isOverBudget())
      finder.resolveReads(reg, replacements);
  if (finder.isOverBudget())
    return failure();
  finder.addBranchOperands();

  // A `mov` between registers makes one placeholder the replacement of another.
  SmallVector<BlockArgument> chain;
  for (Value value : placeholders.getArguments()) {
    chain.clear();
    while (value && value.getParentBlock() == &placeholders) {
      chain.push_back(cast<BlockArgument>(value));
      value = replacements[chain.back().getArgNumber()];
    }
    if (!value)
      continue;
    for (BlockArgument placeholder : chain) {
      replacements[placeholder.getArgNumber()] = value;
      placeholder.replaceAllUsesWith(value);
    }
  }
  return success();
}
