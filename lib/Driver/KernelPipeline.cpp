//===- KernelPipeline.cpp - The order of the optimisations ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The passes that precede the conversion to the LLVM dialect. docs/kernels.md
// says why the kernel passes run in this order.

#include "GpuSafe/Driver/Pipelines.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Transforms/KernelPasses.h"
#include "GpuSafe/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::gpusafe;

static bool optimizesKernels(const LoweringOptions &options) {
  // A host compiler may not know the dialects that the passes introduce.
  return options.optimizeKernels && options.optLevel > 1 &&
         !options.keepUpstream &&
         TargetInfo::get(options.vendor, options.chip).isGPU();
}

/// Adds each of the kernel passes that `factories` create.
static void addKernelPasses(OpPassManager &pm, const LoweringOptions &options,
                            ArrayRef<std::unique_ptr<Pass> (*)()> factories) {
  if (!optimizesKernels(options))
    return;
  for (auto *createPass : factories) {
    std::unique_ptr<Pass> pass = createPass();
    static_cast<KernelPass &>(*pass).setOptions({options.vendor, options.chip,
                                                 options.features,
                                                 options.indexBitwidth});
    pm.addPass(std::move(pass));
  }
}

static void addTailFoldingPass(OpPassManager &pm,
                               const LoweringOptions &options) {
  FoldTailsOptions passOptions;
  passOptions.target = options.chip;
  passOptions.vendor =
      TargetInfo::get(options.vendor, options.chip).getVendorName().str();
  passOptions.features = options.features;
  passOptions.indexBitwidth = options.indexBitwidth;
  pm.addPass(createFoldTails(passOptions));
}

void gpusafe::buildOptimizationPipeline(OpPassManager &pm,
                                        const LoweringOptions &options) {
  if (options.optLevel == 0)
    return;
  const std::string &chip = options.chip;
  pm.addPass(createFold(
      {chip.empty() ? Target::getDefaultChip(options.vendor).str() : chip}));
  if (optimizesKernels(options)) {
    if (options.variants != VariantScope::None)
      pm.addPass(
          createCreateVariants({options.variants == VariantScope::Launched,
                                options.variantBlockSize}));
    // This comes second, to unwrap the collectives of inlined callees too.
    if (options.protect)
      pm.addPass(createUnprotect());
  }
  addKernelPasses(pm, options,
                  {createReblock, createPromoteAccumulators, createCacheRows,
                   createCoarsen, createPromoteWorkgroupMemory,
                   createRemoveBarriers, createPrivatizeAtomics});
  if (options.optLevel > 1 && options.foldTails) {
    addKernelPasses(pm, options, {createWidenLoops});
    addTailFoldingPass(pm, options);
  }
  addKernelPasses(pm, options,
                  {createCombineReductions, createPackBlocks,
                   createAggregateAtomics, createNarrowIndices,
                   createReduceDivisions});
  // The passes report an invalid chip.
  std::optional<Target> target = llvm::expectedToOptional(Target::parse(chip));
  if (target && target->hasLegacyFma)
    pm.addPass(createExposeProducts());
}

void gpusafe::buildDispatchPipeline(OpPassManager &pm,
                                    const LoweringOptions &options) {
  if (!optimizesKernels(options))
    return;
  pm.addPass(createDispatchVariants({options.indexBitwidth}));
  if (options.protect)
    pm.addPass(createProtect());
}
