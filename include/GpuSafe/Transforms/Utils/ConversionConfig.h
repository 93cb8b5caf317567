//===- ConversionConfig.h - Dialect conversion without folding ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_UTILS_CONVERSIONCONFIG_H
#define GPUSAFE_TRANSFORMS_UTILS_CONVERSIONCONFIG_H

#include "mlir/Transforms/DialectConversion.h"

namespace mlir::gpusafe {

/// Returns the settings of a dialect conversion that calls no folder. By
/// default the driver folds each illegal op before it tries a pattern, and some
/// upstream folders change results or treat a collective as pure.
inline ConversionConfig getNoFoldConversionConfig() {
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return config;
}

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_UTILS_CONVERSIONCONFIG_H
