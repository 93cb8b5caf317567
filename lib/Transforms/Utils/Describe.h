//===- Describe.h - Names of ops and values in remarks --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TRANSFORMS_UTILS_DESCRIBE_H
#define GPUSAFE_LIB_TRANSFORMS_UTILS_DESCRIBE_H

#include "mlir/IR/Operation.h"

#include <string>

namespace mlir::gpusafe {

/// Returns the name and position of `op`, such as "'memref.load' at 12:5".
std::string describeOp(Operation *op);
/// Describes `value` by its defining op, or by its argument number.
std::string describeValue(Value value);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TRANSFORMS_UTILS_DESCRIBE_H
