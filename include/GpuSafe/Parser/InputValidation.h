//===- InputValidation.h - Input checks for MLIR's own parser -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_PARSER_INPUTVALIDATION_H
#define GPUSAFE_PARSER_INPUTVALIDATION_H

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::gpusafe {

/// Fails, with a diagnostic on standard error, if `buffer` is not MLIR or
/// exceeds an input limit. It is for a caller that runs MLIR's parser itself,
/// and leaves syntax errors to that.
LogicalResult validateMLIRInput(llvm::MemoryBufferRef buffer,
                                const DialectRegistry &registry);

/// Returns `buffer`, or an equivalent text if MLIR's parser would misread it.
std::unique_ptr<llvm::MemoryBuffer>
applyParserWorkarounds(std::unique_ptr<llvm::MemoryBuffer> buffer);

} // namespace mlir::gpusafe

#endif // GPUSAFE_PARSER_INPUTVALIDATION_H
