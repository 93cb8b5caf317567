//===- IntegerMatchers.h - Matchers of integer ops and sizes --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef GPUSAFE_ANALYSIS_UNIFORMITY_INTEGERMATCHERS_H
#define GPUSAFE_ANALYSIS_UNIFORMITY_INTEGERMATCHERS_H

#include "GpuSafe/Analysis/ControlFlow/DeviceCallGraph.h"
#include "GpuSafe/Analysis/Uniformity/ThreadTables.h"
#include "GpuSafe/Models/ScalarOp.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::gpusafe {

/// Returns the binary integer operation that `op` performs, if any. `view` is
/// its `ScalarOp`, which does not cover divisions because they can trap.
std::optional<IntOp> getIntOp(const ScalarOp &view, Operation *op);

struct Division {
  IntOp op;
  Value dividend, divisor;
};

/// Matches a division or a remainder. If `ignoresGuards`, it also matches one
/// between the selects with which imported PTX defines the result for a zero
/// divisor and for overflow, and returns the operands without them.
std::optional<Division> matchDivision(Value value, bool ignoresGuards);

/// Matches a part of the expansion of a signed division by 2^k: the quotient
/// `(x + bias) >> k`, the multiple `(x + bias) & -2^k`, or the remainder, which
/// is x less that multiple. `bias` is 2^k - 1 for a negative x and otherwise 0.
/// Sets `shift` to k, and returns x or null.
Value matchExpandedSignedDivision(Value value, unsigned &shift);

/// Returns the dimension whose block size `load` reads from AMD's dispatch
/// packet or implicit arguments, if it does.
std::optional<unsigned> matchBlockSizeLoad(DeviceCallGraph &callGraph,
                                           LLVM::LoadOp load);

} // namespace mlir::gpusafe

#endif // GPUSAFE_ANALYSIS_UNIFORMITY_INTEGERMATCHERS_H
