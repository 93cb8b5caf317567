//===- CompareExchangeLoop.h - Expands atomicrmw to cmpxchg ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Expands `%old = atomicrmw fadd ptr %p, float %x` to
//
//     %initial = load atomic i32, ptr %p
//   loop:
//     %expected = phi i32 [ %initial, %entry ], [ %found, %loop ]
//     %old = bitcast i32 %expected to float
//     %new = bitcast (fadd float %old, %x) to i32
//     {%found, %succeeded} = cmpxchg ptr %p, i32 %expected, i32 %new
//     br i1 %succeeded, label %exit, label %loop
//
// LLVM's expandAtomicRMWToCmpXchg starts with a load that is not atomic, which
// is a data race in Vulkan's memory model, and has no early exit.

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_COMPAREEXCHANGELOOP_H
#define GPUSAFE_LIB_TARGET_CODEGEN_COMPAREEXCHANGELOOP_H

#include "llvm/IR/Instructions.h"

namespace mlir::gpusafe {

struct CompareExchangeLoopOptions {
  /// The ordering of the first load. It may be `NotAtomic`.
  llvm::AtomicOrdering initialOrdering = llvm::AtomicOrdering::Monotonic;
  llvm::AtomicOrdering failureOrdering = llvm::AtomicOrdering::Monotonic;
  bool isVolatile = false;
  /// Whether the `cmpxchg` has a block of its own after the loop's header.
  bool hasSeparateLatch = false;
  /// Whether the header exits the loop if the new value equals the old one.
  /// This requires `hasSeparateLatch`.
  bool exitsIfUnchanged = false;
  llvm::StringRef headerName = "";
  llvm::StringRef exitName = "";
};

/// Replaces `update` with a loop around a `cmpxchg` of the same ordering and
/// scope.
void expandToCompareExchangeLoop(llvm::AtomicRMWInst &update,
                                 const CompareExchangeLoopOptions &options);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_COMPAREEXCHANGELOOP_H
