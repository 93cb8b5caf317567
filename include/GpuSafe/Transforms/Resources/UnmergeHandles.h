//===- UnmergeHandles.h - Rematerialises shader handles -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TRANSFORMS_RESOURCES_UNMERGEHANDLES_H
#define GPUSAFE_TRANSFORMS_RESOURCES_UNMERGEHANDLES_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Rematerialises each `llvm.spv` or `llvm.dx` handle in `root` in the block
/// that accesses it, because neither SPIR-V nor DXIL allows a select or phi of
/// handles. Those become selects and phis of indices. With `allowBranches`, a
/// choice between different bindings becomes a branch with a copy of the access
/// in each arm; without, it is left unchanged.
void unmergeHandles(Operation *root, bool allowBranches = true);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TRANSFORMS_RESOURCES_UNMERGEHANDLES_H
