//===- AMDGPUPasses.h - Passes on LLVM IR for the AMDGPU back end ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// docs/workarounds/amdgpu.md lists the faults that these avoid.

#ifndef GPUSAFE_LIB_TARGET_AMDGPU_AMDGPUPASSES_H
#define GPUSAFE_LIB_TARGET_AMDGPU_AMDGPUPASSES_H

#include "../CodeGen/LLVMPass.h"
#include "GpuSafe/Models/Target.h"

namespace llvm {
class PassInstrumentationCallbacks;
} // namespace llvm

namespace mlir::gpusafe::amdgpu {

/// Makes the optimiser skip AMDGPU's uniform intrinsic combine on the functions
/// that it would miscompile.
void registerUniformCombineFilter(
    llvm::PassInstrumentationCallbacks &callbacks);

/// Adds the module flag for the code object version, unless the module has it.
struct SetCodeObjectVersionPass
    : RewritePass<llvm::Module, "gpusafe-amdgpu-set-code-object-version"> {
  explicit SetCodeObjectVersionPass(unsigned version) : version(version) {}
  bool rewrite(llvm::Module &module) const;
  unsigned version;
};

/// Defines the `__oclc_*` constants from which the device libraries read their
/// configuration.
struct DefineControlConstantsPass
    : RewritePass<llvm::Module, "gpusafe-amdgpu-define-control-constants"> {
  explicit DefineControlConstantsPass(const Target &target) : target(target) {}
  bool rewrite(llvm::Module &module) const;
  const Target &target;
};

struct FreezeOcmlConversionsPass
    : RewritePass<llvm::Function, "gpusafe-amdgpu-freeze-ocml-conversions"> {
  static bool rewrite(llvm::Function &function);
};

#define GPUSAFE_DECLARE_INSTRUCTION_PASS(CLASS, NAME)                          \
  struct CLASS : RewritePass<llvm::Instruction, NAME> {                        \
    static bool rewrite(llvm::Instruction &instruction);                       \
  }

// Before the optimiser.
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectIntrinsicOperandsPass,
                                 "gpusafe-amdgpu-protect-intrinsic-operands");

// After the optimiser.
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectBitOp3Pass,
                                 "gpusafe-amdgpu-protect-bitop3");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectByteSelectionsPass,
                                 "gpusafe-amdgpu-protect-byte-selections");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectDPPPass, "gpusafe-amdgpu-protect-dpp");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectFatPointersPass,
                                 "gpusafe-amdgpu-protect-fat-pointers");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectFloatCombinesPass,
                                 "gpusafe-amdgpu-protect-float-combines");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectIntegerCombinesPass,
                                 "gpusafe-amdgpu-protect-integer-combines");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectSaturatedShiftsPass,
                                 "gpusafe-amdgpu-protect-saturated-shifts");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectSDWAPass,
                                 "gpusafe-amdgpu-protect-sdwa");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectSignedZerosPass,
                                 "gpusafe-amdgpu-protect-signed-zeros");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectTrapsPass,
                                 "gpusafe-amdgpu-protect-traps");
GPUSAFE_DECLARE_INSTRUCTION_PASS(ProtectUniformityPass,
                                 "gpusafe-amdgpu-protect-uniformity");
GPUSAFE_DECLARE_INSTRUCTION_PASS(RemoveRedundantSoftWQMPass,
                                 "gpusafe-amdgpu-remove-redundant-softwqm");

#undef GPUSAFE_DECLARE_INSTRUCTION_PASS

struct ProtectDivisionsPass
    : RewritePass<llvm::Instruction, "gpusafe-amdgpu-protect-divisions"> {
  /// `isOptimized` says whether the optimiser has simplified the operands.
  explicit ProtectDivisionsPass(bool isOptimized) : isOptimized(isOptimized) {}
  bool rewrite(llvm::Instruction &instruction) const;
  bool isOptimized;
};

struct ProtectDotProductsPass
    : RewritePass<llvm::Function, "gpusafe-amdgpu-protect-dot-products"> {
  static bool rewrite(llvm::Function &function);
};

struct ProtectFloatAtomicsPass
    : RewritePass<llvm::Function, "gpusafe-amdgpu-protect-float-atomics"> {
  static bool rewrite(llvm::Function &function,
                      llvm::FunctionAnalysisManager &analyses);
};

struct ProtectIrreducibleCyclesPass
    : RewritePass<llvm::Function, "gpusafe-amdgpu-protect-irreducible-cycles"> {
  static bool rewrite(llvm::Function &function,
                      llvm::FunctionAnalysisManager &analyses);
};

struct ProtectUniformBranchesPass
    : RewritePass<llvm::Function, "gpusafe-amdgpu-protect-uniform-branches"> {
  static bool rewrite(llvm::Function &function,
                      llvm::FunctionAnalysisManager &analyses);
};

} // namespace mlir::gpusafe::amdgpu

#endif // GPUSAFE_LIB_TARGET_AMDGPU_AMDGPUPASSES_H
