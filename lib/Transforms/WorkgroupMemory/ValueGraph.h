//===- ValueGraph.h - The values of all threads of a block ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A dataflow graph for one block size. A node is one execution of an op by the
// threads of the block. An integer or a workgroup address that depends only on
// the thread ID also has its value in each thread, as a *table*. Data moves
// between threads only in a `Merge` node, so the step of a tree
//
//   scf.if (%thread < 2) { shared[%thread] += shared[%thread + 2] }
//
// in which each `shared[t]` holds node 1 of thread t, adds the nodes
//
//   2: Merge (1, thread 2), (1, thread 3), undefined, undefined
//   3: Op arith.addf 1, 2

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_VALUEGRAPH_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_VALUEGRAPH_H

#include "GpuSafe/Analysis/Uniformity/ThreadTables.h"
#include "KernelAnalysis.h"

#include "mlir/IR/AffineExpr.h"

namespace mlir::gpusafe::workgroup {

/// An index into the graph. The operands of a node have lower indices.
using NodeId = unsigned;
constexpr NodeId undefinedNode = 0;

/// The value of a node in one thread. The node is never a `Merge`.
struct ValueRef {
  bool operator==(const ValueRef &) const = default;

  NodeId node = undefinedNode;
  /// The thread, or for a `Memory` node the byte offset.
  unsigned index = 0;
};

struct GraphNode {
  enum Kind {
    /// Any value is correct.
    Undefined,
    /// An SSA value about whose definition nothing is known.
    Input,
    /// The op that defines `value`, applied to `operands`.
    Op,
    /// These three have no op in the source. A `Constant` has a table.
    Constant,
    Add,
    Select,
    /// The 32-bit word number `index` of its operand.
    Word,
    /// The value whose words are its operands.
    Concat,
    /// In each thread, the entry of `sources`.
    Merge,
    /// The contents of the buffer `index` before the simulation.
    Memory,
  };

  Kind kind = Undefined;
  Type type = nullptr;
  Value value = nullptr;
  /// Whether `value` is computed outside the simulated code, so that each
  /// thread can use it.
  bool isAvailable = false;
  SmallVector<NodeId, 3> operands = {};
  std::vector<ValueRef> sources = {};
  std::optional<ThreadOffsets> table = std::nullopt;
  unsigned index = 0;
};

/// A byte of a buffer. A table holds it in 64 bits, so that adding an offset to
/// the table moves it within the buffer.
struct BufferAddress {
  static constexpr unsigned offsetBits = 40;
  static BufferAddress decode(uint64_t bits) {
    return {unsigned(bits >> offsetBits),
            bits & llvm::maskTrailingOnes<uint64_t>(offsetBits)};
  }
  uint64_t encode() const { return (uint64_t(buffer) << offsetBits) + offset; }

  unsigned buffer;
  uint64_t offset;
};

/// Returns whether a shuffle can move a value of `type`.
bool isExchangeableType(Type type);

class ValueGraph {
public:
  ValueGraph(KernelAnalysis &analysis, Dimensions blockSize);

  const GraphNode &operator[](NodeId node) const { return nodes[node]; }
  NodeId getNodeCount() const { return nodes.size(); }
  unsigned getThreadCount() const { return tables.getThreadCount(); }
  const ThreadSet &getAllThreads() const { return allThreads; }

  /// Returns the node that `value` is bound to, or else derives one from its
  /// definition.
  NodeId getNode(Value value) { return getNode(value, /*depth=*/0); }
  /// Returns the node that `value` is bound to, or `undefinedNode`.
  NodeId lookup(Value value) const { return bindings.lookup(value); }
  void bind(Value value, NodeId node) { bindings[value] = node; }
  void unbind(Value value) { bindings.erase(value); }

  /// Returns whether `op` is of a kind that `createOp` may accept.
  static bool isCandidateOp(KernelAnalysis &analysis, Operation *op);
  /// Adds an execution of `op`. Fails unless any thread could execute it in
  /// place of another, with any operands that are not in a table.
  std::optional<NodeId> createOp(Operation *op) {
    return createOp(op, /*isAvailable=*/false, /*depth=*/0);
  }
  NodeId createConstant(Type type, uint64_t value);
  /// Both operands must have tables.
  NodeId createAdd(NodeId lhs, NodeId rhs);
  NodeId createSelect(NodeId condition, NodeId ifTrue, NodeId ifFalse);
  NodeId createMerge(Type type, std::vector<ValueRef> sources);
  /// Returns a node that is `inside` in `threads`, and `outside` in the others.
  NodeId createMerge(const ThreadSet &threads, NodeId inside, NodeId outside);
  NodeId createWord(NodeId operand, unsigned index);
  NodeId createConcat(Type type, ArrayRef<NodeId> words);
  NodeId getMemoryNode(unsigned buffer);

  /// Returns the type of operand `index` of `node`, which may be undefined.
  Type getOperandType(NodeId node, unsigned index) const;
  ValueRef resolve(NodeId node, unsigned thread) const;
  /// Returns the entry of `ref` in the table of its node, if there is one.
  std::optional<uint64_t> getConstant(ValueRef ref) const;
  /// Returns the threads in which the i1 `condition` is known to be `expected`.
  ThreadSet getThreadsWhere(NodeId condition, bool expected);
  /// Returns the encoded `BufferAddress` of the plain load or store `op`.
  std::optional<ThreadOffsets> getAccessAddress(Operation *op);
  std::optional<ThreadOffsets> evaluate(AffineExpr expr, unsigned dimCount,
                                        ValueRange operands);
  /// Returns a superset of the threads that execute `op`.
  ThreadSet getExecutingThreads(Operation *op);
  /// Returns a superset of the threads in which the value of `use` matters.
  ThreadSet getDemandingThreads(OpOperand &use, unsigned depth = 0);
  /// Returns the width of the table of a value of `type`, or 0.
  unsigned getTableWidth(Type type) const;
  /// Returns whether `node` is equal in all threads.
  bool isUniform(NodeId node);
  /// Extends `demand`, the threads that need each node, to all that they depend
  /// on. It does not look through the nodes for which `isLeaf` holds.
  void propagateDemand(std::vector<ThreadSet> &demand,
                       function_ref<bool(NodeId)> isLeaf) const;

  KernelAnalysis &analysis;
  const Dimensions blockSize;

private:
  NodeId getNode(Value value, unsigned depth);
  std::optional<NodeId> createOp(Operation *op, bool isAvailable,
                                 unsigned depth);
  std::optional<ThreadOffsets> getCommonIncomingTable(BlockArgument argument,
                                                      unsigned depth);
  NodeId addNode(GraphNode node);
  std::optional<NodeId> simplifyChoice(const GraphNode &node);

  // Defined in EvaluateTables.cpp.
  std::optional<ThreadOffsets> evaluateIdOrSize(Operation *op);
  std::optional<ThreadOffsets> evaluateInteger(Operation *op);
  std::optional<ThreadOffsets> evaluateAddress(Operation *op);
  std::optional<ThreadOffsets> getTable(Value value);
  std::optional<ThreadOffsets> getSignedTable(Value value);
  std::optional<ThreadOffsets>
  getElementAddress(Value memref,
                    ArrayRef<std::optional<ThreadOffsets>> indices);

  ThreadTables tables;
  ThreadSet allThreads;
  std::deque<GraphNode> nodes;
  DenseMap<Value, NodeId> bindings;
  DenseMap<unsigned, NodeId> memoryNodes;
  DenseMap<NodeId, bool> uniformNodes;
  DenseMap<Block *, ThreadSet> executingThreads;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_VALUEGRAPH_H
