//===- PartitionModule.cpp - Splits a module by its symbol uses -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Symbols that reach the same non-duplicable symbol form a group. The groups
// are divided, in their order, into ranges of about the same number of ops, and
// each range gets copies of the duplicable symbols that it uses. With
//
//   @first uses @helper and @counter
//   @second uses @helper
//   @third uses @counter
//
// the partitions are {@first, @third, @counter, @helper} and {@second,
// @helper}.

#include "PartitionModule.h"
#include "DebugInfoMerger.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Target/CodeGen/SymbolUseGraph.h"
#include "PartitionSymbols.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace mlir::gpusafe;

GPUSAFE_STATISTIC(numPartitions, "partition", "Number of partitions created");

/// Setting up a pipeline and a back end for a partition takes about as long as
/// compiling 300 ops. So the number of partitions grows as the square root of
/// the op count: 2 from 2,000 ops, 4 from 8,000, and so on.
static constexpr size_t minOpsForPartitioning = 2000;
static constexpr size_t maxPartitionCount = 64;

namespace {
struct PartitionContents {
  /// The indices of the nodes that the partition owns, and then of those that
  /// it only has copies of.
  llvm::SetVector<unsigned> nodes;
  size_t ownedCount = 0;
};
} // namespace

/// Marks the function `op` for `InternalizeCopiesPass`. It stays public until
/// then, since the optimiser would transform a local function differently.
static void markAsPartitionCopy(Operation *op) {
  constexpr StringLiteral name = "passthrough";
  SmallVector<Attribute> attributes = {
      StringAttr::get(op->getContext(), partitionCopyAttrName)};
  if (auto existing = op->getAttrOfType<ArrayAttr>(name))
    llvm::append_range(attributes, existing);
  op->setAttr(name, ArrayAttr::get(op->getContext(), attributes));
}

/// Returns the indices of the nodes that exactly one partition must own, in
/// groups that must be in the same partition.
static SmallVector<SmallVector<unsigned>>
findInseparableGroups(ArrayRef<SymbolNode> nodes) {
  // A node is in the class of each non-duplicable node that it reaches.
  std::vector<SmallVector<unsigned, 2>> users(nodes.size());
  llvm::SetVector<unsigned> worklist;
  for (auto [index, node] : llvm::enumerate(nodes)) {
    for (unsigned used : node.usedNodes)
      users[used].push_back(index);
    if (!node.isDuplicable)
      worklist.insert(index);
  }
  llvm::IntEqClasses classes(nodes.size());
  for (size_t i = 0; i < worklist.size(); ++i) {
    for (unsigned user : users[worklist[i]]) {
      classes.join(user, worklist[i]);
      worklist.insert(user);
    }
  }
  llvm::MapVector<unsigned, SmallVector<unsigned>> groups;
  for (auto [index, node] : llvm::enumerate(nodes))
    if (!node.isDuplicable || node.isExported)
      groups[classes.findLeader(index)].push_back(index);
  return llvm::to_vector(llvm::make_second_range(groups));
}

/// Estimates the op count of `group` after its direct callees are inlined.
static size_t computeGroupWeight(ArrayRef<SymbolNode> nodes,
                                 ArrayRef<unsigned> group) {
  size_t weight = 0;
  for (unsigned index : group) {
    weight += nodes[index].opCount;
    for (unsigned used : nodes[index].usedNodes)
      if (nodes[used].isDuplicable && isa<FunctionOpInterface>(nodes[used].op))
        weight += nodes[used].opCount;
  }
  return weight;
}

/// Divides `groups` into at most `partitionCount` partitions of about the same
/// weight, and adds the nodes that each uses.
static SmallVector<PartitionContents>
distributeGroups(ArrayRef<SymbolNode> nodes,
                 ArrayRef<SmallVector<unsigned>> groups,
                 size_t partitionCount) {
  auto weights = llvm::map_to_vector(groups, [&](ArrayRef<unsigned> group) {
    return computeGroupWeight(nodes, group);
  });
  size_t totalWeight = llvm::sum_of(weights);
  size_t precedingWeight = 0;
  llvm::MapVector<size_t, PartitionContents> partitions;
  for (auto [group, weight] : llvm::zip_equal(groups, weights)) {
    assert(weight > 0 && "a group has at least one op");
    size_t midpoint = precedingWeight + weight / 2;
    partitions[midpoint * partitionCount / totalWeight].nodes.insert_range(
        group);
    precedingWeight += weight;
  }
  size_t totalOpCount = 0;
  for (PartitionContents &contents : llvm::make_second_range(partitions)) {
    contents.ownedCount = contents.nodes.size();
    for (size_t i = 0; i < contents.nodes.size(); ++i) {
      const SymbolNode &node = nodes[contents.nodes[i]];
      contents.nodes.insert_range(node.usedNodes);
      totalOpCount += node.opCount;
    }
  }
  // Each copy is optimised separately, which may cost more than threads gain.
  if (2 * totalOpCount > 3 * totalWeight && partitionCount > 1) {
    GPUSAFE_DEBUG("partition")
        << "halving " << partitionCount << " partitions: copies raise "
        << totalWeight << " ops to " << totalOpCount;
    return distributeGroups(nodes, groups, partitionCount / 2);
  }
  return llvm::to_vector(llvm::make_second_range(partitions));
}

/// Creates the module for `contents`. It takes the non-duplicable ops out of
/// `module`, and clones the others.
static OwningOpRef<ModuleOp>
createPartition(Operation *module, const SymbolUseGraph &graph,
                const PartitionContents &contents) {
  OwningOpRef<ModuleOp> partition = ModuleOp::create(module->getLoc());
  partition.get()->setDiscardableAttrs(module->getDiscardableAttrDictionary());
  for (Operation *flags : graph.moduleFlagOps)
    partition->push_back(flags->clone());
  DenseSet<unsigned> copies(
      llvm::from_range,
      contents.nodes.getArrayRef().drop_front(contents.ownedCount));
  SmallVector<unsigned> indices(contents.nodes.getArrayRef());
  llvm::sort(indices);
  for (unsigned index : indices) {
    const SymbolNode &node = graph.nodes[index];
    Operation *op = node.op;
    if (node.isDuplicable) {
      op = op->clone();
    } else {
      assert(op->getParentOp() == module && !copies.contains(index) &&
             "a non-duplicable symbol must be in exactly one partition");
      op->remove();
    }
    partition->push_back(op);
    if (node.isExported && copies.contains(index))
      markAsPartitionCopy(op);
  }
  return partition;
}

PartitionList gpusafe::partitionModule(Operation *module) {
  size_t opCount = 0;
  module->walk([&](Operation *) { ++opCount; });
  if (opCount < minOpsForPartitioning) {
    GPUSAFE_DEBUG("partition")
        << "not partitioned: " << opCount << " ops are fewer than "
        << minOpsForPartitioning;
    return {};
  }
  std::optional<SymbolUseGraph> graph = SymbolUseGraph::build(module);
  if (!graph || !DebugInfoMerger::canMergePartitions(module))
    return {};
  GPUSAFE_DEBUG("partition") << *graph;
  size_t partitionCount = 2;
  while (partitionCount < maxPartitionCount &&
         opCount >= minOpsForPartitioning * partitionCount * partitionCount)
    partitionCount *= 2;
  SmallVector<PartitionContents> allContents = distributeGroups(
      graph->nodes, findInseparableGroups(graph->nodes), partitionCount);
  if (allContents.size() < 2) {
    GPUSAFE_DEBUG("partition") << "not partitioned: all symbols are in one";
    return {};
  }

  GPUSAFE_DEBUG("partition") << allContents.size() << " partitions";
  numPartitions += allContents.size();
  PartitionList partitions;
  for (const PartitionContents &contents : allContents)
    partitions.push_back(createPartition(module, *graph, contents));
  return partitions;
}
