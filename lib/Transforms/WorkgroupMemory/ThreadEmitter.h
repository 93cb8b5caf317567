//===- ThreadEmitter.h - Emits a graph, thread for thread -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Creates the ops with which each thread computes its own value of a node. A
// `Merge` becomes an exchange, and any other node one op at most.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_THREADEMITTER_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_THREADEMITTER_H

#include "Exchange.h"
#include "ValueGraph.h"

namespace mlir::gpusafe::workgroup {

/// Creates the op of `node`, which has operands or is an `Op`.
Value createNodeOp(IntegerBuilder &builder, const GraphNode &node,
                   ValueRange operands);
/// Creates the value that stands for an undefined one of `type`.
Value createPlaceholder(IntegerBuilder &builder, Type type);
/// Reinterprets `value` as `type`, which has the same width.
Value createBitcast(IntegerBuilder &builder, Value value, Type type);

class ThreadEmitter {
public:
  /// `demand` has the threads that need each node of `graph`.
  ThreadEmitter(ValueGraph &graph, std::vector<ThreadSet> demand);

  /// Returns whether each demanded node can be emitted. `isLegalExchange`
  /// decides for the sources of each exchange that moves or selects a value.
  bool canEmit(function_ref<bool(ArrayRef<ExchangeSource>)> isLegalExchange);
  /// Emits the demanded nodes below `end` that have not been emitted yet.
  void emitUpTo(IntegerBuilder &builder, NodeId end, CreateExchangeFn create);
  /// Returns the value of the emitted `node`, which has `type`.
  Value getValue(IntegerBuilder &builder, NodeId node, Type type);

private:
  bool isLeaf(NodeId node) const;
  SmallVector<ExchangeSource, 0> getSources(NodeId merge,
                                            SmallVectorImpl<NodeId> &operands);

  ValueGraph &graph;
  std::vector<ThreadSet> demand;
  std::vector<Value> values;
};

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_THREADEMITTER_H
