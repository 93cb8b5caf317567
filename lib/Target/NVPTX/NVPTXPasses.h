//===- NVPTXPasses.h - Passes on LLVM IR for the NVPTX back end -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Most of these rewrite LLVM IR that the back end would miscompile or abort on,
// so stock llc also compiles their output correctly. The file of the same name
// describes each.

#ifndef GPUSAFE_LIB_TARGET_NVPTX_NVPTXPASSES_H
#define GPUSAFE_LIB_TARGET_NVPTX_NVPTXPASSES_H

#include "../CodeGen/LLVMPass.h"

#include "llvm/IR/DiagnosticInfo.h"

namespace mlir::gpusafe {
class BackEnd;
} // namespace mlir::gpusafe

namespace mlir::gpusafe::nvptx {

// The passes work on LLVM IR, so these hide MLIR's classes of the same names.
using llvm::Attribute;
using llvm::DataLayout;
using llvm::DiagnosticSeverity;
using llvm::FixedVectorType;
using llvm::FunctionType;
using llvm::IntegerType;
using llvm::Type;
using llvm::Value;

/// The metadata with which MarkCudaAtomicsPass informs LowerAtomicsPass.
constexpr llvm::StringLiteral cudaBuiltinMetadata = "gpusafe.cuda_builtin";

/// Marks the atomics that clang emitted for CUDA's relaxed builtins. It runs
/// before linking, while the module has only its own producer.
struct MarkCudaAtomicsPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-mark-cuda-atomics"> {
  bool rewrite(llvm::Module &module);
};

struct ConfigureLibdevicePass
    : RewritePass<llvm::Module, "gpusafe-nvptx-configure-libdevice"> {
  bool rewrite(llvm::Module &module);
};

struct LowerAtomicsPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-lower-atomics"> {
  explicit LowerAtomicsPass(unsigned smVersion) : smVersion(smVersion) {}
  bool rewrite(llvm::Module &module);
  unsigned smVersion;
};

struct CheckVariablesPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-check-variables"> {
  bool rewrite(llvm::Module &module);
};

struct ExpandIntrinsicsPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-expand-intrinsics"> {
  bool rewrite(llvm::Function &function);
};

struct ExpandRemaindersPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-expand-remainders"> {
  bool rewrite(llvm::Module &module);
};

struct LegalizeSignaturesPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-legalize-signatures"> {
  bool rewrite(llvm::Module &module);
};

struct InitializeSharedMemoryPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-initialize-shared-memory"> {
  bool rewrite(llvm::Module &module);
};

struct FlattenInitializersPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-flatten-initializers"> {
  bool rewrite(llvm::Module &module);
};

struct KeepLoadsCoherentPass
    : RewritePass<llvm::Module, "gpusafe-nvptx-keep-loads-coherent"> {
  bool rewrite(llvm::Module &module);
};

struct LegalizeAccessesPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-legalize-accesses"> {
  bool rewrite(llvm::Function &function);
};

struct LegalizeStackObjectsPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-legalize-stack-objects"> {
  bool rewrite(llvm::Function &function);
};

struct LegalizeArithmeticPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-legalize-arithmetic"> {
  bool rewrite(llvm::Function &function);
};

struct KeepHalfSubnormalsPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-keep-half-subnormals"> {
  explicit KeepHalfSubnormalsPass(unsigned smVersion) : smVersion(smVersion) {}
  bool rewrite(llvm::Function &function);
  unsigned smVersion;
};

struct LowerSignOperationsPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-lower-sign-operations"> {
  bool rewrite(llvm::Function &function);
};

struct PredicateSumsPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-predicate-sums"> {
  bool rewrite(llvm::Function &function);
};

struct ProtectWideShiftsPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-protect-wide-shifts"> {
  explicit ProtectWideShiftsPass(unsigned optLevel) : optLevel(optLevel) {}
  bool rewrite(llvm::Function &function) const;
  unsigned optLevel;
};

struct SeparateLoopsForPtxasPass
    : RewritePass<llvm::Function, "gpusafe-nvptx-separate-loops-for-ptxas"> {
  explicit SeparateLoopsForPtxasPass(const BackEnd &backEnd)
      : backEnd(backEnd) {}
  bool rewrite(llvm::Function &function) const;
  const BackEnd &backEnd;
};

} // namespace mlir::gpusafe::nvptx

#endif // GPUSAFE_LIB_TARGET_NVPTX_NVPTXPASSES_H
