//===- Masks.cpp - Removes vector.mask ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The mask of the region joins the mask operand of an access, and becomes a
// select for any other op:
//
//   vector.mask %outer { vector.transfer_write %v, %m[%i], %inner ... }
//
// becomes
//
//   %both = arith.andi %outer, %inner : vector<8xi1>
//   vector.transfer_write %v, %m[%i], %both ...

#include "GpuSafe/Models/Reductions.h"
#include "VectorRewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

// WORKAROUND(vector-mask-drops-inner-mask, llvm/llvm-project#225244): The mask
// of the region replaces the mask operand of the access in it.
static Value intersectMasks(ImplicitLocOpBuilder &builder, Value outer,
                            Value inner) {
  return inner ? arith::AndIOp::create(builder, outer, inner) : outer;
}

/// Returns a vector of `type` whose lanes do not change the result of the
/// reduction `op`, or null if there is none.
static Value createNeutralLanes(ImplicitLocOpBuilder &builder, Operation *op,
                                VectorType type, const Combiner &combiner) {
  if (combiner.getIdentity(type))
    return combiner.createIdentity(builder, op->getLoc(), type);
  if (!type.getElementType().isIndex())
    return nullptr;
  // The extremes of `index` depend on its width, so the target computes them.
  auto createSplat = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(type, builder.getIndexAttr(value)));
  };
  Value allOnes = createSplat(-1);
  Value largest = arith::ShRUIOp::create(builder, allOnes, createSplat(1));
  if (combiner.kind == vector::CombiningKind::MINSI)
    return largest;
  return arith::XOrIOp::create(builder, largest, allOnes);
}

// WORKAROUND(vector-masked-reduction-identity, unreported): The disabled lanes
// of a maximumf or minimumf reduction get a finite value.
LogicalResult gpusafe::maskReducedLanes(ImplicitLocOpBuilder &builder,
                                        Operation *op, const Combiner &combiner,
                                        Value mask, Value &lanes) {
  auto type = cast<VectorType>(lanes.getType());
  Value neutralLanes = createNeutralLanes(builder, op, type, combiner);
  if (!neutralLanes)
    return op->emitOpError("cannot be masked: ")
           << type.getElementType() << " has no identity for kind '"
           << stringifyEnum(combiner.kind) << "'";
  lanes = arith::SelectOp::create(builder, mask, lanes, neutralLanes);
  return success();
}

static LogicalResult removeEmptyMaskRegion(vector::MaskOp op,
                                           RewriterBase &rewriter) {
  SmallVector<Value> results = op.getMaskBlock()->front().getOperands();
  if (Value passthru = op.getPassthru()) {
    auto type = dyn_cast<VectorType>(passthru.getType());
    if (!type || results.size() != 1 || results[0].getType() != type ||
        type.clone(rewriter.getI1Type()) != op.getMask().getType())
      return op.emitOpError("cannot be lowered: with a passthru, it must yield "
                            "one vector with the shape of the mask ")
             << op.getMask().getType();
    results[0] = arith::SelectOp::create(rewriter, op.getLoc(), op.getMask(),
                                         results[0], passthru);
  }
  rewriter.replaceOp(op, results);
  return success();
}

LogicalResult gpusafe::removeMaskRegion(vector::MaskOp op,
                                        RewriterBase &rewriter) {
  using namespace vector;
  Operation *inner = op.getMaskableOp();
  if (!inner)
    return removeEmptyMaskRegion(op, rewriter);
  if (!isa<VectorDialect>(inner->getDialect()) || isa<ContractionOp>(inner))
    return success();
  if (auto transfer = dyn_cast<VectorTransferOpInterface>(inner);
      transfer && isa<VectorType>(transfer.getShapedType().getElementType()))
    return op.emitOpError("cannot mask a transfer on ")
           << transfer.getShapedType() << ", whose elements are vectors";

  ImplicitLocOpBuilder builder(inner->getLoc(), rewriter);
  Value mask = op.getMask();
  // The lanes of the result that `resultMask` disables come from `passthru`.
  Value resultMask = mask;
  Value passthru = op.getPassthru();
  auto maskReduction = [&](const Combiner &combiner) {
    Value lanes = inner->getOperand(0);
    LogicalResult result =
        maskReducedLanes(builder, inner, combiner, mask, lanes);
    inner->setOperand(0, lanes);
    return result;
  };
  auto maskAccess = [&](auto access) {
    access.getMaskMutable().assign(
        intersectMasks(builder, mask, access.getMask()));
    return success();
  };
  LogicalResult result =
      TypeSwitch<Operation *, LogicalResult>(inner)
          .Case([&](TransferReadOp read) {
            LogicalResult masked = maskAccess(read);
            if (passthru)
              resultMask = arrangeInVectorOrder(builder, read, mask);
            return masked;
          })
          .Case<TransferWriteOp, GatherOp>(maskAccess)
          .Case([&](ReductionOp) {
            return maskReduction(*Combiner::fromReductionOp(inner));
          })
          .Case([&](MultiDimReductionOp reduction) {
            return maskReduction({reduction.getKind(), {}});
          })
          .Case([&](OuterProductOp product) {
            passthru = product.getAcc();
            return success();
          })
          .Default([](Operation *other) {
            return other->emitOpError("cannot be lowered in a vector.mask");
          });
  if (failed(result))
    return failure();

  rewriter.moveOpBefore(inner, op);
  SmallVector<Value> results = inner->getResults();
  if (passthru)
    results[0] =
        arith::SelectOp::create(builder, resultMask, results[0], passthru);
  rewriter.replaceOp(op, results);
  return success();
}
