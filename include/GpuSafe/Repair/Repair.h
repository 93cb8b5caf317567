//===- Repair.h - Predicates divergent collectives ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_REPAIR_REPAIR_H
#define GPUSAFE_REPAIR_REPAIR_H

#include "GpuSafe/Check/Check.h"

namespace mlir::gpusafe {

/// Predicates the divergent branches and loops around the collectives in
/// `module`, which is a symbol table, so that all threads execute each one. A
/// function that cannot be repaired is unchanged and gets a remark, which does
/// not count as a failure.
LogicalResult repair(Operation *module, const CheckOptions &options = {});

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "GpuSafe/Repair/Passes.h.inc"

} // namespace mlir::gpusafe

#endif // GPUSAFE_REPAIR_REPAIR_H
