//===- LLVMDiagnostics.h - Source locations for LLVM's errors -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_LLVMDIAGNOSTICS_H
#define GPUSAFE_LIB_TARGET_CODEGEN_LLVMDIAGNOSTICS_H

#include "mlir/IR/Operation.h"

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace mlir::gpusafe {

/// Calls `compile`, which exports `module` to `context` and compiles it, and
/// reports LLVM's errors and warnings through MLIR. An error that names an
/// instruction, as `context.emitError(instruction, message)` does, is reported
/// at the op that the instruction came from. After such an error, `compile`
/// may be called a second time, and `module` loses its locations.
LogicalResult runWithLLVMDiagnostics(Operation *module,
                                     llvm::LLVMContext &context,
                                     function_ref<LogicalResult()> compile);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_LLVMDIAGNOSTICS_H
