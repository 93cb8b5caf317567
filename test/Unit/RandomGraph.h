//===- RandomGraph.h - Random control-flow graphs for tests ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_UNIT_RANDOMGRAPH_H
#define GPUSAFE_TEST_UNIT_RANDOMGRAPH_H

#include "GpuSafe/Analysis/ControlFlow/Digraph.h"
#include "UnitTest.h"

namespace mlir::gpusafe::unittest {

/// Returns a graph of 2 to `maxNodeCount` nodes, each with at most
/// `maxSuccessorCount` successors. Node 0 has no predecessor, like an entry
/// block. An edge ignores the order of the nodes, and so may close a cycle,
/// with a probability of `cyclePercentage` / 100. Nodes may be unreachable.
inline Digraph generateGraph(RandomGenerator &random, unsigned maxNodeCount,
                             unsigned maxSuccessorCount,
                             unsigned cyclePercentage) {
  unsigned nodeCount = 2 + random.drawBelow(maxNodeCount - 1);
  SmallVector<Digraph::Edge> edges;
  for (unsigned from = 0; from < nodeCount; ++from) {
    if (from && random.drawBool(8))
      continue;
    unsigned successorCount =
        random.drawBool(25) ? 1 : 2 + random.drawBelow(maxSuccessorCount - 1);
    for (unsigned index = 0; index < successorCount; ++index) {
      // Short forward edges keep most nodes reachable.
      unsigned to = random.drawBool(cyclePercentage)
                        ? 1 + random.drawBelow(nodeCount - 1)
                        : from + 1 + random.drawBelow(index ? 4 : 2);
      if (to < nodeCount)
        edges.emplace_back(from, to);
    }
  }
  return {nodeCount, edges};
}

} // namespace mlir::gpusafe::unittest

#endif // GPUSAFE_TEST_UNIT_RANDOMGRAPH_H
