//===- Patterns.h - The lowering as rewrite patterns ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// These patterns do not know the target, so their code is correct on every
// target and the shortest on none. The `convert-gpusafe-to-*` passes emit
// shorter code.

#ifndef GPUSAFE_CONVERSION_PATTERNS_H
#define GPUSAFE_CONVERSION_PATTERNS_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::gpusafe {

/// Adds the patterns for shifts and legacy products. They suit any pattern
/// driver. The LLVM, cf, scf and vector dialects must be loaded. `indexWidth`
/// is the number of bits that `index` will have.
void populateArithmeticLoweringPatterns(RewritePatternSet &patterns,
                                        unsigned indexWidth = 64);
/// Adds the patterns for the convergence and uniformity ops, with the same
/// requirements. They add a declaration to the module, so do not apply them to
/// several of its functions in parallel.
void populateThreadOpLoweringPatterns(RewritePatternSet &patterns);

/// Makes `convert-to-llvm`, `convert-gpu-to-nvvm` and `convert-gpu-to-rocdl`
/// apply both sets.
void registerConvertToLLVMInterface(DialectRegistry &registry);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_PATTERNS_H
