//===- UpstreamToNVVM.cpp - Device modules for NVIDIA ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The patterns, the platform symbols and the target attribute with which a
// gpu.module becomes NVVM.

#include "GpuSafe/Models/DeviceCode.h"
#include "NVVMLoweringInfo.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// NVIDIA code may ask for 32-bit pointers to all but global memory, as
/// Triton's does.
StringRef NVVMLoweringInfo::getDataLayoutABI(Operation *module) const {
  auto pointerType =
      LLVM::LLVMPointerType::get(module->getContext(), workgroupAddressSpace);
  return DataLayout::closest(module).getTypeSizeInBits(pointerType) == 32
             ? "shortptr"
             : "";
}

/// See the comment at the start of Atomics.cpp.
AtomicSemantics NVVMLoweringInfo::getMemRefAtomicSemantics() const {
  return {LLVM::AtomicOrdering::monotonic, "device"};
}

Value NVVMLoweringInfo::emitDynamicSharedMemorySize(
    LLVMEmitter &emitter) const {
  return emitter.create<NVVM::DynamicSmemSize>(emitter.builder.getI32Type());
}

bool NVVMLoweringInfo::isDefinedByPlatform(StringRef name, Operation *) const {
  return name.starts_with("__nv_") ||
         llvm::is_contained({"__assertfail", "free", "malloc", "vprintf"},
                            name);
}

void NVVMLoweringInfo::populateConversionPatterns(
    const Target &, LLVMTypeConverter &converter,
    RewritePatternSet &patterns) const {
  configureGpuToNVVMTypeConverter(converter);
  // These must win over the generic patterns for cf.assert and arith.remf.
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/10);

  populateGpuWMMAToNVVMConversionPatterns(converter, patterns);
  populateMatrixConversions(converter, patterns);
}

/// Moves the argument buffer of a call of `vprintf` to the entry block.
/// Upstream allocates it at the call, so that the stack grows in a loop.
static void hoistPrintfBuffer(LLVM::CallOp call) {
  if (call.getCallee() != "vprintf" || call.getNumOperands() != 2)
    return;
  auto buffer = call.getOperand(1).getDefiningOp<LLVM::AllocaOp>();
  if (!buffer || buffer->getBlock()->isEntryBlock())
    return;
  auto count = buffer.getArraySize().getDefiningOp<LLVM::ConstantOp>();
  if (!count || buffer.getLoc() != call.getLoc())
    return;
  buffer->moveBefore(&buffer->getParentRegion()->front().front());
  buffer.getArraySizeMutable().assign(
      OpBuilder(buffer).clone(*count)->getResult(0));
}

// WORKAROUND(matrix-minimum-scalar-nan, unreported): The NaN of a matrix
// minimum or maximum is a vector constant with a scalar's attribute.
static void splatScalarConstantAttr(LLVM::ConstantOp op) {
  auto type = dyn_cast<VectorType>(op.getType());
  if (auto element = dyn_cast<FloatAttr>(op.getValue());
      type && element && element.getType() == type.getElementType())
    op.setValueAttr(DenseElementsAttr::get(type, element));
}

void NVVMLoweringInfo::finalizeOp(Operation *op, unsigned) const {
  if (auto call = dyn_cast<LLVM::CallOp>(op))
    hoistPrintfBuffer(call);
  if (auto constant = dyn_cast<LLVM::ConstantOp>(op))
    splatScalarConstantAttr(constant);
}

Attribute NVVMLoweringInfo::createTargetAttr(gpu::GPUModuleOp module,
                                             const Target &target) const {
  auto declared = findTargetAttr<NVVM::NVVMTargetAttr>(module);
  return NVVM::NVVMTargetAttr::get(
      module.getContext(), declared ? declared.getO() : 3, target.triple.str(),
      target.chip, target.getFeatureString(),
      declared ? declared.getFlags() : nullptr,
      declared ? declared.getLink() : nullptr);
}
