//===- DivergentBranches.cpp - Divergent control dependences --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Analysis/Uniformity/DivergentBranches.h"
#include "GpuSafe/Analysis/Uniformity.h"

using namespace mlir;
using namespace mlir::gpusafe;

SmallVector<Operation *>
gpusafe::findDivergentControllingBranches(Operation *root,
                                          ArrayRef<Operation *> ops) {
  UniformityAnalysis analysis(root);
  return llvm::filter_to_vector(
      findControllingBranches(root, ops), [&](Operation *branch) {
        return analysis.getControl(branch).level == Uniformity::Divergent;
      });
}
