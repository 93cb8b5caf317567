//===- CFGLayout.h - CFG linearization and reconvergence ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Orders the blocks of a CFG for the scheduler, and computes the reconvergence
// point of each branch according to docs/convergence.md. It is deliberately
// independent of lib/Analysis, for which the interpreter is the test oracle.
//
// The CFG is decomposed into a hierarchy of cycle levels. A cycle is one node
// of its parent level, and forms its own level once the back edges to its
// entries are removed. Each level is therefore acyclic, and is emitted in
// topological order. A branch reconverges at its immediate post-dominator in
// its level, where paths that only exit are ignored:
//
//   ^a:    cf.cond_br %x, ^then, ^b      // reconverges at ^join
//   ^b:    cf.cond_br %y, ^then, ^join
//   ^then: cf.br ^join                   // unspecified range, early join
//   ^join: gpu.barrier
//
// Both edges of ^a reach ^then before ^join, so the model does not specify
// whether their threads execute ^then together.

#ifndef GPUSAFE_LIB_INTERPRETER_DECODE_CFGLAYOUT_H
#define GPUSAFE_LIB_INTERPRETER_DECODE_CFGLAYOUT_H

#include "../Machine/Program.h"

#include <deque>

namespace mlir::gpusafe::interpreter {

class CFGLayout {
public:
  struct BlockProperties {
    /// A call sets both `hasCollective` and `hasEffect`. `hasMarker` refers to
    /// a reconvergence marker.
    bool hasCollective, hasEffect, hasMarker;
  };
  struct Emitter {
    function_ref<void(Label)> bindLabel;
    function_ref<BlockProperties(Block *)> emitBlock;
    /// Emits the back edge to the cycle entry `entry`, which has the given
    /// label.
    function_ref<void(Block *entry, Label)> emitBackEdge;
  };

  /// `end` is the label at which the threads that leave `region` reconverge.
  CFGLayout(Region &region, Program &program, Label end);

  /// Returns the jump target for the edge from `from` to `to`. For a back edge,
  /// that is the cycle's latch.
  Label getTarget(Block *from, Block *to) const;
  /// Emits the reachable blocks, each after its dominators.
  void emitBlocks(const Emitter &emitter);
  /// Returns the index in `Program::reconvergencePoints` for the terminator of
  /// `block`. `emitBlocks` must have been called.
  int getReconvergenceIndex(Block *block);

private:
  struct CycleLevel;
  struct Node {
    /// Exactly one of `block` and `cycle` is set.
    Block *block = nullptr;
    CycleLevel *cycle = nullptr;
    Label begin = 0, end = 0;
    /// The target of each edge: a node index, the latch index or the exit
    /// index.
    SmallVector<unsigned, 2> successors;
    /// Counts each edge from a block, and each predecessor cycle once.
    unsigned numPredecessors = 0;
    BlockProperties properties = {};
    /// Whether all paths from this node return without a side effect.
    bool onlyReturns = false;
    /// Whether this node starts an exit path, as `findExitPaths` defines it.
    bool isExitPath = false;
    bool reachesCollective = false, reachesMarkerFirst = false;
    unsigned postDominator = 0;
    int reconvergenceIndex = -1;
  };
  struct CycleLevel {
    /// The indices of two virtual nodes. The latch is the end of an iteration,
    /// or of the region at the top level. The exit is the code outside the
    /// cycle.
    unsigned getLatchIndex() const { return nodes.size(); }
    unsigned getExitIndex() const { return nodes.size() + 1; }

    CycleLevel *parent = nullptr;
    unsigned indexInParent = 0;
    SmallVector<Block *> blocks;
    /// The entry blocks, each with a latch. An irreducible cycle has several.
    SmallVector<Block *, 1> entries;
    SmallVector<Label, 1> latches;
    std::vector<Node> nodes;
    DenseMap<Block *, unsigned> nodeIndices;
  };

  void buildNodes(CycleLevel &level);
  void emitBlocks(CycleLevel &level, const Emitter &emitter);
  void linkNodes(CycleLevel &level);
  void findExitPaths();
  bool isSideExit(unsigned from, unsigned to) const;
  void findPostDominators(CycleLevel &level);
  /// Returns the label of the block through which all paths from node `from`
  /// enter node `to`, if that block is unique.
  static std::optional<Label> findUniqueEntry(const CycleLevel &level,
                                              unsigned from, unsigned to);
  int getReconvergenceIndex(CycleLevel &level, unsigned index);
  Label createLabel();

  Program &program;
  Label end;
  int endReconvergenceIndex = -1;
  /// The levels, each before its children. The first is the whole region.
  std::deque<CycleLevel> levels;
  DenseMap<Block *, CycleLevel *> innermostLevels;
};

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_DECODE_CFGLAYOUT_H
