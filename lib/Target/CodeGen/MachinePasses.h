//===- MachinePasses.h - Workarounds on machine instructions --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_MACHINEPASSES_H
#define GPUSAFE_LIB_TARGET_CODEGEN_MACHINEPASSES_H

#include "llvm/ADT/StringRef.h"

#include <memory>

namespace llvm {
class Pass;
} // namespace llvm

namespace mlir::gpusafe {

/// Returns the pass that must run just before the back end's pass named
/// `passName`, or null if that needs none.
std::unique_ptr<llvm::Pass> createMemoryOperandPass(llvm::StringRef passName);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_MACHINEPASSES_H
