//===- OpKinds.cpp - Predicates for kernels, intrinsics and markers -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Models/Launch.h"
#include "LaneRule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

StringAttr gpusafe::getIntrinsicName(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrinAttr();
  auto call = dyn_cast<LLVM::CallOp>(op);
  FlatSymbolRefAttr callee = call ? call.getCalleeAttr() : nullptr;
  return callee && callee.getValue().starts_with("llvm.") ? callee.getAttr()
                                                          : nullptr;
}

StringRef gpusafe::getInstructionName(Operation *op) {
  StringAttr name = getIntrinsicName(op);
  return name ? name.strref() : op->getName().getStringRef();
}

bool gpusafe::isPureDeclaration(FunctionOpInterface callee) {
  auto function = dyn_cast_if_present<LLVM::LLVMFuncOp>(callee.getOperation());
  LLVM::MemoryEffectsAttr effects =
      function ? function.getMemoryEffectsAttr() : nullptr;
  // SPIR-V's built-in variables are functions of a dimension.
  if (!effects || function.getName().contains("__spirv_BuiltIn"))
    return false;
  // Clang marks every function convergent, including OpenCL's math functions,
  // whose names are mangled.
  return function.getNumArguments() &&
         effects.getOther() == LLVM::ModRefInfo::NoModRef &&
         effects.getArgMem() == LLVM::ModRefInfo::NoModRef &&
         effects.getInaccessibleMem() == LLVM::ModRefInfo::NoModRef &&
         (!function.getConvergent() || function.getName().starts_with("_Z"));
}

bool gpusafe::isConvergentMarker(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return call && call.getConvergent() && call.getCallee() == "llvm.sideeffect";
}

bool gpusafe::hidesConvergenceFromLLVM(Operation *op) {
  if (isa<LLVM::InlineAsmOp, NVVM::BasicPtxBuilderInterface>(op))
    return true;
  StringRef name = getInstructionName(op);
  return name.contains("mma") && !name.contains("amd") &&
         !name.contains("rocdl");
}

std::pair<LaneOpKind, unsigned>
gpusafe::classifyLaunchArgument(BlockArgument argument) {
  constexpr LaneOpKind kinds[] = {LaneOpKind::BlockId, LaneOpKind::ThreadId,
                                  LaneOpKind::GridSize, LaneOpKind::BlockSize};
  unsigned index = argument.getArgNumber();
  return {index / 3 < std::size(kinds) ? kinds[index / 3] : LaneOpKind::None,
          index % 3};
}

bool gpusafe::isKernel(Operation *op) {
  if (auto function = dyn_cast<gpu::GPUFuncOp>(op))
    return function.isKernel();
  auto function = dyn_cast<LLVM::LLVMFuncOp>(op);
  if (!function)
    return isa<gpu::LaunchOp>(op) || (isa<FunctionOpInterface>(op) &&
                                      (op->hasAttr("gpu.kernel") ||
                                       op->hasAttr("spirv.entry_point_abi")));
  DictionaryAttr attributes = op->getRawDictionaryAttrs();
  return attributes.contains("nvvm.kernel") ||
         attributes.contains("rocdl.kernel") ||
         attributes.contains("gpu.kernel") ||
         llvm::is_contained({LLVM::CConv::AMDGPU_KERNEL,
                             LLVM::CConv::PTX_Kernel, LLVM::CConv::SPIR_KERNEL},
                            function.getCConv()) ||
         (!function.getNumArguments() &&
          findFunctionAttribute(op, "hlsl.shader"));
}
