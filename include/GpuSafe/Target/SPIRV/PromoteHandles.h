//===- PromoteHandles.h - Promotes handles to SSA values ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TARGET_SPIRV_PROMOTEHANDLES_H
#define GPUSAFE_TARGET_SPIRV_PROMOTEHANDLES_H

#include "llvm/AsmParser/AsmParserContext.h"
#include "llvm/IR/Module.h"

namespace mlir::gpusafe {

/// If `module` is a shader that stores a resource handle, inlines its calls and
/// promotes its variables. Returns whether it did. In that case `newPositions`
/// has the source positions of the resulting instructions, from `oldPositions`.
bool promoteHandles(llvm::Module &module,
                    const llvm::AsmParserContext &oldPositions,
                    llvm::AsmParserContext &newPositions);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_SPIRV_PROMOTEHANDLES_H
