//===- ReconvergenceMarkers.h - Removes redundant markers -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A *convergent marker* is a convergent call of `llvm.sideeffect`. It emits no
// code, but LLVM cannot duplicate it into divergent paths, so the join that
// contains it survives the optimiser. A *reconvergence marker* is a convergent
// marker that implements a gpusafe.reconverge, and that these passes may remove
// or move. The other convergent markers must stay.

#ifndef GPUSAFE_LIB_TARGET_OPTIMIZER_RECONVERGENCEMARKERS_H
#define GPUSAFE_LIB_TARGET_OPTIMIZER_RECONVERGENCEMARKERS_H

#include "../CodeGen/LLVMPass.h"

namespace mlir::gpusafe {

/// Identifies a reconvergence marker, on its op and on its LLVM call.
constexpr llvm::StringLiteral reconvergenceMarkerAttrName = "gpusafe.pin";

bool isConvergentMarker(const llvm::Instruction &instruction);
bool isReconvergenceMarker(const llvm::Instruction &instruction);

/// Erases each reconvergence marker from which no path reaches a collective
/// before the threads reconverge again.
struct RemoveRedundantMarkersPass
    : NamedPass<"gpusafe-remove-redundant-markers"> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// Replaces the reconvergence markers of a function that executes no collective
/// with one marker after each call of that function.
struct HoistMarkersToCallersPass
    : RewritePass<llvm::Module, "gpusafe-hoist-markers-to-callers"> {
  static bool rewrite(llvm::Module &module);
};

/// Adds both passes to the default pipelines of `builder`.
void registerReconvergenceMarkerPasses(llvm::PassBuilder &builder);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_OPTIMIZER_RECONVERGENCEMARKERS_H
