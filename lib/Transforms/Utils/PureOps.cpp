//===- PureOps.cpp - Which ops can be copied, merged or speculated --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "PureOps.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "IntegerDivision.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::gpusafe {

bool isPureComputation(Operation *op) {
  if (op->getNumRegions() || !op->getNumResults() || !isMemoryEffectFree(op))
    return false;
  // Upstream declares many collectives pure, so only known ops qualify.
  if (isa_and_present<arith::ArithDialect, index::IndexDialect,
                      math::MathDialect, memref::MemRefDialect>(
          op->getDialect()))
    return true;
  return op->getNumResults() == 1 &&
         ScalarOp::match(op->getResult(0)).opcode != Opcode::Unknown;
}

bool isRematerializable(Operation *op) {
  return isPureComputation(op) ||
         isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::GlobalIdOp, gpu::LaneIdOp,
             gpu::BlockDimOp, gpu::GridDimOp>(op);
}

bool isThreadLocalPureOp(Operation *op) {
  if (isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
          gpu::LaneIdOp>(op))
    return true;
  return op->getNumRegions() == 0 && op->getNumResults() != 0 &&
         llvm::is_contained(
             {"arith", "index", "math", "memref", "ub", "vector"},
             op->getName().getDialectNamespace()) &&
         isMemoryEffectFree(op);
}

bool isUnsafeToSpeculate(Operation *op) {
  return isTrappingDivision(op) ||
         isa<math::IPowIOp, memref::AssumeAlignmentOp,
             memref::DistinctObjectsOp>(op) ||
         !isSpeculatable(op);
}

} // namespace mlir::gpusafe
