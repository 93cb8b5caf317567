//===- ProfileJSON.h - Prints a profile as JSON ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_INTERPRETER_PROFILEJSON_H
#define GPUSAFE_INTERPRETER_PROFILEJSON_H

#include "GpuSafe/Interpreter/Execution.h"

namespace mlir::gpusafe::interpreter {

/// Returns an object with the totals of `profile`, and with those of each
/// source line in the array "lines". The ops of `profile` must still exist.
std::string printProfileJSON(const Profile &profile);

} // namespace mlir::gpusafe::interpreter

#endif // GPUSAFE_INTERPRETER_PROFILEJSON_H
