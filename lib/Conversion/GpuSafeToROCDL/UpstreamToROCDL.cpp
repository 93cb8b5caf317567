//===- UpstreamToROCDL.cpp - Device modules for AMD -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The patterns, the platform symbols and the target attribute with which a
// gpu.module becomes ROCDL.

#include "../UpstreamToLLVM/Structured/StructuredOps.h"
#include "GpuSafe/Models/DeviceCode.h"
#include "ROCDLLoweringInfo.h"

#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/ArithCommon/AttrToLLVMConverter.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/AMDGPU/Transforms/Passes.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Whether `module` is a gpu.module whose ROCDL target has `link` files.
static bool linksAMDLibraries(Operation *module) {
  auto device = dyn_cast<gpu::GPUModuleOp>(module);
  auto target =
      device ? findTargetAttr<ROCDL::ROCDLTargetAttr>(device) : nullptr;
  return target && target.getLink() && !target.getLink().empty();
}

static amdgpu::Chipset getChipset(const Target &target) {
  return amdgpu::Chipset::parse(target.chip).value_or(amdgpu::Chipset());
}

/// Lowers an f32 `op` to the intrinsic that the device library itself would
/// call.
template <typename MathOp, typename IntrinsicOp>
static LogicalResult lowerToIntrinsic(MathOp op, PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getType()).isF32() ||
      !LLVM::isCompatibleType(op.getType()))
    return failure();
  rewriter.replaceOpWithNewOp<IntrinsicOp>(
      op, op.getOperand(),
      arith::convertArithFastMathFlagsToLLVM(op.getFastmath()));
  return success();
}

// WORKAROUND(rocdl-assert-host-calls, unreported): upstream's only pattern for
// AMD calls the host's `puts` and `abort`.
static LogicalResult lowerAssertToTrap(cf::AssertOp op,
                                       PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Block *block = op->getBlock();
  Block *continuation = rewriter.splitBlock(block, op->getIterator());
  Block *trap = rewriter.createBlock(continuation);
  LLVM::Trap::create(rewriter, loc);
  LLVM::UnreachableOp::create(rewriter, loc);
  rewriter.setInsertionPointToEnd(block);
  cf::CondBranchOp::create(rewriter, loc, op.getArg(), continuation, trap);
  rewriter.eraseOp(op);
  return success();
}

void ROCDLLoweringInfo::populateViewPatterns(
    RewritePatternSet &patterns) const {
  amdgpu::populateAmdgpuResolveStridedMetadataPatterns(patterns);
}

void ROCDLLoweringInfo::populateRewritePatterns(
    const Target &target, RewritePatternSet &patterns) const {
  // WORKAROUND(rocdl-permlane-swap-chips, unreported): upstream takes every
  // chip after gfx950 to have `v_permlane16_swap` and `v_permlane32_swap`.
  populateGpuPromoteShuffleToAMDGPUPatterns(
      patterns, target.chip == "gfx950" ? std::optional(getChipset(target))
                                        : std::nullopt);
  patterns.add(lowerToIntrinsic<math::Exp2Op, LLVM::Exp2Op>);
  patterns.add(lowerToIntrinsic<math::Log2Op, LLVM::Log2Op>);
  patterns.add(lowerToIntrinsic<math::Log10Op, LLVM::Log10Op>);
}

namespace {
// WORKAROUND(rocdl-signed-block-id, unreported): upstream sign-extends a block
// ID and a grid size, which on AMD may be 2^31 or more.
template <typename OpT, typename XOp, typename YOp, typename ZOp>
struct UnsignedGridIndexLowering : ConvertOpToLLVMPattern<OpT> {
  using ConvertOpToLLVMPattern<OpT>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    // A declared bound is below 2^31, and upstream turns it into a range.
    Operation *function = op->template getParentOfType<LLVM::LLVMFuncOp>();
    gpu::GPUDialect::KnownGridSizeAttrHelper knownSize(op.getContext());
    if (this->getTypeConverter()->getIndexTypeBitwidth() <= 32 ||
        op.getUpperBound() || !function || knownSize.isAttrPresent(function))
      return failure();
    Location loc = op.getLoc();
    Type i32 = rewriter.getI32Type();
    Value word;
    if (op.getDimension() == gpu::Dimension::x)
      word = XOp::create(rewriter, loc, i32);
    else if (op.getDimension() == gpu::Dimension::y)
      word = YOp::create(rewriter, loc, i32);
    else
      word = ZOp::create(rewriter, loc, i32);
    rewriter.replaceOpWithNewOp<LLVM::ZExtOp>(op, this->getIndexType(), word);
    return success();
  }
};
} // namespace

void ROCDLLoweringInfo::populateConversionPatterns(
    const Target &target, LLVMTypeConverter &converter,
    RewritePatternSet &patterns) const {
  amdgpu::populateCommonGPUTypeAndAttributeConversions(converter);
  populateAMDGPUToROCDLConversionPatterns(converter, patterns,
                                          getChipset(target));
  populateGpuToROCDLConversionPatterns(
      converter, patterns, gpu::amd::Runtime::HIP, getChipset(target));
  patterns.add(lowerAssertToTrap, /*benefit=*/10);
  patterns.add<UnsignedGridIndexLowering<gpu::BlockIdOp, ROCDL::BlockIdXOp,
                                         ROCDL::BlockIdYOp, ROCDL::BlockIdZOp>,
               UnsignedGridIndexLowering<gpu::GridDimOp, ROCDL::GridDimXOp,
                                         ROCDL::GridDimYOp, ROCDL::GridDimZOp>>(
      converter, structured::overridingBenefit);
}

// WORKAROUND(rocdl-alloca-address-space, unreported): upstream allocates in
// address space 0, but the stack is in the private one.
static void moveAllocaToPrivateSpace(LLVM::AllocaOp alloca) {
  auto type = alloca.getType();
  if (type.getAddressSpace() != 0)
    return;
  OpBuilder builder(alloca->getBlock(), ++alloca->getIterator());
  alloca.getResult().setType(LLVM::LLVMPointerType::get(
      type.getContext(), ROCDL::ROCDLDialect::kPrivateMemoryAddressSpace));
  auto generic =
      LLVM::AddrSpaceCastOp::create(builder, alloca.getLoc(), type, alloca);
  alloca.getResult().replaceUsesWithIf(generic, [&](OpOperand &use) {
    return use.getOwner() != generic &&
           !isa<LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(use.getOwner());
  });
}

/// Gives `function` a body if it declares `malloc` or `free`.
// WORKAROUND(amdgpu-undefined-malloc, unreported): upstream calls `malloc` and
// `free`, which no AMD device library defines.
static void defineHeapFunction(LLVM::LLVMFuncOp function) {
  bool isMalloc = function.getName() == "malloc";
  if (!function.isExternal() || (!isMalloc && function.getName() != "free"))
    return;
  LLVM::LLVMFunctionType type = function.getFunctionType();
  if (type.getNumParams() != 1)
    return;
  bool hasStandardType =
      isMalloc ? isa<IntegerType>(type.getParamType(0)) &&
                     isa<LLVM::LLVMPointerType>(type.getReturnType())
               : isa<LLVM::LLVMPointerType>(type.getParamType(0)) &&
                     isa<LLVM::LLVMVoidType>(type.getReturnType());
  if (!hasStandardType)
    return;

  // ROCm's functions pass sizes and addresses as 64-bit integers.
  Location loc = function.getLoc();
  OpBuilder builder(function);
  Type word = builder.getI64Type();
  FailureOr<LLVM::LLVMFuncOp> callee =
      LLVM::lookupOrCreateFn(builder, function->getParentOp(),
                             isMalloc ? "__ockl_dm_alloc" : "__ockl_dm_dealloc",
                             word, isMalloc ? word : type.getReturnType());
  if (failed(callee))
    return;
  function.setLinkage(LLVM::Linkage::Internal);
  builder.setInsertionPointToStart(function.addEntryBlock(builder));
  Value argument = function.getArgument(0);
  if (!isMalloc)
    argument = LLVM::PtrToIntOp::create(builder, loc, word, argument);
  else if (argument.getType() != word)
    argument = LLVM::ZExtOp::create(builder, loc, word, argument);
  auto call = LLVM::CallOp::create(builder, loc, *callee, argument);
  SmallVector<Value> results;
  if (isMalloc)
    results.push_back(LLVM::IntToPtrOp::create(
        builder, loc, type.getReturnType(), call.getResult()));
  LLVM::ReturnOp::create(builder, loc, results);
}

static void finalizeAMDFunction(LLVM::LLVMFuncOp function) {
  setFlatWorkGroupSize(function);
  // A library that the module links may define the heap.
  if (!linksAMDLibraries(function->getParentOp()))
    defineHeapFunction(function);
}

void ROCDLLoweringInfo::finalizeOp(Operation *op,
                                   unsigned codeObjectVersion) const {
  if (auto alloca = dyn_cast<LLVM::AllocaOp>(op))
    moveAllocaToPrivateSpace(alloca);
  else if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op))
    finalizeAMDFunction(function);
  else if (codeObjectVersion >= 500)
    lowerLaunchSize(op);
}

Value ROCDLLoweringInfo::emitDynamicSharedMemorySize(
    LLVMEmitter &emitter) const {
  constexpr unsigned dynamicSizeOffset = 120;
  return loadHiddenArgument(emitter.builder, emitter.loc, dynamicSizeOffset,
                            /*bitWidth=*/32);
}

bool ROCDLLoweringInfo::isDefinedByPlatform(StringRef name,
                                            Operation *module) const {
  // Only a library that the module links can define the heap functions.
  if (name == "free" || name == "malloc")
    return linksAMDLibraries(module);
  return name.starts_with("__ocml_") || name.starts_with("__ockl_");
}

Attribute ROCDLLoweringInfo::createTargetAttr(gpu::GPUModuleOp module,
                                              const Target &target) const {
  auto declared = findTargetAttr<ROCDL::ROCDLTargetAttr>(module);
  Builder builder(module);
  NamedAttrList flags(declared ? declared.getFlags() : DictionaryAttr());
  if (target.subgroupSize == 32)
    flags.set("no_wave64", builder.getUnitAttr());
  return ROCDL::ROCDLTargetAttr::get(
      module.getContext(), declared ? declared.getO() : 3, target.triple.str(),
      target.chip, target.getFeatureString(),
      std::to_string(getDeclaredCodeObjectVersion(module).value_or(
          defaultCodeObjectVersion)),
      flags.empty() ? nullptr : flags.getDictionary(module.getContext()),
      declared ? declared.getLink() : nullptr);
}
