//===- SymbolUseGraph.h - The uses between symbols ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The graph has a node for each symbol of a module, and an edge for each use of
// one symbol within another. It also says which symbols can be duplicated in
// several partitions with no observable effect:
//
//   llvm.mlir.global internal constant @table    // duplicable, if only loaded
//   llvm.mlir.global internal @counter           // not duplicable
//   llvm.func @kernel                            // uses @table and @counter

#ifndef GPUSAFE_TARGET_CODEGEN_SYMBOLUSEGRAPH_H
#define GPUSAFE_TARGET_CODEGEN_SYMBOLUSEGRAPH_H

#include "mlir/IR/Operation.h"

#include <vector>

namespace mlir::gpusafe {

struct SymbolNode {
  /// A symbol op directly in the module.
  Operation *op;
  /// The number of ops in `op`, including itself.
  size_t opCount = 0;
  /// Whether each partition that uses the symbol may have its own copy.
  bool isDuplicable = false;
  /// Whether the symbol is a public function. One partition exports it, and the
  /// copies in the others become local.
  bool isExported = false;
  /// The index of the used node for each symbol use in `op`.
  SmallVector<unsigned, 2> usedNodes = {};
};

struct SymbolUseGraph {
  /// Returns the graph of `module`, or nothing if the module has dependences
  /// that the graph cannot represent, and so must not be partitioned.
  static std::optional<SymbolUseGraph> build(Operation *module);

  void print(raw_ostream &stream) const;

  /// The symbols, in the order of the module.
  std::vector<SymbolNode> nodes;
  /// The llvm.module_flags ops, which apply to every partition.
  SmallVector<Operation *> moduleFlagOps;
};

inline raw_ostream &operator<<(raw_ostream &stream,
                               const SymbolUseGraph &graph) {
  graph.print(stream);
  return stream;
}

/// Returns whether `op` defines a symbol that the lowering, the optimiser or a
/// device library may refer to, such as `malloc`.
bool definesRuntimeSymbol(Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_CODEGEN_SYMBOLUSEGRAPH_H
