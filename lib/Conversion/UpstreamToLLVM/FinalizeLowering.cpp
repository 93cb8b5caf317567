//===- FinalizeLowering.cpp - Checks a converted module -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A partial conversion leaves the ops that it has no pattern for. This reports
// the first of them with the reason, if one is known, and removes the casts
// that the conversion has put between converted ops:
//
//   nvvm.barrier0   // error: 'nvvm.barrier0' needs an NVIDIA GPU, but ...

#include "GpuSafe/Conversion/UpstreamToLLVM/LegalizeForTranslation.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Models/Lanes.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "UpstreamLowering.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Describes the hardware that the op or intrinsic `name` needs. Returns "" if
/// `target` is such hardware, or if `name` needs none.
static StringRef getRequiredHardware(StringRef name, const Target &target) {
  name.consume_front("llvm.");
  StringRef family = name.split('.').first;
  if (target.getInfo().ownsOpPrefix(family))
    return {};
  if (family == "nvvm" || family == "nvgpu")
    return "an NVIDIA GPU";
  if (family == "rocdl" || family == "amdgpu" || family == "amdgcn")
    return "an AMD GPU";
  if (family == "spv" || family == "dx")
    return family == "spv" ? "the target vulkan" : "the target dxil";
  if (!target.isGPU() && family == "gpu")
    return target.isShader() ? "an sm_* or gfx* target" : "a GPU";
  if (!target.triple.isX86() && family == "x86")
    return "an x86 CPU";
  if (!target.triple.isAArch64() && family == "aarch64")
    return "an AArch64 CPU";
  return {};
}

bool gpusafe::isSynchronousHostOp(Operation *op) {
  return isa<gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp, gpu::MemsetOp>(op) &&
         !cast<gpu::AsyncOpInterface>(op).getAsyncToken();
}

/// Upstream converts an index cast of a memref as if it were of an integer.
static bool isResizedDescriptor(Operation *op) {
  return isa<LLVM::SExtOp, LLVM::TruncOp, LLVM::ZExtOp>(op) &&
         isa<LLVM::LLVMStructType>(op->getResult(0).getType());
}

/// Reports `op` unless it can be translated to LLVM IR for `target`.
static LogicalResult checkLoweredOp(Operation *op, const Target &target) {
  if (isSynchronousHostOp(op) && target.isCPU())
    return op->emitOpError("is lowered only in its asynchronous form; run "
                           "--gpu-async-region first");
  StringRef name = getInstructionName(op);
  if (StringRef hardware = getRequiredHardware(name, target); !hardware.empty())
    return emitError(op->getLoc()) << "'" << name << "' needs " << hardware
                                   << ", but the target is " << target.chip;
  if (auto reduce = dyn_cast<gpu::AllReduceOp>(op);
      reduce && !reduce.getUniform() && target.isGPU())
    return op->emitOpError("needs every thread of the workgroup, and some may "
                           "not reach it; mark it 'uniform' if all do");
  if (isResizedDescriptor(op))
    return emitError(op->getLoc(),
                     "an index cast of a memref cannot change the width of its "
                     "elements; cast each loaded element");
  if (!llvm::is_contained({"llvm", "nvvm", "omp", "ptr", "rocdl"},
                          op->getName().getDialectNamespace()))
    return op->emitOpError("cannot be lowered for ")
           << target.chip << "; rewrite it with other ops first";
  return checkTranslatable(op);
}

LogicalResult
gpusafe::finalizeLowering(Operation *module, const Target &target,
                          function_ref<void(Operation *)> finalizeOp) {
  SmallVector<UnrealizedConversionCastOp> casts, remaining;
  WalkResult result = module->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != module && (isa<gpu::GPUModuleOp>(op) || isTransformModule(op)))
      return WalkResult::skip();
    if (op == module || isa<ModuleOp, gpu::LaunchFuncOp, gpu::BinaryOp>(op))
      return WalkResult::advance();
    // A cast is reported last, because any other op that remains is its cause.
    if (auto cast = dyn_cast<UnrealizedConversionCastOp>(op)) {
      casts.push_back(cast);
      return WalkResult::advance();
    }
    if (failed(checkLoweredOp(op, target)))
      return WalkResult::interrupt();
    bool hasRegions = op->getNumRegions();
    finalizeOp(op);
    return hasRegions ? WalkResult::advance() : WalkResult::skip();
  });
  if (result.wasInterrupted())
    return failure();
  reconcileUnrealizedCasts(casts, &remaining);
  if (remaining.empty()) {
    legalizeForTranslation(module);
    return success();
  }
  Operation *cast = remaining.front();
  return cast->emitError("a value cannot be converted for ")
         << target.chip << ": from " << cast->getOperandTypes() << " to "
         << cast->getResultTypes();
}
