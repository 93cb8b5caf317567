//===- GuardSlice.h - The backward slices of guards in LLVM IR ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A slice copies the speculatable instructions that may form a guarded shift or
// product into one block, in dominance order. Every other value becomes an
// argument, so MLIR imports neither control flow nor memory accesses:
//
//   define void @slice(i32 %n, i32 %x) {
//     %inRange = icmp ult i32 %n, 32
//     %shifted = shl i32 %x, %n
//     %r = select i1 %inRange, i32 %shifted, i32 0
//     ret void
//   }

#ifndef GPUSAFE_LIB_TARGET_LLVMIR_GUARDSLICE_H
#define GPUSAFE_LIB_TARGET_LLVMIR_GUARDSLICE_H

#include "llvm/IR/Module.h"

#include <vector>

namespace mlir::gpusafe {

struct GuardSlice {
  /// Builds the slice of `function` in `sliceModule`.
  GuardSlice(llvm::Function &function, llvm::Module &sliceModule);

  void print(llvm::raw_ostream &stream) const;

  /// Null if `function` has no candidate for a fold.
  llvm::Function *sliceFunction = nullptr;
  /// The original value of each argument of `sliceFunction`.
  std::vector<llvm::Value *> arguments;
  /// The original of each instruction of `sliceFunction`, and whether that has
  /// users outside the slice.
  std::vector<std::pair<llvm::Instruction *, bool>> originals;
};

inline llvm::raw_ostream &operator<<(llvm::raw_ostream &stream,
                                     const GuardSlice &slice) {
  slice.print(stream);
  return stream;
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_LLVMIR_GUARDSLICE_H
