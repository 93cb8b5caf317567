//===- UniformityAnalysis.cpp - Uniformity queries ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Answers each query on demand: it solves the dependence-graph node of the
// value or branch, and maps the lattice value to a uniformity level.
// Uniformity.h describes the analysis, and DependenceGraph.h describes the
// graph.

#include "DependenceGraph.h"
#include "GpuSafe/Analysis/Uniformity.h"
#include "GpuSafe/Support/Debug.h"

using namespace mlir;
using namespace mlir::gpusafe;

InvariantIdMask gpusafe::getInvariantMask(Uniformity level,
                                          unsigned subgroupSize) {
  const InvariantIdMask masks[] = {0, InvariantIdMask(subgroupSize - 1),
                                   workgroupInvariantMask, clusterInvariantMask,
                                   gridInvariantMask};
  return masks[llvm::to_underlying(level)];
}

Agreement UniformityAnalysis::toAgreement(const UniformityLatticeValue &state) {
  using enum Uniformity;
  for (Uniformity level : {Uniform, Cluster, Workgroup, Subgroup})
    if (includesMask(state.getInvariantMask(),
                     getInvariantMask(level, maxSubgroupSize)))
      return {level, state.getDivergenceSource()};
  return {Divergent, state.getDivergenceSource()};
}

UniformityAnalysis::UniformityAnalysis(Operation *root)
    : ownedCallGraph(std::make_unique<DeviceCallGraph>(root)),
      callGraph(*ownedCallGraph),
      graph(std::make_unique<DependenceGraph>(callGraph, std::nullopt)) {}

UniformityAnalysis::UniformityAnalysis(DeviceCallGraph &callGraph)
    : callGraph(callGraph),
      graph(std::make_unique<DependenceGraph>(callGraph, std::nullopt)) {}

UniformityAnalysis::UniformityAnalysis(DeviceCallGraph &callGraph,
                                       const UniformityAssumptions &assumptions)
    : callGraph(callGraph),
      graph(std::make_unique<DependenceGraph>(callGraph, assumptions)) {}

UniformityAnalysis::~UniformityAnalysis() = default;

const UniformityAssumptions &UniformityAnalysis::getAssumptions() const {
  return graph->getAssumptions();
}

bool UniformityAnalysis::dependsOnSubgroupSize() const {
  return graph->dependsOnSubgroupSize;
}

UniformityLatticeValue UniformityAnalysis::getState(Value value,
                                                    Block *useBlock) {
  DependenceGraph::Node *node = useBlock ? graph->getUseNode(value, useBlock)
                                         : graph->getValueNode(value);
  const UniformityLatticeValue &state = graph->solve(node);
  GPUSAFE_DEBUG("uniformity") << (useBlock ? "use of value" : "value") << " at "
                              << value.getLoc() << ": " << *node;
  return state;
}

UniformityLatticeValue
UniformityAnalysis::getSuccessorIndexState(Operation *op) {
  DependenceGraph::Node *node = graph->getSuccessorIndexNode(op);
  const UniformityLatticeValue &state = graph->solve(node);
  GPUSAFE_DEBUG("uniformity") << "successor index of " << op->getName()
                              << " at " << op->getLoc() << ": " << *node;
  return state;
}

Agreement UniformityAnalysis::getArrival(Block *block) {
  SyncDependenceAnalysis &syncDependence =
      callGraph.getSyncDependenceAnalysis(*block->getParent());
  UniformityLatticeValue state;
  auto addBranches = [&](SyncDependenceAnalysis::Branches branches) {
    if (!branches.empty())
      state.addDependence(graph->solve(graph->getBranchSetNode(branches)));
  };
  addBranches(syncDependence.getSyncDependences(block));
  for (Block *predecessor : block->getPredecessors())
    llvm::for_each(
        syncDependence.getTemporalDivergenceBranches(predecessor, block),
        addBranches);
  return toAgreement(state);
}
