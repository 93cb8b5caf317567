//===- Reductions.cpp - Contractions, multi-reductions and scans ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A contraction follows its definition: the operands are promoted, the rounded
// products of each result element are reduced in row-major order, and the
// accumulator is combined last.
//
//   %r = vector.contract ... %a, %b, %acc : vector<8xf16>, vector<8xf16>
//       into f32
//
// becomes
//
//   %products = arith.mulf %promoted_a, %promoted_b : vector<8xf32>
//   %sum = vector.reduction <add>, %products : vector<8xf32> into f32
//   %r = arith.addf %sum, %acc : f32

#include "VectorRewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::gpusafe;

namespace {
/// An operand of a contraction, with one row for each result element.
class ContractionRows {
public:
  /// `map` gives the iterator of each dimension of `operand`, and `sizes` the
  /// trip count of each iterator.
  ContractionRows(ImplicitLocOpBuilder &builder, Value operand, AffineMap map,
                  ArrayRef<int64_t> reducedIterators, ArrayRef<int64_t> sizes);

  /// The elements at the parallel iterators of `iteration`.
  Value extractRow(ImplicitLocOpBuilder &builder,
                   ArrayRef<int64_t> iteration) const;

private:
  /// One dimension for each of `parallelIterators`, then the row.
  Value rows;
  SmallVector<int64_t> parallelIterators;
};
} // namespace

ContractionRows::ContractionRows(ImplicitLocOpBuilder &builder, Value operand,
                                 AffineMap map,
                                 ArrayRef<int64_t> reducedIterators,
                                 ArrayRef<int64_t> sizes) {
  Type elementType = getElementTypeOrSelf(operand);
  auto getShape = [&](ArrayRef<int64_t> iterators) {
    return llvm::map_to_vector(
        iterators, [&](int64_t iterator) { return sizes[iterator]; });
  };
  // The operand is broadcast along the reduced iterators that it lacks.
  SmallVector<int64_t> iterators;
  for (int64_t iterator : reducedIterators)
    if (!map.isFunctionOfDim(iterator))
      iterators.push_back(iterator);
  for (unsigned dimension : llvm::seq(map.getNumResults()))
    iterators.push_back(map.getDimPosition(dimension));
  if (iterators.size() != map.getNumResults())
    operand = vector::BroadcastOp::create(
        builder, VectorType::get(getShape(iterators), elementType), operand);

  SmallVector<int64_t> permutation;
  for (auto [dimension, iterator] : llvm::enumerate(iterators)) {
    if (llvm::is_contained(reducedIterators, iterator))
      continue;
    permutation.push_back(dimension);
    parallelIterators.push_back(iterator);
  }
  for (int64_t iterator : reducedIterators)
    permutation.push_back(llvm::find(iterators, iterator) - iterators.begin());
  rows = createTransposition(builder, operand, permutation);

  SmallVector<int64_t> shape = getShape(parallelIterators);
  shape.push_back(computeProduct(getShape(reducedIterators)));
  if (auto type = VectorType::get(shape, elementType); type != rows.getType())
    rows = vector::ShapeCastOp::create(builder, type, rows);
}

Value ContractionRows::extractRow(ImplicitLocOpBuilder &builder,
                                  ArrayRef<int64_t> iteration) const {
  if (parallelIterators.empty())
    return rows;
  SmallVector<int64_t> position = llvm::map_to_vector(
      parallelIterators, [&](int64_t iterator) { return iteration[iterator]; });
  return vector::ExtractOp::create(builder, rows, position);
}

/// Extends `operand` to `elementType`. Returns null if that is no extension.
static Value promoteOperand(ImplicitLocOpBuilder &builder, Value operand,
                            Type elementType) {
  auto type = cast<VectorType>(operand.getType());
  Type sourceType = type.getElementType();
  if (sourceType == elementType)
    return operand;
  if (!sourceType.isIntOrFloat() || !elementType.isIntOrFloat() ||
      sourceType.getIntOrFloatBitWidth() >= elementType.getIntOrFloatBitWidth())
    return nullptr;
  if (isa<FloatType>(sourceType) && isa<FloatType>(elementType))
    return arith::ExtFOp::create(builder, type.clone(elementType), operand);
  if (sourceType.isSignlessInteger() && elementType.isSignlessInteger())
    return arith::ExtSIOp::create(builder, type.clone(elementType), operand);
  return nullptr;
}

LogicalResult gpusafe::lowerContraction(vector::ContractionOp op,
                                        RewriterBase &rewriter) {
  if (op.getLhsType().isScalable() || op.getRhsType().isScalable())
    return success();
  auto masking = dyn_cast<vector::MaskOp>(op->getParentOp());
  Operation *root = masking ? masking.getOperation() : op.getOperation();
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  builder.setInsertionPoint(root);
  Type elementType = getElementTypeOrSelf(op.getAcc());
  Value lhs = promoteOperand(builder, op.getLhs(), elementType);
  Value rhs = promoteOperand(builder, op.getRhs(), elementType);
  if (!lhs || !rhs)
    return op.emitOpError("cannot be lowered: the accumulator's element type ")
           << elementType << " is no extension of the operands' "
           << op.getLhsType().getElementType();

  SmallVector<AffineMap, 4> maps = op.getIndexingMapsArray();
  unsigned iteratorCount = maps[0].getNumDims();
  SmallVector<int64_t> sizes(iteratorCount, 1);
  for (auto [map, type] : {std::pair(maps[0], op.getLhsType()),
                           std::pair(maps[1], op.getRhsType())})
    for (auto [dimension, size] : llvm::enumerate(type.getShape()))
      sizes[map.getDimPosition(dimension)] = size;
  SmallVector<int64_t> reducedIterators;
  for (unsigned iterator : llvm::seq(iteratorCount))
    if (!maps[2].isFunctionOfDim(iterator))
      reducedIterators.push_back(iterator);

  ContractionRows lhsRows(builder, lhs, maps[0], reducedIterators, sizes);
  ContractionRows rhsRows(builder, rhs, maps[1], reducedIterators, sizes);
  std::optional<ContractionRows> maskRows;
  if (masking)
    maskRows.emplace(builder, masking.getMask(),
                     builder.getMultiDimIdentityMap(iteratorCount),
                     reducedIterators, sizes);

  Combiner combiner = {op.getKind(), {}};
  Combiner multiplier = {vector::CombiningKind::MUL, {}};
  SmallVector<int64_t> resultShape = maps[2].compose(sizes);
  SmallVector<int64_t> resultStrides = computeStrides(resultShape);
  SmallVector<int64_t> iteration(iteratorCount);
  SmallVector<Value> sums;
  for (int64_t element : llvm::seq(computeProduct(resultShape))) {
    for (auto [dimension, index] :
         llvm::enumerate(delinearize(element, resultStrides)))
      iteration[maps[2].getDimPosition(dimension)] = index;
    Value lhsRow = lhsRows.extractRow(builder, iteration);
    Value rhsRow = rhsRows.extractRow(builder, iteration);
    Value products =
        multiplier.createCombineOp(builder, op.getLoc(), lhsRow, rhsRow);
    if (maskRows && failed(maskReducedLanes(
                        builder, op, combiner,
                        maskRows->extractRow(builder, iteration), products)))
      return failure();
    sums.push_back(
        vector::ReductionOp::create(builder, op.getKind(), products));
  }
  Value sum = sums.front();
  if (isa<VectorType>(op.getAccType()))
    sum = vector::FromElementsOp::create(builder, op.getAccType(), sums);
  rewriter.replaceOp(
      root, combiner.createCombineOp(builder, op.getLoc(), sum, op.getAcc()));
  return success();
}

static bool isKindDefinedFor(vector::CombiningKind kind, Type elementType) {
  using enum vector::CombiningKind;
  if (kind == ADD || kind == MUL)
    return elementType.isIntOrIndexOrFloat();
  if (llvm::is_contained({MINNUMF, MAXNUMF, MINIMUMF, MAXIMUMF}, kind))
    return isa<FloatType>(elementType);
  return elementType.isIntOrIndex();
}

LogicalResult gpusafe::prepareMultiReduction(vector::MultiDimReductionOp op,
                                             RewriterBase &rewriter) {
  // The verifier checks neither the kind nor the dimensions.
  VectorType type = op.getSourceVectorType();
  if (!isKindDefinedFor(op.getKind(), type.getElementType()))
    return op.emitOpError("has the kind '")
           << stringifyEnum(op.getKind()) << "', which is not defined for "
           << type.getElementType();
  SmallVector<int64_t> dimensions(op.getReductionDims());
  for (int64_t dimension : dimensions)
    if (dimension < 0 || dimension >= type.getRank())
      return op.emitOpError("reduces dimension ")
             << dimension << ", which " << type << " does not have";

  // Upstream defines this as the source, whatever the accumulator is.
  if (dimensions.empty()) {
    rewriter.replaceOp(op, op.getSource());
    return success();
  }
  // Upstream then combines the elements in row-major order.
  llvm::sort(dimensions);
  dimensions.erase(llvm::unique(dimensions), dimensions.end());
  op.setReductionDims(dimensions);
  return success();
}

LogicalResult gpusafe::checkScan(vector::ScanOp op) {
  if (auto dimension = static_cast<int64_t>(op.getReductionDim());
      dimension < 0)
    return op.emitOpError("scans dimension ")
           << dimension << ", which " << op.getSourceType() << " does not have";
  if (op.getInitialValueType().getElementType() !=
      op.getSourceType().getElementType())
    return op.emitOpError("has an initial value of type ")
           << op.getInitialValueType() << " for a source of type "
           << op.getSourceType();
  return success();
}
