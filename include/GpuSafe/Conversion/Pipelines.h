//===- Pipelines.h - The conversion passes of a target --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A lowering pipeline calls these functions in the order of their declarations.

#ifndef GPUSAFE_CONVERSION_PIPELINES_H
#define GPUSAFE_CONVERSION_PIPELINES_H

#include "GpuSafe/Conversion/Passes.h"

#include "mlir/Pass/PassManager.h"

namespace mlir::gpusafe {

/// The options of the `convert-gpusafe-to-*` passes, as Passes.td defines them.
struct GpuSafeConversionOptions {
  std::string chip;
  std::string features;
  unsigned indexBitwidth = 0;
  bool deferTuning = false;
};

/// Adds the passes that remove the types that cannot be kernel arguments.
void addPreOutliningPasses(OpPassManager &pm, Vendor vendor);

/// Creates the `convert-gpusafe-to-*` pass for `vendor`.
std::unique_ptr<Pass>
createGpuSafeConversionPass(Vendor vendor,
                            const GpuSafeConversionOptions &options);

/// Adds the passes of `gpusafe-convert-upstream`. `pm` must run on a
/// builtin.module.
void buildConvertUpstreamPipeline(OpPassManager &pm,
                                  const ConvertUpstreamOptions &options);

/// Adds the passes that lowered code needs if stock `opt` and `llc` compile it.
void addStockCodeGenWorkarounds(OpPassManager &pm, Vendor vendor);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_PIPELINES_H
