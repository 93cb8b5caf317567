//===- ConfigureLibraries.cpp - Configures ocml and ockl ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// AMD's device libraries read their configuration from constants that the user
// of the libraries defines. For gfx942,
//
//   @__oclc_ISA_version = external addrspace(4) constant i32
//     ->  @__oclc_ISA_version = internal addrspace(4) constant i32 9402

#include "AMDGPUPasses.h"
#include "GpuSafe/Models/DeviceCode.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/TargetParser/TargetParser.h"

namespace mlir::gpusafe::amdgpu {

bool SetCodeObjectVersionPass::rewrite(llvm::Module &module) const {
  if (module.getModuleFlag(codeObjectFlag))
    return false;
  module.addModuleFlag(llvm::Module::Error, codeObjectFlag, version);
  return true;
}

bool DefineControlConstantsPass::rewrite(llvm::Module &module) const {
  llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(target.chip);
  auto *abiVersion = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(
      module.getModuleFlag(codeObjectFlag));
  const std::pair<StringRef, uint64_t> values[] = {
      {"__oclc_ABI_version",
       abiVersion ? abiVersion->getZExtValue() : defaultCodeObjectVersion},
      {"__oclc_ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
      {"__oclc_correctly_rounded_sqrt32", true},
      {"__oclc_daz_opt", false},
      {"__oclc_finite_only_opt", false},
      {"__oclc_unsafe_math_opt", false},
      {"__oclc_wavefrontsize64", target.subgroupSize == 64},
      {"__oclc_wavefrontsize_log2", llvm::Log2_32(target.subgroupSize)}};
  bool changed = false;
  for (auto [name, value] : values) {
    llvm::GlobalVariable *constant = module.getNamedGlobal(name);
    if (!constant || !constant->isDeclaration() ||
        !constant->getValueType()->isIntegerTy())
      continue;
    constant->setInitializer(
        llvm::ConstantInt::get(constant->getValueType(), value));
    constant->setConstant(true);
    constant->setLinkage(llvm::GlobalValue::InternalLinkage);
    changed = true;
  }
  return changed;
}

// WORKAROUND(ocml-nan-is-poison, unreported): ocml converts a NaN to an integer
// in its argument reductions, which makes a result such as sin(NaN) poison.
bool FreezeOcmlConversionsPass::rewrite(llvm::Function &function) {
  if (!function.getName().starts_with("__ocml"))
    return false;
  bool changed = false;
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    if (!isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction))
      continue;
    freezeResult(instruction);
    changed = true;
  }
  return changed;
}

} // namespace mlir::gpusafe::amdgpu
