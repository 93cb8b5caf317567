//===- ArgumentTypes.h - The source types of PTX's parameters -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_INTERPRETER_ARGUMENTTYPES_H
#define GPUSAFE_INTERPRETER_ARGUMENTTYPES_H

#include "mlir/IR/TypeRange.h"

namespace mlir::gpusafe::interpreter {

/// Records the parameter types of the source from which `kernel` was compiled.
/// A parameter of PTX has only a size, so without them the type of a number is
/// guessed. `types` has an entry for each leading argument of a launch. This
/// function has no effect unless `kernel` is imported from PTX.
void setSourceArgumentTypes(Operation *kernel, TypeRange types);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_ARGUMENTTYPES_H
