//===- BlockLayout.h - Vulkan's rules for offsets and strides -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_SPIRV_BLOCKLAYOUT_H
#define GPUSAFE_LIB_TARGET_SPIRV_BLOCKLAYOUT_H

#include "llvm/IR/DataLayout.h"

namespace gpusafe_spirv {

/// Returns whether the back end declares a variable of `type` in `addressSpace`
/// with the offsets of `layout`, and in a way that core Vulkan accepts.
bool isValidVariableType(llvm::Type *type, unsigned addressSpace,
                         const llvm::DataLayout &layout);

} // namespace gpusafe_spirv

#endif // GPUSAFE_LIB_TARGET_SPIRV_BLOCKLAYOUT_H
