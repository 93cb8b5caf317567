//===- CFGLayout.cpp - CFG linearization and reconvergence ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// CFGLayout.h describes the algorithm.

#include "CFGLayout.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace mlir::gpusafe::interpreter;

namespace {
struct LevelVertex {
  Block *block = nullptr;
  SmallVector<LevelVertex *, 2> successors;
};
} // namespace

template <>
struct llvm::GraphTraits<LevelVertex *> {
  using NodeRef = LevelVertex *;
  using ChildIteratorType = LevelVertex **;
  static LevelVertex *getEntryNode(LevelVertex *vertex) { return vertex; }
  // NOLINTBEGIN(readability-identifier-naming): the names are LLVM's.
  static LevelVertex **child_begin(LevelVertex *vertex) {
    return vertex->successors.begin();
  }
  static LevelVertex **child_end(LevelVertex *vertex) {
    return vertex->successors.end();
  }
  // NOLINTEND(readability-identifier-naming)
};

Label CFGLayout::createLabel() {
  program.labels.push_back(0);
  return program.labels.size() - 1;
}

CFGLayout::CFGLayout(Region &region, Program &program, Label end)
    : program(program), end(end),
      endReconvergenceIndex(program.reconvergencePoints.size()) {
  program.reconvergencePoints.push_back({end});
  CycleLevel &top = levels.emplace_back();
  llvm::append_range(top.blocks, llvm::depth_first(&region.front()));
  top.entries = {&region.front()};
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds levels.
  for (size_t i = 0; i < levels.size(); ++i)
    buildNodes(levels[i]);
}

void CFGLayout::buildNodes(CycleLevel &level) {
  DenseMap<Block *, LevelVertex> vertices;
  for (Block *block : level.blocks) {
    vertices[block].block = block;
    innermostLevels[block] = &level;
  }
  LevelVertex start;
  for (Block *entry : level.entries)
    start.successors.push_back(&vertices[entry]);
  for (Block *block : level.blocks)
    for (Block *next : llvm::reverse(block->getSuccessors()))
      if (vertices.contains(next) && !llvm::is_contained(level.entries, next))
        vertices[block].successors.push_back(&vertices[next]);

  for (auto component = llvm::scc_begin(&start); !component.isAtEnd();
       ++component) {
    if (component->front() == &start)
      continue;
    Node &node = level.nodes.emplace_back();
    node.begin = createLabel();
    node.end = createLabel();
    if (!component.hasCycle()) {
      node.block = component->front()->block;
      continue;
    }
    node.cycle = &levels.emplace_back();
    for (LevelVertex *vertex : llvm::reverse(*component))
      node.cycle->blocks.push_back(vertex->block);
  }
  std::reverse(level.nodes.begin(), level.nodes.end());
  for (auto [index, node] : llvm::enumerate(level.nodes))
    for (Block *block : node.cycle ? ArrayRef(node.cycle->blocks) : node.block)
      level.nodeIndices[block] = index;

  for (auto [index, node] : llvm::enumerate(level.nodes)) {
    if (!node.cycle)
      continue;
    node.cycle->parent = &level;
    node.cycle->indexInParent = index;
    for (Block *block : node.cycle->blocks) {
      if (llvm::any_of(block->getPredecessors(), [&](Block *from) {
            return level.nodeIndices.lookup_or(from, index) != index;
          })) {
        node.cycle->entries.push_back(block);
        node.cycle->latches.push_back(createLabel());
      }
    }
    assert(!node.cycle->entries.empty() &&
           "a reachable cycle must have an entry");
  }
}

Label CFGLayout::getTarget(Block *from, Block *to) const {
  for (CycleLevel *level = innermostLevels.at(from); level->parent;
       level = level->parent)
    for (auto [entry, latch] : llvm::zip_equal(level->entries, level->latches))
      if (entry == to)
        return latch;
  CycleLevel *level = innermostLevels.at(to);
  return level->nodes[level->nodeIndices.at(to)].begin;
}

void CFGLayout::emitBlocks(CycleLevel &level, const Emitter &emitter) {
  for (Node &node : level.nodes) {
    emitter.bindLabel(node.begin);
    if (node.block) {
      node.properties = emitter.emitBlock(node.block);
    } else {
      emitBlocks(*node.cycle, emitter);
      // A cycle may not terminate, which counts as a side effect.
      node.properties.hasEffect = true;
      for (const Node &inner : node.cycle->nodes) {
        node.properties.hasCollective |= inner.properties.hasCollective;
        node.properties.hasMarker |=
            inner.properties.hasMarker &&
            llvm::is_contained(node.cycle->entries, inner.block);
      }
    }
    emitter.bindLabel(node.end);
  }
  if (!level.parent)
    return;
  for (auto [entry, latch] : llvm::zip_equal(level.entries, level.latches)) {
    emitter.bindLabel(latch);
    emitter.emitBackEdge(entry, level.nodes[level.nodeIndices[entry]].begin);
  }
}

void CFGLayout::emitBlocks(const Emitter &emitter) {
  emitBlocks(levels.front(), emitter);
  linkNodes(levels.front());
  findExitPaths();
  for (CycleLevel &level : llvm::drop_begin(levels))
    linkNodes(level);
  for (CycleLevel &level : levels)
    findPostDominators(level);
}

void CFGLayout::linkNodes(CycleLevel &level) {
  const CycleLevel &top = levels.front();
  for (auto [index, node] : llvm::enumerate(level.nodes)) {
    for (Block *from : node.cycle ? ArrayRef(node.cycle->blocks) : node.block) {
      for (Block *to : from->getSuccessors()) {
        unsigned next = level.nodeIndices.lookup_or(to, level.getExitIndex());
        if (llvm::is_contained(level.entries, to))
          next = level.entries.size() == 1 ? level.getLatchIndex()
                                           : level.getExitIndex();
        else if (next == level.getExitIndex() &&
                 isSideExit(top.nodeIndices.at(from), top.nodeIndices.at(to)))
          continue;
        assert(next >= index && "the nodes must be in topological order");
        if (next != index)
          node.successors.push_back(next);
      }
    }
    for (auto [i, next] : llvm::enumerate(node.successors))
      if (next < level.getLatchIndex() &&
          (node.block ||
           !llvm::is_contained(ArrayRef(node.successors).take_front(i), next)))
        ++level.nodes[next].numPredecessors;
  }
  for (Node &node : llvm::reverse(level.nodes)) {
    node.onlyReturns = !level.parent && !node.properties.hasEffect;
    node.reachesCollective = node.properties.hasCollective;
    node.reachesMarkerFirst = node.properties.hasMarker;
    for (unsigned index : node.successors) {
      if (index >= level.getLatchIndex())
        continue;
      const Node &next = level.nodes[index];
      node.onlyReturns &= next.onlyReturns;
      node.reachesCollective |= next.reachesCollective;
      node.reachesMarkerFirst |=
          !node.properties.hasCollective && next.reachesMarkerFirst;
    }
  }
}

/// Marks the exit paths of the top level. A node starts an exit path if it has
/// one predecessor, and dominates every node that it reaches except those that
/// only return.
void CFGLayout::findExitPaths() {
  std::vector<Node> &nodes = levels.front().nodes;
  SmallVector<int> dominator(nodes.size(), -1);
  for (auto [index, node] : llvm::enumerate(nodes)) {
    node.isExitPath = node.numPredecessors == 1;
    for (unsigned next : node.successors) {
      int other = index, &immediateDominator = dominator[next];
      while (immediateDominator >= 0 && immediateDominator != other) {
        int &later = immediateDominator > other ? immediateDominator : other;
        later = dominator[later];
      }
      immediateDominator = other;
    }
  }
  for (auto [index, node] : llvm::enumerate(nodes))
    for (unsigned next : node.successors)
      if (!nodes[next].onlyReturns)
        for (int i = index; i != dominator[next]; i = dominator[i])
          nodes[i].isExitPath = false;
}

/// Returns whether the top-level edge from node `from` to node `to` only leads
/// to an exit, so that post-dominance ignores it.
bool CFGLayout::isSideExit(unsigned from, unsigned to) const {
  const std::vector<Node> &nodes = levels.front().nodes;
  if (from == to)
    return false;
  if (nodes[to].onlyReturns || !nodes[to].isExitPath || nodes[from].block)
    return nodes[to].onlyReturns || nodes[to].isExitPath;
  // The code after the normal exit of a cycle is an exit path too. The edge is
  // a side exit only if it reaches no collective and the cycle has another exit
  // that is a better reconvergence point.
  return !nodes[to].reachesCollective &&
         llvm::any_of(nodes[from].successors, [&](unsigned index) {
           const Node &other = nodes[index];
           return other.reachesCollective ||
                  !(other.onlyReturns || other.isExitPath);
         });
}

void CFGLayout::findPostDominators(CycleLevel &level) {
  auto getNext = [&](unsigned index) {
    return index < level.getLatchIndex() ? level.nodes[index].postDominator
                                         : level.getExitIndex();
  };
  for (unsigned index = level.nodes.size(); index--;) {
    std::optional<unsigned> common;
    for (unsigned next : level.nodes[index].successors) {
      if (!level.parent && isSideExit(index, next))
        continue;
      while (common && *common != next) {
        unsigned &earlier = *common < next ? *common : next;
        earlier = getNext(earlier);
      }
      common = next;
    }
    level.nodes[index].postDominator = common.value_or(level.getLatchIndex());
    assert(level.nodes[index].postDominator > index &&
           "a post-dominator must follow its node");
  }
}

std::optional<Label> CFGLayout::findUniqueEntry(const CycleLevel &level,
                                                unsigned from, unsigned to) {
  const CycleLevel *cycle = level.nodes[to].cycle;
  if (!cycle || cycle->entries.size() == 1)
    return level.nodes[to].begin;
  llvm::BitVector isReached(level.getExitIndex() + 1);
  isReached.set(from);
  for (unsigned i = from; i < to; ++i)
    if (isReached[i])
      for (unsigned next : level.nodes[i].successors)
        isReached.set(next);
  isReached.reset(to);
  auto used = llvm::filter_to_vector(cycle->entries, [&](Block *entry) {
    return llvm::any_of(entry->getPredecessors(), [&](Block *block) {
      return isReached[level.nodeIndices.lookup_or(block, to)];
    });
  });
  if (used.size() != 1)
    return std::nullopt;
  return cycle->nodes[cycle->nodeIndices.at(used.front())].begin;
}

int CFGLayout::getReconvergenceIndex(Block *block) {
  CycleLevel &level = *innermostLevels.at(block);
  return getReconvergenceIndex(level, level.nodeIndices.at(block));
}

int CFGLayout::getReconvergenceIndex(CycleLevel &level, unsigned index) {
  Node &node = level.nodes[index];
  if (node.reconvergenceIndex >= 0)
    return node.reconvergenceIndex;

  // Threads that enter a cycle at different blocks have not reconverged.
  unsigned join = node.postDominator;
  while (join < level.getLatchIndex() && !findUniqueEntry(level, index, join))
    join = level.nodes[join].postDominator;
  if (join >= level.getLatchIndex() && level.entries.size() > 1) {
    node.reconvergenceIndex =
        getReconvergenceIndex(*level.parent, level.indexInParent);
    return node.reconvergenceIndex;
  }

  ReconvergencePoint point = {join < level.getLatchIndex()
                                  ? *findUniqueEntry(level, index, join)
                              : level.parent ? level.latches.front()
                                             : end};
  point.parentIndex =
      join == level.getExitIndex() && level.parent
          ? getReconvergenceIndex(*level.parent, level.indexInParent)
          : endReconvergenceIndex;
  if (node.cycle && node.cycle->entries.size() > 1)
    point.unspecifiedRanges.emplace_back(node.begin, node.end);

  // Label each node before the reconvergence point with the successor edge that
  // reaches it. A node that several edges reach has unspecified participants. A
  // cycle exit counts as several edges, one for each iteration.
  constexpr unsigned multipleEdges = ~0U;
  join = std::min(join, level.getLatchIndex());
  SmallVector<unsigned> reachingEdges(join - index);
  auto propagateEdge = [&](unsigned next, unsigned edge) {
    if (next >= join)
      return;
    unsigned &reachingEdge = reachingEdges[next - index];
    reachingEdge = reachingEdge && reachingEdge != edge ? multipleEdges : edge;
  };
  for (auto [i, next] : llvm::enumerate(node.successors))
    propagateEdge(next, node.cycle ? multipleEdges : i + 1);
  for (unsigned i = index + 1; i < join; ++i) {
    const Node &later = level.nodes[i];
    unsigned edge = reachingEdges[i - index];
    if (!edge || later.onlyReturns)
      continue;
    for (unsigned next : later.successors)
      propagateEdge(next, edge);
    if (edge != multipleEdges)
      continue;
    point.unspecifiedRanges.emplace_back(later.begin, later.end);
    if (later.numPredecessors > 1 || llvm::is_contained(node.successors, i))
      if (std::optional<Label> label = findUniqueEntry(level, index, i))
        point.earlyJoins.push_back({*label, later.reachesMarkerFirst});
  }
  node.reconvergenceIndex = program.reconvergencePoints.size();
  program.reconvergencePoints.push_back(std::move(point));
  return node.reconvergenceIndex;
}
