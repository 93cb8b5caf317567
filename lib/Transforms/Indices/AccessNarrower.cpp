//===- AccessNarrower.cpp - Gives accesses a 32-bit offset ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "AccessNarrower.h"
#include "GpuSafe/Analysis/Memory/AliasAnalysis.h"
#include "GpuSafe/Models/TargetInfo.h"
#include "GpuSafe/Transforms/Launch/OptimizedKernels.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::gpusafe::indices {

/// Limits the constant part of an offset, and the lanes of a vector.
static constexpr int64_t maxConstantOffset = 1 << 20;
/// This leaves room for both, so the rest of an offset fits a signed i32.
static constexpr uint64_t maxSpanElements = INT32_MAX - 2 * maxConstantOffset;

struct AccessNarrower::Access {
  OpOperand *memref;
  MutableOperandRange indices;
  /// The offset of each lane of a gather or a scatter.
  OpOperand *laneOffsets = nullptr;
  /// Without a mask, the indices are in bounds. With one, they may be negative,
  /// or arbitrary if it enables no lane.
  bool isMasked = false;
};

std::optional<AccessNarrower::Access>
AccessNarrower::matchAccess(Operation *op) {
  using namespace vector;
  using Result = std::optional<Access>;
  auto hasOneRow = [](auto access) {
    VectorType type = access.getVectorType();
    auto memrefType = dyn_cast<MemRefType>(access.getBase().getType());
    return type.getRank() == 1 && !type.isScalable() &&
           type.getNumElements() <= maxConstantOffset && memrefType &&
           memrefType.isLastDimUnitStride();
  };
  return TypeSwitch<Operation *, Result>(op)
      .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
            memref::GenericAtomicRMWOp>([](auto access) {
        return Access{&access.getMemrefMutable(), access.getIndicesMutable()};
      })
      .Case<LoadOp, StoreOp, MaskedLoadOp, MaskedStoreOp>(
          [&](auto access) -> Result {
            if (!hasOneRow(access))
              return std::nullopt;
            return Access{&access.getBaseMutable(), access.getIndicesMutable(),
                          nullptr, isa<MaskedLoadOp, MaskedStoreOp>(op)};
          })
      .Case<GatherOp, ScatterOp>([&](auto access) -> Result {
        if (!hasOneRow(access) || !isWideInteger(access.getIndices()))
          return std::nullopt;
        return Access{&access.getBaseMutable(), access.getOffsetsMutable(),
                      &access.getIndicesMutable(), /*isMasked=*/true};
      })
      .Default([](Operation *) { return std::nullopt; });
}

/// Returns the number of elements from the first of `type` to its last, if that
/// is static and no stride is negative.
static std::optional<uint64_t> getStaticSpan(MemRefType type) {
  uint64_t span = 1;
  for (auto [size, stride] :
       llvm::zip_equal(type.getShape(), type.getStridesAndOffset().first)) {
    if (size <= 0 || stride < 0)
      return std::nullopt;
    span = llvm::SaturatingMultiplyAdd<uint64_t>(size - 1, stride, span);
  }
  return span;
}

std::optional<LaunchExpr>
AccessNarrower::getSpanCondition(Value memref, uint64_t maxElementCount) const {
  auto type = cast<MemRefType>(memref.getType());
  if (std::optional<uint64_t> span = getStaticSpan(type))
    return *span <= maxElementCount ? std::optional(LaunchExpr(1))
                                    : std::nullopt;
  while (isa_and_present<memref::AssumeAlignmentOp, memref::CastOp>(
      memref.getDefiningOp()))
    memref = memref.getDefiningOp()->getOperand(0);
  std::optional<LaunchExpr> byteSpan = context.getByteSpan(memref);
  auto isNegative = [](int64_t stride) {
    return stride < 0 && ShapedType::isStatic(stride);
  };
  if (!byteSpan || llvm::any_of(type.getStridesAndOffset().first, isNegative))
    return std::nullopt;
  if (type.getRank() == 1 && type.isLastDimUnitStride())
    return context.getSize(memref, 0)->isAtMost(maxElementCount);
  return byteSpan->isAtMost(
      maxElementCount *
      *getElementStrideBytes(type.getElementType(), context.getIndexWidth()));
}

const AccessNarrower::FlatMemRef &AccessNarrower::getFlatMemRef(Value memref) {
  auto [entry, isNew] = flatMemRefs.try_emplace(memref);
  FlatMemRef &flat = entry->second;
  if (!isNew)
    return flat;
  IntegerBuilder builder(memref.getLoc(), OpBuilder(memref.getContext()));
  builder.setInsertionPointAfterValue(memref);
  auto type = cast<MemRefType>(memref.getType());
  if (type.getRank() == 1 && type.isLastDimUnitStride()) {
    flat = {memref, {builder.createConstant(builder.getI32Type(), 1)}};
    return flat;
  }

  auto [staticStrides, staticOffset] = type.getStridesAndOffset();
  auto metadata = memref::ExtractStridedMetadataOp::create(builder, memref);
  // The span is dead code once the view is lowered.
  Value one = builder.createConstant(builder.getIndexType(), 1);
  Value span = one, isNotEmpty = one;
  for (auto [size, stride, staticStride] : llvm::zip_equal(
           metadata.getSizes(), metadata.getStrides(), staticStrides)) {
    flat.strides.push_back(
        ShapedType::isStatic(staticStride)
            ? builder.createConstant(builder.getI32Type(), staticStride)
            : builder.createIntCast(stride, builder.getI32Type()));
    Value lastOffset = builder.createMul(builder.createSub(size, one), stride);
    span = builder.createAdd(span, lastOffset);
    isNotEmpty = arith::MinUIOp::create(builder, isNotEmpty, size);
  }
  span = builder.createMul(span, isNotEmpty);
  OpFoldResult offset = metadata.getOffset();
  if (ShapedType::isStatic(staticOffset))
    offset = builder.getIndexAttr(staticOffset);
  auto flatType = MemRefType::get(
      {ShapedType::kDynamic}, type.getElementType(),
      StridedLayoutAttr::get(builder.getContext(), staticOffset, {1}),
      type.getMemorySpace());
  flat.view = memref::ReinterpretCastOp::create(
      builder, flatType, memref, offset, ArrayRef<OpFoldResult>{span},
      ArrayRef<OpFoldResult>{builder.getIndexAttr(1)});
  return flat;
}

/// Returns whether `value` is computed by an op that has a 32-bit form.
static bool isIndexArithmetic(Value value) {
  Operation *op = value.getDefiningOp();
  return op && (ScalarOp::match(value).opcode != Opcode::Unknown ||
                IntegerDivision::match(op) || !getElementSources(op).empty());
}

namespace {
/// An index without its constant term, times the stride of its dimension.
struct OffsetTerm {
  Value index;
  unsigned dimension;
};
} // namespace

/// Appends the variable parts of `indices` to `terms`, and returns the constant
/// part of the offset, whose magnitude is at most `maxConstantOffset`.
static int64_t splitConstantOffset(ValueRange indices, MemRefType type,
                                   SmallVectorImpl<OffsetTerm> &terms,
                                   bool &hasPositiveConstant) {
  int64_t constant = 0, budget = maxConstantOffset;
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  for (const auto &[dimension, index, stride] :
       llvm::enumerate(indices, strides)) {
    LinearExpr<Value, uint64_t> parts = decomposeIndex(index);
    auto addend = int64_t(parts.constant);
    // A dynamic stride is negative here.
    bool isSplit =
        (addend == 0) ||
        (stride > 0 && addend > -maxConstantOffset &&
         addend < maxConstantOffset && std::abs(addend) <= budget / stride);
    if (!isSplit) {
      terms.push_back({index, unsigned(dimension)});
      continue;
    }
    if (addend != 0) {
      constant += addend * stride;
      budget -= std::abs(addend) * stride;
      hasPositiveConstant |= addend > 0;
    }
    if (!parts.terms.empty())
      terms.push_back({parts.terms.front().variable, unsigned(dimension)});
  }
  return constant;
}

/// LLVM must see constant indices to keep private memory in registers. Another
/// memory space, such as that of AMD's buffers, may define an access that is
/// out of bounds.
static bool isPlainMemory(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  if (!type.getMemorySpace())
    return !memref.getDefiningOp<memref::AllocaOp>();
  MemoryLocation::Space space = MemoryLocation::getSpace(type);
  return space != MemoryLocation::Unknown && space != MemoryLocation::Private;
}

/// AMD adds a 32-bit offset to a scalar base within the access, if the back end
/// sees that the offset in bytes fits. So this masks `offset`, an unsigned
/// offset into `type`, if that changes no value. The back end drops the mask.
static Value exposeByteOffsetWidth(IntegerBuilder &builder, Value offset,
                                   MemRefType type) {
  unsigned elementBytes =
      getElementStrideBytes(type.getElementType(), /*indexWidth=*/64)
          .value_or(1);
  uint64_t mask = UINT32_MAX / llvm::PowerOf2Ceil(elementBytes);
  uint64_t span = getStaticSpan(type).value_or(maxSpanElements);
  if (elementBytes == 1 || span + maxConstantOffset > mask ||
      isInWorkgroupMemory(type))
    return offset;
  return arith::AndIOp::create(builder, offset,
                               builder.createConstantLike(offset, mask));
}

LogicalResult AccessNarrower::narrowAccess(Operation *op) {
  std::optional<Access> access = matchAccess(op);
  if (!access)
    return failure();
  Value memref = access->memref->get();
  auto type = cast<MemRefType>(memref.getType());
  if (type.getRank() == 0 || !type.isStrided() ||
      !type.getElementType().isIntOrIndexOrFloat() || !isPlainMemory(memref))
    return failure();
  std::optional<LaunchExpr> isSmall = getSpanCondition(memref, maxSpanElements);
  if (!isSmall)
    return failure();

  SmallVector<OffsetTerm> terms;
  bool hasPositiveConstant = false;
  int64_t constant = splitConstantOffset(OperandRange(access->indices), type,
                                         terms, hasPositiveConstant);
  SmallVector<Value> variables = llvm::map_to_vector(
      terms, [](const OffsetTerm &term) { return term.index; });
  if (access->laneOffsets)
    variables.push_back(access->laneOffsets->get());
  auto isRecurrence = [&](Value value) { return narrower.isRecurrence(value); };
  // An index that is loaded, or is an argument, has no arithmetic to save.
  if (variables.empty() ||
      (type.getRank() == 1 && !isIndexArithmetic(variables.back()) &&
       !bounds.hasBounds(variables.back())) ||
      llvm::any_of(variables, isRecurrence))
    return failure();

  context.requireCondition(*isSmall);
  const FlatMemRef &flat = getFlatMemRef(memref);
  // An index in bounds is not negative, but its variable part may be.
  bool isUnsigned = !access->isMasked && !hasPositiveConstant;
  if (!access->isMasked && hasPositiveConstant &&
      llvm::all_of(variables,
                   [&](Value value) { return bounds.isNonNegative(value); })) {
    isUnsigned = true;
    for (Value value : variables)
      bounds.assumeBounds(value);
  }

  IntegerBuilder builder(op);
  auto markExact = [&](Value value) {
    if (!access->isMasked)
      setNoWrapFlags(value, isUnsigned);
    return value;
  };
  Value offset;
  for (const OffsetTerm &term : terms) {
    Value product = narrower.getLowHalf(term.index);
    Value stride = flat.strides[term.dimension];
    if (!matchPattern(stride, m_One()))
      product = markExact(builder.createMul(product, stride));
    offset = offset ? markExact(builder.createAdd(offset, product)) : product;
  }

  Type indexType = builder.getIndexType();
  access->memref->set(flat.view);
  if (access->laneOffsets) {
    // The lanes of a gather may be far from its indices.
    Value lanes = narrower.getLowHalf(access->laneOffsets->get());
    if (offset)
      lanes = builder.createAdd(
          lanes, vector::BroadcastOp::create(builder, lanes.getType(), offset));
    access->laneOffsets->set(builder.createAdd(lanes, constant));
    access->indices.assign(builder.createConstant(indexType, 0));
    return success();
  }
  if (isUnsigned && context.getTarget().getInfo().hasScalarRegisters())
    offset = exposeByteOffsetWidth(builder, offset, type);
  Value index = builder.createIntCast(offset, indexType, !isUnsigned);
  access->indices.assign(builder.createAdd(index, constant));
  return success();
}

} // namespace mlir::gpusafe::indices
