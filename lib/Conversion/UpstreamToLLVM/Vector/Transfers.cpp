//===- Transfers.cpp - Lowers transfer_read and transfer_write ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The mask of a transfer has the dimensions of the memref, in their order. So a
// transfer is a masked slice in that order, and a transposition:
//
//   %v = vector.transfer_read %m[%i, %j, %k], %padding, %mask
//       {permutation_map = affine_map<(a, b, c) -> (b, 0, a)>}
//       : memref<?x?x?xf32>, vector<2x3x4xf32>
//
// becomes
//
//   %slice = ...  // vector<4x2xf32> along dimensions a and b, under %mask
//   %transposed = vector.transpose %slice, [1, 0]
//   %expanded = vector.shape_cast %transposed ... to vector<2x1x4xf32>
//   %v = vector.broadcast %expanded ... to vector<2x3x4xf32>

#include "MemorySlice.h"
#include "VectorRewrites.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// The vector dimensions of `op` that are not broadcast, sorted by the memref
/// dimension along which they advance.
static SmallVector<int64_t> getMemoryOrder(VectorTransferOpInterface op) {
  AffineMap map = op.getPermutationMap();
  SmallVector<int64_t> order;
  for (unsigned dimension : llvm::seq(map.getNumResults()))
    if (!op.isBroadcastDim(dimension))
      order.push_back(dimension);
  // LLVM has no type for a vector whose outer dimension is scalable.
  if (op.getVectorType().isScalable() && !op.getMask())
    return order;
  llvm::sort(order, [&](int64_t left, int64_t right) {
    return map.getDimPosition(left) < map.getDimPosition(right);
  });
  return order;
}

/// Whether vector dimension `dimension` of `op` cannot leave the memref.
static bool isTransferInBounds(VectorTransferOpInterface op,
                               unsigned dimension) {
  if (op.isDimInBounds(dimension))
    return true;
  unsigned memrefDimension = op.getPermutationMap().getDimPosition(dimension);
  int64_t size = op.getShapedType().getDimSize(memrefDimension);
  int64_t start =
      getConstantIntValue(op.getIndices()[memrefDimension]).value_or(-1);
  VectorType type = op.getVectorType();
  return start >= 0 && ShapedType::isStatic(size) &&
         !type.getScalableDims()[dimension] &&
         start <= size - type.getDimSize(dimension);
}

/// Returns `type` without its first `count` dimensions.
static Type getTrailingType(VectorType type, unsigned count) {
  if (count == type.getRank())
    return type.getElementType();
  return VectorType::get(type.getShape().drop_front(count),
                         type.getElementType(),
                         type.getScalableDims().drop_front(count));
}

// WORKAROUND(vector-transfer-mask-order, llvm/llvm-project#144889): A transfer
// whose map skips a dimension applies its mask in the vector's order.
static MemorySlice getTransferSlice(VectorTransferOpInterface op,
                                    ArrayRef<int64_t> memoryOrder) {
  VectorType type = op.getVectorType();
  MemorySlice slice = {cast<TypedValue<MemRefType>>(op.getBase()),
                       llvm::to_vector(op.getIndices()),
                       op.getShapedType().getElementType(),
                       {},
                       op.getMask()};
  if (memoryOrder.empty())
    return slice;
  for (int64_t dimension : memoryOrder)
    slice.axes.push_back({op.getPermutationMap().getDimPosition(dimension),
                          isTransferInBounds(op, dimension)});
  SmallVector<int64_t> dimensions(memoryOrder);
  llvm::append_range(dimensions,
                     llvm::seq<int64_t>(op.getTransferRank(), type.getRank()));
  SmallVector<int64_t> shape;
  SmallVector<bool> scalableDimensions;
  for (int64_t dimension : dimensions) {
    shape.push_back(type.getDimSize(dimension));
    scalableDimensions.push_back(type.getScalableDims()[dimension]);
  }
  slice.type =
      VectorType::get(shape, type.getElementType(), scalableDimensions);
  return slice;
}

Value gpusafe::arrangeInVectorOrder(ImplicitLocOpBuilder &builder,
                                    vector::TransferReadOp op, Value value) {
  VectorType type = op.getVectorType().clone(getElementTypeOrSelf(value));
  SmallVector<int64_t> memoryOrder = getMemoryOrder(op);
  if (!memoryOrder.empty()) {
    auto permutation = llvm::to_vector(llvm::seq<int64_t>(memoryOrder.size()));
    llvm::sort(permutation, [&](int64_t left, int64_t right) {
      return memoryOrder[left] < memoryOrder[right];
    });
    value = createTransposition(builder, value, permutation);

    // vector.broadcast adds leading dimensions, and stretches those of size 1.
    SmallVector<int64_t> shape;
    SmallVector<bool> scalableDimensions;
    for (int64_t dimension :
         llvm::seq(*llvm::min_element(memoryOrder), type.getRank())) {
      bool isBroadcast =
          dimension < op.getTransferRank() && op.isBroadcastDim(dimension);
      shape.push_back(isBroadcast ? 1 : type.getDimSize(dimension));
      scalableDimensions.push_back(!isBroadcast &&
                                   type.getScalableDims()[dimension]);
    }
    auto expandedType =
        VectorType::get(shape, type.getElementType(), scalableDimensions);
    if (value.getType() != expandedType)
      value = vector::ShapeCastOp::create(builder, expandedType, value);
  }
  if (value.getType() == type)
    return value;
  return vector::BroadcastOp::create(builder, type, value);
}

static Value lowerTransferRead(ImplicitLocOpBuilder &builder,
                               vector::TransferReadOp op, MemorySlice slice) {
  Value passthru;
  if (slice.mask ||
      !llvm::all_of(slice.axes, [](SliceAxis axis) { return axis.isInBounds; }))
    passthru = op.getPadding();
  if (passthru && !slice.axes.empty())
    passthru = vector::BroadcastOp::create(builder, slice.type, passthru);
  // The mask of one broadcast element is a vector<1xi1>.
  if (slice.mask && slice.axes.empty())
    slice.mask = vector::ExtractOp::create(builder, slice.mask);
  return arrangeInVectorOrder(builder, op, loadSlice(builder, slice, passthru));
}

static void lowerTransferWrite(ImplicitLocOpBuilder &builder,
                               vector::TransferWriteOp op, MemorySlice slice,
                               ArrayRef<int64_t> memoryOrder) {
  Value value = createTransposition(builder, op.getValueToStore(), memoryOrder);
  if (op.getVectorType().getRank() == 0)
    value = vector::ExtractOp::create(builder, value);
  if (slice.mask && slice.axes.empty())
    slice.mask = vector::ExtractOp::create(builder, slice.mask);
  storeSlice(builder, slice, value);
}

LogicalResult gpusafe::lowerTransfer(VectorTransferOpInterface op,
                                     RewriterBase &rewriter) {
  if (!isa<MemRefType>(op.getShapedType()))
    return success();
  // A cast may hide a unit stride.
  if (auto castOp = op.getBase().getDefiningOp<memref::CastOp>())
    if (auto sourceType = dyn_cast<MemRefType>(castOp.getSource().getType());
        sourceType && sourceType.isLastDimUnitStride())
      (void)memref::foldMemRefCast(op);
  VectorType type = op.getVectorType();
  if (getTrailingType(type, op.getTransferRank()) !=
      op.getShapedType().getElementType())
    return op->emitOpError("cannot be lowered: the elements of ")
           << type << " are not those of " << op.getShapedType()
           << "; transfer the memref's element type and use vector.bitcast";
  SmallVector<int64_t> memoryOrder = getMemoryOrder(op);
  MemorySlice slice = getTransferSlice(op, memoryOrder);
  if (auto sliceType = dyn_cast<VectorType>(slice.type);
      sliceType &&
      llvm::is_contained(sliceType.getScalableDims().drop_back(), true))
    return op->emitOpError("cannot be lowered: only the last dimension of ")
           << sliceType << " may be scalable";

  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  if (auto read = dyn_cast<vector::TransferReadOp>(*op)) {
    rewriter.replaceOp(op, lowerTransferRead(builder, read, slice));
    return success();
  }
  lowerTransferWrite(builder, cast<vector::TransferWriteOp>(*op), slice,
                     memoryOrder);
  rewriter.eraseOp(op);
  return success();
}
