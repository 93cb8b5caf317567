//===- ControlFlowForms.h - Converts between scf and CFGs -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TEST_JUDGE_GENERATOR_CONTROLFLOWFORMS_H
#define GPUSAFE_TEST_JUDGE_GENERATOR_CONTROLFLOWFORMS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::gpusafe::judge {

/// Lowers `scf` in `module` to a CFG, and replaces the placeholders with
/// branches.
void lowerToBranches(gpu::GPUModuleOp module);
/// Promotes each non-escaping private variable in `module` to SSA values.
void promoteVariables(gpu::GPUModuleOp module);
/// Structurizes each CFG in `module` to `scf`.
void liftToRegions(gpu::GPUModuleOp module);

} // namespace mlir::gpusafe::judge

#endif // GPUSAFE_TEST_JUDGE_GENERATOR_CONTROLFLOWFORMS_H
