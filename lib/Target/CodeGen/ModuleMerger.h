//===- ModuleMerger.h - Merges the symbols of modules ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_LIB_TARGET_CODEGEN_MODULEMERGER_H
#define GPUSAFE_LIB_TARGET_CODEGEN_MODULEMERGER_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::gpusafe {

/// The contents of one gpu.module or builtin.module of the input.
struct SourceModule {
  /// Has the name and the attributes of the original, and its inherited
  /// data layout.
  OwningOpRef<ModuleOp> module;
  /// Whether it was outlined from a gpu.launch.
  bool isOutlined = false;
  /// The `link` files of its target attribute.
  SmallVector<std::string> libraries = {};
};

/// Moves the ops and the attributes of `sources` into the empty `destination`,
/// so that each symbol use keeps its meaning. Reports a conflict between them.
LogicalResult mergeModules(MutableArrayRef<SourceModule> sources,
                           ModuleOp destination);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_TARGET_CODEGEN_MODULEMERGER_H
