//===- CoarseningLegality.cpp - Whether threads can run in lockstep -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "CoarseningLegality.h"
#include "../Utils/Describe.h"
#include "../Utils/IntegerDivision.h"
#include "../Utils/PureOps.h"
#include "ExchangePlaceholder.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/Reductions.h"
#include "GpuSafe/Models/ScalarOp.h"
#include "RunAnalysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::gpusafe::coarsening {

bool isLaneComputation(Operation *op) {
  // ipowi may divide by zero, and has no operand that a mask could replace.
  return isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
             ub::PoisonOp>(op) ||
         (isPureComputation(op) && !isa<math::IPowIOp>(op));
}

/// Returns whether `op` is undefined for some operands, and is not a division.
static bool hasPrecondition(Operation *op) {
  return isa<memref::AssumeAlignmentOp, memref::DistinctObjectsOp>(op) ||
         (isa<memref::DimOp>(op) && !isSpeculatable(op));
}

bool isSpeculatableComputation(Operation *op) {
  return isLaneComputation(op) && !hasPrecondition(op) &&
         !isTrappingDivision(op);
}

bool isSubgroupCollective(Operation *op) {
  return isa<gpu::ShuffleOp, gpu::SubgroupReduceOp>(op);
}

static bool isBlockCollective(Operation *op) {
  return isa<gpu::BarrierOp, gpu::AllReduceOp>(op) || isExchange(op);
}

static bool isSupportedOp(Operation *op) {
  if (auto reduction = dyn_cast<gpu::AllReduceOp>(op))
    return reduction.getUniform() && Combiner::fromReductionOp(op);
  if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
    return true;
  if (std::optional<ElementAccess> access = ElementAccess::match(op))
    return access->getType().getElementType().isSignlessIntOrIndexOrFloat() &&
           MemoryLocation::getSpace(access->getType()) !=
               MemoryLocation::Private;
  if (isa<scf::YieldOp, scf::ConditionOp>(op) || isSubgroupCollective(op))
    return llvm::all_of(op->getOperandTypes(), [](Type type) {
      return type.isSignlessIntOrIndexOrFloat();
    });
  // Its result may be workgroup or private memory, whose type does not say so.
  if (isa<memref::MemorySpaceCastOp>(op))
    return false;
  // A masked lane divides by 1, which is -1 in an i1.
  if (isIntegerDivision(op) && isPureComputation(op))
    return op->getResult(0).getType().isIntOrIndex() &&
           !op->getResult(0).getType().isInteger(1);
  return isa<gpu::ReturnOp>(op) || isBlockCollective(op) ||
         isLaneComputation(op);
}

/// Calls `callback` on each op of `kernel` outside the body of a reduction.
static LogicalResult
walkKernelOps(Operation *kernel,
              function_ref<LogicalResult(Operation *)> callback) {
  WalkResult result = kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != kernel && failed(callback(op)))
      return WalkResult::interrupt();
    return isa<gpu::AllReduceOp>(op) ? WalkResult::skip()
                                     : WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static bool isStridedLoop(scf::ForOp loop, const StrideAnalysis &strides,
                          unsigned blockWidth) {
  Stride stride = strides.getStrides(loop.getLowerBound(), AxisX).thread;
  std::optional<APInt> step = getIntConstant(loop.getStep());
  return stride > 0 && step && step->isIntN(30) && step->isNonNegative() &&
         step->uge(*stride * blockWidth) &&
         !strides.isVarying(loop.getUpperBound(), AxisX) &&
         strides.cannotWrap(loop.getLowerBound(), !loop.getUnsignedCmp());
}

/// Restricts `summary` so that `value` is the same in all lanes on `axis`.
static void requireInvariant(KernelSummary &summary, Value value, Axis axis) {
  AxisStrides strides = summary.strides.getStrides(value, axis);
  summary.canSplitBlock[axis] &= strides.thread == 0;
  summary.canRetile[axis] &= strides.isInvariant();
}

static void requireInvariant(KernelSummary &summary, ValueRange values) {
  for (Value value : values)
    for (Axis axis : coarsenedAxes)
      requireInvariant(summary, value, axis);
}

/// Adds `op` to `summary`. Returns what prevents coarsening if `op` makes
/// `summary.canSplitBlock` false for the x axis.
static StringRef summarizeOp(KernelSummary &summary, Operation *op,
                             unsigned blockWidth) {
  if (std::optional<ElementAccess> access = ElementAccess::match(op)) {
    bool isWorkgroup = isInWorkgroupMemory(access->getType());
    (isWorkgroup ? summary.workgroupAccesses : summary.globalAccesses)
        .push_back(*access);
    if (isWorkgroup)
      summary.canRetile = {false, false};
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    requireInvariant(summary, {loop.getUpperBound(), loop.getStep()});
    requireInvariant(summary, loop.getLowerBound(), AxisY);
    if (isStridedLoop(loop, summary.strides, blockWidth)) {
      summary.stridedLoops.push_back(loop);
      summary.canRetile[AxisX] = false;
    } else {
      requireInvariant(summary, loop.getLowerBound(), AxisX);
    }
    return "has bounds that differ between threads, other than by a constant "
           "stride within one block";
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    requireInvariant(summary, loop.getConditionOp().getCondition());
    return "has a condition that differs between threads, so one thread may "
           "wait for another";
  } else if (isBlockCollective(op)) {
    summary.hasBlockCollective = true;
    summary.hasExchange |= isExchange(op);
    summary.canRetile = {false, false};
    for (Operation *parent = op->getParentOp(); !isa<gpu::GPUFuncOp>(parent);
         parent = parent->getParentOp())
      if (isa<scf::IfOp, scf::ForOp>(parent))
        requireInvariant(summary, parent->getOperand(0));
    return "is under a condition that may differ between threads";
  } else if (isSubgroupCollective(op)) {
    summary.hasSubgroupCollective = true;
    summary.canRetile = {false, false};
  } else if (hasPrecondition(op)) {
    requireInvariant(summary, op->getOperands());
    return "has an operand that differs between threads";
  }
  return {};
}

bool hasOneRowOfSubgroups(const KernelContext &context) {
  std::optional<Dimensions> block = context.getBlockSize();
  return block && (*block)[0] % context.getSubgroupSize() == 0 &&
         (*block)[1] * (*block)[2] == 1;
}

/// Emits a remark and fails if `op` is a subgroup collective that only a part
/// of a subgroup may execute. If-conversion could change its participants.
static LogicalResult checkParticipants(const KernelContext &context,
                                       const KernelSummary &summary,
                                       Operation *op) {
  if (!isSubgroupCollective(op))
    return success();
  if (!hasOneRowOfSubgroups(context))
    return context.reportFailure(
        op, describeOp(op) + " is not in a 1-D block of full subgroups");
  if (!isExecutedByFullSubgroups(context, summary, op))
    return context.reportFailure(
        op, describeOp(op) + " may be executed by a part of a subgroup");
  return success();
}

FailureOr<KernelSummary> KernelSummary::analyze(const KernelContext &context) {
  auto kernel = cast<gpu::GPUFuncOp>(*context.getKernel());
  if (!context.getBlockSize())
    return context.reportFailure(kernel, "the block size is not known");
  if (kernel.getNumPrivateAttributions())
    return context.reportFailure(kernel, "the kernel has private memory");
  if (failed(walkKernelOps(kernel, [&](Operation *op) {
        if (isSupportedOp(op))
          return success();
        return context.reportFailure(
            op, describeOp(op) + " cannot run for several threads in lockstep");
      })))
    return failure();

  KernelSummary summary{StrideAnalysis(context)};
  unsigned blockWidth = (*context.getBlockSize())[AxisX];
  if (failed(walkKernelOps(kernel, [&](Operation *op) {
        StringRef reason = summarizeOp(summary, op, blockWidth);
        if (summary.canSplitBlock[AxisX])
          return success();
        return context.reportFailure(op, describeOp(op) + " " + reason);
      })))
    return failure();
  if (failed(walkKernelOps(kernel, [&](Operation *op) {
        return checkParticipants(context, summary, op);
      })))
    return failure();
  return summary;
}

} // namespace mlir::gpusafe::coarsening
