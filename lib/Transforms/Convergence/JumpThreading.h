//===- JumpThreading.h - Finds and threads edges in a CFG -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An edge is threadable if it determines a later conditional branch. Threading
// gives the edge its own copy of the blocks up to that branch:
//
//   ^a:                               ^a:
//     cf.br ^join(%true)                cf.br ^join.copy(%true)
//   ^join(%flag: i1):          =>     ^join.copy(%flag.copy: i1):
//     cf.cond_br %flag, ^x, ^y          cf.br ^x
//
// These functions ignore convergence. The pass in ThreadJumps.cpp decides which
// edges are legal to thread.

#ifndef GPUSAFE_LIB_TRANSFORMS_CONVERGENCE_JUMPTHREADING_H
#define GPUSAFE_LIB_TRANSFORMS_CONVERGENCE_JUMPTHREADING_H

#include "mlir/IR/Block.h"

namespace mlir::gpusafe {

/// An edge, and the one or two blocks after it. For the threads on this edge,
/// the branch that ends the last block always takes the same successor.
struct ThreadableEdge {
  Operation *getKnownBranch() const { return blocks.back()->getTerminator(); }
  Block *getDestination() const {
    return blocks.back()->getSuccessor(takenSuccessorIndex);
  }

  /// The edge leads from `source` to its successor `successorIndex`.
  Block *source;
  unsigned successorIndex;
  /// The first block is a join, and the only predecessor of the second.
  SmallVector<Block *, 2> blocks;
  unsigned takenSuccessorIndex;
};

/// Appends the threadable edges between the blocks of `region` to `edges`.
void collectThreadableEdges(Region &region,
                            SmallVectorImpl<ThreadableEdge> &edges);

/// Redirects `edge` to a copy of its blocks that branches to its destination,
/// and restores SSA form. No block of `edge` may be the entry of a cycle.
void threadEdge(const ThreadableEdge &edge);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_CONVERGENCE_JUMPTHREADING_H
