//===- AnalysisClone.h - A normalised copy of a function ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The uniformity analysis summarises calls and does not track values through
// private memory. An *analysis clone* is a copy of a function that needs
// neither: callees are inlined, structured control flow is lowered to one CFG,
// and private variables are promoted to SSA values.
//
//   %v = memref.alloca() : memref<i1>
//   memref.store %u, %v[] : memref<i1>         cf.cond_br %u, ^then, ^end
//   %c = memref.load %v[] : memref<i1>  ==>  ^then:
//   scf.if %c {                                gpu.barrier
//     func.call @barrier() : () -> ()          cf.br ^end
//   }                                        ^end:
//
// A clone preserves locations and the dependences of each value. It mixes
// dialects and may not verify, so it must never be compiled.

#ifndef GPUSAFE_TRANSFORMS_UTILS_ANALYSISCLONE_H
#define GPUSAFE_TRANSFORMS_UTILS_ANALYSISCLONE_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"

#include "mlir/IR/OwningOpRef.h"

namespace mlir::gpusafe {

/// Builds analysis clones. All clones of one builder share an inlining budget
/// that is linear in the size of the module.
class AnalysisCloneBuilder {
public:
  explicit AnalysisCloneBuilder(DeviceCallGraph &callGraph)
      : callGraph(callGraph) {}

  /// Returns the clone of `function`, or null if it would equal `function`. A
  /// callee that is not inlined and has allocas gets a clone of its own, which
  /// replaces it in the call graph and which this builder owns.
  OwningOpRef<Operation *> build(const FunctionInfo &function);

private:
  OwningOpRef<Operation *> createClone(const FunctionInfo &function);
  /// Returns the number of ops in `function` after inlining all its callees.
  uint64_t getInlinedSize(const FunctionInfo &function);
  bool shouldInline(Operation *call, const FunctionInfo &callee);

  DeviceCallGraph &callGraph;
  DenseMap<const FunctionInfo *, uint64_t> inlinedSizes;
  /// One function of each cycle in the call graph. These are never inlined.
  DenseSet<const FunctionInfo *> recursiveFunctions;
  /// The callees with allocas that were not inlined, and their clones.
  llvm::SetVector<const FunctionInfo *> remainingCallees;
  std::vector<OwningOpRef<Operation *>> calleeClones;
  /// The part of the inlining budget that has been used.
  uint64_t numInlinedOps = 0;
};

/// Returns whether `op` is a `gpusafe.convergent` that adds no requirement to
/// the only op in it: a collective with the same participants, or a direct call
/// in a wrapper with `active` participation.
bool isRedundantWrapper(DeviceCallGraph &callGraph, Operation *op);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_ANALYSISCLONE_H
