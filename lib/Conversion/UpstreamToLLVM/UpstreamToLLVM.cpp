//===- UpstreamToLLVM.cpp - Converts upstream's ops to LLVM ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// One partial conversion applies the patterns of every loaded dialect, those of
// the target, and ours that override them:
//
//   %id = gpu.thread_id x
//   %x = memref.load %data[%id] : memref<64xf32>
//
// becomes, for NVIDIA,
//
//   %word = nvvm.read.ptx.sreg.tid.x : i32
//   %id = llvm.sext %word : i32 to i64
//   %address = llvm.getelementptr inbounds|nuw %aligned[%id]
//   %x = llvm.load %address : !llvm.ptr -> f32
//
// Some of upstream's patterns create invalid ops, which `finalizeLowering`
// corrects or reports. So that step is part of this pass.

#include "../Common/LoweringUnits.h"
#include "Arithmetic/ArithmeticLowering.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "GpuSafe/Transforms/Utils/ConversionConfig.h"
#include "IntroducedSymbols.h"
#include "LowerControlFlow.h"
#include "Structured/StructuredLowering.h"
#include "UpstreamLowering.h"
#include "Vector/VectorLowering.h"

#include "mlir/Conversion/AsyncToLLVM/AsyncToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Ptr/IR/PtrOps.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_CONVERTUPSTREAMTOLLVM
#include "GpuSafe/Conversion/Passes.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct ConvertUpstreamToLLVMPass
    : LoweringUnitPass<
          gpusafe::impl::ConvertUpstreamToLLVMBase<ConvertUpstreamToLLVMPass>> {
  using LoweringUnitPass::LoweringUnitPass;

  void getDependentDialects(DialectRegistry &registry) const override {
    LoweringUnitPass::getDependentDialects(registry);
    registerConvertToLLVMDependentDialectLoading(registry);
  }
  LogicalResult runOnUnit(LoweringUnit &unit) override;

private:
  LowerToLLVMOptions getLoweringOptions(const LoweringUnit &unit);
  LogicalResult applyConversion(const LoweringUnit &unit);
};
} // namespace

// WORKAROUND(ptr-dialect-memory-space, unreported): The type conversion rejects
// a `!ptr.ptr` in an LLVM address space, which the translation to LLVM IR
// accepts.
static void addNativePointerLegality(LLVMTypeConverter &converter,
                                     ConversionTarget &conversionTarget) {
  converter.addConversion([](ptr::PtrType type) {
    return LLVM::isCompatibleType(type) ? std::optional<Type>(type)
                                        : std::nullopt;
  });
  conversionTarget.addDynamicallyLegalDialect<ptr::PtrDialect>(
      [&](Operation *op) { return converter.isLegal(op); });
}

/// Upstream exports a private function too, which keeps it after inlining.
static void internalizePrivateFunctions(Operation *module) {
  auto internal =
      LLVM::LinkageAttr::get(module->getContext(), LLVM::Linkage::Internal);
  for (auto function : module->getRegion(0).getOps<func::FuncOp>())
    if (function.isPrivate() && !function.isExternal() &&
        !function->hasAttr("llvm.linkage") &&
        !function->hasAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName()))
      function->setAttr("llvm.linkage", internal);
}

/// InstCombine merges a masked load with a select on the same mask. It then
/// loads at the position of the select, which may be after a store.
static void freezeMaskedLoad(LLVM::MaskedLoadOp load) {
  if (llvm::all_of(load->getUsers(), llvm::IsaPred<LLVM::FreezeOp>))
    return;
  OpBuilder builder(load->getNextNode());
  auto frozen = LLVM::FreezeOp::create(builder, load.getLoc(), load);
  load.getResult().replaceAllUsesExcept(frozen, frozen);
}

/// Returns the number of blocks in the function bodies of `module`, which has
/// no structured control flow. A conversion can only increase it.
static size_t countBlocks(Operation *module) {
  size_t blockCount = 0;
  for (auto function : module->getRegion(0).getOps<FunctionOpInterface>())
    blockCount += function.getBlocks().size();
  return blockCount;
}

/// Marks the functions of the device unit `unit` convergent, and gives its
/// gpu.module the attribute of its target.
static LogicalResult annotateDeviceModule(const LoweringUnit &unit) {
  auto module = cast<gpu::GPUModuleOp>(unit.module);
  // Any function may hold a collective. LLVM removes the mark where it can.
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (!function.getName().starts_with("llvm.") &&
        (!function.isExternal() || !function.getMemoryEffects()))
      function.setConvergent(true);

  Attribute targetAttr =
      GPULoweringInfo::get(unit.target).createTargetAttr(module, unit.target);
  module.setTargetsAttr(ArrayAttr::get(module.getContext(), targetAttr));
  auto verifier = dyn_cast<gpu::TargetAttrVerifyInterface>(targetAttr);
  return verifier ? verifier.verifyTarget(module) : success();
}

LowerToLLVMOptions
ConvertUpstreamToLLVMPass::getLoweringOptions(const LoweringUnit &unit) {
  LowerToLLVMOptions options(&getContext(), DataLayout::closest(unit.module));
  options.dataLayout = llvm::DataLayout(unit.getDataLayout());
  options.useBarePtrCallConv =
      unit.isDevice() ? kernelBarePointers : hostBarePointers;
  // A bare pointer is the aligned one, and may be passed to `free`.
  if (!unit.isDevice() && hostBarePointers)
    options.allocLowering = LowerToLLVMOptions::AllocLowering::AlignedAlloc;
  if (indexBitwidth)
    options.overrideIndexBitwidth(indexBitwidth);
  return options;
}

LogicalResult
ConvertUpstreamToLLVMPass::applyConversion(const LoweringUnit &unit) {
  MLIRContext *context = &getContext();
  const Target &target = unit.target;
  LLVMTypeConverter converter(context, getLoweringOptions(unit));
  LLVMConversionTarget conversionTarget(*context);
  conversionTarget.addLegalDialect("rocdl");
  // Some NVVM ops have no intrinsic, and become inline PTX.
  conversionTarget.addDynamicallyLegalDialect<NVVM::NVVMDialect>(
      [](Operation *op) {
        auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
        return !ptx || ptx.hasIntrinsic();
      });
  conversionTarget.addLegalOp<ModuleOp, gpu::BinaryOp, gpu::GPUModuleOp>();

  RewritePatternSet patterns(context);
  if (unit.isDevice()) {
    GPULoweringInfo::get(target).populateConversionPatterns(target, converter,
                                                            patterns);
  } else {
    conversionTarget.markOpRecursivelyLegal<gpu::GPUModuleOp>();
    conversionTarget.addDynamicallyLegalOp<gpu::LaunchFuncOp>(
        [&](Operation *op) { return converter.isLegal(op); });
    populateAsyncStructuralTypeConversionsAndLegality(converter, patterns,
                                                      conversionTarget);
    populateGpuToLLVMConversionPatterns(converter, patterns,
                                        kernelBarePointers);
  }
  populateMathConversions(target, converter, patterns);
  for (Dialect *dialect : context->getLoadedDialects()) {
    auto *interface = dyn_cast<ConvertToLLVMPatternInterface>(dialect);
    // The inline PTX for an NVVM op would hide that op from `finalizeLowering`,
    // which reports it for another target.
    bool isForeign = isa<NVVM::NVVMDialect>(dialect) &&
                     !target.getInfo().ownsOpPrefix(dialect->getNamespace());
    if (interface && !isForeign && !isa<math::MathDialect>(dialect))
      interface->populateConvertToLLVMConversionPatterns(conversionTarget,
                                                         converter, patterns);
  }
  populateStructuredConversions(target, converter, patterns);
  populateVectorConversions(target, converter, patterns);
  addNativePointerLegality(converter, conversionTarget);
  return applyPartialConversion(unit.module, conversionTarget,
                                std::move(patterns),
                                getNoFoldConversionConfig());
}

LogicalResult ConvertUpstreamToLLVMPass::runOnUnit(LoweringUnit &unit) {
  Operation *module = unit.module;
  if (unit.isDevice() && !unit.inputSymbols)
    unit.inputSymbols = collectSymbolNames(module);
  // The body of a memref.generic_atomic_rmw can have several blocks only now,
  // when that op is about to be replaced.
  if (unit.mayHaveStructuredOps &&
      failed(lowerToBranches(unit, /*ignoresSingleBlock=*/true)))
    return failure();
  internalizePrivateFunctions(module);
  size_t oldBlockCount = countBlocks(module);
  if (failed(applyConversion(unit)))
    return failure();
  if (countBlocks(module) != oldBlockCount)
    unit.noteNewJoins("the conversion added blocks");

  unsigned codeObjectVersion =
      getDeclaredCodeObjectVersion(module).value_or(defaultCodeObjectVersion);
  const GPULoweringInfo *gpuInfo =
      unit.isDevice() ? &GPULoweringInfo::get(unit.target) : nullptr;
  auto finalizeOp = [&](Operation *op) {
    if (auto load = dyn_cast<LLVM::MaskedLoadOp>(op))
      freezeMaskedLoad(load);
    else if (gpuInfo)
      gpuInfo->finalizeOp(op, codeObjectVersion);
  };
  if (failed(finalizeLowering(module, unit.target, finalizeOp)))
    return failure();
  if (!unit.isDevice())
    return success();
  // This follows `finalizeOp`, which defines AMD's heap functions.
  if (failed(checkIntroducedSymbols(module, unit.target, *unit.inputSymbols)))
    return failure();
  return annotateDeviceModule(unit);
}
