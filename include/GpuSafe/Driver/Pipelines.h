//===- Pipelines.h - The lowering pipelines -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_DRIVER_PIPELINES_H
#define GPUSAFE_DRIVER_PIPELINES_H

#include "GpuSafe/Models/Target.h"

#include "mlir/Pass/PassManager.h"

namespace mlir::gpusafe {

/// Which branches `--gpusafe-thread-jumps` may thread in a pipeline.
enum class JumpThreading { None, Uniform, All };

/// Which kernels may get launch variants.
enum class VariantScope { None, Launched, All };

struct LoweringOptions {
  Vendor vendor = Vendor::CPU;
  /// If empty, the chip of each gpu.module, or else the vendor's default.
  std::string chip;
  std::string features;
  /// The width of `index`; 0 takes it from the data layout.
  unsigned indexBitwidth = 0;
  /// From 0 to 3. Level 0 folds no guards.
  unsigned optLevel = 3;
  /// Whether to vectorize loops and fold their tails. As in LLVM, that needs an
  /// `optLevel` of at least 2.
  bool foldTails = true;
  /// Whether device or host functions take each memref as one pointer.
  bool kernelBarePointers = false;
  bool hostBarePointers = false;
  /// Whether GpuSafe's own code generation follows, which selects sequences and
  /// protects wide shifts after LLVM's optimiser.
  bool ownCodegen = false;
  /// Whether the passes of `buildOutliningPipeline` have already run.
  bool isOutlined = false;
  /// Whether to lower only gpusafe ops, and leave the rest to a host compiler.
  bool keepUpstream = false;
  /// Whether to keep LLVM from changing which threads execute a collective.
  /// Clear it only to measure the cost of protection.
  bool protect = true;
  /// If unset, the target chooses.
  std::optional<JumpThreading> threadJumps;
  /// Whether to run the kernel passes, which need an `optLevel` of at least 2.
  bool optimizeKernels = true;
  /// `All` is only for a caller that reads the variants into a manifest.
  VariantScope variants = VariantScope::Launched;
  /// If not empty, "X,Y,Z": the block size that the variants assume for a
  /// kernel that declares none.
  std::string variantBlockSize;
  /// Whether the passes of `buildOptimizationPipeline` and
  /// `buildDispatchPipeline` have already run.
  bool isOptimized = false;
};

/// Adds the passes that protect collectives and outline each gpu.launch into a
/// gpu.module.
void buildOutliningPipeline(OpPassManager &pm, const LoweringOptions &options);

/// Adds the optimisations that precede the conversion to the LLVM dialect. The
/// passes of `buildDispatchPipeline` must follow.
void buildOptimizationPipeline(OpPassManager &pm,
                               const LoweringOptions &options);

/// Adds the passes that make each launch choose its variant, and that protect
/// the collectives of the optimised kernels.
void buildDispatchPipeline(OpPassManager &pm, const LoweringOptions &options);

/// Adds the passes that lower a builtin.module to the LLVM dialect and the
/// vendor's dialect.
void buildLoweringPipeline(OpPassManager &pm, const LoweringOptions &options);

/// Registers the three `gpusafe-lower-to-*` pipelines.
void registerPipelines();

} // namespace mlir::gpusafe

#endif // GPUSAFE_DRIVER_PIPELINES_H
