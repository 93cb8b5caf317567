//===- BlockSimulator.h - Runs a block on symbolic data -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Executes code for all threads of a block in lockstep, which is one valid
// schedule of a kernel without data races. Addresses and trip counts must have
// tables. Data is symbolic: a store records which node of which thread a *cell*
// of workgroup memory holds, and a load merges those. A branch on data is
// if-converted, so that
//
//   scf.if %isGreater { memref.store %new, %shared[%thread] }
//
// leaves `select(%isGreater, %new, old contents)` in each cell. The IR does not
// change.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_BLOCKSIMULATOR_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_BLOCKSIMULATOR_H

#include "ValueGraph.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::gpusafe::workgroup {

/// The bytes that one load or store accesses.
struct Cell {
  Type type;
  unsigned byteCount;
  ValueRef contents;
};

/// What the simulation has learnt about a buffer.
struct BufferUsage {
  /// The bytes below this offset are within the buffer.
  uint64_t validByteCount = 0;
  /// The range of bytes that has all the cells.
  uint64_t cellsBegin = UINT64_MAX, cellsEnd = 0;
  /// A cell is aligned to the lesser of this and its size.
  unsigned alignment = UINT_MAX;
};

/// The amount of work that has been simulated.
struct SimulationCounts {
  unsigned barrierCount = 0;
  /// An op counts once for each subgroup that executes it.
  unsigned instructionCount = 0;
  size_t storeCount = 0, cellCount = 0;
};

struct SimulationOptions {
  /// Whether workgroup memory has not been written yet.
  bool isMemoryUndefined = false;
  /// Whether a wide access through a pointer is one access for each 32-bit
  /// word. LLVM merges neighboring accesses, such as the fields of a struct.
  bool splitsWideAccesses = false;
  /// Whether a load fails if another subgroup has stored its value.
  bool staysInSubgroup = false;
};

class BlockSimulator {
public:
  BlockSimulator(ValueGraph &graph, SimulationOptions options)
      : graph(graph), options(options), activeThreads(graph.getAllThreads()) {}

  /// Returns whether `op` itself is of a kind that can be simulated.
  static bool isSupportedOp(KernelAnalysis &analysis, Operation *op);

  /// Executes `op` in all threads, and binds its results. After a failure, the
  /// cells that `op` stores to are unreliable.
  LogicalResult executeOp(Operation *op);
  /// Executes from `terminator` to the start of its post-dominator `end`, whose
  /// arguments it binds.
  LogicalResult executeBranch(Operation *terminator, Block *end);
  /// Returns the result of `load` in `threads`, which may or may not execute
  /// it.
  FailureOr<NodeId> speculateLoad(Operation *load, const ThreadSet &threads);
  /// Records that all threads have executed `store` just before the simulation.
  /// Returns the node that loads its value back.
  FailureOr<NodeId> recordEarlierStore(Operation *store);
  /// Makes the contents of workgroup memory unknown.
  void invalidateMemory();

  bool hasCell(uint64_t address) const { return cells.contains(address); }
  auto getUsedBuffers() const { return llvm::make_first_range(usages); }
  const Cell &getCell(uint64_t address) const { return cells.at(address); }
  const BufferUsage &getUsage(unsigned buffer) const {
    return usages.at(buffer);
  }

  ValueGraph &graph;
  SimulationCounts counts;
  /// The encoded address and the new contents of each store so far.
  std::vector<std::pair<uint64_t, ValueRef>> stores;
  /// The op at which the simulation failed last, and why.
  Operation *failedOp = nullptr;
  std::string failureReason;
  /// Whether it failed because two accesses overlap in part, or one is beyond
  /// its buffer.
  bool hasPartialOverlap = false, isOutOfBounds = false;

private:
  using Nodes = SmallVector<NodeId, 2>;
  /// One side of a branch whose other side is still to be joined.
  struct BranchSide {
    NodeId condition;
    bool expected;
    /// The threads whose condition is not known, and that execute both sides.
    ThreadSet speculatingThreads;
    /// For a terminator its block, and whether this side has repeated it.
    Block *block;
    bool isLoop = false;
  };

  LogicalResult recordFailure(Operation *op, const Twine &reason);
  Nodes getNodes(ValueRange values);
  void bind(ValueRange values, ArrayRef<NodeId> nodes);
  FailureOr<Nodes>
  executeSides(NodeId condition, Block *block,
               function_ref<FailureOr<Nodes>(bool side)> executeSide);
  LogicalResult executeBody(Block &block, ArrayRef<NodeId> arguments);
  FailureOr<Nodes> executeEdge(Operation *terminator, unsigned successor,
                               Nodes arguments, Block *end);
  FailureOr<Nodes> executeTerminator(Operation *terminator, Block *&next);
  LogicalResult executeLoop(Operation *loop, Nodes state,
                            function_ref<FailureOr<NodeId>(Nodes &)> test,
                            function_ref<LogicalResult(Nodes &)> iterate);
  LogicalResult executeFor(Operation *loop, NodeId lowerBound,
                           NodeId upperBound, NodeId step);
  LogicalResult executeWhile(scf::WhileOp loop);
  LogicalResult executeBarrier(Operation *op);

  // Defined in SimulateMemory.cpp.
  FailureOr<SmallVector<uint64_t, 0>> findCells(Operation *op, Type type,
                                                unsigned part,
                                                ThreadSet &threads,
                                                bool isSpeculative);
  LogicalResult addCell(Type type, uint64_t address, unsigned byteCount);
  std::pair<Type, unsigned> getParts(Operation *op) const;
  NodeId readCells(Type type, ArrayRef<uint64_t> addresses,
                   const ThreadSet &threads, const BranchSide *side = nullptr);
  FailureOr<NodeId> readValue(Operation *op, ThreadSet threads,
                              bool isSpeculative);
  LogicalResult writeCells(Operation *op, Type type, unsigned part,
                           NodeId value);
  LogicalResult executeAccess(Operation *op);

  SimulationOptions options;
  ThreadSet activeThreads;
  SmallVector<BranchSide> sides;
  unsigned stepCount = 0;
  DenseMap<uint64_t, Cell> cells;
  DenseMap<unsigned, BufferUsage> usages;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_BLOCKSIMULATOR_H
