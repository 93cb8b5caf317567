//===- RemoveBarriers.h - Erases barriers that order nothing --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_REMOVEBARRIERS_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_REMOVEBARRIERS_H

#include "GpuSafe/Transforms/KernelPass.h"

namespace mlir::gpusafe::workgroup {

/// Erases each barrier of the kernel that orders no two accesses. With
/// `mayRequireDisjointBuffers`, it may restrict a variant to launches whose
/// buffers do not overlap. `onErase` is called with each barrier before that.
void removeBarriers(KernelContext &context, bool mayRequireDisjointBuffers,
                    function_ref<void(Operation *)> onErase = nullptr);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_REMOVEBARRIERS_H
