//===- Views.cpp - Lowers the views of memrefs ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each view becomes a memref.reinterpret_cast whose offset, sizes and strides
// are computed from those of its source:
//
//   memref.subview %m[%i, 0] [2, 4] [1, 2] : memref<8x8xf32> to ...
//
// becomes
//
//   %offset = arith.muli %i, %c8
//   memref.reinterpret_cast %m to offset: [%offset], sizes: [2, 4],
//                                 strides: [8, 2]

#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "StructuredOps.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::gpusafe;
using namespace mlir::gpusafe::structured;

namespace {
/// The offset, sizes and strides of a memref, as attributes where static.
struct StridedLayoutValues {
  OpFoldResult offset;
  SmallVector<OpFoldResult> sizes, strides;
};
} // namespace

/// Builds `ArithOp`, whose identity is `identity`, unless the result is known.
template <typename ArithOp, typename FoldFn>
static OpFoldResult combineIndices(OpBuilder &builder, Location loc,
                                   OpFoldResult lhs, OpFoldResult rhs,
                                   int64_t identity, FoldFn fold) {
  std::optional<int64_t> left = getConstantIntValue(lhs);
  std::optional<int64_t> right = getConstantIntValue(rhs);
  if (left && right)
    return builder.getIndexAttr(fold(uint64_t(*left), uint64_t(*right)));
  if (left == identity || right == identity)
    return left == identity ? rhs : lhs;
  Value lhsValue = getValueOrCreateConstantIndexOp(builder, loc, lhs);
  Value rhsValue = getValueOrCreateConstantIndexOp(builder, loc, rhs);
  return ArithOp::create(builder, loc, lhsValue, rhsValue).getResult();
}

static OpFoldResult multiplyIndices(OpBuilder &builder, Location loc,
                                    OpFoldResult lhs, OpFoldResult rhs) {
  if (isZeroInteger(lhs) || isZeroInteger(rhs))
    return builder.getIndexAttr(0);
  return combineIndices<arith::MulIOp>(builder, loc, lhs, rhs, 1,
                                       std::multiplies());
}

static StridedLayoutValues readStridedLayout(OpBuilder &builder, Location loc,
                                             Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  memref::ExtractStridedMetadataOp metadata;
  // Dynamic values are numbered as the results of that op.
  unsigned resultIndex = 0;
  auto readNext = [&](int64_t value) -> OpFoldResult {
    ++resultIndex;
    if (ShapedType::isStatic(value))
      return builder.getIndexAttr(value);
    if (!metadata)
      metadata = memref::ExtractStridedMetadataOp::create(builder, loc, memref);
    return metadata->getResult(resultIndex);
  };
  StridedLayoutValues layout;
  layout.offset = readNext(offset);
  layout.sizes = llvm::map_to_vector(type.getShape(), readNext);
  layout.strides = llvm::map_to_vector(strides, readNext);
  return layout;
}

/// Builds a view of `source` with `layout`. The static values of `type` take
/// priority.
static Value createStridedView(OpBuilder &builder, Location loc,
                               MemRefType type, Value source,
                               StridedLayoutValues layout) {
  auto matchType = [&](OpFoldResult &value, int64_t declared) {
    if (ShapedType::isStatic(declared))
      value = builder.getIndexAttr(declared);
    else
      value = getValueOrCreateConstantIndexOp(builder, loc, value);
  };
  auto [strides, offset] = type.getStridesAndOffset();
  matchType(layout.offset, offset);
  for (int64_t dimension = 0; dimension < type.getRank(); ++dimension) {
    matchType(layout.sizes[dimension], type.getDimSize(dimension));
    matchType(layout.strides[dimension], strides[dimension]);
  }
  return memref::ReinterpretCastOp::create(
      builder, loc, type, source, layout.offset, layout.sizes, layout.strides);
}

/// Appends the strides of contiguous dimensions with `sizes` to `strides`.
static void appendContiguousStrides(OpBuilder &builder, Location loc,
                                    ArrayRef<OpFoldResult> sizes,
                                    OpFoldResult innermostStride,
                                    SmallVectorImpl<OpFoldResult> &strides) {
  strides.append(sizes.size(), innermostStride);
  MutableArrayRef<OpFoldResult> added =
      MutableArrayRef(strides).take_back(sizes.size());
  for (size_t dimension = sizes.size(); dimension-- > 1;)
    added[dimension - 1] =
        multiplyIndices(builder, loc, added[dimension], sizes[dimension]);
}

Value structured::createRowMajorView(OpBuilder &builder, Location loc,
                                     MemRefType type, Value source,
                                     ArrayRef<OpFoldResult> sizes) {
  StridedLayoutValues layout = {
      builder.getIndexAttr(0), SmallVector<OpFoldResult>(sizes), {}};
  appendContiguousStrides(builder, loc, sizes, builder.getIndexAttr(1),
                          layout.strides);
  return createStridedView(builder, loc, type, source, layout);
}

Value structured::getViewRoot(Value memref) {
  while (true) {
    // memref.transpose does not implement ViewLikeOpInterface.
    auto transpose = memref.getDefiningOp<memref::TransposeOp>();
    Value source =
        transpose ? transpose.getIn() : getViewSource(memref, ViewKind::Any);
    if (!source || !isa<BaseMemRefType>(source.getType()))
      return memref;
    memref = source;
  }
}

/// Returns the dimensions of the source that the result of `op` has.
static SmallVector<unsigned> findKeptDimensions(memref::SubViewOp op) {
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  ArrayRef<int64_t> shape = op.getType().getShape();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  auto kept = llvm::filter_to_vector(llvm::seq<unsigned>(sizes.size()),
                                     [&](unsigned i) { return !dropped[i]; });
  if (llvm::equal(llvm::map_range(kept, [&](unsigned i) { return sizes[i]; }),
                  shape))
    return kept;
  // WORKAROUND(memref-subview-dropped-dimension, llvm/llvm-project#184334):
  // upstream selects the dropped unit dimensions by their strides alone, so
  // that it can reduce the sizes [1, 4, 1] to [4, 1] for a result of shape 1x4.
  kept.clear();
  for (auto [dimension, size] : llvm::enumerate(sizes))
    if (kept.size() < shape.size() && size == shape[kept.size()])
      kept.push_back(dimension);
  assert(kept.size() == shape.size() && "the verifier matches the shapes");
  return kept;
}

void structured::lowerSubView(RewriterBase &rewriter, memref::SubViewOp op) {
  Location loc = op.getLoc();
  StridedLayoutValues source = readStridedLayout(rewriter, loc, op.getSource());
  StridedLayoutValues view = {source.offset, {}, {}};
  for (auto [offset, stride] :
       llvm::zip_equal(op.getMixedOffsets(), source.strides)) {
    OpFoldResult term = multiplyIndices(rewriter, loc, offset, stride);
    view.offset = combineIndices<arith::AddIOp>(rewriter, loc, view.offset,
                                                term, 0, std::plus());
  }
  SmallVector<OpFoldResult> sizes = op.getMixedSizes();
  SmallVector<OpFoldResult> steps = op.getMixedStrides();
  for (unsigned dimension : findKeptDimensions(op)) {
    view.sizes.push_back(sizes[dimension]);
    view.strides.push_back(multiplyIndices(rewriter, loc, steps[dimension],
                                           source.strides[dimension]));
  }
  rewriter.replaceOp(
      op, createStridedView(rewriter, loc, op.getType(), op.getSource(), view));
}

// WORKAROUND(memref-expand-dynamic-sizes, llvm/llvm-project#186830): upstream
// ignores `output_shape`, and crashes on a group with two dynamic sizes.
void structured::lowerExpandShape(RewriterBase &rewriter,
                                  memref::ExpandShapeOp op) {
  Location loc = op.getLoc();
  StridedLayoutValues source = readStridedLayout(rewriter, loc, op.getSrc());
  StridedLayoutValues view = {source.offset, op.getMixedOutputShape(), {}};
  for (auto [group, stride] :
       llvm::zip_equal(op.getReassociationIndices(), source.strides))
    appendContiguousStrides(
        rewriter, loc, ArrayRef(view.sizes).slice(group.front(), group.size()),
        stride, view.strides);
  // A source of rank 0 has no groups.
  view.strides.resize(view.sizes.size(), rewriter.getIndexAttr(1));
  rewriter.replaceOp(op, createStridedView(rewriter, loc, op.getResultType(),
                                           op.getSrc(), view));
}

/// Returns the stride of the innermost dimension of `group` whose size is not
/// 1.
// WORKAROUND(memref-collapse-unit-dimension, unreported): upstream takes the
// stride of a dynamic dimension even if its size is 1 at run time.
static OpFoldResult selectCollapsedStride(OpBuilder &builder, Location loc,
                                          const StridedLayoutValues &source,
                                          ArrayRef<int64_t> group) {
  OpFoldResult stride;
  for (int64_t dimension : group) {
    OpFoldResult size = source.sizes[dimension];
    if (isOneInteger(size))
      continue;
    if (!stride || isa<Attribute>(size)) {
      stride = source.strides[dimension];
      continue;
    }
    Value isUnit = arith::CmpIOp::create(
        builder, loc, arith::CmpIPredicate::eq, cast<Value>(size),
        arith::ConstantIndexOp::create(builder, loc, 1));
    Value outer = getValueOrCreateConstantIndexOp(builder, loc, stride);
    Value inner = getValueOrCreateConstantIndexOp(builder, loc,
                                                  source.strides[dimension]);
    stride =
        arith::SelectOp::create(builder, loc, isUnit, outer, inner).getResult();
  }
  return stride ? stride : source.strides[group.front()];
}

void structured::lowerCollapseShape(RewriterBase &rewriter,
                                    memref::CollapseShapeOp op) {
  Location loc = op.getLoc();
  StridedLayoutValues source = readStridedLayout(rewriter, loc, op.getSrc());
  StridedLayoutValues view = {source.offset, {}, {}};
  bool isRowMajor = op.getSrcType().getLayout().isIdentity();
  for (const ReassociationIndices &group : op.getReassociationIndices()) {
    OpFoldResult size = rewriter.getIndexAttr(1);
    for (int64_t dimension : group)
      size = multiplyIndices(rewriter, loc, size, source.sizes[dimension]);
    view.sizes.push_back(size);
    view.strides.push_back(
        isRowMajor ? source.strides[group.back()]
                   : selectCollapsedStride(rewriter, loc, source, group));
  }
  rewriter.replaceOp(op, createStridedView(rewriter, loc, op.getResultType(),
                                           op.getSrc(), view));
}

// WORKAROUND(memref-reshape-shape-operand, unreported): upstream reads a shape
// of dynamic length as contiguous index values, whatever its type and layout.
void structured::lowerReshape(RewriterBase &rewriter, memref::ReshapeOp op) {
  Location loc = op.getLoc();
  TypedValue<MemRefType> shape = op.getShape();
  Type indexType = rewriter.getIndexType();
  auto loadSize = [&](Value dimension) -> Value {
    Value size = memref::LoadOp::create(rewriter, loc, shape, dimension);
    if (size.getType().isIndex())
      return size;
    return arith::IndexCastUIOp::create(rewriter, loc, indexType, size);
  };
  auto createIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(rewriter, loc, value);
  };

  if (!shape.getType().hasStaticShape()) {
    auto plainType = MemRefType::get({ShapedType::kDynamic}, indexType);
    if (shape.getType() == plainType)
      return;
    Value zero = createIndex(0);
    Value rank = memref::DimOp::create(rewriter, loc, shape, zero);
    Value copy = memref::AllocaOp::create(rewriter, loc, plainType, rank);
    auto loop = scf::ForOp::create(rewriter, loc, zero, rank, createIndex(1));
    rewriter.setInsertionPointToStart(loop.getBody());
    memref::StoreOp::create(rewriter, loc, loadSize(loop.getInductionVar()),
                            copy, loop.getInductionVar());
    op.getShapeMutable().assign(copy);
    return;
  }

  BaseMemRefType resultType = op.getResult().getType();
  auto rankedType = dyn_cast<MemRefType>(resultType);
  if (!rankedType)
    rankedType = MemRefType::get(
        SmallVector<int64_t>(shape.getType().getDimSize(0),
                             ShapedType::kDynamic),
        resultType.getElementType(), AffineMap(), resultType.getMemorySpace());
  SmallVector<OpFoldResult> sizes;
  for (auto [dimension, size] : llvm::enumerate(rankedType.getShape())) {
    if (ShapedType::isStatic(size))
      sizes.push_back(rewriter.getIndexAttr(size));
    else
      sizes.push_back(loadSize(createIndex(dimension)));
  }
  Value view =
      createRowMajorView(rewriter, loc, rankedType, op.getSource(), sizes);
  if (rankedType != resultType)
    view = memref::CastOp::create(rewriter, loc, resultType, view);
  rewriter.replaceOp(op, view);
}
