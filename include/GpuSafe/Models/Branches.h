//===- Branches.h - Branches of several dialects --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_MODELS_BRANCHES_H
#define GPUSAFE_MODELS_BRANCHES_H

#include "mlir/IR/Operation.h"

namespace mlir::gpusafe {

/// Returns the condition of `op` if it is a conditional branch or an `scf.if`,
/// and otherwise null. The first successor or region is the one for true.
Value getBranchCondition(Operation *op);

/// Returns the flag of `op` if it is a switch, and otherwise null.
Value getSwitchFlag(Operation *op);

/// Returns whether every thread that reaches `op` enters its region exactly
/// once.
bool executesRegionOnce(Operation *op);

/// Returns whether `op` returns from its function inside the region of another
/// op.
bool returnsFromRegion(Operation *op);

/// Returns whether `op` is the `unreachable` terminator of a dialect.
bool isUnreachable(Operation *op);

/// Returns the value that `edge` passes to `argument`, or null if it is
/// unknown.
Value getIncomingValue(BlockArgument argument, BlockOperand &edge);

/// Maps each flag of a switch to the index of its successor or region. The
/// default has the index 0.
class SwitchCaseMap {
public:
  explicit SwitchCaseMap(Operation *op);
  unsigned lookup(uint64_t flag) const;

private:
  SmallVector<std::pair<uint64_t, unsigned>> cases;
};

} // namespace mlir::gpusafe

#endif // GPUSAFE_MODELS_BRANCHES_H
