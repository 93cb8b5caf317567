//===- ForwardStores.h - Replaces all workgroup memory --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_FORWARDSTORES_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_FORWARDSTORES_H

#include "Exchange.h"

namespace mlir::gpusafe::workgroup {

/// Replaces every access to workgroup memory with shuffles, if the block size
/// is known and no value leaves its subgroup. Only success has a remark.
LogicalResult replaceWorkgroupMemoryWithShuffles(KernelContext &context);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_FORWARDSTORES_H
