//===- SequentialVectorizer.h - Vector accesses in one thread's loop ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_SEQUENTIALVECTORIZER_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_SEQUENTIALVECTORIZER_H

#include "VectorBuilder.h"
#include "VectorizationPlan.h"

namespace mlir::gpusafe::vectorization {

struct SequentialLoopConfig {
  /// How the vector accesses become aligned.
  enum class Alignment {
    /// The caller's condition implies that they start aligned.
    Assumed,
    /// The scalar loop runs unless every row starts aligned. All threads then
    /// stay in the same iteration.
    Checked,
    /// Each thread runs scalar iterations up to its first aligned address.
    Peeled,
  };

  /// Returns the fewest iterations that amortize the scalar ones at the edges.
  uint64_t getMinTripCount() const {
    return uint64_t(vectorizationFactor) *
           (alignment == Alignment::Peeled ? 8 : 2);
  }

  Alignment alignment = Alignment::Peeled;
  unsigned vectorizationFactor = 0;
  /// The number of vector iterations in the body of the main loop.
  unsigned interleaveCount = 1;
  /// Emits a further condition for the vector version, or returns null.
  function_ref<Value(VectorBuilder &)> emitCondition = nullptr;
};

/// Emits the loop of the replicated `plan`, whose step is 1, with vector
/// accesses, and replaces the uses of `plan.originalLoop`.
void vectorizeSequentialLoop(VectorizationPlan &plan,
                             const SequentialLoopConfig &config);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_SEQUENTIALVECTORIZER_H
