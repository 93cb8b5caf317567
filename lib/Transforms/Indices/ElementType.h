//===- ElementType.h - Scalars and vectors of another width ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_INDICES_ELEMENTTYPE_H
#define GPUSAFE_LIB_TRANSFORMS_INDICES_ELEMENTTYPE_H

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::gpusafe::indices {

/// Returns `type`, a scalar or a vector, with elements of `elementType`.
inline Type replaceElementType(Type type, Type elementType) {
  auto vectorType = dyn_cast<VectorType>(type);
  return vectorType ? vectorType.clone(elementType) : elementType;
}

} // namespace mlir::gpusafe::indices

#endif // GPUSAFE_LIB_TRANSFORMS_INDICES_ELEMENTTYPE_H
