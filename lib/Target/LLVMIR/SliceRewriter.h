//===- SliceRewriter.h - Applies the folds of a slice to LLVM IR ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// After folding, the import of a slice is reduced to its new ops. A call of a
// variadic *sink* function ends the ops for one position in the original
// function, and passes the value that replaces the instruction there:
//
//   llvm.func @slice(%n: i32, %x: i32) {
//     %r = llvm.inline_asm "shl.b32 $0, $1, $2;", "=r,r,r" %x, %n
//     llvm.call @sink(%r)
//     llvm.return
//   }
//
// The exported instructions are then moved to those positions.

#ifndef GPUSAFE_LIB_TARGET_LLVMIR_SLICEREWRITER_H
#define GPUSAFE_LIB_TARGET_LLVMIR_SLICEREWRITER_H

#include "GuardSlice.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe {

/// Tracks the import of one slice while it is folded, and then makes the same
/// changes to the original function.
class SliceRewriter {
public:
  /// Inserts a position marker after each op of `sliceFunction`, the import of
  /// `slice`. The marker uses the op's result if the original has users outside
  /// the slice, so that the folds see the same number of uses.
  SliceRewriter(const GuardSlice &slice, LLVM::LLVMFuncOp sliceFunction);

  /// Erases the imported ops and the markers, and inserts the sink calls. Each
  /// imported value that a new op uses becomes an argument.
  void eraseUnchangedOps();
  static void declareSink(ModuleOp module);

  /// Moves the new instructions from `foldedModule`, the export of the module
  /// with `sliceFunction`, to the original function.
  void applyChanges(llvm::Module &foldedModule);

private:
  /// Returns the original of `value`, or null for a new value or a constant.
  llvm::Value *getOriginal(Value value) const;
  /// Maps each original instruction that a fold replaced to its replacement.
  DenseMap<llvm::Instruction *, Value> findReplacements() const;

  LLVM::LLVMFuncOp sliceFunction;
  /// The original value of each argument of `sliceFunction`.
  std::vector<llvm::Value *> arguments;
  /// The instruction of each imported op and of each marker. A new op may reuse
  /// an address, so an entry is valid only if its op has `originalAttrs`.
  DenseMap<Operation *, llvm::Instruction *> originals;
  DictionaryAttr originalAttrs;
  /// The original instruction for each sink call, in order.
  SmallVector<llvm::Instruction *> insertionPoints;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_LLVMIR_SLICEREWRITER_H
