//===- WholeKernel.cpp - A random kernel for the kernel passes ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The body is written with `scf`. Some seeds then lower it to a CFG, and some
// to LLVM IR that `opt -O3` has optimized, as clang's output is.

#include "WholeKernel.h"
#include "../Generator/ControlFlowForms.h"
#include "../Generator/KernelGenerator.h"
#include "../StockLLVM.h"
#include "GpuSafe/Driver/Pipelines.h"
#include "KernelWriter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::judge;

/// The first `plainLaunchCount` launches have no misaligned or shared buffer.
static constexpr unsigned launchCount = 5, plainLaunchCount = 2;

static gpu::GPUModuleOp getDeviceModule(ModuleOp module) {
  return *module.getOps<gpu::GPUModuleOp>().begin();
}

/// Replaces the device code of `module` with its optimized LLVM IR.
static LogicalResult convertToOptimizedLLVM(ModuleOp module,
                                            const Target &target) {
  gpu::GPUModuleOp device = getDeviceModule(module);
  OwningOpRef<ModuleOp> lowered = ModuleOp::create(module.getLoc());
  lowered->push_back(device.clone());
  LoweringOptions options;
  options.vendor = target.getVendor();
  options.chip = target.chip;
  options.optLevel = 0;
  options.protect = false;
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  buildLoweringPipeline(passes, options);
  if (failed(passes.run(*lowered)))
    return failure();
  OwningOpRef<ModuleOp> imported =
      optimize(*lowered, target, /*hasTriple=*/true);
  if (!imported)
    return failure();
  device.getBody()->clear();
  device.getBody()->getOperations().splice(
      device.getBody()->end(), imported->getBody()->getOperations());
  device.lookupSymbol(wholeKernelName)
      ->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                UnitAttr::get(module.getContext()));
  return success();
}

FailureOr<WholeKernel> judge::generateWholeKernel(uint64_t seed,
                                                  MLIRContext &context) {
  enum Form { Regions, Branches, LLVMIR };
  GeneratorState state(seed, getTarget(seed));
  auto form = Form(state.pickWeightedIndex({17, 1, 2}));
  KernelInterface interface(state);
  KernelWriter body(state, interface, /*allowsAffineLoops=*/form != Branches);
  WholeKernel kernel = {seed, interface.formatModule(body.getText()), {}, {}};
  for (unsigned index : llvm::seq(launchCount))
    kernel.launches.push_back(
        interface.generateLaunch(index < plainLaunchCount));
  if (form == Regions)
    return kernel;

  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(kernel.text, &context);
  if (!module)
    return failure();
  if (form == Branches) {
    lowerToBranches(getDeviceModule(*module));
  } else {
    if (failed(convertToOptimizedLLVM(*module, state.target)))
      return failure();
    kernel.llvmText = exportText(*module, state.target);
  }
  kernel.text.clear();
  llvm::raw_string_ostream stream(kernel.text);
  module->print(stream, OpPrintingFlags().assumeVerified());
  return kernel;
}
