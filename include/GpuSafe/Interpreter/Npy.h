//===- Npy.h - NumPy's .npy files -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_INTERPRETER_NPY_H
#define GPUSAFE_INTERPRETER_NPY_H

#include "GpuSafe/Interpreter/Array.h"

#include "llvm/Support/Error.h"

namespace mlir::gpusafe {

/// Parses a NumPy type string such as "<f4", and ignores its byte order.
llvm::Expected<interpreter::ElementType> parseNpyType(StringRef text);

/// Parses a .npy file of version 1 to 3, in either byte order, row-major or
/// column-major. An error message is a clause about the file: "it is empty".
llvm::Expected<interpreter::Array> parseNpy(StringRef bytes);

/// Returns `array` as a .npy file of version 1.
std::string printNpy(const interpreter::Array &array);

} // namespace mlir::gpusafe

#endif // GPUSAFE_INTERPRETER_NPY_H
