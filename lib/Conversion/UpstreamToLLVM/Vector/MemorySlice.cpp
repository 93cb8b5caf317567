//===- MemorySlice.cpp - Lowers a slice to rows and elements --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "MemorySlice.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::gpusafe;

/// A strided row with more lanes is accessed in a loop.
static constexpr int64_t maxUnrolledRowLanes = 32;
/// An n-D slice with more elements is accessed in a loop, unless each row is
/// one plain load or store.
static constexpr int64_t maxUnrolledElements = 256;

// WORKAROUND(vector-packed-elements, unreported): A vector access reads i1, i4
// or i24 elements bit-packed, and a scalar access reads them padded to bytes.
bool gpusafe::isPackedInVectors(Type type) {
  if (!type.isIntOrFloat())
    return false;
  unsigned width = type.getIntOrFloatBitWidth();
  return width < 8 || !llvm::isPowerOf2_32(width);
}

// WORKAROUND(vector-masked-access-stride, llvm/llvm-project#216485): Masked,
// expanding and compressing accesses ignore the stride of the last dimension.
bool gpusafe::hasVectorRows(MemRefType type) {
  Type elementType = type.getElementType();
  return type.isLastDimUnitStride() && !isa<VectorType>(elementType) &&
         !isPackedInVectors(elementType);
}

/// Whether each row of `slice` can be one 1-D vector op.
static bool hasContiguousRows(const MemorySlice &slice) {
  MemRefType baseType = slice.base.getType();
  return !slice.axes.empty() && hasVectorRows(baseType) &&
         slice.axes.back().memrefDimension + 1 == baseType.getRank();
}

/// Whether `index` is a constant that is not negative, or the induction
/// variable of a loop that starts at such an index.
static bool isNonNegativeIndex(Value index) {
  while (scf::ForOp loop = scf::getForInductionVarOwner(index)) {
    // Upstream returns the loop for one of its `iter_args` too.
    if (loop.getUnsignedCmp() || loop.getInductionVar() != index)
      return false;
    index = loop.getLowerBound();
  }
  if (affine::AffineForOp loop = affine::getForInductionVarOwner(index))
    return loop.hasConstantLowerBound() && loop.getConstantLowerBound() >= 0;
  return getConstantIntValue(index).value_or(-1) >= 0;
}

static Type dropFirstDimension(VectorType type) {
  if (type.getRank() == 1)
    return type.getElementType();
  return VectorType(VectorType::Builder(type).dropDim(0));
}

namespace {
/// Emits the accesses of a slice. The `data` of each method is the stored value
/// or the passthru of a load. The result is the loaded value, or null.
class SliceEmitter {
public:
  /// Must be constructed where the accesses of `slice` begin.
  SliceEmitter(ImplicitLocOpBuilder &builder, const MemorySlice &slice,
               bool isLoad)
      : builder(builder), isLoad(isLoad) {
    if (hasContiguousRows(slice) && !slice.axes.back().isInBounds)
      lanesInBounds = createLanesInBounds(slice);
  }

  Value emit(const MemorySlice &slice, Value data);

private:
  Value emitElement(const MemorySlice &slice, Value data);
  Value emitContiguousRow(const MemorySlice &slice, Value data);
  Value emitUnrolled(MemorySlice slice, Value data);
  Value emitLaneLoop(const MemorySlice &slice, Value data);
  Value emitRowLoop(const MemorySlice &slice, Value data);
  /// Accesses the part of `slice` at `position` of its first axis. `getPart`
  /// returns that part of `data`, of the mask or of the offsets.
  Value emitPart(const MemorySlice &slice, OpFoldResult position, Value data,
                 function_ref<Value(Value)> getPart);
  /// Calls `emitPart` with parts from vector.extract. A load inserts its part
  /// into `result`.
  Value emitExtractedPart(const MemorySlice &slice, OpFoldResult position,
                          Value data, Value result);
  /// Calls `emitAccess` under `condition`, which may be null.
  Value emitIf(Value condition, Value data, function_ref<Value()> emitAccess);

  Value createLanesInBounds(const MemorySlice &slice);
  Value createDimensionSize(const MemorySlice &slice, SliceAxis axis);
  /// Returns a stack buffer with an element for each row of a `type` value.
  Value createRowBuffer(VectorType type);
  Value createIndex(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  Value createInitialResult(const MemorySlice &slice) {
    return isLoad ? ub::PoisonOp::create(builder, slice.type) : Value();
  }

  ImplicitLocOpBuilder &builder;
  bool isLoad;
  /// The lanes of every contiguous row that lie in the memref. Null for all.
  Value lanesInBounds;
};
} // namespace

Value SliceEmitter::emit(const MemorySlice &slice, Value data) {
  if (slice.axes.empty())
    return emitIf(slice.mask, data, [&] { return emitElement(slice, data); });
  auto type = cast<VectorType>(slice.type);
  if (type.getRank() != 1) {
    bool hasPlainRows =
        hasContiguousRows(slice) && !slice.mask && !lanesInBounds;
    if (!hasPlainRows && slice.axes.size() > 1 && type.getDimSize(0) > 1 &&
        !type.isScalable() && type.getNumElements() > maxUnrolledElements)
      return emitRowLoop(slice, data);
    return emitUnrolled(slice, data);
  }
  if (hasContiguousRows(slice))
    return emitContiguousRow(slice, data);
  // A back end indexes a bit-packed vector by rewriting it in memory.
  bool prefersLoop = type.getDimSize(0) > maxUnrolledRowLanes &&
                     !isPackedInVectors(type.getElementType());
  if (!slice.isCompressed && (type.isScalable() || prefersLoop))
    return emitLaneLoop(slice, data);
  return emitUnrolled(slice, data);
}

Value SliceEmitter::emitElement(const MemorySlice &slice, Value data) {
  SmallVector<Value> indices = slice.indices;
  if (Value offset = slice.offsets) {
    if (!offset.getType().isIndex())
      offset =
          arith::IndexCastOp::create(builder, builder.getIndexType(), offset);
    indices.back() = arith::AddIOp::create(builder, indices.back(), offset);
  }
  if (isLoad)
    return memref::LoadOp::create(builder, slice.base, indices,
                                  slice.isNontemporal);
  memref::StoreOp::create(builder, data, slice.base, indices,
                          slice.isNontemporal);
  return nullptr;
}

Value SliceEmitter::emitContiguousRow(const MemorySlice &slice, Value data) {
  auto type = cast<VectorType>(slice.type);
  Value base = slice.base;
  ValueRange indices = slice.indices;
  Value mask = slice.mask ? slice.mask : lanesInBounds;
  if (slice.mask && lanesInBounds)
    mask = arith::AndIOp::create(builder, lanesInBounds, slice.mask);
  if (isLoad) {
    if (slice.offsets)
      return vector::GatherOp::create(builder, type, base, indices,
                                      slice.offsets, mask, data);
    if (slice.isCompressed)
      return vector::ExpandLoadOp::create(builder, type, base, indices, mask,
                                          data);
    if (mask)
      return vector::MaskedLoadOp::create(builder, type, base, indices, mask,
                                          data);
    return vector::LoadOp::create(builder, type, base, indices,
                                  slice.isNontemporal);
  }
  if (slice.offsets)
    vector::ScatterOp::create(builder, /*resultType=*/Type(), base, indices,
                              slice.offsets, mask, data);
  else if (slice.isCompressed)
    // The builder that takes an llvm::MaybeAlign swaps the mask and the value.
    vector::CompressStoreOp::create(builder, base, indices, mask, data,
                                    /*alignment=*/IntegerAttr());
  else if (mask)
    vector::MaskedStoreOp::create(builder, base, indices, mask, data);
  else
    vector::StoreOp::create(builder, data, base, indices, slice.isNontemporal);
  return nullptr;
}

Value SliceEmitter::emitUnrolled(MemorySlice slice, Value data) {
  auto type = cast<VectorType>(slice.type);
  assert(!type.getScalableDims()[0] && "cannot unroll a scalable dimension");
  Value result = createInitialResult(slice);
  for (int64_t position : llvm::seq(type.getDimSize(0))) {
    result =
        emitExtractedPart(slice, builder.getIndexAttr(position), data, result);
    if (!slice.isCompressed || slice.axes.size() != 1)
      continue;
    Value isEnabled = vector::ExtractOp::create(builder, slice.mask, position);
    Value increment = arith::IndexCastUIOp::create(
        builder, builder.getIndexType(), isEnabled);
    Value &index = slice.indices[slice.axes[0].memrefDimension];
    index = arith::AddIOp::create(builder, index, increment);
  }
  return result;
}

Value SliceEmitter::emitLaneLoop(const MemorySlice &slice, Value data) {
  auto type = cast<VectorType>(slice.type);
  Value start = createIndex(0);
  Value step = createIndex(1);
  Value laneCount = createIndex(type.getDimSize(0));
  if (type.isScalable())
    laneCount = arith::MulIOp::create(builder, laneCount,
                                      vector::VectorScaleOp::create(builder));
  SmallVector<Value, 1> initialValues;
  if (isLoad)
    initialValues.push_back(createInitialResult(slice));
  auto loop =
      scf::ForOp::create(builder, start, laneCount, step, initialValues);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  Value result = emitExtractedPart(slice, loop.getInductionVar(), data,
                                   isLoad ? loop.getRegionIterArg(0) : Value());
  if (!isLoad)
    return nullptr;
  scf::YieldOp::create(builder, result);
  return loop.getResult(0);
}

/// LLVM cannot index the rows of a value, so they pass through the stack.
Value SliceEmitter::emitRowLoop(const MemorySlice &slice, Value data) {
  auto type = cast<VectorType>(slice.type);
  SmallVector<Value> rowIndices;
  for (int64_t row : llvm::seq(type.getDimSize(0) + 1))
    rowIndices.push_back(createIndex(row));
  Value rowCount = rowIndices.pop_back_val();
  llvm::SmallDenseMap<Value, Value> buffers;
  for (Value whole : {data, slice.mask, slice.offsets}) {
    if (!whole || buffers.contains(whole))
      continue;
    Value buffer = createRowBuffer(cast<VectorType>(whole.getType()));
    buffers[whole] = buffer;
    for (auto [row, index] : llvm::enumerate(rowIndices))
      memref::StoreOp::create(
          builder, vector::ExtractOp::create(builder, whole, int64_t(row)),
          buffer, index);
  }
  // A loaded row overwrites its passthru.
  Value resultBuffer = data ? buffers[data] : createRowBuffer(type);

  auto loop =
      scf::ForOp::create(builder, rowIndices[0], rowCount, rowIndices[1]);
  Value position = loop.getInductionVar();
  builder.setInsertionPointToStart(loop.getBody());
  Value loaded = emitPart(slice, position, data, [&](Value whole) -> Value {
    return memref::LoadOp::create(builder, buffers[whole], position);
  });
  if (isLoad)
    memref::StoreOp::create(builder, loaded, resultBuffer, position);
  builder.setInsertionPointAfter(loop);
  if (!isLoad)
    return nullptr;

  Value result = createInitialResult(slice);
  for (auto [row, index] : llvm::enumerate(rowIndices))
    result = vector::InsertOp::create(
        builder, memref::LoadOp::create(builder, resultBuffer, index), result,
        int64_t(row));
  return result;
}

Value SliceEmitter::emitExtractedPart(const MemorySlice &slice,
                                      OpFoldResult position, Value data,
                                      Value result) {
  Value loaded = emitPart(slice, position, data, [&](Value whole) -> Value {
    return vector::ExtractOp::create(builder, whole, position);
  });
  if (!isLoad)
    return nullptr;
  return vector::InsertOp::create(builder, loaded, result, position);
}

Value SliceEmitter::emitPart(const MemorySlice &slice, OpFoldResult position,
                             Value data, function_ref<Value(Value)> getPart) {
  auto getOptionalPart = [&](Value whole) {
    return whole ? getPart(whole) : Value();
  };
  SliceAxis axis = slice.axes.front();
  MemorySlice part = slice;
  part.axes.erase(part.axes.begin());
  part.type = dropFirstDimension(cast<VectorType>(slice.type));
  part.mask = getOptionalPart(slice.mask);
  part.offsets = getOptionalPart(slice.offsets);
  Value partData = getOptionalPart(data);

  Value &index = part.indices[axis.memrefDimension];
  bool isCompressedLane = slice.isCompressed && part.axes.empty();
  if (!slice.offsets && !isCompressedLane && !isZeroInteger(position)) {
    Value distance =
        vector::getAsValues(builder, builder.getLoc(), position).front();
    index = arith::AddIOp::create(builder, index, distance);
  }
  // WORKAROUND(vector-transfer-negative-index, llvm/llvm-project#223258): A
  // transfer takes a negative index for one that is in bounds.
  Value isInBounds;
  if (!axis.isInBounds)
    isInBounds = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult,
                                       index, createDimensionSize(slice, axis));
  return emitIf(isInBounds, partData, [&] { return emit(part, partData); });
}

Value SliceEmitter::emitIf(Value condition, Value data,
                           function_ref<Value()> emitAccess) {
  if (!condition)
    return emitAccess();
  OpBuilder::InsertionGuard guard(builder);
  if (!isLoad) {
    auto branch = scf::IfOp::create(builder, condition,
                                    /*withElseRegion=*/false);
    builder.setInsertionPointToStart(branch.thenBlock());
    return emitAccess();
  }
  assert(data && "a conditional load needs a passthru");
  auto branch = scf::IfOp::create(builder, data.getType(), condition,
                                  /*withElseRegion=*/true);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, emitAccess());
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, data);
  return branch.getResult(0);
}

Value SliceEmitter::createLanesInBounds(const MemorySlice &slice) {
  auto type = cast<VectorType>(slice.type);
  auto laneType =
      VectorType::get(type.getShape().back(), builder.getIndexType(),
                      type.getScalableDims().back());
  SliceAxis axis = slice.axes.back();
  Value start = slice.indices[axis.memrefDimension];
  Value size = createDimensionSize(slice, axis);
  if (isNonNegativeIndex(start)) {
    Value count = arith::SubIOp::create(builder, size, start);
    return vector::CreateMaskOp::create(
        builder, laneType.clone(builder.getI1Type()), count);
  }
  Value starts = vector::BroadcastOp::create(builder, laneType, start);
  Value sizes = vector::BroadcastOp::create(builder, laneType, size);
  Value indices = arith::AddIOp::create(
      builder, starts, vector::StepOp::create(builder, laneType));
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, indices,
                               sizes);
}

Value SliceEmitter::createRowBuffer(VectorType type) {
  // The loops of scf and affine are scopes too, but free nothing once lowered.
  Region *region = builder.getInsertionBlock()->getParent();
  auto isAllocationScope = [](Operation *op) {
    return op->hasTrait<OpTrait::IsIsolatedFromAbove>() ||
           (op->hasTrait<OpTrait::AutomaticAllocationScope>() &&
            !isa<scf::SCFDialect, affine::AffineDialect>(op->getDialect()));
  };
  while (!isAllocationScope(region->getParentOp()))
    region = region->getParentRegion();
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&region->front());
  return memref::AllocaOp::create(
      builder, MemRefType::get(type.getDimSize(0), dropFirstDimension(type)));
}

Value SliceEmitter::createDimensionSize(const MemorySlice &slice,
                                        SliceAxis axis) {
  unsigned dimension = axis.memrefDimension;
  MemRefType type = slice.base.getType();
  if (type.isDynamicDim(dimension))
    return memref::DimOp::create(builder, slice.base, dimension);
  return createIndex(type.getDimSize(dimension));
}

Value gpusafe::loadSlice(ImplicitLocOpBuilder &builder,
                         const MemorySlice &slice, Value passthru) {
  return SliceEmitter(builder, slice, /*isLoad=*/true).emit(slice, passthru);
}

void gpusafe::storeSlice(ImplicitLocOpBuilder &builder,
                         const MemorySlice &slice, Value value) {
  SliceEmitter(builder, slice, /*isLoad=*/false).emit(slice, value);
}
