//===- PartitionModule.h - Splits a module for parallel compilation -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_PARTITIONMODULE_H
#define GPUSAFE_LIB_TARGET_CODEGEN_PARTITIONMODULE_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::gpusafe {

using PartitionList = SmallVector<OwningOpRef<ModuleOp>>;

/// Moves the kernels of `module`, which has no nested modules, into several new
/// modules, each with all symbols that its kernels use. The result depends only
/// on `module`, and not on the number of threads. Returns an empty list, and
/// leaves `module` unchanged, if partitioning is illegal or unprofitable.
PartitionList partitionModule(Operation *module);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_PARTITIONMODULE_H
