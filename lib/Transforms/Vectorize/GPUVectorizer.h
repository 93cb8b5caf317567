//===- GPUVectorizer.h - Vectorization across a GPU's threads -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_GPUVECTORIZER_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_GPUVECTORIZER_H

#include "GroupLegality.h"
#include "VectorBuilder.h"
#include "VectorizationPlan.h"

namespace mlir::gpusafe::vectorization {

struct GPULoopOptions {
  /// Allows NVIDIA's dot product of bytes.
  bool hasDp4a = false;
  /// Whether a barrier must precede, and follow, the vector version.
  bool needsEntryBarrier = false, needsExitBarrier = false;
  /// Emits a further uniform condition for the vector version, or returns null.
  function_ref<Value(VectorBuilder &)> emitCondition = nullptr;
};

/// Checks that the accesses and the recurrences of `plan` can move between the
/// threads of `group`.
LogicalResult checkGroupPlan(const VectorizationPlan &plan,
                             const ThreadGroup &group);

/// Emits the loop with 128-bit accesses, and replaces the uses of
/// `plan.originalLoop`.
void vectorizeForGPU(VectorizationPlan &plan, const ThreadGroup &group,
                     const GPULoopOptions &options);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_GPUVECTORIZER_H
