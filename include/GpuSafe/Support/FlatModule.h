//===- FlatModule.h - Makes merged device code valid IR -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The driver merges all device code into one builtin.module, the flat module.
// Until its gpu.func ops are lowered, it violates one rule: their parent must
// be a gpu.module. It is therefore verified and printed in wrapped form:
//
//   module {                      module {
//     gpu.func @k() kernel   =>     gpu.module @merged {
//   }                                 gpu.func @k() kernel
//                                   }
//                                 }

#ifndef GPUSAFE_SUPPORT_FLATMODULE_H
#define GPUSAFE_SUPPORT_FLATMODULE_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// If `op` is a builtin.module that directly contains a gpu.func, moves its
/// contents into a new gpu.module within it, and returns that. Otherwise
/// returns null.
Operation *wrapFlatModule(Operation *op);

/// Undoes `wrapFlatModule`, given its result, which may be null.
void unwrapFlatModule(Operation *wrapper);

} // namespace mlir::gpusafe

#endif // GPUSAFE_SUPPORT_FLATMODULE_H
