//===- Translation.h - Between LLVM IR and MLIR ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// MLIR's import and export, without the crashes and the losses that the LLVM
// dialect can avoid. DroppedProperties.h has what the dialect cannot represent.

#ifndef GPUSAFE_TARGET_LLVMIR_TRANSLATION_H
#define GPUSAFE_TARGET_LLVMIR_TRANSLATION_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/IR/Module.h"

namespace mlir::gpusafe {

/// Reports at `file` what the import would drop from `source`, and nothing
/// could restore. That does not matter to a module that is only analyzed or
/// run.
LogicalResult checkRoundTrip(const llvm::Module &source, Location file);

/// Imports `source`, or reports an error at `file` and returns null. A calling
/// convention that the dialect lacks becomes `ccc`.
OwningOpRef<ModuleOp> importLLVMModule(std::unique_ptr<llvm::Module> source,
                                       Location file);

/// Translates the lowered `module`, which it may rewrite. The result is not
/// verified, and is null after an error.
std::unique_ptr<llvm::Module> exportLLVMModule(Operation *module,
                                               llvm::LLVMContext &context);

/// Reports an op of `module` on which stock `mlir-translate` would crash, and
/// that only `exportLLVMModule` can translate.
LogicalResult checkStockExport(Operation *module);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_LLVMIR_TRANSLATION_H
