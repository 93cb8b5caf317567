//===- LikelyBlockSizes.h - Guesses an unknown block size -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A section is compiled for a few block sizes, and the kernel tests for each. A
// wrong guess costs code size and a comparison, and never changes a result.

#ifndef GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_LIKELYBLOCKSIZES_H
#define GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_LIKELYBLOCKSIZES_H

#include "SectionPlanner.h"

namespace mlir::gpusafe::workgroup {

inline unsigned getThreadCount(Dimensions blockSize) {
  return blockSize[0] * blockSize[1] * blockSize[2];
}

/// Returns the sizes for which `steps` may be written, the most likely first.
SmallVector<Dimensions> getLikelyBlockSizes(KernelAnalysis &analysis,
                                            ArrayRef<SectionStep> steps);

/// Erases the plans whose sizes the simulation has shown to be unlikely.
void removeUnlikelyPlans(SmallVectorImpl<SectionPlan> &plans);

} // namespace mlir::gpusafe::workgroup

#endif // GPUSAFE_LIB_TRANSFORMS_WORKGROUPMEMORY_LIKELYBLOCKSIZES_H
