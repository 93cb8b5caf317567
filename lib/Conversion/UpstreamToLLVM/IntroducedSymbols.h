//===- IntroducedSymbols.h - Symbols that a lowering declares -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's patterns declare the functions that they call, such as `malloc`
// and `memrefCopy`, whether or not a device has them. A binary with such an
// undefined symbol fails only when it is loaded. So a declaration that was not
// in the input must be one that a device library or the driver defines.

#ifndef GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_INTRODUCEDSYMBOLS_H
#define GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_INTRODUCEDSYMBOLS_H

#include "GpuSafe/Models/Target.h"

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Returns the names of the symbols directly in `module`.
DenseSet<StringAttr> collectSymbolNames(Operation *module);

/// Reports the first call in the lowered device module `module` whose callee is
/// neither in `inputSymbols` nor defined by `module` or by the platform.
LogicalResult checkIntroducedSymbols(Operation *module, const Target &target,
                                     const DenseSet<StringAttr> &inputSymbols);

} // namespace mlir::gpusafe

#endif // GPUSAFE_LIB_CONVERSION_UPSTREAMTOLLVM_INTRODUCEDSYMBOLS_H
