//===- DynamicRowIndices.cpp - Dynamic indices of outer dimensions --------===//
//-===//
//
// LLVM can index only the last dimension of a vector with a value. So
//
//   %row = vector.extract %v[%i] : vector<4xf32> from vector<2x4xf32>
//
// becomes
//
//   %first = vector.extract %v[0]
//   %second = vector.extract %v[1]
//   %row = arith.select (%i == 1), %second, %first

#include "VectorRewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// Finds the first dynamic index in `position`, and fails unless it indexes an
/// outer dimension of a fixed size. Calls `visit` for each value that the index
/// can have, with the resulting position and the condition that the index has
/// that value.
static LogicalResult
forEachRow(Operation *op, VectorType type, SmallVector<OpFoldResult> position,
           PatternRewriter &rewriter,
           function_ref<void(ArrayRef<OpFoldResult>, Value)> visit) {
  int64_t dim =
      llvm::find_if(position, llvm::IsaPred<Value>) - position.begin();
  if (dim == std::ssize(position) || dim == type.getRank() - 1 ||
      type.getScalableDims()[dim])
    return failure();
  Location loc = op->getLoc();
  auto index = cast<Value>(position[dim]);
  for (int64_t row = 0; row < type.getDimSize(dim); ++row) {
    position[dim] = rewriter.getI64IntegerAttr(row);
    Value rowIndex = arith::ConstantIndexOp::create(rewriter, loc, row);
    visit(position,
          arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::eq, index,
                                rowIndex));
  }
  return success();
}

// WORKAROUND(vector-dynamic-row-index, unreported): An extraction or insertion
// with a dynamic index in an outer dimension is not converted.
static LogicalResult expandDynamicRowExtract(vector::ExtractOp op,
                                             PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Value result;
  auto selectRow = [&](ArrayRef<OpFoldResult> position, Value isSelected) {
    Value row =
        vector::ExtractOp::create(rewriter, loc, op.getSource(), position);
    result =
        result ? arith::SelectOp::create(rewriter, loc, isSelected, row, result)
               : row;
  };
  if (failed(forEachRow(op, op.getSourceVectorType(), op.getMixedPosition(),
                        rewriter, selectRow)))
    return failure();
  rewriter.replaceOp(op, result);
  return success();
}

static LogicalResult expandDynamicRowInsert(vector::InsertOp op,
                                            PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Value result = op.getDest();
  auto updateRow = [&](ArrayRef<OpFoldResult> position, Value isSelected) {
    Value row =
        vector::ExtractOp::create(rewriter, loc, op.getDest(), position);
    row = arith::SelectOp::create(rewriter, loc, isSelected,
                                  op.getValueToStore(), row);
    result = vector::InsertOp::create(rewriter, loc, row, result, position);
  };
  if (failed(forEachRow(op, op.getDestVectorType(), op.getMixedPosition(),
                        rewriter, updateRow)))
    return failure();
  rewriter.replaceOp(op, result);
  return success();
}

void gpusafe::populateDynamicRowIndexPatterns(RewritePatternSet &patterns) {
  patterns.add(expandDynamicRowExtract);
  patterns.add(expandDynamicRowInsert);
}
