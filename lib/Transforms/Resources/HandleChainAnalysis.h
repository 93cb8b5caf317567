//===- HandleChainAnalysis.h - Definition chains of handles ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *handle chain* is a sequence of ops that creates a shader's handle or
// pointer: a binding, followed by views. It excludes the run-time indices. This
// forward dataflow analysis computes the set of chains that may define each
// value.
//
//   %a = handlefrombinding(binding 0, index %i)   // {A}
//   %b = handlefrombinding(binding 0, index %j)   // {A}
//   %c = handlefrombinding(binding 1, index %k)   // {B}
//   %h = llvm.select %condition, %a, %c           // {A, B}
//   %p = getpointer(%h, %offset)                  // {A.view, B.view}

#ifndef GPUSAFE_LIB_TRANSFORMS_RESOURCES_HANDLECHAINANALYSIS_H
#define GPUSAFE_LIB_TRANSFORMS_RESOURCES_HANDLECHAINANALYSIS_H

#include "mlir/IR/Builders.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

namespace mlir::gpusafe::handles {

struct HandleChain {
  /// Any one of the ops that end this chain. It is a view of `parent`, or a
  /// binding if `parent` is null.
  Operation *representative;
  const HandleChain *parent;
  unsigned depth, id;
};

/// The lattice value of a handle.
struct HandleChainSet {
  void print(raw_ostream &os) const;

  SmallVector<const HandleChain *, 1> chains;
  /// The top element: the value may have another source, such as memory, or too
  /// many chains.
  bool isUnknown = false;
};

inline raw_ostream &operator<<(raw_ostream &os, const HandleChainSet &set) {
  set.print(os);
  return os;
}

/// Computes the chains of every handle and pointer that derives from a binding.
class HandleChainAnalysis {
public:
  /// Without `allowBranches`, a value with several chains is unknown.
  HandleChainAnalysis(Operation *root, bool allowBranches);

  llvm::MapVector<Value, HandleChainSet> values;

private:
  const HandleChain *getOrCreateChain(Operation *op, const HandleChain *parent);
  void collectHandles(Operation *root);
  void propagateChains(bool allowBranches);

  std::deque<HandleChain> chains;
  DenseMap<std::pair<const HandleChain *, Attribute>, const HandleChain *>
      uniquedChains;
};

/// Returns whether `op` is a view of, or an offset from, its first operand.
bool isHandleView(Operation *op);
/// Returns the operands of `op` that may differ between values of one chain.
MutableArrayRef<OpOperand> getIndexOperands(Operation *op);
/// Returns whether `use` is part of the identity of its chain: neither an index
/// nor the base of a view.
bool isChainConstant(OpOperand &use);
/// Returns whether `value` is a select or a block argument.
bool isHandleMerge(Value value);
/// Returns the inputs of the merge `value`. An entry is null for an input that
/// a terminator produces itself.
SmallVector<Value, 2> getMergeInputs(Value value);
/// Returns the view or merge to which `use` forwards its value, or null.
Value getForwardedValue(OpOperand &use);

} // namespace mlir::gpusafe::handles

#endif // GPUSAFE_LIB_TRANSFORMS_RESOURCES_HANDLECHAINANALYSIS_H
