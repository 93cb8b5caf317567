//===- VectorFolds.cpp - Which folders of vector ops are safe -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Upstream's lowering patterns rely on the folders to cancel the extractions
// and insertions that they create. This lists the cases in which a folder is
// wrong or crashes. Here it takes the slice for disjoint from %pair, and
// extracts it from %triple:
//
//   %first = vector.insert_strided_slice %triple, %old {offsets = [0], ...}
//   %second = vector.insert_strided_slice %pair, %first {offsets = [2], ...}
//   vector.extract_strided_slice %second {offsets = [1], sizes = [2], ...}

#include "VectorLowering.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Whether `value` is a constant that the folders would misread: they expect
/// poison, or numbers in an attribute of the value's own type.
static bool isUnusualConstant(Value value) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)) ||
      isa<ub::PoisonAttr>(constant))
    return false;
  return !isa<IntegerAttr, FloatAttr, DenseElementsAttr>(constant) ||
         cast<TypedAttr>(constant).getType() != value.getType();
}

/// The folders replace a constant -1 with a static poison index, and go on to
/// use it as a position.
static bool hasConstantPoisonIndex(ValueRange dynamicPosition) {
  return llvm::any_of(dynamicPosition, [](Value index) {
    return getConstantIntValue(index) == vector::ExtractOp::kPoisonIndex;
  });
}

bool gpusafe::isVectorFoldSafe(Operation *op) {
  using namespace vector;
  // Upstream's patterns crash on a slice with no offsets, which is its source.
  if (auto slice = dyn_cast<ExtractStridedSliceOp>(op);
      slice && slice.getType() == slice.getSourceVectorType())
    return true;
  if (llvm::any_of(op->getOperands(), isUnusualConstant))
    return false;
  return TypeSwitch<Operation *, bool>(op)
      // WORKAROUND(vector-overlapping-slices, unreported): The folder takes a
      // slice that starts before an inserted one for disjoint from it.
      .Case([](ExtractStridedSliceOp slice) {
        return !slice.getSource().getDefiningOp<InsertStridedSliceOp>();
      })
      // A negative or scalable transfer would be marked as in bounds. On a
      // memref, the lowering does not need the folder.
      .Case([](VectorTransferOpInterface transfer) {
        return !transfer.hasOutOfBoundsDim() && !transfer.getMask() &&
               !isa<MaskOp>(transfer->getParentOp());
      })
      // These fold a memref.cast, which may be what declares the unit stride.
      .Case<LoadOp, StoreOp, MaskedLoadOp, MaskedStoreOp>(
          [](auto) { return false; })
      // The folder moves the masked op without telling the driver.
      .Case([](MaskOp) { return false; })
      .Case([](ExtractOp extract) {
        auto shuffle = extract.getSource().getDefiningOp<ShuffleOp>();
        return !hasConstantPoisonIndex(extract.getDynamicPosition()) &&
               !(shuffle && shuffle.getV1VectorType().getRank() == 0);
      })
      // The folder would store a poison attribute into a dense constant.
      .Case([](InsertOp insert) {
        DenseElementsAttr destination;
        return !hasConstantPoisonIndex(insert.getDynamicPosition()) &&
               !(insert.getValueToStore().getDefiningOp<ub::PoisonOp>() &&
                 matchPattern(insert.getDest(), m_Constant(&destination)));
      })
      // The folder asks for the bit width of `index`.
      .Case([](BitCastOp cast) {
        return !getElementTypeOrSelf(cast.getSource()).isIndex();
      })
      .Default(true);
}
