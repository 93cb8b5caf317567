//===- BlockAndUseOrder.h - Preserves orders in LLVM IR -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The order of blocks, of a phi's incoming values and of a value's uses has no
// semantics, but LLVM's passes break ties by it. The round trip through MLIR
// changes these orders, as in
//
//   phi i32 [ 1, %late ], [ 2, %entry ]  ; before
//   phi i32 [ 2, %entry ], [ 1, %late ]  ; after
//
// With the orders that `opt` and `llc` would read from text, code that GpuSafe
// does not transform compiles to the same output as with those tools.

#ifndef GPUSAFE_TARGET_LLVMIR_BLOCKANDUSEORDER_H
#define GPUSAFE_TARGET_LLVMIR_BLOCKANDUSEORDER_H

#include "llvm/IR/Module.h"

namespace mlir::gpusafe {

/// Orders the uses of each block, argument and instruction as if `module` had
/// just been parsed from text.
void resetUseListOrder(llvm::Module &module);

/// The order of blocks and of incoming values in the functions of an imported
/// module. A block's ID is the instruction ID of its terminator.
class RecordedBlockOrder {
public:
  void record(const llvm::Function &source);
  void restore(llvm::Function &exported) const;

private:
  /// Maps a block's ID to the IDs of the incoming blocks of each of its phis.
  llvm::DenseMap<uint64_t, std::vector<llvm::SmallVector<uint64_t, 2>>>
      phiIncomingBlocks;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_LLVMIR_BLOCKANDUSEORDER_H
