//===- MLIRRoundTrip.h - The return to MLIR after the optimiser -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Two transformations are implemented in MLIR, but need the result of LLVM's
// inlining, unrolling and CSE. They form the stage `gpusafe-mlir-round-trip`:
//
// - The lowering of resource handles imports the whole module, and only if
//   `BackEnd::mayHaveResourceHandles` holds.
// - Guard folding imports only the slices that contain a guard, and nothing if
//   there is none.

#ifndef GPUSAFE_LIB_TARGET_LLVMIR_MLIRROUNDTRIP_H
#define GPUSAFE_LIB_TARGET_LLVMIR_MLIRROUNDTRIP_H

#include "../CodeGen/LLVMPass.h"
#include "GpuSafe/Models/Target.h"
#include "GpuSafe/Target/LLVMIR/RoundTripMetadata.h"

namespace mlir::gpusafe {

struct CodeGenContext;

/// Translates the lowered `module` to LLVM IR in `context`, restores
/// `metadata`, and verifies the result. Returns null after an error.
std::unique_ptr<llvm::Module>
translateToLLVMIR(Operation *module, const Target &target,
                  llvm::LLVMContext &context,
                  const RoundTripMetadata &metadata);

/// Imports `llvmModule`, and runs `BackEnd::lowerHandleOps`. If that changes
/// the import, its export replaces `llvmModule`.
LogicalResult lowerResourceHandles(std::unique_ptr<llvm::Module> &llvmModule,
                                   const CodeGenContext &context);

/// Replaces the guarded shifts and products that remain in optimised code with
/// the target's instruction sequences.
struct FoldGuardSlicesPass
    : RewritePass<llvm::Module, "gpusafe-fold-guard-slices"> {
  explicit FoldGuardSlicesPass(CodeGenContext &context) : context(context) {}
  bool rewrite(llvm::Module &llvmModule) const;

  CodeGenContext &context;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_LLVMIR_MLIRROUNDTRIP_H
