//===- NestingLimits.h - Limits on how deeply input nests -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// MLIR and LLVM parse, verify, print and destroy IR by recursion. Input within
// these limits fits in `workerStackBytes`. The checks themselves are iterative.

#ifndef GPUSAFE_LIB_PARSER_NESTINGLIMITS_H
#define GPUSAFE_LIB_PARSER_NESTINGLIMITS_H

#include "mlir/IR/Location.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::gpusafe {

constexpr unsigned maxRegionNesting = 2000;
/// The limit for brackets, types, attributes, locations, constants and
/// metadata.
constexpr unsigned maxNesting = 10000;

/// An affine expression nests without brackets. Each operator adds up to two
/// levels.
constexpr unsigned maxAffineOperators = 4096;

/// Checks the text of MLIR or LLVM IR before it is parsed.
LogicalResult checkTextNesting(StringRef text, bool isLLVM,
                               FileLineColLoc fileLoc);

/// Checks the affine maps and sets of MLIR bytecode, which holds them as text.
LogicalResult checkBytecodeNesting(StringRef bytes, Location fileLoc);

/// These check IR that has been read but not yet verified. They find nesting
/// that has no brackets: that of binary input, and that of alias chains.
LogicalResult checkNesting(Operation *root, Location fileLoc);
LogicalResult checkNesting(const llvm::Module &module, Location fileLoc);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_PARSER_NESTINGLIMITS_H
