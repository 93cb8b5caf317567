//===- LowerNVGPU.cpp - Lowers the nvgpu dialect --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Applies upstream's patterns for nvgpu, without calling any folder:
//
//   nvgpu.device_async_wait %token   ->   nvvm.cp.async.wait.group 0
//
// The conversion also gives every scf op LLVM's types, with 64 bits for an
// index. The casts around those hide guards and loops from later passes, and
// fix the width of `index`. So a module with no nvgpu op is left as it is.

#include "GpuSafe/Conversion/Passes.h"
#include "GpuSafe/Support/Debug.h"
#include "GpuSafe/Transforms/Utils/ConversionConfig.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_LOWERNVGPU
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;

GPUSAFE_STATISTIC(numNVGPUModules, "convert-upstream",
                  "Number of modules with nvgpu ops");

namespace {
struct LowerNVGPUPass : gpusafe::impl::LowerNVGPUBase<LowerNVGPUPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    createConvertNVGPUToNVVMPass()->getDependentDialects(registry);
  }
  void runOnOperation() override;
};
} // namespace

/// Returns the registers of one thread: a struct for each tile of 64 rows.
static Type getAccumulatorStorage(nvgpu::WarpgroupAccumulatorType type) {
  constexpr int64_t tileRows = 64;
  VectorType matrix = type.getFragmented();
  Type element = matrix.getElementType();
  if (!element.isF32() && !element.isInteger(32) && !element.isF16())
    return nullptr;
  int64_t memberCount = matrix.getDimSize(1) / (element.isF16() ? 4 : 2);
  auto repeatInStruct = [&](Type member, int64_t count) {
    return LLVM::LLVMStructType::getLiteral(type.getContext(),
                                            SmallVector<Type>(count, member));
  };
  return repeatInStruct(repeatInStruct(element, memberCount),
                        llvm::divideCeil(matrix.getDimSize(0), tileRows));
}

/// Adds the representations that upstream's nvgpu patterns expect.
static void addNVGPUTypeConversions(LLVMTypeConverter &converter) {
  MLIRContext *context = &converter.getContext();
  Type i32 = IntegerType::get(context, 32);
  Type i64 = IntegerType::get(context, 64);
  nvgpu::populateCommonGPUTypeAndAttributeConversions(converter);
  converter.addConversion(getAccumulatorStorage);
  converter.addConversion([=](nvgpu::DeviceAsyncTokenType) { return i32; });
  converter.addConversion([=](nvgpu::MBarrierTokenType) { return i64; });
  converter.addConversion(
      [=](nvgpu::WarpgroupMatrixDescriptorType) { return i64; });
  converter.addConversion([=](nvgpu::TensorMapDescriptorType) -> Type {
    return LLVM::LLVMPointerType::get(context);
  });
  converter.addConversion([&converter, context](nvgpu::MBarrierGroupType type) {
    return converter.convertType(nvgpu::getMBarrierMemrefType(context, type));
  });
}

void LowerNVGPUPass::runOnOperation() {
  auto *nvgpu = getContext().getLoadedDialect<nvgpu::NVGPUDialect>();
  auto findOp = [&](Operation *op) {
    return WalkResult(failure(op->getDialect() == nvgpu));
  };
  if (!nvgpu || !getOperation()->walk(findOp).wasInterrupted())
    return markAllAnalysesPreserved();
  GPUSAFE_DEBUG("convert-upstream")
      << getOperation()->getName() << " has nvgpu ops to lower";
  ++numNVGPUModules;
  LLVMTypeConverter converter(&getContext());
  addNVGPUTypeConversions(converter);
  RewritePatternSet patterns(&getContext());
  populateNVGPUToNVVMConversionPatterns(converter, patterns);
  // Upstream's pass calls the folder of each op that it does not declare legal.
  ConversionTarget conversionTarget(getContext());
  conversionTarget.markUnknownOpDynamicallyLegal([&](Operation *op) {
    return op->getDialect() == nvgpu ? std::nullopt : std::optional(true);
  });
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       conversionTarget);
  if (failed(applyPartialConversion(getOperation(), conversionTarget,
                                    std::move(patterns),
                                    gpusafe::getNoFoldConversionConfig())))
    signalPassFailure();
}
