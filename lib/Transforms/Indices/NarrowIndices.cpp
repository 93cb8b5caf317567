//===- NarrowIndices.cpp - Computes the indices of a variant with 32 bits -===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A GPU has 32-bit registers, so a 64-bit addition or comparison takes two
// instructions, and a multiplication three or more. This pass narrows the
// loops, the comparisons and the accesses of a launch variant, and with them
// the arithmetic that they use:
//
//   %i = %block_id * 256 + %thread_id : index
//   scf.if %i < %size { memref.load %x[%i] }
//
// becomes, if the grid has less than 2^31 threads and `%x` is as small,
//
//   %i = trunc(%block_id) * 256 + trunc(%thread_id) : i32
//   scf.if %i < trunc(%size) { memref.load %x[zext(%i)] }

#include "../Utils/Conditions.h"
#include "../Utils/KernelPassDialects.h"
#include "AccessNarrower.h"
#include "GpuSafe/Transforms/Utils/ControlFlowLowering.h"

#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/IR/Iterators.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::gpusafe {
#define GEN_PASS_DEF_NARROWINDICES
#include "GpuSafe/Transforms/KernelPasses.h.inc"
} // namespace mlir::gpusafe

namespace mlir::gpusafe::indices {
namespace {
class KernelNarrower {
public:
  explicit KernelNarrower(KernelContext &context)
      : context(context), bounds(context), narrower(bounds),
        accesses(context, bounds, narrower) {}
  void run();

private:
  LogicalResult narrowLoop(scf::ForOp loop);
  void narrowComparison(Operation *op, const ScalarOp &comparison);
  void narrowOp(Operation *op);

  KernelContext &context;
  IndexBounds bounds;
  IndexNarrower narrower;
  AccessNarrower accesses;
  /// Each wide comparison and its replacement.
  SmallVector<std::pair<Value, Value>> comparisons;
  unsigned accessCount = 0, loopCount = 0;
};

struct NarrowIndicesPass : gpusafe::impl::NarrowIndicesBase<NarrowIndicesPass> {
  void optimizeKernel(KernelContext &context) override;
};
} // namespace

LogicalResult KernelNarrower::narrowLoop(scf::ForOp loop) {
  Value variable = loop.getInductionVar();
  Attribute unit = UnitAttr::get(loop.getContext());
  if (!isWideInteger(variable)) {
    if (variable.getType().isInteger(32) && !loop.getUnsignedCmp() &&
        succeeded(bounds.assumeSumFits(loop.getUpperBound(), loop.getStep())))
      loop->setDiscardableAttr(noWrapAttrName, unit);
    return success();
  }
  auto controls = loop->getOpOperands().take_front(3);
  for (OpOperand &operand : controls)
    if (!narrower.isNarrowable(operand.get()) ||
        (loop.getUnsignedCmp() && !bounds.isNonNegative(operand.get())))
      return context.reportFailure(
          loop, "the bounds or the step of this loop may not fit in 32 bits");
  // LLVM does not unroll a loop whose increment may wrap.
  if (!matchPattern(loop.getStep(), m_One()) &&
      failed(bounds.assumeSumFits(loop.getUpperBound(), loop.getStep())))
    return context.reportFailure(
        loop, "the last increment of this loop may not fit in 32 bits");

  // This caches the range of `variable`, for which the wide bounds are better.
  bounds.hasBounds(variable);
  for (OpOperand &operand : controls) {
    if (loop.getUnsignedCmp())
      bounds.assumeBounds(operand.get());
    operand.set(narrower.narrowValue(operand.get()));
  }
  IntegerBuilder builder(&loop.getBody()->front());
  Type wideType = variable.getType();
  variable.setType(builder.getI32Type());
  Value extended = builder.createIntCast(variable, wideType, /*isSigned=*/true);
  variable.replaceAllUsesExcept(extended, extended.getDefiningOp());
  loop.setUnsignedCmp(false);
  loop->setDiscardableAttr(noWrapAttrName, unit);
  ++loopCount;
  return success();
}

void KernelNarrower::narrowComparison(Operation *op,
                                      const ScalarOp &comparison) {
  Value lhs = comparison.operands[0], rhs = comparison.operands[1];
  if (!isWideInteger(lhs) || !narrower.isNarrowable(lhs) ||
      !narrower.isNarrowable(rhs))
    return;
  lhs = narrower.narrowValue(lhs);
  rhs = narrower.narrowValue(rhs);
  Value narrow = IntegerBuilder(op).createCmp(
      convertToArithPredicate(comparison.predicate), lhs, rhs);
  comparisons.emplace_back(op->getResult(0), narrow);
}

void KernelNarrower::narrowOp(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    (void)narrowLoop(loop);
    return;
  }
  if (succeeded(accesses.narrowAccess(op))) {
    ++accessCount;
    return;
  }
  if (op->getNumResults() == 1) {
    Value result = op->getResult(0);
    ScalarOp view = ScalarOp::match(result);
    if (view.opcode == Opcode::ICmp)
      return narrowComparison(op, view);
    // The users of a wide result decide whether it is narrowed.
    if (isWideInteger(result) && view.opcode != Opcode::Unknown)
      return;
    if (isWideInteger(result) && IntegerDivision::match(op))
      narrower.getLowHalf(result);
  }
  for (Value operand : op->getOperands())
    if (isWideInteger(operand) && !narrower.isRecurrence(operand) &&
        bounds.hasBounds(operand))
      narrower.getLowHalf(operand);
}

void KernelNarrower::run() {
  Operation *kernel = context.getKernel();
  SmallVector<Operation *> ops;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops)
    narrowOp(op);
  narrower.replaceWideValues();
  bounds.requireAssumptions();
  for (auto [wide, narrow] : comparisons)
    wide.replaceAllUsesWith(narrow);
  // A wide division that stayed would cost a parameter in ReduceDivisions.
  kernel->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<arith::ArithDialect, index::IndexDialect, vector::VectorDialect>(
            op->getDialect()) &&
        isOpTriviallyDead(op))
      op->erase();
  });
  if (accessCount || loopCount || !comparisons.empty())
    context.reportSuccess(
        kernel, llvm::formatv("narrowed to 32 bits: accesses: {0}, loops: {1}, "
                              "comparisons: {2}",
                              accessCount, loopCount, comparisons.size()));
}

/// Returns whether narrowing alone justifies compiling a variant of `kernel`.
static bool hasExpensiveWideOps(Operation *kernel) {
  auto findExpensiveOp = [](Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    bool isExpensive = loop ? isWideInteger(loop.getInductionVar())
                            : IntegerDivision::match(op).has_value();
    return WalkResult(failure(isExpensive));
  };
  return kernel->walk(findExpensiveOp).wasInterrupted();
}

void NarrowIndicesPass::optimizeKernel(KernelContext &context) {
  Operation *kernel = context.getKernel();
  if (context.isVariant() && context.getIndexWidth() == 64 &&
      (LaunchVariant::read(kernel)->isProfitable ||
       hasExpensiveWideOps(kernel)))
    KernelNarrower(context).run();
}

} // namespace mlir::gpusafe::indices
