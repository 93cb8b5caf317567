//===- AffineSyntax.h - Affine sums that MLIR misreads --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_PARSER_AFFINESYNTAX_H
#define GPUSAFE_LIB_PARSER_AFFINESYNTAX_H

#include "llvm/Support/MemoryBuffer.h"

namespace mlir::gpusafe {

/// Returns a copy of the MLIR text in `buffer` that has the same meaning, name
/// and locations, and whose affine expressions MLIR parses correctly. Returns
/// null if `buffer` needs no change.
std::unique_ptr<llvm::MemoryBuffer>
flattenAffineSums(llvm::MemoryBufferRef buffer);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_PARSER_AFFINESYNTAX_H
