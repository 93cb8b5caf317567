//===- DeviceModule.h - Extracts and merges device code -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_TARGET_CODEGEN_DEVICEMODULE_H
#define GPUSAFE_TARGET_CODEGEN_DEVICEMODULE_H

#include "GpuSafe/Target/CodeGen/CodeGen.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::gpusafe {

/// Lowers a flat module to the LLVM dialect, for the target as resolved so far.
using LowerModuleFn = function_ref<LogicalResult(ModuleOp)>;

/// Replaces the contents of `module` with a flat list of the functions and
/// globals to compile. For a GPU these are the contents of each gpu.module, if
/// there is one, and the host code is erased. The features and libraries of
/// their target attributes are added to `options`.
///
/// If merging would change how a module is lowered, each is first passed to
/// `lowerSeparately`, which may be null for a single module. `outlinedModules`
/// are the gpu.module ops that outlining has created.
LogicalResult
mergeDeviceCode(ModuleOp module, CodeGenOptions &options,
                LowerModuleFn lowerSeparately = nullptr,
                const DenseSet<Operation *> &outlinedModules = {});

/// Returns the name that merging prefers for the symbol `name` of the module
/// `moduleName`, if an earlier module defines `name` too.
std::string getMergedSymbolName(StringRef name, StringRef moduleName);

/// Fails if `module` declares a triple whose architecture is not `target`'s.
LogicalResult checkTriple(ModuleOp module, const Target &target);

/// Erases the SPIR-V code in `module`, and returns whether there was any.
bool eraseNestedSPIRV(gpu::GPUModuleOp module);

/// Returns the data layout of `module` combined with those of its ancestors, or
/// null if none declares one.
Attribute getInheritedDataLayout(Operation *module);

} // namespace mlir::gpusafe

#endif // GPUSAFE_TARGET_CODEGEN_DEVICEMODULE_H
