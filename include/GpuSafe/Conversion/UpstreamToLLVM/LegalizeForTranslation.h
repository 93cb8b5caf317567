//===- LegalizeForTranslation.h - Before export to LLVM IR ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_CONVERSION_UPSTREAMTOLLVM_LEGALIZEFORTRANSLATION_H
#define GPUSAFE_CONVERSION_UPSTREAMTOLLVM_LEGALIZEFORTRANSLATION_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Rewrites the ops of a lowered `module` that MLIR translates to wrong or
/// invalid LLVM IR. Nested modules are not visited. It is idempotent.
void legalizeForTranslation(Operation *module);

} // namespace mlir::gpusafe

#endif // GPUSAFE_CONVERSION_UPSTREAMTOLLVM_LEGALIZEFORTRANSLATION_H
