//===- Remarks.h - Remarks of the vectorizer ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_VECTORIZE_REMARKS_H
#define GPUSAFE_LIB_TRANSFORMS_VECTORIZE_REMARKS_H

#include "../Utils/Describe.h"

namespace mlir::gpusafe::vectorization {

/// Emits a remark that `loop` is not vectorized. In `reason`, "it" stands for
/// the loop.
void reportFailure(Operation *loop, const Twine &reason);
/// Emits a remark that `loop` is vectorized with `configuration`.
void reportSuccess(Operation *loop, const Twine &configuration);

} // namespace mlir::gpusafe::vectorization

#endif // GPUSAFE_LIB_TRANSFORMS_VECTORIZE_REMARKS_H
