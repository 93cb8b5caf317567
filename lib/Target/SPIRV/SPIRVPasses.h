//===- SPIRVPasses.h - LLVM passes for the SPIR-V back end ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_SPIRV_SPIRVPASSES_H
#define GPUSAFE_LIB_TARGET_SPIRV_SPIRVPASSES_H

#include "../CodeGen/LLVMPass.h"

#include "llvm/IR/IRBuilder.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

// This is outside `mlir`, whose `Value` and `Type` would hide LLVM's.
namespace gpusafe_spirv {

/// The address spaces that the back end maps to storage classes.
enum AddressSpace : unsigned {
  FunctionSpace = 0,
  WorkgroupSpace = 3,
  InputSpace = 7,
  OutputSpace = 8,
  PrivateSpace = 10,
  StorageBufferSpace = 11,
  UniformSpace = 12,
  PushConstantSpace = 13,
};

using mlir::gpusafe::PassList;
using mlir::gpusafe::RewritePass;

/// Adds the passes that run before the optimiser.
void addPreparationPasses(PassList &passes);
/// Adds the passes that reduce optimised code to what the back end translates
/// correctly.
void addLegalizationPasses(PassList &passes);
/// Adds the passes whose result only `emitSPIRV` accepts.
void addEmissionPasses(PassList &passes);

/// Runs the back end on `llvmModule`, and returns a binary module or its
/// assembly. Errors are reported through the LLVM context. A crash of the back
/// end is such an error, and leaks `llvmModule`.
std::string emitSPIRV(std::unique_ptr<llvm::Module> &llvmModule,
                      llvm::TargetMachine &machine, bool isBinary,
                      bool printAfterAll);

/// Gives internal linkage to the helper functions that clang emits, so that the
/// optimiser can remove them along with the handles that they store.
struct InternalizeHelpersPass
    : RewritePass<llvm::Module, "gpusafe-spirv-internalize-helpers"> {
  static void rewrite(llvm::Module &llvmModule);
};

// Each pass is described in the file of its name, and the first two in
// ExtendedLoops.cpp.

struct KeepExtendedLoopsPass
    : RewritePass<llvm::Function, "gpusafe-spirv-keep-extended-loops"> {
  static void rewrite(llvm::Function &function);
};
struct ExtendLoopsToTokenUsersPass
    : RewritePass<llvm::Function, "gpusafe-spirv-extend-loops-to-token-users"> {
  static void rewrite(llvm::Function &function);
};
struct ExpandAtomicsPass
    : RewritePass<llvm::Function, "gpusafe-spirv-expand-atomics"> {
  static void rewrite(llvm::Function &function);
};
struct ExpandMemoryIntrinsicsPass
    : RewritePass<llvm::Function, "gpusafe-spirv-expand-memory-intrinsics"> {
  static void rewrite(llvm::Function &function);
};
struct LegalizeMemoryPass
    : RewritePass<llvm::Module, "gpusafe-spirv-legalize-memory"> {
  static void rewrite(llvm::Module &module);
};
struct LegalizeTexelAccessesPass
    : RewritePass<llvm::Function, "gpusafe-spirv-legalize-texel-accesses"> {
  static void rewrite(llvm::Function &function);
};
struct LegalizeBindingsPass
    : RewritePass<llvm::Module, "gpusafe-spirv-legalize-bindings"> {
  static void rewrite(llvm::Module &module);
};
struct ExpandOperationsPass
    : RewritePass<llvm::Module, "gpusafe-spirv-expand-operations"> {
  static void rewrite(llvm::Module &module);
};
struct SplitAggregatesPass
    : RewritePass<llvm::Function, "gpusafe-spirv-split-aggregates"> {
  static void rewrite(llvm::Function &function);
};
struct LegalizeIntegersPass
    : RewritePass<llvm::Function, "gpusafe-spirv-legalize-integers"> {
  static void rewrite(llvm::Function &function);
};
struct CheckLegalityPass
    : RewritePass<llvm::Module, "gpusafe-spirv-check-legality"> {
  static void rewrite(llvm::Module &module);
};
struct PreventCombinesPass
    : RewritePass<llvm::Function, "gpusafe-spirv-prevent-combines"> {
  static void rewrite(llvm::Function &function);
};
struct ForbidContractionPass
    : RewritePass<llvm::Function, "gpusafe-spirv-forbid-contraction"> {
  static void rewrite(llvm::Function &function);
};
struct CreatePseudoCallsPass
    : RewritePass<llvm::Function, "gpusafe-spirv-create-pseudo-calls"> {
  static void rewrite(llvm::Function &function);
};

/// Adds the passes that give a function the nested control flow of SPIR-V.
void addStructurizationPasses(PassList &passes);

/// A call of a function whose name is this prefix, the name of a SPIR-V opcode
/// and a suffix that starts with a dot stands for that instruction.
constexpr llvm::StringLiteral pseudoCallPrefix = "gpusafe.spirv.";

/// The decoration Restrict, which stands for NoContraction on a value that is
/// not a pointer.
constexpr unsigned noContractionPlaceholder = 19;

inline bool isEntryPoint(const llvm::Function &function) {
  return !function.isDeclaration() && function.hasFnAttribute("hlsl.shader");
}

/// Returns whether `type` is a scalar or a vector that Vulkan has.
bool isNativeType(llvm::Type *type);

/// Returns whether `type` is native, and needs no integer capability that the
/// source does not need. `layout` lists the source's widths as its native ones.
bool isLegalType(llvm::Type *type, const llvm::DataLayout &layout);

/// Reports that Vulkan cannot compile `instruction`, because of `reason`.
void reportUnsupported(const llvm::Instruction &instruction,
                       const llvm::Twine &reason);

std::string getTypeName(llvm::Type *type);

/// Each returns the value that replaces `instruction`, built with `builder`, or
/// null if the back end translates `instruction` correctly.
llvm::Value *expandIntegerOperation(llvm::IRBuilderBase &builder,
                                    llvm::Instruction &instruction);
llvm::Value *expandFloatOperation(llvm::IRBuilderBase &builder,
                                  llvm::Instruction &instruction);

} // namespace gpusafe_spirv

#endif // GPUSAFE_LIB_TARGET_SPIRV_SPIRVPASSES_H
