//===- SeparateNestedLoops.h - Keeps nested loops from merging ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_OPTIMIZER_SEPARATENESTEDLOOPS_H
#define GPUSAFE_LIB_TARGET_OPTIMIZER_SEPARATENESTEDLOOPS_H

#include "../CodeGen/LLVMPass.h"

namespace llvm {
class DominatorTree;
class Loop;
class LoopInfo;
} // namespace llvm

namespace mlir::gpusafe {

class BackEnd;

/// Returns whether `instruction` is a convergent call, other than a marker,
/// for which `BackEnd::observesActiveThreads` holds.
bool isActiveThreadObserver(const llvm::Instruction &instruction,
                            const BackEnd &backEnd);
/// Returns whether `loop` has an instruction for which `isActiveThreadObserver`
/// holds.
bool containsActiveThreadObserver(const llvm::Loop &loop,
                                  const BackEnd &backEnd);

/// Returns each loop of `function` whose parent contains an observer of the
/// active threads, and has no instruction that satisfies `isSeparator` in the
/// dominators of that loop. Returns none if `function` is not protected.
llvm::SmallVector<llvm::Loop *> findUnseparatedLoops(
    const llvm::Function &function, const llvm::LoopInfo &loops,
    const llvm::DominatorTree &dominators, const BackEnd &backEnd,
    llvm::function_ref<bool(const llvm::Instruction &)> isSeparator);

/// Inserts a convergent marker in the preheader of each unseparated loop.
struct SeparateNestedLoopsPass
    : RewritePass<llvm::Function, "gpusafe-separate-nested-loops"> {
  /// `hasAllMarkers` says that no marker has been removed yet, so that a loop
  /// whose exits have none is known to be uniform, and is skipped.
  SeparateNestedLoopsPass(const BackEnd &backEnd, bool hasAllMarkers)
      : backEnd(backEnd), hasAllMarkers(hasAllMarkers) {}
  bool rewrite(llvm::Function &function,
               llvm::FunctionAnalysisManager &analyses) const;

  const BackEnd &backEnd;
  bool hasAllMarkers;
};

/// Adds that pass to the default pipelines of `builder`.
void registerNestedLoopPasses(llvm::PassBuilder &builder,
                              const BackEnd &backEnd);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_OPTIMIZER_SEPARATENESTEDLOOPS_H
