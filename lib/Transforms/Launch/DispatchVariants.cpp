//===- DispatchVariants.cpp - The gpusafe-dispatch-variants pass ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Makes each launch of a kernel choose among its variants:
//
//   gpu.launch_func @k blocks in (%n, ...)
//   =>
//   scf.if %conditions_hold {
//     gpu.launch_func @k_variant0 blocks in (%fewer, ...)
//   } else {
//     gpu.launch_func @k blocks in (%n, ...)
//   }

#include "../Utils/KernelPassDialects.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"
#include "LaunchExprEmitter.h"
#include "Variants.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_DISPATCHVARIANTS
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
struct DispatchVariantsPass
    : gpusafe::impl::DispatchVariantsBase<DispatchVariantsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

/// Makes the users of the token of `launch` use its dependency instead.
/// Upstream lowers both to one stream, but takes a token that an scf.if yields
/// for an event.
static void forwardLaunchToken(gpu::LaunchFuncOp launch) {
  Value token = launch.getAsyncToken();
  if (!token)
    return;
  if (launch.getAsyncDependencies().size() != 1) {
    OpBuilder builder(launch);
    auto wait = gpu::WaitOp::create(builder, launch.getLoc(), token.getType(),
                                    launch.getAsyncDependencies());
    launch.getAsyncDependenciesMutable().assign(wait.getAsyncToken());
  }
  token.replaceAllUsesWith(launch.getAsyncDependencies().front());
}

/// Wraps `launch` in an scf.if whose other region launches `function`.
static void dispatchToVariant(gpu::LaunchFuncOp launch, gpu::GPUFuncOp function,
                              const LaunchVariant &variant,
                              unsigned indexWidth) {
  forwardLaunchToken(launch);
  IntegerBuilder builder(launch);
  auto getSizeOperand = [](gpu::LaunchFuncOp op, LaunchExpr::Kind kind,
                           unsigned axis) -> OpOperand & {
    unsigned first = op.getGridSizeXMutable().getOperandNumber();
    return op->getOpOperand(first + axis +
                            (kind == LaunchExpr::Kind::Block ? 3 : 0));
  };
  LaunchExprEmitter emitter(builder, launch.getKernelOperands(), indexWidth,
                            [&](LaunchExpr::Kind kind, unsigned axis) {
                              return getSizeOperand(launch, kind, axis).get();
                            });
  Value condition = emitter.emitCondition(variant.conditions);
  auto ifOp = scf::IfOp::create(builder, condition, /*withElseRegion=*/true);
  builder.setInsertionPointToStart(ifOp.thenBlock());
  auto variantLaunch = cast<gpu::LaunchFuncOp>(builder.clone(*launch));
  builder.setInsertionPoint(variantLaunch);
  variantLaunch.setKernelAttr(SymbolRefAttr::get(
      launch.getKernelModuleName(), {FlatSymbolRefAttr::get(function)}));
  Type sizeType = launch.getGridSizeX().getType();
  for (unsigned axis : llvm::seq(3U)) {
    getSizeOperand(variantLaunch, LaunchExpr::Kind::Grid, axis)
        .set(emitter.emitInteger(variant.grid[axis], sizeType));
    getSizeOperand(variantLaunch, LaunchExpr::Kind::Block, axis)
        .set(emitter.emitInteger(variant.block[axis], sizeType));
  }
  for (auto [expr, type] : llvm::zip_equal(
           variant.extraArguments, function.getArgumentTypes().take_back(
                                       variant.extraArguments.size())))
    variantLaunch.getKernelOperandsMutable().append(
        emitter.emitInteger(expr, type));

  launch->moveBefore(ifOp.elseYield());
}

void DispatchVariantsPass::runOnOperation() {
  SymbolTableCollection symbolTables;
  std::optional<KernelLaunchMap> launches;
  for (Operation *function : collectKernelFunctions(getOperation())) {
    function->removeDiscardableAttr(optimizedAttrName);
    std::optional<LaunchVariant> variant = LaunchVariant::read(function);
    if (!variant || function == getOperation())
      continue;
    SymbolTable &symbols = symbolTables.getSymbolTable(function->getParentOp());
    if (!isUsableVariant(*variant)) {
      symbols.erase(function);
      continue;
    }
    function->removeDiscardableAttr(LaunchVariant::attrName);
    if (!launches)
      launches = collectKernelLaunches(getOperation(), symbolTables);
    // Each choice is nested in that of the earlier variants.
    for (gpu::LaunchFuncOp launch :
         launches->lookup(symbols.lookup(variant->kernel.getAttr())))
      dispatchToVariant(launch, cast<gpu::GPUFuncOp>(function), *variant,
                        resolveIndexWidth(launch, indexBitwidth));
  }
}
