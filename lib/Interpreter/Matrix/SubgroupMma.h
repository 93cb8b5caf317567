//===- SubgroupMma.h - The matrix ops of the gpu dialect ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_INTERPRETER_MATRIX_SUBGROUPMMA_H
#define GPUSAFE_LIB_INTERPRETER_MATRIX_SUBGROUPMMA_H

#include "Multiply.h"

namespace mlir::gpusafe::interpreter {

/// A `!gpu.mma_matrix` has enough registers for subgroups of this size.
constexpr unsigned minMatrixSubgroupSize = 4;

/// Returns the format of the builtin `type`. A signless integer is signed.
std::optional<ElementFormat> getMatrixElementFormat(Type type);

/// Decodes the current op if it is a `gpu.subgroup_mma_*` op.
bool decodeSubgroupMmaOp(Decoder &decoder);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_LIB_INTERPRETER_MATRIX_SUBGROUPMMA_H
